//! A conversation with a model, in terms that fit every provider.

use serde_json::Value;

pub struct ModelRequest<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub offer: OutputMode<'a>,
}

#[derive(Clone, Copy)]
pub enum OutputMode<'a> {
    /// The model may call any of these, or none.
    Tools(&'a [ToolSpec]),
    /// No tools: the reply's text must be JSON that fits these parameters.
    Schema(&'a ToolSpec),
}

#[derive(Clone, Debug)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    /// A JSON Schema for an object, with no references. Optional properties are not `required`.
    pub parameters: Value,
}

#[derive(Clone, Debug)]
pub enum Message {
    User(String),
    Assistant(Reply),
    /// One result for every call of the reply before it, in order.
    ToolResults(Vec<ToolResult>),
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// The turn as the provider sent it. Signed reasoning must go back untouched.
    pub raw: Value,
}

#[derive(Clone, Debug)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// Why they are not JSON, if they are not.
    pub arguments: Result<Value, String>,
}

#[derive(Clone, Debug)]
pub struct ToolResult {
    pub call_id: String,
    pub tool: String,
    pub content: String,
    pub is_error: bool,
}

/// Failures that a caller may work around. Each text names the cause and the next step.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ModelError {
    #[error("{0}")]
    ToolsUnsupported(String),
    #[error("{message}")]
    ContextOverflow { message: String, context_tokens: Option<u64> },
    /// The reply reached the output limit, so nothing in it can be trusted.
    #[error("{0}")]
    CutOff(String),
    #[error("{0}")]
    Refused(String),
}
