//! What happens when the user gives a coding agent a prompt, and when the agent wants to stop.

use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use futures::future::BoxFuture;
use tokio::time::timeout;

use super::agents::TIMEOUT_SECONDS;
use super::conversation::{Conversation, ConversationFile};
use super::messages;
use crate::review::{self, ReviewReport, ReviewRequest, dismissals};
use crate::session::Session;
use base::finding::{self, Finding, Severity};
use base::job::Job;
use base::secrets::redact;
use repo::{Scope, WorkStart, WorkingState};

/// How often an agent is sent back to work in one conversation.
const MOST_BLOCKS: usize = 3;
/// The time that a review may take. An agent ends a hook that is late, and tells nobody why.
const TIME_LIMIT: Duration = Duration::from_secs(TIMEOUT_SECONDS - 30);

/// An agent's wish to stop.
pub struct StopRequest {
    /// The agent's id for its conversation.
    pub conversation: String,
    /// The user's prompt, from an agent that repeats it when it stops.
    pub prompt: Option<String>,
    /// Whether to ask no model.
    pub checks_only: bool,
}

/// Whether an agent may stop, and what its user is told.
#[derive(Default)]
pub struct StopAnswer {
    /// What the agent is to deal with first. With none, it may stop.
    pub objection: Option<String>,
    /// A message for the user.
    pub notice: Option<String>,
}

impl StopAnswer {
    /// The answer when secondlook itself has failed: the agent may stop, and the user is told.
    pub fn failed(error: &Error) -> Self {
        Self { objection: None, notice: Some(messages::nothing_reviewed(error)) }
    }
}

/// Whether the agent that calls the hook is at work as our own model.
pub fn is_inside_review() -> bool {
    std::env::var_os(llm::TOKEN_VARIABLE).is_some()
}

/// Records a prompt, and the working tree if the agent has changed nothing so far.
pub fn on_prompt<'a>(
    session: &'a Session,
    id: &'a str,
    prompt: &'a str,
) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        // Some agents hand themselves our objection as a prompt.
        if messages::is_objection(prompt) {
            return Ok(());
        }
        let (file, mut conversation) = ConversationFile::open(session, id).await?;
        let may_start = conversation.start.is_none() || conversation.is_idle;
        conversation.begin_turn(prompt);
        file.save(&conversation)?;
        if may_start {
            let state = WorkingState::read(&session.repository).await?;
            if !conversation.is_start(&state) {
                let workspace = session.job_config().await?.workspace;
                conversation.start = Some(WorkStart::record(&workspace, state).await?);
                file.save(&conversation)?;
            }
        }
        Ok(())
    })
}

/// Reviews what has changed in the conversation, unless that has been done. It asks no question, so
/// only what is trusted runs.
pub fn on_stop<'a>(
    session: &'a Session,
    job: &'a Job,
    request: &'a StopRequest,
) -> BoxFuture<'a, Result<StopAnswer>> {
    Box::pin(async move {
        let (file, mut conversation) =
            ConversationFile::open(session, &request.conversation).await?;
        let repository = &session.repository;
        let state = WorkingState::read(repository).await?;
        if let Some(prompt) = request.prompt.as_deref().filter(|it| !messages::is_objection(it)) {
            conversation.add_prompt(prompt);
        }
        let lacks_start = conversation.start.is_none();
        let start = match &conversation.start {
            Some(start) => start.clone(),
            None => {
                conversation.start.insert(WorkStart::at_head(repository, &state).await?).clone()
            }
        };
        conversation.is_idle = conversation.is_start(&state);
        let mut answer = if conversation.is_idle {
            StopAnswer::default()
        } else if conversation.reviewed.as_ref() == Some(&state) {
            StopAnswer { objection: None, notice: conversation.notice.clone() }
        } else {
            let scope = start.scope(repository, &state).await?;
            let report = review_work(session, job, request, scope, &conversation).await;
            conversation.reviewed = Some(state);
            judge(&report, &mut conversation)
        };
        let mut lines = Vec::from_iter(answer.notice);
        if answer.objection.is_none() && !conversation.raised.is_empty() {
            // The agent can run `dismiss` too, and must not silence the hook unseen.
            let all = dismissals::list(session).unwrap_or_default().into_iter().map(|(_, it)| it);
            let since = all.filter(|dismissal| conversation.raised.contains_key(&dismissal.id));
            lines.extend(since.map(|dismissal| messages::dismissed(&dismissal)));
        }
        lines.extend(lacks_start.then(|| messages::NO_START.to_owned()));
        answer.notice = (!lines.is_empty()).then(|| lines.join("\n"));
        // An objection that is not on record could be made again and again.
        file.save(&conversation)?;
        Ok(answer)
    })
}

/// Runs the review, and stores its findings for `list`, `fix` and editors.
async fn review_work(
    session: &Session,
    job: &Job,
    request: &StopRequest,
    scope: Scope,
    conversation: &Conversation,
) -> ReviewReport {
    let request = ReviewRequest {
        scope: Some(scope),
        intent: conversation.intent(),
        checks_only: request.checks_only,
        ..ReviewRequest::default()
    };
    let job = job.unattended();
    let report =
        timeout(TIME_LIMIT, review::run(session, &job, &request)).await.unwrap_or_else(|_| {
            let seconds = TIME_LIMIT.as_secs();
            ReviewReport::failed(anyhow!("it took over {seconds} s; run `secondlook review`"))
        });
    if let Err(error) = session.findings.save(&report) {
        job.warn(format!("`list` and editors will not know these findings: {error:#}"));
    }
    report
}

/// Decides whether the agent may stop, and notes in the conversation what it was told.
fn judge(report: &ReviewReport, conversation: &mut Conversation) -> StopAnswer {
    let mut serious: Vec<_> =
        report.findings.iter().filter(|finding| finding.severity >= Severity::Warning).collect();
    serious.sort_by(|a, b| finding::by_gravity(a, b));
    conversation.is_unfinished = report.failure.is_some();
    conversation.notice = messages::notice(report, &serious);
    let label = |finding: &Finding| redact(&format!("{}: {}", finding.site.path, finding.title));
    // An edit to its line gives a finding another id, and need not mend it.
    let is_gone = |id: &&String| report.findings.iter().all(|finding| finding.id != **id);
    let raised = &conversation.raised;
    let edited: Vec<_> = raised.keys().filter(is_gone).map(|id| &raised[id]).collect();
    serious.retain(|it| !raised.contains_key(&it.id) && !edited.contains(&&label(it)));
    serious.truncate(messages::MOST_FINDINGS);
    if serious.is_empty() || conversation.blocks >= MOST_BLOCKS {
        return StopAnswer { objection: None, notice: conversation.notice.clone() };
    }
    conversation.blocks += 1;
    conversation.raised.extend(serious.iter().map(|finding| (finding.id.clone(), label(finding))));
    StopAnswer { objection: Some(messages::objection(&serious)), notice: None }
}
