//! Notebooks that the editor has open as cells. The engine reads a notebook's JSON, so the cells
//! are written into the saved JSON here, and places and edits in that are taken back to the cells.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp::lsp_types::{self as lsp, Url};

use super::editor::Editor;
use super::extensions::{OpenNotebook, put};
use super::publisher::RefreshReason;
use super::uri;
use base::path::{RepoPath, canonical};
use base::text::{Text, heading_language};
use engine::session::Session;
use repo::{ChangeSet, Content, FileEdit};

/// A larger file is not read for its outputs, and the cells alone stand for it.
const LARGEST_SAVED: usize = 8 << 20;
const MARKDOWN: &str = "markdown";

/// The notification `secondlook/notebook`: all the cells of an open notebook.
#[derive(Deserialize)]
pub struct NotebookParams {
    uri: Url,
    /// `None` once the notebook is closed.
    cells: Option<Vec<NotebookCell>>,
    #[serde(default)]
    saved: bool,
}

/// One cell, which the editor holds as a document of its own.
#[derive(Deserialize)]
pub struct NotebookCell {
    /// The cell's document.
    pub uri: Url,
    /// The version of that document.
    pub version: i32,
    language: String,
    text: String,
}

/// Stores a notebook's cells, or forgets them, and has the file checked again.
pub fn update(editor: &Editor, params: NotebookParams) {
    let NotebookParams { uri, cells, saved } = params;
    let Some(name) = uri::to_path(&uri) else { return };
    let is_new = editor.documents.get(&canonical(&name)).is_none();
    let content = cells.map(|mut cells| {
        for cell in &mut cells {
            cell.text = cell.text.replace("\r\n", "\n");
        }
        (into_saved(&name, &cells).unwrap_or_else(|| Arc::new(alone(&cells))), cells)
    });
    let is_opened = is_new && content.is_some();
    let file = editor.documents.set_notebook(uri, name, content);
    if is_opened {
        editor.edit_sender.has_seen(&file);
        editor.publisher.request_refresh(RefreshReason::Opened(file));
    } else if saved {
        editor.publisher.request_refresh(RefreshReason::Repository(file.clone()));
        drop(editor.saves.send(file));
    } else {
        editor.publisher.request_refresh(RefreshReason::Edited(file));
    }
}

/// The file on disk with these cells' texts. `None` if cells were added, removed or converted.
fn into_saved(file: &Path, cells: &[NotebookCell]) -> Option<Arc<Text>> {
    let file = canonical(file);
    let name = RepoPath::new(file.file_name()?).ok()?;
    let saved = Content::on_disk(file.parent()?, &name, LARGEST_SAVED).into_text(&name).ok()??;
    let saved = saved.read_at(&name).ok()?;
    let notebook = saved.notebook().filter(|notebook| notebook.cells().len() == cells.len())?;
    let mut content = String::new();
    for (stored, cell) in notebook.cells().iter().zip(cells) {
        let heading = &saved.as_str()[stored.heading.clone()];
        if (heading_language(heading)? == MARKDOWN) != (cell.language == MARKDOWN) {
            return None;
        }
        content += heading;
        if !cell.text.is_empty() {
            content += &format!("{}\n", cell.text);
        }
    }
    notebook.with_cells(&content).map(Arc::new)
}

/// A notebook's JSON with only these cells, and no outputs.
fn alone(cells: &[NotebookCell]) -> Text {
    let cells = cells.iter().map(|NotebookCell { language, text, .. }| {
        let kind = if [MARKDOWN, "raw"].contains(&language.as_str()) { language } else { "code" };
        let source: Vec<_> = text.split_inclusive('\n').collect();
        json!({"cell_type": kind, "metadata": {"language": language}, "source": source})
    });
    Text::new(format!("{:#}\n", json!({"cells": cells.collect::<Vec<_>>(), "nbformat": 4})))
}

/// Rewrites a command's argument that names a cell, so that it names the notebook's file and
/// ranges in its JSON.
pub fn redirect(editor: &Editor, argument: &mut Value) -> Option<()> {
    let key = ["uri", "path"].into_iter().find(|key| argument[key].is_string())?;
    let (file, index) = editor.documents.cell(&Url::parse(argument[key].as_str()?).ok()?)?;
    let document = editor.documents.get(&file)?;
    argument[key] = json!(document.uri);
    let text = document.text?.read_at(&RepoPath::new(file.file_name()?).ok()?).ok()?;
    let source = sources(&text)?.into_iter().nth(index)?;
    let encoding = editor.capabilities().encoding;
    for pointer in ["/range", "/diagnostic/range"] {
        let Some(given) = argument.pointer_mut(pointer) else { continue };
        let range = lsp::Range::deserialize(&*given).ok()?;
        let bytes = encoding.within(&text.as_str()[source.clone()]).bytes(range);
        let stored = text.stored_range(&(source.start + bytes.start..source.start + bytes.end));
        *given = json!(encoding.within(text.stored().as_str()).range(&stored));
    }
    Some(())
}

/// Has the editor open each notebook that `changes` edit. An edit to a closed one would go to a
/// hidden text document, which the notebook never shows.
pub async fn open_edited(editor: &Editor, session: &Session, changes: &ChangeSet) -> Result<()> {
    for (path, edit) in changes.files() {
        let file: PathBuf = path.under(session.root());
        let is_edited = path.is_notebook() && edit.before.is_some() && edit.after.is_some();
        if is_edited
            && editor.capabilities().syncs_notebooks
            && editor.documents.get(&file).is_none()
        {
            let uri = editor.uri_of(&file).with_context(|| format!("{path} has no URI"))?;
            put(&editor.client, |id| OpenNotebook { id, uri }).await;
            ensure!(editor.documents.get(&file).is_some(), "the editor could not open {path}");
        }
    }
    Ok(())
}

/// Splits an edit of a notebook's JSON into one for each cell that it changes.
pub fn cell_edits<'a>(
    path: &RepoPath,
    edit: &FileEdit,
    cells: &'a [NotebookCell],
) -> Result<Vec<(&'a NotebookCell, FileEdit)>> {
    let [before, after] = [&edit.before, &edit.after].map(|text| {
        let text = text.as_ref()?.read_at(path).ok()?;
        let source = |range: Range<usize>| Arc::new(Text::new(&text.as_str()[range]));
        Some(sources(&text)?.into_iter().map(source).collect::<Vec<_>>())
    });
    let same_cells = |texts: &Vec<_>| texts.len() == cells.len();
    let (before, after) = (before.filter(same_cells).zip(after.filter(same_cells)))
        .with_context(|| format!("it adds or removes cells of {path}, which is open"))?;
    let pairs = before.into_iter().zip(after);
    let edits: Vec<_> = (cells.iter().zip(pairs))
        .filter(|(_, (before, after))| before != after)
        .map(|(cell, (before, after))| {
            (cell, FileEdit { before: Some(before), after: Some(after) })
        })
        .collect();
    ensure!(!edits.is_empty(), "it changes no cell of {path}, which is open");
    Ok(edits)
}

/// A notebook's cells as one text, or any other text as it is.
pub fn readable(path: &RepoPath, text: &Arc<Text>) -> Arc<Text> {
    text.read_at(path).unwrap_or_else(|_| Arc::clone(text))
}

/// Where each cell's source is in the text of all cells, without the line break that follows it.
fn sources(text: &Text) -> Option<Vec<Range<usize>>> {
    let bodies = text.notebook()?.cells().iter().map(|cell| &cell.body);
    Some(bodies.map(|body| body.start..body.end - usize::from(!body.is_empty())).collect())
}
