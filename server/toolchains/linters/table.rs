//! What differs from one analyzer to the next.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;

use super::formats::{self, AnalyzerDiagnostic, ColumnUnit};
use super::targets::{self, AnalyzerTarget};
use super::{go, python, typescript};
use crate::detect::markers::{Manifests, Markers};
use base::config::{CustomAnalyzer, ReportFormat};
use base::finding::Source;
use base::path::Globs;

/// In a command, the placeholder for the files to analyze.
pub const FILES: &str = CustomAnalyzer::FILES;
/// In a command, the placeholder for the configuration file.
pub const CONFIG: &str = "{config}";
/// In a command or its environment, the placeholder for a path where the tool may keep its cache.
pub const SCRATCH: &str = "{scratch}";
/// In a command, the placeholder for the options of its target.
pub const OPTIONS: &str = "{options}";
/// In an environment, the placeholder for the folders that a dependant imports changed code from.
pub const IMPORTS: &str = "{imports}";

/// What keeps Go from trying to download a module.
const GO_OFFLINE: (&str, &str) = ("GOPROXY", "off");
/// With the whole copy on its path, Python would take the project's modules for a tool's own, and
/// mypy would take them for installed ones, whose errors it hides.
const PYTHON_PATH: (&str, &str) = ("PYTHONPATH", IMPORTS);

/// The files that show that a project uses ruff, which formats as well.
pub const RUFF: Markers = &[
    ("ruff.toml", ""),
    (".ruff.toml", ""),
    ("pyproject.toml", "ruff"),
    ("requirements.txt", "ruff"),
    ("requirements-dev.txt", "ruff"),
    (".pre-commit-config.yaml", "ruff"),
];
/// The files that show that a project uses phpcs, which formats as well.
pub const PHPCS: Markers =
    &[(".phpcs.xml", ""), ("phpcs.xml", ""), (".phpcs.xml.dist", ""), ("phpcs.xml.dist", "")];

/// A linter or type checker: when it applies, how it is run, and how its output is read.
#[derive(Clone)]
pub struct Analyzer {
    /// Its name in settings and findings.
    pub name: String,
    /// The key under which permission to run it is remembered.
    pub identity: String,
    /// The files whose change makes it run.
    pub files: Globs,
    /// The files that show that a folder uses it. With none, it runs at the root.
    pub markers: Markers,
    /// The files that configure it, besides its markers and what those load.
    pub configuration: Globs,
    /// Further files that `widen` reads, wherever they are.
    pub manifests: Globs,
    /// Turns the nearest folder that uses it into every target that has to be analyzed.
    pub widen: fn(&Manifests, AnalyzerTarget) -> Vec<AnalyzerTarget>,
    /// Its program and arguments, with placeholders.
    pub command: Vec<String>,
    /// The environment variables that it is given.
    pub environment: &'static [(&'static str, &'static str)],
    /// What a launcher says when the tool behind it is missing.
    pub not_installed: &'static [&'static str],
    /// What it fails with where there is nothing to analyze.
    pub no_files: Option<&'static str>,
    /// The option that tells it of the project's own Python, if it needs that.
    pub python_option: Option<&'static str>,
    /// Whether it builds the dependencies, which is too costly to do in a second checkout.
    pub builds: bool,
    /// The highest exit code that it gives for mere findings. A higher one needs an error that
    /// stopped it.
    pub last_exit_code: i32,
    /// How long after its start the checkout must stay as it is, for its own cache to see a change.
    pub shortest_run: Duration,
    /// Whether its report may be on standard error too.
    pub reads_stderr: bool,
    /// Reads its report.
    pub parse: fn(&str) -> Result<Vec<AnalyzerDiagnostic>>,
    /// The format that the settings give, for a custom analyzer.
    pub format: Option<ReportFormat>,
    /// What its columns count, unless its output says.
    pub unit: ColumnUnit,
}

