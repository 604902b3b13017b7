//! TODO

mod editor;
mod live_checks;
pub(crate) mod records;
mod store;

pub(crate) use self::editor::{EditorFindings, LARGEST_TEXT};
pub(crate) use self::records::LastReview;
