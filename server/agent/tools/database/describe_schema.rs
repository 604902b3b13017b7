use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use database::Table;

/// Beyond this, a caller is better served by the names.
const MOST_BYTES: usize = 50_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DescribeSchema {
    /// Leave it out for all tables.
    table: Option<String>,
}

#[async_trait]
impl Tool for DescribeSchema {
    const NAME: &'static str = "describe_schema";
    const DESCRIPTION: &'static str =
        "Gives tables, columns, types, indexes and foreign keys, from the live database.";

    fn can_work(desk: &ToolEnvironment) -> bool {
        super::is_set_up(desk)
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let schema = super::of(context)?.schema().await?;
        let tables = match self.table.filter(|name| !name.trim().is_empty()) {
            Some(name) => std::slice::from_ref(schema.require(&name)?),
            None => &schema.tables,
        };
        let engine = schema.engine.name();
        let text = tables.iter().map(Table::describe).collect::<Vec<_>>().join("\n\n");
        if tables.len() > 1 && text.len() > MOST_BYTES.min(context.max_bytes) {
            let names: Vec<_> = tables.iter().map(|table| table.name.as_str()).collect();
            let warning = "There are too many tables to describe at once; name a `table`.";
            let tables: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
            return Ok(ToolOutput::new(
                format!("{warning}\n{}", names.join(", ")),
                json!({"engine": engine, "tables": tables, "truncated": true, "warnings": [warning]}),
            ));
        }
        let text = if tables.is_empty() { "It has no tables." } else { &text };
        Ok(ToolOutput::new(
            format!("{engine}\n\n{text}"),
            json!({"engine": engine, "tables": tables, "truncated": false, "warnings": []}),
        ))
    }
}
