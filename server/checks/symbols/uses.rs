//! Classifies each use of a changed definition by what it stood for before and stands for now. A
//! use is broken only if it was sound before, so most of what is misread here cancels out.

use std::cell::{LazyCell, OnceCell};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::conditionals::Conditionals;
use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::{OutlinedFile, Symbol, folder_of, module_name, occurrences};
use super::module_catch_all;
use super::new_sources::is_c_sharp;
use super::other_meanings::{means_something_else, names_a_namespace};
use super::resolution::{Resolution, ResolvedValue, ScopePosition, is_constant};
use super::resolver::{Resolver, old_path};
use super::search::SearchTarget;
use crate::test_files::{is_in_test_folder, is_test};
use base::finding::{Edit, Span};
use base::path::RepoPath;
use base::text::Text;
use repo::FileChange;
use repo::diff::Hunk;
use syntax::{
    CallMismatch, DefinitionKind, Format, LanguageFeature, Modules, Naming, Reference, chain,
};

/// A reference or import that may lead to a changed definition.
pub struct Use {
    /// The definition, and what became of it.
    pub definition_change: Arc<DefinitionChange>,
    /// Where the name is used.
    pub site: Span,
    /// Whether the use still works.
    pub status: UseStatus,
}

/// Whether a use still works after the change.
pub enum UseStatus {
    /// It leads to the definition, and fits.
    Sound,
    /// The name is the same, and no more is known.
    Unsure,
    /// It worked before the change, and no longer does.
    Broken(Breakage),
}

/// How a use is broken, and how to mend it.
#[derive(Default)]
pub struct Breakage {
    /// Why the call no longer fits, or `None` if the definition is gone.
    pub mismatch: Option<CallMismatch>,
    /// Why it may work all the same.
    pub doubt: Option<Doubt>,
    /// Whether the program still runs as it did.
    pub is_harmless: bool,
    /// The edits that mend it, if they are known.
    pub fix: Vec<Edit>,
}

/// A reason why a use that looks broken may work.
#[derive(Clone, Copy)]
pub enum Doubt {
    /// The object's class is unknown, and the only evidence is that nothing else has a member of
    /// this name.
    UnknownClass,
    /// The module answers to names that it does not define, though seemingly not to this one.
    CatchAll,
    /// Its file is deleted, and the change adds a dependency, which may hold the same code.
    NewDependency,
    /// The name may come from a macro, a mixin, a library or another place that is not followed.
    Unfollowed,
    /// The use is in code that may never be compiled together with the definition.
    Conditional,
    /// The project allows Ruby 2, which takes a last argument that is a hash for keywords.
    OldRuby,
}

/// Finds the uses of changed definitions and gives each a [`UseStatus`].
pub struct UseClassifier<'a> {
    /// Resolves names in the new code.
    pub after: &'a Resolver<'a>,
    /// Resolves names in the old code. Most changes break nothing, and then the old files need
    /// never be parsed.
    pub before: LazyCell<Resolver<'a>, Box<dyn FnOnce() -> Resolver<'a> + 'a>>,
    /// The files of the change.
    pub changed: &'a [FileChange],
    /// The same files, by their paths.
    pub by_path: &'a HashMap<&'a RepoPath, &'a FileChange>,
    /// The text that the change adds to each of them, once it is needed.
    pub added: OnceCell<HashMap<&'a RepoPath, String>>,
    /// The definitions whose uses are wanted.
    pub targets: &'a [SearchTarget],
}

/// The target that a use concerns and its status, or `None` if it concerns none.
pub type UseVerdict<'a> = Option<(&'a SearchTarget, UseStatus)>;

