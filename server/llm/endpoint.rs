//! Works out from the settings which model to ask, and where.

use std::path::Path;

use anyhow::{Context, Result};
use reqwest::{Client, RequestBuilder, Url};

use crate::key::{self, ApiKey, filled};
use base::config::{ModelSettings, Provider};
use base::{http, secrets};

const DEFAULT_ANTHROPIC_MODEL: &str = "claude-sonnet-5-5";

/// Which model to ask, at which URL, and with which key.
pub struct Endpoint {
    /// The kind of API that the server speaks.
    pub provider: Provider,
    /// The model's name at that server.
    pub model: String,
    /// Where a turn is posted.
    pub url: Url,
    /// The API key, if there is one.
    pub key: Option<ApiKey>,
    /// The variable in which a key can be given, for error messages.
    pub key_variable: &'static str,
    client: Client,
}

impl Endpoint {
    /// Whether the user meant to have a model, even if the settings fall short of one.
    pub fn is_wanted(settings: &ModelSettings) -> bool {
        choose_provider(settings).is_some()
            || filled(settings.name.as_deref()).is_some()
            || filled(settings.base_url.as_deref()).is_some()
            || key::is_given_directly(settings)
    }

    /// Chooses the provider, model, URL and key. It may run the key's command, in
    /// `key_command_folder`, but contacts no server.
    pub async fn resolve(settings: &ModelSettings, key_command_folder: &Path) -> Result<Self> {
        let provider = choose_provider(settings).context(
            "a model is partly set up, but no provider is named; set SECONDLOOK_PROVIDER or \
             `model.provider` to anthropic, openai, ollama or openai-compatible",
        )?;
        let default = (provider == Provider::Anthropic).then_some(DEFAULT_ANTHROPIC_MODEL);
        let model = filled(settings.name.as_deref()).or(default).with_context(|| {
            let chooser = provider.vendor_variable().filter(|_| settings.provider.is_none());
            let why = chooser.map(|name| format!(", which {name} chose")).unwrap_or_default();
            format!(
                "no model is named for {}{why}; set SECONDLOOK_MODEL or `model.name`, or review \
                 with --no-model",
                provider.name()
            )
        })?;
        let base_url = filled(settings.base_url.as_deref());
        let mut url = turn_url(provider, base_url)?;
        let key = key::find(provider, settings, key_command_folder).await?;
        // A key in the vendor's variable may be a gateway's, which the variable beside it names.
        if base_url.is_none()
            && let Some(key) =
                key.as_ref().filter(|key| Some(key.source) == provider.vendor_variable())
        {
            let variable = key.source.replace("API_KEY", "BASE_URL");
            url = turn_url(provider, filled(std::env::var(&variable).ok().as_deref()))
                .with_context(|| format!("{variable} cannot be used"))?;
        }
        url.password().inspect(|password| secrets::remember(password));
        Ok(Self {
            provider,
            model: model.to_owned(),
            client: http::client(&url)?,
            url,
            key,
            key_variable: key::own_variable(settings),
        })
    }

    /// Starts a POST request that carries the key in the provider's header.
    pub fn post(&self, url: Url) -> RequestBuilder {
        let request = self.client.post(url);
        match (self.provider, &self.key) {
            (Provider::Anthropic, Some(key)) => {
                request.header("x-api-key", &key.secret).header("anthropic-version", "2023-06-01")
            }
            (_, Some(key)) => request.bearer_auth(&key.secret),
            (_, None) => request,
        }
    }

    /// The URL without the parts that may hold a credential.
    pub fn shown_url(&self) -> String {
        http::shown(&self.url)
    }
}

fn choose_provider(settings: &ModelSettings) -> Option<Provider> {
    // A guess must not send a key to a company that did not issue it.
    if settings.provider.is_some() || key::is_given_directly(settings) {
        return settings.provider;
    }
    let mut candidates = [Provider::Anthropic, Provider::Openai];
    if filled(settings.name.as_deref()).is_some_and(|name| !name.starts_with("claude")) {
        candidates.reverse();
    }
    candidates.into_iter().find(|provider| key::vendor_key_is_set(*provider))
}

fn turn_url(provider: Provider, base_url: Option<&str>) -> Result<Url> {
    // People paste a base with more or less of the route, so these endings are taken off first.
    let (default, route, endings): (_, _, &[&str]) = match provider {
        Provider::Anthropic => {
            (Some("https://api.anthropic.com"), "/v1/messages", &["/v1/messages", "/v1"])
        }
        Provider::Openai => (Some("https://api.openai.com/v1"), "/responses", &["/responses"]),
        Provider::Ollama => {
            (Some("http://127.0.0.1:11434"), "/api/chat", &["/api/chat", "/api", "/v1"])
        }
        Provider::OpenaiCompatible => (None, "/chat/completions", &["/chat/completions"]),
    };
    let base_url = base_url.or(default).context(
        "openai-compatible needs a base URL; set SECONDLOOK_BASE_URL or `model.base_url` to the \
         part before /chat/completions",
    )?;
    // The text is not repeated: a value that is no URL may well be a misplaced key.
    let mut url =
        Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).context(
            "the model's base URL is not valid; set SECONDLOOK_BASE_URL or `model.base_url` to a \
             URL that starts with http:// or https://",
        )?;
    let path = url.path().trim_end_matches('/');
    let stem = endings.iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path);
    url.set_path(&format!("{stem}{route}"));
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_may_hold_more_or_less_of_the_route() {
        for (provider, base, expected) in [
            (Provider::Anthropic, "", "/v1/messages"),
            (Provider::Anthropic, "/gateway/v1/", "/gateway/v1/messages"),
            (Provider::Openai, "/v1/?api-version=1", "/v1/responses?api-version=1"),
            (Provider::Ollama, "/v1", "/api/chat"),
            (Provider::OpenaiCompatible, "/v1/chat/completions", "/v1/chat/completions"),
        ] {
            let url = turn_url(provider, Some(&format!("https://example.com{base}"))).unwrap();
            assert_eq!(url.as_str(), format!("https://example.com{expected}"));
        }
    }
}
