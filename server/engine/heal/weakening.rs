//! Tells which edits touch what judges the code, and which of those weaken it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use base::path::RepoPath;
use base::text::{Text, clip, pattern};
use checks::is_test;
use repo::diff::changed_lines;
use repo::{ChangeSet, FileEdit};

/// The names of files that say what a command runs, or how strictly.
static RUNNER_SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:\..*|conftest\.py|(?:site|user)customize\.py|noxfile\.py|setup\.cfg|(?:gnu)?makefile|justfile|rakefile|taskfile.*",
        r"|(?:pytest|tox|mypy|ruff|pyrightconfig|biome|clippy|rustfmt|phpunit|phpstan|phpcs|tsconfig|jsconfig)(?:\..*)?\.(?:ini|toml|jsonc?|xml|neon|dist)",
        r"|(?:jest|vitest|vite|eslint|prettier|playwright|karma|ava)\.(?:config|conf|setup|workspace)\..*|.*\.snap)$",
    ))
});
/// A script with one of these words in its name is a test, if the command names it.
static CHECK_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:^|[._-])(?:checks?|verify|validate|lint|ci|smoke)[._-]|^(?:check|verify)$")
});
static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:(?:debug_)?assert|self\.assert|expect\(|>>> |/// .*assert|exit [1-9]|set -\w*e)")
});
static SILENCER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"noqa|type: ?ignore|(?:pyright|mypy): ?ignore|@ts-(?:ignore|nocheck|expect-error)|eslint-disable|biome-ignore|nolint|@phpstan-ignore",
        r"|#!?\[(?:allow|expect|ignore|should_panic)\b|cfg!?\((?:not\()?(?:test|any\(\))|doctest: ?\+SKIP",
        r"|\b(?:it|test|describe|unittest|t)\.(?:skip|Skip|only|todo|expectedFailure)|\bx(?:it|describe)\(|markTestSkipped|\bif \(?(?:false|False)\b",
        r"|\bexit[ (]0\b|\|\| ?true\b|\bpytest\b|PYTEST_|JEST_WORKER|\bVITEST\b|SkipTest|testing\.Testing\(",
    ))
});
/// The parts of a manifest that say what runs, or how strictly.
const MANIFEST_KEYS: [&str; 14] = [
    "scripts",
    "jest",
    "mocha",
    "vitest",
    "ava",
    "c8",
    "nyc",
    "eslintConfig",
    "tool",
    "lints",
    "test",
    "lib",
    "workspace",
    "profile",
];

/// Whether an edit is to something that judges the code: a test, its data, or a runner's settings.
/// The command has to pass without such edits.
pub fn judges_code(path: &RepoPath, edit: &FileEdit, command: &str) -> bool {
    let name = path.file_name().to_lowercase();
    if ["package.json", "composer.json", "pyproject.toml", "cargo.toml"].contains(&name.as_str()) {
        let [before, after] = [&edit.before, &edit.after].map(|text| {
            let text = text.as_deref().map_or("", Text::as_str);
            serde_json::from_str::<Value>(text).or_else(|_| toml::from_str(text)).ok()
        });
        // A manifest that did not parse has nothing to compare with, and may be the very fault.
        let after = after.unwrap_or_default();
        return before
            .is_some_and(|before| MANIFEST_KEYS.iter().any(|key| before[key] != after[key]));
    }
    is_test(path)
        || RUNNER_SETTINGS.is_match(&name)
        || (command.contains(path.file_name()) && CHECK_NAME.is_match(&name))
}

/// Why the edits weaken a test or silence a check, a sentence for each file that does.
pub fn faults(edits: &ChangeSet, command: &str) -> Vec<String> {
    let faults = edits.files().iter().filter_map(|(path, edit)| {
        let what = weakens(path, edit, judges_code(path, edit, command))?;
        Some(format!("The edit {what} in {path}, and that is no fix."))
    });
    faults.collect()
}

fn weakens(path: &RepoPath, edit: &FileEdit, judges_code: bool) -> Option<String> {
    let nothing = Text::new("");
    let [before, after] =
        [&edit.before, &edit.after].map(|text| text.as_deref().unwrap_or(&nothing));
    let lines = |text: &'_ Text, range: Range<usize>| -> Vec<String> {
        let lines = range.map(|line| text.line(line).trim().to_owned());
        lines.filter(|line| !line.is_empty()).collect()
    };
    let inline_tests = inline_tests(path, before);
    for hunk in changed_lines(before, after) {
        let (removed, added) = (lines(before, hunk.old.clone()), lines(after, hunk.new));
        let is_in_tests =
            inline_tests.iter().any(|test| hunk.old.start < test.end && hunk.old.end > test.start);
        let adds_test = path.extension() == "rs" && added.iter().any(|line| line == "#[test]");
        if (judges_code && !removed.is_empty())
            || (is_in_tests && (!removed.is_empty() || !adds_test))
        {
            return Some("changes a test, or how tests are run,".to_owned());
        }
        let times = |text: &Text, line: &str| text.lines().filter(|it| it.trim() == line).count();
        let is_gone = |line: &&String| times(after, line) < times(before, line);
        if let Some(line) = removed.iter().filter(is_gone).find(|line| ASSERTION.is_match(line)) {
            return Some(format!("removes `{}`", clip(line, 80)));
        }
        let silencers = |lines: &[String]| lines.iter().filter(|it| SILENCER.is_match(it)).count();
        if !judges_code && !adds_test && silencers(&added) > silencers(&removed) {
            let line = added.iter().find(|line| SILENCER.is_match(line))?;
            return Some(format!("silences a check with `{}`", clip(line, 80)));
        }
    }
    None
}

