//! The difference between two snapshots. Every changed path ends up in `files` or in `skipped`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, ensure};
use tokio::task::spawn_blocking;

use crate::converted::REMEDY;
use crate::diff::{self, Hunk};
use crate::{
    Buffers, CandidatePath, Content, FileEdit, ProtectedChange, Revision, Scope, SkipReason,
    Skipped, Snapshot,
};
use base::gap::{Gap, GapReason};
use base::path::{Globs, RepoPath};
use base::secrets;
use base::text::Text;
use syntax::Language;

/// The files and hunks that differ between two snapshots.
pub struct Change {
    /// The code after the change.
    pub new: Snapshot,
    /// The changed files that are to be reviewed.
    pub files: Vec<FileChange>,
    /// The changed files that are not reviewed, each with the reason.
    pub skipped: Vec<Skipped>,
    /// The generated, minified and lock files among `skipped`, and the notebooks that were only run.
    /// They can still leak a credential.
    pub machine_made: Vec<FileChange>,
    /// The protected files among `skipped` that are there after the change.
    pub protected: Vec<ProtectedChange>,
    /// Whether it is being judged, so that nothing in it may excuse its own faults.
    pub is_gated: bool,
    /// The files and folders that the change is limited to; empty for all.
    selection: Vec<RepoPath>,
    /// The paths that the settings leave out of reviews.
    pub(crate) exclude: Globs,
    /// The revision that the change starts from, whose attributes the change cannot alter.
    pub(crate) start: Revision,
}

/// One changed text file: both of its versions, and the lines that differ.
#[derive(Clone, Debug)]
pub struct FileChange {
    /// Its name after the change, or its last name if it was deleted.
    pub path: RepoPath,
    /// Its name before the change, if it was renamed.
    pub renamed_from: Option<RepoPath>,
    /// Its text before the change. `None` if it is new.
    pub old: Option<Arc<Text>>,
    /// Its text after the change. `None` if it was deleted.
    pub new: Option<Arc<Text>>,
    /// The changed lines, in order.
    pub hunks: Vec<Hunk>,
}

impl Change {
    /// Reads the change from the commit or tree `old` to `new`, within `selection` (empty for all).
    /// Fails if more files changed than `limits.changed_files` allows.
    pub async fn since(
        old: &str,
        new: Snapshot,
        selection: &[RepoPath],
        exclude: &Globs,
    ) -> Result<Self> {
        Self::since_except(old, new, selection, exclude, None).await
    }

    /// Like [`Self::since`], without the files that `scope` leaves out.
    pub async fn since_except(
        old: &str,
        new: Snapshot,
        selection: &[RepoPath],
        exclude: &Globs,
        scope: Option<&Scope>,
    ) -> Result<Self> {
        let (mut candidates, mut unusable) = CandidatePath::all(old, &new, selection).await?;
        if let Some(scope) = scope {
            unusable.retain(|file| !scope.leaves_out(&file.path));
            candidates.retain(|file| !scope.leaves_out(&file.path));
            for file in &mut candidates {
                file.renamed_from.take_if(|name| scope.leaves_out(name));
            }
        }
        let counts = |file: &&CandidatePath| {
            !exclude.matches(file.path.as_str()) && file.provenance_by_name().is_none()
        };
        let count = candidates.iter().filter(counts).count();
        let limit = new.workspace().limits.changed_files;
        ensure!(
            count <= limit,
            "{count} files changed, and `limits.changed_files` is {limit}; name some paths, \
             ignore generated files, or raise the limit"
        );
        let languages: BTreeMap<_, _> = candidates
            .iter()
            .filter_map(|file| Language::of(&file.path))
            .map(|language| (language.name, language))
            .collect();
        languages.into_values().for_each(Language::prepare_in_background);
        let old = Snapshot::new(new.workspace(), Revision::Tree(old.to_owned()), Buffers::new());
        let mut change = Self::of(&old, new, candidates, exclude).await?;
        change.skipped.extend(unusable);
        change.selection = selection.to_vec();
        Ok(change)
    }

