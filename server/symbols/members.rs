//! What an expression before a dot is, and which members that has. A class is known from a type
//! annotation or a constructor call, never from how a value flows.

use std::sync::Arc;

use super::file::Symbol;
use super::names::{Answer, Place, Value, is_constant, plain};
use super::world::World;
use crate::services::syntax::chain::{self, Step};
use crate::services::syntax::{Habit, Kind, Modules};

/// Types that say nothing, and bases that bring no members worth the name.
const VAGUE_TYPES: &[&str] =
    &["any", "Any", "unknown", "mixed", "object", "var", "auto", "dynamic"];
const EMPTY_BASES: &[&str] = &["object", "ABC", "Generic", "Protocol"];

#[derive(Clone, Default)]
pub struct Bases {
    pub classes: Vec<Symbol>,
    /// One of them is not in the repository, so its members are unknown.
    pub has_outsider: bool,
}

impl World<'_> {
    /// Evaluates a chain of which a member is about to be taken.
    pub(super) fn receiver(&self, place: Place, steps: &[Step]) -> Answer {
        let mut holder: Option<Answer> = None;
        for &step in steps {
            let answer = match &holder {
                None => self.lookup(place, step),
                Some(holder) => self.member_of(holder, step),
            };
            holder = Some(match answer {
                Answer::Missing => self.unseen(place, holder.as_ref(), step),
                answer => self.as_receiver(&answer, step.is_called),
            });
        }
        holder.unwrap_or_default()
    }

    /// What a part of a chain may be although no definition of it was seen.
    fn unseen(&self, place: Place, holder: Option<&Answer>, step: Step) -> Answer {
        let (dialect, name) = (place.file.dialect(), step.name);
        if dialect.modules == Modules::Cargo && holder.is_none() {
            return self
                .rust_crate(name)
                .map_or(Answer::Unknown, |it| Answer::Found(vec![Value::Module(it)]));
        }
        let is_object = holder.is_some_and(|it| matches!(it.values(), [Value::Instance(_), ..]));
        let is_data = is_object
            || name.starts_with(['$', '@'])
            || (!is_constant(name) && (step.is_called || dialect.has(Habit::BareCalls)));
        if !dialect.has_namespaces() || is_data || step.is_called {
            let is_ours = is_data && (holder.is_some() || dialect.has_namespaces());
            return if is_ours { Answer::Untyped } else { Answer::Unknown };
        }
        let outer = holder.map_or_else(
            || place.namespaces(),
            |holder| {
                let paths = holder.values().iter().filter_map(|value| match value {
                    Value::Namespace(_, path) => Some(path.clone()),
                    value => value.symbol().map(Symbol::qualified_name),
                });
                paths.collect()
            },
        );
        Answer::Found(
            outer
                .into_iter()
                .map(|path| {
                    Value::Namespace(Arc::clone(place.file), [path, vec![name.to_owned()]].concat())
                })
                .collect(),
        )
    }

    /// Turns variables and calls into objects of their classes.
    pub(super) fn as_receiver(&self, answer: &Answer, is_called: bool) -> Answer {
        let Answer::Found(values) = answer else { return answer.clone() };
        let symbols: Vec<_> = values.iter().filter_map(Value::symbol).collect();
        if let Some(holder) =
            symbols.iter().find(|it| it.kind().is_class() || it.kind() == Kind::Namespace)
        {
            let value = if is_called { Value::Instance } else { Value::Named };
            return Answer::Found(vec![value((*holder).clone())]);
        }
        match (values.as_slice(), symbols.iter().find(|it| declared_type(it).is_some())) {
            ([Value::Module(_)], _) if is_called => {
                self.as_receiver(&self.member_of(answer, plain("=")).or(|| Answer::Unknown), true)
            }
            ([Value::Instance(_), ..], _) if is_called => Answer::Untyped,
            _ if symbols.is_empty() => answer.clone(),
            (_, Some(declared)) => self.object(declared, is_called),
            _ => {
                let is_set = |it: &&&Symbol| {
                    !it.definition()
                        .value
                        .as_ref()
                        .is_some_and(|value| chain::is_nothing(it.file.code(value)))
                };
                let mut objects =
                    symbols.iter().filter(is_set).map(|it| self.object(it, is_called));
                let first = objects.next().unwrap_or(Answer::Untyped);
                let class = |answer: &Answer| match answer.values() {
                    [Value::Instance(class)] => Some(class.key()),
                    _ => None,
                };
                let agree =
                    class(&first).is_none() || objects.all(|it| class(&it) == class(&first));
                if agree { first } else { Answer::Untyped }
            }
        }
    }

    /// What a variable holds, or a function returns.
    fn object(&self, symbol: &Symbol, is_called: bool) -> Answer {
        let (file, definition) = (&symbol.file, symbol.definition());
        if let Some(source) = &definition.source {
            let is_namespace =
                file.dialect().has_namespaces() && source.module.is_none() && !is_called;
            return if is_namespace {
                Answer::Found(vec![Value::Namespace(Arc::clone(file), source.path.clone())])
            } else {
                Answer::Unknown
            };
        }
        let is_property = definition.signature.is_none() || file.dialect().has(Habit::BareCalls);
        let gives_value =
            if definition.kind.is_function() { is_called || is_property } else { !is_called };
        let study = || match (declared_type(symbol), &definition.value) {
            (Some(steps), _) => {
                let place = Place::at(file, definition.name_range.start);
                match self.type_named(place, &steps).values() {
                    [Value::Named(class) | Value::Bound(class) | Value::Instance(class), ..]
                        if class.kind().is_class() =>
                    {
                        Answer::Found(vec![Value::Instance(class.clone())])
                    }
                    [Value::Named(alias), ..] if alias.kind() != Kind::Import => Answer::Untyped,
                    _ => Answer::Unknown,
                }
            }
            (None, Some(value)) if !definition.kind.is_function() => {
                match chain::of_expression(file.code(value)) {
                    Some(steps) => self.receiver(Place::at(file, value.start), &steps),
                    None => Answer::Untyped,
                }
            }
            _ => Answer::Untyped,
        };
        gives_value.then(|| self.entering(symbol, study)).flatten().unwrap_or(Answer::Untyped)
    }

    /// A module whose one export is a class stands for that class.
    fn type_named(&self, place: Place, steps: &[Step]) -> Answer {
        let mut answer = self.chain(place, steps);
        if let [Value::Module(_)] = answer.values() {
            answer = self.member_of(&answer, plain("="));
        }
        let class =
            answer.values().iter().find(|it| it.symbol().is_some_and(|it| it.kind().is_class()));
        class.cloned().map_or(answer, |class| Answer::Found(vec![class]))
    }

    pub(super) fn member_of(&self, holder: &Answer, step: Step) -> Answer {
        let values = match holder {
            Answer::Found(values) => values,
            Answer::Untyped => return Answer::Untyped,
            Answer::Missing | Answer::Unknown => return Answer::Unknown,
        };
        values.iter().fold(Answer::Missing, |answer, value| {
            answer.or(|| match value {
                Value::Module(path) => self.module_member(path, step),
                Value::Namespace(from, path) => self.global(from, path, step.name),
                Value::Named(it) if it.kind() == Kind::Namespace => {
                    self.declared_in(&it.file, Some(it.index), step)
                }
                // A namespace may have the same name as a class.
                Value::Named(class)
                    if class.kind().is_class() && class.file.dialect().has_namespaces() =>
                {
                    self.class_member(class, step, false)
                        .or(|| self.global(&class.file, &class.qualified_name(), step.name))
                }
                Value::Named(class) if class.kind().is_class() => {
                    self.class_member(class, step, false)
                }
                Value::Instance(class) => self.class_member(class, step, true),
                Value::Parent(class) => self.inherited(class, step, true),
                Value::Named(_) | Value::Bound(_) => Answer::Unknown,
            })
        })
    }

    pub(super) fn class_member(&self, class: &Symbol, step: Step, is_bound: bool) -> Answer {
        let dialect = class.file.dialect();
        let mut own = self.own_members(class, step.name);
        own.retain(|member| {
            let is_other_sort =
                step.is_called && member.kind() == Kind::Field && dialect.has(Habit::FieldsApart);
            !is_other_sort && step.name != class.definition().name
        });
        let is_dynamic = || {
            class.definition().is_dynamic
                || dialect.catch_alls.iter().any(|it| !self.own_members(class, it).is_empty())
        };
        self.followed(own, is_bound)
            .or(|| self.inherited(class, step, is_bound))
            .or(|| if is_dynamic() { Answer::Untyped } else { Answer::Missing })
    }

    fn inherited(&self, class: &Symbol, step: Step, is_bound: bool) -> Answer {
        let bases = self.bases(class).classes;
        let search = || {
            bases.iter().fold(Answer::Missing, |answer, base| {
                answer.or(|| self.class_member(base, step, is_bound))
            })
        };
        self.entering(class, search).unwrap_or(Answer::Missing)
    }

    fn own_members(&self, class: &Symbol, name: &str) -> Vec<Symbol> {
        let dialect = class.file.dialect();
        let mut files = vec![Arc::clone(&class.file)];
        // A class inside a module has a file of its own.
        if dialect.has(Habit::BareCalls) {
            files.extend(self.namesakes(dialect, name));
        }
        let mut members = self.definitions(dialect, name, &files);
        members.retain(|member| {
            let Some(holder) = member.class_name() else { return false };
            let parent = member.definition().parent.map(|it| member.file.symbol(it));
            let is_child = parent.as_ref().is_some_and(|it| it.key() == class.key());
            let is_of_other_part = || {
                if dialect.has_namespaces() {
                    let path = member.qualified_name();
                    let (outer, whole) = (&path[..path.len() - 1], class.qualified_name());
                    return whole == outer
                        || (member.definition().owner.is_some() && whole.ends_with(outer));
                }
                let scope = if member.definition().owner.is_some() {
                    Some(member)
                } else {
                    parent.as_ref()
                };
                scope
                    .and_then(|it| self.class_of_scope(it))
                    .is_some_and(|it| it.key() == class.key())
            };
            !matches!(member.kind(), Kind::Key | Kind::Import)
                && holder == class.definition().name
                && (is_child || (!holder.is_empty() && is_of_other_part()))
        });
        members
    }

    /// What a call of the class runs.
    pub(super) fn constructors(&self, class: &Symbol) -> Vec<Symbol> {
        let own = self.parts(class).into_iter().flat_map(|part| {
            let all = (0..part.file.outline.definitions.len()).map(|index| part.file.symbol(index));
            let own = all.filter(|it| {
                it.kind() == Kind::Constructor && it.definition().parent == Some(part.index)
            });
            own.collect::<Vec<_>>()
        });
        let own: Vec<_> = own.collect();
        if own.is_empty() { self.inherited_constructors(class) } else { own }
    }

    pub(super) fn inherited_constructors(&self, class: &Symbol) -> Vec<Symbol> {
        let bases = self.bases(class).classes;
        let search = || bases.iter().map(|it| self.constructors(it)).find(|it| !it.is_empty());
        self.entering(class, search).flatten().unwrap_or_default()
    }

    /// A class may be opened in several places.
    fn parts(&self, class: &Symbol) -> Vec<Symbol> {
        let (dialect, name) = (class.file.dialect(), &class.definition().name);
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
        let (trail, steps_left) = (self.trail.take(), self.steps_left.get());
        let mut bases = Bases::default();
        for part in self.parts(class) {
            for range in &part.definition().bases {
                let steps = chain::of_type(part.file.code(range)).unwrap_or_default();
                let found =
                    self.bounded(|| self.type_named(Place::at(&part.file, range.start), &steps));
                match found.values() {
                    [Value::Named(base) | Value::Bound(base), ..]
                        if base.kind().is_class() && base.key() != class.key() =>
                    {
                        bases.classes.push(base.clone())
                    }
                    _ => {
                        bases.has_outsider |=
                            !steps.last().is_some_and(|it| EMPTY_BASES.contains(&it.name))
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
        let mut all = Bases { classes: vec![class.clone()], has_outsider: false };
        let mut next = 0;
        while let Some(class) = all.classes.get(next) {
            let bases = self.bases(class);
            all.has_outsider |= bases.has_outsider;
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
        let found =
            self.chain(Place { file: &scope.file, scope: scope.definition().parent }, &steps);
        found.values().iter().filter_map(Value::symbol).find(|it| it.kind().is_scope()).cloned()
    }

    pub(super) fn class_around(&self, place: Place) -> Option<Symbol> {
        for scope in place.file.outline.outwards(place.scope).map(|it| place.file.symbol(it)) {
            let parent = scope.definition().parent.map(|it| &place.file.outline.definitions[it]);
            if scope.kind().is_class() || scope.definition().owner.is_some() {
                return self.class_of_scope(&scope);
            } else if scope.kind() == Kind::UnboundClosure
                && parent.is_none_or(|it| it.owner.is_none())
            {
                return None;
            }
        }
        None
    }
}

fn declared_type(symbol: &Symbol) -> Option<Vec<Step<'_>>> {
    let steps = chain::of_type(symbol.file.code(symbol.definition().declared_type.as_ref()?))?;
    (!VAGUE_TYPES.contains(&steps.last()?.name)).then_some(steps)
}
