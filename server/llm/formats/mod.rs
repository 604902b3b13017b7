//! The providers' API formats.
//!
//! Each implements [`ApiFormat`]: it writes a request body for a [`Turn`], and reads the reply's
//! events into a [`PartialReply`]. [`of`] picks the one for a provider. Sending, framing and
//! retrying are not their business; only `ollama` makes a request, to learn a context's size.
//! `reasoning` adds the effort to each.

mod anthropic;
mod chat;
mod editor;
pub mod ollama;
mod partial_reply;
mod reasoning;
mod responses;

use serde_json::Value;

pub use self::editor::EditorMessages;
pub use self::partial_reply::{FinishReason, PartialReply, StreamProgress};
pub use self::reasoning::anthropic_level;
use crate::conversation::{ModelRequest, Reply, ToolCall, ToolResult};
use crate::failure::RequestFailure;
use crate::profile::ModelProfile;
use crate::workarounds::Workarounds;
use base::config::{Provider, ReasoningEffort};

/// Translates between our conversation and the JSON of one provider's API.
pub trait ApiFormat: Sync {
    /// The body of the request for one turn.
    fn write(&self, turn: &Turn<'_>) -> Value;

    /// Adds one event to the reply. Unknown events and fields are passed over.
    fn read(&self, event: &Value, partial: &mut PartialReply) -> Result<(), RequestFailure>;

    /// Takes note of `data: [DONE]`, which is the one event that is not JSON.
    fn read_done(&self, _partial: &mut PartialReply) {}

    /// The finished turn in the form in which it is sent back.
    fn raw(&self, partial: &PartialReply, calls: &[ToolCall]) -> Value;
}

/// What a request body is written from.
pub struct Turn<'a> {
    /// The model's name at the server.
    pub model: &'a str,
    /// The sizes of the context and of the reply.
    pub profile: &'a ModelProfile,
    /// The prompt, the conversation and the tools.
    pub request: &'a ModelRequest<'a>,
    /// The effort that the user asks of the model.
    pub effort: Option<ReasoningEffort>,
    /// What this server is known to need.
    pub workarounds: Workarounds,
}

/// The format that this provider speaks over HTTP.
pub fn of(provider: Provider) -> &'static dyn ApiFormat {
    match provider {
        Provider::Anthropic => &anthropic::Messages { is_on_vertex: false },
        Provider::AnthropicVertex => &anthropic::Messages { is_on_vertex: true },
        Provider::Openai => &responses::Responses,
        Provider::Ollama => &ollama::NativeChat,
        _ => &chat::ChatCompletions,
    }
}

/// Stands in for an empty message, which providers reject. Leaving the message out would break the
/// alternation of roles that some chat templates demand.
const NOTHING: &str = "(empty)";

fn or_nothing(text: &str) -> &str {
    if text.trim().is_empty() { NOTHING } else { text }
}

fn is_empty(reply: &Reply) -> bool {
    reply.calls.is_empty() && reply.text.trim().is_empty()
}

/// A tool's result as text, for the formats that have no flag for a failed call.
fn result_text(result: &ToolResult) -> String {
    let label = if result.is_error { "Error: " } else { "" };
    format!("{label}{}", or_nothing(&result.content))
}

/// A call's arguments as they are sent back, always an object. Servers parse the arguments of
/// earlier calls, and reject the request if those are not an object.
fn replayed_arguments(call: &ToolCall) -> Value {
    match &call.arguments {
        Ok(object @ Value::Object(_)) => object.clone(),
        _ => serde_json::json!({}),
    }
}

/// A JSON string, or nothing.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JSON array, or nothing.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}