    /// The change that the snapshot's pending edits make. `old` is where the branch's change
    /// starts.
    pub fn pending_in(new: &Snapshot, old: &str) -> Self {
        let edits = new.pending();
        let nothing = Text::new("");
        let files = edits.files().iter().map(|(path, FileEdit { before, after })| {
            let [from, to] = [before, after].map(|text| text.as_deref().unwrap_or(&nothing));
            let (old, new, hunks) = (before.clone(), after.clone(), diff::changed_lines(from, to));
            FileChange { path: path.clone(), renamed_from: None, old, new, hunks }
        });
        let start = Revision::Tree(old.to_owned());
        Self { files: files.collect(), ..Self::empty(start, new.clone(), Globs::default()) }
    }

    fn empty(start: Revision, new: Snapshot, exclude: Globs) -> Self {
        Self {
            new,
            files: Vec::new(),
            skipped: Vec::new(),
            machine_made: Vec::new(),
            protected: Vec::new(),
            is_gated: false,
            selection: Vec::new(),
            exclude,
            start,
        }
    }

    /// Whether this path is among those that were asked for, and is not excluded.
    pub fn covers(&self, path: &RepoPath) -> bool {
        path.is_selected_by(&self.selection) && !self.exclude.matches(path.as_str())
    }

    /// The part of this change that came after `commit`. Which of its files count
    /// stays decided by its start, so that an earlier push cannot hide a later one.
    pub async fn after(&self, commit: &str) -> Result<Self> {
        let start = Revision::Tree(commit.to_owned());
        let then = Snapshot::new(self.new.workspace(), start.clone(), Buffers::new());
        let paths: Vec<_> = self.files.iter().map(|file| file.path.clone()).collect();
        let mut files = Vec::new();
        let nothing = Text::new("");
        for (file, content) in self.files.iter().zip(then.read_all(&paths).await?) {
            let mut file = file.clone();
            if let Content::Text(old) = content {
                file.hunks = diff::changed_lines(&old, file.new.as_deref().unwrap_or(&nothing));
                (file.old, file.renamed_from) = (Some(old), None);
                files.extend((!file.hunks.is_empty()).then_some(file));
            } else if file.new.is_some() {
                files.push(file);
            }
        }
        // The others have been put back as they were, which can break what still relies on them.
        let mut own: BTreeSet<_> = self.skipped.iter().map(|skipped| &skipped.path).collect();
        own.extend(self.files.iter().flat_map(|file| file.renamed_from.iter().chain([&file.path])));
        let all = Self::since(commit, self.new.clone(), &[], &self.exclude).await?;
        files.extend(all.files.into_iter().filter(|file| !own.contains(&file.path)));
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let empty = Self::empty(start, self.new.clone(), self.exclude.clone());
        Ok(Self { files, is_gated: self.is_gated, ..empty })
    }

    /// The changed files whose text was not read as it is written.
    pub fn gaps(&self) -> Vec<Gap> {
        let is_garbled = |file: &&FileChange| {
            !file.hunks.is_empty() && file.new.as_ref().is_some_and(|text| text.is_garbled())
        };
        let detail = format!("It is not UTF-8, so only its ASCII was read as written; {REMEDY}.");
        let gap = |file: &FileChange| Gap::in_file(file.path.clone(), GapReason::Encoding, &detail);
        self.files.iter().filter(is_garbled).map(gap).collect()
    }

    /// The commit or tree that it starts from.
    pub fn old(&self) -> &str {
        match &self.start {
            Revision::Tree(tree) => tree,
            Revision::WorkingTree | Revision::Index => "HEAD",
        }
    }

    /// Reads and compares the candidates in two snapshots. Starts no process for a buffer whose old
    /// text `old` has pinned, unless git filters it.
    pub async fn of(
        old: &Snapshot,
        new: Snapshot,
        candidates: Vec<CandidatePath>,
        exclude: &Globs,
    ) -> Result<Self> {
        let mut change = Self::empty(old.base().clone(), new, exclude.clone());
        let (excluded, candidates): (Vec<_>, Vec<_>) =
            candidates.into_iter().partition(|file| exclude.matches(file.path.as_str()));
        let excluded = excluded.into_iter().filter(|file| !file.unsaved_only);
        change.skipped.extend(excluded.map(|file| Skipped::new(file.path, SkipReason::Excluded)));
        // There may be tens of thousands of these, so they are not even read.
        let policy = &change.new.workspace().policy;
        let (vendored, candidates): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|file| {
            file.provenance_by_name() == Some(SkipReason::Vendored)
                && !file.unsaved_only
                && !file.difference.unmerged
                && !file.names().any(|name| policy.is_protected(name))
        });
        change
            .skipped
            .extend(vendored.into_iter().map(|file| Skipped::new(file.path, SkipReason::Vendored)));