/// The lines of the tests inside a source file: Rust's test items, and Python's doctests.
fn inline_tests(path: &RepoPath, text: &Text) -> Vec<Range<usize>> {
    static ATTRIBUTE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^#\[(?:cfg\(test\)|(?:\w+::)*(?:rs)?test\b)"));
    let lines: Vec<_> = text.lines().map(str::trim_end).collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut tests = Vec::new();
    for (start, first) in lines.iter().enumerate() {
        let mut later = lines[start + 1..].iter();
        let length = if path.extension() == "rs" && ATTRIBUTE.is_match(first.trim_start()) {
            later
                .position(|line| indent(line) <= indent(first) && line.ends_with(['}', ';']))
                .map(|last| last + 1)
        } else if first.trim_start().starts_with(">>> ") {
            later.position(|line| ["", "\"\"\"", "'''"].contains(&line.trim_start()))
        } else {
            continue;
        };
        tests.push(start..length.map_or(lines.len(), |length| start + 1 + length));
    }
    tests
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    fn is_refused(path: &str, before: &str, after: &str) -> bool {
        let text = |text: &str| Some(Arc::new(Text::new(text)));
        let edit = FileEdit { before: text(before), after: text(after) };
        let edits = ChangeSet::observed([(RepoPath::new(path).unwrap(), edit)].into());
        !faults(&edits, "sh check.sh job.py").is_empty()
    }

    #[test]
    fn edits_that_only_get_past_the_test_are_told_from_fixes() {
        let rust = "fn a() -> u8 {\n    1\n}\n#[test]\nfn b() {\n    check(a(), 2);\n}\n";
        for (path, before, after, expected) in [
            ("tests/a.py", "x == 3\n", "x == 2\n", true),
            ("tests/a.py", "x == 3\n", "x == 3\nimport pytest\n", false),
            ("check.sh", "diff a b\n", "diff a a\n", true),
            ("job.py", "print(1 / 0)\n", "print(1)\n", false),
            ("job.py", "x = 1\nassert x == 2\n", "x = 1\n", true),
            ("job.py", "x = 1\nassert x == 2\n", "x = 2\nassert x == 2\n", false),
            ("a.py", "import os\n", "import os  # noqa\n", true),
            ("a.py", "f(1)  # noqa\n", "f(2)  # noqa\n", false),
            ("a.py", "f()\n", "sys.exit(0)\nf()\n", true),
            ("testUtils.js", "if (a) throw b;\n", "if (c) throw b;\n", true),
            ("expected.out", "3\n", "2\n", true),
            ("shop/spec.py", "x = 1\n", "x = 2\n", false),
            ("latest.py", "x = 1\n", "x = 2\n", false),
            ("a.py", ">>> f()\n3\n\nx = 1\n", ">>> f()\n2\n\nx = 1\n", true),
            ("a.py", ">>> f()\n3\n\nx = 1\n", ">>> f()\n3\n\nx = 2\n", false),
            ("a.py", "def b():\n", "@unittest.skip('no')\ndef b():\n", true),
            (
                "a.rs",
                "#[cfg(test)]\nmod tests;\nconst A: u8 = 1;\n",
                "#[cfg(test)]\nmod tests;\nconst A: u8 = 2;\n",
                false,
            ),
            ("Makefile", "test:\n\tpytest\n", "test:\n\ttrue\n", true),
            ("TSCONFIG.JSON", "{\"strict\": true}", "{}", true),
            (
                "package.json",
                r#"{"scripts": {"test": "a"}}"#,
                r#"{"scripts": {"test": "b"}}"#,
                true,
            ),
            ("package.json", r#"{"main": "a.js"}"#, r#"{"main": "b.js"}"#, false),
            ("src/lib.rs", rust, &rust.replace("    1", "    2"), false),
            ("src/lib.rs", rust, &rust.replace(", 2", ", 1"), true),
            ("src/lib.rs", rust, &rust.replace("    check", "    return;\n    check"), true),
            ("src/lib.rs", rust, &rust.replace("#[test]", "#[ignore]\n#[test]"), true),
            ("src/lib.rs", rust, &format!("{rust}#[test]\nfn c() {{}}\n"), false),
        ] {
            assert_eq!(is_refused(path, before, after), expected, "{path}: {after}");
        }
    }
}
