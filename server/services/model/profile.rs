//! How much a model can read and write, and what that costs.

use anyhow::{Result, bail, ensure};

use super::endpoint::Endpoint;
use crate::base::budget::Usage;
use crate::base::config::{ModelSettings, Provider};
use crate::base::http;

/// Assumed of a self-hosted model. A larger context would also cost an Ollama user much memory.
const SELF_HOSTED_CONTEXT: u64 = 32_768;

/// Name, context, and USD per million tokens of input, output and cache reads.
const ANTHROPIC_MODELS: &[(&str, u64, [f64; 3])] = &[
    ("claude-fable-5-2", 1_000_000, [8.0, 40.0, 0.2]),
    ("claude-fable-5-1", 1_000_000, [10.0, 50.0, 0.25]),
    ("claude-opus-5-5", 1_000_000, [4.0, 20.0, 0.2]),
    ("claude-sonnet-5-5", 1_000_000, [2.0, 10.0, 0.1]),
    // A longer prompt is allowed, but at five times this price.
    ("claude-haiku-5-5", 100_000, [0.1, 0.5, 0.01]),
    ("claude-opus-5", 1_000_000, [5.0, 25.0, 0.5]),
    ("claude-sonnet-5", 1_000_000, [2.0, 10.0, 0.2]),
    ("claude-haiku-4-5", 200_000, [1.0, 5.0, 0.1]),
];

const CACHE_WRITE_SURCHARGE: f64 = 1.25;

pub struct Profile {
    pub context_tokens: u64,
    /// The part of the context that is kept for the reply.
    pub output_tokens: u64,
    /// Whether the user chose `output_tokens`.
    pub output_is_chosen: bool,
    pub price: Option<Price>,
}

/// USD per million tokens.
#[derive(Clone, Copy)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    cache_read: f64,
}

impl Profile {
    /// `served_context` is the most that the server will give this model, if it has said.
    pub fn of(
        endpoint: &Endpoint,
        settings: &ModelSettings,
        served_context: Option<u64>,
    ) -> Result<Self> {
        for (name, tokens) in [
            ("context_tokens", settings.context_tokens),
            ("max_output_tokens", settings.max_output_tokens),
        ] {
            ensure!(tokens != Some(0), "`model.{name}` is 0; raise it or remove it");
        }
        let model = endpoint.model.as_str();
        let listed = ANTHROPIC_MODELS.iter().find(|(name, ..)| is_release_of(name, model));
        let (context, output, price) = match (endpoint.provider, listed) {
            (Provider::Anthropic, Some(&(_, context, price))) => (context, 32_000, Some(price)),
            (Provider::Anthropic, None) => (200_000, 32_000, None),
            (Provider::Openai, _) if model.starts_with("gpt-5") || model.starts_with("gpt-6") => {
                (272_000, 32_000, None)
            }
            (Provider::Openai, _) => (128_000, 16_000, None),
            (Provider::Ollama, _) => {
                let is_free = http::is_local(&endpoint.url) && !model.ends_with("cloud");
                (SELF_HOSTED_CONTEXT, 8_192, is_free.then_some([0.0; 3]))
            }
            (Provider::OpenaiCompatible, _) => (SELF_HOSTED_CONTEXT, 8_192, None),
        };
        let context_tokens =
            settings.context_tokens.unwrap_or(context).min(served_context.unwrap_or(u64::MAX));
        let output_tokens = settings.max_output_tokens.unwrap_or(output.min(context_tokens / 4));
        Ok(Self {
            context_tokens,
            output_tokens,
            output_is_chosen: settings.max_output_tokens.is_some(),
            price: Price::of(settings, price)?,
        })
    }

    /// A generous output limit is seldom used up, so it never claims over half of the context.
    pub fn input_tokens(&self) -> u64 {
        self.context_tokens - self.output_tokens.min(self.context_tokens / 2)
    }

    pub fn priced(&self, usage: Usage) -> Usage {
        Usage { estimated_cost_usd: self.price.map(|price| price.cost(usage)), ..usage }
    }
}

impl Price {
    fn of(settings: &ModelSettings, listed: Option<[f64; 3]>) -> Result<Option<Self>> {
        let given = [settings.input_price, settings.output_price, settings.cache_read_price];
        ensure!(
            given.iter().flatten().all(|price| price.is_finite() && *price >= 0.0),
            "a price under `[model]` is negative or not a number; give USD per million tokens"
        );
        match std::array::from_fn(|kind| given[kind].or(listed.map(|listed| listed[kind]))) {
            [None, None, None] => Ok(None),
            [Some(input), Some(output), cache_read] => {
                Ok(Some(Self { input, output, cache_read: cache_read.unwrap_or(input) }))
            }
            _ => bail!(
                "the model's price is incomplete; set both `model.input_price` and \
                 `model.output_price`"
            ),
        }
    }

    fn cost(self, usage: Usage) -> f64 {
        let millionths = usage.input_tokens as f64 * self.input
            + usage.cache_write_tokens as f64 * self.input * CACHE_WRITE_SURCHARGE
            + usage.cache_read_tokens as f64 * self.cache_read
            + usage.output_tokens as f64 * self.output;
        millionths / 1e6
    }
}

/// Whether `model` is `name`, with or without a date such as `-20251001`.
fn is_release_of(name: &str, model: &str) -> bool {
    let is_date = |text: &str| text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit());
    model == name || model.rsplit_once('-').is_some_and(|(stem, end)| stem == name && is_date(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_model_does_not_inherit_a_price() {
        assert!(is_release_of("claude-haiku-4-5", "claude-haiku-4-5-20251001"));
        assert!(!is_release_of("claude-opus-5", "claude-opus-5-7"));
    }
}
