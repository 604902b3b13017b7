//! Finds the API key, and renews one that expires.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

use crate::failure::excerpt;
use base::config::{ModelSettings, Provider};
use base::{process, secrets};

/// The variable in which Anthropic's tools look for a bearer token, if they have no key.
pub const ANTHROPIC_TOKEN_VARIABLE: &str = "ANTHROPIC_AUTH_TOKEN";
const VARIABLE: &str = "SECONDLOOK_API_KEY";
const VERIFIER_VARIABLE: &str = "SECONDLOOK_VERIFIER_API_KEY";
const COMMAND: &str = "`model.api_key_command`";

/// Long enough to unlock a password manager.
const COMMAND_TIMEOUT: Duration = Duration::from_mins(2);

/// An API key and where it came from.
pub struct ApiKey {
    /// The variable or setting that gave it.
    pub source: String,
    secret: Mutex<String>,
    /// The line that printed it, and its folder. Locked while it runs.
    command: Option<tokio::sync::Mutex<(String, PathBuf)>>,
}

/// Finds the key in our own variable, `model.api_key_command`, `model.api_key_variable` or the
/// vendor's variable, in that order, and has it redacted from then on. `None` for a provider that
/// may need no key.
pub async fn find(
    provider: Provider,
    settings: &ModelSettings,
    folder: &Path,
) -> Result<Option<ApiKey>> {
    let own = own_variable(settings);
    let key = if let Some(key) = from_variable(own) {
        key
    } else if let Some(line) = filled(settings.api_key_command.as_deref()) {
        ApiKey {
            source: COMMAND.to_owned(),
            secret: Mutex::new(from_command(line, folder).await?),
            command: Some((line.to_owned(), folder.to_owned()).into()),
        }
    } else if let Some(name) = filled(settings.api_key_variable.as_deref()) {
        // A value that is no name may well be a misplaced key, so it is not repeated.
        let is_name = name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
        let shown = if is_name { name } else { "the variable" };
        from_variable(name).with_context(|| {
            format!("no API key: {shown}, which `model.api_key_variable` names, is not set")
        })?
    } else if let Some(name) = provider.vendor_variable() {
        ensure!(
            !settings.has_lost_key,
            "no API key: the one that your settings name is for their base URL; for this one, set {own}"
        );
        let token = from_variable(ANTHROPIC_TOKEN_VARIABLE);
        from_variable(name).or(token.filter(|_| provider == Provider::Anthropic)).with_context(
            || format!("no API key for {}; set {name}, {own} or {COMMAND}", provider.name()),
        )?
    } else {
        return Ok(None);
    };
    accept(&key.secret(), &key.source)?;
    Ok(Some(key))
}

impl ApiKey {
    /// The key itself.
    pub fn secret(&self) -> String {
        self.secret.lock().clone()
    }

    /// Runs the key's command again, unless another request has done so since it sent `refused`.
    /// Returns whether there is now another key to try.
    pub async fn renew(&self, refused: &str) -> Result<bool> {
        let Some(command) = &self.command else { return Ok(false) };
        let (line, folder) = &*command.lock().await;
        if self.secret() == refused {
            let renewed = from_command(line, folder).await?;
            accept(&renewed, &self.source)?;
            *self.secret.lock() = renewed;
        }
        Ok(self.secret() != refused)
    }
}

/// Whether a key is given in a way that does not say whose it is.
pub fn is_given_directly(settings: &ModelSettings) -> bool {
    from_variable(own_variable(settings)).is_some()
        || filled(settings.api_key_command.as_deref()).is_some()
        || filled(settings.api_key_variable.as_deref()).is_some()
}

/// The trimmed value of an environment variable, unless it is blank.
pub fn variable(name: &str) -> Option<String> {
    filled(std::env::var(name).ok().as_deref()).map(str::to_owned)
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

fn accept(secret: &str, source: &str) -> Result<()> {
    secrets::remember(secret);
    ensure!(
        secret.bytes().all(|byte| byte.is_ascii_graphic()),
        "the API key from {source} holds a space or a character that is not ASCII; give the key alone"
    );
    Ok(())
}

fn from_variable(name: &str) -> Option<ApiKey> {
    Some(ApiKey { source: name.to_owned(), secret: Mutex::new(variable(name)?), command: None })
}

async fn from_command(line: &str, folder: &Path) -> Result<String> {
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
    Ok(secret.to_owned())
}
