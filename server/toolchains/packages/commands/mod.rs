//! The fixed commands of each manager.

mod pip;
mod python;
mod uv;

use std::path::Path;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{PackageManager, PackageSpec, Project, invalid, read_text, settings};
use crate::detect::programs::first_word;
use base::path::canonical_parent;
use base::secrets::redact;
use base::text::printable;
use base::tool_error::{ErrorCode, ToolError};
use exec::{CommandRunner, PackageManagerEnv, Task, TaskOutput};
use repo::Snapshot;

/// A flag outranks the repository's settings. Those could also name the `git` to run, or make the
/// Node.js that prepares a git dependency load a file; and npm 10 runs `prepare` regardless.
const NPM_WITHOUT_SCRIPTS: &str =
    "--ignore-scripts --git=git --script-shell=false --node-options=--no-deprecation";
const PNPM_WITHOUT_SCRIPTS: &str = "--config.ignore-scripts=true --config.ignore-pnpmfile=true";
/// Otherwise it would fetch and run whichever pnpm the repository names.
const PNPM: &str = "--config.manage-package-manager-versions=false \
    --config.store-dir={cache}/secondlook-store --config.cache-dir={cache}/pnpm";
const PNPM_CHANGING: &str = "--reporter=append-only --config.confirm-modules-purge=false \
                             --config.ignore-workspace-root-check=true";

const OTHER_STORE: &str = "node_modules now comes from the sandbox's store, so the user must run \
                           `pnpm install` before their own next `pnpm add`.";

const BUILDS_ARE_OFF: &str = "\nBuilds are off, so a release with no wheel is not found. A person \
    can allow them: with `upgrade --scripts`, or the tool's `scripts`.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PackageAction {
    List,
    Outdated,
    Why,
    Audit,
    Install,
    Add,
    Update,
    Remove,
}

pub struct PackageRequest<'a> {
    pub action: PackageAction,
    pub packages: &'a [PackageSpec],
    /// The packages that are added or removed are for development only.
    pub is_dev: bool,
    /// Manifests and lock files change, and nothing is installed.
    pub is_on_paper: bool,
}

/// Makes the commands for one project.
pub struct PackageCommands<'a> {
    pub project: &'a Project,
    pub snapshot: &'a Snapshot,
    pub(super) runtime: &'a CommandRunner,
    supplies: PackageManagerEnv,
    runs_scripts: bool,
}

/// Commands to run in order, until one fails.
#[derive(Default)]
pub struct PackageSteps {
    pub tasks: Vec<Task>,
    /// What they leave undone.
    pub notes: Vec<String>,
}

impl PackageAction {
    pub fn is_change(self) -> bool {
        matches!(self, Self::Install | Self::Add | Self::Update | Self::Remove)
    }
}

impl<'a> PackageRequest<'a> {
    pub fn to(action: PackageAction, packages: &'a [PackageSpec]) -> Self {
        Self { action, packages, is_dev: false, is_on_paper: false }
    }

    fn check(&self, manager: PackageManager) -> Result<(), ToolError> {
        self.packages.iter().try_for_each(|it| it.check(manager))?;
        let has_version = self.packages.iter().any(|it| it.version.is_some());
        Err(invalid(match (self.action, self.packages.len()) {
            (PackageAction::Add | PackageAction::Remove, 0) => "name the `packages`",
            (PackageAction::Why, 0 | 2..) => "`why` takes one package",
            (PackageAction::Install, 1..) => "`install` takes no packages; use `add`",
            (PackageAction::List | PackageAction::Audit, 1..) => "this action takes no packages",
            (action, _) if has_version && action != PackageAction::Add => {
                "only `add` takes versions"
            }
            _ => return Ok(()),
        }))
    }
}

impl<'a> PackageCommands<'a> {
    /// `runs_scripts` lets the project's and the packages' own code run.
    pub async fn new(
        snapshot: &'a Snapshot,
        runtime: &'a CommandRunner,
        project: &'a Project,
        runs_scripts: bool,
    ) -> Result<Self> {
        let runs_scripts = runs_scripts && project.manager != PackageManager::Cargo;
        let supplies = settings::supplies(snapshot, runtime, project, runs_scripts).await?;
        Ok(Self { project, snapshot, runtime, supplies, runs_scripts })
    }

    pub fn runs_scripts(&self) -> bool {
        self.runs_scripts
    }

