//! Fixes that an editor asks for, and agents that make them.

use serde_json::{Value, json};

use crate::lsp::Client;
use crate::model::{Answer, ModelServer};

/// A line for the `[exec]` table, with which commands on a draft run in a copy.
pub const WITHOUT_OVERLAY: &str = "sandbox = \"landlock\"\n";

/// A call of `exec_command`.
pub fn shell(line: &str) -> (&'static str, Value) {
    ("exec_command", json!({"cmd": line}))
}

/// Tool calls of one turn: each tool's name and arguments.
pub type Calls = Vec<(&'static str, Value)>;

/// An agent that makes each round's calls and then replies, as often as it is sent back.
pub fn in_rounds(rounds: Vec<Calls>) -> ModelServer {
    ModelServer::chat(move |seen| match rounds.get(seen.turn / 2) {
        Some(calls) if seen.turn % 2 == 0 => Answer::calls(calls.clone()),
        _ => Answer::text(&format!("Attempt {}.", seen.turn / 2 + 1)),
    })
}

/// "Fix this" on another tool's diagnostic.
pub fn fix_line(client: &mut Client, path: &str, line: u64) {
    let diagnostic = json!({"range": super::range(line, 0, line, 0), "message": "It is wrong."});
    client.command("fix", &json!({"uri": client.uri(path), "diagnostic": diagnostic}));
}
