//! From a request to a report.

use anyhow::{Result, bail};

use super::analyzing::{Analysis, in_words};
use super::{MODEL_SET_UP, Session, Setup};
use crate::base::finding::Severity;
use crate::base::path::{Globs, RepoPath};
use crate::base::task::Job;
use crate::review::{self, Brief, Report};
use crate::workspace::{Base, Change, Content, Endpoints, Scope, SkipReason, Skipped};

#[derive(Clone, Debug, Default)]
pub struct ReviewRequest {
    /// `None` is the work on this branch or, where that cannot be told, the nearest thing to it.
    pub scope: Option<Scope>,
    pub paths: Vec<RepoPath>,
    pub focus: Option<String>,
    pub checks_only: bool,
    pub fail_on: Option<Severity>,
}

impl Session {
    pub async fn review(&self, job: &Job, request: &ReviewRequest) -> Report {
        let mut report = Report::default();
        report.failure = self.fill(job, request, &mut report).await.err();
        report.usage = job.budget().spent();
        if let Some(level) = request.fail_on {
            report.enforce(level);
        }
        report
    }

    async fn fill(&self, job: &Job, request: &ReviewRequest, report: &mut Report) -> Result<()> {
        let Endpoints { old, new, description } = match &request.scope {
            Some(scope) => scope.resolve(&self.repository).await?,
            None => Endpoints::of_current_work(&self.repository).await?,
        };
        report.subject = description;
        let (setup, newly_protected) = match request.fail_on {
            Some(_) => self.setup_for_gate(&old, &new).await?,
            None => (self.setup().await?, Globs::default()),
        };
        setup.config.warnings().into_iter().for_each(|warning| job.warn(warning));
        let settings = &setup.config.settings;

        let snapshot = self.snapshot(&setup.workspace, new.clone());
        // Most reviews come to need the list of files, and a core is idle while git works.
        let lister = snapshot.clone();
        tokio::spawn(async move { drop(lister.files().await) });
        let exclude = Globs::new(&settings.review.exclude)?;
        let mut change = Change::since(&old, snapshot, &request.paths, &exclude).await?;
        for skipped in &mut change.skipped {
            if skipped.reason == SkipReason::Protected
                && newly_protected.matches(skipped.path.as_str())
            {
                *skipped = Skipped::new(skipped.path.clone(), SkipReason::Unreadable)
                    .because("the change itself adds it to `paths.protected`");
            }
        }
        reject_unknown_paths(&change, &request.paths).await?;

        let model = if request.checks_only { Ok(None) } else { setup.model().await };
        let connected = model.as_ref().ok().and_then(Option::as_ref);
        report.model = connected.map(|model| model.name().to_owned());
        let tip = match &new {
            Base::Tree(commit) => Some(commit.clone()),
            Base::WorkingTree | Base::Index => self.repository.commit_if_any("HEAD").await?,
        };
        let commit_subjects = match tip.filter(|tip| connected.is_some() && *tip != old) {
            Some(tip) => self.repository.subjects(&old, &tip).await?,
            None => Vec::new(),
        };
        let focus = request.focus.clone().or_else(|| settings.review.focus.clone());
        let brief = Brief { old, focus, commit_subjects };
        let job = job.part(settings.limits.review_allowance());
        let (reviewed, analysis) = tokio::join!(
            review::run(&job, &change, connected, &brief, report),
            Box::pin(self.analyze(&job, settings, &change, &brief.old, &request.paths)),
        );
        let analyzers_ran = analysis.as_ref().map(Analysis::ran).unwrap_or_default();
        let analyzed = analysis.and_then(|it| it.add_to(report, request.fail_on.is_some()));
        reviewed.and(analyzed)?;

        let lacks_model = model?.is_none() && !request.checks_only;
        if lacks_model && request.fail_on.is_some() {
            bail!(
                "--fail-on needs a model; {MODEL_SET_UP}; or add --no-model to gate on the built-in checks alone"
            );
        }
        if report.reviewed == 0 {
            let is_clean =
                report.findings.is_empty() && report.skipped.is_empty() && request.paths.is_empty();
            if is_clean && request.scope == Some(Scope::Uncommitted) {
                report.notes.push("For committed work, use --branch or --commit REV.".into());
            }
        } else if lacks_model || request.checks_only {
            let ran = in_words(["the built-in checks".to_owned()].into_iter().chain(analyzers_ran));
            let advice =
                if lacks_model { format!(" To add one, {MODEL_SET_UP}.") } else { String::new() };
            report.notes.push(format!("No model looked at this change; only {ran} ran.{advice}"));
        } else if !analyzers_ran.is_empty() {
            report.notes.push(format!("Also ran {}.", in_words(analyzers_ran)));
        }
        Ok(())
    }

    /// A gate must not be weakened by the change that it judges, so its settings are the base's.
    /// What the change adds to `paths.protected` is hidden all the same, and is returned too.
    async fn setup_for_gate(&self, old: &str, new: &Base) -> Result<(Setup, Globs)> {
        let mut config = self.setup_from(Base::Tree(old.to_owned())).await?.config;
        let protected = &mut config.settings.paths.protected;
        let mut added = self.setup_from(new.clone()).await?.config.settings.paths.protected;
        added.retain(|glob| !protected.contains(glob));
        protected.extend_from_slice(&added);
        Ok((Setup { workspace: self.workspace(&config.settings)?, config }, Globs::new(added)?))
    }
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
