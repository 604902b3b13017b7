//! Asks about a command's changes to guarded files, and makes those that a person agrees to.

use anyhow::Result;
use serde_json::Value;

use super::context::ToolContext;
use super::permission::PermissionChecker;
use super::tool::ToolOutput;
use base::outcome::describe;
use base::path::RepoPath;
use base::policy::Access;
use base::tool_error::{ErrorCode, ToolError};

const NOTES_SHOWN: usize = 20;
const NEEDS_A_YES: &str = "it needs a person's yes, which an editing tool can ask for";

/// Settles the changes of every command that has ended, and tells the caller which were not made.
pub async fn resolve_changes(
    context: &ToolContext,
    permissions: &PermissionChecker,
    output: &mut ToolOutput,
) {
    let Some(environment) = &context.environment else { return };
    let mut notes = Vec::new();
    for mut write_back in environment.runner.take_unsettled() {
        notes.append(&mut write_back.failures);
        let mut was_refused = false;
        // Each stays in the list until it is settled, so that a cancelled call loses none.
        while let Some(change) = write_back.held.first() {
            let permitted = permit(context, permissions, &change.path, was_refused).await;
            if let Err(error) = permitted.and_then(|()| write_back.apply(change)) {
                let is_refusal = ToolError::of(&error).code == ErrorCode::PermissionRequired;
                let reason = if is_refusal { NEEDS_A_YES.to_owned() } else { describe(&error) };
                notes.push(write_back.set_aside(change, &reason));
                was_refused |= is_refusal;
            }
            write_back.held.remove(0);
        }
    }
    if notes.len() > NOTES_SHOWN {
        let rest = notes.split_off(NOTES_SHOWN).len();
        notes.push(format!("{rest} more changes were not made."));
    }
    for note in notes {
        context.job.warn(&note);
        output.text += &format!("\n[{note}]");
        if let Some(data) = output.data.as_object_mut()
            && let Value::Array(warnings) =
                data.entry("warnings").or_insert(Value::Array(Vec::new()))
        {
            warnings.push(note.into());
        }
    }
}

/// After one refusal, nobody is asked about the rest of the same command.
async fn permit(
    context: &ToolContext,
    permissions: &PermissionChecker,
    path: &RepoPath,
    was_refused: bool,
) -> Result<()> {
    let job = if was_refused { context.job.unattended() } else { context.job.after_command() };
    let repository = &context.snapshot.workspace().repository;
    let is_new_repository =
        path.file_name() == ".git" && path.under(&repository.root).symlink_metadata().is_err();
    if !is_new_repository {
        return permissions.permit_one(context, &job, &Access::Write(path.clone())).await;
    }
    // Build tools keep clones in ignored folders, where git does not look.
    let folder = path.parent().unwrap_or_default();
    if !folder.as_str().is_empty() && repository.is_ignored(&folder).await? {
        return Ok(());
    }
    let opening =
        "A command made this git repository, whose settings and hooks can run programs. Keep it?";
    permissions.permit_one(context, &job, &Access::destroy(opening, path.as_str())).await
}
