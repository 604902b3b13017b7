//! What reviews have found: on disk for every front end, and in memory for an editor.
//!
//! The [`FindingStore`] keeps the newest review, which `fix --all` takes, and all that is known on
//! each branch, which editors show. Every review is saved there, and every fix and undo is noted
//! with [`FindingStore::mark`]. It is apart from the cache of reviews: a cached result is only as
//! good as its key, but a finding stays until a later review supersedes it.
//!
//! [`on_branch`] and [`find`] say which of them are still open, for the terminal.
//! [`EditorFindings`] joins the branch's findings with those of the checks that run as the user
//! types, and follows them through edits. Start reading at `store.rs`. Nothing here knows the
//! language server's protocol.

mod editor;
mod editor_checks;
pub mod markdown;
mod marks;
mod records;
mod standing;
mod store;
pub(crate) mod tools;

pub(crate) use self::editor::EditorCache;
pub use self::editor::{EditorFindings, SettingsSummary};
pub use self::editor_checks::Resync;
pub use self::marks::FindingState;
pub(crate) use self::records::{LastReview, branch_name};
pub use self::standing::{Standing, StoredFinding, find, on_branch, reported};
pub(crate) use self::standing::{unknown_id, whole_id};
pub use self::store::FindingStore;
