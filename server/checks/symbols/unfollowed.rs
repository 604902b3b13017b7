//! Definitions that the new code still has, where the resolver does not follow: in macros, in code
//! that a grammar misreads, and in what is mixed into a class from outside.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::{OutlinedFile, Symbol, module_name, occurrences};
use super::new_sources::PLAIN_BASES;
use super::resolution::ScopePosition;
use super::scanning::scan;
use super::search::SearchTarget;
use super::uses::UseClassifier;
use base::text::Text;
use syntax::{DefinitionKind, Dialect, LanguageFeature, Modules};

/// The extensions of files whose code is only an example.
const PROSE: &[&str] = &["", "adoc", "html", "markdown", "md", "mdx", "rdoc", "rst", "txt"];
/// No declaration has more than this before its name on one line.
const LONGEST_START: usize = 200;
/// Words after which a name and a bracket are a call, and no declaration.
const BEFORE_CALLS: &str = "and as assert await case co_await co_return co_yield delete do else in is new not or return throw when";

/// What stands before the name in a declaration that starts with a keyword.
static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?:\w+(?:\([\w: ]+\))? +)*(?:fn|struct|enum|trait|type|const|static(?: ref| mut)?|class|interface|record) +",
        r"def +(?:self\.)?",
        r#"(?:\w+\.)?(?:define_\w+|alias_method|const_set|stub_const|\w+_(?:class|model))[( ]+[:'"](?:\w+::)*"#,
    ];
    Regex::new(&format!(r"^\s*(?:{})$", forms.join("|"))).expect("it is valid")
});
/// What stands before the name in a declaration that starts with a type.
static TYPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:[A-Za-z_](?:\w|::)*(?:<[^()]*>)?[*&?\[\]]*\s+)+[*&]*$")
        .expect("it is valid")
});
/// What stands before an argument of a C or Rust macro that is used outside any function.
static MACRO: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:[A-Z][A-Z0-9_]+\(|\w+! *[({])(?:[^()]*[ ,*])?$").expect("it is valid")
});
/// A Ruby line that mixes modules in, with what stands before that word.
static MIXING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([^#]*?)\b(?:include|prepend|extend)\b").expect("it is valid"));

impl UseClassifier<'_> {
    /// Whether a use that looks broken may mean a definition that the resolver does not follow.
    pub(super) fn has_unfollowed_definition(&self, target: &SearchTarget) -> bool {
        *target.has_unfollowed_definition.get_or_init(|| {
            let change = &target.change;
            let mut files = self.after.searched().iter();
            match change.kind {
                ChangeKind::ModuleGone(_) => false,
                _ if self.gains_source(change) => true,
                _ if files.any(|file| self.has_unread_definition(file, change)) => true,
                _ if self.is_defined_natively(change) => true,
                _ if change.is_gone() && self.has_moved_to_unread_file(change) => true,
                _ if change.is_gone() && self.is_given_to_a_class_method(change) => true,
                _ if change.is_gone() && self.has_moved_behind_a_glob(change) => true,
                // Ruby's modules lend their classes too.
                _ if change.class.is_none() => {
                    change.is_gone()
                        && change.dialect.has(LanguageFeature::BareCalls)
                        && self.may_be_mixed_in(target)
                }
                _ if change.is_gone() => {
                    self.may_be_mixed_in(target) || self.extends_library(change)
                }
                _ => self.has_overload_in_library(change),
            }
        })
    }

    /// The new texts of all files in the wanted dialects that hold a word.
    pub(super) fn texts_with(
        &self,
        word: &str,
        is_wanted: impl Fn(&Dialect) -> bool,
    ) -> Vec<Arc<Text>> {
        let hits = scan(self.after.cache, is_wanted, &[word], &[]);
        let paths = hits.ok().and_then(|mut hits| hits.remove(word)).unwrap_or_default();
        self.after.texts(&paths).into_iter().flatten().collect()
    }

    /// Whether the change adds the definition's first line to a file of no known language, such as
    /// Ruby in a `.thor` file.
    fn has_moved_to_unread_file(&self, change: &DefinitionChange) -> bool {
        let heading = change.old_text.line(change.old_text.line_of(change.was.name_range.start));
        change.was.kind.is_scope()
            && self.changed.iter().any(|file| {
                !PROSE.contains(&file.path.extension().as_str())
                    && self.added_to(&file.path).lines().any(|it| it.trim() == heading.trim())
                    && self.after.file(&file.path).is_none()
            })
    }

    /// Whether a Rust item moves into a module of which some file imports everything. Such an import
    /// may stand in a macro, or pass the name on to other modules.
    fn has_moved_behind_a_glob(&self, change: &DefinitionChange) -> bool {
        if change.dialect.modules != Modules::Cargo || change.class.is_some() {
            return false;
        }
        let is_new_home = |moved: &Symbol| {
            let line = moved.file.text.line_of(moved.definition().name_range.start);
            moved.kind() == change.was.kind
                && moved.kind() != DefinitionKind::Import
                && self.change_of(&moved.file).is_some_and(|edit| edit.is_added(line))
        };
        let moved = self.after.definitions(change.dialect, &change.name, &[]);
        moved.iter().filter(|it| is_new_home(it)).any(|moved| {
            let module = module_name(moved.file.path.as_str());
            let glob = format!("{module}::*");
            self.texts_with(module, |dialect| dialect == change.dialect)
                .iter()
                .any(|text| text.as_str().contains(&glob))
        })
    }

    /// Whether the change hands a lost Ruby method's name to one of the project's own class methods,
    /// as in `setting :name`, in a file that defines methods by name.
    fn is_given_to_a_class_method(&self, change: &DefinitionChange) -> bool {
        let symbol = format!(":{}", change.name);
        let gives_it = |line: &str| line.split_whitespace().nth(1) == Some(&symbol);
        let defines_methods = |text: &Arc<Text>| {
            ["define_method", "class_eval"].iter().any(|word| text.as_str().contains(word))
        };
        change.dialect.has(LanguageFeature::BareCalls)
            && self.changed.iter().any(|file| {
                self.added_to(&file.path).lines().any(gives_it)
                    && file.new.as_ref().is_some_and(defines_methods)
            })
    }

    /// Whether a file has what reads like a definition of the name, and is none in its outline.
    fn has_unread_definition(&self, file: &Arc<OutlinedFile>, change: &DefinitionChange) -> bool {
        let (dialect, text, name) = (change.dialect, file.text.as_str(), change.word());
        let has_overloads = dialect.has(LanguageFeature::Overloads);
        let is_c = dialect.has(LanguageFeature::SystemHeaders);
        let can_hide = is_c
            || dialect.modules == Modules::Cargo
            || dialect.has(LanguageFeature::BareCalls)
            || (has_overloads && !file.outline.errors.is_empty());
        // Many classes have a member with a name of one word.
        let is_related = |class: &str| {
            change.has_distinctive_name() || occurrences(text, class).next().is_some()
        };
        let is_definition = |at: usize| {
            let line = file.text.line_of(at);
            let before = &text[file.text.span(line..line + 1).start..at];
            let after = text[at + name.len()..].trim_start();
            let is_call = || {
                let mut words = before.split_whitespace();
                words.any(|word| BEFORE_CALLS.split(' ').any(|known| known == word))
            };
            let is_outlined = || {
                file.named(name).any(|symbol| {
                    symbol.definition().name_range.contains(&at)
                        && symbol.kind() >= DefinitionKind::Constant
                })
            };
            let is_new = || self.change_of(file).is_some_and(|it| it.is_added(line));
            before.len() <= LONGEST_START
                && ((has_overloads
                    && after.starts_with('(')
                    && TYPE.is_match(before)
                    && !is_call())
                    || (change.is_gone() && !is_c && KEYWORD.is_match(before))
                    || (change.is_gone() && MACRO.is_match(before) && is_new()))
                && !is_outlined()
        };
        file.dialect() == dialect
            && can_hide
            && occurrences(text, name).any(is_definition)
            && change.class.as_deref().is_none_or(is_related)
    }

    /// Whether a lost member's namesake may reach its class without being among its bases.
    fn may_be_mixed_in(&self, target: &SearchTarget) -> bool {
        let change = &target.change;
        let class = change.class.as_deref().unwrap_or_default();
        let namesakes = self.namesakes(target);
        let holders =
            namesakes.iter().filter_map(|it| Some(it.file.symbol(it.definition().parent?)));
        let holders: Vec<_> = holders.filter(|holder| holder.definition().name != class).collect();
        let mut mixins = holders.iter().filter(|holder| holder.kind() == DefinitionKind::Mixin);
        match change.dialect.modules {
            // A trait's own methods serve all that implement it, and `Deref` lends another type's.
            Modules::Cargo => {
                let home = change.site.text.as_str();
                let has_trait = |name: &str| {
                    let mut headings =
                        home.lines().filter(|line| line.trim_start().starts_with("impl"));
                    headings.any(|line| {
                        [name, class].iter().all(|word| occurrences(line, word).next().is_some())
                    })
                };
                let is_implemented = |mixin: &Symbol| {
                    let name = &mixin.definition().name;
                    let implements_it = |line: &str| {
                        line.split_once(" for ").is_some_and(|(heading, owner)| {
                            occurrences(heading, name).next().is_some()
                                && (owner.starts_with('T') || owner.starts_with(class))
                        })
                    };
                    has_trait(name) || mixin.file.text.lines().any(implements_it)
                };
                change.was.kind.is_function()
                    && (mixins.any(is_implemented)
                        || (["Deref", "Iterator"].into_iter().any(has_trait)
                            && change.kind == ChangeKind::Removed
                            && !self.has_lost_uses(change)))
            }
            _ => {
                change.dialect.has(LanguageFeature::BareCalls)
                    && mixins.any(|module| {
                        self.gains_method(module, change)
                            || self.is_mixed_in_elsewhere(module, change)
                    })
            }
        }
    }

    /// Whether the change moves a Ruby method from the top level, or from one module, into this one.
    /// Modules reach their users in more ways than can be followed.
    fn gains_method(&self, module: &Symbol, change: &DefinitionChange) -> bool {
        let heading = format!("def {}", change.name);
        !change.was.is_static
            && self.classes_of(change).all(|class| class.kind() == DefinitionKind::Mixin)
            && occurrences(self.added_to(&module.file.path), &heading).next().is_some()
    }

    /// Whether some file mixes a Ruby module into whatever it names, into every object, or into a
    /// class that the changed one may inherit from.
    fn is_mixed_in_elsewhere(&self, module: &Symbol, change: &DefinitionChange) -> bool {
        let name = module.definition().name.as_str();
        let mut ancestors = Vec::new();
        for class in self.classes_of(change).flat_map(|class| self.after.ancestry(&class).classes) {
            let bases = class.definition().bases.iter().map(|base| class.file.code(base));
            ancestors.extend(bases.filter_map(|base| base.rsplit("::").next()).map(str::to_owned));
            ancestors.push(class.definition().name.clone());
        }
        let reopens_ancestor = |line: &str| {
            let mut words = line.split_whitespace();
            matches!(words.next(), Some("class" | "module"))
                && (words.next().and_then(|path| path.rsplit("::").next()))
                    .is_some_and(|name| ancestors.iter().any(|ancestor| ancestor == name))
        };
        let mixes_it_in = |text: &str| {
            let lines = text.lines().filter(|line| occurrences(line, name).next().is_some());
            lines.filter_map(|line| MIXING.captures(line)).any(|found| {
                let is_in_class_body = !found[1].is_empty() && found[1].trim().is_empty();
                !is_in_class_body
                    || text.contains("class_eval")
                    || text.lines().any(reopens_ancestor)
            })
        };
        self.texts_with(name, |dialect| dialect == change.dialect)
            .iter()
            .any(|text| mixes_it_in(text.as_str()))
    }

    /// Whether an interface or trait that lost a method extends a library's, which may have it.
    fn extends_library(&self, change: &DefinitionChange) -> bool {
        let may_have_it = |base: &str| match base.rsplit(['.', ':']).next().unwrap_or(base) {
            "IDisposable" => change.name == "Dispose",
            "Closeable" | "AutoCloseable" => change.name == "close",
            name => !PLAIN_BASES.split(' ').any(|plain| plain == name) && !name.starts_with('\''),
        };
        let extends = |class: Symbol| {
            class.kind() == DefinitionKind::Mixin
                && class.definition().bases.iter().any(|base| may_have_it(class.file.code(base)))
                && self.after.ancestry(&class).has_external_base
        };
        (change.dialect.has(LanguageFeature::Overloads) || change.dialect.modules == Modules::Cargo)
            && change.kind == ChangeKind::Removed
            && self.classes_of(change).any(extends)
            && !self.has_lost_uses(change)
    }

    /// Whether a use is in a class whose base, from a library, may have a method of the same short
    /// name as the class around it or, in Ruby, as the top level of another file.
    pub(super) fn may_mean_inner_base(
        &self,
        file: &Arc<OutlinedFile>,
        at: usize,
        change: &DefinitionChange,
    ) -> bool {
        let is_inner_with_base = |class: Symbol| {
            // Any class may include a Ruby module.
            let is_mixin = change.class.is_none() && class.kind() == DefinitionKind::Mixin;
            Some(&class.definition().name) != change.class.as_ref()
                && (is_mixin || self.after.ancestry(&class).has_external_base)
        };
        let is_outer = match change.class {
            Some(_) => {
                change.dialect.has(LanguageFeature::Overloads) && file.path == change.site.path
            }
            None => change.dialect.has(LanguageFeature::BareCalls) && file.path != change.site.path,
        };
        is_outer
            && change.was.kind == DefinitionKind::Function
            && !change.has_distinctive_name()
            && !file.code(&(0..at)).ends_with(['.', '>', ':'])
            && (self.after.bounded(|| self.after.class_around(ScopePosition::at(file, at))))
                .is_some_and(is_inner_with_base)
    }

    /// Whether a base from outside the repository has a method of this name, as a call of it shows.
    fn has_overload_in_library(&self, change: &DefinitionChange) -> bool {
        let calls_up =
            |word: &&str| change.site.text.as_str().contains(&format!("{word}.{}(", change.name));
        change.dialect.has(LanguageFeature::Overloads)
            && change.dialect.superclass.iter().any(calls_up)
            && self.classes_of(change).any(|class| self.after.ancestry(&class).has_external_base)
    }
}
