//! One run of one runner: its command, narrower runs of it, and the reading of its results.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::arguments::{FOR_READING, REPORT, TestScope, TestSelection, split_go_name};
use super::runners::{
    CONFIGURED, DJANGO, NODE, NPM_TEST, OTHER_STEPS, PLAIN_SCRIPT, TestResults, UNITTEST,
};
use super::suite::Suite;
use super::{Test, TestReport, formats, identity, places};
use crate::detect::programs;
use base::path::RepoPath;
use base::process::SHELL;
use base::secrets;
use exec::{Signal, Task, TaskOutput, has_packages_in_src};
use repo::{Content, Snapshot};

const REPORT_BYTES: usize = 64 << 20;
/// With more failures than this, they are not named in a command.
const MOST_NAMED: usize = 100;
const SHELL_VARIABLES: [&str; 10] = [
    "CI",
    "PYTHONPATH",
    "DJANGO_SETTINGS_MODULE",
    "NODE_PATH",
    "NODE_ENV",
    "NODE_OPTIONS",
    "GOFLAGS",
    "CGO_ENABLED",
    "RUSTFLAGS",
    "RAILS_ENV",
];
/// The variables that only keep a runner from printing more than we need.
const QUIETING_VARIABLES: [&str; 2] = ["NO_COLOR", "RUST_BACKTRACE"];

/// One run of one runner.
#[derive(Clone)]
pub struct TestPlan {
    /// The runner's name, or `tests.command` for the configured command.
    pub runner: &'static str,
    /// Its words still hold [`REPORT`].
    task: Task,
    /// `None` for a command that is no known runner.
    selection: Option<TestSelection>,
    /// The folder of its suite, which for a Cargo workspace's member is above its own.
    suite_folder: RepoPath,
    /// Whether it runs all of its suite.
    is_whole: bool,
    /// Sentences on the tests that it leaves out.
    pub(super) warnings: Vec<String>,
}

impl TestPlan {
    /// The plan that runs a selection. Fails if its runner is not installed.
    pub(super) async fn of(snapshot: &Snapshot, selection: TestSelection) -> Result<Self> {
        let suite = &selection.suite;
        let runner = suite.runner;
        let program = programs::require(snapshot, &suite.folder, runner.program).await?;
        let env =
            runner.environment.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
        let mut all = shell_variables();
        for (name, mut value) in env.chain(suite.call.env.clone()) {
            if let Some(earlier) = all.get(&name).filter(|_| name == "PYTHONPATH") {
                value = [earlier.as_str(), &value].join(if cfg!(windows) { ";" } else { ":" });
            }
            all.insert(name, value);
        }
        let task = Task {
            words: vec![program],
            env: all,
            // Interrupted, pytest still reports the tests that have run.
            limit_signal: if runner.name == "pytest" { Signal::Int } else { Signal::Term },
            ..base_task(snapshot, runner.name, &suite.folder)
        };
        Ok(Self::selecting(task, selection))
    }

    /// The plan that runs these words of `tests.command`.
    pub(super) fn configured(snapshot: &Snapshot, words: Vec<String>, is_whole: bool) -> Self {
        let task = Task { words, ..base_task(snapshot, CONFIGURED, &RepoPath::default()) };
        let suite_folder = RepoPath::default();
        Self {
            runner: CONFIGURED,
            task,
            suite_folder,
            selection: None,
            is_whole,
            warnings: Vec::new(),
        }
    }

    /// The plan that runs the steps of a suite's `npm test` which start no known runner.
    pub(super) fn of_other_steps(snapshot: &Snapshot, suite: &Suite) -> Self {
        let words = SHELL.map(str::to_owned).into_iter().chain([suite.other_steps.join(" && ")]);
        let task = Task { words: words.collect(), ..base_task(snapshot, NPM_TEST, &suite.folder) };
        let suite_folder = suite.folder.clone();
        Self {
            runner: OTHER_STEPS,
            task,
            suite_folder,
            selection: None,
            is_whole: true,
            warnings: Vec::new(),
        }
    }

