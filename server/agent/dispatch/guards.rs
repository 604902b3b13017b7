//! Optional checks on what an edit writes and a command says. They match text, so they catch a
//! careless or misled agent and not a determined one; only the sandbox does that.

use anyhow::{Result, bail};
use regex::Regex;
use serde_json::json;

use super::context::ToolContext;
use super::tool::PreparedCall;
use base::config::Strictness;
use base::job::Approval;
use base::secrets::redact;
use base::text::clip;
use base::tool_error::{ErrorCode, ToolError};
use exec::ApprovalTopic;

const SECRETS: &str = r#"\bos\.(environ|[gG]etenv|LookupEnv)\b|\bprocess\.env\b|\bgetenv\s*\(|\$_ENV\b|\bENV\[|\benv::vars?\b|\bprintenv\b|(^|[\s'"/])\.env\b"#;
const NETWORK: &str = r"\b(curl|wget|nc|ssh|scp)\s|\b(fetch|urlopen|curl_init|fsockopen)\s*\(|\b(requests|httpx|axios|http)\.(get|post|put|request|Get|Post)\b|\bNet::HTTP\b|\breqwest::|\bGuzzleHttp\b|file_get_contents\s*\(\s*.https?:";
const PACKAGE_SCRIPTS: &str = r#""((pre|post)?install|prepare|(pre|post)-(install|update|autoload|package|root)[a-z-]*)"\s*:|\b(composer\s+(run|exec)|npm\s+(pkg\s+set|set-script))\b"#;

/// Refuses a call, or asks about it, if a guard that is switched on objects to what it would write.
pub async fn inspect(context: &ToolContext, tool: &str, call: &dyn PreparedCall) -> Result<()> {
    let settings = &context.config.guards;
    if [settings.secrets, settings.network, settings.package_scripts] == [Strictness::Off; 3] {
        return Ok(());
    }
    let text = call.written_lines(context).await?.join("\n");
    let secrets = settings
        .secret_patterns
        .iter()
        .fold(SECRETS.to_owned(), |all, more| format!("{all}|(?:{more})"));
    for (name, strictness, pattern) in [
        ("secrets", settings.secrets, secrets.as_str()),
        ("network", settings.network, NETWORK),
        ("package_scripts", settings.package_scripts, PACKAGE_SCRIPTS),
    ] {
        if strictness == Strictness::Off || text.is_empty() {
            continue;
        }
        let pattern = Regex::new(pattern)?;
        let Some(line) = text.lines().find(|line| pattern.is_match(line)) else { continue };
        let objection = format!(
            "`guards.{name}` objects to this in {tool}: {}",
            clip(redact(line).trim(), 200)
        );
        if strictness == Strictness::Block || !is_allowed(context, &objection).await? {
            bail!(
                ToolError::new(ErrorCode::Blocked, format!("refused: {objection}"))
                    .with(json!({"guard": name}))
            );
        }
    }
    Ok(())
}

async fn is_allowed(context: &ToolContext, objection: &str) -> Result<bool> {
    let question = format!("{objection}\nAllow it?");
    let approvals = &context.environment()?.runner.approvals;
    let approval =
        approvals.ask(&context.job, ApprovalTopic::Action, &question, context.approval_timeout());
    Ok(approval.await? != Approval::No)
}
