//! Tells the finder who uses the definitions that changed, so that it need not search.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;

use super::related_files::Link;
use super::shown_lines::ShownLines;
use base::finding::Span;
use base::path::RepoPath;
use base::secrets::redact;
use base::text::{clip, count};
use checks::Checker;
use checks::symbols::{self, ChangeKind, DefinitionChange, Use, UseStatus};
use llm::estimate_tokens;
use repo::{Change, listing};

/// The model is kept waiting while these are parsed.
const MOST_FILES: usize = 60;
const MARKS: [(char, &str); 2] = [
    ('!', "a check has already reported as broken, so leave it"),
    ('?', "has the same name, and that only you can judge"),
];
/// So many uses in one prompt are shown with the lines around them, which tell what they are given
/// and what is done with the result.
const USES_WITH_CONTEXT: usize = 3;
const LINES_BEFORE: usize = 2;
const LINES_AFTER: usize = 3;
const LINE_CHARACTERS: usize = 160;
const USES_SHOWN: usize = 4;
const USES_SHOWN_IF_IT_CAN_BREAK: usize = 8;

/// The uses of each changed definition that has some, those that can break them first.
#[derive(Default)]
pub struct Callers(Vec<Vec<CallerCandidate>>);

/// One use of a changed definition, which the finder may be told of.
struct CallerCandidate {
    used: Use,
    /// Only its spelling ties it to the definition, and many things are spelled so.
    is_unrelated: bool,
}

impl Callers {
    /// Finds the uses of the changed definitions in the files that `is_wanted` picks.
    pub async fn of(
        change: &Change,
        checker: &Checker,
        is_wanted: impl Fn(&RepoPath) -> bool,
    ) -> Result<Self> {
        let mut definitions = checker.definition_changes(change).await?;
        definitions.retain(|definition| is_wanted(&definition.site.path));
        let (edited, others): (Vec<_>, Vec<_>) =
            definitions.into_iter().partition(|definition| definition.kind == ChangeKind::Edited);
        let mut lists = Vec::new();
        // The first search repeats the checks', so its files are parsed already.
        for (definitions, most_files) in [(others, None), (edited, Some(MOST_FILES))] {
            let mut by_definition = BTreeMap::<_, Vec<_>>::new();
            let uses = symbols::uses_of(change, definitions, &checker.outlines, most_files).await?;
            for used in uses.found {
                let Use { definition_change, site, status } = &used;
                if !matches!(status, UseStatus::Broken(_)) && symbols::is_copy(&site.path) {
                    continue;
                }
                let home = &definition_change.site.path;
                let class = definition_change.class.as_deref();
                let is_edited = definition_change.kind == ChangeKind::Edited;
                let is_doubtful = matches!(status, UseStatus::Unsure)
                    && !definition_change.has_distinctive_name();
                let is_unrelated =
                    is_doubtful && class.is_some() && !symbols::may_refer_to(site, home, class);
                // An example is no use unless it is likely. Its own file names the class anyway.
                if is_edited
                    && is_doubtful
                    && (is_unrelated || site.path == *home || checks::is_test(&site.path))
                {
                    continue;
                }
                let key = (
                    definition_change.site.path.clone(),
                    definition_change.site.range.start,
                    definition_change.label(),
                );
                by_definition.entry(key).or_default().push(CallerCandidate { used, is_unrelated });
            }
            lists.extend(by_definition.into_values());
        }
        Ok(Self(lists))
    }

    /// Each file that uses a changed definition, with the file of that definition.
    pub fn links(&self) -> impl Iterator<Item = Link> {
        let related = self.0.iter().flatten().filter(|candidate| !candidate.is_unrelated);
        related.map(|CallerCandidate { used, .. }| {
            (used.site.path.clone(), used.definition_change.site.path.clone())
        })
    }

