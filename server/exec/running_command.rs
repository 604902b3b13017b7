//! One command, from its start until its last output has been read.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::cgroup::Cgroup;
use crate::helper::messages::{self, CommandEnding, Launch, Signal, WatcherMessage};
use crate::launch::relocated;
use crate::output_buffer::{OutputBuffer, OutputExcerpt};
use crate::resources;
use crate::restrictions::Restrictions;
use crate::task::{Task, TaskOutput};
use crate::write_back::WriteBack;
use base::path::RepoPath;
use base::process::PrivateFolder;
use base::tool_error::{ErrorCode, ToolError};

/// The time between asking a command to end and killing it, and again before giving up on it.
pub(crate) const GRACE: Duration = Duration::from_secs(2);

/// A handle to a command that has been started. Dropping it ends the command.
pub struct RunningCommand {
    /// The session id by which callers name it.
    pub id: String,
    /// Whether it has a terminal in place of pipes.
    pub has_terminal: bool,
    to_watcher: UnboundedSender<WatcherMessage>,
    state: Arc<Mutex<CommandState>>,
    ended: CancellationToken,
    code: PathBuf,
    renamed_root: Option<PathBuf>,
    restrictions: Restrictions,
}

/// What a [`RunningCommand`] keeps besides the process itself.
pub(crate) struct CommandResources {
    /// Where the command finds the repository.
    pub code: PathBuf,
    /// The user's folder, if `code` is a copy that stands for it.
    pub renamed_root: Option<PathBuf>,
    /// What the sandbox withholds.
    pub restrictions: Restrictions,
    /// The copy that the command writes in.
    pub write_back: Option<WriteBack>,
    /// The queue that takes `write_back` if its changes need a question or a note.
    pub unsettled: Arc<Mutex<Vec<WriteBack>>>,
    /// Folders that are removed when the command ends.
    pub folders: Vec<PrivateFolder>,
    /// How many unread bytes of each stream are kept.
    pub kept_bytes: usize,
}

/// The output and outcome of a command, shared with the task that reads from its watcher.
struct CommandState {
    stdout: OutputBuffer,
    stderr: OutputBuffer,
    /// When it last printed before its time limit, or else when it started.
    last_output: Instant,
    /// When it reached its time limit, if it has.
    timed_out: Option<Instant>,
    /// Which limit on resources ended it, in words.
    excess: Option<String>,
    ending: Option<CommandEnding>,
}

/// What has happened since the last poll.
pub struct CommandUpdate {
    /// The new standard output.
    pub stdout: OutputExcerpt,
    /// The new standard error.
    pub stderr: OutputExcerpt,
    /// Whether the command has reached its time limit.
    pub timed_out: bool,
    /// How it ended, or `None` while it runs.
    pub ending: Option<CommandEnding>,
}

