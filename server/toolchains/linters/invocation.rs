//! One run of one analyzer: its command line, and what its exit and output amount to.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::json;

use super::formats::AnalyzerDiagnostic;
use super::table::{Analyzer, CONFIG, FILES, IMPORTS, OPTIONS, SCRATCH};
use super::targets::AnalyzerTarget;
use crate::detect::{markers, programs};
use base::config::ReportFormat;
use base::finding::{Finding, Source};
use base::path::RepoPath;
use base::text::{clip, one_line};
use base::{secrets, store};
use exec::{Checkout, CommandRunner, Task, TaskOutput, command_line};
use repo::Snapshot;

/// Keeps a command line within what the system takes.
const FILES_AT_ONCE: usize = 500;
const FILES_SHOWN: usize = 10;
const COMPLAINT_CHARACTERS: usize = 400;

/// One analyzer on one folder or project.
#[derive(Clone)]
pub struct AnalyzerRun {
    /// The analyzer to run.
    pub(super) analyzer: Arc<Analyzer>,
    /// Where it runs, and on which files.
    pub(super) target: AnalyzerTarget,
    /// The analyzer's program. `None` if it was not found. A relative path is one in the checkout.
    pub(super) program: Option<PathBuf>,
}

/// The error for an analyzer whose program is missing.
#[derive(Debug, thiserror::Error)]
#[error("it is not installed")]
pub struct NotInstalled;

/// The error for a run that took longer than this many seconds.
#[derive(Debug, thiserror::Error)]
#[error("it took over {0} s; raise `limits.analyzer_seconds`")]
pub struct OutOfTime(u64);

impl AnalyzerRun {
    /// The analyzer's name.
    pub fn name(&self) -> &str {
        &self.analyzer.name
    }

    /// The source of its findings.
    pub fn source(&self) -> Source {
        self.analyzer.source()
    }

    /// The key under which permission to run the analyzer is remembered.
    pub fn identity(&self) -> &str {
        &self.analyzer.identity
    }

    /// Whether the analyzer's program was found.
    pub fn is_installed(&self) -> bool {
        self.program.is_some()
    }

    /// Whether it is made only for what the changed files may break in another project.
    pub fn is_dependant(&self) -> bool {
        self.target.is_dependant
    }

    /// Whether this file is one that the run examines.
    pub fn reads(&self, path: &RepoPath) -> bool {
        let AnalyzerTarget { folder, files, is_whole, unread, .. } = &self.target;
        self.analyzer.files.matches(path.as_str())
            && !unread.contains(path)
            && (files.contains(path) || (*is_whole && path.below(folder).is_some()))
    }

    /// Its folder and command, as shown to the user who is asked to permit it.
    pub fn approval_text(&self) -> String {
        let given = self.given();
        let files: Vec<_> = given.iter().take(FILES_SHOWN).collect();
        let mut command = self.shown(&self.arguments(&files, SCRATCH));
        if given.len() > FILES_SHOWN {
            command += &format!(" (and {} more files)", given.len() - FILES_SHOWN);
        }
        match self.target.folder.as_str() {
            "" => command,
            folder => format!("in {}: {command}", command_line([folder])),
        }
    }

    /// Its command line, with the placeholders left in.
    pub(super) fn template(&self) -> String {
        let words = self.analyzer.command[1..].iter().flat_map(|word| match word.as_str() {
            OPTIONS => &self.target.options[..],
            _ => std::slice::from_ref(word),
        });
        self.shown(&words.cloned().collect::<Vec<_>>())
    }

    /// All that decides what it reports on given code, for the key of a cached result.
    pub(super) fn description(&self) -> String {
        let Analyzer { name, environment, format, .. } = &*self.analyzer;
        let arguments = self.arguments(&Vec::from_iter(self.given()), SCRATCH);
        let AnalyzerTarget { folder, is_whole, imports, .. } = &self.target;
        json!([name, self.program, arguments, environment, format, folder, is_whole, imports])
            .to_string()
    }

    /// Its program, and the other words of its command that name files in the user's folder or
    /// outside it, which may be scripts.
    pub(super) fn files_in_command(&self, root: &Path) -> Vec<PathBuf> {
        let words =
            self.analyzer.command.iter().flat_map(|word| word.split([' ', '=', ';', '"', '\'']));
        let files = words.map(Path::new).chain(self.program.as_deref()).map(|path| root.join(path));
        files.filter(|file| file.is_file()).collect()
    }

