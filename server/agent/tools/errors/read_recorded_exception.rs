//! The `read_recorded_exception` tool, which reads errors from the application's database.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::IncidentList;
use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use crate::tools::database;
use ::database::ErrorLogTables;

/// The arguments of a call to `read_recorded_exception`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadRecordedException {
    /// The UUID of an exception, or of a job or request. Leave it out to list recent exceptions.
    id: Option<String>,
}

#[async_trait]
impl Tool for ReadRecordedException {
    const NAME: &'static str = "read_recorded_exception";
    const DESCRIPTION: &'static str = "Reads an exception that Telescope or Speculum recorded.";

    fn can_work(environment: &ToolEnvironment) -> bool {
        database::is_set_up(environment)
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let tables = ErrorLogTables::find(database::of(context)?).await?;
        Ok(match self.id.filter(|id| !id.is_empty()) {
            Some(id) => super::one(&tables.exception(&id).await?),
            None => super::several(IncidentList::Exceptions(tables.recent().await?)),
        })
    }
}