impl RunningCommand {
    /// Spawns the watcher, sends it `launch`, and collects the command's output in the background.
    pub(crate) fn start(
        mut watcher: Command,
        task: &Task,
        launch: Launch,
        resources: CommandResources,
    ) -> Result<Self> {
        let CommandResources {
            code,
            renamed_root,
            restrictions,
            write_back,
            unsettled,
            folders,
            kept_bytes,
        } = resources;
        // The watcher must outlive us, and a signal to our group, to end the command.
        #[cfg(unix)]
        watcher.process_group(0);
        let mut child = watcher.kill_on_drop(false).spawn().map_err(|error| {
            ToolError::new(
                ErrorCode::SandboxUnavailable,
                format!("cannot start the sandbox: {error}"),
            )
        })?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = pipes.context("the watcher has no pipes")?;
        let (to_watcher, queue) = mpsc::unbounded_channel();
        let limits = launch.plan.resources.clone();
        let cgroup = child.id().and_then(|watcher| Cgroup::around(watcher, &limits));
        let state = CommandState {
            stdout: OutputBuffer::new(kept_bytes),
            stderr: OutputBuffer::new(kept_bytes),
            last_output: Instant::now(),
            timed_out: None,
            excess: None,
            ending: None,
        };
        let command = Self {
            id: format!("{:012x}", fastrand::u64(..1 << 48)),
            has_terminal: launch.plan.has_terminal,
            to_watcher,
            state: Arc::new(Mutex::new(state)),
            ended: CancellationToken::new(),
            code,
            renamed_root,
            restrictions,
        };
        command.tell_watcher(WatcherMessage::Start(Box::new(launch)));
        command.write(&task.stdin);
        if !command.has_terminal {
            command.tell_watcher(WatcherMessage::CloseInput);
        }

        let state = Arc::clone(&command.state);
        let ended = command.ended.clone();
        let to_watcher = command.to_watcher.downgrade();
        let Task { limit: time_limit, silence_limit, limit_signal, .. } = *task;
        tokio::spawn(async move {
            let expire = async {
                _ = timeout(time_limit, await_silence(&state, silence_limit)).await;
                state.lock().timed_out = Some(Instant::now());
                for signal in [limit_signal, Signal::Kill] {
                    if let Some(to_watcher) = to_watcher.upgrade() {
                        _ = to_watcher.send(WatcherMessage::Signal(signal));
                    }
                    sleep(GRACE).await;
                }
            };
            let drive = async { tokio::join!(send(stdin, queue), expire) };
            let mut ending = tokio::select! {
                ending = listen(stdout, stderr, &state) => ending,
                ((), ()) = drive => CommandEnding::default(),
            };
            // What the command started lives until the watcher is gone, and could still write.
            _ = timeout(GRACE, child.wait()).await;
            let enforced =
                cgroup.as_ref().and_then(Cgroup::exceeded).filter(|_| ending.exit_code != Some(0));
            ending.exceeded = ending.exceeded.or(enforced);
            let excess = ending.exceeded.map(|exceeded| resources::explain(exceeded, &limits));
            _ = tokio::task::spawn_blocking(move || {
                drop((cgroup, folders));
                if let Some(write_back) = write_back {
                    write_or_queue(write_back, &unsettled);
                }
            })
            .await;
            state.lock().end(ending, excess);
            ended.cancel();
            _ = child.wait().await;
        });
        Ok(command)
    }

    /// Sends text to the command's input.
    pub fn write(&self, text: &str) {
        self.tell_watcher(WatcherMessage::Input(text.to_owned()));
    }

    /// Tells the watcher that a person has agreed to an edit of this file.
    pub(crate) fn allow_edit(&self, path: &RepoPath) {
        self.tell_watcher(WatcherMessage::Allow(path.clone()));
    }

    /// Whether the command has ended, and its changes have been applied or queued.
    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    /// Waits until the command ends, for at most `wait_limit`.
    pub async fn wait(&self, wait_limit: Duration) {
        _ = timeout(wait_limit, self.ended.cancelled()).await;
    }

    /// Like [`Self::wait`], but also returns once the command has printed something and then paused,
    /// as it does at a prompt.
    pub async fn wait_until_quiet(&self, wait_limit: Duration) {
        const PAUSE: Duration = Duration::from_millis(250);
        let printed = || {
            let state = self.state.lock();
            state.stdout.unread_bytes() + state.stderr.unread_bytes()
        };
        let quiet = async {
            let mut before = 0;
            loop {
                self.wait(PAUSE).await;
                let now = printed();
                if self.has_ended() || (now > 0 && now == before) {
                    break;
                }
                before = now;
            }
        };
        _ = timeout(wait_limit, quiet).await;
    }

    /// Sends `signal`, and kills the command if it has not ended within `wait_limit`. Returns the
    /// last signal sent.
    pub async fn stop(&self, signal: Signal, wait_limit: Duration) -> Signal {
        self.tell_watcher(WatcherMessage::Signal(signal));
        self.wait(wait_limit).await;
        if self.has_ended() {
            return signal;
        }
        self.tell_watcher(WatcherMessage::Signal(Signal::Kill));
        self.wait(GRACE).await;
        Signal::Kill
    }

    /// Takes the output since the last poll, at most `max_bytes` of each stream.
    pub fn poll(&self, max_bytes: usize) -> CommandUpdate {
        let mut state = self.state.lock();
        let ending = state.ending.clone();
        let mut stdout = state.stdout.take(max_bytes, ending.is_some());
        let mut stderr = state.stderr.take(max_bytes, ending.is_some());
        if let Some(root) = &self.renamed_root {
            stdout.text = relocated(&stdout.text, &self.code, root);
            stderr.text = relocated(&stderr.text, &self.code, root);
        }
        CommandUpdate { stdout, stderr, timed_out: state.timed_out.is_some(), ending }
    }

