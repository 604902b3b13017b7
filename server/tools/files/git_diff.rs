use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::path::{Globs, RepoPath};
use crate::base::policy::Access;
use crate::gate::{Output, Tool, ToolContext};
use crate::workspace::{Change, SkipReason, Skipped, listing};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GitDiff {
    /// A file or folder; everything by default.
    path: Option<RepoPath>,
    #[schemars(skip)]
    paths: Vec<RepoPath>,
    /// At most 20.
    context_lines: Option<usize>,
}

#[async_trait]
impl Tool for GitDiff {
    const NAME: &'static str = "git_diff";
    const DESCRIPTION: &'static str = "Shows what the author's change added (+) and removed (-).";

    async fn needs(&self, _: &ToolContext) -> Result<Vec<Access>> {
        Ok(self.paths.iter().chain(&self.path).cloned().map(Access::Read).collect())
    }

    async fn run(mut self, context: &ToolContext) -> Result<Output> {
        self.paths.extend(self.path);
        let snapshot = context.snapshot.clone();
        let change = Change::since(&context.old, snapshot, &self.paths, &Globs::default()).await?;
        let distance = self.context_lines.unwrap_or(3).min(20);
        let mut output = String::new();
        for file in &change.files {
            let rows = listing::rows(file, &listing::surroundings(file, distance));
            output += &listing::render(&listing::heading(file), &rows);
            if output.len() > context.max_bytes {
                break;
            }
        }
        let is_news = |skipped: &&Skipped| {
            skipped.reason != SkipReason::Protected
                && !skipped.path.as_str().starts_with(".secondlook/")
        };
        for skipped in change.skipped.iter().filter(is_news) {
            output += &format!("Not shown: {skipped}\n");
        }
        Ok(Output::text(if output.is_empty() {
            "Nothing changed there.".to_owned()
        } else {
            output
        }))
    }
}
