//! The parts of a finding as Markdown in which a model's words can neither link nor fetch.

use super::editor::escape_markdown;
use base::finding::{Edit, Finding, Proof, ProofSection, Verification};
use base::secrets::redact;
use base::text::{one_line, printable};

/// The severity, the category, the source and the id, on one line that is not yet escaped.
pub fn facts(finding: &Finding) -> String {
    let Finding { id, severity, category, source, .. } = finding;
    let caveat = match finding.provenance.verification {
        Verification::Passed => ", verified",
        Verification::Missing => ", not verified",
        Verification::NotWanted => "",
    };
    one_line(&format!("{} · {category} · {source}{caveat} · {id}", severity.name()))
}

/// The explanation, and a list of the related places.
pub fn explanation(finding: &Finding) -> String {
    let mut prose = vec![finding.explanation().replace('\n', "  \n")];
    let related = finding.related.iter();
    prose.extend(
        related.map(|related| format!("- `{}`: {}", related.site.location(), related.message)),
    );
    escape_markdown(&prose.join("\n\n"))
}

/// The suggested fix as a diff, if there is one.
pub fn suggestion(finding: &Finding) -> Option<String> {
    let marked = |sign: char, text: &str| -> Vec<String> {
        printable(&redact(text)).lines().map(|line| format!("{sign}{line}")).collect()
    };
    let lines = finding.fix.iter().flat_map(|Edit { site, replacement }| {
        let whole = site.text.span(site.text.lines_of(&site.range));
        let text = site.text.as_str();
        let before = &text[whole.start.min(site.range.start)..site.range.start];
        let after = &text[site.range.end..whole.end.max(site.range.end)];
        let [old, new] = [site.code(), replacement].map(|code| format!("{before}{code}{after}"));
        [marked('-', &old), marked('+', &new)].concat()
    });
    (!finding.fix.is_empty()).then(|| code_block("diff", &lines.collect::<Vec<_>>().join("\n")))
}

/// The proof's summary, and its sections in code blocks.
pub fn proof(proof: &Proof) -> String {
    let plain = |text: &str| escape_markdown(&one_line(text)).replace(['`', '~'], "'");
    let sections = proof.sections().into_iter().map(|ProofSection { heading, language, body }| {
        format!("{}\n\n{}", plain(&heading), code_block(&language, body))
    });
    [plain(&proof.summary())].into_iter().chain(sections).collect::<Vec<_>>().join("\n\n")
}

/// A code block that nothing in `body` can end.
pub fn code_block(language: &str, body: &str) -> String {
    let longest = body.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", printable(&redact(body)))
}
