//! Commits, and how they relate.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::{Repository, failure, succeeded, trimmed};

/// What is checked out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    /// The branch's full ref. `None` when detached.
    pub branch: Option<String>,
    /// The commit's id. `None` before the first commit.
    pub commit: Option<String>,
}

const DEEPEN: &str = "run `git fetch --unshallow`, or check out with `fetch-depth: 0` in CI";

impl Repository {
    /// Reads the current branch and commit.
    pub async fn head(&self) -> Result<Head> {
        let branch = self.line_if_any(&["symbolic-ref", "-q", "HEAD"]);
        let (branch, commit) = tokio::try_join!(branch, self.commit_if_any("HEAD"))?;
        Ok(Head { branch, commit })
    }

    /// The id of the commit that `revision` names, if it names one.
    pub async fn commit_if_any(&self, revision: &str) -> Result<Option<String>> {
        let commit = format!("{revision}^{{commit}}");
        let arguments = ["rev-parse", "-q", "--verify", "--end-of-options", &commit];
        if revision != "HEAD" || !self.is_repo() {
            let id = self.line_if_any(&arguments).await?;
            // `^main` verifies too, as the negation of a commit.
            return Ok(id.filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())));
        }
        // A passing failure must not be remembered as a repository with no commit.
        let ask = async {
            let output = self.attempt(&arguments, b"").await?;
            let is_unborn = output.status.code() == Some(1);
            (!is_unborn).then(|| Ok(trimmed(&succeeded(output, &arguments)?))).transpose()
        };
        self.known.head.get_or_run(self.head_stamp(), "", Box::pin(ask)).await
    }

    /// The id of the commit that `revision` names, or an error that says how to get it. A branch
    /// that exists only on `origin`, as is usual in CI, is found by its short name.
    pub async fn commit(&self, revision: &str) -> Result<String> {
        for name in [revision, &format!("refs/remotes/origin/{revision}")] {
            if let Some(id) = self.commit_if_any(name).await? {
                return Ok(id);
            }
        }
        if self.is_shallow().await? {
            bail!(failure(format!(
                "unknown revision `{revision}` in this shallow clone; fetch it with its history: \
                 `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`, or check \
                 out with `fetch-depth: 0` in CI"
            )));
        }
        bail!(failure(format!(
            "unknown revision `{revision}`; check it with `git log`, or run `git fetch`"
        )))
    }

    /// The first parent, or the empty tree for a root commit.
    pub async fn parent(&self, commit: &str) -> Result<String> {
        // The raw object still names its parent where a shallow clone has cut the history.
        let object = self.line(&["cat-file", "commit", commit]).await?;
        let mut headers = object.lines().take_while(|line| !line.is_empty());
        match headers.find_map(|line| line.strip_prefix("parent ")) {
            None => self.empty_tree().await,
            Some(parent) => match self.commit_if_any(parent).await? {
                Some(parent) => Ok(parent),
                None => bail!(failure(format!(
                    "this shallow clone lacks the parent of {commit:.12}; {DEEPEN}"
                ))),
            },
        }
    }

    /// The id of the tree with no files, in this repository's hash format.
    pub async fn empty_tree(&self) -> Result<String> {
        self.line(&["hash-object", "-t", "tree", "--stdin"]).await
    }

    /// The best common ancestor of `one` and an imagined merge of `others`, which an error calls
    /// `name`.
    pub async fn merge_base(&self, one: &str, others: &[String], name: &str) -> Result<String> {
        let mut arguments = vec!["merge-base", one];
        arguments.extend(others.iter().map(String::as_str));
        match self.line_if_any(&arguments).await? {
            Some(base) => Ok(base),
            None if self.is_shallow().await? => {
                bail!("this shallow clone lacks the merge base with {name}; {DEEPEN}")
            }
            None => bail!(
                "HEAD shares no history with {name}; name another branch with --against or --branch=REF"
            ),
        }
    }

    /// The number of commits that `tip` has and `base` lacks.
    pub async fn count_commits(&self, base: &str, tip: &str) -> Result<usize> {
        Ok(self.line(&["rev-list", "--count", tip, &format!("^{base}"), "--"]).await?.parse()?)
    }

    /// The commits from before `time`, in seconds since 1970, that those made since are built on.
    /// That is `tip` itself if it is as old. The history of `known` counts as old, whatever its dates,
    /// and so do another committer's commits that a remote has.
    pub(crate) async fn tips_before(
        &self,
        time: u64,
        tip: &str,
        known: Option<&str>,
    ) -> Result<Vec<String>> {
        let (age, known) = (format!("--max-age={time}"), known.map(|known| format!("^{known}")));
        let list = async |options: &[&str], ending: &[&str]| {
            let mut arguments = [&["rev-list", "--no-commit-header", &age, tip], options].concat();
            arguments.extend(known.as_deref().iter().chain(ending).chain(&["--"]));
            self.line(&arguments).await
        };
        let listing = list(&["--topo-order", "--reverse", "--format=%H %P <%ce>"], &[]).await?;
        let unpublished = list(&[], &["--not", "--remotes"]).await?;
        let identity = self.line_if_any(&["var", "GIT_COMMITTER_IDENT"]).await.ok().flatten();
        let mut newer = HashSet::new();
        let mut rows = Vec::new();
        for (ids, address) in listing.lines().filter_map(|row| Some(row.split_at(row.find('<')?))) {
            let id = ids.split(' ').next().unwrap_or_default();
            if unpublished.contains(id)
                || identity.as_ref().is_none_or(|own| own.contains(address))
                || ids.split(' ').any(|parent| newer.contains(parent))
            {
                newer.insert(id);
                rows.push(ids);
            }
        }
        let named =
            std::iter::once(tip).chain(rows.into_iter().rev().flat_map(str::split_whitespace));
        Ok(named.filter(|id| !newer.contains(id)).map(str::to_owned).collect())
    }

    /// The subjects of the newest commits in `base..head`, newest first.
    pub async fn subjects(&self, base: &str, head: &str) -> Result<Vec<String>> {
        let base = format!("^{base}");
        let arguments = ["rev-list", "--max-count=10", "--format=- %s", head, &base, "--"];
        // A pull request's head may have been fetched without its parents.
        let listing = self.line_if_any(&arguments).await?.unwrap_or_default();
        Ok(listing.lines().filter_map(|line| line.strip_prefix("- ")).map(str::to_owned).collect())
    }

    /// The whole messages of the same commits, each after a blank line and `- `.
    pub async fn messages(&self, base: &str, head: &str) -> Result<String> {
        let base = format!("^{base}");
        let arguments = [
            "rev-list",
            "--max-count=10",
            "--no-commit-header",
            "--format=- %B",
            head,
            &base,
            "--",
        ];
        Ok(self.line_if_any(&arguments).await?.unwrap_or_default())
    }

    /// Whether this is a shallow clone, which lacks its older history.
    pub async fn is_shallow(&self) -> Result<bool> {
        Ok(self.line(&["rev-parse", "--is-shallow-repository"]).await? == "true")
    }
}
