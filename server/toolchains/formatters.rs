//! The formatter that a project uses for a file. Each reads stdin and writes stdout, so that what
//! it changes is an edit like any other.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};

use crate::detect::markers::{self, Markers};
use crate::detect::{ProjectTool, programs};
use crate::linters::{PHPCS, RUFF};
use base::path::RepoPath;
use base::text::{Text, clip};
use base::tool_error::{ErrorCode, ToolError};
use exec::{Task, TaskOutput};
use repo::Snapshot;

/// The command that formats one file, and the reader of its output.
pub struct Formatting {
    formatter: &'static Formatter,
    /// The command without its input, which [`Self::task_for`] adds.
    pub task: Task,
}

/// A supported formatter: the files that it takes, the signs that a project uses it, and its
/// command.
struct Formatter {
    extensions: &'static str,
    markers: Markers,
    command: &'static str,
    /// The highest exit code that still comes with the formatted text.
    worst_success: i32,
}

/// Of two for one file, the first that the project uses is taken.
const FORMATTERS: [Formatter; 6] = [
    Formatter {
        extensions: "rs",
        markers: &[("Cargo.toml", "")],
        command: "rustfmt --edition {edition}",
        worst_success: 0,
    },
    Formatter { extensions: "go", markers: &[("go.mod", "")], command: "gofmt", worst_success: 0 },
    Formatter {
        extensions: "py pyi",
        markers: &[
            ("pyproject.toml", "black"),
            ("requirements-dev.txt", "black"),
            (".pre-commit-config.yaml", "black"),
        ],
        command: "black --quiet --stdin-filename {file} -",
        worst_success: 0,
    },
    Formatter {
        extensions: "py pyi",
        markers: RUFF,
        command: "ruff format --no-cache --force-exclude --stdin-filename {file}",
        worst_success: 0,
    },
    Formatter {
        extensions: "js jsx mjs cjs ts tsx mts cts vue css scss less json md yaml yml html",
        markers: &[
            ("package.json", "prettier"),
            (".prettierrc", ""),
            (".prettierrc.json", ""),
            (".prettierrc.yaml", ""),
            (".prettierrc.yml", ""),
            (".prettierrc.js", ""),
            (".prettierrc.cjs", ""),
            (".prettierrc.mjs", ""),
            ("prettier.config.js", ""),
            ("prettier.config.mjs", ""),
        ],
        command: "prettier --stdin-filepath {file}",
        worst_success: 0,
    },
    Formatter {
        extensions: "php",
        markers: PHPCS,
        command: "phpcbf -q --no-cache --stdin-path={file} -",
        worst_success: 2,
    },
];

/// Chooses the formatter for a file and builds its command. `None` if the project has none for it.
pub async fn plan(snapshot: &Snapshot, path: &RepoPath) -> Result<Option<Formatting>> {
    let parent = path.parent().unwrap_or_default();
    let extension = path.extension();
    for formatter in FORMATTERS.iter().filter(|formatter| formatter.takes(path)) {
        let Some(marker) = markers::find(snapshot, formatter.markers, &parent).await? else {
            continue;
        };
        // rustfmt looks for its settings from where it runs, and the others from the name given.
        let is_rust = extension == "rs";
        let folder = if is_rust { parent } else { marker.parent().unwrap_or_default() };
        let edition = if is_rust { edition(snapshot, &marker).await? } else { String::new() };
        let file = markers::argument(path, &folder).unwrap_or_default();
        let mut words: Vec<_> = formatter
            .command
            .split(' ')
            .map(|word| word.replace("{edition}", &edition).replace("{file}", &file))
            .collect();
        words[0] = programs::require(snapshot, &folder, &words[0]).await?;
        let limit = Duration::from_secs(snapshot.workspace().limits.analyzer_seconds);
        return Ok(Some(Formatting {
            formatter,
            task: Task {
                words,
                folder,
                limit,
                identity: Some(identity(formatter.name())),
                ..Task::default()
            },
        }));
    }
    Ok(None)
}

