//! Works out what a review covers and under which settings, and then runs its steps.

use anyhow::{Result, bail, ensure};

use super::analyzers::{self, Analysis, KnownFindings, in_words};
use super::dismissals::{self, Dismissals};
use super::{
    PriorFindings, PromptContext, Review, ReviewCache, ReviewReport, ReviewRequest, ReviewedScope,
    Rules, ScopeKind, daily_limit,
};
use crate::app_map::{self, AppStartPolicy};
use crate::pull_request::{self, IncrementalReview};
use crate::session::{JobConfig, MODEL_SET_UP, ReviewModels, Session};
use base::config::Settings;
use base::job::Job;
use base::path::{Globs, RepoPath};
use base::secrets::redact;
use repo::git::Head;
use repo::{
    Buffers, Change, Content, Revision, RevisionRange, Scope, SkipReason, Skipped, Snapshot,
};

/// Everything that is settled about a review before any check or model runs.
pub(super) struct ReviewPlan<'a> {
    session: &'a Session,
    request: &'a ReviewRequest,
    /// The caller's job, under the review's budget. It saves findings as they come.
    job: Job,
    job_config: JobConfig,
    /// The commit or tree that the change starts from.
    old: String,
    change: Change,
    /// The code before the change, if the settings, rules and dismissals come from there. They do
    /// for a gate and for a pull request.
    base: Option<Snapshot>,
    dismissals: Dismissals,
}

impl<'a> ReviewPlan<'a> {
    /// Finds the change, the settings and the dismissals, and notes the scope in `report`.
    pub async fn resolve(
        session: &'a Session,
        job: &Job,
        request: &'a ReviewRequest,
        pull: Option<&IncrementalReview>,
        report: &mut ReviewReport,
    ) -> Result<Self> {
        let revision_range = async {
            match (pull, &request.scope) {
                (Some(pull), _) => Ok(pull.revision_range()),
                (None, Some(scope)) => scope.resolve(&session.repository).await,
                (None, None) => RevisionRange::of_current_work(&session.repository).await,
            }
        };
        let (RevisionRange { old, new, description }, head) =
            tokio::try_join!(revision_range, session.repository.head())?;
        report.subject = description;
        let is_configured_by_base = request.fail_on.is_some() || pull.is_some();
        let (job_config, newly_protected) = if is_configured_by_base {
            session.job_config_for_gate(&old, &new, pull.is_some_and(is_from_fork)).await?
        } else {
            (session.job_config().await?, Globs::default())
        };
        job_config.config.warnings().into_iter().for_each(|warning| job.warn(warning));
        let settings = &job_config.config.settings;
        let job = session.findings.save_as_found(&within_budget(job, settings, request)?, &head);
        let change =
            read_change(session, &job_config, &old, new, request, &newly_protected).await?;
        let focus = request.focus.as_deref().or(settings.review.focus.as_deref()).map(redact);
        report.extent = ReviewedScope { base: Some(old.clone()), ..request.extent(head, focus) };

        let base = is_configured_by_base
            .then(|| session.snapshot(&job_config.workspace, Revision::Tree(old.clone())));
        let replied = pull.into_iter().flat_map(IncrementalReview::dismissals).collect();
        let (dismissals, warnings) =
            dismissals::load_with(session, replied, base.as_ref(), &change.new).await?;
        for warning in warnings {
            job.warn(warning);
        }
        Ok(Self { session, request, job, job_config, old, change, base, dismissals })
    }

