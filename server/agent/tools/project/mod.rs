//! Tools that run a project's own tests, analyzers and formatters.
//!
//! `toolchains` plans the commands and reads their output. Each tool plans twice: once to declare
//! what it will run, and again to run it.

mod run_analysis;
mod run_formatter;
mod run_tests;

use anyhow::{Result, bail};

pub(super) use self::run_analysis::RunAnalysis;
pub(super) use self::run_formatter::RunFormatter;
pub(super) use self::run_tests::RunTests;
pub use self::run_tests::run_plan;
use crate::dispatch::{ToolContext, ToolRegistry};
use base::path::{Globs, RepoPath};
use base::tool_error::{ErrorCode, ToolError};
use repo::{Change, Content};

/// Registers the tools that test, analyze and format.
pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry.with::<RunTests>().with::<RunAnalysis>().with::<RunFormatter>()
}

/// The files at `path` or, with none, those that the current work has changed.
async fn chosen_files(context: &ToolContext, path: Option<&str>) -> Result<Vec<RepoPath>> {
    let Some(path) = path else {
        if context.base_commit.is_empty() {
            bail!(ToolError::new(
                ErrorCode::InvalidArgument,
                "give a `path`; outside a repository no file counts as changed"
            ));
        }
        let change =
            Change::since(&context.base_commit, context.snapshot.clone(), &[], &Globs::default())
                .await?;
        return Ok(change
            .files
            .into_iter()
            .filter(|file| file.new.is_some())
            .map(|file| file.path)
            .collect());
    };
    let path = context.target(&context.path(path)?)?;
    match context.snapshot.read(&path).await? {
        Content::Folder => Ok(context
            .snapshot
            .files()
            .await?
            .into_iter()
            .filter(|file| file.below(&path).is_some())
            .collect()),
        Content::Missing => {
            bail!(ToolError::new(ErrorCode::NotFound, format!("{path} does not exist")))
        }
        other => other.into_text(&path).map(|_| vec![path]),
    }
}
