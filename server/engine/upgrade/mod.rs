//! The `upgrade` command, which moves a package to a newer version and tests the result.
//!
//! [`run`] takes an [`UpgradeRequest`] and gives each package a worktree of its own. There
//! [`Upgrade::carry_out`] installs the project, runs its tests, raises the version in the manifests
//! and lets an agent adapt the code. Our own code then installs and tests again, and sends any
//! fault back to the agent, at most twice. An upgrade with no fault is committed.
//!
//! The [`PackageReport`] keeps the agent's words apart from what code has established, which
//! includes what the tests cannot have covered (`coverage.rs`). An [`Audit`] only lists outdated
//! packages, and needs no model.
//!
//! Start reading at `Upgrade::work`. The package managers' command lines and file formats belong to
//! `toolchains::packages`.

mod audit;
mod command;
mod coverage;
mod installation;
mod report;
mod suite;

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

pub use self::audit::Audit;
pub use self::command::{UpgradeReport, UpgradeRequest, run};
pub use self::report::PackageReport;
use self::suite::UpgradeTests;
use crate::coding_agent::WorktreeBaseline;
use crate::edit_until_valid::{Validator, edit_until_valid};
use crate::review::Rules;
use agent::Agent;
use agent::dispatch::{ToolDispatcher, ToolEnvironment};
use base::job::{Event, Job, StopReason};
use base::outcome::describe;
use base::path::RepoPath;
use base::policy::Access;
use base::secrets::redact;
use base::text::clip;
use llm::Model;
use repo::{Buffers, Revision, Snapshot};
use toolchains::packages::{self, Outdated, PackageSpec, Project, Version};

const SYSTEM: &str = include_str!("upgrader.md");
const OBJECTION: &str = include_str!("objection.md");
const FILES_NAMED: usize = 40;

/// What our own code, as opposed to an agent, needs to run the commands of an upgrade or an audit.
#[derive(Clone, Copy)]
pub struct UpgradeContext<'a> {
    /// The job that the commands belong to.
    pub job: &'a Job,
    /// The workspace, the settings and the command runner.
    pub environment: &'a Arc<ToolEnvironment>,
    /// Decides whether a command may run, and runs the agent's tool calls.
    pub dispatcher: &'a ToolDispatcher,
    /// The folder whose projects are upgraded or audited. No others count.
    pub folder: &'a RepoPath,
}

/// The upgrade of one package.
pub struct Upgrade<'a> {
    /// Where it runs. This must be a worktree, since files are changed and committed.
    pub context: UpgradeContext<'a>,
    /// The model that adapts the code.
    pub model: &'a Model,
    /// The package to upgrade. Its version, if any, is a plain one.
    pub package: &'a PackageSpec,
    /// Whether the user asked for packages' install scripts to run.
    pub runs_scripts: bool,
}

/// Installs and tests each of the agent's attempts, and keeps the result in the report.
struct UpgradeValidator<'a> {
    upgrade: &'a Upgrade<'a>,
    wanted: &'a Version,
    suite: &'a mut UpgradeTests,
    report: &'a mut PackageReport,
}

impl Validator for UpgradeValidator<'_> {
    /// The number of tool calls so far, since tools change the disk in ways that no snapshot sees.
    type Progress = usize;

    fn progress(&self) -> usize {
        self.upgrade.context.dispatcher.history().len()
    }

    async fn validate(&mut self, account: String, _is_retry: bool) -> Result<Vec<String>> {
        self.report.agent_reply = redact(account.trim());
        self.report.faults = self.upgrade.validate(self.wanted, self.suite, self.report).await?;
        Ok(self.report.faults.clone())
    }

    fn prepare_retry(&self, objections: &str) -> String {
        OBJECTION.replace("{faults}", objections)
    }
}

impl UpgradeContext<'_> {
    /// A new snapshot of the working tree, since commands change the disk.
    fn snapshot(&self) -> Snapshot {
        Snapshot::new(&self.environment.workspace, Revision::WorkingTree, Buffers::new())
    }

    fn show_activity(&self, activity: impl Into<String>) {
        self.job.emit(Event::Activity(activity.into()));
    }

    async fn permit(&self, access: Access) -> Result<()> {
        let denials = self.job.denials();
        let remedy = if matches!(access, Access::Consent(_)) {
            "install scripts need a person at a terminal to agree; run it in one, or leave out --scripts"
        } else {
            "a command went unapproved; approve when asked, or add --yes"
        };
        self.dispatcher.permit(self.job, access).await.map_err(|error| {
            if self.job.denials() == denials {
                return error;
            }
            StopReason::InteractionDenied(remedy.to_owned()).into()
        })
    }
}

