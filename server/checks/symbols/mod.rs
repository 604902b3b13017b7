//! Which definition a name stands for, and who uses a definition. There is no index: a search finds
//! the files that hold a name, and only those are parsed.

mod by_name;
mod calls;
mod comparison;
mod definition_change;
mod file;
mod lookup;
mod members;
mod modules;
mod names;
mod parse_filter;
mod receivers;
mod rename_detection;
mod renames;
mod resolution;
mod resolver;
mod scanning;
mod search;
mod suppressions;
mod uses;
mod versions;

use std::cell::LazyCell;

use anyhow::Result;
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;

pub use self::comparison::shifts;
pub use self::definition_change::{ChangeKind, DefinitionChange};
pub use self::file::Outlines;
pub use self::lookup::Lookup;
use self::resolver::{ParseCache, Resolver, old_path};
use self::search::SearchTarget;
use self::uses::UseClassifier;
pub use self::uses::{Breakage, Use, UseStatus};
pub use self::versions::FileVersions;
use base::path::RepoPath;
use repo::{Change, FileChange, SkipReason, Snapshot};

/// Untouched files to parse for one change, which bounds the time and memory of a vast one.
pub const MOST_FILES: usize = 2_000;

/// The uses of these definitions, from at most `most_files` untouched files.
pub async fn uses_of(
    change: &Change,
    shifts: Vec<DefinitionChange>,
    outlines: &Outlines,
    most_files: usize,
) -> Result<Vec<Use>> {
    if shifts.is_empty() {
        return Ok(Vec::new());
    }
    let (shelf, shifts) =
        tokio::try_join!(shelf(&change.new, outlines), still_tracked(change, shifts))?;
    let changed = change.with_generated_files();
    let empty = change.skipped.iter().filter(|it| it.reason == SkipReason::Empty);
    let empty: Vec<_> = empty.map(|it| it.path.clone()).collect();
    spawn_blocking(move || trace(&shelf, &changed, &empty, shifts, most_files)).await?
}

pub async fn look_up(snapshot: &Snapshot, name: String, folder: RepoPath) -> Result<Lookup> {
    let shelf = shelf(snapshot, &Outlines::default()).await?;
    spawn_blocking(move || lookup::look_up(Resolver::after(&shelf), &name, &folder)).await?
}

async fn shelf(snapshot: &Snapshot, outlines: &Outlines) -> Result<ParseCache> {
    let paths = snapshot.files().await?;
    Ok(ParseCache {
        snapshot: snapshot.clone(),
        runtime: Handle::current(),
        outlines: outlines.clone(),
        paths,
    })
}

/// A file that is deleted and ignored is one that a build now makes.
async fn still_tracked(
    change: &Change,
    mut shifts: Vec<DefinitionChange>,
) -> Result<Vec<DefinitionChange>> {
    if change.files.iter().any(|file| file.path.file_name() == ".gitignore") {
        for file in change.files.iter().filter(|file| file.new.is_none()) {
            if change.new.workspace().repository.is_ignored(&file.path).await? {
                shifts.retain(|shift| shift.site.path != file.path);
            }
        }
    }
    Ok(shifts)
}

fn trace(
    shelf: &ParseCache,
    changed: &[FileChange],
    empty: &[RepoPath],
    mut shifts: Vec<DefinitionChange>,
    most_files: usize,
) -> Result<Vec<Use>> {
    let mut after = Resolver::after(shelf);
    for shift in &mut shifts {
        follow_unstaged_move(shift, changed);
    }
    shifts.retain(|shift| !shift.lost_its_class || is_left_behind(&after, changed, shift));
    let mut quarries: Vec<_> = shifts.into_iter().map(SearchTarget::new).collect();
    let changed_paths: Vec<_> = changed.iter().map(|file| file.path.clone()).collect();
    let mut paths = search::files_to_parse(&mut after, &mut quarries, &changed_paths, most_files)?;
    // A file that has moved may have left its own imports behind.
    let moved =
        quarries.iter().filter(|it| matches!(it.shift.fate, ChangeKind::ModuleGone(Some(_))));
    paths.extend(moved.map(|it| it.shift.site.path.clone()));
    paths.sort();
    paths.dedup();
    tracing::debug!("following {} definitions through {} files", quarries.len(), paths.len());
    let focus = search::focus(&quarries)?;
    after.focus_on(focus.clone());
    after.set_searched(&paths);

    let before = || {
        let earlier = |path: &RepoPath| {
            changed.iter().find(|file| file.path == *path).map_or(path, old_path).clone()
        };
        let homes = quarries.iter().map(|quarry| &quarry.shift.old_path);
        let mut paths: Vec<_> = paths.iter().map(earlier).chain(homes.cloned()).collect();
        paths.sort();
        paths.dedup();
        let mut world = Resolver::before(shelf, changed, empty);
        world.focus_on(focus);
        world.set_searched(&paths);
        world
    };
    let judge = UseClassifier {
        after: &after,
        before: LazyCell::new(Box::new(before)),
        changed,
        quarries: &quarries,
    };
    Ok(judge.uses())
}

/// Git pairs a deleted file with its new name only once both are staged.
fn follow_unstaged_move(shift: &mut DefinitionChange, changed: &[FileChange]) {
    if shift.fate == ChangeKind::ModuleGone(None) {
        let mut copies = changed
            .iter()
            .filter(|it| it.old.is_none() && it.new.as_ref() == Some(&shift.old_text));
        if let Some(moved) = copies.next().filter(|_| copies.next().is_none()) {
            shift.fate = ChangeKind::ModuleGone(Some(moved.path.clone()));
            (shift.site.path, shift.site.text) = (moved.path.clone(), shift.old_text.clone());
        }
    }
}

/// Whether a member's class lives on in another changed file, without that member as it was.
/// Otherwise the loss of the class is all there is to report.
fn is_left_behind(after: &Resolver, changed: &[FileChange], member: &DefinitionChange) -> bool {
    let Some(class) = &member.class else { return false };
    let gains_class = |file: &&FileChange| {
        file.path != member.site.path && file.added_text().contains(class.as_str())
    };
    let homes: Vec<_> = changed.iter().filter(gains_class).map(|file| file.path.clone()).collect();
    after.files(&homes).iter().any(|home| {
        let is_same = |it: file::Symbol| {
            it.class_name() == Some(class) && it.definition().signature == member.was.signature
        };
        home.named(class).any(|it| it.kind().is_class()) && !home.named(&member.name).any(is_same)
    })
}
