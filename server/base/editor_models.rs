//! The language models that an editor offers to its extensions.

use anyhow::Result;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The way to an editor's models. `docs/editors.md` has the form of a request and of a reply.
#[async_trait]
pub trait EditorModels: std::fmt::Debug + Send + Sync {
    /// The models that are on offer now.
    async fn list(&self) -> Result<Vec<EditorModel>>;

    /// Sends one request and waits for the whole reply. Dropping the future cancels it.
    async fn ask(&self, request: Value) -> Result<Value>;
}

/// One of an editor's models.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EditorModel {
    /// Who provides it, such as `copilot`.
    pub vendor: String,
    /// Its name at that vendor.
    pub id: String,
    /// The name that it shares with its other versions.
    pub family: String,
    /// The most tokens that a request may hold.
    pub max_input_tokens: u64,
}

impl EditorModel {
    /// Its name in the settings.
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.vendor, self.id)
    }
}
