//! Judges each use of a changed definition by what it stood for before and stands for now. A use is
//! broken only if it was sound before, so most of what is misread here cancels out.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::{OutlinedFile, Symbol, folder_of};
use super::resolution::{Resolution, ResolvedValue, ScopePosition, is_constant};
use super::resolver::{Resolver, old_path};
use super::search::SearchTarget;
use base::finding::{Edit, Span};
use repo::FileChange;
use repo::diff::{self, Hunk};
use syntax::{CallMismatch, DefinitionKind, LanguageFeature, Reference, chain};

pub struct Use {
    pub shift: Arc<DefinitionChange>,
    pub site: Span,
    pub standing: UseStatus,
}

pub enum UseStatus {
    /// It leads to the definition, and fits.
    Sound,
    /// The name is the same, and no more is known.
    Unsure,
    Broken(Breakage),
}

#[derive(Default)]
pub struct Breakage {
    /// `None` if the definition is gone.
    pub misfit: Option<CallMismatch>,
    /// The object's class is not known, but nothing else has a member of this name.
    pub by_name_only: bool,
    /// The program runs as it did.
    pub is_harmless: bool,
    pub fix: Vec<Edit>,
}

pub struct UseClassifier<'a> {
    pub after: &'a Resolver<'a>,
    /// Most changes break nothing, and then the old files need never be parsed.
    pub before: LazyCell<Resolver<'a>, Box<dyn FnOnce() -> Resolver<'a> + 'a>>,
    pub changed: &'a [FileChange],
    pub quarries: &'a [SearchTarget],
}

pub type UseVerdict<'a> = Option<(&'a SearchTarget, UseStatus)>;

impl<'a> UseClassifier<'a> {
    pub fn uses(&self) -> Vec<Use> {
        let mut by_name = HashMap::<&str, Vec<&SearchTarget>>::new();
        for quarry in self.quarries {
            quarry.names.iter().for_each(|name| by_name.entry(name).or_default().push(quarry));
        }
        let mut uses = Vec::new();
        for file in self.after.searched() {
            let concerned = |name: &str| {
                let all = by_name.get(name).into_iter().flatten().copied();
                Some(all.filter(|it| it.shift.dialect == file.dialect()).collect::<Vec<_>>())
                    .filter(|it| !it.is_empty())
            };
            let mut verdicts = Vec::new();
            for import in (0..file.outline.definitions.len()).map(|index| file.symbol(index)) {
                let Some(source) = &import.definition().source else { continue };
                verdicts.push((source.module_range.clone(), self.module(&import)));
                let mut quarries =
                    source.path.last().and_then(|name| concerned(name)).unwrap_or_default();
                // A module's name may live on, as a package, without what the module held.
                let module = source.module.as_deref().and_then(|it| it.rsplit(['.', '/']).next());
                quarries.extend(
                    module
                        .and_then(concerned)
                        .into_iter()
                        .flatten()
                        .filter(|it| matches!(it.shift.fate, ChangeKind::ModuleGone(_))),
                );
                verdicts.push((source.path_range.clone(), self.import(&import, &quarries)));
            }
            let mut broken: Vec<Range<usize>> = Vec::new();
            for reference in &file.outline.references {
                // In `a.b`, a lost `a` is all there is to say.
                let follows_broken =
                    broken.last().is_some_and(|it| reference.receiver.contains(&it.start));
                let quarries = concerned(file.code(&reference.range)).filter(|_| !follows_broken);
                let Some(verdict) = quarries.and_then(|it| self.reference(file, reference, &it))
                else {
                    continue;
                };
                if matches!(&verdict.1, UseStatus::Broken(it) if it.misfit.is_none()) {
                    broken.push(reference.range.clone());
                }
                verdicts.push((reference.range.clone(), Some(verdict)));
            }
            verdicts.retain(|(_, verdict)| verdict.is_some());
            verdicts.sort_by_key(|(range, _)| range.start);
            verdicts.dedup_by_key(|(range, _)| range.start);
            uses.extend(verdicts.into_iter().filter_map(|(range, verdict)| {
                let (quarry, standing) = verdict?;
                let standing = if is_expected(file, &range) { UseStatus::Unsure } else { standing };
                Some(Use { shift: Arc::clone(&quarry.shift), site: file.site(&range), standing })
            }));
        }
        uses
    }

