//! Which direct dependencies have newer versions, as their managers tell.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Serialize;
use serde_json::Value;

use super::locked::{LockFile, pairs};
use super::{Dependency, PackageCommands, PackageManager, Version, blockers, printed};
use base::path::RepoPath;
use base::text::{clip, one_line};
use exec::{Task, TaskOutput};

/// Such as `Updating a v1.0.0 -> v1.1.0 (available: v2.0.0, requires Rust 1.90)`.
static CARGO_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let line = r"(?m)^\s*(?:Updating|Unchanged|Adding) (\S+) v(\S+)(?: \(registry [^)]*\))?(?: -> v(\S+))?(?: \((?:available|latest): v([^,)]+)(?:, (requires [^)]+))?\))?";
    Regex::new(line).expect("it is valid")
});
/// Such as `├── a[extra] v1.0 (group: dev) (latest: v2.0)`.
static UV_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([\w.-]+)(?:\[.*\])? v(\S+) .*\(latest: v([^)]+)\)").expect("it is valid")
});

/// A direct dependency that has a newer version.
#[derive(Clone, Serialize)]
pub struct Outdated {
    /// The package's name.
    pub name: String,
    /// The package manager of its project.
    pub manager: PackageManager,
    /// The manifest that declares it.
    pub manifest: RepoPath,
    /// The versions that the manifest allows.
    pub requirement: String,
    /// The version in use. `None` if it is neither locked nor installed.
    pub current: Option<String>,
    /// The newest version in the registry.
    pub latest: String,
    /// Whether the step to `latest` is a breaking one, as from 1.x to 2.0 or from 0.3 to 0.4.
    pub major: bool,
    /// What stands in the way of `latest`, besides the project's own requirement.
    pub blockers: Vec<String>,
}

/// What the registry's answers say of one project's direct dependencies.
#[derive(Default)]
pub struct OutdatedReport {
    /// The dependencies that have a newer version.
    pub outdated: Vec<Outdated>,
    /// How many dependencies got an answer.
    pub checked: usize,
    /// Why each of the others could not be checked.
    pub failures: Vec<String>,
    /// A sentence for each that is meant for another platform.
    pub skipped: Vec<String>,
}

/// A command that asks the registry about some dependencies.
pub struct RegistryQuery {
    /// The command to run.
    pub task: Task,
    dependencies: Vec<Dependency>,
}

/// What a manager says of one package.
#[derive(Default)]
pub(super) struct Release {
    name: String,
    current: Option<String>,
    /// The newest version in the registry.
    pub latest: String,
    /// The peer dependencies of that version, each with the range that it accepts.
    pub peers: Vec<(String, String)>,
    /// The manager's own reason why that version cannot be used, such as a newer Rust.
    pub blocked_by: Option<String>,
}

