//! A change's code with an analyzer's configuration put back as the base has it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;

use super::config_files;
use super::table::Analyzer;
use crate::detect::markers::{folders_above, joined};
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
    let base_files = base.tracked_paths().await?;
    let files = new.files().await?;
    let origins = CodeMoves::new(analyzer, &in_base, &base_files, &files, touched).follow(&in_base);
    let mut paths: BTreeSet<RepoPath> = origins.keys().cloned().collect();
    for file in touched {
        paths.extend(
            file.names().filter(|path| is_configuration(analyzer, &in_base, path)).cloned(),
        );
    }

    let mut replacements = Replacements::new();
    for path in &paths {
        if new.is_protected(path) {
            continue;
        }
        let before = bytes_through_link(base, origins.get(path).unwrap_or(path)).await?;
        let now = bytes_through_link(new, path).await?;
        let merged = |merge: fn(Option<&str>, &str) -> Option<String>| {
            let old = before.as_deref().and_then(Text::decode);
            let now = Text::decode(now.as_deref()?)?;
            merge(old.as_ref().map(Text::as_str), now.as_str()).map(String::into_bytes)
        };
        let wanted = match path.file_name() {
            "Cargo.toml" => merged(with_lints_of).or_else(|| now.clone()),
            // It describes the code, and configures nothing.
            "go.mod" => now.clone(),
            "package.json" if now.is_some() => merged(with_linter_keys_of).or_else(|| now.clone()),
            _ => before.clone(),
        };
        // A link may lead to a folder, or to a file that is itself put back.
        if wanted != now || matches!(new.read(path).await?, Content::Symlink) {
            replacements.insert(path.clone(), wanted);
        }
    }
    Ok(replacements)
}

fn is_configuration(analyzer: &Analyzer, in_base: &BTreeSet<RepoPath>, path: &RepoPath) -> bool {
    in_base.contains(path) || config_files::is_named_for(analyzer, path)
}

/// Where a change leaves the files that an analyzer checks. A configuration follows that code, and
/// not its own file, which the change could rewrite, rename or move over other code.
#[derive(Default)]
struct CodeMoves {
    /// The files that are in the base and still in their place.
    kept: Vec<RepoPath>,
    /// The files that are only in the base, each with its new name if git sees a rename.
    removed: BTreeMap<RepoPath, Option<RepoPath>>,
    /// The files that are not in the base, by the last part of their paths.
    added: BTreeMap<String, Vec<RepoPath>>,
}

impl CodeMoves {
    /// `files` are those after the change, in order.
    fn new(
        analyzer: &Analyzer,
        in_base: &BTreeSet<RepoPath>,
        base_files: &BTreeSet<RepoPath>,
        files: &[RepoPath],
        touched: &[CandidatePath],
    ) -> Self {
        let is_code = |path: &RepoPath| {
            analyzer.files.matches(path.as_str()) && !is_configuration(analyzer, in_base, path)
        };
        let mut moves = Self::default();
        for path in files.iter().filter(|path| is_code(path)) {
            if base_files.contains(path) {
                moves.kept.push(path.clone());
            } else {
                moves.added.entry(path.file_name().to_owned()).or_default().push(path.clone());
            }
        }
        for file in touched {
            let old = file.old_path();
            if base_files.contains(old) && files.binary_search(old).is_err() && is_code(old) {
                moves.removed.insert(old.clone(), (*old != file.path).then(|| file.path.clone()));
            }
        }
        moves
    }

    /// The new place of each configuration file whose code has moved, with its place in the base.
    fn follow(&self, configuration: &BTreeSet<RepoPath>) -> BTreeMap<RepoPath, RepoPath> {
        let folders: BTreeSet<_> = configuration.iter().flat_map(folders_above).collect();
        let destinations: BTreeMap<_, _> =
            folders.iter().filter_map(|folder| Some((folder, self.destination(folder)?))).collect();
        let mut origins = BTreeMap::new();
        for path in configuration {
            let moved = folders_above(path)
                .find_map(|folder| joined(destinations.get(&folder)?, path.below(&folder)?));
            // A configuration that the base has in that place stays.
            if let Some(moved) = moved.filter(|moved| !configuration.contains(moved)) {
                origins.insert(moved, path.clone());
            }
        }
        origins
    }

    /// The folder to which at least half of this folder's code has gone. `None` if some code stays
    /// behind, or if that folder has older code, whose rules must not change.
    fn destination(&self, folder: &RepoPath) -> Option<RepoPath> {
        let has_older_code =
            |place: &RepoPath| self.kept.iter().any(|file| file.below(place).is_some());
        let mut count = 0;
        let mut arrivals = BTreeMap::<RepoPath, usize>::new();
        for (old, renamed) in &self.removed {
            let Some(inner) = old.below(folder) else { continue };
            count += 1;
            let depth = inner.matches('/').count();
            if let Some(renamed) = renamed {
                if let Some(place) = folders_above(renamed).nth(depth) {
                    *arrivals.entry(place).or_default() += 1;
                }
                continue;
            }
            // Git sees no rename of a file that is untracked, or that has changed much.
            for file in self.added.get(old.file_name()).into_iter().flatten() {
                if let Some(place) = folders_above(file).nth(depth)
                    && file.below(&place) == Some(inner)
                {
                    *arrivals.entry(place).or_default() += 1;
                }
            }
        }
        let (place, arrived) = arrivals.into_iter().max_by_key(|(_, arrived)| *arrived)?;
        // Code that only went further down is still under its configuration.
        let has_moved = arrived * 2 >= count && place.below(folder).is_none();
        (has_moved && !has_older_code(folder) && !has_older_code(&place)).then_some(place)
    }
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
