//! What `git status` tells a person.

use anyhow::Result;

use super::{Delta, DeltaSide, Repository, records};
use base::path::RepoPath;

/// The current branch, how it stands to its upstream, and the files that are not committed.
#[derive(Debug, Default)]
pub struct Overview {
    /// The branch's short name. `None` when detached.
    pub branch: Option<String>,
    /// The id of HEAD. `None` before the first commit.
    pub head: Option<String>,
    /// The branch that this one tracks, if any.
    pub upstream: Option<String>,
    /// How many commits the branch has that its upstream lacks.
    pub ahead: u64,
    /// How many commits the upstream has that the branch lacks.
    pub behind: u64,
    /// The changed and untracked files.
    pub entries: Vec<StatusEntry>,
}

/// One file in the output of `git status`.
#[derive(Debug)]
pub struct StatusEntry {
    /// Its name from the top of the working tree.
    pub name: String,
    /// Its earlier name, if it was renamed.
    pub renamed_from: Option<String>,
    /// Its state in the index: the first letter of `git status --short`.
    pub index: char,
    /// Its state in the working tree: the second letter.
    pub worktree: char,
    unstaged: Option<Delta>,
}

impl Repository {
    /// Runs `git status` on a folder, with its untracked files if `untracked` is set.
    pub async fn overview(&self, folder: &RepoPath, untracked: bool) -> Result<Overview> {
        let arguments = [
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--ahead-behind",
            "--find-renames",
            "--ignore-submodules=dirty",
            if untracked { "-uall" } else { "-uno" },
        ];
        let output = self.list(&arguments, &[&folder.to_string()]).await?;
        let mut records = records(&output).map(String::from_utf8_lossy);
        let mut overview = Overview::default();
        while let Some(record) = records.next() {
            if let Some(header) = record.strip_prefix("# branch.") {
                overview.note(header);
            } else {
                let source = if record.starts_with('2') { records.next() } else { None };
                overview.entries.extend(entry(&record, source.as_deref()));
            }
        }
        Ok(overview)
    }

    /// The files that differ between the index and the disk.
    pub async fn unstaged_deltas(&self, untracked: bool) -> Result<Vec<Delta>> {
        let entries = self.overview(&RepoPath::default(), untracked).await?.entries;
        let deltas = entries.into_iter().filter_map(|entry| match entry.index {
            '?' => Some(Delta { old: None, new: Some(self.untracked(&entry.name)?) }),
            _ => entry.unstaged,
        });
        Ok(deltas.collect())
    }

    /// An untracked file as the new side of a delta. `None` for a repository inside this one.
    fn untracked(&self, name: &str) -> Option<DeltaSide> {
        let metadata = self.inside(name)?.under(&self.root).symlink_metadata().ok()?;
        #[cfg(unix)]
        let is_executable = std::os::unix::fs::MetadataExt::mode(&metadata) & 0o100 != 0;
        #[cfg(not(unix))]
        let is_executable = false;
        let mode = match metadata.file_type() {
            kind if kind.is_symlink() => DeltaSide::SYMLINK,
            kind if !kind.is_file() => return None,
            _ if is_executable => "100755",
            _ => "100644",
        };
        DeltaSide::new(name, mode, None)
    }
}

impl Overview {
    fn note(&mut self, header: &str) {
        match header.split(' ').collect::<Vec<_>>()[..] {
            ["oid", id] if id != "(initial)" => self.head = Some(id.to_owned()),
            ["head", name] if name != "(detached)" => self.branch = Some(name.to_owned()),
            ["upstream", name] => self.upstream = Some(name.to_owned()),
            ["ab", ahead, behind] => {
                let count = |text: &str| text.trim_matches(['+', '-']).parse().unwrap_or_default();
                (self.ahead, self.behind) = (count(ahead), count(behind));
            }
            _ => {}
        }
    }
}

fn entry(record: &str, source: Option<&str>) -> Option<StatusEntry> {
    let count = match record.chars().next()? {
        '1' => 9,
        '2' => 10,
        'u' => 11,
        _ => 2,
    };
    // A conflict is compared with our side of it.
    let (letters, name, sides) = match record.splitn(count, ' ').collect::<Vec<_>>()[..] {
        ["?", name] => ("??", name, None),
        ["1" | "2", letters, _, _, staged, mode, _, id, .., name]
        | ["u", letters, _, _, staged, _, mode, _, id, _, name] => {
            (letters, name, Some((staged, id, mode)))
        }
        _ => return None,
    };
    let mut letters = letters.chars().map(|letter| if letter == '.' { ' ' } else { letter });
    let (index, worktree) = letters.next().zip(letters.next())?;
    let old_name = source.filter(|_| worktree == 'R').unwrap_or(name);
    let unstaged = sides.filter(|_| worktree != ' ').map(|(staged, id, mode)| Delta {
        old: DeltaSide::new(old_name, staged, Some(id)),
        new: DeltaSide::new(name, mode, None),
    });
    let name = name.to_owned();
    let renamed_from = source.map(str::to_owned);
    Some(StatusEntry { name, renamed_from, index, worktree, unstaged })
}
