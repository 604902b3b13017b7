//! What the server is doing and has spent, for a client's status line.

use parking_lot::Mutex;
use tokio::sync::watch;
use tower_lsp::Client;

use super::editor::Editor;
use super::extensions::{LastReview, StatusParams};
use super::jobs::JobKind;
use base::budget::Usage;
use base::config::Config;
use base::text::printable;
use llm::Model;

/// The total spent so far, and the latest status to send.
pub struct StatusLine {
    spent: Mutex<Usage>,
    last_model: Mutex<Option<String>>,
    latest: watch::Sender<StatusParams>,
}

impl Default for StatusLine {
    fn default() -> Self {
        let status = StatusParams {
            state: "idle".to_owned(),
            cost_usd: Some(0.0),
            ..StatusParams::default()
        };
        Self {
            spent: Mutex::default(),
            last_model: Mutex::default(),
            latest: watch::Sender::new(status),
        }
    }
}

impl StatusLine {
    /// Sets the state and adds to the total. `running` is the newest job's kind, and `usage` that
    /// of a job that has just ended.
    pub fn update(&self, running: Option<JobKind>, usage: Usage) {
        let mut spent = self.spent.lock();
        *spent = spent.plus(usage);
        let state = match running {
            None => "idle",
            Some(JobKind::Review) => "reviewing",
            Some(JobKind::Fix) => "fixing",
            Some(JobKind::Other) => "working",
        };
        let is_priced = usage.tokens() == 0 || usage.estimated_cost_usd.is_some();
        self.latest.send_modify(|status| {
            let is_known = is_priced && status.cost_usd.is_some();
            status.cost_usd = is_known.then(|| spent.estimated_cost_usd.unwrap_or_default());
            state.clone_into(&mut status.state);
            status.tokens = spent.tokens();
        });
    }

    /// Says what the last review covered or, with `None`, that none counts any more.
    pub fn set_review(&self, review: Option<LastReview>) {
        self.latest.send_modify(|status| status.review = review);
    }

    /// Notes the name of a model that has answered, for when the settings leave it to a default.
    pub fn note_model(&self, name: &str) {
        *self.last_model.lock() = Some(name.to_owned());
    }

    /// Spawns the task that sends each new status. With only one, an older status cannot come last.
    pub fn keep_sending(&self, client: Client) {
        let mut updates = self.latest.subscribe();
        updates.mark_changed();
        tokio::spawn(async move {
            while updates.changed().await.is_ok() {
                let status = updates.borrow_and_update().clone();
                client.send_notification::<StatusParams>(status).await;
            }
        });
    }
}

/// Brings the model, and whether there is git and something to undo, up to date in the status.
pub fn describe_workspace(editor: &Editor) {
    if !editor.capabilities().shows_status {
        return;
    }
    let sessions = editor.roots.sessions();
    let configured = if sessions.is_empty() {
        let model = Config::for_user(&editor.roots.overrides()).unwrap_or_default().settings.model;
        Model::is_configured(&model).then_some(model.name)
    } else {
        let mut settings = sessions.iter().map(|session| session.editor_findings().settings());
        settings.find(|settings| settings.has_model).map(|settings| settings.model_name)
    };
    let model = configured.map(|name| {
        let name = name.or_else(|| editor.status.last_model.lock().clone());
        printable(name.as_deref().unwrap_or("default model"))
    });
    let has_git = Some(editor.roots.has_git());
    let can_undo = sessions.iter().any(|session| engine::undo::has_history(session));
    editor.status.latest.send_if_modified(|status| {
        let now = StatusParams { model, has_git, can_undo, ..status.clone() };
        std::mem::replace(status, now) != *status
    });
}
