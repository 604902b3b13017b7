//! Git's changes as a unified diff, without protected files or credentials. It is printed here from
//! the files' contents, so no setting of the user's restyles it.

use anyhow::Result;
use serde::Serialize;
use tokio::task::spawn_blocking;

use super::content::read_file;
use super::{Hidden, Workspace};
use crate::base::path::RepoPath;
use crate::services::diff::{self, quoted};
use crate::services::git::{Blob, Delta, Repository, Side};

#[derive(Default)]
pub struct Unified {
    /// It may run past `Options::max_bytes`, by one file.
    pub text: String,
    pub files: Vec<Summary>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Summary {
    path: RepoPath,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_path: Option<RepoPath>,
    status: &'static str,
    binary: bool,
}

pub struct Options<'a> {
    selection: &'a [RepoPath],
    pub context_lines: u32,
    pub max_bytes: usize,
}

impl<'a> Options<'a> {
    pub fn new(
        selection: &'a [RepoPath],
        context_lines: Option<u32>,
        max_bytes: Option<usize>,
    ) -> Self {
        let context_lines = context_lines.unwrap_or(3).min(20);
        Self { selection, context_lines, max_bytes: max_bytes.unwrap_or(256 << 10) }
    }
}

/// One side of a file in the workspace.
struct Version {
    path: RepoPath,
    side: Side,
    /// `None` if it cannot be had.
    blob: Option<Blob>,
}

type Pair = [Option<Version>; 2];

const MOST_FILES: usize = 1_000;
const FILES_AT_ONCE: usize = 32;

pub async fn render(
    Workspace { repository, limits, .. }: &Workspace,
    hidden: &Hidden,
    deltas: Vec<Delta>,
    options: &Options<'_>,
) -> Result<Unified> {
    let version = |side: Option<Side>| {
        let side = side?;
        Some(Version { path: repository.inside(&side.name)?, side, blob: None })
    };
    let mut pairs: Vec<Pair> = deltas
        .into_iter()
        .map(|delta| [delta.old, delta.new])
        .filter(|sides| !sides.iter().flatten().any(|side| hidden.covers(&side.name)))
        .map(|sides| sides.map(version))
        .filter(|pair| pair.iter().flatten().any(|it| it.path.is_selected_by(options.selection)))
        .collect();
    let mut unified = Unified::default();
    if pairs.len() > MOST_FILES {
        let count = pairs.len();
        unified.warnings.push(format!("only {MOST_FILES} of {count} files are named; give paths"));
        pairs.truncate(MOST_FILES);
    }
    while !pairs.is_empty() {
        let mut some: Vec<_> = pairs.drain(..FILES_AT_ONCE.min(pairs.len())).collect();
        load(repository, &mut some, limits.file_bytes).await?;
        let Options { context_lines, max_bytes, .. } = *options;
        let add = move || {
            some.iter().try_for_each(|pair| unified.add(pair, context_lines, max_bytes))?;
            anyhow::Ok(unified)
        };
        unified = spawn_blocking(add).await??;
    }
    Ok(unified)
}

async fn load(repository: &Repository, pairs: &mut [Pair], limit: usize) -> Result<()> {
    let (mut stored, mut ids) = (Vec::new(), Vec::new());
    for version in pairs.iter_mut().flatten().flatten() {
        let file = version.path.under(&repository.root);
        match (version.side.mode.as_str(), version.side.id.clone()) {
            (Side::SUBMODULE, id) => {
                version.blob = id.map(|id| whole(format!("Subproject commit {id}\n").into()));
            }
            (_, Some(id)) => {
                ids.push(id);
                stored.push(&mut version.blob);
            }
            (Side::SYMLINK, None) => {
                let target = file.read_link().ok();
                version.blob = target.map(|it| whole(it.into_os_string().into_encoded_bytes()));
            }
            (_, None) if file.symlink_metadata().is_ok_and(|it| it.is_file()) => {
                version.blob = read_file(&file, limit).ok();
            }
            (_, None) => {}
        }
    }
    let ids: Vec<_> = ids.iter().map(String::as_str).collect();
    repository.read_blobs(&ids, limit, |index, blob| *stored[index] = blob).await?;
    as_git_stores(repository, pairs).await
}

