//! The edits that follow a rename or a move. Each is offered only if it leads to the definition.

use std::ops::Range;
use std::sync::Arc;

use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::{OutlinedFile, Symbol, folder_of, module_name, occurrences};
use super::modules::respelled;
use super::resolution::{Resolution, ResolvedValue};
use super::uses::UseClassifier;
use base::finding::Edit;
use base::path::RepoPath;
use syntax::{DefinitionKind, Reference};

impl UseClassifier<'_> {
    pub(super) fn renamed_reference(
        &self,
        file: &Arc<OutlinedFile>,
        reference: &Reference,
        shift: &DefinitionChange,
    ) -> Option<Edit> {
        let answer = self.after.reference(file, reference, new_name(shift)?);
        renamed(file, &reference.range, shift)
            .filter(|_| leads_to(&answer, shift) && !reference.is_shorthand)
    }

    /// An import without an alias takes the file's own uses along.
    pub(super) fn renamed_import(
        &self,
        import: &Symbol,
        shift: &DefinitionChange,
    ) -> Option<Vec<Edit>> {
        let (file, definition, name) = (&import.file, import.definition(), new_name(shift)?);
        let source = definition
            .source
            .as_ref()
            .filter(|_| leads_to(&self.after.import(import, name), shift))?;
        // Other files know a re-export by the old name, so it keeps that.
        let is_shared = definition.kind == DefinitionKind::Export
            || file.path.file_name().starts_with("__init__.");
        if is_shared && definition.name_range == source.path_range {
            return Some(vec![edit(
                file,
                &source.path_range,
                &format!("{name} as {}", definition.name),
            )?]);
        }
        let mut ranges = vec![source.path_range.clone()];
        if definition.name_range == source.path_range {
            let is_quoted = |at: usize| file.text.as_str()[..at].ends_with(['"', '\'']);
            // The new name must not hide a global or a built-in that the file uses.
            let is_used = file
                .outline
                .references
                .iter()
                .any(|it| it.receiver.is_empty() && file.code(&it.range) == name);
            if is_used
                || file.named(name).next().is_some()
                || occurrences(file.text.as_str(), &definition.name).any(is_quoted)
            {
                return None;
            }
            for reference in
                file.outline.references.iter().filter(|it| file.code(&it.range) == definition.name)
            {
                let answer = self.after.reference(file, reference, &definition.name);
                if answer
                    .values()
                    .iter()
                    .filter_map(ResolvedValue::symbol)
                    .any(|it| it.key() == import.key())
                {
                    ranges.push((!reference.is_shorthand).then(|| reference.range.clone())?);
                }
            }
        }
        ranges.sort_by_key(|range| range.start);
        ranges.dedup();
        ranges.iter().map(|range| edit(file, range, name)).collect()
    }

    pub(super) fn respelled_import(
        &self,
        import: &Symbol,
        was: &RepoPath,
        now: &RepoPath,
    ) -> Option<Edit> {
        let (file, definition) = (&import.file, import.definition());
        let source = definition.source.as_ref()?;
        let (specifier, written) = (source.module.as_deref()?, file.code(&source.module_range));
        let new = respelled(file, specifier, was, now)
            .filter(|new| self.after.module(file, new).as_ref() == Some(now))?;
        // After `import a.b`, the file goes on to use the module by that same name.
        let is_spelled_once = occurrences(file.text.as_str(), written).count() == 1
            || !source.path.is_empty()
            || !(definition.name_range == source.module_range || definition.name.is_empty());
        let new = if specifier == written { &new } else { new.strip_prefix("./").unwrap_or(&new) };
        let root = if specifier != written && written.starts_with('/') { "/" } else { "" };
        edit(file, &source.module_range, &format!("{root}{new}")).filter(|_| is_spelled_once)
    }
}

pub fn renamed(
    file: &OutlinedFile,
    range: &Range<usize>,
    shift: &DefinitionChange,
) -> Option<Edit> {
    edit(file, range, new_name(shift)?)
}

fn new_name(shift: &DefinitionChange) -> Option<&str> {
    match &shift.fate {
        ChangeKind::Renamed(name) => Some(name),
        ChangeKind::ModuleGone(Some(path)) if folder_of(path) == folder_of(&shift.old_path) => {
            Some(module_name(path.as_str()))
        }
        _ => None,
    }
}

fn leads_to(answer: &Resolution, shift: &DefinitionChange) -> bool {
    answer.values().iter().any(|value| match value {
        ResolvedValue::Module(path) => *path == shift.site.path,
        value => value.symbol().is_some_and(|symbol| {
            symbol.file.path == shift.site.path
                && (symbol.kind() == shift.was.kind || shift.was.kind >= DefinitionKind::Import)
        }),
    })
}

fn edit(file: &OutlinedFile, range: &Range<usize>, replacement: &str) -> Option<Edit> {
    file.text
        .is_utf8()
        .then(|| Edit { site: file.site(range), replacement: replacement.to_owned() })
}
