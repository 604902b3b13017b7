//! The headers of a model's requests.

use anyhow::{Context, Result};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};

use crate::key::{self, ANTHROPIC_TOKEN_VARIABLE, ApiKey};
use base::config::{ModelSettings, Provider};
use base::secrets;

/// Parts of the names of headers whose values are kept out of messages.
const SECRET_NAMES: [&str; 6] = ["auth", "key", "token", "secret", "cookie", "password"];

/// The headers that every request has, and the one that carries its key.
#[derive(Clone)]
pub struct RequestHeaders {
    fixed: HeaderMap,
    key_header: HeaderName,
}

impl RequestHeaders {
    /// Collects the provider's own headers, those from its variables, and `model.headers`, of
    /// which the later win. `key_source` is where the key came from.
    pub fn of(provider: Provider, settings: &ModelSettings, key_source: &str) -> Result<Self> {
        let mut headers = Self { fixed: HeaderMap::new(), key_header: AUTHORIZATION };
        if provider == Provider::Anthropic {
            headers.add("anthropic-version", "2023-06-01")?;
            if let Some(id) = key::variable("ANTHROPIC_WORKSPACE_ID") {
                headers
                    .add("anthropic-workspace-id", &id)
                    .context("mend ANTHROPIC_WORKSPACE_ID")?;
            }
            // These may hold a gateway's credential, so they go only where that vendor's key goes.
            let custom = key::variable("ANTHROPIC_CUSTOM_HEADERS")
                .filter(|_| {
                    [provider.vendor_variable(), Some(ANTHROPIC_TOKEN_VARIABLE)]
                        .contains(&Some(key_source))
                })
                .unwrap_or_default();
            for (name, value) in custom.lines().filter_map(|line| line.split_once(':')) {
                headers.add(name, value).context("mend ANTHROPIC_CUSTOM_HEADERS")?;
            }
            if key_source != ANTHROPIC_TOKEN_VARIABLE {
                headers.key_header = HeaderName::from_static("x-api-key");
            }
        }
        for (name, value) in &settings.headers {
            headers.add(name, value).context("mend `model.headers`")?;
        }
        if let Some(name) = &settings.api_key_header {
            headers.key_header = header_name(name).context("mend `model.api_key_header`")?;
        }
        Ok(headers)
    }

    /// All headers of one request.
    pub fn with(&self, key: Option<&ApiKey>) -> HeaderMap {
        let mut headers = self.fixed.clone();
        let scheme = if self.key_header == AUTHORIZATION { "Bearer " } else { "" };
        let value =
            key.and_then(|key| HeaderValue::try_from(scheme.to_owned() + &key.secret()).ok());
        if let Some(mut value) = value {
            value.set_sensitive(true);
            headers.entry(&self.key_header).or_insert(value);
        }
        headers
    }

    fn add(&mut self, name: &str, value: &str) -> Result<()> {
        let (name, value) = (header_name(name)?, value.trim());
        if SECRET_NAMES.iter().any(|part| name.as_str().contains(part)) {
            // Without the scheme, as in `Bearer …`, it is found in more places.
            secrets::remember(value.rsplit(' ').next().unwrap_or(value));
        }
        let value = HeaderValue::try_from(value)
            .with_context(|| format!("the value of `{name}` holds a line break or the like"))?;
        self.fixed.insert(name, value);
        Ok(())
    }
}

/// The error does not repeat the text, which may be a whole header with its secret.
fn header_name(text: &str) -> Result<HeaderName> {
    HeaderName::try_from(text.trim()).ok().context("a header's name may hold no space or colon")
}
