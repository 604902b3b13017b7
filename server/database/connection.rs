//! What each engine must be able to do.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use serde::Serialize;
use serde_json::Value;
use sqlx::{AssertSqlSafe, Column as _, Executor, SqlSafeStr, Statement as _, TypeInfo};

use crate::address::DatabaseAddress;
use crate::schema::Catalog;
use crate::statement::WriteStatement;
use crate::{mysql, postgres, sqlite};
use base::text::count;

/// An open connection to any of the engines. It is inside a transaction, with a time limit, from
/// the start.
#[async_trait]
pub trait Connection: Send + Sync {
    /// Runs SQL of our own, unchecked, and gives the number of rows that it changed.
    async fn run(&mut self, sql: &str) -> Result<u64>;

    /// Runs a query and gives at most `most` rows.
    async fn rows(&mut self, sql: &str, most: usize) -> Result<Rows>;

    /// Reads the rows that describe the schema.
    async fn catalog(&mut self) -> Result<Catalog>;

    /// Runs a write and counts its rows. It refuses, before it runs, what could not be rolled back.
    async fn change(&mut self, write: &WriteStatement<'_>) -> Result<RowCount>;

    /// Commits the transaction.
    async fn commit(&mut self) -> Result<()> {
        self.run("COMMIT").await.map(drop)
    }

    /// Runs a query and gives all its rows.
    async fn all(&mut self, sql: &str) -> Result<Vec<Vec<Value>>> {
        Ok(self.rows(sql, usize::MAX).await?.values)
    }

    /// Runs a query and gives its first value, if that is a whole number and not negative.
    async fn number(&mut self, sql: &str) -> Result<Option<u64>> {
        Ok(self.all(sql).await?.first().and_then(|row| row.first()?.as_u64()))
    }
}

/// What a connection is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConnectionPurpose {
    /// Queries, in a read-only transaction.
    Read,
    /// A change.
    Write,
}

/// The result of a query.
pub struct Rows {
    /// The name and type of each column.
    pub columns: Vec<ColumnHeading>,
    /// Each row's values, in the order of the columns.
    pub values: Vec<Vec<Value>>,
    /// Whether rows were left out because of the limit.
    pub has_more: bool,
}

/// One column of a query's result.
#[derive(Serialize)]
pub struct ColumnHeading {
    /// The column's name.
    pub name: String,
    /// The name of its type, in lower case.
    #[serde(rename = "type")]
    pub kind: String,
}

/// How many rows a statement changed.
#[derive(Clone, Copy)]
pub struct RowCount {
    /// The rows that the statement itself matched.
    pub direct: u64,
    /// Those rows, and those that foreign keys and triggers changed.
    pub total: u64,
}

/// Connects and starts a transaction, in which each statement may take up to `limit`.
pub async fn open(
    address: &DatabaseAddress,
    purpose: ConnectionPurpose,
    limit: Duration,
) -> Result<Box<dyn Connection>> {
    Ok(match address {
        DatabaseAddress::Sqlite(path) => Box::new(sqlite::open(path, purpose, limit).await?),
        DatabaseAddress::Postgres(options, _) => {
            Box::new(postgres::open(options, purpose, limit).await?)
        }
        DatabaseAddress::Mysql(options) => Box::new(mysql::open(options, purpose, limit).await?),
    })
}

/// Runs a query on any engine, and turns at most `most` rows into JSON with `decode`. The server
/// prepares the statement first, and so refuses a second one that our parser overlooked. It is then
/// sent as text, for which servers write each value as their own clients show it.
pub async fn fetch<D: sqlx::Database>(
    connection: &mut D::Connection,
    sql: &str,
    most: usize,
    decode: fn(&D::Row, usize, &D::TypeInfo) -> Result<Value>,
) -> Result<Rows>
where
    for<'c> &'c mut D::Connection: Executor<'c, Database = D>,
{
    let statement = connection.prepare(AssertSqlSafe(sql).into_sql_str()).await?;
    let stream = connection.fetch(AssertSqlSafe(sql)).take(most.saturating_add(1));
    let found: Vec<D::Row> = stream.try_collect().await?;
    // Some statements, such as EXPLAIN, tell their columns only when they run.
    let columns = match (statement.columns(), found.first().map(sqlx::Row::columns)) {
        (prepared, Some(given)) if given.len() != prepared.len() => given,
        (prepared, _) => prepared,
    };
    let values = |row: &D::Row| -> Result<Vec<Value>> {
        columns.iter().enumerate().map(|(at, column)| decode(row, at, column.type_info())).collect()
    };
    let heading = |column: &D::Column| ColumnHeading {
        name: column.name().to_owned(),
        kind: column.type_info().name().to_lowercase(),
    };
    Ok(Rows {
        columns: columns.iter().map(heading).collect(),
        values: found.iter().take(most).map(values).collect::<Result<_>>()?,
        has_more: found.len() > most,
    })
}

impl RowCount {
    /// Makes a count. A `total` that is unknown or too low is taken to be `direct`.
    pub(crate) fn new(direct: u64, total: Option<u64>) -> Self {
        Self { direct, total: total.unwrap_or_default().max(direct) }
    }
}

impl fmt::Display for RowCount {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", count(usize::try_from(self.total).unwrap_or(usize::MAX), "row"))?;
        match self.total - self.direct {
            0 => Ok(()),
            more => write!(out, " ({more} through foreign keys or triggers)"),
        }
    }
}
