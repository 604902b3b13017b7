//! Tools that the settings declare as commands.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::Mutex;
use regex::{Captures, Regex};
use serde::Serialize;
use serde::de::Error;
use serde_json::{Map, Value, json};

use crate::dispatch::{PreparedCall, ToolContext, ToolOutput, ToolRegistry};
use base::config::{CustomTool, Settings};
use base::policy::{Access, Effect};
use base::secrets::redact;
use exec::{CodeLocation, DraftViewGuard, Task, TaskOutput};
use llm::ToolSpec;

const OUTPUT_BYTES: usize = 64 << 10;

/// One call of a custom tool: its command, with the arguments filled in.
struct CustomCall {
    task: Task,
    /// The values that the caller gave.
    values: Vec<String>,
}

/// How a custom tool's command ended, and the end of what it printed.
#[derive(Serialize)]
struct CustomToolResult {
    exit_code: Option<i32>,
    timed_out: bool,
    stdout: String,
    stderr: String,
    truncated: bool,
}

impl CustomToolResult {
    fn to_text(&self) -> String {
        let ending = match self.exit_code {
            Some(code) => format!("exit code {code}"),
            None if self.timed_out => "it ran out of time".to_owned(),
            None => "a signal ended it".to_owned(),
        };
        format!("[{ending}]\n{}{}", self.stdout, self.stderr)
    }
}

/// Registers a tool for each entry of `tools.custom`.
pub fn add(registry: ToolRegistry, settings: &Settings) -> ToolRegistry {
    let limit = Duration::from_secs(settings.limits.analyzer_seconds);
    settings.tools.custom.iter().cloned().fold(registry, |registry, tool| {
        let schemas = tool
            .parameters
            .iter()
            .map(|(name, about)| (name.clone(), json!({"type": "string", "description": about})));
        let required = tool.parameters.keys().collect::<Vec<_>>();
        let parameters = json!({
            "type": "object",
            "properties": schemas.collect::<Map<_, _>>(),
            "required": required,
            "additionalProperties": false,
        });
        let name = intern(&tool.name);
        let description = intern(&tool.description);
        let spec = ToolSpec { name, description, parameters };
        registry.with_dynamic(spec, Effect::Runs, move |arguments| {
            let given = arguments.as_object().into_iter().flatten();
            let values = given.filter_map(|(_, value)| value.as_str()).map(str::to_owned).collect();
            let task = Task { words: words(&tool, arguments)?, limit, ..Task::default() };
            Ok(Box::new(CustomCall { task, values }))
        })
    })
}

/// Gives a `'static` copy of the text. An editor builds its tools anew for each fix, so each text
/// is leaked only once.
fn intern(text: &str) -> &'static str {
    static KEPT: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut kept = KEPT.lock();
    let text = kept.get(text).copied().unwrap_or_else(|| text.to_owned().leak());
    kept.insert(text);
    text
}

/// The tool's command, with each `{name}` replaced by that argument.
fn words(tool: &CustomTool, arguments: Value) -> serde_json::Result<Vec<String>> {
    let values: BTreeMap<String, String> = serde_json::from_value(arguments)?;
    if !values.keys().eq(tool.parameters.keys()) {
        return Err(Error::custom(format!(
            "it takes exactly {}",
            json!(tool.parameters.keys().collect::<Vec<_>>())
        )));
    }
    let placeholder = Regex::new(r"\{(\w+)\}").map_err(Error::custom)?;
    let fill = |word: &String| {
        let filled = placeholder.replace_all(word, |found: &Captures| {
            values.get(&found[1]).map_or(&found[0], String::as_str).to_owned()
        });
        if filled.starts_with('-') && !word.starts_with('-') {
            return Err(Error::custom(format!("`{filled}` would be taken for an option")));
        }
        Ok(filled.into_owned())
    };
    tool.command.iter().map(fill).collect()
}

#[async_trait]
impl PreparedCall for CustomCall {
    async fn needs(&self, _: &ToolContext) -> Result<Vec<Access>> {
        Ok(vec![self.task.access()])
    }

    async fn written_lines(&self, _: &ToolContext) -> Result<Vec<String>> {
        Ok(self.values.clone())
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput> {
        let view = context.environment()?.show_draft(&context.snapshot).await?;
        let place = view.as_ref().map_or(CodeLocation::Disk, DraftViewGuard::location);
        let TaskOutput { exit_code, timed_out, stdout, stderr, .. } =
            context.environment()?.runner.run(&self.task, place).await?;
        context.keep_written(view).await?;
        let truncated = stdout.len().max(stderr.len()) > OUTPUT_BYTES;
        let [stdout, stderr] = [stdout, stderr].map(|stream| {
            let stream = redact(&stream);
            stream[stream.ceil_char_boundary(stream.len().saturating_sub(OUTPUT_BYTES))..]
                .to_owned()
        });
        let result = CustomToolResult { exit_code, timed_out, stdout, stderr, truncated };
        Ok(ToolOutput::new(result.to_text(), json!(result)))
    }
}
