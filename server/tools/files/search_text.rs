use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use grep_matcher::Matcher;
use grep_regex::RegexMatcherBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::path::RepoPath;
use crate::base::policy::Access;
use crate::base::secrets::Redacted;
use crate::base::text::clip;
use crate::gate::{Output, Tool, ToolContext};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchText {
    /// Literal text within one line, unless `regex` is true. Letter case is ignored by default.
    query: String,
    /// A folder or file; the root by default.
    #[serde(default)]
    path: RepoPath,
    #[serde(default)]
    regex: bool,
    #[serde(default)]
    case_sensitive: bool,
    /// Such as `*.py`.
    glob: Option<String>,
    #[serde(default)]
    #[schemars(skip)]
    include_globs: Vec<String>,
    #[serde(default)]
    exclude_globs: Vec<String>,
    /// Lines to show around each match, at most 5.
    #[serde(default)]
    context_lines: usize,
    max_results: Option<usize>,
}

const USUAL_MAX_RESULTS: usize = 50;
const PREVIEW_CHARACTERS: usize = 240;

#[async_trait]
impl Tool for SearchText {
    const NAME: &'static str = "search_text";
    const DESCRIPTION: &'static str =
        "Searches the files that git does not ignore. Gives `path:line: text` for each match.";

    async fn needs(&self, _: &ToolContext) -> Result<Vec<Access>> {
        Ok(vec![Access::Read(self.path.clone())])
    }

    async fn run(self, context: &ToolContext) -> Result<Output> {
        ensure!(!self.query.is_empty(), "the query is empty");
        let matcher = RegexMatcherBuilder::new()
            .fixed_strings(!self.regex)
            .case_insensitive(!self.case_sensitive)
            .multi_line(true)
            .crlf(true)
            .build(&self.query)
            .context("the query is not a valid one-line pattern")?;
        let globs = self.include_globs.iter().chain(&self.glob);
        let files = super::matching_files(context, &self.path, globs, &self.exclude_globs).await?;
        let in_bytes = matcher.clone();
        let may_match = move |bytes: &[u8]| {
            in_bytes.find(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)).ok()?
        };
        let hits = context.snapshot.scan(files, may_match).await?;
        let hits: Vec<_> = hits.into_iter().map(|(path, _)| path).collect();

        let (most, around) =
            (self.max_results.unwrap_or(USUAL_MAX_RESULTS), self.context_lines.min(5));
        let (mut output, mut found) = (String::new(), 0);
        for some_hits in hits.chunks(USUAL_MAX_RESULTS) {
            for (path, content) in some_hits.iter().zip(context.snapshot.read_all(some_hits).await?)
            {
                // Matching again in the redacted text keeps a search from spelling out a secret.
                let Some(text) = content.text().map(|text| Redacted::of(text).text) else {
                    continue;
                };
                let is_match =
                    |line: usize| matcher.is_match(text.line(line).as_bytes()) == Ok(true);
                let mut shown = 0;
                for line in (0..text.line_count()).filter(|&line| is_match(line)) {
                    if found == most || output.len() > context.max_bytes {
                        return Ok(Output::text(
                            output + "[there are more matches; narrow the search]",
                        ));
                    }
                    found += 1;
                    let end = (line + around + 1).min(text.line_count());
                    let start = line.saturating_sub(around).max(shown);
                    if around > 0 && found > 1 && (shown == 0 || start > shown) {
                        output += "--\n";
                    }
                    for near in start..end {
                        let mark = if is_match(near) { ':' } else { '-' };
                        let preview = clip(text.line(near), PREVIEW_CHARACTERS);
                        output += &format!("{path}{mark}{}{mark} {preview}\n", near + 1);
                    }
                    shown = end;
                }
            }
        }
        Ok(Output::text(if found == 0 { "No matches.".to_owned() } else { output }))
    }
}