    pub async fn steps(&self, order: &PackageRequest<'_>) -> Result<PackageSteps> {
        let manager = self.project.manager;
        order.check(manager)?;
        let names: Vec<_> = order.packages.iter().map(|it| it.word(manager)).collect();
        if manager.is_python() {
            self.check_python().await?;
        }
        let lines = match manager {
            PackageManager::Pip => return self.pip(order, &names).await,
            PackageManager::Npm | PackageManager::Pnpm => self.node(order),
            PackageManager::Composer => self.composer(order),
            PackageManager::Cargo => cargo(order),
            PackageManager::Uv => return self.uv(order, &names),
        };
        if lines.is_empty() {
            bail!(invalid(format!("this action is not supported for {}", manager.name())));
        }
        let uses_network = !matches!(order.action, PackageAction::List | PackageAction::Why);
        let tasks = lines.iter().map(|line| self.task(line, &names, uses_network));
        let moves_store = manager == PackageManager::Pnpm
            && order.action.is_change()
            && !order.is_on_paper
            && self.has_other_store();
        let notes = Vec::from_iter(moves_store.then(|| OTHER_STORE.to_owned()));
        Ok(PackageSteps { tasks: tasks.collect::<Result<_>>()?, notes })
    }

    /// `line` is our own words. One that holds `NAME` is repeated for each of `names`.
    pub(super) fn task(&self, line: &str, names: &[String], uses_network: bool) -> Result<Task> {
        let manager = self.project.manager;
        let (program, options) = match (manager, self.runs_scripts) {
            (PackageManager::Npm, false) => ("npm", NPM_WITHOUT_SCRIPTS.to_owned()),
            (PackageManager::Npm, true) => {
                ("npm", "--ignore-scripts=false --foreground-scripts".to_owned())
            }
            (PackageManager::Pnpm, false) => ("pnpm", format!("{PNPM_WITHOUT_SCRIPTS} {PNPM}")),
            (PackageManager::Pnpm, true) => {
                ("pnpm", format!("--config.ignore-scripts=false {PNPM}"))
            }
            (PackageManager::Composer, false) => {
                ("composer", "-n --no-scripts --no-plugins".to_owned())
            }
            (PackageManager::Composer, true) => ("composer", "-n".to_owned()),
            (PackageManager::Cargo, _) => {
                ("cargo", "--manifest-path={folder}/Cargo.toml".to_owned())
            }
            (PackageManager::Uv, _) => ("uv", String::new()),
            (PackageManager::Pip, _) => {
                (if cfg!(windows) { "python" } else { "python3" }, String::new())
            }
        };
        let mut words = vec![self.program(program)?];
        for word in line.split_whitespace().chain(options.split_whitespace()) {
            if word.contains("NAME") {
                words.extend(names.iter().map(|name| word.replace("NAME", name)));
            } else {
                words.push(word.to_owned());
            }
        }
        let supplies = Some(PackageManagerEnv { uses_network, ..self.supplies.clone() });
        Ok(Task { words, folder: self.project.folder.clone(), supplies, ..Task::default() })
    }

    /// As [`printed`], for a command that may have been kept from building.
    pub fn printed(&self, finished: &TaskOutput, bytes: usize) -> String {
        let lacks_wheel = self.project.manager.is_python()
            && !self.runs_scripts
            && finished.exit_code != Some(0)
            && python::NO_WHEEL.iter().any(|it| finished.stderr.contains(it));
        printed(finished, bytes) + if lacks_wheel { BUILDS_ARE_OFF } else { "" }
    }

    pub(super) fn root(&self) -> &Path {
        &self.snapshot.workspace().repository.root
    }

    /// From PATH, and never the repository's own.
    fn program(&self, name: &str) -> Result<String> {
        let mut all = which::which_all(name).into_iter().flatten();
        let found = all.find(|it| !canonical_parent(it).starts_with(self.root()));
        let absent =
            || ToolError::new(ErrorCode::NotFound, format!("{name} is not on PATH; install it"));
        Ok(first_word(&found.ok_or_else(absent)?))
    }

