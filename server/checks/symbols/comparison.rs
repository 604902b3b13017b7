//! Works out what a change did to the definitions of one file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::{class_name, module_name, qualified};
use super::rename_detection::RenameDetector;
use super::resolver::old_path;
use super::versions::{FileVersion, FileVersions};
use base::finding::Span;
use base::text::Text;
use repo::{FileChange, diff};
use syntax::{Definition, DefinitionKind, Dialect, ECMASCRIPT, Language, LanguageFeature, Naming};

/// What scripts import besides code.
const ASSETS: &[&str] = &["css", "scss", "less", "json", "svg", "vue", "svelte"];

/// A full name, and whether it is apart from its namesake: an export, or a class's own method.
pub type DefinitionKey = (Vec<String>, bool);

/// Half-typed code hides definitions, so a file that has gained errors yields nothing.
pub fn shifts(file: &FileChange, sides: &FileVersions) -> Vec<DefinitionChange> {
    let mut shifts = Vec::from_iter(module_shift(file));
    let Some(old) = &sides.old else { return shifts };
    match &sides.new {
        Some(new) if new.outline.errors.len() > old.outline.errors.len() => return shifts,
        None if file.new.is_some() => return shifts,
        _ => {}
    }
    let before = identities(old);
    let after = sides.new.as_ref().map(identities).unwrap_or_default();
    let heirs =
        sides.new.as_ref().map(|new| RenameDetector::new(file, (old, &before), (new, &after)));
    let lower_case = after.keys().map(|(names, _)| names.join(".").to_lowercase()).collect();
    let comparison = OutlineComparison {
        file,
        old,
        new: sides.new.as_ref(),
        before: &before,
        after: &after,
        heirs,
        lower_case,
    };
    shifts.extend(before.iter().filter_map(|(identity, was)| comparison.shift(identity, was)));
    shifts.extend(
        after.iter().filter_map(|(identity, now)| comparison.first_constructor(identity, now[0])),
    );
    shifts.sort_by_key(|it| (it.was.name_range.start, it.was.kind, it.site.range.start));
    shifts
}

fn module_shift(file: &FileChange) -> Option<DefinitionChange> {
    let path = old_path(file);
    let is_asset = ASSETS.contains(&path.extension().as_str());
    let dialect = Language::of(path).map(|it| it.dialect).or(is_asset.then_some(&ECMASCRIPT))?;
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
        fate: ChangeKind::ModuleGone(file.new.as_ref().map(|_| file.path.clone())),
        site: Span::whole_file(file.path.clone(), text),
        dialect,
        old_path: path.clone(),
        old_text: file.old.clone()?,
        was: Definition::default(),
        lost_its_class: false,
    })
}

/// The definitions that other code can name.
fn identities(side: &FileVersion) -> HashMap<DefinitionKey, Vec<usize>> {
    let FileVersion { outline, parsed, .. } = side;
    let mut identities = HashMap::<_, Vec<_>>::new();
    for (index, definition) in outline.definitions.iter().enumerate() {
        if !matches!(definition.name.as_str(), "" | "*")
            && definition.kind != DefinitionKind::Key
            && !outline.is_local(index)
        {
            let identity = (
                qualified(outline, &parsed.text, Some(index)),
                definition.kind == DefinitionKind::Export || definition.is_static,
            );
            identities.entry(identity).or_default().push(index);
        }
    }
    identities
}

struct OutlineComparison<'a> {
    file: &'a FileChange,
    old: &'a FileVersion,
    new: Option<&'a FileVersion>,
    before: &'a HashMap<DefinitionKey, Vec<usize>>,
    after: &'a HashMap<DefinitionKey, Vec<usize>>,
    heirs: Option<RenameDetector<'a>>,
    /// The full names in `after`.
    lower_case: HashSet<String>,
}

