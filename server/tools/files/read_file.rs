use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::path::RepoPath;
use crate::base::policy::Access;
use crate::base::secrets::Redacted;
use crate::base::text::clip;
use crate::gate::{Output, Tool, ToolContext};
use crate::workspace::listing;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadFile {
    /// From the repository root.
    path: RepoPath,
    /// From 1.
    start_line: Option<usize>,
    /// Inclusive.
    end_line: Option<usize>,
}

/// Room for the closing line that says where to go on.
const FOOTER_BYTES: usize = 100;

#[async_trait]
impl Tool for ReadFile {
    const NAME: &'static str = "read_file";
    const DESCRIPTION: &'static str =
        "Reads a text file, or some of its lines. Each line follows its number and two spaces.";

    async fn needs(&self, _: &ToolContext) -> Result<Vec<Access>> {
        Ok(vec![Access::Read(self.path.clone())])
    }

    async fn run(self, context: &ToolContext) -> Result<Output> {
        let path = context.target(&self.path)?;
        let text = context.snapshot.read(&path).await?.into_text(&path)?;
        let text = text.with_context(|| format!("{path} does not exist; try list_files"))?;
        // The whole file is redacted first, since a range may start in the middle of a key.
        let text = Redacted::of(&text).text;
        let (total, first) = (text.line_count(), self.start_line.unwrap_or(1).max(1));
        if total == 0 {
            return Ok(Output::text(format!("{path} is empty.")));
        }
        ensure!(first <= total, "{path} has only {total} lines");
        let end = self.end_line.unwrap_or(total);
        ensure!(first <= end, "end_line is before start_line");

        let room = context.max_bytes.saturating_sub(FOOTER_BYTES);
        let (mut output, mut next) = (String::new(), first);
        for row in listing::numbered(&text, first - 1..end) {
            if output.len() + row.len() > room {
                if output.is_empty() {
                    output = format!("{}\n", clip(&row, room / 4));
                    next += 1;
                }
                break;
            }
            output += &row;
            next += 1;
        }
        if next <= total {
            output += &format!("[{total} lines in all; the next is {next}]");
        }
        Ok(Output::text(output))
    }
}
