//! Credentials that one commit of a change adds and a later one removes. The final diff does not
//! show them, but a push publishes every commit.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;

use crate::credentials::{self, REVOKE, Secret};
use crate::{CheckResult, protected_files};
use base::finding::{Finding, Severity};
use base::path::RepoPath;
use base::secrets;
use base::text::Text;
use repo::git::{Blob, CommittedFile};
use repo::{Change, Revision, SkipReason, by_convention};

/// Finds the credentials that only the change's earlier commits hold. The findings are on whole
/// files, since the lines are gone. `earlier` are the findings of the other checks: all findings in
/// one file must point into one text.
pub async fn check(change: &Change, earlier: &[Finding]) -> Result<Vec<Finding>> {
    let workspace = change.new.workspace();
    let tip = match change.new.base() {
        Revision::Tree(commit) => Some(commit.clone()),
        Revision::WorkingTree | Revision::Index => {
            workspace.repository.commit_if_any("HEAD").await?
        }
    };
    let Some(tip) = tip.filter(|tip| tip != change.old()) else { return Ok(Vec::new()) };
    let files = workspace.repository.committed_files(change.old(), &tip).await?;
    let is_one_commit = files.iter().all(|file| file.commit == tip);
    if is_one_commit && matches!(change.new.base(), Revision::Tree(_)) {
        return Ok(Vec::new());
    }

    let mut findings = Vec::new();
    let mut reported = HashSet::new();
    for (file, mut secrets) in removed_secrets(change, &files).await? {
        secrets.retain(|secret| !reported.contains(&secret.value));
        drop_inherited(change, &files, file, &mut secrets).await?;
        for secret in secrets {
            if reported.insert(secret.value.clone()) {
                let text = text_for(change, earlier, &file.path).await?;
                findings.push(result_for(file, &secret).into_finding(
                    &file.path,
                    &text,
                    "credentials",
                    "security",
                ));
            }
        }
    }
    Ok(findings)
}

/// Each committed file with those of its secrets that the change does not end with.
async fn removed_secrets<'a>(
    change: &Change,
    files: &'a [CommittedFile],
) -> Result<Vec<(&'a CommittedFile, Vec<Secret>)>> {
    let vendored = change.skipped.iter().filter(|skipped| skipped.reason == SkipReason::Vendored);
    let vendored: HashSet<_> = vendored.map(|skipped| &skipped.path).collect();
    let is_wanted = |path| {
        change.covers(path)
            && !vendored.contains(path)
            && by_convention(path, "") != Some(SkipReason::Vendored)
    };
    let versions = files.iter().filter(|file| is_wanted(&file.path));
    let (versions, ids): (Vec<_>, Vec<_>) =
        versions.filter_map(|file| Some((file, file.new_id.as_deref()?))).unzip();
    let ordinary =
        change.files.iter().chain(&change.machine_made).filter_map(|file| file.new.clone());
    let protected = change.protected.iter().filter_map(|file| Text::decode(&file.new.bytes));
    let final_texts: Vec<_> = ordinary.chain(protected.map(Arc::new)).collect();

    let mut removed = Vec::new();
    let take = |index: usize, blob: Option<Blob>| {
        let file = versions[index];
        let mut secrets = blob.map(|blob| secrets_in(change, file, &blob)).unwrap_or_default();
        secrets.retain(|secret| {
            (change.is_gated || secret.allowed_after.is_none())
                && !final_texts.iter().any(|text| text.stored().as_str().contains(&secret.value))
        });
        if !secrets.is_empty() {
            removed.push((file, secrets));
        }
    };
    let workspace = change.new.workspace();
    workspace.repository.read_blobs(&ids, workspace.limits.file_bytes, take).await?;
    Ok(removed)
}

fn secrets_in(change: &Change, file: &CommittedFile, blob: &Blob) -> Vec<Secret> {
    let path = &file.path;
    if secrets::is_binary_secret(path, &blob.bytes) {
        let id = file.new_id.clone().unwrap_or_default();
        let is_kept = change.protected.iter().any(|kept| kept.new.has_id(&id));
        let secret = Secret {
            range: 0..0,
            line: 0,
            value: id,
            kind: "a key store",
            severity: Severity::Critical,
            allowed_after: None,
        };
        return if is_kept { Vec::new() } else { vec![secret] };
    }
    let Some(text) = Text::decode(&blob.bytes) else { return Vec::new() };
    if change.new.is_protected(path) {
        return protected_files::secrets_in(path, &text);
    }
    let mut secrets = credentials::secrets_in(path, &text);
    // Generated files are full of hashes, so only a token of a known format counts there.
    if !secrets.is_empty() && by_convention(path, text.as_str()).is_some() {
        secrets.retain(|secret| secret.severity == Severity::Critical);
    }
    secrets
}

/// Drops the secrets that the commit only kept or moved: they were in a file that it changed.
async fn drop_inherited(
    change: &Change,
    files: &[CommittedFile],
    file: &CommittedFile,
    secrets: &mut Vec<Secret>,
) -> Result<()> {
    if secrets.is_empty() {
        return Ok(());
    }
    let same_commit = files.iter().filter(|other| other.commit == file.commit);
    let ids: BTreeSet<_> =
        same_commit.flat_map(|other| &other.old_ids).map(String::as_str).collect();
    secrets.retain(|secret| !ids.contains(secret.value.as_str()));
    let take = |_, blob: Option<Blob>| {
        if let Some(old) = blob.and_then(|blob| Text::decode(&blob.bytes)) {
            secrets.retain(|secret| !old.as_str().contains(&secret.value));
        }
    };
    let workspace = change.new.workspace();
    workspace.repository.read_blobs(&Vec::from_iter(ids), workspace.limits.file_bytes, take).await
}

async fn text_for(change: &Change, earlier: &[Finding], path: &RepoPath) -> Result<Arc<Text>> {
    if let Some(finding) = earlier.iter().find(|finding| finding.site.path == *path) {
        return Ok(Arc::clone(&finding.site.text));
    }
    let content = change.new.without_ignored().read(path).await?;
    Ok(content.text().cloned().unwrap_or_else(|| Arc::new(Text::new(""))))
}

fn result_for(file: &CommittedFile, secret: &Secret) -> CheckResult {
    let commit = &file.commit;
    let place = if secret.range.is_empty() {
        String::new()
    } else {
        format!(" on line {}", secret.line + 1)
    };
    CheckResult {
        range: 0..0,
        severity: secret.severity,
        title: format!("Commit {commit:.10} still holds {}", secret.kind),
        message: format!(
            "It was added{place} and removed later, but a push publishes every commit. Take it out \
             of that commit, as with `git rebase -i {commit:.10}^`. {REVOKE}"
        ),
        fix: Vec::new(),
    }
}
