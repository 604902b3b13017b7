//! pip's commands, which change only the project's virtual environment.

use anyhow::{Result, bail};

use super::{PackageAction, PackageCommands, PackageRequest, PackageSteps};
use crate::packages::requirements::{self, Requirement, RequirementLine};
use crate::packages::{PackageManager, invalid};
use base::path::RepoPath;
use base::text::Text;
use exec::{PackageManagerEnv, Task};

/// Without `-I`, a file named `pip.py` in the project would run in its place.
const PIP: &str = "-I -m pip --require-virtualenv";
const PYTHON: &str = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };
/// The groups of a `pyproject.toml` that its tests may need.
const TEST_GROUPS: [&str; 4] = ["dev", "test", "tests", "testing"];

/// What the project's manifests ask for, in lines for pip.
#[derive(Default)]
struct Wanted {
    requirements: Vec<String>,
    constraints: Vec<String>,
    indexes: Vec<String>,
    /// These could make pip run a build.
    left_out: Vec<String>,
}

impl PackageCommands<'_> {
    /// pip's commands for a request. `install` and `add` first make the virtual environment if
    /// there is none.
    pub(super) async fn pip(
        &self,
        request: &PackageRequest<'_>,
        names: &[String],
    ) -> Result<PackageSteps> {
        let action = request.action;
        if action.is_change() && request.lockfile_only {
            bail!(invalid(
                "pip has no lock file, and nothing is installed here; edit the requirements"
            ));
        }
        let environment = self.project.dependency_folder(self.root()).unwrap_or_default();
        let mut steps = PackageSteps::default();
        if !environment.under(self.root()).join("pyvenv.cfg").is_file() {
            if !matches!(action, PackageAction::Install | PackageAction::Add) {
                bail!(invalid(format!(
                    "there is no virtual environment {environment}; `install` makes it"
                )));
            }
            steps.tasks.push(self.task(
                "-I -m venv NAME",
                &[environment.file_name().into()],
                false,
            )?);
        }
        let builds = if self.runs_scripts { "" } else { "--only-binary=:all:" };
        let line = match action {
            PackageAction::List => "list".to_owned(),
            PackageAction::Why => "show NAME".to_owned(),
            PackageAction::Install => format!("install {builds}"),
            PackageAction::Add | PackageAction::Update => {
                format!("install {builds} --upgrade NAME")
            }
            PackageAction::Remove => "uninstall --yes NAME".to_owned(),
            PackageAction::Audit | PackageAction::Outdated => {
                bail!(invalid("this action is not supported for pip"))
            }
        };
        let fetches =
            matches!(action, PackageAction::Install | PackageAction::Add | PackageAction::Update);
        let mut task = self.task(&format!("{PIP} {line}"), names, fetches)?;
        task.words[0] = environment.under(self.root()).join(PYTHON).display().to_string();
        if fetches {
            let mut wanted = self.wanted().await?;
            if !names.is_empty() {
                // pip would upgrade every requirement that it is given.
                let is_named = |requirement: Requirement| {
                    names.iter().any(|name| PackageManager::Pip.equates(name, requirement.name))
                };
                wanted.requirements.retain(|line| Requirement::parse(line).is_some_and(is_named));
                wanted.left_out.clear();
            }
            if action == PackageAction::Add {
                task.words.extend(wanted.indexes);
            } else {
                steps.notes.extend(self.ask_for(wanted, &mut task));
            }
        }
        if matches!(action, PackageAction::Add | PackageAction::Remove) {
            steps.notes.push("pip writes no manifest; edit the requirements to match.".to_owned());
        }
        steps.tasks.push(self.without_builds(task));
        Ok(steps)
    }

    /// The options with which the project's files name an index.
    pub(in crate::packages) async fn indexes(&self) -> Result<Vec<String>> {
        Ok(self.wanted().await?.indexes)
    }

    /// Adds the wanted requirements to `task`, and returns a note on any that were left out. pip
    /// gets a file of our making, since one line of the project's could turn builds back on.
    fn ask_for(&self, mut wanted: Wanted, task: &mut Task) -> Option<String> {
        if self.runs_scripts {
            wanted.requirements.append(&mut wanted.left_out);
        }
        task.words.extend(wanted.indexes);
        for (option, lines) in
            [("requirement", wanted.requirements), ("constraint", wanted.constraints)]
        {
            let name = format!("{option}s.txt");
            task.words.push(format!("--{option}={}/{name}", PackageManagerEnv::HOME));
            task.package_env.as_mut()?.files.insert(name, lines.join("\n"));
        }
        let lines = wanted.left_out.join("`, `");
        (!lines.is_empty()).then(|| format!("Left out, since it can run a build: `{lines}`."))
    }

    async fn wanted(&self) -> Result<Wanted> {
        let mut wanted = Wanted::default();
        for (file, text) in &self.project.manifests {
            let listed = (file.file_name() == "pyproject.toml").then(|| listed_in(text));
            for line in requirements::lines(listed.as_ref().unwrap_or(text)) {
                match line {
                    RequirementLine::Requirement(line) => wanted.requirements.push(line),
                    RequirementLine::Index(words) => wanted.indexes.extend(words),
                    RequirementLine::Other(line) => wanted.left_out.push(line),
                    RequirementLine::Constraint(name) => {
                        wanted.constraints.extend(self.constraints(file, &name).await?);
                    }
                    // It is among the manifests.
                    RequirementLine::Include(name) => drop(self.named(file, &name).await?),
                }
            }
        }
        Ok(wanted)
    }

    async fn constraints(&self, file: &RepoPath, name: &str) -> Result<Vec<String>> {
        let lines = self.named(file, name).await?.into_iter().filter_map(|line| match line {
            RequirementLine::Requirement(line) => Some(line),
            _ => None,
        });
        Ok(lines.collect())
    }

    async fn named(&self, file: &RepoPath, name: &str) -> Result<Vec<RequirementLine>> {
        if let Some(path) = requirements::beside(file, name)
            && let Some(text) = self.snapshot.read(&path).await?.text()
        {
            return Ok(requirements::lines(text));
        }
        bail!(invalid(format!("{file} names {name:?}, which is no file of the repository")))
    }
}

/// The dependencies of a `pyproject.toml` and of its test groups, one requirement to a line.
fn listed_in(pyproject: &Text) -> Text {
    let manifest: serde_json::Value = toml::from_str(pyproject.as_str()).unwrap_or_default();
    let groups = [&manifest["project"]["optional-dependencies"], &manifest["dependency-groups"]];
    let groups = groups.into_iter().flat_map(|table| TEST_GROUPS.map(|name| &table[name]));
    let lists = [&manifest["project"]["dependencies"]].into_iter().chain(groups);
    let lines =
        lists.filter_map(|list| list.as_array()).flatten().filter_map(|entry| entry.as_str());
    // A group may name the project itself, which must not come from an index.
    let own = manifest["project"]["name"].as_str().unwrap_or_default();
    let is_own =
        |line: &str| line.split('[').next().is_some_and(|name| name.eq_ignore_ascii_case(own));
    Text::new(lines.filter(|line| !is_own(line)).collect::<Vec<_>>().join("\n"))
}
