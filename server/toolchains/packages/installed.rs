//! Where an installed package lies.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::discovery::upwards;
use super::locked::LockFile;
use super::{PackageManager, Project, Version, cargo, read_text};
use base::path::RepoPath;
use exec::CommandRunner;

const ENVIRONMENTS: [&str; 2] = [".venv", "venv"];

pub struct InstalledPackage {
    pub version: String,
    /// With no link in it. For Python it is `site-packages`, which holds other packages too.
    pub folder: PathBuf,
    /// From `folder`.
    pub manifest: String,
    /// For Python, the paths from `folder` that are this package's.
    pub(super) record: Option<Vec<String>>,
}

impl Project {
    /// `name` must have passed as a [`Spec`](super::Spec). A link is followed only within `root`.
    pub fn installed(
        &self,
        runtime: &CommandRunner,
        root: &Path,
        name: &str,
    ) -> Option<InstalledPackage> {
        let manager = self.manager;
        let (folder, manifest, version) = match manager {
            PackageManager::Uv | PackageManager::Pip => {
                return self
                    .distributions(root)
                    .into_iter()
                    .find(|it| manager.equates(&it.0, name))
                    .map(|it| it.1);
            }
            PackageManager::Cargo => {
                let (folder, version) = self.crate_folder(runtime, root, name)?;
                (folder, "Cargo.toml", version)
            }
            PackageManager::Composer => {
                let (name, vendor) =
                    (name.to_lowercase(), self.dependency_folder(root)?.under(root));
                let list = json(&within(root, &vendor)?, "composer/installed.json");
                let mut all = list["packages"].as_array()?.iter();
                let version = all.find(|it| it["name"] == *name)?["version"].as_str()?;
                let version = version.trim_start_matches('v').to_owned();
                (within(root, &vendor.join(&name))?, "composer.json", version)
            }
            PackageManager::Npm | PackageManager::Pnpm => {
                // pnpm keeps the dependencies of dependencies in the second.
                let stores = ["node_modules", "node_modules/.pnpm/node_modules"];
                let above = upwards(&self.folder).into_iter();
                let mut places =
                    above.flat_map(|it| stores.map(|store| it.under(root).join(store)));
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

    /// Of its virtual environment.
    pub fn site_packages(&self, root: &Path) -> Option<PathBuf> {
        let environment = self.dependency_folder(root)?.under(root);
        let pythons =
            entries(&environment.join("lib")).into_iter().chain([environment.join("Lib")]);
        pythons.into_iter().find_map(|python| within(root, &python.join("site-packages")))
    }

    /// Each with its name.
    pub(super) fn distributions(&self, root: &Path) -> Vec<(String, InstalledPackage)> {
        let Some(folder) = self.site_packages(root) else { return Vec::new() };
        let all = entries(&folder).into_iter().filter_map(|entry| {
            let info = entry.file_name()?.to_str()?;
            let (name, version) = info.strip_suffix(".dist-info")?.rsplit_once('-')?;
            let record = read_text(&folder, &format!("{info}/RECORD"));
            let paths =
                record.iter().flat_map(|it| it.lines()).filter_map(|it| it.rsplitn(3, ',').last());
            let installed = InstalledPackage {
                version: version.to_owned(),
                folder: folder.clone(),
                manifest: format!("{info}/METADATA"),
                record: Some(paths.map(str::to_owned).collect()),
            };
            Some((name.to_owned(), installed))
        });
        all.collect()
    }

    /// Of the version that the project itself asks for, or else the latest that is locked.
    fn crate_folder(
        &self,
        runtime: &CommandRunner,
        root: &Path,
        name: &str,
    ) -> Option<(PathBuf, String)> {
        let (lock, is_it) =
            (LockFile::of(self, root), |other: &str| self.manager.equates(other, name));
        let direct = self.dependencies().ok()?.into_iter().find(|it| is_it(&it.name));
        let direct = direct.and_then(|it| lock.version_of(self, &it));
        let locked = lock.packages.iter().filter(|it| is_it(&it.name));
        let locked = locked
            .max_by_key(|it| (Some(&it.version) == direct.as_ref(), Version::parse(&it.version)))?;
        let sources = cargo::home(runtime).join("registry/src").canonicalize().ok()?;
        let own = format!("{}-{}", locked.name, locked.version.parse::<semver::Version>().ok()?);
        let folder =
            entries(&sources).into_iter().find_map(|it| within(&sources, &it.join(&own)))?;
        Some((folder, locked.version.clone()))
    }
}

impl InstalledPackage {
    /// The Python modules or PHP namespaces that it provides.
    pub fn modules(&self) -> Vec<String> {
        let mut modules: Vec<String> = if let Some(record) = &self.record {
            let code = record
                .iter()
                .filter(|it| [".py", ".so", ".pyd"].iter().any(|end| it.ends_with(end)));
            code.filter_map(|path| Some(path.split(['/', '.']).next()?.to_owned())).collect()
        } else {
            let autoload = &json(&self.folder, &self.manifest)["autoload"];
            let maps = ["psr-4", "psr-0"].into_iter().filter_map(|it| autoload[it].as_object());
            maps.flat_map(|it| it.keys()).map(|it| it.trim_matches('\\').to_owned()).collect()
        };
        modules.retain(|it| !it.is_empty());
        modules.sort();
        modules.dedup();
        modules
    }
}

/// The real place of a folder, if that lies in `root`.
fn within(root: &Path, folder: &Path) -> Option<PathBuf> {
    dunce::canonicalize(folder)
        .ok()
        .filter(|real| real.starts_with(root) && real != root && real.is_dir())
}

fn json(folder: &Path, path: &str) -> Value {
    read_text(folder, path)
        .and_then(|it| serde_json::from_str(it.as_str()).ok())
        .unwrap_or_default()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut all: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
    all.sort();
    all
}
