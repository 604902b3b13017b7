//! The variables and private folders that a command starts with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base::config::{ExecSettings, PermissionMode};
use base::path::canonical;
use base::process::PrivateFolder;
use base::secrets;

const PRESET: [(&str, &str); 4] = [
    // Nobody is there to page.
    ("TERM", "dumb"),
    ("PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // Python would run a file's old bytecode after an edit that keeps its size and second.
    ("PYTHONDONTWRITEBYTECODE", "1"),
];

const INHERITED: &[&str] = &[
    "PATH",
    "LANG",
    "TERM",
    "TZ",
    "USER",
    "LOGNAME",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "RUSTUP_TOOLCHAIN",
    "PYENV_VERSION",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "JAVA_HOME",
    "GOROOT",
    "SYSTEMROOT",
    "PATHEXT",
    "COMSPEC",
    "SYSTEMDRIVE",
    "WINDIR",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "PROGRAMFILES(X86)",
];

/// Where toolchains are by default. They must be told, since commands get another home folder.
const TOOLCHAIN_HOMES: &[(&str, &str)] = &[
    ("CARGO_HOME", ".cargo"),
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
    ("PYTHONUSERBASE", ".local"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("NVM_DIR", ".nvm"),
    ("VOLTA_HOME", ".volta"),
    ("RBENV_ROOT", ".rbenv"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("GOMODCACHE", "go/pkg/mod"),
];

/// The scrubbed variables and the private folders that the commands of one runner share.
pub struct CommandEnvironment {
    /// The parent of the private folders, which is removed on drop.
    pub folder: PrivateFolder,
    /// The commands' `HOME`. Only in the `dangerous` mode is it the user's own.
    pub home: PathBuf,
    /// Their `TMPDIR`.
    pub temp: PathBuf,
    /// Their `XDG_CACHE_HOME`.
    pub cache: PathBuf,
    /// The variables that every command starts with.
    pub(crate) variables: BTreeMap<String, String>,
}

impl CommandEnvironment {
    /// Creates the folders, and picks the variables that commands inherit from this process.
    pub(crate) fn new(settings: &ExecSettings) -> std::io::Result<Self> {
        let folder = PrivateFolder::new()?;
        let [mut home, temp, cache] = ["home", "tmp", "cache"].map(|name| folder.path().join(name));
        [&home, &temp, &cache].into_iter().try_for_each(std::fs::create_dir)?;
        crate::python_imports::write_hook(&cache)?;
        if settings.permission_mode == PermissionMode::Dangerous {
            home = std::env::home_dir().unwrap_or(home);
        }
        let mut variables =
            BTreeMap::from(PRESET.map(|(name, value)| (name.to_owned(), value.to_owned())));
        for (name, value) in std::env::vars_os() {
            let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) else { continue };
            let is_usual =
                INHERITED.contains(&name.to_ascii_uppercase().as_str()) || name.starts_with("LC_");
            let is_credential = || secrets::is_credential_variable(&name);
            if settings.pass_env.contains(&name) {
                if is_credential() {
                    secrets::remember(&value);
                }
                variables.insert(name, value);
            } else if is_usual && !is_credential() && !has_password(&value) {
                variables.insert(name, value);
            }
        }
        let own = [("HOME", &home), ("TMPDIR", &temp), ("XDG_CACHE_HOME", &cache)];
        let own = own.map(|(name, path)| (name, path.clone()));
        let mut on_windows = Vec::new();
        if cfg!(windows) {
            on_windows.extend(windows_folders(&home, &temp));
            on_windows.iter().try_for_each(|(_, path)| std::fs::create_dir_all(path))?;
        }
        for (name, path) in toolchain_homes().chain(own).chain(on_windows) {
            variables.insert(name.to_owned(), path.display().to_string());
        }
        Ok(Self { folder, home, temp, cache, variables })
    }

    /// The names of the variables that commands get.
    pub fn variable_names(&self) -> Vec<&str> {
        self.variables.keys().map(String::as_str).collect()
    }

    /// The value that commands get for a variable.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// The home, temporary and cache folders, which every command may write to.
    pub(crate) fn writable(&self) -> [&Path; 3] {
        [&self.home, &self.temp, &self.cache]
    }
}

/// The toolchain folders that exist on this machine, each with the variable that names it.
pub fn toolchain_homes() -> impl Iterator<Item = (&'static str, PathBuf)> {
    TOOLCHAIN_HOMES.iter().filter_map(|(name, usual)| {
        let given = std::env::var_os(name).map(PathBuf::from);
        let path = given.or_else(|| Some(std::env::home_dir()?.join(usual)))?;
        (path.is_absolute() && path.is_dir()).then(|| (*name, canonical(&path)))
    })
}

/// Where programs on Windows look for the home and temporary folders.
fn windows_folders(home: &Path, temp: &Path) -> [(&'static str, PathBuf); 5] {
    [
        ("USERPROFILE", home.to_owned()),
        ("APPDATA", home.join("AppData").join("Roaming")),
        ("LOCALAPPDATA", home.join("AppData").join("Local")),
        ("TEMP", temp.to_owned()),
        ("TMP", temp.to_owned()),
    ]
}

fn has_password(value: &str) -> bool {
    value.contains('@') && !secrets::find(value).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folders_that_windows_programs_need_are_the_private_ones() {
        let environment = CommandEnvironment::new(&ExecSettings::default()).unwrap();
        let folders = BTreeMap::from(windows_folders(&environment.home, &environment.temp));
        for name in ["TEMP", "TMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA"] {
            assert!(folders[name].starts_with(environment.folder.path()), "{name}");
            let given = environment.variable(name).map(PathBuf::from);
            assert_eq!(given, cfg!(windows).then(|| folders[name].clone()));
        }
    }
}
