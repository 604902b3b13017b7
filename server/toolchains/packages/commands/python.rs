//! Keeps uv and pip from running the project's code.

use anyhow::{Result, bail};

use super::PackageCommands;
use crate::packages::discovery::upwards;
use crate::packages::{PackageManager, file_in, invalid};
use exec::Task;

/// What Python prints when [`PackageCommands::without_builds`] stops it.
pub const STOPPED_BUILD: &str = "PYTHONHASHSEED must be";
/// What pip and uv print when a package may exist only as source.
pub const NO_WHEEL: [&str; 3] = ["No matching distribution", "no usable wheels", "--no-build"];

impl PackageCommands<'_> {
    /// Keeps a command from building a package, unless scripts are allowed. Their own flags still
    /// let uv build the project to learn its version, and pip a dependency that a wheel names by
    /// URL. No Python starts with this variable unless it ignores the environment, which theirs do
    /// and a build's does not.
    pub(super) fn without_builds(&self, mut task: Task) -> Task {
        if !self.runs_scripts {
            task.env.insert("PYTHONHASHSEED".to_owned(), "builds are off".to_owned());
        }
        task
    }

    /// Fails if the virtual environment is a link or, while scripts are off, if the repository
    /// could get its own code run.
    pub(super) async fn check_python(&self) -> Result<()> {
        let environment = self.project.dependency_folder(self.root()).unwrap_or_default();
        // A link could lead to the system's Python, or to another project's.
        if environment.under(self.root()).is_symlink() {
            bail!(invalid(format!(
                "{environment} is a link, and only the project's own environment is used"
            )));
        } else if self.runs_scripts {
            return Ok(());
        }
        let refusal = |cause: String| {
            invalid(format!("{cause}, which could run its code; that needs scripts to be allowed"))
        };
        let repository = &self.snapshot.workspace().repository;
        if repository.is_repo()
            && !repository.index_entries(&[environment.as_str()]).await?.is_empty()
        {
            bail!(refusal(format!("the repository brings its own {environment}")));
        }
        let folders = if self.project.manager == PackageManager::Uv {
            upwards(&self.project.folder)
        } else {
            Vec::new()
        };
        for folder in folders {
            for name in [".python-version", ".python-versions", "uv.toml", "pyproject.toml"] {
                let file = file_in(&folder, name);
                let Some(text) = self.snapshot.read(&file).await?.into_text(&file)? else {
                    continue;
                };
                let is_path =
                    |line: &str| !line.trim_start().starts_with('#') && line.contains(['/', '\\']);
                // Written anew, so that no escape hides the key.
                let settings = text.as_str().parse::<toml::Table>().unwrap_or_default().to_string();
                if name.starts_with('.') && text.lines().any(is_path) {
                    bail!(refusal(format!("{file} names a Python by its path")));
                } else if settings.contains("extra-build-variables") {
                    bail!(refusal(format!("{file} sets `extra-build-variables`")));
                }
            }
        }
        Ok(())
    }
}
