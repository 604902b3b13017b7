//! Draws the application map, for a review and for `map`.

use std::sync::atomic::Ordering;

use anyhow::{Context, Result, bail};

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

const SURVEY_FILE: &str = "cache/survey.json";
const VERSION: u32 = 1;
/// These loop over records too.
const TEMPLATES: [&str; 8] = ["html", "erb", "haml", "slim", "jbuilder", "twig", "jinja", "j2"];

/// When the application may be started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AppStartPolicy {
    Never,
    /// Only if that takes no question.
    Unasked,
    IfChanged,
    Always,
}

/// What could not be had is in `notes`.
#[derive(Default)]
pub struct MapResult {
    pub map: AppMap,
    pub notes: Vec<String>,
}

impl Session {
    /// Fails only if there is nothing at all to show, or no routes where `needs_routes`.
    pub async fn map(
        &self,
        job: &Job,
        start: AppStartPolicy,
        needs_routes: bool,
    ) -> Result<MapResult> {
        let setup = self.setup().await?;
        setup.config.warnings().into_iter().for_each(|warning| job.warn(warning));
        let (snapshot, mut mapped) =
            (self.snapshot(&setup.workspace, Revision::WorkingTree), MapResult::default());
        let mut failures = Vec::new();
        if let Some(application) = Application::find(self.root(), &setup.config.settings.app) {
            match self.survey(job, &setup, &snapshot, &application, start).await {
                Ok(survey) => mapped.map.survey = survey,
                Err(error) if needs_routes || is_cancellation(&error) => return Err(error),
                Err(error) => failures.push(("models", error)),
            }
        }
        match &setup.workspace.database {
            _ if needs_routes => {}
            Some(database) => match database.recent_schema().await {
                Ok(schema) => mapped.map.schema = Some(schema),
                Err(fault) => failures.push(("columns", fault.into())),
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
        let lacking =
            failures.iter().map(|(part, it)| format!("There are no {part}: {}", describe(it)));
        mapped.notes.extend(lacking);
        mapped.notes.extend(mapped.map.survey.iter().flat_map(|it| it.warnings.clone()));
        Ok(mapped)
    }

    /// Whatever is amiss, the review goes on with less of the map.
    pub(crate) async fn map_for_review(
        &self,
        job: &Job,
        setup: &JobConfig,
        change: &Change,
        start: AppStartPolicy,
    ) -> Result<MapResult> {
        let mut mapped = MapResult::default();
        if let Some(database) = &setup.workspace.database {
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
        let application = Application::find(self.root(), &setup.config.settings.app);
        let Some(application) = application.filter(is_touched) else { return Ok(mapped) };
        // One no holds for as long as an editor stays open.
        let was_declined = self.declined_start.load(Ordering::Relaxed);
        let start = if was_declined && start != AppStartPolicy::Never {
            AppStartPolicy::Unasked
        } else {
            start
        };
        match self.survey(job, setup, &change.new, &application, start).await {
            Ok(survey) => mapped.map.survey = survey,
            Err(error) if is_cancellation(&error) => return Err(error),
            Err(error) if error.is::<StopReason>() && start == AppStartPolicy::Unasked => {}
            Err(error) => {
                self.declined_start.fetch_or(error.is::<StopReason>(), Ordering::Relaxed);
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

    /// The last one, while the application's files are as they were then.
    async fn survey(
        &self,
        job: &Job,
        setup: &JobConfig,
        snapshot: &Snapshot,
        application: &Application,
        start: AppStartPolicy,
    ) -> Result<Option<AppStructure>> {
        let (file, fingerprint) =
            (self.own_file(SURVEY_FILE), application.fingerprint(snapshot).await?);
        let last: Option<(String, AppStructure)> = store::load(&file, VERSION).unwrap_or_default();
        match last {
            Some((known, survey)) if known == fingerprint && start != AppStartPolicy::Always => {
                return Ok(Some(survey));
            }
            _ if start == AppStartPolicy::Never => return Ok(None),
            _ => {}
        }
        let job = &if start == AppStartPolicy::Unasked { job.unattended() } else { job.clone() };
        let work = async {
            let ToolSet { desk, old, .. } = self.staged_toolbox(setup, false, None).await?;
            let plan = application.survey_plan(snapshot, &desk.settings).await?;
            let gate =
                ToolDispatcher::at_desk(&ToolRegistry::default(), &desk, old, AccessLevel::Full)
                    .on(snapshot);
            if let Err(error) = gate.permit(job, plan.shown().access()).await {
                bail!(not_started(application, &error));
            }
            job.emit(Event::Activity(format!("starting the {} application", application.name())));
            tools::application::survey(&desk, snapshot, &plan).await
        };
        let survey = job.supervise(setup.config.settings.limits.job_seconds, work).await?;
        if let Err(error) = store::save(&file, VERSION, &(fingerprint, &survey)) {
            job.warn(format!("the map is not being cached: {}", describe(&error)));
        }
        Ok(Some(survey))
    }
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
