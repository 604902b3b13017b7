//! One short function for each message. Document handlers store the text before any await.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use tower_lsp::LanguageServer;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types as lsp;

use super::capabilities::EditorCapabilities;
use super::editor::{Editor, detached};
use super::model_relay::ModelRelay;
use super::notebooks::{self, NotebookParams};
use super::position::Units;
use super::publisher::RefreshReason;
use super::{actions, commands, hover, uri};
use base::path::canonical;

/// The server as tower-lsp sees it, with a method for each message from the editor.
pub struct Handlers(pub Arc<Editor>);

#[async_trait::async_trait]
impl LanguageServer for Handlers {
    async fn initialize(&self, params: lsp::InitializeParams) -> Result<lsp::InitializeResult> {
        let capabilities = *self.0.capabilities.get_or_init(|| EditorCapabilities::of(&params));
        if capabilities.lends_models {
            self.0.roots.set_editor_models(Arc::new(ModelRelay(self.0.client.clone())));
        }
        let folders = uris(params.workspace_folders.unwrap_or_default());
        let folders = if folders.is_empty() { Vec::from_iter(params.root_uri) } else { folders };
        self.0.roots.change_folders(&folders, &[]);
        take_settings(&self.0, params.initialization_options.unwrap_or_default());
        let version = Some(env!("CARGO_PKG_VERSION").to_owned());
        Ok(lsp::InitializeResult {
            capabilities: server_capabilities(capabilities),
            server_info: Some(lsp::ServerInfo { name: "secondlook".to_owned(), version }),
        })
    }

    async fn initialized(&self, _: lsp::InitializedParams) {
        if self.0.capabilities().shows_status {
            self.0.status.keep_sending(self.0.client.clone());
        }
        // Earlier findings are shown before any file is opened.
        for folder in self.0.roots.folders() {
            self.0.publisher.request_refresh(RefreshReason::Repository(folder));
        }
        self.pull_settings().await;
    }

    async fn shutdown(&self) -> Result<()> {
        self.0.jobs.cancel(|_| true);
        Ok(())
    }

    async fn did_open(&self, params: lsp::DidOpenTextDocumentParams) {
        let lsp::TextDocumentItem { uri, version, text, .. } = params.text_document;
        let file = self.0.documents.open(uri, version, text);
        if let Some(file) = &file {
            self.0.edit_sender.has_seen(file);
        }
        self.request_refresh(file, RefreshReason::Opened);
    }

    async fn did_change(&self, params: lsp::DidChangeTextDocumentParams) {
        let lsp::VersionedTextDocumentIdentifier { uri, version } = params.text_document;
        let encoding = self.0.capabilities().encoding;
        self.request_refresh(
            self.0.documents.change(uri, version, params.content_changes, encoding),
            RefreshReason::Edited,
        );
    }

    async fn did_save(&self, params: lsp::DidSaveTextDocumentParams) {
        if let Some(text) = params.text {
            self.0.documents.save(&params.text_document.uri, text);
        }
        if let Some(file) = file_of(&params.text_document.uri) {
            self.0.publisher.request_refresh(RefreshReason::Repository(file.clone()));
            drop(self.0.saves.send(file));
        }
    }

    async fn did_close(&self, params: lsp::DidCloseTextDocumentParams) {
        self.request_refresh(
            self.0.documents.close(&params.text_document.uri),
            RefreshReason::Edited,
        );
    }

    async fn did_change_workspace_folders(&self, params: lsp::DidChangeWorkspaceFoldersParams) {
        let lsp::WorkspaceFoldersChangeEvent { added, removed } = params.event;
        for session in self.0.roots.change_folders(&uris(added), &uris(removed)) {
            self.0.jobs.cancel(|job| job.root == session.root());
        }
        self.0.publisher.request_refresh(RefreshReason::Everything);
    }

    async fn did_change_configuration(&self, params: lsp::DidChangeConfigurationParams) {
        if params.settings.is_null() {
            self.pull_settings().await;
        } else {
            take_settings(&self.0, params.settings);
        }
    }

    async fn code_action(
        &self,
        params: lsp::CodeActionParams,
    ) -> Result<Option<lsp::CodeActionResponse>> {
        self.0.publisher.wait_for_first_refreshes().await;
        Ok(Some(actions::offer(&self.0, &params).unwrap_or_default()))
    }

