//! Optional checks on what an edit writes and a command says. They match text, so they catch a
//! careless or misled agent and not a determined one; only the sandbox does that.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, bail};
use regex::Regex;
use serde_json::{Value, json};

use super::context::ToolContext;
use base::config::Strictness;
use base::secrets::redact;
use base::text::{Text, clip};
use base::tool_error::{ErrorCode, ToolError};
use repo::patch::Patch;
use repo::{Content, RenamedSecrets, Snapshot, quote};

const SECRETS: &str = r#"\bos\.(environ|[gG]etenv|LookupEnv)\b|\bprocess\.env\b|\bgetenv\s*\(|\$_ENV\b|\bENV\[|\benv::vars?\b|\bprintenv\b|(^|[\s'"/])\.env\b"#;
const NETWORK: &str = r"\b(curl|wget|nc|ssh|scp)\s|\b(fetch|urlopen|curl_init|fsockopen)\s*\(|\b(requests|httpx|axios|http)\.(get|post|put|request|Get|Post)\b|\bNet::HTTP\b|\breqwest::|\bGuzzleHttp\b|file_get_contents\s*\(\s*.https?:";
const PACKAGE_SCRIPTS: &str = r#""((pre|post)?install|prepare|(pre|post)-(install|update|autoload|package|root)[a-z-]*)"\s*:|\b(composer\s+(run|exec)|npm\s+(pkg\s+set|set-script))\b"#;

/// Refuses a call, or asks about it, if a guard that is switched on objects to what it would write.
pub async fn inspect(context: &ToolContext, tool: &str, arguments: &Value) -> Result<()> {
    let settings = &context.snapshot.workspace().guards;
    if [settings.secrets, settings.network, settings.package_scripts] == [Strictness::Off; 3] {
        return Ok(());
    }
    let text = Box::pin(written(context, arguments)).await?;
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
        let objection = format!(
            "`guards.{name}` objects to this in {tool}: {}",
            clip(redact(line).trim(), 200)
        );
        if strictness == Strictness::Block
            || !context
                .job
                .confirm(&format!("{objection}\nAllow it?"), context.approval_timeout())
                .await
        {
            bail!(
                ToolError::new(ErrorCode::Blocked, format!("refused: {objection}"))
                    .with(json!({"guard": name}))
            );
        }
    }
    Ok(())
}

/// The lines that a call adds to a file or gives to a shell.
async fn written(context: &ToolContext, arguments: &Value) -> Result<String> {
    let whole = ["content", "cmd", "stdin", "chars"].map(|key| arguments[key].as_str());
    let mut lines: Vec<_> = whole.into_iter().flatten().map(str::to_owned).collect();
    // An edit that cannot be made writes nothing, and its tool says why.
    if let Some(patch) = arguments["patch"].as_str() {
        let snapshot = view(context).await?;
        lines.extend(added_by_patch(&snapshot, patch).await.unwrap_or_default());
    }
    if let [Some(path), Some(old), Some(new)] =
        ["path", "old", "new"].map(|key| arguments[key].as_str())
        && let Ok(path) = context.path(path).and_then(|path| context.target(&path))
        && let Some(before) = view(context).await?.read(&path).await?.text()
    {
        let after = match quote::locate(before, old).first() {
            Some(found) => {
                let (range, replacement) = quote::substitute(before, found, old, new);
                before.edited([(range, replacement.as_str())])
            }
            None => Text::new(new),
        };
        lines.extend(added_lines(before.lines(), after.lines()));
    }
    Ok(lines.join("\n"))
}

/// The code as the tool will see it. An objection quotes a line, which must not be a protected one.
async fn view(context: &ToolContext) -> Result<Snapshot> {
    if context.environment().is_ok() {
        RenamedSecrets::now(context.snapshot.workspace()).await?.apply_to(&context.snapshot);
    }
    Ok(context.snapshot.clone())
}

/// Applies the patch to a fork, so that the guards read it exactly as the tool does.
async fn added_by_patch(snapshot: &Snapshot, patch: &str) -> Result<Vec<String>> {
    let patch = Patch::parse(patch)?;
    let paths = Vec::from_iter(patch.paths().cloned().collect::<BTreeSet<_>>());
    let before = snapshot.read_all(&paths).await?;
    let after = patch.applied_to(snapshot).await?.read_all(&paths).await?;
    Ok(added_lines(lines_of(&before), lines_of(&after)))
}

fn lines_of(contents: &[Content]) -> impl Iterator<Item = &str> {
    contents.iter().filter_map(Content::text).flat_map(|text| text.lines())
}

/// The lines that occur more often afterwards. A line that only moves is not new.
fn added_lines<'a>(
    before: impl Iterator<Item = &'a str>,
    after: impl Iterator<Item = &'a str>,
) -> Vec<String> {
    let mut counts = HashMap::<_, isize>::new();
    for line in before {
        *counts.entry(line).or_default() += 1;
    }
    let added = after.filter(|line| {
        let count = counts.entry(line).or_default();
        *count -= 1;
        *count < 0
    });
    added.map(str::to_owned).collect()
}
