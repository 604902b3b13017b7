//! A tool's failure, in a form that a program can act on.

use serde::Serialize;
use serde_json::{Value, json};

use super::outcome::describe;
use super::path::PathError;
use super::task::Stop;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub code: Code,
    pub message: String,
    /// An object.
    pub details: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    InvalidArgument,
    IsDirectory,
    NotADirectory,
    BinaryFile,
    UnsupportedEncoding,
    PatchFailed,
    OutputTooLarge,
    AbsolutePathDenied,
    PathOutsideWorkspace,
    SymlinkEscape,
    ProtectedPath,
    SandboxUnavailable,
    Blocked,
    NotFound,
    SessionNotFound,
    UnknownTool,
    PermissionRequired,
    ElicitationUnsupported,
    GitError,
    ServiceError,
    CommandFailed,
    SessionClosed,
    RuntimeDirUnwritable,
    ReviewUnfinished,
    BudgetExceeded,
    MaxStepsReached,
    Cancelled,
    InternalError,
}

impl Fault {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), details: json!({}) }
    }

    pub fn with(self, details: Value) -> Self {
        Self { details, ..self }
    }

    /// With the error's whole chain as its message, redacted.
    pub fn of(error: &anyhow::Error) -> Self {
        let message = describe(error);
        if let Some(fault) = error.downcast_ref::<Self>() {
            return Self { message, ..fault.clone() };
        }
        let code = match (error.downcast_ref(), error.downcast_ref()) {
            (Some(PathError::Absolute(_)), _) => Code::AbsolutePathDenied,
            (Some(PathError::Outside(_)), _) => Code::PathOutsideWorkspace,
            (Some(PathError::Unusable(_)), _) => Code::InvalidArgument,
            (None, Some(Stop::Cancelled)) => Code::Cancelled,
            (None, Some(Stop::BudgetExceeded { .. })) => Code::BudgetExceeded,
            (None, Some(Stop::MaxStepsReached(_))) => Code::MaxStepsReached,
            (None, Some(Stop::InteractionDenied(_))) => Code::PermissionRequired,
            (None, None) => Code::InternalError,
        };
        Self::new(code, message)
    }

    pub fn to_json(&self) -> Value {
        let Self { code, message, details } = self;
        json!({
            "code": code,
            "message": message,
            "category": code.category(),
            "retryable": code.is_retryable(),
            "details": details,
        })
    }
}

impl Code {
    fn category(self) -> &'static str {
        match self {
            Self::InvalidArgument
            | Self::IsDirectory
            | Self::NotADirectory
            | Self::BinaryFile
            | Self::UnsupportedEncoding
            | Self::PatchFailed
            | Self::OutputTooLarge => "validation",
            Self::AbsolutePathDenied
            | Self::PathOutsideWorkspace
            | Self::SymlinkEscape
            | Self::ProtectedPath
            | Self::SandboxUnavailable
            | Self::Blocked => "security",
            Self::NotFound | Self::SessionNotFound | Self::UnknownTool => "not_found",
            Self::PermissionRequired | Self::ElicitationUnsupported => "permission",
            Self::GitError
            | Self::ServiceError
            | Self::CommandFailed
            | Self::SessionClosed
            | Self::RuntimeDirUnwritable
            | Self::ReviewUnfinished
            | Self::BudgetExceeded
            | Self::MaxStepsReached
            | Self::Cancelled => "runtime",
            Self::InternalError => "internal",
        }
    }

    /// Whether the very same call may succeed later.
    fn is_retryable(self) -> bool {
        matches!(self, Self::PermissionRequired | Self::ReviewUnfinished | Self::Cancelled)
    }
}
