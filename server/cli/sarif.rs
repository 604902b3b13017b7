//! A review as a SARIF 2.1.0 log.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use base::finding::{Finding, Severity, Source, Span};
use base::outcome::describe;
use base::path::RepoPath;
use engine::review::ReviewReport;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const NOT_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Builds the log: a result for each finding, and a notification for each failure, skipped file or
/// gap.
pub fn log(report: &ReviewReport) -> Value {
    let rules: BTreeMap<_, _> = report.findings.iter().map(|it| (it.rule_id(), rule(it))).collect();
    let failure = report
        .failure
        .iter()
        .map(|error| json!({"level": "error", "message": message(&describe(error))}));
    let skipped = report.skipped.iter().map(|skipped| {
        json!({
            "level": if skipped.leaves_source_unreviewed() { "warning" } else { "note" },
            "message": message(&format!("Not reviewed: {skipped}")),
            "locations": [{"physicalLocation": {"artifactLocation": artifact(&skipped.path)}}],
        })
    });
    let gaps = report.gap_details();
    let gaps = gaps.iter().map(|detail| json!({"level": "warning", "message": message(detail)}));
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "secondlook",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.into_values().collect::<Vec<_>>(),
            }},
            "invocations": [{
                "executionSuccessful": report.failure.is_none(),
                "exitCode": report.outcome().exit_code(),
                "toolExecutionNotifications": failure.chain(skipped).chain(gaps).collect::<Vec<_>>(),
            }],
            "columnKind": "unicodeCodePoints",
            "results": report.findings.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

/// The kind of a finding, with the three texts that GitHub requires.
fn rule(finding: &Finding) -> Value {
    let (short, finder) = match &finding.source {
        Source::Model => (format!("Review: {}", finding.category), "a language model".to_owned()),
        Source::Check(name) => (format!("Check: {name}"), format!("the built-in check {name}")),
        other => (other.to_string(), format!("the project's own {other}")),
    };
    let help = "Each result explains itself. To hide one that is wrong, run `secondlook review` \
                and then `secondlook dismiss`.";
    json!({
        "id": finding.rule_id(),
        "shortDescription": message(&short),
        "fullDescription": message(&format!("Found by {finder}, in secondlook's review of the change.")),
        "help": message(help),
    })
}

fn result(finding: &Finding) -> Value {
    // The ids also keep two equal places apart, which the schema requires.
    let related = finding.related.iter().enumerate().map(|(id, related)| {
        json!({"id": id, "physicalLocation": location(&related.site), "message": message(&related.message)})
    });
    let fix = finding.stored_fix();
    let changes = fix.chunk_by(|a, b| a.site.path == b.site.path).map(|edits| {
        let replacements = edits.iter().map(|edit| {
            json!({"deletedRegion": region(&edit.site), "insertedContent": {"text": edit.replacement}})
        });
        json!({"artifactLocation": artifact(&edits[0].site.path), "replacements": replacements.collect::<Vec<_>>()})
    });
    let explanation = finding.explanation_with_cell() + &finding.proof_paragraph();
    let mut result = json!({
        "ruleId": finding.rule_id(),
        "level": match finding.severity {
            Severity::Critical => "error",
            Severity::Warning => "warning",
            Severity::Suggestion => "note",
        },
        "message": message(&format!("{}\n{explanation}", finding.title)),
        "locations": [{"physicalLocation": location(&finding.site)}],
        "relatedLocations": related.collect::<Vec<_>>(),
        // GitHub tells an alert from a new one by the second alone.
        "partialFingerprints": {"secondlook/v1": finding.id, "primaryLocationLineHash": finding.id},
    });
    if let Some(proof) = finding.proof() {
        result["properties"] = json!({"proof": proof.to_json()});
    }
    if !fix.is_empty() {
        result["fixes"] = json!([{"artifactChanges": changes.collect::<Vec<_>>()}]);
    }
    result
}

/// A whole file's region is its first position, since GitHub takes no result without one.
fn location(site: &Span) -> Value {
    json!({"artifactLocation": artifact(&site.path), "region": region(site)})
}

fn artifact(path: &RepoPath) -> Value {
    json!({"uri": utf8_percent_encode(path.as_str(), NOT_IN_URI).to_string(), "uriBaseId": "%SRCROOT%"})
}

fn region(site: &Span) -> Value {
    let (start, end) = site.positions();
    json!({"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column})
}

/// In a SARIF message, `[text](address)` is a link and `{0}` a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (").replace('{', "{{").replace('}', "}}")})
}
