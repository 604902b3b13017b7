//! TODO

mod editor;
mod editor_checks;
pub(crate) mod records;
mod store;

pub(crate) use self::editor::EditorCache;
pub use self::editor::{EditorFindings, SettingsSummary};
pub use self::editor_checks::Resync;
pub(crate) use self::records::LastReview;
