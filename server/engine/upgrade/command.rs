//! From the names of packages to tested upgrades.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use futures::future::LocalBoxFuture;
use serde_json::{Value, json};

use crate::coding_agent::announced;
use crate::session::{JobConfig, MODEL_SET_UP, Session, ToolSet, Worktree};
use crate::upgrade::{Audit, PackageReport, Upgrade, UpgradeContext};
use agent::dispatch::{Audience, ToolDispatcher, ToolEnvironment};
use agent::tools::names;
use base::budget::Usage;
use base::config::ShellMode;
use base::job::{Job, StopReason};
use base::outcome::{Outcome, describe};
use base::path::RepoPath;
use base::policy::{AccessLevel, Effect};
use base::process::remove_folder;
use exec::Approver;
use llm::Model;
use toolchains::packages::{PackageSpec, Version};

/// The options of the `upgrade` command.
pub struct UpgradeRequest<'a> {
    /// The packages, each as a name, or a name and a version.
    pub packages: &'a [String],
    /// The folder whose projects are upgraded or audited. No others count.
    pub folder: &'a Path,
    /// Whether to list the outdated packages and change nothing.
    pub is_audit: bool,
    /// Whether the user asked for packages' install scripts to run.
    pub runs_scripts: bool,
    /// Whether someone is there to answer the agent's questions.
    pub has_person: bool,
}

/// The result of the `upgrade` command: an audit, or a report for each package.
#[derive(Default)]
pub struct UpgradeReport {
    audit: Option<Audit>,
    packages: Vec<PackageReport>,
    /// The most that one package's upgrade may cost, in dollars.
    budget_usd: Option<f64>,
    denials: usize,
    /// What the model requests for all packages cost.
    pub usage: Usage,
    /// Why the command, or any package's upgrade, failed.
    pub failure: Option<anyhow::Error>,
}

/// Upgrades each package in a worktree of its own, or only audits them.
pub fn run<'a>(
    session: &'a Session,
    job: &'a Job,
    request: &'a UpgradeRequest<'a>,
) -> LocalBoxFuture<'a, UpgradeReport> {
    Box::pin(async move {
        let mut report = UpgradeReport::default();
        report.failure = Box::pin(start_upgrade(session, job, request, &mut report)).await.err();
        report.usage = job.budget().spent();
        report.denials = job.denials();
        report
    })
}

async fn start_upgrade(
    session: &Session,
    job: &Job,
    request: &UpgradeRequest<'_>,
    report: &mut UpgradeReport,
) -> Result<()> {
    let specs = specs(request)?;
    let job_config = session.job_config().await?;
    job_config.config.warnings().into_iter().for_each(|warning| job.warn(warning));
    let settings = &job_config.config.settings;
    ensure!(
        settings.exec.shell != Some(ShellMode::Off),
        "this runs a package manager, and commands are turned off; choose another mode with --shell"
    );
    let folder = &RepoPath::within(session.root(), request.folder)?;
    if request.is_audit {
        let (environment, dispatcher) = &upgrade_tools(session, &job_config, false, None).await?;
        let audit = Audit::of(UpgradeContext { job, environment, dispatcher, folder }, &specs);
        let audit = job.supervise(settings.limits.job_seconds, audit).await?;
        return report.audit.insert(audit).failure().map_or(Ok(()), Err);
    }
    report.budget_usd = Some(settings.limits.agent_usd);
    let model = job_config.model().await?;
    let model = Arc::new(
        model.with_context(|| format!("this needs a model, unlike --audit; {MODEL_SET_UP}"))?,
    );
    for spec in &specs {
        let job = job.child(settings.limits.agent_budget_limit());
        let mut package = PackageReport { name: spec.name.clone(), ..PackageReport::default() };
        let work = upgrade_one(session, &job, request, &model, spec, &mut package);
        package.failure = Box::pin(work).await.err();
        package.usage = job.budget().spent();
        let stop = package.failure.as_ref().and_then(|error| error.downcast_ref());
        let is_cancelled = matches!(stop, Some(StopReason::Cancelled));
        report.packages.push(package);
        if is_cancelled {
            break;
        }
    }
    report.package_failure().map_or(Ok(()), Err)
}

async fn upgrade_one(
    session: &Session,
    job: &Job,
    request: &UpgradeRequest<'_>,
    model: &Arc<Model>,
    package: &PackageSpec,
    report: &mut PackageReport,
) -> Result<()> {
    let folder = &RepoPath::within(session.root(), request.folder)?;
    let words = package.name.split(|character: char| !character.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).take(8).collect();
    let worktree = session.open_worktree(job, &format!("upgrade-{}", words.join("-"))).await?;
    report.worktree = Some(worktree.place());
    let job_config = &worktree.job_config;
    let work = async {
        let (environment, dispatcher) = &upgrade_tools(
            &worktree.session,
            job_config,
            request.has_person,
            Some(Arc::clone(model)),
        )
        .await?;
        let context = UpgradeContext { job, environment, dispatcher, folder };
        let runs_scripts = request.runs_scripts;
        Upgrade { context, model, package, runs_scripts }.carry_out(report).await
    };
    let result = announced(job, job_config, "upgrade", model, Box::pin(work)).await;
    if !report.has_begun && discard(session, &worktree).await.is_ok() {
        report.worktree = None;
    }
    result
}

