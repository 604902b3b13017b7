//! How a command ended, and the part of its JSON that all commands share.

use serde::Serialize;
use serde_json::{Value, json};

use crate::budget::Usage;
use crate::job::StopReason;
use crate::secrets;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    NothingToReview,
    FindingsGateFailed,
    Error,
    BudgetExceeded,
    MaxStepsReached,
    InteractionDenied,
}

impl Outcome {
    pub fn of_error(error: &anyhow::Error) -> Self {
        match error.downcast_ref() {
            Some(StopReason::BudgetExceeded { .. }) => Self::BudgetExceeded,
            Some(StopReason::MaxStepsReached(_)) => Self::MaxStepsReached,
            Some(StopReason::InteractionDenied(_)) => Self::InteractionDenied,
            Some(StopReason::Cancelled) | None => Self::Error,
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Completed | Self::NothingToReview => 0,
            Self::FindingsGateFailed => 1,
            Self::Error => 2,
            Self::BudgetExceeded => 3,
            Self::MaxStepsReached => 4,
            Self::InteractionDenied => 5,
        }
    }

    /// The shared fields around a command's `own`, which must be an object.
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

/// An error with its causes, fit to show.
pub fn describe(error: &anyhow::Error) -> String {
    secrets::redact(format!("{error:#}").trim_end())
}
