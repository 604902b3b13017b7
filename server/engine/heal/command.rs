//! From a command that failed to a fix that has been tested.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use futures::future::LocalBoxFuture;
use serde_json::json;

use super::attempts::Attempts;
use super::branch::{self, HealBranch};
use super::failure::Failure;
use super::job_check::{self, JobCheck, printed};
use super::typed::{TypedRun, run_as_typed};
use super::{HealReport, HealStatus, applying};
use crate::fix::{EditTask, Fixer, NoEdit, Problem};
use crate::session::{OpenBuffers, Session};
use base::config::{Flag, ShellMode};
use base::job::{Event, Job, StopReason};
use base::path::RepoPath;
use base::secrets::{redact, redact_logged};
use exec::{ApprovalStore, SandboxLevel, command_line};
use toolchains::test_runners::telling_line;

const PASS_ON: &str = "If it needs a variable of yours, name that in `exec.pass_env`.";

/// The options of the `heal` command.
pub struct HealRequest<'a> {
    /// The program and its arguments.
    pub words: &'a [String],
    /// The folder in which it runs.
    pub folder: &'a Path,
    /// Whether to write the fix to the user's folder, if it is within the limits for that.
    pub applies: bool,
    /// Whether to push a fix that is on a branch, and open a pull request.
    pub opens_pull_request: bool,
    /// Whether to attempt a failure that has been attempted before.
    pub is_repeat_wanted: bool,
}

/// Tries to fix a command whose `first` run has failed.
pub fn run<'a>(
    session: &'a Session,
    job: &'a Job,
    request: &'a HealRequest<'a>,
    first: &'a TypedRun,
) -> LocalBoxFuture<'a, HealReport> {
    Box::pin(async move {
        let mut report = HealReport::default();
        report.failure = Box::pin(heal(session, job, request, first, &mut report)).await.err();
        report.usage = job.budget().spent();
        report
    })
}

async fn heal(
    session: &Session,
    job: &Job,
    request: &HealRequest<'_>,
    first: &TypedRun,
    report: &mut HealReport,
) -> Result<()> {
    branch::refuse_own(&session.repository).await?;
    let session = &without_secrets(session).await?;
    let mut fixer = Fixer::new(session, false).await?;
    fixer.job_config.config.warnings().into_iter().for_each(|warning| job.warn(warning));
    let limits = fixer.job_config.config.settings.limits.clone();
    let job = &job.child(limits.agent_budget_limit());

    job.emit(Event::Activity("the command failed; running it once more".to_owned()));
    let second = run_as_typed(request.words, request.folder, None);
    let second = job.supervise(limits.job_seconds, second).await?;
    if second.has_passed() {
        report.status = HealStatus::Flaky;
        bail!(
            "the command is flaky: it failed, and then passed with no edit, so nothing was changed"
        );
    }
    let failure = Failure::of(&first.output, &second.output, session.root());
    let line = command_line(request.words.iter().map(String::as_str));
    ensure!(
        redact(&line) == line,
        "the command holds a credential, which a run with an agent's edits must not get"
    );
    let folder = RepoPath::within(session.root(), request.folder)?;
    let mut branch = HealBranch::prepare(&fixer, request.opens_pull_request).await?;
    let id = failure.id(&format!("{folder} {line}"), branch.head());
    if let Some(earlier) = branch.choose_name(&id, request.is_repeat_wanted).await? {
        report.status = HealStatus::OnBranch;
        report
            .notes
            .push(format!("This failure has been attempted already; its fix is on {earlier}."));
        report.branch = Some(earlier);
        return Ok(());
    }

    let attempts = Attempts::of(session);
    ensure!(
        attempts.begin(&id)? || request.is_repeat_wanted,
        "this failure has been attempted already; pass --again for another attempt"
    );
    let limit = Duration::from_secs(limits.analyzer_seconds);
    let task = job_check::task(request.words, folder, limit);
    let environment = fixer.environment().await;
    let check =
        environment.map(|environment| Arc::new(JobCheck { task, environment, job: job.clone() }));
    let fixed = async { find_fix(&mut fixer, &check?, &failure, report).await }.await;
    if fixed.as_ref().is_err_and(|error| !is_agents_doing(error)) {
        attempts.forget(&id)?;
    }
    let check = fixed?;

    if request.applies {
        match applying::apply(session, &fixer, &check, &branch).await? {
            Ok(()) => {
                report.status = HealStatus::Applied;
                report.notes.push(format!(
                    "Changed {}, and the command passes in your folder. `secondlook undo` takes it back.",
                    report.changes.names()
                ));
                return Ok(());
            }
            Err(reason) => report.notes.push(format!("It was not applied: {reason}.")),
        }
    }
    branch.deliver(&fixer.snapshot, &check, report).await
}

