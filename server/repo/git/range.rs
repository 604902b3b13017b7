//! Every version of every file that a range of commits would publish.

use anyhow::{Context, Result};

use super::{Repository, TIME_LIMIT, records, succeeded};
use base::path::RepoPath;
use base::{process, store};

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
    /// The commits that `tip` has and `base` lacks, oldest first. `None` if a shallow clone lacks
    /// some of them.
    pub async fn commits_between(&self, base: &str, tip: &str) -> Result<Option<Vec<String>>> {
        if let Some(commits) = self.known.ranges.get(&(base.to_owned(), tip.to_owned())) {
            return Ok(Some(commits.clone()));
        }
        let boundary = store::read_if_present(&self.common_dir.join("shallow"))?;
        let excluded = format!("^{base}");
        let listing =
            match self.line(&["rev-list", "--topo-order", "--reverse", tip, &excluded, "--"]).await
            {
                // A pull request's head may have been fetched without its parents.
                Err(_) if boundary.is_some() => return Ok(None),
                listing => listing?,
            };
        let commits: Vec<_> = listing.lines().map(str::to_owned).collect();
        let boundary = String::from_utf8(boundary.unwrap_or_default())?;
        for cut in commits.iter().filter(|commit| boundary.contains(commit.as_str())) {
            // Git lists a first commit there too, though nothing is missing before it.
            if self.parent(cut).await.ok() != Some(self.empty_tree().await?) {
                return Ok(None);
            }
        }
        Ok(Some(commits))
    }

    /// The files of each of [`Self::commits_between`], oldest commit first. A merge has only the
    /// files that differ from all of its parents. There are none if the commits are not known.
    pub async fn committed_files(&self, base: &str, tip: &str) -> Result<Vec<CommittedFile>> {
        let commits = self.commits_between(base, tip).await?.unwrap_or_default();
        if commits.is_empty() {
            return Ok(Vec::new());
        }
        let diff = ["diff-tree", "--stdin", "-r", "-z", "-c", "--raw", "--root", "--no-renames"];
        let mut command = self.command(&diff);
        // Their parents are here, even if a shallow clone says that history ends at one of them.
        command.env("GIT_SHALLOW_FILE", "");
        let input = commits.join("\n") + "\n";
        let output =
            succeeded(process::output(command, input.as_bytes(), TIME_LIMIT).await?, &diff)?;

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