/// The analyzers that need no entry in the settings.
pub static BUILT_IN: LazyLock<[Analyzer; 11]> = LazyLock::new(|| {
    [
        Analyzer {
            markers: &[("Cargo.toml", "")],
            configuration: globs(
                "clippy.toml .clippy.toml .cargo rust-toolchain rust-toolchain.toml",
            ),
            widen: targets::cargo_workspace,
            // Its own build folder leaves the user's alone, which other flags would invalidate.
            environment: &[
                ("CARGO_TARGET_DIR", SCRATCH),
                ("CARGO_BUILD_BUILD_DIR", SCRATCH),
                ("RUSTUP_AUTO_INSTALL", "0"),
            ],
            builds: true,
            not_installed: &["no such command: `clippy`", "'cargo-clippy' is not installed"],
            // A denied lint would keep the crates that depend on its crate from being checked.
            ..row(
                "clippy",
                "*.rs Cargo.toml",
                "cargo clippy --workspace --all-targets --keep-going --offline --quiet \
                 --message-format=json -- --cap-lints=warn",
                formats::cargo,
            )
        },
        Analyzer {
            markers: RUFF,
            ..row(
                "ruff",
                "*.py *.pyi *.ipynb",
                "ruff check --no-fix --no-fix-only --no-cache --force-exclude --output-format=json {files}",
                formats::ruff,
            )
        },
        Analyzer {
            markers: python::MYPY,
            manifests: globs("*.py *.pyi mypy.ini .mypy.ini pyproject.toml setup.cfg"),
            widen: python::mypy_projects,
            environment: &[PYTHON_PATH],
            python_option: Some("--python-executable"),
            last_exit_code: 1,
            // It takes a file for unchanged if that has the same size and the same second.
            shortest_run: Duration::from_secs(1),
            unit: ColumnUnit::Unknown,
            ..row(
                "mypy",
                "*.py *.pyi",
                "mypy --config-file {config} --cache-dir {scratch} {options} --no-pretty --no-color-output \
                 --no-error-summary --hide-error-context --show-error-codes --show-column-numbers \
                 --show-error-end {files}",
                formats::mypy,
            )
        },
        Analyzer {
            markers: python::PYRIGHT,
            manifests: globs("*.py *.pyi pyrightconfig.json pyproject.toml"),
            widen: python::pyright_projects,
            environment: &[PYTHON_PATH],
            python_option: Some("--pythonpath"),
            // It reports on the code even if it cannot read its configuration.
            last_exit_code: 1,
            unit: ColumnUnit::Utf16AndMark,
            ..row(
                "pyright",
                "*.py *.pyi",
                "pyright --outputjson --project {config} {options}",
                formats::pyright,
            )
        },
        Analyzer {
            markers: &[
                ("eslint.config.js", ""),
                ("eslint.config.mjs", ""),
                ("eslint.config.cjs", ""),
                ("eslint.config.ts", ""),
                ("eslint.config.mts", ""),
                ("eslint.config.cts", ""),
                (".eslintrc", ""),
                (".eslintrc.js", ""),
                (".eslintrc.cjs", ""),
                (".eslintrc.json", ""),
                (".eslintrc.yml", ""),
                (".eslintrc.yaml", ""),
                ("package.json", "eslintConfig"),
            ],
            // A workspace's own packages of rules are loaded by name, not by path.
            configuration: globs(
                ".eslintignore eslint-suppressions.json *eslint-config* *eslint-plugin* config-eslint \
                 .prettierrc* prettier.config.* .editorconfig",
            ),
            unit: ColumnUnit::Utf16,
            ..row(
                "eslint",
                "*.js *.jsx *.mjs *.cjs *.ts *.tsx *.mts *.cts *.vue *.svelte",
                "eslint --format=json {files}",
                formats::eslint,
            )
        },
        Analyzer {
            markers: &[
                ("biome.json", ""),
                ("biome.jsonc", ""),
                (".biome.json", ""),
                (".biome.jsonc", ""),
            ],
            configuration: globs("*.grit *biome-config*"),
            unit: ColumnUnit::CharactersAndMark,
            // The copy is no git repository, and the files that it is given are not ignored.
            ..row(
                "biome",
                "*.js *.jsx *.mjs *.cjs *.ts *.tsx *.mts *.cts *.vue *.svelte *.astro *.css *.graphql *.gql",
                "biome lint --reporter=github --max-diagnostics=none --no-errors-on-unmatched \
                 --vcs-enabled=false --vcs-use-ignore-file=false {files}",
                formats::biome,
            )
        },
        Analyzer {
            markers: &[("tsconfig.json", "")],
            configuration: globs(
                "*tsconfig*.json **/{tsconfig,typescript-config,config-typescript}/*.json",
            ),
            manifests: globs("tsconfig*.json package.json"),
            widen: typescript::projects,
            unit: ColumnUnit::Utf16,
            // Only the pretty form shows where an error ends.
            ..row(
                "tsc",
                "*.ts *.tsx *.mts *.cts",
                "tsc --project {config} --noEmit --pretty --incremental --tsBuildInfoFile {scratch}",
                formats::tsc,
            )
        },
        Analyzer {
            markers: &[("go.mod", "")],
            manifests: globs("go.mod go.work"),
            widen: go::vetted_modules,
            last_exit_code: 0,
            no_files: Some("no packages to vet"),
            environment: &[GO_OFFLINE],
            reads_stderr: true,
            unit: ColumnUnit::Bytes,
            ..row("go-vet", "*.go go.mod", "go vet -json {options} ./...", formats::go_vet)
        },
        Analyzer {
            markers: &[
                (".golangci.json", ""),
                (".golangci.toml", ""),
                (".golangci.yaml", ""),
                (".golangci.yml", ""),
            ],
            manifests: globs("go.mod go.work"),
            widen: go::linted_modules,
            last_exit_code: 1,
            environment: &[GO_OFFLINE, ("GOLANGCI_LINT_CACHE", SCRATCH)],
            reads_stderr: true,
            unit: ColumnUnit::Bytes,
            // Its own ways to shorten a report would make the two sides differ by chance.
            ..row(
                "golangci-lint",
                "*.go",
                "golangci-lint run {options} --path-prefix= --fix=false --new=false --new-from-rev= \
                 --new-from-patch= --max-issues-per-linter=0 --max-same-issues=0 --uniq-by-line=false \
                 --issues-exit-code=1 --allow-parallel-runners --timeout=24h ./...",
                formats::golangci_lint,
            )
        },
        Analyzer {
            markers: &[
                (".phpstan.neon", ""),
                ("phpstan.neon", ""),
                (".phpstan.neon.dist", ""),
                ("phpstan.neon.dist", ""),
                (".phpstan.dist.neon", ""),
                ("phpstan.dist.neon", ""),
            ],
            configuration: globs("phpstan*.neon* phpstan-baseline.php"),
            widen: targets::phpstan_paths,
            ..row(
                "phpstan",
                "*.php",
                "phpstan analyse --no-progress --no-interaction --memory-limit=-1 --error-format=json {files}",
                formats::phpstan,
            )
        },
        Analyzer {
            markers: PHPCS,
            configuration: globs("ruleset.xml CodeSniffer.conf"),
            widen: targets::phpcs_files,
            unit: ColumnUnit::Cells,
            ..row(
                "phpcs",
                "*.php",
                "phpcs -q --no-cache --no-colors --report=checkstyle {files}",
                formats::phpcs,
            )
        },
    ]
});

