//! Which checks are turned off, and where.

use anyhow::Result;

use crate::finding::Source;
use crate::path::{Globs, RepoPath};

const CHECKS: &[&str] = &[
    "conflict-markers",
    "credentials",
    "dangling-reference",
    "debugger",
    "focused-test",
    "protected-file",
    "stale-call",
    "syntax",
    "unknown-column",
    "weakened-test",
];

/// The checks and analyzers that `checks.off` turns off. Each entry is `NAME` or `NAME:GLOB`.
#[derive(Clone, Debug, Default)]
pub struct DisabledChecks(Vec<DisabledCheck>);

/// One entry of `checks.off`. With no paths, it applies everywhere.
#[derive(Clone, Debug)]
struct DisabledCheck {
    /// A finding's source, such as `check/syntax`, or `*`.
    source: String,
    paths: Globs,
}

impl DisabledChecks {
    /// Parses the entries. It fails on an invalid glob.
    pub fn new(entries: &[String]) -> Result<Self> {
        let disabled = entries.iter().map(|entry| {
            let (name, glob) = entry.split_once(':').unwrap_or((entry, ""));
            let name = name.trim().to_lowercase();
            let is_whole = name == "*" || name.contains('/');
            let source = if is_whole { name } else { format!("check/{name}") };
            Ok(DisabledCheck { source, paths: Globs::new([glob])? })
        });
        Ok(Self(disabled.collect::<Result<_>>()?))
    }

    /// Whether findings from `source` may be reported in this file.
    pub fn allows(&self, source: &Source, path: &RepoPath) -> bool {
        !self
            .naming(source)
            .any(|check| check.paths.is_empty() || check.paths.matches(path.as_str()))
    }

    /// Whether `source` is worth running at all.
    pub fn allows_somewhere(&self, source: &Source) -> bool {
        !self.naming(source).any(|check| check.paths.is_empty())
    }

    /// A warning for each entry that names a check that does not exist.
    pub(super) fn warnings(&self) -> Vec<String> {
        let is_known = |source: &str| match source.split_once('/') {
            Some(("check", name)) => CHECKS.contains(&name),
            Some((kind, _)) => kind == "analyzer",
            None => true,
        };
        let unknown = self.0.iter().filter(|check| !is_known(&check.source));
        let warning = |check: &DisabledCheck| {
            format!(
                "`checks.off` names {}, which does not exist; there are {} and analyzer/NAME",
                check.source,
                CHECKS.join(", ")
            )
        };
        unknown.map(warning).collect()
    }

    fn naming(&self, source: &Source) -> impl Iterator<Item = &DisabledCheck> {
        let source = source.to_string();
        self.0
            .iter()
            .filter(move |check| check.source == "*" || check.source.eq_ignore_ascii_case(&source))
    }
}
