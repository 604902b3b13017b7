//! What a name can turn out to stand for, and the place from which it is looked up.

use std::sync::Arc;

use super::file::{OutlinedFile, Symbol};
use base::path::RepoPath;
use syntax::DefinitionKind;
use syntax::chain::ChainStep;

#[derive(Clone, Default)]
pub enum Resolution {
    Found(Vec<ResolvedValue>),
    /// It is certainly not there.
    Missing,
    /// A member of an object whose class is not known.
    Untyped,
    /// It leads out of the repository, or somewhere that cannot be followed.
    #[default]
    Unknown,
}

#[derive(Clone)]
pub enum ResolvedValue {
    /// A file, or a folder that stands for a package.
    Module(RepoPath),
    /// With the file that names it, whose language says where to look.
    Namespace(Arc<OutlinedFile>, Vec<String>),
    Named(Symbol),
    /// A member that was reached through an object.
    Bound(Symbol),
    /// An object of this class.
    Instance(Symbol),
    /// The same, seen as its superclass.
    Parent(Symbol),
}

#[derive(Clone, Copy)]
pub struct ScopePosition<'a> {
    pub file: &'a Arc<OutlinedFile>,
    pub scope: Option<usize>,
}

impl<'a> ScopePosition<'a> {
    pub fn at(file: &'a Arc<OutlinedFile>, offset: usize) -> Self {
        Self { file, scope: file.outline.scope_at(offset) }
    }

    /// The scopes from here outwards. The last, `None`, is the file.
    pub fn scopes(self) -> impl Iterator<Item = Option<usize>> + 'a {
        self.file.outline.outwards(self.scope).map(Some).chain([None])
    }

    /// The namespaces whose members need no qualifier here, innermost first.
    pub(super) fn namespaces(self) -> Vec<Vec<String>> {
        let outline = &self.file.outline;
        let is_named = |&scope: &usize| outline.definitions[scope].kind >= DefinitionKind::Class;
        let path = self.file.path_of(outline.outwards(self.scope).find(is_named));
        (0..=path.len()).rev().map(|length| path[..length].to_vec()).collect()
    }
}

impl Resolution {
    pub fn of(values: Vec<ResolvedValue>) -> Self {
        if values.is_empty() { Self::Missing } else { Self::Found(values) }
    }

    pub fn values(&self) -> &[ResolvedValue] {
        match self {
            Self::Found(values) => values,
            _ => &[],
        }
    }

    /// The first that finds something. Failing that, any doubt outweighs `Missing`.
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
    pub fn symbol(&self) -> Option<&Symbol> {
        match self {
            Self::Named(symbol) | Self::Bound(symbol) => Some(symbol),
            _ => None,
        }
    }
}

pub fn plain(name: &str) -> ChainStep<'_> {
    ChainStep { name, is_called: false }
}

pub fn is_constant(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}
