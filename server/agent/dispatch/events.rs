//! A log of every tool call, for a person who wants to know what an agent did.

use std::fs::OpenOptions;
use std::io::Write;
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use base::secrets::redact;
use base::text::clip;
use repo::Workspace;

const FILE: &str = "secondlook/state/events.jsonl";
/// Past this it becomes `events.old.jsonl`, in place of the one before.
const LARGEST_BYTES: u64 = 4 << 20;
const STRING_CHARACTERS: usize = 500;

/// Appends the object `event` to the log. A log that cannot be written stops no work.
pub fn record(workspace: &Workspace, mut event: Value) {
    shorten(&mut event);
    event["time"] = json!(humantime::format_rfc3339_millis(SystemTime::now()).to_string());
    let write = || -> Result<()> {
        let file = workspace.repository.git_dir.join(FILE);
        std::fs::create_dir_all(file.parent().context("no folder")?)?;
        if file.metadata().is_ok_and(|found| found.len() > LARGEST_BYTES) {
            std::fs::rename(&file, file.with_extension("old.jsonl"))?;
        }
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        // One write, so that two processes' lines do not mix.
        Ok(options
            .create(true)
            .append(true)
            .open(file)?
            .write_all(format!("{event}\n").as_bytes())?)
    };
    if let Err(error) = write() {
        tracing::debug!("cannot write the event log: {error:#}");
    }
}

fn shorten(value: &mut Value) {
    match value {
        Value::String(text) => *text = clip(&redact(text), STRING_CHARACTERS).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(shorten),
        Value::Object(fields) => fields.values_mut().for_each(shorten),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
