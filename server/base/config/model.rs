//! The settings that choose a model.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The `[model]` or `[verifier]` table: which model to ask, and where.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub struct ModelSettings {
    /// [Who serves the model](models.md#providers). A repository can never choose `claude-code`, `codex` or `vscode`.
    pub provider: Option<Provider>,
    /// The model's name at the provider.
    pub name: Option<String>,
    /// The endpoint. For `openai-compatible`, the part before `/chat/completions`.
    pub base_url: Option<String>,
    /// A shell command that prints the API key. It is run again when the key is refused.
    pub api_key_command: Option<String>,
    /// The environment variable that holds the API key, in place of the provider's usual one.
    pub api_key_variable: Option<String>,
    /// The header that carries the key, in place of the provider's usual one. In `Authorization` it is a bearer token.
    pub api_key_header: Option<String>,
    /// Further headers for every request, by name.
    pub headers: BTreeMap<String, String>,
    /// How much the model [reasons](models.md#reasoning): `none`, `minimal`, `low`, `medium`, `high`, `xhigh` or `max`.
    pub reasoning_effort: Option<ReasoningEffort>,
    /// The size of the model's context, where the default is wrong.
    pub context_tokens: Option<u64>,
    /// The longest reply to ask for.
    pub max_output_tokens: Option<u64>,
    /// USD per million input tokens, where the price is unknown or has changed.
    pub input_price: Option<f64>,
    /// USD per million output tokens.
    pub output_price: Option<f64>,
    /// USD per million tokens read from the provider's cache.
    pub cache_read_price: Option<f64>,
    /// True of a verifier that is served elsewhere, and so must not be sent the main model's key.
    #[serde(skip)]
    pub has_own_endpoint: bool,
    /// True if the settings' key was for another server, so the vendor's must not stand in for it.
    #[serde(skip)]
    pub has_lost_key: bool,
}

/// The kind of service or program that serves a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub enum Provider {
    Anthropic,
    AnthropicVertex,
    Openai,
    Ollama,
    OpenaiCompatible,
    ClaudeCode,
    Codex,
    Vscode,
}

/// How much a model reasons before it answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub enum ReasoningEffort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl ModelSettings {
    /// The settings of a verifier whose own table is `own`, with what it inherits from these. `None`
    /// when this model verifies too. Sizes and prices are never inherited, since they belong to one
    /// model.
    pub(super) fn for_verifier(&self, own: Self) -> Option<Self> {
        let other_name = own.name.clone().filter(|name| Some(name) != self.name.as_ref());
        if (Self { name: other_name.clone(), ..own.clone() }) == Self::default() {
            return None;
        }
        let provider = own.provider.or(self.provider);
        let is_elsewhere = own.api_key_command.is_some()
            || own.api_key_variable.is_some()
            || provider != self.provider
            || (own.base_url.is_some() && own.base_url != self.base_url);
        let unset = Self::default();
        let same_provider = if provider == self.provider { self } else { &unset };
        let same_endpoint = if is_elsewhere { &unset } else { self };
        let same_model = if other_name.is_some() { &unset } else { same_provider };
        Some(Self {
            provider,
            name: own.name.or(same_provider.name.clone()),
            base_url: own.base_url.or(same_provider.base_url.clone()),
            api_key_command: own.api_key_command.or(same_endpoint.api_key_command.clone()),
            api_key_variable: own.api_key_variable.or(same_endpoint.api_key_variable.clone()),
            api_key_header: own.api_key_header.or(same_endpoint.api_key_header.clone()),
            headers: same_endpoint.headers.clone().into_iter().chain(own.headers).collect(),
            reasoning_effort: own.reasoning_effort.or(same_model.reasoning_effort),
            has_own_endpoint: is_elsewhere,
            has_lost_key: own.has_lost_key || same_endpoint.has_lost_key,
            ..own
        })
    }
}

impl Provider {
    const ALL: [Self; 8] = [
        Self::Anthropic,
        Self::AnthropicVertex,
        Self::Openai,
        Self::Ollama,
        Self::OpenaiCompatible,
        Self::ClaudeCode,
        Self::Codex,
        Self::Vscode,
    ];

    /// The provider's name in the settings.
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::AnthropicVertex => "anthropic-vertex",
            Self::Openai => "openai",
            Self::Ollama => "ollama",
            Self::OpenaiCompatible => "openai-compatible",
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Vscode => "vscode",
        }
    }

    /// The environment variable in which the company's own tools look for its key.
    pub fn vendor_variable(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("ANTHROPIC_API_KEY"),
            Self::Openai => Some("OPENAI_API_KEY"),
            _ => None,
        }
    }

    /// Whether it is another program of the user's, which reaches its model with its own login.
    pub fn is_program(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex | Self::Vscode)
    }
}

impl ReasoningEffort {
    const ALL: [Self; 7] =
        [Self::None, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];

    /// The level's name in the settings, which is OpenAI's too.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Xhigh => "xhigh",
            Self::Max => "max",
        }
    }
}

impl TryFrom<String> for Provider {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        by_name(&Self::ALL, Self::name, &name)
    }
}

impl TryFrom<String> for ReasoningEffort {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        by_name(&Self::ALL, Self::name, &name)
    }
}

fn by_name<T: Copy>(all: &[T], name_of: fn(T) -> &'static str, name: &str) -> Result<T, String> {
    let found = all.iter().copied().find(|one| name_of(*one).eq_ignore_ascii_case(name.trim()));
    found.ok_or_else(|| {
        let names: Vec<_> = all.iter().copied().map(name_of).collect();
        format!("`{name}` is not one of {}", names.join(", "))
    })
}
