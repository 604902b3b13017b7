//! The two kinds of thing that run: a fixed program, and a line for the shell.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::helper::messages::Signal;
use crate::package_manager_env::PackageManagerEnv;
use crate::quoting::command_line;
use crate::restrictions::Restrictions;
use base::path::RepoPath;
use base::policy::{Access, CommandRequest};

/// A program to run to its end.
#[derive(Clone, Debug)]
pub struct Task {
    /// The program and its arguments, which no shell sees.
    pub words: Vec<String>,
    /// Whether a person typed the words, so that their folder's path in them means the code that
    /// the task sees.
    pub is_typed: bool,
    /// The working folder.
    pub folder: RepoPath,
    /// How long it may run.
    pub limit: Duration,
    /// How long it may go without printing. That counts as its time limit too.
    pub silence_limit: Duration,
    /// The signal that asks it to end at that limit, before it is killed.
    pub limit_signal: Signal,
    /// Variables that are added to the scrubbed environment.
    pub env: BTreeMap<String, String>,
    /// The project's folders of programs, which come first on its PATH.
    pub program_folders: Vec<RepoPath>,
    /// The text for its standard input.
    pub stdin: String,
    /// For one of the project's own tools, the key under which trust in it is recorded.
    pub identity: Option<String>,
    /// For a package manager, its extra variables, files and access.
    pub package_env: Option<PackageManagerEnv>,
}

/// The outcome and output of a [`Task`]. Each stream is the end of what was printed, and is not
/// redacted yet.
#[derive(Clone)]
pub struct TaskOutput {
    /// The exit code, or `None` if a signal or the time limit ended it.
    pub exit_code: Option<i32>,
    /// The signal that ended it, such as `SIGKILL`.
    pub signal: Option<String>,
    /// Whether it reached its time limit.
    pub timed_out: bool,
    /// How long it had printed nothing when it reached that limit.
    pub silent_for: Duration,
    /// Which limit on memory, processes or disk ended it, in words.
    pub excess: Option<String>,
    /// Where the repository was for it, which is what the paths that it prints start with.
    pub root: PathBuf,
    /// What the sandbox withheld from it.
    pub restrictions: Restrictions,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

/// A line for the shell, with all else that decides what it does. A grant is for one of these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShellCommand {
    /// The text that the shell runs.
    pub line: String,
    /// The working folder.
    pub folder: RepoPath,
    /// Variables that are added to the scrubbed environment.
    pub env: BTreeMap<String, String>,
    /// The text for its standard input.
    pub stdin: String,
    /// Whether it gets a terminal in place of pipes.
    pub has_terminal: bool,
}

impl Task {
    /// The access that must be allowed before the task runs. The shell mode applies, but the text
    /// is not searched for permissions, since we composed it.
    pub fn access(&self) -> Access {
        Access::Run(CommandRequest {
            line: self.line(),
            folder: self.folder.clone(),
            details: details(&self.env, &self.stdin),
            programs: Some(vec![self.by_name()]),
            identities: Vec::from_iter(self.identity.clone()),
            reaches_registry: self.reaches_registry(),
            ..CommandRequest::default()
        })
    }

    /// The access for several tasks, so that one question covers them all. `None` if there are
    /// none.
    pub fn joint_access(tasks: impl IntoIterator<Item = Self>) -> Option<Access> {
        let tasks = Vec::from_iter(tasks);
        let placed = |task: &Self| match task.folder.as_str() {
            "" => task.line(),
            folder => format!("(cd {} && {})", command_line([folder]), task.line()),
        };
        match &tasks[..] {
            [] => None,
            [only] => Some(only.access()),
            _ => Some(Access::Run(CommandRequest {
                line: tasks.iter().map(placed).collect::<Vec<_>>().join("\n"),
                programs: Some(tasks.iter().map(Self::by_name).collect()),
                identities: tasks
                    .iter()
                    .map(|task| task.identity.clone())
                    .collect::<Option<_>>()
                    .unwrap_or_default(),
                reaches_registry: tasks.iter().any(Self::reaches_registry),
                ..CommandRequest::default()
            })),
        }
    }

    /// Whether it is a package manager that uses the network.
    pub(crate) fn reaches_registry(&self) -> bool {
        self.package_env.as_ref().is_some_and(|package_env| package_env.uses_network)
    }

    /// The command as one line, to show to a person.
    pub fn line(&self) -> String {
        command_line(self.words.iter().map(String::as_str))
    }

    /// The words with the program's bare name, since `pytest` in an allowlist also means the one in
    /// the project's virtual environment.
    fn by_name(&self) -> Vec<String> {
        let mut words = self.words.clone();
        let program = Path::new(&words[0]);
        if let Some(name) = program.file_name().filter(|_| program.is_absolute()) {
            words[0] = name.to_string_lossy().into_owned();
        }
        words
    }
}

impl Default for Task {
    fn default() -> Self {
        Self {
            words: Vec::new(),
            is_typed: false,
            folder: RepoPath::default(),
            limit: Duration::from_mins(10),
            silence_limit: Duration::MAX,
            limit_signal: Signal::Term,
            env: BTreeMap::new(),
            program_folders: Vec::new(),
            stdin: String::new(),
            identity: None,
            package_env: None,
        }
    }
}

impl ShellCommand {
    /// The task that runs this line in the system's shell for at most `limit`.
    pub(crate) fn task(&self, limit: Duration) -> Task {
        let shell = if cfg!(windows) {
            ["cmd", "/C"]
        } else if Path::new("/bin/bash").exists() {
            ["/bin/bash", "-c"]
        } else {
            ["/bin/sh", "-c"]
        };
        let words = shell.into_iter().chain([self.line.as_str()]).map(str::to_owned).collect();
        let Self { folder, env, stdin, .. } = self.clone();
        Task { words, folder, limit, env, stdin, ..Task::default() }
    }

    /// The lines that tell a person about its variables, input and terminal.
    pub(crate) fn details(&self) -> Vec<String> {
        let mut lines = details(&self.env, &self.stdin);
        lines.extend(self.has_terminal.then(|| "It can be typed into while it runs.".to_owned()));
        lines
    }
}

fn details(env: &BTreeMap<String, String>, stdin: &str) -> Vec<String> {
    let variables = (!env.is_empty()).then(|| format!("Variables: {env:?}"));
    variables.into_iter().chain((!stdin.is_empty()).then(|| format!("Input: {stdin:?}"))).collect()
}
