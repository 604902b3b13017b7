//! Works out what a change did to the definitions of one file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::{class_name, module_name, qualified};
use super::rename_detection::RenameDetector;
use super::resolver::old_path;
use super::scanning::bare;
use super::versions::{FileVersion, FileVersions};
use base::finding::Span;
use base::text::Text;
use repo::{FileChange, diff};
use syntax::{Definition, DefinitionKind, Dialect, ECMASCRIPT, Language, LanguageFeature, Naming};

/// What scripts import besides code.
const ASSETS: &[&str] = &["css", "scss", "less", "json", "svg"];

/// A full name, and whether it is apart from its namesake: an export, or a class's own method.
pub type DefinitionKey = (Vec<String>, bool);

/// The definitions of a file that a change edited, reshaped, renamed or removed, and the module
/// itself if it is gone. Half-typed code hides definitions, so a file that has gained a syntax error
/// yields nothing.
pub fn definition_changes(file: &FileChange, versions: &FileVersions) -> Vec<DefinitionChange> {
    let mut changes = Vec::from_iter(module_change(file));
    let Some(old) = &versions.old else { return changes };
    let gains_errors = |new: &FileVersion| new.outline.errors.len() > old.outline.errors.len();
    match &versions.new {
        Some(new) if gains_errors(new) && !new.faults.is_empty() => return changes,
        None if file.new.is_some() => return changes,
        _ => {}
    }
    let before = definitions_by_key(old);
    let after = versions.new.as_ref().map(definitions_by_key).unwrap_or_default();
    let renames =
        versions.new.as_ref().map(|new| RenameDetector::new(file, (old, &before), (new, &after)));
    let lower_case = after.keys().map(|(names, _)| names.join(".").to_lowercase()).collect();
    let comparison = OutlineComparison {
        file,
        old,
        new: versions.new.as_ref(),
        before: &before,
        after: &after,
        renames,
        lower_case,
    };
    changes.extend(before.iter().filter_map(|(key, was)| comparison.compare(key, was)));
    changes.extend(after.iter().filter_map(|(key, now)| comparison.first_constructor(key, now[0])));
    // Code that the grammar does not know hides definitions too, but their names are still there.
    if versions.new.as_ref().is_some_and(gains_errors) {
        let added = file.added_text();
        let words: HashSet<_> = added.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        changes.retain(|change| {
            let line = change.old_text.line_of(change.was.name_range.start);
            !change.is_gone()
                || (diff::follow_line(&file.hunks, line).is_err()
                    && !words.contains(bare(&change.name)))
        });
    }
    // An error that was there before may now swallow an export whose own line is untouched.
    if versions.new.as_ref().is_some_and(|new| !new.outline.errors.is_empty()) {
        changes.retain(|change| {
            let line = change.old_text.line_of(change.was.name_range.start);
            !change.is_gone()
                || !change.old_text.line(line).starts_with("export ")
                || diff::follow_line(&file.hunks, line).is_err()
        });
    }
    changes.sort_by_key(|change| {
        (change.was.name_range.start, change.was.kind, change.site.range.start)
    });
    changes
}

fn module_change(file: &FileChange) -> Option<DefinitionChange> {
    let path = old_path(file);
    let is_asset = ASSETS.contains(&path.extension().as_str());
    let dialect =
        Language::of(path).map(|language| language.dialect).or(is_asset.then_some(&ECMASCRIPT))?;
    let text = file.new.clone().unwrap_or_else(|| Arc::new(Text::new("")));
    // In Go it is the folder that others import.
    let name = if dialect.naming == Naming::Folders {
        path.folders().next()?
    } else {
        module_name(path.as_str())
    };
    (file.new.is_none() || file.renamed_from.is_some()).then_some(DefinitionChange {
        name: name.to_owned(),
        class: None,
        kind: ChangeKind::ModuleGone(file.new.as_ref().map(|_| file.path.clone())),
        site: Span::whole_file(file.path.clone(), text),
        dialect,
        old_path: path.clone(),
        old_text: file.old.clone()?,
        was: Definition::default(),
        lost_its_class: false,
    })
}

