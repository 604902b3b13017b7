//! Codex, through `codex exec`.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;
use serde_json::{Value, json};
use tokio::process::Command;

use super::run::{Launch, RunEvent};
use super::tool_server::{LOGS_PATH, MCP_PATH};
use super::{Program, SERVER, TOKEN_VARIABLE, codex_settings, other_tools};
use crate::conversation::ToolSpec;
use crate::failure::{self, excerpt};
use crate::formats::{list, text};
use crate::key;
use crate::rejection::is_overflow;
use base::budget::Usage;
use base::text::pattern;

/// With `--strict-config`, a version that lacks one of our switches does not start.
const FLAGS: &str = "exec --json --ephemeral --skip-git-repo-check --ignore-user-config \
                     --ignore-rules --strict-config";
const FEATURES_OFF: &str = "shell_tool unified_exec view_image apps plugins hooks goals \
                            image_generation browser_use computer_use sleep_tool tool_suggest \
                            unbounded_connection_retries";

/// Its own tools that have no switch. None reaches the user's files: `exec` is JavaScript with no
/// files or network, and our permissions let `apply_patch` neither see nor write them.
const OWN_TOOLS: &str = "exec wait apply_patch tool_search clock__curr_time list_mcp_resources \
                         list_mcp_resource_templates read_mcp_resource request_user_input \
                         request_user_input_async send_message_to_user_async";
/// The items of its output that show no tool at work but ours.
const HARMLESS_ITEMS: [&str; 4] = ["agent_message", "reasoning", "mcp_tool_call", "error"];

/// How `exec` describes each tool that its scripts can call.
static NESTED_TOOL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^### `([^`]+)`"));

/// The [`Program`] `codex`.
pub struct Codex;

impl Program for Codex {
    fn executable(&self) -> &'static str {
        "codex"
    }

    fn checked_package(&self) -> &'static str {
        "@openai/codex@0.177.4"
    }

    fn usual_model(&self) -> &'static str {
        "gpt-6.3-astra"
    }

    fn status_arguments(&self) -> &'static [&'static str] {
        &["login", "status"]
    }

    fn account(&self, printed: &str) -> String {
        match codex_settings::other_provider() {
            Some(provider) => format!("your account at Codex's provider {}", excerpt(&provider)),
            None if key::variable("CODEX_API_KEY").is_some() => {
                "the account of the API key from CODEX_API_KEY".into()
            }
            None if printed.contains("using ChatGPT") => {
                "the ChatGPT account that Codex is logged in to".into()
            }
            None if printed.contains("API key") => "the account of Codex's API key".into(),
            None if printed.contains("Not logged in") => {
                "no account yet (run `codex login`)".into()
            }
            None => "the account that Codex is logged in to".into(),
        }
    }

    fn prepare(&self, command: &mut Command, launch: &Launch<'_>) -> Result<String> {
        let Launch { url, token, settings, .. } = launch;
        let mut values = codex_settings::carried_over(command)?;
        let mut set = |key: &str, value: Value| values.insert(key.to_owned(), value);
        if let Some(name) = &settings.name {
            set("model", json!(name));
        }
        if let Some(effort) = settings.reasoning_effort {
            set("model_reasoning_effort", json!(effort.name()));
        }
        set("approval_policy", json!("never"));
        set("web_search", json!("disabled"));
        set("agents", json!({"enabled": false}));
        set("analytics", json!({"enabled": false}));
        set("project_doc_max_bytes", json!(0));
        set("include_environment_context", json!(false));
        set("skills", codex_settings::without_skills());
        set("model_instructions_file", json!(launch.system_file));
        set("tool_output_token_limit", json!(60_000));
        set("default_permissions", json!(SERVER));
        set("permissions", json!({SERVER: {"filesystem": {":minimal": "read"}}}));
        let server = json!({
            "url": format!("{url}{MCP_PATH}"),
            "bearer_token_env_var": TOKEN_VARIABLE,
            "required": true,
            "tool_timeout_sec": launch.tool_time.as_secs().min(u32::MAX.into()),
            "default_tools_approval_mode": "approve",
            "omit_tools_from": ["code_mode", "deferred"],
        });
        set("mcp_servers", json!({SERVER: server}));
        if launch.is_dry {
            let provider = json!({"name": SERVER, "base_url": url, "env_key": TOKEN_VARIABLE});
            set("model_provider", json!(SERVER));
            set("model_providers", json!({SERVER: provider}));
        } else {
            // Its output has token counts only at the very end, too late for a budget.
            let exporter = json!({"endpoint": format!("{url}{LOGS_PATH}"), "protocol": "json"});
            set("otel", json!({"exporter": {"otlp-http": exporter}}));
            command
                .env("OTEL_EXPORTER_OTLP_LOGS_HEADERS", format!("authorization=Bearer%20{token}"));
            command.env("OTEL_BLRP_SCHEDULE_DELAY", "20");
        }
        command.args(FLAGS.split_whitespace());
        command.args(FEATURES_OFF.split_whitespace().flat_map(|feature| ["--disable", feature]));
        for (key, value) in values {
            command.arg("-c").arg(format!("{key}={}", toml::Value::try_from(value)?));
        }
        command.arg("-");
        Ok(launch.task.to_owned())
    }

    fn read(&self, event: &Value, _: &[&str], last_words: &mut Value) -> Result<Option<RunEvent>> {
        if event.get("input_token_count").is_some() && event["event.kind"] == "response.completed" {
            return Ok(Some(RunEvent::Counted(usage(event))));
        }
        let item = &event["item"];
        Ok(match (text(&event["type"]), text(&item["type"])) {
            ("item.completed", "agent_message") => {
                *last_words = item["text"].clone();
                None
            }
            (_, kind) if item.is_object() && !HARMLESS_ITEMS.contains(&kind) => {
                bail!("`codex` was stopped, since it used a tool of its own ({})", excerpt(kind))
            }
            ("error", _) => {
                Some(RunEvent::Activity(format!("codex: {}", excerpt(text(&event["message"])))))
            }
            ("turn.completed", _) => Some(RunEvent::Ended(text(last_words).to_owned())),
            ("turn.failed", _) => {
                let words = excerpt(text(&event["error"]["message"]));
                if is_overflow(&words) {
                    return Err(failure::overflow(&words, None).into());
                }
                bail!("Codex failed: {words}; check that `codex` works by itself");
            }
            _ => None,
        })
    }
}