    /// The plan that runs a script by these words. Whoever may run the tests of its `suite` on an
    /// agent's edits may run it too.
    pub(super) fn of_script(
        snapshot: &Snapshot,
        words: Vec<String>,
        folder: &RepoPath,
        suite: Option<&Suite>,
    ) -> Self {
        let runner = suite.map_or(PLAIN_SCRIPT, |suite| suite.runner.name);
        let mut task = Task { words, ..base_task(snapshot, runner, folder) };
        if task.words.last().is_some_and(|script| script.to_lowercase().ends_with(".py")) {
            task.env.entry("PYTHONPATH".to_owned()).or_insert_with(|| ".".to_owned());
        }
        Self {
            runner: PLAIN_SCRIPT,
            task,
            suite_folder: folder.clone(),
            selection: None,
            is_whole: false,
            warnings: Vec::new(),
        }
    }

    fn selecting(mut task: Task, selection: TestSelection) -> Self {
        let runner = selection.suite.runner;
        let arguments = (runner.arguments)(&selection);
        let whole = TestSelection::whole(selection.suite.clone());
        let is_whole = arguments == (runner.arguments)(&whole);
        task.words.splice(1.., arguments);
        Self {
            runner: runner.name,
            suite_folder: task.folder.clone(),
            task,
            selection: Some(selection),
            is_whole,
            warnings: Vec::new(),
        }
    }

    /// The command as it is shown to a person who is asked to allow it.
    pub fn shown(&self) -> Task {
        self.task(Path::new("REPORT"))
    }

    /// The shell line with which a person runs the same tests from the repository's `root`.
    pub fn line_for_person(&self, root: &Path) -> String {
        let Task { words, folder, env, .. } = &self.task;
        let own = self.selection.as_ref().map_or(&[][..], |it| &it.suite.call.options);
        let is_for_reading = |word: &String| {
            self.selection.is_some()
                && (word.contains(REPORT) || FOR_READING.split_whitespace().any(|it| it == word))
                && !own.contains(word)
        };
        let program = match RepoPath::within(root, Path::new(&words[0])) {
            Ok(program) if Path::new(&words[0]).is_absolute() => match program.below(folder) {
                Some(below) => below.to_owned(),
                None => "../".repeat(folder.as_str().split('/').count()) + program.as_str(),
            },
            _ => words[0].clone(),
        };
        let arguments = words[1..].iter().filter(|word| !is_for_reading(word));
        let arguments = arguments.map(|word| quote(&word.replace(REPORT, "report.xml")));
        let mut env = env.clone();
        let is_python = self.selection.as_ref().is_some_and(|it| it.suite.runner.is_for_python())
            || words.iter().any(|word| word.to_lowercase().ends_with(".py"));
        if is_python && has_packages_in_src(&folder.under(root)) {
            let path = env.entry("PYTHONPATH".to_owned()).or_insert_with(|| ".".to_owned());
            path.push_str(if cfg!(windows) { ";src" } else { ":src" });
        }
        let inherited = shell_variables();
        let variables = env.iter().filter(|(name, value)| {
            inherited.get(*name) != Some(value) && !QUIETING_VARIABLES.contains(&name.as_str())
        });
        let variables = variables.map(|(name, value)| format!("{name}={}", quote(value)));
        let place = (!folder.as_str().is_empty())
            .then(|| format!("cd {} &&", quote(&format!("./{folder}"))));
        let all = place.into_iter().chain(variables).chain([quote(&program)]).chain(arguments);
        all.collect::<Vec<_>>().join(" ")
    }

    /// The folder of the package whose tests are run.
    pub fn package(&self) -> &RepoPath {
        &self.task.folder
    }

    /// The folder of the suite that its tests belong to.
    pub fn suite_folder(&self) -> &RepoPath {
        &self.suite_folder
    }

    /// The same run, as a part of the suite of the workspace in `folder`.
    pub(super) fn as_part_of(&self, folder: &RepoPath) -> Self {
        Self { suite_folder: folder.clone(), is_whole: false, ..self.clone() }
    }

    /// The same run, ended early if one test takes this long. That can be told only of runners that
    /// print something for each.
    #[must_use]
    pub fn with_limit_per_test(mut self, limit: Duration) -> Self {
        if ["pytest", DJANGO, UNITTEST, NODE, "mocha"].contains(&self.runner) {
            self.task.silence_limit = limit;
        }
        self
    }

    /// The same run with the option that makes its runner exit after the last test, if it has one. A
    /// test that fails seldom gets to close what it opened.
    #[must_use]
    pub fn exiting_at_end(&self) -> Self {
        let mut plan = self.clone();
        if let Some(option) = self.exit_option() {
            plan.task.words.retain(|word| word != option && word != "--no-exit");
            plan.task.words.insert(1, option.to_owned());
        }
        plan
    }

