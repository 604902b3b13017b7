//! What the server needs from each format, and the rules that several of them share.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::answer::{Answer, Tokens, Turn};
use super::{KEY, Seen};
use crate::http::Request;

pub(super) trait Format {
    fn route(&self) -> &'static str;

    fn content_type(&self) -> &'static str {
        "text/event-stream"
    }

    fn authenticate(&self, request: &Request) -> Result<(), Rejection> {
        check_key(request.header("authorization").strip_prefix("Bearer ").unwrap_or_default())
    }

    /// An error is the message of a 400.
    fn validate(&self, request: &Request) -> Verdict;

    fn transcript(&self, body: &Value) -> Vec<(Part, String)>;

    /// The schema that the reply must fit, or null.
    fn schema<'a>(&self, body: &'a Value) -> &'a Value;

    /// Changes the answer as the service would if the prompt is too long.
    fn fit_context(&self, _seen: &Seen, _answer: &mut Answer) {}

    fn frames(&self, seen: &Seen, turn: &Turn, tokens: Tokens) -> Vec<String>;

    fn error(&self, status: u16, message: &str) -> Value;

    fn error_frame(&self) -> String;

    fn overflow(&self) -> Value;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    System,
    User,
    Assistant,
    Result,
}

pub struct Rejection {
    pub status: u16,
    pub message: String,
}

pub type Verdict = Result<(), String>;

/// Every scripted turn reasons first, so that each test also checks that reasoning is sent back.
pub const THOUGHT: &str = "Let me look at it.";

pub fn require(condition: bool, message: &str) -> Verdict {
    condition.then_some(()).ok_or_else(|| message.to_owned())
}

/// Repeats a wrong key, as some services do.
pub fn check_key(key: &str) -> Result<(), Rejection> {
    let message = format!("incorrect API key provided: {key}");
    (key == KEY).then_some(()).ok_or(Rejection { status: 401, message })
}

pub fn only_fields(object: &Value, known: &[&str]) -> Verdict {
    let fields = object.as_object().ok_or("expected an object")?;
    match fields.keys().find(|field| !known.contains(&field.as_str())) {
        Some(field) => Err(format!("unsupported parameter: {field}")),
        None => Ok(()),
    }
}

pub fn check_function(name: &Value, parameters: &Value) -> Verdict {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    require((1..=64).contains(&text(name).len()) && text(name).chars().all(allowed), "bad name")?;
    require(parameters["type"] == "object", "the schema must have the type object")
}

/// The rules of constrained decoding. OpenAI's strict mode also wants every property required.
pub fn check_schema(schema: &Value, all_required: bool) -> Verdict {
    for keyword in ["minimum", "maximum", "minLength", "maxLength", "oneOf", "default"] {
        require(schema.get(keyword).is_none(), &format!("schema: {keyword} is not supported"))?;
    }
    require(!text(&schema["format"]).contains("int"), "schema: unknown format")?;
    if schema["type"] == "object" {
        require(schema["additionalProperties"] == false, "schema: additionalProperties is open")?;
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let is_required = list(&schema["required"]).contains(&json!(name));
        require(is_required || !all_required, &format!("schema: required lacks {name}"))?;
        check_schema(property, all_required)?;
    }
    let mut nested = list(&schema["anyOf"]).iter().chain(schema.get("items"));
    nested.try_for_each(|schema| check_schema(schema, all_required))
}

/// Calls that still wait for their results.
#[derive(Default)]
pub struct OpenCalls(Vec<String>);

impl OpenCalls {
    pub fn open(&mut self, id: &Value) -> Verdict {
        require(!text(id).is_empty() && !self.0.iter().any(|open| id == open), "bad call id")?;
        self.0.push(text(id).into());
        Ok(())
    }

    pub fn answer(&mut self, id: &Value) -> Verdict {
        let position = self.0.iter().position(|open| id == open);
        self.0.remove(position.ok_or(format!("no tool call has the id {id}"))?);
        Ok(())
    }

    pub fn none_left(&self) -> Verdict {
        require(self.0.is_empty(), &format!("tool calls have no result: {:?}", self.0))
    }
}

pub fn signature(signed: &Value) -> String {
    hex::encode(Sha256::digest(signed.to_string()))
}

/// The text in the pieces in which it is streamed.
pub fn pieces(text: &str) -> Vec<String> {
    let characters: Vec<_> = text.chars().collect();
    characters.chunks(characters.len() / 3 + 1).map(String::from_iter).collect()
}

pub fn named_event(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", text(&event["type"]))
}

/// Content that is a string, or a list of parts with text.
pub fn plain(content: &Value) -> String {
    list(content).iter().map(|part| text(&part["text"])).chain([text(content)]).collect()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}
