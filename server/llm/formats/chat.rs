//! Chat Completions, as llama-server, vLLM and most gateways speak it.

use serde_json::{Map, Value, json};

use super::partial_reply::{PartialCall, append};
use super::{
    ApiFormat, FinishReason, NOTHING, PartialReply, StreamProgress, Turn, count, is_empty, list,
    or_nothing, replayed_arguments, result_text, text,
};
use crate::conversation::{Message, OutputMode, ToolCall, ToolResult, ToolSpec};
use crate::failure::RequestFailure;
use crate::schema;
use crate::workarounds::Workaround;

/// The [`ApiFormat`] of OpenAI-compatible servers.
pub struct ChatCompletions;

impl ApiFormat for ChatCompletions {
    fn write(&self, turn: &Turn<'_>) -> Value {
        let needs = |workaround| turn.workarounds.has(workaround);
        let mut messages = messages(turn, result_message);
        if turn.model.to_lowercase().contains("claude") && !needs(Workaround::NoCacheMarkers) {
            mark_for_caching(&mut messages);
        }
        let mut body = json!({"model": turn.model, "messages": messages, "stream": true});
        if !needs(Workaround::NoStreamOptions) {
            body["stream_options"] = json!({"include_usage": true});
        }
        if let Some(effort) = turn.effort {
            body["reasoning_effort"] = effort.name().into();
        }
        // vLLM rejects a limit that its context cannot hold, and we do not know that context.
        if turn.profile.output_is_chosen {
            let is_renamed = needs(Workaround::MaxCompletionTokens);
            body[if is_renamed { "max_completion_tokens" } else { "max_tokens" }] =
                turn.profile.output_tokens.into();
        }
        match turn.request.offer {
            OutputMode::Tools([]) => {}
            OutputMode::Tools(tools) => body["tools"] = tools.iter().map(tool).collect(),
            OutputMode::Schema(_) if needs(Workaround::NoSchema) => {}
            OutputMode::Schema(spec) => {
                body["response_format"] = json!({"type": "json_schema", "json_schema": {
                    "name": spec.name,
                    "schema": schema::strict(&spec.parameters),
                    "strict": true,
                }});
            }
        }
        body
    }

    fn read(&self, event: &Value, partial: &mut PartialReply) -> Result<(), RequestFailure> {
        if event["choices"].is_array() {
            partial.begin();
        }
        partial.may_truncate |= event["system_fingerprint"] == "fp_ollama";
        if let usage @ Value::Object(_) = &event["usage"] {
            let prompt = count(&usage["prompt_tokens"]);
            let output = count(&usage["completion_tokens"]);
            partial.count_inclusive(prompt, &usage["prompt_tokens_details"], output);
        }
        let choice = &event["choices"][0];
        if choice["delta"].is_object() {
            read_delta(&choice["delta"], partial);
        } else if choice["message"].is_object() && partial.progress == StreamProgress::Begun {
            read_delta(&choice["message"], partial);
            partial.progress = StreamProgress::Whole;
        }
        match text(&choice["finish_reason"]) {
            "" => return Ok(()),
            "error" | "abort" => {
                return Err(RequestFailure::in_stream(&json!({"error": choice["error"]})));
            }
            "length" => partial.finish_reason = FinishReason::CutOff,
            "content_filter" => {
                partial.finish_reason = FinishReason::Refused("content filter".into());
            }
            _ => {}
        }
        partial.progress = StreamProgress::Whole;
        Ok(())
    }

    fn read_done(&self, partial: &mut PartialReply) {
        if partial.progress == StreamProgress::Begun {
            partial.progress = StreamProgress::Closed;
        }
    }

    fn raw(&self, partial: &PartialReply, calls: &[ToolCall]) -> Value {
        let calls = calls.iter().zip(&partial.calls).map(|(call, received)| {
            let arguments = replayed_arguments(call).to_string();
            let function = json!({"name": call.name, "arguments": arguments});
            let mut call = json!({"id": call.id, "type": "function", "function": function});
            if let Some(extra_content) = &received.extra_content {
                call["extra_content"] = extra_content.clone();
            }
            call
        });
        let mut message = assistant_message(partial, calls.collect());
        // A gateway to Claude would make an empty text block of it, which is refused.
        if partial.text.trim().is_empty() && !partial.calls.is_empty() {
            message["content"] = Value::Null;
        }
        message
    }
}

