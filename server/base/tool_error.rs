//! A tool's failure, in a form that a program can act on.

use serde::Serialize;
use serde_json::{Value, json};

use crate::job::StopReason;
use crate::outcome::describe;
use crate::path::PathError;

/// Why a tool call failed: a code for programs, and a message for a model or a person.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ToolError {
    /// The kind of failure.
    pub code: ErrorCode,
    /// What went wrong and, where possible, what to do instead.
    pub message: String,
    /// Further facts for a client, as a JSON object.
    pub details: Value,
}

/// The kinds of [`ToolError`]. Clients see their names, as in `NOT_FOUND`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    /// An argument is missing, malformed or out of range.
    InvalidArgument,
    /// The path is a folder, where a file is needed.
    IsDirectory,
    /// The path is not a folder, where one is needed.
    NotADirectory,
    /// The file is binary, where text is needed.
    BinaryFile,
    /// The text is in an encoding that cannot be read, or not written back.
    UnsupportedEncoding,
    /// A patch or an edit could not be applied.
    PatchFailed,
    /// A file or a result is over its size limit.
    OutputTooLarge,
    /// The path is absolute, where a relative one is needed.
    AbsolutePathDenied,
    /// The path leads out of the workspace.
    PathOutsideWorkspace,
    /// A symbolic link leads where the tool may not go.
    SymlinkEscape,
    /// The policy forbids reading or writing the path.
    ProtectedPath,
    /// The sandbox for a command could not be set up.
    SandboxUnavailable,
    /// A guard, a hook or another rule refused the call.
    Blocked,
    /// The file or other thing that was named does not exist.
    NotFound,
    /// No command has that session id.
    SessionNotFound,
    /// No tool of that name is offered.
    UnknownTool,
    /// The call needs a permission or an approval that it does not have.
    PermissionRequired,
    /// A person must be asked, and the client cannot do that.
    ElicitationUnsupported,
    /// Git failed.
    GitError,
    /// A forge, a tracker or a database failed.
    ServiceError,
    /// A program that the tool ran failed.
    CommandFailed,
    /// The command no longer takes input.
    SessionClosed,
    /// The temporary folder for commands could not be made.
    RuntimeDirUnwritable,
    /// A review ended before it had covered everything.
    ReviewUnfinished,
    /// The next model request would pass a budget.
    BudgetExceeded,
    /// An agent used all of its steps.
    MaxStepsReached,
    /// The job was cancelled.
    Cancelled,
    /// Any other failure.
    InternalError,
}

impl ToolError {
    /// An error with no details.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), details: json!({}) }
    }

    /// The same error with these details, which must be a JSON object.
    pub fn with(self, details: Value) -> Self {
        Self { details, ..self }
    }

    /// Converts any error, choosing the code by its type. The message is the error's whole chain,
    /// redacted.
    pub fn of(error: &anyhow::Error) -> Self {
        let message = describe(error);
        if let Some(tool_error) = error.downcast_ref::<Self>() {
            return Self { message, ..tool_error.clone() };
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

    /// The error as clients get it, with its category and whether a retry may help.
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
