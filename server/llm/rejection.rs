//! Reads an error that a model's server reported.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::anyhow;
use regex::Regex;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::conversation::ModelError;
use crate::endpoint::Endpoint;
use crate::failure::{LONGEST_WAIT, excerpt, overflow, refusal};
use crate::key;
use base::config::Provider;
use base::http;
use base::text::pattern;

/// What llama-server and LM Studio say when their requests together fill the context.
pub const SHARED_CONTEXT_PHRASE: &str = "context size has been exceeded";
const TRY_LATER: &str = "try again later";

/// Servers agree on no error codes, so their wording decides. All of these are in lower case.
const OVERFLOW_PHRASES: &[&str] = &[
    "prompt is too long",
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "exceeds the context",
    "exceed context limit",
    "longer than the context length",
    "request_too_large",
    "greater than the context length",
    "context length of only",
    "exceeds the maximum number of tokens allowed",
    "longer than the model's context length",
    "maximum prompt length is",
    "exceeds token limit",
    "ran out of room in the model's context",
    SHARED_CONTEXT_PHRASE,
];
/// What comes straight before the context's size in those errors.
const SIZE_LEADS: &[&str] = &[
    "maximum context length is ",
    "tokens > ",
    "context size (",
    "context length of only ",
    "n_ctx: ",
    "number of tokens allowed (",
    "model's context length (",
    "maximum prompt length is ",
];
/// Groq checks a model's calls against their schemas itself.
const BAD_CALL_PHRASES: &[&str] = &["tool_use_failed"];
const NO_TOOLS_PHRASES: &[&str] = &[
    "not support tools",
    "support tool use",
    "--enable-auto-tool-choice",
    "tools param requires --jinja",
];
const NO_CREDIT_PHRASES: &[&str] =
    &["insufficient_quota", "spend_limit", "credit balance", "billing_error"];
const POLICY_PHRASES: &[&str] = &[
    "content_filter",
    "content_policy",
    "invalid_prompt",
    "bio_policy",
    "cyber_policy",
    "policy_violation",
];

/// An error that the server itself reported.
pub struct Rejection {
    /// `None` for an error inside a stream that began well.
    pub status: Option<u16>,
    /// The response's headers. Empty inside a stream.
    pub headers: HeaderMap,
    /// The error, in whatever shape the server gave it.
    pub body: Value,
}