impl PackageCommands<'_> {
    /// The commands that ask for the latest version of each of `dependencies`. None of them needs
    /// anything installed, changes a file or runs the project's code. npm's and pip's own
    /// `outdated` would pass over a package that the registry did not answer for.
    pub async fn queries(&self, mut dependencies: Vec<Dependency>) -> Result<Vec<RegistryQuery>> {
        let manager = self.project.manager;
        let mut seen = BTreeSet::new();
        dependencies.retain(|dependency| {
            seen.insert((dependency.name.to_lowercase(), dependency.requirement.clone()))
        });
        let line = match manager {
            PackageManager::Npm => {
                "view NAME@latest --json --prefer-online --offline=false --workspaces=false"
            }
            PackageManager::Pip => "-I -m pip index versions NAME",
            PackageManager::Pnpm => "outdated --format=json --config.offline=false",
            PackageManager::Composer => "outdated --direct --locked --format=json",
            PackageManager::Cargo => "update --dry-run --verbose --config=net.offline=false",
            PackageManager::Uv => {
                "tree --outdated --frozen --universal --all-groups --depth=1 --no-offline"
            }
        };
        let size = if line.contains("NAME") { 1 } else { dependencies.len().max(1) };
        let indexes =
            if manager == PackageManager::Pip { self.indexes().await? } else { Vec::new() };
        let queries = dependencies.chunks(size).map(|some| {
            let mut task = self.registry_task(line, &[some[0].name.clone()])?;
            task.words.extend(indexes.clone());
            Ok(RegistryQuery { task, dependencies: some.to_vec() })
        });
        queries.collect()
    }

    /// Works out which dependencies are outdated. `answers` are the outputs of `queries`, in order.
    pub fn outdated_report(
        &self,
        queries: &[RegistryQuery],
        answers: &[TaskOutput],
    ) -> OutdatedReport {
        let project = self.project;
        let mut report = OutdatedReport::default();
        let lock = LockFile::of(project, self.root());
        let upgrade_blockers = blockers::UpgradeBlockers::of(project, self.root(), &lock);
        for (RegistryQuery { dependencies, .. }, answer) in queries.iter().zip(answers) {
            let Some(releases) = releases(project.manager, &dependencies[0].name, answer) else {
                let subject = match &dependencies[..] {
                    [only] => format!("{} ({})", only.name, project.title()),
                    _ => project.title(),
                };
                if has_no_release(answer) && project.is_conditional(&dependencies[0]) {
                    report.skipped.push(format!(
                        "Skipped {subject}: it has a marker, and no release for this platform."
                    ));
                } else {
                    report.failures.push(format!("{subject}: {}", cause(answer)));
                }
                continue;
            };
            report.checked += dependencies.len();
            for dependency in dependencies {
                let current = self.current(&lock, dependency);
                let is_wanted = |release: &&Release| {
                    project.manager.equates(&release.name, &dependency.name)
                        && (release.current.is_none()
                            || current.is_none()
                            || release.current == current)
                };
                let Some(release) = releases.iter().find(is_wanted) else { continue };
                let current = current.or(release.current.clone());
                let Some(major) =
                    distance(project.manager, dependency, current.as_deref(), &release.latest)
                else {
                    continue;
                };
                report.outdated.push(Outdated {
                    name: dependency.name.clone(),
                    manager: project.manager,
                    manifest: dependency.file.clone(),
                    requirement: dependency.requirement.clone(),
                    current,
                    latest: release.latest.clone(),
                    major,
                    blockers: upgrade_blockers.to(&dependency.name, release),
                });
            }
        }
        report
    }

    /// The command that tells what else blocks an upgrade, where the manager has one.
    pub fn blocker_query(&self, outdated: &Outdated) -> Result<Option<Task>> {
        let is_plain = outdated
            .latest
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || ".-+".contains(character));
        if self.project.manager != PackageManager::Composer || !outdated.major || !is_plain {
            return Ok(None);
        }
        self.registry_task(
            "why-not --locked NAME",
            &[outdated.name.clone(), outdated.latest.clone()],
        )
        .map(Some)
    }

    fn registry_task(&self, line: &str, names: &[String]) -> Result<Task> {
        let mut task = self.task(line, names, true)?;
        if let Some(manager_env) = &mut task.package_env {
            manager_env.has_empty_cache = true;
        }
        Ok(task)
    }

    fn current(&self, lock: &LockFile, dependency: &Dependency) -> Option<String> {
        let Dependency { name, requirement, .. } = dependency;
        let pinned = requirement.strip_prefix("==").filter(|version| !version.contains([',', '*']));
        lock.version_of(self.project, dependency)
            .or(pinned.map(|version| version.trim().to_owned()))
            .or_else(|| Some(self.project.installed(self.runner, self.root(), name)?.version))
    }
}

impl Outdated {
    /// Adds the blockers in `answer`, the output of [`PackageCommands::blocker_query`]. Fails with
    /// a message if that command did.
    pub fn add_blockers(&mut self, answer: &TaskOutput) -> Result<(), String> {
        // It exits with 1 when it finds any, as it does on many an error.
        if answer.exit_code != Some(0) && !answer.stdout.contains(&self.name) {
            return Err(format!("what blocks {}: {}", self.name, cause(answer)));
        }
        self.blockers.extend(blockers::of_composer(&answer.stdout));
        Ok(())
    }

