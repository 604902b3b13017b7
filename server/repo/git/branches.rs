//! The branches that a branch may have started from.

use anyhow::Result;

use super::Repository;

const USUAL_DEFAULT_BRANCHES: [&str; 4] = ["main", "master", "trunk", "develop"];
/// The usual names of the remotes whose default branches hold only merged work.
const SHARED_REMOTES: [&str; 2] = ["upstream", "origin"];
/// What a remote-tracking branch's log says of a push.
const PUSHED: &str = "update by push";

/// The local branches and the remotes' branches, as they were when they were listed.
pub struct Branches<'a> {
    repository: &'a Repository,
    all: Vec<Branch>,
}

/// One local or remote-tracking branch.
struct Branch {
    /// Its full ref.
    name: String,
    /// The ref that it stands for, if it is a remote's `HEAD`.
    target: String,
    /// The ref that it tracks, if any.
    upstream: String,
}

impl Repository {
    /// Lists the branches.
    pub async fn branches(&self) -> Result<Branches<'_>> {
        let format = "--format=%(refname) %(symref) %(upstream)";
        let listing =
            self.run(&["for-each-ref", format, "refs/heads", "refs/remotes"], b"").await?;
        let listing = String::from_utf8_lossy(&listing);
        let all = listing.lines().filter_map(|line| {
            let mut fields = line.split(' ').map(str::to_owned);
            Some(Branch { name: fields.next()?, target: fields.next()?, upstream: fields.next()? })
        });
        Ok(Branches { repository: self, all: all.collect() })
    }

    /// The entries of a ref's log, newest first: a commit, and what moved the ref there.
    async fn reflog(&self, name: &str) -> Result<Vec<(String, String)>> {
        let arguments = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", name];
        let log = self.line_if_any(&[&arguments[..], &["--"]].concat()).await?.unwrap_or_default();
        let entries = log.lines().filter_map(|line| line.split_once(' '));
        Ok(entries.map(|(commit, cause)| (commit.to_owned(), cause.to_owned())).collect())
    }
}

