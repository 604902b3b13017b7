//! Converts findings to the protocol's diagnostics.

use serde_json::json;
use tower_lsp::lsp_types::{self as lsp, Diagnostic, DiagnosticSeverity};

use super::editor::Editor;
use super::locations::{self, Locator};
use super::published::PublishedFinding;
use base::finding::{Finding, ProofStatus, Related, Severity, Verification};
use base::text::printable;
use engine::session::Session;

/// The `source` of our diagnostics, which tells them from other programs'.
pub const SOURCE: &str = "secondlook";

/// The diagnostic for a finding. `locator` must be that of the finding's stored text.
pub fn of(
    editor: &Editor,
    session: &Session,
    locator: &Locator<'_>,
    finding: &Finding,
) -> PublishedFinding {
    let related = finding.related.iter().filter_map(|related| locate(editor, session, related));
    let related: Vec<_> = related.chain(rule(editor, session, finding)).collect();
    let message = if finding.message.starts_with(finding.title.trim_end_matches('…')) {
        finding.explanation()
    } else {
        format!("{}\n{}", finding.title, finding.explanation())
    };
    let caveat = match (finding.proof().map(|proof| proof.status), finding.provenance.verification)
    {
        (Some(ProofStatus::Proven), _) => "Proven: ",
        (Some(ProofStatus::Reproduced), _) => "Reproduced: ",
        (_, Verification::Missing) => "Not verified: ",
        _ => "",
    };
    let cell = finding.cell_sentence().filter(|_| !locator.has_cells()).map(|words| words + " ");
    let lsp::Location { uri, range } = locator.locate(&finding.site);
    let diagnostic = Diagnostic {
        range,
        severity: Some(match finding.severity {
            Severity::Critical => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Suggestion => DiagnosticSeverity::INFORMATION,
        }),
        code: Some(lsp::NumberOrString::String(if finding.source.is_check() {
            finding.source.to_string()
        } else {
            printable(&finding.category)
        })),
        source: Some(SOURCE.to_owned()),
        message: printable(&format!("{}{caveat}{message}", cell.unwrap_or_default())),
        related_information: (!related.is_empty()).then_some(related),
        data: Some(match finding.proof() {
            Some(proof) => json!({"id": finding.id, "proof": proof.to_json()}),
            None => json!({"id": finding.id}),
        }),
        ..Diagnostic::default()
    };
    PublishedFinding {
        finding: finding.clone(),
        cell: locator.has_cells().then_some(uri),
        diagnostic,
    }
}

fn rule(
    editor: &Editor,
    session: &Session,
    finding: &Finding,
) -> Option<lsp::DiagnosticRelatedInformation> {
    let rule = finding.provenance.rule.as_ref()?;
    let start = lsp::Position::new(u32::try_from(rule.line?.checked_sub(1)?).ok()?, 0);
    let uri = editor.uri_of(&rule.path.as_ref()?.under(session.root()))?;
    let location = lsp::Location::new(uri, lsp::Range::new(start, start));
    Some(lsp::DiagnosticRelatedInformation { location, message: "the rule".to_owned() })
}

fn locate(
    editor: &Editor,
    session: &Session,
    related: &Related,
) -> Option<lsp::DiagnosticRelatedInformation> {
    let location = locations::now(editor, session, &related.site)?;
    Some(lsp::DiagnosticRelatedInformation { location, message: printable(&related.message) })
}
