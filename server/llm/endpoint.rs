//! Works out from the settings which model to ask, and where.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use reqwest::{Client, RequestBuilder, Url};

use crate::headers::RequestHeaders;
use crate::key::{self, ANTHROPIC_TOKEN_VARIABLE, ApiKey, filled};
use crate::workarounds::{Workaround, Workarounds};
use base::config::{ModelSettings, Provider};
use base::{http, secrets};

const DEFAULT_ANTHROPIC_MODEL: &str = "claude-sonnet-5-5";

/// Which model to ask, at which URL, and with which key.
#[derive(Clone)]
pub struct Endpoint {
    /// The kind of API that the server speaks.
    pub provider: Provider,
    /// The model's name at that server.
    pub model: String,
    /// The API key, if there is one.
    pub key: Option<Arc<ApiKey>>,
    /// The variable in which a key can be given, for error messages.
    pub key_variable: &'static str,
    /// The base URL, with none of the route.
    base: Url,
    headers: RequestHeaders,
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
    pub async fn resolve(
        settings: &ModelSettings,
        ca_file: Option<&Path>,
        key_command_folder: &Path,
    ) -> Result<Self> {
        let provider = choose_provider(settings).context(
            "a model is partly set up, but no provider is named; set SECONDLOOK_PROVIDER or \
             `model.provider`, or run `secondlook init`",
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
        let given_url = filled(settings.base_url.as_deref());
        let mut base = base_url(provider, given_url)?;
        let key = key::find(provider, settings, key_command_folder).await?;
        let source = key.as_ref().map_or("", |key| &key.source);
        // A key in the vendor's variable may be a gateway's, which the variable beside it names.
        if given_url.is_none()
            && let Some(usual) = provider.vendor_variable()
            && [usual, ANTHROPIC_TOKEN_VARIABLE].contains(&source)
        {
            let variable = usual.replace("API_KEY", "BASE_URL");
            base = base_url(provider, key::variable(&variable).as_deref())
                .with_context(|| format!("{variable} cannot be used"))?;
        }
        base.password().inspect(|password| secrets::remember(password));
        Ok(Self {
            provider,
            model: model.to_owned(),
            headers: RequestHeaders::of(provider, settings, source)?,
            client: http::client(&base, ca_file)?,
            base,
            key: key.map(Arc::new),
            key_variable: key::own_variable(settings),
        })
    }

    /// The same server, with the API that these workarounds choose.
    pub fn with(&self, workarounds: Workarounds) -> Self {
        let mut endpoint = self.clone();
        if workarounds.has(Workaround::ChatCompletions) {
            endpoint.provider = Provider::OpenaiCompatible;
        }
        endpoint
    }

    /// Where a turn is posted.
    pub fn url(&self) -> Url {
        turn_url(self.provider, &self.base, &self.model)
    }

    /// Starts a POST request that carries the headers and the key.
    pub fn post(&self, url: Url) -> RequestBuilder {
        self.client.post(url).headers(self.headers.with(self.key.as_deref()))
    }

    /// The URL without the parts that may hold a credential.
    pub fn shown_url(&self) -> String {
        http::shown(&self.url())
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
    candidates
        .into_iter()
        .find(|provider| provider.vendor_variable().and_then(key::variable).is_some())
}

fn turn_url(provider: Provider, base: &Url, model: &str) -> Url {
    let route = match provider {
        Provider::Anthropic => "/v1/messages",
        Provider::AnthropicVertex => {
            &format!("/publishers/anthropic/models/{model}:streamRawPredict")
        }
        Provider::Openai => "/responses",
        Provider::Ollama => "/api/chat",
        _ => "/chat/completions",
    };
    let mut url = base.clone();
    url.set_path(&format!("{}{route}", base.path().trim_end_matches('/')));
    url
}

/// The given URL or the provider's usual one. People paste a base with more or less of the route,
/// so any is taken off.
pub fn base_url(provider: Provider, given: Option<&str>) -> Result<Url> {
    let (default, endings): (_, &[&str]) = match provider {
        Provider::Anthropic => (Ok("https://api.anthropic.com"), &["/v1/messages", "/v1"]),
        Provider::AnthropicVertex => (
            Err("the part up to /locations/REGION"),
            &["/publishers/anthropic/models", "/publishers/anthropic"],
        ),
        Provider::Openai => (Ok("https://api.openai.com/v1"), &["/responses"]),
        Provider::Ollama => (Ok("http://127.0.0.1:11434"), &["/api/chat", "/api", "/v1"]),
        _ => (Err("the part before /chat/completions"), &["/chat/completions"]),
    };
    let base_url = given.map_or(default, Ok).map_err(|part| {
        let name = provider.name();
        anyhow!("{name} needs a base URL; set SECONDLOOK_BASE_URL or `model.base_url` to {part}")
    })?;
    // The text is not repeated: a value that is no URL may well be a misplaced key.
    let mut url =
        Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).context(
            "the model's base URL is not valid; set SECONDLOOK_BASE_URL or `model.base_url` to a \
             URL that starts with http:// or https://",
        )?;
    let path = url.path().trim_end_matches('/');
    let stem =
        endings.iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path).to_owned();
    url.set_path(&stem);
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
            let base = base_url(provider, Some(&format!("https://example.com{base}"))).unwrap();
            let url = turn_url(provider, &base, "model");
            assert_eq!(url.as_str(), format!("https://example.com{expected}"));
        }
    }
}
