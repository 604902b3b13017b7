//! What the client can do, read once from `initialize`.

use serde_json::json;
use tower_lsp::lsp_types::InitializeParams;

use super::position::{PositionEncoding, Units};
use base::text::LineBreaks;

/// The optional parts of the protocol, and our extensions to it, that the editor supports.
#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "clients have them in any combination")]
pub struct EditorCapabilities {
    /// How it counts columns and lines.
    pub encoding: PositionEncoding,
    /// Whether it takes `CodeAction` objects, and not only bare commands.
    pub action_literals: bool,
    /// Whether a workspace edit may use `documentChanges`, which carry versions.
    pub document_changes: bool,
    /// Whether a workspace edit may create a file.
    pub creates_files: bool,
    /// Whether a workspace edit may delete a file.
    pub deletes_files: bool,
    /// Whether it shows progress that the server starts.
    pub progress: bool,
    /// Whether it answers `workspace/configuration`.
    pub pulls_settings: bool,
    /// Whether it opens a file on `window/showDocument`.
    pub shows_documents: bool,
    /// Whether it answers `secondlook/preview`.
    pub previews: bool,
    /// Whether it answers `secondlook/ask`.
    pub asks: bool,
    /// Whether it answers `secondlook/listModels` and `secondlook/askModel`.
    pub lends_models: bool,
    /// Whether it wants `secondlook/status`.
    pub shows_status: bool,
    /// Whether it shows `secondlook/thread`.
    pub shows_threads: bool,
    /// Whether it shows `secondlook/message`, and the buttons of a preview.
    pub shows_buttons: bool,
    /// Whether it sends `secondlook/notebook`, and answers `secondlook/openNotebook`.
    pub syncs_notebooks: bool,
    /// Whether a hover should leave out what the diagnostic says, since the editor shows that too.
    pub wants_brief_hover: bool,
}

impl EditorCapabilities {
    /// Reads the capabilities from the client's `initialize` request.
    pub fn of(params: &InitializeParams) -> Self {
        let offered = json!(params.capabilities);
        let edits = &offered["workspace"]["workspaceEdit"];
        let own = &offered["experimental"]["secondlook"];
        let operations = &edits["resourceOperations"];
        let can = |operation: &str| {
            operations.as_array().is_some_and(|all| all.contains(&json!(operation)))
        };
        let encodings = offered["general"]["positionEncodings"].as_array().into_iter().flatten();
        let mut units = encodings.filter_map(|encoding| match encoding.as_str()? {
            "utf-8" => Some(Units::Utf8),
            "utf-16" => Some(Units::Utf16),
            _ => None,
        });
        // These two keep a stray CR inside its line, whatever the protocol says.
        let breaks = match params.client_info.as_ref().map(|client| client.name.as_str()) {
            Some("Neovim" | "helix") => LineBreaks::Usual,
            _ => LineBreaks::AnyCr,
        };
        Self {
            encoding: PositionEncoding { units: units.next().unwrap_or(Units::Utf16), breaks },
            action_literals: offered["textDocument"]["codeAction"]["codeActionLiteralSupport"]
                .is_object(),
            // Neovim claims only the file operations, which cannot be sent any other way.
            document_changes: edits["documentChanges"] == true || can("create"),
            creates_files: can("create"),
            deletes_files: can("delete"),
            progress: offered["window"]["workDoneProgress"] == true,
            pulls_settings: offered["workspace"]["configuration"] == true,
            shows_documents: offered["window"]["showDocument"]["support"] == true,
            previews: own["preview"] == true,
            asks: own["ask"] == true,
            lends_models: own["models"] == true,
            shows_status: own["status"] == true,
            shows_threads: own["threads"] == true,
            shows_buttons: own["buttons"] == true,
            syncs_notebooks: own["notebooks"] == true,
            wants_brief_hover: own["briefHover"] == true,
        }
    }
}
