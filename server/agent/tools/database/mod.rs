//! Tools for the application's database.

mod describe_schema;
mod describe_tables;
mod mutate_database;
mod query_database;

use anyhow::{Context, Result};

use crate::dispatch::{ToolContext, ToolEnvironment, ToolRegistry};
use database::Database;

pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry
        .with::<describe_schema::DescribeSchema>()
        .with::<describe_tables::DescribeTables>()
        .with::<query_database::QueryDatabase>()
        .with::<mutate_database::MutateDatabase>()
}

pub(super) fn is_set_up(desk: &ToolEnvironment) -> bool {
    desk.workspace.database.is_some()
}

pub(super) fn of(context: &ToolContext) -> Result<&Database> {
    let database = context.snapshot.workspace().database.as_ref();
    database.context("no database is named; set SECONDLOOK_DATABASE_URL")
}
