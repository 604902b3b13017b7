//! What differs from one test runner to the next.

use anyhow::{Result, bail};

use super::{formats, unittest};
use crate::detect::markers::{self, Markers};
use base::path::RepoPath;
use base::tool_error::{ErrorCode, ToolError};

/// Stands for the file that a runner writes its report to.
pub const REPORT: &str = "{junit}";
pub const CONFIGURED: &str = "tests.command";
pub const DJANGO: &str = "django";
const SCRIPTS: &str = "js jsx mjs cjs ts tsx mts cts vue svelte";

pub struct TestRunner {
    /// Also its program's, unless that is Python.
    pub name: &'static str,
    pub extensions: &'static str,
    pub markers: Markers,
    pub arguments: fn(&TestSelection) -> Vec<String>,
    pub environment: &'static [(&'static str, &'static str)],
    pub parse: formats::ReportParser,
}

pub struct TestSelection<'a> {
    /// From the package's folder; empty for all of it.
    pub path: &'a str,
    pub is_file: bool,
    pub filter: Option<&'a str>,
    pub options: Vec<String>,
}

/// Of two in one folder, the first is taken.
pub static RUNNERS: [TestRunner; 8] = [
    TestRunner {
        name: "cargo",
        extensions: "rs",
        markers: &[("Cargo.toml", "")],
        arguments: cargo,
        environment: &[("RUST_BACKTRACE", "0")],
        parse: formats::libtest,
    },
    TestRunner {
        name: "go",
        extensions: "go",
        markers: &[("go.mod", "")],
        arguments: go,
        environment: &[],
        parse: formats::go,
    },
    TestRunner {
        name: "pytest",
        extensions: "py",
        markers: &[
            ("pytest.ini", ""),
            ("pyproject.toml", ""),
            ("tox.ini", ""),
            ("setup.cfg", ""),
            ("setup.py", ""),
        ],
        arguments: pytest,
        // The path that `python -m pytest` gives. Bytecode goes stale if an edit keeps a file's size and second.
        environment: &[("PYTHONPATH", "."), ("PYTHONDONTWRITEBYTECODE", "1")],
        parse: formats::junit,
    },
    TestRunner {
        name: DJANGO,
        extensions: "py",
        markers: &[("manage.py", "django")],
        arguments: django,
        environment: &[("PYTHONDONTWRITEBYTECODE", "1"), ("NO_COLOR", "1")],
        parse: unittest::cases,
    },
    TestRunner {
        name: "pest",
        extensions: "php",
        markers: &[("composer.json", "pestphp")],
        arguments: phpunit,
        environment: &[],
        parse: formats::junit,
    },
    TestRunner {
        name: "phpunit",
        extensions: "php",
        markers: &[
            ("phpunit.xml", ""),
            ("phpunit.xml.dist", ""),
            ("phpunit.dist.xml", ""),
            ("composer.json", "phpunit"),
        ],
        arguments: phpunit,
        environment: &[],
        parse: formats::junit,
    },
    TestRunner {
        name: "vitest",
        extensions: SCRIPTS,
        markers: &[
            ("package.json", "vitest"),
            ("vitest.config.ts", ""),
            ("vitest.config.mts", ""),
            ("vitest.config.js", ""),
            ("vitest.config.mjs", ""),
        ],
        arguments: vitest,
        environment: &[],
        parse: formats::jest,
    },
    TestRunner {
        name: "jest",
        extensions: SCRIPTS,
        markers: &[
            ("package.json", "jest"),
            ("jest.config.js", ""),
            ("jest.config.ts", ""),
            ("jest.config.mjs", ""),
            ("jest.config.cjs", ""),
            ("jest.config.json", ""),
        ],
        arguments: jest,
        environment: &[],
        parse: formats::jest,
    },
];

