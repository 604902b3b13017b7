//! Finds the models that this machine has already: keys, installed agents and a running Ollama.

use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::Url;
use serde_json::Value;

use crate::endpoint::base_url;
use crate::formats::list;
use crate::installed::find_installed;
use crate::key::{self, ANTHROPIC_TOKEN_VARIABLE};
use base::config::{Config, ModelSettings, Provider};
use base::http;

const OLLAMA_TIMEOUT: Duration = Duration::from_secs(2);

/// Keys for services that speak Chat Completions: the variable, the base URL, and a size of
/// context that their usual models have.
const CHAT_SERVICES: [(&str, &str, u64); 2] = [
    ("OPENROUTER_API_KEY", "https://openrouter.ai/api/v1", 128_000),
    ("GEMINI_API_KEY", "https://generativelanguage.googleapis.com/v1beta/openai", 200_000),
];

/// A way to a model that needs nothing more from the user, or only the model's name.
#[derive(Clone)]
pub struct ModelChoice {
    /// What it is and who is billed, for a person.
    pub label: String,
    /// The `[model]` table that uses it.
    pub settings: ModelSettings,
}

/// Lists what is there. It runs no program, and of servers contacts only Ollama, at `OLLAMA_HOST` or
/// its usual port.
pub async fn discover(config: &Config) -> Vec<ModelChoice> {
    let mut choices = Vec::new();
    let mut add = |label: String, provider: Provider, settings: ModelSettings| {
        choices.push(ModelChoice {
            label,
            settings: ModelSettings { provider: Some(provider), ..settings },
        });
    };
    let unset = ModelSettings::default;
    // Our own variable would be sent in place of any other, and may be another company's key.
    let has_key = |name: &str| key::variable(name).is_some() && !key::is_given_directly(&unset());
    for (provider, variables) in [
        (Provider::Anthropic, &["ANTHROPIC_API_KEY", ANTHROPIC_TOKEN_VARIABLE][..]),
        (Provider::Openai, &["OPENAI_API_KEY"]),
    ] {
        if let Some(name) = variables.iter().find(|name| has_key(name)) {
            add(format!("{}, billed to the key in {name}", provider.name()), provider, usual());
        }
    }
    for (name, url, context) in CHAT_SERVICES.into_iter().filter(|it| has_key(it.0)) {
        let settings = ModelSettings {
            base_url: Some(url.to_owned()),
            api_key_variable: Some(name.to_owned()),
            context_tokens: Some(context),
            ..unset()
        };
        let host = url.split('/').nth(2).unwrap_or(url);
        add(format!("{host}, billed to the key in {name}"), Provider::OpenaiCompatible, settings);
    }
    for provider in [Provider::ClaudeCode, Provider::Codex] {
        if find_installed(provider).is_some() {
            let label = format!(
                "{}, billed to its own account, within that plan's terms and limits",
                provider.name()
            );
            add(label, provider, unset());
        }
    }
    if let Some(editor) = &config.editor_models {
        for model in editor.list().await.unwrap_or_default() {
            let name = model.full_name();
            let label = format!(
                "vscode {name}, billed to your {} account, within that plan's terms and limits",
                model.vendor
            );
            add(label, Provider::Vscode, ModelSettings { name: Some(name), ..unset() });
        }
    }
    let host = key::variable("OLLAMA_HOST").map(|host| ollama_url(&host));
    for name in ollama_models(host.as_deref(), config).await.unwrap_or_default() {
        let label = format!("ollama {name}, at {}", host.as_deref().unwrap_or("this machine"));
        add(
            label,
            Provider::Ollama,
            ModelSettings { name: Some(name), base_url: host.clone(), ..unset() },
        );
    }
    choices
}

/// `OLLAMA_HOST` may lack the scheme and the port, and may be the address to listen on.
fn ollama_url(host: &str) -> String {
    if host.contains("://") {
        return host.to_owned();
    }
    let host = if host.starts_with(':') { format!("127.0.0.1{host}") } else { host.to_owned() };
    let has_port = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    format!(
        "http://{}{}",
        host.replace("0.0.0.0", "127.0.0.1"),
        if has_port { "" } else { ":11434" }
    )
}

async fn ollama_models(host: Option<&str>, config: &Config) -> Result<Vec<String>> {
    let base = base_url(Provider::Ollama, host)?;
    let url = Url::parse(&format!("{}/api/tags", base.as_str().trim_end_matches('/')))?;
    let client = http::client(&url, config.settings.network.ca_file.as_deref())?;
    let mut response = client.get(url).timeout(OLLAMA_TIMEOUT).send().await?;
    let body = http::body(&mut response, config.settings.limits.message_bytes).await?;
    let listing: Value = serde_json::from_slice(&body.context("the list is too long")?)?;
    let names = list(&listing["models"]).iter().filter_map(|model| model["name"].as_str());
    Ok(names.filter(|name| !name.contains("embed")).map(str::to_owned).collect())
}

/// Settings that ask for the provider's usual server and key. A blank takes the place of whatever
/// the user's file has.
fn usual() -> ModelSettings {
    let blank = || Some(String::new());
    ModelSettings { base_url: blank(), api_key_variable: blank(), ..ModelSettings::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ollamas_variable_is_read_as_ollama_reads_it() {
        for (host, url) in [
            ("0.0.0.0", "http://127.0.0.1:11434"),
            (":8000", "http://127.0.0.1:8000"),
            ("[::1]", "http://[::1]:11434"),
            ("https://example.com", "https://example.com"),
        ] {
            assert_eq!(ollama_url(host), url);
        }
    }
}
