//! `textDocument/hover`: all that is known of the findings under the cursor.

use tower_lsp::lsp_types::{self as lsp, Hover, HoverContents, MarkupContent, MarkupKind};

use super::editor::{Editor, escape_markdown};
use super::markdown;
use base::finding::Finding;
use base::text::one_line;

/// Describes the findings at a position in Markdown, if there are any.
pub fn at(editor: &Editor, place: &lsp::TextDocumentPositionParams) -> Option<Hover> {
    let uri = &place.text_document.uri;
    let (session, path) = editor.roots.known(&editor.file_of(uri)?)?;
    let mut published = editor.published.in_file(editor, &session, &path);
    published.retain(|entry| entry.is_in(uri));
    let ranges = published.iter().map(|entry| (entry.diagnostic.range, &entry.finding));
    let under: Vec<_> =
        ranges.filter(|(range, _)| (range.start..=range.end).contains(&place.position)).collect();
    let is_brief = editor.capabilities().wants_brief_hover;
    let parts: Vec<_> = under.iter().map(|(_, finding)| describe(finding, is_brief)).collect();
    let content = MarkupContent { kind: MarkupKind::Markdown, value: parts.join("\n\n---\n\n") };
    Some(Hover { contents: HoverContents::Markup(content), range: Some(under.first()?.0) })
}

/// The code blocks come before the prose, where no fence that a model left open can turn them into
/// Markdown.
fn describe(finding: &Finding, is_brief: bool) -> String {
    let title =
        if is_brief { String::new() } else { format!("**{}**  \n", one_line(&finding.title)) };
    let heading = escape_markdown(&format!("{title}*{}*", markdown::facts(finding)));
    let parts = [heading]
        .into_iter()
        .chain(markdown::suggestion(finding))
        .chain(finding.proof().map(markdown::proof))
        .chain((!is_brief).then(|| markdown::explanation(finding)));
    parts.collect::<Vec<_>>().join("\n\n")
}
