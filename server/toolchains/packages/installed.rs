//! Where an installed package lies.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::discovery::upwards;
use super::locked::LockFile;
use super::{PackageManager, Project, Version, cargo, read_text};
use base::path::RepoPath;
use exec::CommandRunner;

const ENVIRONMENTS: [&str; 2] = [".venv", "venv"];

/// A package as it is installed on disk.
pub struct InstalledPackage {
    /// The version that is installed.
    pub version: String,
    /// The folder that holds it, with no link in the path. For Python it is `site-packages`, which
    /// holds other packages too.
    pub folder: PathBuf,
    /// The path of its manifest, from `folder`.
    pub manifest: String,
    /// For Python, the paths from `folder` that are this package's.
    pub(super) record: Option<Vec<String>>,
}

impl Project {
    /// Finds the installed package `name`, which must have passed as a
    /// [`PackageSpec`](super::PackageSpec). A link is followed only within `root`.
    pub fn installed(
        &self,
        runner: &CommandRunner,
        root: &Path,
        name: &str,
    ) -> Option<InstalledPackage> {
        let manager = self.manager;
        let (folder, manifest, version) = match manager {
            PackageManager::Uv | PackageManager::Pip => {
                return self
                    .distributions(root)
                    .into_iter()
                    .find(|(other, _)| manager.equates(other, name))
                    .map(|(_, package)| package);
            }
            PackageManager::Cargo => {
                let (folder, version) = self.crate_folder(runner, root, name)?;
                (folder, "Cargo.toml", version)
            }
            PackageManager::Composer => {
                let name = name.to_lowercase();
                let vendor = self.dependency_folder(root)?.under(root);
                let list = json(&within(root, &vendor)?, "composer/installed.json");
                let mut all = list["packages"].as_array()?.iter();
                let version = all.find(|package| package["name"] == *name)?["version"].as_str()?;
                let version = version.trim_start_matches('v').to_owned();
                (within(root, &vendor.join(&name))?, "composer.json", version)
            }
            PackageManager::Npm | PackageManager::Pnpm => {
                // pnpm keeps the dependencies of dependencies in the second.
                let stores = ["node_modules", "node_modules/.pnpm/node_modules"];
                let above = upwards(&self.folder).into_iter();
                let mut places =
                    above.flat_map(|folder| stores.map(|store| folder.under(root).join(store)));
                let folder = places.find_map(|store| within(root, &store.join(name)))?;
                let version = json(&folder, "package.json")["version"].as_str()?.to_owned();
                (folder, "package.json", version)
            }
        };
        Some(InstalledPackage { version, folder, manifest: manifest.to_owned(), record: None })
    }

    /// Where its packages go, whether or not that exists. Cargo has none in the repository.
    pub fn dependency_folder(&self, root: &Path) -> Option<RepoPath> {
        let name = match self.manager {
            PackageManager::Cargo => return None,
            PackageManager::Npm | PackageManager::Pnpm => "node_modules".to_owned(),
            PackageManager::Composer => {
                let manifest = json(&self.folder.under(root), "composer.json");
                manifest["config"]["vendor-dir"].as_str().unwrap_or("vendor").to_owned()
            }
            PackageManager::Uv => ENVIRONMENTS[0].to_owned(),
            PackageManager::Pip => {
                let is_there =
                    |name: &&str| self.top.under(root).join(name).join("pyvenv.cfg").is_file();
                ENVIRONMENTS.into_iter().find(is_there).unwrap_or(ENVIRONMENTS[0]).to_owned()
            }
        };
        crate::detect::markers::joined(&self.top, &name)
    }

    /// The `site-packages` folder of the project's virtual environment.
    pub fn site_packages(&self, root: &Path) -> Option<PathBuf> {
        let environment = self.dependency_folder(root)?.under(root);
        let pythons =
            entries(&environment.join("lib")).into_iter().chain([environment.join("Lib")]);
        pythons.into_iter().find_map(|python| within(root, &python.join("site-packages")))
    }

