//! Decides which user of a definition a commit would have broken, had it not updated that user.
//!
//! The oracle knows what the checks cannot: how the author mended the user. In every case the
//! user's old text has the use and its new text does not. Beyond that, one of these must hold:
//!
//! | kind | evidence |
//! |---|---|
//! | `removed-module` | the user imports a file that is gone, and none took its place |
//! | `removed-…` | the user imports the name from a file that no longer offers it |
//! | `removed-…` | the name is gone from all the repository's code, and the user does not define it |
//! | `…-argument`, `unknown-keyword` | a call fitted the old parameters and does not fit the new; and the user imports the function, or no namesake in the repository takes the call |
//!
//! A receiver's type is never needed, so calls on unknown receivers count. A removed method whose
//! name lives on elsewhere gives no case, since only types could tell whether it is a break.
//! JavaScript and PHP drop a surplus argument silently; those calls count, under their own kind.

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::sources::Sources;
use super::suspects::{self, Excerpt, words};
use crate::scratch::{ChangedFile, Commit, Scratch};
use crate::source::{Call, Definition, Kind, Language, Misfit, Outline, module_of};

/// These bound the time spent on one commit.
const MOST_FILES: usize = 300;
const MOST_PAIRS: usize = 24;
const MOST_NAMESAKE_FILES: usize = 30;

pub struct Case<'a> {
    pub language: Language,
    pub kind: &'static str,
    pub name: String,
    pub definer: &'a ChangedFile,
    pub user: &'a ChangedFile,
    pub line: usize,
}

struct Pair<'a, 'b> {
    sources: &'b Sources<'a>,
    language: Language,
    definer: &'a ChangedFile,
    user: &'a ChangedFile,
    /// What the commit changed in the user.
    mended: &'b Excerpt,
}

pub fn case_in<'a>(scratch: &'a Scratch, commit: &'a Commit) -> Result<Option<Case<'a>>> {
    let files: Vec<_> =
        commit.files.iter().filter(|it| it.old_blob.is_some() && is_own_source(&it.path)).collect();
    if !(2..=MOST_FILES).contains(&files.len()) {
        return Ok(None);
    }
    let paths: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
    let excerpts = suspects::excerpts(scratch, commit, &paths)?;
    let sources = Sources::new(scratch, commit);
    let pair = |definer: &'a ChangedFile, user: &'a ChangedFile| {
        let (language, other) = (Language::of(&user.path)?, Language::of(&definer.path)?);
        let (offers, uses) = (excerpts.get(&definer.path)?, excerpts.get(&user.path)?);
        let loses_module = definer.new_blob.is_none()
            && uses.words.contains(words(module_of(&definer.path)).last()?);
        (definer.path != user.path
            && user.new_blob.is_some()
            && language.family() == other.family()
            && (loses_module || offers.may_break(uses)))
        .then_some(Pair { sources: &sources, language, definer, user, mended: uses })
    };
    let all = files.iter().flat_map(|definer| files.iter().filter_map(|user| pair(definer, user)));
    let mut pairs: Vec<_> = all.collect();
    // An order that is the same on every run, and favours no folder.
    pairs.sort_by_cached_key(|it| {
        Sha256::digest([commit.id.as_str(), &it.definer.path, &it.user.path].concat()).to_vec()
    });
    pairs.iter().take(MOST_PAIRS).find_map(|pair| pair.case().transpose()).transpose()
}

/// Copies and build products are not what an author forgets to update.
fn is_own_source(path: &str) -> bool {
    let foreign = ["vendor", "node_modules", "third_party", "dist", "fixtures"];
    Language::of(path).is_some()
        && !path.split('/').any(|folder| foreign.contains(&folder))
        && ![".min.js", ".d.ts", ".pyi"].iter().any(|ending| path.ends_with(ending))
}

impl Case<'_> {
    pub fn repeats(&self, other: &Self) -> bool {
        (self.kind, &self.name, &self.user.path) == (other.kind, &other.name, &other.user.path)
    }
}

