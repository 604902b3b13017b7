//! Where the source code of a project's dependencies lies, found without running anything.
//!
//! The stores that all of a user's projects share are entered only for a package that this
//! project's lock file names, and only at the version that it names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::discovery::upwards;
use super::installed::{distributions_in, entries, json, within};
use super::{PackageManager, Version, read_text};
use base::path::RepoPath;

const ENVIRONMENTS: [&str; 3] = [".venv", "venv", "env"];
/// Where gems are installed, below the home folder and elsewhere. `*` stands for any one name.
const GEMS_AT_HOME: [&str; 5] = [
    ".gem/ruby/*",
    ".local/share/gem/ruby/*",
    ".rbenv/versions/*/lib/ruby/gems/*",
    ".asdf/installs/ruby/*/lib/ruby/gems/*",
    ".rvm/gems/*",
];
const SYSTEM_GEMS: [&str; 3] = ["usr/local/bundle", "usr/local/lib/ruby/gems/*", "var/lib/gems/*"];

/// The places that hold the dependencies of some files, the nearest first.
pub struct PackageSources {
    root: PathBuf,
    stores: Vec<Store>,
}

/// The installed source of one package.
pub struct PackageSource {
    /// Its version, or nothing if that is not known.
    pub version: String,
    /// The folder that its paths start from, with no link in the path.
    pub folder: PathBuf,
    /// The files and folders in `folder` that are its own. Empty if all are.
    pub parts: Vec<String>,
}

/// One place that holds packages.
enum Store {
    /// A folder in the repository with a folder for each package, such as `node_modules`.
    Folders(PathBuf),
    /// Python's `site-packages`.
    Python(PathBuf),
    /// The folder of a `Cargo.lock`.
    Crates(PathBuf),
    /// The folder of a `go.mod`.
    GoModules(PathBuf),
    /// The folder of a `Gemfile.lock`.
    Gems(PathBuf),
}

impl PackageSources {
    /// Looks in the folders above these files, and in the active virtual environment.
    pub fn above<'a>(root: &Path, files: impl Iterator<Item = &'a RepoPath>) -> Self {
        let folders: BTreeSet<_> =
            files.flat_map(|file| upwards(&file.parent().unwrap_or_default())).collect();
        let mut stores = Vec::new();
        for folder in folders.iter().rev().map(|folder| folder.under(root)) {
            for name in ["node_modules", "node_modules/.pnpm/node_modules", "vendor"] {
                let store = folder.join(name);
                // A link could make any folder pass for one of packages.
                stores
                    .extend(within(root, &store).filter(|real| *real == store).map(Store::Folders));
            }
            let environments = ENVIRONMENTS.iter().map(|name| folder.join(name));
            stores.extend(environments.filter_map(|environment| python(root, &environment)));
            for (lock, store) in [
                ("Cargo.lock", Store::Crates as fn(PathBuf) -> Store),
                ("go.mod", Store::GoModules),
                ("Gemfile.lock", Store::Gems),
            ] {
                stores.extend(folder.join(lock).is_file().then(|| store(folder.clone())));
            }
        }
        let active = variable("VIRTUAL_ENV").and_then(|folder| dunce::canonicalize(folder).ok());
        stores.extend(active.and_then(|environment| python(&environment, &environment)));
        Self { root: root.to_owned(), stores }
    }

    /// Whether there is no place to look in.
    pub fn is_empty(&self) -> bool {
        self.stores.is_empty()
    }

    /// The package that has this name, or that is imported by it.
    pub fn find(&self, name: &str) -> Option<PackageSource> {
        let name = RepoPath::new(name).ok()?;
        let name = name.as_str();
        if name.split('/').any(|part| part.is_empty() || part.starts_with('.')) {
            return None;
        }
        self.stores.iter().find_map(|store| match store {
            Store::Folders(store) => self.in_folders(store, name),
            Store::Python(store) => in_site_packages(store, name),
            Store::Crates(project) => crate_source(project, name),
            Store::GoModules(project) => go_module(project, name),
            Store::Gems(project) => self.gem(project, name),
        })
    }

    fn in_folders(&self, store: &Path, name: &str) -> Option<PackageSource> {
        let folder = within(&self.root, &store.join(name))?;
        // A workspace links to its own members, where git may ignore files for a reason.
        let path = RepoPath::within(&self.root, &folder).ok()?;
        let mut names = path.as_str().rsplit('/');
        let last = names.position(|name| matches!(name, "node_modules" | "vendor"))?;
        if path.as_str().rsplit('/').take(last).any(|name| name.starts_with('.')) {
            return None;
        }
        let version = json(&folder, "package.json")["version"].as_str().map(str::to_owned);
        Some(PackageSource { version: version.unwrap_or_default(), folder, parts: Vec::new() })
    }

    fn gem(&self, project: &Path, name: &str) -> Option<PackageSource> {
        let lock = read_text(project, "Gemfile.lock")?;
        let start = format!("    {name} (");
        let version = lock.lines().find_map(|line| line.strip_prefix(&start)?.strip_suffix(')'))?;
        let bundled = expand(project, "vendor/bundle/ruby/*").into_iter();
        let mut homes: Vec<_> = bundled.filter_map(|home| within(&self.root, &home)).collect();
        homes.extend(variable("GEM_HOME"));
        let at_home = |home: PathBuf| GEMS_AT_HOME.map(|pattern| expand(&home, pattern)).concat();
        homes.extend(std::env::home_dir().into_iter().flat_map(at_home));
        homes.extend(SYSTEM_GEMS.iter().flat_map(|pattern| expand(Path::new("/"), pattern)));
        let own = format!("gems/{name}-{version}");
        homes.iter().find_map(|home| below(home, &own, version))
    }
}

