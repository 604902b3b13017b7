//! What a package manager is given, and no other command.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::checkout::Checkout;
use base::process::PrivateFolder;

/// The variables, files and access that one run of a package manager needs.
///
/// The task's words, and the values of `variables`, may hold the placeholders [`Self::HOME`],
/// [`Self::CACHE`] and [`Self::FOLDER`].
#[derive(Clone, Default)]
pub struct PackageManagerEnv {
    /// Whether it has to reach a registry.
    pub uses_network: bool,
    /// Extra variables. Each gives way to one that commands have anyway, such as from
    /// `exec.pass_env`.
    pub variables: BTreeMap<String, String>,
    /// The texts of files to create, by their paths in its home folder. They may hold logins.
    pub files: BTreeMap<String, String>,
    /// Further places that it may write to.
    pub writable: Vec<PathBuf>,
    /// Whether it starts in its home folder, where it finds none of the repository's settings.
    pub starts_at_home: bool,
    /// Whether it gets an empty cache, so that no old answer stands in for a registry that is down.
    pub has_empty_cache: bool,
}

/// A [`PackageManagerEnv`] set up on disk for one command. Dropping it removes the home folder.
pub(crate) struct PreparedEnv {
    /// The program and its arguments, with the placeholders filled in.
    pub words: Vec<String>,
    /// The extra places that the command may write to.
    pub writable: Vec<PathBuf>,
    /// The command's own home folder.
    pub home: PrivateFolder,
}

impl PackageManagerEnv {
    /// The placeholder for a folder that lasts for this command, and that no other can read.
    pub const HOME: &str = "{home}";
    /// The placeholder for a folder that lasts as long as the repository.
    pub const CACHE: &str = "{cache}";
    /// The placeholder for the task's own folder.
    pub const FOLDER: &str = "{folder}";

    /// Creates the home folder and its files, and adjusts the command's `folder` and `env`.
    pub(crate) async fn lay_out(
        &self,
        root: &Path,
        words: &[String],
        folder: &mut PathBuf,
        env: &mut BTreeMap<String, String>,
    ) -> Result<PreparedEnv> {
        let private = PrivateFolder::new()?;
        let home = private.path();
        let cache = if self.has_empty_cache {
            home.join(".cache")
        } else {
            Checkout::cache_for_packages(root).await?
        };
        for (path, content) in &self.files {
            let file = home.join(path);
            std::fs::create_dir_all(file.parent().unwrap_or(home))?;
            std::fs::write(file, content)?;
        }
        let places = [(Self::HOME, home), (Self::CACHE, &cache), (Self::FOLDER, &*folder)];
        let places = places.map(|(mark, path)| (mark, path.display().to_string()));
        let fill = |text: &String| {
            places.iter().fold(text.clone(), |text, (mark, path)| text.replace(mark, path))
        };
        for (name, value) in &self.variables {
            env.entry(name.clone()).or_insert_with(|| fill(value));
        }
        let own = [("HOME", home), ("TMPDIR", home), ("XDG_CACHE_HOME", &cache)];
        env.extend(own.map(|(name, path)| (name.to_owned(), path.display().to_string())));
        if self.starts_at_home {
            home.clone_into(folder);
        }
        let mut writable = [&self.writable[..], &[home.to_owned(), cache]].concat();
        writable.retain(|path| path.exists());
        Ok(PreparedEnv { words: words.iter().map(fill).collect(), writable, home: private })
    }
}

impl fmt::Debug for PackageManagerEnv {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("PackageManagerEnv").finish_non_exhaustive()
    }
}
