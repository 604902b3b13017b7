//! The two kinds of thing that run: a fixed program, and a line for the shell.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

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
    pub folder: RepoPath,
    pub limit: Duration,
    /// Added to the scrubbed environment.
    pub env: BTreeMap<String, String>,
    pub stdin: String,
    /// For one of the project's own tools, what trust in it is kept by.
    pub identity: Option<String>,
    /// For a package manager.
    pub package_env: Option<PackageManagerEnv>,
}

/// Each stream is the end of what was printed, and is not redacted yet.
#[derive(Clone)]
pub struct TaskOutput {
    /// `None` if a signal or the time limit ended it.
    pub exit_code: Option<i32>,
    /// The signal that ended it, such as `SIGKILL`.
    pub signal: Option<String>,
    pub timed_out: bool,
    /// Which limit on memory, processes or disk ended it, in words.
    pub excess: Option<String>,
    /// Where the repository was for it, which is what the paths that it prints start with.
    pub root: PathBuf,
    /// What the sandbox withheld from it.
    pub obstacles: Restrictions,
    pub stdout: String,
    pub stderr: String,
}

/// A line for the shell, with all else that decides what it does. A grant is for one of these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShellCommand {
    pub line: String,
    pub folder: RepoPath,
    pub env: BTreeMap<String, String>,
    pub stdin: String,
    pub has_terminal: bool,
}

impl Task {
    /// The shell mode applies. The text is not searched for permissions, since we composed it.
    pub fn access(&self) -> Access {
        Access::Run(CommandRequest {
            line: self.line(),
            folder: self.folder.clone(),
            circumstances: circumstances(&self.env, &self.stdin),
            programs: Some(vec![self.by_name()]),
            identities: Vec::from_iter(self.identity.clone()),
            reaches_registry: self.reaches_registry(),
            ..CommandRequest::default()
        })
    }

    /// One question for all of them.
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
                    .map(|it| it.identity.clone())
                    .collect::<Option<_>>()
                    .unwrap_or_default(),
                reaches_registry: tasks.iter().any(Self::reaches_registry),
                ..CommandRequest::default()
            })),
        }
    }

    pub(crate) fn reaches_registry(&self) -> bool {
        self.package_env.as_ref().is_some_and(|package_env| package_env.uses_network)
    }

    pub fn line(&self) -> String {
        command_line(self.words.iter().map(String::as_str))
    }

    /// `pytest` in an allowlist also means the one in the project's virtual environment.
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
        let (words, folder, env, stdin, identity, package_env) = Default::default();
        Self { words, folder, limit: Duration::from_mins(10), env, stdin, identity, package_env }
    }
}

impl ShellCommand {
    pub(crate) fn task(&self, limit: Duration) -> Task {
        let shell = match () {
            () if cfg!(windows) => ["cmd", "/C"],
            () if Path::new("/bin/bash").exists() => ["/bin/bash", "-c"],
            () => ["/bin/sh", "-c"],
        };
        let words = shell.into_iter().chain([self.line.as_str()]).map(str::to_owned).collect();
        let Self { folder, env, stdin, .. } = self.clone();
        Task { words, folder, limit, env, stdin, ..Task::default() }
    }

    pub(crate) fn circumstances(&self) -> Vec<String> {
        let mut lines = circumstances(&self.env, &self.stdin);
        lines.extend(self.has_terminal.then(|| "It can be typed into while it runs.".to_owned()));
        lines
    }
}

fn circumstances(env: &BTreeMap<String, String>, stdin: &str) -> Vec<String> {
    let variables = (!env.is_empty()).then(|| format!("Variables: {env:?}"));
    variables.into_iter().chain((!stdin.is_empty()).then(|| format!("Input: {stdin:?}"))).collect()
}
