//! What a command wrote on a stage becomes edits, by the rules for any other edit.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::context::ToolContext;
use super::permission::Keeper;
use crate::base::outcome::describe;
use crate::base::path::RepoPath;
use crate::base::policy::Access;
use crate::base::text::Text;
use crate::workspace::keep_credentials_covered;

const MOST_FILES: usize = 100;

/// Returns a note for the caller.
pub async fn into_edits(context: &ToolContext, keeper: &Keeper) -> String {
    let written = std::mem::take(&mut *context.written.lock());
    if written.len() > MOST_FILES {
        return format!("\n[It changed over {MOST_FILES} files, so none of that was kept.]");
    }
    let mut note = String::new();
    for (path, after) in written {
        match take(context, keeper, &path, after).await {
            Ok(Some(verb)) => {
                note += &format!("\n[It {verb} {path}, which is now one of your edits.]");
            }
            Ok(None) => {}
            Err(error) => note += &format!("\n[Its change was not kept: {}]", describe(&error)),
        }
    }
    note
}

async fn take(
    context: &ToolContext,
    keeper: &Keeper,
    path: &RepoPath,
    after: Option<Arc<Text>>,
) -> Result<Option<&'static str>> {
    let snapshot = &context.snapshot;
    let before = snapshot.read(path).await?.into_text(path)?;
    if before == after {
        return Ok(None);
    }
    ensure!(context.target(path)? == *path, "{path} is behind a link");
    keeper.permit(context, vec![Access::Write(path.clone())]).await?;
    let Some(after) = after else {
        return snapshot.delete(path).await.map(|()| Some("deleted"));
    };
    before.iter().try_for_each(|before| keep_credentials_covered(before, &after))?;
    snapshot.edit(path, after).await?;
    Ok(Some(if before.is_some() { "changed" } else { "created" }))
}