impl Branches<'_> {
    /// The refs that the work on the local branch `own` may have started from: the remotes'
    /// default branches and its upstream. `own` is `None` for a detached HEAD.
    pub async fn possible_bases(&self, own: Option<&str>) -> Result<Vec<String>> {
        let defaults = self.without_deployments(self.remote_defaults().await?).await?;
        let Some(own) = own else { return Ok(self.or_local_default(defaults)) };
        let is_default = defaults.iter().any(|default| short_name(default) == short_name(own));
        let upstream = self.find(own).map(|branch| branch.upstream.clone());
        if is_default {
            // The work there is what has not been pushed.
            return Ok(defaults
                .into_iter()
                .chain(upstream)
                .filter(|name| self.has(name))
                .collect());
        }
        let own_log = self.repository.reflog(own).await?;
        // `git push -u` replaces the upstream, and the log still names the first one.
        let start =
            own_log.last().and_then(|(_, cause)| cause.strip_prefix("branch: Created from "));
        let start = start.map(|name| format!("refs/remotes/{}", without_kind(name)));
        let mut bases = Vec::new();
        for name in defaults.iter().cloned().chain(upstream).chain(start) {
            if self.has(&name)
                && !bases.contains(&name)
                && (defaults.contains(&name) || !self.is_pushed_copy(&name, own, &own_log).await?)
            {
                bases.push(name);
            }
        }
        if defaults.is_empty() {
            bases.extend(self.or_local_default(defaults));
        }
        Ok(bases)
    }

    /// The remotes' copies of the branch with this short name, which may be newer than the local one.
    pub fn remote_copies(&self, name: &str) -> Vec<String> {
        let tracked =
            self.find(&format!("refs/heads/{name}")).map(|branch| branch.upstream.clone());
        let tracked = tracked.filter(|upstream| short_name(upstream) == name);
        let shared = SHARED_REMOTES.map(|remote| format!("refs/remotes/{remote}/{name}"));
        let copies = tracked.into_iter().chain(shared);
        // A remote's `HEAD` is no copy of ours.
        copies.filter(|copy| name != "HEAD" && self.has(copy)).collect()
    }

    /// Each remote's default branch: the one that its `HEAD` names, or else the likeliest.
    async fn remote_defaults(&self) -> Result<Vec<String>> {
        let mut declared = Vec::new();
        for head in self.all.iter().filter(|branch| self.has(&branch.target)) {
            let key = format!("remote.{}.fetch", remote_of(&head.name));
            let refspec = self.repository.line_if_any(&["config", "--get-all", &key]).await?;
            // A single-branch clone calls its one branch the default, whatever that is.
            if refspec.is_none_or(|refspec| refspec.contains('*')) {
                declared.push(head.target.as_str());
            }
        }
        let mut remotes: Vec<_> = self.all.iter().map(|branch| remote_of(&branch.name)).collect();
        remotes.dedup();
        let defaults =
            remotes.into_iter().filter(|remote| !remote.is_empty()).filter_map(|remote| {
                let own = declared.iter().filter(|name| remote_of(name) == remote);
                let shared =
                    declared.iter().filter(|name| SHARED_REMOTES.contains(&remote_of(name)));
                let names = own.chain(shared).map(|name| short_name(name));
                let names = names.chain(USUAL_DEFAULT_BRANCHES);
                names
                    .map(|name| format!("refs/remotes/{remote}/{name}"))
                    .find(|name| self.has(name))
            });
        Ok(defaults.collect())
    }

    /// Drops the default branches that are pushed to from here, on remotes beside the shared ones.
    /// Such a remote may be a place to deploy to, and so hold work that nobody has reviewed.
    async fn without_deployments(&self, defaults: Vec<String>) -> Result<Vec<String>> {
        let is_shared = |name: &String| SHARED_REMOTES.contains(&remote_of(name));
        let (mut kept, others): (Vec<_>, Vec<_>) = defaults.into_iter().partition(is_shared);
        if kept.is_empty() {
            return Ok(others);
        }
        // Another remote may be a colleague's checkout, whose `HEAD` is whatever they work on.
        let is_usual = |name: &String| {
            USUAL_DEFAULT_BRANCHES.contains(&short_name(name))
                || kept.iter().any(|shared| short_name(shared) == short_name(name))
        };
        for name in others.into_iter().filter(is_usual).collect::<Vec<_>>() {
            if self.repository.reflog(&name).await?.iter().all(|(_, cause)| cause != PUSHED) {
                kept.push(name);
            }
        }
        Ok(kept)
    }

    /// The remotes' default branches or, if there are none, the local branch with a usual name.
    fn or_local_default(&self, defaults: Vec<String>) -> Vec<String> {
        let mut usual = USUAL_DEFAULT_BRANCHES.iter().map(|name| format!("refs/heads/{name}"));
        if defaults.is_empty() {
            Vec::from_iter(usual.find(|name| self.has(name)))
        } else {
            defaults
        }
    }

    /// Whether `other` is where the branch `own` was pushed, under its own name or another.
    async fn is_pushed_copy(
        &self,
        other: &str,
        own: &str,
        own_log: &[(String, String)],
    ) -> Result<bool> {
        if short_name(other) == short_name(own) {
            return Ok(true);
        }
        let is_own_work = |pushed: &str| {
            // The oldest entry with a commit says how the branch came by it.
            own_log.iter().rfind(|(commit, _)| commit == pushed).is_some_and(|(_, cause)| {
                !(cause.starts_with("branch:")
                    || cause.starts_with("reset:")
                    || cause.ends_with("Fast-forward"))
            })
        };
        let log = self.repository.reflog(other).await?;
        Ok(log.iter().any(|(commit, cause)| cause == PUSHED && is_own_work(commit)))
    }

    fn find(&self, name: &str) -> Option<&Branch> {
        self.all.iter().find(|branch| branch.name == name)
    }

    fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }
}

/// A branch's ref as people write it, such as `main` or `origin/main`.
pub fn without_kind(name: &str) -> &str {
    name.strip_prefix("refs/heads/").or_else(|| name.strip_prefix("refs/remotes/")).unwrap_or(name)
}

/// The remote that a ref belongs to. Empty for a local one.
fn remote_of(name: &str) -> &str {
    name.strip_prefix("refs/remotes/").and_then(|rest| rest.split('/').next()).unwrap_or_default()
}

/// A branch's name without its remote.
fn short_name(name: &str) -> &str {
    let remote = name.strip_prefix("refs/remotes/").and_then(|rest| rest.split_once('/'));
    remote.map_or_else(|| without_kind(name), |(_, name)| name)
}