/// The formatters that the project uses, with where, and whether each is installed there.
pub async fn in_use(snapshot: &Snapshot) -> Result<Vec<ProjectTool>> {
    let files = snapshot.files().await?;
    let mut tools = Vec::new();
    for formatter in FORMATTERS.iter().filter(|it| files.iter().any(|file| it.takes(file))) {
        let is_marker =
            |file: &&RepoPath| formatter.markers.iter().any(|(name, _)| *name == file.file_name());
        let folders = files.iter().filter(is_marker).filter_map(RepoPath::parent);
        for folder in folders.collect::<BTreeSet<_>>() {
            let marker = markers::find(snapshot, formatter.markers, &folder).await?;
            if marker.and_then(|marker| marker.parent()).as_ref() == Some(&folder) {
                let name = formatter.name();
                let is_installed = programs::find(snapshot, &folder, name).await?.is_some();
                ProjectTool::add(&mut tools, name, identity, folder, is_installed);
            }
        }
    }
    Ok(tools)
}

/// The key under which trust in a formatter is stored.
pub fn identity(name: &str) -> String {
    format!("formatter/{name}")
}

impl Formatter {
    fn name(&self) -> &'static str {
        self.command.split(' ').next().unwrap_or_default()
    }

    fn takes(&self, file: &RepoPath) -> bool {
        let extension = file.extension();
        self.extensions.split(' ').any(|known| known == extension)
    }
}

impl Formatting {
    /// The name of the formatter's program.
    pub fn name(&self) -> &'static str {
        self.formatter.name()
    }

    /// The command that formats `text`.
    pub fn task_for(&self, text: &Text) -> Task {
        Task { stdin: text.as_str().to_owned(), ..self.task.clone() }
    }

    /// The formatted text, from the command's output. The file keeps its byte order mark and its
    /// line endings.
    pub fn result(&self, text: &Text, output: &TaskOutput) -> Result<Text> {
        let TaskOutput { exit_code, stdout, stderr, .. } = output;
        let has_lost_all = stdout.trim().is_empty() && !text.as_str().trim().is_empty();
        if exit_code.is_none_or(|code| code > self.formatter.worst_success) || has_lost_all {
            let said = anstream::adapter::strip_str(if stderr.trim().is_empty() {
                stdout
            } else {
                stderr
            })
            .to_string();
            let cause = if output.timed_out {
                "it took longer than `limits.analyzer_seconds`".into()
            } else {
                clip(said.trim(), 1_000)
            };
            bail!(ToolError::new(
                ErrorCode::CommandFailed,
                format!("{} failed: {cause}", self.name())
            ));
        }
        let formatted = stdout.replace("\r\n", "\n").replace('\n', text.line_ending(0));
        Ok(text.edited([(0..text.as_str().len(), formatted.as_str())]))
    }
}

/// The Rust edition of the crate with this manifest. On stdin, rustfmt cannot find it by itself.
async fn edition(snapshot: &Snapshot, manifest: &RepoPath) -> Result<String> {
    let candidates = markers::folders_above(manifest)
        .filter_map(|folder| markers::joined(&folder, "Cargo.toml"));
    let manifests = markers::read(snapshot, candidates.collect()).await?;
    let table = |text: &Text| text.as_str().parse::<toml::Table>().ok();
    let own = manifests
        .get(manifest)
        .and_then(|text| table(text)?.get("package")?.get("edition").cloned());
    let shared = || {
        manifests
            .values()
            .find_map(|text| table(text)?.get("workspace")?.get("package")?.get("edition").cloned())
    };
    let edition = if own.as_ref().is_some_and(toml::Value::is_table) { shared() } else { own };
    Ok(edition.as_ref().and_then(toml::Value::as_str).unwrap_or("2015").to_owned())
}
