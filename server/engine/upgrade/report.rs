//! How one package's upgrade went.

use serde_json::{Value, json};

use base::budget::Usage;
use base::outcome::{Outcome, describe};
use base::path::RepoPath;
use base::secrets::redact_strings;
use repo::ChangeSet;
use toolchains::packages::PackageManager;
use toolchains::test_runners::{TestEnding, TestReport, TestStatus};

const NAMES_SHOWN: usize = 10;

/// What the upgrade of one package did, and what the tests showed.
#[derive(Default)]
pub struct PackageReport {
    /// The name of the package.
    pub name: String,
    /// The package manager of the projects that use it.
    pub manager: Option<PackageManager>,
    /// The version that was installed before.
    pub from: Option<String>,
    /// The version that was aimed at or, once it is installed, the exact one.
    pub to: Option<String>,
    /// Whether the upgrade got as far as changing the manifests.
    pub has_begun: bool,
    /// The agent's last reply, in its own words.
    pub agent_reply: String,
    /// The test runs before the upgrade.
    pub before: Vec<TestRun>,
    /// The test runs after the upgrade.
    pub after: Vec<TestRun>,
    /// The tests that newly fail, or that no longer run.
    pub regressions: Vec<String>,
    /// What was still wrong at the end.
    pub faults: Vec<String>,
    /// What the tests say nothing about, in sentences that code has established.
    pub not_covered: Vec<String>,
    /// The files that use the package or were edited, and that no test reaches.
    pub untested_files: Vec<RepoPath>,
    /// The edits that were made in the worktree.
    pub changes: ChangeSet,
    /// The worktree's folder and its branch, unless it was removed.
    pub worktree: Option<(String, String)>,
    /// The id of the commit, if the upgrade succeeded.
    pub commit: Option<String>,
    /// What its model requests cost.
    pub usage: Usage,
    /// Why the upgrade failed, if it did.
    pub failure: Option<anyhow::Error>,
}

/// One run of a test command, as the report shows it.
pub struct TestRun {
    /// The result in one line.
    pub text: String,
    data: Value,
    has_passes: bool,
}

impl TestRun {
    /// Sums up a test runner's report.
    pub fn of(report: &TestReport) -> Self {
        Self {
            text: report.text().lines().next().unwrap_or_default().to_owned(),
            data: report.to_json(),
            has_passes: report.ending == TestEnding::Passed
                || report.with(TestStatus::Passed).next().is_some(),
        }
    }
}

impl PackageReport {
    /// Whether any test passed after the upgrade.
    pub fn is_tested(&self) -> bool {
        self.after.iter().any(|run| run.has_passes)
    }

    /// The package and its versions, such as "zod from 3.1.0 to 4.0.0".
    pub fn title(&self) -> String {
        match (&self.from, &self.to) {
            (Some(from), Some(to)) => format!("{} from {from} to {to}", self.name),
            _ => self.name.clone(),
        }
    }

    /// The lines that say what code, and not the agent, has established.
    pub fn evidence(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (label, runs) in [("Tests before", &self.before), ("Tests after", &self.after)] {
            lines.extend(runs.iter().map(|run| format!("{label}: {}", run.text)));
        }
        if !self.not_covered.is_empty() {
            lines.push("Not covered:".to_owned());
            lines.extend(self.not_covered.iter().map(|gap| format!("- {gap}")));
        }
        lines
    }

    /// The report for a person to read.
    pub fn text(&self) -> String {
        let title = self.title();
        let mut lines = vec![match self.status() {
            "failed" => format!("Could not upgrade {title}."),
            "up_to_date" => format!("{title} is up to date."),
            "untested" => format!("Upgraded {title}, untested."),
            _ => format!("Upgraded {title}."),
        }];
        if !self.agent_reply.is_empty() {
            lines.push("\nThe agent's account:".to_owned());
            lines.extend(
                self.agent_reply.lines().map(|line| format!("  {line}").trim_end().to_owned()),
            );
            lines.push(String::new());
        }
        lines.extend(
            self.faults
                .iter()
                .map(|fault| format!("Still wrong: {}\n", fault.replace('\n', "\n  "))),
        );
        lines.extend(self.evidence());
        let (added, removed) = self.changes.line_counts();
        if !self.changes.is_empty() {
            lines.push(format!("Changed {} (+{added} -{removed}).", self.changes.names()));
        }
        lines.extend(self.worktree.iter().map(|(folder, branch)| match self.commit {
            Some(_) => format!("It is committed on the branch {branch}, in {folder}."),
            None => format!("The work so far is in {folder}, uncommitted, on the branch {branch}."),
        }));
        lines.join("\n").trim_end().to_owned()
    }

    /// The package's entry in the JSON output, with credentials redacted.
    pub fn to_json(&self) -> Value {
        let (added, removed) = self.changes.line_counts();
        let data = |runs: &[TestRun]| runs.iter().map(|run| run.data.clone()).collect::<Value>();
        let mut fields = json!({
            "name": self.name,
            "manager": self.manager,
            "status": self.status(),
            "outcome": self.failure.as_ref().map_or(Outcome::Completed, Outcome::of_error),
            "error": self.failure.as_ref().map(describe),
            "from": self.from,
            "to": self.to,
            "text": self.agent_reply,
            "tests": {
                "before": data(&self.before),
                "after": data(&self.after),
                "regressions": self.regressions,
            },
            "not_covered": self.not_covered,
            "untested_files": self.untested_files,
            "files_changed": self.changes.files().keys().collect::<Vec<_>>(),
            "diff_stat": format!("+{added} -{removed}"),
            "worktree": self.worktree.as_ref().map(|(folder, _)| folder),
            "branch": self.worktree.as_ref().map(|(_, branch)| branch),
            "commit": self.commit,
            "usage": self.usage,
        });
        redact_strings(&mut fields);
        fields
    }

    fn status(&self) -> &'static str {
        if self.failure.is_some() {
            "failed"
        } else if !self.has_begun {
            "up_to_date"
        } else if !self.is_tested() {
            "untested"
        } else {
            "upgraded"
        }
    }
}

/// Joins the first ten names with commas, and counts the rest.
pub fn listed<'a>(mut names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let shown = names.by_ref().take(NAMES_SHOWN).collect::<Vec<_>>().join(", ");
    match names.len() {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}
