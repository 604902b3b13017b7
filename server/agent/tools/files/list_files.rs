//! The `list_files` tool, which lists the files below a folder that match some globs.

use std::cmp::Reverse;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::selection::{self, FileFilter, ListedEntry};
use super::{paths, truncation};
use crate::dispatch::{Audience, Caller, Tool, ToolContext, ToolOutput};
use base::path::RepoPath;
use base::policy::Access;
use repo::{Snapshot, walk};

/// The arguments of a call to `list_files`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ListFiles {
    /// A folder; the root by default.
    path: String,
    /// Such as `*.py` or `src/**/test_*`.
    glob: Option<String>,
    /// Several globs, in place of `glob`.
    patterns: Vec<String>,
    exclude_patterns: Vec<String>,
    /// Also list names that start with a dot.
    include_hidden: bool,
    /// Also list what git ignores, and dependency and build folders.
    include_ignored: bool,
    #[schemars(range(min = 1, max = 50_000))]
    max_results: Option<usize>,
    /// `path` by default; `modified` puts the newest first.
    sort: Option<FileOrder>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum FileOrder {
    Path,
    Modified,
}

const RESULTS_FOR_AGENTS: usize = 300;
const RESULTS_FOR_CLIENTS: usize = 5_000;

/// The matching files on disk.
#[derive(Serialize)]
struct ListFilesResult {
    path: String,
    files: Vec<ListedEntry>,
    truncated: bool,
    warnings: Vec<String>,
}

#[async_trait]
impl Tool for ListFiles {
    const NAME: &'static str = "list_files";
    const DESCRIPTION: &'static str = "Lists the files at any depth that git does not ignore.";
    const AUDIENCE: Audience = Audience::Everyone;
    const FOR_CLIENTS: &'static [&'static str] = &["patterns", "include_ignored", "sort"];
    const NOT_FOR_REVIEWERS: &'static [&'static str] =
        &["exclude_patterns", "include_hidden", "max_results"];

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        paths::reading(context, [&self.path])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let globs = if self.patterns.is_empty() { self.glob.as_slice() } else { &self.patterns };
        let folder = paths::locate(context, &self.path).await?;
        let selection = FileFilter::new(folder, globs, &self.exclude_patterns)?;
        Ok(match context.caller {
            Caller::Agent => ToolOutput::text(self.names(&context.snapshot, &selection).await?),
            Caller::Client => {
                let result = self.details(&context.snapshot, &selection).await?;
                ToolOutput::new("", json!(result))
            }
        })
    }
}

impl ListFiles {
    async fn names(&self, snapshot: &Snapshot, selection: &FileFilter) -> Result<String> {
        let mut files = selection.in_snapshot(snapshot).await?;
        if !self.include_hidden && !selection.names_hidden {
            files.retain(|file| !file.below(&selection.folder).is_some_and(selection::is_hidden));
        }
        let shown = self.max_results.unwrap_or(RESULTS_FOR_AGENTS);
        let rest = files.len().saturating_sub(shown);
        let note = (rest > 0).then(|| format!("{rest} more; narrow the path or the glob"));
        let rows = files.iter().take(shown).map(RepoPath::to_string);
        Ok(truncation::rows(rows, note.as_slice(), "No file matches."))
    }

    async fn details(
        &self,
        snapshot: &Snapshot,
        selection: &FileFilter,
    ) -> Result<ListFilesResult> {
        let (found, mut warnings) =
            selection.on_disk(snapshot, self.include_hidden, self.include_ignored).await?;
        let mut files = Vec::new();
        for entry in found {
            // No tool can read a link that leads outside.
            if !entry.kind.is_symlink() || snapshot.link_target(&entry.path).await?.is_some() {
                files.push(entry);
            }
        }
        let mut files = walk::measure(snapshot, files).await?;
        if self.sort == Some(FileOrder::Modified) {
            files.sort_by_key(|file| Reverse(file.modified));
        }
        let most = self.max_results.unwrap_or(RESULTS_FOR_CLIENTS);
        warnings.extend(truncation::shorten(&mut files, most, "max_results"));
        Ok(ListFilesResult {
            path: selection.folder.to_string(),
            files: files.iter().map(ListedEntry::of).collect(),
            truncated: !warnings.is_empty(),
            warnings,
        })
    }
}
