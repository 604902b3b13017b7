//! How much a model can read and write.

use anyhow::{Result, ensure};

use crate::price::{is_release_of, without_vendor};
use base::config::{ModelSettings, Provider};

/// Assumed of a self-hosted model. A larger context would also cost an Ollama user much memory.
const SELF_HOSTED_CONTEXT: u64 = 32_768;

/// Anthropic's models whose context is not 200,000 tokens.
const ANTHROPIC_CONTEXTS: &[(&str, u64)] = &[
    ("claude-fable-5-2", 1_000_000),
    ("claude-fable-5-1", 1_000_000),
    ("claude-opus-5-6", 1_000_000),
    ("claude-sonnet-5-6", 1_000_000),
    ("claude-opus-5-5", 1_000_000),
    ("claude-sonnet-5-5", 1_000_000),
    // A longer prompt is allowed, but at five times the price.
    ("claude-haiku-5-5", 100_000),
    ("claude-opus-5", 1_000_000),
    ("claude-sonnet-5", 1_000_000),
];

/// The sizes of one model's requests and replies, in tokens.
#[derive(Clone, Copy)]
pub struct ModelProfile {
    /// The most that a request and its reply may hold together.
    pub context_tokens: u64,
    /// The part of the context that is kept for the reply.
    pub output_tokens: u64,
    /// Whether `output_tokens` is a limit that the user or the budget set, and not a guess.
    pub output_is_chosen: bool,
}

impl ModelProfile {
    /// Works out the sizes from the settings, or else from the provider and the model's name.
    /// `served_context` is the most that the server will give this model, if it has said.
    pub fn of(
        provider: Provider,
        model: &str,
        settings: &ModelSettings,
        served_context: Option<u64>,
    ) -> Result<Self> {
        for (name, tokens) in [
            ("context_tokens", settings.context_tokens),
            ("max_output_tokens", settings.max_output_tokens),
        ] {
            ensure!(tokens != Some(0), "`model.{name}` is 0; raise it or remove it");
        }
        let model = without_vendor(model);
        let (context, output) = match provider {
            Provider::Anthropic | Provider::AnthropicVertex => {
                let listed = ANTHROPIC_CONTEXTS.iter().find(|(name, _)| is_release_of(name, model));
                (listed.map_or(200_000, |(_, context)| *context), 32_000)
            }
            Provider::Openai if model.starts_with("gpt-5") || model.starts_with("gpt-6") => {
                (272_000, 32_000)
            }
            Provider::ClaudeCode => (200_000, 32_000),
            Provider::Codex => (272_000, 32_000),
            Provider::Vscode => (served_context.unwrap_or(SELF_HOSTED_CONTEXT), 8_192),
            Provider::Openai => (128_000, 16_000),
            Provider::Ollama | Provider::OpenaiCompatible => (SELF_HOSTED_CONTEXT, 8_192),
        };
        let context_tokens =
            settings.context_tokens.unwrap_or(context).min(served_context.unwrap_or(u64::MAX));
        let output_tokens = settings.max_output_tokens.unwrap_or(output.min(context_tokens / 4));
        Ok(Self {
            context_tokens,
            output_tokens,
            output_is_chosen: settings.max_output_tokens.is_some(),
        })
    }

    /// The part of the context that a request may fill. A generous output limit is seldom used up,
    /// so it never claims over half of the context.
    pub fn input_tokens(&self) -> u64 {
        self.context_tokens - self.output_tokens.min(self.context_tokens / 2)
    }

    /// The same model with its reply held to `tokens`, if that is less than it may write anyway.
    pub fn with_output_limit(self, tokens: u64) -> Self {
        if tokens < self.output_tokens {
            return Self { output_tokens: tokens, output_is_chosen: true, ..self };
        }
        self
    }
}
