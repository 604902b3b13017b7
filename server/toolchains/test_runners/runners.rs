//! What differs from one test runner to the next.

use anyhow::{Result, bail};

use super::{formats, unittest};
use crate::detect::markers::{self, Markers};
use base::path::RepoPath;
use base::tool_error::{ErrorCode, ToolError};

/// Stands for the file that a runner writes its report to.
pub const REPORT: &str = "{junit}";
/// The runner's name that stands for the command in the settings.
pub const CONFIGURED: &str = "tests.command";
/// The name of Django's own test runner.
pub const DJANGO: &str = "django";
const SCRIPTS: &str = "js jsx mjs cjs ts tsx mts cts vue svelte";

/// A supported test runner: how to detect it, call it and read its report.
pub struct TestRunner {
    /// The runner's name, which is also its program's unless that is Python.
    pub name: &'static str,
    /// The extensions of the files that it tests, with spaces between them.
    pub extensions: &'static str,
    /// The files that show that a package uses it.
    pub markers: Markers,
    /// Builds its arguments.
    pub arguments: fn(&TestSelection) -> Vec<String>,
    /// The variables that its command gets.
    pub environment: &'static [(&'static str, &'static str)],
    /// Reads its report.
    pub parse: formats::ReportParser,
}

/// The tests that a runner's arguments are to select.
pub struct TestSelection<'a> {
    /// A path from the package's folder; empty for all of it.
    pub path: &'a str,
    /// Whether `path` is a file, and not a folder.
    pub is_file: bool,
    /// Part of a test's name.
    pub filter: Option<&'a str>,
    /// The options that the package's manifest adds.
    pub options: Vec<String>,
}

/// The supported runners. Of two in one folder, the first is taken.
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
        // The path that `python -m pytest` gives. Bytecode goes stale if an edit keeps a file's
        // size and second.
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

/// Whether a file's name is that of a Python test module.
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
    words.extend(
        selection.filter.into_iter().flat_map(|filter| ["--", "--", filter].map(str::to_owned)),
    );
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
    words.extend(
        selection.without_class().into_iter().flat_map(|name| ["-k", name].map(str::to_owned)),
    );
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

/// Turns a path into a test label for Django, which takes a folder by its path, but a file only as
/// a module.
pub fn label(path: String) -> String {
    let module = path
        .strip_suffix(".py")
        .map(|stem| stem.trim_start_matches(['.', '/', '-']).replace('/', "."));
    module.unwrap_or(path)
}

fn phpunit(selection: &TestSelection) -> Vec<String> {
    let mut words = words("--colors=never --do-not-cache-result --log-junit={junit}");
    words.extend(pattern("--filter", selection.without_class()));
    words.extend(
        selection.argument().filter(|path| !selection.is_file || path.ends_with("Test.php")),
    );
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

    /// The filter without the class that a JUnit report puts before a test's name.
    fn without_class(&self) -> Option<&str> {
        self.filter.map(|name| {
            name.split('[')
                .next()
                .and_then(|before| before.rfind('.'))
                .map_or(name, |at| &name[at + 1..])
        })
    }
}

impl TestRunner {
    /// Whether it runs Python's tests.
    pub fn is_for_python(&self) -> bool {
        self.extensions == "py"
    }

    /// Whether the file is in a language that it tests.
    pub fn takes(&self, file: &RepoPath) -> bool {
        let extension = file.extension();
        self.extensions.split(' ').any(|known| known == extension)
    }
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
