//! What a command may read outside the workspace: the system and the toolchains.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::environment::toolchain_homes;
use base::path::{canonical, canonical_parent};
use base::policy::DEPENDENCY_FOLDERS;
use base::secrets;

const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/etc/resolv.conf",
    "/opt",
    "/snap",
    "/nix/store",
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup",
];
/// These matter when the server runs as root.
const SYSTEM_SECRETS: &[&str] =
    &["shadow", "shadow-", "gshadow", "gshadow-", "ssl/private", "krb5.keytab"];
const CREDENTIALS: &[&str] =
    &["credentials", "credentials.toml", "auth.json", ".netrc", ".pypirc", ".env"];
/// A toolchain may need these, so they are hidden only if they hold a credential.
const SETTINGS: &[&str] =
    &["config", "config.toml", ".npmrc", "npmrc", "etc/npmrc", "pip.conf", ".condarc"];
/// A folder with one of these is an installation, and holds nothing else.
const INSTALLATION_MARKS: &[&str] = &[
    "pyvenv.cfg",
    "conda-meta",
    "shims",
    "lib/rustlib",
    "include/node",
    "pkg/tool",
    "lib/modules",
    "Cellar",
];

const LONGEST_CHAIN: usize = 8;
const ENVIRONMENTS: [&str; 2] = [".venv", "venv"];
/// These bound the search for virtual environments, so that a large repository starts as fast.
const DEEPEST_PROJECT: usize = 3;
const FOLDERS_AT_EACH_DEPTH: usize = 300;

/// The paths outside the workspace that commands may read, and the secrets among them.
#[derive(Default)]
pub struct ReadablePaths {
    /// The readable files and folders. They are canonical, and none is inside another unless
    /// something hidden lies between them.
    pub readable: Vec<PathBuf>,
    /// The paths inside those that must not be read.
    pub hidden: Vec<PathBuf>,
    /// The links that give other names to what is readable.
    pub aliases: Vec<PathBuf>,
}

/// Collects the folders of the system and of the installed toolchains.
struct ToolchainSearch<'a> {
    root: &'a Path,
    home: Option<PathBuf>,
    found: BTreeSet<PathBuf>,
}

impl ReadablePaths {
    /// Searches the system's folders, the toolchains' homes, `PATH` and the workspace's virtual
    /// environments. `extra` is readable as a whole, whatever it holds.
    pub fn find(root: &Path, extra: &[PathBuf]) -> Self {
        let home = std::env::home_dir().map(|home| canonical(&home));
        let mut search = ToolchainSearch { root, home: home.clone(), found: BTreeSet::new() };
        for path in SYSTEM {
            search.add(Path::new(path));
        }
        for (name, folder) in toolchain_homes() {
            match name {
                "PYTHONUSERBASE" => search.add(&folder.join("lib")),
                _ => search.add(&folder),
            }
        }
        for folder in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
            search.add_path_entry(&folder);
        }

        for environment in environments_in(root) {
            search.add_python_of(&environment);
        }

        let system = SYSTEM_SECRETS.iter().map(|name| Path::new("/etc").join(name));
        let host_keys = entries(Path::new("/etc/ssh")).filter(|file| has_ending(file, "_key"));
        let inside = search.found.iter().flat_map(|folder| secrets_in(folder));
        let secret = system.chain(host_keys).chain(inside).chain(home);
        let mut hidden: BTreeSet<_> = secret.filter_map(|path| path.canonicalize().ok()).collect();
        let extra = extra.iter().filter(|path| path.exists());
        hidden.retain(|secret| !extra.clone().any(|path| canonical(path) == *secret));

        let names: BTreeSet<_> = search.found.iter().chain(extra).collect();
        let mut paths = Self::default();
        for path in names.iter().map(|name| canonical(name)).collect::<BTreeSet<_>>() {
            let is_cut_off = |outer: &PathBuf| {
                hidden.iter().any(|secret| path.starts_with(secret) && secret.starts_with(outer))
            };
            if !hidden.contains(&path)
                && !paths.readable.iter().any(|outer| path.starts_with(outer) && !is_cut_off(outer))
            {
                paths.readable.push(path);
            }
        }
        let is_within =
            |path: &Path, all: &[PathBuf]| all.iter().any(|outer| path.starts_with(outer));
        paths.hidden =
            hidden.into_iter().filter(|secret| is_within(secret, &paths.readable)).collect();
        // Where a name leads through a link, that link must exist in the sandbox too.
        let links = names
            .iter()
            .filter_map(|name| name.ancestors().filter(|part| part.is_symlink()).last());
        let links = links.filter(|link| !is_within(link, &paths.readable)).map(Path::to_owned);
        paths.aliases = links.collect::<BTreeSet<_>>().into_iter().collect();
        paths
    }
}