        for file in candidates.iter().filter(|file| file.attributes.encoded) {
            Box::pin(change.new.pin_converted(&file.path)).await?;
        }
        let (old_paths, new_paths): (Vec<_>, Vec<_>) =
            candidates.iter().map(|file| (file.old_path().clone(), file.path.clone())).unzip();
        let (before, after) =
            tokio::try_join!(old.read_all(&old_paths), change.new.read_all(&new_paths))?;
        for ((file, before), mut after) in candidates.into_iter().zip(before).zip(after) {
            if is_now_ignored(&change.new, &file, &after).await? {
                after = Content::Missing;
            } else if matches!(after, Content::Protected) || matches!(before, Content::Protected) {
                // A virtual environment named `.env` has thousands of files, none of them the
                // user's.
                let is_vendored = file.provenance_by_name() == Some(SkipReason::Vendored);
                if !is_vendored
                    || secrets::is_credential_file(&RepoPath::new(file.path.file_name())?)
                {
                    change.protected.extend(ProtectedChange::read(old, &change.new, &file).await?);
                }
            }
            let compared = compare(&change.new, &file, &before, &after).await;
            change.record(&file, compared, file.provenance(&before, &after));
        }
        change.skipped.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(change)
    }

    /// The changed files whose new text is not the one on disk, but an editor's.
    pub fn unsaved(&self) -> Vec<RepoPath> {
        let held = self.new.unsaved();
        let workspace = self.new.workspace();
        let differs = |file: &&FileChange| {
            let saved = Content::on_disk(
                &workspace.repository.root,
                &file.path,
                workspace.limits.file_bytes,
            );
            !saved.text().zip(file.new.as_ref()).is_some_and(|(a, b)| a.lines().eq(b.lines()))
        };
        let files = self.files.iter().filter(|file| held.contains(&file.path)).filter(differs);
        files.map(|file| file.path.clone()).collect()
    }

    fn record(
        &mut self,
        file: &CandidatePath,
        compared: Result<Option<FileChange>, Skipped>,
        provenance: Option<SkipReason>,
    ) {
        use SkipReason::{OutputsOnly, TooLarge, Unreadable, Vendored};
        let was_only_run =
            |changed: &FileChange| changed.hunks.is_empty() && changed.renamed_from.is_none();
        let only_run = compared.as_ref().is_ok_and(|file| file.as_ref().is_some_and(was_only_run));
        let skipped = match (compared, provenance.or(only_run.then_some(OutputsOnly))) {
            (Ok(None), _) => return,
            (Ok(Some(changed)), None) => return self.files.push(changed),
            (Ok(Some(changed)), Some(reason)) => {
                self.machine_made.extend((reason != Vendored).then_some(changed));
                Skipped::new(file.path.clone(), reason)
            }
            // Nobody was going to review it, so a huge lock file must not fail a gate.
            (Err(skipped), Some(reason)) if matches!(skipped.reason, TooLarge | Unreadable) => {
                Skipped { reason, ..skipped }
            }
            (Err(skipped), _) if file.unsaved_only && !skipped.is_unexamined() => return,
            (Err(skipped), _) => skipped,
        };
        self.skipped.push(skipped);
    }
}

/// Whether the file was taken out of git and left on disk as an ignored one, whose content is no
/// part of the change.
async fn is_now_ignored(
    snapshot: &Snapshot,
    file: &CandidatePath,
    after: &Content,
) -> Result<bool> {
    Ok(file.difference.is_removed()
        && !matches!(after, Content::Missing)
        && snapshot.workspace().repository.is_ignored(&file.path).await?)
}

