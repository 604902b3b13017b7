//! A client that speaks the protocol by hand, so that tests see exactly what is sent.

pub mod commands;
pub mod http;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::project::{Project, binary};

const PATIENCE: Duration = Duration::from_mins(3);

/// A client, and the `secondlook mcp` that it has started.
pub struct Mcp {
    /// The server's process.
    pub child: Child,
    /// The server's input. `None` once it is closed.
    pub stdin: Option<ChildStdin>,
    incoming: Receiver<Value>,
    last_id: u64,
    /// The tools as they were last listed.
    listed: Vec<Value>,
    /// What the person says to every question.
    pub answer: bool,
    /// What the person was asked so far.
    pub questions: Vec<String>,
}

impl Mcp {
    /// Starts the server with these flags, and greets it.
    pub fn start(project: &Project, flags: &[&str]) -> Self {
        Self::initialized(project, flags, "2025-11-25", &json!({}))
    }

    /// One that can put questions to a person.
    pub fn asking(project: &Project, flags: &[&str]) -> Self {
        Self::initialized(project, flags, "2025-11-25", &json!({"elicitation": {}}))
    }

    /// Starts the server, and greets it with this version and these capabilities.
    pub fn initialized(
        project: &Project,
        flags: &[&str],
        version: &str,
        capabilities: &Value,
    ) -> Self {
        let mut mcp = Self::spawn(project, flags);
        let client = json!({"name": "test", "version": "1"});
        let params =
            json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": client});
        assert_eq!(mcp.request("initialize", &params)["result"]["protocolVersion"], version);
        mcp.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        // The server looks at the project after its greeting, so a test must not change that yet.
        mcp.tools();
        mcp
    }

    /// Starts the server, and says nothing to it.
    pub fn spawn(project: &Project, flags: &[&str]) -> Self {
        let mut command = project.command(binary());
        // A server that is killed cannot remove its private folder.
        command.env("TMPDIR", project.home.parent().unwrap());
        let mut child = command
            .arg("mcp")
            .args(flags)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, incoming) = channel();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        let mut messages = lines.map(|line| serde_json::from_str(&line).unwrap());
        std::thread::spawn(move || messages.try_for_each(|message| sender.send(message)));
        Self {
            stdin: child.stdin.take(),
            child,
            incoming,
            last_id: 0,
            listed: Vec::new(),
            answer: false,
            questions: Vec::new(),
        }
    }

    /// Writes one line.
    pub fn send(&mut self, line: &str) {
        writeln!(self.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// Waits for the next message.
    #[track_caller]
    pub fn receive(&self) -> Value {
        self.incoming.recv_timeout(PATIENCE).expect("the server did not answer")
    }

    /// Sends a request, answers the questions that it raises, and returns the response.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: &Value) -> Value {
        self.last_id += 1;
        self.send(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
                .to_string(),
        );
        loop {
            let message = self.receive();
            if message["method"] == "elicitation/create" {
                self.questions.push(message["params"]["message"].as_str().unwrap().to_owned());
                let result = if self.answer {
                    json!({"action": "accept", "content": {}})
                } else {
                    json!({"action": "decline"})
                };
                self.send(
                    &json!({"jsonrpc": "2.0", "id": message["id"], "result": result}).to_string(),
                );
            } else if message["id"] == self.last_id {
                return message;
            }
        }
    }

    /// Calls a tool, and checks its result against the schema that was listed. The whole response.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut params = json!({"name": tool});
        params["arguments"] = arguments;
        let response = self.request("tools/call", &params);
        let content = response["result"]["structuredContent"].as_object();
        if let Some((listed, content)) =
            self.listed.iter().find(|it| it["name"] == tool).zip(content)
        {
            let declared = listed["outputSchema"]["properties"].as_object().unwrap();
            let known: Vec<_> =
                content.iter().filter(|(name, _)| declared.contains_key(*name)).collect();
            assert!(known.len() > 1, "the schema of {tool} has none of its fields: {response}");
            for (name, value) in known {
                let kind = match value {
                    Value::Null => "null",
                    Value::Bool(_) => "boolean",
                    Value::Number(number) if number.is_f64() => "number",
                    Value::Number(_) => "integer",
                    Value::String(_) => "string",
                    Value::Array(_) => "array",
                    Value::Object(_) => "object",
                };
                assert!(declared[name].to_string().contains(kind), "`{name}` of {tool} is {value}");
            }
        }
        response
    }

    /// The structured content of a call that must succeed.
    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        let mut response = self.call(tool, arguments);
        assert_eq!(response["result"]["structuredContent"]["ok"], true, "{response}");
        assert_eq!(response["result"]["isError"], false);
        response["result"]["structuredContent"].take()
    }

    /// The error of a call that must fail with this code.
    #[track_caller]
    pub fn fails(&mut self, tool: &str, arguments: Value, code: &str) -> Value {
        let mut response = self.call(tool, arguments);
        assert_eq!(response["result"]["structuredContent"]["error"]["code"], code, "{response}");
        assert_eq!(response["result"]["isError"], true);
        response["result"]["structuredContent"]["error"].take()
    }

    /// The tools on offer.
    pub fn tools(&mut self) -> Vec<Value> {
        let mut response = self.request("tools/list", &json!({}));
        self.listed = serde_json::from_value(response["result"]["tools"].take()).unwrap();
        self.listed.clone()
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
