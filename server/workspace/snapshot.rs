//! One view of the code: a base, the editor's unsaved buffers, and an agent's pending edits.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use rayon::prelude::*;
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use super::content::read_file;
use super::{ChangeSet, Content};
use crate::base::config::{GuardSettings, Hook, Limits, Switches};
use crate::base::path::{RepoPath, canonical, join};
use crate::base::policy::Policy;
use crate::base::text::Text;
use crate::services::database::Database;
use crate::services::git::{Blob, Differences, Entry, EntryKind, Repository};

pub type Buffers = BTreeMap<RepoPath, Arc<Text>>;
type Entries = BTreeMap<RepoPath, Entry>;

/// What all snapshots of one repository share.
pub struct Workspace {
    pub repository: Repository,
    pub policy: Policy,
    pub limits: Limits,
    pub switches: Switches,
    pub guards: GuardSettings,
    pub hooks: Vec<Hook>,
    pub database: Option<Database>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Base {
    WorkingTree,
    Index,
    /// A commit or tree id.
    Tree(String),
}

/// A file is pinned when first read, so a job never sees two versions of it.
#[derive(Clone)]
pub struct Snapshot {
    pinned: Arc<Pinned>,
    pub(super) pending: Arc<Mutex<ChangeSet>>,
}

struct Pinned {
    workspace: Arc<Workspace>,
    base: Base,
    buffers: Buffers,
    contents: Mutex<HashMap<RepoPath, Content>>,
    entries: OnceCell<Entries>,
    on_disk: OnceCell<BTreeSet<RepoPath>>,
}

impl Snapshot {
    /// Buffers show only over the working tree.
    pub fn new(workspace: &Arc<Workspace>, base: Base, buffers: Buffers) -> Self {
        let pinned = Pinned {
            workspace: Arc::clone(workspace),
            buffers: if base == Base::WorkingTree { buffers } else { Buffers::new() },
            base,
            contents: Mutex::default(),
            entries: OnceCell::new(),
            on_disk: OnceCell::new(),
        };
        Self { pinned: Arc::new(pinned), pending: Arc::default() }
    }

    /// The same view for one agent, whose further edits are its own.
    pub fn fork(&self) -> Self {
        Self { pinned: Arc::clone(&self.pinned), pending: Arc::new(Mutex::new(self.pending())) }
    }

    /// The same view with only those of its pending edits that `keep` picks.
    pub fn keeping(&self, keep: impl Fn(&RepoPath) -> bool) -> Self {
        let mut edits = self.pending().files().clone();
        edits.retain(|path, _| keep(path));
        let pending = Arc::new(Mutex::new(ChangeSet::observed(edits)));
        Self { pinned: Arc::clone(&self.pinned), pending }
    }

    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.pinned.workspace
    }

    pub fn base(&self) -> &Base {
        &self.pinned.base
    }

    pub fn pending(&self) -> ChangeSet {
        self.pending.lock().clone()
    }

    /// The files that may differ from the base with no sign of it on disk.
    pub fn unsaved(&self) -> BTreeSet<RepoPath> {
        let pending = self.pending();
        self.pinned.buffers.keys().chain(pending.files().keys()).cloned().collect()
    }

    pub async fn read(&self, path: &RepoPath) -> Result<Content> {
        Ok(self.read_all(std::slice::from_ref(path)).await?.remove(0))
    }

    pub async fn read_all(&self, paths: &[RepoPath]) -> Result<Vec<Content>> {
        let is_protected = |path: &RepoPath| self.workspace().policy.is_protected(path);
        let unread: Vec<_> = {
            let contents = self.pinned.contents.lock();
            let unread = paths.iter().filter(|it| !contents.contains_key(it) && !is_protected(it));
            unread.cloned().collect()
        };
        let loaded = self.load(&unread).await?;
        let mut contents = self.pinned.contents.lock();
        for (path, content) in unread.into_iter().zip(loaded) {
            contents.entry(path).or_insert(content);
        }
        let pending = self.pending.lock();
        let view = |path| match pending.files().get(path) {
            Some(edit) => edit.after.clone().map_or(Content::Missing, Content::Text),
            None => contents.get(path).cloned().unwrap_or(Content::Protected),
        };
        Ok(paths.iter().map(view).collect())
    }

    /// Keeps a protected file protected under the name that it has been given since `old`.
    pub async fn protect_renamed_since(&self, old: &str) -> Result<()> {
        self.protect_renamed(&self.workspace().repository.diff_index(old).await?);
        Ok(())
    }

    pub(super) fn protect_renamed(&self, differences: &Differences) {
        let path = |name: &[u8]| RepoPath::new(str::from_utf8(name).ok()?).ok();
        let renamed = differences.iter().filter_map(|(name, difference)| {
            let from = path(difference.renamed_from.as_ref()?)?;
            path(name).filter(|_| self.workspace().policy.is_protected(&from))
        });
        self.protect(renamed);
    }

