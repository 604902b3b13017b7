//! The names in the code that a finding is about, which tell what else bears on it.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::unspaced;
use base::finding::Finding;
use base::text::pattern;
use checks::symbols::is_distinctive;
use syntax::Language;

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\p{L}_]\w*"));
/// A shorter name is in too much unrelated code.
const SHORTEST_NAME: usize = 3;
/// These are in nearly all code.
const KEYWORDS: [&str; 12] = [
    "self", "this", "super", "return", "function", "while", "for", "None", "null", "True", "False",
    "not",
];

/// The names that a finding's words and lines hold.
pub struct FindingNames(pub BTreeSet<String>);

impl FindingNames {
    /// Takes what is written like a name from its title, its messages and the lines that it flags.
    pub fn of(finding: &Finding) -> Self {
        let mut texts = vec![finding.title.as_str(), &finding.message];
        texts.extend(finding.related.iter().map(|related| related.message.as_str()));
        // In a language without spaces, a name touches the words around it.
        let freed: Vec<_> = texts.iter().copied().map(unspaced::removed_from).collect();
        texts.extend(freed.iter().map(AsRef::as_ref));
        let sites = finding.sites().filter(|site| !site.is_whole_file());
        texts.extend(sites.map(|site| &site.text.as_str()[site.text.span(site.lines())]));
        let dialect = Language::of(&finding.site.path).map(|language| language.dialect);
        let names = texts.into_iter().flat_map(code_names).map(|(_, name)| name);
        let names = names.filter(|name| dialect.is_none_or(|dialect| !dialect.is_built_in(name)));
        Self(names.map(str::to_owned).collect())
    }

    /// How many of the names a text holds.
    pub fn count_in(&self, text: &str) -> usize {
        words(text).filter(|word| self.0.contains(*word)).collect::<HashSet<_>>().len()
    }
}

/// The words of a text, as a program would spell them.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    WORD.find_iter(text).map(|word| word.as_str())
}

/// The words that are written like names, with their offsets: those that are called, are members,
/// are in backticks or have several parts.
pub fn code_names(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let names = WORD.find_iter(text).filter(|word| {
        let (before, name, after) = (&text[..word.start()], word.as_str(), &text[word.end()..]);
        let is_marked = before.ends_with(['.', '`'])
            || before.ends_with("::")
            || before.ends_with("->")
            || after.starts_with('(');
        name.len() >= SHORTEST_NAME
            && !KEYWORDS.contains(&name)
            && (is_marked || name.starts_with('_') || is_distinctive(name))
    });
    names.map(|word| (word.start(), word.as_str()))
}
