//! Everything that the server knows about its one client.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use futures::FutureExt;
use parking_lot::Mutex;
use regex::{Captures, Regex};
use tokio::runtime::Handle;
use tokio::sync::mpsc::{self, UnboundedSender};
use tower_lsp::Client;
use tower_lsp::lsp_types::{Command, MessageType, Range, Url};

use super::capabilities::EditorCapabilities;
use super::documents::Documents;
use super::edit_sender::EditSender;
use super::jobs::Jobs;
use super::messages;
use super::offers::OfferQueues;
use super::preview::Previews;
use super::published::PublishedFindings;
use super::publisher::{self, Publisher};
use super::reviews::RunningReviews;
use super::roots::Roots;
use super::saves;
use super::status::StatusLine;
use super::threads::Conversations;
use super::uri;
use base::config::Overrides;
use base::finding::Span;
use base::path::{RepoPath, canonical};
use base::secrets::redact;
use base::text::{Text, printable};
use engine::session::OpenBuffers;

/// The state of the language server, shared by every handler and job.
pub struct Editor {
    /// Sends requests and notifications to the editor.
    pub client: Client,
    /// What the editor supports, once `initialize` has said.
    pub capabilities: OnceLock<EditorCapabilities>,
    /// The open documents.
    pub documents: Documents,
    /// The workspace folders and their sessions.
    pub roots: Roots,
    /// The jobs that are running.
    pub jobs: Jobs,
    /// Takes requests to refresh the diagnostics.
    pub publisher: Publisher,
    /// The findings that the editor was last sent.
    pub published: PublishedFindings,
    /// Sends workspace edits one at a time.
    pub edit_sender: EditSender,
    /// Makes fixes of the same file wait for each other.
    pub queues: OfferQueues,
    /// Keeps to one preview at a time.
    pub previews: Previews,
    /// Lets a review that is asked for twice run once.
    pub reviews: RunningReviews,
    /// The answers that further questions can be about.
    pub conversations: Conversations,
    /// The state and cost for the editor's status line.
    pub status: StatusLine,
    /// Passes each saved file to the task that reviews on save.
    pub saves: UnboundedSender<PathBuf>,
    /// Where a handler starts its work, since `tokio::spawn` would put it on the protocol's thread.
    pub workers: Handle,
    warned: Mutex<HashSet<String>>,
}

impl Editor {
    /// Creates the state, and spawns the tasks that publish and review on save. The current runtime
    /// becomes `workers`.
    pub fn start(client: Client, overrides: Overrides) -> Arc<Self> {
        let buffers = OpenBuffers::default();
        let (publisher, reasons) = Publisher::new();
        let (saves, received) = mpsc::unbounded_channel();
        let editor = Arc::new(Self {
            client,
            capabilities: OnceLock::new(),
            documents: Documents::new(buffers.clone()),
            roots: Roots::new(overrides, buffers),
            jobs: Jobs::default(),
            publisher,
            published: PublishedFindings::default(),
            edit_sender: EditSender::default(),
            queues: OfferQueues::default(),
            previews: Previews::default(),
            reviews: RunningReviews::default(),
            conversations: Conversations::default(),
            status: StatusLine::default(),
            saves,
            workers: Handle::current(),
            warned: Mutex::default(),
        });
        tokio::spawn(publisher::keep_current(Arc::clone(&editor), reasons));
        tokio::spawn(saves::keep_reviewing(Arc::clone(&editor), received));
        editor
    }

    /// What the editor supports. Before `initialize`, that is nothing optional.
    pub fn capabilities(&self) -> EditorCapabilities {
        self.capabilities.get().copied().unwrap_or_default()
    }

    /// The URI by which the editor knows a file, open or not.
    pub fn uri_of(&self, file: &Path) -> Option<Url> {
        self.documents.get(file).map(|document| document.uri).or_else(|| self.roots.uri_of(file))
    }

    /// The canonical path of the file that a URI names, or whose cell it names.
    pub fn file_of(&self, uri: &Url) -> Option<PathBuf> {
        uri::to_path(uri).map(|path| canonical(&path)).or_else(|| Some(self.documents.cell(uri)?.0))
    }

    /// Converts an editor's range in `text` to a span. An empty range, such as a cursor, stands for
    /// the nearest line of code.
    pub fn span(&self, path: RepoPath, text: Arc<Text>, range: Range) -> Span {
        let text = text.read_at(&path).unwrap_or(text);
        let range = self.capabilities().encoding.within(text.stored().as_str()).bytes(range);
        let mut range = text.range_from_stored(&range);
        if range.is_empty() {
            range = text.code_near(text.line_of(range.start)).unwrap_or_default();
        }
        Span { path, text, range }
    }

    /// Shows the user a message, once the progress of ended jobs has closed.
    pub async fn show_message(&self, kind: MessageType, text: &str) {
        self.offer(kind, text, Vec::new()).await;
    }

    /// The same with buttons, in an editor that shows them.
    pub async fn offer(&self, kind: MessageType, text: &str, buttons: Vec<Command>) {
        self.jobs.let_displays_close().await;
        let buttons = self.capabilities().shows_buttons.then_some(buttons);
        messages::send(&self.client, kind, text, buttons).await;
    }

    /// Shows a warning unless it was shown before. Settings are read again all the time, and the
    /// same warning must not come with each reading.
    pub fn warn_once(&self, text: &str) {
        if self.warned.lock().insert(text.to_owned()) {
            let (client, text) = (self.client.clone(), text.to_owned());
            let buttons = self.capabilities().shows_buttons.then(Vec::new);
            tokio::spawn(async move {
                messages::send(&client, MessageType::WARNING, &text, buttons).await;
            });
        }
    }
}

/// Spawns a request to the client, and gives `None` if its task panics or is aborted. tower-lsp
/// panics if a reply arrives for a request whose future was dropped, so every request to the client
/// runs in a task of its own.
pub fn detached<T: Send + 'static>(
    request: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = Option<T>> {
    tokio::spawn(request).map(Result::ok)
}

/// Makes text safe to show as a message, and puts the server's name before it.
pub fn message(text: &str) -> String {
    format!("secondlook: {}", escape_markdown(text))
}

/// Redacts text and breaks up its links and images. A model may have written the text. VS Code
/// makes `[text](command:…)` clickable, and a Markdown preview would fetch an image, whose address
/// can carry code away.
pub fn escape_markdown(text: &str) -> String {
    static MEDIA: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)<(img|image|video|audio|source|iframe|link|style|svg)[\s/]|\B!\[")
            .expect("it is valid")
    });
    // With `[name]: address`, even `vec![name]` would be an image.
    static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?ms)^([\s>*+\d.)-]*\[(?:[^\]\\]|\\.)*\]):").expect("it is valid")
    });
    let text = printable(&redact(text)).replace("](", "] (");
    let text = DEFINITION.replace_all(&text, "$1 :");
    MEDIA
        .replace_all(&text, |tag: &Captures<'_>| format!("{} {}", &tag[0][..1], &tag[0][1..]))
        .into_owned()
}
