//! What differs from one analyzer to the next.

use std::sync::LazyLock;

use anyhow::Result;

use super::formats::{self, AnalyzerDiagnostic, ColumnUnit};
use super::targets::{self, AnalyzerTarget};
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
    /// Reads its standard output.
    pub parse: fn(&str) -> Result<Vec<AnalyzerDiagnostic>>,
    /// What its columns count, unless its output says.
    pub unit: ColumnUnit,
}

/// The analyzers that need no entry in the settings.
pub static BUILT_IN: LazyLock<[Analyzer; 6]> = LazyLock::new(|| {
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
            markers: &[("tsconfig.json", "")],
            configuration: globs(
                "*tsconfig*.json **/{tsconfig,typescript-config,config-typescript}/*.json",
            ),
            manifests: globs("tsconfig*.json package.json"),
            widen: super::typescript::projects,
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
        };
        analyzers.push(Analyzer {
            // Permission for one command must not pass to another under the same name.
            identity: format!("{name} {}", base::store::digest(command.iter().map(String::as_str))),
            files: Globs::new(files)?,
            command: command.clone(),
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
        parse,
        unit: ColumnUnit::Characters,
    }
}

fn globs(patterns: &str) -> Globs {
    Globs::new(patterns.split_whitespace()).expect("the table's globs are valid")
}
