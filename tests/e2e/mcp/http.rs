//! Who may call over HTTP.

use std::io::{BufRead, BufReader, Lines, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Stdio};

use serde_json::json;

use crate::support::project::{BINARY, Project};

pub const TOKEN: &str = "token-of-the-test";

pub struct Listener {
    pub address: String,
    child: Child,
    notices: Lines<BufReader<ChildStderr>>,
}

impl Listener {
    pub fn start(project: &Project, token: Option<&str>) -> Self {
        let mut command = project.command(BINARY);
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

    fn status(&self, host: &str, headers: &str) -> String {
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

#[test]
fn a_request_needs_the_token_and_no_foreign_origin_or_host() {
    let project = Project::with(&[]);
    let mut listener = Listener::start(&project, None);
    let token = listener.notices.next().unwrap().unwrap() + "\r\n";
    let own = listener.address.as_str();
    for (host, headers, status) in [
        (own, token.clone(), "200"),
        (own, format!("{token}Origin: http://localhost:3000\r\n"), "200"),
        (own, String::new(), "401"),
        (own, "Authorization: Bearer wrong\r\n".to_owned(), "401"),
        (own, format!("{token}Origin: http://localhost.example\r\n"), "403"),
        (own, format!("{token}Origin: null\r\n"), "403"),
        ("rebound.example", token.clone(), "403"),
    ] {
        assert_eq!(listener.status(host, &headers), status, "{host} {headers}");
    }
}
