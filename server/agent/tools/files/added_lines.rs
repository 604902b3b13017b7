//! The lines that an edit would add, found by making it on a fork of the code.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use crate::dispatch::ToolContext;
use base::text::Text;
use repo::patch::Patch;
use repo::{Content, RenamedSecrets, Snapshot, quote};

/// Those of a patch, or none if it does not apply.
pub async fn by_patch(context: &ToolContext, patch: &str) -> Result<Vec<String>> {
    Ok(added_by_patch(&view(context).await?, patch).await.unwrap_or_default())
}

/// Those of putting `new` in the place of `old`, or none if the file cannot be edited.
pub async fn by_replacement(
    context: &ToolContext,
    path: &str,
    old: &str,
    new: &str,
) -> Result<Vec<String>> {
    let Ok(path) = context.path(path).and_then(|path| context.target(&path)) else {
        return Ok(Vec::new());
    };
    let content = view(context).await?.read(&path).await?;
    let Some(before) = content.text() else { return Ok(Vec::new()) };
    let after = match quote::locate(before, old).first() {
        Some(found) => {
            let (range, replacement) = quote::substitute(before, found, old, new);
            before.edited([(range, replacement.as_str())])
        }
        None => Text::new(new),
    };
    Ok(added_lines(before.lines(), after.lines()))
}

/// The code as the tool will see it. An objection quotes a line, which must not be a protected one.
async fn view(context: &ToolContext) -> Result<Snapshot> {
    if context.environment().is_ok() {
        RenamedSecrets::now(context.snapshot.workspace()).await?.apply_to(&context.snapshot);
    }
    Ok(context.snapshot.clone())
}

/// Applies the patch to a fork, so that the guards read it exactly as the tool does.
async fn added_by_patch(snapshot: &Snapshot, patch: &str) -> Result<Vec<String>> {
    let patch = Patch::parse(patch)?;
    let paths = Vec::from_iter(patch.paths().cloned().collect::<BTreeSet<_>>());
    let before = snapshot.read_all(&paths).await?;
    let after = patch.applied_to(snapshot).await?.read_all(&paths).await?;
    Ok(added_lines(lines_of(&before), lines_of(&after)))
}

fn lines_of(contents: &[Content]) -> impl Iterator<Item = &str> {
    contents.iter().filter_map(Content::text).flat_map(|text| text.lines())
}

/// The lines that occur more often afterwards. A line that only moves is not new.
fn added_lines<'a>(
    before: impl Iterator<Item = &'a str>,
    after: impl Iterator<Item = &'a str>,
) -> Vec<String> {
    let mut counts = HashMap::<_, isize>::new();
    for line in before {
        *counts.entry(line).or_default() += 1;
    }
    let added = after.filter(|line| {
        let count = counts.entry(line).or_default();
        *count -= 1;
        *count < 0
    });
    added.map(str::to_owned).collect()
}
