//! The connection to a SQLite file.
//!
//! There is no server to enforce a time limit, so a progress handler interrupts a slow statement.
//! The `.sql` files beside this one read the schema, one table at a time.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use serde_json::{Value, json};
use sqlx::sqlite::{SqliteConnectOptions, SqliteConnection, SqliteRow, SqliteTypeInfo};
use sqlx::{AssertSqlSafe, ConnectOptions, Executor, Row, Sqlite, TypeInfo, ValueRef};
use tokio::sync::Mutex;

use crate::connection::{Connection, ConnectionPurpose, RowCount, Rows, fetch};
use crate::schema::Catalog;
use crate::statement::{Verb, WriteStatement};
use crate::{refusal, values};

const TABLES: &str = r"SELECT name, type = 'view' FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name";
const REPLACING: &str = "SELECT tbl_name FROM sqlite_master
    WHERE sql LIKE '%ON%CONFLICT%REPLACE%' OR (type = 'trigger' AND sql LIKE '%REPLACE%INTO%')";
const STEPS_BETWEEN_CHECKS: i32 = 10_000;

/// An open SQLite database, with the time limit for each statement.
pub struct SqliteFile {
    connection: Mutex<SqliteConnection>,
    limit: Duration,
}

/// Opens a file that exists, and starts a transaction.
pub async fn open(path: &Path, purpose: ConnectionPurpose, limit: Duration) -> Result<SqliteFile> {
    ensure!(path.is_file(), "there is no such file");
    let options = SqliteConnectOptions::new().filename(path).busy_timeout(limit);
    let connection = options.read_only(purpose == ConnectionPurpose::Read).connect().await?;
    let mut file = SqliteFile { connection: Mutex::new(connection), limit };
    // Reading the schema shows whether this is a database at all.
    let start = match purpose {
        ConnectionPurpose::Read => {
            "PRAGMA query_only = ON; BEGIN; SELECT 1 FROM sqlite_master LIMIT 1"
        }
        ConnectionPurpose::Write => "BEGIN IMMEDIATE",
    };
    file.run(start).await?;
    Ok(file)
}

impl SqliteFile {
    /// The connection, with the time for one more statement.
    async fn with_new_deadline(&mut self) -> Result<&mut SqliteConnection> {
        let connection = self.connection.get_mut();
        let deadline = Instant::now() + self.limit;
        let goes_on = move || Instant::now() < deadline;
        connection.lock_handle().await?.set_progress_handler(STEPS_BETWEEN_CHECKS, goes_on);
        Ok(connection)
    }
}

#[async_trait]
impl Connection for SqliteFile {
    async fn run(&mut self, sql: &str) -> Result<u64> {
        Ok(self.with_new_deadline().await?.execute(AssertSqlSafe(sql)).await?.rows_affected())
    }

    async fn rows(&mut self, sql: &str, most: usize) -> Result<Rows> {
        fetch::<Sqlite>(self.with_new_deadline().await?, sql, most, decode).await
    }

    async fn catalog(&mut self) -> Result<Catalog> {
        let mut catalog = Catalog::default();
        for table in self.all(TABLES).await? {
            let name = table[0].as_str().unwrap_or_default().replace('\'', "''");
            let about = |sql: &str| {
                format!("WITH own AS (SELECT '{name}' AS name, {} AS is_view) {sql}", table[1])
            };
            // A broken view, or a table of an extension, must not hide the others.
            let Ok(columns) = self.all(&about(include_str!("columns.sql"))).await else { continue };
            catalog.columns.extend(columns);
            catalog.indexes.extend(self.all(&about(include_str!("indexes.sql"))).await?);
            catalog.foreign_keys.extend(self.all(&about(include_str!("foreign_keys.sql"))).await?);
        }
        Ok(catalog)
    }

    async fn change(&mut self, write: &WriteStatement<'_>) -> Result<RowCount> {
        let replacing = self.all(REPLACING).await?;
        if write.verb != Verb::Delete && replacing.iter().any(|row| write.names(&row[0])) {
            return Err(refusal(
                "the table replaces rows on a conflict, and those cannot be counted",
            ));
        }
        let direct = self.run(write.sql).await?;
        Ok(RowCount::new(direct, self.number("SELECT total_changes()").await?))
    }
}

/// A column's type binds nothing here, so each value has its own.
fn decode(row: &SqliteRow, column: usize, _: &SqliteTypeInfo) -> Result<Value> {
    let raw = row.try_get_raw(column)?;
    let bytes = || row.try_get_unchecked::<Vec<u8>, _>(column);
    Ok(match raw.type_info().name() {
        _ if raw.is_null() => Value::Null,
        "INTEGER" => values::integer(&row.try_get_unchecked::<i64, _>(column)?.to_string()),
        "REAL" => values::float(&row.try_get_unchecked::<f64, _>(column)?.to_string()),
        "BLOB" => values::bytes(&bytes()?),
        _ => json!(String::from_utf8_lossy(&bytes()?)),
    })
}
