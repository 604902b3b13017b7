//! Chat Completions, as strict as the strictest of the common servers on each point.

use serde_json::{Value, json};

use super::Seen;
use super::answer::{Ending, Tokens, Turn};
use super::format::{
    Format, OpenCalls, Part, THOUGHT, Verdict, check_function, check_schema, list, only_fields,
    pieces, plain, require, text,
};
use crate::http::Request;

const FIELDS: &[&str] = &[
    "model",
    "messages",
    "stream",
    "stream_options",
    "max_tokens",
    "tools",
    "response_format",
    "reasoning_effort",
    "max_completion_tokens",
];

pub struct Chat;

impl Format for Chat {
    fn route(&self) -> &'static str {
        "/v1/chat/completions"
    }

    fn validate(&self, request: &Request) -> Verdict {
        let body = &request.body;
        only_fields(body, FIELDS)?;
        require(body["stream"] == true, "stream_options needs stream")?;
        check_tools(body)?;
        if let Some(format) = body.get("response_format") {
            require(format["type"] == "json_schema", "unknown response_format")?;
            check_function(&format["json_schema"]["name"], self.schema(body))?;
            check_schema(self.schema(body), format["json_schema"]["strict"] == true)?;
        }
        check_messages(body, "reasoning_content", |call| {
            let arguments = serde_json::from_str::<Value>(text(&call["function"]["arguments"]));
            require(
                arguments.is_ok_and(|it| it.is_object()),
                "arguments must be JSON in a string",
            )?;
            require(call["type"] == "function", "unknown call type")
        })
    }

    fn transcript(&self, body: &Value) -> Vec<(Part, String)> {
        let part = |message: &Value| match text(&message["role"]) {
            "system" => Part::System,
            "assistant" => Part::Assistant,
            "tool" => Part::Result,
            _ => Part::User,
        };
        list(&body["messages"]).iter().map(|it| (part(it), plain(&it["content"]))).collect()
    }

    fn schema<'a>(&self, body: &'a Value) -> &'a Value {
        &body["response_format"]["json_schema"]["schema"]
    }

    fn frames(&self, seen: &Seen, turn: &Turn, tokens: Tokens) -> Vec<String> {
        let field = if turn.ending == Ending::Refusal { "refusal" } else { "content" };
        let mut deltas = vec![json!({"role": "assistant", "content": null})];
        deltas.extend(pieces(THOUGHT).iter().map(|piece| json!({"reasoning_content": piece})));
        deltas.extend(pieces(&turn.text).iter().map(|piece| json!({field: piece})));
        for (index, (name, arguments)) in turn.calls.iter().enumerate() {
            let id = format!("call_{}_{index}", seen.turn);
            let start = json!({"index": index, "id": id, "function": {"name": name}});
            let rest = pieces(arguments).into_iter();
            let rest = rest.map(|piece| json!({"index": index, "function": {"arguments": piece}}));
            deltas.extend([start].into_iter().chain(rest).map(|it| json!({"tool_calls": [it]})));
        }
        let reason = match turn.ending {
            Ending::CutOff => "length",
            _ if turn.calls.is_empty() => "stop",
            _ => "tool_calls",
        };
        let chunk = |delta: &Value, reason: Option<&str>| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}], "usage": null});
        let mut chunks: Vec<_> = deltas.iter().map(|delta| chunk(delta, None)).collect();
        chunks.push(chunk(&json!({}), Some(reason)));
        if seen.body["stream_options"]["include_usage"] == true {
            chunks.push(json!({"choices": [], "usage": {
                "prompt_tokens": tokens.prompt(),
                "prompt_tokens_details": {"cached_tokens": tokens.cache_read},
                "completion_tokens": tokens.output,
            }}));
        }
        let data = chunks.iter().map(Value::to_string).chain(["[DONE]".into()]);
        data.map(|data| format!("data: {data}\n\n")).collect()
    }

    fn error(&self, status: u16, message: &str) -> Value {
        json!({"error": {"code": status, "message": message}})
    }

    fn error_frame(&self) -> String {
        format!("data: {}\n\n", self.error(500, "Overloaded"))
    }

    fn overflow(&self) -> Value {
        json!({"error": {
            "code": 400,
            "message": "request (5000 tokens) exceeds the available context size (4096 tokens)",
            "type": "exceed_context_size_error",
            "n_prompt_tokens": 5000,
            "n_ctx": 4096,
        }})
    }
}

pub fn check_tools(body: &Value) -> Verdict {
    require(body["tools"] != json!([]), "tools must not be empty")?;
    list(&body["tools"]).iter().try_for_each(|tool| {
        only_fields(tool, &["type", "function"])?;
        check_function(&tool["function"]["name"], &tool["function"]["parameters"])
    })
}

pub fn check_messages(body: &Value, reasoning: &str, check_call: fn(&Value) -> Verdict) -> Verdict {
    let messages = list(&body["messages"]);
    require(messages.last().is_some_and(|it| it["role"] != "assistant"), "nothing to answer")?;
    let repeats = |pair: &[Value]| pair[0]["role"] == pair[1]["role"] && pair[0]["role"] != "tool";
    require(!messages.windows(2).any(repeats), "roles must alternate")?;
    let mut calls = OpenCalls::default();
    for (position, message) in messages.iter().enumerate() {
        let made = list(&message["tool_calls"]);
        require(!made.is_empty() || !plain(&message["content"]).is_empty(), "empty message")?;
        match text(&message["role"]) {
            "tool" => calls.answer(&message["tool_call_id"])?,
            "system" => require(position == 0, "the system message must be first")?,
            "user" | "assistant" => calls.none_left()?,
            role => return Err(format!("unknown role {role}")),
        }
        for call in made {
            require(message[reasoning] == THOUGHT, "a call's reasoning must be passed back")?;
            check_call(call)?;
            calls.open(&call["id"])?;
        }
    }
    calls.none_left()
}
