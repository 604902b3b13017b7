//! Anthropic's Messages API, with the rules of its newest models.

use serde_json::{Value, json};

use super::Seen;
use super::answer::{Ending, Tokens, Turn};
use super::format::{
    Format, OpenCalls, Part, Rejection, THOUGHT, Verdict, check_function, check_key, check_schema,
    list, named_event, only_fields, pieces, plain, require, signature, text,
};
use crate::http::Request;

/// Sampling fields are missing on purpose.
const FIELDS: &[&str] = &[
    "model",
    "max_tokens",
    "messages",
    "system",
    "stream",
    "tools",
    "tool_choice",
    "output_config",
    "thinking",
];

pub struct Anthropic;

impl Format for Anthropic {
    fn route(&self) -> &'static str {
        "/v1/messages"
    }

    fn authenticate(&self, request: &Request) -> Result<(), Rejection> {
        check_key(request.header("x-api-key"))
    }

    fn validate(&self, request: &Request) -> Verdict {
        let body = &request.body;
        require(
            request.header("anthropic-version") == "2023-06-01",
            "anthropic-version: required",
        )?;
        only_fields(body, FIELDS)?;
        require(matches!(body["max_tokens"].as_u64(), Some(1..=128_000)), "max_tokens: required")?;
        require(body["stream"] == true, "long requests must be streamed")?;
        let choice = text(&body["tool_choice"]["type"]);
        require(!matches!(choice, "any" | "tool"), "forced tool use is not supported")?;
        for tool in list(&body["tools"]) {
            only_fields(tool, &["name", "description", "input_schema", "cache_control"])?;
            check_function(&tool["name"], &tool["input_schema"])?;
        }
        check_schema(self.schema(body), false)?;
        let markers = body.to_string().matches("\"cache_control\":").count();
        require(markers <= 4, "at most 4 blocks may have cache_control")?;
        list(&body["system"]).iter().try_for_each(check_text)?;
        check_messages(body)
    }

    fn transcript(&self, body: &Value) -> Vec<(Part, String)> {
        let mut parts = vec![(Part::System, plain(&body["system"]))];
        for message in list(&body["messages"]) {
            if message["role"] != "user" {
                let part = if message["role"] == "system" { Part::System } else { Part::Assistant };
                parts.push((part, plain(&message["content"])));
                continue;
            }
            for block in list(&message["content"]) {
                match (text(&block["type"]), &mut parts[..]) {
                    ("tool_result", _) => parts.push((Part::Result, plain(&block["content"]))),
                    // The task may come in several blocks.
                    (_, [_, (Part::User, task)]) => *task += text(&block["text"]),
                    _ => parts.push((Part::User, text(&block["text"]).to_owned())),
                }
            }
        }
        parts
    }

    fn schema<'a>(&self, body: &'a Value) -> &'a Value {
        &body["output_config"]["format"]["schema"]
    }

    fn frames(&self, seen: &Seen, turn: &Turn, tokens: Tokens) -> Vec<String> {
        let usage = json!({
            "input_tokens": tokens.input,
            "cache_read_input_tokens": tokens.cache_read,
            "cache_creation_input_tokens": tokens.cache_write,
            "output_tokens": 1,
        });
        let message = json!({"id": format!("msg_{}", seen.turn), "model": seen.body["model"], "role": "assistant", "content": [], "usage": usage});
        let mut events =
            vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
        for (index, (block, deltas)) in blocks(seen, turn).into_iter().enumerate() {
            events.push(
                json!({"type": "content_block_start", "index": index, "content_block": block}),
            );
            for delta in deltas {
                events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
            }
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let delta = match turn.ending {
            Ending::Natural if turn.calls.is_empty() => json!({"stop_reason": "end_turn"}),
            Ending::Natural => json!({"stop_reason": "tool_use"}),
            Ending::CutOff => json!({"stop_reason": "max_tokens"}),
            Ending::Refusal => {
                json!({"stop_reason": "refusal", "stop_details": {"category": "cyber"}})
            }
        };
        let totals = json!({
            "input_tokens": tokens.input,
            "cache_read_input_tokens": null,
            "output_tokens": tokens.output,
        });
        events.push(json!({"type": "message_delta", "delta": delta, "usage": totals}));
        events.push(json!({"type": "message_stop"}));
        events.iter().map(named_event).collect()
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let kind = match status {
            401 => "authentication_error",
            404 => "not_found_error",
            429 => "rate_limit_error",
            529 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": message}})
    }

    fn error_frame(&self) -> String {
        named_event(&self.error(529, "Overloaded"))
    }

    fn overflow(&self) -> Value {
        self.error(400, "prompt is too long: 5000 tokens > 4096 maximum")
    }
}

/// Each block as it starts, with its deltas.
fn blocks(seen: &Seen, turn: &Turn) -> Vec<(Value, Vec<Value>)> {
    let deltas = |kind: &str, field: &str, whole: &str| -> Vec<_> {
        pieces(whole).iter().map(|piece| json!({"type": kind, field: piece})).collect()
    };
    let signature = bound_signature(&seen.body, list(&seen.body["messages"]));
    let mut thinking = deltas("thinking_delta", "thinking", THOUGHT);
    thinking.push(json!({"type": "signature_delta", "signature": signature}));
    let mut blocks = vec![
        (json!({"type": "thinking", "thinking": "", "signature": ""}), thinking),
        (json!({"type": "redacted_thinking", "data": signature}), Vec::new()),
        (json!({"type": "text", "text": ""}), deltas("text_delta", "text", &turn.text)),
    ];
    for (position, (name, arguments)) in turn.calls.iter().enumerate() {
        let id = format!("toolu_{}_{position}", seen.turn);
        let arguments = if arguments == "{}" { "" } else { arguments };
        let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        blocks.push((block, deltas("input_json_delta", "partial_json", arguments)));
    }
    blocks
}

fn check_messages(body: &Value) -> Verdict {
    let messages = list(&body["messages"]);
    require(messages.last().is_some_and(|last| last["role"] == "user"), "end with a user turn")?;
    let mut calls = OpenCalls::default();
    for (position, message) in messages.iter().enumerate() {
        only_fields(message, &["role", "content"])?;
        let content = list(&message["content"]);
        require(!content.is_empty(), "messages must have content")?;
        let results = content.iter().take_while(|block| block["type"] == "tool_result").count();
        for result in &content[..results] {
            calls.answer(&result["tool_use_id"])?;
            let explained = result["is_error"] != true || !plain(&result["content"]).is_empty();
            require(explained, "an error result must have content")?;
        }
        calls.none_left()?;
        for block in &content[results..] {
            match (text(&message["role"]), text(&block["type"])) {
                ("user" | "assistant", "text") => check_text(block)?,
                ("assistant", "thinking" | "redacted_thinking") => {}
                ("assistant", "tool_use") => {
                    require(block["input"].is_object(), "tool_use.input must be an object")?;
                    calls.open(&block["id"])?;
                }
                (role, kind) => return Err(format!("unexpected {kind} block from {role}")),
            }
        }
        if content.iter().any(|block| block["type"] != "text") && message["role"] == "assistant" {
            let signature = bound_signature(body, &messages[..position]);
            let thinking = [
                json!({"type": "thinking", "thinking": THOUGHT, "signature": signature}),
                json!({"type": "redacted_thinking", "data": signature}),
            ];
            let intact = content.starts_with(&thinking);
            require(intact, "thinking is missing, altered or bound to a different conversation")?;
        }
    }
    Ok(())
}

fn check_text(block: &Value) -> Verdict {
    require(!text(&block["text"]).trim().is_empty(), "text blocks must not be blank")
}

/// Ties thinking to all that came before it, apart from the cache markers.
fn bound_signature(body: &Value, earlier: &[Value]) -> String {
    let contents = earlier.iter().map(|message| &message["content"]);
    let blocks = [&body["system"], &body["tools"]].into_iter().chain(contents).flat_map(list);
    let unmarked = blocks.filter_map(Value::as_object).cloned().map(|mut block| {
        block.shift_remove("cache_control");
        Value::Object(block)
    });
    signature(&unmarked.collect())
}