    pub(super) fn protect(&self, paths: impl Iterator<Item = RepoPath>) {
        self.pinned.contents.lock().extend(paths.map(|path| (path, Content::Protected)));
    }

    /// By its name, or by one that it had.
    pub fn is_protected(&self, path: &RepoPath) -> bool {
        self.workspace().policy.is_protected(path)
            || matches!(self.pinned.contents.lock().get(path), Some(Content::Protected))
    }

    /// A file of any kind, as it is on disk. Over `limit`, only its start.
    pub async fn bytes_on_disk(&self, path: &RepoPath, limit: usize) -> Result<Option<Blob>> {
        match self.read(path).await? {
            Content::Text(_) | Content::Binary | Content::TooLarge { .. } => {
                let file = path.under(&self.workspace().repository.root);
                Ok(Some(spawn_blocking(move || read_file(&file, limit)).await??))
            }
            other => other.into_text(path).map(|_| None),
        }
    }

    /// Looks into a protected file, but lets nothing except the answer out.
    pub(super) async fn holds_only_certificates(&self, path: &RepoPath) -> Result<bool> {
        let loaded = self.load(std::slice::from_ref(path)).await?;
        Ok(loaded[0].text().map(|text| text.as_str()).is_some_and(|text| {
            let public = ["BEGIN CERTIFICATE", "PUBLIC KEY-----", "PARAMETERS-----"]
                .iter()
                .any(|it| text.contains(it));
            path.extension() == "pem" && public && !text.contains("PRIVATE")
        }))
    }

    /// The real name of a path that goes through links, or `None` if that is outside.
    pub fn resolve(&self, path: &RepoPath) -> Option<RepoPath> {
        let root = &self.workspace().repository.root;
        match self.base() {
            Base::WorkingTree => RepoPath::within(root, &canonical(&path.under(root))).ok(),
            Base::Index | Base::Tree(_) => Some(path.clone()),
        }
    }

    /// Where a link leads, in a commit too, or `None` if that is outside.
    pub async fn link_target(&self, link: &RepoPath) -> Result<Option<RepoPath>> {
        if *self.base() == Base::WorkingTree {
            return Ok(self.resolve(link));
        }
        let entries = self.entries_for(&[link.as_str()]).await?;
        let ids: Vec<_> = entries.get(link).map(|entry| entry.id.as_str()).into_iter().collect();
        let mut target = None;
        let take = |_, blob: Option<Blob>| {
            let written = blob.and_then(|blob| String::from_utf8(blob.bytes).ok());
            let relative = written.filter(|written| !written.starts_with('/'));
            target =
                relative.and_then(|it| RepoPath::new(join(link.parent()?.as_str(), &it)?).ok());
        };
        self.workspace()
            .repository
            .read_blobs(&ids, self.workspace().limits.file_bytes, take)
            .await?;
        Ok(target)
    }

    /// Every file that is neither ignored nor protected, in order.
    pub async fn files(&self) -> Result<Vec<RepoPath>> {
        let mut files = if *self.base() == Base::WorkingTree {
            self.files_on_disk().await?.clone()
        } else {
            let entries = self.entries().await?.iter();
            let files = entries.filter(|(_, entry)| entry.kind == EntryKind::File);
            files.map(|(path, _)| path.clone()).collect()
        };
        for path in self.unsaved() {
            if !files.contains(&path) && !self.workspace().repository.is_ignored(&path).await? {
                files.insert(path);
            }
        }
        Ok(files.into_iter().filter(|path| !self.is_protected(path)).collect())
    }

