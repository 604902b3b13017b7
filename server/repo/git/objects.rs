//! The files of a tree or of the index.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use sha1::Sha1;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use super::{Repository, TIME_LIMIT, path, records, succeeded, trimmed};
use base::path::RepoPath;
use base::process;

/// The files of a tree or of the index, by path.
pub type TreeEntries = BTreeMap<RepoPath, TreeEntry>;

/// One file of a tree or of the index.
#[derive(Clone, Debug)]
pub struct TreeEntry {
    /// The id of its object.
    pub id: String,
    /// What kind of file it is.
    pub kind: EntryKind,
    /// Whether a sparse checkout leaves it off the disk, which is not the same as deleted.
    pub sparse: bool,
}

/// The kinds of file that git tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A regular file, executable or not.
    File,
    /// A symbolic link.
    Symlink,
    /// A commit of another repository.
    Submodule,
}

/// The bytes of a file, from git or from disk.
pub struct Blob {
    /// All of the content, or only its start when it is over the limit.
    pub bytes: Vec<u8>,
    /// The size of the whole content, in bytes.
    pub size: u64,
}

impl Blob {
    /// How much to read of a file of this size: all of it or, over `limit`, enough to tell text
    /// from binary data.
    pub fn bytes_to_read(size: u64, limit: usize) -> u64 {
        if size > limit as u64 { size.min(8_000) } else { size }
    }

    /// Whether `bytes` is all of the content.
    pub fn is_whole(&self) -> bool {
        self.bytes.len() as u64 == self.size
    }

    /// Whether git would give these bytes that id.
    pub fn has_id(&self, id: &str) -> bool {
        fn hash<D: Digest>(bytes: &[u8]) -> String {
            let heading = format!("blob {}\0", bytes.len());
            hex::encode(D::new().chain_update(heading).chain_update(bytes).finalize())
        }
        id == if id.len() == 40 { hash::<Sha1>(&self.bytes) } else { hash::<Sha256>(&self.bytes) }
    }
}

impl Repository {
    /// Lists the files of a commit or tree at or below `paths`. With no `paths`, all of them.
    pub async fn tree_entries(&self, tree: &str, paths: &[&str]) -> Result<TreeEntries> {
        if !self.is_repo() {
            return Ok(BTreeMap::new());
        }
        let output = self.list(&["ls-tree", "-r", "-z", tree], paths).await?;
        Ok(entries(&output, |fields| match fields {
            [mode, _, id] => Some((mode, id, false)),
            _ => None,
        }))
    }

    /// Lists every file of the index. The answer is cached until the index changes.
    pub async fn whole_index(&self) -> Result<Arc<TreeEntries>> {
        let list = async { self.index_entries(&[]).await.map(Arc::new) };
        self.known.index.get_or_run(self.index_stamp(), "", Box::pin(list)).await
    }

    /// Whether tracked files may have been left off the disk.
    pub fn is_sparse(&self) -> bool {
        self.git_dir.join("info/sparse-checkout").exists()
    }

    /// Lists the files of the index at or below `paths`, or all of them with no `paths`. Of a
    /// conflict, our side is listed.
    pub async fn index_entries(&self, paths: &[&str]) -> Result<TreeEntries> {
        if !self.is_repo() {
            return Ok(BTreeMap::new());
        }
        let output = self.list(&["ls-files", "-z", "--stage", "-t"], paths).await?;
        Ok(entries(&output, |fields| match fields {
            [tag, mode, id, "0" | "2"] => Some((mode, id, *tag == "S")),
            _ => None,
        }))
    }

    /// The executable files of a tree, or else of the index.
    pub async fn executables(&self, tree: Option<&str>) -> Result<HashSet<RepoPath>> {
        let listing = match tree {
            Some(tree) => self.run(&["ls-tree", "-r", "-z", tree], b"").await?,
            None => self.run(&["ls-files", "-z", "--stage"], b"").await?,
        };
        let executable = records(&listing).filter(|record| record.starts_with(b"100755"));
        Ok(executable
            .filter_map(|record| path(record.splitn(2, |&byte| byte == b'\t').last()?))
            .collect())
    }

    /// Runs a git command on `paths`, which are taken literally and not as patterns.
    pub(super) async fn list(&self, arguments: &[&str], paths: &[&str]) -> Result<Vec<u8>> {
        let mut command = self.command(arguments);
        command.arg("--").args(paths).env("GIT_LITERAL_PATHSPECS", "1");
        succeeded(process::output(command, b"", TIME_LIMIT).await?, arguments)
    }