/// Has one agent fix the failure in the fixer's snapshot, and notes the fix in the report.
async fn find_fix(
    fixer: &mut Fixer<'_>,
    check: &Arc<JobCheck>,
    failure: &Failure,
    report: &mut HealReport,
) -> Result<Arc<JobCheck>> {
    require_sandbox(&check.environment.runner.sandbox.level)?;
    fixer.require_model().await?;
    // The agent reads this run's output, which cannot hold a secret that the sandbox withholds.
    let output = check.run(&fixer.snapshot, "running the command in the sandbox").await?;
    let text = printed(&output);
    ensure!(
        !output.timed_out,
        "the command takes longer than `limits.analyzer_seconds` in the sandbox"
    );
    ensure!(
        output.exit_code != Some(0),
        "the command passes in the sandbox, so its failure comes from a variable, a file or a \
         service that is withheld there\n{PASS_ON}"
    );
    if !failure.shows_in(&text, &output.root) {
        let cause = output.restrictions.explain(&text);
        let cause = cause.unwrap_or_else(|| telling_line(&redact_logged(&text)));
        bail!(
            "the command fails in another way in the sandbox, so no fix could be tested: {cause}\n{PASS_ON}"
        );
    }

    let line = check.task.line();
    let mut problem = Problem::of_error(&fixer.snapshot, &text).await?;
    let place = &check.task.folder;
    let command = line.replace("</report", "<\\/report");
    problem
        .report
        .insert_str(0, &format!("This command fails in the folder `{place}`:\n\n{command}\n\n"));
    fixer.expectations.keeps_tests = true;
    fixer.further_check = Some(Arc::clone(check) as _);
    let account = fixer.assign(&check.job, &EditTask::Heal(problem)).await?;
    // One pass could be luck, and the formatter has run since.
    if let Some(fault) =
        check.fault(&fixer.snapshot, "The command passed once, and then failed").await?
    {
        bail!(NoEdit::failing(&fault));
    }
    report.account = account;
    report.evidence.clone_from(&fixer.evidence);
    report.evidence.push(format!("`{line}` fails without the fix, and passed twice with it."));
    report.changes = fixer.snapshot.pending();
    Ok(Arc::clone(check))
}

/// A session whose commands get no secret, whatever the settings hand to others. They need no yes:
/// the user has just run the same code with no sandbox.
async fn without_secrets(session: &Session) -> Result<Session> {
    let exec = session.job_config().await?.config.settings.exec;
    ensure!(
        exec.shell != Some(ShellMode::Off),
        "a fix has to be tested, and commands are turned off; choose another mode with --shell"
    );
    let mut overrides = session.overrides.lock().clone();
    overrides.withholds_secrets = true;
    if exec.shell.is_none() {
        overrides.flags.push(Flag {
            name: "heal",
            key: "exec.shell",
            value: json!(ShellMode::Yolo),
        });
    }
    let mut session = Session::new(session.repository.clone(), overrides, OpenBuffers::default());
    session.approvals = ApprovalStore::new(session.root(), true);
    Ok(session)
}

fn require_sandbox(level: &SandboxLevel) -> Result<()> {
    match level {
        SandboxLevel::Unconfined { reason, .. } => Err(anyhow!(
            "an agent's edits run unattended only in the sandbox, and there is none: {reason}"
        )),
        _ => Ok(()),
    }
}

/// Whether the attempt failed because the agent found no fix, and not for want of a model, say.
fn is_agents_doing(error: &anyhow::Error) -> bool {
    error.is::<NoEdit>()
        || error
            .downcast_ref::<StopReason>()
            .is_some_and(|stop| !matches!(stop, StopReason::Cancelled))
}
