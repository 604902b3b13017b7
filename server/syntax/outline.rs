//! What a file defines and which names it uses. Ranges point into the file's text.

use std::collections::HashMap;
use std::ops::Range;

use crate::{CallShape, Signature};

#[derive(Debug, Default)]
pub struct Outline {
    /// Scopes first, each before those inside it.
    pub definitions: Vec<Definition>,
    /// In source order.
    pub references: Vec<Reference>,
    /// Code that expects a name to be missing or a call to fail.
    pub excused: Vec<Range<usize>>,
    pub leftovers: Vec<(DebugStatement, Range<usize>)>,
    pub errors: Vec<Range<usize>>,
    pub(crate) scope_count: usize,
    pub(crate) by_name: HashMap<String, Vec<usize>>,
}

/// When several patterns claim one name, the later kind wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DefinitionKind {
    /// A property of some object. It only shows that the name is in use.
    #[default]
    Key,
    Variable,
    /// Belongs to the class around it, even if a method sets it.
    Field,
    Constant,
    Closure,
    /// A closure in which the class around it is not `this`.
    UnboundClosure,
    Function,
    Constructor,
    Class,
    /// An interface, trait or module, whose objects have further members.
    Mixin,
    Namespace,
    Import,
    Export,
}

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "the flags are independent")]
pub struct Definition {
    /// `*` for a wildcard, and empty for what binds no name.
    pub name: String,
    pub name_range: Range<usize>,
    pub range: Range<usize>,
    pub kind: DefinitionKind,
    pub parent: Option<usize>,
    /// The class that it belongs to although it stands outside it.
    pub owner: Option<Range<usize>>,
    /// Of a function, what it returns.
    pub declared_type: Option<Range<usize>>,
    pub value: Option<Range<usize>>,
    pub bases: Vec<Range<usize>>,
    /// `None` also when a decorator may have changed it.
    pub signature: Option<Signature>,
    pub source: Option<Box<ImportSource>>,
    pub is_private: bool,
    /// Set only where a class and its objects may each have a method of one name.
    pub is_static: bool,
    /// Something else supplies the name when this is gone.
    pub is_override: bool,
    /// A class with members that its source does not show.
    pub is_dynamic: bool,
}

/// Where an import or re-export takes its value from.
#[derive(Clone, Debug, Default)]
pub struct ImportSource {
    pub module: Option<String>,
    pub module_range: Range<usize>,
    /// The names that lead from the module, or from the top, to the value.
    pub path: Vec<String>,
    /// Of the last of them.
    pub path_range: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Reference {
    pub range: Range<usize>,
    /// Empty for a bare name.
    pub receiver: Range<usize>,
    pub call: Option<Box<CallShape>>,
    /// The name is a property's too, as in `{ name }`, so it cannot simply be replaced.
    pub is_shorthand: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DebugStatement {
    Debugger,
    FocusedTest,
}

impl DefinitionKind {
    pub fn is_class(self) -> bool {
        matches!(self, Self::Class | Self::Mixin)
    }

    pub fn is_function(self) -> bool {
        matches!(self, Self::Function | Self::Constructor)
    }

    pub fn is_scope(self) -> bool {
        (Self::Closure..=Self::Namespace).contains(&self)
    }
}

impl Outline {
    pub fn named(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The innermost scope around an offset.
    pub fn scope_at(&self, offset: usize) -> Option<usize> {
        let started =
            self.definitions[..self.scope_count].partition_point(|it| it.range.start <= offset);
        let mut around = self.outwards(started.checked_sub(1));
        around.find(|&scope| offset < self.definitions[scope].range.end)
    }

    /// A definition and then the scopes around it.
    pub fn outwards(&self, from: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(from, |&index| self.definitions[index].parent)
    }

    /// Whether only the function that holds a definition can see it.
    pub fn is_local(&self, index: usize) -> bool {
        self.outwards(self.definitions[index].parent).any(|scope| {
            let Definition { kind, owner, name, .. } = &self.definitions[scope];
            match kind {
                DefinitionKind::Class | DefinitionKind::Mixin => name.is_empty(),
                DefinitionKind::Closure => owner.is_none(),
                _ => *kind != DefinitionKind::Namespace,
            }
        })
    }

    pub fn is_excused(&self, range: &Range<usize>) -> bool {
        self.excused.iter().any(|excused| excused.contains(&range.start))
    }
}