    /// The same run without that option, if `output` shows that the runner is too old to know it.
    pub fn without_unknown_option(&self, output: &str) -> Option<Self> {
        let option = self.exit_option().filter(|option| self.task.words[1] == *option)?;
        let is_refusal = |line: &str| {
            line.contains(option)
                && ["bad option", "unknown option"].iter().any(|it| line.contains(it))
        };
        let mut plan = self.clone();
        plan.task.words.remove(1);
        output.lines().any(is_refusal).then_some(plan)
    }

    fn exit_option(&self) -> Option<&'static str> {
        self.selection.as_ref()?.suite.runner.exit_option
    }

    /// Whether it runs one file with no runner, and goes by its exit code.
    pub fn is_plain_script(&self) -> bool {
        self.runner == PLAIN_SCRIPT
    }

    /// Whether it runs a project's own `test` script.
    pub fn is_script(&self) -> bool {
        self.selection.as_ref().is_some_and(|selection| selection.suite.runner.is_script())
    }

    /// Whether it runs all of its suite.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// The test files of its whole suite, as far as their names tell.
    pub fn suite_files(&self) -> &[RepoPath] {
        self.selection.as_ref().map_or(&[], |selection| &selection.suite.files)
    }

    /// Whether the two run tests of the same suite.
    pub fn has_suite_of(&self, other: &Self) -> bool {
        (self.runner, &self.suite_folder) == (other.runner, &other.suite_folder)
    }

    /// Whether it runs every test that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let names_them = match (self.scope(), other.scope()) {
            (Some(TestScope::Files(own)), Some(TestScope::Files(others))) => {
                others.iter().all(|file| own.contains(file))
            }
            _ => false,
        };
        let is_same =
            (&self.task.words, &self.task.folder) == (&other.task.words, &other.task.folder);
        self.has_suite_of(other) && (self.is_whole || is_same || names_them)
    }

    /// A smaller run that still has these failed tests, if the runner can be told of them.
    pub fn narrowed(&self, failures: &[&Test]) -> Option<Self> {
        let mut selection = self.selection.clone()?;
        let names = || failures.iter().map(|test| test.name.clone()).collect();
        let all = |is_named: fn(&Test) -> bool| failures.iter().all(|test| is_named(test));
        match self.runner {
            _ if failures.is_empty() || failures.len() > MOST_NAMED => return None,
            // A documentation test's name has spaces, at which rustdoc splits it.
            "cargo" if all(|test| !test.name.contains(' ')) => selection.names = names(),
            "go" if all(|test| split_go_name(&test.name).is_some()) => selection.names = names(),
            "cargo" | "go" => return None,
            _ => {
                let files = failures.iter().map(|test| test.origin.clone());
                let files: BTreeSet<_> = files.collect::<Option<_>>()?;
                selection.scope = TestScope::Files(Vec::from_iter(files));
            }
        }
        Some(Self::selecting(self.task.clone(), selection))
            .filter(|narrowed| narrowed.task.words != self.task.words)
    }

    /// The same run for another version of the code, without the files which that lacks. `None` if
    /// it has none of the tests.
    pub async fn adapted_to(&self, snapshot: &Snapshot) -> Result<Option<Self>> {
        let present: BTreeSet<_> = snapshot.files().await?.into_iter().collect();
        let has = |path: &RepoPath| present.iter().any(|file| file.below(path).is_some());
        let Some(mut selection) = self.selection.clone() else {
            let mut named = self.task.words.iter().filter_map(|word| word.strip_prefix("./"));
            let root = &snapshot.workspace().repository.root;
            let is_gone = |word| {
                RepoPath::new(word).is_ok_and(|path| !has(&path) && !path.under(root).exists())
            };
            return Ok((!named.any(is_gone)).then(|| self.clone()));
        };
        let had_files = !selection.suite.files.is_empty();
        selection.suite.files.retain(|file| present.contains(file));
        let has_tests = match &mut selection.scope {
            TestScope::Files(files) => {
                files.retain(|file| present.contains(file));
                !files.is_empty()
            }
            TestScope::Related(path) | TestScope::Folder(path) if !has(path) => {
                selection.scope = TestScope::Whole;
                true
            }
            _ => !had_files || !selection.suite.files.is_empty(),
        };
        let is_there = has_tests && has(&self.task.folder);
        Ok(is_there.then(|| Self::selecting(self.task.clone(), selection)))
    }

    /// The command to run, with our reporter written beside `report`, which is the file that the
    /// runner is to write its report to.
    pub fn prepare(&self, report: &Path) -> Result<Task> {
        let reporter = self.selection.as_ref().and_then(|it| it.suite.runner.reporter);
        if let Some((extension, source)) = reporter {
            std::fs::File::create_new(report.with_extension(extension))?
                .write_all(source.as_bytes())?;
        }
        Ok(self.task(report))
    }

    /// Reads the results from the file `report`, or else from what the command printed.
    pub fn read(
        &self,
        snapshot: &Snapshot,
        report: &Path,
        output: &TaskOutput,
    ) -> Result<TestReport> {
        let names_report = self.task.words.iter().any(|word| word.contains(REPORT));
        let results = match &self.selection {
            Some(selection) => selection.suite.runner.results,
            None if names_report => TestResults::Report(formats::junit),
            None => TestResults::ExitCode,
        };
        let as_they_came = written(&report.with_extension("lines"))?;
        let cases = match (results, as_they_came) {
            (TestResults::Reporter, Some(lines)) => formats::lines(&lines),
            (_, Some(lines)) if output.timed_out => formats::lines(&lines),
            (TestResults::Report(parse), _) => {
                parse(written(report)?.as_ref().unwrap_or(&output.stdout)).unwrap_or_default()
            }
            (TestResults::Stderr(parse), _) => parse(&output.stderr).unwrap_or_default(),
            (TestResults::Reporter | TestResults::ExitCode, _) => Vec::new(),
        };
        // A run that we ended did not crash.
        let cases = cases.into_iter().filter(|case| !output.timed_out || !case.is_broken_off());
        let tests = places::place_all(snapshot, output, &self.task.folder, cases);
        let wants_report = !matches!(results, TestResults::ExitCode);
        let mut report =
            TestReport::new(self.runner, self.task.folder.clone(), tests, output, wants_report);
        report.warnings.clone_from(&self.warnings);
        Ok(report)
    }

    fn scope(&self) -> Option<&TestScope> {
        self.selection.as_ref().map(|selection| &selection.scope)
    }

    fn task(&self, report: &Path) -> Task {
        let words =
            self.task.words.iter().map(|word| word.replace(REPORT, &report.to_string_lossy()));
        Task { words: words.collect(), ..self.task.clone() }
    }
}

