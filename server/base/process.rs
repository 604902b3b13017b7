//! The only way to start another program.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::secrets;

/// The system's shell, and the flag after which it takes a line to run.
pub const SHELL: [&str; 2] = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };

const LARGEST_OUTPUT: usize = 256 << 20;

/// The leaders of the process groups that are running.
static GROUPS: Mutex<Vec<u32>> = Mutex::new(Vec::new());

static PRIVATE_FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A temporary folder for other programs, removed when it is dropped and by [`exit`].
pub struct PrivateFolder(PathBuf);

/// A program and all that it starts, which are ended when this is dropped.
pub struct Group(u32);

/// A command that inherits no credential, cannot read our stdin, and ends when it is dropped.
pub fn command(program: impl AsRef<OsStr>, folder: &Path) -> Command {
    inheriting(program, folder, |name| !secrets::is_credential_variable(name))
}

/// A command that inherits our credentials too. It is only for one that the user typed.
pub fn with_every_variable(program: impl AsRef<OsStr>, folder: &Path) -> Command {
    inheriting(program, folder, |_| true)
}

/// A shell line that fetches a key. It keeps a password manager's session token, but none of the
/// keys that secondlook itself uses.
pub fn credential_helper(line: &str, folder: &Path) -> Command {
    let mut command = inheriting(SHELL[0], folder, |name| !secrets::OWN_VARIABLES.contains(&name));
    add_arguments(command.as_std_mut(), &[SHELL[1], line]);
    command
}

/// A command for the user's own coding agent. It keeps whatever that may log in with, and none of
/// the other keys that secondlook itself uses.
pub fn coding_agent(program: &Path, folder: &Path) -> Command {
    inheriting(program, folder, |name| {
        !secrets::OWN_VARIABLES.contains(&name)
            || ["ANTHROPIC_", "OPENAI_"].iter().any(|vendor| name.starts_with(vendor))
    })
}

/// A command for the user's text editor, which takes over our terminal.
pub fn text_editor(program: &str) -> Command {
    let mut command = with_every_variable(program, Path::new("."));
    command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).stderr(Stdio::inherit());
    command
}

/// A [`command`] that runs `line` in the system's shell.
pub fn shell(line: &str, folder: &Path) -> Command {
    let mut command = command(SHELL[0], folder);
    add_arguments(command.as_std_mut(), &[SHELL[1], line]);
    command
}

/// Adds arguments to a command. Windows' `cmd` does not understand the usual quoting, so its line
/// is passed as it was written.
pub fn add_arguments(command: &mut std::process::Command, arguments: &[impl AsRef<str>]) {
    let arguments: Vec<_> = arguments.iter().map(AsRef::as_ref).collect();
    match unquoted_for_cmd(command.get_program(), &arguments) {
        #[cfg(windows)]
        Some(whole) => std::os::windows::process::CommandExt::raw_arg(command, whole),
        _ => command.args(arguments),
    };
}

/// All arguments as one text, if they give `cmd` a line to run. With `/S` it removes the outer
/// quotes and no others.
fn unquoted_for_cmd(program: &OsStr, arguments: &[&str]) -> Option<String> {
    let ["/C", line] = arguments else { return None };
    (program == "cmd").then(|| format!("/S /C \"{line}\""))
}

#[expect(clippy::disallowed_methods, reason = "this is the one place that may")]
fn inheriting(program: impl AsRef<OsStr>, folder: &Path, keep: impl Fn(&str) -> bool) -> Command {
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

/// Runs the command to its end, with `input` on its stdin, for at most `limit`. A failing exit
/// status is not an error here.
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

/// Runs a program that may start others. All of them end when it does, or when this is dropped.
pub async fn group_output(command: Command, input: Vec<u8>) -> Result<Output> {
    let (mut child, group) = start_group(command, input)?;
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).context("no pipes")?;
    let exit = async {
        let status = child.wait().await;
        // What it left running would otherwise hold the pipes open.
        drop(group);
        anyhow::Ok(status?)
    };
    let (status, stdout, stderr) = tokio::try_join!(exit, read_all(stdout), read_all(stderr))?;
    Ok(Output { status, stdout, stderr })
}

/// Starts a program that may start others, with `input` on its stdin.
pub fn start_group(mut command: Command, input: Vec<u8>) -> Result<(Child, Group)> {
    #[cfg(unix)]
    command.process_group(0);
    let program = command.as_std().get_program().display().to_string();
    let mut child = command.spawn().with_context(|| format!("cannot start `{program}`"))?;
    let group = Group::led_by(child.id().context("the child has no id")?);
    let mut stdin = child.stdin.take().context("the child has no stdin")?;
    tokio::spawn(async move { drop(stdin.write_all(&input).await) });
    Ok((child, group))
}

