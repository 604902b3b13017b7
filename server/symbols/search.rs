//! Picks the files worth parsing: those that hold a name under study, or an alias of one.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use regex::bytes::{Regex, RegexBuilder};

use super::file::{File, module_name};
use super::shifts::{Fate, Shift};
use super::world::{Shelf, World};
use crate::base::path::RepoPath;
use crate::services::syntax::{Definition, Dialect, Kind, Language, Naming, chain};

/// Each further round follows one more renaming re-export or subclass.
const MOST_ROUNDS: usize = 3;
/// A name in more files than this is followed only where its class or module is named too.
const MANY_FILES: usize = 30;
const MANY_FILES_IF_DISTINCTIVE: usize = 150;
const MOST_FILES_PER_NAME: usize = 300;
/// An alias is a name or two; anything longer is a computation.
const LONGEST_ALIAS: usize = 100;

/// A shift and the names under which it may be used.
pub struct Quarry {
    pub shift: Arc<Shift>,
    /// As references spell them.
    pub names: BTreeSet<String>,
    /// Those that another file can use, which are searched for.
    words: BTreeSet<String>,
    /// Every file that holds the name was parsed.
    pub is_complete: bool,
    pub may_still_exist: OnceCell<bool>,
}

impl Quarry {
    pub fn new(shift: Shift) -> Self {
        let dialect = shift.dialect;
        let mut names = BTreeSet::from([shift.name.clone()]);
        let word = match (&shift.class, shift.name.as_str()) {
            (Some(class), _) if shift.is_constructor() => class,
            (_, "default" | "=") => module_name(shift.old_path.as_str()),
            (_, name) => name,
        };
        names.insert(word.to_owned());
        if shift.fate == Fate::Reshaped && shift.class.is_some() {
            names.extend(
                dialect.superclass.iter().chain(dialect.own_class).map(|it| (*it).to_owned()),
            );
        }
        Self {
            words: BTreeSet::from([word.to_owned()]),
            names,
            shift: Arc::new(shift),
            is_complete: true,
            may_still_exist: OnceCell::new(),
        }
    }

    /// A word that stands in nearly every file that uses the definition.
    fn context(&self) -> &str {
        let shift = &self.shift;
        match (&shift.class, &shift.fate, shift.dialect.naming) {
            (Some(class), ..) => class,
            (None, Fate::ModuleGone(_), _) | (None, _, Naming::Folders) => {
                shift.old_path.folders().next().unwrap_or_default()
            }
            (None, ..) => module_name(shift.old_path.as_str()),
        }
    }

    fn can_have_aliases(&self) -> bool {
        let is_member = self.shift.class.is_some() && !self.shift.is_constructor();
        !is_member && !matches!(self.shift.fate, Fate::ModuleGone(_))
    }

    /// Whether the file taught it anything.
    fn learn_aliases(&mut self, file: &File) -> bool {
        let known = self.names.len() + self.words.len();
        for (index, definition) in file.outline.definitions.iter().enumerate() {
            if matches!(definition.name.as_str(), "" | "*") || !self.leads_here(file, definition) {
                continue;
            }
            self.names.insert(definition.name.clone());
            let is_shared = match file.dialect().naming {
                Naming::Exports => definition.kind == Kind::Export,
                Naming::Files => definition.parent.is_none(),
                _ => definition.kind.is_scope() && !file.outline.is_local(index),
            };
            match definition.name.as_str() {
                "default" | "=" => {
                    _ = self.words.insert(module_name(file.path.as_str()).to_owned())
                }
                name if is_shared => _ = self.words.insert(name.to_owned()),
                _ => {}
            }
        }
        self.names.len() + self.words.len() > known
    }

    fn leads_here(&self, file: &File, definition: &Definition) -> bool {
        let is_ours = |range: &std::ops::Range<usize>| {
            let steps =
                (range.len() <= LONGEST_ALIAS).then(|| chain::of_type(file.code(range))).flatten();
            steps
                .and_then(|it| it.last().copied())
                .is_some_and(|it| !it.is_called && self.names.contains(it.name))
        };
        if let Some(source) = &definition.source {
            return match (source.path.last().map(String::as_str), &source.module) {
                (None | Some("default"), Some(module)) => self.words.contains(module_name(module)),
                (name, _) => name.is_some_and(|name| self.words.contains(name)),
            };
        }
        // A subclass without a constructor of its own is called with its base's arguments.
        let is_heir = || {
            let has_own = |it: &Definition| {
                it.kind == Kind::Constructor && definition.range.contains(&it.range.start)
            };
            definition.bases.iter().any(is_ours) && !file.outline.definitions.iter().any(has_own)
        };
        definition.value.as_ref().is_some_and(is_ours) || (self.shift.is_constructor() && is_heir())
    }
}

