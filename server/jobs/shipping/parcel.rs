//! The uncommitted changes that an agent may send.

use anyhow::{Context, Result, bail, ensure};

use crate::base::fault::{Code, Fault};
use crate::base::path::{Globs, RepoPath};
use crate::base::policy::{Access, Decision};
use crate::base::secrets::{self, Certainty};
use crate::base::text::count;
use crate::gate::ToolContext;
use crate::services::git::Repository;
use crate::workspace::Change;

pub struct Parcel {
    /// The commit that is checked out, and its branch.
    pub head: String,
    pub branch: Option<String>,
    pub paths: Vec<RepoPath>,
    /// Changes to what no agent may write, and to submodules.
    left_out: usize,
}

impl Parcel {
    pub async fn of(context: &ToolContext) -> Result<Self> {
        let (snapshot, workspace) = (&context.snapshot, context.snapshot.workspace());
        let repository = &workspace.repository;
        let checked_out = repository.head().await?;
        let head = checked_out.commit.context(invalid("the repository has no commit yet"))?;
        let is_merging = repository.commit_if_any("MERGE_HEAD").await?.is_some();
        ensure!(!is_merging, invalid("a merge is in progress; a person has to finish it"));
        let change = Change::since(&head, snapshot.clone(), &[], &Globs::default()).await?;
        for file in change.files.iter().chain(&change.machine_made) {
            let found = secrets::find(&file.added_text());
            if let Some(credential) = found.iter().find(|it| it.certainty == Certainty::Issued) {
                bail!(Fault::new(
                    Code::Blocked,
                    format!("{} would publish {}", file.path, credential.kind)
                ));
            }
        }
        let (mut paths, mut left_out) = (Vec::new(), 0);
        for (name, difference) in repository.diff_working_tree(&head).await? {
            let names = std::iter::once(name).chain(difference.renamed_from);
            let names = names.map(|name| RepoPath::new(String::from_utf8(name).ok()?).ok());
            let may_send = |path: &RepoPath| {
                !snapshot.is_protected(path)
                    && !matches!(
                        workspace.policy.decide(&Access::Write(path.clone())),
                        Decision::Deny(_)
                    )
                    && !path.under(&repository.root).join(".git").exists()
            };
            match names.map(|path| path.filter(may_send)).collect::<Option<Vec<_>>>() {
                Some(names) => paths.extend(names),
                None => left_out += 1,
            }
        }
        let branch = checked_out.branch.map(|it| it.trim_start_matches("refs/heads/").to_owned());
        Ok(Self { head, branch, paths, left_out })
    }

    /// `words` are the message, or the title and the description. A command may have written a file
    /// that only a person may approve, so each counts as an edit.
    pub fn needs(&self, opening: &str, words: &str) -> Vec<Access> {
        let files = self.paths.iter().map(|path| format!("{:?}\n", path.as_str()));
        let content = format!("{}\n{}", files.collect::<Vec<_>>().concat(), words.trim());
        let edits = self.paths.iter().cloned().map(Access::Write);
        edits.chain([Access::publish(opening, content.trim())]).collect()
    }

    /// On `head`. With nothing to send, `head` itself.
    pub async fn commit(&self, repository: &Repository, message: &str) -> Result<String> {
        if self.paths.is_empty() {
            return Ok(self.head.clone());
        }
        let index = repository.index_of(&self.head).await?;
        index.add(&self.paths).await?;
        repository.commit_tree(&index.tree().await?, &self.head, message).await
    }

    pub fn remark(&self) -> String {
        match self.left_out {
            0 => String::new(),
            number => {
                format!(" Left out: {} that no agent may write.", count(number, "changed path"))
            }
        }
    }
}

pub fn invalid(message: impl Into<String>) -> Fault {
    Fault::new(Code::InvalidArgument, message)
}
