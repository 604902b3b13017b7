//! What a review covers, and the two ends that this comes to in git.

use anyhow::{Context, Result, bail};

use crate::Revision;
use crate::git::{Head, Repository};

/// Which changes a review covers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// HEAD to the working tree.
    Uncommitted,
    /// HEAD to the index.
    Staged,
    /// A commit's first parent to the commit.
    Commit(String),
    /// The merge base with a revision, to HEAD.
    Against(String),
    /// The same, to another revision than HEAD.
    /// The merge base of two revisions, to the second.
    Between {
        /// The revision to compare with.
        base: String,
        /// The revision that is reviewed.
        head: String,
    },
    /// The merge base with a revision, or with the default branch, to the working tree.
    Branch(Option<String>),
}

/// The two ends of a change, which a [`Scope`] resolves to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RevisionRange {
    /// Where the change starts: the id of a commit, or of the empty tree.
    pub old: String,
    /// Where the change ends.
    pub new: Revision,
    /// A phrase such as "the staged changes".
    pub description: String,
}

const NO_COMMITS: &str = "this repository has no commits yet; make the first commit, or `git add` \
                          the files and run `secondlook review --staged`";

impl Scope {
    /// Parses a scope from its name and revision, as a protocol's arguments give them.
    pub fn named(name: &str, revision: Option<String>) -> Result<Self> {
        Ok(match name.trim().to_lowercase().as_str() {
            "branch" => Self::Branch(revision),
            "uncommitted" => Self::Uncommitted,
            "staged" => Self::Staged,
            "commit" => Self::Commit(revision.unwrap_or_else(|| "HEAD".into())),
            "against" => Self::Against(revision.context("`against` needs a `ref`")?),
            other => bail!("scope `{other}` is not branch, uncommitted, staged, commit or against"),
        })
    }

    /// Asks git for the two ends that the scope has now.
    pub async fn resolve(&self, repository: &Repository) -> Result<RevisionRange> {
        let head = repository.head().await?;
        let tip = || head.commit.clone().context(NO_COMMITS);
        let (old, new, description) = match self {
            Self::Uncommitted => (tip()?, Revision::WorkingTree, "the uncommitted changes".into()),
            Self::Staged => {
                // A pre-commit hook has to work for the first commit too.
                let first =
                    head.commit.is_none() && !repository.index_entries(&[]).await?.is_empty();
                let old = if first { repository.empty_tree().await? } else { tip()? };
                (old, Revision::Index, "the staged changes".into())
            }
            Self::Commit(revision) => {
                tip()?;
                let commit = repository.commit(revision).await?;
                let description = format!("commit {commit:.12}");
                (repository.parent(&commit).await?, Revision::Tree(commit), description)
            }
            Self::Against(revision) => {
                let tip = tip()?;
                let other = repository.commit(revision).await?;
                let old = repository.merge_base(&tip, &[other], &format!("`{revision}`")).await?;
                (old, Revision::Tree(tip), format!("the commits since {revision}"))
            }
            Self::Between { base, head } => {
                let tip = repository.commit(head).await?;
                let other = repository.commit(base).await?;
                let old = repository.merge_base(&tip, &[other], &format!("`{base}`")).await?;
                (old, Revision::Tree(tip), format!("the commits from {base} to {head}"))
            }
            Self::Branch(revision) => {
                let old = branch_point(repository, &head, &tip()?, revision.as_deref()).await?;
                (old, Revision::WorkingTree, "the changes on this branch".into())
            }
        };
        Ok(RevisionRange { old, new, description })
    }
}

impl RevisionRange {
    /// The working tree against the best base there is: where the branch began, else HEAD, else
    /// nothing. For work that must go on in any repository.
    pub async fn of_current_work(repository: &Repository) -> Result<Self> {
        for scope in [Scope::Branch(None), Scope::Uncommitted] {
            if let Ok(range) = scope.resolve(repository).await {
                return Ok(range);
            }
        }
        let old = repository.empty_tree().await?;
        Ok(Self { old, new: Revision::WorkingTree, description: "the first changes".into() })
    }
}

async fn branch_point(
    repository: &Repository,
    head: &Head,
    tip: &str,
    revision: Option<&str>,
) -> Result<String> {
    let (mut targets, name) = match revision {
        Some(revision) => (vec![repository.commit(revision).await?], format!("`{revision}`")),
        None => (repository.default_branch_refs().await?, "the default branch".to_owned()),
    };
    // On the default branch itself, the work is what has not been pushed.
    if targets.len() > 1 {
        targets.retain(|target| Some(target) != head.branch.as_ref());
    }
    if targets.is_empty() {
        bail!(
            "cannot tell which branch is the default; fetch it and run `git remote set-head \
             origin --auto`, or name it with --against"
        );
    }
    let own = repository.merge_base(tip, &targets, &name).await?;
    // While the default branch is being merged in, its changes are in the working tree already.
    if let Some(merging) = repository.commit_if_any("MERGE_HEAD").await?
        && let Ok(incoming) = repository.merge_base(&merging, &targets, &name).await
        && repository.merge_base(&incoming, std::slice::from_ref(&own), &name).await? == own
    {
        return Ok(incoming);
    }
    Ok(own)
}
