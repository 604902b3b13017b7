//! What a caller is told of a command each time it looks.

use std::fmt;
use std::time::Duration;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::hints::{self, Hint};
use crate::dispatch::{Caller, ToolContext};
use exec::{CommandRunner, CommandUpdate, OutputExcerpt, RunningCommand};

/// The longest that a caller may ask to wait for a command.
pub const LONGEST_WAIT_MS: u64 = 30_000;
/// For the status, the hints and the labels.
const FRAME_BYTES: usize = 1_000;

/// A command's state, with the output that is new since the last look.
pub struct CommandReport {
    session_id: String,
    /// Whether it still runs. `kill_session` puts what it knows in place of this.
    pub status: CommandStatus,
    update: CommandUpdate,
}

/// Whether a command still runs and, if not, what ended it.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CommandStatus {
    /// It has not ended.
    Running,
    /// It is being stopped, and has not ended yet.
    Terminating,
    /// It has ended, neither for lack of time nor through this call.
    Exited,
    /// It was ended at its time limit.
    Timeout,
    /// `kill_session` ended it with KILL.
    Killed,
    /// `kill_session` ended it with a milder signal.
    Terminated,
}

/// The result of `write_stdin`, and the main part of those of `exec_command` and `kill_session`.
#[derive(Serialize)]
pub struct CommandResult {
    session_id: String,
    status: CommandStatus,
    exit_code: Option<i32>,
    signal: Option<String>,
    timed_out: bool,
    truncated: bool,
    /// What the sandbox cannot enforce.
    warnings: Vec<String>,
    #[serde(flatten)]
    stdout: StreamOutput,
    #[serde(flatten)]
    stderr: StreamOutput,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    diagnostics: Vec<Hint>,
}

/// The new output of one stream. It serializes as fields that start with the stream's name.
struct StreamOutput {
    name: &'static str,
    excerpt: OutputExcerpt,
}

/// How long to wait for a command before answering. Each look costs our agents a request, so they
/// wait long, unless the command may be prompting.
pub fn wait_time(context: &ToolContext, asked_ms: Option<u64>, is_interactive: bool) -> Duration {
    let waits_long = context.caller == Caller::Agent && !is_interactive;
    let usual = if waits_long { LONGEST_WAIT_MS } else { 1_000 };
    Duration::from_millis(asked_ms.unwrap_or(usual).min(LONGEST_WAIT_MS))
}

impl CommandReport {
    /// Takes a command's output that is new, up to `max_bytes` of each stream.
    pub fn of(context: &ToolContext, session: &RunningCommand, max_bytes: Option<usize>) -> Self {
        let asked = max_bytes.unwrap_or(64 << 10);
        // The dispatcher would cut off the end, which is the part that matters.
        let room = (context.max_bytes.saturating_sub(FRAME_BYTES) / 2).max(100);
        let update =
            session.poll(if context.caller == Caller::Agent { asked.min(room) } else { asked });
        let status = match (update.ending.is_some(), update.timed_out) {
            (false, false) => CommandStatus::Running,
            (false, true) => CommandStatus::Terminating,
            (true, false) => CommandStatus::Exited,
            (true, true) => CommandStatus::Timeout,
        };
        Self { session_id: session.id.clone(), status, update }
    }

    /// Completes the report with hints and the sandbox's warnings.
    pub fn into_result(self, runner: &CommandRunner) -> CommandResult {
        let Self { session_id, status, update } = self;
        let diagnostics = hints::about(&update, runner);
        let truncated = update.is_truncated();
        let ending = update.ending.unwrap_or_default();
        CommandResult {
            session_id,
            status,
            exit_code: ending.exit_code,
            signal: ending.signal,
            timed_out: update.timed_out,
            truncated,
            warnings: runner.sandbox.level.warnings(),
            stdout: StreamOutput { name: "stdout", excerpt: update.stdout },
            stderr: StreamOutput { name: "stderr", excerpt: update.stderr },
            diagnostics,
        }
    }
}

impl CommandResult {
    /// The ending, the output and the hints, as an agent reads them.
    pub fn to_text(&self) -> String {
        let mut text = match (self.exit_code, &self.signal) {
            (Some(code), _) => format!("exit code {code}\n"),
            (None, Some(signal)) => format!("ended by {signal}\n"),
            (None, None) => format!("{}; session_id {}\n", self.status, self.session_id),
        };
        text += &self.stdout.to_text();
        text += &self.stderr.to_text();
        text.extend(self.diagnostics.iter().map(|hint| format!("[{}]\n", hint.message)));
        text
    }
}

impl fmt::Display for CommandStatus {
    /// Writes the same word that a client gets.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl StreamOutput {
    fn to_text(&self) -> String {
        let Self { name, excerpt } = self;
        let text = excerpt.text.replace("\r\n", "\n");
        match (text.trim_end(), excerpt.dropped + excerpt.omitted) {
            ("", 0) => String::new(),
            (text, 0) => format!("[{name}]\n{text}\n"),
            (text, lost) => format!("[{name}, without its first {lost} bytes]\n{text}\n"),
        }
    }
}

impl Serialize for StreamOutput {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { name, excerpt } = self;
        let key = |field: &str| format!("{name}_{field}");
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry(name, &excerpt.text)?;
        fields.serialize_entry(&key("truncated"), &excerpt.truncated_by.is_some())?;
        fields.serialize_entry(&key("truncated_by"), &excerpt.truncated_by)?;
        fields.serialize_entry(&key("output_lines"), &excerpt.text.lines().count())?;
        fields.serialize_entry(&key("output_bytes"), &excerpt.text.len())?;
        fields.serialize_entry(&key("dropped_bytes"), &excerpt.dropped)?;
        fields.serialize_entry(&key("omitted_bytes"), &excerpt.omitted)?;
        fields.end()
    }
}
