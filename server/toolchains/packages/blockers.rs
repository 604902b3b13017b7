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

struct Demand {
    /// A package and its version.
    by: String,
    name: String,
    range: String,
}

impl<'a> UpgradeBlockers<'a> {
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
                demands.extend(Requirement::parse(line).map(|it| Demand {
                    by: format!("{name} {}", package.version),
                    name: it.name.to_owned(),
                    range: line[it.specifiers].to_owned(),
                }));
            }
        }
        Self { manager: project.manager, lock, demands }
    }

    pub fn to(&self, name: &str, release: &Release) -> Vec<String> {
        let excludes = |range: &str| match self.manager {
            PackageManager::Uv | PackageManager::Pip => {
                Version::parse(&release.latest).is_some_and(|it| !it.meets(range))
            }
            _ => range_excludes(range, &release.latest),
        };
        let against = self
            .demands
            .iter()
            .filter(|it| self.manager.equates(&it.name, name) && excludes(&it.range));
        let mut all: Vec<_> =
            against.map(|it| format!("{} requires {name} {}", it.by, it.range)).collect();
        for (peer, range) in &release.peers {
            let present: Vec<_> = self.lock.packages.iter().filter(|it| it.name == *peer).collect();
            if !present.is_empty() && present.iter().all(|it| range_excludes(range, &it.version)) {
                all.push(format!(
                    "it requires {peer} {range}, and {} is locked",
                    present[0].version
                ));
            }
        }
        all.extend(release.obstacle.clone());
        all.dedup();
        all
    }
}

/// Whether it has the project's name, or was installed from the project's own folder.
fn is_own(project: &Project, root: &Path, name: &str, package: &InstalledPackage) -> bool {
    let folder = project.folder.under(root);
    let manifest = read_text(&folder, "pyproject.toml");
    let manifest: Value =
        manifest.and_then(|it| toml::from_str(it.as_str()).ok()).unwrap_or_default();
    let origin = || {
        let file = package.manifest.replace("/METADATA", "/direct_url.json");
        let record = read_text(&package.folder, &file)?;
        let record: Value = serde_json::from_str(record.as_str()).ok()?;
        let path = record["url"].as_str()?.strip_prefix("file://")?;
        Some(canonical(Path::new(&*percent_decode_str(path).decode_utf8_lossy())))
    };
    manifest["project"]["name"].as_str().is_some_and(|own| project.manager.equates(own, name))
        || origin().is_some_and(|it| it == folder)
}

/// From the table that `composer why-not` prints. The project's own row has no real version.
pub fn of_composer(table: &str) -> Vec<String> {
    let is_other = |row: &&str| {
        let version = row.split_whitespace().nth(1).filter(|it| !it.contains("no-version-set"));
        version.and_then(Version::parse).is_some()
    };
    let is_reason = |row: &&str| row.contains(" requires ") || row.contains(" conflicts ");
    table.lines().filter(is_other).filter(is_reason).map(one_line).collect()
}
