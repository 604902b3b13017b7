//! Claude Code, in its print mode.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use tokio::process::Command;

use super::run::{Launch, RunEvent, bypassing_proxies};
use super::tool_server::MCP_PATH;
use super::{Program, SERVER, TOKEN_VARIABLE, other_tools};
use crate::ModelError;
use crate::failure::{self, excerpt};
use crate::formats::{anthropic_level, list, text};
use crate::rejection::is_overflow;
use base::budget::Usage;
use base::store;

const FLAGS: &[&str] = &[
    "--print",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    // Only these have the token counts of each request.
    "--include-partial-messages",
    "--strict-mcp-config",
    "--permission-mode=dontAsk",
    // The user's own settings hold their model and their cloud.
    "--setting-sources=user",
    "--disable-slash-commands",
    "--no-session-persistence",
    "--no-chrome",
];

/// Passed as settings, since those of the user would override the environment.
const VARIABLES: &[(&str, &str)] = &[
    // It would send any file that the prompt names as `@path`.
    ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
    ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1"),
    ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
    ("ENABLE_TOOL_SEARCH", "false"),
    ("MAX_MCP_OUTPUT_TOKENS", "100000"),
];

const REFUSED: &str = "Claude Code's model declined to answer; try another model";
const CUT_OFF: &str = "Claude Code's reply was cut off; raise `model.max_output_tokens`";

/// The [`Program`] `claude`.
pub struct ClaudeCode;

impl Program for ClaudeCode {
    fn executable(&self) -> &'static str {
        "claude"
    }

    fn checked_package(&self) -> &'static str {
        "@anthropic-ai/claude-code@2.1.358"
    }

    fn usual_model(&self) -> &'static str {
        "claude-opus-5-6"
    }

    fn status_arguments(&self) -> &'static [&'static str] {
        &["auth", "status"]
    }

    fn account(&self, printed: &str) -> String {
        let status = serde_json::Deserializer::from_str(printed).into_iter::<Value>().next();
        let status = status.and_then(Result::ok).unwrap_or_default();
        let field = |name: &str| Some(excerpt(status[name].as_str()?));
        let cloud = field("apiProvider").filter(|provider| provider != "firstParty");
        match (cloud, field("apiKeySource"), field("email")) {
            (Some(cloud), ..) => format!("the {cloud} account that Claude Code uses"),
            (_, Some(source), _) => format!("the account of the API key from {source}"),
            (.., Some(email)) => format!("the Claude account of {email}"),
            _ if status["loggedIn"] == false => "no account yet (run `claude` to log in)".into(),
            _ => "the account that Claude Code is logged in to".into(),
        }
    }

    fn prepare(&self, command: &mut Command, launch: &Launch<'_>) -> Result<String> {
        let server = json!({
            "type": "http",
            "url": format!("{}{MCP_PATH}", launch.url),
            "headers": {"Authorization": format!("Bearer ${{{TOKEN_VARIABLE}}}")},
        });
        let mut variables: Value = VARIABLES.iter().copied().collect();
        // Its timers hold no more than 32 bits.
        let tool_ms = launch.tool_time.as_millis().min(i32::MAX as u128);
        variables["MCP_TOOL_TIMEOUT"] = tool_ms.to_string().into();
        variables["CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT"] = tool_ms.to_string().into();
        if let Some(tokens) = launch.settings.max_output_tokens {
            variables["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = tokens.to_string().into();
        }
        for (name, hosts) in bypassing_proxies(hosts_without_proxy()) {
            variables[name] = hosts.into();
        }
        // The user's style and language are for their own conversations.
        let settings = json!({"disableAllHooks": true, "outputStyle": "default", "language": "", "env": variables});
        command.args(FLAGS).envs(VARIABLES.iter().copied()).args(["--tools", ""]);
        for (flag, name, content) in [
            ("--mcp-config", "mcp.json", json!({"mcpServers": {SERVER: server}})),
            ("--settings", "settings.json", settings),
        ] {
            let file = launch.system_file.with_file_name(name);
            std::fs::write(&file, content.to_string())?;
            command.arg(flag).arg(file);
        }
        command.arg("--system-prompt-file").arg(launch.system_file);
        command.arg(format!("--allowedTools=mcp__{SERVER}"));
        command.args(launch.settings.name.iter().map(|name| format!("--model={name}")));
        let level = launch.settings.reasoning_effort.map(anthropic_level);
        command.args(level.map(|level| format!("--effort={level}")));
        // Paths and commands are looked for only in the last block. The variable above is not in
        // its manual, so we rely on neither alone.
        let blocks = [launch.task, "Begin."].map(|text| json!({"type": "text", "text": text}));
        Ok(format!("{}\n", json!({"type": "user", "message": {"role": "user", "content": blocks}})))
    }

    fn read(&self, event: &Value, tools: &[&str], usage: &mut Value) -> Result<Option<RunEvent>> {
        Ok(match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => {
                self.check_tools(event, tools)?;
                Some(RunEvent::Started { model: text(&event["model"]).to_owned() })
            }
            ("system", "api_retry") => {
                let cause = excerpt(text(&event["error"]));
                // It would try for minutes.
                if event["error_status"] == 401 && event["attempt"] != 1 {
                    bail!(
                        "Claude Code's login or key was refused ({cause}); run `claude` to log in"
                    );
                }
                Some(RunEvent::Activity(format!("claude is retrying: {cause}")))
            }
            ("stream_event", _) => match text(&event["event"]["delta"]["stop_reason"]) {
                "refusal" => return Err(ModelError::Refused(REFUSED.to_owned()).into()),
                "max_tokens" => return Err(ModelError::CutOff(CUT_OFF.to_owned()).into()),
                _ => count(&event["event"], usage),
            },
            // A run that failed may have the subtype `success`.
            ("result", _) if event["is_error"] == false => {
                Some(RunEvent::Ended(text(&event["result"]).to_owned()))
            }
            ("result", kind) => {
                let words = excerpt(event["result"].as_str().unwrap_or(kind));
                if is_overflow(&words) {
                    return Err(failure::overflow(&words, None).into());
                }
                bail!("Claude Code failed: {words}; check that `claude` works by itself");
            }
            _ => None,
        })
    }
}

