//! Files that git keeps in another encoding on disk, as `working-tree-encoding` tells it to. Git
//! converts them, and they are read as it stores them.

use std::sync::Arc;

use anyhow::Result;

use crate::content::{read_file, read_limit};
use crate::{Content, Snapshot};
use base::path::RepoPath;
use base::text::Text;

/// What to do about a file that is not UTF-8.
pub const REMEDY: &str = "convert it, or name its encoding in .gitattributes, as in \
    `working-tree-encoding=GBK`, and run `git add --renormalize` on it";

impl Snapshot {
    /// Replaces the contents that are not UTF-8, of the files whose encoding git knows.
    pub(crate) async fn convert_known(
        &self,
        paths: &[RepoPath],
        contents: &mut [Content],
    ) -> Result<()> {
        let is_foreign = |content: &Content| match content {
            Content::Text(text) => !text.is_utf8(),
            other => matches!(other, Content::Binary),
        };
        let foreign: Vec<_> =
            paths.iter().zip(contents).filter(|(_, content)| is_foreign(content)).collect();
        let repository = &self.workspace().repository;
        if !repository.is_repo() {
            return Ok(());
        }
        let asked: Vec<_> = foreign.iter().map(|(path, _)| *path).collect();
        let attributes = repository.attributes_on_disk(&asked).await?;
        for (path, content) in foreign {
            if attributes.get(path.as_str()).is_some_and(|attributes| attributes.encoded) {
                *content = self.converted(path).await.unwrap_or_else(|| content.clone());
            }
        }
        Ok(())
    }

    /// A regular file on disk, as git would store it. `None` if it is too large for that.
    pub(crate) async fn converted(&self, path: &RepoPath) -> Option<Content> {
        let repository = &self.workspace().repository;
        let limit = self.workspace().limits.file_bytes;
        let blob = read_file(&path.under(&repository.root), read_limit(path, limit)).ok()?;
        if !blob.is_whole() {
            return None;
        }
        Some(match repository.clean(path, &blob.bytes).await.map(|bytes| Text::decode(&bytes)) {
            Ok(Some(text)) => Content::of_text(path, &Arc::new(text.converted()), limit),
            Ok(None) => Content::Binary,
            Err(error) => Content::Unreadable(error.to_string()),
        })
    }

    /// Whether git expects this file in another encoding than UTF-8 on disk.
    pub(crate) async fn has_other_encoding(&self, path: &RepoPath) -> Result<bool> {
        let repository = &self.workspace().repository;
        Ok(repository.is_repo()
            && repository.attributes_on_disk(&[path]).await?.values().any(|found| found.encoded))
    }
}