    /// Reads a file of a commit. `None` if it is not there, or is over `limit`.
    pub async fn file_at(&self, commit: &str, path: &str, limit: usize) -> Result<Option<Vec<u8>>> {
        let entries = self.tree_entries(commit, &[path]).await?;
        let Some(entry) = entries.get(&RepoPath::new(path)?) else { return Ok(None) };
        let mut found = None;
        self.read_blobs(&[&entry.id], limit, |_, blob| found = blob).await?;
        Ok(found.filter(|blob| blob.size <= limit as u64).map(|blob| blob.bytes))
    }

    /// Writes a blob straight to a file, for one that is too large to hold in memory.
    pub async fn copy_blob(&self, id: &str, target: std::fs::File) -> Result<()> {
        let arguments = ["cat-file", "blob", id];
        let mut command = self.command(&arguments);
        command.stdout(target);
        succeeded(process::output(command, b"", TIME_LIMIT).await?, &arguments).map(drop)
    }

    /// Hands each blob to `take` in order; `None` for one that cannot be had.
    pub async fn read_blobs(
        &self,
        ids: &[&str],
        limit: usize,
        take: impl FnMut(usize, Option<Blob>),
    ) -> Result<()> {
        stream(self.command(&["cat-file", "--batch"]), ids, limit, take).await
    }

    /// Like [`Self::read_blobs`], but a partial clone downloads nothing.
    pub async fn read_local_blobs(
        &self,
        ids: &[&str],
        limit: usize,
        take: impl FnMut(usize, Option<Blob>),
    ) -> Result<()> {
        let mut command = self.command(&["cat-file", "--batch", "--buffer"]);
        command.env("GIT_NO_LAZY_FETCH", "1");
        stream(command, ids, limit, take).await
    }
}

/// Names that are not UTF-8 are left out; a change to one is reported from the diff.
fn entries(
    output: &[u8],
    pick: impl for<'a> Fn(&[&'a str]) -> Option<(&'a str, &'a str, bool)>,
) -> TreeEntries {
    let entries = records(output).filter_map(|record| {
        let (fields, path) = str::from_utf8(record).ok()?.split_once('\t')?;
        let (mode, id, sparse) = pick(&fields.split(' ').collect::<Vec<_>>())?;
        let kind = match mode {
            "120000" => EntryKind::Symlink,
            "160000" => EntryKind::Submodule,
            _ => EntryKind::File,
        };
        Some((RepoPath::new(path).ok()?, TreeEntry { id: id.to_owned(), kind, sparse }))
    });
    entries.collect()
}

async fn stream(
    mut command: Command,
    ids: &[&str],
    limit: usize,
    mut take: impl FnMut(usize, Option<Blob>),
) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let mut child = command.spawn().context("cannot start `git`")?;
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
    let request = ids.join("\n") + "\n";
    let ask = async move { drop(stdin.write_all(request.as_bytes()).await) };
    let read = async {
        let mut stdout = BufReader::with_capacity(1 << 16, stdout);
        for index in 0..ids.len() {
            take(index, read_blob(&mut stdout, limit).await?);
        }
        anyhow::Ok(())
    };
    let all = async { tokio::join!(ask, read, child.wait_with_output()) };
    let ((), read, output) =
        tokio::time::timeout(TIME_LIMIT, all).await.context("`git cat-file` took too long")?;
    let complaint = trimmed(&output?.stderr);
    read.with_context(|| format!("`git cat-file` failed: {complaint}"))
}

async fn read_blob(output: &mut (impl AsyncBufRead + Unpin), limit: usize) -> Result<Option<Blob>> {
    let mut header = String::new();
    ensure!(output.read_line(&mut header).await? > 0, "its output ended early");
    let Some(size) = header.split_whitespace().nth(2) else { return Ok(None) };
    let size: u64 = size.parse()?;
    let kept = Blob::bytes_to_read(size, limit);
    let mut bytes = vec![0; usize::try_from(kept)?];
    output.read_exact(&mut bytes).await?;
    // One more byte for the newline that follows each object.
    tokio::io::copy_buf(&mut output.take(size - kept + 1), &mut tokio::io::sink()).await?;
    Ok(Some(Blob { bytes, size }))
}
