//! The coding agent, which works on a task of the user's and edits the files on disk.
//!
//! Start at [`run`], which turns a [`RunRequest`] into a [`RunReport`]. [`work`] runs the
//! agent itself, and `delegate.rs` lets it hand a task to a subagent. Commands change files too, so
//! what the agent changed is worked out from a [`WorktreeBaseline`] taken before it starts.

mod command;
pub(crate) mod delegate;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

pub(crate) use self::command::announced;
pub use self::command::{RunReport, RunRequest, run};
use crate::review::Rules;
use agent::Agent;
use agent::dispatch::ToolDispatcher;
use base::job::Job;
use base::path::{Globs, RepoPath};
use base::secrets::redact;
use base::text::Text;
use llm::Model;
use repo::{Buffers, Change, ChangeSet, FileChange, FileEdit, Revision, Snapshot, Workspace};

const SYSTEM: &str = include_str!("coder.md");

/// The files of the working tree that differed from a commit at one moment.
pub struct WorktreeBaseline {
    commit: String,
    files: BTreeMap<RepoPath, FileEdit>,
}

/// Runs the coding agent on `task`, and returns its last reply, redacted.
pub async fn work(
    job: &Job,
    model: &Model,
    dispatcher: &ToolDispatcher,
    rules: &Rules,
    workspace: &Workspace,
    task: &str,
) -> Result<String> {
    let rules = rules.for_editing(model.input_tokens_limit() / 8);
    let agent = Agent { model, dispatcher, limits: &workspace.limits, system: SYSTEM };
    let task = format!("{rules}{task}");
    Ok(redact(job.supervise(workspace.limits.job_seconds, agent.work(job, &task)).await?.trim()))
}

impl WorktreeBaseline {
    /// Records how the working tree differs from `commit` now.
    pub async fn now(workspace: &Arc<Workspace>, commit: &str) -> Result<Self> {
        let snapshot = Snapshot::new(workspace, Revision::WorkingTree, Buffers::new());
        let change = Change::since(commit, snapshot, &[], &Globs::default()).await?;
        let mut files = BTreeMap::new();
        for FileChange { path, renamed_from, mut old, new, .. } in
            change.files.into_iter().chain(change.machine_made)
        {
            files.extend(
                renamed_from.map(|from| (from, FileEdit { before: old.take(), after: None })),
            );
            files.insert(path, FileEdit { before: old, after: new });
        }
        Ok(Self { commit: commit.to_owned(), files })
    }

    /// What has changed since, by edits and by commands, without what the user had changed before.
    /// `written` are the edited files as they were, since git may ignore some.
    pub async fn changes(
        mut self,
        workspace: &Arc<Workspace>,
        written: BTreeMap<RepoPath, Option<Arc<Text>>>,
    ) -> Result<ChangeSet> {
        let mut changes = BTreeMap::new();
        for (path, now) in Self::now(workspace, &self.commit).await?.files {
            let before = self.files.remove(&path).map_or(now.before, |then| then.after);
            changes.insert(path, FileEdit { before, after: now.after });
        }
        let reverted = self.files.into_iter();
        changes.extend(
            reverted
                .map(|(path, edit)| (path, FileEdit { before: edit.after, after: edit.before })),
        );
        let disk = Snapshot::new(workspace, Revision::WorkingTree, Buffers::new());
        for (path, before) in written {
            let after = disk.read(&path).await?.text().cloned();
            changes.entry(path).or_insert(FileEdit { before, after });
        }
        Ok(ChangeSet::observed(changes))
    }
}
