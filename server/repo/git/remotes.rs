//! Fetching and pushing. Neither moves a ref of the user's, and nothing is ever forced.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::{Repository, TIME_LIMIT, failure, succeeded, trimmed};
use base::{process, store};

/// A git remote, with the credentials for it if we have any.
#[derive(Clone)]
pub struct Remote {
    /// Its name, such as `origin`.
    pub name: String,
    /// An origin such as `https://github.com`, and the `Authorization` header for it alone.
    pub authorization: Option<(String, String)>,
}

impl Repository {
    /// Each remote's name, and its URL as git would use it.
    pub async fn remotes(&self) -> Result<Vec<(String, String)>> {
        let listing = self.line_if_any(&["remote", "--verbose"]).await?.unwrap_or_default();
        let remotes = listing.lines().filter_map(|line| {
            let (name, rest) = line.split_once('\t')?;
            Some((name.to_owned(), rest.rsplit_once(" (fetch)")?.0.to_owned()))
        });
        Ok(remotes.collect())
    }

    /// Lets a partial clone download the files that it lacks with the remote's token.
    pub fn rely_on(&self, remote: &Remote) {
        self.promisor.get_or_init(|| remote.clone());
    }

    /// Makes sure that a commit is here with its history, as far back as the clone goes. `holder`
    /// is a ref that leads to it, for a server that gives out nothing by id.
    pub async fn obtain(&self, remote: &Remote, commit: &str, holder: &str) -> Result<()> {
        let walk = ["rev-list", "--quiet", commit, "--not", "--all", "--"];
        if self.has_commit(commit).await? && self.line_if_any(&walk).await?.is_some() {
            return Ok(());
        }
        if self.fetch(remote, &[], commit).await.is_err() {
            self.fetch(remote, &[], holder).await?;
        }
        let absent = format!("the remote `{}` does not have commit {commit:.12}", remote.name);
        ensure!(self.has_commit(commit).await?, failure(absent));
        Ok(())
    }

    /// Like [`Self::obtain`], but a shallow clone gets none of the commit's history, which could be
    /// all there is.
    pub async fn obtain_files(&self, remote: &Remote, commit: &str, holder: &str) -> Result<()> {
        if self.is_shallow().await? {
            if self.has_commit(commit).await? {
                return Ok(());
            } else if self.fetch(remote, &["--depth=1"], commit).await.is_ok() {
                return self.edit_boundary(|listing| listing.replace(&format!("{commit}\n"), ""));
            }
        }
        self.obtain(remote, commit, holder).await
    }

    /// Gets a shallow clone the `commits` that lead from `base` to `tip`, oldest first, and their
    /// parents. [`Self::commits_between`] then knows them.
    pub async fn obtain_range(
        &self,
        remote: &Remote,
        base: &str,
        tip: &str,
        commits: Vec<String>,
    ) -> Result<()> {
        if commits.len() > 1 {
            let before = fs::read_to_string(self.common_dir.join("shallow"))?;
            self.fetch(remote, &[&format!("--depth={}", commits.len() + 1)], tip).await?;
            self.edit_boundary(|_| before)?;
        }
        self.known.ranges.insert((base.to_owned(), tip.to_owned()), commits);
        Ok(())
    }

    async fn fetch(&self, remote: &Remote, options: &[&str], wanted: &str) -> Result<()> {
        let quiet = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--refmap="];
        let alone = ["--no-recurse-submodules", "--no-auto-maintenance"];
        let arguments = [&quiet[..], &alone, options, &["--", &remote.name, wanted]].concat();
        self.contact(remote, &arguments).await.map(drop)
    }

    /// Rewrites git's list of the commits at which history ends. A fetch of ours must leave no trace
    /// there, or a later `git pull` would find no common ancestor. No ref leads to what we fetched,
    /// so git does not mind that its parents are missing.
    fn edit_boundary(&self, edit: impl FnOnce(&str) -> String) -> Result<()> {
        let [file, lock] = ["shallow", "shallow.lock"].map(|name| self.common_dir.join(name));
        let failure = "cannot restore git's `shallow` file";
        let mut draft = File::create_new(&lock).context(failure)?;
        let written = store::read_if_present(&file).and_then(|listing| {
            let listing = listing.unwrap_or_default();
            draft.write_all(edit(&String::from_utf8_lossy(&listing)).as_bytes())?;
            fs::rename(&lock, &file)
        });
        written.inspect_err(|_| drop(fs::remove_file(&lock))).context(failure)
    }

    /// Whether the commit is here already. Nothing is fetched: a partial clone would try to
    /// download one that it lacks, without our token.
    pub async fn has_commit(&self, commit: &str) -> Result<bool> {
        let mut command = self.command(&["cat-file", "-e", &format!("{commit}^{{commit}}")]);
        command.env("GIT_NO_LAZY_FETCH", "1");
        Ok(process::output(command, b"", TIME_LIMIT).await?.status.success())
    }

    /// Asks the remote which commit a branch is at. `None` if it has no such branch.
    pub async fn remote_tip(&self, remote: &Remote, branch: &str) -> Result<Option<String>> {
        let name = self.branch_ref(branch).await?;
        let listing = self.contact(remote, &["ls-remote", "--", &remote.name, &name]).await?;
        let mut refs = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(refs.find(|(_, found)| *found == name).map(|(commit, _)| commit.to_owned()))
    }

    /// Pushes a commit to a branch of the remote. Fails unless the commit descends from the
    /// branch's tip.
    pub async fn push(&self, remote: &Remote, commit: &str, branch: &str) -> Result<()> {
        let refspec = format!("{commit}:{}", self.branch_ref(branch).await?);
        let push =
            ["push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"];
        self.contact(remote, &[&push[..], &["--", &remote.name, &refspec]].concat()).await.map(drop)
    }

    /// The full ref of a branch. Fails if a branch cannot have that name.
    pub async fn branch_ref(&self, branch: &str) -> Result<String> {
        let name = format!("refs/heads/{branch}");
        let is_valid = self.line_if_any(&["check-ref-format", &name]).await?.is_some()
            && !branch.starts_with('-')
            && !branch.starts_with("refs/")
            && branch != "HEAD";
        ensure!(is_valid, failure(format!("`{branch}` cannot be the name of a branch")));
        Ok(name)
    }

    /// Runs a git command that talks to the remote: with our token if there is one, and then with
    /// whatever the user has set up for git.
    async fn contact(&self, remote: &Remote, arguments: &[&str]) -> Result<String> {
        let mut with_token = None;
        if let Some(command) = remote.authorized(&self.root, arguments) {
            match succeeded(process::output(command, b"", TIME_LIMIT).await?, arguments) {
                Ok(output) => return Ok(trimmed(&output)),
                Err(error) => with_token = Some(error),
            }
        }
        self.line(arguments).await.map_err(|error| with_token.unwrap_or(error))
    }
}

impl Remote {
    /// A git command that sends our token to this remote. `None` with no token.
    pub(super) fn authorized(&self, folder: &Path, arguments: &[&str]) -> Option<Command> {
        let (origin, header) = self.authorization.as_ref()?;
        let key = format!("http.{origin}/.extraHeader");
        // The empty value drops a header that a CI checkout has left, since two are refused.
        let reset = format!("{key}=");
        let ours = format!("--config-env={key}=SECONDLOOK_HEADER");
        let options = ["-c", &reset, &ours, "-c", "http.followRedirects=false"];
        let mut command = super::command(folder, &[&options[..], arguments].concat());
        command.env("SECONDLOOK_HEADER", format!("Authorization: {header}"));
        Some(command)
    }
}

impl std::fmt::Debug for Remote {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}
