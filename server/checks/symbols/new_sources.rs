//! Signs that a change gets a removed name from a library or a generator, which cannot be read.

use std::ops::Range;
use std::sync::Arc;

use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::{OutlinedFile, Symbol, occurrences};
use super::scanning::bare;
use super::uses::UseClassifier;
use syntax::{Dialect, LanguageFeature, Modules};

/// Rust's and Java's own traits and interfaces that add no method which a type would have written.
pub const PLAIN_BASES: &str = "Clone Cloneable Copy Debug Default Display Drop Eq From Hash PartialEq Send Serializable Sized Sync";
/// A shorter part of a pasted name would match by chance.
const SHORTEST_PASTED: usize = 3;

/// The global names of several words that TypeScript's `lib.*.d.ts` and Node declare, less those of
/// graphics and devices.
const ECMASCRIPT_GLOBALS: &str = include_str!("platform_names/ecmascript.txt");
/// The common families among the names that PHP's `get_defined_functions` gives.
const PHP_FUNCTIONS: &str = include_str!("platform_names/php.txt");

impl UseClassifier<'_> {
    /// Whether a bare name is also one of the platform's, for which the definition may have stood in.
    pub(super) fn may_mean_platform_name(
        file: &OutlinedFile,
        at: usize,
        change: &DefinitionChange,
    ) -> bool {
        let names = match change.dialect.modules {
            Modules::Node if file.path == change.site.path => ECMASCRIPT_GLOBALS,
            _ if change.dialect.has(LanguageFeature::LazyImports) => PHP_FUNCTIONS,
            _ => "",
        };
        change.is_gone()
            && change.class.is_none()
            && !file.code(&(0..at)).ends_with(['.', '\\'])
            && names.split_whitespace().any(|name| name == change.name)
    }

    /// Whether the change gives a removed name another source, for all its uses.
    pub(super) fn gains_source(&self, change: &DefinitionChange) -> bool {
        let (dialect, name) = (change.dialect, bare(&change.name));
        let added = self.added_to(&change.site.path);
        let is_added =
            |code: &str| self.changed.iter().any(|file| self.added_to(&file.path).contains(code));
        match dialect.modules {
            // C# lets an attribute be written without that word.
            _ if change.is_gone() && change.was.kind.is_class() && is_c_sharp(dialect) => {
                is_added(&format!("class {name}Attribute"))
                    || is_added(&format!("global using {name} ="))
                    || was_in_framework_namespace(change)
            }
            _ if dialect.has(LanguageFeature::SystemHeaders) => {
                has_using(change)
                    || (change.is_gone() && (pastes(added, name) || feeds_pasting(change, added)))
            }
            _ if dialect.has(LanguageFeature::LazyImports) => {
                let is_alias = |line: &str| {
                    line.contains("class_alias(") && occurrences(line, name).next().is_some()
                };
                let gains_alias = || {
                    self.changed.iter().any(|file| self.added_to(&file.path).lines().any(is_alias))
                };
                change.is_gone()
                    && (was_for_old_versions(change)
                        || (change.was.kind.is_class() && gains_alias()))
            }
            _ if change.kind != ChangeKind::Removed => false,
            Modules::Cargo => {
                added.contains("paste!")
                    || (self.gains_trait(change) && !self.has_lost_uses(change))
            }
            // A list of names may feed a loop that defines them.
            _ if dialect.has(LanguageFeature::BareCalls) => {
                let home = change.site.text.as_str();
                was_for_old_versions(change)
                    || (occurrences(added, name).next().is_some()
                        && ["define_method", "class_eval"].iter().any(|it| home.contains(it))
                        && !self.has_lost_uses(change))
            }
            _ => false,
        }
    }

    /// Whether the change makes a file import every name of a library.
    pub(super) fn gains_wildcard(
        &self,
        file: &Arc<OutlinedFile>,
        at: usize,
        change: &DefinitionChange,
    ) -> bool {
        let Some(edit) = self.change_of(file).filter(|edit| edit.old.is_some()) else {
            return false;
        };
        let is_ours = |root: &str| {
            let opens = |word| change.old_text.as_str().contains(&format!("{word} {root}"));
            ["crate", "self", "super"].contains(&root)
                || ["namespace", "package"].into_iter().any(opens)
                || !self.after.with_stem(root).is_empty()
        };
        // An untouched use of a renamed definition has more likely been forgotten.
        let is_written_now = change.is_gone() && edit.is_added(file.text.line_of(at));
        (is_written_now || matches!(change.kind, ChangeKind::Removed | ChangeKind::ModuleGone(_)))
            && change.class.is_none()
            && file.named("*").any(|wildcard| {
                let import = wildcard.definition();
                let root = import.source.as_ref().and_then(|source| source.path.first());
                edit.is_added(file.text.line_of(import.name_range.start))
                    && root.is_some_and(|root| !is_ours(root))
            })
    }

    /// Whether the change writes a bare call of a removed method in a file that imports every static
    /// member of some class.
    pub(super) fn may_mean_static_import(
        &self,
        file: &Arc<OutlinedFile>,
        at: usize,
        change: &DefinitionChange,
    ) -> bool {
        let is_static = |import: Symbol| {
            occurrences(file.code(&import.definition().range), "static").next().is_some()
        };
        change.kind == ChangeKind::Removed
            && change.class.is_some()
            && !file.code(&(0..at)).ends_with('.')
            && self.is_on_added_line(file, at)
            && file.named("*").any(is_static)
    }

    /// Whether the change writes a bare call of a function that it removes from a PHP namespace. Such
    /// a call falls back to a global function, which a library may have.
    pub(super) fn may_mean_global_function(
        &self,
        file: &OutlinedFile,
        at: usize,
        change: &DefinitionChange,
    ) -> bool {
        change.dialect.has(LanguageFeature::LazyImports)
            && change.kind == ChangeKind::Removed
            && change.was.kind.is_function()
            && change.class.is_none()
            && change.was.parent.is_some()
            && !file.code(&(0..at)).ends_with('\\')
            && self.is_on_added_line(file, at)
    }

    /// Whether a Rust name starts a path, and a manifest above its file has a dependency of that name.
    pub(super) fn starts_path_of_crate(&self, file: &OutlinedFile, range: &Range<usize>) -> bool {
        let (text, name) = (file.text.as_str(), file.code(range));
        file.dialect().modules == Modules::Cargo
            && text[range.end..].starts_with("::")
            && !text[..range.start].ends_with("::")
            && self.after.depends_on_other_crate(&file.path, name)
    }

    /// Whether the change writes a use of a method that it removes from a class with a library's base.
    pub(super) fn may_mean_library_member(
        &self,
        file: &OutlinedFile,
        at: usize,
        change: &DefinitionChange,
    ) -> bool {
        change.kind == ChangeKind::Removed
            && change.class.is_some()
            && self.is_on_added_line(file, at)
            && self.classes_of(change).any(|class| self.after.ancestry(&class).has_external_base)
    }

    /// Whether a Rust type begins to implement or derive a library's trait, which may have any method.
    fn gains_trait(&self, change: &DefinitionChange) -> bool {
        let Some(class) = &change.class else { return false };
        let may_have_more = |name: &str| {
            !PLAIN_BASES.split(' ').any(|plain| plain == name)
                && self.after.definitions(change.dialect, name, &[]).is_empty()
        };
        let gives_methods = |line: &str| match line.split_once(" for ") {
            Some((heading, owner)) => {
                let plain = heading.rsplit_once('<').filter(|_| heading.ends_with('>'));
                let mut path = words(plain.map_or(heading, |(start, _)| start));
                heading.starts_with("impl")
                    && occurrences(owner, class).next().is_some()
                    && path.next_back().is_some_and(may_have_more)
            }
            None => line.starts_with("#[derive(") && words(line).skip(1).any(may_have_more),
        };
        self.added_to(&change.site.path).lines().map(str::trim_start).any(gives_methods)
    }
}

