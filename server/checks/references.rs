//! Uses that the change broke, wherever they are.

use anyhow::Result;

use crate::CheckResult;
use crate::symbols::{self, Breakage, ChangeKind, DefinitionChange, Outlines, Use, UseStatus};
use base::finding::{Finding, Related, Severity, Source};
use base::text::count;
use repo::Change;
use syntax::CallMismatch;

const DANGLING: &str = "dangling-reference";
const STALE: &str = "stale-call";

/// Finds the uses that these changes to definitions have broken.
pub async fn check(
    change: &Change,
    mut definition_changes: Vec<DefinitionChange>,
    outlines: &Outlines,
) -> Result<Vec<Finding>> {
    let workspace = change.new.workspace();
    let is_on =
        |check: &str| workspace.disabled_checks.allows_somewhere(&Source::Check(check.to_owned()));
    definition_changes.retain(|definition_change| {
        definition_change.kind != ChangeKind::Edited && (is_on(DANGLING) || is_on(STALE))
    });
    let uses = symbols::uses_of(change, definition_changes, outlines, symbols::MOST_FILES).await?;
    let findings = uses.into_iter().filter_map(|Use { definition_change, site, status }| {
        let UseStatus::Broken(breakage) = status else { return None };
        let (name, title, message) = match &breakage.mismatch {
            Some(mismatch) => (STALE, format!("This call no longer fits `{}`", definition_change.label()), stale(mismatch, &breakage)),
            None => dangling(&definition_change, site.path == definition_change.site.path),
        };
        let severity = match (breakage.is_harmless, breakage.by_name_only) {
            (true, _) => Severity::Suggestion,
            (false, true) => Severity::Warning,
            (false, false) => Severity::Critical,
        };
        let caveat = if breakage.by_name_only {
            " The object's class is not known here, but nothing else in the repository could take this call."
        } else {
            ""
        };
        let result = CheckResult { range: site.range, severity, title, message: message + caveat, fix: breakage.fix };
        let related = vec![Related { site: definition_change.site.clone(), message: what_happened(&definition_change) }];
        Some(Finding { related, ..result.into_finding(&site.path, &site.text, name, "bug") })
    });
    let mut findings: Vec<_> =
        findings.filter(|finding| !crate::is_test_data(&finding.site.path)).collect();
    let unreviewed =
        change.would_skip(findings.iter().map(|finding| &finding.site).collect()).await?;
    findings.retain(|finding| !unreviewed.contains(&finding.site.path));
    Ok(findings)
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
