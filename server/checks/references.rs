//! Uses that the change broke, wherever they are.

use std::sync::Arc;

use anyhow::Result;

use crate::symbols::{
    self, Breakage, ChangeKind, DefinitionChange, Doubt, Outlines, Unchecked, Use, UseStatus,
};
use crate::{CheckResult, Examined};
use base::finding::{Finding, Related, Severity, Source, Span};
use base::gap::{Gap, GapReason};
use base::path::RepoPath;
use base::text::count;
use repo::Change;
use syntax::CallMismatch;

const DANGLING: &str = "dangling-reference";
const STALE: &str = "stale-call";
const TO_LEAVE_OUT: &str = "To do without it, add it to `review.exclude`.";

/// Finds the uses that the changes to these files' definitions have broken, and the files in which
/// that could not be told.
pub async fn check(
    change: &Change,
    examined: &[Arc<Examined>],
    outlines: &Outlines,
    most_files: Option<usize>,
) -> Result<(Vec<Finding>, Vec<Gap>)> {
    let disabled = &change.new.workspace().disabled_checks;
    let sources = [DANGLING, STALE].map(|check| Source::Check(check.to_owned()));
    if !sources.iter().any(|source| disabled.allows_somewhere(source)) {
        return Ok((Vec::new(), Vec::new()));
    }
    let definitions = examined.iter().flat_map(|file| &file.definition_changes);
    let definitions = definitions.filter(|definition| definition.kind != ChangeKind::Edited);
    let uses =
        symbols::uses_of(change, definitions.cloned().collect(), outlines, most_files).await?;
    let mut findings: Vec<_> = uses.found.into_iter().filter_map(finding).collect();
    let users = uses.unchecked.into_iter().map(|(path, unchecked)| {
        let Unchecked { cause, start, may_be_namesake } = unchecked;
        let detail =
            format!("It may use a definition that this change alters, but {cause}. {TO_LEAVE_OUT}");
        let reason = if may_be_namesake { GapReason::NoChecks } else { GapReason::Callers };
        (Span::whole_file(path, start), (reason, detail))
    });
    let homes = examined.iter().filter(|file| file.is_unparsed).filter_map(|file| {
        let detail = format!(
            "The parser gave up on it, so its definitions' uses were not checked. {TO_LEAVE_OUT}"
        );
        Some((
            Span::whole_file(file.file.path.clone(), file.file.old.clone()?),
            (GapReason::Callers, detail),
        ))
    });
    let mut unchecked: Vec<_> = users.chain(homes).collect();
    unchecked.sort_by(|a, b| a.0.path.cmp(&b.0.path));
    unchecked.dedup_by(|a, b| a.0.path == b.0.path);

    let sites = findings.iter().map(|finding| &finding.site);
    let unreviewed =
        change.would_skip(sites.chain(unchecked.iter().map(|(site, _)| site)).collect()).await?;
    let counts = |path: &RepoPath| !crate::is_test_data(path) && !unreviewed.contains(path);
    findings.retain(|finding| counts(&finding.site.path));
    unchecked.retain(|(site, _)| {
        counts(&site.path) && sources.iter().any(|source| disabled.allows(source, &site.path))
    });
    let gap =
        |(site, (reason, detail)): (Span, (_, String))| Gap::in_file(site.path, reason, &detail);
    Ok((findings, unchecked.into_iter().map(gap).collect()))
}

fn finding(Use { definition_change, site, status }: Use) -> Option<Finding> {
    let UseStatus::Broken(breakage) = status else { return None };
    let (name, title, message) = match &breakage.mismatch {
        Some(mismatch) => {
            let title = format!("This call no longer fits `{}`", definition_change.label());
            (STALE, title, stale(mismatch, &breakage))
        }
        None => dangling(&definition_change, site.path == definition_change.site.path),
    };
    let severity = match (breakage.is_harmless, breakage.doubt) {
        (true, _) => Severity::Suggestion,
        (false, Some(_)) => Severity::Warning,
        (false, None) => Severity::Critical,
    };
    let caveat = match breakage.doubt {
        Some(Doubt::UnknownClass) => {
            " The object's class is not known here, but nothing else in the repository could take this call."
        }
        Some(Doubt::CatchAll) => " The module has a `__getattr__`, which does not list this name.",
        Some(Doubt::NewDependency) => " That is fine if a dependency that this change adds has it.",
        Some(Doubt::Unfollowed) => {
            " That is fine if the name now comes from a macro, a mixin or a library, as the code suggests it may."
        }
        Some(Doubt::Conditional) => " That is fine if no build compiles this line with that file.",
        Some(Doubt::OldRuby) => " Ruby 2 takes a hash for keywords, but Ruby 3 does not.",
        None => "",
    };
    let message = message + caveat;
    let result = CheckResult { range: site.range, severity, title, message, fix: breakage.fix };
    let related = vec![Related {
        site: definition_change.site.clone(),
        message: what_happened(&definition_change),
    }];
    Some(Finding { related, ..result.into_finding(&site.path, &site.text, name, "bug") })
}

fn dangling(
    definition_change: &DefinitionChange,
    is_at_home: bool,
) -> (&'static str, String, String) {
    let (label, path) = (definition_change.label(), &definition_change.site.path);
    let (title, message) = match &definition_change.kind {
        ChangeKind::Renamed(name) => (
            format!("`{label}` was renamed to `{name}`"),
            format!("{path} no longer has the old name."),
        ),
        ChangeKind::ModuleGone(Some(_)) if is_at_home => (
            "This import no longer finds its file".to_owned(),
            format!("It was written for this file's old place, {label}."),
        ),
        ChangeKind::ModuleGone(Some(_)) => {
            (format!("{label} was moved"), format!("It is now {path}."))
        }
        ChangeKind::ModuleGone(None) => {
            (format!("{label} was deleted"), "It is still used here.".to_owned())
        }
        _ => (
            format!("`{label}` was removed"),
            format!("This change takes it out of {path}, but it is still used here."),
        ),
    };
    (DANGLING, title, message)
}

fn stale(mismatch: &CallMismatch, breakage: &Breakage) -> String {
    match mismatch {
        CallMismatch::TooMany { given, most } => {
            let effect = if breakage.is_harmless { " The rest is ignored." } else { "" };
            format!(
                "It passes {} by position, and now at most {most} can be.{effect}",
                count(*given, "argument")
            )
        }
        CallMismatch::Lacks(name) => format!("It passes nothing for `{name}`, which is required."),
        CallMismatch::UnknownKeyword(name) => {
            format!("It passes `{name}`, and there is no such parameter any more.")
        }
        CallMismatch::GivenTwice(name) => {
            format!("It now passes `{name}` both by position and by name.")
        }
    }
}

fn what_happened(definition_change: &DefinitionChange) -> String {
    match definition_change.kind {
        ChangeKind::Edited | ChangeKind::Reshaped => "the parameters were changed here",
        ChangeKind::Renamed(_) => "it was renamed here",
        ChangeKind::ModuleGone(Some(_)) => "the file was moved here",
        _ if definition_change.site.is_whole_file() => "this file was deleted",
        _ => "it was removed from here",
    }
    .to_owned()
}
