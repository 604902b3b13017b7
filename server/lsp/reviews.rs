//! `secondlook.review`: reviews one or more repositories and publishes the findings.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tower_lsp::lsp_types::{MessageType, Url};

use super::commands::CommandScope;
use super::editor::Editor;
use super::extensions::LastReview;
use super::jobs::{JobHandle, JobKind, catch_panics};
use super::publisher::{self, RefreshReason};
use super::{roots, status, uri};
use base::job::StopReason;
use base::outcome::describe;
use base::path::{RepoPath, canonical};
use base::text::printable;
use engine::pull_request::PullOptions;
use engine::review::{ReviewReport, ReviewRequest};
use engine::session::Session;
use repo::Scope;

/// How many gaps a message has room to explain. The headline names every kind.
const GAPS_EXPLAINED: usize = 3;

/// The arguments of `secondlook.review`.
#[derive(Deserialize)]
pub struct ReviewParams {
    scope: Option<String>,
    #[serde(rename = "ref")]
    revision: Option<String>,
    pr: Option<Value>,
    focus: Option<String>,
    intent: Option<String>,
    /// A URI, an absolute path, or a path from a workspace folder.
    path: Option<String>,
    #[serde(default)]
    no_cache: bool,
    #[serde(default)]
    prove: bool,
    /// Whether to answer only when the review ends, with its JSON.
    #[serde(default)]
    pub wait: bool,
}

/// A checked `secondlook.review`, whose path is not yet resolved to a repository.
pub struct ReviewCommand {
    review: ReviewRequest,
    path: Option<PathBuf>,
}

