//! Finds the rule files of a repository by their names, and reads them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use base::path::RepoPath;
use repo::{Content, RULE_FILES, Snapshot};

/// The single files that hold rules for the folder that they are in, in the order of their weight.
const FILES: [(&str, RuleFormat); 6] = [
    (RULE_FILES[0], RuleFormat::Review),
    (RULE_FILES[1], RuleFormat::Guide),
    (RULE_FILES[2], RuleFormat::Guide),
    (".claude/CLAUDE.md", RuleFormat::Guide),
    (".github/copilot-instructions.md", RuleFormat::Guide),
    (".cursorrules", RuleFormat::Guide),
];
/// The folders that hold rule files at any depth, with the ending of those files' names.
const FOLDERS: [(&str, &str, RuleFormat); 3] = [
    (".claude/rules", ".md", RuleFormat::Claude),
    (".github/instructions", ".instructions.md", RuleFormat::Copilot),
    (".cursor/rules", ".mdc", RuleFormat::Cursor),
];
/// The longest chain of symbolic links that is followed.
const MOST_LINKS: usize = 4;

/// The kinds of rule file, which differ in how they say where they apply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RuleFormat {
    /// `REVIEW.md`, which is written for reviews.
    Review,
    /// A guide for any agent, such as `AGENTS.md`.
    Guide,
    /// A file in `.claude/rules`, with optional `paths`.
    Claude,
    /// A file in `.github/instructions`, with `applyTo`.
    Copilot,
    /// A file in `.cursor/rules`, with `globs` or `alwaysApply`.
    Cursor,
}

/// A rule file that was found.
pub struct RuleFile {
    /// The name that makes it one.
    pub path: RepoPath,
    /// Where its text is, which differs from `path` if that goes through a link.
    pub target: RepoPath,
    /// The folder that its rules are for.
    pub folder: RepoPath,
    /// Its kind.
    pub format: RuleFormat,
    /// Its text, or the reason why there is none.
    pub content: Content,
}

/// What the name of a rule file says about it.
struct RuleName {
    /// Its place in [`FILES`] and then [`FOLDERS`].
    rank: usize,
    folder: RepoPath,
    format: RuleFormat,
}

/// The rule files of these folders, or of all: by kind, and then the nearest first.
pub async fn find(
    snapshot: &Snapshot,
    folders: Option<&BTreeSet<RepoPath>>,
) -> Result<Vec<RuleFile>> {
    let is_wanted = |folder: &RepoPath| folders.is_none_or(|folders| folders.contains(folder));
    let name_of = |path: &RepoPath| RuleName::of(path).filter(|name| is_wanted(&name.folder));
    let may_be_link =
        |path: &RepoPath| RuleName::of_folder(path).filter(|name| is_wanted(&name.folder));
    let listed =
        snapshot.paths_where(|path| name_of(path).or_else(|| may_be_link(path)).is_some()).await?;
    // Each with its name, and the path to read it at.
    let mut found = BTreeMap::new();
    let mut possible_links = BTreeSet::new();
    for path in &listed {
        match name_of(path) {
            Some(name) => _ = found.insert(path.clone(), (name, path.clone())),
            None => _ = possible_links.insert(path.clone()),
        }
    }
    // What git ignores is not listed, and nor is a link that it does not track yet. So the usual
    // spellings are tried too.
    let root = BTreeSet::from([RepoPath::default()]);
    let spelled: BTreeSet<_> = listed.iter().map(|path| path.as_str().to_lowercase()).collect();
    for folder in folders.unwrap_or(&root) {
        for name in FILES.iter().map(|file| file.0).chain(FOLDERS.iter().map(|folder| folder.0)) {
            let path = RepoPath::new(Path::new(folder.as_str()).join(name))?;
            // A protected path reads the same whether or not a file is there.
            if !spelled.contains(&path.as_str().to_lowercase()) && !snapshot.is_protected(&path) {
                match name_of(&path) {
                    Some(name) => _ = found.insert(path.clone(), (name, path)),
                    None => _ = possible_links.insert(path),
                }
            }
        }
    }
    let possible_links = Vec::from_iter(possible_links);
    for (link, content) in possible_links.iter().zip(snapshot.read_all(&possible_links).await?) {
        if !matches!(content, Content::Symlink) {
            continue;
        }
        let Some(target) = snapshot.link_target(link).await? else {
            // It leaves the repository, which reading it will report.
            found.extend(may_be_link(link).map(|name| (link.clone(), (name, link.clone()))));
            continue;
        };
        for stored in snapshot.paths_where(|path| path.below(&target).is_some()).await? {
            let path =
                RepoPath::new(format!("{link}/{}", stored.below(&target).unwrap_or_default()))?;
            found.extend(name_of(&path).map(|name| (path, (name, stored))));
        }
    }

    let mut found = Vec::from_iter(found);
    found.sort_by_cached_key(|(_, (name, _))| (name.rank, Reverse(name.folder.clone())));
    let stored: Vec<_> = found.iter().map(|(_, (_, stored))| stored.clone()).collect();
    let mut files = Vec::new();
    for ((path, (name, stored)), content) in
        found.into_iter().zip(snapshot.read_all(&stored).await?)
    {
        // An ignored link is the user's own. Any other could lead to their local settings.
        let is_own = matches!(content, Content::Symlink)
            && snapshot.workspace().repository.is_ignored(&stored).await.unwrap_or(false);
        let view = if is_own { snapshot.clone() } else { snapshot.without_ignored() };
        let (target, content) = follow_links(&view, stored, content).await?;
        if !matches!(content, Content::Missing | Content::Folder) {
            files.push(RuleFile {
                path,
                target,
                folder: name.folder,
                format: name.format,
                content,
            });
        }
    }
    Ok(files)
}

