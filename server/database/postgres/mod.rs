//! The connection to PostgreSQL.
//!
//! It may go through a pooler such as PgBouncer, so it leaves no setting behind for the next
//! client. The `.sql` files beside this one read the schema.

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};
use sqlx::postgres::{PgConnectOptions, PgConnection, PgRow, PgTypeInfo, PgTypeKind};
use sqlx::{AssertSqlSafe, ConnectOptions, Executor, Postgres, Row, TypeInfo};

use crate::connection::{Connection, ConnectionPurpose, RowCount, Rows, fetch};
use crate::schema::Catalog;
use crate::statement::WriteStatement;
use crate::{refusal, values};

const ROWS_CHANGED: &str =
    "SELECT sum(n_tup_ins + n_tup_upd + n_tup_del)::bigint FROM pg_stat_xact_user_tables";
/// Counts the tables that we have locked whole. TRUNCATE and ALTER show only in their locks.
const WHOLE_TABLES: &str = "SELECT count(*) FROM pg_locks \
    WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode = 'AccessExclusiveLock'";
/// The foreign tables, and the tables that have one as a part.
const FOREIGN_TABLES: &str = "SELECT relname::text FROM pg_class WHERE relkind = 'f' OR oid IN \
    (SELECT inhparent FROM pg_inherits JOIN pg_foreign_table ON ftrelid = inhrelid)";

/// Connects and starts a transaction, with `limit` as the server's time limit.
pub async fn open(
    options: &PgConnectOptions,
    purpose: ConnectionPurpose,
    limit: Duration,
) -> Result<PgConnection> {
    let mut connection = options.connect().await?;
    let mode = if purpose == ConnectionPurpose::Read { "READ ONLY" } else { "" };
    // Behind a pooler, a setting that is not LOCAL would reach the application's own queries.
    let start = format!(
        "BEGIN {mode}; SET LOCAL statement_timeout = {}; \
         SET LOCAL standard_conforming_strings = on; SET LOCAL bytea_output = hex; \
         SET LOCAL extra_float_digits = 2",
        limit.as_millis()
    );
    Connection::run(&mut connection, &start).await?;
    Ok(connection)
}

#[async_trait]
impl Connection for PgConnection {
    async fn run(&mut self, sql: &str) -> Result<u64> {
        Ok(self.execute(AssertSqlSafe(sql)).await?.rows_affected())
    }

    async fn rows(&mut self, sql: &str, most: usize) -> Result<Rows> {
        fetch::<Postgres>(self, sql, most, decode).await
    }

    async fn commit(&mut self) -> Result<()> {
        // A pooler would hand our prepared statements, and so their names, to the next client.
        sqlx::Connection::clear_cached_statements(self).await?;
        Connection::run(self, "COMMIT").await.map(drop)
    }

    async fn catalog(&mut self) -> Result<Catalog> {
        let with_tables = |sql: &str| [include_str!("tables.sql"), sql].concat();
        Ok(Catalog {
            columns: self.all(&with_tables(include_str!("columns.sql"))).await?,
            indexes: self.all(&with_tables(include_str!("indexes.sql"))).await?,
            foreign_keys: self.all(&with_tables(include_str!("foreign_keys.sql"))).await?,
        })
    }

    async fn change(&mut self, write: &WriteStatement<'_>) -> Result<RowCount> {
        let foreign = self.all(FOREIGN_TABLES).await?;
        if let Some(name) = foreign.iter().map(|row| &row[0]).find(|name| write.names(name)) {
            return Err(refusal(format!("{name} is kept elsewhere, and may not roll back")));
        }
        // A pooler's connection may still hold the counts of its last user.
        let before = self.number(ROWS_CHANGED).await?.unwrap_or_default();
        let direct = self.execute(sqlx::query(AssertSqlSafe(write.sql))).await?.rows_affected();
        // Deferred triggers would otherwise run after the count.
        Connection::run(self, "SET CONSTRAINTS ALL IMMEDIATE").await?;
        if self.number(WHOLE_TABLES).await? > Some(0) {
            return Err(refusal(
                "a trigger emptied or altered a table, which has no count; it was rolled back",
            ));
        }
        let after = self.number(ROWS_CHANGED).await?;
        Ok(RowCount::new(direct, after.map(|after| after.saturating_sub(before))))
    }
}

fn decode(row: &PgRow, column: usize, kind: &PgTypeInfo) -> Result<Value> {
    let text: Option<&str> = row.try_get_unchecked(column)?;
    Ok(text.map_or(Value::Null, |text| value(text, kind)))
}

fn value(text: &str, kind: &PgTypeInfo) -> Value {
    match (kind.kind(), kind.name()) {
        (PgTypeKind::Domain(base), _) => value(text, base),
        // Boxes have commas inside them, and semicolons between them.
        (PgTypeKind::Array(element), _) if element.name() != "BOX" => {
            values::array(text, &|item| value(item, element)).unwrap_or_else(|| json!(text))
        }
        (_, "BOOL") => json!(text == "t"),
        (_, "INT2" | "INT4" | "INT8" | "OID") => values::integer(text),
        (_, "FLOAT4" | "FLOAT8") => values::float(text),
        (_, "JSON" | "JSONB") => values::document(text),
        (_, "BYTEA") => json!({"hex": text.trim_start_matches("\\x")}),
        _ => json!(text),
    }
}
