//! A clone that borrows a repository's objects, so that the original is never written.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

pub struct Scratch {
    pub root: PathBuf,
    /// The commit that the original has checked out.
    pub tip: String,
    temporary: TempDir,
}

/// A commit with one parent. A rename is a deletion and an addition.
pub struct Commit {
    pub id: String,
    pub parent: String,
    pub files: Vec<ChangedFile>,
}

pub struct ChangedFile {
    pub path: String,
    pub old_mode: String,
    pub old_blob: Option<String>,
    pub new_blob: Option<String>,
}

impl Scratch {
    pub fn clone_of(repository: &Path, keep: Option<&Path>) -> Result<Self> {
        let repository = dunce::canonicalize(repository)
            .with_context(|| format!("cannot find {}", repository.display()))?;
        let mut scratch = Self::empty(keep)?;
        let clone = ["clone", "--quiet", "--shared", "--no-checkout"];
        stdout_of(scratch.command("git").args(clone).arg(repository).arg("."))?;
        scratch.tip = scratch.git(&["rev-parse", "HEAD"])?.trim().into();
        Ok(scratch)
    }

    /// A folder that is no repository yet.
    pub fn empty(keep: Option<&Path>) -> Result<Self> {
        let temporary = tempfile::tempdir()?;
        std::fs::create_dir(temporary.path().join("home"))?;
        let root = keep.map_or_else(|| temporary.path().join("clone"), Path::to_owned);
        std::fs::create_dir_all(&root)?;
        Ok(Self { root: dunce::canonicalize(root)?, tip: String::new(), temporary })
    }

    /// Runs in the clone, out of reach of the user's settings and keys.
    #[expect(clippy::disallowed_methods, reason = "the environment is cleared here")]
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", self.temporary.path().join("home"));
        command
    }

    pub fn user_settings(&self, toml: &str) -> Result<()> {
        let folder = self.temporary.path().join("home/.config/secondlook");
        std::fs::create_dir_all(&folder)?;
        Ok(std::fs::write(folder.join("config.toml"), toml)?)
    }

    pub fn git(&self, arguments: &[&str]) -> Result<String> {
        stdout_of(self.command("git").args(arguments))
    }

    /// The latest commits that are not merges, newest first.
    pub fn history(&self, skip: usize, count: usize) -> Result<Vec<Commit>> {
        let (skip, count) = (format!("--skip={skip}"), format!("--max-count={count}"));
        self.log(&["--no-merges", "--min-parents=1", &skip, &count, &self.tip])
    }

    pub fn commit(&self, revision: &str) -> Result<Commit> {
        let found = self.log(&["--no-walk", "--no-merges", "--min-parents=1", revision])?.pop();
        found.with_context(|| format!("{revision} is not a commit with one parent"))
    }

    fn log(&self, selection: &[&str]) -> Result<Vec<Commit>> {
        let format = ["--raw", "-z", "--no-renames", "--no-abbrev", "--format=%x01%H %P"];
        let log = self.git(&[&["log"], selection, &format, &["--"]].concat())?;
        log.split('\x01').skip(1).map(|it| parse_commit(it).context("odd git log")).collect()
    }

    /// `commit` with one file left as it was. The same input gives the same id.
    pub fn commit_without(&self, commit: &Commit, file: &ChangedFile) -> Result<String> {
        let index = self.temporary.path().join(&commit.id);
        let git = |arguments: &[&str]| {
            let mut command = self.command("git");
            for role in ["AUTHOR", "COMMITTER"] {
                command.env(format!("GIT_{role}_NAME"), "Benchmark");
                command.env(format!("GIT_{role}_EMAIL"), "benchmark@example.com");
                command.env(format!("GIT_{role}_DATE"), "2000-01-01T00:00:00Z");
            }
            let output = stdout_of(command.env("GIT_INDEX_FILE", &index).args(arguments))?;
            anyhow::Ok(output.trim().to_owned())
        };
        let blob = file.old_blob.as_deref().context("the file is new")?;
        git(&["read-tree", &commit.id])?;
        git(&["update-index", "--cacheinfo", &file.old_mode, blob, &file.path])?;
        let tree = git(&["write-tree", "--missing-ok"])?;
        let message = format!("{} without {}", commit.id, file.path);
        let id = git(&["commit-tree", &tree, "-p", &commit.parent, "-m", &message])?;
        git(&["update-ref", &format!("refs/cases/{}", commit.id), &id])?;
        Ok(id)
    }

    /// Puts `files` in the working tree, and `head` in HEAD and the index.
    pub fn check_out(&self, files: &str, head: &str) -> Result<()> {
        // A partial copy of a repository lacks its largest blobs, which would stop the checkout.
        let patterns = [self.exclude_absent(files)?, self.exclude_absent(head)?].concat();
        if !patterns.is_empty() {
            std::fs::create_dir_all(self.root.join(".git/info"))?;
            std::fs::write(self.root.join(".git/info/sparse-checkout"), format!("/*\n{patterns}"))?;
            self.git(&["config", "core.sparseCheckout", "true"])?;
        }
        self.git(&["checkout", "--quiet", "--force", "--detach", files])?;
        self.git(&["clean", "--quiet", "--force", "-dx"])?;
        // Git hashes a file again on every look while it is as young as the index.
        std::thread::sleep(std::time::Duration::from_millis(1100));
        self.git(&["reset", "--quiet", "--refresh", head]).map(drop)
    }

    fn exclude_absent(&self, commit: &str) -> Result<String> {
        let objects =
            self.git(&["rev-list", "--objects", "--no-walk", "--missing=print", commit])?;
        let absent: HashSet<_> = objects.lines().filter_map(|it| it.strip_prefix('?')).collect();
        let tree = self.git(&["ls-tree", "-r", "-z", commit])?;
        let patterns = tree.split('\0').filter_map(|entry| {
            let (details, path) = entry.split_once('\t')?;
            absent.contains(details.rsplit(' ').next()?).then(|| format!("!/{path}\n"))
        });
        Ok(patterns.collect())
    }
}

fn parse_commit(record: &str) -> Option<Commit> {
    let mut fields = record.split('\0');
    let (id, parent) = fields.next()?.trim().split_once(' ')?;
    let blob = |id: &str| id.bytes().any(|digit| digit != b'0').then(|| id.to_owned());
    let mut files = Vec::new();
    while let (Some(details), Some(path)) = (fields.next(), fields.next()) {
        let details: Vec<_> = details.trim_start_matches(['\n', ':']).split(' ').collect();
        let [old_mode, _, old, new, _] = details[..] else { return None };
        let (path, old_mode) = (path.to_owned(), old_mode.to_owned());
        files.push(ChangedFile { path, old_mode, old_blob: blob(old), new_blob: blob(new) });
    }
    Some(Commit { id: id.to_owned(), parent: parent.to_owned(), files })
}

fn stdout_of(command: &mut Command) -> Result<String> {
    let output = command.output().context("cannot run git")?;
    ensure!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