    /// What stands in its command in the place of the files.
    fn given(&self) -> &[RepoPath] {
        if self.target.is_whole { &self.target.arguments } else { &self.target.files }
    }

    /// The analyzer's name and folder, for progress messages.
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

    /// Runs the analyzer in the checkout for at most `seconds`, and parses what it reports.
    pub(super) async fn execute(
        &self,
        runner: &CommandRunner,
        checkout: &Checkout,
        seconds: u64,
    ) -> Result<Vec<AnalyzerDiagnostic>> {
        let is_there = |path: &&RepoPath| path.under(checkout.root()).exists();
        let files: Vec<_> = self.given().iter().filter(is_there).collect();
        let has_work = if self.given().is_empty() {
            is_there(&&self.target.folder)
        } else {
            !files.is_empty()
        };
        if !has_work {
            return Ok(Vec::new());
        }
        let program = checkout.root().join(self.program.as_ref().ok_or(NotInstalled)?);
        let work = async {
            let mut diagnostics = Vec::new();
            // Each copy has its own caches, so that the two sides do not undo each other's.
            let copy = checkout.root().to_string_lossy();
            let scratch = self.scratch(checkout.scratch(), &copy);
            for mut task in self.tasks_for(&files, &scratch, Duration::MAX) {
                task.words[0] = program.to_string_lossy().into_owned();
                tracing::debug!("{}", self.shown(&task.words[1..]));
                diagnostics.extend(self.read_in(&runner.run(&task, checkout.location()).await?)?);
            }
            Ok(diagnostics)
        };
        let work = tokio::time::timeout(Duration::from_secs(seconds), work);
        let (finished, ()) = tokio::join!(work, tokio::time::sleep(self.analyzer.shortest_run));
        finished.map_err(|_| OutOfTime(seconds))?
    }

    /// The commands that make up this run. They may keep what they like under `scratch`.
    pub fn tasks(&self, scratch: &Path, limit: Duration) -> Vec<Task> {
        self.tasks_for(&Vec::from_iter(self.given()), &self.scratch(scratch, ""), limit)
    }

    fn tasks_for(&self, files: &[&RepoPath], scratch: &str, limit: Duration) -> Vec<Task> {
        let at_once = if self.target.is_whole { usize::MAX } else { FILES_AT_ONCE };
        let program = self.program.as_deref().map(programs::first_word);
        let imports =
            self.target.imports.iter().map(|folder| format!("./{}{folder}", self.way_to_root()));
        let imports =
            std::env::join_paths(imports).unwrap_or_default().to_string_lossy().into_owned();
        let variables = self.analyzer.environment.iter();
        let variables = variables.map(|(name, value)| {
            ((*name).to_owned(), value.replace(IMPORTS, &imports).replace(SCRATCH, scratch))
        });
        let task = |files: &[&RepoPath]| Task {
            words: program.iter().cloned().chain(self.arguments(files, scratch)).collect(),
            folder: self.target.folder.clone(),
            limit,
            identity: Some(self.identity().to_owned()),
            env: variables.clone().collect(),
            ..Task::default()
        };
        if files.is_empty() { vec![task(&[])] } else { files.chunks(at_once).map(task).collect() }
    }

    /// Turns the output of one of its tasks into findings, whether or not a change caused them.
    /// Those in files that `is_wanted` rejects are kept only if they stopped the tool.
    pub async fn findings(
        &self,
        snapshot: &Snapshot,
        finished: &TaskOutput,
        is_wanted: impl Fn(&RepoPath) -> bool,
    ) -> Result<Vec<Finding>> {
        if finished.timed_out {
            bail!(OutOfTime(snapshot.workspace().limits.analyzer_seconds));
        }
        let diagnostics = self.read_in(finished)?;
        let placed =
            super::placing::place(self, &finished.root, |_| true, snapshot, diagnostics).await?;
        let wanted = placed
            .iter()
            .filter(|located| located.diagnostic.is_blocking || is_wanted(&located.site.path));
        Ok(wanted.map(|located| located.to_finding(&self.analyzer)).collect())
    }

    /// The relative path from its folder to the root, such as `../../`.
    fn way_to_root(&self) -> String {
        markers::folders_above(&self.target.folder).map(|_| "../").collect()
    }