/// The `site-packages` of a virtual environment, if that lies in `root`.
fn python(root: &Path, environment: &Path) -> Option<Store> {
    let places = ["lib/*/site-packages", "Lib/site-packages"].into_iter();
    let mut places = places.flat_map(|pattern| expand(environment, pattern));
    let folder = places.find_map(|place| within(root, &place))?;
    folder.ends_with("site-packages").then_some(Store::Python(folder))
}

fn in_site_packages(store: &Path, name: &str) -> Option<PackageSource> {
    let module = name.split(['.', '/']).next()?;
    let all = distributions_in(store);
    let named = all.iter().find(|(other, _)| PackageManager::Pip.equates(other, name));
    let owner =
        named.or_else(|| all.iter().find(|(_, it)| it.modules().iter().any(|own| own == module)));
    let modules = named.map(|(_, package)| package.modules()).unwrap_or_default();
    let names = modules.into_iter().chain([module.to_owned()]);
    let parts = names.flat_map(|name| [format!("{name}.py"), name]);
    let parts: BTreeSet<_> = parts.filter(|part| store.join(part).exists()).collect();
    (!parts.is_empty()).then(|| PackageSource {
        version: owner.map(|(_, package)| package.version.clone()).unwrap_or_default(),
        folder: store.to_owned(),
        parts: parts.into_iter().collect(),
    })
}

/// Of several locked versions, the latest.
fn crate_source(project: &Path, name: &str) -> Option<PackageSource> {
    let lock: toml::Table = read_text(project, "Cargo.lock")?.as_str().parse().ok()?;
    let locked = lock.get("package")?.as_array()?.iter().filter_map(|package| {
        Some((package.get("name")?.as_str()?, package.get("version")?.as_str()?))
    });
    let (name, version) = locked
        .filter(|(other, _)| PackageManager::Cargo.equates(other, name))
        .max_by_key(|(_, version)| Version::parse(version))?;
    let registries = expand(&toolchain_home("CARGO_HOME")?, "registry/src/*");
    registries.iter().find_map(|registry| below(registry, &format!("{name}-{version}"), version))
}

/// `name` is a module's path, that of a package in it, or its last name.
fn go_module(project: &Path, name: &str) -> Option<PackageSource> {
    let manifest = read_text(project, "go.mod")?;
    let required = manifest.lines().filter(|line| !line.contains("=>")).filter_map(|line| {
        let mut words = line.split_whitespace().skip_while(|word| *word == "require");
        Some((words.next()?, words.next().filter(|version| version.starts_with('v'))?))
    });
    let is_meant = |module: &str| {
        let is_major =
            |part: &&str| part.strip_prefix('v').is_some_and(|n| n.parse::<u8>().is_ok());
        format!("{name}/").starts_with(&format!("{module}/"))
            || module.rsplit('/').find(|part| !is_major(part)) == Some(name)
    };
    let (module, version) =
        required.filter(|(module, _)| is_meant(module)).max_by_key(|(module, _)| module.len())?;
    // The cache spells a capital as `!` and its small letter.
    let mut own = String::new();
    for letter in format!("{module}@{version}").chars() {
        own.extend(letter.is_ascii_uppercase().then_some('!'));
        own.push(letter.to_ascii_lowercase());
    }
    let in_go_path = variable("GOPATH").map(|folder| folder.join("pkg/mod"));
    let mut caches = toolchain_home("GOMODCACHE").into_iter().chain(in_go_path);
    caches.find_map(|cache| below(&cache, &own, version))
}

/// The package at `path` below a store, which a lock file cannot lead out of.
fn below(store: &Path, path: &str, version: &str) -> Option<PackageSource> {
    let store = dunce::canonicalize(store).ok()?;
    let folder = within(&store, &RepoPath::new(path).ok()?.under(&store))?;
    Some(PackageSource { version: version.to_owned(), folder, parts: Vec::new() })
}

/// The folders below `start` that fit a pattern.
fn expand(start: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![start.to_owned()], |folders, part| {
        let inner = |folder: &PathBuf| match part {
            "*" => entries(folder),
            _ => vec![folder.join(part)],
        };
        folders.iter().flat_map(inner).filter(|folder| folder.is_dir()).collect()
    })
}

fn toolchain_home(name: &str) -> Option<PathBuf> {
    exec::toolchain_homes().find(|(variable, _)| *variable == name).map(|(_, folder)| folder)
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}
