use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::path::RepoPath;
use crate::base::policy::Access;
use crate::gate::{Output, Tool, ToolContext};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ListFiles {
    /// A folder; the root by default.
    path: RepoPath,
    /// Such as `*.py` or `src/**/test_*`.
    glob: Option<String>,
    // Accepted but not offered, since two ways to say one thing only make a model hesitate.
    #[schemars(skip)]
    patterns: Vec<String>,
    exclude_patterns: Vec<String>,
    /// Also list names that start with a dot.
    include_hidden: bool,
    max_results: Option<usize>,
}

const USUAL_MAX_RESULTS: usize = 300;

#[async_trait]
impl Tool for ListFiles {
    const NAME: &'static str = "list_files";
    const DESCRIPTION: &'static str = "Lists the files at any depth that git does not ignore.";

    async fn needs(&self, _: &ToolContext) -> Result<Vec<Access>> {
        Ok(vec![Access::Read(self.path.clone())])
    }

    async fn run(self, context: &ToolContext) -> Result<Output> {
        let globs = if self.patterns.is_empty() { self.glob.as_slice() } else { &self.patterns };
        let mut files =
            super::matching_files(context, &self.path, globs, &self.exclude_patterns).await?;
        let is_hidden = |name: &str| name.starts_with('.') || name.contains("/.");
        if !self.include_hidden
            && !globs.iter().any(|glob| is_hidden(glob.trim_start_matches("./")))
        {
            files.retain(|file| !file.below(&self.path).is_some_and(is_hidden));
        }
        let shown = self.max_results.unwrap_or(USUAL_MAX_RESULTS);
        let mut lines: Vec<_> = files.iter().take(shown).map(RepoPath::to_string).collect();
        if files.is_empty() {
            lines.push("No file matches.".to_owned());
        } else if files.len() > shown {
            lines.push(format!("[{} more; narrow the path or the glob]", files.len() - shown));
        }
        Ok(Output::text(lines.join("\n")))
    }
}
