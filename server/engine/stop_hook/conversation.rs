//! What the hooks remember of one conversation with a coding agent.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::session::Session;
use base::secrets::redact;
use base::store;
use base::text::clip;
use repo::{WorkStart, WorkingState};

const VERSION: u32 = 1;
const FOLDER: &str = "state/conversations";
/// How long a conversation is kept after its last hook.
const LIFETIME: Duration = Duration::from_hours(30 * 24);
const MOST_PROMPTS: usize = 10;
const PROMPT_CHARACTERS: usize = 8_000;

/// The state of one conversation.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Conversation {
    /// What was there before the agent's first change.
    pub start: Option<WorkStart>,
    /// Whether the agent has stopped with nothing changed, so that the next prompt starts afresh.
    pub is_idle: bool,
    /// The working tree at the last review.
    pub reviewed: Option<WorkingState>,
    /// Whether that review failed.
    pub is_unfinished: bool,
    /// What the user is told if the agent stops in this turn with no further change.
    pub notice: Option<String>,
    /// How often the agent was sent back.
    pub blocks: usize,
    /// The findings that it was sent back for: by id, each one's file and title.
    pub raised: BTreeMap<String, String>,
    /// The user's first prompt and the latest ones, redacted.
    prompts: Vec<String>,
}

/// The file of a [`Conversation`]. It is locked, since one stop may run two copies of the hook.
pub(super) struct ConversationFile {
    path: PathBuf,
    _lock: File,
}

impl Conversation {
    /// Notes a new prompt from the user. A review that failed is tried again after it.
    pub fn begin_turn(&mut self, prompt: &str) {
        self.add_prompt(prompt);
        self.is_idle = false;
        self.notice = None;
        self.reviewed.take_if(|_| self.is_unfinished);
    }

    /// Keeps a prompt, unless it repeats the last.
    pub fn add_prompt(&mut self, prompt: &str) {
        let prompt = clip(&redact(prompt.trim()), PROMPT_CHARACTERS).into_owned();
        if !prompt.is_empty() && self.prompts.last() != Some(&prompt) {
            self.prompts.push(prompt);
        }
        if self.prompts.len() > MOST_PROMPTS {
            self.prompts.remove(1);
        }
    }

    /// Whether the working tree is as it was at the start.
    pub fn is_start(&self, state: &WorkingState) -> bool {
        self.start.as_ref().is_some_and(|start| start.state == *state)
    }

    /// What the user asked for, oldest first.
    pub fn intent(&self) -> Option<String> {
        (!self.prompts.is_empty()).then(|| self.prompts.join("\n\nThen, in a later message:\n\n"))
    }
}

impl ConversationFile {
    /// Waits for the lock, and reads the conversation. A damaged one reads as new.
    pub async fn open(session: &Session, id: &str) -> Result<(Self, Conversation)> {
        let folder = session.own_file(FOLDER);
        let path = folder.join(format!("{:.32}.json", store::digest([id])));
        let lock_path = path.with_extension("lock");
        let lock = tokio::task::spawn_blocking(move || store::lock(&lock_path)).await??;
        let conversation = store::load(&path, VERSION).ok().flatten().unwrap_or_else(|| {
            remove_old(&folder);
            Conversation::default()
        });
        Ok((Self { path, _lock: lock }, conversation))
    }

    /// Stores the conversation.
    pub fn save(&self, conversation: &Conversation) -> Result<()> {
        store::save(&self.path, VERSION, conversation)
    }
}

/// Removes the files of conversations that have long ended. Taking a lock renews its file.
fn remove_old(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let modified = entry.metadata().and_then(|metadata| metadata.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LIFETIME)) {
            drop(std::fs::remove_file(entry.path()));
        }
    }
}
