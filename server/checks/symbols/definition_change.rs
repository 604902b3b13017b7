//! A definition that a change touched.

use std::sync::Arc;

use super::file::{Symbol, module_name};
use base::finding::Span;
use base::path::RepoPath;
use base::text::Text;
use syntax::{Definition, DefinitionKind, Dialect};

/// A definition or module that was there before the change, and what became of it.
#[derive(Clone)]
pub struct DefinitionChange {
    /// Its name before the change.
    pub name: String,
    /// The class that it was a member of.
    pub class: Option<String>,
    /// What became of it.
    pub kind: ChangeKind,
    /// The definition in the new text, or where it stood.
    pub site: Span,
    /// The dialect of the code that can use it.
    pub dialect: &'static Dialect,
    /// Its file's path before the change.
    pub(super) old_path: RepoPath,
    /// Its file's text before the change.
    pub(super) old_text: Arc<Text>,
    /// The definition in the old text. Empty for a module.
    pub(super) was: Definition,
    /// Whether its class is gone from the file too.
    pub(super) lost_its_class: bool,
}

/// What a change did to a definition or module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    /// The function was edited, and calls fit as they did.
    Edited,
    /// Its parameters changed, so calls may no longer fit.
    Reshaped,
    /// It is gone, and nothing was recognised as its replacement.
    Removed,
    /// It now has this name.
    Renamed(String),
    /// The file was deleted, or moved to this path.
    ModuleGone(Option<RepoPath>),
}

/// Whether a name has several words.
pub fn is_distinctive(name: &str) -> bool {
    let name = name.trim_matches(|c: char| !c.is_alphanumeric());
    name.contains('_') || name.chars().skip(1).any(char::is_uppercase)
}

impl DefinitionChange {
    /// Its name for a person to read, such as `Cart.total`.
    pub fn label(&self) -> String {
        match (&self.class, self.name.as_str()) {
            _ if matches!(self.kind, ChangeKind::ModuleGone(_)) => self.old_path.to_string(),
            (Some(class), _) if self.is_constructor() => class.clone(),
            (Some(class), name) => format!("{class}.{name}"),
            (None, "default" | "=") => format!("the export of {}", self.old_path.file_name()),
            (None, name) => name.to_owned(),
        }
    }

    /// The word that a file must have to use it.
    pub(super) fn word(&self) -> &str {
        match (&self.class, self.name.as_str()) {
            (Some(class), _) if self.is_constructor() => class,
            (_, "default" | "=") => module_name(self.old_path.as_str()),
            (_, name) => name,
        }
    }

    /// Whether its name has several words, and so is unlikely to belong to some library's class as
    /// well.
    pub fn has_distinctive_name(&self) -> bool {
        is_distinctive(&self.name)
    }

    /// Whether the definition was a constructor.
    pub(super) fn is_constructor(&self) -> bool {
        self.was.kind == DefinitionKind::Constructor
    }

    /// Whether the definition was removed or renamed.
    pub(super) fn is_gone(&self) -> bool {
        matches!(self.kind, ChangeKind::Removed | ChangeKind::Renamed(_))
    }

    /// Whether the symbol is this definition, before or after the change.
    pub(super) fn is(&self, symbol: &Symbol) -> bool {
        (symbol.file.path == self.old_path || symbol.file.path == self.site.path)
            && symbol.definition().name == self.name
            && (symbol.kind().is_class() || symbol.class_name() == self.class.as_deref())
    }
}
