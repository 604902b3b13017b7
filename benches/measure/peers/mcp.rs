//! Just enough of an MCP client to time a server on stdio.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::product::Product;

pub struct Server {
    child: Child,
    output: BufReader<ChildStdout>,
    last_id: u64,
    /// From starting the process to the reply to `initialize`.
    pub greeted_after: Duration,
    /// From starting the process to the reply to `tools/list`.
    pub ready_after: Duration,
}

impl Server {
    pub fn of(product: &Product<'_>) -> Result<Self> {
        let mut command = product.command();
        command.arg("mcp");
        Self::start(command)
    }

    pub fn start(mut command: Command) -> Result<Self> {
        command.args(["--stdio", "--workspace", "."]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let (program, start) = (command.get_program().display().to_string(), Instant::now());
        let mut child = command.spawn().with_context(|| format!("cannot run {program}"))?;
        let output = BufReader::new(child.stdout.take().context("no stdout")?);
        let (greeted_after, ready_after) = Default::default();
        let mut server = Self { child, output, last_id: 0, greeted_after, ready_after };
        let client = json!({"name": "benchmark", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        server.request("initialize", &hello)?;
        server.greeted_after = start.elapsed();
        server.send(json!({"method": "notifications/initialized"}))?;
        server.request("tools/list", &json!({}))?;
        server.ready_after = start.elapsed();
        Ok(server)
    }

    /// The time until the last byte of the reply, and the tool's data.
    pub fn call(&mut self, tool: &str, arguments: &Value) -> Result<(Duration, Value)> {
        let params = json!({"name": tool, "arguments": arguments});
        let (time, mut result) = self.request("tools/call", &params)?;
        ensure!(result["isError"] != true, "{tool} failed: {}", result["content"]);
        Ok((time, result["structuredContent"].take()))
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    fn request(&mut self, method: &str, params: &Value) -> Result<(Duration, Value)> {
        self.last_id += 1;
        let (start, mut line) = (Instant::now(), String::new());
        self.send(json!({"id": self.last_id, "method": method, "params": params}))?;
        ensure!(self.output.read_line(&mut line)? > 0, "the server ended");
        let time = start.elapsed();
        let mut reply: Value = serde_json::from_str(&line)?;
        ensure!(reply["id"] == self.last_id && reply["error"].is_null(), "{method}: {line}");
        Ok((time, reply["result"].take()))
    }

    fn send(&mut self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = json!("2.0");
        let input = self.child.stdin.as_mut().context("no stdin")?;
        Ok(input.write_all(format!("{message}\n").as_bytes())?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // This closes its stdin, which ends it.
        drop(self.child.wait());
    }
}
