//! The files that a rule file imports with `@path`.
//!
//! Most words that start with `@` are no import, but a person, a package or an annotation. So one
//! that leads nowhere is a fault only if it clearly names a file.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

use super::discovery::{RuleFile, RuleFormat, follow_links};
use base::outcome::describe;
use base::path::{RepoPath, join};
use base::text::{Text, pattern};
use repo::{Content, Snapshot};

/// The longest chain of imports, as in Claude Code.
const MOST_STEPS: usize = 5;
/// The most files that one rule file imports, directly or not.
const MOST_FILES: usize = 100;
const DOCUMENT_ENDINGS: [&str; 4] = [".md", ".mdc", ".markdown", ".txt"];

static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?:^|[\s(\[*>"“：（、，。])@((?:\\ |[^\s`()\[\]<>*"“”：（）、，。；])+)"#)
});

/// What one rule file imports.
#[derive(Default)]
pub struct Imports {
    /// Each file once, with its text. Those that take fewer steps to reach come first.
    pub files: Vec<(RepoPath, Arc<Text>)>,
    /// For each import that was not followed, the file that has it and the reason.
    pub faults: Vec<(RepoPath, String)>,
    /// The files that were not read because they are protected.
    pub protected: Vec<RepoPath>,
}

impl Imports {
    /// Follows the imports of a rule file, and theirs. They are read as a reviewer would read them,
    /// so none reaches a file that is protected, ignored or outside the repository.
    pub async fn of(snapshot: &Snapshot, file: &RuleFile, text: &Arc<Text>) -> Result<Self> {
        let snapshot = snapshot.without_ignored();
        let mut imports = Self::default();
        let mut seen = BTreeSet::from([file.target.clone()]);
        let mut waiting = VecDeque::from([(file.target.clone(), Arc::clone(text), 0)]);
        while let Some((importer, text, steps)) = waiting.pop_front() {
            let mut folders = vec![importer.parent().unwrap_or_default()];
            // Cursor names files from the project's folder.
            folders.extend((file.format == RuleFormat::Cursor).then(|| file.folder.clone()));
            for written in mentions(text.as_str()) {
                let fault = match look_up(&snapshot, &folders, &written).await? {
                    Lookup::NoImport => continue,
                    Lookup::Found(path, _) if seen.contains(&path) => continue,
                    Lookup::Found(..) if steps == MOST_STEPS => {
                        format!("it is more than {MOST_STEPS} imports away from {}", file.path)
                    }
                    Lookup::Found(..) if imports.files.len() == MOST_FILES => {
                        format!("{} imports more than {MOST_FILES} files", file.path)
                    }
                    Lookup::Found(path, text) => {
                        seen.insert(path.clone());
                        if is_document(path.as_str()) || path.extension().is_empty() {
                            waiting.push_back((path.clone(), Arc::clone(&text), steps + 1));
                        }
                        imports.files.push((path, text));
                        continue;
                    }
                    Lookup::Protected(path) => {
                        imports.protected.push(path.clone());
                        format!("{path} is a protected path")
                    }
                    Lookup::Refused(cause) => cause,
                };
                let fault = format!("`@{written}` in {importer} is not imported: {fault}");
                imports.faults.push((importer.clone(), fault));
            }
        }
        Ok(imports)
    }
}

/// Where a word that starts with `@` leads.
enum Lookup {
    Found(RepoPath, Arc<Text>),
    Protected(RepoPath),
    /// To another file that cannot be used, for this reason.
    Refused(String),
    NoImport,
}

/// Looks for the file that is `written`, from each of the folders in turn.
async fn look_up(snapshot: &Snapshot, folders: &[RepoPath], written: &str) -> Result<Lookup> {
    let outside = || Ok(Lookup::Refused("it is outside the repository".to_owned()));
    if written.starts_with(['/', '~']) {
        // `@/components` is how many projects name their own modules.
        let is_file = written.starts_with("~/") || is_document(written);
        return if is_file { outside() } else { Ok(Lookup::NoImport) };
    }
    let within = |folder: &RepoPath| RepoPath::new(join(folder.as_str(), written)?).ok();
    let paths: Vec<_> = folders.iter().filter_map(within).collect();
    if paths.is_empty() {
        return outside();
    }
    for mut path in paths {
        let mut content = snapshot.read(&path).await?;
        if matches!(content, Content::Missing) && is_document(written) {
            // Its author's file system may ignore letter case.
            let is_same = |other: &RepoPath| other.as_str().eq_ignore_ascii_case(path.as_str());
            if let Some(spelled) = snapshot.paths_where(is_same).await?.pop_first() {
                content = snapshot.read(&spelled).await?;
                path = spelled;
            }
        }
        let (path, content) = follow_links(snapshot, path, content).await?;
        match content {
            Content::Folder => {}
            Content::Protected => return Ok(Lookup::Protected(path)),
            content => match content.into_text(&path) {
                Ok(Some(text)) => return Ok(Lookup::Found(path, text)),
                Ok(None) => {}
                Err(error) => return Ok(Lookup::Refused(describe(&error))),
            },
        }
    }
    Ok(if is_document(written) {
        Lookup::Refused("there is no such file".to_owned())
    } else {
        Lookup::NoImport
    })
}

/// Whether a name is that of a file of prose.
pub fn is_document(name: &str) -> bool {
    let name = name.to_lowercase();
    DOCUMENT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// What follows each `@` that starts a word outside code and comments, once each.
fn mentions(markdown: &str) -> Vec<String> {
    let mut prose = String::new();
    let mut end = 0;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        let is_skipped = match event {
            Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => true,
            Event::InlineHtml(_) | Event::Start(Tag::HtmlBlock) => {
                markdown[range.clone()].trim_start().starts_with("<!--")
            }
            _ => false,
        };
        if is_skipped && range.start >= end {
            prose.extend([&markdown[end..range.start], "\n"]);
            end = range.end;
        }
    }
    prose += &markdown[end..];
    let mut seen = BTreeSet::new();
    let written = MENTION.captures_iter(&prose).map(|mention| {
        let path = mention[1].split('#').next().unwrap_or_default();
        path.trim_end_matches(['.', ',', ';', ':', '!', '?', '\'']).replace("\\ ", " ")
    });
    written.filter(|path| !path.is_empty() && seen.insert(path.clone())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_prose_has_imports() {
        let markdown = "@a.md\nSee @docs/__b__.md, (@c.md#top) and **@my\\ d.md**. 见：@e.md。\n\n\
            Not me@x.md, `@x.md`, ``a ` @x.md`` or <!-- @x.md --> @a.md.\n\n\
            ````\n```\n@x.md\n````\n\n    @x.md\n\n<!--\n@x.md\n-->\n\n- ~~~\n  @x.md\n  ~~~\n- @f.md\n";
        assert_eq!(
            mentions(markdown),
            ["a.md", "docs/__b__.md", "c.md", "my d.md", "e.md", "f.md"]
        );
    }
}
