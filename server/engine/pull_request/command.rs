//! From a comment on a pull request to a commit and a reply.

use anyhow::{Context, Result, ensure};
use futures::future::LocalBoxFuture;
use serde_json::{Value, json};

use super::review::locate_forge;
use crate::fix::{EditTask, Fixer};
use crate::pull_request::{CommentCommand, PullContext, reply_body};
use crate::session::Session;
use crate::undo;
use base::budget::Usage;
use base::job::{Event, Job};
use base::outcome::{Outcome, describe};
use base::text::{clip, count};
use forge::{Comment, CommentKind, markdown};
use repo::history::{ChangeOrigin, UndoLabel};
use repo::{ChangeSet, Revision};

/// The comment that the `respond` command is to answer.
pub struct RespondRequest {
    /// The number of the pull request.
    pub number: u64,
    /// The forge's id of the comment.
    pub comment_id: u64,
    /// The kind of comment, since two kinds can share an id.
    pub kind: Option<CommentKind>,
    /// Whether the caller posts the reply.
    pub defers_reply: bool,
}

/// The result of the `respond` command.
#[derive(Default)]
pub struct RespondReport {
    /// The agent's words, or ours.
    pub text: String,
    /// The reply as it is to appear on the forge, if there is one.
    pub reply: Option<String>,
    /// Whether the reply was posted.
    pub is_posted: bool,
    /// The commit that was pushed, if any.
    pub commit: Option<String>,
    /// The edits in that commit.
    pub changes: ChangeSet,
    /// What was run on `changes`, and what that showed.
    pub evidence: Vec<String>,
    /// What the model requests cost.
    pub usage: Usage,
    /// Why the comment was not served, or the reply not posted.
    pub failure: Option<anyhow::Error>,
}

/// Does what a comment asks for, pushes any edits to the pull request, and replies.
pub fn respond<'a>(
    session: &'a Session,
    job: &'a Job,
    request: &'a RespondRequest,
) -> LocalBoxFuture<'a, RespondReport> {
    Box::pin(async move {
        let mut report = RespondReport::default();
        if let Err(error) = Box::pin(answer(session, job, request, &mut report)).await
            && let Some(first) = report.failure.replace(error)
        {
            job.warn(describe(&first));
        }
        RespondReport { usage: job.budget().spent(), ..report }
    })
}

/// Once the comment is known, it gets a reply whatever else fails.
async fn answer(
    session: &Session,
    job: &Job,
    request: &RespondRequest,
    report: &mut RespondReport,
) -> Result<()> {
    let location = locate_forge(session).await?;
    location.require_token()?;
    let pull = job.cancellable(PullContext::open(location, request.number)).await?;
    let comment = pull.comment(request.comment_id, request.kind)?;
    ensure!(!pull.is_ours(comment), "secondlook wrote that comment, and does not answer itself");
    if pull.has_served(comment) {
        "A commit was pushed for that comment already; write another to ask again."
            .clone_into(&mut report.text);
        return Ok(());
    }
    report.failure = Box::pin(act(session, job, &pull, comment, report)).await.err();
    let reply = match &report.failure {
        Some(error) => {
            reply_body(comment, &format!("Nothing was changed: {}", describe(error)), &[])
        }
        None => reply_body(comment, &report.text, &report.facts()),
    };
    let reply = report.reply.insert(reply);
    if !request.defers_reply {
        pull.forge
            .reply(&pull.request, comment, reply)
            .await
            .context("the reply could not be posted")?;
        report.is_posted = true;
    }
    Ok(())
}

async fn act(
    session: &Session,
    job: &Job,
    pull: &PullContext,
    comment: &Comment,
    report: &mut RespondReport,
) -> Result<()> {
    pull.require_writer(comment).await?;
    let words = match CommentCommand::of(comment) {
        CommentCommand::Other(words) => words,
        CommentCommand::Dismiss(words) => {
            let id = pull.dismissed_by(comment, words)?;
            report.text = format!("Dismissed `{id}`. Run the review again to update its check.");
            return Ok(());
        }
    };
    let checkout = pull.require_own_checkout(&session.repository).await?;
    let base = pull.merge_base(&session.repository).await?;
    pull.obtain(&session.repository, &base, &pull.base_ref()).await?;
    let (job_config, _) = session.job_config_for_gate(&base, &Revision::WorkingTree, false).await?;
    job_config.config.warnings().into_iter().for_each(|warning| job.warn(warning));
    let task = pull.task(comment, words, &job_config.workspace.policy);
    let mut fixer = Fixer::with(session, job_config, false);
    fixer.old = Some(base);
    report.text = fixer.assign(job, &EditTask::Comment(task)).await?;
    if fixer.snapshot.pending().is_empty() {
        return Ok(());
    }
    report.evidence = std::mem::take(&mut fixer.evidence);

    job.emit(Event::Activity(format!("pushing to {}", pull.request.branch)));
    let place = comment.path.as_ref().map(|path| format!(" on {path}")).unwrap_or_default();
    let subject = markdown::plain(&format!("Address {}'s comment{place}", comment.author.login));
    // A forge obeys words such as "fix #2" or "[skip ci]" there, so the agent's stay out.
    let message = format!("{subject}\n\nAsked for in {}", pull.request.url);
    let (commit, changes) = pull.deliver(&fixer.snapshot, &message).await?;
    let moved = async {
        // Git overwrites an ignored file without a word, so the edits are saved first.
        let label = UndoLabel::new(ChangeOrigin::Run, &subject);
        undo::record_edits(session, label, fixer.snapshot.pending()).await?;
        session.repository.move_checkout(&checkout, &commit).await
    };
    if let Err(error) = moved.await {
        job.warn(format!("the checkout stays behind what was pushed: {}", describe(&error)));
    }
    report.commit = Some(commit);
    report.changes = changes;
    Ok(())
}

impl RespondReport {
    /// The outcome of the command.
    pub fn outcome(&self) -> Outcome {
        self.failure.as_ref().map_or(Outcome::Completed, Outcome::of_error)
    }

    /// A sentence on what was pushed, such as "Pushed 1a2b3c: 1 file changed, +2 -1."
    pub fn delivery(&self) -> Option<String> {
        let (added, removed) = self.changes.line_counts();
        let files = count(self.changes.files().len(), "file");
        self.commit
            .as_ref()
            .map(|commit| format!("Pushed {commit}: {files} changed, +{added} -{removed}."))
    }

    fn facts(&self) -> Vec<String> {
        let evidence = markdown::sanitize_line(&clip(&self.evidence.join(" "), 1_000));
        self.delivery().map(|delivery| vec![delivery, evidence]).unwrap_or_default()
    }

    /// The command's JSON output.
    pub fn to_json(&self, request: &RespondRequest) -> Value {
        let (added, removed) = self.changes.line_counts();
        let own = json!({
            "pr_number": request.number,
            "comment_id": request.comment_id,
            "reply_body": self.reply,
            "reply_posted": self.is_posted,
            "reply_deferred": request.defers_reply && self.reply.is_some(),
            "pushed": self.commit.is_some(),
            "commit_sha": self.commit,
            "files_changed": self.changes.files().keys().collect::<Vec<_>>(),
            "diff_stat": format!("+{added} -{removed}"),
            "verification": self.evidence,
        });
        self.outcome().document(self.failure.as_ref(), &self.text, self.usage, own)
    }
}
