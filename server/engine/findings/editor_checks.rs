//! Runs the checks as the user types.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::future::BoxFuture;
use tokio::sync::OnceCell;

use super::editor::{EditorFindings, EditorState, SettingsSummary};
use crate::review::dismissals;
use base::config::Settings;
use base::outcome::describe;
use base::path::{Globs, RepoPath};
use base::store;
use database::Database;
use llm::Model;
use repo::{Buffers, CandidatePath, Change, Content, Revision, Snapshot};

/// What the checks compare against. It spares git on every keystroke.
pub(crate) struct Baseline {
    commit: String,
    old: Snapshot,
    exclude: Globs,
    database: Option<Arc<Database>>,
    /// `None` for a file that git ignores.
    touched: HashMap<RepoPath, Option<CandidatePath>>,
    /// All that differs on disk, as of the last save.
    saved: Arc<OnceCell<Vec<CandidatePath>>>,
}

/// What [`EditorFindings::resync`] found.
pub struct Resync {
    /// Whether another branch is checked out than before.
    pub switched_branch: bool,
    /// What is wrong with the settings or the dismissals.
    pub warnings: Vec<String>,
}

impl EditorFindings<'_> {
    /// Reads HEAD, the base, the settings, the dismissals and the branch's findings again.
    pub fn resync(&self) -> BoxFuture<'_, Result<Resync>> {
        Box::pin(async move {
            let mut baseline = self.cache.baseline.lock().await;
            let (head, revision_range) =
                tokio::try_join!(self.session.repository.head(), self.session.current_work())?;
            let (settings, awaits_trust, mut warnings) = match self.session.job_config().await {
                Ok(job_config) => {
                    let awaits_trust = job_config.config.withheld().next().is_some();
                    (job_config.config.settings.clone(), awaits_trust, job_config.config.warnings())
                }
                // The checks send nothing anywhere, so they can go on with the defaults.
                Err(error) => (Settings::default(), false, vec![describe(&error)]),
            };
            let workspace = self.session.workspace(&settings)?;
            let base = Revision::Tree(revision_range.old.clone());
            *baseline = Some(Baseline {
                commit: revision_range.old,
                old: Snapshot::new(&workspace, base, Buffers::new()),
                exclude: Globs::with_negations(&settings.review.exclude)?,
                database: Database::find(self.session.root(), &settings).map(Arc::new),
                touched: HashMap::new(),
                saved: Arc::default(),
            });

            let code = self.session.snapshot(&workspace, Revision::WorkingTree);
            let (dismissals, faults) = dismissals::load(self.session, None, &code).await?;
            warnings.extend(faults);

            let mut state = self.cache.state.lock();
            let switched_branch = state.head.as_ref().is_some_and(|was| {
                was.branch != head.branch || (head.branch.is_none() && was.commit != head.commit)
            });
            if switched_branch {
                *state = EditorState::default();
            }
            state.head = Some(head.clone());
            state.dismissals = Arc::new(dismissals);
            let review = &settings.review;
            state.settings = SettingsSummary {
                workspace: Some(workspace),
                has_model: Model::is_configured(&settings.model),
                model_name: (settings.model.name.clone())
                    .or_else(|| Some(settings.model.provider?.name().to_owned())),
                awaits_trust,
                min_severity: Some(review.min_severity),
                on_save: review.on_save.then(|| Duration::from_millis(review.on_save_delay_ms)),
            };
            drop(state);
            self.follow_store(&head, switched_branch);
            Ok(Resync { switched_branch, warnings })
        })
    }

    /// A value that stays the same for as long as HEAD, the index, `paths` and the changed files
    /// do, on disk and in the editor. Opening a file does not change it.
    pub fn work_stamp<'a>(&'a self, paths: &'a [RepoPath]) -> BoxFuture<'a, Result<String>> {
        Box::pin(async move {
            let session = self.session;
            let workspace = session.workspace(&Settings::default())?;
            let snapshot = session.snapshot(&workspace, Revision::WorkingTree);
            let (head, work) = tokio::try_join!(session.repository.head(), session.current_work())?;
            let (changed, _) = CandidatePath::all(&work.old, &snapshot, paths).await?;
            let mut parts = vec![format!("{:?} {:?}", head.branch, head.commit)];
            parts.push(format!("{:?}", session.repository.diff_index(&work.old).await?));
            let changed = changed.iter().filter(|file| !file.unsaved_only).map(|file| &file.path);
            for path in changed.chain(paths) {
                let saved = path.under(session.root()).symlink_metadata().ok();
                parts.push(format!("{path} {:?}", saved.map(|it| (it.len(), it.modified().ok()))));
            }
            for (path, text) in BTreeMap::from_iter(session.buffers.within(session.root())) {
                let saved = Content::on_disk(session.root(), &path, workspace.limits.file_bytes);
                if !saved.text().is_some_and(|saved| saved.lines().eq(text.lines())) {
                    parts.push(format!("{path} {}", text.as_str()));
                }
            }
            Ok(store::digest(parts.iter().map(String::as_str)))
        })
    }

    /// Runs the checks on those of `paths` that are open or were reviewed.
    pub fn recheck<'a>(&'a self, paths: &'a [RepoPath]) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let mut baseline = self.cache.baseline.lock().await;
            let Some(Baseline { commit, old, exclude, touched, .. }) = baseline.as_mut() else {
                return Ok(());
            };
            let snapshot = self.session.snapshot(old.workspace(), Revision::WorkingTree);
            let wanted: Vec<_> = {
                let state = self.cache.state.lock();
                let is_open = |path: &RepoPath| {
                    self.session.buffers.get(&path.under(self.session.root())).is_some()
                };
                paths
                    .iter()
                    .filter(|path| is_open(path) || state.reviewed.contains_key(path))
                    .cloned()
                    .collect()
            };
            let unknown: Vec<_> =
                wanted.iter().filter(|path| !touched.contains_key(path)).cloned().collect();
            if !unknown.is_empty() {
                let found = CandidatePath::only(commit, &snapshot, &unknown).await?;
                touched.extend(unknown.into_iter().map(|path| (path, None)));
                touched.extend(found.into_iter().map(|file| (file.path.clone(), Some(file))));
            }
            let files = wanted.iter().filter_map(|path| touched.get(path)?.clone()).collect();
            let change = Change::of(old, snapshot, files, exclude).await?;
            let findings = self.cache.checker.within_files(&change).await?;

            let mut state = self.cache.state.lock();
            for path in paths {
                state.checked.remove(path);
            }
            for finding in findings {
                state.checked.entry(finding.site.path.clone()).or_default().push(finding);
            }
            Ok(())
        })
    }

    /// Looks for what the whole change breaks, in files that are open or not, and returns the files
    /// that had or have such findings. [`Self::recheck`] can run meanwhile.
    pub fn recheck_across_files(&self) -> BoxFuture<'_, Result<Vec<RepoPath>>> {
        Box::pin(async move {
            // With no git there is no earlier code that a change could break.
            if !self.session.repository.is_repo() {
                return Ok(Vec::new());
            }
            let (commit, old, exclude, database, saved, open) =
                match &*self.cache.baseline.lock().await {
                    Some(Baseline { commit, old, exclude, database, touched, saved }) => {
                        let open: Vec<_> = touched.values().flatten().cloned().collect();
                        (
                            commit.clone(),
                            old.clone(),
                            exclude.clone(),
                            database.clone(),
                            Arc::clone(saved),
                            open,
                        )
                    }
                    None => return Ok(Vec::new()),
                };
            let snapshot = self.session.snapshot(old.workspace(), Revision::WorkingTree);
            let list = async || anyhow::Ok(CandidatePath::all(&commit, &snapshot, &[]).await?.0);
            let all = open.into_iter().chain(saved.get_or_try_init(list).await?.iter().cloned());
            let touched: BTreeMap<_, _> = all.map(|file| (file.path.clone(), file)).collect();
            let mut findings = Vec::new();
            if touched.len() <= old.workspace().limits.changed_files {
                let change =
                    Change::of(&old, snapshot, touched.into_values().collect(), &exclude).await?;
                findings = self.cache.checker.across_files(&change, database.as_deref()).await?;
                self.cache.checker.forget_all_but(&change);
            }

            let mut state = self.cache.state.lock();
            let mut paths: BTreeSet<_> = std::mem::take(&mut state.broken).into_keys().collect();
            for finding in findings {
                paths.insert(finding.site.path.clone());
                state.broken.entry(finding.site.path.clone()).or_default().push(finding);
            }
            Ok(paths.into_iter().collect())
        })
    }
}
