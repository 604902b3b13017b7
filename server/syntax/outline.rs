//! What a file defines and which names it uses. Ranges point into the file's text.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use crate::{CallShape, Signature};

/// The definitions and references of one file. Definitions are known by their index.
#[derive(Debug, Default)]
pub struct Outline {
    /// What the file defines: scopes first, each before those inside it.
    pub definitions: Vec<Definition>,
    /// The names that it uses, in source order.
    pub references: Vec<Reference>,
    /// Code that expects a name to be missing or a call to fail.
    pub(crate) excused: Regions,
    /// Its debug statements, in source order.
    pub debug_statements: Vec<(DebugStatement, Range<usize>)>,
    /// The parts that do not parse.
    pub errors: Vec<Range<usize>>,
    /// How many of the definitions are scopes.
    pub(crate) scope_count: usize,
    /// The indices of the definitions of each name.
    pub(crate) by_name: HashMap<String, Vec<usize>>,
}

/// The sort of thing that a definition is. When several patterns claim one name, the later kind
/// wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DefinitionKind {
    /// A property of some object. It only shows that the name is in use.
    #[default]
    Key,
    /// A variable or parameter.
    Variable,
    /// A member of the class around it, even if a method sets it.
    Field,
    /// A constant, or something that is used like one, such as a type alias.
    Constant,
    /// A scope with no name.
    Closure,
    /// A closure in which the class around it is not `this`.
    UnboundClosure,
    /// A function or method.
    Function,
    /// What runs when its class is called.
    Constructor,
    /// A class, struct or enum.
    Class,
    /// An interface, trait or module, whose objects have further members.
    Mixin,
    /// A namespace, package or inline module.
    Namespace,
    /// A name that the file takes from elsewhere.
    Import,
    /// A name that the file offers to others.
    Export,
}

/// A name that a file defines, imports or exports, or a scope with no name.
#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "the flags are independent")]
pub struct Definition {
    /// The name: `*` for a wildcard, and empty for what binds no name.
    pub name: String,
    /// Where the name is written.
    pub name_range: Range<usize>,
    /// The whole definition, with its body.
    pub range: Range<usize>,
    /// The sort of thing that it is.
    pub kind: DefinitionKind,
    /// The index of the scope that holds it, or `None` at the top of the file.
    pub parent: Option<usize>,
    /// The class that it belongs to although it stands outside it.
    pub owner: Option<Range<usize>>,
    /// Its type annotation, which for a function is what it returns.
    pub declared_type: Option<Range<usize>>,
    /// The expression that it is first set to.
    pub value: Option<Range<usize>>,
    /// What a class inherits from.
    pub bases: Vec<Range<usize>>,
    /// The parameters of a function. `None` also when a decorator may have changed it.
    pub signature: Option<Signature>,
    /// Where it comes from, if it is an import or re-export.
    pub source: Option<Box<ImportSource>>,
    /// Whether it is hidden from code outside its class or file.
    pub is_private: bool,
    /// Whether only its own declaration can use it, as with a type parameter.
    pub is_parameter: bool,
    /// Whether it is the class's own method. Set only where a class and its objects may each have a
    /// method of one name.
    pub is_static: bool,
    /// Whether something else supplies the name when this is gone.
    pub is_override: bool,
    /// Whether it is a class with members that its source does not show.
    pub is_dynamic: bool,
}

/// Where an import or re-export takes its value from.
#[derive(Clone, Debug, Default)]
pub struct ImportSource {
    /// The module's specifier, if the import has one apart from its path.
    pub module: Option<String>,
    /// Where the specifier is written.
    pub module_range: Range<usize>,
    /// The names that lead from the module, or from the top, to the value.
    pub path: Vec<String>,
    /// Where the last name of the path is written.
    pub path_range: Range<usize>,
}

/// One use of a name.
#[derive(Clone, Debug, Default)]
pub struct Reference {
    /// Where the name is written.
    pub range: Range<usize>,
    /// The expression or qualifier before the name. Empty for a bare name.
    pub receiver: Range<usize>,
    /// The arguments, if it is called.
    pub call: Option<Box<CallShape>>,
    /// Whether the name is a property's too, as in `{ name }`, so that it cannot simply be
    /// replaced.
    pub is_shorthand: bool,
}

/// Code that helps while debugging and is not meant to be committed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DebugStatement {
    /// A breakpoint, or a call that starts a debugger.
    Debugger,
    /// A test that is marked to run alone.
    FocusedTest,
}

impl DefinitionKind {
    /// Whether it is a class or a mixin.
    pub fn is_class(self) -> bool {
        matches!(self, Self::Class | Self::Mixin)
    }

    /// Whether it is a function or a constructor.
    pub fn is_function(self) -> bool {
        matches!(self, Self::Function | Self::Constructor)
    }

    /// Whether it can hold other definitions.
    pub fn is_scope(self) -> bool {
        (Self::Closure..=Self::Namespace).contains(&self)
    }
}

impl Outline {
    /// The indices of the definitions of a name.
    pub fn named(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The innermost scope around an offset.
    pub fn scope_at(&self, offset: usize) -> Option<usize> {
        let started = self.definitions[..self.scope_count]
            .partition_point(|scope| scope.range.start <= offset);
        let mut around = self.outwards(started.checked_sub(1));
        around.find(|&scope| offset < self.definitions[scope].range.end)
    }

    /// A definition and then the scopes around it.
    pub fn outwards(&self, from: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(from, |&index| self.definitions[index].parent)
    }

    /// Whether only the function or declaration that holds a definition can see it.
    pub fn is_local(&self, index: usize) -> bool {
        self.definitions[index].is_parameter
            || self.outwards(self.definitions[index].parent).any(|scope| {
                let Definition { kind, owner, name, .. } = &self.definitions[scope];
                match kind {
                    DefinitionKind::Class | DefinitionKind::Mixin => name.is_empty(),
                    DefinitionKind::Closure => owner.is_none(),
                    _ => *kind != DefinitionKind::Namespace,
                }
            })
    }

    /// Whether a range starts in code that expects a name to be missing or a call to fail.
    pub fn is_excused(&self, range: &Range<usize>) -> bool {
        self.excused.contains(range.start)
    }
}

/// Parts of a text, sorted and with none inside another.
#[derive(Debug, Default)]
pub(crate) struct Regions(Vec<Range<usize>>);

impl Regions {
    /// The outermost of the ranges of some nodes.
    pub fn of(mut ranges: Vec<Range<usize>>) -> Self {
        ranges.sort_by_key(|range| (range.start, Reverse(range.end)));
        ranges.dedup_by(|inner, outer| inner.end <= outer.end);
        Self(ranges)
    }

    /// Whether an offset lies in one of them.
    pub fn contains(&self, offset: usize) -> bool {
        let next = self.0.partition_point(|range| range.end <= offset);
        self.0.get(next).is_some_and(|range| range.start <= offset)
    }
}
