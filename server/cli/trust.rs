//! `secondlook trust`: lets a repository's privileged settings and tools take effect.

use anyhow::Result;

use super::Invocation;
use super::terminal::{print, safe};
use base::config::{REPOSITORY_FILE, trust};
use base::outcome::Outcome;

/// Grants or revokes trust in the repository, and prints what that covers.
pub async fn run(invocation: &Invocation, revoke: bool) -> Result<Outcome> {
    let session = invocation.session(Vec::new()).await?;
    let root = session.root();
    let message = if revoke {
        let was = if trust::revoke(root)? { "is no longer" } else { "was not" };
        format!("{} {was} trusted.", root.display())
    } else {
        let offer = session.trust_offer().await?;
        if offer.is_empty() {
            format!(
                "{REPOSITORY_FILE} has no setting that needs trust, and no analyzer, test runner or formatter is in use."
            )
        } else {
            offer.grant(root)?;
            format!(
                "{}\nThese are now trusted. Changing a setting withdraws the trust in the settings; \
                 `secondlook trust --revoke` withdraws all of it.",
                offer.listing()
            )
        }
    };
    print(&format!("{}\n", safe(&message)));
    Ok(Outcome::Completed)
}
