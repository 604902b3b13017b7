//! The git commands behind writing files and the undo history, which work on a blocking thread.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Repository, records, succeeded};
use base::path::RepoPath;

/// A git directory and its working tree. Paths are bytes, from the top of that tree.
#[derive(Clone, Debug)]
pub struct BlockingGit {
    /// The git directory. Naming it keeps git from looking for another one.
    pub git_dir: PathBuf,
    /// The top of the working tree.
    pub work_tree: PathBuf,
}

/// One entry of the index or of a commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrackedFile {
    /// Git's mode, such as `100644`.
    pub mode: String,
    /// The id of its blob.
    pub id: String,
    /// 0, or 1 to 3 for the sides of a conflict.
    pub stage: u8,
}

/// What `git status` says of the tracked files.
#[derive(Default)]
pub struct TrackedStatus {
    /// The commit that is checked out, if there is one.
    pub head: Option<String>,
    /// The paths that differ from that commit, on disk or in the index.
    pub changed: Vec<Vec<u8>>,
    /// The index entries that differ from that commit. A path with none was removed.
    pub staged: Vec<(Vec<u8>, Vec<TrackedFile>)>,
}

/// A row of `git ls-files`.
pub struct IndexRow {
    /// The file's path.
    pub path: Vec<u8>,
    /// Its entry.
    pub file: TrackedFile,
    /// Whether git was told not to look at it on disk, so that `git status` hides its edits.
    pub is_unchecked: bool,
}

impl Repository {
    /// The top of the working tree, which is above `root` for a workspace in a subfolder.
    pub fn top(&self) -> &Path {
        self.root.ancestors().nth(self.prefix().matches('/').count()).unwrap_or(&self.root)
    }

    /// Puts on the disk those of `paths` that only a sparse checkout keeps off it.
    pub fn check_out_if_sparse<'a>(&self, paths: impl Iterator<Item = &'a RepoPath>) -> Result<()> {
        let absent = paths.filter(|path| path.under(&self.root).symlink_metadata().is_err());
        let absent: HashSet<_> =
            absent.map(|path| format!("{}{path}", self.prefix()).into_bytes()).collect();
        if absent.is_empty() || !self.is_sparse() {
            return Ok(());
        }
        let git = BlockingGit { git_dir: self.git_dir.clone(), work_tree: self.top().to_owned() };
        let listing = git.run(&["ls-files", "-z", "-t"], b"")?;
        let skipped = records(&listing).filter_map(|record| record.strip_prefix(b"S "));
        let wanted = skipped.filter(|path| absent.contains(*path));
        let input: Vec<_> = wanted.flat_map(|path| path.iter().copied().chain([0])).collect();
        if !input.is_empty() {
            git.run(&["checkout-index", "--ignore-skip-worktree-bits", "-z", "--stdin"], &input)?;
        }
        Ok(())
    }
}

impl TrackedFile {
    /// Whether this is a submodule, whose id names no blob.
    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }

    fn new(mode: &[u8], id: &[u8], stage: u8) -> Self {
        Self { mode: text(mode), id: text(id), stage }
    }
}

impl BlockingGit {
    /// The status of the tracked files in `folder`. Submodules are not entered.
    pub fn status(&self, folder: &str) -> Result<TrackedStatus> {
        let arguments = [
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--untracked-files=no",
            "--no-renames",
            "--ignore-submodules=all",
            "--",
            &pathspec(folder),
        ];
        let mut status = TrackedStatus::default();
        for record in records(&self.run(&arguments, b"")?) {
            let count = if record[0] == b'u' { 11 } else { 9 };
            let fields: Vec<_> = record.splitn(count, |&byte| byte == b' ').collect();
            let (path, mut staged) = match fields[..] {
                [b"#", b"branch.oid", id] if id != b"(initial)" => {
                    status.head = Some(text(id));
                    continue;
                }
                [b"1", [b'.', _], .., path] => {
                    status.changed.push(path.to_vec());
                    continue;
                }
                [b"1", _, _, _, mode, _, _, id, path] => {
                    (path, vec![TrackedFile::new(mode, id, 0)])
                }
                [b"u", .., path] => {
                    let side = |stage: u8| {
                        let column = usize::from(stage);
                        TrackedFile::new(fields[2 + column], fields[6 + column], stage)
                    };
                    (path, (1..=3).map(side).collect())
                }
                _ => continue,
            };
            staged.retain(|file| file.mode != "000000");
            status.changed.push(path.to_vec());
            status.staged.push((path.to_vec(), staged));
        }
        Ok(status)
    }

    /// The index entries in `folder`.
    pub fn index(&self, folder: &str) -> Result<Vec<IndexRow>> {
        let output =
            self.run(&["ls-files", "-z", "--stage", "-v", "--", &pathspec(folder)], b"")?;
        let rows = records(&output).filter_map(|record| {
            let (fields, path) = columns(record)?;
            let [[tag], mode, id, [stage]] = fields[..] else { return None };
            Some(IndexRow {
                path: path.to_vec(),
                file: TrackedFile::new(mode, id, stage - b'0'),
                is_unchecked: *tag == b'S' || tag.is_ascii_lowercase(),
            })
        });
        Ok(rows.collect())
    }

    /// The files in `folder` with a clean filter, which may drop content, as one for notebooks
    /// drops their output. Git LFS drops none.
    pub fn filtered_files(&self, folder: &str) -> Result<Vec<Vec<u8>>> {
        let listing = ["config", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process)$"];
        let filters = self.command(&listing, b"")?.output()?.stdout;
        if text(&filters).lines().all(|name| name.starts_with("filter.lfs.")) {
            return Ok(Vec::new());
        }
        let others = [":(exclude,attr:!filter)", ":(exclude,attr:filter=lfs)"];
        let output =
            self.run(&["ls-files", "-z", "--", &pathspec(folder), others[0], others[1]], b"")?;
        Ok(records(&output).map(<[u8]>::to_vec).collect())
    }

