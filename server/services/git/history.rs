//! Commits as people read them. `rev-list` prints them, since settings restyle `log` and `show`.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde::Serialize;

use super::{Repository, TIME_LIMIT, records};
use crate::base::path::RepoPath;
use crate::base::process;

#[derive(Debug, Serialize)]
pub struct Commit {
    pub hash: String,
    pub short_hash: String,
    pub author_name: String,
    pub author_email: String,
    pub author_date: String,
    pub subject: String,
    #[serde(skip)]
    pub parents: String,
    #[serde(skip)]
    pub message: String,
}

/// Commits, oldest first, each with the names that it deleted.
type Deleted = Arc<Vec<(String, Vec<String>)>>;
/// By the newest commit.
pub(super) type Deletions = Mutex<HashMap<String, Deleted>>;

const FORMAT: &str = "--format=%x00%H%x00%h%x00%an%x00%ae%x00%aI%x00%s%x00%P%x00%B%x00";
const RECENT: &str = "--max-count=2000";
const REMEMBERED_TIPS: usize = 16;

impl Repository {
    /// Newest first. With a path, only those that changed something there.
    pub async fn commits(
        &self,
        range: &str,
        path: Option<&RepoPath>,
        skip: usize,
        count: usize,
    ) -> Result<Vec<Commit>> {
        let (skip, count) = (format!("--skip={skip}"), format!("--max-count={count}"));
        let arguments =
            ["rev-list", "--encoding=UTF-8", "--abbrev=7", FORMAT, &skip, &count, range];
        let path =
            path.map(RepoPath::to_string).filter(|it| it != "." || !self.prefix().is_empty());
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

    /// What the recent commits up to `tip` deleted or renamed, named from the top of the working tree.
    pub async fn recent_deletions(&self, tip: &str) -> Result<Deleted> {
        if let Some(known) = self.deletions.lock().get(tip) {
            return Ok(Arc::clone(known));
        }
        let commits = ["rev-list", RECENT, "--topo-order", "--reverse", tip, "--"];
        let commits = self.run(&commits, b"").await?;
        let mut command = self.command(&["diff-tree", "--stdin", "-r", "-z", "--no-renames"]);
        // A partial clone answers for what it has, and downloads nothing.
        command.args(["--name-status", "--diff-filter=D"]).env("GIT_NO_LAZY_FETCH", "1");
        let output = process::output(command, &commits, TIME_LIMIT).await?.stdout;
        let mut records = records(&output).map(|it| String::from_utf8_lossy(it).into_owned());
        let mut deleted: Vec<(String, Vec<String>)> = Vec::new();
        while let Some(record) = records.next() {
            match deleted.last_mut() {
                Some((_, names)) if record == "D" => names.extend(records.next()),
                _ => deleted.push((record, Vec::new())),
            }
        }
        let mut known = self.deletions.lock();
        if known.len() >= REMEMBERED_TIPS {
            known.clear();
        }
        Ok(Arc::clone(known.entry(tip.to_owned()).or_insert(Arc::new(deleted))))
    }
}
