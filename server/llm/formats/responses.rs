//! OpenAI's Responses API. Nothing is stored there, so every request replays the whole transcript.

use serde_json::{Value, json};

use super::partial_reply::PartialCall;
use super::{
    ApiFormat, FinishReason, NOTHING, PartialReply, StreamProgress, Turn, count, is_empty, list,
    or_nothing, reasoning, result_text, text,
};
use crate::conversation::{Message, OutputMode, ToolCall, ToolResult, ToolSpec};
use crate::failure::RequestFailure;
use crate::schema;
use crate::workarounds::Workaround;

/// The [`ApiFormat`] of OpenAI's Responses API.
pub struct Responses;

impl ApiFormat for Responses {
    fn write(&self, turn: &Turn<'_>) -> Value {
        let mut body = json!({
            "model": turn.model,
            "instructions": turn.request.system,
            "input": turn.request.messages.iter().flat_map(items).collect::<Value>(),
            "max_output_tokens": turn.profile.output_tokens,
            "stream": true,
            "store": false,
        });
        // Models that do not reason reject the request for it.
        if !["gpt-3", "gpt-4", "-chat"].iter().any(|family| turn.model.contains(family)) {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        match turn.request.offer {
            OutputMode::Tools([]) => {}
            OutputMode::Tools(tools) => body["tools"] = tools.iter().map(tool).collect(),
            OutputMode::Schema(_) if turn.workarounds.has(Workaround::NoSchema) => {}
            OutputMode::Schema(spec) => {
                body["text"] = json!({"format": {
                    "type": "json_schema",
                    "name": spec.name,
                    "schema": schema::strict(&spec.parameters),
                    "strict": true,
                }});
            }
        }
        reasoning::add_to_responses(turn, &mut body);
        body
    }

    fn read(&self, event: &Value, partial: &mut PartialReply) -> Result<(), RequestFailure> {
        let response = &event["response"];
        match text(&event["type"]) {
            // Only this copy of an item is certain to be complete.
            "response.output_item.done" => {
                read_item(count(&event["output_index"]), &event["item"], partial);
            }
            "response.completed" => close(response, partial),
            "response.incomplete" => {
                partial.finish_reason = match text(&response["incomplete_details"]["reason"]) {
                    "content_filter" => FinishReason::Refused("content filter".into()),
                    _ => FinishReason::CutOff,
                };
                close(response, partial);
            }
            "response.failed" => {
                read_usage(&response["usage"], partial);
                // The rest of the response repeats our instructions, which must not be diagnosed.
                return Err(RequestFailure::in_stream(&json!({"error": response["error"]})));
            }
            kind if kind.starts_with("response.") => {}
            _ => return Ok(()),
        }
        partial.begin();
        Ok(())
    }

    fn raw(&self, partial: &PartialReply, calls: &[ToolCall]) -> Value {
        let mut items: Vec<_> = partial.blocks.values().cloned().map(Value::Object).collect();
        let call_items = items.iter_mut().filter(|item| item["type"] == "function_call");
        for (item, call) in call_items.zip(calls) {
            item["call_id"] = call.id.as_str().into();
        }
        // Reasoning without its content would be looked up by id, and an item that keeps its own
        // id would be rejected for having lost that reasoning. DeepSeek's is in plain text.
        let is_lost = |item: &Value| {
            item["type"] == "reasoning"
                && item["encrypted_content"].is_null()
                && list(&item["content"]).is_empty()
        };
        if items.iter().any(is_lost) {
            items.retain(|item| item["type"] != "reasoning");
            for item in items.iter_mut().filter_map(Value::as_object_mut) {
                item.shift_remove("id");
            }
        }
        items.into()
    }
}

fn items(message: &Message) -> Vec<Value> {
    match message {
        Message::User(text) => vec![json!({"role": "user", "content": or_nothing(text)})],
        Message::Assistant(reply) if is_empty(reply) => {
            vec![json!({"role": "assistant", "content": NOTHING})]
        }
        Message::Assistant(reply) => list(&reply.raw).to_vec(),
        Message::ToolResults(results) => results.iter().map(result_item).collect(),
    }
}

fn result_item(result: &ToolResult) -> Value {
    json!({"type": "function_call_output", "call_id": result.call_id, "output": result_text(result)})
}

fn tool(spec: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "name": spec.name,
        "description": spec.description,
        "parameters": spec.parameters,
        // The default is strict, which makes the model fill in every optional argument.
        "strict": false,
    })
}

fn read_item(index: u64, item: &Value, partial: &mut PartialReply) {
    let Some(fields) = item.as_object() else { return };
    partial.blocks.insert(index, fields.clone());
    match text(&item["type"]) {
        "function_call" => {
            let id = text(&item["call_id"]).into();
            let name = text(&item["name"]).into();
            let arguments = text(&item["arguments"]).into();
            partial.calls.push(PartialCall { index, id, name, arguments, extra_content: None });
        }
        "message" => {
            for part in list(&item["content"]) {
                match part["refusal"].as_str() {
                    Some(reason) => partial.finish_reason = FinishReason::Refused(reason.into()),
                    None => partial.text += text(&part["text"]),
                }
            }
        }
        _ => {}
    }
}

fn close(response: &Value, partial: &mut PartialReply) {
    // A gateway may send the items only here.
    if partial.blocks.is_empty() {
        for (index, item) in (0..).zip(list(&response["output"])) {
            read_item(index, item, partial);
        }
    }
    read_usage(&response["usage"], partial);
    partial.progress = StreamProgress::Closed;
}

fn read_usage(usage: &Value, partial: &mut PartialReply) {
    let input = count(&usage["input_tokens"]);
    let output = count(&usage["output_tokens"]);
    partial.count_inclusive(input, &usage["input_tokens_details"], output);
}