/// Builds the tools of an upgrade. Package managers have the network, and nothing can be
/// published.
async fn upgrade_tools(
    session: &Session,
    job_config: &JobConfig,
    has_person: bool,
    model: Option<Arc<Model>>,
) -> Result<(Arc<ToolEnvironment>, ToolDispatcher)> {
    let ToolSet { mut environment, registry, base_commit: old } =
        session.tool_set(job_config, Approver::Person, has_person, model).await?;
    Arc::get_mut(&mut environment).context("the tools are in use")?.runner.rules.opens_registry =
        true;
    // Through a shell, an agent could run a package manager with its install scripts on.
    let registry = registry
        .offered_to(Audience::EditingAgents)
        .only(|tool| tool.effect != Effect::Publishes && !names::SHELL.contains(&tool.spec.name));
    let dispatcher = ToolDispatcher::on_disk(&registry, &environment, old, AccessLevel::Full);
    Ok((environment, dispatcher))
}

/// Removes a worktree that holds nothing but what an install and the tests left.
async fn discard(session: &Session, worktree: &Worktree) -> Result<()> {
    let repository = &worktree.session.repository;
    let tracked = repository.index_entries(&[]).await?;
    let mut paths = repository.unignored_paths().await?;
    paths.retain(|path| !tracked.contains_key(path));
    for path in repository.ignored_paths().await?.into_iter().chain(paths) {
        let path = path.under(&repository.root);
        drop(std::fs::remove_file(&path).or_else(|_| remove_folder(&path)));
    }
    session.repository.remove_worktree(repository, &worktree.branch).await
}

/// Parses the requested packages, and refuses a version that is not a plain one.
fn specs(request: &UpgradeRequest<'_>) -> Result<Vec<PackageSpec>> {
    let mut specs = Vec::<PackageSpec>::new();
    for text in request.packages {
        let mut spec = PackageSpec::parse(text)?;
        let version = spec.version.take().filter(|version| version != "latest");
        spec.version =
            version.map(|version| version.trim_start_matches(['=', '^', 'v']).to_owned());
        if let Some(version) = &spec.version {
            ensure!(!request.is_audit, "--audit takes names without versions, unlike {text:?}");
            let is_plain =
                Version::parse(version).is_some() && !version.contains(['*', 'x', ' ', ',', '|']);
            ensure!(
                is_plain,
                "{text:?} names no version; give one such as {0}@2 or {0}@2.1.0",
                spec.name
            );
        }
        if !specs.contains(&spec) {
            specs.push(spec);
        }
    }
    Ok(specs)
}

impl UpgradeReport {
    /// The report of a command that failed before it began.
    pub fn failed(error: anyhow::Error) -> Self {
        Self { failure: Some(error), ..Self::default() }
    }

    /// The outcome of the command. Where packages failed, the first decides.
    pub fn outcome(&self) -> Outcome {
        let first = self.packages.iter().find_map(|package| package.failure.as_ref());
        first.or(self.failure.as_ref()).map_or(Outcome::Completed, Outcome::of_error)
    }

    /// The report for a person to read.
    pub fn text(&self) -> String {
        let parts =
            self.audit.iter().map(Audit::text).chain(self.packages.iter().map(PackageReport::text));
        parts.collect::<Vec<_>>().join("\n\n")
    }

    /// The command's JSON output.
    pub fn to_json(&self, is_audit: bool) -> Value {
        let own = if is_audit {
            self.audit.as_ref().unwrap_or(&Audit::default()).to_json()
        } else {
            json!({
                "packages": self.packages.iter().map(PackageReport::to_json).collect::<Value>(),
                "interactions_denied": self.denials,
                "budget_usd": self.budget_usd,
            })
        };
        self.outcome().document(self.failure.as_ref(), &self.text(), self.usage, own)
    }

    fn package_failure(&self) -> Option<anyhow::Error> {
        let failures = self
            .packages
            .iter()
            .filter_map(|package| Some((&package.name, package.failure.as_ref()?)));
        let lines: Vec<_> =
            failures.map(|(name, error)| format!("{name}: {}", describe(error))).collect();
        (!lines.is_empty()).then(|| anyhow!(lines.join("\n")))
    }
}
