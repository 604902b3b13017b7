//! Unified diffs, git's and plain ones. A hunk ends where its lines do, whatever its header counts.

use anyhow::{Result, bail, ensure};

use super::line::{FileHeader, split_names};
use super::{FilePatch, Patch, PatchAction, PatchHunk, failure, stray};
use crate::git::{DeltaSide, unquote};
use base::path::RepoPath;
use base::tool_error::{ErrorCode, ToolError};

const NO_FILE: &str = "/dev/null";

/// What has been read of one file.
#[derive(Default)]
struct Section {
    /// The old and the new name as written, prefixes included.
    names: Option<(String, String)>,
    header: FileHeader,
    has_labels: bool,
    hunks: Vec<PatchHunk>,
}

/// Parses the lines of a unified diff, passing over the prose around it.
pub fn parse(lines: &[&str]) -> Result<Patch> {
    let mut sections: Vec<Section> = Vec::new();
    let mut rest = lines;
    let mut in_hunk = false;
    let mut warnings = Vec::new();
    while let [line, following @ ..] = rest {
        rest = following;
        let hunk =
            sections.last_mut().and_then(|section| section.hunks.last_mut()).filter(|_| in_hunk);
        let remaining = hunk.as_ref().and_then(|hunk| hunk.remaining);
        if let Some(names) = labels(line, following, remaining) {
            let opened = sections
                .pop_if(|last| !last.has_labels && last.hunks.is_empty() && last.fits(&names));
            sections.push(opened.unwrap_or_default().labelled(names, line, following[0]));
            (rest, in_hunk) = (&following[1..], false);
        } else if let Some(names) = line.strip_prefix("diff --git ") {
            sections.push(Section { names: split_names(names.trim_end()), ..Section::default() });
            in_hunk = false;
        } else if line.starts_with("@@") {
            sections.last_mut().ok_or_else(|| stray(line))?.hunks.push(PatchHunk::new(line));
            in_hunk = true;
        } else if is_signature(line, following)
            && remaining.is_none_or(|remaining| remaining == (0, 0))
        {
            // The next mail's message may hold anything.
            let next = following.iter().position(|line| line.starts_with("diff --git "));
            (rest, in_hunk) = (&following[next.unwrap_or(following.len())..], false);
        } else if let (false, follows) =
            hunk.map_or((false, None), |hunk| (hunk.take(line), Some(hunk.blanks)))
        {
            // Prose around a patch is passed over, but never a line that was meant as a change.
            let closings =
                ["```", "diff ", "Index: ", "Only in ", "Binary files ", "Common subdirectories"];
            if let Some(blanks) =
                follows.filter(|_| !closings.iter().any(|closing| line.starts_with(closing)))
            {
                ensure!(
                    blanks > 0 && remaining.is_none_or(|remaining| remaining == (0, 0)),
                    stray(line)
                );
                warnings.push(format!(
                    "the text from `{line:.80}` on is no part of a hunk, and was passed over"
                ));
            }
            in_hunk = false;
            if let Some(section) = sections.last_mut() {
                section.note(line)?;
            }
        }
    }
    let mut patch = Patch { files: Vec::new(), warnings };
    for section in sections {
        let changes_mode = section.header.changes_mode;
        let file = section.finish()?;
        if changes_mode {
            patch.warnings.push(format!("the mode of {} is left as it is; use chmod", file.path));
        }
        patch.files.push(file);
    }
    Ok(patch)
}

/// `git format-patch` ends each mail with this line and its own version.
fn is_signature(line: &str, following: &[&str]) -> bool {
    line == "-- " && following.first().is_some_and(|next| next.starts_with(char::is_numeric))
}

/// The names in a `---` and a `+++` line, unless those remove `-- a` and add `++ b` within a hunk.
fn labels(
    line: &str,
    following: &[&str],
    remaining: Option<(usize, usize)>,
) -> Option<(String, String)> {
    let (old, new) = (line.strip_prefix("--- ")?, following.first()?.strip_prefix("+++ ")?);
    let opens_hunk = following.get(1).is_some_and(|next| next.starts_with("@@"));
    let is_prefixed = (old.starts_with("a/") || old == NO_FILE) && new.starts_with("b/");
    let is_content = match remaining {
        Some((1, 1)) => !(is_prefixed && opens_hunk),
        Some(_) => !opens_hunk,
        None => false,
    };
    let name = |label: &str| unquote(label.split('\t').next().unwrap_or_default().trim());
    (!is_content).then(|| (name(old), name(new)))
}