    /// Runs the checks, and then the models beside the analyzers. `report` holds what was found, on
    /// failure too.
    pub async fn run(
        &self,
        mut pull: Option<&mut IncrementalReview>,
        report: &mut ReviewReport,
    ) -> Result<()> {
        let Self { job, job_config, old, change, dismissals, .. } = self;
        let session = self.session;
        let request = self.request;
        let settings = &job_config.config.settings;
        let mut review = Review::start(job, &job_config.tools, change, dismissals).await?;
        let checked = std::mem::take(&mut review.checked);

        // What the checks found is reported even if the model cannot be used.
        let review_models =
            if request.checks_only { Ok(None) } else { job_config.review_models().await };
        let models = review_models.as_ref().ok().and_then(Option::as_ref).map(ReviewModels::models);
        report.model = models.map(|models| models.finder.name().to_owned());
        let mut context =
            PromptContext { focus: report.extent.focus.clone(), ..PromptContext::default() };
        let mut prior = PriorFindings::default();
        if let Some(pull) = pull.as_deref_mut() {
            prior = pull_request::inherit(pull, request, settings, models, change, report).await?;
            context.pr_description =
                Some((pull.pull.request.title.clone(), pull.pull.request.body.clone()));
        }
        // A fork's code is never run, and a stand-in for the head is not the real thing.
        let may_run = pull
            .as_deref()
            .is_none_or(|pull| !is_from_fork(pull) && pull.fetch_failure().is_none());
        if models.is_some() {
            let shown = prior.pushed.as_ref().unwrap_or(change);
            self.add_background(&mut context, shown, may_run, report).await?;
        }
        let cache = ReviewCache::new(session.common_file("cache"), !request.no_cache);
        let analyze = async {
            if !may_run || request.is_automatic {
                return Ok(Analysis::default());
            }
            let known = KnownFindings { checked: &checked, dismissals };
            analyzers::analyze(session, job, settings, change, old, request, known).await
        };
        let (reviewed, analysis) =
            tokio::join!(review.finish(models, &context, &cache, prior, report), Box::pin(analyze));
        let analyzers_ran = analysis.as_ref().map(Analysis::ran).unwrap_or_default();
        let analyzed =
            analysis.and_then(|analysis| analysis.add_to(report, request.fail_on.is_some()));
        if let Some(pull) = pull {
            pull.carry_over(job, change, dismissals, report).await?;
        }
        reviewed.and(analyzed)?;

        if review_models?.is_none() && !request.checks_only && request.fail_on.is_some() {
            bail!(
                "--fail-on needs a model; {MODEL_SET_UP}; or add --no-model to gate on the built-in checks alone"
            );
        }
        report.notes.extend(note_on_database(job_config).await);
        report.notes.extend(request.closing_note(report, analyzers_ran));
        if self.base.is_some() {
            report.notes.extend(dismissals::note_on_uncounted(session, &change.new, report).await?);
        }
        Ok(())
    }

    /// Adds the commits' subjects, the rules and the application map to the models' background.
    /// `shown` is the part of the change that the models see.
    async fn add_background(
        &self,
        context: &mut PromptContext,
        shown: &Change,
        may_run: bool,
        report: &mut ReviewReport,
    ) -> Result<()> {
        let Self { job, job_config, change, .. } = self;
        let paths: Vec<_> =
            change.files.iter().chain(&shown.files).map(|file| file.path.clone()).collect();
        if paths.is_empty() {
            return Ok(());
        }
        context.commit_subjects =
            commit_subjects(self.session, shown.old(), change.new.base()).await?;
        context.unsaved = change.unsaved();
        let source = self.base.as_ref().unwrap_or(&change.new);
        let rules = &job_config.config.settings.review.rules;
        context.rules = Rules::load(job, source, rules, &paths).await?;
        let start = if may_run { self.request.start() } else { AppStartPolicy::Never };
        let mapped =
            Box::pin(app_map::for_review(self.session, job, job_config, change, start)).await?;
        context.map = mapped.map;
        report.notes.extend(mapped.notes);
        Ok(())
    }
}

fn is_from_fork(incremental: &IncrementalReview) -> bool {
    incremental.pull.request.is_fork
}

async fn read_change(
    session: &Session,
    job_config: &JobConfig,
    old: &str,
    new: Revision,
    request: &ReviewRequest,
    newly_protected: &Globs,
) -> Result<Change> {
    // What was typed after a save is half finished, and not worth paying for.
    let buffers =
        if request.is_automatic { Buffers::new() } else { session.buffers.within(session.root()) };
    let snapshot = Snapshot::new(&job_config.workspace, new, buffers);
    let paths = &request.paths;
    // Most reviews come to need the list of files, and a core is idle while git works.
    let lister = snapshot.clone();
    tokio::spawn(async move { drop(lister.files().await) });
    let exclude = Globs::new(&job_config.config.settings.review.exclude)?;
    let mut change = Change::since(old, snapshot, paths, &exclude).await?;
    for skipped in &mut change.skipped {
        if skipped.reason == SkipReason::Protected && newly_protected.matches(skipped.path.as_str())
        {
            *skipped = Skipped::new(skipped.path.clone(), SkipReason::Unreadable)
                .because("the change itself adds it to `paths.protected`");
        }
    }
    reject_unknown_paths(&change, paths).await?;
    Ok(change)
}

