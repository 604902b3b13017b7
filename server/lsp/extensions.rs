//! The messages that our own clients add to the protocol. `docs/editors.md` describes them.

use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::Url;
use tower_lsp::lsp_types::notification::Notification;
use tower_lsp::lsp_types::request::Request;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ask {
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
pub struct ClosePreview {
    pub id: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub state: String,
    pub tokens: u64,
    pub cost_usd: Option<f64>,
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

impl Notification for ClosePreview {
    type Params = Self;
    const METHOD: &'static str = "secondlook/closePreview";
}

impl Notification for Status {
    type Params = Self;
    const METHOD: &'static str = "secondlook/status";
}