/// The built-in analyzers and the custom ones. One that is named later takes the place of an
/// earlier one with the same name.
pub fn with_custom(custom: &[CustomAnalyzer]) -> Result<Vec<Analyzer>> {
    let mut analyzers = BUILT_IN.to_vec();
    for CustomAnalyzer { name, command, format, files } in custom {
        let name = name.to_lowercase();
        analyzers.retain(|known| known.name != name);
        let parse = match format {
            ReportFormat::Sarif => formats::sarif,
            ReportFormat::Checkstyle => formats::checkstyle,
            ReportFormat::Lines => formats::lines,
        };
        analyzers.push(Analyzer {
            // Permission for one command must not pass to another under the same name.
            identity: format!("{name} {}", base::store::digest(command.iter().map(String::as_str))),
            files: Globs::new(files)?,
            command: command.clone(),
            reads_stderr: matches!(format, ReportFormat::Lines),
            format: Some(*format),
            ..row(&name, "", "", parse)
        });
    }
    Ok(analyzers)
}

impl Analyzer {
    /// The source of its findings, such as `analyzer/ruff`.
    pub fn source(&self) -> Source {
        Source::Analyzer(self.name.clone())
    }
}

fn row(
    name: &str,
    files: &str,
    command: &str,
    parse: fn(&str) -> Result<Vec<AnalyzerDiagnostic>>,
) -> Analyzer {
    Analyzer {
        name: name.to_owned(),
        identity: name.to_owned(),
        files: globs(files),
        markers: &[],
        configuration: Globs::default(),
        manifests: Globs::default(),
        widen: |_, target| vec![target],
        command: command.split_whitespace().map(str::to_owned).collect(),
        environment: &[],
        not_installed: &[],
        no_files: None,
        python_option: None,
        builds: false,
        shortest_run: Duration::ZERO,
        last_exit_code: i32::MAX,
        reads_stderr: false,
        format: None,
        parse,
        unit: ColumnUnit::Characters,
    }
}

fn globs(patterns: &str) -> Globs {
    Globs::new(patterns.split_whitespace()).expect("the table's globs are valid")
}