impl OutlineComparison<'_> {
    fn shift(&self, identity: &DefinitionKey, were: &[usize]) -> Option<DefinitionChange> {
        let FileVersion { outline, parsed, .. } = self.old;
        let index = *were
            .iter()
            .filter(|&&it| self.matters(it))
            .max_by_key(|&&it| outline.definitions[it].kind)?;
        let was = &outline.definitions[index];
        let dialect = parsed.language.dialect;
        let mut now: Vec<_> =
            self.after.get(identity).into_iter().flatten().map(|&it| self.definition(it)).collect();
        now.retain(|it| {
            it.kind != DefinitionKind::Field || !dialect.has(LanguageFeature::FieldsApart)
        });
        let lines = parsed.text.lines_of(&was.range);
        let holder = (identity.0[..identity.0.len() - 1].to_vec(), false);
        let class = class_name(outline, &parsed.text, index)
            .filter(|_| !was.kind.is_class())
            .map(str::to_owned);
        let lost_its_class = self.before.get(&holder).is_some_and(|it| self.matters(it[0]))
            && class.is_some()
            && !self.after.contains_key(&holder);

        let (fate, range) = if let Some(first) = now.first() {
            let signatures =
                were.iter().filter_map(|&it| outline.definitions[it].signature.as_ref());
            let has_keywords = dialect.has(LanguageFeature::NamedArguments);
            let is_kept = |old| {
                now.iter()
                    .filter_map(|it| it.signature.as_ref())
                    .any(|new| new.takes_the_same(old, has_keywords))
            };
            let is_edited = self
                .file
                .hunks
                .iter()
                .any(|it| it.old.start < lines.end && lines.start < it.old.end);
            let fate = match was.signature {
                _ if !is_edited => return None,
                Some(_) if !signatures.into_iter().all(is_kept) => ChangeKind::Reshaped,
                _ if was.kind.is_function() => ChangeKind::Edited,
                _ => return None,
            };
            (fate, first.name_range.clone())
        } else if self.is_lost(identity, was, dialect) {
            match self.heirs.as_ref().and_then(|heirs| heirs.of(identity, was)) {
                Some(heir) => (ChangeKind::Renamed(heir.name.clone()), heir.name_range.clone()),
                None => (ChangeKind::Removed, self.place_of(was)),
            }
        } else {
            return None;
        };
        Some(DefinitionChange { class, lost_its_class, ..self.shift_of(was.clone(), fate, range) })
    }

    /// A class that gains a constructor may no longer take the calls that it took.
    fn first_constructor(
        &self,
        identity: &DefinitionKey,
        index: usize,
    ) -> Option<DefinitionChange> {
        let (now, (_, holder)) = (self.definition(index), identity.0.split_last()?);
        let is_first = !self.before.contains_key(identity)
            && self.before.contains_key(&(holder.to_vec(), false));
        let is_added = self.file.is_added(self.new?.parsed.text.line_of(now.name_range.start));
        (now.kind == DefinitionKind::Constructor && is_first && is_added).then(|| {
            let was =
                Definition { name: now.name.clone(), kind: now.kind, ..Definition::default() };
            DefinitionChange {
                class: holder.last().cloned(),
                ..self.shift_of(was, ChangeKind::Reshaped, now.name_range.clone())
            }
        })
    }

    fn shift_of(&self, was: Definition, fate: ChangeKind, range: Range<usize>) -> DefinitionChange {
        let text = self.file.new.clone().unwrap_or_else(|| Arc::new(Text::new("")));
        DefinitionChange {
            name: was.name.clone(),
            class: None,
            fate,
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

    /// Functions, classes, constants and what a module offers; not fields or namespaces.
    fn matters(&self, index: usize) -> bool {
        let FileVersion { outline, parsed, .. } = self.old;
        let (definition, dialect) = (&outline.definitions[index], parsed.language.dialect);
        match definition.kind {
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
                    .any(|it| it.parent == Some(index) && it.kind.is_class());
                !wraps || stem.eq_ignore_ascii_case(&definition.name)
            }
            _ => true,
        }
    }

    /// The new outline covers only what changed, so a name that it lacks may just lie outside it.
    fn is_lost(&self, identity: &DefinitionKey, was: &Definition, dialect: &Dialect) -> bool {
        let (outline, text) = (&self.old.outline, &self.old.parsed.text);
        let is_rewritten = |it: &Definition| {
            [it.name_range.start, it.range.start]
                .iter()
                .any(|&at| diff::follow_line(&self.file.hunks, text.line_of(at)).is_err())
        };
        let mut around = outline.outwards(was.parent).map(|it| &outline.definitions[it]);
        let is_recased = || self.lower_case.contains(&identity.0.join(".").to_lowercase());
        (is_rewritten(was) || was.kind == DefinitionKind::Export || around.any(is_rewritten))
            && was.kind != DefinitionKind::Constructor
            && !was.is_override
            && !(was.kind.is_function() && was.parent.is_some() && dialect.is_built_in(&was.name))
            && !(dialect.has(LanguageFeature::IgnoresCase)
                && was.kind != DefinitionKind::Constant
                && is_recased())
    }

    fn place_of(&self, was: &Definition) -> Range<usize> {
        let line = self.old.parsed.text.line_of(was.name_range.start);
        let line = diff::follow_lines(&self.file.hunks, &(line..line)).start;
        self.file.new.as_ref().and_then(|text| text.code_near(line)).unwrap_or_default()
    }
}
