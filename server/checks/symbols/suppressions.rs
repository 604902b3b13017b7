//! Reasons to believe that a name works although its definition is gone.

use std::sync::LazyLock;

use regex::Regex;

use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::{OutlinedFile, Symbol, folder_of, module_name, occurrences};
use super::resolution::ScopePosition;
use super::scanning::{bare, is_in_comment};
use super::search::SearchTarget;
use super::uses::UseClassifier;
use base::path::RepoPath;
use base::text::{Text, pattern};
use repo::FileChange;
use syntax::{Definition, DefinitionKind, LanguageFeature, Modules, Naming, Reference};

/// The starts of the names of files that show a project's exports to need no import.
const AUTOMATIC_IMPORTS: &[&str] = &["nuxt.config.", "auto-imports.d."];

/// A comment that lists a script's globals.
static GLOBALS: LazyLock<Regex> = LazyLock::new(|| pattern(r"/\*\s*globals?\s"));

impl UseClassifier<'_> {
    /// Whether anything could still answer to the target's name after a dot.
    pub(super) fn has_namesake(&self, target: &SearchTarget) -> bool {
        !self.namesakes(target).is_empty()
    }

    /// Whatever could still answer to the name after a dot.
    pub(super) fn namesakes(&self, target: &SearchTarget) -> Vec<Symbol> {
        let mut all = self.after.definitions(target.change.dialect, &target.change.name, &[]);
        all.retain(|symbol| {
            symbol.class_name().is_some()
                || !matches!(symbol.kind(), DefinitionKind::Variable | DefinitionKind::Import)
        });
        all.retain(|symbol| {
            symbol.kind() != DefinitionKind::Field
                || !target.change.dialect.has(LanguageFeature::FieldsApart)
        });
        all
    }

    /// Whether something that cannot be seen may supply a lost name.
    pub(super) fn may_still_exist(&self, target: &SearchTarget) -> bool {
        *target.may_still_exist.get_or_init(|| {
            let change = &target.change;
            if self.is_made_by_a_rule(change) || self.has_become_a_submodule(change) {
                return true;
            } else if matches!(change.kind, ChangeKind::ModuleGone(_)) {
                return self.has_become_a_dependency(change)
                    || self.has_changed_language(change)
                    || self.gains_import_hook(change);
            }
            let was_conditional = self
                .before
                .file(&change.old_path)
                .is_some_and(|old| old.outline.is_excused(&change.was.name_range));
            let value = change.was.value.clone().map(|range| &change.old_text.as_str()[range]);
            let was_alias_of_global =
                value.and_then(|code| code.strip_prefix("::")) == Some(&change.name);
            was_conditional
                || was_alias_of_global
                || self.may_come_from_a_header(change)
                || self.may_come_from_a_library(change)
                || self.is_defined_elsewhere_in_ruby(change)
                || was_abstract(change)
                || was_objective_c(change)
                || self.is_defined_by_a_call(change)
                || wrapped_a_global(change)
                || self.may_be_a_new_package(change)
                || self.is_a_new_crate(change)
                || self.may_come_from_a_module(target)
                || self.is_declared_with_a_macro(change)
                || has_become_a_snippet(change)
                || self.gains_a_definer(change)
                || self.has_moved_into_a_block(change)
                || self.has_changed_language(change)
                || self.has_become_a_dependency(change)
                || self.changed.iter().any(|file_change| self.may_define(file_change, change))
                || (change.class.is_some() && self.may_be_inherited(target))
        })
    }

    /// Whether its file is gone, and a makefile beside or above it has a recipe for that file.
    pub(super) fn is_made_by_a_rule(&self, change: &DefinitionChange) -> bool {
        let name = change.old_path.file_name();
        let has_recipe = |text: &Text| {
            let mut pairs = text.lines().zip(text.lines().skip(1));
            pairs.any(|(rule, recipe)| {
                let targets = rule.split_once(':').map_or("", |(targets, _)| targets);
                !rule.starts_with('\t')
                    && recipe.starts_with('\t')
                    && targets.split([' ', '/']).any(|it| it == name)
            })
        };
        let is_above =
            |makefile: &&RepoPath| change.old_path.as_str().starts_with(folder_of(makefile));
        !self.after.has(&change.old_path)
            && (self.after.with_stem("makefile").iter().filter(is_above))
                .any(|makefile| self.after.text(makefile).is_some_and(|text| has_recipe(&text)))
    }

    /// Whether the change gives TypeScript `rootDirs`, by which another folder may supply a module.
    pub(super) fn gains_root_folders(&self, change: &DefinitionChange) -> bool {
        let mut settings = self.changed.iter().filter(|file| file.path.extension() == "json");
        change.dialect.modules == Modules::Node
            && settings.any(|file| self.added_to(&file.path).contains("\"rootDirs\""))
    }

    /// Whether a system header may supply a removed name. C projects often carry their own version
    /// of what some systems lack, and later drop it. Only a change that renames a name, or drops
    /// uses of it too, shows that it was the project's own.
    fn may_come_from_a_header(&self, change: &DefinitionChange) -> bool {
        let is_free = change.dialect.has(LanguageFeature::SystemHeaders)
            && (change.class.is_none()
                || (!self.after.has(&change.site.path)
                    && self.classes_of(change).next().is_none()));
        let includes_more = || {
            self.changed
                .iter()
                .any(|file_change| self.added_to(&file_change.path).contains("include <"))
        };
        is_free
            && change.kind == ChangeKind::Removed
            && (!self.after.has(&change.site.path)
                || includes_more()
                || was_macro_for_some_systems(change)
                || !self.has_lost_uses(change))
    }

    /// Whether a `using` may bring in a library's namesake of a removed C# type. That shows in a type
    /// which only some builds had, or in new uses of it.
    fn may_come_from_a_library(&self, change: &DefinitionChange) -> bool {
        let is_type = change.dialect.has(LanguageFeature::HiddenImports)
            && !change.dialect.has(LanguageFeature::SystemHeaders)
            && change.was.kind.is_class();
        let above = &change.old_text.as_str()[..change.was.range.start];
        is_type
            && change.kind == ChangeKind::Removed
            && (above.matches("#if").count() > above.matches("#endif").count()
                || self.references_to(change).any(|(file, reference)| {
                    let line = file.text.line_of(reference.range.start);
                    self.change_of(file).is_some_and(|file_change| file_change.is_added(line))
                }))
    }

    /// Whether C code declares the name with a macro after it, as in `int count WEAK = 0`, which
    /// the grammar takes for a use.
    fn is_declared_with_a_macro(&self, change: &DefinitionChange) -> bool {
        let is_declaration = |text: &str, at: usize| {
            let before = text[..at].trim_end_matches([' ', '\t', '*']);
            let after = text[at + change.name.len()..].trim_start_matches([' ', '\t']);
            let word = after.split(|c: char| !c.is_alphanumeric() && c != '_').next();
            let is_macro = word.is_some_and(|word| {
                word.starts_with("__") || (word.contains('_') && !word.contains(char::is_lowercase))
            });
            let line = before.rsplit('\n').next().unwrap_or_default();
            is_macro && line.ends_with(char::is_alphanumeric) && !line.contains(['#', '"', '/'])
        };
        change.dialect.has(LanguageFeature::SystemHeaders)
            && change.was.kind <= DefinitionKind::Constant
            && change.name.contains(char::is_lowercase)
            && self.after.searched().iter().any(|file| {
                let text = file.text.as_str();
                occurrences(text, &change.name).any(|at| is_declaration(text, at))
            })
    }

    /// Whether a Ruby module has a constant that a class lost. Any file can include it in a base.
    fn may_come_from_a_module(&self, target: &SearchTarget) -> bool {
        let change = &target.change;
        let is_in_module = |symbol: &Symbol| {
            let parent = symbol.definition().parent.map(|parent| symbol.file.symbol(parent));
            parent.is_some_and(|parent| parent.kind() == DefinitionKind::Mixin)
        };
        change.dialect.has(LanguageFeature::BareCalls)
            && change.was.kind == DefinitionKind::Constant
            && self.classes_of(change).any(|class| self.after.ancestry(&class).has_external_base)
            && self.namesakes(target).iter().any(is_in_module)
    }

    /// Whether TypeScript imports only a type, which a declaration file beside the module has.
    pub(super) fn is_declared_type(&self, import: &Symbol, change: &DefinitionChange) -> bool {
        let (file, local) = (&import.file, &import.definition().name);
        let stem = change.old_path.file_name().split('.').next().unwrap_or_default();
        let declares_type = |symbol: &Symbol| {
            let before = symbol.file.code(&(0..symbol.definition().name_range.start));
            symbol.file.path.file_name().starts_with(&format!("{stem}.d."))
                && (symbol.kind().is_class() || before.trim_end().ends_with("type"))
        };
        let is_value = |reference: &Reference| {
            let before = file.code(&(0..reference.range.start)).trim_end();
            file.code(&reference.receiver) == local
                || (file.code(&reference.range) == local
                    && (reference.call.is_some()
                        || ["instanceof", "extends", "(", "="]
                            .iter()
                            .any(|it| before.ends_with(it))))
        };
        !file.language.has(LanguageFeature::FewerArguments)
            && self.after.definitions(change.dialect, &change.name, &[]).iter().any(declares_type)
            && !file.outline.references.iter().any(is_value)
    }

    /// Whether a Python package above a lost module begins to supply modules that are no files.
    pub(super) fn gains_import_hook(&self, change: &DefinitionChange) -> bool {
        self.changed.iter().any(|file| {
            let package = file.path.as_str().trim_end_matches(".py").trim_end_matches("/__init__");
            change.old_path.as_str().starts_with(&format!("{package}/"))
                && ["sys.modules[", "sys.meta_path"]
                    .iter()
                    .any(|hook| self.added_to(&file.path).contains(hook))
        })
    }

    /// Whether the name is now defined in a block that does not confine it: as a Ruby constant, or
    /// with JavaScript's `var`.
    fn has_moved_into_a_block(&self, change: &DefinitionChange) -> bool {
        let is_unconfined = |symbol: Symbol| {
            let (outline, definition) = (&symbol.file.outline, symbol.definition());
            let mut scopes = outline.outwards(definition.parent).map(|it| &outline.definitions[it]);
            let before = symbol.file.code(&(0..definition.name_range.start));
            let is_constant = change.dialect.has(LanguageFeature::BareCalls)
                && symbol.kind() == DefinitionKind::Constant;
            let is_in_if = |scope: &Definition| symbol.file.code(&scope.range).starts_with('{');
            definition.parent.is_some()
                && scopes.all(|scope| {
                    scope.name.is_empty()
                        && (is_constant || (before.ends_with("var ") && is_in_if(scope)))
                })
        };
        let home = self.after.file(&change.site.path).filter(|_| change.was.parent.is_none());
        home.is_some_and(|home| home.named(&change.name).any(is_unconfined))
    }

    /// Whether the change adds PHP's `define` of the name, which holds everywhere once it has run.
    fn is_defined_by_a_call(&self, change: &DefinitionChange) -> bool {
        let calls = ['\'', '"'].map(|quote| format!("define({quote}{}{quote}", change.name));
        change.dialect.has(LanguageFeature::LazyImports)
            && self
                .changed
                .iter()
                .any(|file| calls.iter().any(|it| self.added_to(&file.path).contains(it)))
    }

    fn gains_a_definer(&self, change: &DefinitionChange) -> bool {
        let added = self.added_to(&change.site.path);
        let defines = |line: &str| {
            change.dialect.definers.iter().any(|definer| {
                line.find(definer).is_some_and(|at| !is_in_comment(&line.as_bytes()[..at]))
            })
        };
        let is_global = self.after.file(&change.site.path).is_some_and(|home| {
            home.named(&change.name).any(|symbol| {
                let line = home.text.line(home.text.line_of(symbol.definition().name_range.start));
                line.trim_start().starts_with("global ")
            })
        });
        change.kind == ChangeKind::Removed && (is_global || added.lines().any(defines))
    }

    /// Whether the change moves a definition or module into another language that its users can call.
    pub(super) fn has_changed_language(&self, change: &DefinitionChange) -> bool {
        let module = module_name(change.old_path.as_str());
        self.changed.iter().any(|file| {
            let is_companion = change.dialect.companions.contains(&file.path.extension().as_str());
            let is_namesake = || module_name(file.path.as_str()).eq_ignore_ascii_case(module);
            match &file.new {
                Some(_) if !is_companion || file.path == change.old_path => false,
                Some(_) if matches!(change.kind, ChangeKind::ModuleGone(_)) => {
                    is_namesake()
                        && (file.old.is_none() || file.renamed_from.is_some())
                        && (change.dialect.naming != Naming::Exports
                            || folder_of(&file.path) == folder_of(&change.old_path))
                }
                Some(text) if is_namesake() => {
                    occurrences(text.as_str(), bare(&change.name)).count() > 0
                }
                Some(_) => {
                    change.dialect.has_namespaces()
                        && occurrences(self.added_to(&file.path), bare(&change.name)).count() > 0
                }
                None => false,
            }
        })
    }

    /// Whether a script, a declaration file or a framework's automatic imports define the name for
    /// all files.
    pub(super) fn has_global_namesake(&self, target: &SearchTarget) -> bool {
        let change = &target.change;
        change.dialect.naming == Naming::Exports
            && self.after.definitions(change.dialect, &change.name, &[]).iter().any(|symbol| {
                let is_module = symbol
                    .file
                    .outline
                    .definitions
                    .iter()
                    .any(|other| other.kind >= DefinitionKind::Import);
                if symbol.kind() == DefinitionKind::Export {
                    let mut signs = AUTOMATIC_IMPORTS.iter();
                    return signs.any(|name| {
                        self.after
                            .with_stem(name)
                            .iter()
                            .any(|path| path.file_name().starts_with(name))
                    });
                }
                symbol.kind() < DefinitionKind::Import
                    && ((!is_module && !symbol.is_local() && !symbol.file.is_component())
                        || symbol.file.text.as_str().contains("declare global"))
            })
    }

    /// Whether the change makes a JavaScript name a global, or tells a linter that it is one.
    pub(super) fn is_declared_global(
        &self,
        file: &OutlinedFile,
        change: &DefinitionChange,
    ) -> bool {
        let has_name = |line: &&str| occurrences(line, &change.name).next().is_some();
        let declares = |changed: &FileChange| {
            let name = changed.path.file_name();
            let is_settings = ["eslint", "jshint", "biome"].iter().any(|it| name.contains(it))
                && changed.new.as_ref().is_some_and(|text| text.as_str().contains("globals"));
            let mut lines = self.added_to(&changed.path).lines().filter(has_name);
            lines.any(|line| is_settings || (changed.path == file.path && GLOBALS.is_match(line)))
        };
        // Outside a module and strict mode, an assignment makes a global.
        let is_assigned = || {
            let is_strict = |line: &str| {
                line.starts_with("import ")
                    || line.starts_with("export ")
                    || line.contains("use strict")
            };
            let assigns =
                |line: &str| line.trim_start().starts_with(&format!("{} = ", change.name));
            matches!(file.path.extension().as_str(), "js" | "cjs")
                && !file.text.lines().any(is_strict)
                && self.added_to(&file.path).lines().any(assigns)
        };
        change.dialect.modules == Modules::Node
            && (self.changed.iter().any(declares) || is_assigned())
    }

    /// Whether the change brings the name in somewhere that no query understands: in a macro, a
    /// string, an assignment to some object, or code that does not parse.
    fn may_define(&self, file_change: &FileChange, change: &DefinitionChange) -> bool {
        let name = bare(&change.name);
        if !self.added_to(&file_change.path).contains(name) {
            return false;
        }
        let mentions = file_change.new.iter().flat_map(|text| {
            occurrences(text.as_str(), name).map(move |at| (at, text.line_of(at)))
        });
        let mut mentions = mentions.filter(|(_, line)| file_change.is_added(*line)).peekable();
        let Some(file) = mentions
            .peek()
            .and_then(|_| self.after.file(&file_change.path))
            .filter(|file| file.dialect() == change.dialect)
        else {
            return false;
        };
        let is_home = file_change.path == change.site.path;
        mentions.any(|(at, _)| {
            let defined = file
                .outline
                .definitions
                .iter()
                .filter(|definition| definition.name_range.contains(&at))
                .max_by_key(|definition| definition.kind);
            let is_read =
                file.outline.references.iter().any(|reference| reference.range.contains(&at))
                    || file.outline.definitions.iter().any(|definition| {
                        definition.source.is_some() && definition.range.contains(&at)
                    })
                    || is_in_comment(&file.text.as_str().as_bytes()[..at]);
            match defined {
                _ if file.outline.errors.iter().any(|error| error.contains(&at)) => true,
                Some(key) if key.kind == DefinitionKind::Key => is_home || change.class.is_some(),
                // A mixin can extend the class that includes it.
                Some(other) => {
                    change.was.is_static
                        && other.parent.is_some_and(|parent| {
                            file.outline.definitions[parent].kind == DefinitionKind::Mixin
                        })
                }
                // Outside Rust's macros, a name that follows a word or a backtick is in a sentence.
                None => {
                    let before = &file.text.as_str()[..at];
                    let follows_word = before
                        .strip_suffix(' ')
                        .is_some_and(|rest| rest.ends_with(char::is_alphabetic));
                    let is_prose = (follows_word || before.ends_with('`'))
                        && change.dialect.modules != Modules::Cargo;
                    is_home && !is_read && !is_prose
                }
            }
        })
    }

    /// Whether a lost method may still be there through inheritance: it may have overridden one of
    /// a library's, and a subclass may still have it.
    fn may_be_inherited(&self, target: &SearchTarget) -> bool {
        let change = &target.change;
        let is_subclass = |member: &Symbol| {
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
                    .any(|ancestor| Some(&ancestor.definition().name) == change.class.as_ref())
            })
        };
        let is_in_subclass = self.namesakes(target).iter().any(|member| {
            member.class_name().is_some()
                && !member.kind().is_class()
                && (member.definition().is_static || !change.was.is_static)
                && is_subclass(member)
        });
        let has_external_base = self.classes_of(change).any(|class| {
            class.kind() == DefinitionKind::Class && self.after.ancestry(&class).has_external_base
        });
        // A base that the class has only now may be what replaces the method.
        let bases = |class: Symbol| {
            class
                .definition()
                .bases
                .iter()
                .map(|range| class.file.code(range).to_owned())
                .collect::<Vec<_>>()
        };
        let old_home = self.before.file(&change.old_path);
        let old_bases: Vec<_> = old_home
            .iter()
            .flat_map(|file| file.named(change.class.as_deref().unwrap_or_default()))
            .flat_map(bases)
            .collect();
        let gains_base =
            self.classes_of(change).flat_map(bases).any(|base| !old_bases.contains(&base));
        let old_body = &change.old_text.as_str()[change.was.range.clone()];
        let calls_up = change
            .dialect
            .superclass
            .iter()
            .any(|word| occurrences(old_body, word).next().is_some());
        // Nobody renames an override, or drops calls to it when they remove it.
        let was_own = change.was.is_private
            || matches!(change.kind, ChangeKind::Renamed(_))
            || self.has_lost_uses(change);
        let was_for_all = change.dialect.has(LanguageFeature::BareCalls)
            && change.class.as_deref() == Some("Object");
        is_in_subclass
            || (was_for_all && self.has_namesake(target))
            || (has_external_base && !was_own)
            || (gains_base
                && self
                    .classes_of(change)
                    .any(|class| self.after.ancestry(&class).has_external_base))
            || (calls_up
                && self
                    .classes_of(change)
                    .any(|class| class.kind() == DefinitionKind::Mixin || has_external_base))
    }

    /// The new definitions of a member's class: those in its own file, if that has any.
    pub(super) fn classes_of(&self, change: &DefinitionChange) -> impl Iterator<Item = Symbol> {
        let home = Vec::from_iter(self.after.file(&change.site.path));
        let classes = self.after.definitions(
            change.dialect,
            change.class.as_deref().unwrap_or_default(),
            &home,
        );
        let is_at_home = classes.iter().any(|class| class.file.path == change.site.path);
        classes.into_iter().filter(move |class| {
            class.kind().is_class() && (!is_at_home || class.file.path == change.site.path)
        })
    }

    /// Whether the change drops uses of the name too, which shows that it is meant to be gone.
    pub(super) fn has_lost_uses(&self, change: &DefinitionChange) -> bool {
        let count = |text: &str| occurrences(text, bare(&change.name)).count();
        let total = |version: fn(&FileChange) -> Option<&Text>| {
            self.changed.iter().filter_map(version).map(|text| count(text.as_str())).sum::<usize>()
        };
        let own = count(&change.old_text.as_str()[change.was.range.clone()]);
        total(|file| file.old.as_deref()) > total(|file| file.new.as_deref()) + own
    }
}

