//! Tells the finder who uses the definitions that changed, so that it need not search.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use base::finding::Span;
use base::path::RepoPath;
use base::secrets::redact;
use checks::Checker;
use checks::symbols::{self, ChangeKind, Use, UseStatus};
use llm::estimate_tokens;
use repo::Change;

/// The model is kept waiting while these are parsed.
const MOST_FILES: usize = 60;
const MARKS: [(char, &str); 2] = [
    ('!', "a check has already reported as broken, so leave it"),
    ('?', "has the same name, and that only you can judge"),
];
const USES_SHOWN: usize = 4;
const USES_SHOWN_IF_IT_CAN_BREAK: usize = 8;

/// The uses of each changed definition that has some, those that can break them first.
#[derive(Default)]
pub struct Callers(Vec<Vec<CallerCandidate>>);

/// One use of a changed definition, which the finder may be told of.
struct CallerCandidate {
    used: Use,
    /// It is sound, and on an added line, which the finder of its own file sees.
    is_listed: bool,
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
                // A common name proves nothing.
                if matches!(status, UseStatus::Unsure)
                    && definition_change.kind == ChangeKind::Edited
                    && !definition_change.has_distinctive_name()
                {
                    continue;
                }
                let line = site.text.line_of(site.range.start);
                let is_listed = matches!(status, UseStatus::Sound)
                    && change
                        .files
                        .iter()
                        .any(|file| file.path == site.path && file.is_added(line));
                let key = (
                    definition_change.site.path.clone(),
                    definition_change.site.range.start,
                    definition_change.label(),
                );
                by_definition.entry(key).or_default().push(CallerCandidate { used, is_listed });
            }
            lists.extend(by_definition.into_values());
        }
        Ok(Self(lists))
    }

    /// The lists for definitions in these files, as far as they fit, and each use that they show
    /// with the file of its definition.
    pub fn for_prompt(
        &self,
        paths: &[&RepoPath],
        mut tokens: u64,
    ) -> (String, Vec<(&RepoPath, &Span)>) {
        let mut text = String::new();
        let mut shown = Vec::new();
        for candidates in
            self.0.iter().filter(|list| paths.contains(&&list[0].used.definition_change.site.path))
        {
            let is_news = |candidate: &&CallerCandidate| {
                !candidate.is_listed || !paths.contains(&&candidate.used.site.path)
            };
            let mut uses: Vec<_> =
                candidates.iter().filter(is_news).map(|candidate| &candidate.used).collect();
            if uses.is_empty() {
                continue;
            }
            let list = list(&mut uses);
            if let Some(left) = tokens.checked_sub(estimate_tokens(&list)) {
                tokens = left;
                text += &list;
                shown.extend(
                    uses.into_iter().map(|usage| (&usage.definition_change.site.path, &usage.site)),
                );
            }
        }
        for (mark, meaning) in MARKS {
            if text.contains(&format!("\n{mark} ")) {
                text += &format!("`{mark}` marks a use that {meaning}.\n");
            }
        }
        (text, shown)
    }
}

/// The prompt's list of the uses of one definition. Leaves in `uses` those that it shows.
fn list(uses: &mut Vec<&Use>) -> String {
    let definition = Arc::clone(&uses[0].definition_change);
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
        (!matters_most, usage.site.path == definition.site.path)
    });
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
    list + "</users>\n"
}
