//! Tells a rename from a removal and an unrelated addition. A rename carries a fix, so a wrong
//! guess would change what the user's code means.

use std::collections::{BTreeSet, HashMap};

use super::comparison::DefinitionKey;
use super::file::{occurrences, qualified};
use super::versions::FileVersion;
use base::text::Text;
use repo::{FileChange, diff};
use syntax::Definition;

type Identities = HashMap<DefinitionKey, Vec<usize>>;
/// Where a definition stands, and its code without its name.
type Shape = (DefinitionKey, String);

pub struct RenameDetector<'a> {
    file: &'a FileChange,
    old: &'a FileVersion,
    new: &'a FileVersion,
    before: &'a Identities,
    removed: HashMap<Shape, Vec<usize>>,
    added: HashMap<Shape, Vec<usize>>,
}

impl<'a> RenameDetector<'a> {
    pub fn new(
        file: &'a FileChange,
        (old, before): (&'a FileVersion, &'a Identities),
        (new, after): (&'a FileVersion, &Identities),
    ) -> Self {
        let only_in = |side: &FileVersion, own: &Identities, other: &Identities| {
            let mut by_shape = HashMap::<_, Vec<_>>::new();
            for (identity, all) in own.iter().filter(|(it, _)| !other.contains_key(it)) {
                by_shape.entry(shape(side, identity, all)).or_default().push(all[0]);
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
    pub fn of(&self, identity: &DefinitionKey, was: &Definition) -> Option<&'a Definition> {
        let shape = shape(self.old, identity, &self.before[identity]);
        let twins = self.removed.get(&shape).map_or(0, Vec::len);
        let heir = match self.added.get(&shape).map(Vec::as_slice) {
            Some(&[only]) if twins == 1 => Some(&self.new.outline.definitions[only])
                .filter(|heir| self.is_telling(was) || are_alike(&was.name, &heir.name)),
            Some(_) => None,
            None => self.edited_heir(identity, was),
        };
        let is_new = |heir: &Definition| {
            self.file.is_added(self.new.parsed.text.line_of(heir.name_range.start))
        };
        heir.filter(|heir| heir.kind == was.kind && is_new(heir))
    }

    /// Two constants, enum members or empty classes can read alike and mean different things.
    fn is_telling(&self, definition: &Definition) -> bool {
        let text = &self.old.parsed.text;
        let code = &text.as_str()[definition.range.clone()];
        text.lines_of(&definition.range).len() > 2
            || code.contains("return ")
            || code.contains("=>")
    }

    /// The new sibling that takes the same calls and has kept three quarters of the old one's lines.
    fn edited_heir(&self, identity: &DefinitionKey, was: &Definition) -> Option<&'a Definition> {
        let FileVersion { outline, parsed, .. } = self.new;
        let lines = self.old.parsed.text.lines_of(&was.range);
        let kept: Vec<_> =
            lines.clone().filter_map(|it| diff::follow_line(&self.file.hunks, it).ok()).collect();
        let inside = parsed.text.code_near(*kept.get(kept.len() / 2)?)?.start;
        let is_new_sibling = |&scope: &usize| {
            let names = qualified(outline, &parsed.text, Some(scope));
            names.split_last().map(|it| it.1) == identity.0.split_last().map(|it| it.1)
                && !self.before.contains_key(&(names, identity.1))
        };
        let scope = outline.outwards(outline.scope_at(inside)).filter(is_new_sibling).last()?;
        let scope = &outline.definitions[scope];
        let mut namesakes = outline.named(&scope.name).iter().map(|&it| &outline.definitions[it]);
        // An export and what it exports share their code.
        let heir = namesakes.find(|it| it.kind == was.kind && it.name_range == scope.name_range)?;
        let own = parsed.text.lines_of(&heir.range);
        let shared = kept.iter().filter(|line| own.contains(line)).count();
        (was.signature == heir.signature && shared * 4 >= lines.len().max(own.len()) * 3)
            .then_some(heir)
    }
}

fn shape(side: &FileVersion, (names, is_apart): &DefinitionKey, overloads: &[usize]) -> Shape {
    let parts = overloads.iter().map(|&index| {
        let Definition { name, range, .. } = &side.outline.definitions[index];
        let code = &side.parsed.text.as_str()[range.clone()];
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
            .filter(|it| !it.is_empty())
            .map(str::to_owned)
            .collect::<BTreeSet<_>>()
    };
    let (a, b) = (words(a), words(b));
    let is_negated =
        a.symmetric_difference(&b).any(|word| matches!(word.as_str(), "no" | "not" | "non"));
    (a.is_subset(&b) || b.is_subset(&a)) && !is_negated
}
