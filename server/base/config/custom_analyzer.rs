//! An analyzer that settings describe.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::path::Globs;

// One entry of `analyzers.custom`.
/// An unknown field is an error, since a misspelt one would change what runs.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CustomAnalyzer {
    pub name: String,
    /// A program and its arguments, which no shell sees.
    pub command: Vec<String>,
    pub format: ReportFormat,
    /// Globs of the files whose change makes it run.
    pub files: Vec<String>,
}

/// The format of a custom analyzer's report.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
pub enum ReportFormat {
    Sarif,
    Checkstyle,
    Lines,
}

impl CustomAnalyzer {
    /// The argument that stands for the changed files.
    pub const FILES: &str = "{files}";

    /// Fails if the name, the command or the globs cannot be used.
    pub(super) fn check(&self) -> Result<()> {
        let Self { name, command, files, .. } = self;
        ensure!(
            !name.is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)),
            "the name `{name}` must be letters, digits, `-`, `_` and `.`"
        );
        ensure!(
            command.first().is_some_and(|program| !program.is_empty() && program != Self::FILES),
            "the `command` of {name} must start with a program"
        );
        ensure!(
            command.iter().all(|word| word == Self::FILES || !word.contains(Self::FILES)),
            "in the `command` of {name}, {} must be an argument of its own",
            Self::FILES
        );
        ensure!(!Globs::new(files)?.is_empty(), "the `files` of {name} must have a glob");
        Ok(())
    }
}
