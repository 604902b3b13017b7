//! Cases of uses that a change breaks. Each file in `tests/e2e/checks/cases` holds some, in this form:
//!
//! ```text
//! === what the case shows
//! --- path            a committed file
//! +++ path            its text after the change; none at all deletes it
//! >>> path            its text after `fix --all`
//! ```
//!
//! `«name»` marks a dangling reference and `‹name›` a stale call. A mark after either says that the
//! finding is a warning (`⁇`) or a suggestion (`‼`). Nothing else may be reported.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::project::{Project, checkout};

static HEADER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(---|\+\+\+|>>>) (.+)\n").unwrap());
static MARK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([«‹])(.*?)[»›]([⁇‼]?)").unwrap());

/// One case, set up in a repository with its change staged.
pub struct Case {
    /// The repository.
    pub project: Project,
    /// Each file that `fix --all` should change, with its text afterwards.
    pub fixed: Vec<(String, String)>,
    expected: Vec<String>,
}

/// Runs `check` on each case of a file in `tests/e2e/checks/cases`, and fails with every difference it returns.
pub fn check_each(file: &str, check: impl Fn(&Case) -> Result<(), String>) {
    let cases =
        std::fs::read_to_string(checkout().join("tests/e2e/checks/cases").join(file)).unwrap();
    let cases: Vec<_> = cases.split("=== ").skip(1).collect();
    assert!(!cases.is_empty(), "{file} has no case");
    let failures = cases.into_iter().filter_map(|case| {
        let (title, case) = case.split_once('\n').unwrap();
        check(&Case::new(case, "\n")).err().map(|difference| format!("{title}: {difference}"))
    });
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

impl Case {
    /// Sets up a case, given without its title. Its files get this line ending.
    pub fn new(case: &str, line_ending: &str) -> Self {
        let bodies = HEADER.split(case).skip(1).map(|body| body.replace('\n', line_ending));
        let headers = HEADER.captures_iter(case).map(|header| header.extract::<2>().1);
        let sections: Vec<_> = headers.zip(bodies).collect();
        let with_sign = |wanted: &'static str| {
            let chosen = sections.iter().filter(move |([sign, _], _)| *sign == wanted);
            chosen.map(|([_, path], body)| (*path, body))
        };

        let project = Project::with(&[]);
        for (path, body) in with_sign("---") {
            project.write(path, &*MARK.replace_all(body, "$2"));
        }
        project.commit("Before");
        for (path, body) in with_sign("+++") {
            if body.trim().is_empty() {
                std::fs::remove_file(project.root.join(path)).unwrap();
            } else {
                project.write(path, &*MARK.replace_all(body, "$2"));
            }
        }
        project.git(&["add", "-A"]);

        let files: BTreeMap<_, _> = with_sign("---").chain(with_sign("+++")).collect();
        let expected = files.into_iter().flat_map(|(path, body)| marked(path, body)).collect();
        let fixed = with_sign(">>>").map(|(path, body)| (path.to_owned(), body.clone())).collect();
        Self { project, fixed, expected }
    }

    /// Compares findings, as JSON has them, with those that the case marks.
    pub fn compare(&self, findings: &[Value]) -> Result<(), String> {
        let found: Vec<_> = findings.iter().map(|finding| self.describe(finding)).collect();
        if found == self.expected {
            Ok(())
        } else {
            Err(format!("found {found:#?}, not {:#?}", self.expected))
        }
    }

    fn describe(&self, finding: &Value) -> String {
        let [path, source, severity] =
            ["path", "source", "severity"].map(|key| finding[key].as_str().unwrap());
        let [line, start, end] = ["line", "column", "end_column"]
            .map(|key| usize::try_from(finding[key].as_u64().unwrap()).unwrap());
        let text = self.project.read(path);
        let code: String =
            text.lines().nth(line - 1).unwrap().chars().take(end - 1).skip(start - 1).collect();
        format!("{path}:{line} {code} {source} {severity}")
    }
}

/// The findings that the marks in a file stand for.
fn marked(path: &str, body: &str) -> Vec<String> {
    let mut findings = Vec::new();
    for (code, line) in body.lines().zip(1..) {
        for (_, [opening, name, sign]) in MARK.captures_iter(code).map(|mark| mark.extract()) {
            let check = if opening == "«" { "dangling-reference" } else { "stale-call" };
            let severity = match sign {
                "⁇" => "warning",
                "‼" => "suggestion",
                _ => "critical",
            };
            findings.push(format!("{path}:{line} {name} check/{check} {severity}"));
        }
    }
    findings
}