    /// Waits for the command to end, and returns its outcome and output.
    pub(crate) async fn finish(self) -> TaskOutput {
        self.ended.cancelled().await;
        let mut state = self.state.lock();
        let timed_out = state.timed_out.is_some();
        TaskOutput {
            exit_code: state
                .ending
                .as_ref()
                .and_then(|ending| ending.exit_code)
                .filter(|_| !timed_out),
            signal: state.ending.as_ref().and_then(|ending| ending.signal.clone()),
            timed_out,
            silent_for: state.timed_out.map(|at| at - state.last_output).unwrap_or_default(),
            excess: state.excess.take(),
            root: self.code.clone(),
            restrictions: self.restrictions.clone(),
            stdout: state.stdout.unredacted(),
            stderr: state.stderr.unredacted(),
        }
    }

    /// Sends a message to the watcher. One to a command that has ended is lost, and harmless.
    fn tell_watcher(&self, message: WatcherMessage) {
        _ = self.to_watcher.send(message);
    }
}

impl CommandState {
    fn end(&mut self, ending: CommandEnding, excess: Option<String>) {
        if let Some(excess) = &excess {
            self.stderr.push(format!("\nsecondlook ended this command: {excess}\n").as_bytes());
        }
        self.excess = excess;
        self.ending = Some(ending);
    }
}

impl CommandUpdate {
    /// Whether either stream was cut.
    pub fn is_truncated(&self) -> bool {
        self.stdout.truncated_by.or(self.stderr.truncated_by).is_some()
    }
}

/// Waits until the command has printed nothing for `duration`.
async fn await_silence(state: &Mutex<CommandState>, duration: Duration) {
    loop {
        let left = duration.saturating_sub(state.lock().last_output.elapsed());
        if left.is_zero() {
            return;
        }
        sleep(left).await;
    }
}

/// Makes the changes that need no question, and queues the rest.
fn write_or_queue(mut write_back: WriteBack, unsettled: &Mutex<Vec<WriteBack>>) {
    write_back.finish();
    if !write_back.held.is_empty() || !write_back.failures.is_empty() {
        unsettled.lock().push(write_back);
    }
}

/// Writes the queued messages to the watcher, and closes its input when the [`RunningCommand`] is
/// dropped.
async fn send(mut stdin: ChildStdin, mut queue: UnboundedReceiver<WatcherMessage>) {
    // The helper waits for this, so that it starts nothing outside its cgroup.
    _ = stdin.write_all(b"\n").await;
    while let Some(message) = queue.recv().await
        && let Ok(line) = serde_json::to_string(&message)
        && stdin.write_all((line + "\n").as_bytes()).await.is_ok()
    {}
}

async fn listen(
    stdout: ChildStdout,
    stderr: ChildStderr,
    state: &Mutex<CommandState>,
) -> CommandEnding {
    if let Ok(ending) = read_reports(stdout, state).await {
        return ending;
    }
    // The watcher failed, and has said why.
    let mut complaint = Vec::new();
    _ = timeout(GRACE, stderr.take(4_096).read_to_end(&mut complaint)).await;
    state.lock().stderr.push(&complaint);
    CommandEnding { exit_code: Some(127), ..CommandEnding::default() }
}

async fn read_reports(stdout: ChildStdout, state: &Mutex<CommandState>) -> Result<CommandEnding> {
    let mut reports = BufReader::new(stdout);
    let mut buffer = vec![0; messages::LARGEST_REPORT];
    loop {
        let tag = reports.read_u8().await?;
        let length = reports.read_u32().await? as usize;
        ensure!(length <= buffer.len(), "a report is too long");
        let bytes = &mut buffer[..length];
        reports.read_exact(bytes).await?;
        let mut state = state.lock();
        match tag {
            messages::STDOUT => state.stdout.push(bytes),
            messages::STDERR => state.stderr.push(bytes),
            _ => return Ok(serde_json::from_slice(bytes)?),
        }
        if state.timed_out.is_none() {
            state.last_output = Instant::now();
        }
    }
}
