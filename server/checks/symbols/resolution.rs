//! What a name can turn out to stand for, and the place from which it is looked up.

use std::sync::Arc;

use super::file::{OutlinedFile, Symbol};
use base::path::RepoPath;
use syntax::chain::ChainStep;
use syntax::{DefinitionKind, Naming};

/// The result of looking up a name.
#[derive(Clone, Default)]
pub enum Resolution {
    /// It stands for these values, of which overloads make several.
    Found(Vec<ResolvedValue>),
    /// It is certainly not there.
    Missing,
    /// A member of an object whose class is not known.
    Untyped,
    /// It leads out of the repository, or somewhere that cannot be followed.
    #[default]
    Unknown,
}

/// Something that a name or an expression stands for.
#[derive(Clone)]
pub enum ResolvedValue {
    /// A file, or a folder that stands for a package.
    Module(RepoPath),
    /// A namespace's path, with the file that names it, whose language says where to look.
    Namespace(Arc<OutlinedFile>, Vec<String>),
    /// A definition that was reached without an object.
    Named(Symbol),
    /// A member that was reached through an object.
    Bound(Symbol),
    /// An object of this class.
    Instance(Symbol),
    /// An object of this class, seen as its superclass.
    Parent(Symbol),
}

/// The scope from which a name is looked up.
#[derive(Clone, Copy)]
pub struct ScopePosition<'a> {
    /// The file that holds the scope.
    pub file: &'a Arc<OutlinedFile>,
    /// The scope's index in the outline, or `None` for the top of the file.
    pub scope: Option<usize>,
}

impl<'a> ScopePosition<'a> {
    /// The innermost scope around an offset.
    pub fn at(file: &'a Arc<OutlinedFile>, offset: usize) -> Self {
        Self { file, scope: file.outline.scope_at(offset) }
    }

    /// The scopes from here outwards. The last, `None`, is the file.
    pub fn scopes(self) -> impl Iterator<Item = Option<usize>> + 'a {
        self.file.outline.outwards(self.scope).map(Some).chain([None])
    }

    /// The innermost namespace around it, or else the top of the file.
    pub fn module(self) -> Self {
        let outline = &self.file.outline;
        let is_namespace =
            |&scope: &usize| outline.definitions[scope].kind == DefinitionKind::Namespace;
        Self { scope: outline.outwards(self.scope).find(is_namespace), ..self }
    }

    /// The namespaces whose members need no qualifier here, innermost first.
    pub(super) fn namespaces(self) -> Vec<Vec<String>> {
        let outline = &self.file.outline;
        let is_named = |&scope: &usize| outline.definitions[scope].kind >= DefinitionKind::Class;
        // In Go, a type's members need a receiver even inside it.
        let has_scopes = self.file.dialect().naming != Naming::Folders;
        let path =
            self.file.path_of(outline.outwards(self.scope).find(is_named).filter(|_| has_scopes));
        (0..=path.len()).rev().map(|length| path[..length].to_vec()).collect()
    }
}

impl Resolution {
    /// `Found` with these values, or `Missing` if there are none.
    pub fn of(values: Vec<ResolvedValue>) -> Self {
        if values.is_empty() { Self::Missing } else { Self::Found(values) }
    }

    /// The values that were found, if any.
    pub fn values(&self) -> &[ResolvedValue] {
        match self {
            Self::Found(values) => values,
            _ => &[],
        }
    }

    /// The first of two resolutions that finds something. Failing that, any doubt outweighs
    /// `Missing`.
    pub fn or(self, other: impl FnOnce() -> Self) -> Self {
        if matches!(self, Self::Found(_)) {
            return self;
        }
        match other() {
            Self::Missing => self,
            other => other,
        }
    }
}

impl ResolvedValue {
    /// The definition that the value is, unless it is a module, a namespace's path or an object.
    pub fn symbol(&self) -> Option<&Symbol> {
        match self {
            Self::Named(symbol) | Self::Bound(symbol) => Some(symbol),
            _ => None,
        }
    }
}

/// A step that names something without calling it.
pub fn plain(name: &str) -> ChainStep<'_> {
    ChainStep { name, ..ChainStep::default() }
}

/// Whether a name starts with a capital, as those of classes and constants do.
pub fn is_constant(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}
