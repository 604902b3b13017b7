//! The messages that our own clients add to the protocol. `docs/editors.md` describes them.

use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tower_lsp::Client;
use tower_lsp::lsp_types::notification::Notification;
use tower_lsp::lsp_types::request::Request;
use tower_lsp::lsp_types::{Command, Location, MessageType, Url};

use super::editor::detached;
use base::editor_models::EditorModel;

/// The request `secondlook/ask`: a question for the user.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ask {
    /// Names the question in a [`Withdraw`].
    pub id: u64,
    /// The text to show.
    pub question: String,
    /// The answers to choose from.
    pub options: Vec<String>,
    /// Whether more than one option may be chosen.
    pub several: bool,
    /// Whether the user may type an answer.
    pub free_text: bool,
}

/// The editor's answer to an [`Ask`].
#[derive(Serialize, Deserialize)]
pub struct AskResponse {
    /// What the user chose or typed; empty if they declined.
    pub answers: Vec<String>,
}

/// The request `secondlook/preview`: an edit for the user to accept or reject.
#[derive(Serialize, Deserialize)]
pub struct Preview {
    /// Names the preview in a [`Withdraw`].
    pub id: u64,
    /// What the edit is for.
    pub title: String,
    /// What was done, and how it was checked.
    pub summary: String,
    /// The whole edit as a unified diff.
    pub patch: String,
    /// The texts of each file that it changes.
    pub files: Vec<PreviewFile>,
    /// The steps that the summary advises.
    pub buttons: Vec<Command>,
}

/// One file of a [`Preview`].
#[derive(Serialize, Deserialize)]
pub struct PreviewFile {
    /// The file, as the editor names it.
    pub uri: Url,
    /// Its path in the repository.
    pub path: String,
    /// Its text now, or `None` if the edit creates it.
    pub before: Option<String>,
    /// Its text after the edit, or `None` if the edit deletes it.
    pub after: Option<String>,
}

/// The editor's answer to a [`Preview`].
#[derive(Serialize, Deserialize)]
pub struct PreviewResponse {
    /// Whether the server should apply the edit.
    pub accepted: bool,
}

/// The request `secondlook/listModels`: the language models that the editor has.
#[derive(Serialize, Deserialize)]
pub struct ListModels {
    /// Names the request in a [`Withdraw`].
    pub id: u64,
}

/// The request `secondlook/askModel`: one turn of one of those models.
#[derive(Serialize, Deserialize)]
pub struct AskModel {
    /// Names the request in a [`Withdraw`].
    pub id: u64,
    /// The model, the messages and the tools.
    #[serde(flatten)]
    pub request: Value,
}

/// The notification `secondlook/withdraw`: a request of ours needs no answer any more.
#[derive(Serialize, Deserialize)]
pub struct Withdraw {
    /// The id of the request.
    pub id: u64,
}

/// The notification `secondlook/status`: what the server is doing and has spent.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusParams {
    /// `idle`, `reviewing`, `fixing` or `working`.
    pub state: String,
    /// The tokens used by the jobs that have ended.
    pub tokens: u64,
    /// Their estimated cost, or `None` if a price is unknown.
    pub cost_usd: Option<f64>,
    /// The model's name, or `None` if none is set up.
    pub model: Option<String>,
    /// The last review that ended since the server started.
    pub review: Option<LastReview>,
    /// Whether the workspace has a git repository. `None` until that is known.
    pub has_git: Option<bool>,
    /// Whether the undo history has a change.
    pub can_undo: bool,
}

/// What a review covered.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct LastReview {
    /// How many files it reviewed.
    pub files: usize,
    /// What it was asked to review, its verdict, and what read which files.
    pub summary: String,
}

/// The notification `secondlook/thread`: a conversation, whole.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "each shows one button")]
pub struct Thread {
    /// The finding's id, or another that `secondlook.explain` takes.
    pub id: String,
    /// What it is about, as plain text.
    pub title: String,
    /// The code that it is about, if any.
    pub location: Option<Location>,
    /// What was said, oldest first.
    pub comments: Vec<Comment>,
    /// Whether it is about a finding, which can be fixed and dismissed.
    pub is_finding: bool,
    /// Whether it takes questions.
    pub can_ask: bool,
    /// Whether the finding has a suggested fix.
    pub has_suggestion: bool,
    /// Whether a proof of the finding can be tried.
    pub can_prove: bool,
    /// The reason to dismiss the finding with, if the last answer finds it wrong.
    pub refutation: Option<String>,
    /// Whether the editor should bring it into view.
    pub reveal: bool,
}

/// One comment of a [`Thread`].
#[derive(Serialize, Deserialize)]
pub struct Comment {
    /// `secondlook` or `You`.
    pub author: String,
    /// A few words of plain text beside the author. It may be empty.
    pub label: String,
    /// The text, with its links and images broken up.
    pub markdown: String,
}

/// The notification `secondlook/message`: a message with buttons.
#[derive(Serialize, Deserialize)]
pub struct Message {
    /// How grave it is.
    #[serde(rename = "type")]
    pub kind: MessageType,
    /// The text, without the server's name.
    pub text: String,
    /// The commands to offer.
    pub buttons: Vec<Command>,
}

/// The request `secondlook/openNotebook`. The editor sends the notebook's cells, and then answers.
#[derive(Serialize, Deserialize)]
pub struct OpenNotebook {
    /// Names the request in a [`Withdraw`].
    pub id: u64,
    /// The notebook's file.
    pub uri: Url,
}

/// A number that no other request or thread of this server has.
pub fn next_id() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    COUNT.fetch_add(1, Ordering::Relaxed)
}

/// Withdraws a request when it is dropped unanswered.
struct Outstanding(Option<Client>, u64);

/// Sends the request that `with_id` makes from a new id, and waits for the answer. `None` if the
/// editor fails to show it. Dropping the future withdraws the request.
pub async fn put<R>(client: &Client, with_id: impl FnOnce(u64) -> R) -> Option<R::Result>
where
    R: Request<Params = R> + Send + 'static,
    R::Result: Send,
{
    let id = next_id();
    let mut outstanding = Outstanding(Some(client.clone()), id);
    let client = client.clone();
    let params = with_id(id);
    let response = detached(async move { client.send_request::<R>(params).await }).await;
    outstanding.0.take();
    response?.ok()
}

impl Drop for Outstanding {
    fn drop(&mut self) {
        if let Some(client) = self.0.take() {
            let id = self.1;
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

impl Request for ListModels {
    type Params = Self;
    type Result = Vec<EditorModel>;
    const METHOD: &'static str = "secondlook/listModels";
}

impl Request for AskModel {
    type Params = Self;
    type Result = Value;
    const METHOD: &'static str = "secondlook/askModel";
}

impl Request for OpenNotebook {
    type Params = Self;
    type Result = Value;
    const METHOD: &'static str = "secondlook/openNotebook";
}

impl Notification for Thread {
    type Params = Self;
    const METHOD: &'static str = "secondlook/thread";
}

impl Notification for Message {
    type Params = Self;
    const METHOD: &'static str = "secondlook/message";
}

impl Notification for Withdraw {
    type Params = Self;
    const METHOD: &'static str = "secondlook/withdraw";
}

impl Notification for StatusParams {
    type Params = Self;
    const METHOD: &'static str = "secondlook/status";
}
