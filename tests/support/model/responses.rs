//! OpenAI's Responses API, for a reasoning model and an account that retains nothing.

use serde_json::{Value, json};

use super::Seen;
use super::answer::{Ending, Tokens, Turn};
use super::format::{
    Format, OpenCalls, Part, Verdict, check_function, check_schema, list, named_event, only_fields,
    pieces, plain, require, signature, text,
};
use crate::http::Request;

const FIELDS: &[&str] = &[
    "model",
    "instructions",
    "input",
    "max_output_tokens",
    "stream",
    "store",
    "include",
    "reasoning",
    "tools",
    "text",
];

pub struct Responses;

impl Format for Responses {
    fn route(&self) -> &'static str {
        "/v1/responses"
    }

    fn validate(&self, request: &Request) -> Verdict {
        let body = &request.body;
        only_fields(body, FIELDS)?;
        require(body["store"] == false && body["stream"] == true, "store or stream is wrong")?;
        let cap = body["max_output_tokens"].as_u64();
        require(cap.is_none_or(|cap| cap >= 16), "max_output_tokens is below 16")?;
        for tool in list(&body["tools"]) {
            only_fields(tool, &["type", "name", "description", "parameters", "strict"])?;
            require(tool["type"] == "function", "unknown tool type")?;
            check_function(&tool["name"], &tool["parameters"])?;
            if tool["strict"] != false {
                check_schema(&tool["parameters"], true)?;
            }
        }
        if let Some(format) = body["text"].get("format") {
            only_fields(format, &["type", "name", "schema", "strict"])?;
            check_function(&format["name"], &format["schema"])?;
            check_schema(&format["schema"], true)?;
        }
        check_input(list(&body["input"]))
    }

    fn transcript(&self, body: &Value) -> Vec<(Part, String)> {
        let items = list(&body["input"]).iter().map(|item| match text(&item["type"]) {
            "function_call_output" => (Part::Result, plain(&item["output"])),
            _ if item["role"] == "developer" => (Part::System, plain(&item["content"])),
            _ if item["role"] == "user" => (Part::User, plain(&item["content"])),
            _ => (Part::Assistant, plain(&item["content"])),
        });
        [(Part::System, plain(&body["instructions"]))].into_iter().chain(items).collect()
    }

    fn schema<'a>(&self, body: &'a Value) -> &'a Value {
        &body["text"]["format"]["schema"]
    }

    fn frames(&self, seen: &Seen, turn: &Turn, tokens: Tokens) -> Vec<String> {
        let items = items(seen, turn);
        let mut events = vec![json!({"type": "response.created", "response": {"error": null}})];
        for (index, item) in items.iter().enumerate() {
            let partial = json!({"type": item["type"], "id": item["id"]});
            let event = |kind: &str, field: &str, value: &Value| json!({"type": format!("response.{kind}"), "output_index": index, field: value});
            events.push(event("output_item.added", "item", &partial));
            for piece in pieces(text(&item["arguments"])) {
                events.push(event("function_call_arguments.delta", "delta", &piece.into()));
            }
            for piece in pieces(&plain(&item["content"])) {
                events.push(event("output_text.delta", "delta", &piece.into()));
            }
            events.push(event("output_item.done", "item", item));
        }
        let (kind, details) = match turn.ending {
            Ending::CutOff => ("response.incomplete", json!({"reason": "max_output_tokens"})),
            Ending::Natural | Ending::Refusal => ("response.completed", Value::Null),
        };
        let usage = json!({
            "input_tokens": tokens.prompt(),
            "input_tokens_details": {"cached_tokens": tokens.cache_read},
            "output_tokens": tokens.output,
            "total_tokens": tokens.prompt() + tokens.output,
        });
        let response =
            json!({"id": "resp", "output": items, "incomplete_details": details, "usage": usage});
        events.push(json!({"type": kind, "response": response}));
        events.iter().map(named_event).collect()
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let kind = if status < 500 { "invalid_request_error" } else { "server_error" };
        json!({"error": {"message": message, "type": kind, "code": null}})
    }

    fn error_frame(&self) -> String {
        let error = json!({"code": "server_error", "message": "Overloaded"});
        named_event(&json!({"type": "response.failed", "response": {"error": error}}))
    }

    fn overflow(&self) -> Value {
        let mut body = self.error(400, "Your input exceeds the context window of this model.");
        body["error"]["code"] = "context_length_exceeded".into();
        body
    }
}

fn items(seen: &Seen, turn: &Turn) -> Vec<Value> {
    let number = seen.turn;
    let mut reasoning = json!({"type": "reasoning", "id": format!("rs_{number}"), "summary": []});
    if list(&seen.body["include"]).contains(&json!("reasoning.encrypted_content")) {
        reasoning["encrypted_content"] = signature(&reasoning["id"]).into();
    }
    let mut items = vec![reasoning];
    if !turn.text.is_empty() {
        let part = match turn.ending {
            Ending::Refusal => json!({"type": "refusal", "refusal": turn.text}),
            _ => json!({"type": "output_text", "text": turn.text, "annotations": []}),
        };
        let id = format!("msg_{number}");
        items.push(json!({"type": "message", "id": id, "role": "assistant", "content": [part]}));
    }
    items.extend(turn.calls.iter().enumerate().map(|(position, (name, arguments))| {
        let (namespace, name) = name.split_once('.').unwrap_or(("", name));
        let mut call = json!({
            "type": "function_call",
            "id": format!("fc_{number}_{position}"),
            "call_id": format!("call_{number}_{position}"),
            "name": name,
            "arguments": arguments,
        });
        if !namespace.is_empty() {
            call["namespace"] = namespace.into();
        }
        call
    }));
    items
}

fn check_input(input: &[Value]) -> Verdict {
    require(!input.is_empty(), "input: required")?;
    let mut calls = OpenCalls::default();
    for (position, item) in input.iter().enumerate() {
        if let Some(number) = text(&item["id"]).split('_').nth(1) {
            let reasoned = input[..=position].iter().any(|it| it["id"] == format!("rs_{number}"));
            require(reasoned, "an item was provided without its reasoning item")?;
        }
        match text(&item["type"]) {
            "reasoning" => {
                let intact = item["encrypted_content"] == signature(&item["id"]);
                require(intact, "the reasoning item is not stored, and cannot be decrypted")?;
                let followed = input.get(position + 1).is_some_and(|next| next["id"].is_string());
                require(followed, "a reasoning item was provided without its following item")?;
            }
            "function_call" => {
                require(item["arguments"].is_string(), "arguments must be a string")?;
                calls.open(&item["call_id"])?;
            }
            "function_call_output" => {
                require(item["output"].is_string(), "output: required")?;
                calls.answer(&item["call_id"])?;
            }
            "" | "message" => {
                require(matches!(text(&item["role"]), "user" | "assistant"), "unknown role")?;
            }
            kind => return Err(format!("unknown item type {kind}")),
        }
    }
    calls.none_left()
}