    /// Those of `paths` in whose bytes `look` finds something, in order. It pins nothing, so a
    /// search stays small.
    pub async fn scan<T: Send + 'static>(
        &self,
        paths: Vec<RepoPath>,
        look: impl Fn(&[u8]) -> Option<T> + Send + Sync + 'static,
    ) -> Result<Vec<(RepoPath, T)>> {
        let unsaved = self.unsaved();
        let (held, stored): (Vec<_>, Vec<_>) = {
            let contents = self.pinned.contents.lock();
            paths
                .into_iter()
                .partition(|path| unsaved.contains(path) || contents.contains_key(path))
        };
        let contents = self.read_all(&held).await?;
        let held = held.into_iter().zip(contents);
        let mut hits: Vec<_> = held
            .filter_map(|(path, it)| Some((path, look(it.text()?.as_str().as_bytes())?)))
            .collect();

        let Workspace { repository, limits, .. } = &**self.workspace();
        let limit = limits.file_bytes;
        if *self.base() == Base::WorkingTree {
            let root = repository.root.clone();
            let hit = move |path: RepoPath| {
                let found = look(&read_file(&path.under(&root), limit).ok()?.bytes)?;
                Some((path, found))
            };
            hits.extend(
                spawn_blocking(|| stored.into_par_iter().filter_map(hit).collect::<Vec<_>>())
                    .await?,
            );
        } else {
            let entries = self.entries().await?;
            let (stored, ids): (Vec<_>, Vec<_>) = stored
                .iter()
                .filter_map(|path| Some((path, entries.get(path)?.id.as_str())))
                .unzip();
            let take = |index: usize, blob: Option<Blob>| {
                hits.extend(
                    blob.and_then(|blob| Some((stored[index].clone(), look(&blob.bytes)?))),
                );
            };
            repository.read_local_blobs(&ids, limit, take).await?;
        }
        hits.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(hits)
    }

    async fn load(&self, paths: &[RepoPath]) -> Result<Vec<Content>> {
        let limit = self.workspace().limits.file_bytes;
        let in_working_tree = *self.base() == Base::WorkingTree;
        let mut contents = vec![Content::Missing; paths.len()];
        if in_working_tree && !paths.is_empty() {
            let (pinned, paths) = (Arc::clone(&self.pinned), paths.to_vec());
            contents =
                spawn_blocking(move || paths.iter().map(|it| pinned.live(it)).collect()).await?;
        }
        let absent = paths.iter().zip(&contents).filter(|(_, it)| matches!(it, Content::Missing));
        let entries =
            self.entries_for(&absent.map(|(path, _)| path.as_str()).collect::<Vec<_>>()).await?;
        let (mut places, mut ids) = (Vec::new(), Vec::new());
        for (place, path) in paths.iter().enumerate() {
            if matches!(contents[place], Content::Missing)
                && let Some(entry) = entries.get(path)
                && (entry.sparse || !in_working_tree)
            {
                match entry.kind {
                    EntryKind::Symlink => contents[place] = Content::Symlink,
                    EntryKind::Submodule => contents[place] = Content::Folder,
                    EntryKind::File => {
                        places.push(place);
                        ids.push(entry.id.as_str());
                    }
                }
            }
        }
        let take = |index: usize, blob: Option<Blob>| {
            contents[places[index]] = blob.map_or_else(
                || Content::Unreadable("git lacks its content; try `git fetch`".to_owned()),
                |blob| Content::of_blob(&blob, limit),
            );
        };
        self.workspace().repository.read_blobs(&ids, limit, take).await?;
        Ok(contents)
    }

    pub(super) async fn entries(&self) -> Result<&Entries> {
        self.pinned.entries.get_or_try_init(|| self.list(&[])).await
    }

    /// At least those of `paths`. Listing a few of a commit's is far quicker than listing all; the
    /// index is listed whole and once, because it may change meanwhile.
    async fn entries_for(&self, paths: &[&str]) -> Result<Cow<'_, Entries>> {
        const FEW: usize = 100;
        let is_few = paths.len() <= FEW && !paths.contains(&"") && *self.base() != Base::Index;
        Ok(match paths {
            [] => Cow::default(),
            _ if is_few && !self.pinned.entries.initialized() => {
                Cow::Owned(self.list(paths).await?)
            }
            _ => Cow::Borrowed(self.entries().await?),
        })
    }

    async fn list(&self, paths: &[&str]) -> Result<Entries> {
        let repository = &self.workspace().repository;
        match self.base() {
            Base::Tree(tree) => repository.tree_entries(tree, paths).await,
            Base::Index | Base::WorkingTree => repository.index_entries(paths).await,
        }
    }

    async fn files_on_disk(&self) -> Result<&BTreeSet<RepoPath>> {
        self.pinned.on_disk.get_or_try_init(|| self.walk()).await
    }

    async fn walk(&self) -> Result<BTreeSet<RepoPath>> {
        let root = self.workspace().repository.root.clone();
        let walk = move || {
            let mut walker = ignore::WalkBuilder::new(&root);
            walker.hidden(false).ignore(false).filter_entry(|entry| entry.file_name() != ".git");
            let files = Mutex::new(Vec::new());
            walker.build_parallel().run(|| {
                Box::new(|entry| {
                    let file =
                        entry.ok().filter(|it| it.file_type().is_some_and(|it| it.is_file()));
                    let path = file.and_then(|it| RepoPath::within(&root, it.path()).ok());
                    files.lock().extend(path);
                    ignore::WalkState::Continue
                })
            });
            BTreeSet::from_iter(files.into_inner())
        };
        let (files, entries) = tokio::join!(spawn_blocking(walk), self.entries());
        let mut files = files?;
        // Git does not ignore a file that it tracks, whatever .gitignore says.
        let root = &self.workspace().repository.root;
        for path in entries?.keys() {
            if !files.contains(path)
                && path.under(root).symlink_metadata().is_ok_and(|it| it.is_file())
            {
                files.insert(path.clone());
            }
        }
        Ok(files)
    }
}

impl Pinned {
    fn live(&self, path: &RepoPath) -> Content {
        let limit = self.workspace.limits.file_bytes;
        match self.buffers.get(path) {
            Some(text) if text.as_str().len() > limit => {
                Content::TooLarge { size: text.as_str().len() as u64, limit }
            }
            Some(text) if text.as_str().contains('\0') => Content::Binary,
            Some(text) => Content::Text(Arc::clone(text)),
            None => Content::on_disk(&self.workspace.repository.root, path, limit),
        }
    }
}
