//! Puts a review's findings on the lines of a pull request.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Context, Result};

use super::IncrementalReview;
use super::history::FINDING_TAG;
use super::summary::{SummaryComment, heading};
use crate::review::ReviewReport;
use base::config::ForgeKind;
use base::finding::{Finding, Span};
use base::job::Job;
use base::text::clip;
use forge::{ChangedFile, ForgePatch, InlineComment, markdown};
use repo::{SkipReason, Skipped};

/// The most inline comments in one review. A forge limits how much is posted in a minute, and a
/// reader takes in only so many.
const MOST_INLINE: usize = 50;
const MESSAGE_CHARACTERS: usize = 2_000;
const RELATED_SHOWN: usize = 8;
/// The most lines that a suggestion may replace. GitLab takes no more.
const SUGGESTED_LINES: usize = 100;
const SUGGESTED_BYTES: usize = 20_000;

impl IncrementalReview {
    /// Posts the new findings and a summary, and returns why nothing was posted, if so. With
    /// `resolves`, it also resolves the threads of the findings that have closed.
    pub async fn post(
        &self,
        job: &Job,
        report: &ReviewReport,
        resolves: bool,
    ) -> Result<Option<&'static str>> {
        let pull = &self.pull;
        let is_whole = self.reviewed.is_some()
            && report.failure.is_none()
            && !report.skipped.iter().any(Skipped::is_unfinished);
        // A run that failed before its summary has left inline comments that no marker knows.
        let strays = pull.comments[self.marker_at.map_or(0, |at| at + 1)..].iter();
        let known = self.marker.findings.iter().map(|reported| reported.finding.id.as_str());
        let known: BTreeSet<_> =
            known.chain(strays.filter_map(|comment| pull.finding_in(comment))).collect();
        let (earlier, mut new): (Vec<_>, Vec<_>) =
            report.findings.iter().partition(|finding| known.contains(finding.id.as_str()));
        let is_first = self.marker_at.is_none() && report.failure.is_none();
        if new.is_empty() && !is_first && (!is_whole || report.has_nothing_new()) {
            return Ok(Some(if report.failure.is_some() {
                "the review did not finish"
            } else {
                "nothing is new"
            }));
        }
        if let Some(cause) = pull.reason_not_to_post().await? {
            return Ok(Some(cause));
        }
        new.sort_by_key(|finding| std::cmp::Reverse((finding.is_proven(), finding.severity)));

        let files = if new.is_empty() {
            Vec::new()
        } else {
            pull.forge.changed_files(&pull.request).await?.0
        };
        let mut inline = Vec::new();
        let mut placed = Vec::new();
        let mut unplaced = Vec::new();
        for finding in new {
            // A forge quotes the commented line, also in mail.
            let is_protected = report.skipped.iter().any(|skipped| {
                skipped.reason == SkipReason::Protected && skipped.path == finding.site.path
            });
            let may_be_inline = inline.len() < MOST_INLINE && !is_protected;
            match place(pull.location.kind, &files, finding).filter(|_| may_be_inline) {
                Some(comment) => {
                    inline.push(comment);
                    placed.push(finding);
                }
                None => unplaced.push(finding),
            }
        }
        let marker = self.next_marker(report, is_whole).await?;
        let is_left = |id: &str| {
            report.findings.iter().any(|finding| finding.id == id)
                || self.reasons.contains_key(id)
                || report.dismissed.iter().chain(&report.hidden).any(|withheld| withheld == id)
        };
        let closed = self.marker.findings.iter().map(|reported| &reported.finding);
        let closed: Vec<_> = closed.filter(|finding| is_whole && !is_left(&finding.id)).collect();
        let summary = SummaryComment {
            report,
            remarks: &self.remarks,
            earlier,
            closed: &closed,
            marker: marker.line()?,
        };
        let body = |refused: &[usize]| {
            let refused = refused.iter().map(|&place| placed[place]);
            summary.with(&refused.chain(unplaced.iter().copied()).collect::<Vec<_>>())
        };
        let posted = pull.forge.post_review(&pull.request, &inline, &body).await;
        posted.context("the review could not be posted")?;

        let is_closed = |id: &str| closed.iter().any(|finding| finding.id == id);
        let openers =
            pull.comments.iter().filter(|comment| pull.finding_in(comment).is_some_and(is_closed));
        let openers: Vec<_> = openers.filter(|_| resolves).collect();
        if !openers.is_empty()
            && let Err(error) = pull.forge.resolve(&pull.request, &openers).await
        {
            job.warn(format!("the threads of fixed findings stay open: {error:#}"));
        }
        Ok(None)
    }
}

