//! What git ignores.
//!
//! No question here ends in a slash: git takes a blank CRLF line for a pattern, which matches the
//! empty name after one.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use tokio::process::Command;

use super::{Repository, TIME_LIMIT, command, path, records};
use base::path::RepoPath;
use base::process;

const BY_PATTERNS: [&str; 4] = ["check-ignore", "-z", "--stdin", "--no-index"];
const UNLESS_TRACKED: [&str; 3] = ["check-ignore", "-z", "--stdin"];
/// A name in a folder that only a pattern for the whole folder matches.
const PROBE: &str = "secondlook-probe";

impl Repository {
    /// Whether git ignores this path. A tracked file is never ignored.
    pub async fn is_ignored(&self, path: &RepoPath) -> Result<bool> {
        // The leading dot keeps a name that starts with a colon from being read as pathspec magic.
        let name = match self.prefix().rsplit('/').nth(1) {
            _ if *path != RepoPath::default() => format!("./{path}"),
            Some(root) => format!("../{root}"),
            None => return Ok(false),
        };
        Ok(self.attempt(&["check-ignore", "-q", "--", &name], b"").await?.status.success())
    }

    /// Those of the paths that the ignore patterns match, tracked or not. Each path comes with
    /// whether it is a folder, since it need not exist.
    pub async fn ignored_among(&self, paths: &[(RepoPath, bool)]) -> Result<BTreeSet<RepoPath>> {
        let name = |(path, is_folder): &(RepoPath, bool)| {
            if *is_folder { format!("{path}/{PROBE}") } else { path.to_string() }
        };
        let questions = paths.iter().map(|entry| (name(entry), &entry.0)).collect();
        Ok(ask(self.command(&BY_PATTERNS), questions).await?.into_values().cloned().collect())
    }

    /// Those of the paths that git ignores. They must exist, and not be tracked by this repository.
    /// A submodule, or any other repository inside this one, answers for its own.
    pub async fn ignored_on_disk(&self, paths: &[RepoPath]) -> Result<BTreeSet<RepoPath>> {
        let mut owners = HashMap::new();
        let mut groups = BTreeMap::<_, Questions<'_>>::new();
        for path in paths {
            let owner = owners.entry(path.parent()).or_insert_with(|| self.nested_around(path));
            let name =
                owner.as_ref().and_then(|folder| path.below(folder)).unwrap_or(path.as_str());
            groups.entry(owner.clone()).or_default().insert(name.to_owned(), path);
        }
        let mut ignored = BTreeSet::new();
        for (owner, questions) in groups {
            let answers = match owner {
                None => ask(self.command(&BY_PATTERNS), questions).await?,
                // Git compares each question with the whole index, so only the matches get there.
                Some(owner) => {
                    let matched = ask(self.nested(&owner, &BY_PATTERNS), questions).await?;
                    ask(self.nested(&owner, &UNLESS_TRACKED), matched).await?
                }
            };
            ignored.extend(answers.into_values().cloned());
        }
        Ok(ignored)
    }

    fn nested_around(&self, path: &RepoPath) -> Option<RepoPath> {
        std::iter::successors(path.parent(), RepoPath::parent)
            .take_while(|folder| *folder != RepoPath::default())
            .find(|folder| folder.under(&self.root).join(".git").exists())
    }

    fn nested(&self, folder: &RepoPath, arguments: &[&str]) -> Command {
        let mut command = command(&folder.under(&self.root), arguments);
        // A hook is given these for the outer repository.
        for name in ["GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(name);
        }
        command
    }

    /// Lists what is tracked or could be, links and submodules included.
    pub async fn unignored_paths(&self) -> Result<Vec<RepoPath>> {
        self.other_paths(&["--cached"]).await
    }

    /// Lists what git ignores. A folder that is ignored as a whole stands for its contents.
    pub async fn ignored_paths(&self) -> Result<Vec<RepoPath>> {
        // Git fails to list them from inside an ignored folder.
        if self.is_ignored(&RepoPath::default()).await? {
            return Ok(Vec::new());
        }
        self.other_paths(&["--ignored", "--directory"]).await
    }

    async fn other_paths(&self, options: &[&str]) -> Result<Vec<RepoPath>> {
        if !self.is_repo() {
            return Ok(Vec::new());
        }
        let arguments = [&["ls-files", "-z", "--others", "--exclude-standard"], options].concat();
        Ok(records(&self.run(&arguments, b"").await?).filter_map(path).collect())
    }
}

/// Each path, under the name that git is asked about.
type Questions<'a> = BTreeMap<String, &'a RepoPath>;

/// Keeps those that are ignored, or all of them if git gives up.
async fn ask(check_ignore: Command, mut questions: Questions<'_>) -> Result<Questions<'_>> {
    if questions.is_empty() {
        return Ok(questions);
    }
    let names: String = questions.keys().flat_map(|name| ["./", name, "\0"]).collect();
    let output = process::output(check_ignore, names.as_bytes(), TIME_LIMIT).await?;
    if output.status.code().is_none_or(|code| code > 1) {
        return Ok(questions);
    }
    let names = records(&output.stdout).filter_map(path);
    Ok(names.filter_map(|name| questions.remove_entry(name.as_str())).collect())
}