/// Fails unless a request of Codex's offers all of our tools, and of its own only those we know.
pub fn check_tools(request: &Value, ours: &[ToolSpec]) -> Result<()> {
    // Newer models get their tools as an item of the input.
    let listed = list(&request["input"]).iter().chain([request]).flat_map(|it| list(&it["tools"]));
    let (mut served, mut own) = (Vec::new(), Vec::new());
    for entry in listed {
        let is_group = entry["type"] == "namespace";
        for tool in if is_group { list(&entry["tools"]) } else { std::slice::from_ref(entry) } {
            let name = tool["name"].as_str().unwrap_or(text(&tool["type"]));
            if entry["name"] == format!("mcp__{SERVER}") {
                served.push(name);
                continue;
            }
            let nested = NESTED_TOOL.captures_iter(text(&tool["description"]));
            own.extend(nested.filter_map(|found| Some(found.get(1)?.as_str())).chain([name]));
        }
    }
    if let Some(other) =
        own.iter().find(|name| !OWN_TOOLS.split_whitespace().any(|it| it == **name))
    {
        return Err(other_tools(&Codex, &format!("it has the tool {}", excerpt(other))));
    }
    match ours.iter().find(|tool| !served.contains(&tool.name)) {
        Some(tool) => Err(other_tools(&Codex, &format!("it lacks our tool {}", tool.name))),
        None => Ok(()),
    }
}

/// The counts in a record of its telemetry, where numbers are text and the input includes the cache.
fn usage(record: &Value) -> Usage {
    let tokens = |kind: &str| {
        let written = record[format!("{kind}_token_count")].to_string();
        written.trim_matches('"').parse::<u64>().unwrap_or_default()
    };
    let (cache_read_tokens, cache_write_tokens) = (tokens("cached"), tokens("cache_write"));
    Usage {
        input_tokens: tokens("input").saturating_sub(cache_read_tokens + cache_write_tokens),
        output_tokens: tokens("output"),
        cache_read_tokens,
        cache_write_tokens,
        ..Usage::default()
    }
}
