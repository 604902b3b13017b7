//! What makes two failures of a command the same one.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use base::store;
use base::text::pattern;
use toolchains::test_runners::telling_line;

/// What differs between runs, or moves with other edits: times, addresses, lines and totals.
static CHANGING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"0x[0-9a-f]+|\b[0-9a-f]{7,}\b|\d+(?:[.:-]\d+)+|:\d+|\bline \d+|\d+ ?m?s\b|\d{4,}|\bnot ok \d+|\d+ (?:passed|passing|skipped|total|warnings?)|[=_\s-]+",
    )
});
static TELLS_OF_FAILURE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)fail|error|exception|panic|assert|not ok|[✖✗×●]"));
static TELLS_OF_PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\bok\b|\bpass|[✓✔√▶ℹ]|%\]|^#|^\? |\b(?:compiling|download\w*|finished|running|collect\w+|duration|checked)\b",
    )
});

/// The lines that a command printed each time that it failed.
pub struct Failure {
    /// All but those that tell of progress or of a pass, which change as the project grows.
    lines: BTreeSet<String>,
    /// The one that names the cause, if it was the same each time.
    cause: Option<String>,
}

impl Failure {
    /// The failure that two runs in `root` have in common.
    pub fn of(first: &str, second: &str, root: &Path) -> Self {
        let (common, others) = (plain_lines(first, root), plain_lines(second, root));
        let mut lines = &common & &others;
        let cause = plain_lines(&telling_line(&without_colours(first)), root).pop_first();
        let cause = cause.filter(|cause| lines.contains(cause) && TELLS_OF_FAILURE.is_match(cause));
        lines.retain(|line| TELLS_OF_FAILURE.is_match(line) || !TELLS_OF_PROGRESS.is_match(line));
        Self { lines, cause }
    }

    /// A short name for this failure of `command`. One that printed nothing is known by `commit`.
    pub fn id(&self, command: &str, commit: &str) -> String {
        let lines = self.lines.iter().map(String::as_str);
        let parts =
            [command].into_iter().chain(lines).chain(self.lines.is_empty().then_some(commit));
        store::digest(parts)[..10].to_owned()
    }

    /// Whether a run in `root` that printed `output` failed in the same way.
    pub fn shows_in(&self, output: &str, root: &Path) -> bool {
        let lines = plain_lines(output, root);
        let is_telling = |line: &&String| TELLS_OF_FAILURE.is_match(line);
        if let Some(cause) = &self.cause {
            lines.contains(cause)
        } else if self.lines.iter().any(|line| is_telling(&line)) {
            self.lines.intersection(&lines).any(|line| is_telling(&line))
        } else {
            self.lines.is_empty() || !self.lines.is_disjoint(&lines)
        }
    }
}

/// A command's output as plain text.
pub fn without_colours(output: &str) -> String {
    anstream::adapter::strip_str(output).to_string()
}

fn plain_lines(output: &str, root: &Path) -> BTreeSet<String> {
    let output = without_colours(output).replace(&*root.to_string_lossy(), "");
    let lines = output.lines().map(|line| line.trim_start().trim_start_matches("E "));
    let lines = lines.map(|line| CHANGING.replace_all(line, " "));
    let lines = lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines.filter(|line| line.contains(char::is_alphabetic)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(output: &str, root: &str) -> String {
        Failure::of(output, output, root.as_ref()).id("pytest", "abc")
    }

    #[test]
    fn a_failure_is_the_same_at_another_time_line_or_place() {
        let first = id(
            "/a/t.py:9: in x\nFAILED /a/t.py::test_1 - <X at 0x7f>\n1 failed, 7 passed in 0.12s",
            "/a",
        );
        let later = "/b/t.py:14: in x\r\n\x1b[31mFAILED\x1b[0m /b/t.py::test_1 - <X at 0x8e>\r\n1 failed, 9 passed in 3.50s";
        assert_eq!(id(later, "/b"), first);
        assert_ne!(id(&later.replace("test_1", "test_2"), "/b"), first);
    }

    #[test]
    fn two_faults_with_the_same_last_line_are_two_failures() {
        let [first, second] = ["a.py", "b.py"]
            .map(|file| format!("F821 Undefined name\n --> {file}:3:1\nFound 1 error."));
        assert_ne!(id(&first, "/a"), id(&second, "/a"));
        assert_eq!(id(&format!("test_new PASSED [ 50%]\n{first}"), "/a"), id(&first, "/a"));
    }

    #[test]
    fn what_differs_between_two_runs_is_no_part_of_it() {
        let id = |first: &str, second: &str| {
            let outputs = [first, second].map(|name| format!("error in tmp{name}\nError: no sum"));
            Failure::of(&outputs[0], &outputs[1], "/a".as_ref()).id("make", "abc")
        };
        assert_eq!(id("qx", "wz"), id("ky", "mv"));
    }
}
