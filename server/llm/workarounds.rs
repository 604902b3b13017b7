//! Changes to a request that some servers need and others refuse. A server's error says which.

use crate::endpoint::Endpoint;
use crate::rejection::{Rejection, SHARED_CONTEXT_PHRASE};
use base::config::Provider;

/// One change to the requests for a model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Workaround {
    /// Chat Completions in place of the Responses API, which many servers lack.
    ChatCompletions,
    /// One request at a time, since llama-server and LM Studio share one context among all.
    OneAtATime,
    /// No reasoning effort that the user did not ask for.
    NoDefaultEffort,
    /// `max_completion_tokens`, which OpenAI's reasoning models want in place of `max_tokens`.
    MaxCompletionTokens,
    /// No `stream_options`.
    NoStreamOptions,
    /// No schema for the reply. The prompt holds it too.
    NoSchema,
    /// No `cache_control` in Chat Completions.
    NoCacheMarkers,
    /// No user message straight after a tool's result, which Mistral's models refuse.
    NoUserAfterTool,
}

/// A set of [`Workaround`]s.
#[derive(Clone, Copy, Default)]
pub struct Workarounds(u16);

impl Workaround {
    /// Those that an error of this endpoint points to.
    pub fn called_for<'a>(
        rejection: &'a Rejection,
        endpoint: &Endpoint,
    ) -> impl Iterator<Item = Self> + 'a {
        let is_chat = endpoint.provider == Provider::OpenaiCompatible;
        let is_responses = endpoint.provider == Provider::Openai;
        let refuses = |words: &[&str]| {
            matches!(rejection.status, Some(400 | 422)) && rejection.mentions(words)
        };
        let lacks_route = matches!(rejection.status, Some(404 | 405))
            && !rejection.mentions(&[&endpoint.model.to_lowercase()])
            && endpoint.url().host_str() != Some("api.openai.com");
        let role_order = ["role 'user' after role 'tool'", "roles must alternate"];
        [
            (Self::ChatCompletions, is_responses && lacks_route),
            (Self::OneAtATime, rejection.mentions(&[SHARED_CONTEXT_PHRASE])),
            (Self::NoDefaultEffort, !is_chat && refuses(&["effort", "'reasoning'", "thinking."])),
            (Self::MaxCompletionTokens, is_chat && refuses(&["max_completion_tokens"])),
            (Self::NoStreamOptions, is_chat && refuses(&["stream_options"])),
            (Self::NoSchema, refuses(&["response_format", "output_config", "text.format"])),
            (Self::NoCacheMarkers, is_chat && refuses(&["cache_control"])),
            (Self::NoUserAfterTool, is_chat && refuses(&role_order)),
        ]
        .into_iter()
        .filter_map(|(workaround, is_called_for)| is_called_for.then_some(workaround))
    }
}

impl Workarounds {
    /// Those that a model of this name is known to need.
    pub fn known_for(model: &str) -> Self {
        let mut known = Self::default();
        // As in Mistral, Devstral and Codestral.
        if model.to_lowercase().contains("stral") {
            known.add(Workaround::NoUserAfterTool);
        }
        known
    }

    /// Whether the set holds this one.
    pub fn has(self, workaround: Workaround) -> bool {
        self.0 & (1 << workaround as u16) != 0
    }

    /// Adds one to the set.
    pub fn add(&mut self, workaround: Workaround) {
        self.0 |= 1 << workaround as u16;
    }
}
