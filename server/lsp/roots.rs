//! Workspace folders, and one session for each repository found in or around them. A folder
//! with no git gets a session once one of its files is used.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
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
        let state = self.state.lock();
        let repository = enclosing_repository(file);
        let session = state.sessions.get(repository.or_else(|| state.folder_of(file))?)?;
        // After `git init`, the folder needs a new session.
        let session =
            Arc::clone(Some(session).filter(|it| it.repository.is_repo() == repository.is_some())?);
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
            return self.open_without_git(file).await;
        };
        ensure!(
            self.state.lock().covers(folder),
            "{} is outside the workspace folders",
            file.display()
        );
        let repository = Repository::discover(folder).await?;
        let path = RepoPath::within(&repository.root, file)?;
        Ok((self.session_of(folder, repository), path))
    }

    /// Opens a session for the workspace folder around a file that is in no repository.
    async fn open_without_git(&self, file: &Path) -> Result<(Arc<Session>, RepoPath)> {
        ensure!(!file.is_dir(), "{}", without_git(file));
        let folder = self.state.lock().folder_of(file).map(Path::to_owned).with_context(|| {
            format!(
                "{} is not in a git repository or a workspace folder; open its folder",
                file.display()
            )
        })?;
        let repository = Repository::for_workspace(&folder).await?;
        let path = RepoPath::within(&repository.root, file)?;
        Ok((self.session_of(&folder, repository), path))
    }

    fn session_of(&self, folder: &Path, repository: Repository) -> Arc<Session> {
        let RootsState { sessions, overrides, .. } = &mut *self.state.lock();
        sessions.retain(|root, known| {
            root != folder || known.repository.is_repo() == repository.is_repo()
        });
        let new = || Arc::new(Session::new(repository, overrides.clone(), self.buffers.clone()));
        Arc::clone(sessions.entry(folder.to_owned()).or_insert_with(new))
    }

    /// Whether a workspace folder, or a file seen so far, is in a git repository.
    pub fn has_git(&self) -> bool {
        let state = self.state.lock();
        state
            .folders
            .keys()
            .chain(state.sessions.keys())
            .any(|it| enclosing_repository(it).is_some())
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

    /// The sessions of every workspace folder and of every file seen so far, without those that
    /// have no git. Fails if none is left.
    pub async fn all(&self) -> Result<Vec<Arc<Session>>> {
        let mut failure = None;
        for folder in self.folders() {
            failure = self.find(&folder).await.err().or(failure);
        }
        let mut sessions = self.sessions();
        sessions.retain(|session| session.repository.is_repo());
        match failure {
            _ if !sessions.is_empty() => Ok(sessions),
            Some(failure) => Err(failure),
            None => match self.folders().first() {
                Some(folder) => anyhow::bail!(without_git(folder)),
                None => anyhow::bail!("no repository is open; open a file in one"),
            },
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
    /// The innermost workspace folder around a file.
    fn folder_of<'a>(&self, file: &'a Path) -> Option<&'a Path> {
        file.ancestors().find(|folder| self.folders.contains_key(*folder))
    }

    fn covers(&self, root: &Path) -> bool {
        let related = |folder: &PathBuf| {
            root.starts_with(folder) || enclosing_repository(folder) == Some(root)
        };
        !self.ever_had_folders || self.folders.keys().any(related)
    }
}

/// Why nothing that needs a repository works in `folder`, and what does.
pub fn without_git(folder: &Path) -> String {
    format!(
        "{} is not in a git repository, so it has no changes; you can still review one whole file",
        folder.display()
    )
}

fn enclosing_repository(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}
