//! What the expression before a dot is. An object's class is known from a type annotation or a
//! constructor call, never from how a value flows.

use std::sync::Arc;

use super::answer::{Answer, Place, Value, is_constant, plain};
use super::file::Symbol;
use super::world::World;
use crate::services::syntax::chain::{self, Step};
use crate::services::syntax::{Habit, Kind, Modules};

/// Types that say nothing.
const VAGUE_TYPES: &[&str] =
    &["any", "Any", "unknown", "mixed", "object", "var", "auto", "dynamic"];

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
        if let Some(class) = self.only_class_named(place, name).filter(|_| holder.is_none()) {
            return self.as_receiver(&Answer::Found(vec![Value::Named(class)]), step.is_called);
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

    /// Where another file can bring a namespace into view, as Ruby's top-level `include` does, a
    /// name that nothing here defines is taken for the repository's one class of that name.
    fn only_class_named(&self, place: Place, name: &str) -> Option<Symbol> {
        let dialect = place.file.dialect();
        if !is_constant(name)
            || !(dialect.has(Habit::BareCalls) || dialect.has(Habit::HiddenImports))
        {
            return None;
        }
        let mut classes = self.definitions(dialect, name, &self.namesakes(dialect, name));
        classes.retain(|it| it.kind().is_class() && !it.is_local());
        let first = classes.first()?.qualified_name();
        classes.iter().all(|it| it.qualified_name() == first).then(|| classes[0].clone())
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
    pub(super) fn type_named(&self, place: Place, steps: &[Step]) -> Answer {
        let mut answer = self.chain(place, steps);
        if let [Value::Module(_)] = answer.values() {
            answer = self.member_of(&answer, plain("="));
        }
        let class =
            answer.values().iter().find(|it| it.symbol().is_some_and(|it| it.kind().is_class()));
        class.cloned().map_or(answer, |class| Answer::Found(vec![class]))
    }
}

fn declared_type(symbol: &Symbol) -> Option<Vec<Step<'_>>> {
    let steps = chain::of_type(symbol.file.code(symbol.definition().declared_type.as_ref()?))?;
    (!VAGUE_TYPES.contains(&steps.last()?.name)).then_some(steps)
}
