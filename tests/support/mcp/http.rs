//! The MCP server, started on a port.

use std::io::{BufRead, BufReader, Lines, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Stdio};

use serde_json::json;

use crate::project::{Project, binary};

/// A bearer token to start the server with.
pub const TOKEN: &str = "token-of-the-test";

/// A running `secondlook mcp --http`, which ends when this is dropped.
pub struct Listener {
    /// Its host and port.
    pub address: String,
    child: Child,
    /// What the server prints after its address.
    pub notices: Lines<BufReader<ChildStderr>>,
}

impl Listener {
    /// Starts the server on a free port. With no token, it makes one up.
    pub fn start(project: &Project, token: Option<&str>) -> Self {
        let mut command = project.command(binary());
        command
            .args(["mcp", "--http", "--port=0"])
            .envs(token.map(|it| ("SECONDLOOK_MCP_TOKEN", it)));
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut notices = BufReader::new(child.stderr.take().unwrap()).lines();
        let address = notices.find_map(|line| {
            Some(line.unwrap().strip_prefix("listening on http://")?.replace("/mcp", ""))
        });
        Self { address: address.unwrap(), child, notices }
    }

    /// The status code that `initialize` gets with this host and these headers.
    pub fn status(&self, host: &str, headers: &str) -> String {
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
            .to_string();
        let mut connection = TcpStream::connect(&self.address).unwrap();
        let request = format!(
            "POST /mcp HTTP/1.1\r\nHost: {host}\r\n{headers}Content-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        connection.write_all(request.as_bytes()).unwrap();
        BufReader::new(connection).lines().next().unwrap().unwrap()[9..12].to_owned()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