impl ToolchainSearch<'_> {
    /// A command can write in the workspace, so no link there may widen what the next one reads.
    fn is_usable(&self, path: &Path) -> bool {
        let real = canonical(path);
        path.is_absolute()
            && path.exists()
            && !path.ancestors().any(|part| canonical(part).starts_with(self.root))
            && !self.home.as_ref().is_some_and(|home| home.join(".local").starts_with(&real))
    }

    fn add(&mut self, path: &Path) {
        if !self.found.contains(path) && self.is_usable(path) {
            self.found.insert(path.to_owned());
        }
    }

    fn add_path_entry(&mut self, folder: &Path) {
        if !self.is_usable(folder) {
            return;
        }
        self.add_programs(folder);
        // A link may lead to another, and each must be there to follow.
        let next =
            |link: &PathBuf| Some(canonical_parent(&link.parent()?.join(link.read_link().ok()?)));
        let targets = entries(folder)
            .flat_map(|entry| std::iter::successors(next(&entry), next).take(LONGEST_CHAIN));
        for target in targets.filter(|target| !target.starts_with("/usr") && target.is_file()) {
            let packages =
                target.ancestors().filter(|above| above.ends_with("node_modules")).last();
            if let Some(packages) = packages {
                self.add(packages);
            } else if let Some(folder) = target.parent().filter(|parent| parent.ends_with("bin")) {
                self.add_programs(folder);
            } else if crate::mirror::is_executable(&target) {
                self.add(&target);
            }
        }
    }

    /// Adds a folder of programs, with the libraries that they load.
    fn add_programs(&mut self, folder: &Path) {
        if self.found.contains(folder) {
            return;
        }
        self.add(folder);
        let Some(prefix) = folder.parent() else { return };
        if folder.ends_with("node_modules/.bin")
            || INSTALLATION_MARKS.iter().any(|mark| prefix.join(mark).exists())
        {
            self.add(prefix);
        }
        if folder.ends_with("bin") && self.home.as_ref() != Some(&canonical(prefix)) {
            for name in ["lib", "lib64", "libexec"] {
                self.add(&prefix.join(name));
            }
        }
        self.add_python_of(prefix);
    }

    /// A virtual environment needs the Python that it was made from. A command could rewrite one in
    /// the workspace, so that one is believed only if it names a real installation.
    fn add_python_of(&mut self, environment: &Path) {
        let file = environment.join("pyvenv.cfg");
        let settings = file.is_file().then(|| std::fs::read_to_string(file).ok()).flatten();
        let home = settings
            .as_deref()
            .and_then(|text| text.lines().find_map(|line| line.strip_prefix("home = ")));
        let is_python = |base: &Path| {
            base.ends_with("bin")
                && entries(&base.with_file_name("lib")).any(|folder| folder.join("os.py").is_file())
        };
        let is_believed = |base: &&Path| !environment.starts_with(self.root) || is_python(base);
        if let Some(base) =
            home.map(Path::new).filter(is_believed).filter(|base| self.is_usable(base))
        {
            self.add_programs(base);
        }
    }
}

/// Where the workspace's projects may have virtual environments.
fn environments_in(root: &Path) -> Vec<PathBuf> {
    let may_be_project = |entry: &std::fs::DirEntry| {
        let name = entry.file_name();
        let mut skipped = DEPENDENCY_FOLDERS.iter().chain(&["target", "venv"]);
        entry.file_type().is_ok_and(|kind| kind.is_dir())
            && !name.as_encoded_bytes().starts_with(b".")
            && !skipped.any(|skip| name == *skip)
    };
    let mut levels = vec![vec![root.to_owned()]];
    for depth in 0..DEEPEST_PROJECT {
        let inner =
            levels[depth].iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let inner = inner.filter(may_be_project).take(FOLDERS_AT_EACH_DEPTH);
        levels.push(inner.map(|entry| entry.path()).collect());
    }
    levels.iter().flatten().flat_map(|folder| ENVIRONMENTS.map(|name| folder.join(name))).collect()
}

fn secrets_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let holds_credential = |file: &PathBuf| {
        std::fs::read_to_string(file).is_ok_and(|text| {
            let is_login = |line: &str| line.starts_with("token") || line.contains("_auth");
            text.lines().any(is_login) || !secrets::find(&text).is_empty()
        })
    };
    let credentials = CREDENTIALS.iter().map(|name| folder.join(name));
    credentials.chain(SETTINGS.iter().map(|name| folder.join(name)).filter(holds_credential))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn has_ending(path: &Path, ending: &str) -> bool {
    path.to_string_lossy().ends_with(ending)
}
