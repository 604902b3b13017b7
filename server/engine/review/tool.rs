//! `review_changes`, with which another agent has its work reviewed.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Grouping, ReviewRequest};
use crate::session::{OpenBuffers, Session};
use agent::dispatch::{PreparedCall, ToolContext, ToolOutput, ToolRegistry, schema_for};
use base::config::Overrides;
use base::outcome::describe;
use base::path::RepoPath;
use base::policy::{Access, Effect};
use base::tool_error::{ErrorCode, ToolError};
use llm::ToolSpec;
use repo::Scope;
use repo::git::Repository;

/// The tool's name.
pub const REVIEW_CHANGES: &str = "review_changes";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReviewToolArguments {
    /// `uncommitted` (the default), `staged`, `branch`, `commit` or `against`.
    scope: Option<String>,
    /// The revision, for the last three.
    #[serde(rename = "ref")]
    revision: Option<String>,
    /// Only these files and folders.
    #[serde(default)]
    paths: Vec<String>,
    /// What to look at most closely.
    focus: Option<String>,
    /// What the change was asked to do, to compare it with.
    intent: Option<String>,
    /// Run only the checks that need no model.
    #[serde(default)]
    no_model: bool,
    /// Try to show each finding with a test. It needs a trusted repository.
    #[serde(default)]
    prove: bool,
}

/// One call of `review_changes`, with the overrides of the settings that it runs under.
struct ReviewChanges(ReviewToolArguments, Overrides);

/// Adds `review_changes` to the registry. Agents whose edits are pending do not get it, since a
/// review would not see those.
pub fn add(registry: ToolRegistry, overrides: Overrides) -> ToolRegistry {
    let spec = ToolSpec {
        name: REVIEW_CHANGES,
        description: "Reviews a change for faults, and gives the findings and a verdict.",
        parameters: schema_for::<ReviewToolArguments>(),
    };
    registry
        .with_dynamic(spec, Effect::Reads, move |arguments| {
            Ok(Box::new(ReviewChanges(serde_json::from_value(arguments)?, overrides.clone())))
        })
        .last_only_for_clients()
}

#[async_trait]
impl PreparedCall for ReviewChanges {
    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        self.0.paths.iter().map(|path| context.path(path).map(Access::Read)).collect()
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput> {
        let Self(
            ReviewToolArguments { scope, revision, paths, focus, intent, no_model, prove },
            overrides,
        ) = *self;
        let tool_error = |code, error| ToolError::new(code, describe(&error));
        let scope = Scope::named(scope.as_deref().unwrap_or("uncommitted"), revision);
        let scope = scope.map_err(|error| tool_error(ErrorCode::InvalidArgument, error))?;
        let workspace = &context.snapshot.workspace().repository.root;
        let repository = Repository::discover(workspace)
            .await
            .map_err(|error| tool_error(ErrorCode::GitError, error))?;
        // The workspace may be one folder of its repository.
        let paths = if paths.is_empty() {
            vec![RepoPath::default()]
        } else {
            paths.iter().map(|path| context.path(path)).collect::<Result<_>>()?
        };
        let paths =
            paths.iter().map(|path| RepoPath::within(&repository.root, &path.under(workspace)));
        let mut paths: Vec<_> = paths.collect::<Result<_, _>>()?;
        paths.retain(|path| *path != RepoPath::default());

        let session = Session::new(repository, overrides, OpenBuffers::default());
        let request = ReviewRequest {
            scope: Some(scope),
            paths,
            focus,
            intent: intent.filter(|text| !text.trim().is_empty()),
            checks_only: no_model,
            prove,
            ..ReviewRequest::default()
        };
        // A client takes this tool for one that only reads, so only trusted analyzers and tests run.
        let report = super::run(&session, &context.job.unattended(), &request).await;
        if let Err(error) = session.findings.save(&report) {
            tracing::warn!("`fix` and editors will not know these findings: {error:#}");
        }
        let document = report.to_json();
        if let Some(error) = report.failure {
            return Err(tool_error(ErrorCode::ReviewUnfinished, error).with(document).into());
        }
        let mut grouping = Grouping::default();
        let shown: Vec<_> =
            report.findings.iter().filter(|finding| grouping.admits(finding)).collect();
        let findings = shown.into_iter().map(|finding| {
            format!(
                "{} at {}: {}\n{}\n",
                finding.severity.name(),
                finding.site.location(),
                finding.title,
                finding.explanation() + &finding.proof_paragraph()
            )
        });
        let groups = grouping.groups().map(|group| {
            let places: Vec<_> = group.rest.iter().map(|finding| finding.site.location()).collect();
            format!("{}\nAt {}\n", group.heading(), places.join(", "))
        });
        let text = [report.text() + "\n"].into_iter().chain(findings).chain(groups);
        Ok(ToolOutput::new(text.collect::<String>(), document))
    }
}
