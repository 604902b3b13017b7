//! From a task to the coding agent's report.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::coding_agent::{self, WorktreeBaseline};
use crate::pull_request::publish;
use crate::review::Rules;
use crate::session::{JobConfig, MODEL_SET_UP, OpenBuffers, Session, ToolSet};
use agent::dispatch::{self, ToolDispatcher};
use base::budget::Usage;
use base::config::HookEvent;
use base::job::{Event, Job, StopReason};
use base::outcome::Outcome;
use base::policy::AccessLevel;
use base::store;
use base::text::count;
use exec::Approver;
use llm::Model;
use repo::git::Head;
use repo::history::{ChangeOrigin, UndoLabel};
use repo::{ChangeSet, Revision};

pub struct RunRequest {
    pub task: String,
    pub in_worktree: bool,
    pub fails_on_denial: bool,
    pub has_person: bool,
}

#[derive(Default)]
pub struct RunReport {
    pub text: String,
    pub changes: ChangeSet,
    pub denials: usize,
    pub budget_usd: Option<f64>,
    /// Its folder and its branch.
    pub worktree: Option<(String, String)>,
    pub pr_url: Option<String>,
    /// The id under which `secondlook undo` takes the run back, if it changed anything.
    pub undo_id: Option<String>,
    pub usage: Usage,
    pub failure: Option<anyhow::Error>,
}

pub(crate) struct Worktree {
    pub session: Session,
    pub job_config: JobConfig,
    pub branch: String,
}

impl Session {
    pub async fn run(&self, job: &Job, request: &RunRequest) -> RunReport {
        let mut report = RunReport::default();
        report.failure = Box::pin(self.start_run(job, request, &mut report)).await.err();
        (report.usage, report.denials) = (job.budget().spent(), job.denials());
        if request.fails_on_denial && report.denials > 0 {
            let message = format!(
                "{} went unapproved; approve when asked, or add --yes",
                count(report.denials, "request")
            );
            report.failure.get_or_insert(StopReason::InteractionDenied(message).into());
        }
        report
    }

    async fn start_run(
        &self,
        job: &Job,
        request: &RunRequest,
        report: &mut RunReport,
    ) -> Result<()> {
        ensure!(!request.task.trim().is_empty(), "the task is empty; say what to do");
        let job_config = self.job_config().await?;
        job_config.config.warnings().into_iter().for_each(|warning| job.warn(warning));
        report.budget_usd = Some(job_config.config.settings.limits.agent_usd);
        let model = Arc::new(
            job_config
                .model()
                .await?
                .with_context(|| format!("this needs a model; {MODEL_SET_UP}"))?,
        );
        if !request.in_worktree {
            return self.run_here(job, &job_config, model, request, report).await;
        }
        let worktree = self.open_worktree(job, "run").await?;
        report.worktree = Some(worktree.place());
        let Worktree { session: there, job_config, branch } = worktree;
        let result = there.run_here(job, &job_config, model, request, report).await;
        // Opening a pull request moves the worktree to its branch.
        if let (Some((_, shown)), Ok(Head { branch: Some(now), .. })) =
            (&mut report.worktree, there.repository.head().await)
        {
            now.trim_start_matches("refs/heads/").clone_into(shown);
        }
        if report.changes.is_empty()
            && self.repository.remove_worktree(&there.repository, &branch).await.is_ok()
        {
            report.worktree = None;
            report.undo_id = None;
        }
        result
    }

    /// From HEAD. Its name begins with `purpose`.
    pub(crate) async fn open_worktree(&self, job: &Job, purpose: &str) -> Result<Worktree> {
        self.repository.commit("HEAD").await.context("a worktree needs a commit to start from")?;
        // Trust is for a folder, so the settings stay those of the one that the user is in.
        let config = self.job_config().await?.config;
        let name = format!("{purpose}-{:08x}", fastrand::u32(..));
        let (folder, branch) =
            (store::user_data_dir()?.join("worktrees").join(&name), format!("secondlook/{name}"));
        store::create_private_folder(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let repository = self.repository.add_worktree(&folder, &branch).await?;
        job.emit(Event::Activity(format!("working in {}", repository.root.display())));
        let session = Self::new(repository, self.overrides.lock().clone(), OpenBuffers::default());
        let job_config = session.job_config_of(config)?;
        Ok(Worktree { session, job_config, branch })
    }

    async fn run_here(
        &self,
        job: &Job,
        job_config: &JobConfig,
        model: Arc<Model>,
        request: &RunRequest,
        report: &mut RunReport,
    ) -> Result<()> {
        let workspace = &job_config.workspace;
        let ToolSet { environment, registry, old } = self
            .tool_set(job_config, Approver::Person, request.has_person, Some(Arc::clone(&model)))
            .await?;
        let snapshot = self.snapshot(workspace, Revision::WorkingTree);
        let rules =
            Rules::load(job, &snapshot, &job_config.config.settings.review.rules, &[]).await?;
        let mark = WorktreeBaseline::now(workspace, &old).await?;
        let dispatcher =
            ToolDispatcher::with_environment(&registry, &environment, old, AccessLevel::Full);
        let label = UndoLabel::new(ChangeOrigin::Run, &request.task);
        environment.recorder.use_one_entry(label.clone());

        let work = async {
            let result =
                coding_agent::work(job, &model, &dispatcher, &rules, workspace, &request.task)
                    .await;
            let written = environment.written.lock().clone();
            report.pr_url = publish::opened_in(&dispatcher);
            // Commands that are still running end here, before their changes are counted.
            dispatch::end_commands(&environment).await;
            drop((dispatcher, registry, environment));
            (result, written)
        };
        let (result, written) = announced(job, job_config, "run", &model, Box::pin(work)).await;
        let entry = self.with_history(move |history| history.entry(&label.id)).await;
        report.undo_id = entry.ok().flatten().map(|entry| entry.label.id);
        report.changes = mark.changes(workspace, written).await?;
        report.text = result?;
        Ok(())
    }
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

impl Worktree {
    /// Its folder and its branch.
    pub fn place(&self) -> (String, String) {
        (self.session.root().to_string_lossy().into_owned(), self.branch.clone())
    }
}

impl RunReport {
    pub fn outcome(&self) -> Outcome {
        self.failure.as_ref().map_or(Outcome::Completed, Outcome::of_error)
    }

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
