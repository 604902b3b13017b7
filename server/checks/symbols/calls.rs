//! Whether a call still fits what it calls.

use std::sync::Arc;

use super::definition_change::DefinitionChange;
use super::file::{OutlinedFile, Symbol, occurrences};
use super::members::has_unwritten_constructor;
use super::new_sources::is_c_sharp;
use super::parameters::{are_interchangeable, is_needed};
use super::resolution::{Resolution, ResolvedValue, ScopePosition, is_constant, plain};
use super::resolver::Resolver;
use super::search::SearchTarget;
use super::uses::{Breakage, Doubt, UseClassifier, UseStatus, UseVerdict};
use syntax::{CallMismatch, CallShape, DefinitionKind, LanguageFeature, Reference, Signature};

/// A function that a call may run.
pub struct Callee {
    /// Its definition.
    pub symbol: Symbol,
    /// Whether it is called on an object, which then is not among the arguments.
    pub is_bound: bool,
}

impl Callee {
    /// Why the call does not fit. `None` also if the parameters are unknown.
    pub fn mismatch(&self, call: &CallShape) -> Option<CallMismatch> {
        self.symbol.definition().signature.as_ref()?.mismatch(
            self.symbol.file.language,
            call,
            self.is_bound,
        )
    }
}

/// Why a call fits none of the callees. One whose parameters are unknown might take anything.
pub fn common_mismatch<'a>(
    callees: &'a [Callee],
    call: &CallShape,
) -> Option<(&'a Callee, CallMismatch)> {
    let mismatches: Option<Vec<_>> =
        callees.iter().map(|callee| Some((callee, callee.mismatch(call)?))).collect();
    mismatches?.pop()
}

/// Whether a C# method may be in an `extension` block, which gives it a further parameter.
fn is_in_extension_block(method: &Symbol) -> bool {
    let mut above = method.file.code(&(0..method.definition().range.start)).lines();
    above
        .any(|line| ["extension(", "extension<"].iter().any(|it| line.trim_start().starts_with(it)))
}

/// Whether a call makes a C# struct from no arguments, which every struct allows.
fn makes_empty_struct(class: &Symbol, call: &CallShape) -> bool {
    let before = class.file.code(&(0..class.definition().name_range.start));
    !class.file.dialect().has(LanguageFeature::SystemHeaders)
        && before.trim_end().ends_with("struct")
        && call.positional == 0
        && call.keywords.is_empty()
}

/// Whether a C++ call may copy an object of a class, which needs no written constructor.
fn copies(file: &OutlinedFile, class: &Symbol, call: &CallShape) -> bool {
    let argument = file.code(&call.range).trim_matches(['(', ')', ' ']);
    let is_declared_as_class = |at: usize| {
        file.code(&(0..at)).trim_end_matches([' ', '&']).ends_with(&class.definition().name)
    };
    file.dialect().has(LanguageFeature::SystemHeaders)
        && call.positional == 1
        && (argument.starts_with('*')
            || occurrences(file.text.as_str(), argument).any(is_declared_as_class))
}

/// Whether a C++ class's name starts a statement, as it does where a constructor is declared. The
/// grammar reads that as a call if the class has a macro before its name.
fn may_be_declaration(file: &OutlinedFile, reference: &Reference) -> bool {
    let mut lines = file.code(&(0..reference.range.start)).rsplit('\n').map(str::trim);
    let starts_line = lines.next().is_some_and(|start| ["", "explicit"].contains(&start));
    let last = lines.find(|line| !line.is_empty() && !line.starts_with(['/', '*', '#']));
    let names_class = |line: &str| {
        let mut words = line.split([' ', ':', '{']).filter(|word| !word.is_empty());
        matches!(words.next(), Some("class" | "struct"))
            && words.take(2).any(|word| word == file.code(&reference.range))
    };
    file.dialect().has(LanguageFeature::SystemHeaders)
        && starts_line
        && file.text.lines().any(names_class)
        && last.is_some_and(|line| line.ends_with([';', ':', '{', '}']))
}

/// Whether a bare call among C++ templates has a name that the standard library looks up beside its arguments' types.
fn is_found_by_arguments(file: &OutlinedFile, reference: &Reference) -> bool {
    file.dialect().has(LanguageFeature::SystemHeaders)
        && reference.receiver.is_empty()
        && ["begin", "end", "swap"].contains(&file.code(&reference.range))
        && occurrences(file.text.as_str(), "template").next().is_some()
}

