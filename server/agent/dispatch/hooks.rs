//! The user's own commands, around each tool call and each run.

use std::process::Output;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use base::config::{Hook, HookEvent};
use base::job::Job;
use base::outcome::describe;
use base::path::Globs;
use base::process;
use base::secrets::redact_strings;
use base::text::clip;
use base::tool_error::{ErrorCode, ToolError};
use repo::Workspace;

const USUAL_SECONDS: u64 = 10;
/// The exit code with which a hook means to block.
const BLOCKS: i32 = 2;

/// Lets the hooks rewrite the arguments. One that fails blocks, since it might have objected.
pub async fn before(
    workspace: &Workspace,
    hooks: &[Hook],
    tool: &str,
    arguments: &mut Value,
) -> Result<()> {
    for hook in matching(hooks, HookEvent::PreTool, tool) {
        let asked = async {
            let output =
                run(workspace, hook, json!({"tool": tool, "arguments": arguments})).await?;
            let complaint = String::from_utf8_lossy(&output.stderr);
            match output.status.code() {
                Some(0) => {}
                Some(BLOCKS) => bail!("{}", clip(complaint.trim(), 1_000)),
                _ => bail!("it failed ({}): {}", output.status, clip(complaint.trim(), 1_000)),
            }
            if !output.stdout.trim_ascii().starts_with(b"{") {
                return Ok(None);
            }
            let mut answer: Value =
                serde_json::from_slice(&output.stdout).context("its answer is not JSON")?;
            Ok(answer.get_mut("arguments").map(Value::take))
        };
        let blocked = |error| {
            ToolError::new(ErrorCode::Blocked, format!("refused by a hook: {}", describe(&error)))
        };
        if let Some(rewritten) = asked.await.map_err(blocked)? {
            *arguments = rewritten;
        }
    }
    Ok(())
}

/// Runs the hooks that only watch, whose failure is a warning. `facts` is an object.
pub async fn announce(
    job: &Job,
    workspace: &Workspace,
    hooks: &[Hook],
    event: HookEvent,
    facts: &Value,
) {
    for hook in matching(hooks, event, facts["tool"].as_str().unwrap_or_default()) {
        match run(workspace, hook, facts.clone()).await {
            Ok(output) if output.status.success() => {}
            Ok(output) => job.warn(format!("the hook `{}` failed ({})", hook.run, output.status)),
            Err(error) => job.warn(format!("the hook `{}` failed: {}", hook.run, describe(&error))),
        }
    }
}

fn matching<'a>(hooks: &'a [Hook], event: HookEvent, tool: &str) -> Vec<&'a Hook> {
    let names_it = |hook: &Hook| {
        Globs::new(&hook.tools).is_ok_and(|globs| globs.is_empty() || globs.matches(tool))
    };
    hooks.iter().filter(|hook| hook.event == event && (tool.is_empty() || names_it(hook))).collect()
}

async fn run(workspace: &Workspace, hook: &Hook, mut facts: Value) -> Result<Output> {
    facts["event"] = json!(hook.event);
    redact_strings(&mut facts);
    let command = process::shell(&hook.run, &workspace.repository.root);
    let seconds = hook.timeout_seconds.unwrap_or(USUAL_SECONDS);
    let finished = process::group_output(command, facts.to_string().into_bytes());
    let finished = tokio::time::timeout(Duration::from_secs(seconds), finished).await;
    finished.ok().with_context(|| format!("it took over {seconds} s"))?
}
