//! Tells from a failure's text whether the sandbox caused it, and which setting would allow it.

use std::path::{Path, PathBuf};

use crate::sandbox::SandboxLevel;

const NETWORK_FAILURES: [&str; 13] = [
    "connection refused",
    "connectionrefused",
    "econnrefused",
    "network is unreachable",
    "enetunreach",
    "eai_again",
    "failure in name resolution",
    "name or service not known",
    "could not resolve host",
    "could not translate host name",
    "could not connect to server",
    "connection to server",
    "can't connect to",
];
/// What programs say when seccomp refuses them a socket.
const REFUSED_CALLS: [&str; 2] = ["operation not permitted", "eperm"];
/// A shorter name of a variable could be part of any text.
const SHORTEST_VARIABLE: usize = 5;

/// What the sandbox withheld from one command.
#[derive(Clone, Debug, Default)]
pub struct Restrictions {
    is_offline: bool,
    /// Under Landlock alone there is no socket of any kind offline, and no shared memory.
    is_landlock_alone: bool,
    is_enforced: bool,
    root: PathBuf,
    /// The protected files that it could not read.
    hidden: Vec<PathBuf>,
}

impl Restrictions {
    /// The restrictions of a command that runs at `level` and cannot read the `hidden` files.
    pub(crate) fn new(
        level: &SandboxLevel,
        has_network: bool,
        root: &Path,
        hidden: Vec<PathBuf>,
    ) -> Self {
        let is_offline = level.is_enforced() && !has_network;
        let is_landlock_alone = level.is_enforced() && !level.has_namespaces();
        let is_enforced = level.is_enforced();
        Self { is_offline, is_landlock_alone, is_enforced, root: root.to_owned(), hidden }
    }

    /// Why the sandbox is the likely cause of this failure, with the setting that lifts that.
    pub fn explain(&self, failure: &str) -> Option<String> {
        let lower = failure.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        if self.is_offline
            && (says(&NETWORK_FAILURES) || (self.is_landlock_alone && says(&REFUSED_CALLS)))
        {
            return Some(
                "the sandbox has no network, not even to this machine's services; allow it with \
                 `exec.permission_mode = \"trusted\"`"
                    .to_owned(),
            );
        }
        let names_shared_folder =
            says(&["semlock", "multiprocessing/", "/dev/shm", "'/tmp/", "\"/tmp/"]);
        if self.is_landlock_alone && names_shared_folder && says(&["permission denied"]) {
            return Some(
                "without user namespaces the sandbox has no /tmp or /dev/shm; allow namespaces on \
                 this machine, or set `exec.sandbox = \"off\"`"
                    .to_owned(),
            );
        }
        if self.is_enforced && says(&["read-only file system"]) {
            return Some(
                "the sandbox lets commands write only in the project, their home and `TMPDIR`"
                    .to_owned(),
            );
        }
        self.hidden_file_in(failure)
    }

    /// The hidden file that a text names, with the setting that shows it.
    pub fn hidden_file_in(&self, text: &str) -> Option<String> {
        let file = self.hidden.iter().find(|file| is_missed(file, text))?;
        let path = file.strip_prefix(&self.root).ok()?.display();
        Some(format!(
            "the sandbox hides {path}; allow it with `exec.readable_protected = [\"{path}\"]`"
        ))
    }
}

/// Whether the failure names the file, or a variable that a `.env` file would have set.
fn is_missed(file: &Path, failure: &str) -> bool {
    let Some(name) = file.file_name().and_then(|name| name.to_str()).filter(|_| file.is_file())
    else {
        return false;
    };
    let is_part_of_name = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    let words: Vec<_> = failure
        .split(|letter| !is_part_of_name(letter))
        .map(|word| word.trim_end_matches('.'))
        .collect();
    let settings = name.starts_with(".env").then(|| std::fs::read_to_string(file).ok()).flatten();
    let assignments =
        settings.iter().flat_map(|text| text.lines().filter_map(|line| line.split_once('=')));
    let variables = assignments.filter_map(|(start, _)| start.split_whitespace().last());
    let mut variables = variables.filter(|variable| variable.len() >= SHORTEST_VARIABLE);
    words.contains(&name) || variables.any(|variable| words.contains(&variable))
}
