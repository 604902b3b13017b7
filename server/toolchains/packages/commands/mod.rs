//! The fixed commands of each package manager.
//!
//! [`PackageCommands::steps`] turns a [`PackageRequest`] into [`PackageSteps`], which the caller
//! runs. Unless scripts are allowed, each command is built so that no code of the project or of a
//! package runs. npm, pnpm, Composer and Cargo are handled here. `pip` and `uv` have a file each,
//! and `python` holds the safeguards that those two share.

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

/// What a package manager is asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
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

/// An action for a package manager, with its packages and options.
pub struct PackageRequest<'a> {
    /// What to do.
    pub action: PackageAction,
    /// The packages to do it to, if the action takes any.
    pub packages: &'a [PackageSpec],
    /// The packages that are added or removed are for development only.
    pub is_dev: bool,
    /// Manifests and lock files change, and nothing is installed.
    pub lockfile_only: bool,
}

/// Builds the package manager's commands for one project.
pub struct PackageCommands<'a> {
    /// The project that the commands are for.
    pub project: &'a Project,
    /// The view of the code that manifests and settings are read from.
    pub snapshot: &'a Snapshot,
    /// The runner whose environment tells where Cargo's home folder is.
    pub(super) runner: &'a CommandRunner,
    manager_env: PackageManagerEnv,
    runs_scripts: bool,
}

/// Commands to run in order, until one fails.
#[derive(Default)]
pub struct PackageSteps {
    /// The commands.
    pub tasks: Vec<Task>,
    /// Sentences for the user on what the commands leave undone.
    pub notes: Vec<String>,
}

impl PackageAction {
    /// Whether the action changes manifests, lock files or what is installed.
    pub fn is_change(self) -> bool {
        matches!(self, Self::Install | Self::Add | Self::Update | Self::Remove)
    }
}

impl<'a> PackageRequest<'a> {
    /// A request with no options set.
    pub fn to(action: PackageAction, packages: &'a [PackageSpec]) -> Self {
        Self { action, packages, is_dev: false, lockfile_only: false }
    }

    fn check(&self, manager: PackageManager) -> Result<(), ToolError> {
        self.packages.iter().try_for_each(|spec| spec.check(manager))?;
        let has_version = self.packages.iter().any(|spec| spec.version.is_some());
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
    /// Prepares the package manager's environment for `project`. `runs_scripts` lets the project's
    /// and the packages' own code run.
    pub async fn new(
        snapshot: &'a Snapshot,
        runner: &'a CommandRunner,
        project: &'a Project,
        runs_scripts: bool,
    ) -> Result<Self> {
        let runs_scripts = runs_scripts && project.manager != PackageManager::Cargo;
        let manager_env = settings::manager_env(snapshot, runner, project, runs_scripts).await?;
        Ok(Self { project, snapshot, runner, manager_env, runs_scripts })
    }

    /// Whether the commands may run the project's and the packages' own code.
    pub fn runs_scripts(&self) -> bool {
        self.runs_scripts
    }

    /// The commands that carry out `request`. Fails if it is invalid, or the manager does not
    /// support it.
    pub async fn steps(&self, request: &PackageRequest<'_>) -> Result<PackageSteps> {
        let manager = self.project.manager;
        request.check(manager)?;
        let names: Vec<_> = request.packages.iter().map(|spec| spec.word(manager)).collect();
        if manager.is_python() {
            self.check_python().await?;
        }
        let lines = match manager {
            PackageManager::Pip => return self.pip(request, &names).await,
            PackageManager::Npm | PackageManager::Pnpm => self.node(request),
            PackageManager::Composer => self.composer(request),
            PackageManager::Cargo => cargo(request),
            PackageManager::Uv => return self.uv(request, &names),
        };
        if lines.is_empty() {
            bail!(invalid(format!("this action is not supported for {}", manager.name())));
        }
        let uses_network = !matches!(request.action, PackageAction::List | PackageAction::Why);
        let tasks = lines.iter().map(|line| self.task(line, &names, uses_network));
        let moves_store = manager == PackageManager::Pnpm
            && request.action.is_change()
            && !request.lockfile_only
            && self.has_other_store();
        let notes = Vec::from_iter(moves_store.then(|| OTHER_STORE.to_owned()));
        Ok(PackageSteps { tasks: tasks.collect::<Result<_>>()?, notes })
    }

    /// Builds one command of the manager. `line` is our own words. One that holds `NAME` is
    /// repeated for each of `names`.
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
        let manager_env = PackageManagerEnv { uses_network, ..self.manager_env.clone() };
        let folder = self.project.folder.clone();
        Ok(Task { words, folder, package_env: Some(manager_env), ..Task::default() })
    }

    /// The end of a command's output, as [`printed`] gives it, with a hint if it may have failed
    /// because builds are off.
    pub fn printed(&self, output: &TaskOutput, bytes: usize) -> String {
        let lacks_wheel = self.project.manager.is_python()
            && !self.runs_scripts
            && output.exit_code != Some(0)
            && python::NO_WHEEL.iter().any(|phrase| output.stderr.contains(phrase));
        printed(output, bytes) + if lacks_wheel { BUILDS_ARE_OFF } else { "" }
    }

    /// The repository's root on disk.
    pub(super) fn root(&self) -> &Path {
        &self.snapshot.workspace().repository.root
    }

