//! One run of one analyzer: its command line, and what its exit and output amount to.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use super::formats::Diagnostic;
use super::table::{Analyzer, CONFIG, FILES, SCRATCH};
use super::targets::Target;
use crate::base::finding::Finding;
use crate::base::path::RepoPath;
use crate::base::text::{clip, one_line};
use crate::base::{process, secrets, store};
use crate::exec::{Checkout, Finished, Proposal, Task, command_line};
use crate::project::{markers, programs};
use crate::workspace::Snapshot;

/// Keeps a command line within what the system takes.
const FILES_AT_ONCE: usize = 500;
const FILES_SHOWN: usize = 10;
const COMPLAINT_CHARACTERS: usize = 400;

pub struct Run {
    pub(super) analyzer: Arc<Analyzer>,
    pub(super) target: Target,
    /// `None` if it was not found. A relative path is one in the checkout.
    pub(super) program: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("it is not installed")]
pub struct NotInstalled;

#[derive(Debug, thiserror::Error)]
#[error("it took over {0} s; raise `limits.analyzer_seconds`")]
pub struct OutOfTime(u64);

impl Run {
    pub fn name(&self) -> &str {
        &self.analyzer.name
    }

    pub fn identity(&self) -> &str {
        &self.analyzer.identity
    }

    pub fn is_installed(&self) -> bool {
        self.program.is_some()
    }

    pub fn proposal(&self) -> Proposal {
        let files: Vec<_> = self.target.files.iter().take(FILES_SHOWN).collect();
        let mut command = self.shown(&self.arguments(&files, SCRATCH));
        if !self.target.is_whole && self.target.files.len() > FILES_SHOWN {
            command += &format!(" (and {} more files)", self.target.files.len() - FILES_SHOWN);
        }
        Proposal {
            identity: self.identity().to_owned(),
            folder: self.target.folder.clone(),
            command,
        }
    }

    pub(super) fn template(&self) -> String {
        self.shown(&self.analyzer.command[1..])
    }

    pub(super) fn label(&self) -> String {
        match self.target.folder.as_str() {
            "" => self.name().to_owned(),
            folder => format!("{} in {folder}", self.name()),
        }
    }

    /// Whether some of its files were deleted or moved away.
    pub(super) fn lost_files(&self, checkout: &Checkout) -> bool {
        self.target.files.iter().any(|file| !file.under(checkout.root()).is_file())
    }

    pub(super) async fn execute(
        &self,
        checkout: &Checkout,
        seconds: u64,
    ) -> Result<Vec<Diagnostic>> {
        let is_there = |path: &&RepoPath| path.under(checkout.root()).exists();
        let files: Vec<_> = self.target.files.iter().filter(is_there).collect();
        let work = async {
            let mut diagnostics = Vec::new();
            if !self.target.is_whole {
                for files in files.chunks(FILES_AT_ONCE) {
                    diagnostics.extend(self.execute_on(checkout, files).await?);
                }
            } else if is_there(&&self.target.folder) {
                diagnostics = self.execute_on(checkout, &[]).await?;
            }
            Ok(diagnostics)
        };
        let finished = tokio::time::timeout(Duration::from_secs(seconds), work).await;
        finished.map_err(|_| OutOfTime(seconds))?
    }

    async fn execute_on(
        &self,
        checkout: &Checkout,
        files: &[&RepoPath],
    ) -> Result<Vec<Diagnostic>> {
        let program = checkout.root().join(self.program.as_ref().ok_or(NotInstalled)?);
        let scratch = self.scratch(checkout.scratch());
        let mut command = checkout.command(&program, &self.target.folder);
        let arguments = self.arguments(files, &scratch);
        tracing::debug!("{}", self.shown(&arguments));
        command.args(arguments);
        for (name, value) in self.analyzer.environment {
            command.env(name, value.replace(SCRATCH, &scratch));
        }
        let output = process::group_output(command).await?;
        let [stdout, stderr] = [&output.stdout, &output.stderr]
            .map(|bytes| encoding_rs::UTF_8.decode(bytes).0.into_owned());
        self.read_in(
            checkout.root(),
            &Finished { exit_code: output.status.code(), timed_out: false, stdout, stderr },
            &output.status.to_string(),
        )
    }

