//! Web applications: their models, routes, console commands and logs.
//!
//! Start with [`Application`]: a folder and its framework, found from a few files on disk. All that
//! differs between frameworks is in `adapters`. An application plans two kinds of command, which
//! the caller runs:
//!
//! - An [`InspectionPlan`] starts it with a script of ours, and reads the output as an
//!   [`AppStructure`]. An inspection never uses the database, so the application starts with no
//!   credential and no network. [`map`] joins the result to the database's schema.
//! - A [`ConsolePlan`] is one of the framework's own commands, if the [`AppEnvironment`] allows it.
//!
//! Nothing here starts a program or connects to a database.

mod adapters;
mod console;
mod detection;
mod dotenv;
pub mod environment;
mod logs;
pub mod map;
mod output;
mod plan;
mod routes;
mod structure;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use sha2::{Digest, Sha256};

use self::adapters::Framework;
pub use self::console::ConsolePlan;
use self::environment::AppEnvironment;
pub use self::logs::newest_log;
pub use self::output::end_of;
pub use self::plan::InspectionPlan;
pub use self::routes::is_method;
pub use self::structure::{AppModel, AppStructure, Association, Route};
use crate::detect::programs;
use base::config::AppSettings;
use base::path::{Globs, RepoPath};
use base::policy::DEPENDENCY_FOLDERS;
use base::store;
use base::tool_error::{ErrorCode, ToolError};
use exec::Task;
use repo::Snapshot;

/// A web application in the repository.
#[derive(Clone)]
pub struct Application {
    /// The folder that holds it.
    pub folder: RepoPath,
    framework: &'static Framework,
}

impl Application {
    /// Finds the repository's application, if it has one. It looks at a few files on disk, and
    /// starts nothing.
    pub fn find(root: &Path, settings: &AppSettings) -> Option<Self> {
        let (folder, framework) = detection::find(root, settings.folder.as_ref())?;
        Some(Self { folder, framework })
    }

    /// The framework's name, such as "Django".
    pub fn name(&self) -> &'static str {
        self.framework.name
    }

    /// The key under which trust in its inspection is stored.
    pub fn identity(&self) -> String {
        format!("application/{}", self.name().to_lowercase())
    }

    /// Whether this is a file of the application, in its language.
    pub fn is_source(&self, path: &RepoPath) -> bool {
        path.below(&self.folder).is_some() && self.is_in_its_language(path) && !is_installed(path)
    }

    /// The environment that this checkout of the application serves.
    pub fn environment(&self, root: &Path, settings: &AppSettings) -> AppEnvironment {
        AppEnvironment::find(settings, &[root, &self.folder.under(root)])
    }

    /// A digest that changes whenever the result of an inspection could. Any module may define a
    /// model or a route, even one outside the application's folder, so all of them count.
    pub async fn fingerprint(&self, snapshot: &Snapshot) -> Result<String> {
        let manifests = Globs::new(self.framework.manifests)?;
        let mut files = snapshot.files().await?;
        files.retain(|file| {
            !is_installed(file)
                && (self.is_in_its_language(file) || manifests.matches(file.as_str()))
        });
        // The disk keeps a byte order mark, and a file that has been read does not.
        let hash = |bytes: &[u8]| {
            Some(hex::encode(Sha256::digest(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes))))
        };
        let hashes = snapshot.scan(files, hash).await?;
        let environment =
            format!("{:?}", self.environment_names(&snapshot.workspace().repository.root));
        let own = [self.framework.inspection_script, self.folder.as_str(), &environment];
        let contents = hashes.iter().flat_map(|(path, hash)| [path.as_str(), hash]);
        Ok(store::digest(own.into_iter().chain(contents)))
    }

    fn is_in_its_language(&self, path: &RepoPath) -> bool {
        self.framework.extensions.contains(&path.extension().as_str())
    }

    /// The application's interpreter with these arguments.
    async fn task(
        &self,
        snapshot: &Snapshot,
        settings: &AppSettings,
        arguments: Vec<String>,
    ) -> Result<Task> {
        let fixed = self.framework.variables.iter().map(|&(name, value)| (name, value.to_owned()));
        // Commands see neither `.env` nor our variables, and would start in another environment.
        let named = self.environment_names(&snapshot.workspace().repository.root);
        Ok(Task {
            words: [self.interpreter(snapshot, settings).await?, arguments].concat(),
            folder: self.folder.clone(),
            limit: Duration::from_secs(snapshot.workspace().limits.analyzer_seconds),
            env: fixed.chain(named).map(|(name, value)| (name.to_owned(), value)).collect(),
            ..Task::default()
        })
    }

    fn environment_names(&self, root: &Path) -> BTreeMap<&'static str, String> {
        environment::names_in(&[root, &self.folder.under(root)])
    }

    async fn interpreter(
        &self,
        snapshot: &Snapshot,
        settings: &AppSettings,
    ) -> Result<Vec<String>> {
        if !settings.interpreter.is_empty() {
            return Ok(settings.interpreter.clone());
        }
        let mut found = Vec::new();
        for name in self.framework.interpreters {
            found.extend(programs::find(snapshot, &self.folder, name).await?);
        }
        let own =
            found.iter().find(|program| program.starts_with(&snapshot.workspace().repository.root));
        let Some(program) = own.or(found.first()) else {
            let message = format!(
                "{} needs {}, which is not in the project or on PATH; install it, or set \
                 `app.interpreter`",
                self.name(),
                self.framework.interpreters[0]
            );
            bail!(ToolError::new(ErrorCode::NotFound, message));
        };
        Ok(vec![programs::first_word(program)])
    }
}

fn is_installed(path: &RepoPath) -> bool {
    path.folders().any(|folder| DEPENDENCY_FOLDERS.contains(&folder))
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}
