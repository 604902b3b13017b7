//! A change's code with an analyzer's configuration put back as the base has it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;

use super::config_files;
use super::table::Analyzer;
use crate::detect::markers::folders_above;
use base::path::RepoPath;
use base::text::Text;
use repo::{CandidatePath, Content, Snapshot};

/// The content that each of some files is to have, or `None` if it is not to be there.
pub type Replacements = BTreeMap<RepoPath, Option<Vec<u8>>>;

/// The parts of `package.json` that configure linters. The rest describes the code.
const PACKAGE_KEYS: [&str; 3] = ["eslintConfig", "eslintIgnore", "prettier"];

/// The replacements that undo what the change did to this analyzer's configuration. `touched` is
/// every file of the change, whether it is reviewed or not.
pub async fn replacements(
    analyzer: &Analyzer,
    base: &Snapshot,
    new: &Snapshot,
    touched: &[CandidatePath],
) -> Result<Replacements> {
    let in_base = config_files::in_base(analyzer, base).await?;
    let files = new.files().await?;
    let folders: BTreeSet<_> = files.iter().flat_map(folders_above).collect();

    let mut replacements = Replacements::new();
    for file in touched {
        // A configuration that moved with all of its folder still belongs to that code.
        let moved_from = Some(file.old_path()).filter(|old| {
            old.file_name() == file.path.file_name()
                && old.parent().is_some_and(|folder| !folders.contains(&folder))
                && !in_base.contains(&file.path)
        });
        for path in file.names() {
            let is_configuration =
                in_base.contains(path) || config_files::is_named_for(analyzer, path);
            if !is_configuration || new.is_protected(path) {
                continue;
            }
            let before = bytes_through_link(base, moved_from.unwrap_or(path)).await?;
            let now = bytes_through_link(new, path).await?;
            let merged = |merge: fn(Option<&str>, &str) -> Option<String>| {
                let old = before.as_deref().and_then(Text::decode);
                let now = Text::decode(now.as_deref()?)?;
                merge(old.as_ref().map(Text::as_str), now.as_str()).map(String::into_bytes)
            };
            let wanted = match path.file_name() {
                "Cargo.toml" => merged(with_lints_of).or_else(|| now.clone()),
                "package.json" if now.is_some() => {
                    merged(with_linter_keys_of).or_else(|| now.clone())
                }
                _ => before.clone(),
            };
            // A link may lead to a folder, or to a file that is itself put back.
            if wanted != now || matches!(new.read(path).await?, Content::Symlink) {
                replacements.insert(path.clone(), wanted);
            }
        }
    }
    Ok(replacements)
}

async fn bytes_through_link(snapshot: &Snapshot, path: &RepoPath) -> Result<Option<Vec<u8>>> {
    let target = match snapshot.read(path).await? {
        Content::Symlink => snapshot.link_target(path).await?,
        _ => Some(path.clone()),
    };
    match target.filter(|target| !snapshot.is_protected(target)) {
        Some(target) => {
            Ok(snapshot.read_ignoring_protection(&target).await?.map(|blob| blob.bytes))
        }
        None => Ok(None),
    }
}

/// The new `Cargo.toml` with the lint tables of the old one, or `None` if it has those already.
fn with_lints_of(before: Option<&str>, now: &str) -> Option<String> {
    let original: toml::Table = now.parse().ok()?;
    let old = before.and_then(|text| text.parse::<toml::Table>().ok());
    let mut manifest = original.clone();
    // A new crate may take its workspace's lints.
    let inherits = manifest.get("lints").is_some_and(|lints| lints.get("workspace").is_some());
    if let Some(lints) = old.as_ref().and_then(|old| old.get("lints")) {
        manifest.insert("lints".to_owned(), lints.clone());
    } else if old.is_some() || !inherits {
        manifest.remove("lints");
    }
    if let Some(toml::Value::Table(workspace)) = manifest.get_mut("workspace") {
        if let Some(lints) = old.as_ref().and_then(|old| old.get("workspace")?.get("lints")) {
            workspace.insert("lints".to_owned(), lints.clone());
        } else if let Some(lints) = workspace.get_mut("lints") {
            // Cargo refuses a crate that inherits a table which is not there.
            *lints = toml::Table::new().into();
        }
    }
    (manifest != original).then(|| manifest.to_string())
}

/// The new `package.json` with the linters' settings of the old one, or `None` if it has those
/// already.
fn with_linter_keys_of(before: Option<&str>, now: &str) -> Option<String> {
    let original: serde_json::Map<String, Value> = serde_json::from_str(now).ok()?;
    let old: Value = before.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let mut package = original.clone();
    for key in PACKAGE_KEYS {
        match old.get(key) {
            Some(value) => package.insert(key.to_owned(), value.clone()),
            None => package.remove(key),
        };
    }
    (package != original).then(|| Value::Object(package).to_string())
}