    /// A line that gives the upgrade, and one for each blocker.
    pub fn text(&self) -> String {
        let Self { name, requirement, current, latest, .. } = self;
        let current = current.as_ref().unwrap_or(requirement);
        let blockers = self
            .blockers
            .iter()
            .flat_map(|blocker| ["\n    blocked: ", blocker])
            .collect::<String>();
        format!(
            "{name} {current} -> {latest}{}{blockers}",
            if self.major { " (major)" } else { "" }
        )
    }
}

/// Whether pip found no release to install. pip says the same of an index that is down, but only
/// after it has tried again.
fn has_no_release(answer: &TaskOutput) -> bool {
    answer.stderr.contains("No matching distribution") && !answer.stderr.contains("Retry(")
}

fn cause(answer: &TaskOutput) -> String {
    clip(&one_line(&printed(answer, usize::MAX)), 600).into_owned()
}

/// Whether the step to `latest` is a major one, or `None` if there is no step to take.
fn distance(
    manager: PackageManager,
    dependency: &Dependency,
    current: Option<&str>,
    latest: &str,
) -> Option<bool> {
    let requirement = &dependency.requirement;
    let newest = Version::parse(latest)?;
    if let Some(current) = current {
        let current = Version::parse(current).filter(|version| *version < newest)?;
        return Some(current.breaks_with(&newest));
    }
    // An install would take the latest, unless the requirement rules that out.
    let is_excluded = match manager {
        PackageManager::Uv | PackageManager::Pip => !newest.meets(requirement),
        _ => super::version::range_excludes(requirement, latest),
    };
    let lowest = Version::parse(
        &requirement[requirement.find(|character: char| character.is_ascii_digit())?..],
    )?;
    is_excluded.then(|| requirement.starts_with('<') || lowest.breaks_with(&newest))
}

/// Reads the latest releases from a query's output. `None` if the manager got no answer. `name` is
/// what npm or pip was asked about.
fn releases(manager: PackageManager, name: &str, answer: &TaskOutput) -> Option<Vec<Release>> {
    let TaskOutput { exit_code, stdout, stderr, .. } = answer;
    let json = || {
        let start =
            stdout.match_indices('{').find(|(at, _)| *at == 0 || stdout[..*at].ends_with('\n'))?.0;
        serde_json::from_str::<Value>(&stdout[start..]).ok()
    };
    let release = |name: &str, latest: &str| Release {
        name: name.to_owned(),
        latest: latest.trim_start_matches('v').to_owned(),
        ..Release::default()
    };
    match manager {
        // It exits with 1 when anything is outdated.
        PackageManager::Pnpm => {
            let all = json()?.as_object()?.clone().into_iter();
            all.map(|(name, entry)| Some(release(&name, entry["latest"].as_str()?))).collect()
        }
        _ if *exit_code != Some(0) => None,
        PackageManager::Npm => {
            let all = serde_json::from_str::<Value>(stdout).ok()?;
            let found = all.get(0).unwrap_or(&all);
            let peers = pairs(&found["peerDependencies"]);
            Some(vec![Release { peers, ..release(name, found["version"].as_str()?) }])
        }
        // With several indexes, it goes on without one that is down.
        PackageManager::Pip if stderr.contains("Retry(total=0") => None,
        PackageManager::Pip => Some(vec![release(name, stdout.split(['(', ')']).nth(1)?)]),
        PackageManager::Composer if stderr.contains("could not be fully loaded") => None,
        PackageManager::Composer => {
            let all = serde_json::from_str::<Value>(stdout).ok()?;
            let all = all["locked"].as_array().cloned().unwrap_or_default().into_iter();
            all.map(|entry| Some(release(entry["name"].as_str()?, entry["latest"].as_str()?)))
                .collect()
        }
        PackageManager::Cargo | PackageManager::Uv => {
            let lines = match manager {
                PackageManager::Cargo => CARGO_LINE.captures_iter(stderr),
                _ => UV_LINE.captures_iter(stdout),
            };
            let found = lines.filter_map(|line| {
                Some(Release {
                    current: Some(line[2].to_owned()),
                    blocked_by: line.get(5).map(|reason| format!("it {}", reason.as_str())),
                    ..release(&line[1], line.get(4).or(line.get(3))?.as_str())
                })
            });
            Some(found.collect())
        }
    }
}
