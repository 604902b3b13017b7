//! The only way to start another program.

use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::secrets;

/// A command that inherits no credential, cannot read our stdin, and ends when it is dropped.
pub fn command(program: &str, folder: &Path) -> Command {
    inheriting(program, folder, |name| !secrets::is_credential_variable(name))
}

/// A shell line that fetches a key. It keeps a password manager's session token, but none of the
/// keys that secondlook itself uses.
pub fn credential_helper(line: &str, folder: &Path) -> Command {
    let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
    let mut command = inheriting(shell, folder, |name| !secrets::OWN_VARIABLES.contains(&name));
    command.args([flag, line]);
    command
}

#[expect(clippy::disallowed_methods, reason = "this is the one place that may")]
fn inheriting(program: &str, folder: &Path, keep: impl Fn(&str) -> bool) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if !keep(&name.to_string_lossy()) {
            command.env_remove(name);
        }
    }
    command.current_dir(folder).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Runs the command to its end. A failing exit status is not an error here.
pub async fn output(mut command: Command, input: &[u8], limit: Duration) -> Result<Output> {
    let program = command.as_std().get_program().display().to_string();
    let mut child = command.spawn().with_context(|| format!("cannot start `{program}`"))?;
    let mut stdin = child.stdin.take().context("the child has no stdin")?;
    // A program may exit without reading its input; its status tells the story.
    let feed = async move { drop(stdin.write_all(input).await) };
    let run = async { tokio::join!(feed, child.wait_with_output()).1 };
    let finished = tokio::time::timeout(limit, run).await;
    Ok(finished.with_context(|| format!("`{program}` took over {} s", limit.as_secs()))??)
}
