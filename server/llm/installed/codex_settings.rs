//! What a run takes from the user's set-up of Codex.
//!
//! Codex is told to ignore their `config.toml`, which can add tools and start programs. The keys
//! that say which model is asked, where and on whose account are passed on.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use tokio::process::Command;

use crate::key;
use base::store;
use base::text::Text;

const CARRIED_OVER: &[&str] = &[
    "model",
    "model_provider",
    "model_reasoning_effort",
    "model_context_window",
    "openai_base_url",
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
];

/// The user's settings that a run keeps. Secrets among them go into the command's environment,
/// since other users can see its arguments.
pub fn carried_over(command: &mut Command) -> Result<Map<String, Value>> {
    let mut values = read()?;
    let chosen = values.get("model_provider").and_then(Value::as_str).map(str::to_owned);
    let provider = chosen.and_then(|name| {
        let table = values.get("model_providers")?.get(&name)?.as_object()?.clone();
        Some(json!({name: with_secrets_in_variables(table, command)}))
    });
    values.retain(|key, _| CARRIED_OVER.contains(&key.as_str()));
    values.extend(provider.map(|table| ("model_providers".to_owned(), table)));
    // Its default, `low`, suits a chat.
    values.entry("model_reasoning_effort").or_insert(json!("medium"));
    Ok(values)
}

/// The provider that the user has chosen, unless it is OpenAI.
pub fn other_provider() -> Option<String> {
    let name = read().ok()?.get("model_provider")?.as_str()?.to_owned();
    (name != "openai").then_some(name)
}

/// The `skills` table that turns every skill off. Codex sends one to its model wherever the prompt
/// has its `$name`, as code may, and has no switch for all of them.
pub fn without_skills() -> Value {
    let shared = store::home_dir().map(|home| home.join(".agents"));
    let roots = [codex_home(), shared, Ok("/etc/codex".into())].into_iter().flatten();
    let files = roots.flat_map(|root| {
        let mut walk = ignore::WalkBuilder::new(root.join("skills"));
        walk.standard_filters(false).follow_links(true).max_depth(Some(7)).build().flatten()
    });
    let skills = files.filter(|file| file.file_name() == "SKILL.md");
    let off =
        skills.filter_map(|file| Some(json!({"path": file.path().to_str()?, "enabled": false})));
    json!({
        "include_instructions": false,
        "bundled": {"enabled": false},
        "config": off.collect::<Value>(),
    })
}

fn with_secrets_in_variables(mut provider: Map<String, Value>, command: &mut Command) -> Value {
    let mut count = 0;
    let mut variable_for = |secret: &Value| {
        count += 1;
        let name = format!("SECONDLOOK_CODEX_TOKEN_{count}");
        command.env(&name, secret.as_str().unwrap_or_default());
        json!(name)
    };
    if let Some(token) = provider.remove("experimental_bearer_token") {
        provider.entry("env_key").or_insert_with(|| variable_for(&token));
    }
    let headers = provider.remove("http_headers").unwrap_or_default();
    for (name, value) in headers.as_object().into_iter().flatten() {
        if let Value::Object(named) = provider.entry("env_http_headers").or_insert(json!({})) {
            named.entry(name).or_insert_with(|| variable_for(value));
        }
    }
    provider.into()
}

fn read() -> Result<Map<String, Value>> {
    let path = codex_home()?.join("config.toml");
    let bytes =
        store::read_small(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = Text::decode(&bytes.unwrap_or_default());
    // The parser's own message would quote a line, which may hold a token.
    let values = text.and_then(|text| toml::from_str(text.as_str()).ok());
    values.with_context(|| format!("{} is not TOML; `codex` shows where", path.display()))
}

fn codex_home() -> Result<PathBuf> {
    key::variable("CODEX_HOME")
        .map_or_else(|| Ok(store::home_dir()?.join(".codex")), |it| Ok(it.into()))
}
