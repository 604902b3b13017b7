//! The members of a class, through its parts and its bases.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::file::Symbol;
use super::resolution::{Resolution, ResolvedValue, ScopePosition, is_constant};
use super::resolver::Resolver;
use base::text::pattern;
use syntax::chain::{self, ChainStep};
use syntax::{Definition, DefinitionKind, LanguageFeature, Modules};

/// Bases that bring no members worth the name.
const EMPTY_BASES: &[&str] =
    &["object", "ABC", "Generic", "Protocol", "Enum", "IntEnum", "StrEnum"];
/// Parts of the names of Python's decorators that write a constructor.
const DATA_DECORATORS: &[&str] = &["dataclass", "attr", "define", "frozen"];

static RETURNS_OBJECT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\breturn (?:\w+\.)*[A-Z]\w*\("));

/// The classes that a class inherits from.
#[derive(Clone, Default)]
pub struct Bases {
    /// Those that are defined in the repository.
    pub classes: Vec<Symbol>,
    /// Whether one of them is not in the repository, so that its members are unknown.
    pub has_external_base: bool,
    /// Whether such a one is named before all the others.
    starts_outside: bool,
}

impl Resolver<'_> {
    /// What a name stands for inside a module, namespace, class or object.
    pub(super) fn member_of(&self, holder: &Resolution, step: ChainStep) -> Resolution {
        let values = match holder {
            Resolution::Found(values) => values,
            Resolution::Untyped => return Resolution::Untyped,
            Resolution::Missing | Resolution::Unknown => return Resolution::Unknown,
        };
        values.iter().fold(Resolution::Missing, |resolution, value| {
            resolution.or(|| match value {
                ResolvedValue::Module(path) => self.module_member(path, step),
                ResolvedValue::Namespace(from, path) => self.global(from, path, step.name),
                ResolvedValue::Named(namespace)
                    if namespace.kind() == DefinitionKind::Namespace =>
                {
                    self.declared_in(&namespace.file, Some(namespace.index), step)
                }
                // A namespace may have the same name as a class.
                ResolvedValue::Named(class)
                    if class.kind().is_class()
                        && class.file.dialect().has_namespaces()
                        && is_constant(step.name) =>
                {
                    self.class_member(class, step, false)
                        .or(|| self.global(&class.file, &class.qualified_name(), step.name))
                }
                ResolvedValue::Named(class) if class.kind().is_class() => {
                    self.class_member(class, step, false)
                }
                ResolvedValue::Instance(class) => self.class_member(class, step, true),
                ResolvedValue::Parent(class) => self.inherited(class, step, true),
                ResolvedValue::Named(_) | ResolvedValue::Bound(_) => Resolution::Unknown,
            })
        })
    }

    /// A class's own or inherited member. `is_bound` says that it is reached through an object.
    pub(super) fn class_member(
        &self,
        class: &Symbol,
        step: ChainStep,
        is_bound: bool,
    ) -> Resolution {
        let dialect = class.file.dialect();
        let mut own = self.own_members(class, step.name);
        own.retain(|member| {
            let is_other_sort = step.is_called
                && member.kind() == DefinitionKind::Field
                && dialect.has(LanguageFeature::FieldsApart);
            // A class does not answer to its objects' methods.
            let is_for_objects = !is_bound
                && dialect.has(LanguageFeature::BareCalls)
                && class.kind() == DefinitionKind::Class
                && member.kind() == DefinitionKind::Function
                && !member.definition().is_static;
            !is_other_sort && !is_for_objects && step.name != class.definition().name
        });
        let is_dynamic = || {
            class.definition().is_dynamic
                || dialect.catch_alls.iter().any(|name| !self.own_members(class, name).is_empty())
        };
        self.followed(own, is_bound)
            .or(|| self.inherited(class, step, is_bound))
            .or(|| if is_dynamic() { Resolution::Untyped } else { Resolution::Missing })
    }

    fn inherited(&self, class: &Symbol, step: ChainStep, is_bound: bool) -> Resolution {
        let Bases { classes: bases, starts_outside, .. } = self.bases(class);
        // A library's class that is named first is asked first, and surely has this method.
        if starts_outside && step.name == "__init__" {
            return Resolution::Unknown;
        }
        let search = || {
            bases.iter().fold(Resolution::Missing, |resolution, base| match resolution {
                Resolution::Found(values) if has_unordered_bases(class) => {
                    let more = self.class_member(base, step, is_bound);
                    Resolution::Found([&values, more.values()].concat())
                }
                _ => resolution.or(|| self.class_member(base, step, is_bound)),
            })
        };
        self.entering(class, search).unwrap_or(Resolution::Missing)
    }

    fn own_members(&self, class: &Symbol, name: &str) -> Vec<Symbol> {
        let dialect = class.file.dialect();
        let mut files = vec![Arc::clone(&class.file)];
        // A class inside a module has a file of its own.
        if dialect.has(LanguageFeature::BareCalls) {
            files.extend(self.namesakes(dialect, name));
        }
        let mut members = self.definitions(dialect, name, &files);
        members.retain(|member| {
            let Some(holder) = member.class_name() else { return false };
            let parent = member.definition().parent.map(|index| member.file.symbol(index));
            let is_child = parent.as_ref().is_some_and(|parent| parent.key() == class.key());
            let is_of_other_part = || {
                if dialect.has_namespaces() {
                    let path = member.qualified_name();
                    let outer = &path[..path.len() - 1];
                    let whole = class.qualified_name();
                    return whole == outer
                        || (member.definition().owner.is_some() && whole.ends_with(outer));
                }
                let scope = if member.definition().owner.is_some() {
                    Some(member)
                } else {
                    parent.as_ref()
                };
                scope
                    .and_then(|scope| self.class_of_scope(scope))
                    .is_some_and(|found| found.key() == class.key())
            };
            !matches!(member.kind(), DefinitionKind::Key | DefinitionKind::Import)
                && holder == class.definition().name
                && (is_child || (!holder.is_empty() && is_of_other_part()))
        });
        members
    }

    /// What a call of the class runs.
    pub(super) fn constructors(&self, class: &Symbol) -> Vec<Symbol> {
        let dialect = class.file.dialect();
        let parts = self.parts(class);
        if parts.iter().any(has_unwritten_constructor) {
            return Vec::new();
        }
        let own = parts.into_iter().flat_map(|part| {
            let all = (0..part.file.outline.definitions.len()).map(|index| part.file.symbol(index));
            let own = all.filter(|symbol| {
                // In C++ a macro, such as `METHOD(name) { }`, reads like a constructor.
                let is_macro = dialect.has(LanguageFeature::SystemHeaders)
                    && symbol.definition().name != part.definition().name;
                symbol.kind() == DefinitionKind::Constructor
                    && symbol.definition().parent == Some(part.index)
                    && !is_macro
            });
            own.collect::<Vec<_>>()
        });
        let own: Vec<_> = own.collect();
        if own.is_empty() && !is_data_class(class) {
            self.inherited_constructors(class)
        } else {
            own
        }
    }

    /// Whether a call of a class hands its arguments to something other than its constructor: to
    /// its own `new` in Ruby, or in Python to another class or the lookup of an enum's member.
    pub(super) fn intercepts_calls(&self, class: &Symbol) -> bool {
        let dialect = class.file.dialect();
        let has_own_new = |class: &Symbol| {
            self.parts(class).iter().any(|part| {
                part.file.named("new").any(|new| new.definition().parent == Some(part.index))
            })
        };
        let is_enum = |class: &Symbol| {
            let mut bases = class.definition().bases.iter().map(|base| class.file.code(base));
            bases.any(|base| base.ends_with("Enum") || base.ends_with("Flag"))
        };
        let any_ancestor =
            |test: &dyn Fn(&Symbol) -> bool| self.ancestry(class).classes.iter().any(test);
        (dialect.has(LanguageFeature::BareCalls) && any_ancestor(&has_own_new))
            || (dialect.modules == Modules::Python
                && (any_ancestor(&is_enum) || makes_other_class(class)))
    }

    /// The constructors of the first base that has any.
    pub(super) fn inherited_constructors(&self, class: &Symbol) -> Vec<Symbol> {
        let bases = self.bases(class);
        if bases.starts_outside && class.file.dialect().modules == Modules::Python {
            return Vec::new();
        }
        let search = || {
            let mut all = bases.classes.iter().map(|base| self.constructors(base));
            if has_unordered_bases(class) {
                Some(all.flatten().collect())
            } else {
                all.find(|found| !found.is_empty())
            }
        };
        self.entering(class, search).flatten().unwrap_or_default()
    }

    /// The definitions of a class, which may be opened in several places.
    fn parts(&self, class: &Symbol) -> Vec<Symbol> {
        let dialect = class.file.dialect();
        let name = &class.definition().name;
        if !dialect.has_namespaces() || class.is_local() || name.is_empty() {
            return vec![class.clone()];
        }
        let files = [self.namesakes(dialect, name), vec![Arc::clone(&class.file)]].concat();
        let mut parts = self.definitions(dialect, name, &files);
        let path = class.qualified_name();
        parts.retain(|part| part.kind().is_class() && part.qualified_name() == path);
        parts
    }

    fn bases(&self, class: &Symbol) -> Bases {
        if let Some(known) = self.bases.borrow().get(&class.key()) {
            return known.clone();
        }
        // While its bases are worked out, a class has none to look in.
        self.bases.borrow_mut().insert(class.key(), Bases::default());
        // The answer is kept, so it must not depend on the question that led here.
        let trail = self.trail.take();
        let steps_left = self.steps_left.get();
        let mut bases = Bases::default();
        for part in self.parts(class) {
            for range in &part.definition().bases {
                let steps = chain::of_type(part.file.code(range)).unwrap_or_default();
                let found = self.bounded(|| {
                    self.type_named(ScopePosition::at(&part.file, range.start), &steps)
                });
                match found.values() {
                    [ResolvedValue::Named(base) | ResolvedValue::Bound(base), ..]
                        if base.kind().is_class() && base.key() != class.key() =>
                    {
                        bases.classes.push(base.clone());
                    }
                    _ => {
                        bases.has_external_base |=
                            !steps.last().is_some_and(|step| EMPTY_BASES.contains(&step.name));
                        bases.starts_outside |= bases.has_external_base && bases.classes.is_empty();
                    }
                }
            }
        }
        self.trail.replace(trail);
        self.steps_left.set(steps_left);
        self.bases.borrow_mut().insert(class.key(), bases.clone());
        bases
    }

    /// The class itself and all that it inherits from.
    pub(super) fn ancestry(&self, class: &Symbol) -> Bases {
        let mut all = Bases { classes: vec![class.clone()], ..Bases::default() };
        let mut next = 0;
        while let Some(class) = all.classes.get(next) {
            let bases = self.bases(class);
            all.has_external_base |= bases.has_external_base;
            for base in bases.classes {
                if all.classes.iter().all(|known| known.key() != base.key()) {
                    all.classes.push(base);
                }
            }
            next += 1;
        }
        all
    }

    /// The class that a scope is, or that it adds members to.
    pub(super) fn class_of_scope(&self, scope: &Symbol) -> Option<Symbol> {
        if scope.kind().is_class() {
            return Some(scope.clone());
        }
        let steps = chain::of_type(scope.file.code(scope.definition().owner.as_ref()?))?;
        let found = self
            .chain(ScopePosition { file: &scope.file, scope: scope.definition().parent }, &steps);
        found
            .values()
            .iter()
            .filter_map(ResolvedValue::symbol)
            .find(|symbol| symbol.kind().is_scope())
            .cloned()
    }

    /// The class whose object is the current one at a position.
    pub(super) fn class_around(&self, position: ScopePosition) -> Option<Symbol> {
        for scope in
            position.file.outline.outwards(position.scope).map(|index| position.file.symbol(index))
        {
            let parent =
                scope.definition().parent.map(|index| &position.file.outline.definitions[index]);
            if scope.kind().is_class() || scope.definition().owner.is_some() {
                return self.class_of_scope(&scope);
            } else if scope.kind() == DefinitionKind::UnboundClosure
                && parent.is_none_or(|parent| parent.owner.is_none())
            {
                return None;
            }
        }
        None
    }
}

