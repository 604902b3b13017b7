//! Ollama's own chat API, the only one of its APIs that can size the context and forbid truncation.

use std::time::Duration;

use serde_json::{Value, json};

use super::partial_reply::{PartialCall, append};
use super::{
    ApiFormat, FinishReason, PartialReply, StreamProgress, Turn, chat, count, list, reasoning,
    replayed_arguments, result_text, text,
};
use crate::conversation::{ModelError, ModelRequest, OutputMode, ToolCall, ToolResult};
use crate::endpoint::Endpoint;
use crate::failure::{self, RequestFailure};
use crate::{schema, tokens};
use base::http;

const SHOW_TIMEOUT: Duration = Duration::from_secs(5);

/// The [`ApiFormat`] of Ollama's `/api/chat`.
pub struct NativeChat;

impl ApiFormat for NativeChat {
    fn write(&self, turn: &Turn<'_>) -> Value {
        let mut body = json!({
            "model": turn.model,
            "messages": chat::messages(turn, result_message),
            "stream": true,
            "truncate": false,
            "shift": false,
            "options": {
                "num_ctx": turn.profile.context_tokens,
                "num_predict": turn.profile.output_tokens,
            },
        });
        match turn.request.offer {
            OutputMode::Tools([]) => {}
            OutputMode::Tools(tools) => body["tools"] = tools.iter().map(chat::tool).collect(),
            OutputMode::Schema(spec) => body["format"] = schema::closed(&spec.parameters),
        }
        reasoning::add_to_ollama(turn, &mut body);
        body
    }

    fn read(&self, event: &Value, partial: &mut PartialReply) -> Result<(), RequestFailure> {
        let Some(done) = event["done"].as_bool() else { return Ok(()) };
        partial.begin();
        let message = &event["message"];
        partial.text += text(&message["content"]);
        append(&mut partial.extras, "thinking", &message["thinking"]);
        for whole in list(&message["tool_calls"]) {
            let id = text(&whole["id"]).into();
            let name = text(&whole["function"]["name"]).into();
            let mut call = PartialCall { id, name, ..PartialCall::default() };
            call.add_arguments(&whole["function"]["arguments"]);
            partial.calls.push(call);
        }
        if done {
            partial.usage.input_tokens = count(&event["prompt_eval_count"]);
            partial.usage.output_tokens = count(&event["eval_count"]);
            if event["done_reason"] == "length" {
                partial.finish_reason = FinishReason::CutOff;
            }
            partial.may_truncate = true;
            partial.progress = StreamProgress::Closed;
        }
        Ok(())
    }

    fn raw(&self, partial: &PartialReply, calls: &[ToolCall]) -> Value {
        let calls = calls.iter().map(|call| {
            let function = json!({"name": call.name, "arguments": replayed_arguments(call)});
            json!({"id": call.id, "function": function})
        });
        chat::assistant_message(partial, calls.collect())
    }
}

/// Asks the server for the context size that the model was trained for. Ollama quietly lowers a
/// larger `num_ctx` to it.
pub async fn longest_context(endpoint: &Endpoint, reply_bytes: usize) -> Option<u64> {
    let request = endpoint.post(endpoint.url().join("show").ok()?).timeout(SHOW_TIMEOUT);
    let mut response = request.json(&json!({"model": endpoint.model})).send().await.ok()?;
    let body = http::body(&mut response, reply_bytes).await.ok()??;
    let facts = &serde_json::from_slice::<Value>(&body).ok()?["model_info"];
    let architecture = text(&facts["general.architecture"]);
    facts[format!("{architecture}.context_length")].as_u64().filter(|tokens| *tokens > 0)
}

/// An overflow error, if Ollama seems to have dropped part of the prompt. Older versions and the
/// `/v1` API shorten a long prompt and answer as if nothing had happened. The count of what the
/// model read gives it away: it is too small, or fills a context exactly.
pub fn truncation(request: &ModelRequest<'_>, partial: &PartialReply) -> Option<ModelError> {
    let read = partial.prompt_tokens();
    if !partial.may_truncate || read == 0 {
        return None;
    }
    let filled = read.checked_next_power_of_two().filter(|&context| {
        context >= 2_048 && context - read <= 1 && tokens::estimate_request(request) > context
    });
    let cause = format!("Ollama dropped part of the prompt and read only {read} tokens");
    (filled.is_some() || read < tokens::fewest_in_request(request))
        .then(|| failure::overflow(&cause, filled))
}

fn result_message(result: &ToolResult) -> Value {
    json!({
        "role": "tool",
        "tool_name": result.tool,
        "tool_call_id": result.call_id,
        "content": result_text(result),
    })
}