    fn scratch(&self, within: &Path, copy: &str) -> String {
        let config = self.target.config.as_str();
        let part = self.target.part.to_string();
        // One that builds only ever runs in one copy.
        let parts = if self.analyzer.builds { vec![config] } else { vec![config, copy, &part] };
        let name = format!("{}-{:.12}", self.name(), store::digest(parts));
        within.join(name).to_string_lossy().into_owned()
    }

    fn read_in(&self, finished: &TaskOutput) -> Result<Vec<AnalyzerDiagnostic>> {
        // A copy's place would mean nothing to the reader.
        let prefix = format!("{}{}", finished.root.display(), std::path::MAIN_SEPARATOR);
        let mut diagnostics = self.read(finished).map_err(|error| {
            if error.is::<NotInstalled>() {
                error
            } else {
                anyhow!(format!("{error:#}").replace(&prefix, ""))
            }
        })?;
        let up = self.way_to_root();
        for diagnostic in &mut diagnostics {
            diagnostic.message = diagnostic.message.replace(&prefix, "");
            diagnostic.help = diagnostic.help.replace(&prefix, "");
            if let Some(inner) = diagnostic.file.strip_prefix(&prefix) {
                diagnostic.file = format!("{up}{inner}");
            }
        }
        Ok(diagnostics)
    }

    /// Parses a finished command's report, or says why there is none. Linters exit with a failure
    /// when they find something, so the report decides.
    fn read(&self, finished: &TaskOutput) -> Result<Vec<AnalyzerDiagnostic>> {
        let TaskOutput { exit_code, signal, excess, stdout, stderr, .. } = finished;
        if let Some(excess) = excess {
            bail!("{excess}");
        }
        let status = match exit_code {
            Some(code) => format!("exit status: {code}"),
            None => signal.clone().unwrap_or("a signal".to_owned()),
        };
        let stdout = stdout.trim_start_matches('\u{feff}');
        let has_succeeded = *exit_code == Some(0);
        let mut parsed = if self.analyzer.reads_stderr {
            (self.analyzer.parse)(&format!("{stdout}\n{stderr}"))
        } else {
            (self.analyzer.parse)(stdout)
        };
        if let (Ok(found), Some(ReportFormat::Lines)) = (&mut parsed, self.analyzer.format) {
            // An interpreter's own warnings and stack traces have this form too.
            found.retain(|diagnostic| {
                let file = Path::new(&diagnostic.file);
                let inner = file.strip_prefix(&finished.root).unwrap_or(file);
                inner.is_relative()
                    && !inner.iter().any(|part| part == "node_modules" || part == "site-packages")
            });
        }
        let explains_exit = |found: &Vec<AnalyzerDiagnostic>| match exit_code {
            Some(0) => true,
            Some(code) if *code <= self.analyzer.last_exit_code => !found.is_empty(),
            Some(_) => found.iter().any(|diagnostic| diagnostic.is_blocking),
            None => false,
        };
        if parsed.as_ref().is_ok_and(explains_exit) {
            return parsed;
        }
        if self.analyzer.no_files.is_some_and(|words| stderr.contains(words)) {
            return Ok(Vec::new());
        }
        if self.analyzer.not_installed.iter().any(|words| stderr.contains(words)) {
            bail!(NotInstalled);
        }
        let complaint = |text: &str| {
            let plain = secrets::redact(&anstream::adapter::strip_str(text).to_string());
            clip(&one_line(&plain), COMPLAINT_CHARACTERS).into_owned()
        };
        match parsed {
            Err(error) if error.is::<super::formats::AnalyzerFailure>() => {
                bail!("{}", complaint(&error.to_string()))
            }
            _ if !has_succeeded && !stderr.trim().is_empty() => {
                bail!("it ended with {status}: {}", complaint(stderr))
            }
            _ if stdout.trim().is_empty() => bail!("it ended with {status} and printed no report"),
            Ok(found) if self.analyzer.reads_stderr || !found.is_empty() => {
                bail!("it ended with {status}: {}", complaint(stdout))
            }
            Ok(_) => bail!("it ended with {status}, which its report does not explain"),
            Err(error) => Err(error)
                .with_context(|| format!("cannot read what it printed, `{}`", complaint(stdout))),
        }
    }

    fn arguments(&self, files: &[&RepoPath], scratch: &str) -> Vec<String> {
        let relative = |path: &RepoPath| markers::argument(path, &self.target.folder);
        let words = self.analyzer.command[1..].iter().flat_map(|word| match word.as_str() {
            OPTIONS => self.target.options.clone(),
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