async fn commit_subjects(session: &Session, old: &str, new: &Revision) -> Result<Vec<String>> {
    let tip = match new {
        Revision::Tree(commit) => Some(commit.clone()),
        Revision::WorkingTree | Revision::Index => session.repository.commit_if_any("HEAD").await?,
    };
    match tip.filter(|tip| tip != old) {
        Some(tip) => session.repository.subjects(old, &tip).await,
        None => Ok(Vec::new()),
    }
}

impl ReviewRequest {
    fn start(&self) -> AppStartPolicy {
        match self {
            Self { is_automatic: true, .. } => AppStartPolicy::Unasked,
            Self { no_cache: true, .. } => AppStartPolicy::Always,
            _ => AppStartPolicy::IfChanged,
        }
    }

    fn extent(&self, head: Head, focus: Option<String>) -> ReviewedScope {
        let reach = match self.scope {
            _ if self.pull.is_some() => ScopeKind::Stored,
            None | Some(Scope::Branch(_)) => ScopeKind::WholeBranch,
            Some(Scope::Uncommitted) => ScopeKind::Uncommitted,
            Some(_) => ScopeKind::Stored,
        };
        ReviewedScope {
            head: Some(head),
            selection: self.paths.clone(),
            reach,
            focus,
            is_automatic: self.is_automatic,
            ..ReviewedScope::default()
        }
    }

    fn closing_note(&self, report: &ReviewReport, analyzers_ran: Vec<String>) -> Option<String> {
        if report.reviewed == 0 {
            let is_clean =
                report.findings.is_empty() && report.skipped.is_empty() && self.paths.is_empty();
            (is_clean && self.pull.is_none() && self.scope == Some(Scope::Uncommitted))
                .then(|| "For committed work, use --branch or --commit REV.".to_owned())
        } else if report.model.is_none() {
            let ran = in_words(["the built-in checks".to_owned()].into_iter().chain(analyzers_ran));
            let advice = if self.checks_only {
                String::new()
            } else {
                format!(" To add one, {MODEL_SET_UP}.")
            };
            Some(format!("No model looked at this change; only {ran} ran.{advice}"))
        } else {
            (!analyzers_ran.is_empty()).then(|| format!("Also ran {}.", in_words(analyzers_ran)))
        }
    }
}

async fn note_on_database(job_config: &JobConfig) -> Option<String> {
    let failure = job_config.tools.database.as_ref()?.recent_failure().await?;
    Some(format!("The schema was not used: {failure}."))
}

/// A key that happens to be in the environment is no consent to spending on every save.
fn within_budget(job: &Job, settings: &Settings, request: &ReviewRequest) -> Result<Job> {
    let limits = &settings.limits;
    if !request.is_automatic {
        return Ok(job.child(limits.review_budget_limit()));
    }
    ensure!(
        settings.model.provider.is_some(),
        "`review.on_save` needs a named provider; set `model.provider` in your settings"
    );
    let today = job.with_budget(daily_limit::within_today(job.budget(), limits)?);
    Ok(today.child(limits.review_budget_limit()))
}

/// A mistyped path must not look like a clean one.
async fn reject_unknown_paths(change: &Change, paths: &[RepoPath]) -> Result<()> {
    let mut changed: Vec<_> = change.skipped.iter().map(|skipped| &skipped.path).collect();
    for file in &change.files {
        changed.extend(std::iter::once(&file.path).chain(&file.renamed_from));
    }
    for path in paths {
        if !changed.iter().any(|file| file.below(path).is_some())
            && matches!(change.new.read(path).await?, Content::Missing)
            && !change.new.files().await?.iter().any(|file| file.below(path).is_some())
        {
            bail!("there is no file or folder `{path}` in what is being reviewed; check the path");
        }
    }
    Ok(())
}
