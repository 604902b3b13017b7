use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use crate::tools::application::{can_start, fresh_survey, notes, survey_needs};
use base::outcome::describe;
use base::policy::{Access, Effect};
use toolchains::webapp::map::AppMap;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DescribeTables {
    /// A table or a model. Leave it out for an index of all.
    table: Option<String>,
}

#[async_trait]
impl Tool for DescribeTables {
    const NAME: &'static str = "describe_tables";
    const DESCRIPTION: &'static str =
        "Gives a table's columns with its model's associations, casts and validation.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(desk: &ToolEnvironment) -> bool {
        can_start(desk)
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        survey_needs(context).await
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let schema = async { super::of(context)?.schema().await };
        let (survey, schema) = tokio::join!(fresh_survey(context), schema);
        let survey = survey?;
        let mut warnings = survey.warnings.clone();
        warnings.extend(
            schema.as_ref().err().map(|it| format!("There are no columns: {}", describe(it))),
        );
        let map = AppMap { schema: schema.ok().map(Arc::new), survey: Some(survey) };
        let (text, mut data) = match self.table.filter(|name| !name.trim().is_empty()) {
            Some(name) => map.detail(&name)?,
            None => (map.index(), map.to_json()),
        };
        let text = text + &notes(&warnings);
        data["warnings"] = json!(warnings);
        Ok(ToolOutput::new(text, data))
    }
}
