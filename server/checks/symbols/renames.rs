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
    /// The edit that gives a reference the new name, if it then leads to the definition.
    pub(super) fn renamed_reference(
        &self,
        file: &Arc<OutlinedFile>,
        reference: &Reference,
        change: &DefinitionChange,
    ) -> Option<Edit> {
        let resolution = self.after.reference(file, reference, new_name(change)?);
        renamed(file, &reference.range, change)
            .filter(|_| leads_to(&resolution, change) && !reference.is_shorthand)
    }

    /// The edits that give an import the new name. One without an alias takes the file's own uses
    /// along.
    pub(super) fn renamed_import(
        &self,
        import: &Symbol,
        change: &DefinitionChange,
    ) -> Option<Vec<Edit>> {
        let file = &import.file;
        let definition = import.definition();
        let name = new_name(change)?;
        let source = definition
            .source
            .as_ref()
            .filter(|_| leads_to(&self.after.import(import, name), change))?;
        let with_old_name = || {
            let alias = format!("{name} as {}", definition.name);
            Some(vec![edit(file, &source.path_range, &alias)?])
        };
        // Other files know a re-export by the old name, so it keeps that.
        let is_shared = definition.kind == DefinitionKind::Export
            || file.path.file_name().starts_with("__init__.");
        if is_shared && definition.name_range == source.path_range {
            return with_old_name();
        }
        let mut ranges = vec![source.path_range.clone()];
        if definition.name_range == source.path_range {
            let is_quoted = |at: usize| file.text.as_str()[..at].ends_with(['"', '\'']);
            // The new name must not hide a global or a built-in that the file uses.
            let is_used = file.outline.references.iter().any(|reference| {
                reference.receiver.is_empty() && file.code(&reference.range) == name
            });
            if is_used
                || file.named(name).next().is_some()
                || occurrences(file.text.as_str(), &definition.name).any(is_quoted)
            {
                return None;
            }
            for reference in file
                .outline
                .references
                .iter()
                .filter(|reference| file.code(&reference.range) == definition.name)
            {
                let resolution = self.after.reference(file, reference, &definition.name);
                if resolution
                    .values()
                    .iter()
                    .filter_map(ResolvedValue::symbol)
                    .any(|symbol| symbol.key() == import.key())
                {
                    if reference.is_shorthand {
                        return None;
                    }
                    ranges.push(reference.range.clone());
                }
            }
        }
        ranges.sort_by_key(|range| range.start);
        ranges.dedup();
        // Markup is not parsed, so the name that it uses has to stay.
        if file.is_component()
            && definition.name_range == source.path_range
            && mentions_in_any_case(file, &definition.name) > ranges.len()
        {
            let is_required =
                file.text.line(file.text.line_of(source.module_range.start)).contains("require(");
            return with_old_name().filter(|_| !is_required);
        }
        ranges.iter().map(|range| edit(file, range, name)).collect()
    }

    /// The edit that points an import at a module which was at `was` and is at `now`.
    pub(super) fn respelled_import(
        &self,
        import: &Symbol,
        was: &RepoPath,
        now: &RepoPath,
    ) -> Option<Edit> {
        let file = &import.file;
        let definition = import.definition();
        let source = definition.source.as_ref()?;
        let specifier = source.module.as_deref()?;
        let written = file.code(&source.module_range);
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

/// The edit that puts the definition's new name in a range. It does not check where that leads.
pub fn renamed(
    file: &OutlinedFile,
    range: &Range<usize>,
    change: &DefinitionChange,
) -> Option<Edit> {
    edit(file, range, new_name(change)?)
}

/// How often a component has a name, which its markup may spell as `my-name` or `v-my-name`.
fn mentions_in_any_case(file: &OutlinedFile, name: &str) -> usize {
    let text = file.text.as_str();
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    let is_respelled =
        |word: &&str| word.contains('-') && word.replace('-', "").eq_ignore_ascii_case(name);
    occurrences(text, name).count() + words.filter(is_respelled).count()
}

fn new_name(change: &DefinitionChange) -> Option<&str> {
    match &change.kind {
        ChangeKind::Renamed(name) => Some(name),
        ChangeKind::ModuleGone(Some(path)) if folder_of(path) == folder_of(&change.old_path) => {
            Some(module_name(path.as_str()))
        }
        _ => None,
    }
}

fn leads_to(resolution: &Resolution, change: &DefinitionChange) -> bool {
    resolution.values().iter().any(|value| match value {
        ResolvedValue::Module(path) => *path == change.site.path,
        value => value.symbol().is_some_and(|symbol| {
            symbol.file.path == change.site.path
                && (symbol.kind() == change.was.kind || change.was.kind >= DefinitionKind::Import)
        }),
    })
}

fn edit(file: &OutlinedFile, range: &Range<usize>, replacement: &str) -> Option<Edit> {
    file.text
        .is_utf8()
        .then(|| Edit { site: file.site(range), replacement: replacement.to_owned() })
}
