//! What stands in the way of a package's latest version.

use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::locked::LockFile;
use super::outdated::Release;
use super::requirements::Requirement;
use super::version::range_excludes;
use super::{InstalledPackage, PackageManager, Project, Version, read_text};
use base::path::canonical;
use base::text::one_line;

/// What a project's packages demand of each other.
pub struct UpgradeBlockers<'a> {
    manager: PackageManager,
    lock: &'a LockFile,
    demands: Vec<Demand>,
}

/// One package's requirement on the version of another.
struct Demand {
    /// The package that requires it, with its version.
    by: String,
    name: String,
    range: String,
}

impl<'a> UpgradeBlockers<'a> {
    /// Collects the demands from the lock file and from the installed Python packages.
    pub fn of(project: &Project, root: &Path, lock: &'a LockFile) -> Self {
        let mut demands = Vec::new();
        for package in &lock.packages {
            let by = format!("{} {}", package.name, package.version);
            let peers = package.peers.iter().cloned();
            demands.extend(peers.map(|(name, range)| Demand { by: by.clone(), name, range }));
        }
        // uv's lock file keeps no ranges, so for Python only what is installed can tell.
        for (name, package) in project.distributions(root) {
            if is_own(project, root, &name, &package) {
                continue;
            }
            let Some(metadata) = read_text(&package.folder, &package.manifest) else { continue };
            let headers = metadata.lines().take_while(|line| !line.is_empty());
            let lines = headers.filter_map(|line| line.strip_prefix("Requires-Dist:"));
            // One with a marker may not apply here.
            for line in lines.filter(|line| !line.contains(';')) {
                demands.extend(Requirement::parse(line).map(|requirement| Demand {
                    by: format!("{name} {}", package.version),
                    name: requirement.name.to_owned(),
                    range: line[requirement.specifiers].to_owned(),
                }));
            }
        }
        Self { manager: project.manager, lock, demands }
    }

    /// The reasons why the package `name` cannot move to the latest version of `release`.
    pub fn to(&self, name: &str, release: &Release) -> Vec<String> {
        let excludes = |range: &str| match self.manager {
            PackageManager::Uv | PackageManager::Pip => {
                Version::parse(&release.latest).is_some_and(|latest| !latest.meets(range))
            }
            _ => range_excludes(range, &release.latest),
        };
        let against = self
            .demands
            .iter()
            .filter(|demand| self.manager.equates(&demand.name, name) && excludes(&demand.range));
        let mut all: Vec<_> = against
            .map(|demand| format!("{} requires {name} {}", demand.by, demand.range))
            .collect();
        for (peer, range) in &release.peers {
            let present: Vec<_> =
                self.lock.packages.iter().filter(|locked| locked.name == *peer).collect();
            if !present.is_empty()
                && present.iter().all(|locked| range_excludes(range, &locked.version))
            {
                all.push(format!(
                    "it requires {peer} {range}, and {} is locked",
                    present[0].version
                ));
            }
        }
        all.extend(release.blocked_by.clone());
        all.dedup();
        all
    }
}

/// Whether an installed package is the project itself: it has the project's name, or was installed
/// from the project's own folder.
fn is_own(project: &Project, root: &Path, name: &str, package: &InstalledPackage) -> bool {
    let folder = project.folder.under(root);
    let manifest = read_text(&folder, "pyproject.toml");
    let manifest: Value =
        manifest.and_then(|text| toml::from_str(text.as_str()).ok()).unwrap_or_default();
    let origin = || {
        let file = package.manifest.replace("/METADATA", "/direct_url.json");
        let record = read_text(&package.folder, &file)?;
        let record: Value = serde_json::from_str(record.as_str()).ok()?;
        let path = record["url"].as_str()?.strip_prefix("file://")?;
        Some(canonical(Path::new(&*percent_decode_str(path).decode_utf8_lossy())))
    };
    manifest["project"]["name"].as_str().is_some_and(|own| project.manager.equates(own, name))
        || origin().is_some_and(|source| source == folder)
}

/// Reads the blockers from the table that `composer why-not` prints. The project's own row, which
/// has no real version, is left out.
pub fn of_composer(table: &str) -> Vec<String> {
    let is_other = |row: &&str| {
        let version =
            row.split_whitespace().nth(1).filter(|version| !version.contains("no-version-set"));
        version.and_then(Version::parse).is_some()
    };
    let is_reason = |row: &&str| row.contains(" requires ") || row.contains(" conflicts ");
    table.lines().filter(is_other).filter(is_reason).map(one_line).collect()
}
