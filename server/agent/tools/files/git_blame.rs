use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::revision::{self, RevisionArgument};
use super::{invalid, paths, truncation};
use crate::dispatch::{Tool, ToolContext, ToolOutput};
use base::policy::Access;
use base::secrets::Redacted;
use repo::RenamedSecrets;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitBlame {
    path: String,
    /// A commit; by default, the file on disk.
    rev: Option<String>,
    /// From 1.
    #[schemars(range(min = 1))]
    start_line: Option<usize>,
    /// Inclusive.
    #[schemars(range(min = 1))]
    end_line: Option<usize>,
    /// 200 by default.
    #[schemars(range(min = 1, max = 1_000))]
    max_lines: Option<usize>,
}

#[async_trait]
impl Tool for GitBlame {
    const NAME: &'static str = "git_blame";
    const DESCRIPTION: &'static str = "Names the commit that last changed each line of a file.";
    const FOR_CLIENTS: &'static [&'static str] = &["max_lines"];

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        paths::reading(context, [&self.path])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let workspace = context.snapshot.workspace();
        if !workspace.repository.is_repo() {
            return Ok(revision::no_repository(json!({"lines": []})));
        }
        let mut path = context.path(&self.path)?;
        let (commit, snapshot, hidden) = if let Some(name) = &self.rev {
            let RevisionArgument { commit, snapshot, hidden } =
                RevisionArgument::named(context, name).await?;
            (Some(commit), snapshot, hidden)
        } else {
            path = context.target(&path)?;
            (None, context.snapshot.clone(), RenamedSecrets::now(workspace).await?)
        };
        hidden.apply_to(&snapshot);
        let text = Redacted::of(&paths::text(&snapshot, &path, "try list_files").await?).text;

        let (total, first) = (text.line_count(), self.start_line.unwrap_or(1).max(1));
        ensure!(first <= total.max(1), invalid(format!("{path} has only {total} lines")));
        ensure!(
            self.end_line.is_none_or(|end| first <= end),
            invalid("end_line is before start_line")
        );
        let end = self.end_line.unwrap_or(total).min(total);
        let last = end.min(first - 1 + self.max_lines.unwrap_or(200).clamp(1, 1_000));
        let mut blamed = Vec::new();
        if total > 0 {
            blamed = workspace.repository.blame(commit.as_deref(), &path, first, last).await?;
        }
        ensure!(!blamed.iter().any(|line| hidden.covers(&line.name)), paths::protected(&path));

        let described = blamed.iter().map(|line| {
            let (mut data, code) = (json!(line), text.line(line.line.saturating_sub(1)));
            data["content"] = json!(code);
            (format!("{:.8} {} {}  {code}", line.commit, line.author, line.line), data)
        });
        let (rows, lines): (Vec<_>, Vec<_>) = described.unzip();
        let more = (last < end).then(|| format!("{total} lines in all; the next is {}", last + 1));
        let data = json!({
            "is_repo": true,
            "path": path,
            "rev": self.rev,
            "start_line": first,
            "end_line": last,
            "lines": lines,
            "truncated": more.is_some(),
            "warnings": more.as_slice(),
        });
        Ok(ToolOutput::new(truncation::rows(rows, more.as_slice(), "The file is empty."), data))
    }
}