/// Whether a class has a constructor that is not among its members: one in its heading, as C# and
/// Java's records allow, or one that Lombok writes.
pub fn has_unwritten_constructor(class: &Symbol) -> bool {
    let Definition { range, name_range, .. } = class.definition();
    let heading = class.file.text.as_str()[name_range.end..].split(['{', ':', ';']).next();
    class.file.dialect().has(LanguageFeature::Overloads)
        && (heading.is_some_and(|heading| heading.contains('('))
            || class.file.code(&(range.start..name_range.end)).contains("ArgsConstructor"))
}

/// Whether any of a class's bases may answer first, as Ruby's modules and superclass may.
fn has_unordered_bases(class: &Symbol) -> bool {
    class.file.dialect().has(LanguageFeature::BareCalls)
}

/// Whether a Python class's `__new__` returns an object that it gets by calling another class.
fn makes_other_class(class: &Symbol) -> bool {
    let mut own =
        class.file.named("__new__").filter(|new| new.definition().parent == Some(class.index));
    own.any(|new| RETURNS_OBJECT.is_match(class.file.code(&new.definition().range)))
}

/// Whether a decorator writes a Python class's constructor.
fn is_data_class(class: &Symbol) -> bool {
    let above = class.file.code(&(0..class.definition().range.start)).trim_end_matches([' ', '\t']);
    let mut decorators = above.lines().rev().take_while(|line| !line.trim().is_empty());
    class.file.dialect().modules == Modules::Python
        && decorators.any(|line| {
            let line = line.trim_start();
            line.starts_with('@') && DATA_DECORATORS.iter().any(|name| line.contains(name))
        })
}
