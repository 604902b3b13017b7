//! Which direct dependencies are outdated. No model takes part, and no file changes.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};

use super::UpgradeContext;
use agent::tools;
use base::secrets::redact_strings;
use base::text::count;
use exec::Task;
use toolchains::packages::{self, Outdated, PackageCommands, PackageManager, PackageSpec, Project};

const FAILURES_SHOWN: usize = 3;

#[derive(Default)]
pub struct Audit {
    pub outdated: Vec<Outdated>,
    checked: usize,
    /// Why each of the others could not be checked.
    failures: Vec<String>,
    /// A sentence for each project of a manager that is not supported, and for each package of
    /// another platform.
    pub(super) skipped: Vec<String>,
}

impl Audit {
    /// Of all packages, if none is named.
    pub async fn of(bench: UpgradeContext<'_>, names: &[PackageSpec]) -> Result<Self> {
        let found = packages::around(&bench.snapshot(), bench.folder).await?;
        let mut audit = Self::of_projects(bench, &found.projects, names).await?;
        audit.skipped.extend(found.foreign);
        Ok(audit)
    }

    pub(super) async fn of_projects(
        bench: UpgradeContext<'_>,
        projects: &[Project],
        names: &[PackageSpec],
    ) -> Result<Self> {
        let (snapshot, mut audit) = (bench.snapshot(), Self::default());
        let (mut unseen, mut known) = (Vec::from_iter(names), BTreeMap::new());
        for project in projects {
            let mut dependencies = project.dependencies()?;
            let is_named =
                |spec: &PackageSpec, name: &str| project.manager.equates(&spec.name, name);
            dependencies
                .retain(|it| names.is_empty() || names.iter().any(|spec| is_named(spec, &it.name)));
            unseen.retain(|spec| !dependencies.iter().any(|it| is_named(spec, &it.name)));
            let commands =
                PackageCommands::new(&snapshot, &bench.desk.runtime, project, false).await?;
            let queries = match commands.queries(dependencies).await {
                Ok(queries) => queries,
                Err(error) => {
                    audit.failures.push(format!("{}: {error:#}", project.title()));
                    continue;
                }
            };
            // The members of a workspace would get the same answers, but for pnpm's.
            let scope = if project.manager == PackageManager::Pnpm {
                &project.folder
            } else {
                &project.top
            };
            let key = |task: &Task| (scope.clone(), task.words.clone());
            let mut new: Vec<_> = queries.iter().map(|it| it.task.clone()).collect();
            new.retain(|task| !known.contains_key(&key(task)));
            bench.say(format!("checking {}", project.title()));
            permit(bench, &new).await?;
            let answers = tools::packages::ask(bench.desk, &commands, &new).await?;
            known.extend(new.iter().map(key).zip(answers));

            let answers: Vec<_> = queries.iter().map(|it| known[&key(&it.task)].clone()).collect();
            let mut survey = commands.survey(&queries, &answers);
            for outdated in &mut survey.outdated {
                let query = Vec::from_iter(commands.blocker_query(outdated)?);
                permit(bench, &query).await?;
                for answer in tools::packages::ask(bench.desk, &commands, &query).await? {
                    audit.failures.extend(outdated.add_blockers(&answer).err());
                }
            }
            audit.outdated.extend(survey.outdated);
            audit.failures.extend(survey.failures);
            audit.skipped.extend(survey.skipped);
            audit.checked += survey.checked;
        }
        let unseen: Vec<_> = unseen.iter().map(|it| it.name.as_str()).collect();
        ensure!(
            unseen.is_empty(),
            "no manifest takes {} directly from a registry",
            unseen.join(" or ")
        );
        Ok(audit)
    }

    pub fn failure(&self) -> Option<anyhow::Error> {
        let (shown, rest) = self.failures.split_at(self.failures.len().min(FAILURES_SHOWN));
        let more = (!rest.is_empty()).then(|| format!("and {} more", rest.len()));
        let lines: Vec<_> = shown.iter().cloned().chain(more).collect();
        (!shown.is_empty())
            .then(|| anyhow!("could not learn the latest versions:\n{}", lines.join("\n")))
    }

    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for group in self.outdated.chunk_by(|one, next| one.manifest == next.manifest) {
            lines.push(format!("{} ({})", group[0].manifest, group[0].manager.name()));
            lines.extend(group.iter().map(|it| format!("  {}", it.text())));
        }
        lines.extend(self.skipped.iter().cloned());
        let (checked, majors) =
            (count(self.checked, "direct package"), self.outdated.iter().filter(|it| it.major));
        lines.push(match (self.outdated.len(), self.failures.is_empty()) {
            (0, false) => "The audit is incomplete.".to_owned(),
            (0, true) => format!("Checked {checked}, and none is outdated."),
            (outdated, is_complete) => format!(
                "Checked {checked}: {outdated} outdated, {} by a major version.{}",
                majors.count(),
                if is_complete { "" } else { " The audit is incomplete." }
            ),
        });
        lines.join("\n")
    }

    pub fn to_json(&self) -> Value {
        let mut fields = json!({
            "outdated": self.outdated,
            "checked": self.checked,
            "unchecked": self.failures,
            "skipped": self.skipped,
        });
        redact_strings(&mut fields);
        fields
    }
}

/// The user asked for this and none of the project's code runs, so only a shell mode that someone
/// chose stands in the way.
async fn permit(bench: UpgradeContext<'_>, tasks: &[Task]) -> Result<()> {
    match Task::joint_access(tasks.to_vec()).filter(|_| bench.desk.settings.exec.shell.is_some()) {
        Some(access) => bench.permit(access).await,
        None => Ok(()),
    }
}
