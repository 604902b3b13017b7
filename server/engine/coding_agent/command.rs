//! From a task to the coding agent's report.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures::future::LocalBoxFuture;
use serde_json::{Value, json};

use crate::coding_agent::{self, WorktreeBaseline};
use crate::pull_request::publish;
use crate::review::Rules;
use crate::session::{JobConfig, MODEL_SET_UP, Session, ToolSet, Worktree};
use crate::undo;
use agent::dispatch::{self, ToolDispatcher};
use base::budget::Usage;
use base::config::HookEvent;
use base::job::{Job, StopReason};
use base::outcome::Outcome;
use base::policy::AccessLevel;
use base::text::count;
use exec::Approver;
use llm::Model;
use repo::git::Head;
use repo::history::{ChangeOrigin, UndoLabel};
use repo::{ChangeSet, Revision};

/// The options of the `run` command.
pub struct RunRequest {
    /// What the agent is to do, in the user's words.
    pub task: String,
    /// Whether to work in a new worktree, and leave the user's checkout alone.
    pub in_worktree: bool,
    /// Whether a request that goes unapproved fails the command.
    pub fails_on_denial: bool,
    /// Whether someone is there to answer the agent's questions.
    pub has_person: bool,
}

/// The result of the `run` command.
#[derive(Default)]
pub struct RunReport {
    /// The agent's last reply.
    pub text: String,
    /// What its edits and commands changed.
    pub changes: ChangeSet,
    /// How many of its requests went unapproved.
    pub denials: usize,
    /// The most that it could spend, in dollars.
    pub budget_usd: Option<f64>,
    /// The folder and the branch of its worktree, if that was kept.
    pub worktree: Option<(String, String)>,
    /// The pull request that it opened, if any.
    pub pr_url: Option<String>,
    /// The id under which `secondlook undo` takes the run back, if it changed anything.
    pub undo_id: Option<String>,
    /// What the model requests cost.
    pub usage: Usage,
    /// Why it did not finish.
    pub failure: Option<anyhow::Error>,
}

/// Has the coding agent work on a task, editing the files on disk.
pub fn run<'a>(
    session: &'a Session,
    job: &'a Job,
    request: &'a RunRequest,
) -> LocalBoxFuture<'a, RunReport> {
    Box::pin(async move {
        let mut report = RunReport::default();
        report.failure = Box::pin(start_run(session, job, request, &mut report)).await.err();
        report.usage = job.budget().spent();
        report.denials = job.denials();
        if request.fails_on_denial && report.denials > 0 {
            let message = format!(
                "{} went unapproved; approve when asked, or add --yes",
                count(report.denials, "request")
            );
            report.failure.get_or_insert(StopReason::InteractionDenied(message).into());
        }
        report
    })
}

async fn start_run(
    session: &Session,
    job: &Job,
    request: &RunRequest,
    report: &mut RunReport,
) -> Result<()> {
    ensure!(!request.task.trim().is_empty(), "the task is empty; say what to do");
    let job_config = session.job_config().await?;
    job_config.config.warnings().into_iter().for_each(|warning| job.warn(warning));
    report.budget_usd = Some(job_config.config.settings.limits.agent_usd);
    let model = Arc::new(
        job_config.model().await?.with_context(|| format!("this needs a model; {MODEL_SET_UP}"))?,
    );
    if !request.in_worktree {
        return run_here(session, job, &job_config, model, request, report).await;
    }
    let worktree = session.open_worktree(job, "run").await?;
    report.worktree = Some(worktree.place());
    let Worktree { session: there, job_config, branch } = worktree;
    let result = run_here(&there, job, &job_config, model, request, report).await;
    // Opening a pull request moves the worktree to its branch.
    if let (Some((_, shown)), Ok(Head { branch: Some(now), .. })) =
        (&mut report.worktree, there.repository.head().await)
    {
        now.trim_start_matches("refs/heads/").clone_into(shown);
    }
    if report.changes.is_empty()
        && session.repository.remove_worktree(&there.repository, &branch).await.is_ok()
    {
        report.worktree = None;
        report.undo_id = None;
    }
    result
}

async fn run_here(
    session: &Session,
    job: &Job,
    job_config: &JobConfig,
    model: Arc<Model>,
    request: &RunRequest,
    report: &mut RunReport,
) -> Result<()> {
    let workspace = &job_config.workspace;
    let ToolSet { environment, registry, base_commit: old } = session
        .tool_set(job_config, Approver::Person, request.has_person, Some(Arc::clone(&model)))
        .await?;
    let snapshot = session.snapshot(workspace, Revision::WorkingTree);
    let rules = Rules::load(job, &snapshot, &job_config.config.settings.review.rules, &[]).await?;
    let baseline = WorktreeBaseline::now(workspace, &old).await?;
    let dispatcher = ToolDispatcher::on_disk(&registry, &environment, old, AccessLevel::Full);
    let label = UndoLabel::new(ChangeOrigin::Run, &request.task);
    environment.recorder.use_one_entry(label.clone());

    let work = async {
        let result =
            coding_agent::work(job, &model, &dispatcher, &rules, workspace, &request.task).await;
        let written = environment.written.lock().clone();
        report.pr_url = publish::opened_in(&dispatcher);
        // Commands that are still running end here, before their changes are counted.
        dispatch::end_commands(&environment).await;
        drop((dispatcher, registry, environment));
        (result, written)
    };
    let (result, written) = announced(job, job_config, "run", &model, Box::pin(work)).await;
    let entry = undo::with_history(session, move |history| history.entry(&label.id)).await;
    report.undo_id = entry.ok().flatten().map(|entry| entry.label.id);
    report.changes = baseline.changes(workspace, written).await?;
    report.text = result?;
    Ok(())
}

/// Tells the log and the hooks when `work` begins and ends.
pub(crate) async fn announced<T>(
    job: &Job,
    JobConfig { workspace, tools, .. }: &JobConfig,
    command: &str,
    model: &Model,
    work: impl Future<Output = T>,
) -> T {
    let facts = json!({"command": command, "model": model.name()});
    dispatch::announce(job, workspace, tools, HookEvent::SessionStart, facts).await;
    let result = work.await;
    let facts = json!({"command": command, "usage": job.budget().spent()});
    dispatch::announce(job, workspace, tools, HookEvent::SessionEnd, facts).await;
    result
}

impl RunReport {
    /// The outcome of the command.
    pub fn outcome(&self) -> Outcome {
        self.failure.as_ref().map_or(Outcome::Completed, Outcome::of_error)
    }

    /// The command's JSON output.
    pub fn to_json(&self) -> Value {
        let (added, removed) = self.changes.line_counts();
        let own = json!({
            "steps": self.usage.requests,
            "files_changed": self.changes.files().keys().collect::<Vec<_>>(),
            "diff_stat": format!("+{added} -{removed}"),
            "interactions_denied": self.denials,
            "budget_usd": self.budget_usd,
            "worktree": self.worktree.as_ref().map(|(folder, _)| folder),
            "branch": self.worktree.as_ref().map(|(_, branch)| branch),
            "pr_url": self.pr_url,
            "undo_id": self.undo_id,
        });
        self.outcome().document(self.failure.as_ref(), &self.text, self.usage, own)
    }
}
