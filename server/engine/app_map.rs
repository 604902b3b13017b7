//! Builds the map of a web application, for a review and for `map`.
//!
//! The routes and models come from starting the application, which never uses the database. The
//! columns come only from the database. The map can therefore have either half without the other.

use std::sync::atomic::Ordering;

use anyhow::{Context, Result, bail};
use futures::future::LocalBoxFuture;

use crate::session::{JobConfig, Session, ToolSet};
use agent::dispatch::{ToolDispatcher, ToolRegistry};
use agent::tools;
use base::job::{Event, Job, StopReason};
use base::outcome::describe;
use base::policy::AccessLevel;
use base::store;
use base::text::{clip, one_line};
use base::tool_error::{ErrorCode, ToolError};
use repo::{Change, Revision, Snapshot};
use toolchains::webapp::map::AppMap;
use toolchains::webapp::{AppStructure, Application};

const STRUCTURE_FILE: &str = "cache/survey.json";
const VERSION: u32 = 1;
/// These loop over records too.
const TEMPLATES: [&str; 8] = ["html", "erb", "haml", "slim", "jbuilder", "twig", "jinja", "j2"];

/// When the application may be started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AppStartPolicy {
    /// Never. Only a cached result is used.
    Never,
    /// If its files have changed, and only if starting it takes no question.
    Unasked,
    /// If its files have changed since the cached result.
    IfChanged,
    /// Even if there is a cached result.
    Always,
}

/// An application map, with notes on what could not be had.
#[derive(Default)]
pub struct MapResult {
    /// As much of the map as could be built.
    pub map: AppMap,
    /// What is missing and why, in sentences for a person.
    pub notes: Vec<String>,
}

/// Builds the map of the working tree. Fails only if there is nothing at all to show, or no
/// routes where `needs_routes`.
pub fn run<'a>(
    session: &'a Session,
    job: &'a Job,
    start: AppStartPolicy,
    needs_routes: bool,
) -> LocalBoxFuture<'a, Result<MapResult>> {
    Box::pin(async move {
        let job_config = session.job_config().await?;
        job_config.config.warnings().into_iter().for_each(|warning| job.warn(warning));
        let snapshot = session.snapshot(&job_config.workspace, Revision::WorkingTree);
        let mut mapped = MapResult::default();
        let mut failures = Vec::new();
        if let Some(application) =
            Application::find(session.root(), &job_config.config.settings.app)
        {
            match app_structure(session, job, &job_config, &snapshot, &application, start).await {
                Ok(structure) => mapped.map.structure = structure,
                Err(error) if needs_routes || is_cancellation(&error) => return Err(error),
                Err(error) => failures.push(("models", error)),
            }
        }
        match &job_config.tools.database {
            _ if needs_routes => {}
            Some(database) => match database.recent_schema().await {
                Ok(schema) => mapped.map.schema = Some(schema),
                Err(error) => failures.push(("columns", error.into())),
            },
            None => mapped.notes.push("For columns, set SECONDLOOK_DATABASE_URL.".to_owned()),
        }
        if mapped.map.is_empty() {
            let remedy = if needs_routes {
                ""
            } else {
                "; for a database alone, set SECONDLOOK_DATABASE_URL"
            };
            let absent =
                format!("no application of a known framework was found; set `app.folder`{remedy}");
            return Err(failures.into_iter().next().context(absent)?.1);
        }
        let lacking = failures
            .iter()
            .map(|(part, error)| format!("There are no {part}: {}", describe(error)));
        mapped.notes.extend(lacking);
        mapped
            .notes
            .extend(mapped.map.structure.iter().flat_map(|structure| structure.warnings.clone()));
        Ok(mapped)
    })
}

