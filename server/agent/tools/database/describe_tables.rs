//! The `describe_tables` tool, which joins the database's tables with the application's models.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use crate::tools::application::{can_start, inspect_now, inspection_needs, notes};
use base::outcome::describe;
use base::policy::{Access, Effect};
use toolchains::webapp::map::AppMap;

/// The arguments of a call to `describe_tables`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DescribeTables {
    /// A table or a model. Leave it out for an index of all.
    table: Option<String>,
}

/// One table with its model, or an index of all.
#[derive(Serialize)]
struct DescribeTablesResult {
    /// An object, whose shape [`AppMap`] decides.
    #[serde(flatten)]
    description: Value,
    warnings: Vec<String>,
}

#[async_trait]
impl Tool for DescribeTables {
    const NAME: &'static str = "describe_tables";
    const DESCRIPTION: &'static str =
        "Gives a table's columns with its model's associations, casts and validation.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(environment: &ToolEnvironment) -> bool {
        can_start(environment)
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        inspection_needs(context).await
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let schema = async { super::of(context)?.schema().await };
        let (structure, schema) = tokio::join!(inspect_now(context), schema);
        let structure = structure?;
        let mut warnings = structure.warnings.clone();
        warnings.extend(
            schema.as_ref().err().map(|error| format!("There are no columns: {}", describe(error))),
        );
        let map = AppMap { schema: schema.ok().map(Arc::new), structure: Some(structure) };
        let (text, description) = match self.table.filter(|name| !name.trim().is_empty()) {
            Some(name) => map.detail(&name)?,
            None => (map.index(), map.to_json()),
        };
        let text = text + &notes(&warnings);
        Ok(ToolOutput::new(text, json!(DescribeTablesResult { description, warnings })))
    }
}
