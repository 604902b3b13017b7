//! The files of an installed package that tell how to upgrade it.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use super::{InstalledPackage, changelog, read_text};
use base::path::RepoPath;
use base::policy::DEPENDENCY_FOLDERS;
use base::tool_error::{ErrorCode, ToolError};

/// Matches a word about changes or upgrading, in the name of a file, of a folder or of a README's
/// heading.
pub(super) static TOPIC: LazyLock<Regex> = LazyLock::new(|| {
    let words = "change.?logs?|changes|history|news|releases|release.?notes|whats.?new|breaking\
                 |upgrad(e|es|ing)|migrat(e|ion|ing)";
    Regex::new(&format!("(?i)(^|[^a-z])({words})($|[^a-z])")).expect("it is valid")
});
const PROSE: [&str; 6] = ["md", "markdown", "mdx", "rst", "adoc", "txt"];
const DEEPEST: usize = 4;
const MOST_FILES: usize = 200;

impl InstalledPackage {
    /// The package's changelogs and upgrade guides, and last its manifest, as paths from its
    /// folder.
    pub fn documents(&self) -> Vec<String> {
        let mut paths = self.record.clone().unwrap_or_else(|| self.walk());
        paths.retain(|path| {
            (is_guide(path) || is_readme(path))
                && self.text_of(path).is_some_and(|text| !text.is_empty())
        });
        paths.sort_by_key(|path| (is_readme(path), path.matches('/').count(), path.clone()));
        paths.truncate(MOST_FILES);
        paths.push(self.manifest.clone());
        paths
    }

    /// The path and the text of one document. `wanted` is one of [`Self::documents`], in any letter
    /// case, or the end of only one's path.
    pub fn document(&self, wanted: &str) -> Result<(String, String)> {
        let all = self.documents();
        let wanted = wanted.trim().trim_start_matches("./");
        let ending = format!("/{}", wanted.to_lowercase());
        let alike: Vec<_> =
            all.iter().filter(|path| path.to_lowercase().ends_with(&ending)).collect();
        let exact = all.iter().find(|path| path.eq_ignore_ascii_case(wanted));
        let path = exact.or(alike.first().copied().filter(|_| alike.len() == 1));
        let Some((path, text)) = path.and_then(|path| Some((path, self.text_of(path)?))) else {
            let message = format!(
                "{wanted:?} is not among the package's changelogs, upgrade guides and manifest: {}",
                all.join(", ")
            );
            bail!(ToolError::new(ErrorCode::NotFound, message));
        };
        Ok((path.clone(), text))
    }

    /// The text of a document. Of a README, only the sections about changes are kept.
    fn text_of(&self, path: &str) -> Option<String> {
        let text = read_text(&self.folder, path)?;
        let lines: Vec<_> = text.lines().collect();
        Some(if is_readme(path) { changelog::on_upgrading(&lines) } else { lines }.join("\n"))
    }

    fn walk(&self) -> Vec<String> {
        let mut walk = ignore::WalkBuilder::new(&self.folder);
        walk.standard_filters(false).hidden(true).max_depth(Some(DEEPEST));
        walk.filter_entry(|entry| {
            !DEPENDENCY_FOLDERS.iter().any(|name| entry.file_name() == *name)
        });
        let files = walk
            .build()
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        let paths = files.filter_map(|entry| RepoPath::within(&self.folder, entry.path()).ok());
        paths.map(|path| path.as_str().to_owned()).collect()
    }
}

fn is_guide(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    match name.rsplit_once('.').map(|(stem, extension)| (stem, extension.to_lowercase())) {
        // `NEWS` is prose, and `bin/upgrade` is a program.
        None => name.starts_with(char::is_uppercase) && TOPIC.is_match(name),
        Some((stem, extension)) if PROSE.contains(&extension.as_str()) => {
            let folder = folders.rsplit_once('/').map_or(folders, |(_, last)| last);
            TOPIC.is_match(stem) || (extension != "txt" && TOPIC.is_match(folder))
        }
        Some(_) => false,
    }
}

fn is_readme(path: &str) -> bool {
    path.eq_ignore_ascii_case("readme.md")
}
