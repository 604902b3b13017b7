//! Shell commands, run through the MCP server.

use serde_json::{Value, json};

use crate::mcp::Mcp;
use crate::project::Project;
use crate::scripts::with;

/// Follows a command to its end, and joins its output.
#[track_caller]
pub fn finish(mcp: &mut Mcp, arguments: Value) -> Value {
    let mut result = mcp.ok("exec_command", with(arguments, "yield_time_ms", 30_000));
    while result["status"] == "running" {
        let poll = json!({"session_id": result["session_id"], "yield_time_ms": 30_000});
        let mut next = mcp.ok("write_stdin", poll);
        for stream in ["stdout", "stderr"] {
            next[stream] = json!(text(&result[stream]).to_owned() + text(&next[stream]));
        }
        result = next;
    }
    result
}

/// Runs a shell line to its end, and returns the result.
#[track_caller]
pub fn run(mcp: &mut Mcp, line: &str) -> Value {
    finish(mcp, json!({"cmd": line}))
}

/// The string that a JSON value must be.
#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// A project whose commands run in this sandbox, and are never asked about.
pub fn with_sandbox(sandbox: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::with(files);
    project.user_settings(&format!("[exec]\nsandbox = '{sandbox}'\nshell = 'yolo'\n"));
    project
}

/// Starts a command, and returns its session once it has printed `awaited`.
#[track_caller]
pub fn start(mcp: &mut Mcp, arguments: Value, awaited: &str) -> Value {
    let arguments = with(with(arguments, "yield_time_ms", 0), "timeout_ms", 120_000);
    let mut result = mcp.ok("exec_command", arguments);
    let mut printed = String::new();
    loop {
        assert_eq!(result["status"], "running", "{result}");
        printed += text(&result["stdout"]);
        if printed.contains(awaited) {
            return result["session_id"].take();
        }
        result =
            mcp.ok("write_stdin", json!({"session_id": result["session_id"], "yield_time_ms": 20}));
    }
}

/// The arguments of `request_permissions` for one shell line.
pub fn request(permission: &str, line: &str) -> Value {
    json!({"tool_name": "exec_command", "permission": permission, "reason": "to greet",
        "arguments": {"cmd": line}})
}