/// The system prompt and the conversation as chat messages. `result_message` writes a tool's
/// result, in which Ollama differs.
pub(super) fn messages(
    Turn { request, workarounds, .. }: &Turn<'_>,
    result_message: fn(&ToolResult) -> Value,
) -> Vec<Value> {
    let takes_more = |last: &Value| {
        // Some chat templates reject two user messages in a row.
        last["role"] == "user"
            || (last["role"] == "tool" && workarounds.has(Workaround::NoUserAfterTool))
    };
    let said = |role: &str, content: &str| json!({"role": role, "content": content});
    let system = (!request.system.trim().is_empty()).then(|| said("system", request.system));
    let mut messages = Vec::from_iter(system);
    for message in request.messages {
        match (message, messages.last_mut()) {
            (Message::User(more), Some(last)) if takes_more(last) => {
                last["content"] = format!("{}\n\n{more}", text(&last["content"])).into();
            }
            (Message::User(text), _) => messages.push(said("user", or_nothing(text))),
            (Message::Assistant(reply), _) if is_empty(reply) => {
                // DeepSeek wants even this turn's reasoning back.
                let mut message = reply.raw.clone();
                message["content"] = NOTHING.into();
                messages.push(message);
            }
            (Message::Assistant(reply), _) => messages.push(reply.raw.clone()),
            (Message::ToolResults(results), _) => {
                messages.extend(results.iter().map(result_message));
            }
        }
    }
    messages
}

/// Has a gateway to Claude cache the system prompt, and the conversation up to its last two
/// questions. Unlike other models, Claude caches nothing unasked.
fn mark_for_caching(messages: &mut [Value]) {
    let is_reply = |index: usize| messages.get(index).is_none_or(|it| it["role"] == "assistant");
    let questions = (0..messages.len()).rev().filter(|&at| !is_reply(at) && is_reply(at + 1));
    let marked: Vec<_> = questions.take(2).chain([0]).collect();
    for (index, message) in messages.iter_mut().enumerate() {
        if marked.contains(&index) {
            let part = json!({"type": "text", "text": message["content"].take(), "cache_control": {"type": "ephemeral"}});
            message["content"] = json!([part]);
        }
    }
}

/// A finished reply as the chat message that later requests send back.
pub(super) fn assistant_message(partial: &PartialReply, calls: Vec<Value>) -> Value {
    let mut message = partial.extras.clone();
    message.insert("role".into(), "assistant".into());
    message.insert("content".into(), partial.text.as_str().into());
    if !calls.is_empty() {
        message.insert("tool_calls".into(), calls.into());
    }
    message.into()
}

/// A tool's definition as a chat request lists it.
pub(super) fn tool(spec: &ToolSpec) -> Value {
    json!({"type": "function", "function": {
        "name": spec.name,
        "description": spec.description,
        "parameters": spec.parameters,
    }})
}

fn result_message(result: &ToolResult) -> Value {
    json!({"role": "tool", "tool_call_id": result.call_id, "content": result_text(result)})
}

fn read_delta(delta: &Value, partial: &mut PartialReply) {
    partial.text += text(&delta["content"]);
    partial.text.extend(list(&delta["content"]).iter().map(|part| text(&part["text"])));
    for field in ["reasoning_content", "reasoning"] {
        append(&mut partial.extras, field, &delta[field]);
    }
    // OpenRouter carries a model's signed reasoning in these, and wants them back.
    for detail in list(&delta["reasoning_details"]) {
        if let Value::Array(all) = partial.extras.entry("reasoning_details").or_insert(json!([])) {
            add_reasoning(all, detail);
        }
    }
    match (text(&delta["refusal"]), &mut partial.finish_reason) {
        ("", _) => {}
        (piece, FinishReason::Refused(reason)) => *reason += piece,
        (piece, other) => *other = FinishReason::Refused(piece.into()),
    }
    for (position, piece) in (0..).zip(list(&delta["tool_calls"])) {
        read_call(piece["index"].as_u64().unwrap_or(position), piece, &mut partial.calls);
    }
}

/// Adds a piece of reasoning to the block that it continues, since a signature covers a whole one.
fn add_reasoning(blocks: &mut Vec<Value>, piece: &Value) {
    // Encrypted blocks come whole, and several may have one index.
    let continues = |block: &&mut Map<String, Value>| {
        ["type", "index"].iter().all(|field| block.get(*field) == piece.get(field))
            && piece["type"] != "reasoning.encrypted"
            && block.get("signature").is_none_or(|signature| text(signature).is_empty())
    };
    let Some(block) = blocks.iter_mut().rev().filter_map(Value::as_object_mut).find(continues)
    else {
        return blocks.push(piece.clone());
    };
    for (field, value) in piece.as_object().into_iter().flatten() {
        if ["text", "summary", "signature"].contains(&field.as_str()) {
            append(block, field, value);
        } else if block.get(field).is_none_or(Value::is_null) {
            block.insert(field.clone(), value.clone());
        }
    }
}

