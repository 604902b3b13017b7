//! Which Go modules a change can break, and how golangci-lint is run in them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::targets::{AnalyzerTarget, with_dependants};
use crate::detect::markers::{Manifests, folders_above, joined};
use base::path::{RepoPath, join};
use base::store;

/// The `version` key of a configuration for golangci-lint 2, in YAML, TOML or JSON.
static VERSION_2: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)(?:^|[{,])\s*["']?version["']?\s*[:=]\s*["']?2\b"#).expect("it is valid")
});
const OPTIONS_1: &str = "--out-format=json";
const OPTIONS_2: &str = "--output.json.path=stdout --path-mode=abs --new-from-merge-base=";

/// The target's module and its dependants, for `go vet`.
pub fn vetted_modules(manifests: &Manifests, target: AnalyzerTarget) -> Vec<AnalyzerTarget> {
    let mut targets = modules(manifests, target);
    if manifests.keys().filter(|path| path.file_name() == "go.mod").count() > 1 {
        // Go 1.26 caches no findings for a package that it met as a dependency, and reuses that when
        // asked about the package itself. Flags are part of its key, and this one names no function.
        for module in &mut targets {
            module.options =
                vec![format!("-printf.funcs=module{:.8}", store::digest([module.folder.as_str()]))];
        }
    }
    targets
}

/// The target's module, and the modules that get it from this repository. Within a module, Go's
/// cache leaves out the packages that a change cannot reach.
fn modules(manifests: &Manifests, target: AnalyzerTarget) -> Vec<AnalyzerTarget> {
    let all = manifests.keys().filter(|path| path.file_name() == "go.mod" && !target.is_alone);
    let all: Vec<_> = all.map(|module| (module, folders_used_by(manifests, module))).collect();
    let users = |used: &RepoPath| {
        let folder = used.parent().unwrap_or_default();
        let users = all.iter().filter(|(_, folders)| folders.contains(folder.as_str()));
        users.map(|(module, _)| (*module).clone()).collect()
    };
    with_dependants(target, users)
}

/// The modules that hold the target's files, and those that use them under the same configuration.
pub fn linted_modules(manifests: &Manifests, target: AnalyzerTarget) -> Vec<AnalyzerTarget> {
    let text = manifests.get(&target.config).map_or("", |text| text.as_str());
    // The text of a link is not known.
    let options = if text.is_empty() || VERSION_2.is_match(text) { OPTIONS_2 } else { OPTIONS_1 };
    let mut owners = BTreeMap::<RepoPath, Vec<RepoPath>>::new();
    for file in target.files {
        let mut above = folders_above(&file).filter_map(|folder| joined(&folder, "go.mod"));
        let Some(module) = above.find(|module| manifests.contains_key(module)) else { continue };
        // It looks for its configuration from where it runs upwards.
        let owner =
            if module.below(&target.folder).is_some() { module } else { target.config.clone() };
        owners.entry(owner).or_default().push(file.clone());
    }
    let mut targets = Vec::new();
    for (owner, files) in owners {
        let own = AnalyzerTarget { files, is_alone: target.is_alone, ..AnalyzerTarget::of(owner) };
        targets.extend(modules(manifests, own));
    }
    targets.retain(|module| module.folder.below(&target.folder).is_some());
    for module in &mut targets {
        module.options = options.split(' ').map(str::to_owned).collect();
    }
    targets
}

/// The folders that a module replaces others with, and those of its workspace, whose modules can
/// import each other without requiring each other.
fn folders_used_by(manifests: &Manifests, module: &RepoPath) -> BTreeSet<String> {
    let mut workspaces = folders_above(module).filter_map(|above| joined(&above, "go.work"));
    let workspace = workspaces.find(|path| manifests.contains_key(path));
    let members = workspace.map(|path| folders_in(manifests, &path));
    let own = module.parent().unwrap_or_default();
    let mut folders = folders_in(manifests, module);
    folders.extend(members.filter(|members| members.contains(own.as_str())).into_iter().flatten());
    folders
}

/// The relative paths in a `go.mod` or a `go.work`, from the root.
fn folders_in(manifests: &Manifests, path: &RepoPath) -> BTreeSet<String> {
    let folder = path.parent().unwrap_or_default();
    let lines = manifests.get(path).into_iter().flat_map(|text| text.lines());
    let code = lines.filter_map(|line| line.split("//").next());
    let words = code.flat_map(str::split_whitespace).map(|word| word.trim_matches('"'));
    words
        .filter(|word| word.starts_with('.'))
        .filter_map(|word| join(folder.as_str(), word))
        .collect()
}