/// The inline comment for a finding. `None` if the forge's diff does not show its lines.
fn place(kind: ForgeKind, files: &[ChangedFile], finding: &Finding) -> Option<InlineComment> {
    let name = finding.site.path.as_str();
    let file = files.iter().find(|file| file.new_path.as_deref() == Some(name))?;
    let patch = file.patch.as_ref()?;
    // A suggestion replaces the lines of its comment, so it decides them.
    let suggested = suggestion(finding).and_then(|(lines, code)| {
        let info = match kind {
            ForgeKind::Github => "suggestion".to_owned(),
            ForgeKind::Gitlab => format!("suggestion:-{}+0", lines.len() - 1),
            ForgeKind::Gitea => return None,
        };
        (shown(patch, lines.clone())? == lines)
            .then_some((lines, markdown::verbatim(&info, &code)?))
    });
    let site = finding.site.stored();
    let (lines, fix) = match suggested {
        Some(suggested) => suggested,
        None => (shown(patch, forge_lines(&site, site.lines()))?, fix_as_diff(finding)),
    };
    let tag = markdown::hidden(&format!("{FINDING_TAG}{}", finding.id));
    let cell = finding.cell_sentence().map(|sentence| sentence + "\n\n");
    Some(InlineComment {
        path: name.to_owned(),
        old_path: file.old_path.as_deref().unwrap_or(name).to_owned(),
        first_line: lines.start,
        last_line: lines.end - 1,
        old_line: patch.row(lines.end - 1)?.old_line,
        body: format!(
            "{}\n\n{}{}{fix}\n{tag}",
            heading(finding),
            cell.unwrap_or_default(),
            details(finding)
        ),
    })
}

/// The part of these lines that one hunk shows: the first with an added line, if any has one.
fn shown(patch: &ForgePatch, lines: Range<usize>) -> Option<Range<usize>> {
    let rows: Vec<_> = lines.filter_map(|line| Some((line, patch.row(line)?))).collect();
    let (_, chosen) = rows.iter().find(|(_, row)| row.old_line.is_none()).or(rows.first())?;
    let mut lines = rows.iter().filter(|(_, row)| row.hunk == chosen.hunk).map(|(line, _)| *line);
    let first = lines.next()?;
    Some(first..lines.next_back().unwrap_or(first) + 1)
}

/// Converts our line numbers to the forge's. Git counts from 1, and ends a line only at LF.
fn forge_lines(span: &Span, lines: Range<usize>) -> Range<usize> {
    let byte_range = span.text.span(lines);
    let line = |offset: usize| {
        span.text.as_str().as_bytes()[..offset].split(|byte| *byte == b'\n').count()
    };
    if byte_range.is_empty() { 0..0 } else { line(byte_range.start)..line(byte_range.end - 1) + 1 }
}

/// The lines that a finding's fix replaces, and what with.
fn suggestion(finding: &Finding) -> Option<(Range<usize>, String)> {
    let (span, _, after) = whole_lines(finding)?;
    let lines = forge_lines(span, span.lines());
    // A forge would write the first line without its byte order mark, and others as UTF-8.
    let is_faithful = span
        .text
        .encode()
        .is_some_and(|bytes| lines.start > 1 || !bytes.starts_with("\u{feff}".as_bytes()));
    (is_faithful
        && !span.text.is_cells()
        && span.path == finding.site.path
        && lines.len() == span.lines().len()
        && (1..=SUGGESTED_LINES).contains(&lines.len()))
    .then_some((lines, after))
}

/// A finding's fix as a diff in Markdown, for one that cannot be applied with a click. Empty if
/// there is none to show.
pub(super) fn fix_as_diff(finding: &Finding) -> String {
    let diff = whole_lines(finding).filter(|(span, ..)| span.path == finding.site.path).and_then(
        |(_, before, after)| {
            let marked = |mark: char, code: &str| {
                code.lines().map(|line| format!("{mark}{line}\n")).collect::<Vec<_>>().concat()
            };
            markdown::verbatim("diff", &(marked('-', &before) + &marked('+', &after)))
        },
    );
    diff.map(|diff| format!("Suggested fix:\n\n{diff}")).unwrap_or_default()
}

/// The lines of a fix with one edit, before and after it.
fn whole_lines(finding: &Finding) -> Option<(&Span, String, String)> {
    let [edit] = &finding.fix[..] else { return None };
    let span = &edit.site;
    let code = span.text.as_str();
    let byte_range = span.text.span(span.text.lines_of(&span.range));
    let after = [
        &code[byte_range.start..span.range.start],
        &edit.replacement,
        &code[span.range.end..byte_range.end],
    ]
    .concat();
    // A password is known by what is around it, which may be on other lines.
    let shown = span.redacted();
    let is_public = shown.text.as_str()[shown.text.span(span.text.lines_of(&span.range))]
        == code[byte_range.clone()];
    (is_public && byte_range.len() + after.len() <= SUGGESTED_BYTES)
        .then(|| (span, code[byte_range].replace("\r\n", "\n"), after.replace("\r\n", "\n")))
}

/// A finding's explanation, related places and proof, as paragraphs of Markdown.
pub(crate) fn details(finding: &Finding) -> String {
    let related = finding.related.iter().take(RELATED_SHOWN).map(|related| {
        let message =
            markdown::sanitize_line(&clip(&related.message, MESSAGE_CHARACTERS / RELATED_SHOWN));
        format!("See {}: {message}", markdown::code(&related.site.location()))
    });
    let message = markdown::sanitize(&clip(&finding.explanation(), MESSAGE_CHARACTERS));
    let paragraphs = std::iter::once(message).chain(related).chain(proof_paragraphs(finding));
    paragraphs.map(|paragraph| paragraph + "\n\n").collect()
}

fn proof_paragraphs(finding: &Finding) -> Vec<String> {
    let Some(proof) = finding.proof() else { return Vec::new() };
    let sections = proof.sections().into_iter().flat_map(|section| {
        let code = markdown::code_block(&section.language, section.body);
        [markdown::sanitize_line(&section.heading), code]
    });
    std::iter::once(markdown::sanitize_line(&proof.summary())).chain(sections).collect()
}