/// A word that holds `{path}` or `{filter}` is left out when there is none.
pub fn configured(
    command: &[String],
    path: &RepoPath,
    filter: Option<&str>,
) -> Result<Vec<String>> {
    let path = markers::argument(path, &RepoPath::default()).filter(|it| it != "./");
    if filter.is_some_and(|it| {
        it.starts_with('-') || !command.iter().any(|word| word.contains("{filter}"))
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

pub fn is_python_test(name: &str) -> bool {
    name.strip_suffix(".py").is_some_and(|stem| {
        ["test", "tests"].contains(&stem) || stem.starts_with("test_") || stem.ends_with("_test")
    })
}

/// Tests of a source file may be anywhere in its crate, so only a test target narrows the run.
fn cargo(selection: &TestSelection) -> Vec<String> {
    let mut words =
        [words("test --no-fail-fast --color=never"), selection.options.clone()].concat();
    let target = selection
        .path
        .strip_prefix("tests/")
        .and_then(|rest| rest.strip_suffix("/main.rs").or(rest.strip_suffix(".rs")));
    words.extend(target.filter(|name| !name.contains('/')).map(|name| format!("--test={name}")));
    words.extend(selection.filter.into_iter().flat_map(|it| ["--", "--", it].map(str::to_owned)));
    words
}

fn go(selection: &TestSelection) -> Vec<String> {
    let mut words = words("test -json -fullpath");
    let test = selection.filter.map(|name| name.find(".Test").map_or(name, |at| &name[at + 1..]));
    words.extend(pattern("-run", test));
    words.push(match (selection.is_file, selection.path) {
        (true, path) => format!("./{}", path.rsplit_once('/').map_or("", |(folder, _)| folder)),
        (false, "") => "./...".to_owned(),
        (false, folder) => format!("./{folder}/..."),
    });
    words
}

fn pytest(selection: &TestSelection) -> Vec<String> {
    // The older kind of report names each test's file.
    let mut words = words(
        "-q --color=no -p no:cacheprovider --maxfail=0 --continue-on-collection-errors -o junit_family=xunit1 --junitxml={junit}",
    );
    words
        .extend(selection.without_class().into_iter().flat_map(|it| ["-k", it].map(str::to_owned)));
    let name = selection.path.rsplit('/').next().unwrap_or_default();
    words.extend(selection.argument().filter(|_| !selection.is_file || is_python_test(name)));
    words
}

fn django(selection: &TestSelection) -> Vec<String> {
    let mut words = words("manage.py test --noinput --no-color --verbosity=2 --buffer");
    words.extend(selection.without_class().map(|name| format!("-k={name}")));
    let name = selection.path.rsplit('/').next().unwrap_or_default();
    words.extend(
        selection.argument().filter(|_| !selection.is_file || is_python_test(name)).map(label),
    );
    words
}

/// Django takes a folder by its path, but a file only as a module.
pub fn label(path: String) -> String {
    let module =
        path.strip_suffix(".py").map(|it| it.trim_start_matches(['.', '/', '-']).replace('/', "."));
    module.unwrap_or(path)
}

fn phpunit(selection: &TestSelection) -> Vec<String> {
    let mut words = words("--colors=never --do-not-cache-result --log-junit={junit}");
    words.extend(pattern("--filter", selection.without_class()));
    words.extend(selection.argument().filter(|it| !selection.is_file || it.ends_with("Test.php")));
    words
}

fn vitest(selection: &TestSelection) -> Vec<String> {
    let mut words = words(if selection.is_file { "related --run" } else { "run" });
    words.extend(self::words("--reporter=dot --reporter=json --outputFile.json={junit}"));
    words.extend(
        selection.options.iter().cloned().chain(pattern("--testNamePattern", selection.filter)),
    );
    words.extend(selection.argument());
    words
}

fn jest(selection: &TestSelection) -> Vec<String> {
    let mut words = words("--ci --coverage=false --watchman=false --json --outputFile={junit}");
    words.extend(
        selection.options.iter().cloned().chain(pattern("--testNamePattern", selection.filter)),
    );
    if selection.is_file {
        words.extend(["--findRelatedTests".to_owned()].into_iter().chain(selection.argument()));
    } else if !selection.path.is_empty() {
        words.push(format!("/{}/", literally(selection.path)));
    }
    words
}

impl TestSelection<'_> {
    fn argument(&self) -> Option<String> {
        (!self.path.is_empty()).then(|| format!("./{}", self.path))
    }

    /// A JUnit report puts the class before a test's name.
    fn without_class(&self) -> Option<&str> {
        self.filter.map(|name| {
            name.split('[').next().and_then(|it| it.rfind('.')).map_or(name, |at| &name[at + 1..])
        })
    }
}

impl TestRunner {
    pub fn is_for_python(&self) -> bool {
        self.extensions == "py"
    }

    pub fn takes(&self, file: &RepoPath) -> bool {
        let extension = file.extension();
        self.extensions.split(' ').any(|it| it == extension)
    }
}

fn pattern(option: &str, text: Option<&str>) -> Option<String> {
    text.map(|text| format!("{option}={}", literally(text)))
}

/// A pattern that Go, PHP and JavaScript all read as this text.
fn literally(text: &str) -> String {
    text.chars()
        .flat_map(|it| r"\.+*?()|[]{}^$".contains(it).then_some('\\').into_iter().chain([it]))
        .collect()
}

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}