impl<'a> Pair<'a, '_> {
    fn case(&self) -> Result<Option<Case<'a>>> {
        let Self { sources, language, definer, user, mended } = *self;
        let case = |kind, name: &str, line| {
            Ok(Some(Case { language, kind, name: name.to_owned(), definer, user, line }))
        };
        if let Some(line) = self.import_of_lost_module()? {
            return case("removed-module", module_of(&definer.path), line);
        }
        let (before, after) = (sources.before(definer)?, sources.after(definer)?);
        let is_mended = |it: &&Definition| words(&it.name).all(|word| mended.words.contains(word));
        for old in before.definitions.iter().filter(is_mended) {
            let is_same = |it: &&Definition| {
                (&it.name, it.kind, &it.owner) == (&old.name, old.kind, &old.owner)
            };
            let was_overloaded = before.definitions.iter().filter(is_same).count() > 1;
            match after.definitions.iter().filter(is_same).collect::<Vec<_>>()[..] {
                [new] if !was_overloaded && new.signature != old.signature => {
                    if let Some((kind, line)) = self.stale_call(old, new)? {
                        return case(kind, &old.name, line);
                    }
                }
                ref same if same.is_empty() || before.namespace != after.namespace => {
                    if let Some((kind, line)) = self.dangling_use(old)? {
                        return case(kind, &old.name, line);
                    }
                }
                _ => {}
            }
        }
        Ok(None)
    }

    fn import_of_lost_module(&self) -> Result<Option<usize>> {
        let (path, files) = (&self.definer.path, &self.sources.commit.files);
        let takes_its_place =
            |it: &ChangedFile| it.new_blob.is_some() && module_of(&it.path) == module_of(path);
        if files.iter().any(takes_its_place) {
            return Ok(None);
        }
        let line = |user: &Outline| user.imports.iter().find(|it| it.loads(path)).map(|it| it.line);
        let (before, after) = (self.sources.before(self.user)?, self.sources.after(self.user)?);
        Ok(line(&before).filter(|_| line(&after).is_none()))
    }

    /// The line on which `user` imports the definition straight from the defining file.
    fn import_of(&self, user: &Outline, definition: &Definition) -> Result<Option<usize>> {
        let definer = self.sources.before(self.definer)?;
        let is_importable = definition.owner.is_none() || definition.kind == Kind::Constructor;
        let mut imports = user.imports.iter().filter(|_| is_importable);
        Ok(imports
            .find(|it| it.takes(&definition.name, &self.definer.path, &definer))
            .map(|it| it.line))
    }

    fn dangling_use(&self, removed: &Definition) -> Result<Option<(&'static str, usize)>> {
        let kind = match removed.kind {
            Kind::Function => "removed-function",
            Kind::Method => "removed-method",
            Kind::Class => "removed-class",
            Kind::Constant => "removed-constant",
            Kind::Constructor => return Ok(None),
        };
        let (sources, name) = (self.sources, removed.name.as_str());
        let (before, after) = (sources.before(self.user)?, sources.after(self.user)?);
        let Some(line) = before.first_use(removed) else { return Ok(None) };
        if let Some(import) = self.import_of(&before, removed)? {
            // An unused `use` is harmless in PHP, where it loads nothing.
            let is_harmless = self.language == Language::Php && before.use_count(name) < 2;
            let is_mended = self.import_of(&after, removed)?.is_none();
            let is_broken = is_mended && !is_harmless && !self.is_still_offered(name)?;
            return Ok(is_broken.then_some((kind, import)));
        }
        if before.bound.contains(name)
            || after.mentions(name)
            || sources.after(self.definer)?.mentions(name)
        {
            return Ok(None);
        }
        let is_gone = self.holds_everywhere(name, |file| !file.mentions(name))?;
        Ok(is_gone.then_some((kind, line)))
    }

    /// Whether an import of the name from the defining file's module would still work.
    fn is_still_offered(&self, name: &str) -> Result<bool> {
        let (sources, module) = (self.sources, module_of(&self.definer.path));
        let namespace = &sources.before(self.definer)?.namespace;
        let is_php = self.language == Language::Php;
        for file in sources.commit.files.iter().filter(|it| is_own_source(&it.path)) {
            let heir = module_of(&file.path);
            if heir == module || (is_php && heir.ends_with(name)) {
                let heir = sources.after(file)?;
                if heir.namespace == *namespace && (heir.mentions(name) || heir.forwards_any_name) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn stale_call(
        &self,
        old: &Definition,
        new: &Definition,
    ) -> Result<Option<(&'static str, usize)>> {
        let (Some(was), Some(is)) = (&old.signature, &new.signature) else { return Ok(None) };
        let (before, after) = (self.sources.before(self.user)?, self.sources.after(self.user)?);
        let needs_receiver = old.kind == Kind::Method && !self.language.has_implicit_receiver();
        let misfit = |call: &Call| {
            let could_mean_it = call.name == old.name && (call.has_receiver || !needs_receiver);
            (could_mean_it && was.misfit(call).is_none()).then(|| is.misfit(call)).flatten()
        };
        let is_mended = |file: &Outline| file.calls.iter().all(|call| misfit(call).is_none());
        let Some((call, reason)) = before.calls.iter().find_map(|it| Some((it, misfit(it)?)))
        else {
            return Ok(None);
        };
        if before.definitions.iter().any(|it| it.name == old.name) || !is_mended(&after) {
            return Ok(None);
        }
        let is_imported = self.import_of(&before, old)?.is_some();
        // In JavaScript a parameter is only known to be needed if no caller does without it.
        let may_be_optional = Language::of(&self.definer.path) == Some(Language::JavaScript)
            && reason == Misfit::MissingArgument;
        let takes_call = |it: &Definition| {
            it.name == old.name
                && it.kind != Kind::Class
                && it.signature.as_ref().is_none_or(|signature| signature.misfit(call).is_none())
        };
        let is_broken = (is_imported && !may_be_optional)
            || self.holds_everywhere(&old.name, |file| {
                (is_imported || !file.definitions.iter().any(takes_call))
                    && (!may_be_optional || is_mended(file))
            })?;
        let kind = match reason {
            Misfit::MissingArgument => "missing-argument",
            Misfit::SurplusArgument => "surplus-argument",
            Misfit::UnknownKeyword => "unknown-keyword",
        };
        Ok(is_broken.then_some((kind, call.line)))
    }

    /// Whether `test` holds, after the commit, for every file that has the name in it.
    fn holds_everywhere(&self, name: &str, test: impl Fn(&Outline) -> bool) -> Result<bool> {
        let paths = self.sources.search(self.language, name)?;
        if paths.len() > MOST_NAMESAKE_FILES {
            return Ok(false);
        }
        for path in paths {
            if !test(&*self.sources.outline(&self.sources.commit.id, &path)?) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
