//! Tools for the application's database.
//!
//! Three of them only read. `mutate_database` runs its change before its question, while it
//! declares its needs, since only then is the number of rows known. The open transaction is part of
//! the call, so any refusal drops it and rolls back.

mod describe_schema;
mod describe_tables;
mod mutate_database;
mod query_database;

use anyhow::{Context, Result};

use crate::dispatch::{ToolContext, ToolEnvironment, ToolRegistry};
use database::Database;

/// Registers the database tools.
pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry
        .with::<describe_schema::DescribeSchema>()
        .with::<describe_tables::DescribeTables>()
        .with::<query_database::QueryDatabase>()
        .with::<mutate_database::MutateDatabase>()
}

/// Whether a database is configured.
pub(super) fn is_set_up(environment: &ToolEnvironment) -> bool {
    environment.config.database.is_some()
}

/// The configured database, or an error that says how to name one.
pub(super) fn of(context: &ToolContext) -> Result<&Database> {
    let database = context.config.database.as_ref();
    database.context("no database is named; set SECONDLOOK_DATABASE_URL")
}