    fn module(&self, import: &Symbol) -> UseVerdict<'a> {
        let (file, source) = (&import.file, import.definition().source.as_ref()?);
        let specifier = source.module.as_deref()?;
        let modules =
            || self.quarries.iter().filter(|it| matches!(it.shift.fate, ChangeKind::ModuleGone(_)));
        let own_move = modules().find(|it| it.shift.site.path == file.path);
        let is_concerned =
            own_move.is_some() || modules().any(|it| specifier.contains(&it.shift.name));
        if !is_concerned || self.after.module(file, specifier).is_some() {
            return None;
        }
        let was = self.before.module(&self.earlier(file), specifier)?;
        let gone = modules()
            .find(|it| it.shift.old_path == was || folder_of(&it.shift.old_path) == was.as_str());
        let is_now_a_dependency = gone.is_some_and(|it| {
            !specifier.starts_with('.') && self.has_become_a_dependency(&it.shift)
        });
        let now = match gone.map(|it| &it.shift.fate) {
            Some(ChangeKind::ModuleGone(moved_to)) => moved_to.as_ref(),
            _ => Some(&was),
        };
        let fix =
            now.and_then(|now| self.respelled_import(import, &was, now)).into_iter().collect();
        let breakage = Breakage { fix, ..Breakage::default() };
        Some((
            gone.or(own_move)?,
            if is_now_a_dependency { UseStatus::Unsure } else { UseStatus::Broken(breakage) },
        ))
    }

    fn import(&self, import: &Symbol, quarries: &[&'a SearchTarget]) -> UseVerdict<'a> {
        let name = import.definition().source.as_ref()?.path.last()?;
        if quarries.is_empty() || !matches!(self.after.import(import, name), Resolution::Missing) {
            return None;
        }
        let quarry = lost(quarries, name, &self.before.import(import, name))?;
        if self.may_still_exist(quarry) {
            return Some((quarry, UseStatus::Unsure));
        }
        // PHP looks for an imported class only when something uses it.
        let (file, local) = (&import.file, &import.definition().name);
        let is_used = file.outline.references.iter().any(|it| {
            file.code(&it.range) == local || file.code(&it.receiver).starts_with(local.as_str())
        });
        let is_harmless = !is_used && file.dialect().has(LanguageFeature::LazyImports);
        let fix = self.renamed_import(import, &quarry.shift).unwrap_or_default();
        Some((quarry, UseStatus::Broken(Breakage { is_harmless, fix, ..Breakage::default() })))
    }

    fn reference(
        &self,
        file: &Arc<OutlinedFile>,
        reference: &Reference,
        quarries: &[&'a SearchTarget],
    ) -> UseVerdict<'a> {
        let name = file.code(&reference.range);
        match self.after.reference(file, reference, name) {
            Resolution::Found(values) => self.call(file, reference, &values, quarries),
            Resolution::Untyped => self.by_name(file, reference, quarries),
            Resolution::Unknown => None,
            Resolution::Missing => {
                let is_open = self.has_open_receiver(file, reference);
                let may_mean_another =
                    is_open || file.dialect().has(LanguageFeature::HiddenImports);
                let may_be_lost = quarries
                    .iter()
                    .any(|it| !matches!(it.shift.fate, ChangeKind::Edited | ChangeKind::Reshaped));
                let was = if may_be_lost {
                    self.before_the_change(file, reference)
                } else {
                    Resolution::Unknown
                };
                match lost(quarries, name, &was) {
                    Some(quarry)
                        if self.may_still_exist(quarry)
                            || (may_mean_another && self.has_namesake(quarry))
                            || (reference.receiver.is_empty()
                                && self.has_global_namesake(quarry)) =>
                    {
                        Some((quarry, UseStatus::Unsure))
                    }
                    Some(quarry) => {
                        let fix = self
                            .renamed_reference(file, reference, &quarry.shift)
                            .into_iter()
                            .collect();
                        Some((quarry, UseStatus::Broken(Breakage { fix, ..Breakage::default() })))
                    }
                    None => self.by_name(file, reference, quarries).filter(|_| is_open),
                }
            }
        }
    }

    /// A mixin's or interface's object has members that its source does not show.
    fn has_open_receiver(&self, file: &Arc<OutlinedFile>, reference: &Reference) -> bool {
        let place = ScopePosition::at(file, reference.range.start);
        if reference.receiver.is_empty() {
            let is_method = !is_constant(file.code(&reference.range));
            let class = self.after.bounded(|| self.after.class_around(place));
            return is_method
                && file.dialect().has(LanguageFeature::BareCalls)
                && class.is_none_or(|it| it.kind() == DefinitionKind::Mixin);
        }
        let steps = chain::of_expression(file.code(&reference.receiver)).unwrap_or_default();
        let receiver = self.after.bounded(|| self.after.receiver(place, &steps));
        matches!(receiver.values(), [ResolvedValue::Instance(class)] if class.kind() == DefinitionKind::Mixin)
    }

    /// What a reference stood for, judged in the old text of its file if it was there.
    pub(super) fn before_the_change(
        &self,
        file: &Arc<OutlinedFile>,
        reference: &Reference,
    ) -> Resolution {
        let (old, name) = (self.earlier(file), file.code(&reference.range));
        let Some(change) = self.change_of(file) else {
            return self.before.reference(file, reference, name);
        };
        let backwards: Vec<_> = change
            .hunks
            .iter()
            .map(|it| Hunk { old: it.new.clone(), new: it.old.clone() })
            .collect();
        let lines = diff::follow_lines(&backwards, &file.text.lines_of(&reference.range));
        let twin = old.outline.references.iter().find(|it| {
            old.code(&it.range) == name
                && old.code(&it.receiver) == file.code(&reference.receiver)
                && lines.contains(&old.text.line_of(it.range.start))
        });
        match twin {
            Some(twin) => self.before.reference(&old, twin, name),
            None => self.before.reference(file, reference, name),
        }
    }

    pub(super) fn change_of(&self, file: &OutlinedFile) -> Option<&'a FileChange> {
        self.changed.iter().find(|it| it.path == file.path)
    }

    /// A file's old version, or the file itself if it has none.
    fn earlier(&self, file: &Arc<OutlinedFile>) -> Arc<OutlinedFile> {
        let old = self.change_of(file).and_then(|change| self.before.file(old_path(change)));
        old.unwrap_or_else(|| Arc::clone(file))
    }
}

