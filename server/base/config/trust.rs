//! Which privileged settings and programs a person has approved. Trust in settings is for exact
//! content, so a change to any of them withdraws it. It is kept outside the repository, which could
//! otherwise ship it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::layer::{SettingValues, SettingsOrigin};
use crate::store;

const VERSION: u32 = 1;
/// Records may hold a digest of the first kind, made when these settings needed no trust.
const NOT_IN_FIRST_DIGEST: [&str; 3] = ["model.name", "verifier.name", "fix.verify_seconds"];

/// The settings of one layer that take effect only with trust.
#[derive(Clone, Debug)]
pub struct PrivilegedSettings {
    /// The layer that gave them.
    pub origin: SettingsOrigin,
    /// The settings, by their keys.
    pub entries: SettingValues,
    /// Whether all of them take effect.
    pub trusted: bool,
    /// The keys among `entries` that take no effect, for want of trust.
    pub withheld: BTreeSet<String>,
}

/// What a person has approved for one repository, as it is stored.
#[derive(Default, Serialize, Deserialize)]
struct TrustRecord {
    root: String,
    digests: BTreeMap<SettingsOrigin, String>,
    /// A record from before programs could be trusted grants none.
    #[serde(default)]
    programs: BTreeSet<String>,
}

impl PrivilegedSettings {
    /// Checks `entries` against the record for the root `needs_trust`. With `None`, all are
    /// trusted.
    pub(super) fn new(
        origin: SettingsOrigin,
        entries: SettingValues,
        needs_trust: Option<&Path>,
    ) -> Result<Self> {
        let withheld = match needs_trust {
            Some(root) => withheld_keys(&entries, load(root)?.digests.get(&origin)),
            None => BTreeSet::new(),
        };
        Ok(Self { origin, entries, trusted: withheld.is_empty(), withheld })
    }

    /// One `key = value` line for each setting, under the name of its source.
    pub fn listing(&self) -> String {
        let lines = self.entries.iter().map(|(key, value)| format!("\n  {key} = {value}"));
        format!("From {}:{}", self.origin.description(), lines.collect::<Vec<_>>().concat())
    }

    /// Tells the user which settings are ignored, and how to trust them.
    pub(super) fn warning(&self) -> String {
        let keys: Vec<_> = self.withheld.iter().map(|key| format!("`{key}`")).collect();
        let remedy = match self.origin {
            SettingsOrigin::Editor => {
                "pick the Trust code action, or move it to your settings file"
            }
            _ => "read the file, then run `secondlook trust`",
        };
        let place = self.origin.description();
        format!("ignoring {} in {place}, which is not trusted; {remedy}", keys.join(", "))
    }
}

/// Records trust in the settings that were shown, and in these programs.
pub fn grant(
    root: &Path,
    shown: &[PrivilegedSettings],
    programs: impl IntoIterator<Item = String>,
) -> Result<()> {
    let _lock = lock()?;
    let mut record = load(root)?;
    record.root = root.display().to_string();
    record.digests.extend(shown.iter().map(|layer| (layer.origin, digest(&layer.entries))));
    record.programs.extend(programs);
    store::save_synced(&location(root)?, VERSION, &record)
}

/// The programs that may run on this repository's code unasked.
pub fn programs(root: &Path) -> Result<BTreeSet<String>> {
    Ok(load(root)?.programs)
}

/// Takes back all trust in a repository, and returns whether there was any.
pub fn revoke(root: &Path) -> Result<bool> {
    let path = location(root)?;
    let _lock = lock()?;
    match std::fs::remove_file(&path) {
        Err(error) if store::is_absent(&error) => Ok(false),
        removed => {
            removed.map(|()| true).with_context(|| format!("cannot remove {}", path.display()))
        }
    }
}

/// Locks the records. Otherwise a grant could write back a record that was read before another
/// grant or a revoking.
fn lock() -> Result<std::fs::File> {
    store::lock(&store::user_data_dir()?.join("trust.lock"))
}

fn load(root: &Path) -> Result<TrustRecord> {
    let record = store::load(&location(root)?, VERSION);
    Ok(record
        .context("the trust record is damaged; run `secondlook trust --revoke`")?
        .unwrap_or_default())
}

fn location(root: &Path) -> Result<PathBuf> {
    let name = store::digest([root.to_string_lossy().as_ref()]);
    Ok(store::user_data_dir()?.join("trust").join(format!("{name}.json")))
}

/// The keys that the recorded digest does not cover.
fn withheld_keys(entries: &SettingValues, recorded: Option<&String>) -> BTreeSet<String> {
    if recorded == Some(&digest(entries)) {
        return BTreeSet::new();
    }
    let mut covered = entries.clone();
    covered.retain(|key, _| !NOT_IN_FIRST_DIGEST.contains(&key.as_str()));
    if recorded != Some(&store::digest([json!(covered).to_string().as_str()])) {
        return entries.keys().cloned().collect();
    }
    // Whoever let the repository choose a provider or a server also let it name the model there.
    let is_covered = |key: &str| match key.strip_suffix(".name") {
        Some(table) if table == "model" || table == "verifier" => ["provider", "base_url"]
            .iter()
            .any(|name| covered.contains_key(&format!("{table}.{name}"))),
        _ => covered.contains_key(key),
    };
    entries.keys().filter(|key| !is_covered(key)).cloned().collect()
}

/// The digest of these settings. Its label keeps it from passing for one of the first kind, which
/// had none.
fn digest(entries: &SettingValues) -> String {
    store::digest(["settings", json!(entries).to_string().as_str()])
}
