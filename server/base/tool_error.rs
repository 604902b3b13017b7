//! A tool's failure, in a form that a program can act on.

use serde::Serialize;
use serde_json::{Value, json};

use crate::job::StopReason;
use crate::outcome::describe;
use crate::path::PathError;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ToolError {
    pub code: ErrorCode,
    pub message: String,
    /// An object.
    pub details: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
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

impl ToolError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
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
            (Some(PathError::Absolute(_)), _) => ErrorCode::AbsolutePathDenied,
            (Some(PathError::Outside(_)), _) => ErrorCode::PathOutsideWorkspace,
            (Some(PathError::Unusable(_)), _) => ErrorCode::InvalidArgument,
            (None, Some(StopReason::Cancelled)) => ErrorCode::Cancelled,
            (None, Some(StopReason::BudgetExceeded { .. })) => ErrorCode::BudgetExceeded,
            (None, Some(StopReason::MaxStepsReached(_))) => ErrorCode::MaxStepsReached,
            (None, Some(StopReason::InteractionDenied(_))) => ErrorCode::PermissionRequired,
            (None, None) => ErrorCode::InternalError,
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

impl ErrorCode {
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