/// Where the `content` at `path` leads, and what is there. A link out of the repository stays a link.
pub async fn follow_links(
    snapshot: &Snapshot,
    mut path: RepoPath,
    mut content: Content,
) -> Result<(RepoPath, Content)> {
    for _ in 0..MOST_LINKS {
        if !matches!(content, Content::Symlink) {
            break;
        }
        let Some(target) = snapshot.link_target(&path).await? else { break };
        content = snapshot.read(&target).await?;
        path = target;
    }
    Ok((path, content))
}

impl RuleName {
    /// Reads the name of a file, in any letter case. `None` unless it is that of a rule file.
    fn of(path: &RepoPath) -> Option<Self> {
        let in_folder =
            FOLDERS.iter().zip(FILES.len()..).find_map(|((name, ending, format), rank)| {
                without_ending(path.as_str(), ending).filter(|_| has_hidden_part(path))?;
                let mut above = std::iter::successors(path.parent(), RepoPath::parent);
                Some(Self {
                    rank,
                    folder: above.find_map(|above| holder(&above, name))?,
                    format: *format,
                })
            });
        // From the end, so that `.claude/CLAUDE.md` is not taken for the guide of `.claude`.
        in_folder.or_else(|| {
            FILES.iter().enumerate().rev().find_map(|(rank, (name, format))| {
                Some(Self { rank, folder: holder(path, name)?, format: *format })
            })
        })
    }

    /// Reads the name of what would hold rule files, if it were a link to a folder.
    fn of_folder(path: &RepoPath) -> Option<Self> {
        if !has_hidden_part(path) {
            return None;
        }
        FOLDERS.iter().zip(FILES.len()..).find_map(|((name, _, format), rank)| {
            let (outer, _) = name.split_once('/')?;
            let mut inner = std::iter::successors(Some(path.clone()), RepoPath::parent);
            let folder =
                holder(path, outer).or_else(|| inner.find_map(|inner| holder(&inner, name)))?;
            Some(Self { rank, folder, format: *format })
        })
    }
}

/// Whether a part of the path starts with a dot, as all [`FOLDERS`] do. Every path of the repository
/// is looked at, and this settles nearly all of them quickly.
fn has_hidden_part(path: &RepoPath) -> bool {
    path.as_str().starts_with('.') || path.as_str().contains("/.")
}

/// The folder in which `path` has this name, which may have several parts.
fn holder(path: &RepoPath, name: &str) -> Option<RepoPath> {
    let start = without_ending(path.as_str(), name)?;
    RepoPath::new(start).ok().filter(|_| start.is_empty() || start.ends_with('/'))
}

fn without_ending<'a>(text: &'a str, ending: &str) -> Option<&'a str> {
    let (start, end) = text.split_at_checked(text.len().checked_sub(ending.len())?)?;
    end.eq_ignore_ascii_case(ending).then_some(start)
}
