//! Git's answers, kept for as long as the files behind them stay as they are. Starting git costs
//! more than most tools' own work.
//!
//! An answer is kept while the times and sizes of those files stay the same. None is kept while a
//! file is so young that a second write could get the same time.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use futures::future::BoxFuture;
use tokio::sync::Mutex;

use super::Repository;

/// When each of some files was written, and its size. `None` for one that is absent.
#[derive(Debug, Default, PartialEq)]
pub struct FileStamps(Vec<Option<(SystemTime, u64)>>);

/// Answers from git by key, all dropped when the files that they depend on change.
#[derive(Debug, Default)]
pub struct GitCache<T>(Mutex<(FileStamps, HashMap<String, T>)>);

const MOST_ANSWERS: usize = 16;

impl<T: Clone> GitCache<T> {
    /// Returns the answer kept under `key`, or awaits `ask` and keeps its answer. The stamp must be
    /// taken before `ask` starts. With no stamp, the cache is neither read nor written.
    pub async fn get_or_run(
        &self,
        stamp: Option<FileStamps>,
        key: &str,
        ask: BoxFuture<'_, Result<T>>,
    ) -> Result<T> {
        let Some(stamp) = stamp else { return ask.await };
        let mut kept = self.0.lock().await;
        if kept.0 != stamp || kept.1.len() > MOST_ANSWERS {
            *kept = (stamp, HashMap::new());
        }
        if let Some(answer) = kept.1.get(key) {
            return Ok(answer.clone());
        }
        let answer = ask.await?;
        kept.1.insert(key.to_owned(), answer.clone());
        Ok(answer)
    }
}

impl Repository {
    /// A stamp that changes when HEAD, the depth of its history or the index does. `None` when such
    /// a change could go unnoticed.
    pub fn stamp(&self) -> Option<FileStamps> {
        let edge = vec![self.common_dir.join("shallow")];
        FileStamps::of([self.head_files()?, self.index_files(), edge].concat())
    }

    /// A stamp that changes when HEAD does.
    pub(super) fn head_stamp(&self) -> Option<FileStamps> {
        FileStamps::of(self.head_files()?)
    }

    /// A stamp that changes when the index does.
    pub(super) fn index_stamp(&self) -> Option<FileStamps> {
        FileStamps::of(self.index_files())
    }

    /// The files that decide which commit HEAD is. `None` where HEAD leads anywhere but straight to
    /// a commit or a branch.
    fn head_files(&self) -> Option<Vec<PathBuf>> {
        let target = |file: &PathBuf| {
            Some(std::fs::read_to_string(file).ok()?.strip_prefix("ref:")?.trim().to_owned())
        };
        let mut files = vec![self.git_dir.join("HEAD"), self.common_dir.join("packed-refs")];
        if let Some(name) = target(&files[0]) {
            let branch = self.common_dir.join(&name);
            let is_plain = name.starts_with("refs/heads/") && target(&branch).is_none();
            if !is_plain {
                return None;
            }
            files.push(branch);
        }
        files.extend(
            [&self.git_dir, &self.common_dir].map(|folder| folder.join("reftable/tables.list")),
        );
        Some(files)
    }

    /// The files that hold the index. A git hook may be given an index of its own.
    fn index_files(&self) -> Vec<PathBuf> {
        let given = std::env::var_os("GIT_INDEX_FILE").map(|file| self.root.join(file));
        given.into_iter().chain([self.git_dir.join("index")]).collect()
    }
}

impl FileStamps {
    /// Takes the stamps of these files. `None` while a file is so young that another write could
    /// get the same time.
    fn of(files: Vec<PathBuf>) -> Option<Self> {
        let stamps = files.into_iter().map(|file| {
            let Ok(metadata) = file.metadata() else { return Some(None) };
            let written = metadata.modified().ok()?;
            let is_coarse =
                written.duration_since(SystemTime::UNIX_EPOCH).ok()?.subsec_nanos() == 0;
            let tick = Duration::from_millis(if is_coarse { 2_000 } else { 50 });
            (written.elapsed().ok()? > tick).then_some(Some((written, metadata.len())))
        });
        stamps.collect::<Option<_>>().map(Self)
    }
}