/// Builds the map for a review's prompts. The application is inspected only if the change
/// touches it. Whatever is amiss, the review goes on with less of the map.
pub(crate) async fn for_review(
    session: &Session,
    job: &Job,
    job_config: &JobConfig,
    change: &Change,
    start: AppStartPolicy,
) -> Result<MapResult> {
    let mut mapped = MapResult::default();
    if let Some(database) = &job_config.tools.database {
        mapped.map.schema =
            job.cancellable(async { Ok(database.recent_schema().await.ok()) }).await?;
    }
    let is_touched = |application: &Application| {
        let mut paths = change.files.iter().map(|file| &file.path);
        paths.any(|path| {
            let is_template = TEMPLATES.contains(&path.extension().as_str());
            application.is_source(path)
                || (is_template && path.below(&application.folder).is_some())
        })
    };
    let application = Application::find(session.root(), &job_config.config.settings.app);
    let Some(application) = application.filter(is_touched) else { return Ok(mapped) };
    // One no holds for as long as an editor stays open.
    let was_declined = session.approvals.refused_app_start.load(Ordering::Relaxed);
    let start = if was_declined && start != AppStartPolicy::Never {
        AppStartPolicy::Unasked
    } else {
        start
    };
    match app_structure(session, job, job_config, &change.new, &application, start).await {
        Ok(structure) => mapped.map.structure = structure,
        Err(error) if is_cancellation(&error) => return Err(error),
        Err(error) if error.is::<StopReason>() && start == AppStartPolicy::Unasked => {}
        Err(error) => {
            session
                .approvals
                .refused_app_start
                .fetch_or(error.is::<StopReason>(), Ordering::Relaxed);
            let cause = describe(&error);
            let (first, _) = cause.split_once('\n').unwrap_or((&cause, ""));
            let more = if first == cause { "" } else { "; `secondlook map` shows why" };
            let first = one_line(first);
            mapped.notes.push(format!(
                "The model was not shown associations: {}{more}.",
                clip(&first, 300)
            ));
        }
    }
    Ok(mapped)
}

/// The application's structure: the cached one while its files are as they were then, or else
/// what it reports when it is started.
async fn app_structure(
    session: &Session,
    job: &Job,
    job_config: &JobConfig,
    snapshot: &Snapshot,
    application: &Application,
    start: AppStartPolicy,
) -> Result<Option<AppStructure>> {
    let file = session.own_file(STRUCTURE_FILE);
    let fingerprint = application.fingerprint(snapshot).await?;
    let last: Option<(String, AppStructure)> = store::load(&file, VERSION).unwrap_or_default();
    match last {
        Some((known, structure)) if known == fingerprint && start != AppStartPolicy::Always => {
            return Ok(Some(structure));
        }
        _ if start == AppStartPolicy::Never => return Ok(None),
        _ => {}
    }
    let job = &if start == AppStartPolicy::Unasked { job.unattended() } else { job.clone() };
    let work = async {
        let ToolSet { environment, base_commit: old, .. } =
            session.draft_tool_set(job_config, false, None).await?;
        let plan = application.inspection_plan(snapshot, &environment.settings).await?;
        let dispatcher = ToolDispatcher::on_draft(
            &ToolRegistry::default(),
            &environment,
            snapshot,
            old,
            AccessLevel::Full,
        );
        if let Err(error) = dispatcher.permit(job, plan.shown().access()).await {
            bail!(not_started(application, &error));
        }
        job.emit(Event::Activity(format!("starting the {} application", application.name())));
        tools::application::inspect(&environment, snapshot, &plan).await
    };
    let structure = job.supervise(job_config.config.settings.limits.job_seconds, work).await?;
    if let Err(error) = store::save(&file, VERSION, &(fingerprint, &structure)) {
        job.warn(format!("the map is not being cached: {}", describe(&error)));
    }
    Ok(Some(structure))
}

fn not_started(application: &Application, refusal: &anyhow::Error) -> anyhow::Error {
    let ToolError { code, message, .. } = ToolError::of(refusal);
    let remedy = match message.strip_prefix("refused: ") {
        _ if code != ErrorCode::PermissionRequired => return anyhow::anyhow!(message),
        Some(rule) => rule,
        None => "allow that with `secondlook trust`, or once with --yes",
    };
    StopReason::InteractionDenied(format!(
        "the {} application was not started; {remedy}",
        application.name()
    ))
    .into()
}

fn is_cancellation(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(StopReason::Cancelled))
}