impl<'a> UseClassifier<'a> {
    /// Every use of a target in the searched files.
    pub fn uses(&self) -> Vec<Use> {
        let mut by_name = HashMap::<&str, Vec<&SearchTarget>>::new();
        for target in self.targets {
            target.names.iter().for_each(|name| by_name.entry(name).or_default().push(target));
        }
        let mut uses = Vec::new();
        for file in self.after.searched() {
            let concerned = |name: &str| {
                let all = by_name.get(name).into_iter().flatten().copied();
                Some(
                    all.filter(|target| target.change.dialect == file.dialect())
                        .collect::<Vec<_>>(),
                )
                .filter(|found| !found.is_empty())
            };
            let mut verdicts = Vec::new();
            for import in (0..file.outline.definitions.len()).map(|index| file.symbol(index)) {
                let Some(source) = &import.definition().source else { continue };
                verdicts.push((source.module_range.clone(), self.module(&import)));
                let mut targets =
                    source.path.last().and_then(|name| concerned(name)).unwrap_or_default();
                // A module's name may live on, as a package, without what the module held.
                let module = source
                    .module
                    .as_deref()
                    .and_then(|specifier| specifier.rsplit(['.', '/']).next());
                targets.extend(
                    module
                        .and_then(concerned)
                        .into_iter()
                        .flatten()
                        .filter(|target| matches!(target.change.kind, ChangeKind::ModuleGone(_))),
                );
                verdicts.push((source.path_range.clone(), self.import(&import, &targets)));
            }
            let mut broken: Vec<Range<usize>> = Vec::new();
            for reference in &file.outline.references {
                // In `a.b`, a lost `a` is all there is to say.
                let follows_broken =
                    broken.last().is_some_and(|range| reference.receiver.contains(&range.start));
                let targets = concerned(file.code(&reference.range))
                    .filter(|_| !follows_broken && !self.is_from_another_script(file, reference));
                let Some(verdict) =
                    targets.and_then(|targets| self.reference(file, reference, &targets))
                else {
                    continue;
                };
                if matches!(&verdict.1, UseStatus::Broken(breakage) if breakage.mismatch.is_none())
                {
                    broken.push(reference.range.clone());
                }
                verdicts.push((reference.range.clone(), Some(verdict)));
            }
            if file.dialect().modules == Modules::Cargo {
                let imports = (0..file.outline.definitions.len()).map(|index| file.symbol(index));
                verdicts
                    .extend(imports.filter_map(|import| self.lost_on_the_way(&import, concerned)));
            }
            verdicts.retain(|(_, verdict)| verdict.is_some());
            verdicts.sort_by_key(|(range, _)| range.start);
            verdicts.dedup_by_key(|(range, _)| range.start);
            let conditionals = LazyCell::new(|| Conditionals::of(file));
            uses.extend(verdicts.into_iter().filter_map(|(range, verdict)| {
                let (target, use_status) = verdict?;
                let use_status = match use_status {
                    _ if is_expected(file, &range) => UseStatus::Unsure,
                    UseStatus::Broken(_) if self.starts_path_of_crate(file, &range) => {
                        UseStatus::Unsure
                    }
                    UseStatus::Broken(breakage) => {
                        let doubt = self
                            .doubt_about(file, range.start, target)
                            .or(breakage.doubt)
                            .or_else(|| {
                                (conditionals.may_leave_out(file, range.start, &target.change))
                                    .then_some(Doubt::Conditional)
                            });
                        UseStatus::Broken(Breakage { doubt, ..breakage })
                    }
                    other => other,
                };
                Some(Use {
                    definition_change: Arc::clone(&target.change),
                    site: file.site(&range),
                    status: use_status,
                })
            }));
        }
        uses
    }

    /// Why the use at an offset may work although it looks broken.
    fn doubt_about(
        &self,
        file: &Arc<OutlinedFile>,
        at: usize,
        target: &SearchTarget,
    ) -> Option<Doubt> {
        if self.may_be_in_new_dependency(&target.change) {
            return Some(Doubt::NewDependency);
        }
        (self.has_unfollowed_definition(target)
            || was_for_tests_only(file, &target.change)
            || self.was_in_a_vendors_namespace(&target.change)
            || self.is_left_out_of_crate(file)
            || self.gains_wildcard(file, at, &target.change)
            || self.may_mean_static_import(file, at, &target.change)
            || self.may_mean_global_function(file, at, &target.change)
            || Self::may_mean_platform_name(file, at, &target.change)
            || self.may_mean_library_member(file, at, &target.change)
            || self.may_mean_inner_base(file, at, &target.change))
        .then_some(Doubt::Unfollowed)
    }

    /// Whether the change drops the `mod` that names a Rust file, so that it is no longer compiled.
    fn is_left_out_of_crate(&self, file: &OutlinedFile) -> bool {
        let declaration = format!("mod {};", module_name(file.path.as_str()));
        let count = |version: fn(&FileChange) -> Option<&Text>| {
            let is_above = |it: &&FileChange| file.path.as_str().starts_with(folder_of(&it.path));
            let texts = self.changed.iter().filter(is_above).filter_map(version);
            texts.filter(|text| text.as_str().contains(&declaration)).count()
        };
        file.dialect().modules == Modules::Cargo
            && count(|it| it.old.as_deref()) > count(|it| it.new.as_deref())
    }

