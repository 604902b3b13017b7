//! From a request to a report.

use anyhow::{Result, bail, ensure};

use super::analyzers::{Analysis, KnownFindings, in_words};
use super::spending;
use crate::app_map::AppStartPolicy;
use crate::pull_request::{IncrementalReview, PullOptions, reviewing};
use crate::review::{
    PriorFindings, PromptContext, Review, ReviewCache, ReviewReport, ReviewedScope, Rules,
    ScopeKind,
};
use crate::session::{JobConfig, MODEL_SET_UP, ReviewModels, Session};
use base::config::{Config, REPOSITORY_FILE, Settings};
use base::finding::Severity;
use base::job::Job;
use base::outcome::describe;
use base::path::{Globs, RepoPath};
use base::secrets::redact;
use repo::git::Head;
use repo::{
    Buffers, Change, Content, Revision, RevisionRange, Scope, SkipReason, Skipped, Snapshot,
};

#[derive(Clone, Debug, Default)]
pub struct ReviewRequest {
    /// `None` is the work on this branch or, where that cannot be told, the nearest thing to it.
    pub scope: Option<Scope>,
    /// It takes the place of `scope`.
    pub pull: Option<PullOptions>,
    pub paths: Vec<RepoPath>,
    pub focus: Option<String>,
    pub checks_only: bool,
    pub no_cache: bool,
    pub fail_on: Option<Severity>,
    /// A save started it, not a person. It counts against the daily limit, and runs no analyzer.
    pub is_automatic: bool,
}

impl Session {
    pub async fn review(&self, job: &Job, request: &ReviewRequest) -> ReviewReport {
        let mut report = ReviewReport::default();
        report.failure = match request.pull {
            Some(options) => {
                Box::pin(self.review_pull(job, request, options, &mut report)).await.err()
            }
            None => Box::pin(self.fill(job, request, None, &mut report)).await.err(),
        };
        report.usage = job.budget().spent();
        if let Some(level) = request.fail_on {
            report.enforce(level);
        }
        report
    }

    pub(crate) async fn fill(
        &self,
        job: &Job,
        request: &ReviewRequest,
        mut pull: Option<&mut IncrementalReview>,
        report: &mut ReviewReport,
    ) -> Result<()> {
        let revision_range = async {
            match (&pull, &request.scope) {
                (Some(pull), _) => Ok(pull.revision_range()),
                (None, Some(scope)) => scope.resolve(&self.repository).await,
                (None, None) => RevisionRange::of_current_work(&self.repository).await,
            }
        };
        let (RevisionRange { old, new, description }, head) =
            tokio::try_join!(revision_range, self.repository.head())?;
        report.subject = description;
        let is_judged = request.fail_on.is_some() || pull.is_some();
        let is_foreign = pull.as_ref().is_some_and(|it| it.pull.request.is_fork);
        let (job_config, newly_protected) = if is_judged {
            self.setup_for_gate(&old, &new, is_foreign).await?
        } else {
            (self.job_config().await?, Globs::default())
        };
        job_config.config.warnings().into_iter().for_each(|warning| job.warn(warning));
        let settings = &job_config.config.settings;
        let job = &self.posting(&within_budget(job, settings, request)?, &head);
        let change = self.change(&job_config, &old, new, request, &newly_protected).await?;
        let focus = request.focus.as_deref().or(settings.review.focus.as_deref()).map(redact);
        report.extent =
            ReviewedScope { base: Some(old.clone()), ..request.extent(head, focus.clone()) };

        let base =
            is_judged.then(|| self.snapshot(&job_config.workspace, Revision::Tree(old.clone())));
        let replied = pull.iter().flat_map(|it| it.dismissals()).collect();
        let (dismissals, warnings) =
            self.dismissals_with(replied, base.as_ref(), &change.new).await?;
        for warning in warnings {
            job.warn(warning);
        }
        let mut review = Review::start(job, &job_config.tools, &change, &dismissals).await?;
        let checked = std::mem::take(&mut review.checked);

        // What the checks found is reported even if the model cannot be used.
        let review_models =
            if request.checks_only { Ok(None) } else { job_config.review_models().await };
        let models = review_models.as_ref().ok().and_then(Option::as_ref).map(ReviewModels::models);
        report.model = models.map(|models| models.finder.name().to_owned());
        let (mut brief, mut sequel) =
            (PromptContext { focus, ..PromptContext::default() }, PriorFindings::default());
        if let Some(pull) = pull.as_deref_mut() {
            sequel = reviewing::inherit(pull, request, settings, models, &change, report).await?;
            brief.pr_description =
                Some((pull.pull.request.title.clone(), pull.pull.request.body.clone()));
        }
        // A fork's code is never run, and a stand-in for the head is not the real thing.
        let may_run = !is_foreign && pull.as_ref().is_none_or(|it| it.fetch_failure().is_none());
        let may_analyze = may_run && !request.is_automatic;
        let seen = sequel.pushed.as_ref().unwrap_or(&change);
        let paths: Vec<_> =
            change.files.iter().chain(&seen.files).map(|it| it.path.clone()).collect();
        if models.is_some() && !paths.is_empty() {
            brief.commit_subjects = self.commit_subjects(seen.old(), change.new.base()).await?;
            brief.unsaved = change.unsaved();
            let source = base.as_ref().unwrap_or(&change.new);
            brief.rules = Rules::load(job, source, &settings.review.rules, &paths).await?;
            let start = if may_run { request.start() } else { AppStartPolicy::Never };
            let mapped = Box::pin(self.map_for_review(job, &job_config, &change, start)).await?;
            brief.map = mapped.map;
            report.notes.extend(mapped.notes);
        }
        let cache = ReviewCache::new(self.common_file("cache"), !request.no_cache);
        let analyze = async {
            if !may_analyze {
                return Ok(Analysis::default());
            }
            let known = KnownFindings { checked: &checked, dismissals: &dismissals };
            self.analyze(job, settings, &change, &old, request, known).await
        };
        let (reviewed, analysis) =
            tokio::join!(review.finish(models, &brief, &cache, sequel, report), Box::pin(analyze));
        let analyzers_ran = analysis.as_ref().map(Analysis::ran).unwrap_or_default();
        let analyzed = analysis.and_then(|it| it.add_to(report, request.fail_on.is_some()));
        if let Some(pull) = pull {
            pull.carry_over(job, &change, &dismissals, report).await?;
        }
        reviewed.and(analyzed)?;

        if review_models?.is_none() && !request.checks_only && request.fail_on.is_some() {
            bail!(
                "--fail-on needs a model; {MODEL_SET_UP}; or add --no-model to gate on the built-in checks alone"
            );
        }
        report.notes.extend(note_on_database(&job_config).await);
        report.notes.extend(request.closing_note(report, analyzers_ran));
        if base.is_some() {
            report.notes.extend(self.note_on_uncounted_dismissals(&change.new, report).await?);
        }
        Ok(())
    }

