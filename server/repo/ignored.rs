//! Keeps reviewers out of git-ignored files, which is where local settings and their secrets live.

use anyhow::Result;
use ignore::gitignore::GitignoreBuilder;

use crate::{Content, Revision, Snapshot};
use base::path::RepoPath;

/// The files that hold a project's rules. The first is written for reviews; the others are for any
/// agent, so they give way to it.
pub const RULE_FILES: [&str; 3] = ["REVIEW.md", "AGENTS.md", "CLAUDE.md"];

/// A virtual environment counts only from `site-packages` down, since people put their own
/// variables in its `activate` script.
const PACKAGE_FOLDERS: [&str; 5] =
    ["node_modules", "bower_components", "vendor", "site-packages", "dist-packages"];
/// Bundlers keep the project's own output among its packages, with its variables filled in.
const BUILD_CACHES: [&str; 3] = [".cache", ".vite", ".vite-temp"];

impl Snapshot {
    /// Whether this version's `.gitignore` files match a file. Git asks only those on disk.
    pub async fn has_ignore_pattern_for(&self, path: &RepoPath) -> Result<bool> {
        let mut folder = path.clone();
        while folder != RepoPath::default() {
            folder = folder.parent().unwrap_or_default();
            let rules = RepoPath::new(std::path::Path::new(folder.as_str()).join(".gitignore"))?;
            let Content::Text(text) = self.read(&rules).await? else { continue };
            let mut patterns = GitignoreBuilder::new(".");
            // Git passes over a pattern that it cannot read, too.
            text.lines().for_each(|line| _ = patterns.add_line(None, line));
            let name = path.below(&folder).unwrap_or(path.as_str());
            let patterns = patterns.build()?;
            let found = patterns.matched_path_or_any_parents(name, false);
            if !found.is_none() {
                return Ok(found.is_ignore());
            }
        }
        Ok(false)
    }

    /// Replaces the content of each file that git ignores and a reviewer has no need of.
    pub(crate) async fn hide_ignored(
        &self,
        paths: &[RepoPath],
        contents: &mut [Content],
    ) -> Result<()> {
        let repository = &self.workspace().repository;
        if *self.base() != Revision::WorkingTree || !repository.is_repo() {
            return Ok(());
        }
        // The listing settles nearly every path, without a question to git.
        let listed = self.files_on_disk().await?;
        let mut unlisted = Vec::new();
        for (path, content) in paths.iter().zip(contents.iter()) {
            if matches!(content, Content::Text(_) | Content::Binary | Content::TooLarge { .. })
                && !is_rule_file(path)
                && !is_dependency_source(path)
                && listed.binary_search(path).is_err()
                && !self.entries().await?.contains_key(path)
            {
                unlisted.push(path.clone());
            }
        }
        let ignored = repository.ignored_on_disk(&unlisted).await?;
        for (path, content) in paths.iter().zip(contents) {
            if ignored.contains(path) {
                *content = Content::Ignored;
            }
        }
        Ok(())
    }
}

fn is_rule_file(path: &RepoPath) -> bool {
    RULE_FILES.iter().any(|name| name.eq_ignore_ascii_case(path.file_name()))
}

fn is_dependency_source(path: &RepoPath) -> bool {
    path.folders().any(|folder| PACKAGE_FOLDERS.contains(&folder))
        && !path.folders().any(|folder| BUILD_CACHES.contains(&folder))
}