    fn module(&self, import: &Symbol) -> UseVerdict<'a> {
        let file = &import.file;
        let source = import.definition().source.as_ref()?;
        let specifier = source.module.as_deref()?;
        let modules = || {
            self.targets
                .iter()
                .filter(|target| matches!(target.change.kind, ChangeKind::ModuleGone(_)))
        };
        // A Go file that moves into another module gets the same packages as dependencies.
        let own_move = modules().find(|target| target.change.site.path == file.path);
        let own_move = own_move.filter(|target| match file.dialect().modules {
            Modules::Go => false,
            Modules::Cargo => true,
            _ => folder_of(&target.change.old_path) != folder_of(&file.path),
        });
        let is_concerned =
            own_move.is_some() || modules().any(|target| specifier.contains(&target.change.name));
        // TypeScript takes the types of a data file from a declaration that any path fits.
        let is_declared =
            file.text.line(file.text.line_of(source.module_range.start)).contains("import type")
                && [".yaml", ".yml", ".toml", ".svg"].iter().any(|it| specifier.ends_with(it));
        if !is_concerned
            || is_declared
            || has_own_path(import)
            || self.after.module(file, specifier).is_some()
        {
            return None;
        }
        let was = self.before.module(&self.earlier(file), specifier)?;
        let gone = modules().find(|target| {
            target.change.old_path == was || folder_of(&target.change.old_path) == was.as_str()
        });
        let is_still_supplied = gone.is_some_and(|target| {
            let change = &target.change;
            let names_the_old_file = specifier.ends_with(change.old_path.file_name())
                && file.dialect().naming == Naming::Exports;
            (!specifier.starts_with('.') && self.has_become_a_dependency(change))
                || self.after.is_from_registry(folder_of(&file.path), specifier)
                || (file.dialect().modules == Modules::Go && self.after.has_folder(was.as_str()))
                || (file.dialect().modules == Modules::Python
                    && was_folder_of_tests(specifier, &was))
                || (!specifier.starts_with('.') && change.old_path.as_str().ends_with(".d.ts"))
                || self.gains_import_hook(change)
                || self.is_made_by_a_rule(change)
                || self.has_become_a_submodule(change)
                || self.gains_root_folders(change)
                || (!names_the_old_file && self.has_changed_language(change))
        });
        let now = match gone.map(|target| &target.change.kind) {
            Some(ChangeKind::ModuleGone(moved_to)) => moved_to.as_ref(),
            _ => Some(&was),
        };
        let fix =
            now.and_then(|now| self.respelled_import(import, &was, now)).into_iter().collect();
        let breakage = Breakage { fix, ..Breakage::default() };
        Some((
            gone.or(own_move)?,
            if is_still_supplied { UseStatus::Unsure } else { UseStatus::Broken(breakage) },
        ))
    }

    fn import(&self, import: &Symbol, targets: &[&'a SearchTarget]) -> UseVerdict<'a> {
        let name = import.definition().source.as_ref()?.path.last()?;
        if targets.is_empty()
            || names_a_namespace(import)
            || !matches!(self.after.import(import, name), Resolution::Missing)
        {
            return None;
        }
        let target = lost(targets, name, &self.before.import(import, name))?;
        if self.may_still_exist(target) || self.is_declared_type(import, &target.change) {
            return Some((target, UseStatus::Unsure));
        }
        // PHP looks for an imported class only when something uses it.
        let file = &import.file;
        let local = &import.definition().name;
        let is_use = |reference: &Reference| {
            file.code(&reference.range) == local
                || file.code(&reference.receiver).starts_with(local.as_str())
        };
        let is_harmless = file.dialect().has(LanguageFeature::LazyImports)
            && !file.outline.references.iter().any(is_use);
        let fix = self.renamed_import(import, &target.change).unwrap_or_default();
        let doubt = self.doubt_about_module(&target.change);
        Some((target, UseStatus::Broken(Breakage { mismatch: None, doubt, is_harmless, fix })))
    }

    /// The module or type that is lost in the middle of the path of a Rust import.
    fn lost_on_the_way(
        &self,
        import: &Symbol,
        concerned: impl Fn(&str) -> Option<Vec<&'a SearchTarget>>,
    ) -> Option<(Range<usize>, UseVerdict<'a>)> {
        let source = import.definition().source.as_ref()?;
        let (_, on_the_way) = source.path.split_last()?;
        on_the_way.iter().zip(1..).find_map(|(name, length)| {
            let targets = concerned(name)?;
            let now = self.after.start_of_import(import, length);
            let was = matches!(now, Resolution::Missing)
                .then(|| self.before.start_of_import(import, length))?;
            let target = lost(&targets, name, &was).filter(|it| !self.may_still_exist(it))?;
            let start =
                occurrences(import.file.code(&(0..source.path_range.start)), name).last()?;
            Some((
                start..start + name.len(),
                Some((target, UseStatus::Broken(Breakage::default()))),
            ))
        })
    }

    fn doubt_about_module(&self, change: &DefinitionChange) -> Option<Doubt> {
        let home = self.after.file(&change.site.path).filter(|_| change.class.is_none())?;
        module_catch_all::of(&home).map(|_| Doubt::CatchAll)
    }

    fn reference(
        &self,
        file: &Arc<OutlinedFile>,
        reference: &Reference,
        targets: &[&'a SearchTarget],
    ) -> UseVerdict<'a> {
        let name = file.code(&reference.range);
        match self.after.reference(file, reference, name) {
            Resolution::Found(values) => self.call(file, reference, &values, targets),
            Resolution::Untyped => self.by_name(file, reference, targets),
            Resolution::Unknown => None,
            Resolution::Missing => {
                let is_open = self.has_open_receiver(file, reference);
                let may_mean_another =
                    is_open || file.dialect().has(LanguageFeature::HiddenImports);
                let may_be_lost = targets.iter().any(|target| {
                    !matches!(target.change.kind, ChangeKind::Edited | ChangeKind::Reshaped)
                });
                let was = if may_be_lost {
                    self.before_the_change(file, reference)
                } else {
                    Resolution::Unknown
                };
                let targets = possible_causes(file, reference, targets);
                match lost(&targets, name, &was) {
                    Some(target)
                        if self.may_still_exist(target)
                            || means_something_else(file, reference, &target.change, &was)
                            || self.stands_beside_new_name(file, reference, &target.change)
                            || (may_mean_another && self.has_namesake(target))
                            || (reference.receiver.is_empty()
                                && (self.has_global_namesake(target)
                                    || self.is_declared_global(file, &target.change))) =>
                    {
                        Some((target, UseStatus::Unsure))
                    }
                    Some(target) => {
                        let fix = self
                            .renamed_reference(file, reference, &target.change)
                            .into_iter()
                            .collect();
                        // A bare name never reaches a module's catch-all.
                        let doubt = self
                            .doubt_about_module(&target.change)
                            .filter(|_| !reference.receiver.is_empty());
                        Some((
                            target,
                            UseStatus::Broken(Breakage { doubt, fix, ..Breakage::default() }),
                        ))
                    }
                    None => self.by_name(file, reference, &targets).filter(|_| is_open),
                }
            }
        }
    }

    /// Whether the change wrote both a C# type's old name and its new one into a file, which shows
    /// that a `using` supplies the old one.
    fn stands_beside_new_name(
        &self,
        file: &OutlinedFile,
        reference: &Reference,
        change: &DefinitionChange,
    ) -> bool {
        let ChangeKind::Renamed(new_name) = &change.kind else { return false };
        let line = file.text.line_of(reference.range.start);
        is_c_sharp(change.dialect)
            && change.was.kind.is_class()
            && self.change_of(file).is_some_and(|file_change| file_change.is_added(line))
            && occurrences(self.added_to(&file.path), new_name).next().is_some()
    }

    /// Whether only another script of an Astro component defines the name that a reference starts
    /// with. Those share no names, though they are parsed as one.
    fn is_from_another_script(&self, file: &Arc<OutlinedFile>, reference: &Reference) -> bool {
        let script_at = |file: &OutlinedFile, at| file.code(&(0..at)).matches("<script").count();
        let receiver = file.code(&reference.receiver).split('.').next();
        let name = receiver.filter(|name| !name.is_empty()).unwrap_or(file.code(&reference.range));
        Format::of(&file.path) == Format::Astro && {
            let versions = [Arc::clone(file), self.earlier(file)];
            let symbols = versions.iter().flat_map(|version| version.named(name));
            let homes: Vec<_> =
                symbols.map(|it| script_at(&it.file, it.definition().name_range.start)).collect();
            !homes.is_empty() && !homes.contains(&script_at(file, reference.range.start))
        }
    }

    /// Whether the reference is made on an object of a mixin or interface, which has members that
    /// its source does not show.
    fn has_open_receiver(&self, file: &Arc<OutlinedFile>, reference: &Reference) -> bool {
        let position = ScopePosition::at(file, reference.range.start);
        if reference.receiver.is_empty() {
            let is_method = !is_constant(file.code(&reference.range));
            let class = self.after.bounded(|| self.after.class_around(position));
            return is_method
                && file.dialect().has(LanguageFeature::BareCalls)
                && class.is_none_or(|class| class.kind() == DefinitionKind::Mixin);
        }
        let steps = chain::of_expression(file.code(&reference.receiver)).unwrap_or_default();
        let receiver = self.after.bounded(|| self.after.receiver(position, &steps));
        matches!(
            receiver.values(),
            [ResolvedValue::Instance(class)] if class.kind() == DefinitionKind::Mixin
        )
    }

    /// What a reference stood for, resolved in the old text of its file if it was there.
    pub(super) fn before_the_change(
        &self,
        file: &Arc<OutlinedFile>,
        reference: &Reference,
    ) -> Resolution {
        let name = file.code(&reference.range);
        match self.earlier_reference(file, reference) {
            Some((old, index)) => self.before.reference(&old, &old.outline.references[index], name),
            None => self.before.reference(file, reference, name),
        }
    }

    /// The old version of a changed file, and the index of the reference that stood there in this one's place.
    pub(super) fn earlier_reference(
        &self,
        file: &Arc<OutlinedFile>,
        reference: &Reference,
    ) -> Option<(Arc<OutlinedFile>, usize)> {
        let lines =
            old_lines(&self.change_of(file)?.hunks, file.text.line_of(reference.range.start));
        let old = self.earlier(file);
        let span = old.text.span(lines);
        let references = &old.outline.references;
        let first = references.partition_point(|candidate| candidate.range.start < span.start);
        let mut candidates =
            references[first..].iter().take_while(|candidate| candidate.range.start < span.end);
        let index = candidates.position(|candidate| {
            old.code(&candidate.range) == file.code(&reference.range)
                && old.code(&candidate.receiver) == file.code(&reference.receiver)
        })?;
        Some((old, first + index))
    }

    /// Whether the change wrote the line at an offset.
    pub(super) fn is_on_added_line(&self, file: &OutlinedFile, at: usize) -> bool {
        self.change_of(file).is_some_and(|edit| edit.is_added(file.text.line_of(at)))
    }

    /// What the change did to a file, if it touched it.
    pub(super) fn change_of(&self, file: &OutlinedFile) -> Option<&'a FileChange> {
        self.by_path.get(&file.path).copied()
    }

    /// The lines that the change added to a file, as one text.
    pub(super) fn added_to(&self, path: &RepoPath) -> &str {
        let all = || self.changed.iter().map(|file| (&file.path, file.added_text())).collect();
        self.added.get_or_init(all).get(path).map_or("", String::as_str)
    }

    /// A file's old version, or the file itself if it has none.
    fn earlier(&self, file: &Arc<OutlinedFile>) -> Arc<OutlinedFile> {
        let old =
            self.change_of(file).and_then(|file_change| self.before.file(old_path(file_change)));
        old.unwrap_or_else(|| Arc::clone(file))
    }
}