/// Those of the user's variables that decide how tests are found and loaded.
pub fn shell_variables() -> BTreeMap<String, String> {
    let set = SHELL_VARIABLES
        .iter()
        .filter_map(|&name| Some((name.to_owned(), std::env::var(name).ok()?)));
    // An editor's debugger adds a file of its own to NODE_OPTIONS, which the sandbox hides.
    let is_usable = |(name, value): &(String, String)| {
        secrets::find(value).is_empty() && !(name == "NODE_OPTIONS" && value.contains('/'))
    };
    set.filter(is_usable).collect()
}

/// A word for a shell. An option's `=` needs no quotes, although `shlex` would add them.
fn quote(word: &str) -> String {
    let quoted = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    match word.split_once('=').filter(|_| word.starts_with('-')) {
        Some((option, value)) => format!("{}={}", quoted(option), quoted(value)),
        None => quoted(word),
    }
}

fn base_task(snapshot: &Snapshot, runner: &str, folder: &RepoPath) -> Task {
    Task {
        folder: folder.clone(),
        limit: Duration::from_secs(snapshot.workspace().limits.analyzer_seconds),
        env: shell_variables(),
        program_folders: programs::folders(snapshot, folder),
        identity: Some(identity(runner)),
        ..Task::default()
    }
}

/// The text of a file that the tests wrote. They could have left a link there, to a file that they
/// may not read.
fn written(file: &Path) -> Result<Option<String>> {
    let name = RepoPath::new(file.file_name().unwrap_or_default())?;
    let content = Content::on_disk(file.parent().unwrap_or(file), &name, REPORT_BYTES);
    Ok(content.text().map(|text| text.as_str().to_owned()))
}
