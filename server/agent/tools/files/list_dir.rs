//! The `list_dir` tool, which lists the entries of a folder.

use std::cmp::Reverse;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::selection::ListedEntry;
use super::{paths, truncation};
use crate::dispatch::{Tool, ToolContext, ToolOutput};
use base::policy::Access;
use base::tool_error::{ErrorCode, ToolError};
use repo::walk::{self, MeasuredEntry, WalkOptions};

/// The arguments of a call to `list_dir`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ListDir {
    /// A folder; the root by default.
    path: String,
    recursive: bool,
    /// With `recursive`; 20 by default.
    #[schemars(range(min = 1, max = 20))]
    max_depth: Option<usize>,
    /// 1000 by default.
    #[schemars(range(min = 1, max = 10_000))]
    max_entries: Option<usize>,
    /// Also list names that start with a dot.
    include_hidden: bool,
    /// Also list what git ignores, and dependency and build folders.
    include_ignored: bool,
    /// `name` by default; `modified` puts the newest first.
    sort: Option<EntryOrder>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum EntryOrder {
    Name,
    Type,
    Modified,
}

/// The entries of a folder.
#[derive(Serialize)]
struct ListDirResult<'a> {
    path: String,
    entries: Vec<FolderEntry<'a>>,
    truncated: bool,
    warnings: &'a [String],
}

/// One file, folder or link.
#[derive(Serialize)]
struct FolderEntry<'a> {
    #[serde(flatten)]
    listed: ListedEntry,
    name: &'a str,
    is_hidden: bool,
    is_ignored: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    symlink_target: Option<String>,
}

#[async_trait]
impl Tool for ListDir {
    const NAME: &'static str = "list_dir";
    const DESCRIPTION: &'static str = "Lists the files, folders and links in a folder.";
    const FOR_CLIENTS: &'static [&'static str] = &["max_entries", "sort"];

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        paths::reading(context, [&self.path])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let folder = paths::locate(context, &self.path).await?;
        let depth = if self.recursive { self.max_depth.unwrap_or(20) } else { 1 };
        let options =
            WalkOptions { depth, hidden: self.include_hidden, ignored: self.include_ignored };
        let (entries, mut warning) = walk::entries(&context.snapshot, &folder, options).await?;
        let is_folder = entries.first().is_none_or(|entry| entry.path != folder);
        ensure!(
            is_folder,
            ToolError::new(ErrorCode::NotADirectory, format!("{folder} is not a folder"))
        );
        let mut entries = walk::measure(&context.snapshot, entries).await?;
        match self.sort {
            None | Some(EntryOrder::Name) => {}
            Some(EntryOrder::Type) => entries.sort_by_key(MeasuredEntry::kind),
            Some(EntryOrder::Modified) => entries.sort_by_key(|entry| Reverse(entry.modified)),
        }
        let most = self.max_entries.unwrap_or(1_000);
        warning = truncation::shorten(&mut entries, most, "max_entries").or(warning);
        let rows = entries.iter().map(|MeasuredEntry { entry, .. }| {
            format!("{}{}", entry.path, if entry.kind.is_dir() { "/" } else { "" })
        });
        let root = &context.snapshot.workspace().repository.root;
        let described = entries.iter().map(|measured| {
            let entry = &measured.entry;
            let target = entry.path.under(root).read_link().ok();
            FolderEntry {
                listed: ListedEntry::of(measured),
                name: entry.path.file_name(),
                is_hidden: entry.path.file_name().starts_with('.'),
                is_ignored: entry.is_ignored,
                symlink_target: target.map(|target| target.to_string_lossy().into_owned()),
            }
        });
        let result = ListDirResult {
            path: folder.to_string(),
            entries: described.collect(),
            truncated: warning.is_some(),
            warnings: warning.as_slice(),
        };
        let text = truncation::rows(rows, result.warnings, "Nothing is there.");
        Ok(ToolOutput::new(text, json!(result)))
    }
}
