//! The `read_sentry_issue` tool, which reads errors from Sentry.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::IncidentList;
use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use forge::Sentry;

/// The arguments of a call to `read_sentry_issue`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadSentryIssue {
    /// Its number, short id or address. Leave it out to list recent unresolved issues.
    id: Option<String>,
}

#[async_trait]
impl Tool for ReadSentryIssue {
    const NAME: &'static str = "read_sentry_issue";
    const DESCRIPTION: &'static str =
        "Reads a Sentry issue: the exception, stack, request and breadcrumbs of its latest event.";

    fn can_work(environment: &ToolEnvironment) -> bool {
        Sentry::find(&environment.settings).is_ok()
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let sentry = Sentry::find(&context.environment()?.settings)?;
        Ok(match self.id.filter(|id| !id.is_empty()) {
            Some(id) => super::one(&sentry.issue(&id).await?),
            None => super::several(IncidentList::Issues(sentry.unresolved().await?)),
        })
    }
}