/// The files to parse, at most `most` of them besides the changed ones, which come first.
pub fn files_to_parse(
    world: &World,
    quarries: &mut [Quarry],
    changed: &[RepoPath],
    most: usize,
) -> Result<Vec<RepoPath>> {
    let mut chosen = BTreeSet::new();
    let mut holders = HashMap::<String, Vec<RepoPath>>::new();
    for round in 0..=MOST_ROUNDS {
        for quarry in quarries.iter_mut().filter(|it| it.can_have_aliases()) {
            let home = (quarry.shift.dialect.naming == Naming::Exports)
                .then(|| quarry.shift.site.path.clone());
            let users = quarry.words.iter().filter_map(|word| holders.get(bare(word))).flatten();
            let paths: Vec<_> =
                users.filter(|path| chosen.contains(*path)).cloned().chain(home).collect();
            let files = world.files(&paths);
            while files.iter().filter(|file| quarry.learn_aliases(file)).count() > 0 {}
        }
        let mut words: Vec<_> =
            quarries.iter().flat_map(|it| &it.words).map(|it| bare(it)).collect();
        words.retain(|word| !holders.contains_key(*word));
        if words.is_empty() || round == MOST_ROUNDS {
            break;
        }
        let contexts: Vec<_> = quarries.iter().map(Quarry::context).collect();
        let dialects: Vec<_> = quarries.iter().map(|it| it.shift.dialect).collect();
        let hits = scan(world.shelf, &dialects, &words, &contexts)?;
        holders.extend(
            words
                .iter()
                .map(|&word| (word.to_owned(), hits.get(word).cloned().unwrap_or_default())),
        );

        // Rare names go first, so that the common ones cannot crowd them out.
        quarries.sort_by_cached_key(|it| {
            it.words.iter().map(|word| holders[bare(word)].len()).sum::<usize>()
        });
        for quarry in quarries.iter_mut() {
            let is_ours = |path: &&RepoPath| {
                Language::of(path).is_some_and(|it| it.dialect == quarry.shift.dialect)
            };
            let all: BTreeSet<_> =
                quarry.words.iter().flat_map(|word| &holders[bare(word)]).filter(is_ours).collect();
            let many = match quarry.shift.was.kind {
                Kind::Import => 0,
                _ if quarry.shift.has_distinctive_name() || quarry.shift.class.is_none() => {
                    MANY_FILES_IF_DISTINCTIVE
                }
                _ => MANY_FILES,
            };
            let is_near = |path: &RepoPath| {
                holds(&hits, quarry.context(), path)
                    || path.folders().eq(quarry.shift.old_path.folders())
            };
            let (edited, others): (Vec<_>, Vec<_>) =
                all.iter().copied().partition(|path| changed.contains(path));
            let others = others.into_iter().filter(|path| all.len() <= many || is_near(path));
            let room = (most + changed.len()).saturating_sub(chosen.len()).min(MOST_FILES_PER_NAME);
            let picked = edited.into_iter().chain(others.take(room));
            chosen.extend(picked.cloned());
            quarry.is_complete = all.iter().all(|path| chosen.contains(*path));
        }
        // All at once, they are parsed in parallel.
        world.files(&chosen.iter().cloned().collect::<Vec<_>>());
    }
    Ok(chosen.into_iter().collect())
}

fn holds(holders: &HashMap<String, Vec<RepoPath>>, word: &str, path: &RepoPath) -> bool {
    holders.get(bare(word)).is_some_and(|paths| paths.binary_search(path).is_ok())
}

/// The files that hold each of `words`, in order, and which of those hold each of `extras`.
pub fn scan(
    shelf: &Shelf,
    dialects: &[&Dialect],
    words: &[&str],
    extras: &[&str],
) -> Result<HashMap<String, Vec<RepoPath>>> {
    let (wanted, extra) = (any_of(words)?, any_of(extras)?);
    let look = move |bytes: &[u8]| {
        let mut found: BTreeSet<_> = whole_words(&wanted, bytes).collect();
        found.first()?;
        found.extend(whole_words(&extra, bytes));
        Some(
            found
                .into_iter()
                .map(|word| String::from_utf8_lossy(word).into_owned())
                .collect::<Vec<_>>(),
        )
    };
    let is_ours =
        |path: &&RepoPath| Language::of(path).is_some_and(|it| dialects.contains(&it.dialect));
    let paths = shelf.paths.iter().filter(is_ours).cloned().collect();
    let mut holders = HashMap::<_, Vec<_>>::new();
    for (path, words) in shelf.runtime.block_on(shelf.snapshot.scan(paths, look))? {
        words.into_iter().for_each(|word| holders.entry(word).or_default().push(path.clone()));
    }
    Ok(holders)
}

/// Longer words come first, so that one which starts another does not hide it.
fn any_of(words: &[&str]) -> Result<Regex> {
    let words: BTreeSet<_> =
        words.iter().map(|word| bare(word)).filter(|word| !word.is_empty()).collect();
    let choices: Vec<_> = words.into_iter().rev().map(regex::escape).collect();
    let pattern = if choices.is_empty() { "[a&&b]".to_owned() } else { choices.join("|") };
    Ok(RegexBuilder::new(&pattern).size_limit(usize::MAX).build()?)
}

fn whole_words<'a>(pattern: &Regex, bytes: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let in_word =
        |at: usize| bytes.get(at).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let whole = pattern
        .find_iter(bytes)
        .filter(move |it| !in_word(it.start().wrapping_sub(1)) && !in_word(it.end()));
    whole.map(|it| it.as_bytes())
}

/// Without the marks that some languages allow around a name, as in `empty?` and `#secret`.
pub fn bare(name: &str) -> &str {
    name.trim_matches(|c: char| !c.is_alphanumeric() && c != '_')
}
