//! Reaches the language models of an editor that lends them.

use anyhow::{Context, Result};
use async_trait::async_trait;
use serde_json::Value;
use tower_lsp::Client;

use super::extensions::{AskModel, ListModels, put};
use base::editor_models::{EditorModel, EditorModels};

/// The [`EditorModels`] of a client that answers `secondlook/listModels` and `secondlook/askModel`.
#[derive(Debug)]
pub struct ModelRelay(pub Client);

#[async_trait]
impl EditorModels for ModelRelay {
    async fn list(&self) -> Result<Vec<EditorModel>> {
        put(&self.0, |id| ListModels { id }).await.context("the editor did not list its models")
    }

    async fn ask(&self, request: Value) -> Result<Value> {
        let reply = put(&self.0, |id| AskModel { id, request }).await;
        reply.filter(Value::is_object).context("the editor did not pass the request to its model")
    }
}
