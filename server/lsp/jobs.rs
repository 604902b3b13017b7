//! Slow work: its progress in the editor, its questions, its cancellation and its panics.

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow};
use async_trait::async_trait;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared, join_all};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio_util::sync::CancellationToken;
use tower_lsp::lsp_types::{self as lsp, ProgressToken, WorkDoneProgress, notification, request};

use super::editor::{Editor, detached, escape_markdown};
use super::extensions::Ask;
use super::publisher::{self, RefreshReason};
use super::questions;
use base::budget::Usage;
use base::job::{Approval, Event, Frontend, Job};
use engine::session::Session;

/// The list of running jobs, through which they are cancelled or waited for.
#[derive(Default)]
pub struct Jobs {
    running: Mutex<Vec<RunningJob>>,
    count: AtomicU64,
    ended: Notify,
    /// The displays of jobs that have ended, until they have said so.
    closing: Mutex<Vec<ProgressDisplay>>,
}

/// The task that reports a job's progress. It resolves once the end has been sent.
type ProgressDisplay = Shared<BoxFuture<'static, ()>>;

/// A job's entry in [`Jobs`].
pub struct RunningJob {
    /// Identifies the job, and its progress in the editor.
    pub token: ProgressToken,
    /// The root of the repository that it works in.
    pub root: PathBuf,
    /// What it does.
    pub kind: JobKind,
    /// Whether its first refresh is over. A branch switch noticed before that does not cancel it.
    pub started: bool,
    cancel: CancellationToken,
}

/// What a job does, for the status line and for choosing which jobs to cancel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JobKind {
    /// A review, asked for or started by a save.
    Review,
    /// A fix of findings or of a diagnostic.
    Fix,
    /// Anything else, such as an explanation, a test or a tool call.
    Other,
}

/// A job in progress. Dropping it ends the progress display.
pub struct JobHandle {
    /// What the engine takes to report events, ask questions and count costs.
    pub job: Job,
    /// Cancels this job, and tells whether it was cancelled.
    pub cancel: CancellationToken,
    editor: Arc<Editor>,
    token: ProgressToken,
    updates: UnboundedSender<Option<Event>>,
    display: Option<ProgressDisplay>,
}

/// Passes a job's events and questions on to the editor.
struct EditorFrontend {
    editor: Arc<Editor>,
    session: Arc<Session>,
    cancel: CancellationToken,
    /// Events for the progress display. `None` ends the display.
    updates: UnboundedSender<Option<Event>>,
}

impl RunningJob {
    /// Whether it was cancelled, and is only winding up.
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }
}

impl Jobs {
    /// Cancels the jobs that `which` selects.
    pub fn cancel(&self, which: impl Fn(&RunningJob) -> bool) {
        self.running.lock().iter().filter(|job| which(job)).for_each(|job| job.cancel.cancel());
    }

    /// Waits until no job that `which` selects is running.
    pub async fn wait_for(&self, which: impl Fn(&RunningJob) -> bool) {
        loop {
            let ended = self.ended.notified();
            if !self.any(&which) {
                return;
            }
            ended.await;
        }
    }

    /// Whether a job that `which` selects is running.
    pub fn any(&self, which: impl Fn(&RunningJob) -> bool) -> bool {
        self.running.lock().iter().any(which)
    }

    /// Waits briefly for the progress of ended jobs to close. Helix clears its one line for
    /// messages when progress ends, so a message waits for that.
    pub async fn let_displays_close(&self) {
        const TIMEOUT: Duration = Duration::from_secs(2);
        let closing = self.closing.lock().clone();
        _ = tokio::time::timeout(TIMEOUT, join_all(closing.clone())).await;
        self.closing.lock().retain(|display| !closing.iter().any(|done| done.ptr_eq(display)));
    }

    fn change(&self, editor: &Editor, spent: Usage, change: impl FnOnce(&mut Vec<RunningJob>)) {
        let mut running = self.running.lock();
        change(&mut running);
        editor.status.update(running.last().map(|job| job.kind), spent);
    }
}

impl JobHandle {
    /// Registers a job, shows its progress and refreshes its repository. Cancelling `parent`
    /// cancels the job.
    pub async fn start(
        editor: &Arc<Editor>,
        session: &Arc<Session>,
        kind: JobKind,
        title: &str,
        parent: &CancellationToken,
    ) -> Self {
        let number = editor.jobs.count.fetch_add(1, Ordering::Relaxed);
        let token = ProgressToken::String(format!("secondlook/{number}"));
        let cancel = parent.child_token();
        let root = session.root().to_owned();
        let running = RunningJob {
            token: token.clone(),
            root: root.clone(),
            kind,
            started: false,
            cancel: cancel.clone(),
        };
        editor.jobs.change(editor, Usage::default(), |all| all.push(running));
        let (updates, received) = mpsc::unbounded_channel();
        let display = editor.capabilities().progress.then(|| {
            let unit = if kind == JobKind::Review { "files" } else { "findings" };
            let show = show_progress(
                Arc::clone(editor),
                token.clone(),
                escape_markdown(title),
                unit,
                received,
            );
            detached(show).map(drop).boxed().shared()
        });
        let frontend = EditorFrontend {
            editor: Arc::clone(editor),
            session: Arc::clone(session),
            cancel: cancel.clone(),
            updates: updates.clone(),
        };
        let job = Job::new(Arc::new(frontend), cancel.clone());
        let handle = Self { job, cancel, editor: Arc::clone(editor), token, updates, display };

        publisher::refresh(editor, vec![RefreshReason::Repository(root)]).await;
        for job in editor.jobs.running.lock().iter_mut().filter(|job| job.token == handle.token) {
            job.started = true;
        }
        handle
    }
}

