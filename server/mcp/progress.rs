//! Tells a client that a long call is still at work. Clients give up after a minute of silence.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::service::RequestContext;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::server::typed;
use base::secrets::redact;

/// The longest and the shortest time between two notifications.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
const SHORTEST_SILENCE: Duration = Duration::from_millis(200);

/// Sends the call's latest `activity` when it changes, and again while it does not. It never ends,
/// and sends nothing to a client that did not ask for progress.
pub async fn report(
    context: &RequestContext<RoleServer>,
    mut activity: watch::Receiver<String>,
) -> ! {
    let Some(token) = context.meta.get_progress_token() else {
        loop {
            std::future::pending::<()>().await;
        }
    };
    let mut sent = 0_u32;
    loop {
        drop(timeout(LONGEST_SILENCE, activity.changed()).await);
        sent += 1;
        let message = redact(&activity.borrow_and_update());
        if let Ok(progress) =
            typed(json!({"progressToken": token, "progress": sent, "message": message}))
        {
            drop(context.peer.notify_progress(progress).await);
        }
        sleep(SHORTEST_SILENCE).await;
    }
}
