//! References that are spelled like a lost definition, and by their form cannot mean it.

use std::sync::Arc;

use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::{OutlinedFile, Symbol, occurrences};
use super::new_sources::is_c_sharp;
use super::resolution::{Resolution, ResolvedValue};
use syntax::{DefinitionKind, LanguageFeature, Modules, Naming, Reference};

/// Whether a reference that seemed to stand for `was` cannot be broken by this change.
pub fn means_something_else(
    file: &Arc<OutlinedFile>,
    reference: &Reference,
    change: &DefinitionChange,
    was: &Resolution,
) -> bool {
    means_another_type(file, reference, was)
        || is_within_import_of_namespace(file, reference)
        || cannot_mean_method(file, reference, change)
        || file.code(&reference.receiver).split("::").next() == Some("std")
        || is_within_moved_module(file, reference, change)
        || is_of_other_sort(file, reference, change)
}

/// Whether a bare name stands where an object's method is out of reach: in a C# attribute, or in
/// the body of a Ruby class, where it means the class's method.
fn cannot_mean_method(
    file: &OutlinedFile,
    reference: &Reference,
    change: &DefinitionChange,
) -> bool {
    let mut scopes = file.outline.outwards(file.outline.scope_at(reference.range.start));
    let is_in_method = scopes.any(|scope| file.outline.definitions[scope].kind.is_function());
    let before = file.code(&(0..reference.range.start));
    let starts_attribute = before.rsplit('\n').next().is_some_and(|line| line.trim() == "[");
    change.was.kind == DefinitionKind::Function
        && change.class.is_some()
        && reference.receiver.is_empty()
        && ((is_c_sharp(change.dialect) && starts_attribute && reference.call.is_none())
            || (change.dialect.has(LanguageFeature::BareCalls)
                && !change.was.is_static
                && file.path == change.site.path
                && !is_in_method
                && (file.text.as_str()[reference.range.end..].starts_with(" do")
                    || change.old_text.as_str()[change.was.range.clone()].contains("self.class."))))
}

/// Whether a bare name is in the JavaScript module that moved. A move hides none of its own names.
fn is_within_moved_module(
    file: &OutlinedFile,
    reference: &Reference,
    change: &DefinitionChange,
) -> bool {
    file.dialect().naming == Naming::Exports
        && reference.receiver.is_empty()
        && matches!(&change.kind, ChangeKind::ModuleGone(Some(path)) if *path == file.path)
}

/// Whether a Rust name lacks the `::` that follows a module, or has one although a function has none.
fn is_of_other_sort(file: &OutlinedFile, reference: &Reference, change: &DefinitionChange) -> bool {
    let is_module = matches!(change.kind, ChangeKind::ModuleGone(_))
        || change.was.kind == DefinitionKind::Namespace;
    let after = file.text.as_str()[reference.range.end..].trim_start();
    let starts_path = after.starts_with("::") && !after.starts_with("::<");
    file.dialect().modules == Modules::Cargo
        && reference.receiver.is_empty()
        && if starts_path { change.was.kind == DefinitionKind::Function } else { is_module }
}

/// Whether a reference is a part of C#'s plain `using`.
fn is_within_import_of_namespace(file: &Arc<OutlinedFile>, reference: &Reference) -> bool {
    file.named("*").any(|import| {
        import.definition().range.contains(&reference.range.start) && names_a_namespace(&import)
    })
}

/// Whether an import is C#'s plain `using`, which never names a type.
pub fn names_a_namespace(import: &Symbol) -> bool {
    let code = import.file.code(&import.definition().range);
    is_c_sharp(import.file.dialect())
        && !code.contains('=')
        && occurrences(code, "static").next().is_none()
}

/// Whether a C# reference is written as no use of the classes that it led to could be: with other
/// type parameters, or with a member that they lack. It means a library's type or property.
fn means_another_type(file: &OutlinedFile, reference: &Reference, was: &Resolution) -> bool {
    let after = &file.text.as_str()[reference.range.end..];
    let mut words = after
        .strip_prefix('.')
        .unwrap_or_default()
        .split(|c: char| !c.is_alphanumeric() && c != '_');
    let member = words.next().filter(|member| !member.is_empty());
    let differs = |value: &ResolvedValue| {
        value.symbol().filter(|symbol| symbol.kind().is_class()).is_some_and(|class| {
            let (text, definition) = (class.file.text.as_str(), class.definition());
            let is_generic = text[definition.name_range.end..].trim_start().starts_with('<');
            let lacks =
                |member| occurrences(class.file.code(&definition.range), member).next().is_none();
            is_generic != after.trim_start().starts_with('<')
                || (definition.bases.is_empty() && member.is_some_and(lacks))
        })
    };
    is_c_sharp(file.dialect()) && was.values().iter().all(differs)
}