    /// The same run on the files where they are. It may keep what it likes under `scratch`.
    pub fn tasks(&self, scratch: &Path, limit: Duration) -> Vec<Task> {
        let (scratch, files) = (self.scratch(scratch), Vec::from_iter(&self.target.files));
        let at_once = if self.target.is_whole { usize::MAX } else { FILES_AT_ONCE };
        let variables = self.analyzer.environment.iter();
        let task = |files: &[&RepoPath]| Task {
            words: self
                .program
                .as_deref()
                .map(programs::first_word)
                .into_iter()
                .chain(self.arguments(files, &scratch))
                .collect(),
            folder: self.target.folder.clone(),
            limit,
            identity: Some(self.identity().to_owned()),
            env: variables
                .clone()
                .map(|(name, value)| ((*name).to_owned(), value.replace(SCRATCH, &scratch)))
                .collect(),
            ..Task::default()
        };
        if files.is_empty() { vec![task(&[])] } else { files.chunks(at_once).map(task).collect() }
    }

    /// All that one of its tasks reported, old or new, about `files`.
    pub async fn findings(
        &self,
        snapshot: &Snapshot,
        root: &Path,
        finished: &Finished,
        is_wanted: impl Fn(&RepoPath) -> bool,
    ) -> Result<Vec<Finding>> {
        if finished.timed_out {
            bail!(OutOfTime(snapshot.workspace().limits.analyzer_seconds));
        }
        let status =
            finished.exit_code.map_or("a signal".to_owned(), |code| format!("exit status: {code}"));
        let placed = super::placing::place(
            self,
            root,
            |_| true,
            snapshot,
            self.read_in(root, finished, &status)?,
        )
        .await?;
        let wanted =
            placed.iter().filter(|it| it.diagnostic.is_blocking || is_wanted(&it.site.path));
        Ok(wanted.map(|it| it.to_finding(&self.analyzer)).collect())
    }

    fn scratch(&self, within: &Path) -> String {
        let name = format!("{}-{:.12}", self.name(), store::digest([self.target.config.as_str()]));
        within.join(name).to_string_lossy().into_owned()
    }

    fn read_in(&self, root: &Path, finished: &Finished, status: &str) -> Result<Vec<Diagnostic>> {
        // A copy's place would mean nothing to the reader.
        let prefix = format!("{}{}", root.display(), std::path::MAIN_SEPARATOR);
        let mut diagnostics = self.read(finished, status).map_err(|error| {
            if error.is::<NotInstalled>() {
                error
            } else {
                anyhow!(format!("{error:#}").replace(&prefix, ""))
            }
        })?;
        for diagnostic in &mut diagnostics {
            diagnostic.message = diagnostic.message.replace(&prefix, "");
        }
        Ok(diagnostics)
    }

    /// Linters exit with a failure when they find something, so the report decides.
    fn read(&self, finished: &Finished, status: &str) -> Result<Vec<Diagnostic>> {
        let Finished { exit_code, stdout, stderr, .. } = finished;
        let has_succeeded = *exit_code == Some(0);
        let parsed = (self.analyzer.parse)(stdout);
        let explains_exit =
            |found: &Vec<_>| has_succeeded || (exit_code.is_some() && !found.is_empty());
        if parsed.as_ref().is_ok_and(explains_exit) {
            return parsed;
        }
        if self.analyzer.not_installed.iter().any(|words| stderr.contains(words)) {
            bail!(NotInstalled);
        }
        let complaint = |text: &str| {
            let plain = secrets::redact(&anstream::adapter::strip_str(text).to_string());
            clip(&one_line(&plain), COMPLAINT_CHARACTERS).into_owned()
        };
        match parsed {
            Err(error) if error.is::<super::formats::Failure>() => {
                bail!("{}", complaint(&error.to_string()))
            }
            _ if !has_succeeded && !stderr.trim().is_empty() => {
                bail!("it ended with {status}: {}", complaint(stderr))
            }
            _ if stdout.trim().is_empty() => bail!("it ended with {status} and printed no report"),
            Ok(_) => bail!("it ended with {status}, which its report does not explain"),
            Err(error) => Err(error)
                .with_context(|| format!("cannot read what it printed, `{}`", complaint(stdout))),
        }
    }

    fn arguments(&self, files: &[&RepoPath], scratch: &str) -> Vec<String> {
        let relative = |path: &RepoPath| markers::argument(path, &self.target.folder);
        let words = self.analyzer.command[1..].iter().flat_map(|word| match word.as_str() {
            FILES if self.target.is_whole => Vec::new(),
            FILES => files.iter().copied().filter_map(relative).collect(),
            CONFIG => relative(&self.target.config).into_iter().collect(),
            SCRATCH => vec![scratch.to_owned()],
            _ => vec![word.clone()],
        });
        words.collect()
    }

    fn shown(&self, arguments: &[String]) -> String {
        let program = self.program.as_ref().map(|path| path.to_string_lossy());
        let program = program.as_deref().unwrap_or(&self.analyzer.command[0]);
        command_line([program].into_iter().chain(arguments.iter().map(String::as_str)))
    }
}
