//! Where a branch's own work begins.

use anyhow::{Result, bail};

use crate::git::{Head, Repository, without_kind};

/// The commit at which one branch left another.
pub(super) struct ForkPoint {
    /// The commit's id.
    pub commit: String,
    /// The other branch, as people write it.
    pub branch: String,
}

impl ForkPoint {
    /// Where `tip` left `revision`. If that is a branch with a remote copy, the nearer of the two
    /// counts, since a local branch that is behind would bring in other people's commits.
    pub async fn with(repository: &Repository, tip: &str, revision: &str) -> Result<Self> {
        let named = repository.commit(revision).await?;
        let commit = repository.merge_base(tip, &[named], &format!("`{revision}`")).await?;
        let mut points = vec![Self { commit, branch: revision.to_owned() }];
        let copies = repository.branches().await?.remote_copies(revision);
        // A copy that has all of the work would leave nothing to review, which nobody asks for.
        let further = Self::with_each(repository, tip, &copies).await.unwrap_or_default();
        points.extend(further.into_iter().filter(|point| point.commit != tip));
        Self::nearest(repository, tip, points).await
    }

    /// Where the checked-out branch, whose commit is `tip`, left `base`. With no `base`, it is the
    /// nearest fork point among the remotes' default branches and the branch's upstream.
    pub async fn of_branch(
        repository: &Repository,
        head: &Head,
        tip: &str,
        base: Option<&str>,
    ) -> Result<Self> {
        let branches = repository.branches().await?;
        let own = head.branch.as_deref();
        let bases = match base {
            None => branches.possible_bases(own).await?,
            // On the base branch itself, the work is what has not been pushed.
            Some(base) if own.map(without_kind) == Some(base) => branches.remote_copies(base),
            Some(_) => Vec::new(),
        };
        let find = async |tip: &str| match base {
            _ if !bases.is_empty() => {
                Self::nearest(repository, tip, Self::with_each(repository, tip, &bases).await?)
                    .await
            }
            Some(base) => Self::with(repository, tip, base).await,
            None => bail!(
                "cannot tell which branch is the default; fetch it and run `git remote set-head \
                 origin --auto`, or name it with --branch=REF"
            ),
        };
        let own = find(tip).await?;
        // While the base is being merged in, its changes are in the working tree already.
        if let Some(name) = repository.incoming_commits()?.first()
            && let Some(merging) = repository.commit_if_any(name).await?
            && let Ok(incoming) = find(&merging).await
            && repository.is_ancestor(&own.commit, &incoming.commit).await?
        {
            return Ok(incoming);
        }
        Ok(own)
    }

    /// Where `tip` left each of these refs. Fails only if that is known for none of them.
    async fn with_each(repository: &Repository, tip: &str, refs: &[String]) -> Result<Vec<Self>> {
        let mut points = Vec::new();
        let mut failure = None;
        for name in refs {
            let branch = without_kind(name).to_owned();
            let others = std::slice::from_ref(name);
            match repository.merge_base(tip, others, &format!("`{branch}`")).await {
                Ok(commit) => points.push(Self { commit, branch }),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.filter(|_| points.is_empty()).map_or(Ok(points), Err)
    }

    /// The first of `points` that leaves the fewest commits to review. There is at least one.
    async fn nearest(repository: &Repository, tip: &str, mut points: Vec<Self>) -> Result<Self> {
        let mut best = points.remove(0);
        for point in points {
            if point.commit != best.commit
                && repository.count_commits(&point.commit, tip).await?
                    < repository.count_commits(&best.commit, tip).await?
            {
                best = point;
            }
        }
        Ok(best)
    }
}