/// Whether a call in the function's own file, which the author has just edited, lacks an argument.
fn is_omitted_at_home(callee: &Callee) -> bool {
    let home = &callee.symbol.file;
    let references = home.outline.references.iter();
    let own = references.filter(|it| home.code(&it.range) == callee.symbol.definition().name);
    own.filter_map(|reference| callee.mismatch(reference.call.as_deref()?))
        .any(|mismatch| matches!(mismatch, CallMismatch::Lacks(_)))
}

/// The call that a reference makes. In some languages a bare name is one.
pub fn call_of(file: &OutlinedFile, reference: &Reference) -> Option<CallShape> {
    let is_bare_call =
        file.dialect().has(LanguageFeature::BareCalls) && !is_constant(file.code(&reference.range));
    reference.call.as_deref().cloned().or_else(|| is_bare_call.then(CallShape::default))
}

impl Resolver<'_> {
    /// What runs when a reference that stands for these values is called.
    fn callees(
        &self,
        file: &Arc<OutlinedFile>,
        reference: &Reference,
        values: &[ResolvedValue],
    ) -> Vec<Callee> {
        let bound = |symbols: Vec<Symbol>| {
            symbols.into_iter().map(|symbol| Callee { symbol, is_bound: true }).collect()
        };
        let callees = values.iter().flat_map(|value| match value {
            ResolvedValue::Named(class) | ResolvedValue::Bound(class)
                if class.kind().is_class() =>
            {
                // A bare word that happens to stand for a class, such as an alias, calls nothing.
                let is_called = reference.call.is_some()
                    || file.dialect().own_class.contains(&file.code(&reference.range));
                if is_called && !self.intercepts_calls(class) {
                    bound(self.bounded(|| self.constructors(class)))
                } else {
                    Vec::new()
                }
            }
            ResolvedValue::Named(symbol) => {
                vec![Callee { symbol: symbol.clone(), is_bound: false }]
            }
            // Inside its class, a C# extension method gets its object as an argument.
            ResolvedValue::Bound(symbol) => {
                let is_bound = !reference.receiver.is_empty() || !is_c_sharp(file.dialect());
                vec![Callee { symbol: symbol.clone(), is_bound }]
            }
            ResolvedValue::Parent(class) if reference.call.is_some() => {
                let mut around = file
                    .outline
                    .outwards(ScopePosition::at(file, reference.range.start).scope)
                    .map(|scope| file.symbol(scope));
                match around.find(|scope| scope.kind().is_function()) {
                    Some(method) if method.kind() == DefinitionKind::Function => {
                        let inherited = self.bounded(|| {
                            self.member_of(
                                &Resolution::Found(vec![value.clone()]),
                                plain(&method.definition().name),
                            )
                        });
                        self.callees(file, reference, inherited.values())
                    }
                    _ => bound(self.bounded(|| self.inherited_constructors(class))),
                }
            }
            ResolvedValue::Module(_) => {
                let whole = self.bounded(|| {
                    self.member_of(&Resolution::Found(vec![value.clone()]), plain("="))
                });
                let symbols: Vec<_> = whole
                    .values()
                    .iter()
                    .filter(|member| member.symbol().is_some())
                    .cloned()
                    .collect();
                self.callees(file, reference, &symbols)
            }
            _ => Vec::new(),
        });
        callees.collect()
    }
}