/// Whether a dialect is that of C#.
pub fn is_c_sharp(dialect: &Dialect) -> bool {
    dialect.has(LanguageFeature::HiddenImports) && !dialect.has(LanguageFeature::SystemHeaders)
}

/// Whether a C# type stood in `System`, as a stand-in for one of the framework's does.
fn was_in_framework_namespace(change: &DefinitionChange) -> bool {
    let above = &change.old_text.as_str()[..change.was.range.start];
    occurrences(above, "namespace System").next().is_some()
}

/// Whether the defining C++ file takes the name from elsewhere with `using`, or a base's constructors.
fn has_using(change: &DefinitionChange) -> bool {
    let text = change.site.text.as_str();
    occurrences(text, "using").any(|at| {
        let path = text[at..].split([';', '\n']).next().unwrap_or_default();
        let Some((holder, name)) = path.rsplit_once("::").filter(|_| !path.contains('=')) else {
            return false;
        };
        if change.is_constructor() {
            occurrences(holder, name).next().is_some()
        } else {
            name == change.name && !holder.contains("namespace")
        }
    })
}

/// Whether C code builds names with `##` from a start or an end of this one.
fn pastes(code: &str, name: &str) -> bool {
    let pieces: Vec<_> = code.split("##").collect();
    pieces.windows(2).any(|pair| {
        let is_long = |part: &&str| part.len() >= SHORTEST_PASTED;
        words(pair[0]).next_back().filter(is_long).is_some_and(|start| name.starts_with(start))
            || words(pair[1]).next().filter(is_long).is_some_and(|end| name.ends_with(end))
    })
}

/// Whether a definition stood under a test of the language's version, as a stand-in for a built-in does.
fn was_for_old_versions(change: &DefinitionChange) -> bool {
    let text = &change.old_text;
    let depth = |line: &str| line.len() - line.trim_start().len();
    let own = text.line_of(change.was.range.start);
    let mut above = (0..own).rev().map(|line| text.line(line));
    above.find(|line| !line.trim().is_empty() && depth(line) < depth(text.line(own))).is_some_and(
        |heading| ["PHP_VERSION", "RUBY_VERSION"].iter().any(|it| heading.contains(it)),
    )
}

fn words(code: &str) -> impl DoubleEndedIterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Whether the change adds the end of a name to a file that pastes words onto its start with `##`.
fn feeds_pasting(change: &DefinitionChange, added: &str) -> bool {
    change.name.match_indices('_').any(|(at, _)| {
        let (start, end) = change.name.split_at(at + 1);
        end.len() >= SHORTEST_PASTED
            && occurrences(added, end).next().is_some()
            && ["##", " ##"]
                .iter()
                .any(|it| change.site.text.as_str().contains(&format!("{start}{it}")))
    })
}
