//! The documents that the client has open. Nothing here awaits, so changes apply in order.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::broadcast;
use tokio::time::Instant;
use tower_lsp::lsp_types::{TextDocumentContentChangeEvent, Url};

use super::notebooks::NotebookCell;
use super::position::PositionEncoding;
use super::uri;
use base::path::canonical;
use base::text::Text;
use engine::session::OpenBuffers;

/// The open documents. It copies their texts to the `OpenBuffers` that the sessions read.
pub struct Documents {
    /// By canonical path. A file can be open under several names; the last one edited counts.
    open: Mutex<HashMap<PathBuf, Vec<Document>>>,
    buffers: OpenBuffers,
    updates: broadcast::Sender<(PathBuf, Arc<Text>)>,
}

/// One open document.
#[derive(Clone)]
pub struct Document {
    /// Its URI, as the client spelled it.
    pub uri: Url,
    /// The client's version number for its text.
    pub version: i32,
    /// Its text, or `None` after a change to it was missed.
    pub text: Option<Arc<Text>>,
    /// When it was opened or last edited.
    pub changed_at: Instant,
    /// Its cells, if it is a notebook that is open as such. `text` is then the JSON that has them,
    /// and `version` is our own count.
    pub cells: Option<Arc<[NotebookCell]>>,
    name: PathBuf,
}

impl Documents {
    /// Starts with no document, and keeps `buffers` up to date from now on.
    pub fn new(buffers: OpenBuffers) -> Self {
        Self { open: Mutex::default(), buffers, updates: broadcast::channel(64).0 }
    }

    /// Stores a newly opened document. Like `change` and `close`, it returns the canonical path, or
    /// `None` if the URI names no file.
    pub fn open(&self, uri: Url, version: i32, content: String) -> Option<PathBuf> {
        let name = uri::to_path(&uri)?;
        let text = Some(Arc::new(Text::new(content)));
        Some(self.replace(&name.clone(), false, |_| {
            Some(Document { uri, version, text, changed_at: Instant::now(), cells: None, name })
        }))
    }

    /// Applies the client's edits in order. A text that was lost stays so until a whole one comes.
    pub fn change(
        &self,
        uri: Url,
        version: i32,
        changes: Vec<TextDocumentContentChangeEvent>,
        encoding: PositionEncoding,
    ) -> Option<PathBuf> {
        let name = uri::to_path(&uri)?;
        Some(self.replace(&name.clone(), false, |known| {
            let mut content =
                known.as_ref().and_then(|known| Some(known.text.as_ref()?.as_str().to_owned()));
            for change in changes {
                match (change.range, &mut content) {
                    (None, _) => content = Some(change.text),
                    (Some(range), Some(content)) => {
                        let bytes = encoding.within(content).bytes(range);
                        content.replace_range(bytes, &change.text);
                    }
                    (Some(_), None) => {}
                }
            }
            let text = content.map(|content| Arc::new(Text::new(content)));
            Some(Document {
                uri: known.map_or(uri, |known| known.uri),
                version,
                text,
                changed_at: Instant::now(),
                cells: None,
                name,
            })
        }))
    }

    /// Stores a notebook's JSON and cells, or with `None` forgets it. Returns the canonical path.
    pub fn set_notebook(
        &self,
        uri: Url,
        name: PathBuf,
        content: Option<(Arc<Text>, Vec<NotebookCell>)>,
    ) -> PathBuf {
        self.replace(&name.clone(), true, |known| {
            let (text, cells) = content?;
            let version = known.map_or(1, |known| known.version + 1);
            let (text, cells) = (Some(text), Some(cells.into()));
            Some(Document { uri, version, text, changed_at: Instant::now(), cells, name })
        })
    }

    /// The canonical path of the open notebook that has this cell, and the cell's index.
    pub fn cell(&self, uri: &Url) -> Option<(PathBuf, usize)> {
        self.open.lock().iter().find_map(|(file, documents)| {
            let cells = documents.last()?.cells.as_ref()?;
            Some((file.clone(), cells.iter().position(|cell| cell.uri == *uri)?))
        })
    }

    /// Forgets a document.
    pub fn close(&self, uri: &Url) -> Option<PathBuf> {
        Some(self.replace(&uri::to_path(uri)?, false, |_| None))
    }

    /// Stores the saved text, which mends a change that was missed or that the client got wrong.
    pub fn save(&self, uri: &Url, content: String) {
        let Some(name) = uri::to_path(uri) else { return };
        self.replace(&name, false, |known| {
            Some(Document { text: Some(Arc::new(Text::new(content))), ..known? })
        });
    }

    /// Forgets a document's text because a change was missed. With no `uri`, it forgets them all.
    pub fn mark_out_of_sync(&self, uri: Option<&Url>) {
        let name = uri.and_then(uri::to_path);
        for (file, documents) in self.open.lock().iter_mut() {
            if name
                .as_ref()
                .is_none_or(|name| documents.iter().any(|document| document.name == *name))
            {
                self.buffers.remove(file);
                for document in documents {
                    document.text = None;
                }
            }
        }
    }

    /// The document that is open for a canonical path.
    pub fn get(&self, file: &Path) -> Option<Document> {
        self.open.lock().get(file)?.last().cloned()
    }

    /// The canonical paths of the open files.
    pub fn files(&self) -> Vec<PathBuf> {
        self.open.lock().keys().cloned().collect()
    }

    /// Subscribes to every text that any file has from now on.
    pub fn updates(&self) -> broadcast::Receiver<(PathBuf, Arc<Text>)> {
        self.updates.subscribe()
    }

    fn replace(
        &self,
        name: &Path,
        has_cells: bool,
        make: impl FnOnce(Option<Document>) -> Option<Document>,
    ) -> PathBuf {
        let mut open = self.open.lock();
        // A link may point elsewhere by now; the document stays with the file it was opened as.
        let known = open
            .iter()
            .find(|(_, documents)| documents.iter().any(|document| document.name == name));
        let file = known.map_or_else(|| canonical(name), |(file, _)| file.clone());
        let mut documents = open.remove(&file).unwrap_or_default();
        let earlier = documents
            .iter()
            .position(|document| document.name == name && document.cells.is_some() == has_cells)
            .map(|at| documents.remove(at));
        documents.extend(make(earlier));
        // An extension may hold a notebook's JSON open out of sight, so the cells count.
        documents.sort_by_key(|document| document.cells.is_some());
        match documents.last().and_then(|document| document.text.clone()) {
            Some(text) => {
                self.buffers.set(file.clone(), Arc::clone(&text));
                drop(self.updates.send((file.clone(), text)));
            }
            None => self.buffers.remove(&file),
        }
        if !documents.is_empty() {
            open.insert(file.clone(), documents);
        }
        file
    }
}
