//! The arguments that make each runner run a selection of tests, and write a report.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::suite::Suite;
use crate::detect::markers;
use base::path::RepoPath;
use base::tool_error::{ErrorCode, ToolError};

/// Stands for the file that a runner writes its report to. Our reporter has that name and an
/// extension.
pub const REPORT: &str = "{junit}";

/// The arguments that serve only our reading of a run, besides those that name the report.
pub const FOR_READING: &str = "--no-fail-fast --color=never -json -fullpath -q --color=no -p \
    no:cacheprovider --maxfail=0 --continue-on-collection-errors -o junit_family=xunit1 --no-color \
    --verbosity=2 --verbose --buffer --colors=never --do-not-cache-result --reporter=dot \
    --reporter=json --reporters=default --ci --watchman=false --json --no-bail";

/// The tests that a runner's arguments are to select.
#[derive(Clone)]
pub struct TestSelection {
    /// The suite that they belong to.
    pub suite: Suite,
    /// Which part of it.
    pub scope: TestScope,
    /// Part of a test's name.
    pub filter: Option<String>,
    /// The full names of the only tests to run, for runners that do not go by files.
    pub names: Vec<String>,
}

/// A part of a suite.
#[derive(Clone, PartialEq)]
pub enum TestScope {
    /// All of it.
    Whole,
    /// The tests in a folder.
    Folder(RepoPath),
    /// The tests that the runner itself finds for a file.
    Related(RepoPath),
    /// These test files.
    Files(Vec<RepoPath>),
}

/// Fills in the words of `tests.command`. A word that holds `{path}` or `{filter}` is left out when
/// there is none.
pub fn configured(
    command: &[String],
    path: &RepoPath,
    filter: Option<&str>,
) -> Result<Vec<String>> {
    let path = markers::argument(path, &RepoPath::default()).filter(|argument| argument != "./");
    if filter.is_some_and(|filter| {
        filter.starts_with('-') || !command.iter().any(|word| word.contains("{filter}"))
    }) {
        bail!(ToolError::new(
            ErrorCode::InvalidArgument,
            "`tests.command` has no `{filter}`, or the filter starts with `-`"
        ));
    }
    let fill = |word: &String| match (word.contains("{path}"), word.contains("{filter}")) {
        (true, _) => Some(word.replace("{path}", path.as_ref()?)),
        (_, true) => Some(word.replace("{filter}", filter?)),
        _ => Some(word.clone()),
    };
    Ok(command.iter().filter_map(fill).collect())
}

/// Cargo's arguments. Tests of a source file may be anywhere in its crate, so only a test target
/// narrows the run.
pub fn cargo(selection: &TestSelection) -> Vec<String> {
    let mut words = words("test --no-fail-fast --color=never");
    if let TestScope::Related(file) = &selection.scope {
        let target = file
            .below(&selection.suite.folder)
            .and_then(|path| path.strip_prefix("tests/"))
            .and_then(|rest| rest.strip_suffix("/main.rs").or(rest.strip_suffix(".rs")));
        words
            .extend(target.filter(|name| !name.contains('/')).map(|name| format!("--test={name}")));
    } else {
        words.extend(selection.suite.call.options.clone());
    }
    if let Some(filter) = &selection.filter {
        words.extend(["--", "--", filter].map(str::to_owned));
    } else if !selection.names.is_empty() {
        words.extend(self::words("-- --exact --").into_iter().chain(selection.names.clone()));
    }
    words
}

/// Go's arguments.
pub fn go(selection: &TestSelection) -> Vec<String> {
    let mut words = words("test -json -fullpath");
    let named: Vec<_> = selection.names.iter().filter_map(|name| split_go_name(name)).collect();
    if !named.is_empty() {
        let tests: BTreeSet<_> = named.iter().map(|(_, test)| literally(test)).collect();
        let packages: BTreeSet<_> =
            named.iter().map(|(package, _)| (*package).to_owned()).collect();
        // Go would answer a repeat from its cache.
        words.push("-count=1".to_owned());
        words.push(format!("-run=^({})$", Vec::from_iter(tests).join("|")));
        words.extend(packages);
        return words;
    }
    let filter = selection.filter.as_deref();
    words.extend(pattern(
        "-run",
        filter.map(|name| name.find(".Test").map_or(name, |at| &name[at + 1..])),
    ));
    let below =
        |path: &RepoPath| path.below(&selection.suite.folder).unwrap_or_default().to_owned();
    words.push(match &selection.scope {
        TestScope::Related(file) => format!("./{}", below(&file.parent().unwrap_or_default())),
        TestScope::Folder(folder) => format!("./{}/...", below(folder)),
        TestScope::Whole | TestScope::Files(_) => "./...".to_owned(),
    });
    words
}

/// The package and the top-level test in a Go test's full name.
pub fn split_go_name(name: &str) -> Option<(&str, &str)> {
    let at = [".Test", ".Example", ".Fuzz"].iter().filter_map(|start| name.find(start)).min()?;
    Some((&name[..at], name[at + 1..].split('/').next()?)).filter(|_| !name.starts_with('-'))
}

/// pytest's arguments.
pub fn pytest(selection: &TestSelection) -> Vec<String> {
    // The older kind of report names each test's file.
    let mut words = words(
        "-q --color=no -p no:cacheprovider --maxfail=0 --continue-on-collection-errors -o junit_family=xunit1 --junitxml={junit}",
    );
    words.extend(
        selection.without_class().into_iter().flat_map(|name| ["-k", name].map(str::to_owned)),
    );
    words.extend(selection.paths());
    words
}

