//! The keys and the store of analyzers' results.
//!
//! A key holds all that a run can depend on: its command, the content of every file of the code,
//! and what is installed. Either side's result can therefore serve as the other's later. A run that
//! fails is never stored.

use serde_json::{Value, json};

use super::formats::AnalyzerDiagnostic;
use super::invocation::AnalyzerRun;
use super::placing::LocatedDiagnostic;
use base::store;

/// A place for results, which analyzers must not be able to write to.
pub trait ResultStore: Sync {
    /// The value that was last put under `key`, if it is to be reused.
    fn get(&self, key: &str) -> Option<Value>;
    /// Stores a value.
    fn put(&self, key: &str, value: &Value);
}

/// The place of one run's result on one version of the code.
pub struct CacheSlot<'a> {
    store: &'a dyn ResultStore,
    key: String,
}

impl<'a> CacheSlot<'a> {
    /// `code` and `surroundings` are the digests of a checkout.
    pub fn new(
        store: &'a dyn ResultStore,
        run: &AnalyzerRun,
        code: &str,
        surroundings: &str,
    ) -> Self {
        let parts = ["analyzer", env!("CARGO_PKG_VERSION"), &run.description(), code, surroundings];
        Self { store, key: store::digest(parts) }
    }

    /// What the run reported, if that is stored.
    pub fn load(&self) -> Option<Vec<AnalyzerDiagnostic>> {
        serde_json::from_value(self.store.get(&self.key)?).ok()
    }

    /// Stores what the run reported, unless that quotes a credential.
    pub fn save(&self, placed: &[LocatedDiagnostic]) {
        let is_plain = |of_file: &[LocatedDiagnostic]| {
            let diagnostics = of_file.iter().map(|located| &located.diagnostic);
            let texts = diagnostics.flat_map(|it| {
                [&it.message, &it.help].into_iter().chain(it.fix.iter().map(|(.., new)| new))
            });
            let words = texts.map(String::as_str).collect::<Vec<_>>().join("\n");
            of_file[0].redact(&words) == words
        };
        if placed.chunk_by(|a, b| a.site.path == b.site.path).all(is_plain) {
            let diagnostics: Vec<_> = placed.iter().map(|located| &located.diagnostic).collect();
            self.store.put(&self.key, &json!(diagnostics));
        }
    }
}