/// Exits at once. A signal to us does not reach other process groups, so they are ended first.
pub fn exit(code: i32) -> ! {
    GROUPS.lock().iter().copied().for_each(end_group);
    PRIVATE_FOLDERS.lock().iter().for_each(|path| _ = remove_folder(path));
    std::process::exit(code)
}

/// Waits for a request to terminate, or for the terminal to close, and then exits.
#[cfg(unix)]
pub async fn exit_on_termination() -> std::io::Result<()> {
    use std::io::IsTerminal;

    use tokio::signal::unix::{SignalKind, signal};
    let on = async |kind: SignalKind| {
        signal(kind)?.recv().await;
        exit(128 + kind.as_raw_value())
    };
    tokio::select! {
        failed = on(SignalKind::terminate()) => failed,
        // Under `nohup` there is no terminal, and a hangup must stay ignored.
        failed = on(SignalKind::hangup()), if std::io::stderr().is_terminal() => failed,
    }
}

async fn read_all(pipe: impl AsyncRead + Unpin) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.take(LARGEST_OUTPUT as u64).read_to_end(&mut bytes).await?;
    ensure!(bytes.len() < LARGEST_OUTPUT, "it printed over {} MiB", LARGEST_OUTPUT >> 20);
    Ok(bytes)
}

impl PrivateFolder {
    /// Creates a folder that, on Unix, only this user may open.
    pub fn new() -> std::io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let path = crate::path::canonical(&builder.prefix("secondlook-").tempdir()?.keep());
        PRIVATE_FOLDERS.lock().push(path.clone());
        Ok(Self(path))
    }

    /// The folder's canonical path.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for PrivateFolder {
    fn drop(&mut self) {
        PRIVATE_FOLDERS.lock().retain(|path| *path != self.0);
        _ = remove_folder(&self.0);
    }
}

/// Removes a folder and its contents, even where a program has left folders that may not be opened
/// or written.
pub fn remove_folder(folder: &Path) -> std::io::Result<()> {
    std::fs::remove_dir_all(folder).or_else(|_| {
        let mut folders = vec![folder.to_owned()];
        while let Some(folder) = folders.pop() {
            folders.extend(unlocked_entries(&folder).map(|entry| entry.path()));
        }
        std::fs::remove_dir_all(folder)
    })
}

/// Lists a folder, after giving its owner every permission on it. A link has no entries.
pub fn unlocked_entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    let is_folder = folder.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
    #[cfg(unix)]
    if is_folder {
        _ = std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    }
    is_folder.then(|| folder.read_dir().ok()).flatten().into_iter().flatten().flatten()
}

impl Group {
    fn led_by(leader: u32) -> Self {
        GROUPS.lock().push(leader);
        Self(leader)
    }

    /// Starts a process that ends the group when this one is killed, for as long as it is kept. It
    /// waits on a pipe that only we hold. `None` where there are no process groups.
    pub fn guard(&self) -> Option<Child> {
        #[cfg(unix)]
        {
            let line = format!("read -r line; kill -s KILL -- -{}", self.0);
            shell(&line, Path::new("/")).process_group(0).spawn().ok()
        }
        #[cfg(not(unix))]
        None
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        GROUPS.lock().retain(|leader| *leader != self.0);
        end_group(self.0);
    }
}

#[cfg(unix)]
fn end_group(leader: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(leader) = Pid::from_raw(leader.cast_signed()) {
        // It fails only when nothing is left to end.
        _ = kill_process_group(leader, Signal::KILL);
    }
}

/// There are no process groups here, so only the descendants of a running leader are found.
#[cfg(not(unix))]
fn end_group(leader: u32) {
    kill_tree(leader);
}

/// Kills a process and its descendants, on Windows.
pub fn kill_tree(leader: u32) {
    let mut command = command("taskkill", &std::env::temp_dir()).into_std();
    _ = command.args(["/F", "/T", "/PID", &leader.to_string()]).stdin(Stdio::null()).output();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_for_cmd_keeps_its_quotes() {
        let line = r#""C:\Program Files\op.exe" read "op://My Vault/key""#;
        assert_eq!(
            unquoted_for_cmd("cmd".as_ref(), &["/C", line]).unwrap(),
            r#"/S /C ""C:\Program Files\op.exe" read "op://My Vault/key"""#
        );
        assert_eq!(unquoted_for_cmd("robocopy".as_ref(), &["/C", line]), None);
    }

    #[tokio::test]
    async fn the_shell_gets_a_line_with_quotes_as_it_was_written() {
        let line = r#"git -c "a.b=two words" config a.b"#;
        let printed = output(shell(line, &std::env::temp_dir()), b"", Duration::MAX).await.unwrap();
        assert_eq!(printed.stdout.trim_ascii(), b"two words");
    }
}
