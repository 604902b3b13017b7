//! The connection to MySQL and MariaDB.
//!
//! Not every table there can roll back, so a change that could reach such a table is refused before
//! it runs. The `.sql` files beside this one read the schema.

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};
use sqlx::mysql::{MySqlConnectOptions, MySqlConnection, MySqlRow, MySqlTypeInfo};
use sqlx::{AssertSqlSafe, Column, ConnectOptions, Executor, MySql, Row, Type, TypeInfo};

use crate::connection::{Connection, ConnectionPurpose, RowCount, Rows, fetch};
use crate::schema::Catalog;
use crate::statement::{Verb, WriteStatement};
use crate::{refusal, values};

/// Each table with its engine, which a view lacks, whether it rolls back, and whether it is in our
/// database.
const TABLES: &str = "SELECT t.table_name, t.engine, coalesce(e.transactions, 'NO') = 'YES', \
    t.table_schema = DATABASE() FROM information_schema.tables t \
    LEFT JOIN information_schema.engines e ON e.engine = t.engine \
    WHERE t.table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')";
const TRIGGERS: &str = "SELECT event_object_table, event_manipulation \
    FROM information_schema.triggers WHERE trigger_schema = DATABASE()";
const FUNCTIONS: &str = "SELECT routine_name FROM information_schema.routines \
    WHERE routine_schema = DATABASE() AND routine_type = 'FUNCTION'";
const CASCADES: &str = "SELECT referenced_table_name, delete_rule, update_rule \
    FROM information_schema.referential_constraints WHERE unique_constraint_schema = DATABASE()";
/// The rows that our transaction has changed. The server shows a copy of this table, which is new
/// only if it shows this very query.
const ROWS_CHANGED: &str = "SELECT trx_rows_modified FROM information_schema.innodb_trx \
    WHERE trx_mysql_thread_id = CONNECTION_ID() AND trx_query LIKE 'SELECT trx_rows_modified%'";
/// That copy is renewed once nobody has read it for 100 ms.
const RENEWAL: Duration = Duration::from_millis(110);

/// Connects and starts a transaction, with `limit` as the server's time limit.
pub async fn open(
    options: &MySqlConnectOptions,
    purpose: ConnectionPurpose,
    limit: Duration,
) -> Result<MySqlConnection> {
    let mut connection = options.connect().await?;
    let version = connection.all("SELECT VERSION()").await?;
    let seconds = limit.as_secs();
    let milliseconds = limit.as_millis();
    let time_limit = if json!(version).to_string().contains("MariaDB") {
        format!("max_statement_time = {seconds}")
    } else {
        format!("max_execution_time = {milliseconds}")
    };
    let mode = if purpose == ConnectionPurpose::Read { "READ ONLY" } else { "" };
    // The server must find the end of a string where our parser does.
    let start = format!(
        "SET SESSION {time_limit}, innodb_lock_wait_timeout = {seconds}, \
         sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', ''); START TRANSACTION {mode}"
    );
    Connection::run(&mut connection, &start).await?;
    Ok(connection)
}

#[async_trait]
impl Connection for MySqlConnection {
    async fn run(&mut self, sql: &str) -> Result<u64> {
        Ok(self.execute(AssertSqlSafe(sql)).await?.rows_affected())
    }

    async fn rows(&mut self, sql: &str, most: usize) -> Result<Rows> {
        fetch::<MySql>(self, sql, most, decode).await
    }

    async fn catalog(&mut self) -> Result<Catalog> {
        Ok(Catalog {
            columns: self.all(include_str!("columns.sql")).await?,
            indexes: self.all(include_str!("indexes.sql")).await?,
            foreign_keys: self.all(include_str!("foreign_keys.sql")).await?,
        })
    }

    async fn change(&mut self, write: &WriteStatement<'_>) -> Result<RowCount> {
        if write.has_qualified_table {
            return Err(refusal("name tables without their database; only one may be changed"));
        }
        let tables = self.all(TABLES).await?;
        let own = tables.iter().filter(|row| row[3] == 1);
        // The parser takes the IGNORE of `UPDATE IGNORE t` for a table; any word may then be one.
        let is_understood = write.names_only(&own.clone().map(|row| &row[0]));
        let is_used =
            |table: &Value| write.names(table) || (!is_understood && write.mentions(table));
        if let Some(row) = own.clone().find(|row| row[2] == 0 && is_used(&row[0])) {
            return Err(refusal(match row[1].as_str() {
                Some(engine) => format!("{} uses {engine}, which cannot roll back", row[0]),
                None => format!("{} is a view, whose tables may not roll back", row[0]),
            }));
        }
        let is_fired = |row: &Vec<Value>| is_used(&row[0]) && row[1] == write.verb.name();
        let runs_code = self.all(TRIGGERS).await?.iter().any(is_fired)
            || self.all(FUNCTIONS).await?.iter().any(|row| write.mentions(&row[0]));
        if let Some(row) = tables.iter().find(|row| runs_code && row[2] == 0 && !row[1].is_null()) {
            let name = &row[0];
            return Err(refusal(format!(
                "it runs a trigger or a function that could change {name}, which cannot roll back"
            )));
        }
        let rule = if write.verb == Verb::Delete { 1 } else { 2 };
        let is_passed_on = |row: &Vec<Value>| {
            is_used(&row[0]) && row[rule] != "RESTRICT" && row[rule] != "NO ACTION"
        };
        let cascades =
            write.verb != Verb::Insert && self.all(CASCADES).await?.iter().any(is_passed_on);
        let direct = self.execute(sqlx::query(AssertSqlSafe(write.sql))).await?.rows_affected();
        let total = if runs_code || cascades { Some(rows_changed(self).await?) } else { None };
        Ok(RowCount::new(direct, total))
    }
}

async fn rows_changed(connection: &mut MySqlConnection) -> Result<u64> {
    for _ in 0..10 {
        let Ok(found) = connection.number(ROWS_CHANGED).await else { break };
        if let Some(rows) = found {
            return Ok(rows);
        }
        tokio::time::sleep(RENEWAL.mul_f64(1.0 + fastrand::f64())).await;
    }
    Err(refusal(
        "foreign keys or triggers may change further rows, and counting those takes the PROCESS \
         privilege; it was rolled back",
    ))
}

fn decode(row: &MySqlRow, column: usize, _: &MySqlTypeInfo) -> Result<Value> {
    let Some(bytes) = row.try_get_unchecked::<Option<&[u8]>, _>(column)? else {
        return Ok(Value::Null);
    };
    let kind = row.column(column).type_info();
    let text = String::from_utf8_lossy(bytes);
    Ok(match kind.name().trim_end_matches(" UNSIGNED") {
        _ if <str as Type<MySql>>::compatible(kind) => json!(text),
        "BOOLEAN" | "TINYINT" | "SMALLINT" | "MEDIUMINT" | "INT" | "BIGINT" | "YEAR" => {
            values::integer(&text)
        }
        "FLOAT" | "DOUBLE" => values::float(&text),
        "JSON" => values::document(&text),
        "DECIMAL" | "DATE" | "TIME" | "DATETIME" | "TIMESTAMP" | "SET" => json!(text),
        _ => values::bytes(bytes),
    })
}
