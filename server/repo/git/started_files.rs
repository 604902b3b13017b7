//! The files in the working tree that git itself obeys or starts.

use std::path::Path;

use super::{Repository, records};
use base::path::{RepoPath, canonical};

/// The ends of the settings whose values name a program, a folder of hooks or more settings.
const NAMING_KEYS: [&str; 9] = [
    ".path",
    ".hookspath",
    ".clean",
    ".smudge",
    ".process",
    ".textconv",
    ".driver",
    ".fsmonitor",
    ".helper",
];

impl Repository {
    /// The repository's included settings, the folder of its hooks, what a hook links to, and the
    /// scripts of its filters, as far as they are in the workspace.
    pub async fn started_files(&self) -> Vec<RepoPath> {
        let mut files = Vec::new();
        let mut hook_folders = vec![self.common_dir.join("hooks")];
        let listing = self.run(&["config", "--list", "--null", "--show-origin"], b"").await;
        let listing = listing.unwrap_or_default();
        let fields: Vec<_> = records(&listing).map(String::from_utf8_lossy).collect();
        for pair in fields.chunks_exact(2) {
            let Some(origin) = pair[0].strip_prefix("file:") else { continue };
            let Some((key, value)) = pair[1].split_once('\n') else { continue };
            if key.starts_with("include") {
                files.push(self.root.join(origin).with_file_name("").join(value));
            } else if key == "core.hookspath" {
                files.push(self.root.join(value));
                hook_folders.push(self.root.join(value));
            } else if NAMING_KEYS.iter().any(|end| key.ends_with(end)) {
                files.extend(
                    files_named_in(value, &self.root).iter().map(|file| file.under(&self.root)),
                );
            }
        }
        let hooks =
            hook_folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        files.extend(hooks.map(|hook| hook.path()).filter(|hook| hook.is_symlink()));
        let inside =
            files.iter().filter_map(|file| RepoPath::within(&self.root, &canonical(file)).ok());
        inside.filter(|path| !path.as_str().is_empty()).collect()
    }

    /// Each match of an extended regular expression in the files that `globs` pick. `source` is a
    /// revision, or `--untracked` for the working tree.
    pub async fn matches_in(&self, source: &str, pattern: &str, globs: &[&str]) -> Vec<String> {
        let plain = ["grep", "-h", "-o", "-E", "--no-color", "--no-line-number", "--no-column"];
        let arguments = [&plain, &["-e", pattern, source, "--"][..], globs];
        let found = self.line_if_any(&arguments.concat()).await.ok().flatten().unwrap_or_default();
        found.lines().map(str::to_owned).collect()
    }
}

/// The files below `root` that are words of a shell line that runs there.
pub fn files_named_in(line: &str, root: &Path) -> Vec<RepoPath> {
    let words = line.split(|letter: char| letter.is_whitespace() || "\"';|&()!".contains(letter));
    let quoted = shlex::split(line).unwrap_or_default();
    let words = words.chain(quoted.iter().map(String::as_str));
    let files = words.map(|word| canonical(&root.join(word))).filter(|file| file.is_file());
    files.filter_map(|file| RepoPath::within(root, &file).ok()).collect()
}
