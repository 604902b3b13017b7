//! The messages that our own clients add to the protocol. `docs/editors.md` describes them.

use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};
use tower_lsp::Client;
use tower_lsp::lsp_types::Url;
use tower_lsp::lsp_types::notification::Notification;
use tower_lsp::lsp_types::request::Request;

use super::editor::detached;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ask {
    pub id: u64,
    pub question: String,
    pub options: Vec<String>,
    pub several: bool,
    pub free_text: bool,
}

#[derive(Serialize, Deserialize)]
pub struct AskResponse {
    pub answers: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Preview {
    pub id: u64,
    pub title: String,
    pub summary: String,
    pub patch: String,
    pub files: Vec<PreviewFile>,
}

#[derive(Serialize, Deserialize)]
pub struct PreviewFile {
    pub uri: Url,
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct PreviewResponse {
    pub accepted: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Withdraw {
    pub id: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusParams {
    pub state: String,
    pub tokens: u64,
    pub cost_usd: Option<f64>,
}

/// Withdraws a question or a preview when it is dropped unanswered.
struct Outstanding(Option<Client>, u64);

/// Sends what `with_id` makes. `None` if the editor fails to show it.
pub async fn put<R>(client: &Client, with_id: impl FnOnce(u64) -> R) -> Option<R::Result>
where
    R: Request<Params = R> + Send + 'static,
    R::Result: Send,
{
    static COUNT: AtomicU64 = AtomicU64::new(1);
    let id = COUNT.fetch_add(1, Ordering::Relaxed);
    let (mut outstanding, client, params) =
        (Outstanding(Some(client.clone()), id), client.clone(), with_id(id));
    let response = detached(async move { client.send_request::<R>(params).await }).await;
    outstanding.0.take();
    response?.ok()
}

impl Drop for Outstanding {
    fn drop(&mut self) {
        if let (Some(client), id) = (self.0.take(), self.1) {
            tokio::spawn(
                async move { client.send_notification::<Withdraw>(Withdraw { id }).await },
            );
        }
    }
}

impl Request for Ask {
    type Params = Self;
    type Result = AskResponse;
    const METHOD: &'static str = "secondlook/ask";
}

impl Request for Preview {
    type Params = Self;
    type Result = PreviewResponse;
    const METHOD: &'static str = "secondlook/preview";
}

impl Notification for Withdraw {
    type Params = Self;
    const METHOD: &'static str = "secondlook/withdraw";
}

impl Notification for StatusParams {
    type Params = Self;
    const METHOD: &'static str = "secondlook/status";
}
