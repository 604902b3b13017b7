//! Findings in the protocol's terms.

use serde_json::json;
use tower_lsp::lsp_types::{self as lsp, Diagnostic, DiagnosticSeverity};

use super::editor::Editor;
use super::position::Positions;
use crate::base::finding::{Finding, Related, Severity};
use crate::base::text::printable;
use crate::session::Session;
use crate::workspace::tracking::Tracker;

pub const SOURCE: &str = "secondlook";

/// `positions` must be those of the finding's text.
pub fn of(
    editor: &Editor,
    session: &Session,
    positions: &Positions<'_>,
    finding: &Finding,
) -> Diagnostic {
    let related: Vec<_> =
        finding.related.iter().filter_map(|it| locate(editor, session, it)).collect();
    let message = if finding.message.starts_with(finding.title.trim_end_matches('…')) {
        finding.message.clone()
    } else {
        format!("{}\n{}", finding.title, finding.message)
    };
    Diagnostic {
        range: positions.range(&finding.site.range),
        severity: Some(match finding.severity {
            Severity::Critical => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Suggestion => DiagnosticSeverity::INFORMATION,
        }),
        code: Some(lsp::NumberOrString::String(if finding.source.starts_with("check/") {
            finding.source.clone()
        } else {
            printable(&finding.category)
        })),
        source: Some(SOURCE.to_owned()),
        message: printable(&message),
        related_information: (!related.is_empty()).then_some(related),
        data: Some(json!({"id": finding.id})),
        ..Diagnostic::default()
    }
}

fn locate(
    editor: &Editor,
    session: &Session,
    related: &Related,
) -> Option<lsp::DiagnosticRelatedInformation> {
    let site = Tracker::new(session.current_text(&related.site.path).ok()??).site(&related.site)?;
    let range = editor.abilities().counting.within(site.text.as_str()).range(&site.range);
    let location = lsp::Location::new(editor.uri_of(&site.path.under(session.root()))?, range);
    Some(lsp::DiagnosticRelatedInformation { location, message: printable(&related.message) })
}
