//! Reads and changes the application's database: SQLite, PostgreSQL or MySQL.
//!
//! Start with [`Database`]. It gives the [`Schema`], runs read-only queries, and runs small
//! changes. Each use has a connection of its own, and dropping that rolls back. `statement.rs`
//! parses a statement before it is sent, and each engine's folder implements the trait in
//! `connection.rs`.
//!
//! A change runs before anyone is asked about it, since only then is its [`RowCount`] known. It
//! waits in an [`OpenTransaction`], so any refusal drops that and rolls back.
//!
//! [`unknown_columns`] checks SQL against a schema, and [`ErrorLogTables`] reads the exceptions
//! that an application recorded. Columns always come from the database, never from a framework.
//! This crate knows nothing of tools or permissions: asking before a commit is the caller's job.

mod address;
mod columns;
mod connection;
mod error_log;
mod mysql;
mod postgres;
mod schema;
mod sqlite;
mod statement;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::Mutex;

use self::address::DatabaseAddress;
pub use self::address::Engine;
pub use self::columns::{UnknownColumn, unknown_columns};
use self::connection::{Connection, ConnectionPurpose};
pub use self::connection::{RowCount, Rows};
pub use self::error_log::ErrorLogTables;
pub use self::schema::{Schema, Table};
pub use self::statement::statement_ranges;
use self::statement::{WriteStatement, check_read};
use base::config::Settings;
use base::tool_error::{ErrorCode, ToolError};

/// The most rows that one query gives, and that one statement may change.
pub const MOST_ROWS: usize = 100;

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// How much longer we wait than the server's own time limit. That comes first, so that the server
/// stops working too.
const GRACE: Duration = Duration::from_secs(2);
const SCHEMA_LIFE: Duration = Duration::from_secs(30);

/// The database that the settings name. It keeps no connection open.
pub struct Database {
    url: String,
    root: PathBuf,
    limit: Duration,
    recent: Mutex<Option<Reading>>,
}

/// When the schema was last read, and the result.
type Reading = (Instant, Result<Arc<Schema>, ToolError>);

/// A statement that has run, in a transaction that is still open.
pub struct OpenTransaction {
    /// How many rows it changed.
    pub count: RowCount,
    connection: Box<dyn Connection>,
}

impl Database {
    /// The database of the settings, if they name one. Sends nothing. A bad URL fails each use, and
    /// so cannot stop a review.
    pub fn find(root: &Path, settings: &Settings) -> Option<Self> {
        let url = settings.database.url.clone()?;
        address::remember_password(&url);
        let limit = Duration::from_secs(settings.limits.query_seconds.min(86_400));
        Some(Self { url, root: root.to_owned(), limit, recent: Mutex::default() })
    }

    /// A description of the database for messages, with no credential.
    pub fn name(&self) -> Result<String> {
        Ok(self.address()?.to_string())
    }

    /// The engine that the URL names.
    pub fn engine(&self) -> Result<Engine> {
        Ok(self.address()?.engine())
    }

    /// Whether it is a file, a socket or a loopback address. False for a bad URL.
    pub fn is_on_this_machine(&self) -> bool {
        self.address().is_ok_and(|address| address.is_local())
    }

    /// Reads the schema anew.
    pub async fn schema(&self) -> Result<Schema> {
        let mut connection = self.connect(ConnectionPurpose::Read).await?;
        Ok(Schema::of(self.engine()?, &self.timed(connection.catalog()).await?))
    }

    /// The schema, or the failure to read it, cached for a short time. It is for checks, which run
    /// too often to ask each time.
    pub async fn recent_schema(&self) -> Result<Arc<Schema>, ToolError> {
        let mut recent = self.recent.lock().await;
        if let Some((_, result)) = recent.as_ref().filter(|(at, _)| at.elapsed() < SCHEMA_LIFE) {
            return result.clone();
        }
        let result = self.schema().await.map(Arc::new).map_err(|error| ToolError::of(&error));
        *recent = Some((Instant::now(), result.clone()));
        result
    }

    /// Why [`Self::recent_schema`] last gave nothing.
    pub async fn recent_failure(&self) -> Option<ToolError> {
        self.recent.lock().await.as_ref()?.1.clone().err()
    }

    /// Runs one SELECT, or EXPLAIN of one, and gives at most [`MOST_ROWS`] rows. The parser and the
    /// server's read-only transaction each refuse a write.
    pub async fn query(&self, sql: &str) -> Result<Rows> {
        let sql = check_read(self.engine()?, sql)?;
        let mut connection = self.connect(ConnectionPurpose::Read).await?;
        self.timed(connection.rows(sql, MOST_ROWS)).await
    }

    /// Runs one INSERT, UPDATE or DELETE and leaves it uncommitted. One that changes more than
    /// [`MOST_ROWS`] rows is rolled back and refused.
    pub async fn change(&self, sql: &str) -> Result<OpenTransaction> {
        let write = WriteStatement::parse(self.engine()?, sql)?;
        let mut connection = self.connect(ConnectionPurpose::Write).await?;
        let count = self.timed(connection.change(&write)).await?;
        if count.total > MOST_ROWS as u64 {
            self.timed(connection.run("ROLLBACK")).await?;
            let message =
                format!("it would change {count}, and the most is {MOST_ROWS}; it was rolled back");
            return Err(refusal(message));
        }
        Ok(OpenTransaction { count, connection })
    }

    /// Commits a change that [`Self::change`] made.
    pub async fn commit(&self, mut change: OpenTransaction) -> Result<()> {
        let committed = self.timed(change.connection.commit()).await;
        committed.context("the commit was not confirmed, so look before you try again")?;
        Ok(())
    }

    fn address(&self) -> Result<DatabaseAddress> {
        DatabaseAddress::parse(&self.url, &self.root).map_err(|error| {
            failure(format!("mend `database.url` (SECONDLOOK_DATABASE_URL): {error}"))
        })
    }

    async fn connect(&self, purpose: ConnectionPurpose) -> Result<Box<dyn Connection>> {
        let address = self.address()?;
        let opening = Box::pin(connection::open(&address, purpose, self.limit));
        let cause = match tokio::time::timeout(CONNECT_LIMIT, opening).await {
            Ok(Ok(connection)) => return Ok(connection),
            Ok(Err(error)) => cause(&error),
            Err(_) => format!("no answer in {} s", CONNECT_LIMIT.as_secs()),
        };
        Err(failure(format!("cannot reach {address}: {cause}")))
    }

    async fn timed<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let started = Instant::now();
        match tokio::time::timeout(self.limit + GRACE, work).await {
            Ok(Err(error)) if error.is::<ToolError>() => Err(error),
            Ok(Err(error)) if started.elapsed() < self.limit => Err(failure(cause(&error))),
            // MySQL answers an interrupted function with a value, and no error.
            Ok(Ok(result)) if started.elapsed() < self.limit => Ok(result),
            _ => Err(failure(format!(
                "the statement took over {} s; narrow it, or raise `limits.query_seconds`",
                self.limit.as_secs()
            ))),
        }
    }
}

fn cause(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(sqlx::Error::Database(reported)) => reported.message().to_owned(),
        _ => error.root_cause().to_string(),
    }
}

fn failure(message: String) -> anyhow::Error {
    ToolError::new(ErrorCode::ServiceError, message).into()
}

fn refusal(reason: impl std::fmt::Display) -> anyhow::Error {
    ToolError::new(ErrorCode::Blocked, format!("refused: {reason}")).into()
}
