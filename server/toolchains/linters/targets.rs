//! What one run covers, for the tools where that is not just the changed files.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::detect::markers::{Manifests, folders_above, joined};
use base::path::RepoPath;

/// The folder and files that one run of an analyzer covers.
#[derive(Clone, Debug, Default)]
pub struct AnalyzerTarget {
    /// The configuration file or manifest that the run is for. The root if the analyzer has none.
    pub config: RepoPath,
    /// Where the tool runs.
    pub folder: RepoPath,
    /// The changed files that led here, under their old names too.
    pub files: Vec<RepoPath>,
    /// Whether the tool picks its files itself, and so sees what a change breaks elsewhere.
    pub is_whole: bool,
    /// Whether it holds no changed file, and is analyzed because it uses a target that does.
    pub is_dependant: bool,
    /// Whether to leave its dependants out, as when every project is a target anyway.
    pub is_alone: bool,
    /// The changed files that its configuration leaves out.
    pub unread: BTreeSet<RepoPath>,
    /// Tells apart the runs of one configuration, which must not share a cache.
    pub part: usize,
    /// The files and folders that a whole run is given. Empty if its configuration names them.
    pub arguments: Vec<RepoPath>,
    /// For a dependant, the folders that it imports changed code from.
    pub imports: BTreeSet<RepoPath>,
    /// The options that depend on the configuration or on what is installed.
    pub options: Vec<String>,
}

impl AnalyzerTarget {
    /// The whole project that a configuration file belongs to, run in that file's folder.
    pub fn of(config: RepoPath) -> Self {
        let folder = folders_above(&config).next().unwrap_or_default();
        Self { config, folder, is_whole: true, ..Self::default() }
    }
}

/// The target, and as its dependants the projects that use it, directly or not. `users` gives the
/// configuration files of those that use a project directly.
pub fn with_dependants(
    target: AnalyzerTarget,
    users: impl Fn(&RepoPath) -> Vec<RepoPath>,
) -> Vec<AnalyzerTarget> {
    let mut targets = vec![target];
    let mut next = 0;
    while let Some(used) = targets.get(next).filter(|used| !used.is_alone) {
        for config in users(&used.config) {
            if targets.iter().all(|known| known.config != config) {
                let files = targets[0].files.clone();
                targets.push(AnalyzerTarget {
                    files,
                    is_dependant: true,
                    ..AnalyzerTarget::of(config)
                });
            }
        }
        next += 1;
    }
    targets
}

/// Widens a crate to its whole workspace, since a change to it may break the crates that use it.
pub fn cargo_workspace(manifests: &Manifests, target: AnalyzerTarget) -> Vec<AnalyzerTarget> {
    let workspace = folders_above(&target.config).find_map(|folder| {
        let manifest = joined(&folder, "Cargo.toml")?;
        let table: toml::Table = manifests.get(&manifest)?.as_str().parse().ok()?;
        let excluded = table.get("workspace")?.get("exclude").and_then(toml::Value::as_array);
        let mut excluded =
            excluded.into_iter().flatten().filter_map(|path| joined(&folder, path.as_str()?));
        (!excluded.any(|path| target.folder.below(&path).is_some())).then_some(manifest)
    });
    vec![workspace.map_or(target, AnalyzerTarget::of)]
}

/// Makes the target whole if PHPStan's configuration has `paths`. Without them, it has to be given
/// files.
pub fn phpstan_paths(manifests: &Manifests, target: AnalyzerTarget) -> Vec<AnalyzerTarget> {
    let lines = manifests.get(&target.config).into_iter().flat_map(|text| text.lines());
    // The `paths` of an ignored error lie deeper than those of `parameters`.
    let depth = |line: &str| line.len() - line.trim_start().len();
    let mut parameters = lines
        .filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
        .skip_while(|line| line.trim_end() != "parameters:")
        .skip(1)
        .peekable();
    let top = parameters.peek().map(|line| depth(line));
    let is_whole =
        parameters.any(|line| Some(depth(line)) == top && line.trim_start().starts_with("paths:"));
    vec![AnalyzerTarget { is_whole, ..target }]
}

/// Narrows the files to those that the ruleset lists, since phpcs checks any file that it is given.
pub fn phpcs_files(manifests: &Manifests, mut target: AnalyzerTarget) -> Vec<AnalyzerTarget> {
    #[derive(Deserialize)]
    struct Ruleset {
        file: Vec<String>,
    }
    let ruleset = manifests
        .get(&target.config)
        .and_then(|text| quick_xml::de::from_str::<Ruleset>(text.as_str()).ok());
    let listed = ruleset.into_iter().flat_map(|ruleset| ruleset.file);
    let listed: Vec<_> = listed.filter_map(|path| joined(&target.folder, path.trim())).collect();
    target.files.retain(|file| file.is_selected_by(&listed));
    vec![target]
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use base::text::Text;

    #[test]
    fn phpstan_is_given_files_only_if_it_has_no_paths() {
        for (neon, is_whole) in [
            ("parameters:\n\tlevel: 5\n\tpaths:\n\t\t- src\n", true),
            ("parameters:\n  # paths: [src]\n  level: 5\n", false),
            ("parameters:\n  ignoreErrors:\n    -\n      paths:\n        - a.php\n", false),
        ] {
            let config = RepoPath::new("phpstan.neon").unwrap();
            let manifests = Manifests::from([(config.clone(), Arc::new(Text::new(neon)))]);
            assert_eq!(
                phpstan_paths(&manifests, AnalyzerTarget::of(config))[0].is_whole,
                is_whole,
                "{neon}"
            );
        }
    }
}
