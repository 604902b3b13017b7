//! The further names under which a file offers or uses a definition: imports, variables and
//! subclasses.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::file::{OutlinedFile, module_name};
use syntax::{Definition, DefinitionKind, Naming, chain};

/// An alias is a name or two; anything longer is a computation.
const LONGEST_ALIAS: usize = 100;

/// One file's aliases, by the name that each stands for.
pub struct Aliases(HashMap<String, Vec<Alias>>);

/// A name that stands for another.
pub struct Alias {
    /// The name, as references spell it.
    pub name: String,
    /// What other files must spell to use it, if they can.
    pub word: Option<String>,
    /// How it comes to stand for the other.
    pub link: Link,
}

/// How an alias stands for a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// It imports that name, or the module of that name.
    Import,
    /// It is set to that name.
    Value,
    /// It is a subclass with no constructor of its own, so it is called with its base's arguments.
    Subclass,
}

impl Aliases {
    /// Collects the aliases of a file.
    pub fn of(file: &Arc<OutlinedFile>) -> Self {
        let definitions = &file.outline.definitions;
        let mut has_constructor = vec![false; definitions.len()];
        let constructors = definitions.iter().filter(|it| it.kind == DefinitionKind::Constructor);
        constructors.filter_map(|it| it.parent).for_each(|class| has_constructor[class] = true);
        let mut aliases = HashMap::<_, Vec<_>>::new();
        for (index, definition) in definitions.iter().enumerate() {
            if matches!(definition.name.as_str(), "" | "*") {
                continue;
            }
            for (original, link) in originals(file, definition) {
                if link != Link::Subclass || !has_constructor[index] {
                    let alias =
                        Alias { name: definition.name.clone(), word: word(file, index), link };
                    aliases.entry(original.to_owned()).or_default().push(alias);
                }
            }
        }
        Self(aliases)
    }

    /// The aliases that stand for a name.
    pub fn for_name(&self, name: &str) -> &[Alias] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }
}

fn originals<'a>(file: &'a OutlinedFile, definition: &'a Definition) -> Vec<(&'a str, Link)> {
    if let Some(source) = &definition.source {
        let name = match (source.path.last().map(String::as_str), &source.module) {
            (None | Some("default"), Some(module)) => Some(module_name(module)),
            (name, _) => name,
        };
        return Vec::from_iter(name.map(|name| (name, Link::Import)));
    }
    let last_name = |range: &Range<usize>| {
        let steps = (range.len() <= LONGEST_ALIAS).then(|| chain::of_type(file.code(range)))??;
        steps.last().filter(|last| !last.is_called).map(|last| last.name)
    };
    let value = definition.value.iter().filter_map(last_name).map(|name| (name, Link::Value));
    value
        .chain(definition.bases.iter().filter_map(last_name).map(|name| (name, Link::Subclass)))
        .collect()
}

fn word(file: &OutlinedFile, index: usize) -> Option<String> {
    let definition = &file.outline.definitions[index];
    let is_shared = match file.dialect().naming {
        Naming::Exports => definition.kind == DefinitionKind::Export,
        Naming::Files => definition.parent.is_none(),
        _ => definition.kind.is_scope() && !file.outline.is_local(index),
    };
    match definition.name.as_str() {
        "default" | "=" => Some(module_name(file.path.as_str()).to_owned()),
        name => is_shared.then(|| name.to_owned()),
    }
}
