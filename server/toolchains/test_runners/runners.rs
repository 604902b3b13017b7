//! What differs from one test runner to the next.

use super::arguments::{self, TestSelection};
use super::{formats, unittest};
use crate::detect::markers::Markers;
use base::path::RepoPath;

/// The runner's name that stands for the command in the settings.
pub const CONFIGURED: &str = "tests.command";
/// The name of Django's own test runner.
pub const DJANGO: &str = "django";
/// The name of Python's own test runner.
pub const UNITTEST: &str = "unittest";
/// The name of Node's own test runner.
pub const NODE: &str = "node";
/// The name of the runner that stands for a package's `test` script.
pub const NPM_TEST: &str = "npm test";
/// The name for the steps of that script which start no known runner.
pub const OTHER_STEPS: &str = "the rest of npm test";
/// The runner's name for a test that an interpreter runs by itself.
pub const PLAIN_SCRIPT: &str = "scripts for proofs";
const SCRIPTS: &str = "js jsx mjs cjs ts tsx mts cts vue svelte astro";
/// The files beside which a Python package's tests run.
pub const PYTHON_MANIFESTS: Markers = &[
    ("pytest.ini", ""),
    ("pyproject.toml", ""),
    ("tox.ini", ""),
    ("setup.cfg", ""),
    ("setup.py", ""),
];

/// A supported test runner: how to detect it, call it and read its report.
pub struct TestRunner {
    /// The runner's name.
    pub name: &'static str,
    /// The program that starts it.
    pub program: &'static str,
    /// The extensions of the files that it tests, with spaces between them. Empty for any file.
    pub extensions: &'static str,
    /// The files that show that a package uses it.
    pub markers: Markers,
    /// Whether a file is named as its tests are by default.
    pub is_test_file: fn(&RepoPath) -> bool,
    /// Builds its arguments.
    pub arguments: fn(&TestSelection) -> Vec<String>,
    /// The option that makes it exit after its last test, although a server or a timer is still open.
    pub exit_option: Option<&'static str>,
    /// The variables that its command gets.
    pub environment: &'static [(&'static str, &'static str)],
    /// Where its results are read from.
    pub results: TestResults,
    /// The extension and source of a reporter of ours, which writes each result as it comes.
    pub reporter: Option<(&'static str, &'static str)>,
}

/// Where a runner's results are.
#[derive(Clone, Copy)]
pub enum TestResults {
    /// In its report, or else its standard output.
    Report(formats::ReportParser),
    /// In its standard error.
    Stderr(formats::ReportParser),
    /// In what our reporter wrote.
    Reporter,
    /// Nowhere: its exit code is all that is known.
    ExitCode,
}

/// What the rows of [`RUNNERS`] start from.
const PLAIN: TestRunner = TestRunner {
    name: "",
    program: "",
    extensions: "",
    markers: &[],
    is_test_file: |_| false,
    arguments: |_| vec!["test".to_owned()],
    exit_option: None,
    environment: &[],
    results: TestResults::ExitCode,
    reporter: None,
};