impl Rejection {
    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        let lasting = [
            OVERFLOW_PHRASES,
            NO_TOOLS_PHRASES,
            NO_CREDIT_PHRASES,
            POLICY_PHRASES,
            BAD_CALL_PHRASES,
        ];
        if lasting.into_iter().any(|phrases| self.mentions(phrases)) {
            return false;
        }
        match (self.headers.get("x-should-retry"), self.status) {
            (Some(advice), _) => advice == "true",
            (None, Some(status)) => matches!(status, 408 | 409 | 429 | 500..),
            (None, None) => !self.mentions(&["invalid_request"]),
        }
    }

    /// The wait that the server asks for. Gemini names it only in the body, as must any server
    /// inside a stream.
    pub fn wait(&self) -> Option<Duration> {
        http::retry_after(&self.headers).or_else(|| {
            static WAIT: LazyLock<Regex> = LazyLock::new(|| {
                let lead = r#"(?:ry again in|etry in|etry after|"retryDelay":")"#;
                pattern(&format!(r"{lead} ?((?:[\d.]+ ?(?:ms|seconds?|minutes?|[hms]))+)\b"))
            });
            humantime::parse_duration(&WAIT.captures(&self.body.to_string())?[1]).ok()
        })
    }

    /// The error to report: `cause`, and what the user can do.
    pub fn into_error(self, endpoint: &Endpoint, cause: &str) -> anyhow::Error {
        if self.status == Some(413) || self.mentions(OVERFLOW_PHRASES) {
            return overflow(cause, self.context_tokens()).into();
        }
        if self.mentions(NO_TOOLS_PHRASES) {
            let message = format!("{cause}; choose a model and server that can call tools");
            return ModelError::ToolsUnsupported(message).into();
        }
        if self.mentions(BAD_CALL_PHRASES) {
            return ModelError::BadCall(excerpt(&self.message().unwrap_or_default())).into();
        }
        if self.mentions(POLICY_PHRASES) {
            return refusal(cause).into();
        }
        anyhow!("{cause}; {}", self.remedy(endpoint))
    }

    fn remedy(&self, endpoint: &Endpoint) -> String {
        let model = &endpoint.model;
        if self.status == Some(402) || self.mentions(NO_CREDIT_PHRASES) {
            return "add credit or raise the spending limit at the provider".into();
        }
        if self.mentions(&["anthropic-workspace-id"]) {
            return "set ANTHROPIC_WORKSPACE_ID to the id of your workspace, which starts with \
                    wrkspc_, or add that header under `model.headers`"
                .into();
        }
        if endpoint.provider == Provider::OpenaiCompatible && self.mentions(&["/v1/responses"]) {
            return "set `model.provider` to openai, which uses that API, and keep the base URL; \
                    for Azure it is https://NAME.openai.azure.com/openai/v1"
                .into();
        }
        match (self.status, &endpoint.key, self.wait()) {
            (Some(300..400), ..) => "redirects are not followed, so set SECONDLOOK_BASE_URL or \
                                     `model.base_url` to the final address"
                .into(),
            (Some(401 | 403), Some(key), _) => format!("check the key from {}", key.source),
            (Some(401 | 403), None, _) => format!("set {}", endpoint.key_variable),
            (Some(404), ..) if endpoint.provider == Provider::Ollama => {
                format!("run `ollama pull {model}`, or check the base URL")
            }
            (Some(404 | 405), ..) => format!("check the model name `{model}` and the base URL"),
            (.., Some(wait)) if wait > LONGEST_WAIT => {
                format!("try again in {} s, as it asks", wait.as_secs())
            }
            (Some(429), ..) => format!("{TRY_LATER}, or lower `limits.parallel_agents`"),
            (Some(400..500), ..) if self.mentions(&["effort", "thinking."]) => {
                "change or remove `model.reasoning_effort`".into()
            }
            (Some(400..500), ..) => "check the settings under `[model]`".into(),
            _ => TRY_LATER.into(),
        }
    }

    /// What the server answered, in a few words.
    pub fn summary(&self) -> String {
        let what = match self.status {
            Some(status) => format!("answered HTTP {status}"),
            None => "reported an error".into(),
        };
        match self.message() {
            Some(message) => format!("{what}: {}", excerpt(&message)),
            None => what,
        }
    }

    fn message(&self) -> Option<String> {
        // OpenRouter keeps the words of the model's own server in the first place.
        let places = [
            "/error/metadata/raw",
            "/error/message",
            "/error",
            "/message",
            "/detail",
            "/0/error/message",
        ];
        let mut found = places.into_iter().filter_map(|place| self.body.pointer(place));
        let words = found.clone().find_map(|value| key::filled(value.as_str()));
        // Mistral and others list the fields that they refuse.
        words.map(str::to_owned).or_else(|| found.find(|it| !it.is_null()).map(Value::to_string))
    }

    /// Whether it holds any of these phrases, which are in lower case.
    pub fn mentions(&self, phrases: &[&str]) -> bool {
        let body = self.body.to_string().to_lowercase();
        phrases.iter().any(|phrase| body.contains(phrase))
    }

    fn context_tokens(&self) -> Option<u64> {
        let in_message = || {
            let message = self.message()?;
            let (_, rest) = SIZE_LEADS.iter().find_map(|lead| message.split_once(lead))?;
            rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
        };
        self.body["error"]["n_ctx"].as_u64().or_else(in_message).filter(|tokens| *tokens > 0)
    }
}

/// Whether these words of a server's say that a request does not fit the model's context.
pub fn is_overflow(words: &str) -> bool {
    let words = words.to_lowercase();
    OVERFLOW_PHRASES.iter().any(|phrase| words.contains(phrase))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_servers_overflow_is_recognised_with_its_size() {
        let vllm = "This model's maximum context length is 8192 tokens. However, you requested";
        for (body, size) in [
            (json!({"error": {"message": "prompt is too long: 9 tokens > 7 maximum"}}), Some(7)),
            (json!({"error": {"type": "exceed_context_size_error", "n_ctx": 4096}}), Some(4096)),
            (json!({"object": "error", "message": vllm}), Some(8192)),
            (json!({"error": "the input length exceeds the context length"}), None),
            (
                json!({"error": "The number of tokens to keep from the initial prompt is greater than the context length."}),
                None,
            ),
            (
                json!({"error": "Trying to keep the first 9000 tokens. However, the model is loaded with context length of only 4096 tokens"}),
                Some(4096),
            ),
            (
                json!([{"error": {"message": "The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]),
                Some(8),
            ),
            (
                json!({"message": "The input (9 tokens) is longer than the model's context length (8 tokens)."}),
                Some(8),
            ),
            (
                json!({"error": "This model's maximum prompt length is 8 but the request contains 9 tokens."}),
                Some(8),
            ),
        ] {
            let rejection = Rejection { status: Some(500), headers: HeaderMap::new(), body };
            assert!(rejection.mentions(OVERFLOW_PHRASES) && !rejection.is_transient());
            assert_eq!(rejection.context_tokens(), size);
        }
    }
}
