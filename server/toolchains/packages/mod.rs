//! Package managers, and the packages that they have installed.
//!
//! Start with [`Project`]: a folder whose dependencies one [`PackageManager`] looks after.
//! [`nearest`] and [`around`] find projects. Without running anything, a project tells what its
//! manifests declare ([`Dependency`]) and what lies on disk ([`InstalledPackage`], with its
//! changelogs). [`PackageSources`] finds a dependency's code, for Go and Ruby too.
//!
//! [`PackageCommands`] builds a project's commands, and the caller runs them. It turns a
//! [`PackageRequest`] into [`PackageSteps`], and reads the answers to each [`RegistryQuery`] as
//! [`Outdated`] packages. Only the package manager talks to a registry, never this module.
//!
//! The repository is not trusted. A package's name reaches a command only after it has passed as a
//! [`PackageSpec`], scripts are off unless the caller allows them, and `settings` hands over the
//! user's logins only where no code but the manager's own can run.

mod blockers;
mod cargo;
pub mod changelog;
mod commands;
mod declared;
mod discovery;
mod docs;
mod installed;
mod locked;
mod outdated;
mod requirements;
mod settings;
mod sources;
mod spec;
mod version;

use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::commands::{PackageAction, PackageCommands, PackageRequest, PackageSteps, printed};
pub use self::declared::Dependency;
pub use self::discovery::{around, nearest};
pub use self::installed::InstalledPackage;
pub use self::outdated::{Outdated, RegistryQuery};
pub use self::sources::{PackageSource, PackageSources};
pub use self::spec::PackageSpec;
pub use self::version::Version;
use base::path::RepoPath;
use base::text::Text;
use base::tool_error::{ErrorCode, ToolError};
use repo::Content;

/// Lock files and changelogs outgrow the limit for source files.
const LARGEST_FILE: usize = 64 << 20;

/// A supported package manager.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub enum PackageManager {
    Composer,
    Npm,
    Pnpm,
    Cargo,
    Uv,
    Pip,
}

/// A folder whose dependencies one manager looks after.
#[derive(Clone, Debug)]
pub struct Project {
    /// The package manager that it uses.
    pub manager: PackageManager,
    /// The folder that holds its manifest.
    pub folder: RepoPath,
    /// The root of its workspace, which has the lock file. It is `folder`, or lies above that.
    pub top: RepoPath,
    /// The path and the text of each manifest. Only pip has several.
    pub manifests: Vec<(RepoPath, Arc<Text>)>,
    /// The path of the lock file, which may not exist yet. pip has none.
    pub lock: Option<RepoPath>,
    /// The packages of its npm workspace. A manifest names them as it would the registry's.
    members: Vec<String>,
}

impl PackageManager {
    /// The manager's name, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Composer => "composer",
            Self::Npm => "npm",
            Self::Pnpm => "pnpm",
            Self::Cargo => "cargo",
            Self::Uv => "uv",
            Self::Pip => "pip",
        }
    }

    /// Whether it manages Python packages.
    pub fn is_python(self) -> bool {
        matches!(self, Self::Uv | Self::Pip)
    }

    /// Whether its registry takes the two names for one package.
    pub fn equates(self, one: &str, other: &str) -> bool {
        let plain = |name: &str| match self {
            Self::Uv | Self::Pip | Self::Cargo => name.to_lowercase().replace(['_', '.'], "-"),
            _ => name.to_lowercase(),
        };
        plain(one) == plain(other)
    }
}

impl Project {
    /// Its manifests and its lock file.
    pub fn files(&self) -> Vec<RepoPath> {
        self.manifests.iter().map(|(path, _)| path.clone()).chain(self.lock.clone()).collect()
    }

    /// Whether its lock file exists on disk.
    pub fn has_lock(&self, root: &Path) -> bool {
        self.lock.as_ref().is_some_and(|lock| lock.under(root).exists())
    }

    /// A short name for messages, such as "npm in web".
    pub fn title(&self) -> String {
        match self.folder.as_str() {
            "" => self.manager.name().to_owned(),
            folder => format!("{} in {folder}", self.manager.name()),
        }
    }
}

/// Reads the text file at `path` below `folder` from disk. No link is followed.
pub fn read_text(folder: &Path, path: &str) -> Option<Arc<Text>> {
    Content::on_disk(folder, &RepoPath::new(path).ok()?, LARGEST_FILE).text().cloned()
}

/// Joins `name` to `folder`. The name is one of our own, and so is a valid path.
fn file_in(folder: &RepoPath, name: &str) -> RepoPath {
    crate::detect::markers::joined(folder, name).unwrap_or_default()
}

fn invalid(message: impl Into<String>) -> ToolError {
    ToolError::new(ErrorCode::InvalidArgument, message)
}
