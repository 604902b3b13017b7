//! Views of the code, the change between two of them, and edits as values.

mod bystanders;
mod change;
mod change_set;
mod content;
mod editing;
mod hidden;
mod ignored;
mod journal;
mod landing;
pub mod listing;
pub mod patch;
mod protected;
mod provenance;
pub mod quote;
mod reindent;
mod scope;
mod searching;
mod skipped;
mod snapshot;
mod touched;
pub mod tracking;
pub mod unified;
pub mod walk;

pub use self::change::{Change, FileChange};
pub use self::change_set::{ChangeSet, FileEdit};
pub use self::content::Content;
pub use self::editing::keep_credentials_covered;
pub use self::hidden::Hidden;
pub use self::ignored::RULE_FILES;
pub use self::landing::{land, recover};
pub use self::protected::ProtectedChange;
pub use self::provenance::by_convention;
pub use self::scope::{Endpoints, Scope};
pub use self::skipped::{SkipReason, Skipped};
pub use self::snapshot::{Base, Buffers, Snapshot, Workspace};
pub use self::touched::Touched;