    async fn change(
        &self,
        job_config: &JobConfig,
        old: &str,
        new: Revision,
        request: &ReviewRequest,
        newly_protected: &Globs,
    ) -> Result<Change> {
        // What was typed after a save is half finished, and not worth paying for.
        let buffers =
            if request.is_automatic { Buffers::new() } else { self.buffers.within(self.root()) };
        let (snapshot, paths) =
            (Snapshot::new(&job_config.workspace, new, buffers), &request.paths);
        // Most reviews come to need the list of files, and a core is idle while git works.
        let lister = snapshot.clone();
        tokio::spawn(async move { drop(lister.files().await) });
        let exclude = Globs::new(&job_config.config.settings.review.exclude)?;
        let mut change = Change::since(old, snapshot, paths, &exclude).await?;
        for skipped in &mut change.skipped {
            if skipped.reason == SkipReason::Protected
                && newly_protected.matches(skipped.path.as_str())
            {
                *skipped = Skipped::new(skipped.path.clone(), SkipReason::Unreadable)
                    .because("the change itself adds it to `paths.protected`");
            }
        }
        reject_unknown_paths(&change, paths).await?;
        Ok(change)
    }

    async fn commit_subjects(&self, old: &str, new: &Revision) -> Result<Vec<String>> {
        let tip = match new {
            Revision::Tree(commit) => Some(commit.clone()),
            Revision::WorkingTree | Revision::Index => {
                self.repository.commit_if_any("HEAD").await?
            }
        };
        match tip.filter(|tip| tip != old) {
            Some(tip) => self.repository.subjects(old, &tip).await,
            None => Ok(Vec::new()),
        }
    }

    /// A gate must not be weakened by the change that it judges, so its settings are the base's.
    /// What the change adds to `paths.protected` is hidden all the same, and is returned too.
    pub(crate) async fn setup_for_gate(
        &self,
        old: &str,
        new: &Revision,
        is_foreign: bool,
    ) -> Result<(JobConfig, Globs)> {
        let mut overrides = self.overrides.lock().clone();
        // A command in the settings could run a file of the fork's, if that is checked out.
        overrides.trust_repo &= !is_foreign;
        let base = self.setup_with(Revision::Tree(old.to_owned()), &overrides).await;
        let own = self.setup_from(new.clone()).await;
        let mut config = match base {
            Ok(base) => base.config,
            // The change mends the file. It is judged without it, since its own could be weaker.
            Err(error) if own.is_ok() => {
                let mut config = Config::for_repository(self.root(), None, &overrides)?;
                config.warn(format!(
                    "{REPOSITORY_FILE} cannot be used as of {old:.12}, where the change starts, so \
                     the change is judged without it: {}",
                    describe(&error)
                ));
                config
            }
            Err(error) => {
                return Err(error.context(format!(
                    "the settings are read as of {old:.12}, where the change starts"
                )));
            }
        };
        let protected = &mut config.settings.paths.protected;
        let mut added = own?.config.settings.paths.protected;
        added.retain(|glob| !protected.contains(glob));
        protected.extend_from_slice(&added);
        Ok((self.job_config_of(config)?, Globs::new(added)?))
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
    let today = job.with_budget(spending::within_today(job.budget(), limits)?);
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
