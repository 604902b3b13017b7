//! What a command wrote in a draft becomes edits, by the rules for any other edit.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::context::ToolContext;
use super::permission::PermissionChecker;
use base::outcome::describe;
use base::path::RepoPath;
use base::policy::Access;
use base::text::Text;
use exec::WrittenFiles;
use repo::keep_credentials_covered;

const MOST_FILES: usize = 100;

/// Turns what the call's commands wrote into edits, and returns a note for the caller.
pub async fn into_edits(context: &ToolContext, permissions: &PermissionChecker) -> String {
    let WrittenFiles { files, has_more } = std::mem::take(&mut *context.written.lock());
    if files.len() > MOST_FILES {
        return format!("\n[It changed over {MOST_FILES} files, so none of that was kept.]");
    }
    let (mut notes, mut deleted) = (Vec::new(), Vec::new());
    deleted.extend(files.iter().filter(|(_, after)| after.is_none()).map(|(path, _)| path.clone()));
    for (path, after) in files.iter().filter_map(|(path, after)| Some((path, after.as_ref()?))) {
        match take(context, permissions, path, after, &mut deleted).await {
            Ok(Some(deed)) => notes.push(format!("It {deed}, which is now one of your edits.")),
            Ok(None) => {}
            Err(error) => notes.push(format!("Its change was not kept: {}", describe(&error))),
        }
    }
    // It may have gone to a place that is not kept, and would then be lost.
    let restored = deleted.iter().map(|path| format!("{path} is back; only apply_patch deletes."));
    notes.extend(restored);
    if has_more {
        notes.push("Ignored files that commands wrote are no edits, and the final tests will not see them.".into());
    }
    notes.iter().map(|note| format!("\n[{note}]")).collect::<Vec<_>>().concat()
}

/// A file with the text of a `deleted` one has been moved.
async fn take(
    context: &ToolContext,
    permissions: &PermissionChecker,
    path: &RepoPath,
    after: &Arc<Text>,
    deleted: &mut Vec<RepoPath>,
) -> Result<Option<String>> {
    let snapshot = &context.snapshot;
    let before = snapshot.read(path).await?.into_text(path)?;
    if before.as_ref() == Some(after) {
        return Ok(None);
    }
    ensure!(context.target(path)? == *path, "{path} is behind a link");
    permissions.permit(context, vec![Access::Write(path.clone())]).await?;
    if let Some(place) =
        snapshot.read_all(deleted).await?.iter().position(|content| content.text() == Some(after))
    {
        let from = deleted.remove(place);
        permissions.permit(context, vec![Access::Write(from.clone())]).await?;
        snapshot.rename(&from, path).await?;
        return Ok(Some(format!("moved {from} to {path}")));
    }
    before.iter().try_for_each(|before| keep_credentials_covered(before, after))?;
    snapshot.edit(path, Arc::clone(after)).await?;
    Ok(Some(format!("{} {path}", if before.is_some() { "changed" } else { "created" })))
}
