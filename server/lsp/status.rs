//! What the server is doing and has spent, for a client's status line.

use parking_lot::Mutex;
use tokio::sync::watch;
use tower_lsp::Client;

use super::extensions::StatusParams;
use super::jobs::JobKind;
use base::budget::Usage;

/// The total spent so far, and the latest status to send.
pub struct StatusLine {
    spent: Mutex<Usage>,
    latest: watch::Sender<StatusParams>,
}

impl Default for StatusLine {
    fn default() -> Self {
        let status = StatusParams { state: "idle".to_owned(), tokens: 0, cost_usd: Some(0.0) };
        Self { spent: Mutex::default(), latest: watch::Sender::new(status) }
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