    /// The Python packages in the project's virtual environment, each with its name.
    pub(super) fn distributions(&self, root: &Path) -> Vec<(String, InstalledPackage)> {
        self.site_packages(root).map(|folder| distributions_in(&folder)).unwrap_or_default()
    }

    /// The source folder and the version of a crate: the one that the project itself asks for, or
    /// else the latest that is locked.
    fn crate_folder(
        &self,
        runner: &CommandRunner,
        root: &Path,
        name: &str,
    ) -> Option<(PathBuf, String)> {
        let lock = LockFile::of(self, root);
        let is_wanted = |other: &str| self.manager.equates(other, name);
        let direct =
            self.dependencies().ok()?.into_iter().find(|dependency| is_wanted(&dependency.name));
        let direct = direct.and_then(|dependency| lock.version_of(self, &dependency));
        let locked = lock.packages.iter().filter(|package| is_wanted(&package.name));
        let locked = locked.max_by_key(|package| {
            (Some(&package.version) == direct.as_ref(), Version::parse(&package.version))
        })?;
        let sources = cargo::home(runner).join("registry/src").canonicalize().ok()?;
        let own = format!("{}-{}", locked.name, locked.version.parse::<semver::Version>().ok()?);
        let folder = entries(&sources)
            .into_iter()
            .find_map(|registry| within(&sources, &registry.join(&own)))?;
        Some((folder, locked.version.clone()))
    }
}

impl InstalledPackage {
    /// The Python modules or PHP namespaces that it provides.
    pub fn modules(&self) -> Vec<String> {
        let mut modules: Vec<String> = if let Some(record) = &self.record {
            let code = record
                .iter()
                .filter(|path| [".py", ".so", ".pyd"].iter().any(|end| path.ends_with(end)));
            code.filter_map(|path| Some(path.split(['/', '.']).next()?.to_owned())).collect()
        } else {
            let autoload = &json(&self.folder, &self.manifest)["autoload"];
            let maps = ["psr-4", "psr-0"]
                .into_iter()
                .filter_map(|standard| autoload[standard].as_object());
            maps.flat_map(|map| map.keys())
                .map(|prefix| prefix.trim_matches('\\').to_owned())
                .collect()
        };
        modules.retain(|module| !module.is_empty());
        modules.sort();
        modules.dedup();
        modules
    }
}

/// The Python packages in a `site-packages` folder, each with its name.
pub(super) fn distributions_in(folder: &Path) -> Vec<(String, InstalledPackage)> {
    let all = entries(folder).into_iter().filter_map(|entry| {
        let info = entry.file_name()?.to_str()?;
        let (name, version) = info.strip_suffix(".dist-info")?.rsplit_once('-')?;
        let record = read_text(folder, &format!("{info}/RECORD"));
        let paths = record
            .iter()
            .flat_map(|text| text.lines())
            .filter_map(|line| line.rsplitn(3, ',').last());
        let installed = InstalledPackage {
            version: version.to_owned(),
            folder: folder.to_owned(),
            manifest: format!("{info}/METADATA"),
            record: Some(paths.map(str::to_owned).collect()),
        };
        Some((name.to_owned(), installed))
    });
    all.collect()
}

/// The real place of a folder, if that lies in `root`.
pub(super) fn within(root: &Path, folder: &Path) -> Option<PathBuf> {
    dunce::canonicalize(folder)
        .ok()
        .filter(|real| real.starts_with(root) && real != root && real.is_dir())
}

/// The JSON file at `path` below `folder`, or null.
pub(super) fn json(folder: &Path, path: &str) -> Value {
    read_text(folder, path)
        .and_then(|text| serde_json::from_str(text.as_str()).ok())
        .unwrap_or_default()
}

/// What a folder holds, sorted.
pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut all: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    all.sort();
    all
}
