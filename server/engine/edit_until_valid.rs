//! The loop that fixes and upgrades share: an agent edits, our code validates, and what is wrong
//! goes back to the agent.

use anyhow::Result;

use agent::AgentRun;
use base::text::clip;

/// How often an agent is sent back to its edits.
const RETRIES: usize = 2;
const OBJECTION_CHARACTERS: usize = 12_000;

/// Validates an agent's edits after each of its attempts, and keeps the result of the last.
pub(crate) trait Validator {
    /// A value that changes whenever the agent does something.
    type Progress: PartialEq;

    /// How far the agent has got.
    fn progress(&self) -> Self::Progress;

    /// Validates an attempt that the agent has described with `account`. Returns the objections to
    /// it; with none, the loop ends.
    async fn validate(&mut self, account: String, is_retry: bool) -> Result<Vec<String>>;

    /// Called before each retry. Returns the message that tells the agent of these objections.
    fn prepare_retry(&self, objections: &str) -> String;
}

/// Lets the agent work until there is no objection, it gives up, or its retries are used up. Only
/// `validator` knows which it was.
///
/// An agent gives up by doing nothing in a retry. That reply never reaches `validator`, so the
/// account that it keeps is always of the edits that are there.
pub(crate) async fn edit_until_valid(
    mut run: AgentRun<'_>,
    validator: &mut impl Validator,
) -> Result<()> {
    let mut account = run.until_reply().await?;
    let mut retries = 0;
    loop {
        let objections = validator.validate(account, retries > 0).await?;
        if objections.is_empty() || retries == RETRIES {
            return Ok(());
        }
        retries += 1;
        let objections = objections.join("\n\n");
        run.request_retry(&validator.prepare_retry(&clip(&objections, OBJECTION_CHARACTERS)));
        let before = validator.progress();
        account = run.until_reply().await?;
        if validator.progress() == before {
            return Ok(());
        }
    }
}
