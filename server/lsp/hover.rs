//! `textDocument/hover`: all that is known of the findings under the cursor.

use tower_lsp::lsp_types::{self as lsp, Hover, HoverContents, MarkupContent, MarkupKind};

use super::editor::{Editor, escape_markdown};
use super::{proofs, uri};
use base::finding::{Edit, Finding, Verification};
use base::path::canonical;
use base::secrets::redact;
use base::text::{one_line, printable};

/// Describes the findings at a position in Markdown, if there are any.
pub fn at(editor: &Editor, place: &lsp::TextDocumentPositionParams) -> Option<Hover> {
    let file = canonical(&uri::to_path(&place.text_document.uri)?);
    let (session, path) = editor.roots.known(&file)?;
    let published = editor.published.in_file(&session, &path, editor.capabilities().encoding);
    let ranges = published.iter().map(|entry| (entry.diagnostic.range, &entry.finding));
    let under: Vec<_> =
        ranges.filter(|(range, _)| (range.start..=range.end).contains(&place.position)).collect();
    let is_brief = editor.capabilities().wants_brief_hover;
    let parts: Vec<_> = under.iter().map(|(_, finding)| describe(finding, is_brief)).collect();
    let content = MarkupContent { kind: MarkupKind::Markdown, value: parts.join("\n\n---\n\n") };
    Some(Hover { contents: HoverContents::Markup(content), range: Some(under.first()?.0) })
}

fn describe(finding: &Finding, is_brief: bool) -> String {
    let Finding { id, title, severity, category, source, .. } = finding;
    let caveat = match finding.provenance.verification {
        Verification::Passed => ", verified",
        Verification::Missing => ", not verified",
        Verification::NotWanted => "",
    };
    let mut prose = vec![finding.explanation().replace('\n', "  \n")];
    let related = finding.related.iter();
    prose.extend(
        related.map(|related| format!("- `{}`: {}", related.site.location(), related.message)),
    );
    let facts = format!("{} · {category} · {source}{caveat} · {id}", severity.name());
    let fix = (!finding.fix.is_empty()).then(|| suggestion(&finding.fix));
    let title = if is_brief { String::new() } else { format!("**{}**  \n", one_line(title)) };
    let heading = escape_markdown(&format!("{title}*{}*", one_line(&facts)));
    let parts = [heading]
        .into_iter()
        .chain(fix)
        .chain(finding.proof().map(proofs::markdown))
        .chain((!is_brief).then(|| escape_markdown(&prose.join("\n\n"))));
    parts.collect::<Vec<_>>().join("\n\n")
}

/// A suggested fix as a diff. It comes before the prose, where no fence that a model left open can
/// turn it into Markdown.
fn suggestion(edits: &[Edit]) -> String {
    let marked = |sign: char, text: &str| -> Vec<String> {
        printable(&redact(text)).lines().map(|line| format!("{sign}{line}")).collect()
    };
    let lines = edits.iter().flat_map(|Edit { site, replacement }| {
        let whole = site.text.span(site.text.lines_of(&site.range));
        let text = site.text.as_str();
        let before = &text[whole.start.min(site.range.start)..site.range.start];
        let after = &text[site.range.end..whole.end.max(site.range.end)];
        let [old, new] = [site.code(), replacement].map(|code| format!("{before}{code}{after}"));
        [marked('-', &old), marked('+', &new)].concat()
    });
    format!("```diff\n{}\n```", lines.collect::<Vec<_>>().join("\n"))
}
