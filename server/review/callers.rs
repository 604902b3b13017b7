//! Tells the finder who uses the definitions that changed, so that it need not search.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use crate::base::path::RepoPath;
use crate::base::secrets::redact;
use crate::checks::Checker;
use crate::services::model::estimate_tokens;
use crate::symbols::{self, Fate, Standing, Use};
use crate::workspace::Change;

/// The model is kept waiting while these are parsed.
const MOST_FILES: usize = 60;
const USES_SHOWN: usize = 4;
const USES_SHOWN_IF_IT_CAN_BREAK: usize = 8;

/// One list for each changed definition that has users, those that can break them first.
#[derive(Default)]
pub struct Callers(Vec<(RepoPath, String)>);

impl Callers {
    pub async fn of(change: &Change, checker: &Checker) -> Result<Self> {
        let (edited, others): (Vec<_>, Vec<_>) =
            checker.shifts(change).await?.into_iter().partition(|it| it.fate == Fate::Edited);
        let mut lists = Vec::new();
        // The first search repeats the checks', so its files are parsed already.
        for (shifts, most_files) in [(others, symbols::MOST_FILES), (edited, MOST_FILES)] {
            let mut by_definition = BTreeMap::<_, Vec<_>>::new();
            for one in symbols::uses_of(change, shifts, &checker.outlines, most_files).await? {
                if is_news(change, &one) {
                    let key = (
                        one.shift.site.path.clone(),
                        one.shift.site.range.start,
                        one.shift.label(),
                    );
                    by_definition.entry(key).or_default().push(one);
                }
            }
            lists.extend(by_definition.into_iter().map(|((path, ..), uses)| (path, list(uses))));
        }
        Ok(Self(lists))
    }

    /// The lists for definitions in these files, as far as they fit.
    pub fn within(&self, paths: &[&RepoPath], mut tokens: u64) -> String {
        let own =
            self.0.iter().filter(|(path, _)| paths.contains(&path)).map(|(_, list)| list.as_str());
        let fits = |list: &&str| {
            tokens.checked_sub(estimate_tokens(list)).map(|left| tokens = left).is_some()
        };
        own.filter(fits).collect()
    }
}

/// A sound use on an added line is in some listing already, and a common name proves nothing.
fn is_news(change: &Change, Use { shift, site, standing }: &Use) -> bool {
    let is_added = || {
        change
            .files
            .iter()
            .any(|it| it.path == site.path && it.is_added(site.text.line_of(site.range.start)))
    };
    match standing {
        Standing::Broken(_) => true,
        Standing::Sound => !is_added(),
        Standing::Unsure => shift.fate != Fate::Edited || shift.has_distinctive_name(),
    }
}

fn list(mut uses: Vec<Use>) -> String {
    let shift = Arc::clone(&uses[0].shift);
    let (change, most) = match &shift.fate {
        Fate::Edited => ("edited".to_owned(), USES_SHOWN),
        Fate::Reshaped => ("parameters changed".to_owned(), USES_SHOWN_IF_IT_CAN_BREAK),
        Fate::Renamed(name) => (format!("renamed to {name}"), USES_SHOWN_IF_IT_CAN_BREAK),
        Fate::ModuleGone(Some(path)) => (format!("moved to {path}"), USES_SHOWN_IF_IT_CAN_BREAK),
        Fate::Removed | Fate::ModuleGone(None) => {
            ("removed".to_owned(), USES_SHOWN_IF_IT_CAN_BREAK)
        }
    };
    // What the checks could not judge matters most, and uses in other files are out of sight.
    uses.sort_by_key(|it| {
        let is_lead = matches!(it.standing, Standing::Unsure) == (shift.fate != Fate::Edited);
        (!is_lead, it.site.path == shift.site.path)
    });
    let [name, change] = [shift.label(), change].map(|text| serde_json::json!(redact(&text)));
    let mut list = format!("\n<users of={name} change={change}>\n");
    for one in uses.iter().take(most) {
        let mark = match one.standing {
            Standing::Sound => "",
            Standing::Unsure => "? ",
            Standing::Broken(_) => "! ",
        };
        list += &format!("{mark}{}\n", one.site.preview());
    }
    if uses.len() > most {
        list += &format!("… and {} more\n", uses.len() - most);
    }
    list + "</users>\n"
}
