//! Formats the edited files while an edit is validated.

use std::sync::Arc;

use anyhow::Result;

use super::{Clock, EditValidator};
use base::job::Event;
use base::path::RepoPath;
use base::text::Text;
use exec::Task;
use repo::FileEdit;
use toolchains::formatters::{self, Formatting};

/// The formatter of each edited file that has one.
pub struct Formatters(Vec<(RepoPath, Formatting)>);

impl Formatters {
    /// Finds the formatters of the edited `paths`. A formatter that is not installed is no reason
    /// to hold a fix back.
    pub async fn plan(validator: &EditValidator<'_>, paths: &[RepoPath]) -> Self {
        let mut plans = Vec::new();
        let edits = validator.draft.pending();
        for path in paths.iter().filter(|path| edits.files()[*path].after.is_some()) {
            if validator.has_tool(agent::tools::names::RUN_FORMATTER)
                && let Ok(Some(formatting)) = formatters::plan(validator.draft, path).await
            {
                plans.push((path.clone(), formatting));
            }
        }
        Self(plans)
    }

    /// The commands that would run, to ask permission for.
    pub fn tasks(&self) -> impl Iterator<Item = Task> {
        self.0.iter().map(|(_, formatting)| formatting.task.clone())
    }

    /// Formats only files that were formatted before, so that a fix stays small. Returns what it
    /// did.
    pub async fn run(&self, validator: &EditValidator<'_>, clock: Clock) -> Result<Option<String>> {
        let mut notes = Vec::new();
        for (path, formatting) in &self.0 {
            let edit = validator.draft.pending().files().get(path).cloned();
            let Some(FileEdit { before, after: Some(after) }) = edit else { continue };
            if validator.dispatcher.permit(validator.job, formatting.task.access()).await.is_err() {
                continue;
            }
            let name = formatting.name();
            validator.job.emit(Event::Activity(format!("{name} {path}")));
            let format = |text| format(validator, formatting, text, clock);
            let note = match format(&after).await? {
                None => format!("{name} could not format {path}."),
                Some(formatted) if formatted == *after => format!("Formatted with {name}."),
                Some(formatted) => match &before {
                    Some(before) if format(before).await?.as_ref() != Some(before) => {
                        format!("{path} was not formatted before, and is left so.")
                    }
                    _ => {
                        validator.draft.edit(path, Arc::new(formatted)).await?;
                        format!("Formatted with {name}.")
                    }
                },
            };
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
        Ok((!notes.is_empty()).then(|| notes.join(" ")))
    }
}

async fn format(
    validator: &EditValidator<'_>,
    formatting: &Formatting,
    text: &Text,
    clock: Clock,
) -> Result<Option<Text>> {
    let task = Task { limit: clock.left(), ..formatting.task_for(text) };
    let finished = validator.environment.run(validator.draft, &task).await?;
    Ok(formatting.result(text, &finished).ok())
}
