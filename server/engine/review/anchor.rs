//! Puts a model's finding on the code that it quotes. Its line number only breaks ties.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::Regex;

use super::raw_finding::{QuotedLocation, RawFinding};
use base::finding::{Edit, Finding, Provenance, Related, Source, Span};
use base::path::RepoPath;
use base::policy::{Access, Decision};
use base::secrets::{self, redact};
use base::text::{Text, clip, one_line};
use checks::breaks_syntax;
use repo::{Change, FileChange, quote};

/// Among equal pieces of code, a hint this close is believed enough to offer an edit.
const NEAR_HINT: usize = 3;
const TITLE_CHARACTERS: usize = 120;

/// The number and marker that a listing puts before each line.
static GUTTER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(?: *[0-9]+(?: [ +]|$)| *-|\+)").expect("it is valid"));

/// The place in the code that a quote was matched to.
struct Anchor {
    site: Span,
    /// The whole quote was found, and no other place is as likely.
    exact: bool,
}

/// Turns a raw finding into one that is placed in the code. A finding is never lost: at worst it is
/// about the first of `shown` as a whole. Its suggested fix can be, and then the reason is returned
/// too.
pub async fn place(
    change: &Change,
    shown: &[&RepoPath],
    raw: RawFinding,
) -> Result<(Finding, Option<&'static str>)> {
    let mut message = redact(raw.message.trim());
    let anchor = if let Some(anchor) = find(change, shown, &raw.place).await? {
        anchor
    } else {
        let named = redact(&raw.place.path);
        let named = clip(&named, TITLE_CHARACTERS);
        message += &format!(" (The model named `{named}`, which it cannot have seen.)");
        Anchor { site: whole_file(change, shown[0]).await?, exact: false }
    };
    let mut related = Vec::new();
    for evidence in raw.related.unwrap_or_default() {
        if let Some(Anchor { site, .. }) = find(change, &[], &evidence.place).await? {
            related.push(Related { site, message: redact(&one_line(&evidence.message)) });
        }
    }
    let fix = raw
        .replacement
        .map(|replacement| suggestion(change, &anchor, &raw.place.quote, &replacement));
    let objection = fix.as_ref().and_then(|fix| fix.as_ref().err().copied());
    let title = redact(&one_line(if raw.title.trim().is_empty() { &message } else { &raw.title }));
    let category = redact(&one_line(&raw.category)).to_lowercase();
    let finding = Finding {
        id: String::new(),
        site: anchor.site,
        severity: raw.severity,
        category: if category.is_empty() { "bug".to_owned() } else { category },
        source: Source::Model,
        title: clip(&title, TITLE_CHARACTERS).into_owned(),
        message,
        related,
        fix: fix.into_iter().flatten().collect(),
        provenance: Provenance::default(),
    };
    Ok((finding, objection))
}

async fn find(
    change: &Change,
    shown: &[&RepoPath],
    place: &QuotedLocation,
) -> Result<Option<Anchor>> {
    let named = named_file(change, &place.path).await?;
    let mut others = shown.to_vec();
    others.retain(|path| Some(*path) != named.as_ref());
    let mut elsewhere = Vec::new();
    for path in [Vec::from_iter(&named), others].concat() {
        let Some(text) = change.new.without_ignored().read(path).await?.text().cloned() else {
            continue;
        };
        let file = change.files.iter().find(|file| file.path == *path);
        let site = |range| Span { path: path.clone(), text: Arc::clone(&text), range };
        let found = best_match(&text, file, &place.quote, place.line);
        if Some(path) != named.as_ref() {
            elsewhere.extend(found.map(|(range, _)| site(range)));
        } else if let Some((range, exact)) = found {
            return Ok(Some(Anchor { site: site(range), exact }));
        } else if let Some(range) = loose_match(&text, file, place) {
            return Ok(Some(Anchor { site: site(range), exact: false }));
        }
    }
    // The model may have mixed up two of the files it was shown, unless it quotes a deleted one.
    let is_deleted =
        change.files.iter().any(|file| Some(&file.path) == named.as_ref() && file.new.is_none());
    let site = match (elsewhere.len(), named) {
        (1, _) if !is_deleted => elsewhere.swap_remove(0),
        (_, Some(path)) => whole_file(change, &path).await?,
        (_, None) => return Ok(None),
    };
    Ok(Some(Anchor { site, exact: false }))
}

