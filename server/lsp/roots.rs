//! Workspace folders, and one session for each repository found in or around them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use serde_json::Value;
use tower_lsp::lsp_types::Url;

use super::uri;
use base::config::Overrides;
use base::editor_models::EditorModels;
use base::path::{RepoPath, canonical};
use engine::session::{OpenBuffers, Session};
use repo::git::Repository;

/// Maps files to the sessions of their repositories, which it opens on first use.
pub struct Roots {
    state: Mutex<RootsState>,
    buffers: OpenBuffers,
}

/// The parts of [`Roots`] that change.
struct RootsState {
    /// The client's path for each canonical one.
    folders: BTreeMap<PathBuf, PathBuf>,
    /// Whether the client has ever named a folder. A client that names no folder at all is served
    /// wherever its files are.
    ever_had_folders: bool,
    sessions: BTreeMap<PathBuf, Arc<Session>>,
    overrides: Overrides,
}

impl Roots {
    /// Starts with no folder. Every session will get `overrides` and read `buffers`.
    pub fn new(overrides: Overrides, buffers: OpenBuffers) -> Self {
        Self {
            state: Mutex::new(RootsState {
                folders: BTreeMap::new(),
                ever_had_folders: false,
                sessions: BTreeMap::new(),
                overrides,
            }),
            buffers,
        }
    }

    /// Adds and removes workspace folders, and returns the sessions that none covers any more.
    pub fn change_folders(&self, added: &[Url], removed: &[Url]) -> Vec<Arc<Session>> {
        let mut state = self.state.lock();
        for path in removed.iter().filter_map(uri::to_path) {
            state.folders.retain(|_, spelled| *spelled != path);
        }
        state
            .folders
            .extend(added.iter().filter_map(uri::to_path).map(|path| (canonical(&path), path)));
        state.ever_had_folders |= !state.folders.is_empty();
        let gone: Vec<_> =
            state.sessions.keys().filter(|root| !state.covers(root)).cloned().collect();
        gone.iter().filter_map(|root| state.sessions.remove(root)).collect()
    }

    /// What every session gets beside its repository's settings.
    pub fn overrides(&self) -> Overrides {
        self.state.lock().overrides.clone()
    }

    /// Lets the sessions that are opened from now on use the editor's models.
    pub fn set_editor_models(&self, models: Arc<dyn EditorModels>) {
        self.state.lock().overrides.editor_models = Some(models);
    }

    /// Gives the editor's settings to every session, present and future.
    pub fn set_editor_settings(&self, settings: Value) {
        let mut state = self.state.lock();
        state.overrides.editor = settings;
        for session in state.sessions.values() {
            session.set_overrides(state.overrides.clone());
        }
    }

    /// A file's session and its path there, if the session exists already. It starts no process.
    pub fn known(&self, file: &Path) -> Option<(Arc<Session>, RepoPath)> {
        let session = Arc::clone(self.state.lock().sessions.get(enclosing_repository(file)?)?);
        let path = RepoPath::within(session.root(), file).ok()?;
        Some((session, path))
    }

    /// A file's session, opened if need be, and its path there. `file` is canonical, and may be a
    /// folder.
    pub async fn find(&self, file: &Path) -> Result<(Arc<Session>, RepoPath)> {
        if let Some(known) = self.known(file) {
            return Ok(known);
        }
        let Some(folder) = enclosing_repository(file) else {
            anyhow::bail!(
                "{} is not in a git repository; open one, or run `git init`",
                file.display()
            );
        };
        ensure!(
            self.state.lock().covers(folder),
            "{} is outside the workspace folders",
            file.display()
        );
        let repository = Repository::discover(folder).await?;
        let path = RepoPath::within(&repository.root, file)?;
        let RootsState { sessions, overrides, .. } = &mut *self.state.lock();
        let new = || Arc::new(Session::new(repository, overrides.clone(), self.buffers.clone()));
        Ok((Arc::clone(sessions.entry(folder.to_owned()).or_insert_with(new)), path))
    }

    /// The session of the file's repository or, with no file, of the only one.
    pub async fn pick(&self, file: Option<&Path>) -> Result<(Arc<Session>, Option<RepoPath>)> {
        if let Some(file) = file {
            return self.find(file).await.map(|(session, path)| (session, Some(path)));
        }
        let mut all = self.all().await?;
        ensure!(all.len() == 1, "several repositories are open; give the `uri` of a file in one");
        Ok((all.remove(0), None))
    }

    /// The sessions that are open.
    pub fn sessions(&self) -> Vec<Arc<Session>> {
        self.state.lock().sessions.values().cloned().collect()
    }

    /// The sessions of every workspace folder and of every file seen so far. Fails if none exists.
    pub async fn all(&self) -> Result<Vec<Arc<Session>>> {
        let mut failure = None;
        for folder in self.folders() {
            failure = self.find(&folder).await.err().or(failure);
        }
        let sessions = self.sessions();
        match failure {
            _ if !sessions.is_empty() => Ok(sessions),
            Some(failure) => Err(failure),
            None => anyhow::bail!("no repository is open; open a file in one"),
        }
    }

    /// The canonical paths of the workspace folders.
    pub fn folders(&self) -> Vec<PathBuf> {
        self.state.lock().folders.keys().cloned().collect()
    }

    /// The URI of a file that is not open, under the client's name for its folder, which may be a
    /// link.
    pub fn uri_of(&self, file: &Path) -> Option<Url> {
        let state = self.state.lock();
        let mut folders = state.folders.iter().rev();
        let spelled =
            folders.find_map(|(real, spelled)| Some(spelled.join(file.strip_prefix(real).ok()?)));
        Url::from_file_path(spelled.as_deref().unwrap_or(file)).ok()
    }
}

impl RootsState {
    fn covers(&self, root: &Path) -> bool {
        let related = |folder: &PathBuf| {
            root.starts_with(folder) || enclosing_repository(folder) == Some(root)
        };
        !self.ever_had_folders || self.folders.keys().any(related)
    }
}

fn enclosing_repository(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}
