//! The user's code: views of it, the change between two views, and edits as values.
//!
//! A [`Snapshot`] reads the files of a [`Workspace`] at one [`Revision`], with an editor's unsaved
//! [`Buffers`] and an agent's pending edits on top. A [`Scope`] says which two revisions to
//! compare, and the result is a [`Change`]: a [`FileChange`] for each file to review, and a
//! [`Skipped`] for each that is left out. Start reading at `snapshot.rs`, then `change.rs`.
//!
//! A snapshot reads a Jupyter notebook as the text of its cells. [`ChangeSet::rebase`], which comes
//! before any writing, turns edits to those into edits to the file.
//!
//! Editing a snapshot writes nothing. The edits add up to a [`ChangeSet`], which remembers the
//! texts that it was made against and so can be merged with later ones. [`apply_to_disk`] writes
//! all of one or none, under a journal, and [`history`] keeps what is needed to take it back.
//!
//! [`git`] runs the git program. [`quote`] and [`patch`] find the text that a model means, and
//! [`tracking`] follows a place through later edits.
//!
//! This crate knows nothing of providers, tools or front ends. Which paths are protected is decided by
//! the policy in `base`, so that snapshots and the tool dispatcher apply one rule.

mod candidates;
mod change;
mod change_set;
mod content;
mod converted;
mod data;
pub mod diff;
mod disk_writer;
mod editing;
pub mod git;
pub mod history;
mod ignored;
mod journal;
pub mod listing;
pub mod patch;
pub mod pictures;
mod protected;
mod provenance;
pub mod quote;
mod reindent;
mod renamed_secrets;
mod replacement;
mod scope;
mod searching;
mod skipped;
mod snapshot;
pub mod tracking;
pub mod unified;
mod unreviewed;
mod vendored;
pub mod walk;
mod work_start;

pub use self::candidates::CandidatePath;
pub use self::change::{Change, FileChange};
pub use self::change_set::{ChangeSet, FileEdit};
pub use self::content::Content;
pub use self::data::{is_dense_code, is_program};
pub use self::disk_writer::{apply_to_disk, recover};
pub use self::editing::keep_credentials_covered;
pub use self::ignored::RULE_FILES;
pub use self::protected::ProtectedChange;
pub use self::provenance::by_convention;
pub use self::renamed_secrets::RenamedSecrets;
pub use self::scope::{RevisionRange, Scope};
pub use self::skipped::{SkipReason, Skipped};
pub use self::snapshot::{Buffers, Revision, Snapshot, Workspace};
pub use self::work_start::{WorkStart, WorkingState};
