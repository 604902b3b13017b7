//! What can be said of a method's use on an object of unknown class.

use std::sync::Arc;

use super::calls::{Callee, call_of, common_misfit};
use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::{OutlinedFile, Symbol, occurrences};
use super::renames::renamed;
use super::resolution::Resolution;
use super::scanning::bare;
use super::search::SearchTarget;
use super::uses::{Breakage, UseClassifier, UseStatus, UseVerdict};
use syntax::{DefinitionKind, LanguageFeature, Reference};

const REFUSALS: &[&str] = &["throw", "raise", "super"];

impl<'a> UseClassifier<'a> {
    /// Judges a member of an object whose class is not known, by its name alone.
    pub(super) fn by_name(
        &self,
        file: &Arc<OutlinedFile>,
        reference: &Reference,
        quarries: &[&'a SearchTarget],
    ) -> UseVerdict<'a> {
        let name = file.code(&reference.range);
        let is_method = |it: &&SearchTarget| {
            it.shift.name == name
                && it.shift.class.is_some()
                && (it.shift.was.kind == DefinitionKind::Function
                    || it.shift.dialect.has(LanguageFeature::BareCalls))
        };
        let quarry = quarries
            .iter()
            .copied()
            .filter(is_method)
            .min_by_key(|it| it.shift.fate == ChangeKind::Edited)?;
        let (shift, call) = (&quarry.shift, call_of(file, reference)?);
        let breakage = if !quarry.is_complete || !shift.is_ours_alone() {
            None
        } else if self.has_namesake(quarry) {
            let callees =
                self.namesakes(quarry).into_iter().map(|symbol| Callee { symbol, is_bound: true });
            let callees: Vec<_> = callees.collect();
            let misfit = common_misfit(&callees, &call).filter(|(callee, _)| {
                shift.took(callee, &call) && !self.has_foreign_calls(quarry, callee)
            });
            misfit.and_then(|(callee, misfit)| self.weigh(file, shift, callee, &call, misfit))
        } else {
            let is_lost = shift.is_gone()
                && !self.may_still_exist(quarry)
                && !self.is_newly_used(shift)
                && !self.has_catch_all(shift);
            let fix = || renamed(file, &reference.range, shift).into_iter().collect();
            is_lost.then(|| Breakage { fix: fix(), ..Breakage::default() })
        };
        Some((
            quarry,
            breakage.map_or(UseStatus::Unsure, |it| {
                UseStatus::Broken(Breakage { by_name_only: true, ..it })
            }),
        ))
    }

    /// An untouched call that fitted no better before shows that something else has this name.
    fn has_foreign_calls(&self, quarry: &SearchTarget, callee: &Callee) -> bool {
        self.references_to(&quarry.shift).any(|(_, reference)| {
            let call = reference
                .call
                .as_deref()
                .filter(|call| !quarry.shift.took(callee, call) && callee.misfit(call).is_some());
            call.is_some() && !reference.receiver.is_empty()
        })
    }

    /// An author who writes a new use of a name that they removed knows where else it comes from.
    fn is_newly_used(&self, shift: &DefinitionChange) -> bool {
        self.references_to(shift).any(|(file, reference)| {
            let change = self
                .change_of(file)
                .filter(|it| it.is_added(file.text.line_of(reference.range.start)));
            change.is_some()
                && matches!(
                    self.after.reference(file, reference, &shift.name),
                    Resolution::Untyped | Resolution::Unknown
                )
        })
    }

    fn references_to<'b>(
        &'b self,
        shift: &'b DefinitionChange,
    ) -> impl Iterator<Item = (&'b Arc<OutlinedFile>, &'b Reference)> {
        let files = self.after.searched().iter().filter(|file| file.dialect() == shift.dialect);
        files.flat_map(|file| {
            file.outline
                .references
                .iter()
                .filter(|it| file.code(&it.range) == shift.name)
                .map(move |it| (file, it))
        })
    }

    /// Whether a catch-all may take a lost method's calls. One that refuses what it does not know
    /// takes only the names that it spells a part of, or that something registers as a string.
    fn has_catch_all(&self, shift: &DefinitionChange) -> bool {
        let name = bare(&shift.name).to_lowercase();
        let may_take_it = |catch_all: &Symbol| {
            let code = catch_all.file.code(&catch_all.definition().range);
            let mut literals = code.split(['\'', '"']).skip(1).step_by(2).map(str::to_lowercase);
            !REFUSALS.iter().any(|word| code.contains(word))
                || literals.any(|part| {
                    part.len() > 1 && (name.starts_with(&part) || name.ends_with(&part))
                })
        };
        let classes = self.classes_of(shift).flat_map(|class| self.after.ancestry(&class).classes);
        let (mut is_dynamic, mut catch_alls) = (false, Vec::new());
        for class in classes {
            is_dynamic |= class.definition().is_dynamic;
            let own = shift.dialect.catch_alls.iter().flat_map(|name| class.file.named(name));
            catch_alls.extend(own.filter(|it| it.definition().parent == Some(class.index)));
        }
        // The change may register it, or add a method such as `scopeName` for it.
        let is_mentioned =
            || self.changed.iter().any(|change| change.added_text().to_lowercase().contains(&name));
        is_dynamic
            || catch_alls.iter().any(may_take_it)
            || (!catch_alls.is_empty() && is_mentioned())
    }
}

impl DefinitionChange {
    /// Whether a member's name is unlikely to be some library's too. One that passes a call on
    /// under its own name shows that it is.
    pub(super) fn is_ours_alone(&self) -> bool {
        let (body, dialect) = (&self.old_text.as_str()[self.was.range.clone()], self.dialect);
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
