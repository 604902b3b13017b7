//! The result of the `heal` command.

use serde::Serialize;
use serde_json::{Value, json};

use base::budget::Usage;
use base::outcome::Outcome;
use repo::ChangeSet;

/// The result of the `heal` command.
#[derive(Default)]
pub struct HealReport {
    /// How it ended.
    pub status: HealStatus,
    /// The edits of the fix.
    pub changes: ChangeSet,
    /// The agent's words on what it changed.
    pub account: String,
    /// What was run on the fix, and what that showed.
    pub evidence: Vec<String>,
    /// Where the fix is, and why there, in sentences for a person.
    pub notes: Vec<String>,
    /// The branch that holds the fix.
    pub branch: Option<String>,
    /// The fix's commit.
    pub commit: Option<String>,
    /// The address of the pull request that was opened.
    pub pull_request: Option<String>,
    /// What the model requests cost.
    pub usage: Usage,
    /// Why there is no fix, or why one was not published.
    pub failure: Option<anyhow::Error>,
}

/// How the `heal` command ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HealStatus {
    /// The command passed as typed.
    Passed,
    /// A fix was written to the user's folder, and the command then passed there.
    Applied,
    /// A fix is on a branch. The command still fails in the user's folder.
    OnBranch,
    /// The command failed, and then passed with no edit.
    Flaky,
    /// There is no fix.
    #[default]
    NotFixed,
}

impl HealReport {
    /// The outcome of the command. Every end without a fix is an error, whatever stopped it.
    pub fn outcome(&self) -> Outcome {
        match self.status {
            HealStatus::Passed | HealStatus::Applied => Outcome::Completed,
            HealStatus::OnBranch => Outcome::FixOnBranch,
            HealStatus::Flaky | HealStatus::NotFixed => Outcome::Error,
        }
    }

    /// The lines for a person, not yet redacted.
    pub fn text(&self) -> String {
        let account = Some(&self.account).filter(|account| !account.is_empty());
        let lines = account.into_iter().chain(&self.evidence).chain(&self.notes);
        lines.map(String::as_str).collect::<Vec<_>>().join("\n")
    }

    /// The command's JSON output. `patch` is the front end's rendering of `changes`.
    pub fn to_json(&self, patch: &str) -> Value {
        let (added, removed) = self.changes.line_counts();
        let own = json!({
            "status": self.status,
            "branch": self.branch,
            "commit_sha": self.commit,
            "pr_url": self.pull_request,
            "files_changed": self.changes.files().keys().collect::<Vec<_>>(),
            "diff_stat": format!("+{added} -{removed}"),
            "patch": patch,
            "verification": self.evidence,
        });
        self.outcome().document(self.failure.as_ref(), &self.text(), self.usage, own)
    }
}
