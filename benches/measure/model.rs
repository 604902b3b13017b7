//! A scripted model on the loopback address, which speaks OpenAI's chat completions.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, mpsc};

use anyhow::Result;
use serde_json::{Value, json};

pub struct Model {
    /// The part before `/chat/completions`.
    pub url: String,
    sizes: mpsc::Receiver<usize>,
}

#[derive(Clone, Copy)]
pub struct Traffic {
    pub requests: usize,
    pub bytes: usize,
}

impl Model {
    /// `script` turns a request's body into the reply. Each request has a thread, so it may sleep.
    pub fn serve(script: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let url = format!("http://{}/v1", listener.local_addr()?);
        let (sender, sizes) = mpsc::channel();
        let script = Arc::new(script);
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let (script, sender) = (script.clone(), sender.clone());
                std::thread::spawn(move || answer(connection, &*script, &sender));
            }
        });
        Ok(Self { url, sizes })
    }

    /// Makes this the model of secondlook's `command`.
    pub fn attach(&self, command: &mut Command) {
        command.env("SECONDLOOK_PROVIDER", "openai-compatible").env("SECONDLOOK_MODEL", "any");
        command.env("SECONDLOOK_BASE_URL", &self.url);
    }

    /// The request bodies since the last call.
    pub fn take_traffic(&self) -> Traffic {
        let sizes: Vec<_> = self.sizes.try_iter().collect();
        Traffic { requests: sizes.len(), bytes: sizes.iter().sum() }
    }
}

pub fn says(text: &str) -> Value {
    json!({"role": "assistant", "content": text})
}

pub fn calls(tool: &str, arguments: &Value) -> Value {
    let function = json!({"name": tool, "arguments": arguments.to_string()});
    let call = json!({"index": 0, "id": "call", "type": "function", "function": function});
    json!({"role": "assistant", "tool_calls": [call]})
}

pub fn finds(findings: &[Value]) -> Value {
    calls("submit_review", &json!({"summary": "", "findings": findings}))
}

pub fn offers(request: &Value, tool: &str) -> bool {
    request["tools"].as_array().into_iter().flatten().any(|it| it["function"]["name"] == tool)
}

fn answer(
    mut connection: TcpStream,
    script: &dyn Fn(&Value) -> Value,
    sizes: &mpsc::Sender<usize>,
) -> Result<()> {
    let (mut reader, mut size) = (BufReader::new(&connection), 0);
    for line in reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
        if let Some(length) = line.to_lowercase().strip_prefix("content-length:") {
            size = length.trim().parse()?;
        }
    }
    let mut body = vec![0; size];
    reader.read_exact(&mut body)?;
    sizes.send(size)?;
    let request = serde_json::from_slice(&body)?;
    let message = script(&request);
    let reason = if message.get("tool_calls").is_some() { "tool_calls" } else { "stop" };
    let reply =
        |key: &str| json!({"choices": [{"index": 0, key: message, "finish_reason": reason}]});
    let (kind, body) = if request["stream"] == true {
        ("text/event-stream", format!("data: {}\n\ndata: [DONE]\n\n", reply("delta")))
    } else {
        ("application/json", reply("message").to_string())
    };
    let reply =
        format!("HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n{body}");
    Ok(connection.write_all(reply.as_bytes())?)
}