/// Whether the code allows for the failure, or a comment tells a type checker that it is meant.
fn is_expected(file: &OutlinedFile, range: &Range<usize>) -> bool {
    const ON_THE_LINE: &[&str] =
        &["type: ignore[call-arg", "type: ignore[attr-defined", "@phpstan-ignore"];
    const ABOVE: &[&str] = &["@ts-expect-error", "@ts-ignore", "@phpstan-ignore"];
    let line = file.text.line_of(range.start);
    let has = |line: usize, comments: &[&str]| {
        comments.iter().any(|it| file.text.line(line).contains(it))
    };
    file.outline.is_excused(range) || has(line, ON_THE_LINE) || has(line.saturating_sub(1), ABOVE)
}

/// The lost definition that a name stood for. It may be an import or export that led elsewhere.
fn lost<'a>(
    quarries: &[&'a SearchTarget],
    name: &str,
    was: &Resolution,
) -> Option<&'a SearchTarget> {
    let is_target = |quarry: &&&SearchTarget| {
        was.values().iter().any(|value| match (value, &quarry.shift.fate) {
            (ResolvedValue::Module(path), ChangeKind::ModuleGone(_)) => {
                *path == quarry.shift.old_path
            }
            (_, ChangeKind::ModuleGone(moved_to)) => {
                moved_to.is_some()
                    && value.symbol().is_some_and(|it| it.file.path == quarry.shift.old_path)
            }
            _ => quarry.shift.is_gone() && value.symbol().is_some_and(|it| quarry.shift.is(it)),
        })
    };
    let is_link = |quarry: &&&SearchTarget| {
        let is_outside = |value: &ResolvedValue| {
            value.symbol().is_some_and(|it| it.kind() == DefinitionKind::Import)
        };
        let shift = &quarry.shift;
        shift.is_gone()
            && shift.name == name
            && !shift.was.kind.is_scope()
            && !was.values().iter().all(is_outside)
    };
    let quarry = quarries
        .iter()
        .filter(is_target)
        .max_by_key(|it| (matches!(it.shift.fate, ChangeKind::Renamed(_)), it.shift.is_gone()));
    quarry.or_else(|| quarries.iter().find(is_link)).copied()
}
