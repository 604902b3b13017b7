//! Reasons to believe that a name works although its definition is gone or has changed, and what
//! can be said of a use on an object of unknown class.

use std::sync::Arc;

use super::calls::{Callee, call_of, common_misfit};
use super::file::{File, Symbol, occurrences};
use super::names::{Answer, Place};
use super::scanning::{bare, is_in_comment};
use super::search::Quarry;
use super::shifts::{Fate, Shift};
use super::uses::{Breakage, Judge, Standing, Verdict};
use crate::base::text::Text;
use crate::services::syntax::{Kind, Reference};
use crate::workspace::FileChange;

const MANIFESTS: &[&str] = &[
    "package.json",
    "composer.json",
    "gemfile",
    ".gemspec",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements",
    "go.mod",
    "cargo.toml",
    "pom.xml",
    "build.gradle",
    ".csproj",
];
const COMMON_FOLDERS: &[&str] =
    &["src", "lib", "app", "main", "java", "test", "tests", "packages", "utils"];
const REFUSALS: &[&str] = &["throw", "raise", "super"];

impl<'a> Judge<'a> {
    /// Judges a member of an object whose class is not known, by its name alone.
    pub(super) fn by_name(
        &self,
        file: &Arc<File>,
        reference: &Reference,
        quarries: &[&'a Quarry],
    ) -> Verdict<'a> {
        let name = file.code(&reference.range);
        let is_method = |it: &&Quarry| {
            it.shift.name == name && it.shift.class.is_some() && it.shift.was.kind == Kind::Function
        };
        let quarry = quarries
            .iter()
            .copied()
            .filter(is_method)
            .min_by_key(|it| it.shift.fate == Fate::Edited)?;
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
            let fix = || self.renamed(file, &reference.range, shift).into_iter().collect();
            is_lost.then(|| Breakage { fix: fix(), ..Breakage::default() })
        };
        Some((
            quarry,
            breakage.map_or(Standing::Unsure, |it| {
                Standing::Broken(Breakage { by_name_only: true, ..it })
            }),
        ))
    }

    pub(super) fn has_namesake(&self, quarry: &Quarry) -> bool {
        !self.namesakes(quarry).is_empty()
    }

    /// Whatever could still answer to the name after a dot.
    fn namesakes(&self, quarry: &Quarry) -> Vec<Symbol> {
        let mut all = self.after.definitions(quarry.shift.dialect, &quarry.shift.name, &[]);
        all.retain(|it| {
            it.class_name().is_some() || !matches!(it.kind(), Kind::Variable | Kind::Import)
        });
        all.retain(|it| {
            it.kind() != Kind::Field
                || !quarry.shift.dialect.has(crate::services::syntax::Habit::FieldsApart)
        });
        all
    }

    /// An untouched call that fitted no better before shows that something else has this name.
    fn has_foreign_calls(&self, quarry: &Quarry, callee: &Callee) -> bool {
        self.references_to(&quarry.shift).any(|(_, reference)| {
            let call = reference
                .call
                .as_deref()
                .filter(|call| !quarry.shift.took(callee, call) && callee.misfit(call).is_some());
            call.is_some() && !reference.receiver.is_empty()
        })
    }

    /// An author who writes a new use of a name that they removed knows where else it comes from.
    fn is_newly_used(&self, shift: &Shift) -> bool {
        self.references_to(shift).any(|(file, reference)| {
            let change = self
                .change_of(file)
                .filter(|it| it.is_added(file.text.line_of(reference.range.start)));
            change.is_some()
                && matches!(
                    self.after.reference(file, reference, &shift.name),
                    Answer::Untyped | Answer::Unknown
                )
        })
    }

    fn references_to<'b>(
        &'b self,
        shift: &'b Shift,
    ) -> impl Iterator<Item = (&'b Arc<File>, &'b Reference)> {
        let files = self.after.searched().iter().filter(|file| file.dialect() == shift.dialect);
        files.flat_map(|file| {
            file.outline
                .references
                .iter()
                .filter(|it| file.code(&it.range) == shift.name)
                .map(move |it| (file, it))
        })
    }

    /// Whether something that cannot be seen may supply a lost name.
    pub(super) fn may_still_exist(&self, quarry: &Quarry) -> bool {
        *quarry.may_still_exist.get_or_init(|| {
            let shift = &quarry.shift;
            if matches!(shift.fate, Fate::ModuleGone(_)) {
                return self.has_become_a_dependency(shift);
            }
            let was_conditional = self
                .before
                .file(&shift.old_path)
                .is_some_and(|old| old.outline.is_excused(&shift.was.name_range));
            was_conditional
                || self.has_become_a_dependency(shift)
                || self.changed.iter().any(|change| self.may_define(change, shift))
                || (shift.class.is_some() && self.may_be_inherited(quarry))
        })
    }

    /// Whether the change brings the name in somewhere that no query understands: in a macro, a
    /// string, an assignment to some object, or code that does not parse.
    fn may_define(&self, change: &FileChange, shift: &Shift) -> bool {
        let name = bare(&shift.name);
        let mentions = change.new.iter().flat_map(|text| {
            occurrences(text.as_str(), name).map(move |at| (at, text.line_of(at)))
        });
        let mut mentions = mentions.filter(|(_, line)| change.is_added(*line)).peekable();
        let Some(file) = mentions
            .peek()
            .and_then(|_| self.after.file(&change.path))
            .filter(|it| it.dialect() == shift.dialect)
        else {
            return false;
        };
        let is_home = change.path == shift.site.path;
        mentions.any(|(at, _)| {
            let defined = file
                .outline
                .definitions
                .iter()
                .filter(|it| it.name_range.contains(&at))
                .map(|it| it.kind)
                .max();
            let is_read = file.outline.references.iter().any(|it| it.range.contains(&at))
                || file
                    .outline
                    .definitions
                    .iter()
                    .any(|it| it.source.is_some() && it.range.contains(&at))
                || is_in_comment(&file.text.as_str().as_bytes()[..at]);
            match defined {
                _ if file.outline.errors.iter().any(|error| error.contains(&at)) => true,
                Some(kind) => kind == Kind::Key && (is_home || shift.class.is_some()),
                None => is_home && !is_read,
            }
        })
    }

    /// A method may have overridden one of a library's, and a subclass may still have it.
    fn may_be_inherited(&self, quarry: &Quarry) -> bool {
        let shift = &quarry.shift;
        let is_heir = |member: &Symbol| {
            let class = self.after.bounded(|| {
                self.after.class_around(Place {
                    file: &member.file,
                    scope: Some(member.index)
                        .filter(|_| member.kind().is_scope())
                        .or(member.definition().parent),
                })
            });
            class.is_some_and(|class| {
                self.after
                    .ancestry(&class)
                    .classes
                    .iter()
                    .any(|it| Some(&it.definition().name) == shift.class.as_ref())
            })
        };
        let is_in_heir = self
            .namesakes(quarry)
            .iter()
            .any(|it| it.class_name().is_some() && !it.kind().is_class() && is_heir(it));
        let has_outsider = self
            .classes_of(shift)
            .any(|class| class.kind() == Kind::Class && self.after.ancestry(&class).has_outsider);
        let old_body = &shift.old_text.as_str()[shift.was.range.clone()];
        let calls_up = shift
            .dialect
            .superclass
            .iter()
            .any(|word| occurrences(old_body, word).next().is_some());
        // Nobody renames an override, or drops calls to it when they remove it.
        let was_own = shift.was.is_private
            || matches!(shift.fate, Fate::Renamed(_))
            || self.has_lost_uses(shift);
        is_in_heir
            || (has_outsider && !was_own)
            || (calls_up
                && self.classes_of(shift).any(|it| it.kind() == Kind::Mixin || has_outsider))
    }

    /// Whether a catch-all may take a lost method's calls. One that refuses what it does not know
    /// takes only the names that it spells a part of, or that something registers as a string.
    fn has_catch_all(&self, shift: &Shift) -> bool {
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

    fn classes_of(&self, shift: &Shift) -> impl Iterator<Item = Symbol> {
        let home = Vec::from_iter(self.after.file(&shift.site.path));
        let classes = self.after.definitions(
            shift.dialect,
            shift.class.as_deref().unwrap_or_default(),
            &home,
        );
        let is_at_home = classes.iter().any(|it| it.file.path == shift.site.path);
        classes.into_iter().filter(move |it| {
            it.kind().is_class() && (!is_at_home || it.file.path == shift.site.path)
        })
    }

    fn has_lost_uses(&self, shift: &Shift) -> bool {
        let count = |text: &str| occurrences(text, bare(&shift.name)).count();
        let total = |side: fn(&FileChange) -> Option<&Text>| {
            self.changed.iter().filter_map(side).map(|it| count(it.as_str())).sum::<usize>()
        };
        let own = count(&shift.old_text.as_str()[shift.was.range.clone()]);
        total(|it| it.old.as_deref()) > total(|it| it.new.as_deref()) + own
    }

    /// Whether its file is gone and a manifest gains a package that is named like it.
    pub(super) fn has_become_a_dependency(&self, shift: &Shift) -> bool {
        let plain = |text: &str| text.to_lowercase().replace(['-', '_'], "");
        let names = shift.old_path.as_str().split('/').filter_map(|part| part.split('.').next());
        let names: Vec<_> =
            names.map(plain).filter(|name| !COMMON_FOLDERS.contains(&name.as_str())).collect();
        let is_manifest = |change: &&FileChange| {
            MANIFESTS.iter().any(|it| change.path.file_name().to_lowercase().contains(it))
        };
        !self.after.has(&shift.site.path)
            && self.changed.iter().filter(is_manifest).any(|manifest| {
                let [old, new] = [&manifest.old, &manifest.new]
                    .map(|text| plain(text.as_deref().map_or("", Text::as_str)));
                names
                    .iter()
                    .any(|name| occurrences(&new, name).count() > occurrences(&old, name).count())
            })
    }
}

impl Shift {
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
