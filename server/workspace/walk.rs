//! What is in a folder on disk, links and ignored files included. No link is followed.

use std::collections::{HashSet, VecDeque};
use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use tokio::task::spawn_blocking;

use super::Snapshot;
use crate::base::fault::{Code, Fault};
use crate::base::path::RepoPath;

pub struct Entry {
    pub path: RepoPath,
    pub metadata: Metadata,
    pub is_ignored: bool,
}

impl Entry {
    pub fn kind(&self) -> &'static str {
        match self.metadata.file_type() {
            kind if kind.is_file() => "file",
            kind if kind.is_dir() => "directory",
            kind if kind.is_symlink() => "symlink",
            _ => "other",
        }
    }

    /// Between the years 1970 and 9999, which is what can be printed.
    pub fn modified(&self) -> SystemTime {
        let first = SystemTime::UNIX_EPOCH;
        let last = first + Duration::from_secs(253_402_300_799);
        self.metadata.modified().unwrap_or(first).clamp(first, last)
    }
}

#[derive(Clone, Copy)]
pub struct Options {
    pub depth: usize,
    /// Whether to include names that start with a dot.
    pub hidden: bool,
    pub ignored: bool,
}

/// A walk ends here, having seen the shallowest entries.
const MOST_ENTRIES: usize = 500_000;

/// These count as ignored even where nothing tells git so.
const TOOL_FOLDERS: &str =
    ".reference node_modules .venv venv .tox .mypy_cache .pytest_cache .ruff_cache __pycache__";
/// So do these, unless git tracks something in them: they are names for source folders too.
const OUTPUT_FOLDERS: [&str; 3] = ["target", "dist", "build"];

/// Sorted by path, with a warning if there were too many.
/// A `start` that is ignored is walked all the same, and a file yields itself.
pub async fn entries(
    snapshot: &Snapshot,
    start: &RepoPath,
    options: Options,
) -> Result<(Vec<Entry>, Option<String>)> {
    let repository = &snapshot.workspace().repository;
    let (ignored, tracked) = tokio::try_join!(repository.ignored_paths(), snapshot.entries())?;
    let outputs = tracked.keys().filter(|it| it.folders().any(|it| OUTPUT_FOLDERS.contains(&it)));
    let walk = Walk {
        snapshot: snapshot.clone(),
        options,
        ignored: ignored.into_iter().collect(),
        tracked_folders: outputs.flat_map(with_ancestors).collect(),
    };
    let start = start.clone();
    let entries = spawn_blocking(move || walk.from(start)).await??;
    let warning = (entries.len() == MOST_ENTRIES)
        .then(|| format!("only {MOST_ENTRIES} entries were looked at; narrow the path"));
    Ok((entries, warning))
}

fn with_ancestors(path: &RepoPath) -> impl Iterator<Item = RepoPath> + use<> {
    std::iter::successors(Some(path.clone()), RepoPath::parent)
}

struct Walk {
    snapshot: Snapshot,
    options: Options,
    ignored: HashSet<RepoPath>,
    tracked_folders: HashSet<RepoPath>,
}

impl Walk {
    fn from(&self, start: RepoPath) -> Result<Vec<Entry>> {
        let root = &self.snapshot.workspace().repository.root;
        let Ok(metadata) = start.under(root).symlink_metadata() else {
            bail!(Fault::new(Code::NotFound, format!("{start} does not exist; try list_dir")));
        };
        let is_ignored = with_ancestors(&start).any(|path| self.ignores(&path, true));
        if !metadata.is_dir() {
            return Ok(vec![Entry { path: start, metadata, is_ignored }]);
        }
        let (mut entries, mut folders) = (Vec::new(), VecDeque::from([(start, 1, is_ignored)]));
        while let Some((folder, depth, in_ignored)) = folders.pop_front() {
            let children = folder.under(root).read_dir().into_iter().flatten().flatten();
            for child in children.take(MOST_ENTRIES - entries.len()) {
                let path = RepoPath::new(Path::new(folder.as_str()).join(child.file_name()));
                let (Ok(path), Ok(metadata)) = (path, child.metadata()) else { continue };
                let is_ignored = self.ignores(&path, metadata.is_dir());
                if (is_ignored && !self.options.ignored) || !self.shows(&path, &metadata) {
                    continue;
                }
                let is_ignored = is_ignored || in_ignored;
                if metadata.is_dir() && depth < self.options.depth {
                    folders.push_back((path.clone(), depth + 1, is_ignored));
                }
                entries.push(Entry { path, metadata, is_ignored });
            }
        }
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(entries)
    }

    fn ignores(&self, path: &RepoPath, is_folder: bool) -> bool {
        let name = path.file_name();
        let is_output = || OUTPUT_FOLDERS.contains(&name) && !self.tracked_folders.contains(path);
        self.ignored.contains(path)
            || (is_folder && (TOOL_FOLDERS.split(' ').any(|it| it == name) || is_output()))
    }

    fn shows(&self, path: &RepoPath, metadata: &Metadata) -> bool {
        let target = metadata.is_symlink().then(|| self.snapshot.resolve(path)).flatten();
        (self.options.hidden || !path.file_name().starts_with('.'))
            && !target.iter().chain([path]).any(|name| self.snapshot.is_protected(name))
    }
}
