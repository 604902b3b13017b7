//! Analyzers in a gate, which a change must not pass by reconfiguring them.
//!
//! Where a change edits an analyzer's configuration, the analyzer runs once more, on the new code
//! with the base's configuration, and those findings count. The change's own configuration counts
//! only where the base has none, or has one that fails on the base's own code.

use std::collections::BTreeSet;

use anyhow::Result;

use super::base_config::{self, Replacements};
use super::comparison::compare;
use super::invocation::{NotInstalled, OutOfTime};
use super::sides::Side;
use super::{AnalyzedChange, AnalyzerContext, AnalyzerResults, AnalyzerRun, detection, table};
use base::config::CustomAnalyzer;
use base::path::RepoPath;
use exec::Checkout;
use repo::{Buffers, CandidatePath, Change, Revision, Snapshot};

const FILES_NAMED: usize = 3;

/// An analyzer whose configuration the change edits.
pub struct Reconfigured {
    /// Its runs as the base's configuration calls for them. There is at least one.
    pub runs: Vec<AnalyzerRun>,
    replacements: Replacements,
}

/// The analyzers for the `changed` files whose configuration differs from the base's.
pub async fn reconfigured(
    change: &Change,
    custom: &[CustomAnalyzer],
    changed: &[RepoPath],
) -> Result<Vec<Reconfigured>> {
    let mut analyzers = table::with_custom(custom)?;
    analyzers.retain(|analyzer| changed.iter().any(|path| analyzer.files.matches(path.as_str())));
    if analyzers.is_empty() {
        return Ok(Vec::new());
    }
    let base = base_of(change);
    // A configuration counts even if it is excluded, or outside the paths that are reviewed.
    let (touched, _) = CandidatePath::all(change.old(), &change.new, &[]).await?;
    let mut found = Vec::new();
    for analyzer in analyzers {
        let replacements =
            base_config::replacements(&analyzer, &base, &change.new, &touched).await?;
        if replacements.is_empty() {
            continue;
        }
        let code = change.new.with_contents(&replacements);
        let mut runs =
            detection::plan_one(&code, analyzer, changed, detection::Reach::Dependants).await?;
        // The change may have deleted or moved a whole project.
        let files = change.new.files().await?;
        runs.retain(|run| {
            run.is_installed() && files.iter().any(|file| file.below(&run.target.folder).is_some())
        });
        if !runs.is_empty() {
            found.push(Reconfigured { runs, replacements });
        }
    }
    Ok(found)
}

impl Reconfigured {
    /// Runs the analyzer with the base's configuration, and puts its findings in the place of those
    /// in `results`, which came from the change's own. The runs must have been permitted.
    pub async fn run_with_base_config(
        self,
        context: &AnalyzerContext<'_>,
        subject: &AnalyzedChange<'_>,
        results: &mut AnalyzerResults,
    ) {
        let Self { runs, replacements } = self;
        let name = runs[0].name().to_owned();
        let source = runs[0].analyzer.source();
        let mut with_base = compare(context, subject, &runs, &replacements, &|_| ()).await;
        let mut usable = runs.clone();
        if !with_base.broken.is_empty() {
            // If this check fails too, the first failure stands.
            usable = usable_in_base(context, subject.change, &runs).await.unwrap_or(usable);
        }
        if usable.len() < runs.len() {
            with_base = compare(context, subject, &usable, &replacements, &|_| ()).await;
            results.notes.push(format!(
                "The base's configuration of {name} fails on the base's own code, so the change's was used."
            ));
        }

        let is_covered = |path: &RepoPath| {
            let covering = runs.iter().filter(|run| path.below(&run.target.folder).is_some());
            let nearest = covering.max_by_key(|run| run.target.folder.as_str().len());
            // A file that was put back has not been analyzed as the change leaves it.
            !replacements.contains_key(path)
                && nearest.is_some_and(|run| {
                    usable.iter().any(|other| other.target.config == run.target.config)
                })
        };
        let own = results
            .findings
            .extract_if(.., |finding| finding.source == source && is_covered(&finding.site.path));
        let own: BTreeSet<_> =
            own.map(|finding| (finding.site.location(), finding.title)).collect();
        with_base.findings.retain(|finding| is_covered(&finding.site.path));
        let files = named(&replacements);
        if with_base
            .findings
            .iter()
            .any(|finding| !own.contains(&(finding.site.location(), finding.title.clone())))
        {
            results.notes.push(format!(
                "A gate runs {name} with the base's configuration; merge the change to {files} first for it to count."
            ));
        }
        results.findings.extend(with_base.findings);
        results.ran.extend(with_base.ran);
        results.without_base.extend(with_base.without_base);
        for (name, cause) in with_base.broken {
            let cause = cause.context(format!("with {files} as in the base"));
            results.broken.entry(name).or_insert(cause);
        }
    }
}

/// Those of the runs that finish on the base's own code.
async fn usable_in_base(
    context: &AnalyzerContext<'_>,
    change: &Change,
    runs: &[AnalyzerRun],
) -> Result<Vec<AnalyzerRun>> {
    let base = base_of(change);
    let files = base.files().await?;
    let mut base_runs = runs.to_vec();
    let mut empty_files = Replacements::new();
    for AnalyzerRun { analyzer, target, .. } in
        base_runs.iter_mut().filter(|run| !run.target.is_whole)
    {
        let first_changed = target.files.first().cloned();
        target.files.retain(|file| files.binary_search(file).is_ok());
        // Where every changed file is new, any old one shows whether the configuration loads.
        if target.files.is_empty() {
            let of_its_kind = files.iter().filter(|file| analyzer.files.matches(file.as_str()));
            let inside = of_its_kind.filter(|file| file.below(&target.folder).is_some());
            target.files.extend(inside.min_by_key(|file| file.folders().count()).cloned());
        }
        // Where there is no old one, so does an empty one.
        if let Some(file) = first_changed.filter(|_| target.files.is_empty()) {
            empty_files.insert(file.clone(), Some(Vec::new()));
            target.files.push(file);
        }
    }
    let checkout = Checkout::of(context.runner, &base, &[]).await?;
    let checkout = checkout.with_contents(&empty_files, change.old()).await?;
    let side = Side::new(context, checkout, base, Vec::new()).await?;
    let mut usable = Vec::new();
    for (run, base_run) in runs.iter().zip(&base_runs) {
        let is_usable = match side.diagnostics(base_run).await {
            Ok(placed) => {
                !(run.target.is_whole && placed.iter().any(|placed| placed.diagnostic.is_blocking))
            }
            // Neither says anything about the configuration.
            Err(error) => error.is::<OutOfTime>() || error.is::<NotInstalled>(),
        };
        usable.extend(is_usable.then(|| run.clone()));
    }
    Ok(usable)
}

fn base_of(change: &Change) -> Snapshot {
    Snapshot::new(change.new.workspace(), Revision::Tree(change.old().to_owned()), Buffers::new())
}

fn named(replacements: &Replacements) -> String {
    let names: Vec<_> = replacements.keys().take(FILES_NAMED).map(RepoPath::as_str).collect();
    match replacements.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}