    fn node(&self, order: &PackageRequest<'_>) -> Vec<String> {
        let is_pnpm = self.project.manager == PackageManager::Pnpm;
        let line = match order.action {
            PackageAction::List => "list --depth=0",
            PackageAction::Why => "why NAME",
            PackageAction::Audit => "audit",
            PackageAction::Install => "install",
            PackageAction::Add if order.is_dev => "add --save-dev NAME",
            PackageAction::Add => "add NAME",
            PackageAction::Update => "update NAME",
            PackageAction::Remove => "remove NAME",
            PackageAction::Outdated => return Vec::new(),
        };
        let options = match (order.action.is_change(), is_pnpm, order.is_on_paper) {
            (true, true, true) => format!("--lockfile-only {PNPM_CHANGING}"),
            (true, true, false) => PNPM_CHANGING.to_owned(),
            (true, false, true) => "--package-lock-only".to_owned(),
            _ => String::new(),
        };
        let mut lines = vec![format!("{line} {options}")];
        let modules = self.project.top.under(self.root()).join("node_modules");
        if !order.action.is_change() || order.is_on_paper || !modules.exists() {
            return lines;
        }
        // pnpm adds nothing to a folder that it filled from another store, such as the user's.
        if is_pnpm && order.action != PackageAction::Install && self.has_other_store() {
            lines.insert(0, format!("install {options}"));
        }
        // What is installed already had its scripts skipped.
        lines.extend(
            (self.runs_scripts && order.action == PackageAction::Install).then(|| "rebuild".into()),
        );
        lines
    }

    fn has_other_store(&self) -> bool {
        let state = read_text(&self.project.top.under(self.root()), "node_modules/.modules.yaml");
        state.is_some_and(|it| !it.as_str().contains("secondlook-store"))
    }

    fn composer(&self, order: &PackageRequest<'_>) -> Vec<String> {
        let has_lock = self.project.has_lock(self.root());
        let line = match order.action {
            PackageAction::List if has_lock => "show --direct --locked",
            PackageAction::List => "show --direct",
            PackageAction::Why => "why NAME",
            PackageAction::Audit => "audit --locked",
            PackageAction::Install if order.is_on_paper && has_lock => "update --lock --no-audit",
            PackageAction::Install if order.is_on_paper => "update --no-audit",
            PackageAction::Install => "install",
            PackageAction::Add if order.is_dev => "require --dev NAME -W --no-audit",
            PackageAction::Add => "require NAME -W --no-audit",
            PackageAction::Update => "update NAME -W --no-audit",
            PackageAction::Remove if order.is_dev => "remove --dev NAME --no-audit",
            PackageAction::Remove => "remove NAME --no-audit",
            PackageAction::Outdated => return Vec::new(),
        };
        vec![match (order.action.is_change(), order.is_on_paper) {
            (true, true) => format!("{line} --no-install"),
            (true, false) => format!("{line} --no-progress"),
            _ => line.to_owned(),
        }]
    }
}

/// None of them builds. `fetch` makes the crates available to commands that have no network.
fn cargo(order: &PackageRequest<'_>) -> Vec<String> {
    let lines: &[&str] = match order.action {
        PackageAction::List => &["tree --frozen --depth=1"],
        PackageAction::Why => &["tree --frozen --invert=NAME"],
        PackageAction::Install => &["fetch"],
        PackageAction::Add if order.is_dev => &["add --dev NAME", "fetch"],
        PackageAction::Add => &["add NAME", "fetch"],
        PackageAction::Update => &["update NAME", "fetch"],
        PackageAction::Remove if order.is_dev => &["remove --dev NAME", "fetch"],
        PackageAction::Remove => &["remove NAME", "fetch"],
        PackageAction::Audit | PackageAction::Outdated => &[],
    };
    lines.iter().map(|&line| line.to_owned()).collect()
}

/// The end of what a command printed, fit to show.
pub fn printed(finished: &TaskOutput, bytes: usize) -> String {
    let ending = match () {
        () if finished.timed_out => "It ran out of time.",
        () if finished.stderr.contains(python::STOPPED_BUILD) => {
            "It needs a build, and so needs scripts to be allowed."
        }
        () if finished.stderr.contains("No module named pip") => {
            "That Python has no pip; the user can add it with its `-m ensurepip`."
        }
        () if finished.exit_code == Some(127) => {
            "A program is missing, or lies where the sandbox cannot read it; see `exec.readable`."
        }
        () => "",
    };
    let all = [finished.stdout.trim(), finished.stderr.trim(), ending].join("\n");
    let plain = printable(&redact(&anstream::adapter::strip_str(all.trim()).to_string()));
    match plain.ceil_char_boundary(plain.len().saturating_sub(bytes)) {
        0 => plain,
        start => format!("[{start} bytes cut]\n{}", &plain[start..]),
    }
}
