//! Anthropic's Messages API.
//!
//! No sampling or tool choice field is sent, because current models reject them.

use serde_json::{Value, json};

use super::partial_reply::{PartialCall, append};
use super::{
    ApiFormat, FinishReason, NOTHING, PartialReply, StreamProgress, Turn, count, is_empty, list,
    or_nothing, reasoning, replayed_arguments, text,
};
use crate::conversation::{Message, OutputMode, ToolCall, ToolResult, ToolSpec};
use crate::failure::RequestFailure;
use crate::schema;
use crate::workarounds::Workaround;

/// A shorter common start saves too little to be a block of its own.
const SHORTEST_CACHED_BYTES: usize = 1_000;

/// The [`ApiFormat`] of Anthropic's Messages API.
pub struct Messages {
    /// Google's Vertex has the model in the URL, and the version in the body.
    pub is_on_vertex: bool,
}

impl ApiFormat for Messages {
    fn write(&self, turn: &Turn<'_>) -> Value {
        let mut body = json!({
            "max_tokens": turn.profile.output_tokens,
            "stream": true,
            "messages": messages(turn.request.messages, turn.request.common_bytes),
        });
        if self.is_on_vertex {
            body["anthropic_version"] = "vertex-2023-10-16".into();
        } else {
            body["model"] = turn.model.into();
        }
        if !turn.request.system.trim().is_empty() {
            // This marker covers the tools too, and serves every agent of a review.
            let mut system = text_block(turn.request.system);
            mark_for_caching(&mut system);
            body["system"] = json!([system]);
        }
        match turn.request.offer {
            OutputMode::Tools([]) => {}
            OutputMode::Tools(tools) => body["tools"] = tools.iter().map(tool).collect(),
            OutputMode::Schema(_) if turn.workarounds.has(Workaround::NoSchema) => {}
            OutputMode::Schema(spec) => {
                let schema = schema::closed(&spec.parameters);
                body["output_config"] =
                    json!({"format": {"type": "json_schema", "schema": schema}});
            }
        }
        reasoning::add_to_messages(turn, &mut body);
        body
    }

    fn read(&self, event: &Value, partial: &mut PartialReply) -> Result<(), RequestFailure> {
        let index = count(&event["index"]);
        match text(&event["type"]) {
            "message_start" => {
                partial.begin();
                read_usage(&event["message"]["usage"], partial);
            }
            "content_block_start" => start_block(index, &event["content_block"], partial),
            "content_block_delta" => extend_block(index, &event["delta"], partial),
            "message_delta" => {
                read_usage(&event["usage"], partial);
                if event["delta"]["stop_reason"] == "schema_enforcement_failed" {
                    return Err(RequestFailure::Broken(
                        "it could not be held to its schema".into(),
                    ));
                }
                read_stop_reason(&event["delta"], partial);
            }
            "message_stop" => partial.progress = StreamProgress::Closed,
            _ => {}
        }
        Ok(())
    }

    fn raw(&self, partial: &PartialReply, calls: &[ToolCall]) -> Value {
        let blocks = partial.blocks.iter().filter_map(|(index, block)| {
            let mut block = Value::Object(block.clone());
            let mut pairs = partial.calls.iter().zip(calls);
            if let Some((_, call)) = pairs.find(|(received, _)| received.index == *index) {
                block["id"] = call.id.as_str().into();
                block["input"] = replayed_arguments(call);
            }
            if block["type"] != "text" || !text(&block["text"]).trim().is_empty() {
                return Some(block);
            }
            // The API sends empty text blocks, but does not take them back. Nor does it take
            // thinking that has moved, so before that a space keeps the place.
            if block["text"] == "" {
                block["text"] = " ".into();
            }
            let mut later = partial.blocks.range(index..).filter_map(|(_, it)| it.get("type"));
            later.any(|kind| text(kind).ends_with("thinking")).then_some(block)
        });
        blocks.collect()
    }
}

