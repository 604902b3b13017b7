//! `secondlook.tool`: one call through the tool dispatcher, on the text in the editor.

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
use agent::tools::names;

/// The tools that default to the command's file, each with the title of its progress.
const FOR_A_FILE: [(&str, &str); 3] = [
    (names::RUN_TESTS, "Running tests"),
    (names::RUN_ANALYSIS, "Analyzing"),
    (names::RUN_FORMATTER, "Formatting"),
];

/// The arguments of `secondlook.tool`.
#[derive(Deserialize)]
pub struct RunToolParams {
    name: String,
    /// The tool's own arguments. Lua sends an empty table as a list.
    arguments: Option<Value>,
}

/// Calls the tool, and offers its edits or else shows its output.
pub async fn call(editor: &Arc<Editor>, scope: &CommandScope, call: RunToolParams) -> Result<()> {
    let RunToolParams { name, arguments } = call;
    let (session, path) = editor.roots.pick(scope.file().as_deref()).await?;
    let usual = FOR_A_FILE.iter().find(|(tool, ..)| *tool == name);
    let arguments = match arguments.filter(|value| *value != json!([]) && *value != json!({})) {
        Some(arguments) => arguments,
        None if usual.is_some() => json!({"path": path}),
        None => Map::new().into(),
    };
    let activity = usual.map_or(name.as_str(), |(.., activity)| activity);
    let handle =
        JobHandle::start(editor, &session, JobKind::Other, activity, &CancellationToken::new())
            .await;
    let mut paths = session.editor_findings().reviewed_paths();
    let mut result = engine::fix::use_tool(&session, &handle.job, &name, arguments).await?;
    paths.extend(session.editor_findings().reviewed_paths());
    let reasons = paths.iter().map(|path| RefreshReason::Edited(path.under(session.root())));
    publisher::refresh(editor, reasons.collect()).await;

    if !result.changes.is_empty() {
        let title = (name != names::RUN_FORMATTER).then_some(name.as_str());
        if title.is_none() {
            result.account.clear();
        }
        return offers::make(editor, &session, handle, result, title).await;
    }
    drop(handle);
    let text = result.account.trim();
    if text.contains('\n') {
        explanations::tell_verbatim(editor, &session, &name, text).await;
    } else {
        editor.show_message(MessageType::INFO, text).await;
    }
    Ok(())
}