impl<'a> UseClassifier<'a> {
    /// Classifies a reference that leads to something, by whether its call still fits.
    pub(super) fn call(
        &self,
        file: &Arc<OutlinedFile>,
        reference: &Reference,
        values: &[ResolvedValue],
        targets: &[&'a SearchTarget],
    ) -> UseVerdict<'a> {
        let about = |callees: &[Callee]| {
            targets
                .iter()
                .copied()
                .find(|target| callees.iter().any(|callee| target.change.is(&callee.symbol)))
        };
        let callees = self.after.callees(file, reference, values);
        let call = call_of(file, reference);
        let Some(((callee, mismatch), call)) =
            call.as_ref().and_then(|call| Some((common_mismatch(&callees, call)?, call)))
        else {
            return Some((about(&callees)?, UseStatus::Sound));
        };
        let earlier =
            self.before.callees(file, reference, self.before_the_change(file, reference).values());
        let target = about(&callees).or_else(|| about(&earlier))?;
        let fitted = if earlier.is_empty() {
            target.change.accepted(callee, call)
        } else {
            common_mismatch(&earlier, call).is_none()
        };
        // An edited call may only go on leaving out what it always did.
        let old_call = self
            .earlier_reference(file, reference)
            .and_then(|(old, index)| call_of(&old, &old.outline.references[index]));
        let had_same_mismatch = file.language.has(LanguageFeature::FewerArguments)
            && old_call.is_some_and(|old| {
                common_mismatch(&earlier, &old).is_some_and(|(_, was)| was == mismatch)
            });
        // An overload elsewhere, in a base or as an extension, may take the call instead.
        let namesakes =
            self.after.definitions(file.dialect(), &callee.symbol.definition().name, &[]);
        // Where the grammar misreads a class, its constructors may be found without it.
        let may_call_unwritten = namesakes.iter().any(|class| {
            class.kind().is_class()
                && (has_unwritten_constructor(class)
                    || makes_empty_struct(class, call)
                    || copies(file, class, call))
        });
        let mut namesakes = namesakes
            .into_iter()
            .filter(|symbol| symbol.kind().is_function())
            .map(|symbol| Callee { symbol, is_bound: callee.is_bound });
        let has_overload = file.dialect().has(LanguageFeature::Overloads)
            && (target.change.was.is_override
                || may_call_unwritten
                || may_be_declaration(file, reference)
                || is_found_by_arguments(file, reference)
                || is_in_extension_block(&callee.symbol)
                || namesakes.any(|other| other.mismatch(call).is_none()));
        let breakage = self
            .breakage_of(file, &target.change, callee, call, mismatch)
            .filter(|_| fitted && !had_same_mismatch && !has_overload);
        Some((target, breakage.map_or(UseStatus::Unsure, UseStatus::Broken)))
    }

    /// What a mismatch breaks, or `None` if that is uncertain. Some languages let a call pass too
    /// many or too few arguments, which matters only if one of them lands in the wrong place or is
    /// needed.
    pub(super) fn breakage_of(
        &self,
        file: &OutlinedFile,
        change: &DefinitionChange,
        callee: &Callee,
        call: &CallShape,
        mismatch: CallMismatch,
    ) -> Option<Breakage> {
        // No compiler holds JavaScript to what TypeScript declares.
        let forgives =
            |feature| file.language.has(feature) || callee.symbol.file.language.has(feature);
        let now = callee.symbol.definition().signature.as_ref()?;
        let is_displaced = |old: &Signature| {
            let mut passed = old.positional.iter().take(call.positional).enumerate();
            passed.any(|(was, parameter)| {
                let is_absorbed = |taker: &str| {
                    forgives(LanguageFeature::FewerArguments)
                        && are_interchangeable(&callee.symbol, &parameter.name, taker)
                };
                let mut places = now.positional.iter();
                places
                    .position(|other| other.name == parameter.name)
                    .is_some_and(|place| place != was)
                    && !now.positional.get(was).is_some_and(|taker| is_absorbed(&taker.name))
            })
        };
        // Arguments that the change rewrote are meant for the new places.
        let lines = file.text.lines_of(&call.range);
        let hunks = self.change_of(file).map_or(&[][..], |file_change| &file_change.hunks);
        let next = hunks.get(hunks.partition_point(|hunk| hunk.new.end <= lines.start));
        let is_rewritten = next.is_some_and(|hunk| hunk.new.start < lines.end);
        let displaces = !is_rewritten && change.was.signature.as_ref().is_some_and(is_displaced);
        let was_empty_by_default = |name: &str| {
            let old = &change.old_text.as_str()[change.was.range.clone()];
            let mut rests = occurrences(old, name).take(1).map(|at| &old[at + name.len()..]);
            file.language.has(LanguageFeature::FewerArguments)
                && rests
                    .any(|rest| [" = null", " = undefined"].iter().any(|it| rest.starts_with(it)))
        };
        let is_harmless = match &mismatch {
            CallMismatch::TooMany { .. } => {
                forgives(LanguageFeature::SurplusArguments) && !displaces
            }
            CallMismatch::Lacks(name)
                if forgives(LanguageFeature::FewerArguments)
                    && !displaces
                    && (was_empty_by_default(name)
                        || !is_needed(&callee.symbol, name, is_omitted_at_home(callee))) =>
            {
                return None;
            }
            _ => false,
        };
        let doubt = self.may_pass_hash_for_keywords(file, callee, call).then_some(Doubt::OldRuby);
        Some(Breakage { mismatch: Some(mismatch), doubt, is_harmless, fix: Vec::new() })
    }
}

impl DefinitionChange {
    /// Whether the call fitted the old definition.
    pub(super) fn accepted(&self, callee: &Callee, call: &CallShape) -> bool {
        self.was.signature.as_ref().is_none_or(|old| {
            old.mismatch(callee.symbol.file.language, call, callee.is_bound).is_none()
        })
    }
}
