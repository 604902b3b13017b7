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
use tower_lsp::lsp_types::{MessageType, Range, Url};

use super::capabilities::EditorCapabilities;
use super::documents::Documents;
use super::edit_sender::EditSender;
use super::jobs::Jobs;
use super::offers::OfferQueues;
use super::preview::Previews;
use super::published::PublishedFindings;
use super::publisher::{self, Publisher};
use super::roots::Roots;
use super::saves;
use super::status::StatusLine;
use base::config::Overrides;
use base::finding::Span;
use base::path::RepoPath;
use base::secrets::redact;
use base::text::{Text, printable};
use engine::session::OpenBuffers;

pub struct Editor {
    pub client: Client,
    pub abilities: OnceLock<EditorCapabilities>,
    pub documents: Documents,
    pub roots: Roots,
    pub jobs: Jobs,
    pub publisher: Publisher,
    pub shown: PublishedFindings,
    pub courier: EditSender,
    pub queues: OfferQueues,
    pub previews: Previews,
    pub status: StatusLine,
    /// Each file that is saved.
    pub saves: UnboundedSender<PathBuf>,
    /// Where a handler starts its work, since `tokio::spawn` would put it on the protocol's thread.
    pub workers: Handle,
    warned: Mutex<HashSet<String>>,
}

impl Editor {
    pub fn start(client: Client, overrides: Overrides) -> Arc<Self> {
        let buffers = OpenBuffers::default();
        let (publisher, wakes) = Publisher::new();
        let (saves, received) = mpsc::unbounded_channel();
        let editor = Arc::new(Self {
            client,
            abilities: OnceLock::new(),
            documents: Documents::new(buffers.clone()),
            roots: Roots::new(overrides, buffers),
            jobs: Jobs::default(),
            publisher,
            shown: PublishedFindings::default(),
            courier: EditSender::default(),
            queues: OfferQueues::default(),
            previews: Previews::default(),
            status: StatusLine::default(),
            saves,
            workers: Handle::current(),
            warned: Mutex::default(),
        });
        tokio::spawn(publisher::keep_current(Arc::clone(&editor), wakes));
        tokio::spawn(saves::keep_reviewing(Arc::clone(&editor), received));
        editor
    }

    pub fn abilities(&self) -> EditorCapabilities {
        self.abilities.get().copied().unwrap_or_default()
    }

    pub fn uri_of(&self, file: &Path) -> Option<Url> {
        self.documents.get(file).map(|document| document.uri).or_else(|| self.roots.uri_of(file))
    }

    /// An empty range, such as a cursor, stands for the nearest line of code.
    pub fn site(&self, path: RepoPath, text: Arc<Text>, range: Range) -> Span {
        let mut range = self.abilities().counting.within(text.as_str()).bytes(range);
        if range.is_empty() {
            range = text.code_near(text.line_of(range.start)).unwrap_or_default();
        }
        Span { path, text, range }
    }

    pub async fn say(&self, kind: MessageType, text: &str) {
        self.jobs.let_displays_close().await;
        self.client.show_message(kind, message(text)).await;
    }

    /// Settings are read again all the time, and the same warning must not come with each reading.
    pub fn warn_once(&self, text: &str) {
        if self.warned.lock().insert(text.to_owned()) {
            let (client, text) = (self.client.clone(), message(text));
            tokio::spawn(async move { client.show_message(MessageType::WARNING, text).await });
        }
    }
}

/// tower-lsp panics if a reply arrives for a request whose future was dropped, so every request
/// to the client runs in a task of its own.
pub fn detached<T: Send + 'static>(
    request: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = Option<T>> {
    tokio::spawn(request).map(Result::ok)
}

pub fn message(text: &str) -> String {
    format!("secondlook: {}", escape_markdown(text))
}

/// A model may have written the text. VS Code makes `[text](command:…)` clickable, and a Markdown
/// preview would fetch an image, whose address can carry code away.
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