    async fn hover(&self, params: lsp::HoverParams) -> Result<Option<lsp::Hover>> {
        Ok(hover::at(&self.0, &params.text_document_position_params))
    }

    async fn execute_command(&self, params: lsp::ExecuteCommandParams) -> Result<Option<Value>> {
        commands::execute(&self.0, params).await
    }
}

impl Handlers {
    /// Cancels the job whose progress the user has cancelled in the editor.
    #[expect(clippy::unused_async, reason = "tower-lsp takes only async handlers")]
    pub async fn cancel_progress(&self, params: lsp::WorkDoneProgressCancelParams) {
        self.0.jobs.cancel(|job| job.token == params.token);
    }

    /// Takes in the cells of a notebook.
    #[expect(clippy::unused_async, reason = "tower-lsp takes only async handlers")]
    pub async fn notebook(&self, params: NotebookParams) {
        notebooks::update(&self.0, params);
    }

    /// Warns of a message that could not be read, and stops trusting a document that it may have
    /// changed. `head_and_tail` is what could be seen of the message.
    pub fn unreadable(&self, reason: &str, head_and_tail: &str) {
        let mut warning = format!("ignored a message from the editor: {reason}.");
        if head_and_tail.contains("didChange\"") {
            let uri = head_and_tail.split_once("\"uri\":").and_then(|(_, rest)| {
                serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()
            });
            self.0.documents.mark_out_of_sync(uri.as_ref());
            self.0.publisher.request_refresh(RefreshReason::Everything);
            warning += " Save or reopen the file to have it checked again.";
        }
        self.0.warn_once(&warning);
    }

    fn request_refresh(&self, file: Option<PathBuf>, reason: fn(PathBuf) -> RefreshReason) {
        if let Some(file) = file {
            self.0.publisher.request_refresh(reason(file));
        }
    }

    async fn pull_settings(&self) {
        if self.0.capabilities().pulls_settings {
            let client = self.0.client.clone();
            let item =
                lsp::ConfigurationItem { scope_uri: None, section: Some("secondlook".to_owned()) };
            let answer = detached(async move { client.configuration(vec![item]).await }).await;
            let settings = answer.and_then(|answer| answer.ok()?.pop());
            // An editor with nothing to say leaves the initialization options in force.
            if let Some(settings) =
                settings.filter(|value| value.as_object().is_some_and(|map| !map.is_empty()))
            {
                take_settings(&self.0, settings);
            }
        }
    }
}

/// Applies the editor's settings. Some clients wrap the settings in the server's name.
fn take_settings(editor: &Editor, mut settings: Value) {
    editor
        .roots
        .set_editor_settings(settings.get_mut("secondlook").map(Value::take).unwrap_or(settings));
    editor.publisher.request_refresh(RefreshReason::Everything);
}

fn file_of(uri: &lsp::Url) -> Option<PathBuf> {
    uri::to_path(uri).map(|path| canonical(&path))
}

fn uris(folders: Vec<lsp::WorkspaceFolder>) -> Vec<lsp::Url> {
    folders.into_iter().map(|folder| folder.uri).collect()
}

fn server_capabilities(capabilities: EditorCapabilities) -> lsp::ServerCapabilities {
    let sync = lsp::TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(lsp::TextDocumentSyncKind::INCREMENTAL),
        save: Some(lsp::SaveOptions { include_text: Some(true) }.into()),
        ..Default::default()
    };
    let actions =
        lsp::CodeActionOptions { code_action_kinds: Some(actions::kinds()), ..Default::default() };
    let folders = lsp::WorkspaceFoldersServerCapabilities {
        supported: Some(true),
        change_notifications: Some(lsp::OneOf::Left(true)),
    };
    lsp::ServerCapabilities {
        position_encoding: Some(match capabilities.encoding.units {
            Units::Utf8 => lsp::PositionEncodingKind::UTF8,
            Units::Utf16 => lsp::PositionEncodingKind::UTF16,
        }),
        text_document_sync: Some(sync.into()),
        code_action_provider: Some(if capabilities.action_literals {
            actions.into()
        } else {
            true.into()
        }),
        hover_provider: Some(true.into()),
        execute_command_provider: Some(lsp::ExecuteCommandOptions {
            commands: commands::ALL.map(str::to_owned).into(),
            ..Default::default()
        }),
        workspace: Some(lsp::WorkspaceServerCapabilities {
            workspace_folders: Some(folders),
            file_operations: None,
        }),
        ..Default::default()
    }
}
