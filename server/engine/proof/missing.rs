//! What a failure says is missing, and whether the change is what supplies or needs it.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::outcome::Failure;
use base::text::pattern;
use repo::FileChange;

/// How languages say that a module is not there. The group is its name.
static NO_MODULE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:No module named|Cannot find (?:module|package)|cannot load such file --|Can't locate|Failed to (?:resolve import|load url)|Could not open input file:) ['"]?([^\s'"]+)"#,
    )
});
/// How they say that a name is not there. Whichever group matches is the name.
static NO_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?:has no (?:attribute|exported member)|cannot import name|export named|unexpected keyword argument|unknown keyword:|named parameter|KeyError:|uninitialized constant|undefined (?:local variable or )?(?:method|function|subroutine|reference to)|implicit declaration of function|(?:Class|Interface|Property)|no such (?:option|command):?|unrecognized arguments:|can't open file|undefined:|unknown field|no field or method|symbol: +\w+|unresolved import|cannot find \w+|no (?:method|field|variant|function)(?: or associated item)?(?: named)?) +['"`‘:$&]?([\w./:\\-]+)"#,
        r#"|([\w$]+)'?\)? is not (?:defined|a function|a constructor)"#,
        r"|([\w./-]+): (?:No such file|(?:command )?not found)",
    ))
});
/// How they say that a call does not fit a function's parameters.
static MISFIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"positional arguments?|unexpected keyword argument|wrong number of arguments|(?:too many|not enough|Too few) arguments|takes (?:exactly |at most |at least )?\d+ arguments?",
    )
});
static UNDEFINED: LazyLock<Regex> = LazyLock::new(|| pattern(r"NameError|ReferenceError"));

/// The words of a change's own code, which is not that of its tests.
pub struct ChangedWords<'a> {
    /// Those on its added lines, and in the names of its new files.
    added: HashSet<&'a str>,
    /// Those that its files had before.
    earlier: HashSet<&'a str>,
}

impl<'a> ChangedWords<'a> {
    /// The words of these changed files.
    pub fn of(files: &'a [FileChange]) -> Self {
        let mut own = Self { added: HashSet::new(), earlier: HashSet::new() };
        for file in files.iter().filter(|file| !checks::is_test(&file.path)) {
            own.earlier.extend(file.old.iter().flat_map(|old| words(old.as_str())));
            let Some(new) = &file.new else { continue };
            let lines = file.hunks.iter().flat_map(|hunk| hunk.new.clone());
            own.added.extend(lines.flat_map(|line| words(new.line(line))));
            if file.old.is_none() {
                // A new file counts by its name, which the code that uses it may have had before.
                own.added.extend(words(file.path.as_str()));
                words(file.path.file_name()).take(1).for_each(|stem| _ = own.earlier.remove(stem));
            }
        }
        own
    }

    /// Whether the base's failure is for want of something that the change adds.
    pub fn supply(&self, on_base: &Failure, on_change: &Failure) -> bool {
        let is_new = |word: &str| self.added.contains(word) && !self.earlier.contains(word);
        on_base.lines_not_in(on_change).iter().any(|line| {
            MISFIT.is_match(line) || missing_in(line).any(|name| words(name).any(is_new))
        })
    }

    /// The name that a failure misses, if that is the test's own mistake: the changed code does not
    /// use it, or the test does without defining it.
    pub fn mistake_of_test<'b>(&self, failure: &'b Failure, test: &str) -> Option<&'b str> {
        failure.text.lines().find_map(|line| {
            let name = missing_in(line).last()?;
            let is_in_test = has_words(test, name);
            let is_used = words(name).all(|word| self.added.contains(word));
            (is_in_test && (!is_used || UNDEFINED.is_match(line)) && !line.contains("KeyError"))
                .then_some(name)
        })
    }
}

/// The module that a failure misses, if it misses one.
pub fn missing_module(failure: &Failure) -> Option<&str> {
    Some(NO_MODULE.captures(&failure.text)?.get(1)?.as_str())
}

/// Whether the failure is that of a call which does not fit a function named in `code`.
pub fn is_misfit_in(failure: &Failure, code: &str) -> bool {
    let names_it = |line: &str| {
        let called = line.split_once("()").and_then(|(before, _)| words(before).last());
        called.is_some_and(|name| has_words(code, name))
    };
    failure.text.lines().any(|line| MISFIT.is_match(line) && names_it(line))
}

/// Whether `text` has each word of `name`.
pub fn has_words(text: &str, name: &str) -> bool {
    words(name).all(|word| words(text).any(|own| own == word))
}

fn missing_in(line: &str) -> impl Iterator<Item = &str> {
    let found = NO_MODULE.captures_iter(line).chain(NO_NAME.captures_iter(line));
    found.filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.as_str()))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_names_what_is_missing() {
        for (line, expected) in [
            ("AttributeError: module 'cart' has no attribute 'mean'", "mean"),
            ("ImportError: cannot import name 'mean' from 'cart' (cart.py)", "mean"),
            ("ModuleNotFoundError: No module named 'shop.mean'", "shop.mean"),
            ("NameError: name 'mean' is not defined", "mean"),
            ("TypeError: total() got an unexpected keyword argument 'mean'", "mean"),
            ("TypeError: cart.mean is not a function", "mean"),
            ("TypeError: (0 , _cart.mean) is not a function", "mean"),
            ("Error: Cannot find module '../mean'", "../mean"),
            (
                "SyntaxError: The requested module './a' does not provide an export named 'mean'",
                "mean",
            ),
            ("undefined method `mean' for Cart:Module (NoMethodError)", "mean"),
            ("Error: Call to undefined function mean()", "mean"),
            ("./a_test.go:5:2: undefined: Mean", "Mean"),
            ("c.Mean undefined (type Cart has no field or method Mean)", "Mean"),
            ("error[E0425]: cannot find function `mean` in crate `cart`", "mean"),
            ("error[E0599]: no method named `mean` found for struct `Cart`", "mean"),
            ("  symbol:   method mean(int)", "mean"),
            ("bash: mean.sh: No such file or directory", "mean.sh"),
            ("KeyError: 'mean'", "mean"),
        ] {
            assert_eq!(missing_in(line).last(), Some(expected), "{line}");
        }
        assert_eq!(missing_in("AssertionError: the item was not found").next(), None);
    }
}
