//! `secondlook.tool`: one call through the gate, on the text in the editor.

use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;
use tower_lsp::lsp_types::MessageType;

use super::commands::CommandScope;
use super::editor::Editor;
use super::jobs::{JobHandle, JobKind};
use super::publisher::{self, RefreshReason};
use super::{explanations, offers};

/// Each with what its progress is called.
const FOR_A_FILE: [(&str, &str); 3] = [
    ("run_tests", "Running tests"),
    ("run_analysis", "Analyzing"),
    ("run_formatter", "Formatting"),
];

#[derive(Deserialize)]
pub struct RunToolParams {
    name: String,
    /// Lua sends an empty table as a list.
    arguments: Option<Value>,
}

pub async fn call(editor: &Arc<Editor>, within: &CommandScope, call: RunToolParams) -> Result<()> {
    let RunToolParams { name, arguments } = call;
    let (session, path) = editor.roots.pick(within.file().as_deref()).await?;
    let usual = FOR_A_FILE.iter().find(|(tool, ..)| *tool == name);
    let arguments = match arguments.filter(|it| *it != json!([]) && *it != json!({})) {
        Some(arguments) => arguments,
        None if usual.is_some() => json!({"path": path}),
        None => Map::new().into(),
    };
    let activity = usual.map_or(name.as_str(), |(.., activity)| activity);
    let ticket =
        JobHandle::start(editor, &session, JobKind::Other, activity, &CancellationToken::new())
            .await;
    let mut paths = session.reviewed_paths();
    let mut result = Box::pin(session.use_tool(&ticket.job, &name, arguments)).await?;
    paths.extend(session.reviewed_paths());
    let wakes = paths.iter().map(|path| RefreshReason::Edited(path.under(session.root())));
    publisher::refresh(editor, wakes.collect()).await;

    if !result.changes.is_empty() {
        let title = (name != "run_formatter").then_some(name.as_str());
        if title.is_none() {
            result.account.clear();
        }
        return offers::make(editor, &session, ticket, result, title).await;
    }
    drop(ticket);
    let text = result.account.trim();
    if text.contains('\n') {
        explanations::tell_verbatim(editor, &session, &name, text).await;
    } else {
        editor.say(MessageType::INFO, text).await;
    }
    Ok(())
}
