//! Adds the tests that proved the fixed findings to the project, for `fix --with-test`.

use anyhow::Result;

use super::fixer::Fixer;
use crate::proof::{fits_at_its_path, with_test};
use base::finding::{Finding, Proof, ProofTest};
use base::path::RepoPath;
use base::policy::{Access, Decision};
use repo::Snapshot;

/// How many other names are tried for a test whose own is taken.
const MOST_RENAMES: usize = 20;

/// Adds the finding's test to the fixer's edits, and returns a sentence on how that went.
pub async fn add(fixer: &mut Fixer<'_>, finding: &Finding) -> Result<String> {
    let Some(test) = finding.proof().and_then(Proof::failing_test) else {
        let id = &finding.id;
        return Ok(format!("No test was added for `{id}`, which is not proven."));
    };
    let snapshot = &fixer.snapshot;
    let policy = &snapshot.workspace().policy;
    let path = free_path(snapshot, test).await?;
    let path = path.filter(|path| {
        policy.decide(&Access::Write(path.clone())) == Decision::Allow
            && snapshot.resolve(path).as_ref() == Some(path)
    });
    let Some(path) = path else {
        return Ok(format!("No test was added for `{}`: {} is taken.", finding.id, test.path));
    };
    let note = format!("Added the finding's test to {path}.");
    fixer.snapshot = with_test(snapshot, &ProofTest { path, ..test.clone() }).await?;
    Ok(note)
}

/// The test's own path or, if another file has that, the same with a number. In some languages a
/// file's name is that of its class, or its tests' names would clash, so those get no other.
async fn free_path(snapshot: &Snapshot, test: &ProofTest) -> Result<Option<RepoPath>> {
    let path = &test.path;
    let (stem, extensions) = path.file_name().split_once('.').unwrap_or((path.file_name(), ""));
    let (stem, suffix) = stem.strip_suffix("_test").map_or((stem, ""), |stem| (stem, "_test"));
    let folder = path.parent().unwrap_or_default();
    let can_rename = !["go", "php"].contains(&path.extension().as_str());
    let others = (2..MOST_RENAMES).filter(|_| can_rename);
    let others = others.filter_map(|number| {
        folder.child(format!("{stem}_{number}{suffix}.{extensions}").as_ref())
    });
    for candidate in std::iter::once(path.clone()).chain(others) {
        let moved = ProofTest { path: candidate.clone(), ..test.clone() };
        if fits_at_its_path(snapshot, &moved).await? {
            return Ok(Some(candidate));
        }
    }
    Ok(None)
}
