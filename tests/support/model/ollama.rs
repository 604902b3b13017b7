//! Ollama's own chat API.

use serde_json::{Value, json};

use super::Seen;
use super::answer::{Answer, Content, Ending, Tokens, Turn};
use super::chat::{Chat, check_messages, check_tools};
use super::format::{Format, Part, Rejection, THOUGHT, Verdict, list, pieces, require};
use crate::http::Request;

const DEFAULT_CONTEXT: u64 = 4_096;
const TRAINED_CONTEXT: u64 = 16_384;

pub struct Ollama;

impl Format for Ollama {
    fn route(&self) -> &'static str {
        "/api/chat"
    }

    fn content_type(&self) -> &'static str {
        "application/x-ndjson"
    }

    fn authenticate(&self, _request: &Request) -> Result<(), Rejection> {
        Ok(())
    }

    fn validate(&self, request: &Request) -> Verdict {
        check_tools(&request.body)?;
        for message in list(&request.body["messages"]) {
            require(message["content"].is_string(), "content must be a string")?;
            let is_named = message["role"] != "tool" || message["tool_name"].is_string();
            require(is_named, "a result needs its tool_name")?;
        }
        check_messages(&request.body, "thinking", |call| {
            require(call["function"]["arguments"].is_object(), "arguments must be an object")
        })
    }

    fn transcript(&self, body: &Value) -> Vec<(Part, String)> {
        Chat.transcript(body)
    }

    fn schema<'a>(&self, body: &'a Value) -> &'a Value {
        &body["format"]
    }

    /// Unless it is told not to, Ollama answers from the part of the prompt that fits.
    fn fit_context(&self, seen: &Seen, answer: &mut Answer) {
        let asked = seen.body["options"]["num_ctx"].as_u64();
        let context = asked.unwrap_or(DEFAULT_CONTEXT).min(TRAINED_CONTEXT);
        if seen.tokens() <= context {
            return;
        }
        if seen.body["truncate"] == false && seen.body["shift"] == false {
            answer.content = Content::Overflow;
        } else {
            answer.tokens = Some(Tokens { input: context, ..answer.tokens(seen) });
        }
    }

    fn frames(&self, _seen: &Seen, turn: &Turn, tokens: Tokens) -> Vec<String> {
        let thinking = pieces(THOUGHT).into_iter().map(|it| json!({"content": "", "thinking": it}));
        let content = pieces(&turn.text).into_iter().map(|piece| json!({"content": piece}));
        // Each call arrives whole, and from older versions without an id.
        let calls = turn.calls.iter().map(|(name, arguments)| {
            let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
            let call = json!({"function": {"name": name, "arguments": arguments}});
            json!({"content": "", "tool_calls": [call]})
        });
        let last = json!({
            "message": {"role": "assistant", "content": ""},
            "done": true,
            "done_reason": if turn.ending == Ending::CutOff { "length" } else { "stop" },
            "prompt_eval_count": tokens.prompt(),
            "eval_count": tokens.output,
        });
        let messages = thinking.chain(content).chain(calls);
        let lines = messages.map(|message| json!({"message": message, "done": false}));
        lines.chain([last]).map(|line| format!("{line}\n")).collect()
    }

    fn error(&self, _status: u16, message: &str) -> Value {
        json!({"error": message})
    }

    fn error_frame(&self) -> String {
        format!("{}\n", self.error(500, "Overloaded"))
    }

    fn overflow(&self) -> Value {
        self.error(400, "the input length exceeds the context length")
    }
}

pub fn show() -> Value {
    json!({"model_info": {"general.architecture": "llama", "llama.context_length": TRAINED_CONTEXT}})
}
