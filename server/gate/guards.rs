//! Optional checks on what an edit writes and a command says. They match text, so they catch a
//! careless or misled agent and not a determined one; only the sandbox does that.

use anyhow::{Result, bail};
use regex::Regex;
use serde_json::{Value, json};

use super::context::ToolContext;
use crate::base::config::Strictness;
use crate::base::fault::{Code, Fault};
use crate::base::text::clip;

const SECRETS: &str = r#"\bos\.(environ|[gG]etenv|LookupEnv)\b|\bprocess\.env\b|\bgetenv\s*\(|\$_ENV\b|\bENV\[|\benv::vars?\b|\bprintenv\b|(^|[\s'"/])\.env\b"#;
const NETWORK: &str = r"\b(curl|wget|nc|ssh|scp)\s|\b(fetch|urlopen|curl_init|fsockopen)\s*\(|\b(requests|httpx|axios|http)\.(get|post|put|request|Get|Post)\b|\bNet::HTTP\b|\breqwest::|\bGuzzleHttp\b|file_get_contents\s*\(\s*.https?:";
const PACKAGE_SCRIPTS: &str = r#""((pre|post)?install|prepare|(pre|post)-(install|update|autoload|package|root)[a-z-]*)"\s*:|\b(composer\s+(run|exec)|npm\s+(pkg\s+set|set-script))\b"#;

pub async fn inspect(context: &ToolContext, tool: &str, arguments: &Value) -> Result<()> {
    let (settings, text) = (&context.snapshot.workspace().guards, written(arguments));
    let secrets = settings
        .secret_patterns
        .iter()
        .fold(SECRETS.to_owned(), |all, it| format!("{all}|(?:{it})"));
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
        let objection =
            format!("`guards.{name}` objects to this in {tool}: {}", clip(line.trim(), 200));
        if strictness == Strictness::Block
            || !context.job.confirm(&format!("{objection}\nAllow it?"), context.patience()).await
        {
            bail!(
                Fault::new(Code::Blocked, format!("refused: {objection}"))
                    .with(json!({"guard": name}))
            );
        }
    }
    Ok(())
}

/// The lines that a call adds to a file or gives to a shell.
fn written(arguments: &Value) -> String {
    let lines = |key: &str| arguments[key].as_str().unwrap_or_default().lines();
    let kept: Vec<_> = lines("old").collect();
    let new = lines("new").filter(|line| !kept.contains(line));
    let patched = lines("patch")
        .filter(|line| !line.starts_with("+++"))
        .filter_map(|it| it.strip_prefix('+'));
    let whole = ["content", "cmd", "stdin", "chars"].into_iter().flat_map(lines);
    new.chain(patched).chain(whole).collect::<Vec<_>>().join("\n")
}