    /// The files of a commit: at least those at `paths`, or all if there are none.
    pub fn tree(&self, commit: &str, paths: &[&OsStr]) -> Result<Vec<(Vec<u8>, TrackedFile)>> {
        const MOST_ARGUMENTS: usize = 100;
        let arguments = ["ls-tree", "-r", "-z", commit, "--"];
        let mut command = self.command(&arguments, b"")?;
        if paths.len() <= MOST_ARGUMENTS {
            command.args(paths).env("GIT_LITERAL_PATHSPECS", "1");
        }
        let output = succeeded(command.output()?, &arguments)?;
        let files = records(&output).filter_map(|record| {
            let (fields, path) = columns(record)?;
            Some((path.to_vec(), TrackedFile::new(fields.first()?, fields.get(2)?, 0)))
        });
        Ok(files.collect())
    }

    /// Those of `paths` that an ignore rule matches.
    pub fn ignored<'a>(&self, paths: impl Iterator<Item = &'a [u8]>) -> Result<Vec<Vec<u8>>> {
        // Without `./`, a name that starts with a colon would be read as a pattern.
        let input: Vec<u8> = paths.flat_map(|path| [b"./", path, b"\0"].concat()).collect();
        if input.is_empty() {
            return Ok(Vec::new());
        }
        let arguments = ["check-ignore", "-z", "--stdin", "--no-index"];
        let output = self.command(&arguments, &input)?.output()?;
        if output.status.code() == Some(1) {
            return Ok(Vec::new());
        }
        Ok(records(&succeeded(output, &arguments)?).map(|path| path[2..].to_vec()).collect())
    }

    /// Hands `take` the id, size and content of each of these blobs that git has.
    pub fn read_blobs(
        &self,
        ids: &[&str],
        mut take: impl FnMut(&str, u64, &mut dyn Read),
    ) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let input = ids.join("\n") + "\n";
        let mut command = self.command(&["cat-file", "--batch"], input.as_bytes())?;
        let mut child = command.stderr(std::process::Stdio::null()).spawn()?;
        let mut output = BufReader::new(child.stdout.take().context("git has no stdout")?);
        let read = ids.iter().try_for_each(|id| {
            let mut header = String::new();
            ensure!(output.read_line(&mut header)? > 0, "`git cat-file` ended early");
            if let Some(size) = header.split_whitespace().nth(2) {
                let mut content = (&mut output).take(size.parse()?);
                take(id, content.limit(), &mut content);
                std::io::copy(&mut content, &mut std::io::sink())?;
                output.skip_until(b'\n')?;
            }
            Ok(())
        });
        drop(output);
        child.wait()?;
        read
    }

    /// A temporary file with the blob as a checkout would write it at `path`.
    pub fn check_out(&self, id: &str, path: &OsStr) -> Result<File> {
        let arguments = ["cat-file", "--filters", "--path"];
        let mut file = tempfile::tempfile()?;
        let mut command = self.command(&arguments, b"")?;
        succeeded(command.arg(path).arg(id).stdout(file.try_clone()?).output()?, &arguments)?;
        file.rewind()?;
        Ok(file)
    }

    /// Stores a file's bytes as a blob.
    pub fn write_blob(&self, content: File) -> Result<()> {
        let arguments = ["hash-object", "-w", "--no-filters", "--stdin"];
        succeeded(self.command(&arguments, b"")?.stdin(content).output()?, &arguments).map(drop)
    }

    /// Replaces each path's index entries, in one write of the index.
    pub fn set_index(&self, paths: &[(&[u8], Vec<&TrackedFile>)]) -> Result<()> {
        // A mode of 0 removes a path, but only with an id of this repository's length.
        let no_id = "0".repeat(self.run(&["hash-object", "--stdin"], b"")?.trim_ascii().len());
        let mut input = Vec::new();
        for (path, files) in paths {
            let rows = files.iter().map(|file| format!("{} {} {}", file.mode, file.id, file.stage));
            for row in std::iter::once(format!("0 {no_id}")).chain(rows) {
                input.extend([row.as_bytes(), b"\t", path, b"\0"].concat());
            }
        }
        self.run(&["update-index", "-z", "--index-info"], &input).map(drop)
    }

    fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.command(arguments, input)?.output().context("cannot start `git`")?;
        succeeded(output, arguments)
    }

    /// The input comes from a file, so that no thread has to feed it.
    fn command(&self, arguments: &[&str], input: &[u8]) -> Result<Command> {
        let mut command = super::command(&self.work_tree, arguments).into_std();
        command.env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", &self.work_tree);
        command.env_remove("GIT_INDEX_FILE");
        if !input.is_empty() {
            let mut file = tempfile::tempfile()?;
            file.write_all(input)?;
            file.rewind()?;
            command.stdin(file);
        }
        Ok(command)
    }
}

fn pathspec(folder: &str) -> String {
    if folder.is_empty() { ".".to_owned() } else { format!(":(literal){folder}") }
}

/// Splits a record into its fields, and the path that follows a tab.
fn columns(record: &[u8]) -> Option<(Vec<&[u8]>, &[u8])> {
    let tab = record.iter().position(|&byte| byte == b'\t')?;
    Some((record[..tab].split(|&byte| byte == b' ').collect(), &record[tab + 1..]))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
