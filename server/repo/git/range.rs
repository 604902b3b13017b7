//! Every version of every file that a range of commits would publish.

use anyhow::{Context, Result};

use super::{Repository, records};
use base::path::RepoPath;

/// A file that one commit added, changed or deleted.
pub struct CommittedFile {
    /// The commit's id.
    pub commit: String,
    /// The file's name in that commit.
    pub path: RepoPath,
    /// The id of its content in each parent that has it as a regular file.
    pub old_ids: Vec<String>,
    /// The id of its content, unless the commit leaves no regular file there.
    pub new_id: Option<String>,
}

impl Repository {
    /// The files of each commit that `tip` has and `base` lacks, oldest commit first. A merge has
    /// only the files that differ from all of its parents. There are none if a shallow clone lacks
    /// some of those commits.
    pub async fn committed_files(&self, base: &str, tip: &str) -> Result<Vec<CommittedFile>> {
        let excluded = format!("^{base}");
        let list = ["rev-list", "--topo-order", "--reverse", tip, &excluded, "--"];
        let commits = match self.run(&list, b"").await {
            // A pull request's head may have been fetched without its parents.
            Err(_) if self.is_shallow().await? => Vec::new(),
            listed => listed?,
        };
        if commits.is_empty() {
            return Ok(Vec::new());
        }
        let diff = ["diff-tree", "--stdin", "-r", "-z", "-c", "--raw", "--root", "--no-renames"];
        let output = self.run(&diff, &commits).await?;

        let mut records = records(&output).map(String::from_utf8_lossy);
        let mut commit = String::new();
        let mut files = Vec::new();
        while let Some(record) = records.next() {
            if !record.starts_with(':') {
                commit = record.into_owned();
                continue;
            }
            let name = records.next().context("git's diff ended early")?;
            // A colon for each parent, then the modes of all sides, then their ids.
            let fields: Vec<_> = record.trim_start_matches(':').split(' ').collect();
            let (modes, ids) = fields.split_at(fields.len() / 2);
            let sides = modes.iter().zip(ids);
            let mut ids: Vec<_> =
                sides.map(|(mode, id)| mode.starts_with("100").then(|| (*id).to_owned())).collect();
            let new_id = ids.pop().flatten();
            let old_ids = ids.into_iter().flatten().collect();
            if let Some(path) = self.inside(&name) {
                files.push(CommittedFile { commit: commit.clone(), path, old_ids, new_id });
            }
        }
        Ok(files)
    }
}
