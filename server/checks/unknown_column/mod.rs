//! Finds changed SQL that names a column which the database lacks.
//!
//! Start at [`check`]. `queries.rs` finds the SQL in a file and compares it with the schema. A
//! column is not reported if the file's old text already named it, or if `migrations.rs` finds
//! that the same change adds it.

mod migrations;
mod queries;

use std::collections::HashSet;

use anyhow::Result;
use tokio::task::spawn_blocking;

use self::migrations::Migrations;
use self::queries::SqlQuery;
use crate::{CheckResult, is_test_data};
use base::finding::{Edit, Finding, Severity, Source, Span};
use database::{Database, Schema, Table, UnknownColumn};
use repo::{Change, FileChange};

const NAME: &str = "unknown-column";

/// Finds the unknown columns in the SQL that a change touches. The database is asked only if there
/// is such SQL. If it cannot be, nothing is found.
pub async fn check(change: &Change, database: Option<&Database>) -> Result<Vec<Finding>> {
    let workspace = change.new.workspace();
    let is_on = workspace.disabled_checks.allows_somewhere(&Source::Check(NAME.to_owned()));
    let Some(database) = database.filter(|_| is_on) else {
        return Ok(Vec::new());
    };
    let files = change.files.clone();
    let with_queries = move || {
        // A migration's own SQL is written for the schema as it is at that step.
        let files = files
            .into_iter()
            .filter(|file| !is_test_data(&file.path) && !migrations::is_migration(&file.path));
        let found = files.map(|file| (changed_queries(&file), file));
        found.filter(|(queries, _)| !queries.is_empty()).collect::<Vec<_>>()
    };
    let found = spawn_blocking(with_queries).await?;
    if found.is_empty() {
        return Ok(Vec::new());
    }
    let Ok(schema) = database.recent_schema().await else { return Ok(Vec::new()) };
    let files = change.with_generated_files();
    let find = move || {
        let migrations = Migrations::among(&files, &schema);
        found
            .iter()
            .flat_map(|(queries, file)| findings(file, queries, &schema, &migrations))
            .collect()
    };
    Ok(spawn_blocking(find).await?)
}

fn changed_queries(file: &FileChange) -> Vec<SqlQuery> {
    let Some(text) = &file.new else { return Vec::new() };
    let mut queries = queries::of(&file.path, text);
    queries.retain(|query| {
        let lines = text.lines_of(&query.literal.range);
        file.hunks.iter().any(|hunk| hunk.new.start < lines.end && hunk.new.end > lines.start)
    });
    queries
}

fn findings(
    file: &FileChange,
    queries: &[SqlQuery],
    schema: &Schema,
    migrations: &Migrations,
) -> Vec<Finding> {
    let Some(text) = &file.new else { return Vec::new() };
    let identity =
        |column: &UnknownColumn<'_>| (table_names(&column.tables), column.name.to_lowercase());
    let old = file.old.iter().flat_map(|old| queries::of(&file.path, old));
    let known: HashSet<_> = old
        .flat_map(|query| query.unknown_columns(schema))
        .map(|(column, _)| identity(&column))
        .collect();
    let mut findings = Vec::new();
    for query in queries {
        let mut named = HashSet::new();
        for (column, range) in query.unknown_columns(schema) {
            let is_provided = |table: &&Table| {
                migrations.adds(table, &column.name) || migrations::creates(text.as_str(), table)
            };
            if !known.contains(&identity(&column))
                && !column.tables.iter().any(is_provided)
                && named.insert(identity(&column))
            {
                let site = Span { path: file.path.clone(), text: text.clone(), range };
                findings
                    .push(check_result(&column, site).into_finding(&file.path, text, NAME, "bug"));
            }
        }
    }
    findings
}

fn check_result(column: &UnknownColumn<'_>, site: Span) -> CheckResult {
    let name = &column.name;
    let tables = table_names(&column.tables);
    let meant = column.meant();
    let advice = match meant {
        Some(meant) => format!("Did you mean `{meant}`?"),
        None => "If an earlier migration does, run it.".to_owned(),
    };
    CheckResult {
        range: site.range.clone(),
        severity: Severity::Warning,
        title: format!("There is no column `{name}` in {tables}"),
        message: format!(
            "The database lacks it, and no migration in this change adds it. {advice}"
        ),
        fix: meant.map(|name| Edit { site, replacement: name.to_owned() }).into_iter().collect(),
    }
}

fn table_names(tables: &[&Table]) -> String {
    tables.iter().map(|table| format!("`{}`", table.name)).collect::<Vec<_>>().join(" or ")
}
