//! Reasons to believe that a name works although its definition is gone.

use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::{Symbol, occurrences};
use super::resolution::ScopePosition;
use super::scanning::{bare, is_in_comment};
use super::search::SearchTarget;
use super::uses::UseClassifier;
use base::text::Text;
use repo::FileChange;
use syntax::{DefinitionKind, LanguageFeature, Modules, Naming};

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

impl UseClassifier<'_> {
    pub(super) fn has_namesake(&self, quarry: &SearchTarget) -> bool {
        !self.namesakes(quarry).is_empty()
    }

    /// Whatever could still answer to the name after a dot.
    pub(super) fn namesakes(&self, quarry: &SearchTarget) -> Vec<Symbol> {
        let mut all = self.after.definitions(quarry.shift.dialect, &quarry.shift.name, &[]);
        all.retain(|it| {
            it.class_name().is_some()
                || !matches!(it.kind(), DefinitionKind::Variable | DefinitionKind::Import)
        });
        all.retain(|it| {
            it.kind() != DefinitionKind::Field
                || !quarry.shift.dialect.has(LanguageFeature::FieldsApart)
        });
        all
    }

    /// Whether something that cannot be seen may supply a lost name.
    pub(super) fn may_still_exist(&self, quarry: &SearchTarget) -> bool {
        *quarry.may_still_exist.get_or_init(|| {
            let shift = &quarry.shift;
            if matches!(shift.fate, ChangeKind::ModuleGone(_)) {
                return self.has_become_a_dependency(shift);
            }
            let was_conditional = self
                .before
                .file(&shift.old_path)
                .is_some_and(|old| old.outline.is_excused(&shift.was.name_range));
            was_conditional
                || self.may_come_from_a_header(shift)
                || self.gains_a_definer(shift)
                || self.has_become_a_dependency(shift)
                || self.changed.iter().any(|change| self.may_define(change, shift))
                || (shift.class.is_some() && self.may_be_inherited(quarry))
        })
    }

    /// C projects often carry their own version of what some systems lack, and later drop it. Only
    /// a change that renames a name, or drops uses of it too, shows that it was the project's own.
    fn may_come_from_a_header(&self, shift: &DefinitionChange) -> bool {
        let is_free = shift.dialect.has(LanguageFeature::SystemHeaders) && shift.class.is_none();
        let includes_more = || self.changed.iter().any(|it| it.added_text().contains("include <"));
        is_free
            && shift.fate == ChangeKind::Removed
            && (!self.after.has(&shift.site.path) || includes_more() || !self.has_lost_uses(shift))
    }

    fn gains_a_definer(&self, shift: &DefinitionChange) -> bool {
        let home = self.changed.iter().find(|it| it.path == shift.site.path);
        let added = home.map(FileChange::added_text).unwrap_or_default();
        let defines =
            |line: &str| {
                shift.dialect.definers.iter().any(|it| {
                    line.find(it).is_some_and(|at| !is_in_comment(&line.as_bytes()[..at]))
                })
            };
        let is_global = home
            .and_then(|it| it.new.as_ref())
            .is_some_and(|it| it.as_str().contains(&format!("global {}", shift.name)));
        shift.fate == ChangeKind::Removed && (is_global || added.lines().any(defines))
    }

    /// Whether a script or a declaration file defines the name for all files.
    pub(super) fn has_global_namesake(&self, quarry: &SearchTarget) -> bool {
        let shift = &quarry.shift;
        shift.dialect.naming == Naming::Exports
            && self.after.definitions(shift.dialect, &shift.name, &[]).iter().any(|it| {
                let is_module =
                    it.file.outline.definitions.iter().any(|it| it.kind >= DefinitionKind::Import);
                it.kind() < DefinitionKind::Import
                    && ((!is_module && !it.is_local())
                        || it.file.text.as_str().contains("declare global"))
            })
    }

    /// Whether the change brings the name in somewhere that no query understands: in a macro, a
    /// string, an assignment to some object, or code that does not parse.
    fn may_define(&self, change: &FileChange, shift: &DefinitionChange) -> bool {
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
                .max_by_key(|it| it.kind);
            let is_read = file.outline.references.iter().any(|it| it.range.contains(&at))
                || file
                    .outline
                    .definitions
                    .iter()
                    .any(|it| it.source.is_some() && it.range.contains(&at))
                || is_in_comment(&file.text.as_str().as_bytes()[..at]);
            match defined {
                _ if file.outline.errors.iter().any(|error| error.contains(&at)) => true,
                Some(key) if key.kind == DefinitionKind::Key => is_home || shift.class.is_some(),
                // A mixin can extend the class that includes it.
                Some(other) => {
                    shift.was.is_static
                        && other.parent.is_some_and(|it| {
                            file.outline.definitions[it].kind == DefinitionKind::Mixin
                        })
                }
                // Outside Rust's macros, a name that follows a word or a backtick is in a sentence.
                None => {
                    let before = &file.text.as_str()[..at];
                    let follows_word = before
                        .strip_suffix(' ')
                        .is_some_and(|it| it.ends_with(char::is_alphabetic));
                    let is_prose = (follows_word || before.ends_with('`'))
                        && shift.dialect.modules != Modules::Cargo;
                    is_home && !is_read && !is_prose
                }
            }
        })
    }

    /// A method may have overridden one of a library's, and a subclass may still have it.
    fn may_be_inherited(&self, quarry: &SearchTarget) -> bool {
        let shift = &quarry.shift;
        let is_heir = |member: &Symbol| {
            let class = self.after.bounded(|| {
                self.after.class_around(ScopePosition {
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
        let is_in_heir = self.namesakes(quarry).iter().any(|it| {
            it.class_name().is_some()
                && !it.kind().is_class()
                && (it.definition().is_static || !shift.was.is_static)
                && is_heir(it)
        });
        let has_outsider = self.classes_of(shift).any(|class| {
            class.kind() == DefinitionKind::Class && self.after.ancestry(&class).has_outsider
        });
        // A base that the class has only now may be what replaces the method.
        let bases = |class: Symbol| {
            class
                .definition()
                .bases
                .iter()
                .map(|it| class.file.code(it).to_owned())
                .collect::<Vec<_>>()
        };
        let old_home = self.before.file(&shift.old_path);
        let old_bases: Vec<_> = old_home
            .iter()
            .flat_map(|file| file.named(shift.class.as_deref().unwrap_or_default()))
            .flat_map(bases)
            .collect();
        let gains_base =
            self.classes_of(shift).flat_map(bases).any(|base| !old_bases.contains(&base));
        let old_body = &shift.old_text.as_str()[shift.was.range.clone()];
        let calls_up = shift
            .dialect
            .superclass
            .iter()
            .any(|word| occurrences(old_body, word).next().is_some());
        // Nobody renames an override, or drops calls to it when they remove it.
        let was_own = shift.was.is_private
            || matches!(shift.fate, ChangeKind::Renamed(_))
            || self.has_lost_uses(shift);
        is_in_heir
            || (has_outsider && !was_own)
            || (gains_base
                && self.classes_of(shift).any(|it| self.after.ancestry(&it).has_outsider))
            || (calls_up
                && self
                    .classes_of(shift)
                    .any(|it| it.kind() == DefinitionKind::Mixin || has_outsider))
    }

    pub(super) fn classes_of(&self, shift: &DefinitionChange) -> impl Iterator<Item = Symbol> {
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

    fn has_lost_uses(&self, shift: &DefinitionChange) -> bool {
        let count = |text: &str| occurrences(text, bare(&shift.name)).count();
        let total = |side: fn(&FileChange) -> Option<&Text>| {
            self.changed.iter().filter_map(side).map(|it| count(it.as_str())).sum::<usize>()
        };
        let own = count(&shift.old_text.as_str()[shift.was.range.clone()]);
        total(|it| it.old.as_deref()) > total(|it| it.new.as_deref()) + own
    }

    /// Whether its file is gone and a manifest gains a package that is named like it.
    pub(super) fn has_become_a_dependency(&self, shift: &DefinitionChange) -> bool {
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