/// Whether a C macro was named like a function, and stood under an `#if` other than a header's guard.
fn was_macro_for_some_systems(change: &DefinitionChange) -> bool {
    let (above, rest) = change.old_text.as_str().split_at(change.was.range.start);
    let count = |word: &str| {
        let directives = above.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
        directives.filter(|directive| directive.trim_start().starts_with(word)).count()
    };
    let guards = usize::from(change.old_path.extension().starts_with('h'));
    rest.starts_with('#')
        && !change.name.contains(char::is_uppercase)
        && count("if") > count("endif") + guards
}

/// Whether it stood in an Objective-C declaration, which shares `.h` with C and is misread as C++.
fn was_objective_c(change: &DefinitionChange) -> bool {
    let text = change.old_text.as_str();
    let above = &text[..change.was.name_range.start];
    let opening = ["@interface", "@protocol"].iter().filter_map(|word| above.rfind(word)).max();
    change.dialect.has(LanguageFeature::SystemHeaders)
        && opening > above.rfind("@end")
        && text[above.len()..].contains("\n@end")
}

/// Whether a PHP method had no body, so that each class which used it has it from elsewhere.
fn was_abstract(change: &DefinitionChange) -> bool {
    let heading = &change.old_text.as_str()[change.was.range.start..change.was.name_range.start];
    change.dialect.has(LanguageFeature::LazyImports)
        && change.kind == ChangeKind::Removed
        && change.was.kind.is_function()
        && occurrences(heading, "abstract").next().is_some()
}

/// Whether a PHP function called the global one of its name, to which its callers now fall back.
fn wrapped_a_global(change: &DefinitionChange) -> bool {
    let body = &change.old_text.as_str()[change.was.range.clone()];
    let is_global = |at: usize| {
        body[..at].strip_suffix('\\').is_some_and(|before| !before.ends_with(char::is_alphanumeric))
    };
    change.dialect.has(LanguageFeature::LazyImports)
        && change.class.is_none()
        && occurrences(body, &change.name).any(is_global)
}

/// Whether the markup of a Svelte component now defines what its script did.
fn has_become_a_snippet(change: &DefinitionChange) -> bool {
    let text = change.site.text.as_str();
    occurrences(text, &change.name).any(|at| text[..at].trim_end().ends_with("{#snippet"))
}
