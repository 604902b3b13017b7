//! What the server has told the user, and no test has looked at.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

/// A user never has to act on these, so a test may pass them over.
const ROUTINE: [&str; 5] = [
    "$/progress",
    "secondlook/status",
    "secondlook/withdraw",
    "textDocument/publishDiagnostics",
    "window/workDoneProgress/create",
];

/// The messages and diagnostics that would fail a test if it ended now.
#[derive(Default)]
pub(super) struct Unread {
    /// Requests and shown messages, in order.
    pub(super) messages: Vec<Value>,
    /// The URI and words of each diagnostic that was looked at. Its range moves as the test types.
    read_diagnostics: HashSet<(String, String)>,
}

impl Unread {
    /// Notes a message from the server.
    pub(super) fn add(&mut self, message: &Value) {
        if message["method"].as_str().is_some_and(|method| !ROUTINE.contains(&method)) {
            self.messages.push(message.clone());
        }
    }

    /// Notes that the test has looked at this message.
    pub(super) fn read(&mut self, message: &Value) {
        if let Some(index) = self.messages.iter().position(|unread| unread == message) {
            self.messages.remove(index);
        }
    }

    /// Notes that the test has looked at the oldest unread message with this method.
    pub(super) fn read_first(&mut self, method: &str) {
        if let Some(index) = self.messages.iter().position(|unread| unread["method"] == method) {
            self.messages.remove(index);
        }
    }

    /// Notes that the test has looked at every message so far with this method.
    pub(super) fn read_all(&mut self, method: &str) {
        self.messages.retain(|message| message["method"] != method);
    }

    /// Notes that the test has looked at these diagnostics of a file.
    pub(super) fn read_diagnostics(&mut self, uri: &str, diagnostics: &[Value]) {
        self.read_diagnostics.extend(diagnostics.iter().map(|diagnostic| key(uri, diagnostic)));
    }

    /// Whether a request is among the messages, for whose answer a job may be waiting.
    pub(super) fn has_request(&self) -> bool {
        self.messages.iter().any(|message| !message["id"].is_null())
    }

    /// A line for each unread message, and for each diagnostic on show that is unread. Those that
    /// came and went do not count, since the server may or may not publish between two edits.
    pub(super) fn describe(&self, shown: &HashMap<String, Vec<Value>>) -> Vec<String> {
        let mut lines: Vec<_> = self.messages.iter().map(Value::to_string).collect();
        for (uri, diagnostics) in shown {
            for diagnostic in diagnostics {
                if !self.read_diagnostics.contains(&key(uri, diagnostic)) {
                    let line = &diagnostic["range"]["start"]["line"];
                    lines.push(format!("{uri}, line {line}: {}", diagnostic["message"]));
                }
            }
        }
        lines
    }
}

fn key(uri: &str, diagnostic: &Value) -> (String, String) {
    (uri.to_owned(), diagnostic["message"].to_string())
}