/// Diffs one file, or says why it is skipped. `None` when nothing changed after all. Only a renamed
/// file, or a notebook whose cells are as they were, has no hunks.
async fn compare(
    snapshot: &Snapshot,
    file: &CandidatePath,
    before: &Content,
    after: &Content,
) -> Result<Option<FileChange>, Skipped> {
    let skip = |reason| Skipped::new(file.path.clone(), reason);
    if file.difference.unmerged {
        return Err(skip(SkipReason::Unmerged).because("resolve the conflict and `git add` it"));
    }
    let (old, new) = (before.text().cloned(), after.text().cloned());
    // Text that replaces a link or a binary file is simply new, but a protected file's content
    // stays protected under another name.
    let obstacle = match (before, after) {
        (Content::Protected | Content::Unreadable(_), _)
        | (_, Content::Missing)
        | (Content::Text(_), Content::Folder) => before,
        _ => after,
    };
    if let Some(skipped) =
        Skipped::for_content(&file.path, obstacle, new.is_none() && old.is_some())
    {
        // Deleting a file that cannot be read leaves nothing behind for a gate to check.
        let is_gone = matches!(after, Content::Missing) && skipped.is_unexamined();
        return Err(if is_gone { skip(SkipReason::Deleted) } else { skipped });
    }

    let nothing = Arc::new(Text::new(""));
    let (old_text, new_text) = (old.as_ref().unwrap_or(&nothing), new.as_ref().unwrap_or(&nothing));
    let mut stored = Arc::clone(new_text);
    // A text with a known encoding is git's already, or else an editor's, which git would misread.
    if file.attributes.filtered
        && !file.attributes.encoded
        && let Some(bytes) = new.as_ref().and_then(|text| text.bytes())
    {
        let cleaned = snapshot.workspace().repository.clean(&file.path, &bytes).await;
        let cleaned = cleaned.map_err(|error| skip(SkipReason::Unreadable).because(error))?;
        stored = Text::decode(&cleaned).map(Arc::new).ok_or_else(|| skip(SkipReason::Binary))?;
        stored = stored.read_at(&file.path).unwrap_or(stored);
    }
    if is_lfs_pointer(if new.is_some() { &stored } else { old_text }) {
        return Err(skip(SkipReason::Lfs));
    }
    let mut hunks = changed_lines(old_text, &stored).await;
    // The hunks are git's, but findings belong on the lines that the author sees.
    if stored.line_count() != new_text.line_count() {
        let smudged = diff::changed_lines(&stored, new_text);
        for hunk in &mut hunks {
            hunk.new = diff::follow_lines(&smudged, &hunk.new);
        }
    }

    if hunks.is_empty() && file.renamed_from.is_none() {
        let (was, is) = (old_text.stored(), stored.stored());
        match (&old, &new) {
            (Some(_), None) | (None, Some(_)) => return Err(skip(SkipReason::Empty)),
            (None, None) => return Ok(None),
            _ if stored.is_cells() && !was.lines().eq(is.lines()) => {}
            _ if file.difference.mode_changed() => return Err(skip(SkipReason::ModeOnly)),
            _ if was != is => return Err(skip(SkipReason::LineEndingsOnly)),
            _ if file.attributes.encoded || was.bytes() == is.bytes() => return Ok(None),
            _ => return Err(skip(SkipReason::EncodingOnly)),
        }
    }
    let path = file.path.clone();
    let renamed_from = file.renamed_from.clone();
    Ok(Some(FileChange { path, renamed_from, old, new, hunks }))
}

/// The hunks between two texts. Long ones are compared on another thread, so that the job can be
/// cancelled meanwhile.
async fn changed_lines(old: &Arc<Text>, new: &Arc<Text>) -> Vec<Hunk> {
    const QUICK_BYTES: usize = 100_000;
    if old.as_str().len().min(new.as_str().len()) > QUICK_BYTES {
        let (old, new) = (Arc::clone(old), Arc::clone(new));
        if let Ok(hunks) = spawn_blocking(move || diff::changed_lines(&old, &new)).await {
            return hunks;
        }
    }
    diff::changed_lines(old, new)
}

fn is_lfs_pointer(text: &Text) -> bool {
    text.line_count() == 3
        && text.line(0) == "version https://git-lfs.github.com/spec/v1"
        && text.line(1).starts_with("oid ")
}

impl FileChange {
    /// All the lines that the change added, as one text.
    pub fn added_text(&self) -> String {
        let Some(text) = &self.new else { return String::new() };
        self.hunks.iter().map(|hunk| &text.as_str()[text.span(hunk.new.clone())]).collect()
    }

    /// Whether the change added this line of the new text, counted from 0.
    pub fn is_added(&self, line: usize) -> bool {
        let after = self.hunks.partition_point(|hunk| hunk.new.end <= line);
        self.hunks.get(after).is_some_and(|hunk| hunk.new.contains(&line))
    }
}
