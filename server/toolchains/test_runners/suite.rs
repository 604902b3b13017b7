//! The test suites that are set up in one folder.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use regex::bytes::Regex;
use serde_json::Value;

use super::npm_script::{NpmScript, RunnerCall};
use super::runners::{
    DJANGO, NODE, NPM_TEST, RUNNERS, TestRunner, UNITTEST, is_script_test, is_unittest_file,
};
use crate::detect::{markers, programs};
use base::path::{Globs, RepoPath};
use repo::Snapshot;

/// With one of these, a Python project uses pytest, whatever its tests look like.
const SIGNS_OF_PYTEST: markers::Markers = &[
    ("pytest.ini", ""),
    ("conftest.py", ""),
    ("pyproject.toml", "pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "pytest"),
];

static NEEDS_PYTEST: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?m)^(?:(?:import|from) pytest\b|(?:async )?def test|class Test\w*(?:\(\))?:)")
});
static USES_UNITTEST: LazyLock<Regex> = LazyLock::new(|| regex(r"\bunittest\b|TestCase\b"));
static USES_NODE_TEST: LazyLock<Regex> = LazyLock::new(|| regex(r#"["']node:test["']"#));
static MAKES_TEST: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^test *:(?:[^=]|$)"));

/// The tests that one runner has in one package.
#[derive(Clone)]
pub struct Suite {
    /// The runner.
    pub runner: &'static TestRunner,
    /// The package's folder, in which the runner starts.
    pub folder: RepoPath,
    /// The variables, options and patterns that the package gives to the runner.
    pub call: RunnerCall,
    /// Its test files, as far as their names tell.
    pub files: Vec<RepoPath>,
    /// Whether the package's script builds something first, which the runner alone would not.
    pub needs_build: bool,
    /// The steps of the package's script that start no known runner, or one a second time.
    pub other_steps: Vec<String>,
    /// Whether its settings name tests that `files` may lack, such as doctests.
    pub has_other_tests: bool,
}

/// The files of a repository, in which suites are looked for.
pub struct SuiteFinder<'a> {
    /// The code.
    pub snapshot: &'a Snapshot,
    /// All of its files.
    pub files: Vec<RepoPath>,
}

impl<'a> SuiteFinder<'a> {
    /// Lists the snapshot's files.
    pub async fn new(snapshot: &'a Snapshot) -> Result<Self> {
        Ok(Self { snapshot, files: snapshot.files().await? })
    }

    /// The suites of the package in `folder`, the likeliest first and its own scripts last. The
    /// root needs no manifest to have Python's or Node's.
    pub async fn suites_in(&self, folder: &RepoPath) -> Result<Vec<Suite>> {
        let script = NpmScript::of(&self.text(folder, "package.json").await?);
        let mut suites = Vec::new();
        for runner in &RUNNERS {
            let call = script.as_ref().and_then(|script| script.call_of(runner.name)).cloned();
            let needs_no_manifest =
                folder.as_str().is_empty() && ["pytest", UNITTEST, NODE].contains(&runner.name);
            if !needs_no_manifest && !self.has_marker(runner, folder).await? {
                continue;
            }
            let script = script.as_ref().filter(|_| runner.is_for_javascript());
            let mut suite = Suite {
                runner,
                folder: folder.clone(),
                call: call.unwrap_or_default(),
                files: self.test_files(runner, folder),
                needs_build: script.is_some_and(|script| script.builds_first),
                other_steps: script
                    .filter(|_| !runner.is_script())
                    .map(|script| script.other_steps.clone())
                    .unwrap_or_default(),
                has_other_tests: false,
            };
            if self.complete(&mut suite, script).await? {
                suites.push(suite);
            }
        }
        // What a script starts comes before what is merely among the dependencies.
        suites.sort_by_key(|suite| {
            (suite.runner.is_script(), suite.runner.is_for_javascript() && !suite.is_scripted())
        });
        Ok(suites)
    }

    /// The text of a file in `folder`. Empty if there is none.
    pub async fn text(&self, folder: &RepoPath, name: &str) -> Result<String> {
        let paths = Vec::from_iter(markers::joined(folder, name));
        let texts = markers::read(self.snapshot, paths).await?;
        Ok(texts.values().map(|text| text.as_str()).collect())
    }

    /// The folders that have a manifest or settings of any runner, and the root.
    pub fn packages(&self) -> BTreeSet<RepoPath> {
        let is_marker = |file: &&RepoPath| {
            let mut markers = RUNNERS.iter().flat_map(|runner| runner.markers);
            markers.any(|(name, _)| *name == file.file_name())
        };
        let folders = self.files.iter().filter(is_marker).filter_map(RepoPath::parent);
        folders.chain([RepoPath::default()]).collect()
    }

    async fn has_marker(&self, runner: &TestRunner, folder: &RepoPath) -> Result<bool> {
        let paths = runner.markers.iter().filter_map(|(name, _)| markers::joined(folder, name));
        let texts = markers::read(self.snapshot, paths.collect()).await?;
        Ok(markers::nearest(runner.markers, folder, |path| texts.get(path).cloned()).is_some())
    }

    fn test_files(&self, runner: &TestRunner, folder: &RepoPath) -> Vec<RepoPath> {
        let files = self.files.iter().filter(|file| file.below(folder).is_some());
        files.filter(|file| (runner.is_test_file)(file)).cloned().collect()
    }

    /// Adds what is particular to the suite's runner, and says whether the package really uses it.
    async fn complete(&self, suite: &mut Suite, script: Option<&NpmScript>) -> Result<bool> {
        let folder = &suite.folder.clone();
        let starts_another = script.is_some_and(|script| !script.calls.is_empty());
        Ok(match suite.runner.name {
            "cargo" => {
                let is_workspace = self.is_cargo_workspace(folder).await?;
                suite.call.options.extend(is_workspace.then(|| "--workspace".to_owned()));
                true
            }
            "pytest" | DJANGO | UNITTEST => {
                suite.call.env.extend(self.unittest_path(suite));
                for (name, _) in
                    suite.runner.markers.iter().filter(|_| suite.runner.name == "pytest")
                {
                    let settings = self.text(folder, name).await?;
                    suite.has_other_tests |=
                        ["--doctest", "python_files"].iter().any(|it| settings.contains(it));
                }
                true
            }
            "mocha" | NODE if suite.is_scripted() => {
                self.keep_named_files(suite)?;
                true
            }
            // A name such as `tap-mocha-reporter` is a sign of a runner only if that is installed.
            "mocha" | "jest" | "vitest" if script.is_some() && !suite.is_scripted() => {
                let name = suite.runner.name;
                let has_settings = markers::find(self.snapshot, &suite.runner.markers[1..], folder);
                has_settings.await?.is_some()
                    || self.text(folder, "package.json").await?.contains(&format!("\"{name}\""))
                    || programs::find(self.snapshot, folder, name).await?.is_some()
            }
            NODE => {
                self.keep_node_tests(suite, script.is_some()).await?;
                !starts_another && !suite.files.is_empty()
            }
            NPM_TEST => script.is_some(),
            "composer test" => {
                let manifest = self.text(folder, "composer.json").await?;
                !serde_json::from_str::<Value>(&manifest).unwrap_or_default()["scripts"]["test"]
                    .is_null()
            }
            "make test" => {
                let mut has_target = false;
                for (name, _) in suite.runner.markers {
                    has_target |= MAKES_TEST.is_match(self.text(folder, name).await?.as_bytes());
                }
                has_target
            }
            _ => true,
        })
    }

    /// Whether the manifest in `folder` is the root of a Cargo workspace.
    pub async fn is_cargo_workspace(&self, folder: &RepoPath) -> Result<bool> {
        let manifest = self.text(folder, "Cargo.toml").await?.parse::<toml::Table>();
        Ok(manifest.is_ok_and(|manifest| manifest.contains_key("workspace")))
    }

    /// Which of Python's runners the tests of the package in `folder` are written for. `near` is
    /// where pytest's settings are looked for from.
    pub async fn python_runner(&self, folder: &RepoPath, near: &RepoPath) -> Result<&'static str> {
        if markers::find(self.snapshot, SIGNS_OF_PYTEST, near).await?.is_some() {
            return Ok("pytest");
        } else if markers::find(self.snapshot, &[("manage.py", "django")], near).await?.is_some() {
            return Ok(DJANGO);
        }
        let files = self.files.iter().filter(|file| file.below(folder).is_some());
        let tests =
            files.filter(|file| is_unittest_file(file) || file.file_name() == "conftest.py");
        let tests: Vec<_> = tests.cloned().collect();
        let has_fixtures = tests.iter().any(|file| file.file_name() == "conftest.py");
        let look = |code: &[u8]| Some((NEEDS_PYTEST.is_match(code), USES_UNITTEST.is_match(code)));
        let kinds = self.snapshot.scan(tests, look).await?;
        let needs_pytest = has_fixtures || kinds.iter().any(|(_, (needs_pytest, _))| *needs_pytest);
        let uses_unittest = kinds.iter().any(|(_, (_, uses_unittest))| *uses_unittest);
        Ok(if uses_unittest && !needs_pytest { UNITTEST } else { "pytest" })
    }

    /// The `PYTHONPATH` under which tests in a folder that is no package find the modules beside
    /// them, as they do under `unittest discover -s`.
    fn unittest_path(&self, suite: &Suite) -> Option<(String, String)> {
        let is_package = |folder: &RepoPath| {
            markers::joined(folder, "__init__.py").is_some_and(|init| self.files.contains(&init))
        };
        let folders: BTreeSet<_> = suite.files.iter().filter_map(RepoPath::parent).collect();
        let loose =
            folders.iter().filter(|folder| suite.runner.name == UNITTEST && !is_package(folder));
        let path =
            std::env::join_paths(loose.filter_map(|it| markers::argument(it, &suite.folder)));
        let path = path.ok().filter(|path| !path.is_empty())?;
        Some(("PYTHONPATH".to_owned(), path.to_string_lossy().into_owned()))
    }

    /// Narrows the suite's files to those that its script's patterns name, if it has any.
    fn keep_named_files(&self, suite: &mut Suite) -> Result<()> {
        let patterns = suite.call.patterns.iter().filter(|pattern| !pattern.starts_with('!'));
        let globs = Globs::new(patterns.map(|it| format!("/{}", it.trim_start_matches("./"))))?;
        if !globs.is_empty() {
            let is_named = |file: &&RepoPath| {
                suite.runner.takes(file)
                    && file.below(&suite.folder).is_some_and(|path| globs.matches(path))
            };
            suite.files = self.files.iter().filter(is_named).cloned().collect();
        }
        Ok(())
    }

    /// Narrows the suite's files to the package's own that use `node:test`, without their helpers.
    /// A package's script may compile TypeScript in a way of its own, so then none is left.
    async fn keep_node_tests(&self, suite: &mut Suite, has_script: bool) -> Result<()> {
        let manifests = self.files.iter().filter(|file| file.file_name() == "package.json");
        let mut inner: Vec<_> = manifests.filter_map(RepoPath::parent).collect();
        inner.retain(|folder| *folder != suite.folder && folder.below(&suite.folder).is_some());
        suite.files.retain(|file| !inner.iter().any(|folder| file.below(folder).is_some()));
        let look = |code: &[u8]| USES_NODE_TEST.is_match(code).then_some(());
        let users = self.snapshot.scan(suite.files.clone(), look).await?;
        let users: Vec<_> = users.into_iter().map(|(file, ())| file).collect();
        if users.iter().any(is_script_test) {
            // One that only calls a helper's tests does not name the module itself.
            suite.files.retain(is_script_test);
        } else {
            suite.files = users;
        }
        if has_script && suite.files.iter().any(|file| !file.extension().ends_with("js")) {
            suite.files.clear();
        }
        Ok(())
    }
}

impl Suite {
    /// Whether it is a Python suite with no test. Any Python project is taken to have a suite.
    pub fn is_empty(&self) -> bool {
        self.runner.is_for_python() && self.files.is_empty() && !self.has_other_tests
    }

    /// Whether the package's `test` script starts this runner.
    pub fn is_scripted(&self) -> bool {
        !self.call.runner.is_empty()
    }

    /// Whether the two are the same runner in the same package.
    pub fn is(&self, other: &Self) -> bool {
        (self.runner.name, &self.folder) == (other.runner.name, &other.folder)
    }
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}
