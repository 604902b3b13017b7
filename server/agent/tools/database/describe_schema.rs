//! The `describe_schema` tool, which describes the tables of the live database.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use database::Table;

/// Beyond this, a caller is better served by the names.
const MOST_BYTES: usize = 50_000;

/// The arguments of a call to `describe_schema`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DescribeSchema {
    /// Leave it out for all tables.
    table: Option<String>,
}

/// The tables of the database, or the one that was asked for.
#[derive(Serialize)]
struct DescribeSchemaResult<'a> {
    engine: &'static str,
    tables: Tables<'a>,
    truncated: bool,
    warnings: Vec<&'static str>,
}

/// The tables in full or, if that would be too long, by name.
#[derive(Serialize)]
#[serde(untagged)]
enum Tables<'a> {
    Described(&'a [Table]),
    Named(Vec<TableName<'a>>),
}

/// A table of which only the name is given.
#[derive(Serialize)]
struct TableName<'a> {
    name: &'a str,
}

#[async_trait]
impl Tool for DescribeSchema {
    const NAME: &'static str = "describe_schema";
    const DESCRIPTION: &'static str =
        "Gives tables, columns, types, indexes and foreign keys, from the live database.";

    fn can_work(environment: &ToolEnvironment) -> bool {
        super::is_set_up(environment)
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
            let tables =
                Tables::Named(names.iter().copied().map(|name| TableName { name }).collect());
            let result =
                DescribeSchemaResult { engine, tables, truncated: true, warnings: vec![warning] };
            return Ok(ToolOutput::new(format!("{warning}\n{}", names.join(", ")), json!(result)));
        }
        let text = if tables.is_empty() { "It has no tables." } else { &text };
        let tables = Tables::Described(tables);
        let result =
            DescribeSchemaResult { engine, tables, truncated: false, warnings: Vec::new() };
        Ok(ToolOutput::new(format!("{engine}\n\n{text}"), json!(result)))
    }
}