    /// The lists for the definitions in these files whose labels `is_wanted` picks, as far as they
    /// fit, and each use that they show with the file of its definition.
    pub fn for_prompt(
        &self,
        paths: &[&RepoPath],
        is_wanted: impl Fn(&str) -> bool,
        in_view: &mut ShownLines,
        mut tokens: u64,
    ) -> (String, Vec<(&RepoPath, Span)>) {
        let mut text = String::new();
        let mut shown = Vec::new();
        for candidates in &self.0 {
            let definition = &candidates[0].used.definition_change;
            if !paths.contains(&&definition.site.path) || !is_wanted(&definition.label()) {
                continue;
            }
            let is_news = |Use { site, status, .. }: &&Use| {
                !matches!(status, UseStatus::Sound) || !in_view.has(&site.path, site.lines().start)
            };
            let related = candidates.iter().filter(|candidate| !candidate.is_unrelated);
            let mut uses: Vec<_> =
                related.map(|candidate| &candidate.used).filter(is_news).collect();
            uses.dedup_by_key(|usage| usage.site.location());
            let unrelated = candidates.iter().filter(|candidate| candidate.is_unrelated).count();
            if uses.is_empty() && unrelated == 0 {
                continue;
            }
            let list = list(definition, &mut uses, unrelated);
            if let Some(left) = tokens.checked_sub(estimate_tokens(&list)) {
                tokens = left;
                text += &list;
                shown.extend(uses);
            }
        }
        for (mark, meaning) in MARKS {
            if text.contains(&format!("\n{mark} ")) {
                text += &format!("`{mark}` marks a use that {meaning}.\n");
            }
        }
        let mut contexts = 0;
        let mut sites = Vec::new();
        for Use { definition_change, site, status } in shown {
            let is_wanted = contexts < USES_WITH_CONTEXT
                && !matches!(status, UseStatus::Broken(_))
                && !checks::is_test(&site.path)
                && !in_view.has(&site.path, site.lines().start);
            let mut lines = site.lines();
            if is_wanted {
                let around = lines.start.saturating_sub(LINES_BEFORE)..lines.end + LINES_AFTER;
                let block = context(site, around.clone());
                if let Some(left) = tokens.checked_sub(estimate_tokens(&block)) {
                    (tokens, contexts, lines) = (left, contexts + 1, around);
                    text += &block;
                    in_view.add(&site.path, lines.clone());
                }
            }
            let range = site.text.span(lines.start..lines.end.min(site.text.line_count()));
            sites.push((&definition_change.site.path, Span { range, ..site.clone() }));
        }
        (text, sites)
    }
}

/// Some lines around a use, for a prompt.
fn context(site: &Span, lines: Range<usize>) -> String {
    let Span { path, text, .. } = site.redacted();
    let rows = listing::numbered(&text, lines);
    let rows: Vec<_> = rows.map(|row| clip(row.trim_end(), LINE_CHARACTERS).into_owned()).collect();
    format!("<caller path={}>\n{}\n</caller>\n", serde_json::json!(path), rows.join("\n"))
}

/// The prompt's list of the uses of one definition. Leaves in `uses` those that it shows.
fn list(definition: &DefinitionChange, uses: &mut Vec<&Use>, unrelated: usize) -> String {
    let (change, most) = match &definition.kind {
        ChangeKind::Edited => ("edited".to_owned(), USES_SHOWN),
        ChangeKind::Reshaped => ("parameters changed".to_owned(), USES_SHOWN_IF_IT_CAN_BREAK),
        ChangeKind::Renamed(name) => (format!("renamed to {name}"), USES_SHOWN_IF_IT_CAN_BREAK),
        ChangeKind::ModuleGone(Some(path)) => {
            (format!("moved to {path}"), USES_SHOWN_IF_IT_CAN_BREAK)
        }
        ChangeKind::Removed | ChangeKind::ModuleGone(None) => {
            ("removed".to_owned(), USES_SHOWN_IF_IT_CAN_BREAK)
        }
    };
    // What the checks could not classify matters most, and uses in other files are out of sight.
    uses.sort_by_key(|usage| {
        let matters_most =
            matches!(usage.status, UseStatus::Unsure) == (definition.kind != ChangeKind::Edited);
        (checks::is_test(&usage.site.path), !matters_most, usage.site.path == definition.site.path)
    });
    // Tests call it in much the same way, and their authors find out when they break.
    let outside_tests = uses.partition_point(|usage| !checks::is_test(&usage.site.path));
    let most = most.min(outside_tests + most / USES_SHOWN);
    let [name, change] = [definition.label(), change].map(|text| serde_json::json!(redact(&text)));
    let mut list = format!("\n<users of={name} change={change}>\n");
    for one in uses.iter().take(most) {
        let mark = match one.status {
            UseStatus::Sound => "",
            UseStatus::Unsure => "? ",
            UseStatus::Broken(_) => "! ",
        };
        list += &format!("{mark}{}\n", one.site.preview());
    }
    if uses.len() > most {
        list += &format!("… and {} more\n", uses.len() - most);
        uses.truncate(most);
    }
    if unrelated > 0 {
        let places = count(unrelated, "place");
        list +=
            &format!("Not listed: {places} with this name, in files that never name the class.\n");
    }
    list + "</users>\n"
}