impl Drop for JobHandle {
    fn drop(&mut self) {
        let remove = |all: &mut Vec<RunningJob>| all.retain(|job| job.token != self.token);
        self.editor.jobs.change(&self.editor, self.job.budget().spent(), remove);
        self.editor.jobs.ended.notify_waiters();
        drop(self.updates.send(None));
        let mut closing = self.editor.jobs.closing.lock();
        closing.retain(|display| display.clone().now_or_never().is_none());
        closing.extend(self.display.take());
    }
}

#[async_trait]
impl Frontend for EditorFrontend {
    fn emit(&self, event: Event) {
        match event {
            Event::Warning(text) => self.editor.warn_once(&text),
            Event::Finding(_) | Event::EarlyFinding(_) if self.cancel.is_cancelled() => {}
            Event::Finding(finding) | Event::EarlyFinding(finding) => {
                let file = finding.site.path.under(self.session.root());
                self.session.editor_findings().show(*finding);
                self.editor.publisher.request_refresh(RefreshReason::Edited(file));
            }
            Event::Activity(_) | Event::Progress { .. } => drop(self.updates.send(Some(event))),
        }
    }

    async fn confirm(&self, question: &str) -> bool {
        questions::pick(&self.editor, question, &["Allow"]).await == Some(0)
    }

    async fn approve(&self, question: &str, scope: &str) -> Option<Approval> {
        let question = format!("{question}\n\"Always\" is for {scope}, in this repository.");
        let picked = questions::pick(&self.editor, &question, &["Allow once", "Always allow here"]);
        Some([Approval::Once, Approval::Always, Approval::No][picked.await?])
    }

    async fn choose(
        &self,
        question: &str,
        options: &[String],
        several: bool,
    ) -> Option<Vec<String>> {
        // The words are the model's, and must not pass for one of our own questions.
        let question = format!("The agent asks: {question}");
        let options = options.to_vec();
        let ask = Ask { question, options, several, free_text: true, ..Ask::default() };
        questions::ask(&self.editor, ask).await.filter(|answers| !answers.is_empty())
    }
}

/// Turns a panic into an error, so that it ends one job and nothing else.
pub async fn catch_panics<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let finished = AssertUnwindSafe(work).catch_unwind().await;
    finished.unwrap_or_else(|_| {
        Err(anyhow!("this hit a bug in secondlook; the server's log has the details"))
    })
}

async fn show_progress(
    editor: Arc<Editor>,
    token: ProgressToken,
    title: String,
    unit: &str,
    mut updates: UnboundedReceiver<Option<Event>>,
) {
    let create = lsp::WorkDoneProgressCreateParams { token: token.clone() };
    if editor.client.send_request::<request::WorkDoneProgressCreate>(create).await.is_err() {
        return;
    }
    let send = async |progress| {
        let value = lsp::ProgressParamsValue::WorkDone(progress);
        let params = lsp::ProgressParams { token: token.clone(), value };
        editor.client.send_notification::<notification::Progress>(params).await;
    };
    let cancellable = Some(true);
    let begin =
        lsp::WorkDoneProgressBegin { title, cancellable, message: None, percentage: Some(0) };
    send(WorkDoneProgress::Begin(begin)).await;
    let mut percentage = Some(0);
    let (mut last_count, mut last_message) = (None, String::new());
    while let Some(Some(event)) = updates.recv().await {
        let message = match event {
            Event::Progress { done, total, .. } => {
                if last_count.replace((done, total)) == Some((done, total)) {
                    continue;
                }
                percentage = u32::try_from(done * 100 / total.max(1)).ok();
                format!("{done}/{total} {unit}")
            }
            Event::Activity(text) => escape_markdown(&text),
            Event::Warning(_) | Event::Finding(_) | Event::EarlyFinding(_) => continue,
        };
        if std::mem::replace(&mut last_message, message.clone()) == message {
            continue;
        }
        let report =
            lsp::WorkDoneProgressReport { cancellable, message: Some(message), percentage };
        send(WorkDoneProgress::Report(report)).await;
    }
    send(WorkDoneProgress::End(lsp::WorkDoneProgressEnd::default())).await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_becomes_the_jobs_error() {
        let failed: Result<()> = catch_panics(async { panic!("on purpose") }).await;
        assert!(failed.unwrap_err().to_string().contains("a bug in secondlook"));
    }
}