impl ClaudeCode {
    /// With our server missing, it would go on with no tools and report success.
    fn check_tools(&self, first_event: &Value, ours: &[&str]) -> Result<()> {
        let wanted: Vec<_> = ours.iter().map(|name| format!("mcp__{SERVER}__{name}")).collect();
        let offered: Vec<_> = list(&first_event["tools"]).iter().map(text).collect();
        if let Some(other) = offered.iter().find(|name| !wanted.iter().any(|own| own == *name)) {
            return Err(other_tools(self, &format!("it has the tool {}", excerpt(other))));
        }
        match wanted.iter().find(|name| !offered.contains(&name.as_str())) {
            Some(missing) => bail!(
                "`claude` was stopped, since it lacks our tool {missing}; check that its settings \
                 deny neither that nor the MCP server `{SERVER}`"
            ),
            None => Ok(()),
        }
    }
}

/// The `NO_PROXY` in the user's settings for Claude Code, which ours take the place of.
fn hosts_without_proxy() -> Option<String> {
    let folder = crate::key::variable("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    let folder = folder.or_else(|| Some(store::home_dir().ok()?.join(".claude")))?;
    let settings: Value =
        serde_json::from_slice(&store::read_small(&folder.join("settings.json")).ok()??).ok()?;
    ["NO_PROXY", "no_proxy"]
        .into_iter()
        .find_map(|name| Some(settings["env"][name].as_str()?.to_owned()))
}

/// Gathers a reply's token counts from the events of its stream, and reports them at its end.
fn count(event: &Value, usage: &mut Value) -> Option<RunEvent> {
    match text(&event["type"]) {
        "message_start" => *usage = event["message"]["usage"].as_object()?.clone().into(),
        "message_delta" => {
            for (name, tokens) in event["usage"].as_object()?.iter().filter(|it| it.1.is_u64()) {
                usage[name] = tokens.clone();
            }
        }
        "message_stop" => {
            let tokens = |name: &str| usage[name].as_u64().unwrap_or_default();
            return Some(RunEvent::Counted(Usage {
                input_tokens: tokens("input_tokens"),
                output_tokens: tokens("output_tokens"),
                cache_read_tokens: tokens("cache_read_input_tokens"),
                cache_write_tokens: tokens("cache_creation_input_tokens"),
                ..Usage::default()
            }));
        }
        _ => {}
    }
    None
}
