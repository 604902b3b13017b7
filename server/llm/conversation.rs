//! A conversation with a model, in terms that fit every provider.

use parking_lot::Mutex;
use serde_json::Value;

use crate::installed::Run;

/// Everything that a model is given for one turn.
pub struct ModelRequest<'a> {
    /// The system prompt.
    pub system: &'a str,
    /// The conversation so far, oldest first.
    pub messages: &'a [Message],
    /// The bytes at the start of the first message that other conversations start with too.
    pub common_bytes: usize,
    /// Whether the model answers with tool calls or with JSON.
    pub offer: OutputMode<'a>,
    /// The same for every request of one conversation.
    pub program: &'a WaitingProgram,
}

/// Where an installed agent's process waits for a tool's result. Dropping this ends the process.
#[derive(Default)]
pub struct WaitingProgram(Mutex<Option<Run>>);

impl WaitingProgram {
    pub(crate) fn take(&self) -> Option<Run> {
        self.0.lock().take()
    }

    pub(crate) fn put(&self, run: Run) {
        *self.0.lock() = Some(run);
    }
}

/// The form that a model's answer may take.
#[derive(Clone, Copy)]
pub enum OutputMode<'a> {
    /// The model may call any of these, or none.
    Tools(&'a [ToolSpec]),
    /// No tools: the reply's text must be JSON that fits these parameters.
    Schema(&'a ToolSpec),
}

/// A tool as it is described to a model.
#[derive(Clone, Debug)]
pub struct ToolSpec {
    /// The name that the model calls it by.
    pub name: &'static str,
    /// What the model is told about its purpose and use.
    pub description: &'static str,
    /// The tool's arguments, as a JSON Schema for an object, with no references. Optional
    /// properties are not `required`.
    pub parameters: Value,
}

/// One entry of a conversation.
#[derive(Clone, Debug)]
pub enum Message {
    /// Text for the model, from a person or from us.
    User(String),
    /// An earlier reply of the model.
    Assistant(Reply),
    /// One result for every call of the reply before it, in order.
    ToolResults(Vec<ToolResult>),
}

/// A model's complete answer for one turn.
#[derive(Clone, Debug)]
pub struct Reply {
    /// What it wrote, without its reasoning.
    pub text: String,
    /// The tools that it called, in order.
    pub calls: Vec<ToolCall>,
    /// The turn as the provider sent it. Signed reasoning must go back untouched.
    pub raw: Value,
}

/// A model's request to run a tool.
#[derive(Clone, Debug)]
pub struct ToolCall {
    /// The id that its result must carry, unique in the conversation.
    pub id: String,
    /// The name of the tool, which may not exist.
    pub name: String,
    /// The parsed arguments, or why they are not JSON.
    pub arguments: Result<Value, String>,
}

/// The answer to one [`ToolCall`].
#[derive(Clone, Debug)]
pub struct ToolResult {
    /// The id of the call.
    pub call_id: String,
    /// The name of the tool that was called.
    pub tool: String,
    /// The tool's output, or its error message.
    pub content: String,
    /// Whether the call failed.
    pub is_error: bool,
}

/// Failures that a caller may work around. Each text names the cause and the next step.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ModelError {
    /// The model or its server cannot call tools.
    #[error("{0}")]
    ToolsUnsupported(String),
    /// The request or its reply does not fit the model's context.
    #[error("{message}")]
    ContextOverflow {
        /// The cause and the next step.
        message: String,
        /// The real size of the context, if the server revealed it.
        context_tokens: Option<u64>,
    },
    /// The reply reached the output limit, so nothing in it can be trusted.
    #[error("{0}")]
    CutOff(String),
    /// The server discarded the reply, because a tool call in it was malformed.
    #[error("{0}")]
    BadCall(String),
    /// The model or the provider's content filter declined to answer.
    #[error("{0}")]
    Refused(String),
}
