//! What a Ruby project's gem specification and native code say about a use that looks broken.

use std::sync::LazyLock;

use regex::Regex;

use super::calls::Callee;
use super::definition_change::DefinitionChange;
use super::file::{OutlinedFile, folder_of};
use super::scanning::bare;
use super::uses::UseClassifier;
use base::path::RepoPath;
use syntax::{CallShape, LanguageFeature};

/// What shows that C, Rust or Java code is an extension of Ruby.
const EXTENSION_SIGNS: &[&str] = &["rb_define_", "magnus", "org.jruby"];

static REQUIRED_VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"required_ruby_version\D*(\d+)").expect("it is valid"));
/// The end of an argument list whose last argument is a number, a string, a symbol or `nil`.
static ENDS_IN_NO_HASH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:["']|(?:^|[(,\s])(?:[\d.]+|:\w+|nil|true|false))\s*\)?$"#)
        .expect("it is valid")
});

impl UseClassifier<'_> {
    /// Whether a call fits if its last argument is a hash of keywords, in a project that allows Ruby 2.
    pub(super) fn may_pass_hash_for_keywords(
        &self,
        file: &OutlinedFile,
        callee: &Callee,
        call: &CallShape,
    ) -> bool {
        let takes_keywords = (callee.symbol.definition().signature.iter())
            .any(|signature| signature.takes_any_keyword || !signature.keyword_only.is_empty());
        let fits_without_last = |positional| {
            let required =
                callee.symbol.definition().signature.iter().flat_map(|it| &it.keyword_only);
            let keywords = required.map(|parameter| parameter.name.clone()).collect();
            callee.mismatch(&CallShape { positional, keywords, ..call.clone() }).is_none()
        };
        file.dialect().has(LanguageFeature::KeywordsAsHash)
            && takes_keywords
            && call.keywords.is_empty()
            && call.positional.checked_sub(1).is_some_and(fits_without_last)
            && !ENDS_IN_NO_HASH.is_match(file.code(&call.range))
            && self.allows_ruby_2(file)
    }

    /// Whether the `.ruby-version` above a file names Ruby 2, or its gem does not require Ruby 3.
    fn allows_ruby_2(&self, file: &OutlinedFile) -> bool {
        let is_old = |path: &RepoPath| {
            let text = self.after.text(path)?;
            let version = if path.extension() == "gemspec" {
                REQUIRED_VERSION
                    .captures(text.as_str())
                    .map_or("2", |found| found.extract::<1>().1[0])
            } else {
                text.as_str().trim_start_matches("ruby-")
            };
            Some(version.starts_with(['1', '2']))
        };
        self.after.cache.sources.paths.iter().any(|path| {
            (path.as_str().ends_with(".gemspec") || path.file_name() == ".ruby-version")
                && file.path.as_str().starts_with(folder_of(path))
                && is_old(path) == Some(true)
        })
    }

    /// Whether a native extension has a lost name as a string, which is how it defines one.
    pub(super) fn is_defined_natively(&self, change: &DefinitionChange) -> bool {
        if !change.is_gone() || !change.dialect.has(LanguageFeature::BareCalls) {
            return false;
        }
        self.texts_with(bare(&change.name), |dialect| dialect != change.dialect).iter().any(
            |text| {
                text.as_str().contains(&format!("\"{}\"", change.name))
                    && EXTENSION_SIGNS.iter().any(|sign| text.as_str().contains(sign))
            },
        )
    }
}
