//! The `mutate_database` tool, which commits a change to a local database once a person agrees.

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::{Access, Effect};
use base::secrets::PLACEHOLDER;
use base::tool_error::{ErrorCode, ToolError};
use database::OpenTransaction;
use toolchains::webapp::environment::AppEnvironment;

/// The arguments of a call to `mutate_database`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MutateDatabase {
    /// One INSERT, or one UPDATE or DELETE with a WHERE.
    sql: String,
    /// It stays open during the question, so that the rows that were counted are those committed.
    #[serde(skip)]
    change: Mutex<Option<OpenTransaction>>,
}

/// Whether the change was committed, and how many rows it touched.
#[derive(Serialize)]
struct MutateDatabaseResult {
    committed: bool,
    /// The rows that the statement changed itself.
    rows_affected: u64,
    /// Those, and the rows that foreign keys and triggers changed.
    rows_changed_in_all: u64,
}

#[async_trait]
impl Tool for MutateDatabase {
    const NAME: &'static str = "mutate_database";
    const DESCRIPTION: &'static str =
        "Changes up to 100 rows of the local database, once a person has confirmed their number.";
    const EFFECT: Effect = Effect::Runs;

    /// Work in a draft view is only a proposal, and a commit cannot be taken back with it.
    fn can_work(environment: &ToolEnvironment) -> bool {
        environment.settings.database.mutations && !environment.is_draft() && is_local(environment)
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        let refuse = |reason: &str| {
            Err(ToolError::new(ErrorCode::Blocked, format!("refused: {reason}")).into())
        };
        // A server outlives the files that it was started with.
        if !is_local(context.environment()?) {
            return refuse("the environment is no longer a local one");
        } else if self.sql.contains(PLACEHOLDER) {
            return refuse("it would write a redaction placeholder where a real value belongs");
        }
        let database = super::of(context)?;
        let change = database.change(&self.sql).await?;
        let question = format!("This changes {} in {}. Commit it?", change.count, database.name()?);
        if change.count.total == 0 {
            return Ok(Vec::new());
        }
        *self.change.lock() = Some(change);
        Ok(vec![Access::destroy(&question, self.sql.trim())])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let Some(change) = self.change.into_inner() else {
            let result =
                MutateDatabaseResult { committed: false, rows_affected: 0, rows_changed_in_all: 0 };
            return Ok(ToolOutput::new("No row matched, so nothing was changed.", json!(result)));
        };
        let count = change.count;
        super::of(context)?.commit(change).await?;
        let result = MutateDatabaseResult {
            committed: true,
            rows_affected: count.direct,
            rows_changed_in_all: count.total,
        };
        Ok(ToolOutput::new(format!("Committed a change to {count}."), json!(result)))
    }
}

/// Whether both the application and its database are local. A database on another host is local
/// only if the settings say so, as for one in a container.
fn is_local(environment: &ToolEnvironment) -> bool {
    let root = &environment.workspace.repository.root;
    let app = &environment.settings.app;
    let folder = environment.application.clone().unwrap_or_default().under(root);
    let database = environment.config.database.as_ref();
    AppEnvironment::find(app, &[root, &folder]) == AppEnvironment::Local
        && database
            .is_some_and(|database| database.is_on_this_machine() || app.environment.is_some())
}
