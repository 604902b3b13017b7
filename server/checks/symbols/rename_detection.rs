//! Tells a rename from a removal and an unrelated addition. A rename carries a fix, so a wrong
//! guess would change what the user's code means.

use std::collections::{BTreeSet, HashMap};

use super::comparison::DefinitionKey;
use super::file::{occurrences, qualified};
use super::versions::FileVersion;
use base::text::Text;
use repo::{FileChange, diff};
use syntax::Definition;

/// The indices of an outline's definitions, with overloads under one key.
type DefinitionsByKey = HashMap<DefinitionKey, Vec<usize>>;
/// Where a definition stands, and its code without its name.
type Shape = (DefinitionKey, String);

/// Pairs the definitions that a file lost with those that it gained.
pub struct RenameDetector<'a> {
    file: &'a FileChange,
    old: &'a FileVersion,
    new: &'a FileVersion,
    before: &'a DefinitionsByKey,
    removed: HashMap<Shape, Vec<usize>>,
    added: HashMap<Shape, Vec<usize>>,
}

impl<'a> RenameDetector<'a> {
    /// Groups the definitions that only one of the two versions has by their shape.
    pub fn new(
        file: &'a FileChange,
        (old, before): (&'a FileVersion, &'a DefinitionsByKey),
        (new, after): (&'a FileVersion, &DefinitionsByKey),
    ) -> Self {
        let only_in = |version: &FileVersion, own: &DefinitionsByKey, other: &DefinitionsByKey| {
            let mut by_shape = HashMap::<_, Vec<_>>::new();
            for (key, all) in own.iter().filter(|(key, _)| !other.contains_key(key)) {
                by_shape.entry(shape(version, key, all)).or_default().push(all[0]);
            }
            by_shape
        };
        Self {
            file,
            old,
            new,
            before,
            removed: only_in(old, before, after),
            added: only_in(new, after, before),
        }
    }

    /// The one new definition that is the old one under another name.
    pub fn of(&self, key: &DefinitionKey, was: &Definition) -> Option<&'a Definition> {
        let shape = shape(self.old, key, &self.before[key]);
        let same_shape = self.removed.get(&shape).map_or(0, Vec::len);
        let successor = match self.added.get(&shape).map(Vec::as_slice) {
            Some(&[only]) if same_shape == 1 => {
                Some(&self.new.outline.definitions[only]).filter(|successor| {
                    self.is_distinctive(was) || are_alike(&was.name, &successor.name)
                })
            }
            Some(_) => None,
            None => self.edited_successor(key, was),
        };
        let is_new = |successor: &Definition| {
            self.file.is_added(self.new.parsed.text.line_of(successor.name_range.start))
        };
        successor.filter(|successor| successor.kind == was.kind && is_new(successor))
    }

    /// Whether a definition has enough code to be recognised by. Two constants, enum members or
    /// empty classes can read alike and mean different things.
    fn is_distinctive(&self, definition: &Definition) -> bool {
        let text = &self.old.parsed.text;
        let code = &text.as_str()[definition.range.clone()];
        text.lines_of(&definition.range).len() > 2
            || code.contains("return ")
            || code.contains("=>")
    }

    /// The new sibling that takes the same calls and has kept three quarters of the old one's
    /// lines.
    fn edited_successor(&self, key: &DefinitionKey, was: &Definition) -> Option<&'a Definition> {
        let FileVersion { outline, parsed, .. } = self.new;
        let lines = self.old.parsed.text.lines_of(&was.range);
        let kept: Vec<_> = lines
            .clone()
            .filter_map(|line| diff::follow_line(&self.file.hunks, line).ok())
            .collect();
        let inside = parsed.text.code_near(*kept.get(kept.len() / 2)?)?.start;
        let is_new_sibling = |&scope: &usize| {
            let names = qualified(outline, &parsed.text, Some(scope));
            names.split_last().map(|split| split.1) == key.0.split_last().map(|split| split.1)
                && !self.before.contains_key(&(names, key.1))
        };
        let scope = outline.outwards(outline.scope_at(inside)).filter(is_new_sibling).last()?;
        let scope = &outline.definitions[scope];
        let mut namesakes =
            outline.named(&scope.name).iter().map(|&index| &outline.definitions[index]);
        // An export and what it exports share their code.
        let successor = namesakes.find(|namesake| {
            namesake.kind == was.kind && namesake.name_range == scope.name_range
        })?;
        let own = parsed.text.lines_of(&successor.range);
        let shared = kept.iter().filter(|line| own.contains(line)).count();
        (was.signature == successor.signature && shared * 4 >= lines.len().max(own.len()) * 3)
            .then_some(successor)
    }
}

fn shape(version: &FileVersion, (names, is_apart): &DefinitionKey, overloads: &[usize]) -> Shape {
    let parts = overloads.iter().map(|&index| {
        let Definition { name, range, .. } = &version.outline.definitions[index];
        let code = &version.parsed.text.as_str()[range.clone()];
        let names = occurrences(code, name).map(|at| (at..at + name.len(), ""));
        Text::new(code).edited(names).as_str().split_whitespace().collect::<String>()
    });
    ((names[..names.len() - 1].to_vec(), *is_apart), parts.collect())
}

/// Whether one name is the other with words added, or in another style.
fn are_alike(a: &str, b: &str) -> bool {
    let words = |name: &str| {
        let is_camel = name.contains(char::is_lowercase);
        let spaced = name.chars().flat_map(|c| {
            (is_camel && c.is_uppercase()).then_some('_').into_iter().chain(c.to_lowercase())
        });
        spaced
            .collect::<String>()
            .split('_')
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect::<BTreeSet<_>>()
    };
    let (a, b) = (words(a), words(b));
    let is_negated =
        a.symmetric_difference(&b).any(|word| matches!(word.as_str(), "no" | "not" | "non"));
    (a.is_subset(&b) || b.is_subset(&a)) && !is_negated
}
