//! Which paths differ. Only plumbing and porcelain formats are read, which no user setting restyles.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::{Repository, records, succeeded};
use base::path::RepoPath;

/// The files that differ, by path. A path is the bytes that git gave, since a name need not be
/// UTF-8.
pub type Differences = BTreeMap<Vec<u8>, Difference>;

/// What git says about one file that differs.
#[derive(Clone, Debug, Default)]
pub struct Difference {
    /// Its earlier name, if it was renamed.
    pub renamed_from: Option<Vec<u8>>,
    /// Whether git tracks the path now and did not before.
    pub newly_tracked: bool,
    /// Whether it has a conflict in the index.
    pub unmerged: bool,
    old_mode: Vec<u8>,
    new_mode: Vec<u8>,
}

/// What `git status` says.
#[derive(Default)]
pub(crate) struct Status {
    /// The commit that is checked out. `None` before the first.
    pub head: Option<String>,
    /// The paths that differ from it, each with whether `git add --all` would find something there.
    pub paths: BTreeMap<RepoPath, bool>,
}

impl Difference {
    /// Whether git no longer tracks it, whatever is on disk.
    pub fn is_removed(&self) -> bool {
        self.new_mode == b"000000"
    }

    /// Whether its mode differs, as after `chmod +x`.
    pub fn mode_changed(&self) -> bool {
        self.old_mode != self.new_mode
    }
}

const RAW: [&str; 6] =
    ["--raw", "-z", "--relative", "--find-renames", "--no-ext-diff", "--ignore-submodules=dirty"];

impl Repository {
    /// The files that differ between two commits or trees.
    pub async fn diff_trees(&self, old: &str, new: &str) -> Result<Differences> {
        let arguments = [&["diff-tree", "-r"], &RAW[..], &[old, new, "--"]].concat();
        parse_raw(&self.run(&arguments, b"").await?)
    }

    /// The files that differ between `old` and the index.
    pub async fn diff_index(&self, old: &str) -> Result<Differences> {
        if !self.is_repo() {
            return Ok(Differences::new());
        }
        let command = ["diff-index", "--cached", "--ita-invisible-in-index"];
        parse_raw(&self.run(&[&command, &RAW[..], &[old, "--"]].concat(), b"").await?)
    }

    /// The files that differ between `old` and the working tree, untracked ones included.
    /// `git diff` would take the index lock from under the user's own commands; `git status` can be
    /// told not to.
    pub async fn diff_working_tree(&self, old: &str) -> Result<Differences> {
        let arguments = [
            "status",
            "--porcelain=v2",
            "-z",
            "-uall",
            "--no-renames",
            "--ignore-submodules=dirty",
            "--",
            ".",
        ];
        // Git names these paths from the top of the working tree.
        let own =
            |name: &[u8]| name.strip_prefix(self.prefix().as_bytes()).unwrap_or(name).to_vec();
        let (mut differences, status) =
            tokio::try_join!(self.diff_index(old), self.run(&arguments, b""))?;
        for record in records(&status) {
            let fields = |count| record.splitn(count, |&byte| byte == b' ').collect::<Vec<_>>();
            match (record[0], fields(9).as_slice()) {
                (b'1', [_, [_, state], _, _, staged_mode, mode, _, _, path]) if *state != b'.' => {
                    let unstaged =
                        Difference { old_mode: staged_mode.to_vec(), ..Difference::default() };
                    differences.entry(own(path)).or_insert(unstaged).new_mode = mode.to_vec();
                }
                (b'?', _) => _ = differences.insert(own(&record[2..]), Difference::default()),
                _ => {}
            }
        }
        // A conflict is in the index; the working tree has text that can be reviewed.
        for difference in differences.values_mut().filter(|difference| difference.unmerged) {
            *difference = Difference::default();
        }
        Ok(differences)
    }

    /// The paths that differ between the working tree and HEAD, or the index if `is_staged_known`.
    /// Untracked files are among them.
    pub async fn uncommitted(&self, is_staged_known: bool) -> Result<Vec<RepoPath>> {
        let options = ["-z", "-uall", "--no-renames", "--ignore-submodules=dirty"];
        let status = self.run(&[&["status", "--porcelain=v1"], &options[..]].concat(), b"").await?;
        let paths = records(&status).filter_map(|record| match record {
            [_, b' ', ..] if is_staged_known => None,
            _ => self.inside(&String::from_utf8_lossy(record.get(3..)?)),
        });
        Ok(paths.collect())
    }

    /// The commit that is checked out and the paths that differ from it, from one run of git.
    pub(crate) async fn status(&self) -> Result<Status> {
        let format = ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind"];
        let options = ["-uall", "--no-renames", "--ignore-submodules=dirty"];
        let output = self.run(&[&format[..], &options].concat(), b"").await?;
        let mut status = Status::default();
        for record in records(&output).map(String::from_utf8_lossy) {
            let count = match record.as_bytes()[0] {
                b'?' => 2,
                b'u' => 11,
                _ => 9,
            };
            let (name, is_present) = match record.splitn(count, ' ').collect::<Vec<_>>()[..] {
                ["#", "branch.oid", id] if id != "(initial)" => {
                    status.head = Some(id.to_owned());
                    continue;
                }
                ["1", states, .., name] => (name, !states.contains('D')),
                ["u" | "?", .., name] => (name, true),
                _ => continue,
            };
            // A file that was taken out of the index is listed again, unless it is ignored.
            status.paths.extend(self.inside(name).map(|path| (path, is_present)));
        }
        Ok(status)
    }

    /// What git would store for this content. The object goes to a scratch folder.
    pub async fn clean(&self, path: &RepoPath, content: &[u8]) -> Result<Vec<u8>> {
        let scratch = tempfile::tempdir()?;
        let in_scratch = async |arguments: &[&str], input: &[u8]| {
            let mut command = self.command(arguments);
            command.env("GIT_OBJECT_DIRECTORY", scratch.path());
            succeeded(base::process::output(command, input, super::TIME_LIMIT).await?, arguments)
        };
        let path = format!("--path={path}");
        let id = in_scratch(&["hash-object", "-w", "--stdin", &path], content).await?;
        in_scratch(&["cat-file", "blob", &super::trimmed(&id)], b"").await
    }
}

fn parse_raw(output: &[u8]) -> Result<Differences> {
    let mut differences = Differences::new();
    let mut records = records(output);
    while let Some(header) = records.next() {
        let fields: Vec<_> = header[1..].split(|&byte| byte == b' ').collect();
        let [old_mode, new_mode, _, _, [status, ..]] = fields[..] else {
            anyhow::bail!("git printed a diff that cannot be read");
        };
        let mut path = || records.next().map(<[u8]>::to_vec).context("git's diff ended early");
        let difference = Difference {
            renamed_from: (*status == b'R').then(&mut path).transpose()?,
            newly_tracked: matches!(status, b'A' | b'R'),
            unmerged: *status == b'U',
            old_mode: old_mode.to_vec(),
            new_mode: new_mode.to_vec(),
        };
        differences.insert(path()?, difference);
    }
    Ok(differences)
}
