//! The uncommitted changes that an agent may send.

use std::sync::Arc;

use anyhow::{Context, Result, bail};

use base::path::{Globs, RepoPath};
use base::policy::{Access, Decision};
use base::secrets::{self, Certainty};
use base::text::count;
use base::tool_error::{ErrorCode, ToolError};
use repo::git::{Head, Repository};
use repo::{Buffers, Change, Revision, SkipReason, Snapshot, Workspace};

/// The uncommitted changes that an agent may commit and push.
pub struct CommitCandidates {
    /// Where HEAD was when the changes were listed.
    pub checkout: Head,
    /// The id of the commit that is checked out.
    pub head: String,
    /// The short name of the current branch. `None` if HEAD is detached.
    pub branch: Option<String>,
    /// The changed paths to commit, removed ones too.
    pub paths: Vec<RepoPath>,
    /// Those of `paths` that git is to forget, although one may still be on disk.
    removed: Vec<RepoPath>,
    /// The number of changes to what no agent may write, and to submodules.
    left_out: usize,
}

impl CommitCandidates {
    /// Lists the working tree's changes. Fails with no commit yet, or in the middle of an operation
    /// such as a merge.
    pub async fn of(snapshot: &Snapshot) -> Result<Self> {
        let workspace = snapshot.workspace();
        let repository = &workspace.repository;
        let checkout = repository.head().await?;
        let head = checkout.commit.clone().context(invalid("the repository has no commit yet"))?;
        if let Some(operation) = repository.unfinished_operation().await? {
            bail!(invalid(format!(
                "the checkout is in the middle of {operation}; a person has to finish it"
            )));
        }
        snapshot.protect_renamed_since(&head).await?;
        let may_send = |path: &RepoPath| {
            let decision = workspace.policy.decide(&Access::Write(path.clone()));
            !snapshot.is_protected(path)
                && !matches!(decision, Decision::Deny(_))
                && !path.under(&repository.root).join(".git").exists()
        };
        let mut paths = Vec::new();
        let mut removed = Vec::new();
        let mut left_out = 0;
        for (name, difference) in repository.diff_working_tree(&head).await? {
            let names = std::iter::once(&name).chain(&difference.renamed_from);
            let names =
                names.map(|bytes| RepoPath::new(str::from_utf8(bytes).ok()?).ok().filter(may_send));
            let Some(names) = names.collect::<Option<Vec<_>>>() else {
                left_out += 1;
                continue;
            };
            removed.extend_from_slice(&names[usize::from(!difference.is_removed())..]);
            paths.extend(names);
        }
        let branch =
            checkout.branch.as_ref().map(|name| name.trim_start_matches("refs/heads/").to_owned());
        Ok(Self { checkout, head, branch, paths, removed, left_out })
    }

    /// The permissions that publishing needs, in a question that starts with `opening`. `words` are
    /// the message, or the title and the description. A command may have written a file that only a
    /// person may approve, so each counts as an edit.
    pub fn needs(&self, opening: &str, words: &str) -> Vec<Access> {
        let files = self.paths.iter().map(|path| format!("{:?}\n", path.as_str()));
        let content = format!("{}\n{}", files.collect::<Vec<_>>().concat(), words.trim());
        let edits = self.paths.iter().cloned().map(Access::Write);
        edits.chain([Access::publish(opening, content.trim())]).collect()
    }

    /// Makes a commit on `head` without moving any branch, and returns its id. With nothing to
    /// send, that is `head` itself.
    pub async fn commit(&self, repository: &Repository, message: &str) -> Result<String> {
        if self.paths.is_empty() {
            return Ok(self.head.clone());
        }
        let index = repository.index_of(&self.head).await?;
        let mut present = self.paths.clone();
        // One that was renamed and then written anew is listed twice.
        for path in &self.removed {
            present.iter().position(|other| other == path).map(|place| present.remove(place));
        }
        index.remove(&self.removed).await?;
        index.add(&present).await?;
        repository.commit_tree(&index.tree().await?, &self.head, message).await
    }

    /// A sentence that counts the changes left out, after a space. Empty if there are none.
    pub fn remark(&self) -> String {
        match self.left_out {
            0 => String::new(),
            number => {
                format!(" Left out: {} that no agent may write.", count(number, "changed path"))
            }
        }
    }
}

/// Refuses commits that must not leave the machine. `known` is one that the remote has.
pub async fn inspect(workspace: &Arc<Workspace>, commit: &str, known: &str) -> Result<()> {
    for commit in workspace.repository.unpushed(commit, known).await? {
        let new = Snapshot::new(workspace, Revision::Tree(commit.clone()), Buffers::new());
        let parent = workspace.repository.parent(&commit).await?;
        let change = Change::since(&parent, new, &[], &Globs::default()).await?;
        let tokens = change.files.iter().chain(&change.machine_made).filter_map(|file| {
            let mut found = secrets::find(&file.added_text()).into_iter();
            Some(format!(
                "{} in {}",
                found.find(|secret| secret.certainty == Certainty::Issued)?.kind,
                file.path
            ))
        });
        // Nobody reads the findings before this push, so a new file gets no benefit of the doubt
        // unless it may be a certificate.
        let protected = change.protected.iter().filter(|file| {
            (file.is_newly_tracked && file.path.extension() != "pem") || checks::adds_secret(file)
        });
        let protected = protected.map(|file| format!("the protected file {}", file.path));
        // Only a hook would upload its content, and we run none.
        let large = change.skipped.iter().filter(|file| file.reason == SkipReason::Lfs);
        let large = large.map(|file| format!("the LFS file {} without its content", file.path));
        if let Some(what) = tokens.chain(protected).chain(large).next() {
            bail!(ToolError::new(ErrorCode::Blocked, format!("that would publish {what}")));
        }
    }
    Ok(())
}

/// The error for a tool call that cannot be carried out as it was asked.
pub fn invalid(message: impl Into<String>) -> ToolError {
    ToolError::new(ErrorCode::InvalidArgument, message)
}