impl Upgrade<'_> {
    /// Upgrades the package, tests the result and commits it. `report` holds what was done, on
    /// failure too.
    pub async fn carry_out(&self, report: &mut PackageReport) -> Result<()> {
        let UpgradeContext { job, environment, .. } = self.context;
        let head = environment.workspace.repository.commit("HEAD").await?;
        let baseline = WorktreeBaseline::now(&environment.workspace, &head).await?;
        let result =
            job.supervise(environment.settings.limits.job_seconds, self.work(report)).await;
        if !report.has_begun {
            return result;
        }
        let written = environment.written.lock().clone();
        report.changes = baseline.changes(&environment.workspace, written).await?;
        let projects = self.projects().await;
        if let Ok(projects) = &projects {
            let gaps = coverage::gaps(self, projects, report).await?;
            report.not_covered.extend(gaps);
        }
        result?;
        report.commit = Some(self.commit(&projects?, report).await?);
        Ok(())
    }

    /// Does all of the upgrade but the commit. Returns early if the package is up to date.
    async fn work(&self, report: &mut PackageReport) -> Result<()> {
        let projects = self.projects().await?;
        report.manager = Some(projects[0].manager);
        // Most managers need a lock file to tell what is outdated, and an install writes one.
        let root = &self.context.environment.workspace.repository.root;
        let is_locked =
            projects.iter().all(|project| project.lock.is_none() || project.has_lock(root));
        if !is_locked {
            self.install(&projects).await?;
        }
        let outdated = self.latest(&projects).await?;
        let latest = outdated.as_ref().map(|outdated| &outdated.latest);
        let Some(target) = self.package.version.as_ref().or(latest) else { return Ok(()) };
        let is_plain = target
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || ".-+".contains(character));
        let wanted = Version::parse(target).filter(|_| is_plain);
        let wanted = wanted.with_context(|| format!("{target:?} is no version"))?;

        if is_locked {
            self.install(&projects).await?;
        }
        let (from, present) = self.version_in(&projects)?;
        report.from = Some(from.clone());
        if present.is_within(&wanted) && present >= wanted {
            return Ok(());
        }
        ensure!(present < wanted, "{from} is installed, which is newer than {target}");
        let mut suite = UpgradeTests::baseline(self, &projects).await?;
        report.before = suite.summary();

        report.has_begun = true;
        report.to = Some(target.clone());
        let install_error = self.raise(&projects, target).await.err();
        if let Some(stop) =
            install_error.as_ref().and_then(|error| error.downcast_ref::<StopReason>())
        {
            bail!(stop.clone());
        }
        let task =
            self.task_prompt(&projects, report, outdated.as_ref(), install_error.as_ref()).await?;
        self.run_agent(&task, &wanted, &mut suite, report).await
    }

    /// Lets the agent work until validation finds no fault, or until it gives up.
    async fn run_agent(
        &self,
        task: &str,
        wanted: &Version,
        suite: &mut UpgradeTests,
        report: &mut PackageReport,
    ) -> Result<()> {
        let UpgradeContext { job, environment, dispatcher, .. } = self.context;
        let agent = Agent {
            model: self.model,
            dispatcher,
            limits: &environment.settings.limits,
            system: SYSTEM,
        };
        let mut validator = UpgradeValidator { upgrade: self, wanted, suite, report };
        edit_until_valid(agent.begin(job, task), &mut validator).await?;
        let Some(first) = validator.report.faults.first() else { return Ok(()) };
        bail!("{}", clip(first.lines().next().unwrap_or_default(), 300))
    }

    /// Installs and tests the agent's work, and returns the faults. The first line of each fault
    /// sums it up.
    async fn validate(
        &self,
        wanted: &Version,
        suite: &mut UpgradeTests,
        report: &mut PackageReport,
    ) -> Result<Vec<String>> {
        report.after.clear();
        // Installed anew, so that the tests see what the manifests say.
        let installed = async {
            let projects = self.projects().await?;
            self.install_changed(&projects).await?;
            anyhow::Ok((self.version_in(&projects)?, projects))
        };
        let ((text, version), projects) = match installed.await {
            Ok(found) => found,
            Err(error) if error.is::<StopReason>() => return Err(error),
            Err(error) => {
                return Ok(vec![format!("the upgrade does not install\n{}", describe(&error))]);
            }
        };
        if version < *wanted {
            return Ok(vec![format!("{} is still at {text}", self.package.name)]);
        }
        report.to = Some(text);
        suite.validate(self, &projects, report).await
    }

    /// The projects that depend on the package directly.
    async fn projects(&self) -> Result<Vec<Project>> {
        let name = &self.package.name;
        let mut users = Vec::<Project>::new();
        let found = packages::around(&self.context.snapshot(), self.context.folder).await?;
        for project in found.projects {
            if !project.mentions_of(name)?.is_empty() {
                users.push(project);
            }
        }
        let Some(first) = users.first() else {
            let foreign = found.foreign.iter().flat_map(|note| [" ", note]).collect::<String>();
            bail!(
                "no committed manifest takes it directly from a registry; see `upgrade --audit`.{foreign}"
            );
        };
        if let Some(other) = users.iter().find(|project| project.manager != first.manager) {
            bail!("both {} and {} have it; choose a folder with -C", first.title(), other.title());
        }
        Ok(users)
    }

    /// Asks the registry for the package's latest version. `None` if it is up to date, or if a
    /// version was named.
    async fn latest(&self, projects: &[Project]) -> Result<Option<Outdated>> {
        if self.package.version.is_some() {
            return Ok(None);
        }
        let audit =
            Audit::of_projects(self.context, projects, std::slice::from_ref(self.package)).await?;
        if let Some(failure) = audit.failure() {
            return Err(failure);
        }
        ensure!(audit.skipped.is_empty(), "{}", audit.skipped.join(" "));
        Ok(audit.outdated.into_iter().next())
    }

    async fn task_prompt(
        &self,
        projects: &[Project],
        report: &PackageReport,
        outdated: Option<&Outdated>,
        install_error: Option<&anyhow::Error>,
    ) -> Result<String> {
        let UpgradeContext { job, environment, .. } = self.context;
        let snapshot = self.context.snapshot();
        let rules = Rules::load(job, &snapshot, &environment.settings.review.rules, &[]).await?;
        let titles: Vec<_> = projects.iter().map(Project::title).collect();
        let mut lines = vec![format!(
            "{}Upgrade {}, with {}.",
            rules.for_editing(self.model.input_tokens_limit() / 8),
            report.title(),
            titles.join(", ")
        )];
        lines.extend(report.before.iter().map(|run| format!("Tests before: {}", run.text)));
        let users = coverage::SourceFiles::of(self, projects).await?.users;
        let users: Vec<_> = users.iter().take(FILES_NAMED).map(RepoPath::as_str).collect();
        lines.extend(
            (!users.is_empty()).then(|| format!("It is imported in: {}", users.join(", "))),
        );
        lines.extend(
            outdated
                .iter()
                .flat_map(|outdated| &outdated.blockers)
                .map(|blocker| format!("In its way: {blocker}")),
        );
        lines.push(match install_error {
            Some(error) => format!("The new version could not be installed:\n{}", describe(error)),
            None => "The new version is installed.".to_owned(),
        });
        Ok(redact(&lines.join("\n")))
    }

    async fn commit(&self, projects: &[Project], report: &PackageReport) -> Result<String> {
        let repository = &self.context.environment.workspace.repository;
        let head = repository.head().await?;
        let parent = head.commit.as_deref().context("the worktree has no commit")?;
        // A lock file may be too large to be among the changes.
        let own = projects.iter().flat_map(Project::files);
        let mut paths = Vec::new();
        for path in report.changes.files().keys().cloned().chain(own) {
            if !paths.contains(&path) && !repository.is_ignored(&path).await? {
                paths.push(path);
            }
        }
        let index = repository.index_of(parent).await?;
        index.add(&paths).await?;
        let message = format!("Upgrade {}\n\n{}", report.title(), report.evidence().join("\n"));
        let commit =
            repository.commit_tree(&index.tree().await?, parent, &redact(&message)).await?;
        repository.adopt(&head, &commit, &paths, None).await?;
        Ok(commit)
    }
}