/// The reviews that were asked for and have not ended, by what was asked and of which code.
#[derive(Default)]
pub struct RunningReviews(tokio::sync::Mutex<HashMap<String, Shared<BoxFuture<'static, Value>>>>);

/// The repositories to review, each with its paths.
type Targets = Vec<(Arc<Session>, Vec<RepoPath>)>;

impl ReviewParams {
    /// Checks the scope and the pull request's number.
    pub fn into_command(self) -> Result<ReviewCommand> {
        let number = self.pr.map(|pr| pr.to_string().trim_matches(['"', '#', '!', ' ']).parse());
        let number = number.transpose().context("`pr` must be the number of a pull request")?;
        // An editor wants every finding with its fix, and the cache makes that cheap.
        let pull = number.map(|number| PullOptions { number, posts: false, is_full: true });
        let scope = Scope::named(self.scope.as_deref().unwrap_or("branch"), self.revision)?;
        // With no default branch to start from, an editor reviews what it can.
        let scope = (scope != Scope::Branch(None)).then_some(scope);
        let path = self.path.map(|path| {
            Url::parse(&path).ok().as_ref().and_then(uri::to_path).unwrap_or_else(|| path.into())
        });
        Ok(ReviewCommand {
            review: ReviewRequest {
                scope,
                pull,
                focus: self.focus,
                intent: self.intent.filter(|text| !text.trim().is_empty()),
                no_cache: self.no_cache,
                prove: self.prove,
                ..ReviewRequest::default()
            },
            path,
        })
    }
}

/// Reviews each repository concerned, says how it went, and returns the review's JSON. If the same
/// review of the same code is running, it only waits for that one's result.
pub async fn run(
    editor: Arc<Editor>,
    scope: CommandScope,
    command: ReviewCommand,
    cancel: CancellationToken,
) -> Value {
    let ReviewCommand { review: request, path } = command;
    let mut running = editor.reviews.0.lock().await;
    let targets = match catch_panics(targets(&editor, &scope, path)).await {
        Ok(targets) => targets,
        Err(error) => return tell(&editor, Err(error)).await,
    };
    let mut key = format!("{request:?}");
    for (session, paths) in &targets {
        // A review that cannot read the code will say why.
        let stamp = session.editor_findings().work_stamp(paths).await.unwrap_or_default();
        key += &format!("{} {paths:?} {stamp}", session.root().display());
    }
    let is_ending = editor.jobs.any(|job| job.kind == JobKind::Review && job.is_cancelled());
    if let Some(same) = running.get(&key).filter(|_| !is_ending).cloned() {
        drop(running);
        return same.await;
    }
    let (result, shared) = tokio::sync::oneshot::channel();
    let shared = shared.map(Result::unwrap_or_default).boxed().shared();
    running.insert(key, shared.clone());
    drop(running);
    let reports = catch_panics(review_all(&editor, targets, &request, &cancel)).await;
    editor.reviews.0.lock().await.retain(|_, other| !other.ptr_eq(&shared));
    let document = tell(&editor, reports).await;
    drop(result.send(document.clone()));
    document
}

/// Says how a review went, and returns its JSON.
async fn tell(editor: &Editor, reports: Result<Vec<(ReviewReport, Arc<Session>)>>) -> Value {
    let (report, roots) =
        reports.map_or_else(|error| (ReviewReport::failed(error), Vec::new()), combine);
    if report.failure.is_none() {
        note_in_status(editor, &report);
    }
    let gaps = report.gap_details().into_iter().take(GAPS_EXPLAINED);
    let notes = gaps.chain(report.notes.iter().cloned()).chain(report.withheld());
    let text = notes.fold(report.headline(), |text, note| format!("{text} {note}"));
    match &report.failure {
        Some(error) if !matches!(error.downcast_ref(), Some(StopReason::Cancelled)) => {
            editor
                .show_message(MessageType::ERROR, &format!("{text} Cause: {}", describe(error)))
                .await;
        }
        Some(_) => editor.show_message(MessageType::INFO, "the review was cancelled").await,
        None => editor.show_message(MessageType::INFO, &with_skipped(text, &report)).await,
    }
    let mut document = report.to_json();
    for (finding, root) in document["findings"].as_array_mut().into_iter().flatten().zip(roots) {
        finding["root"] = json!(root.to_string_lossy());
    }
    document
}

async fn review_all(
    editor: &Arc<Editor>,
    targets: Targets,
    request: &ReviewRequest,
    cancel: &CancellationToken,
) -> Result<Vec<(ReviewReport, Arc<Session>)>> {
    let mut reviews = Vec::new();
    ensure!(
        request.pull.is_none() || targets.len() == 1,
        "several repositories are open; ask from a file in the one that has the pull request"
    );
    for (session, paths) in targets {
        let is_one_file = paths.iter().any(|path| !path.under(session.root()).is_dir())
            && request.scope.is_none()
            && request.pull.is_none();
        ensure!(session.repository.is_repo() || is_one_file, roots::without_git(session.root()));
        let request = ReviewRequest { paths, ..request.clone() };
        reviews.push(async move { (review(editor, &session, &request, cancel).await, session) });
    }
    Ok(futures::future::join_all(reviews).await)
}

async fn targets(editor: &Editor, scope: &CommandScope, path: Option<PathBuf>) -> Result<Targets> {
    let Some(path) = path else {
        return Ok(scope
            .sessions(editor)
            .await?
            .into_iter()
            .map(|session| (session, Vec::new()))
            .collect());
    };
    let places: Vec<_> = editor.roots.folders().iter().map(|folder| folder.join(&path)).collect();
    let place = places.iter().find(|place| place.exists()).or(places.first()).unwrap_or(&path);
    let (session, path) = editor.roots.find(&canonical(place)).await?;
    Ok(vec![(session, vec![path])])
}

/// Reviews one repository as a job, then stores and publishes the findings unless it was cancelled.
pub async fn review(
    editor: &Arc<Editor>,
    session: &Arc<Session>,
    request: &ReviewRequest,
    cancel: &CancellationToken,
) -> ReviewReport {
    // A new review of everything makes those under way pointless.
    if request.paths.is_empty() && request.scope.is_none() && request.pull.is_none() {
        editor.jobs.cancel(|job| job.kind == JobKind::Review && job.root == session.root());
    }
    let title = if request.is_automatic { "Reviewing on save" } else { "Reviewing" };
    let handle = JobHandle::start(editor, session, JobKind::Review, title, cancel).await;
    let mut report = engine::review::run(session, &handle.job, request).await;
    // This cancels the job if the branch was switched and no watcher has said so yet.
    publisher::refresh(editor, vec![RefreshReason::Repository(session.root().to_owned())]).await;
    if handle.cancel.is_cancelled() {
        report.failure = Some(StopReason::Cancelled.into());
        return report;
    }
    report.scope.is_in_editor = true;
    if let ([path], None) = (&request.paths[..], &request.scope) {
        report.subject = if session.repository.is_repo() {
            format!("the changes in {path}")
        } else {
            // There is no base to name.
            report.coverage.base_name = None;
            let note = format!("This folder has no git, so all of {path} counts as new.");
            report.notes.extend((report.reviewed > 0).then_some(note));
            path.to_string()
        };
    }
    if request.is_automatic && report.failure.is_none() {
        note_in_status(editor, &report);
    }
    if !report.findings.is_empty() && !report.is_on_checkout() {
        report.notes.push(
            "Its head is not checked out, so a finding shows only where your code is the same."
                .to_owned(),
        );
    }
    let mut paths = session.editor_findings().reviewed_paths();
    session.editor_findings().show_report(&report);
    if let Err(error) = session.findings.save(&report) {
        editor.warn_once(&format!(
            "these findings will not outlast the editor: {}",
            describe(&error)
        ));
    }
    paths.extend(session.editor_findings().reviewed_paths());
    let reasons =
        paths.iter().map(|path| RefreshReason::Edited(path.under(session.root()))).collect();
    publisher::refresh(editor, reasons).await;
    report
}

fn note_in_status(editor: &Editor, report: &ReviewReport) {
    let summary = printable(&format!("Last review, of {}: {}", report.subject, report.headline()));
    editor.status.set_review(Some(LastReview { files: report.reviewed, summary }));
    report.model.iter().for_each(|name| editor.status.note_model(name));
    status::describe_workspace(editor);
}

/// One report, and the root that each of its findings is in.
fn combine(reports: Vec<(ReviewReport, Arc<Session>)>) -> (ReviewReport, Vec<PathBuf>) {
    let mut all = ReviewReport::default();
    let mut roots = Vec::new();
    for (report, session) in reports {
        roots.extend(report.findings.iter().map(|_| session.root().to_owned()));
        all.subject = report.subject;
        all.findings.extend(report.findings);
        all.skipped.extend(report.skipped);
        all.coverage.add(report.coverage);
        all.reviewed += report.reviewed;
        all.reused += report.reused;
        all.dropped += report.dropped;
        all.dismissed.extend(report.dismissed);
        all.hidden.extend(report.hidden);
        all.summaries.extend(report.summaries);
        all.notes.extend(report.notes);
        all.notes.dedup();
        all.model = all.model.or(report.model);
        all.pull = all.pull.or(report.pull);
        all.usage = all.usage.plus(report.usage);
        all.failure = all.failure.or(report.failure);
    }
    (all, roots)
}

/// Adds the unreviewed source files to `text`. A message has room only for what should have been
/// reviewed and was not.
fn with_skipped(text: String, report: &ReviewReport) -> String {
    let mut unseen = report.skipped.iter().filter(|skipped| skipped.leaves_source_unreviewed());
    match (unseen.next(), unseen.count()) {
        (None, _) => text,
        (Some(first), 0) => format!("{text} Not reviewed: {first}."),
        (Some(first), more) => format!("{text} Not reviewed: {first} and {more} more."),
    }
}