/// Django's arguments. It takes a folder by its path, but a file only as a module.
pub fn django(selection: &TestSelection) -> Vec<String> {
    let mut words = words("manage.py test --noinput --no-color --verbosity=2 --buffer");
    words.extend(selection.without_class().map(|name| format!("-k={name}")));
    words.extend(selection.paths().into_iter().map(module));
    words
}

/// unittest's arguments. Its own discovery would miss a folder that is no package.
pub fn unittest(selection: &TestSelection) -> Vec<String> {
    let mut words = words("-m unittest --verbose --buffer");
    words.extend(selection.without_class().map(|name| format!("-k={name}")));
    words.extend(selection.files().into_iter().map(module));
    words
}

/// The arguments of PHPUnit and Pest.
pub fn phpunit(selection: &TestSelection) -> Vec<String> {
    let mut words = words("--colors=never --do-not-cache-result --log-junit={junit}");
    words.extend(pattern("--filter", selection.without_class()));
    // PHPUnit 9 takes one path.
    words.extend(Some(selection.paths()).filter(|paths| paths.len() == 1).unwrap_or_default());
    words
}

/// Vitest's arguments.
pub fn vitest(selection: &TestSelection) -> Vec<String> {
    let is_related = matches!(selection.scope, TestScope::Related(_));
    let mut words = words(if is_related { "related --run" } else { "run" });
    words.extend(selection.suite.call.options.clone());
    words.extend(self::words(
        "--reporter=dot --reporter=json --reporter={junit}.mjs --outputFile.json={junit}",
    ));
    words.extend(pattern("--testNamePattern", selection.filter.as_deref()));
    words.extend(selection.paths());
    words
}

/// Jest's arguments.
pub fn jest(selection: &TestSelection) -> Vec<String> {
    let mut words = selection.suite.call.options.clone();
    words.extend(self::words(
        "--reporters=default --reporters={junit}.cjs --ci --coverage=false --watchman=false --json --outputFile={junit}",
    ));
    words.extend(pattern("--testNamePattern", selection.filter.as_deref()));
    match &selection.scope {
        TestScope::Folder(folder) => {
            let below = folder.below(&selection.suite.folder).unwrap_or_default();
            words.push(format!("/{}/", literally(below)));
            return words;
        }
        TestScope::Related(_) => words.push("--findRelatedTests".to_owned()),
        TestScope::Files(_) => words.push("--runTestsByPath".to_owned()),
        TestScope::Whole => {}
    }
    words.extend(selection.paths());
    words
}

/// Mocha's arguments.
pub fn mocha(selection: &TestSelection) -> Vec<String> {
    let mut words = selection.suite.call.options.clone();
    words.extend(self::words("--no-bail --no-color --reporter={junit}.cjs"));
    words.extend(selection.filter.iter().map(|filter| format!("--fgrep={filter}")));
    let is_whole = selection.scope == TestScope::Whole;
    words.extend(if is_whole { selection.paths() } else { selection.files() });
    words
}

/// The arguments of `node --test`. Unless the package's script is that, Node is told which files
/// to run, since it would take helpers for tests.
pub fn node(selection: &TestSelection) -> Vec<String> {
    let Suite { call, .. } = &selection.suite;
    let mut words = self::words("--test --test-reporter={junit}.mjs");
    words.extend(pattern("--test-name-pattern", selection.filter.as_deref()));
    words.extend(call.options.clone());
    // Before Node 21, only the shell expands a pattern.
    let is_scripted = !call.runner.is_empty() && !call.patterns.concat().contains('*');
    let is_whole = selection.scope == TestScope::Whole;
    words.extend(if is_scripted && is_whole { selection.paths() } else { selection.files() });
    words
}

impl TestSelection {
    /// All the tests of a suite.
    pub fn whole(suite: Suite) -> Self {
        Self { suite, scope: TestScope::Whole, filter: None, names: Vec::new() }
    }

    /// The paths in the scope, or for a whole suite what its script names.
    fn paths(&self) -> Vec<String> {
        let paths = match &self.scope {
            TestScope::Whole => return self.suite.call.patterns.clone(),
            TestScope::Folder(path) | TestScope::Related(path) => std::slice::from_ref(path),
            TestScope::Files(files) => files,
        };
        paths.iter().filter_map(|path| markers::argument(path, &self.suite.folder)).collect()
    }

    /// Each test file in the scope.
    fn files(&self) -> Vec<String> {
        let within = match &self.scope {
            TestScope::Whole => &self.suite.folder,
            TestScope::Folder(folder) => folder,
            TestScope::Related(_) | TestScope::Files(_) => return self.paths(),
        };
        let files = self.suite.files.iter().filter(|file| file.below(within).is_some());
        files.filter_map(|file| markers::argument(file, &self.suite.folder)).collect()
    }

    /// The filter without the class that a JUnit report puts before a test's name.
    fn without_class(&self) -> Option<&str> {
        self.filter.as_deref().map(|name| {
            name.split('[')
                .next()
                .and_then(|before| before.rfind('.'))
                .map_or(name, |at| &name[at + 1..])
        })
    }
}

/// The name of the Python module in a file. A folder stays as it is.
fn module(path: String) -> String {
    let module = path
        .strip_suffix(".py")
        .map(|stem| stem.trim_start_matches(['.', '/', '-']).replace('/', "."));
    module.unwrap_or(path)
}

fn pattern(option: &str, text: Option<&str>) -> Option<String> {
    text.map(|text| format!("{option}={}", literally(text)))
}

/// A pattern that Go, PHP and JavaScript all read as this text.
fn literally(text: &str) -> String {
    text.chars()
        .flat_map(|character| {
            r"\.+*?()|[]{}^$".contains(character).then_some('\\').into_iter().chain([character])
        })
        .collect()
}

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}