/// Whether code outside the tests seemed to use a definition of theirs, which then only stood in for
/// a library's.
fn was_for_tests_only(user: &OutlinedFile, change: &DefinitionChange) -> bool {
    change.dialect.naming == Naming::Namespaces
        && change.is_gone()
        && is_in_test_folder(&change.old_path)
        && !is_test(&user.path)
}

/// Whether a Python import seemed to name a plain folder among the tests. An installed package comes
/// before a folder with no `__init__.py`, and tests are often sorted by the libraries that they concern.
fn was_folder_of_tests(specifier: &str, was: &RepoPath) -> bool {
    was.file_name() == specifier && is_in_test_folder(was)
}

/// Whether an attribute, or an inline module around it, says where the file of a Rust `mod` is.
fn has_own_path(import: &Symbol) -> bool {
    let before = import.file.code(&(0..import.definition().range.start));
    let attributes = before.rsplit([';', '}']).next().unwrap_or_default();
    import.file.dialect().modules == Modules::Cargo
        && (import.definition().parent.is_some()
            || (attributes.contains("#[") && attributes.replace(' ', "").contains("path=")))
}

/// The lines of the old text that stood where this line of the new one stands.
fn old_lines(hunks: &[Hunk], line: usize) -> Range<usize> {
    match hunks[..hunks.partition_point(|hunk| hunk.new.start <= line)].last() {
        Some(hunk) if line < hunk.new.end => hunk.old.clone(),
        Some(hunk) => hunk.old.end + line - hunk.new.end..hunk.old.end + line - hunk.new.end + 1,
        None => line..line + 1,
    }
}

