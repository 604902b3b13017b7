//! TODO

mod editor;
mod editor_checks;
mod marks;
mod records;
mod store;

pub(crate) use self::editor::EditorCache;
pub use self::editor::{EditorFindings, SettingsSummary};
pub use self::editor_checks::Resync;
pub use self::marks::FindingState;
pub(crate) use self::records::{LastReview, branch_name};
pub use self::store::{FindingStore, reported};
