//! Files that name a changed definition, in a language that can use it and that has no checks.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::Regex;

use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::module_name;
use super::scanning::{any_of, bare, is_in_comment, whole_words};
use super::search::SearchTarget;
use super::sources::Unchecked;
use super::uses::UseClassifier;
use base::path::RepoPath;
use base::text::Text;
use syntax::{DefinitionKind, Naming};

static HTML_CODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?is)<script\b.*?</script|\son[a-z]+\s*=\s*(?:"[^"]*"|'[^']*')"#)
        .expect("it is valid")
});
/// Its first choice passes over fenced and inline examples, and its group is the code.
static MDX_CODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?msR)```.*?```|~~~.*?~~~|`[^`\n]*`|(^(?:import|export)\s.*?(?:^\s*$|\z)|\{.*?\})")
        .expect("it is valid")
});

impl UseClassifier<'_> {
    /// The files in such languages that hold the name of a target which may break its users.
    pub(super) fn users_in_other_languages(&self) -> Result<BTreeMap<RepoPath, Unchecked>> {
        let mut targets: Vec<_> = self.targets.iter().filter(|it| can_break(&it.change)).collect();
        let sources = &self.after.cache.sources;
        let callers: HashSet<_> = targets.iter().flat_map(|it| it.change.dialect.callers).collect();
        let is_caller = |path: &&RepoPath| callers.contains(&path.extension().as_str());
        let paths: Vec<_> = sources.paths.iter().filter(is_caller).cloned().collect();
        if paths.is_empty() {
            return Ok(BTreeMap::new());
        }
        targets.retain(|target| {
            target.change.kind == ChangeKind::Reshaped || !self.has_changed_language(&target.change)
        });
        let names = any_of(&targets.iter().map(|it| it.change.word()).collect::<Vec<_>>())?;
        let holders =
            sources.holders(&paths, move |bytes| whole_words(&names, bytes).count() > 0)?;
        let texts = self.after.texts(&holders);
        let users = holders.into_iter().zip(texts).filter_map(|(path, text)| {
            let unchecked = self.use_in(&path, text?, &targets)?;
            Some((path, unchecked))
        });
        Ok(users.collect())
    }

    fn use_in(
        &self,
        path: &RepoPath,
        text: Arc<Text>,
        targets: &[&SearchTarget],
    ) -> Option<Unchecked> {
        let extension = path.extension();
        let code = code_of(&extension, text.as_str());
        let words: HashSet<_> = code.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let holds = |name: &str| name.split('-').all(|word| words.contains(bare(word)));
        let named = targets.iter().filter(|target| {
            target.change.dialect.callers.contains(&extension.as_str())
                && holds(target.change.word())
        });
        let is_caller = |target: &SearchTarget| {
            let change = &target.change;
            let may_be_mended = match change.kind {
                ChangeKind::Reshaped => self.by_path.contains_key(path),
                _ => self.may_still_exist(target) || self.has_namesake(target),
            };
            !may_be_mended && home_of(change).is_none_or(holds)
        };
        let verdicts = named.map(|target| (is_caller(target), target.change.label()));
        let (is_caller, label) = verdicts.max()?;
        let cause = format!("it names `{label}` in a language that the checks do not know");
        Some(Unchecked { cause, start: text, may_be_namesake: !is_caller })
    }
}

fn can_break(change: &DefinitionChange) -> bool {
    match change.kind {
        ChangeKind::Edited => false,
        // Where names are qualified, users never name a file.
        ChangeKind::ModuleGone(_) => !change.dialect.has_namespaces(),
        _ => !change.was.is_private && change.was.kind != DefinitionKind::Import,
    }
}

/// The class or module that a use of a definition names too, if it needs one.
fn home_of(change: &DefinitionChange) -> Option<&str> {
    let is_in_module = matches!(change.dialect.naming, Naming::Files | Naming::Exports);
    match &change.class {
        Some(class) => Some(class),
        None if matches!(change.kind, ChangeKind::ModuleGone(_)) => {
            change.old_path.folders().next().filter(|_| !change.has_distinctive_name())
        }
        None => is_in_module.then(|| module_name(change.old_path.as_str())),
    }
}

/// A file without its prose and its lines of comment.
fn code_of(extension: &str, text: &str) -> String {
    let parts: Vec<_> = match extension {
        "html" | "htm" => HTML_CODE.find_iter(text).map(|found| found.as_str()).collect(),
        "mdx" => {
            let code = MDX_CODE.captures_iter(text).filter_map(|found| found.get(1));
            code.map(|found| found.as_str()).collect()
        }
        _ => vec![text],
    };
    let lines = parts.into_iter().flat_map(str::lines);
    let lines = lines.filter(|line| !is_in_comment(line.as_bytes()));
    lines.collect::<Vec<_>>().join("\n")
}
