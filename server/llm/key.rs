//! Finds the API key.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::failure::excerpt;
use base::config::{ModelSettings, Provider};
use base::{process, secrets};

const VARIABLE: &str = "SECONDLOOK_API_KEY";
const VERIFIER_VARIABLE: &str = "SECONDLOOK_VERIFIER_API_KEY";
const COMMAND: &str = "`model.api_key_command`";

/// Long enough to unlock a password manager.
const COMMAND_TIMEOUT: Duration = Duration::from_mins(2);

/// An API key and where it came from.
pub struct ApiKey {
    /// The key itself.
    pub secret: String,
    /// The variable or setting that gave it.
    pub source: &'static str,
}

/// Finds the key in our own variable, `model.api_key_command` or the vendor's variable, in that
/// order, and has it redacted from then on. `None` for a provider that may need no key.
pub async fn find(
    provider: Provider,
    settings: &ModelSettings,
    folder: &Path,
) -> Result<Option<ApiKey>> {
    let variable = own_variable(settings);
    let key = if let Some(key) = from_variable(variable) {
        key
    } else if let Some(line) = filled(settings.api_key_command.as_deref()) {
        from_command(line, folder).await?
    } else if let Some(name) = provider.vendor_variable() {
        from_variable(name).with_context(|| {
            format!("no API key for {}; set {name}, {variable} or {COMMAND}", provider.name())
        })?
    } else {
        return Ok(None);
    };
    secrets::remember(&key.secret);
    ensure!(
        key.secret.bytes().all(|byte| byte.is_ascii_graphic()),
        "the API key from {} holds a space or a character that is not ASCII; give the key alone",
        key.source
    );
    Ok(Some(key))
}

/// Whether a key is given in a way that does not say whose it is.
pub fn is_given_directly(settings: &ModelSettings) -> bool {
    from_variable(own_variable(settings)).is_some()
        || filled(settings.api_key_command.as_deref()).is_some()
}

/// Whether the provider's usual variable, such as `OPENAI_API_KEY`, holds a value.
pub fn vendor_key_is_set(provider: Provider) -> bool {
    provider.vendor_variable().and_then(from_variable).is_some()
}

/// The trimmed value, unless it is blank. A blank value counts as unset, because CI systems expand
/// a missing secret to nothing.
pub fn filled(value: Option<&str>) -> Option<&str> {
    value.map(str::trim).filter(|value| !value.is_empty())
}

/// The `SECONDLOOK_` variable that holds the key for this model's endpoint.
pub fn own_variable(settings: &ModelSettings) -> &'static str {
    if settings.has_own_endpoint { VERIFIER_VARIABLE } else { VARIABLE }
}

fn from_variable(name: &'static str) -> Option<ApiKey> {
    let value = std::env::var(name).ok();
    Some(ApiKey { secret: filled(value.as_deref())?.to_owned(), source: name })
}

async fn from_command(line: &str, folder: &Path) -> Result<ApiKey> {
    const REMEDY: &str = "run it yourself and check that it prints the key";
    let output = process::output(process::credential_helper(line, folder), b"", COMMAND_TIMEOUT)
        .await
        .with_context(|| format!("{COMMAND} did not finish; {REMEDY}"))?;
    // Password managers print notes below the secret.
    let printed = String::from_utf8_lossy(&output.stdout);
    let secret = filled(printed.trim_start().lines().next());
    secret.inspect(|secret| secrets::remember(secret));
    ensure!(
        output.status.success(),
        "{COMMAND} failed ({}); {REMEDY}",
        excerpt(&format!("{} {}", output.status, String::from_utf8_lossy(&output.stderr)))
    );
    let secret = secret.with_context(|| format!("{COMMAND} printed nothing; {REMEDY}"))?;
    Ok(ApiKey { secret: secret.to_owned(), source: COMMAND })
}