/// The file that a model means by a path. Models add a diff's `b/`, drop folders, or use a file's
/// old name.
pub async fn named_file(change: &Change, written: &str) -> Result<Option<RepoPath>> {
    let written = written.trim().replace('\\', "/");
    if let Ok(path) = RepoPath::new(&written)
        && (change.files.iter().any(|file| file.path == path)
            || change.new.without_ignored().read(&path).await?.text().is_some())
    {
        return Ok(Some(path));
    }
    let written = format!("/{}", written.to_lowercase());
    let mut alike = change.files.iter().filter(|file| {
        std::iter::once(&file.path).chain(&file.renamed_from).any(|path| {
            let path = format!("/{}", path.as_str().to_lowercase());
            path.ends_with(&written) || written.ends_with(&path)
        })
    });
    Ok(alike.next().filter(|_| alike.next().is_none()).map(|file| file.path.clone()))
}

async fn whole_file(change: &Change, path: &RepoPath) -> Result<Span> {
    let text = change.new.without_ignored().read(path).await?.text().cloned();
    Ok(Span::whole_file(path.clone(), text.unwrap_or_else(|| Arc::new(Text::new("")))))
}

/// The likeliest occurrence, and whether it is likely enough to edit.
fn best_match(
    text: &Arc<Text>,
    file: Option<&FileChange>,
    quote: &str,
    hint: usize,
) -> Option<(Range<usize>, bool)> {
    let ranked = quote::locate(text, quote).into_iter().map(|range| {
        let lines = text.lines_of(&range);
        let distance = (lines.start + 1).saturating_sub(hint).max(hint.saturating_sub(lines.end));
        let added = file.is_some_and(|file| lines.clone().any(|line| file.is_added(line)));
        ((distance > 0, !added, distance), range)
    });
    let mut ranked: Vec<_> = ranked.collect();
    // Of quotes that overlap, the hint names the first line of one.
    ranked.sort_by_key(|(rank, range)| (*rank, text.line_of(range.start) + 1 != hint, range.start));
    let ((rank @ (_, unchanged, distance), range), rest) = ranked.split_first()?;
    let stands_out = rest
        .first()
        .is_none_or(|(next, _)| next != rank && (*distance <= NEAR_HINT || (!unchanged && next.1)));
    Some((range.clone(), stands_out))
}

/// Finds a quote with a listing's numbers in it, of removed code, or with one line misremembered.
fn loose_match(
    text: &Arc<Text>,
    file: Option<&FileChange>,
    place: &QuotedLocation,
) -> Option<Range<usize>> {
    let bare = GUTTER.replace_all(&place.quote, "");
    let find = |quote: &str| best_match(text, file, quote, place.line);
    let where_removed = || {
        let (file, old) = file.zip(file?.old.as_ref())?;
        let removed: Vec<_> =
            quote::locate(old, &bare).iter().map(|range| old.lines_of(range)).collect();
        let hunks = file.hunks.iter().filter(|hunk| {
            removed.iter().any(|lines| lines.start < hunk.old.end && hunk.old.start < lines.end)
        });
        text.code_near(hunks.min_by_key(|hunk| hunk.new.start.abs_diff(place.line))?.new.start)
    };
    let by_one_line = || {
        let mut lines: Vec<_> =
            bare.lines().map(str::trim).filter(|line| line.len() >= 12).collect();
        lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
        lines.into_iter().filter_map(find).find(|(_, sure)| *sure).map(|(range, _)| range)
    };
    find(&bare).map(|(range, _)| range).or_else(where_removed).or_else(by_one_line)
}

/// The edit, or why it is not offered.
fn suggestion(
    change: &Change,
    Anchor { site, exact }: &Anchor,
    quote: &str,
    replacement: &str,
) -> Result<Edit, &'static str> {
    if !exact {
        return Err("its quote is not in the code exactly once");
    }
    let (range, replacement) = quote::substitute(&site.text, &site.range, quote, replacement);
    let site = Span { range, ..site.clone() };
    let allowed = change.new.workspace().policy.decide(&Access::Write(site.path.clone()));
    let edited = Arc::new(site.text.edited([(site.range.clone(), replacement.as_str())]));
    if replacement == site.code() {
        Err("it changes nothing")
    } else if replacement.contains('\0') || secrets::adds_placeholder("", &redact(&replacement)) {
        Err("it holds a credential or a NUL byte")
    } else if !site.text.is_utf8() || matches!(allowed, Decision::Deny(_)) {
        Err("the file may not be rewritten")
    } else if edited.is_cells() && edited.notebook().is_none() {
        Err("it edits the heading of a cell")
    } else if breaks_syntax(&site.path, &site.text, &edited) {
        Err("the file would no longer parse")
    } else {
        Ok(Edit { site, replacement })
    }
}

#[cfg(test)]
mod properties;
