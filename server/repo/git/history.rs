//! Commits as people read them. `rev-list` prints them, since settings restyle `log` and `show`.

use std::collections::HashMap;

use anyhow::Result;
use dashmap::DashMap;
use serde::Serialize;

use super::{Repository, TIME_LIMIT, records};
use base::path::RepoPath;
use base::process;

/// A commit's author, date and message.
#[derive(Debug, Serialize)]
pub struct Commit {
    /// Its full id.
    pub hash: String,
    /// Its abbreviated id.
    pub short_hash: String,
    /// The author's name.
    pub author_name: String,
    /// The author's email address.
    pub author_email: String,
    /// When it was authored, in ISO 8601.
    pub author_date: String,
    /// The subject of its message.
    pub subject: String,
    /// The ids of its parents, separated by spaces.
    #[serde(skip)]
    pub parents: String,
    /// Its whole message.
    #[serde(skip)]
    pub message: String,
}

/// The names that each commit deleted.
pub(super) type Deletions = DashMap<String, Vec<String>>;

const FORMAT: &str = "--format=%x00%H%x00%h%x00%an%x00%ae%x00%aI%x00%s%x00%P%x00%B%x00";
const RECENT: &str = "--max-count=2000";
const REMEMBERED_COMMITS: usize = 20_000;

impl Repository {
    /// Lists up to `count` commits of `range`, newest first, after the first `skip`. With a path,
    /// only those that changed something there.
    pub async fn commits(
        &self,
        range: &str,
        path: Option<&RepoPath>,
        skip: usize,
        count: usize,
    ) -> Result<Vec<Commit>> {
        let skip = format!("--skip={skip}");
        let count = format!("--max-count={count}");
        let arguments =
            ["rev-list", "--encoding=UTF-8", "--abbrev=7", FORMAT, &skip, &count, range];
        let path =
            path.map(RepoPath::to_string).filter(|name| name != "." || !self.prefix().is_empty());
        let output = self.list(&arguments, path.as_deref().as_slice()).await?;
        let output = String::from_utf8_lossy(&output);
        let fields: Vec<_> = output.split('\0').collect();
        let commits = fields.as_chunks().0.iter().map(|row| {
            let [_, hash, short_hash, name, email, date, subject, parents, message] =
                row.map(str::to_owned);
            Commit {
                hash,
                short_hash,
                author_name: name,
                author_email: email,
                author_date: date,
                subject,
                parents,
                message,
            }
        });
        Ok(commits.collect())
    }

    /// The recent commits up to `tip`, oldest first, each with what it deleted or renamed, named
    /// from the top of the working tree.
    pub async fn recent_deletions(&self, tip: &str) -> Result<Vec<(String, Vec<String>)>> {
        let commits =
            self.line(&["rev-list", RECENT, "--topo-order", "--reverse", tip, "--"]).await?;
        let known = &self.known.deletions;
        let mut deleted: Vec<_> =
            commits.lines().map(|commit| (commit, known.get(commit).as_deref().cloned())).collect();
        let unknown = deleted.iter().filter(|(_, names)| names.is_none());
        let unknown: Vec<_> = unknown.map(|(commit, _)| *commit).collect();
        // The edge of a shallow clone seems to delete nothing, until its parents are fetched.
        let edge = std::fs::read_to_string(self.common_dir.join("shallow")).unwrap_or_default();
        let (found, is_complete) = self.deleted_by(&unknown).await?;
        if known.len() > REMEMBERED_COMMITS {
            known.clear();
        }
        for (commit, names) in deleted.iter_mut().filter(|(_, names)| names.is_none()) {
            let own = names.insert(found.get(*commit).cloned().unwrap_or_default());
            if is_complete && !edge.contains(*commit) {
                known.insert((*commit).to_owned(), own.clone());
            }
        }
        Ok(deleted
            .into_iter()
            .filter_map(|(commit, names)| Some((commit.to_owned(), names?)))
            .collect())
    }

    /// The names that each of these commits deleted, and whether git got through all of them.
    async fn deleted_by(&self, commits: &[&str]) -> Result<(HashMap<String, Vec<String>>, bool)> {
        let mut deleted = HashMap::<_, Vec<_>>::new();
        let mut commit = String::new();
        if commits.is_empty() {
            return Ok((deleted, true));
        }
        let mut command = self.command(&["diff-tree", "--stdin", "-r", "-z", "--no-renames"]);
        // A partial clone answers for what it has, and downloads nothing.
        command.args(["--name-status", "--diff-filter=D"]).env("GIT_NO_LAZY_FETCH", "1");
        let request = commits.join("\n") + "\n";
        let output = process::output(command, request.as_bytes(), TIME_LIMIT).await?;
        let mut records =
            records(&output.stdout).map(|record| String::from_utf8_lossy(record).into_owned());
        while let Some(record) = records.next() {
            if record == "D" {
                deleted.entry(commit.clone()).or_default().extend(records.next());
            } else {
                commit = record;
            }
        }
        Ok((deleted, output.status.success()))
    }
}
