//! Diffs of texts in memory, with git's own algorithm.

use std::ops::Range;

use anyhow::Result;
use git2::{DiffOptions, Patch};

use crate::base::path::RepoPath;
use crate::base::text::Text;

/// Lines, from 0, that were replaced. An empty range is the place of an insertion or deletion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The lines that read differently, whatever they end with.
pub fn changed_lines(old: &Text, new: &Text) -> Vec<Hunk> {
    let form = |text: &Text| text.lines().flat_map(|line| [line, "\n"]).collect::<String>();
    hunks(&form(old), &form(new))
}

/// The lines whose bytes differ, endings included.
pub fn changed_bytes(old: &Text, new: &Text) -> Vec<Hunk> {
    let form = |text: &Text| {
        let lines = (0..text.line_count()).map(|line| &text.as_str()[text.span(line..line + 1)]);
        // No text holds a NUL, so it can stand for the LF that the diff must not split on.
        lines.map(|line| line.replace('\n', "\0") + "\n").collect::<String>()
    };
    hunks(&form(old), &form(new))
}

fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    if old == new {
        return Vec::new();
    }
    let lines = |start: u32, count: u32| {
        let start = (start - count.min(1)) as usize;
        start..start + count as usize
    };
    let compute = || -> Result<Vec<Hunk>, git2::Error> {
        let patch =
            Patch::from_buffers(old.as_bytes(), None, new.as_bytes(), None, Some(&mut options(0)))?;
        let hunks = (0..patch.num_hunks()).map(|index| {
            let (hunk, _) = patch.hunk(index)?;
            let old = lines(hunk.old_start(), hunk.old_lines());
            Ok(Hunk { old, new: lines(hunk.new_start(), hunk.new_lines()) })
        });
        hunks.collect()
    };
    // "Everything changed" is always a true answer.
    compute().unwrap_or_else(|_| {
        vec![Hunk { old: 0..old.matches('\n').count(), new: 0..new.matches('\n').count() }]
    })
}

/// A patch that `git apply` takes. `None` is a file that does not exist on that side.
pub fn unified(path: &RepoPath, old: Option<&[u8]>, new: Option<&[u8]>) -> Result<String> {
    let (before, after) = (old.unwrap_or_default(), new.unwrap_or_default());
    let printed =
        Patch::from_buffers(before, None, after, None, Some(&mut options(3)))?.to_buf()?;
    let printed = String::from_utf8_lossy(&printed);
    // libgit2 sees two buffers, so its header knows nothing of creation or deletion.
    let hunks = printed.find("\n@@").map_or("", |start| &printed[start + 1..]);
    let name = |prefix: &str| match format!("{prefix}/{path}") {
        name if name.contains(['"', '\\', '\t', '\n']) => serde_json::json!(name).to_string(),
        name => name,
    };
    let mode = match (old, new) {
        (None, _) => "new file mode 100644\n",
        (_, None) => "deleted file mode 100644\n",
        _ => "",
    };
    let header = format!("diff --git {} {}\n{mode}", name("a"), name("b"));
    // An empty file has no lines, so its header is all that can create it.
    if hunks.is_empty() {
        return Ok(header);
    }
    let label = |prefix: &str, side: Option<&[u8]>| match side {
        // The tab tells `patch` where a name with spaces ends.
        Some(_) if path.as_str().contains(' ') => name(prefix) + "\t",
        Some(_) => name(prefix),
        None => "/dev/null".to_owned(),
    };
    Ok(format!("{header}--- {}\n+++ {}\n{hunks}", label("a", old), label("b", new)))
}

fn options(context_lines: u32) -> DiffOptions {
    let mut options = DiffOptions::new();
    options.context_lines(context_lines).interhunk_lines(0).force_text(true).indent_heuristic(true);
    options
}

/// Where a line of the old text is in the new one, or the hunk that replaced it.
pub fn follow_line(hunks: &[Hunk], line: usize) -> Result<usize, &Hunk> {
    match hunks[..hunks.partition_point(|hunk| hunk.old.start <= line)].last() {
        Some(hunk) if line < hunk.old.end => Err(hunk),
        Some(hunk) => Ok(hunk.new.end + line - hunk.old.end),
        None => Ok(line),
    }
}

/// The lines of the new text that stand where these lines of the old one stood.
pub fn follow_lines(hunks: &[Hunk], lines: &Range<usize>) -> Range<usize> {
    let start = follow_line(hunks, lines.start).unwrap_or_else(|hunk| hunk.new.start);
    if lines.is_empty() {
        return start..start;
    }
    start..follow_line(hunks, lines.end - 1).map_or_else(|hunk| hunk.new.end, |last| last + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn insertions_and_deletions_have_a_place() {
        let hunks = changed_lines(&Text::new("a\nb\nc\n"), &Text::new("x\r\na\r\nc"));
        assert_eq!(hunks, [Hunk { old: 0..0, new: 0..1 }, Hunk { old: 1..2, new: 2..2 }]);
        assert_eq!([0, 1, 2].map(|line| follow_line(&hunks, line).ok()), [Some(1), None, Some(2)]);
    }

    #[test]
    fn only_the_exact_diff_sees_line_endings() {
        let (old, new) = (Text::new("a\nb\nc\n"), Text::new("a\r\nb\nc"));
        assert_eq!(changed_lines(&old, &new), []);
        let expected = [Hunk { old: 0..1, new: 0..1 }, Hunk { old: 2..3, new: 2..3 }];
        assert_eq!(changed_bytes(&old, &new), expected);
    }
}
