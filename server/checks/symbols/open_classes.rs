//! Signs that a removed Ruby definition was only one of several. Any file may open a class again.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::{OutlinedFile, module_name, occurrences};
use super::uses::UseClassifier;
use base::text::pattern;
use syntax::{DefinitionKind, LanguageFeature};

/// Words in the paths of Ruby files that add to the classes of others.
const PATCHES: &[&str] =
    &["compat", "ext", "extensions", "initializers", "monkey", "monkeypatch", "patch", "patches"];
/// Methods that every class has, or has once a test library is loaded.
const COMMON_METHODS: &str = "allocate ancestors any_instance class class_eval const_get expects freeze include inspect instance_method instance_methods method name new nil? prepend public_send respond_to? send should should_receive stub stubs to_s";

/// Ruby's `require` of a gem, with its name.
static REQUIRE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\brequire[ (]+["'](\w+)["']"#));
/// The start of a line that may define methods by name, as `private_attr_reader :name` does.
static ACCESSOR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s*\w*(?:attr|accessor|reader|property)\w*[ (]+:"));

impl UseClassifier<'_> {
    /// Whether a Ruby definition that is gone has another, in a gem or in a form that is not resolved.
    pub(super) fn is_defined_elsewhere_in_ruby(&self, change: &DefinitionChange) -> bool {
        change.dialect.has(LanguageFeature::BareCalls)
            && (was_reopened(change)
                || self.was_in_module_of_gem(change)
                || self.is_used_beyond_its_methods(change)
                || self.is_defined_by_its_path(change)
                || self.has_become_an_accessor(change)
                || self.is_made_by_autoloader(change))
    }

    /// Whether a class's file gives way to a folder of its name, for which Zeitwerk makes a module.
    fn is_made_by_autoloader(&self, change: &DefinitionChange) -> bool {
        let folder = change.old_path.as_str().trim_end_matches(".rb");
        let opens_it = |file: &Arc<OutlinedFile>| {
            file.path.as_str().starts_with(&format!("{folder}/"))
                && self.added_to(&file.path).contains(&format!("{}::", change.name))
        };
        change.was.kind.is_class()
            && had_file_of_its_name(change)
            && !self.after.has(&change.old_path)
            && self.after.searched().iter().any(opens_it)
    }

    /// Whether a definition was in the module of a gem that the project requires, and only added to the
    /// gem's class or stood in for the gem where it is not loaded.
    fn was_in_module_of_gem(&self, change: &DefinitionChange) -> bool {
        let Some(old) = self.before.file(&change.old_path) else { return false };
        let around = old.outline.outwards(old.outline.scope_at(change.was.name_range.start));
        let module = around.last().map(|scope| old.outline.definitions[scope].name.to_lowercase());
        let requires_gem = |file: &Arc<OutlinedFile>| {
            let mut gems = REQUIRE.captures_iter(file.text.as_str());
            gems.any(|found| {
                let gem = &found[1];
                module.as_ref() == Some(&gem.replace('_', ""))
                    && self.before.module(&old, gem).is_none()
                    && !change.old_path.as_str().contains(&format!("lib/{gem}"))
            })
        };
        let is_plain_class = change.was.kind.is_class() && change.was.bases.is_empty();
        let was_in_else = old.code(&(0..change.was.range.start)).lines().any(|line| line == "else");
        ((is_plain_class || was_in_else) && requires_gem(&old))
            || (is_plain_class && self.after.searched().iter().any(requires_gem))
    }

    /// Whether code calls a method on a removed top-level class that it never had, so a gem has the rest.
    fn is_used_beyond_its_methods(&self, change: &DefinitionChange) -> bool {
        let (was, body) = (&change.was, &change.old_text.as_str()[change.was.range.clone()]);
        let lacks = |method: &str| occurrences(body, method).next().is_none();
        let has_no_other_source = was.parent.is_none() && was.bases.is_empty() && !was.is_dynamic;
        change.kind == ChangeKind::Removed
            && was.kind == DefinitionKind::Class
            && has_no_other_source
            && lacks("method_missing")
            && !had_file_of_its_name(change)
            && self.after.searched().iter().any(|file| {
                let calls = file.outline.references.iter();
                calls.filter(|it| file.code(&it.receiver) == change.name).any(|call| {
                    let method = file.code(&call.range);
                    !COMMON_METHODS.split(' ').any(|common| common == method) && lacks(method)
                }) || (lacks("initialize")
                    && file.text.as_str().contains(&format!("{}.new(", change.name)))
            })
    }

    /// Whether the change defines a nested class or module by its path, as in `module Shop::Cart`.
    fn is_defined_by_its_path(&self, change: &DefinitionChange) -> bool {
        let old = self.before.file(&change.old_path).filter(|_| change.was.kind.is_class());
        let Some(old) = old else { return false };
        let mut around = old.outline.outwards(old.outline.scope_at(change.was.name_range.start));
        let Some(outer) = around.nth(1) else { return false };
        let path = format!("{}::{}", old.outline.definitions[outer].name, change.name);
        let defines = |line: &str| {
            let mut words = line.split_whitespace();
            matches!(words.next(), Some("class" | "module")) && words.next() == Some(&path)
        };
        self.changed.iter().any(|file| self.added_to(&file.path).lines().any(defines))
    }

    /// Whether a lost method's file still hands its name to something that makes accessors.
    fn has_become_an_accessor(&self, change: &DefinitionChange) -> bool {
        let symbol = format!(":{}", change.name);
        let is_outlined = self
            .after
            .file(&change.site.path)
            .is_some_and(|home| home.named(&change.name).next().is_some());
        change.was.kind.is_function()
            && !is_outlined
            && change
                .site
                .text
                .lines()
                .filter(|line| ACCESSOR.is_match(line))
                .any(|line| line.split([' ', ',', '(', ')']).any(|word| word == symbol))
    }
}

/// Whether a Ruby class or module was only opened again, to add to one that is defined elsewhere.
fn was_reopened(change: &DefinitionChange) -> bool {
    let heading = change.old_text.line(change.old_text.line_of(change.was.name_range.start));
    let is_in_others_module = heading.contains("::") && !had_file_of_its_name(change);
    let root = heading.split_whitespace().nth(1).and_then(|path| path.split("::").next());
    let is_of_another_project = change.was.kind == DefinitionKind::Mixin
        && is_in_others_module
        && root.is_some_and(|root| {
            !change.old_path.as_str().replace('_', "").contains(&root.to_lowercase())
        });
    let mut words = change.old_path.as_str().split(['/', '_', '.']);
    let looks_like_a_patch = change.was.kind == DefinitionKind::Class
        && change.was.bases.is_empty()
        && (is_in_others_module || words.any(|word| PATCHES.contains(&word)));
    change.was.parent.is_none()
        && (looks_like_a_patch || is_of_another_project || was_used_above(change))
}

/// Whether an unindented line, which runs as the file loads, used a Ruby constant above its definition.
fn was_used_above(change: &DefinitionChange) -> bool {
    let above = &change.old_text.as_str()[..change.was.range.start];
    let mut statements = above.lines().filter(|line| line.starts_with(char::is_alphabetic));
    statements.any(|line| {
        let code = line.split(['#', '"', '\'']).next().unwrap_or_default();
        occurrences(code, &change.name).any(|at| {
            let after = &code[at + change.name.len()..];
            !code[..at].ends_with(':') && (after.starts_with('.') || after.starts_with("::"))
        })
    })
}

/// Whether a class was in a file named after it, as `ShoppingCart` in `shopping_cart.rb`.
fn had_file_of_its_name(change: &DefinitionChange) -> bool {
    module_name(change.old_path.as_str()).replace('_', "").eq_ignore_ascii_case(&change.name)
}
