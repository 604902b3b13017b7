//! What a lock file pins.

use std::path::Path;

use serde_json::Value;

use super::{Dependency, PackageManager, Project, Version, read_text};

/// The packages that a project's lock file pins.
#[derive(Default)]
pub struct LockFile {
    /// Every locked package, direct or not.
    pub packages: Vec<LockedPackage>,
    /// The versions that pnpm chose for the project's own dependencies, by name.
    direct: Vec<(String, String)>,
}

/// One package of a lock file.
#[derive(Default)]
pub struct LockedPackage {
    /// The package's name.
    pub name: String,
    /// The version that is pinned.
    pub version: String,
    /// Each package that it needs beside itself, with the range that it accepts.
    pub peers: Vec<(String, String)>,
    /// Where npm puts it.
    place: String,
}

impl LockFile {
    /// Reads a project's lock file from disk. Empty if there is none that can be read.
    pub fn of(project: &Project, root: &Path) -> Self {
        let text = project.lock.as_ref().and_then(|lock| read_text(root, lock.as_str()));
        let text = text.as_ref().map_or("", |text| text.as_str());
        let json = || serde_json::from_str::<Value>(text).unwrap_or_default();
        let packages = match project.manager {
            PackageManager::Pnpm => return Self::of_pnpm(text, member(project)),
            PackageManager::Npm => of_npm(&json()),
            PackageManager::Composer => listed(&json(), &["packages", "packages-dev"]),
            _ => listed(&toml::from_str(text).unwrap_or_default(), &["package"]),
        };
        Self { packages, direct: Vec::new() }
    }

    /// The version that is locked for one of the project's direct dependencies.
    pub fn version_of(&self, project: &Project, dependency: &Dependency) -> Option<String> {
        let Dependency { name, requirement, .. } = dependency;
        let mut named =
            self.packages.iter().filter(|package| project.manager.equates(&package.name, name));
        let found = match project.manager {
            PackageManager::Pnpm => {
                return self
                    .direct
                    .iter()
                    .find(|(known, _)| known == name)
                    .map(|(_, version)| version.clone());
            }
            PackageManager::Npm => {
                let own = format!("{}/node_modules/{name}", member(project));
                let nested = named.clone().find(|package| package.place == own);
                nested.or_else(|| {
                    named.find(|package| package.place == format!("node_modules/{name}"))
                })
            }
            PackageManager::Cargo => {
                let allowed = semver::VersionReq::parse(requirement).ok()?;
                let fits = |package: &&LockedPackage| {
                    package.version.parse().is_ok_and(|version| allowed.matches(&version))
                };
                named.filter(fits).max_by_key(|package| Version::parse(&package.version))
            }
            _ => named.max_by_key(|package| Version::parse(&package.version)),
        };
        found.map(|package| package.version.trim_start_matches('v').to_owned())
    }

    /// Reads pnpm's YAML, which has one key to a line, two spaces deeper than its parent.
    fn of_pnpm(text: &str, member: &str) -> Self {
        let mut lock = Self::default();
        let mut keys = Vec::new();
        for line in text.lines() {
            let entry = line.trim();
            let pair = entry.split_once(": ").or(entry.strip_suffix(':').map(|key| (key, "")));
            let Some((key, value)) = pair else { continue };
            let [key, value] = [key, value].map(|part| part.trim_matches(['\'', '"']));
            keys.truncate((line.len() - line.trim_start().len()) / 2);
            keys.push(key);
            let plain = |version: &str| version.split('(').next().unwrap_or_default().to_owned();
            match keys[..] {
                ["importers", folder, _, name, "version"] if folder == member => {
                    lock.direct.push((name.to_owned(), plain(value)));
                }
                ["packages", package] => {
                    let package = plain(package.trim_start_matches('/'));
                    let (name, version) = package.rsplit_once('@').unwrap_or_default();
                    let (name, version) = (name.to_owned(), version.to_owned());
                    lock.packages.push(LockedPackage { name, version, ..LockedPackage::default() });
                }
                ["packages", _, "peerDependencies", peer] => {
                    if let Some(package) = lock.packages.last_mut() {
                        package.peers.push((peer.to_owned(), value.to_owned()));
                    }
                }
                _ => {}
            }
        }
        lock
    }
}

/// The project's folder, as its workspace's lock file names it.
fn member(project: &Project) -> &str {
    project.folder.below(&project.top).filter(|path| !path.is_empty()).unwrap_or(".")
}

fn of_npm(lock: &Value) -> Vec<LockedPackage> {
    let packages = lock["packages"].as_object().into_iter().flatten();
    let packages = packages.filter_map(|(place, entry)| {
        Some(LockedPackage {
            name: place.rsplit_once("node_modules/")?.1.to_owned(),
            version: entry["version"].as_str()?.to_owned(),
            peers: pairs(&entry["peerDependencies"]),
            place: place.clone(),
        })
    });
    packages.collect()
}

fn listed(lock: &Value, lists: &[&str]) -> Vec<LockedPackage> {
    let entries = lists.iter().filter_map(|list| lock[list].as_array()).flatten();
    let packages = entries.filter_map(|entry| {
        let name = entry["name"].as_str()?.into();
        let version = entry["version"].as_str()?.into();
        Some(LockedPackage { name, version, ..LockedPackage::default() })
    });
    packages.collect()
}

/// The entries of a JSON object whose values are strings.
pub fn pairs(object: &Value) -> Vec<(String, String)> {
    let entries = object.as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
}
