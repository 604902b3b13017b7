//! How a command ended, and the part of its JSON that all commands share.

use serde::Serialize;
use serde_json::{Value, json};

use crate::budget::Usage;
use crate::job::StopReason;
use crate::secrets;

/// How a command ended, which decides its exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It did its work.
    Completed,
    /// There was no change to review.
    NothingToReview,
    /// A finding was serious enough for `--fail-on`.
    FindingsGateFailed,
    /// A command still fails in the user's folder, and its fix is on a branch.
    FixOnBranch,
    /// It failed or was cancelled.
    Error,
    /// It stopped at a limit on spending.
    BudgetExceeded,
    /// An agent used all of its steps.
    MaxStepsReached,
    /// It needed a yes that it did not get.
    InteractionDenied,
}

impl Outcome {
    /// The outcome of a command that ended with this error.
    pub fn of_error(error: &anyhow::Error) -> Self {
        match error.downcast_ref() {
            Some(StopReason::BudgetExceeded { .. }) => Self::BudgetExceeded,
            Some(StopReason::MaxStepsReached(_)) => Self::MaxStepsReached,
            Some(StopReason::InteractionDenied(_)) => Self::InteractionDenied,
            Some(StopReason::Cancelled) | None => Self::Error,
        }
    }

    /// The exit code of the process.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Completed | Self::NothingToReview => 0,
            Self::FindingsGateFailed | Self::FixOnBranch => 1,
            Self::Error => 2,
            Self::BudgetExceeded => 3,
            Self::MaxStepsReached => 4,
            Self::InteractionDenied => 5,
        }
    }

    /// A command's JSON output: the shared fields around its `own`, which must be an object.
    pub fn document(
        self,
        error: Option<&anyhow::Error>,
        text: &str,
        usage: Usage,
        own: Value,
    ) -> Value {
        let mut document = json!({
            "schema_version": 1,
            "ok": self.exit_code() == 0,
            "outcome": self,
            "error": error.map(describe),
            "text": secrets::redact(text),
        });
        if let (Value::Object(fields), Value::Object(own)) = (&mut document, own) {
            fields.extend(own);
        }
        document["usage"] = json!(usage);
        document
    }
}

/// An error with its causes, redacted.
pub fn describe(error: &anyhow::Error) -> String {
    secrets::redact(format!("{error:#}").trim_end())
}