/// A filter, or a setting for line endings, may stand between a file on disk and its blob.
async fn as_git_stores(repository: &Repository, pairs: &mut [Pair]) -> Result<()> {
    let is_on_disk = |it: &&mut Version| it.side.id.is_none() && it.side.mode != Side::SYMLINK;
    let versions: Vec<_> = pairs.iter_mut().flatten().flatten().filter(is_on_disk).collect();
    let paths: Vec<_> = versions.iter().map(|version| &version.path).collect();
    let attributes = repository.attributes_on_disk(&paths).await?;
    for Version { path, blob, .. } in versions {
        let is_filtered = attributes.get(path.as_str()).is_some_and(|it| it.filtered);
        if let Some(blob) = blob.as_mut().filter(|blob| is_whole(blob))
            && (is_filtered || (blob.bytes.contains(&b'\r') && !blob.bytes.contains(&0)))
        {
            *blob = whole(repository.clean(path, &blob.bytes).await?);
        }
    }
    Ok(())
}

fn whole(bytes: Vec<u8>) -> Blob {
    Blob { size: bytes.len() as u64, bytes }
}

fn is_whole(blob: &Blob) -> bool {
    blob.bytes.len() as u64 == blob.size
}

impl Unified {
    fn add(&mut self, pair: &Pair, context_lines: u32, max_bytes: usize) -> Result<()> {
        let [old, new] = pair.each_ref().map(Option::as_ref);
        let Some((first, last)) = old.or(new).zip(new.or(old)) else { return Ok(()) };
        let mut blobs = pair.iter().flatten().filter_map(|version| version.blob.as_ref());
        let binary = blobs.any(|blob| blob.bytes.contains(&0));
        let (status, mut header) = match (old, new) {
            (None, _) => ("added", format!("new file mode {}\n", last.side.mode)),
            (_, None) => ("deleted", format!("deleted file mode {}\n", first.side.mode)),
            _ if first.side.mode == last.side.mode => ("modified", String::new()),
            _ => {
                ("modified", format!("old mode {}\nnew mode {}\n", first.side.mode, last.side.mode))
            }
        };
        let old_path = (first.path != last.path).then(|| first.path.clone());
        if old_path.is_some() {
            let [from, to] = [first, last].map(|version| quoted(version.path.as_str()));
            header += &format!("rename from {from}\nrename to {to}\n");
        }
        // A file that is both staged and changed again is named once.
        if !self.files.iter().any(|file| file.path == last.path) {
            self.files.push(Summary { path: last.path.clone(), old_path, status, binary });
        }
        if self.text.len() > max_bytes {
            return Ok(());
        }
        let (a, b) = (quoted(&format!("a/{}", first.path)), quoted(&format!("b/{}", last.path)));
        self.text += &format!("diff --git {a} {b}\n{header}");
        let contents = [old, new].map(|version| match version {
            Some(version) => {
                version.blob.as_ref().filter(|it| is_whole(it)).map(|it| &it.bytes[..])
            }
            None => Some(&[][..]),
        });
        match contents {
            [Some(before), Some(after)] if before == after => {}
            _ if binary => self.text += &format!("Binary files {a} and {b} differ\n"),
            [Some(before), Some(after)] => {
                self.text += &diff::labels(old.map(|it| &it.path), new.map(|it| &it.path));
                self.text += &diff::redacted_hunks(before, after, context_lines)?;
            }
            _ => self.warnings.push(format!(
                "{} is not shown: it is over `limits.file_bytes`, unreadable or a submodule",
                last.path
            )),
        }
        Ok(())
    }
}

#[cfg(test)]
mod properties;
