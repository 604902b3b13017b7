//! A definition that a change touched.

use std::sync::Arc;

use super::file::Symbol;
use base::finding::Span;
use base::path::RepoPath;
use base::text::Text;
use syntax::{Definition, DefinitionKind, Dialect};

/// A definition or module that was there before the change, and what became of it.
#[derive(Clone)]
pub struct DefinitionChange {
    pub name: String,
    pub class: Option<String>,
    pub fate: ChangeKind,
    /// The definition in the new text, or where it stood.
    pub site: Span,
    pub dialect: &'static Dialect,
    pub(super) old_path: RepoPath,
    pub(super) old_text: Arc<Text>,
    /// Empty for a module.
    pub(super) was: Definition,
    pub(super) lost_its_class: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    /// Calls fit as they did.
    Edited,
    Reshaped,
    Removed,
    Renamed(String),
    /// With its new path, if it was moved.
    ModuleGone(Option<RepoPath>),
}

impl DefinitionChange {
    /// Such as `Cart.total`, for a person to read.
    pub fn label(&self) -> String {
        match (&self.class, self.name.as_str()) {
            _ if matches!(self.fate, ChangeKind::ModuleGone(_)) => self.old_path.to_string(),
            (Some(class), _) if self.is_constructor() => class.clone(),
            (Some(class), name) => format!("{class}.{name}"),
            (None, "default" | "=") => format!("the export of {}", self.old_path.file_name()),
            (None, name) => name.to_owned(),
        }
    }

    /// A name of several words is unlikely to belong to some library's class as well.
    pub fn has_distinctive_name(&self) -> bool {
        let name = self.name.trim_matches(|c: char| !c.is_alphanumeric());
        name.contains('_') || name.chars().skip(1).any(char::is_uppercase)
    }

    pub(super) fn is_constructor(&self) -> bool {
        self.was.kind == DefinitionKind::Constructor
    }

    pub(super) fn is_gone(&self) -> bool {
        matches!(self.fate, ChangeKind::Removed | ChangeKind::Renamed(_))
    }

    /// Whether the symbol is this definition, before or after the change.
    pub(super) fn is(&self, symbol: &Symbol) -> bool {
        (symbol.file.path == self.old_path || symbol.file.path == self.site.path)
            && symbol.definition().name == self.name
            && (symbol.kind().is_class() || symbol.class_name() == self.class.as_deref())
    }
}