/// Whether the code allows for the failure, or a comment tells a type checker that it is meant.
fn is_expected(file: &OutlinedFile, range: &Range<usize>) -> bool {
    const ON_THE_LINE: &[&str] =
        &["type: ignore[call-arg", "type: ignore[attr-defined", "@phpstan-ignore"];
    const ABOVE: &[&str] = &["@ts-expect-error", "@ts-ignore", "@phpstan-ignore"];
    let line = file.text.line_of(range.start);
    let has = |line: usize, comments: &[&str]| {
        comments.iter().any(|comment| file.text.line(line).contains(comment))
    };
    // Elsewhere, a comment that names no error is more likely about another one.
    let tests_types = is_test(&file.path) || file.path.as_str().contains("typing");
    // PhpStorm's metadata is written as calls, and never runs.
    file.path.file_name() == ".phpstorm.meta.php"
        || (tests_types && file.text.line(line).trim_end().ends_with("# type: ignore"))
        || file.outline.is_excused(range)
        || has(line, ON_THE_LINE)
        || has(line.saturating_sub(1), ABOVE)
}

/// The targets that a lost reference may have meant. Several files may drop an import of one name,
/// so the file's own comes first. No import is a member of `self`.
fn possible_causes<'a>(
    file: &OutlinedFile,
    reference: &Reference,
    targets: &[&'a SearchTarget],
) -> Vec<&'a SearchTarget> {
    let is_import = |target: &SearchTarget| target.change.was.kind == DefinitionKind::Import;
    let is_member = file.dialect().modules == Modules::Python
        && file.dialect().own_object.contains(&file.code(&reference.receiver));
    let mut causes = targets.to_vec();
    causes.retain(|target| !(is_member && is_import(target)));
    causes.sort_by_key(|target| !is_import(target) || target.change.site.path != file.path);
    causes
}

