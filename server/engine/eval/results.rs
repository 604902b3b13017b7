//! How each run ended, and what that makes of the whole evaluation.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::anyhow;
use serde::Serialize;
use serde_json::{Value, json};

use super::case::EvalCase;
use super::case_tests::CaseTests;
use super::score::Score;
use super::totals::{Totals, seconds};
use base::budget::Usage;
use base::outcome::Outcome;
use base::text::count;
use repo::Skipped;

/// The results of all runs, and the models that they measure.
#[derive(Default)]
pub struct Evaluation<'a> {
    /// The name of the model. `None` if the evaluation failed before it had one.
    pub model: Option<String>,
    /// The name of the model that verifies findings. `None` when findings are not verified.
    pub verifier: Option<String>,
    /// The tools that the settings allow. Empty when every tool is allowed.
    pub tools: Vec<String>,
    /// Every planned run, whether or not it finished.
    pub runs: Vec<CaseRun<'a>>,
    /// How long the whole evaluation took.
    pub time: Duration,
    /// Why the evaluation is incomplete, if it is.
    pub failure: Option<anyhow::Error>,
}

/// One run of one case.
pub struct CaseRun<'a> {
    /// The case that is run.
    pub case: &'a EvalCase,
    /// Which run of the case this is, counted from 1.
    pub repetition: usize,
    /// How the run ended.
    pub ending: CaseResult,
    /// What its model requests cost.
    pub usage: Usage,
    /// How long the review or the fix took, without setting up and testing.
    pub time: Duration,
    /// The repository, if it was kept.
    pub folder: Option<PathBuf>,
}

/// How a run ended.
#[derive(Debug)]
pub enum CaseResult {
    /// The review finished and was scored.
    Reviewed {
        /// How its findings compare with the expected faults.
        score: Score,
        /// The files that the review skipped.
        not_reviewed: Vec<Skipped>,
    },
    /// The fixer finished, and the case's tests were run.
    Tested(FixAttempt),
    /// The run ended with this error.
    Failed(String),
    /// The case could not or might not be run here, for this reason.
    Skipped(String),
    /// The evaluation stopped first.
    Unfinished,
}

/// A fix, and what the case's tests made of it.
#[derive(Debug, Serialize)]
pub struct FixAttempt {
    /// What the fixer said.
    pub account: String,
    /// Its edits as a diff, with credentials redacted.
    pub patch: String,
    /// The results of the case's commands on the edited code.
    pub tests: CaseTests,
}

impl Evaluation<'_> {
    /// The counts and ratios over all runs.
    pub fn totals(&self) -> Totals {
        Totals::of(&self.runs)
    }

    /// What all runs cost together.
    pub fn usage(&self) -> Usage {
        self.runs.iter().map(|run| run.usage).fold(Usage::default(), Usage::plus)
    }

    /// Why the runs fall short of a measurement, if they do. `refusal` says why some were not
    /// allowed to start.
    pub fn shortfall(&self, refusal: Option<anyhow::Error>) -> Option<anyhow::Error> {
        let Totals { runs, errors, skipped, .. } = self.totals();
        let reasons = |is_wanted: fn(&CaseResult) -> bool| {
            let run = self.runs.iter().find(|run| is_wanted(&run.ending))?;
            Some(format!("`{}`: {}", run.case.id, run.ending.reason()?))
        };
        if let Some(first) = reasons(|ending| matches!(ending, CaseResult::Failed(_))) {
            return Some(anyhow!("{errors} of {} failed, first {first}", count(runs, "run")));
        }
        let first = reasons(|ending| matches!(ending, CaseResult::Skipped(_)))?;
        refusal
            .or_else(|| (skipped == runs).then(|| anyhow!("every case was skipped, first {first}")))
    }

    /// The outcome of the command. A fix that caused a regression fails it.
    pub fn outcome(&self) -> Outcome {
        match &self.failure {
            Some(error) => Outcome::of_error(error),
            None if self.totals().fix.regressions > 0 => Outcome::FindingsGateFailed,
            None => Outcome::Completed,
        }
    }

    /// The command's JSON output. `text` is the front end's summary.
    pub fn to_json(&self, text: &str) -> Value {
        let own = json!({
            "model": self.model,
            "verifier": self.verifier,
            "tools": Some(&self.tools).filter(|tools| !tools.is_empty()),
            "seconds": seconds(self.time),
            "totals": self.totals(),
            "runs": self.runs.iter().map(CaseRun::to_json).collect::<Vec<_>>(),
        });
        self.outcome().document(self.failure.as_ref(), text, self.usage(), own)
    }
}

impl<'a> CaseRun<'a> {
    /// A run that has not started yet.
    pub fn new(case: &'a EvalCase, repetition: usize) -> Self {
        Self {
            case,
            repetition,
            ending: CaseResult::Unfinished,
            usage: Usage::default(),
            time: Duration::ZERO,
            folder: None,
        }
    }

    fn to_json(&self) -> Value {
        let mut entry = self.case.to_json();
        entry["repetition"] = json!(self.repetition);
        entry["status"] = json!(self.ending.status());
        entry["reason"] = json!(self.ending.reason());
        entry["review"] = Value::Null;
        entry["fix"] = Value::Null;
        match &self.ending {
            CaseResult::Reviewed { score, not_reviewed } => {
                entry["review"] = json!(score);
                entry["review"]["skipped"] = json!(not_reviewed);
            }
            CaseResult::Tested(attempt) => entry["fix"] = json!(attempt),
            CaseResult::Failed(_) | CaseResult::Skipped(_) | CaseResult::Unfinished => {}
        }
        entry["folder"] = json!(self.folder.as_ref().map(|folder| folder.to_string_lossy()));
        entry["seconds"] = json!(seconds(self.time));
        entry["usage"] = json!(self.usage);
        entry
    }
}

impl CaseResult {
    /// The word for this result in the output.
    pub fn status(&self) -> &'static str {
        match self {
            Self::Reviewed { .. } => "reviewed",
            Self::Tested(attempt) if attempt.is_regression() => "regressed",
            Self::Tested(attempt) if attempt.is_fix() => "fixed",
            Self::Tested(_) => "not_fixed",
            Self::Failed(_) => "error",
            Self::Skipped(_) => "skipped",
            Self::Unfinished => "unfinished",
        }
    }

    fn reason(&self) -> Option<&str> {
        match self {
            Self::Failed(reason) | Self::Skipped(reason) => Some(reason),
            Self::Reviewed { .. } | Self::Tested(_) | Self::Unfinished => None,
        }
    }
}

impl FixAttempt {
    /// Whether both commands pass. An edit that fixes the bug and breaks something else is no fix.
    pub fn is_fix(&self) -> bool {
        self.tests.fixed.passed && self.tests.kept.passed
    }

    /// Whether the edit broke the command that passed before it.
    pub fn is_regression(&self) -> bool {
        !self.tests.kept.passed
    }
}
