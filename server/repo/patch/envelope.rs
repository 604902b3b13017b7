//! The `*** Begin Patch` format.

use anyhow::{Result, bail, ensure};

use super::{FilePatch, Patch, PatchAction, PatchHunk, failure, stray};
use base::path::RepoPath;

/// The line that opens a patch of this format.
pub const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";

/// Parses a patch from the lines that follow [`BEGIN`].
pub fn parse(lines: &[&str]) -> Result<Patch> {
    let Some(end) = lines.iter().rposition(|line| line.trim_end() == END) else {
        bail!(failure(format!("the patch lacks its last line, `{END}`; it may have been cut")));
    };
    let mut files: Vec<FilePatch> = Vec::new();
    for line in &lines[..end] {
        let directive = line.strip_prefix("*** ").and_then(|rest| rest.split_once(':'));
        let (action, name) = match (directive, files.last_mut()) {
            (Some(("Add File", name)), _) => (PatchAction::Add { executable: false }, name),
            (Some(("Update File", name)), _) => (PatchAction::Update, name),
            (Some(("Delete File", name)), _) => (PatchAction::Delete, name),
            (Some(("Move to", name)), Some(file)) if file.action == PatchAction::Update => {
                file.action = PatchAction::MoveTo(RepoPath::new(name.trim())?);
                continue;
            }
            (_, file) => {
                let is_taken = file.is_some_and(|file| take(file, line));
                ensure!(is_taken || line.trim().is_empty(), stray(line));
                continue;
            }
        };
        files.push(FilePatch { path: RepoPath::new(name.trim())?, action, hunks: Vec::new() });
    }
    Ok(Patch { files, warnings: Vec::new() })
}

fn take(file: &mut FilePatch, line: &str) -> bool {
    let hunks = &mut file.hunks;
    match file.action {
        PatchAction::Delete => return false,
        PatchAction::Add { .. } if !line.is_empty() && !line.starts_with(['+', '\\']) => {
            return false;
        }
        _ => {}
    }
    if line.starts_with("@@") {
        let mut hunk = PatchHunk::new(line);
        // Headers in a row narrow the place down: a class, and then its method.
        if let Some(outer) = hunks.pop_if(|last| last.lines.is_empty()) {
            hunk.anchors.splice(..0, outer.anchors);
        }
        hunks.push(hunk);
        return true;
    }
    if hunks.is_empty() && !line.is_empty() {
        hunks.push(PatchHunk::default());
    }
    hunks.last_mut().is_some_and(|hunk| {
        let is_end = line.trim_end() == "*** End of File";
        hunk.at_end |= is_end;
        is_end || hunk.take(line)
    })
}