/// The lost definition that a name stood for. It may be an import or export that led elsewhere.
fn lost<'a>(
    targets: &[&'a SearchTarget],
    name: &str,
    was: &Resolution,
) -> Option<&'a SearchTarget> {
    let is_target = |target: &&&SearchTarget| {
        was.values().iter().any(|value| match (value, &target.change.kind) {
            (ResolvedValue::Module(path), ChangeKind::ModuleGone(_)) => {
                *path == target.change.old_path
            }
            (_, ChangeKind::ModuleGone(moved_to)) => {
                moved_to.is_some()
                    && value
                        .symbol()
                        .is_some_and(|symbol| symbol.file.path == target.change.old_path)
            }
            _ => {
                target.change.is_gone()
                    && value.symbol().is_some_and(|symbol| target.change.is(symbol))
            }
        })
    };
    let is_link = |target: &&&SearchTarget| {
        let is_outside = |value: &ResolvedValue| {
            value.symbol().is_some_and(|symbol| symbol.kind() == DefinitionKind::Import)
        };
        let change = &target.change;
        change.is_gone()
            && change.name == name
            && !change.was.kind.is_scope()
            && !was.values().iter().all(is_outside)
    };
    let target = targets.iter().filter(is_target).max_by_key(|target| {
        (matches!(target.change.kind, ChangeKind::Renamed(_)), target.change.is_gone())
    });
    target.or_else(|| targets.iter().find(is_link)).copied()
}
