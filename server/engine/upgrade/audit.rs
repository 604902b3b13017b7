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

/// The result of comparing direct dependencies with their latest versions.
#[derive(Default)]
pub struct Audit {
    /// The dependencies that have a newer version.
    pub outdated: Vec<Outdated>,
    checked: usize,
    /// The reason for each dependency or project that could not be checked.
    failures: Vec<String>,
    /// A sentence for each project of a manager that is not supported, and for each package of
    /// another platform.
    pub(super) skipped: Vec<String>,
}

impl Audit {
    /// Audits the named packages in the context's folder, or all of them if none is named.
    pub async fn of(context: UpgradeContext<'_>, names: &[PackageSpec]) -> Result<Self> {
        let found = packages::around(&context.snapshot(), context.folder).await?;
        let mut audit = Self::of_projects(context, &found.projects, names).await?;
        audit.skipped.extend(found.foreign);
        Ok(audit)
    }

    /// Audits the named packages of these projects. A name that none of them has is an error.
    pub(super) async fn of_projects(
        context: UpgradeContext<'_>,
        projects: &[Project],
        names: &[PackageSpec],
    ) -> Result<Self> {
        let snapshot = context.snapshot();
        let mut audit = Self::default();
        let mut unseen = Vec::from_iter(names);
        let mut known = BTreeMap::new();
        for project in projects {
            let mut dependencies = project.dependencies()?;
            let is_named =
                |spec: &PackageSpec, name: &str| project.manager.equates(&spec.name, name);
            dependencies.retain(|dependency| {
                names.is_empty() || names.iter().any(|spec| is_named(spec, &dependency.name))
            });
            unseen.retain(|spec| {
                !dependencies.iter().any(|dependency| is_named(spec, &dependency.name))
            });
            let commands =
                PackageCommands::new(&snapshot, &context.environment.runner, project, false)
                    .await?;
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
            let mut new: Vec<_> = queries.iter().map(|query| query.task.clone()).collect();
            new.retain(|task| !known.contains_key(&key(task)));
            context.show_activity(format!("checking {}", project.title()));
            permit(context, &new).await?;
            let answers = tools::packages::ask(context.environment, &commands, &new).await?;
            known.extend(new.iter().map(key).zip(answers));

            let answers: Vec<_> =
                queries.iter().map(|query| known[&key(&query.task)].clone()).collect();
            let mut report = commands.outdated_report(&queries, &answers);
            for outdated in &mut report.outdated {
                let query = Vec::from_iter(commands.blocker_query(outdated)?);
                permit(context, &query).await?;
                for answer in tools::packages::ask(context.environment, &commands, &query).await? {
                    audit.failures.extend(outdated.add_blockers(&answer).err());
                }
            }
            audit.outdated.extend(report.outdated);
            audit.failures.extend(report.failures);
            audit.skipped.extend(report.skipped);
            audit.checked += report.checked;
        }
        let unseen: Vec<_> = unseen.iter().map(|spec| spec.name.as_str()).collect();
        ensure!(
            unseen.is_empty(),
            "no manifest takes {} directly from a registry",
            unseen.join(" or ")
        );
        Ok(audit)
    }

    /// The error that says what could not be checked, if anything.
    pub fn failure(&self) -> Option<anyhow::Error> {
        let (shown, rest) = self.failures.split_at(self.failures.len().min(FAILURES_SHOWN));
        let more = (!rest.is_empty()).then(|| format!("and {} more", rest.len()));
        let lines: Vec<_> = shown.iter().cloned().chain(more).collect();
        (!shown.is_empty())
            .then(|| anyhow!("could not learn the latest versions:\n{}", lines.join("\n")))
    }

    /// The audit for a person to read, grouped by manifest.
    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for group in self.outdated.chunk_by(|one, next| one.manifest == next.manifest) {
            lines.push(format!("{} ({})", group[0].manifest, group[0].manager.name()));
            lines.extend(group.iter().map(|package| format!("  {}", package.text())));
        }
        lines.extend(self.skipped.iter().cloned());
        let checked = count(self.checked, "direct package");
        let majors = self.outdated.iter().filter(|package| package.major);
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

    /// The audit's fields of the JSON output, with credentials redacted.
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

/// Gets permission for the queries. The user asked for this and none of the project's code runs, so
/// only a shell mode that someone chose stands in the way.
async fn permit(context: UpgradeContext<'_>, tasks: &[Task]) -> Result<()> {
    match Task::joint_access(tasks.to_vec())
        .filter(|_| context.environment.settings.exec.shell.is_some())
    {
        Some(access) => context.permit(access).await,
        None => Ok(()),
    }
}