fn read_call(index: u64, piece: &Value, calls: &mut Vec<PartialCall>) {
    let id = text(&piece["id"]);
    let name = text(&piece["function"]["name"]);
    // Some servers give every call index 0, and only a new id shows that another has begun.
    let continues = |call: &PartialCall| {
        call.index == index && (id.is_empty() || call.id.is_empty() || call.id == id)
    };
    // With no id either, a name shows it. Some servers repeat the name in each piece of one call.
    let is_over = |call: &PartialCall| {
        let begins_anew = !piece["function"]["arguments"].is_null()
            && piece["function"]["arguments"] != ""
            && serde_json::from_str::<Value>(&call.arguments).is_ok();
        id.is_empty()
            && !name.is_empty()
            && !call.name.is_empty()
            && (call.name != name || begins_anew)
    };
    let current = calls.iter().rposition(continues).filter(|&at| !is_over(&calls[at]));
    let position = current.unwrap_or_else(|| {
        calls.push(PartialCall { index, ..PartialCall::default() });
        calls.len() - 1
    });
    let call = &mut calls[position];
    for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
        if field.is_empty() {
            value.clone_into(field);
        }
    }
    call.add_arguments(&piece["function"]["arguments"]);
    if piece["extra_content"].is_object() {
        call.extra_content = Some(piece["extra_content"].clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ModelRequest;

    /// The calls made of these pieces, each piece in an event of its own.
    fn calls(pieces: &[Value]) -> Vec<ToolCall> {
        let mut partial = PartialReply::default();
        for piece in pieces {
            let event = json!({"choices": [{"delta": {"tool_calls": [piece]}}]});
            assert!(partial.add_event(&ChatCompletions, &event).is_ok());
        }
        let request = ModelRequest {
            system: "",
            messages: &[],
            common_bytes: 0,
            offer: OutputMode::Tools(&[]),
            program: &crate::WaitingProgram::default(),
        };
        partial.reply(&ChatCompletions, &request).calls
    }

    #[test]
    fn interleaved_calls_without_ids_are_joined_by_index() {
        let calls = calls(&[
            json!({"index": 0, "function": {"name": "a", "arguments": "{\"n\":"}}),
            json!({"index": 1, "function": {"name": "b", "arguments": "{\"n\""}}),
            json!({"index": 0, "function": {"arguments": "1}"}}),
        ]);
        assert_eq!(calls[0].arguments, Ok(json!({"n": 1})));
        assert!(calls[1].arguments.is_err());
        assert!(!calls[0].id.is_empty() && calls[0].id != calls[1].id);
    }

    #[test]
    fn signed_reasoning_goes_back_as_it_came() {
        let details = [json!({"type": "reasoning.text"}), json!({"type": "reasoning.encrypted"})];
        let mut partial = PartialReply::default();
        for detail in &details {
            let event = json!({"choices": [{"delta": {"reasoning_details": [detail]}}]});
            assert!(partial.add_event(&ChatCompletions, &event).is_ok());
        }
        assert_eq!(ChatCompletions.raw(&partial, &[])["reasoning_details"], json!(details));
    }

    #[test]
    fn a_write_to_the_cache_is_not_plain_input() {
        let details = json!({"cached_tokens": 20, "cache_write_tokens": 70});
        let event = json!({"usage": {"prompt_tokens": 100, "prompt_tokens_details": details}});
        let mut partial = PartialReply::default();
        assert!(partial.add_event(&ChatCompletions, &event).is_ok());
        let usage = partial.usage;
        let counts = (usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens);
        assert_eq!(counts, (10, 20, 70));
    }

    #[test]
    fn a_new_id_at_a_used_index_is_a_new_call() {
        let calls = calls(&[
            json!({"index": 0, "id": "x", "function": {"name": "a", "arguments": ""}}),
            json!({"index": 0, "id": "y", "function": {"name": "b", "arguments": {"n": 2}}}),
        ]);
        let arguments: Vec<_> = calls.into_iter().map(|call| call.arguments.unwrap()).collect();
        assert_eq!(arguments, [json!({}), json!({"n": 2})]);
    }
}