/// The definitions that other code can name.
fn definitions_by_key(version: &FileVersion) -> HashMap<DefinitionKey, Vec<usize>> {
    let FileVersion { outline, parsed, .. } = version;
    let mut by_key = HashMap::<_, Vec<_>>::new();
    for (index, definition) in outline.definitions.iter().enumerate() {
        if !matches!(definition.name.as_str(), "" | "*")
            && definition.kind != DefinitionKind::Key
            && !outline.is_local(index)
        {
            let key = (
                qualified(outline, &parsed.text, Some(index)),
                definition.kind == DefinitionKind::Export || definition.is_static,
            );
            by_key.entry(key).or_default().push(index);
        }
    }
    by_key
}

/// The old and new definitions of one file.
struct OutlineComparison<'a> {
    file: &'a FileChange,
    old: &'a FileVersion,
    new: Option<&'a FileVersion>,
    before: &'a HashMap<DefinitionKey, Vec<usize>>,
    after: &'a HashMap<DefinitionKey, Vec<usize>>,
    renames: Option<RenameDetector<'a>>,
    /// The full names in `after`.
    lower_case: HashSet<String>,
}

impl OutlineComparison<'_> {
    fn compare(&self, key: &DefinitionKey, were: &[usize]) -> Option<DefinitionChange> {
        let FileVersion { outline, parsed, .. } = self.old;
        let index = *were
            .iter()
            .filter(|&&index| self.matters(index))
            .max_by_key(|&&index| outline.definitions[index].kind)?;
        let was = &outline.definitions[index];
        let dialect = parsed.language.dialect;
        let mut now: Vec<_> = self
            .after
            .get(key)
            .into_iter()
            .flatten()
            .map(|&index| self.definition(index))
            .collect();
        now.retain(|definition| {
            definition.kind != DefinitionKind::Field || !dialect.has(LanguageFeature::FieldsApart)
        });
        let lines = parsed.text.lines_of(&was.range);
        let holder = (key.0[..key.0.len() - 1].to_vec(), false);
        let class = class_name(outline, &parsed.text, index)
            .filter(|_| !was.kind.is_class())
            .map(str::to_owned);
        let lost_its_class =
            self.before.get(&holder).is_some_and(|indices| self.matters(indices[0]))
                && class.is_some()
                && !self.after.contains_key(&holder);

        let (change_kind, range) = if let Some(first) = now.first() {
            let signatures =
                were.iter().filter_map(|&index| outline.definitions[index].signature.as_ref());
            let has_keywords = dialect.has(LanguageFeature::NamedArguments);
            let is_kept = |old| {
                now.iter()
                    .filter_map(|definition| definition.signature.as_ref())
                    .any(|new| new.takes_the_same(old, has_keywords))
            };
            let hunks = &self.file.hunks;
            let next = hunks.get(hunks.partition_point(|hunk| hunk.old.end <= lines.start));
            let is_edited = next.is_some_and(|hunk| hunk.old.start < lines.end);
            let change_kind = match was.signature {
                _ if !is_edited => return None,
                Some(_) if !signatures.into_iter().all(is_kept) => ChangeKind::Reshaped,
                _ if was.kind.is_function() => ChangeKind::Edited,
                _ => return None,
            };
            (change_kind, first.name_range.clone())
        } else if self.is_lost(key, was, dialect) {
            match self.renames.as_ref().and_then(|renames| renames.of(key, was)) {
                Some(successor) => {
                    (ChangeKind::Renamed(successor.name.clone()), successor.name_range.clone())
                }
                None => (ChangeKind::Removed, self.former_location(was)),
            }
        } else {
            return None;
        };
        Some(DefinitionChange {
            class,
            lost_its_class,
            ..self.change_of(was.clone(), change_kind, range)
        })
    }

    /// The change of a class that gains a constructor, and so may no longer take the calls that it
    /// took.
    fn first_constructor(&self, key: &DefinitionKey, index: usize) -> Option<DefinitionChange> {
        let now = self.definition(index);
        let (_, holder) = key.0.split_last()?;
        let is_first =
            !self.before.contains_key(key) && self.before.contains_key(&(holder.to_vec(), false));
        let is_added = self.file.is_added(self.new?.parsed.text.line_of(now.name_range.start));
        (now.kind == DefinitionKind::Constructor && is_first && is_added).then(|| {
            let was =
                Definition { name: now.name.clone(), kind: now.kind, ..Definition::default() };
            DefinitionChange {
                class: holder.last().cloned(),
                ..self.change_of(was, ChangeKind::Reshaped, now.name_range.clone())
            }
        })
    }

    fn change_of(
        &self,
        was: Definition,
        change_kind: ChangeKind,
        range: Range<usize>,
    ) -> DefinitionChange {
        let text = self.file.new.clone().unwrap_or_else(|| Arc::new(Text::new("")));
        DefinitionChange {
            name: was.name.clone(),
            class: None,
            kind: change_kind,
            site: Span { path: self.file.path.clone(), text, range },
            dialect: self.old.parsed.language.dialect,
            old_path: old_path(self.file).clone(),
            old_text: Arc::clone(&self.old.parsed.text),
            was,
            lost_its_class: false,
        }
    }

    fn definition(&self, index: usize) -> &Definition {
        &self.new.unwrap_or(self.old).outline.definitions[index]
    }

    /// Whether an old definition is worth following: functions, classes, constants and what a
    /// module offers, but not fields or namespaces.
    fn matters(&self, index: usize) -> bool {
        let FileVersion { outline, parsed, .. } = self.old;
        let definition = &outline.definitions[index];
        let dialect = parsed.language.dialect;
        match definition.kind {
            _ if definition.name == "_" && dialect.has(LanguageFeature::BlankIdentifier) => false,
            DefinitionKind::Import => dialect.naming == Naming::Files && !definition.is_private,
            DefinitionKind::Variable if class_name(outline, &parsed.text, index).is_some() => {
                !definition.name.contains(char::is_lowercase)
            }
            DefinitionKind::Variable => {
                !dialect.has(LanguageFeature::BareCalls) && !definition.name.starts_with('$')
            }
            DefinitionKind::Field | DefinitionKind::Namespace => false,
            // A module that only wraps a file's class is defined in many more files.
            DefinitionKind::Class | DefinitionKind::Mixin
                if dialect.has(LanguageFeature::BareCalls) =>
            {
                let stem = module_name(old_path(self.file).as_str()).replace('_', "");
                let wraps = outline
                    .definitions
                    .iter()
                    .any(|child| child.parent == Some(index) && child.kind.is_class());
                !wraps || stem.eq_ignore_ascii_case(&definition.name)
            }
            _ => true,
        }
    }

    /// Whether a definition is really gone. The new outline covers only what changed, so a name
    /// that it lacks may just lie outside it.
    fn is_lost(&self, key: &DefinitionKey, was: &Definition, dialect: &Dialect) -> bool {
        let outline = &self.old.outline;
        let text = &self.old.parsed.text;
        let is_rewritten = |definition: &Definition| {
            [definition.name_range.start, definition.range.start]
                .iter()
                .any(|&at| diff::follow_line(&self.file.hunks, text.line_of(at)).is_err())
        };
        let mut around = outline.outwards(was.parent).map(|index| &outline.definitions[index]);
        let is_recased = || self.lower_case.contains(&key.0.join(".").to_lowercase());
        (is_rewritten(was) || was.kind == DefinitionKind::Export || around.any(is_rewritten))
            && was.kind != DefinitionKind::Constructor
            && !was.is_override
            && !(was.kind.is_function() && was.parent.is_some() && dialect.is_built_in(&was.name))
            && !(dialect.has(LanguageFeature::IgnoresCase)
                && was.kind != DefinitionKind::Constant
                && is_recased())
    }

    fn former_location(&self, was: &Definition) -> Range<usize> {
        let line = self.old.parsed.text.line_of(was.name_range.start);
        let line = diff::follow_lines(&self.file.hunks, &(line..line)).start;
        self.file.new.as_ref().and_then(|text| text.code_near(line)).unwrap_or_default()
    }
}
