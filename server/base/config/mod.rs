//! Settings.

mod settings;

pub use self::settings::{Limits, ModelSettings, Provider, Settings};