    /// Finds a program on PATH. One in the repository is never taken.
    fn program(&self, name: &str) -> Result<String> {
        let mut all = which::which_all(name).into_iter().flatten();
        let found = all.find(|path| !canonical_parent(path).starts_with(self.root()));
        let absent =
            || ToolError::new(ErrorCode::NotFound, format!("{name} is not on PATH; install it"));
        Ok(first_word(&found.ok_or_else(absent)?))
    }

    fn node(&self, request: &PackageRequest<'_>) -> Vec<String> {
        let is_pnpm = self.project.manager == PackageManager::Pnpm;
        let line = match request.action {
            PackageAction::List => "list --depth=0",
            PackageAction::Why => "why NAME",
            PackageAction::Audit => "audit",
            PackageAction::Install => "install",
            PackageAction::Add if request.is_dev => "add --save-dev NAME",
            PackageAction::Add => "add NAME",
            PackageAction::Update => "update NAME",
            PackageAction::Remove => "remove NAME",
            PackageAction::Outdated => return Vec::new(),
        };
        let options = match (request.action.is_change(), is_pnpm, request.lockfile_only) {
            (true, true, true) => format!("--lockfile-only {PNPM_CHANGING}"),
            (true, true, false) => PNPM_CHANGING.to_owned(),
            (true, false, true) => "--package-lock-only".to_owned(),
            _ => String::new(),
        };
        let mut lines = vec![format!("{line} {options}")];
        let modules = self.project.top.under(self.root()).join("node_modules");
        if !request.action.is_change() || request.lockfile_only || !modules.exists() {
            return lines;
        }
        // pnpm adds nothing to a folder that it filled from another store, such as the user's.
        if is_pnpm && request.action != PackageAction::Install && self.has_other_store() {
            lines.insert(0, format!("install {options}"));
        }
        // What is installed already had its scripts skipped.
        lines.extend(
            (self.runs_scripts && request.action == PackageAction::Install)
                .then(|| "rebuild".into()),
        );
        lines
    }

    fn has_other_store(&self) -> bool {
        let state = read_text(&self.project.top.under(self.root()), "node_modules/.modules.yaml");
        state.is_some_and(|text| !text.as_str().contains("secondlook-store"))
    }

    fn composer(&self, request: &PackageRequest<'_>) -> Vec<String> {
        let has_lock = self.project.has_lock(self.root());
        let line = match request.action {
            PackageAction::List if has_lock => "show --direct --locked",
            PackageAction::List => "show --direct",
            PackageAction::Why => "why NAME",
            PackageAction::Audit => "audit --locked",
            PackageAction::Install if request.lockfile_only && has_lock => {
                "update --lock --no-audit"
            }
            PackageAction::Install if request.lockfile_only => "update --no-audit",
            PackageAction::Install => "install",
            PackageAction::Add if request.is_dev => "require --dev NAME -W --no-audit",
            PackageAction::Add => "require NAME -W --no-audit",
            PackageAction::Update => "update NAME -W --no-audit",
            PackageAction::Remove if request.is_dev => "remove --dev NAME --no-audit",
            PackageAction::Remove => "remove NAME --no-audit",
            PackageAction::Outdated => return Vec::new(),
        };
        vec![match (request.action.is_change(), request.lockfile_only) {
            (true, true) => format!("{line} --no-install"),
            (true, false) => format!("{line} --no-progress"),
            _ => line.to_owned(),
        }]
    }
}

/// Cargo's commands for a request. None of them builds. `fetch` makes the crates available to
/// commands that have no network.
fn cargo(request: &PackageRequest<'_>) -> Vec<String> {
    let lines: &[&str] = match request.action {
        PackageAction::List => &["tree --frozen --depth=1"],
        PackageAction::Why => &["tree --frozen --invert=NAME"],
        PackageAction::Install => &["fetch"],
        PackageAction::Add if request.is_dev => &["add --dev NAME", "fetch"],
        PackageAction::Add => &["add NAME", "fetch"],
        PackageAction::Update => &["update NAME", "fetch"],
        PackageAction::Remove if request.is_dev => &["remove --dev NAME", "fetch"],
        PackageAction::Remove => &["remove NAME", "fetch"],
        PackageAction::Audit | PackageAction::Outdated => &[],
    };
    lines.iter().map(|&line| line.to_owned()).collect()
}

/// The last `bytes` of what a command printed, redacted and fit to show, with a hint on common
/// failures.
pub fn printed(output: &TaskOutput, bytes: usize) -> String {
    let ending = if output.timed_out {
        "It ran out of time."
    } else if output.stderr.contains(python::STOPPED_BUILD) {
        "It needs a build, and so needs scripts to be allowed."
    } else if output.stderr.contains("No module named pip") {
        "That Python has no pip; the user can add it with its `-m ensurepip`."
    } else if output.exit_code == Some(127) {
        "A program is missing, or lies where the sandbox cannot read it; see `exec.readable`."
    } else {
        ""
    };
    let all = [output.stdout.trim(), output.stderr.trim(), ending].join("\n");
    let plain = printable(&redact(&anstream::adapter::strip_str(all.trim()).to_string()));
    match plain.ceil_char_boundary(plain.len().saturating_sub(bytes)) {
        0 => plain,
        start => format!("[{start} bytes cut]\n{}", &plain[start..]),
    }
}
