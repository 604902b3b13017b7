//! A reply while it arrives.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value, json};

use super::{ApiFormat, count};
use crate::conversation::{Message, ModelRequest, Reply, ToolCall};
use crate::failure::RequestFailure;
use crate::tokens::estimate_tokens;
use base::budget::Usage;

/// What has arrived so far of one reply.
#[derive(Default)]
pub struct PartialReply {
    /// How far the stream has come.
    pub progress: StreamProgress,
    /// Why the model stopped writing.
    pub finish_reason: FinishReason,
    /// The token counts as the server reported them; zero where it has not.
    pub usage: Usage,
    /// What the server says that the request cost, if it does.
    pub stated_usd: Option<f64>,
    /// The server is one that may shorten a prompt without saying so.
    pub may_truncate: bool,
    /// The text so far.
    pub(super) text: String,
    /// The tool calls so far.
    pub(super) calls: Vec<PartialCall>,
    /// The provider's own parts of the turn, by their index in it.
    pub(super) blocks: BTreeMap<u64, Map<String, Value>>,
    /// Fields of the message that only have to go back, such as its reasoning.
    pub(super) extras: Map<String, Value>,
}

/// How much of a reply's stream has arrived.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum StreamProgress {
    /// No event of this format has been seen.
    #[default]
    Nothing,
    /// The reply has started, and is not complete.
    Begun,
    /// The content is complete, but token counts may follow.
    Whole,
    /// The last event has arrived.
    Closed,
}

/// Why a model stopped writing.
#[derive(Default, PartialEq, Eq)]
pub enum FinishReason {
    /// It was done, or the server gave no other reason.
    #[default]
    Natural,
    /// It reached the limit on output.
    CutOff,
    /// It filled the context.
    ContextFull,
    /// It or a content filter declined, for this reason.
    Refused(String),
}

/// What has arrived so far of one tool call.
#[derive(Default)]
pub(super) struct PartialCall {
    /// The number by which the stream's events refer to it.
    pub index: u64,
    /// The server's id for it, which may be empty or repeated.
    pub id: String,
    /// The name of the tool.
    pub name: String,
    /// The JSON text so far.
    pub arguments: String,
    /// Data that must go back with the call. Gemini signs its reasoning here.
    pub extra_content: Option<Value>,
}

impl PartialReply {
    /// Adds one event of the stream, and notes any cost that it states. An error event fails.
    pub fn add_event(
        &mut self,
        format: &dyn ApiFormat,
        event: &Value,
    ) -> Result<(), RequestFailure> {
        if !event["error"].is_null() || event["type"] == "error" || event["object"] == "error" {
            return Err(RequestFailure::in_stream(event));
        }
        let usage = [&event["usage"], &event["response"]["usage"], &event["message"]["usage"]];
        self.stated_usd = usage.into_iter().find_map(stated_usd).or(self.stated_usd);
        format.read(event, self)
    }

    /// The finished reply, with its calls' arguments parsed and their ids made unique in the
    /// conversation.
    pub fn reply(&self, format: &dyn ApiFormat, request: &ModelRequest<'_>) -> Reply {
        let earlier = request.messages.iter().flat_map(|message| match message {
            Message::Assistant(reply) => reply.calls.as_slice(),
            Message::User(_) | Message::ToolResults(_) => &[],
        });
        let mut ids: HashSet<_> = earlier.map(|call| call.id.clone()).collect();
        let calls = self.calls.iter().map(|call| {
            let mut id = call.id.clone();
            // Local servers may send no id, or the same one for every call.
            while id.is_empty() || !ids.insert(id.clone()) {
                id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
            }
            let arguments = match call.arguments.trim() {
                "" => Ok(json!({})),
                written => serde_json::from_str(written).map_err(|error| error.to_string()),
            };
            ToolCall { id, name: call.name.clone(), arguments }
        });
        let calls: Vec<_> = calls.collect();
        Reply { text: self.text.clone(), raw: format.raw(self, &calls), calls }
    }

    /// The reported size of the prompt, with its cached part.
    pub fn prompt_tokens(&self) -> u64 {
        Usage { output_tokens: 0, ..self.usage }.tokens()
    }

    /// Estimates the tokens received so far, for when the server has not counted them.
    pub fn estimated_output_tokens(&self) -> u64 {
        let arguments = self.calls.iter().map(|call| call.arguments.as_str());
        let reasoning = self.extras.values().filter_map(Value::as_str);
        arguments.chain(reasoning).chain([self.text.as_str()]).map(estimate_tokens).sum()
    }

    /// Notes that the reply has started.
    pub(super) fn begin(&mut self) {
        if self.progress == StreamProgress::Nothing {
            self.progress = StreamProgress::Begun;
        }
    }

    /// Stores the token counts, for the formats whose count of the prompt includes its cached part.
    pub(super) fn count_inclusive(&mut self, prompt: u64, details: &Value, output: u64) {
        let read = count(&details["cached_tokens"]);
        let written = count(&details["cache_write_tokens"]);
        self.usage.input_tokens = prompt.saturating_sub(read).saturating_sub(written);
        self.usage.cache_read_tokens = read;
        self.usage.cache_write_tokens = written;
        self.usage.output_tokens = output;
    }
}

impl PartialCall {
    /// Adds to the arguments, which come as pieces of JSON text or, from some servers, as one
    /// object.
    pub fn add_arguments(&mut self, arguments: &Value) {
        match arguments {
            Value::Null => {}
            Value::String(piece) => self.arguments += piece,
            whole => self.arguments = whole.to_string(),
        }
    }
}

/// The cost in a reply's `usage`, under any of the names that gateways give it.
fn stated_usd(usage: &Value) -> Option<f64> {
    const TICKS_PER_USD: f64 = 1e10;
    let named = [&usage["cost"], &usage["cost"]["total_cost"], &usage["estimated_cost"]];
    let in_ticks = || Some(usage["cost_in_usd_ticks"].as_f64()? / TICKS_PER_USD);
    let mut cost = named.into_iter().find_map(Value::as_f64).or_else(in_ticks)?;
    // With the user's own key for the vendor, OpenRouter's `cost` is only its fee.
    if usage["is_byok"] == true {
        cost += usage["cost_details"]["upstream_inference_cost"].as_f64()?;
    }
    (cost >= 0.0).then_some(cost)
}

/// Adds a streamed piece to a text field.
pub(super) fn append(object: &mut Map<String, Value>, field: &str, piece: &Value) {
    match (object.get_mut(field), piece) {
        (Some(Value::String(text)), Value::String(piece)) => *text += piece,
        (_, Value::String(_)) => drop(object.insert(field.to_owned(), piece.clone())),
        _ => {}
    }
}
