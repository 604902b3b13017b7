//! What can be said of a method's use on an object of unknown class.

use std::sync::Arc;

use super::calls::{Callee, call_of, common_mismatch};
use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::{OutlinedFile, Symbol, occurrences};
use super::renames::renamed;
use super::resolution::Resolution;
use super::scanning::bare;
use super::search::SearchTarget;
use super::uses::{Breakage, Doubt, UseClassifier, UseStatus, UseVerdict};
use syntax::{DefinitionKind, LanguageFeature, Reference};

const REFUSALS: &[&str] = &["throw", "raise", "super"];

impl<'a> UseClassifier<'a> {
    /// Classifies a member of an object whose class is not known, by its name alone.
    pub(super) fn by_name(
        &self,
        file: &Arc<OutlinedFile>,
        reference: &Reference,
        targets: &[&'a SearchTarget],
    ) -> UseVerdict<'a> {
        let name = file.code(&reference.range);
        let is_method = |target: &&SearchTarget| {
            target.change.name == name
                && target.change.class.is_some()
                && (target.change.was.kind == DefinitionKind::Function
                    || target.change.dialect.has(LanguageFeature::BareCalls))
        };
        let target = targets
            .iter()
            .copied()
            .filter(is_method)
            .min_by_key(|target| target.change.kind == ChangeKind::Edited)?;
        let change = &target.change;
        let call = call_of(file, reference)?;
        let breakage = if !target.is_complete || !change.is_ours_alone() {
            None
        } else if self.has_namesake(target) {
            let callees =
                self.namesakes(target).into_iter().map(|symbol| Callee { symbol, is_bound: true });
            let callees: Vec<_> = callees.collect();
            let mismatch = common_mismatch(&callees, &call).filter(|(callee, _)| {
                change.accepted(callee, &call)
                    && !*target
                        .has_foreign_calls
                        .get_or_init(|| self.has_foreign_calls(target, callee))
            });
            mismatch.and_then(|(callee, mismatch)| {
                self.breakage_of(file, change, callee, &call, mismatch)
            })
        } else {
            let is_lost = *target.is_lost_by_name.get_or_init(|| {
                change.is_gone()
                    && !self.may_still_exist(target)
                    && !self.is_newly_used(change)
                    && !self.has_catch_all(change)
            });
            let fix = || renamed(file, &reference.range, change).into_iter().collect();
            // A call that never fitted was one of something else.
            let fitted = file.language.has(LanguageFeature::FewerArguments)
                || (change.was.signature.iter())
                    .all(|old| old.mismatch(file.language, &call, true).is_none());
            (is_lost && fitted).then(|| Breakage { fix: fix(), ..Breakage::default() })
        };
        Some((
            target,
            breakage.map_or(UseStatus::Unsure, |breakage| {
                UseStatus::Broken(Breakage { doubt: Some(Doubt::UnknownClass), ..breakage })
            }),
        ))
    }

    /// Whether an untouched call fitted no better before, which shows that something else has this
    /// name.
    fn has_foreign_calls(&self, target: &SearchTarget, callee: &Callee) -> bool {
        self.references_to(&target.change).any(|(_, reference)| {
            let call = reference.call.as_deref().filter(|call| {
                !target.change.accepted(callee, call) && callee.mismatch(call).is_some()
            });
            call.is_some() && !reference.receiver.is_empty()
        })
    }

    /// Whether the change adds a use of the name that cannot be resolved. An author who writes a
    /// new use of a name that they removed knows where else it comes from.
    fn is_newly_used(&self, change: &DefinitionChange) -> bool {
        self.references_to(change).any(|(file, reference)| {
            let file_change = self.change_of(file).filter(|file_change| {
                file_change.is_added(file.text.line_of(reference.range.start))
            });
            file_change.is_some()
                && matches!(
                    self.after.reference(file, reference, &change.name),
                    Resolution::Untyped | Resolution::Unknown
                )
        })
    }

    /// The references in the searched files that are spelled like a definition.
    pub(super) fn references_to<'b>(
        &'b self,
        change: &'b DefinitionChange,
    ) -> impl Iterator<Item = (&'b Arc<OutlinedFile>, &'b Reference)> {
        let files = self.after.searched().iter().filter(|file| file.dialect() == change.dialect);
        files.flat_map(|file| {
            file.outline
                .references
                .iter()
                .filter(|reference| file.code(&reference.range) == change.name)
                .map(move |reference| (file, reference))
        })
    }

    /// Whether a catch-all may take a lost method's calls. One that refuses what it does not know
    /// takes only the names that it spells a part of, or that something registers as a string.
    fn has_catch_all(&self, change: &DefinitionChange) -> bool {
        let name = bare(&change.name).to_lowercase();
        let may_take_it = |catch_all: &Symbol| {
            let code = catch_all.file.code(&catch_all.definition().range);
            let mut literals = code.split(['\'', '"']).skip(1).step_by(2).map(str::to_lowercase);
            !REFUSALS.iter().any(|word| code.contains(word))
                || literals.any(|part| {
                    part.len() > 1 && (name.starts_with(&part) || name.ends_with(&part))
                })
        };
        let classes = self.classes_of(change).flat_map(|class| self.after.ancestry(&class).classes);
        let mut is_dynamic = false;
        let mut catch_alls = Vec::new();
        for class in classes {
            is_dynamic |= class.definition().is_dynamic;
            let own = change.dialect.catch_alls.iter().flat_map(|name| class.file.named(name));
            catch_alls
                .extend(own.filter(|catch_all| catch_all.definition().parent == Some(class.index)));
        }
        // The change may register it, or add a method such as `scopeName` for it.
        let is_mentioned = || {
            self.changed
                .iter()
                .any(|file_change| self.added_to(&file_change.path).to_lowercase().contains(&name))
        };
        is_dynamic
            || catch_alls.iter().any(may_take_it)
            || (!catch_alls.is_empty() && is_mentioned())
    }
}

impl DefinitionChange {
    /// Whether a member's name is unlikely to be some library's too. One that passes a call on
    /// under its own name shows that it is.
    pub(super) fn is_ours_alone(&self) -> bool {
        let body = &self.old_text.as_str()[self.was.range.clone()];
        let dialect = self.dialect;
        let passes_on = occurrences(body, &self.name).any(|at| {
            let receiver = body[..at].trim_end_matches(['.', '-', '>', ':']);
            let is_own = dialect
                .own_object
                .iter()
                .chain(dialect.own_class)
                .any(|own| receiver.ends_with(own));
            receiver.len() < at && !is_own && self.was.range.start + at != self.was.name_range.start
        });
        self.has_distinctive_name()
            && !dialect.is_built_in(&self.name)
            && !self.was.is_override
            && !passes_on
    }
}