fn messages(transcript: &[Message], common_bytes: usize) -> Value {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in transcript {
        let (role, blocks) = match message {
            Message::User(text) if turns.is_empty() => ("user", task_blocks(text, common_bytes)),
            Message::User(text) => ("user", vec![text_block(or_nothing(text))]),
            Message::ToolResults(results) => ("user", results.iter().map(result_block).collect()),
            Message::Assistant(reply) if is_empty(reply) => {
                ("assistant", vec![text_block(NOTHING)])
            }
            Message::Assistant(reply) => ("assistant", list(&reply.raw).to_vec()),
        };
        match turns.last_mut() {
            Some((last_role, content)) if *last_role == role => content.extend(blocks),
            _ => turns.push((role, blocks)),
        }
    }
    // The last marker writes the cache. The one before it reads what the previous turn wrote,
    // which the API would not find by itself behind many parallel calls.
    let user_turns = turns.iter_mut().rev().filter(|(role, _)| *role == "user");
    user_turns.take(2).filter_map(|(_, content)| content.last_mut()).for_each(mark_for_caching);
    turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect()
}

/// The first message. The cache is matched block by block, so a start that other conversations
/// share is a block of its own, with the last of the four markers that a request may have.
fn task_blocks(task: &str, common_bytes: usize) -> Vec<Value> {
    match task.split_at_checked(common_bytes) {
        Some((common, own)) if common.len() >= SHORTEST_CACHED_BYTES && !own.trim().is_empty() => {
            let mut common = text_block(common);
            mark_for_caching(&mut common);
            vec![common, text_block(own)]
        }
        _ => vec![text_block(or_nothing(task))],
    }
}

fn mark_for_caching(block: &mut Value) {
    block["cache_control"] = json!({"type": "ephemeral"});
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn result_block(result: &ToolResult) -> Value {
    json!({
        "type": "tool_result",
        "tool_use_id": result.call_id,
        "content": or_nothing(&result.content),
        "is_error": result.is_error,
    })
}

fn tool(spec: &ToolSpec) -> Value {
    json!({"name": spec.name, "description": spec.description, "input_schema": spec.parameters})
}

fn start_block(index: u64, block: &Value, partial: &mut PartialReply) {
    let Some(fields) = block.as_object() else { return };
    partial.blocks.insert(index, fields.clone());
    match text(&block["type"]) {
        "text" => partial.text += text(&block["text"]),
        "tool_use" => {
            let id = text(&block["id"]).into();
            let name = text(&block["name"]).into();
            partial.calls.push(PartialCall { index, id, name, ..PartialCall::default() });
        }
        _ => {}
    }
}

fn extend_block(index: u64, delta: &Value, partial: &mut PartialReply) {
    let Some(block) = partial.blocks.get_mut(&index) else { return };
    match text(&delta["type"]) {
        "text_delta" => {
            partial.text += text(&delta["text"]);
            append(block, "text", &delta["text"]);
        }
        "thinking_delta" => append(block, "thinking", &delta["thinking"]),
        "signature_delta" => append(block, "signature", &delta["signature"]),
        "input_json_delta" => {
            if let Some(call) = partial.calls.iter_mut().rfind(|call| call.index == index) {
                call.add_arguments(&delta["partial_json"]);
            }
        }
        _ => {}
    }
}

/// Updates the token counts. Each report is a running total, and leaves out or nulls what it does
/// not know.
fn read_usage(reported: &Value, partial: &mut PartialReply) {
    let usage = &mut partial.usage;
    for (field, total) in [
        ("input_tokens", &mut usage.input_tokens),
        ("output_tokens", &mut usage.output_tokens),
        ("cache_read_input_tokens", &mut usage.cache_read_tokens),
        ("cache_creation_input_tokens", &mut usage.cache_write_tokens),
    ] {
        *total = reported[field].as_u64().unwrap_or(*total);
    }
}

fn read_stop_reason(delta: &Value, partial: &mut PartialReply) {
    partial.finish_reason = match text(&delta["stop_reason"]) {
        "max_tokens" => FinishReason::CutOff,
        "model_context_window_exceeded" => FinishReason::ContextFull,
        "refusal" => {
            let category = delta["stop_details"]["category"].as_str();
            FinishReason::Refused(category.unwrap_or("no reason given").into())
        }
        _ => return,
    };
}
