//! What a caller is told of a command each time it looks.

use std::time::Duration;

use serde_json::json;

use super::hints;
use crate::dispatch::{Caller, ToolContext, ToolOutput};
use exec::{CommandRunner, CommandUpdate, OutputExcerpt, RunningCommand};

pub const LONGEST_WAIT_MS: u64 = 30_000;
/// For the status, the hints and the labels.
const FRAME_BYTES: usize = 1_000;

pub struct CommandReport {
    session_id: String,
    pub status: &'static str,
    poll: CommandUpdate,
}

/// Each look costs our agents a request, so they wait long, unless the command may be prompting.
pub fn patience(context: &ToolContext, asked_ms: Option<u64>, is_interactive: bool) -> Duration {
    let waits_long = context.caller == Caller::Agent && !is_interactive;
    let usual = if waits_long { LONGEST_WAIT_MS } else { 1_000 };
    Duration::from_millis(asked_ms.unwrap_or(usual).min(LONGEST_WAIT_MS))
}

impl CommandReport {
    /// Takes the output that is new.
    pub fn of(context: &ToolContext, session: &RunningCommand, max_bytes: Option<usize>) -> Self {
        let asked = max_bytes.unwrap_or(64 << 10);
        // The gate would cut off the end, which is the part that matters.
        let room = (context.max_bytes.saturating_sub(FRAME_BYTES) / 2).max(100);
        let poll =
            session.poll(if context.caller == Caller::Agent { asked.min(room) } else { asked });
        let status = match (poll.ending.is_some(), poll.timed_out) {
            (false, false) => "running",
            (false, true) => "terminating",
            (true, false) => "exited",
            (true, true) => "timeout",
        };
        Self { session_id: session.id.clone(), status, poll }
    }

    pub fn output(self, runtime: &CommandRunner) -> ToolOutput {
        let Self { session_id, status, poll } = &self;
        let ending = poll.ending.clone().unwrap_or_default();
        let mut data = json!({
            "session_id": session_id,
            "status": status,
            "exit_code": ending.exit_code,
            "signal": ending.signal,
            "timed_out": poll.timed_out,
            "truncated": poll.is_truncated(),
            "warnings": runtime.sandbox.level.warnings(),
        });
        let mut text = match (ending.exit_code, ending.signal) {
            (Some(code), _) => format!("exit code {code}\n"),
            (None, Some(signal)) => format!("ended by {signal}\n"),
            (None, None) => format!("{status}; session_id {session_id}\n"),
        };
        for (name, excerpt) in [("stdout", &poll.stdout), ("stderr", &poll.stderr)] {
            data[name] = json!(excerpt.text);
            for (field, value) in [
                ("truncated", json!(excerpt.truncated_by.is_some())),
                ("truncated_by", json!(excerpt.truncated_by)),
                ("output_lines", json!(excerpt.text.lines().count())),
                ("output_bytes", json!(excerpt.text.len())),
                ("dropped_bytes", json!(excerpt.dropped)),
                ("omitted_bytes", json!(excerpt.omitted)),
            ] {
                data[format!("{name}_{field}")] = value;
            }
            text += &labelled(name, excerpt);
        }
        let hints = hints::about(poll, runtime);
        text.extend(hints.iter().map(|hint| format!("[{}]\n", hint.message)));
        if !hints.is_empty() {
            data["diagnostics"] = json!(hints);
        }
        ToolOutput::new(text, data)
    }
}

fn labelled(name: &str, excerpt: &OutputExcerpt) -> String {
    let text = excerpt.text.replace("\r\n", "\n");
    match (text.trim_end(), excerpt.dropped + excerpt.omitted) {
        ("", 0) => String::new(),
        (text, 0) => format!("[{name}]\n{text}\n"),
        (text, lost) => format!("[{name}, without its first {lost} bytes]\n{text}\n"),
    }
}
