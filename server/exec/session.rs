//! One command, from its start until its last output has been read.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::helper::wire::{self, Ending, Order, Plan, Signal};
use super::stream::{Excerpt, Stream};
use super::task::{Finished, Task};
use crate::base::fault::{Code, Fault};

/// Between asking a command to end and making it, and again before giving up on it.
pub(super) const GRACE: Duration = Duration::from_secs(2);

/// Dropping it ends the command.
pub struct Session {
    pub id: String,
    pub has_terminal: bool,
    orders: UnboundedSender<Order>,
    state: Arc<Mutex<State>>,
    ended: CancellationToken,
}

struct State {
    stdout: Stream,
    stderr: Stream,
    timed_out: bool,
    ending: Option<Ending>,
}

/// What has happened since the last poll.
pub struct Poll {
    pub stdout: Excerpt,
    pub stderr: Excerpt,
    pub timed_out: bool,
    /// `None` while it runs.
    pub ending: Option<Ending>,
}

impl Session {
    /// `capacity` is how many unread bytes of each stream are kept.
    pub(super) fn start(
        mut watcher: Command,
        task: &Task,
        plan: Plan,
        capacity: usize,
    ) -> Result<Self> {
        // The watcher must outlive us, and a signal to our group, to end the command.
        #[cfg(unix)]
        watcher.process_group(0);
        let mut child = watcher.kill_on_drop(false).spawn().map_err(|error| {
            Fault::new(Code::SandboxUnavailable, format!("cannot start the sandbox: {error}"))
        })?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = pipes.context("the watcher has no pipes")?;
        let (orders, queue) = mpsc::unbounded_channel();
        let streams = (Stream::new(capacity), Stream::new(capacity));
        let state = State { stdout: streams.0, stderr: streams.1, timed_out: false, ending: None };
        let session = Self {
            id: format!("{:012x}", fastrand::u64(..1 << 48)),
            has_terminal: plan.has_terminal,
            orders,
            state: Arc::new(Mutex::new(state)),
            ended: CancellationToken::new(),
        };
        session.order(Order::Start(task.words.clone(), plan));
        session.write(&task.stdin);
        if !session.has_terminal {
            session.order(Order::CloseInput);
        }

        let (state, ended) = (Arc::clone(&session.state), session.ended.clone());
        let (orders, limit) = (session.orders.downgrade(), task.limit);
        tokio::spawn(async move {
            let expire = async {
                sleep(limit).await;
                state.lock().timed_out = true;
                for signal in [Signal::Term, Signal::Kill] {
                    if let Some(orders) = orders.upgrade() {
                        _ = orders.send(Order::Signal(signal));
                    }
                    sleep(GRACE).await;
                }
            };
            let ending = tokio::select! {
                ending = listen(stdout, stderr, &state) => ending,
                ((), ()) = async { tokio::join!(send(stdin, queue), expire) } => Ending::default(),
            };
            // What the command started lives until the watcher is gone, and could still write.
            _ = timeout(GRACE, child.wait()).await;
            state.lock().ending = Some(ending);
            ended.cancel();
            _ = child.wait().await;
        });
        Ok(session)
    }

    pub fn write(&self, text: &str) {
        self.order(Order::Input(text.to_owned()));
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    /// Returns early if the command ends.
    pub async fn wait(&self, patience: Duration) {
        _ = timeout(patience, self.ended.cancelled()).await;
    }

    /// Kills the command if `signal` has not ended it in time. Returns the last signal sent.
    pub async fn stop(&self, signal: Signal, patience: Duration) -> Signal {
        self.order(Order::Signal(signal));
        self.wait(patience).await;
        if self.has_ended() {
            return signal;
        }
        self.order(Order::Signal(Signal::Kill));
        self.wait(GRACE).await;
        Signal::Kill
    }

    pub fn poll(&self, max_bytes: usize) -> Poll {
        let mut state = self.state.lock();
        let ending = state.ending.clone();
        Poll {
            stdout: state.stdout.take(max_bytes, ending.is_some()),
            stderr: state.stderr.take(max_bytes, ending.is_some()),
            timed_out: state.timed_out,
            ending,
        }
    }

    pub(super) async fn finish(self) -> Finished {
        self.ended.cancelled().await;
        let mut state = self.state.lock();
        let timed_out = state.timed_out;
        Finished {
            exit_code: state.ending.as_ref().and_then(|it| it.exit_code).filter(|_| !timed_out),
            timed_out,
            stdout: state.stdout.unredacted(),
            stderr: state.stderr.unredacted(),
        }
    }

    /// An order to a command that has ended is lost, and harmless.
    fn order(&self, order: Order) {
        _ = self.orders.send(order);
    }
}

impl Poll {
    pub fn is_truncated(&self) -> bool {
        self.stdout.truncated_by.or(self.stderr.truncated_by).is_some()
    }
}

/// Closes the watcher's input when the session is dropped.
async fn send(mut stdin: ChildStdin, mut queue: UnboundedReceiver<Order>) {
    while let Some(order) = queue.recv().await
        && let Ok(line) = serde_json::to_string(&order)
        && stdin.write_all((line + "\n").as_bytes()).await.is_ok()
    {}
}

async fn listen(stdout: ChildStdout, stderr: ChildStderr, state: &Mutex<State>) -> Ending {
    if let Ok(ending) = read_reports(stdout, state).await {
        return ending;
    }
    // The watcher or bubblewrap failed, and has said why.
    let mut complaint = Vec::new();
    _ = timeout(GRACE, stderr.take(4_096).read_to_end(&mut complaint)).await;
    state.lock().stderr.push(&complaint);
    Ending { exit_code: Some(127), signal: None }
}

async fn read_reports(stdout: ChildStdout, state: &Mutex<State>) -> Result<Ending> {
    let (mut reports, mut buffer) = (BufReader::new(stdout), vec![0; wire::LARGEST_REPORT]);
    loop {
        let (tag, length) = (reports.read_u8().await?, reports.read_u32().await? as usize);
        ensure!(length <= buffer.len(), "a report is too long");
        let bytes = &mut buffer[..length];
        reports.read_exact(bytes).await?;
        match tag {
            wire::STDOUT => state.lock().stdout.push(bytes),
            wire::STDERR => state.lock().stderr.push(bytes),
            _ => return Ok(serde_json::from_slice(bytes)?),
        }
    }
}
