//! The one line of a runner's output that says why it failed.

use std::sync::LazyLock;

use regex::Regex;

use base::text::clip;

const LINE_CHARACTERS: usize = 200;

/// Patterns for that line, the most telling first.
static PATTERNS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        // An exception, as Python, JavaScript and PHP print one, or a compiler's error.
        r"^(?:E +|PHP |Uncaught )?(?:[\w.]*(?:Error|Exception)(?: \[\w+\])?|error(?:\[\w+\])?|(?:Fatal|Parse) error): \S",
        r"^E +\S|^FAILED ",
        r"(?i)not found|no such file|cannot find|can't find|no module|permission denied|read-only",
        r"(?i)\berr(?:or)?\b|\bfatal\b|\bpanic|\bcannot\b|\bcould not\b",
        r"(?i)\bfail",
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

/// The line that most likely names the cause of a failure, or else the last with a word in it.
pub fn telling_line(output: &str) -> String {
    // Node prints the source line that threw, and a stack after the message.
    let is_noise = |line: &&str| {
        ["at ", "throw ", "raise ", "File \"", "> "].iter().any(|start| line.starts_with(start))
            || line.contains("Warning: ")
    };
    let lines: Vec<_> = output.lines().map(str::trim).filter(|line| !is_noise(line)).collect();
    // Of Python's chained exceptions, the last is the one that ended it.
    let from = lines.iter().rposition(|line| line.starts_with("Traceback ")).unwrap_or(0);
    let matching = PATTERNS
        .iter()
        .find_map(|pattern| lines[from..].iter().find(|line| pattern.is_match(line)));
    let line = matching.or_else(|| lines.iter().rfind(|line| line.contains(char::is_alphabetic)));
    let line = line.map_or("it printed nothing", |line| line.trim_start_matches("E ").trim());
    clip(line, LINE_CHARACTERS).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_is_picked_from_among_its_stack() {
        for (output, expected) in [
            (
                "failed to load config\n\n⎯ Startup Error ⎯\nError: EROFS: no, open 'x'\n    at open (fs:1)\n  errno: -30\n}",
                "Error: EROFS: no, open 'x'",
            ),
            (
                "Traceback (most recent call last):\nKeyError: 'a'\n\nTraceback (most recent call last):\n  File \"x\"\n    raise A\nmy.SetUpError: no database",
                "my.SetUpError: no database",
            ),
            ("> app@1 test\n> ava\n\nsh: 1: ava: not found\n", "sh: 1: ava: not found"),
            (
                "   Compiling a\nerror[E0425]: no `b`\nerror: could not compile",
                "error[E0425]: no `b`",
            ),
            ("the sum is wrong\n})\n", "the sum is wrong"),
            ("E   assert 1 == 2\nCacheWarning: Permission denied\n1 failed", "assert 1 == 2"),
            ("", "it printed nothing"),
        ] {
            assert_eq!(telling_line(output), expected);
        }
    }
}
