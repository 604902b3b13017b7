//! `secondlook trust`.

use anyhow::Result;

use super::Invocation;
use super::terminal::{print, safe};
use crate::base::config::{REPOSITORY_FILE, trust};
use crate::base::outcome::Outcome;

pub async fn run(invocation: &Invocation, revoke: bool) -> Result<Outcome> {
    let session = invocation.session(Vec::new()).await?;
    let root = session.root();
    let message = if revoke {
        let was = if trust::revoke(root)? { "is no longer" } else { "was not" };
        format!("{} {was} trusted.", root.display())
    } else {
        let privileged = session.setup().await?.config.privileged;
        if let Some(file) = privileged.first() {
            trust::grant(root, &privileged)?;
            format!(
                "{}\nThese are now trusted. Changing any of them withdraws the trust, as does \
                 `secondlook trust --revoke`.",
                file.listing()
            )
        } else {
            format!("{REPOSITORY_FILE} has no setting that needs trust.")
        }
    };
    print(&format!("{}\n", safe(&message)));
    Ok(Outcome::Completed)
}