/// The supported runners. Of two in one folder, the first is taken.
pub static RUNNERS: [TestRunner; 14] = [
    TestRunner {
        name: "cargo",
        program: "cargo",
        extensions: "rs",
        markers: &[("Cargo.toml", "")],
        arguments: arguments::cargo,
        environment: &[("RUST_BACKTRACE", "0")],
        results: TestResults::Report(formats::libtest),
        ..PLAIN
    },
    TestRunner {
        name: "go",
        program: "go",
        extensions: "go",
        markers: &[("go.mod", "")],
        arguments: arguments::go,
        results: TestResults::Report(formats::go),
        ..PLAIN
    },
    TestRunner {
        name: "pytest",
        program: "pytest",
        extensions: "py",
        markers: PYTHON_MANIFESTS,
        is_test_file: is_python_test,
        arguments: arguments::pytest,
        // The path that `python -m pytest` gives.
        environment: &[("PYTHONPATH", ".")],
        results: TestResults::Report(formats::junit),
        ..PLAIN
    },
    TestRunner {
        name: DJANGO,
        program: "python3",
        extensions: "py",
        markers: &[("manage.py", "django")],
        is_test_file: is_unittest_file,
        arguments: arguments::django,
        environment: &[("NO_COLOR", "1")],
        results: TestResults::Stderr(unittest::cases),
        ..PLAIN
    },
    TestRunner {
        name: UNITTEST,
        program: "python3",
        extensions: "py",
        markers: PYTHON_MANIFESTS,
        is_test_file: is_unittest_file,
        arguments: arguments::unittest,
        environment: &[("NO_COLOR", "1")],
        results: TestResults::Stderr(unittest::cases),
        ..PLAIN
    },
    TestRunner {
        name: "pest",
        program: "pest",
        extensions: "php",
        markers: &[("composer.json", "pestphp")],
        is_test_file: is_php_test,
        arguments: arguments::phpunit,
        results: TestResults::Report(formats::junit),
        ..PLAIN
    },
    TestRunner {
        name: "phpunit",
        program: "phpunit",
        extensions: "php",
        markers: &[
            ("phpunit.xml", ""),
            ("phpunit.xml.dist", ""),
            ("phpunit.dist.xml", ""),
            ("composer.json", "phpunit"),
        ],
        is_test_file: is_php_test,
        arguments: arguments::phpunit,
        results: TestResults::Report(formats::junit),
        ..PLAIN
    },
    TestRunner {
        name: "vitest",
        program: "vitest",
        extensions: SCRIPTS,
        markers: &[
            ("package.json", "vitest"),
            ("vitest.config.ts", ""),
            ("vitest.config.mts", ""),
            ("vitest.config.js", ""),
            ("vitest.config.mjs", ""),
        ],
        is_test_file: is_script_test,
        arguments: arguments::vitest,
        results: TestResults::Report(formats::jest),
        reporter: Some(("mjs", include_str!("reporters/vitest.mjs"))),
        ..PLAIN
    },
    TestRunner {
        name: "jest",
        program: "jest",
        extensions: SCRIPTS,
        markers: &[
            ("package.json", "jest"),
            ("jest.config.js", ""),
            ("jest.config.ts", ""),
            ("jest.config.mjs", ""),
            ("jest.config.cjs", ""),
            ("jest.config.json", ""),
        ],
        is_test_file: is_script_test,
        arguments: arguments::jest,
        exit_option: Some("--forceExit"),
        results: TestResults::Report(formats::jest),
        reporter: Some(("cjs", include_str!("reporters/jest.cjs"))),
        ..PLAIN
    },
    TestRunner {
        name: "mocha",
        program: "mocha",
        extensions: SCRIPTS,
        markers: &[
            ("package.json", "mocha"),
            (".mocharc.js", ""),
            (".mocharc.cjs", ""),
            (".mocharc.json", ""),
            (".mocharc.jsonc", ""),
            (".mocharc.yml", ""),
            (".mocharc.yaml", ""),
        ],
        is_test_file: |file| is_script_test(file) || is_in_test_folder(file),
        arguments: arguments::mocha,
        exit_option: Some("--exit"),
        results: TestResults::Reporter,
        reporter: Some(("cjs", include_str!("reporters/mocha.cjs"))),
        ..PLAIN
    },
    TestRunner {
        name: NODE,
        program: "node",
        extensions: SCRIPTS,
        markers: &[("package.json", "")],
        is_test_file: |file| is_script_test(file) || is_in_test_folder(file),
        arguments: arguments::node,
        exit_option: Some("--test-force-exit"),
        results: TestResults::Reporter,
        reporter: Some(("mjs", include_str!("reporters/node.mjs"))),
        ..PLAIN
    },
    TestRunner {
        name: NPM_TEST,
        program: "npm",
        extensions: SCRIPTS,
        markers: &[("package.json", "")],
        // Some scripts wait for changes unless they are told that nobody is there.
        environment: &[("CI", "true"), ("npm_config_update_notifier", "false")],
        ..PLAIN
    },
    TestRunner {
        name: "composer test",
        program: "composer",
        extensions: "php",
        markers: &[("composer.json", "")],
        // As root, Composer would stop rather than load a plugin.
        arguments: |_| ["--no-interaction", "--no-plugins", "test"].map(str::to_owned).into(),
        ..PLAIN
    },
    TestRunner {
        name: "make test",
        program: "make",
        markers: &[("GNUmakefile", ""), ("makefile", ""), ("Makefile", "")],
        ..PLAIN
    },
];

impl TestRunner {
    /// The runner with this name, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        RUNNERS.iter().find(|runner| runner.name.eq_ignore_ascii_case(name))
    }

    /// Whether it runs Python's tests.
    pub fn is_for_python(&self) -> bool {
        self.extensions == "py"
    }

    /// Whether it runs the tests of JavaScript and its kin.
    pub fn is_for_javascript(&self) -> bool {
        self.extensions == SCRIPTS
    }

    /// Whether it is a project's own `test` script, of which only the exit code is known.
    pub fn is_script(&self) -> bool {
        matches!(self.results, TestResults::ExitCode)
    }

    /// Whether the file is in a language that it tests.
    pub fn takes(&self, file: &RepoPath) -> bool {
        let extension = file.extension();
        self.extensions.is_empty() || self.extensions.split(' ').any(|known| known == extension)
    }
}

/// Whether a file is named as a module that unittest discovers, or that pytest would.
pub fn is_unittest_file(file: &RepoPath) -> bool {
    is_python_test(file) || (file.file_name().starts_with("test") && file.extension() == "py")
}

fn is_python_test(file: &RepoPath) -> bool {
    file.file_name().strip_suffix(".py").is_some_and(|stem| {
        ["test", "tests"].contains(&stem) || stem.starts_with("test_") || stem.ends_with("_test")
    })
}

/// Whether a file is named as a test in JavaScript or its kin.
pub fn is_script_test(file: &RepoPath) -> bool {
    let stem = file.file_name().rsplit_once('.').map_or("", |(stem, _)| stem);
    let last = stem.rsplit(['.', '-', '_']).next().unwrap_or_default();
    is_script(file)
        && (["test", "spec"].contains(&last)
            || stem.starts_with("test-")
            || file.folders().any(|folder| folder == "__tests__"))
}

fn is_in_test_folder(file: &RepoPath) -> bool {
    is_script(file) && file.folders().any(|folder| ["test", "tests"].contains(&folder))
}

fn is_script(file: &RepoPath) -> bool {
    ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"].contains(&file.extension().as_str())
}

fn is_php_test(file: &RepoPath) -> bool {
    file.file_name().ends_with("Test.php")
}
