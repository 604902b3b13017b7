//! What a review covers, and the two ends that this comes to in git.

mod fork_point;

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};

use self::fork_point::ForkPoint;
use crate::Revision;
use crate::git::Repository;
use base::path::RepoPath;

/// Which changes a review covers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// HEAD to the working tree. During a merge, it starts from what git merged by itself.
    Uncommitted,
    /// The same, to the index.
    Staged,
    /// A commit's first parent to the commit.
    Commit(String),
    /// The merge base with a revision, to HEAD.
    Against(String),
    /// The merge base of two revisions, to the second.
    Between {
        /// The revision to compare with.
        base: String,
        /// The revision that is reviewed.
        head: String,
    },
    /// Where the branch left a revision, or else the nearest likely base, to the working tree.
    Branch(Option<String>),
    /// The moment at which a coding agent began its work, to the working tree.
    Since {
        /// A commit of the files as they were then.
        commit: String,
        /// The files that were uncommitted then and have not been touched since.
        untouched: BTreeSet<RepoPath>,
    },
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
    /// What a reader knows `old` as, such as `HEAD` or `origin/main`.
    pub old_name: String,
    /// The commit that is being merged in, if `old` holds its changes already.
    pub merging: Option<String>,
}

const NO_COMMITS: &str = "this repository has no commits yet; to review the files for the first \
                          commit, run `secondlook review`";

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

    /// Whether the scope leaves this file out, whatever git says of it.
    pub fn leaves_out(&self, path: &RepoPath) -> bool {
        matches!(self, Self::Since { untouched, .. } if untouched.contains(path))
    }

    /// Asks git for the two ends that the scope has now.
    pub async fn resolve(&self, repository: &Repository) -> Result<RevisionRange> {
        let head = repository.head().await?;
        let tip = || head.commit.clone().context(NO_COMMITS);
        let (new, description) = match self {
            Self::Uncommitted => (Revision::WorkingTree, "the uncommitted changes".into()),
            Self::Staged => (Revision::Index, "the staged changes".into()),
            Self::Branch(_) => (Revision::WorkingTree, "the changes on this branch".into()),
            Self::Since { .. } => (Revision::WorkingTree, "the agent's changes".into()),
            Self::Against(base) => (Revision::Tree(tip()?), format!("the commits since {base}")),
            Self::Between { base, head } => {
                let description = format!("the commits from {base} to {head}");
                (Revision::Tree(repository.commit(head).await?), description)
            }
            Self::Commit(revision) => {
                tip()?;
                let commit = repository.commit(revision).await?;
                (Revision::Tree(commit.clone()), format!("commit {commit:.12}"))
            }
        };
        let mut merging = None;
        let (old, old_name) = match (self, &new, &head.commit) {
            (Self::Against(base) | Self::Between { base, .. }, Revision::Tree(tip), _) => {
                let ForkPoint { commit, branch } = ForkPoint::with(repository, tip, base).await?;
                (commit, branch)
            }
            (Self::Since { commit, .. }, ..) => (commit.clone(), "the conversation began".into()),
            (_, Revision::Tree(commit), _) => {
                (repository.parent(commit).await?, "the commit's parent".into())
            }
            (_, _, None) => (repository.empty_tree().await?, "the empty repository".into()),
            (Self::Branch(base), _, Some(tip)) => {
                let point = ForkPoint::of_branch(repository, &head, tip, base.as_deref()).await?;
                (point.commit, point.branch)
            }
            (_, _, Some(tip)) => match repository.merge_in_progress(tip).await? {
                Some(merge) => {
                    merging = Some(merge.incoming);
                    (merge.automatic, "git's own merge".into())
                }
                None => (tip.clone(), "HEAD".into()),
            },
        };
        Ok(RevisionRange { old, new, description, old_name, merging })
    }
}

impl RevisionRange {
    /// The working tree against the best base there is: where the branch left `base`, else where it
    /// began, else HEAD. For work that must go on in any repository.
    pub async fn of_current_work(repository: &Repository, base: Option<&str>) -> Result<Self> {
        for base in base.map(|base| Some(base.to_owned())).into_iter().chain([None]) {
            if let Ok(range) = Scope::Branch(base).resolve(repository).await {
                return Ok(range);
            }
        }
        Scope::Uncommitted.resolve(repository).await
    }
}
