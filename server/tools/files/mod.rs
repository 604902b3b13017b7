//! Tools that read and edit files, and look into git.

mod edit_file;
mod find_symbol;
mod git_diff;
mod list_files;
mod read_file;
mod search_text;
mod write_file;

use anyhow::Result;

use crate::base::config::DISMISSED_FILE;
use crate::base::path::{Globs, RepoPath};
use crate::gate::{Registry, ToolContext};

pub fn add(registry: Registry) -> Registry {
    registry
        .with::<read_file::ReadFile>()
        .with::<list_files::ListFiles>()
        .with::<search_text::SearchText>()
        .with::<find_symbol::FindSymbol>()
        .with::<git_diff::GitDiff>()
        .with::<edit_file::EditFile>()
        .with::<write_file::WriteFile>()
}

/// The files below `folder`. A glob may be written from that folder or from the root.
async fn matching_files(
    context: &ToolContext,
    folder: &RepoPath,
    include: impl IntoIterator<Item = &String>,
    exclude: &[String],
) -> Result<Vec<RepoPath>> {
    let (include, exclude) = (Globs::new(include)?, Globs::new(exclude)?);
    let folder = context.target(folder)?;
    let mut files = context.snapshot.files().await?;
    // Dismissals quote code, which would pass for uses of it.
    files.retain(|file| file.below(&folder).is_some() && file.as_str() != DISMISSED_FILE);
    anyhow::ensure!(!files.is_empty(), "there are no files at {folder} that git does not ignore");
    files.retain(|file| {
        let names = [file.as_str(), file.below(&folder).unwrap_or_default()];
        let matched = |globs: &Globs| names.iter().any(|name| globs.matches(name));
        (include.is_empty() || matched(&include)) && !matched(&exclude)
    });
    Ok(files)
}
