//! A request as a script sees it, the same in every format.

use std::collections::BTreeMap;

use serde_json::Value;

use super::format::{Format, Part, list, text};
use crate::http::Request;

/// One request to the model.
#[derive(Clone, Debug)]
pub struct Seen {
    /// How many requests arrived before this one; the verifier's are counted apart.
    pub number: usize,
    /// The HTTP headers. Names are in lower case.
    pub headers: BTreeMap<String, String>,
    /// The request in its provider's own format.
    pub body: Value,
    /// The first user message.
    pub prompt: String,
    /// The system prompt, every message and every tool result.
    pub text: String,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// The tool results so far, in order.
    pub results: Vec<String>,
    /// The assistant's turns so far.
    pub turn: usize,
    /// Whether it asks for a reply that fits a JSON schema.
    pub wants_schema: bool,
}

impl Seen {
    pub(super) fn of(format: &dyn Format, request: &Request) -> Self {
        let body = &request.body;
        let parts = format.transcript(body);
        let of_kind = |kind| parts.iter().filter(move |part| part.0 == kind).map(|part| &part.1);
        let name = |tool: &Value| text(&tool.get("function").unwrap_or(tool)["name"]).to_owned();
        let speakers = parts.chunk_by(|one, next| one.0 == next.0);
        Self {
            number: 0,
            headers: request.headers.clone(),
            body: body.clone(),
            prompt: of_kind(Part::User).next().cloned().unwrap_or_default(),
            text: parts.iter().map(|part| part.1.as_str()).collect::<Vec<_>>().join("\n"),
            tools: list(&body["tools"]).iter().map(name).collect(),
            results: of_kind(Part::Result).cloned().collect(),
            turn: speakers.filter(|run| run[0].0 == Part::Assistant).count(),
            wants_schema: format.schema(body).is_object(),
        }
    }

    /// A multiple of ten, so that it never looks like the size of a context that was filled.
    pub(super) fn tokens(&self) -> u64 {
        (self.text.len() as u64 / 3).next_multiple_of(10)
    }
}