impl Section {
    fn labelled(mut self, names: (String, String), old_label: &str, new_label: &str) -> Self {
        // Where one label is `/dev/null`, only the `diff --git` line shows what the prefixes are.
        if self.names.is_none() || (self.header.created_mode.is_none() && !self.header.is_deleted) {
            self.names = Some(names);
        }
        // `diff -N` dates a missing file to the start of 1970, in the local time zone.
        let is_missing = |label: &str| {
            let is_whole_second = label.contains(":00.000000000 ");
            is_whole_second && (label.contains("\t1970-01-01 ") || label.contains("\t1969-12-31 "))
        };
        if is_missing(old_label) {
            self.header.created_mode = Some("100644".to_owned());
        }
        self.header.is_deleted |= is_missing(new_label);
        Self { has_labels: true, ..self }
    }

    /// Whether labels belong to this `diff --git` line, and not to a plain diff after it.
    fn fits(&self, (old, new): &(String, String)) -> bool {
        match (&self.header.renamed_to, &self.names) {
            (Some(to), _) => new.ends_with(to),
            (None, Some(names)) if self.header.created_mode.is_some() || self.header.is_deleted => {
                names.0.ends_with(old) || names.1.ends_with(new)
            }
            _ => true,
        }
    }

    fn note(&mut self, line: &str) -> Result<()> {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| line.starts_with(prefix));
        ensure!(!starts(&["+", "-"]), stray(line));
        ensure!(
            !starts(&["GIT binary patch", "Binary files ", "copy from "]),
            failure("binary patches and copies are not supported; give the text of each file")
        );
        self.header.read(line.trim_end());
        Ok(())
    }

    fn finish(self) -> Result<FilePatch> {
        let (old, new) = match (self.header.renamed_from.zip(self.header.renamed_to), &self.names) {
            (Some(renamed), _) => renamed,
            (_, Some((old, new))) => without_prefixes(old, new),
            _ => bail!(failure("a file in the patch has no name; add its `---` and `+++` lines")),
        };
        let (path, action) = match self.header.created_mode.as_deref() {
            Some(DeltaSide::SYMLINK | DeltaSide::SUBMODULE) => bail!(ToolError::new(
                ErrorCode::SymlinkEscape,
                format!("{new} would be a link or a submodule, which a patch cannot create")
            )),
            mode if mode.is_some() || old == NO_FILE => {
                (new, PatchAction::Add { executable: mode == Some("100755") })
            }
            _ if self.header.is_deleted || new == NO_FILE => (old, PatchAction::Delete),
            _ if old == new => (old, PatchAction::Update),
            _ => (old, PatchAction::MoveTo(RepoPath::new(new)?)),
        };
        Ok(FilePatch { path: RepoPath::new(path)?, action, hunks: self.hunks })
    }
}

fn without_prefixes(old: &str, new: &str) -> (String, String) {
    let strip = |name: &str, prefix: &str| match name {
        NO_FILE => Some(name.to_owned()),
        _ => name.strip_prefix(prefix).map(str::to_owned),
    };
    if let Some(names) = strip(old, "a/").zip(strip(new, "b/")) {
        return names;
    }
    let name = match old.split_once('/').zip(new.split_once('/')) {
        _ if old == NO_FILE || new == NO_FILE => return (old.to_owned(), new.to_owned()),
        // Two copies of one tree, as in `diff -ru old new`.
        Some(((one, path), (other, same))) if one != other && path == same && !other.is_empty() => {
            path
        }
        // A file and its copy, such as `cart.py.orig` or `cart.py.new`.
        _ if new.starts_with(old) => old,
        _ => new,
    };
    (name.to_owned(), name.to_owned())
}
