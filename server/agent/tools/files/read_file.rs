//! The `read_file` tool, which gives an agent numbered lines, and a client the text as it is.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::truncation::Truncation;
use super::{invalid, paths};
use crate::dispatch::{Audience, Caller, Tool, ToolContext, ToolOutput};
use base::path::RepoPath;
use base::policy::Access;
use base::text::{Text, clip};
use base::tool_error::{ErrorCode, ToolError};
use repo::{listing, pictures};

/// The arguments of a call to `read_file`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadFile {
    /// From the repository root.
    path: String,
    /// From 1.
    #[schemars(range(min = 1))]
    start_line: Option<usize>,
    /// Inclusive.
    #[schemars(range(min = 1))]
    end_line: Option<usize>,
    /// 131072 by default. A result also ends after 2000 lines.
    #[schemars(range(min = 1, max = 1_048_576))]
    max_bytes: Option<usize>,
    /// Only `utf-8`.
    encoding: Option<String>,
}

const USUAL_MAX_BYTES: usize = 128 << 10;
/// Room for the closing line, which says where to go on.
const FOOTER_BYTES: usize = 200;

/// Some lines of a file. They count from 1, and the last is included. [`Truncation::output`] adds
/// its own fields.
#[derive(Serialize)]
struct ReadFileResult<'a> {
    path: &'a RepoPath,
    content: &'a str,
    encoding: &'static str,
    start_line: usize,
    end_line: usize,
    total_lines: usize,
    total_bytes: usize,
    bytes_read: usize,
    /// Where to go on, if a limit cut the range short.
    next_start_line: Option<usize>,
}

#[async_trait]
impl Tool for ReadFile {
    const NAME: &'static str = "read_file";
    const DESCRIPTION: &'static str =
        "Reads a text file, or some of its lines. Lines may follow a number and two spaces.";
    const AUDIENCE: Audience = Audience::Everyone;
    const FOR_CLIENTS: &'static [&'static str] = &["max_bytes", "encoding"];

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        paths::reading(context, [&self.path])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let path = paths::locate(context, &self.path).await?;
        let original = paths::text(&context.snapshot, &path, "try list_files").await?;
        // The whole file is redacted first, since a range may start in the middle of a key.
        let text = pictures::redacted_without(&path, &original);
        match context.caller {
            Caller::Agent => self.numbered(context, &path, &text).map(ToolOutput::text),
            Caller::Client => self.verbatim(context, &path, &original, &text),
        }
    }
}

impl ReadFile {
    fn numbered(&self, context: &ToolContext, path: &RepoPath, text: &Text) -> Result<String> {
        let total = text.line_count();
        let first = self.start_line.unwrap_or(1).max(1);
        if total == 0 {
            return Ok(format!("{path} is empty."));
        }
        ensure!(first <= total, invalid(format!("{path} has only {total} lines")));
        let end = self.end_line.unwrap_or(total);
        ensure!(first <= end, invalid("end_line is before start_line"));

        let room = context.max_bytes.saturating_sub(FOOTER_BYTES);
        let mut output = String::new();
        let mut next = first;
        for row in listing::numbered(text, first - 1..end) {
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
        if text.is_garbled() {
            output += &format!("[it is not UTF-8; {}]", listing::GARBLED_NOTE);
        }
        Ok(output)
    }

    fn verbatim(
        &self,
        context: &ToolContext,
        path: &RepoPath,
        original: &Text,
        text: &Text,
    ) -> Result<ToolOutput> {
        let unsupported = |message: String| ToolError::new(ErrorCode::UnsupportedEncoding, message);
        let encoding = self.encoding.as_deref().unwrap_or("utf-8");
        let is_known = encoding.replace('-', "").eq_ignore_ascii_case("utf8");
        ensure!(is_known, unsupported(format!("only utf-8 is read, not `{encoding}`")));
        // A text with no bytes is one that git has converted to UTF-8.
        let is_utf8 = original.is_utf8() || original.bytes().is_none();
        ensure!(is_utf8, unsupported(format!("{path} is not UTF-8")));
        let total_bytes = original.encode().map_or(original.as_str().len(), |bytes| bytes.len());

        let total = text.line_count();
        let skipped = self.start_line.unwrap_or(1) - 1;
        let end = self.end_line.unwrap_or(total).min(total).max(skipped);
        let wanted = text.span(skipped..end);
        let max_bytes = self.max_bytes.unwrap_or(USUAL_MAX_BYTES);
        let cut = Truncation::of(context, &text.as_str()[wanted.clone()], max_bytes);
        let is_whole = cut.kept.len() == wanted.len();
        let last = if is_whole {
            end
        } else {
            text.lines_of(&(wanted.start..wanted.start + cut.kept.len())).end
        };
        let result = ReadFileResult {
            path,
            content: cut.kept,
            encoding: "utf-8",
            start_line: skipped + 1,
            end_line: last.min(total),
            total_lines: total,
            total_bytes,
            bytes_read: cut.kept.len(),
            next_start_line: (!is_whole && last < total).then_some(last + 1),
        };
        Ok(cut.output(result, Vec::new()))
    }
}
