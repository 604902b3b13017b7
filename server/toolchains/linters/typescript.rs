//! Which TypeScript projects a change can break.

use std::collections::BTreeSet;

use serde_json::Value;

use super::targets::AnalyzerTarget;
use crate::detect::markers::{Manifests, folders_above, joined};
use base::path::{Globs, RepoPath};

/// The nearest project and those that are likely to import from it, each with its parts.
pub fn projects(manifests: &Manifests, target: AnalyzerTarget) -> Vec<AnalyzerTarget> {
    let package = package_of(manifests, &target.config);
    let name =
        package.as_ref().map(|path| json(manifests, path)["name"].take()).unwrap_or_default();
    let may_import = |config: &&RepoPath| match package_of(manifests, config) {
        own if own == package => is_beside_or_above(config, &target.folder),
        own => {
            own.zip(name.as_str()).is_some_and(|(own, name)| is_linked_to(manifests, &own, name))
        }
    };
    let all = manifests.keys().filter(|path| path.file_name() == "tsconfig.json");
    let mut waiting: Vec<_> = all.filter(may_import).cloned().collect();
    waiting.push(target.config);

    let mut seen = BTreeSet::new();
    let mut targets = Vec::new();
    while let Some(config) = waiting.pop() {
        if !seen.insert(config.clone()) {
            continue;
        }
        let settings = json(manifests, &config);
        let project = AnalyzerTarget::of(config);
        waiting.extend(settings["references"].as_array().into_iter().flatten().filter_map(
            |reference| {
                let path = joined(&project.folder, reference["path"].as_str()?)?;
                if path.extension() == "json" { Some(path) } else { joined(&path, "tsconfig.json") }
            },
        ));
        // A project that only lists others has nothing to check itself.
        if !(settings["files"].as_array().is_some_and(Vec::is_empty)
            && settings["include"].is_null())
        {
            targets.push(project);
        }
    }
    targets
}

/// As `src/server` is to `src/shared`. Projects that lie deeper tend to be fixtures.
fn is_beside_or_above(config: &RepoPath, folder: &RepoPath) -> bool {
    let mut above = folders_above(config);
    above.next().is_some_and(|own| folder.below(&own).is_some())
        || above.next() == folders_above(folder).next()
}

/// Whether a package gets `name` from this repository. A template would get it from a registry.
fn is_linked_to(manifests: &Manifests, package: &RepoPath, name: &str) -> bool {
    let own = json(manifests, package);
    let lists = ["dependencies", "devDependencies", "peerDependencies"];
    let mut versions = lists.iter().filter_map(|list| own[list][name].as_str());
    let is_member = || {
        folders_above(package).any(|root| {
            let settings = joined(&root, "package.json")
                .map(|manifest| json(manifests, &manifest))
                .unwrap_or_default();
            let members =
                settings["workspaces"].as_array().or(settings["workspaces"]["packages"].as_array());
            let members = members
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .filter(|pattern| !pattern.starts_with('!'));
            let members = Globs::new(
                members.map(|pattern| format!("{}/package.json", pattern.trim_end_matches('/'))),
            );
            members.is_ok_and(|globs| globs.matches(package.below(&root).unwrap_or_default()))
        })
    };
    versions.any(|version| {
        ["workspace:", "file:", "link:"].iter().any(|kind| version.starts_with(kind)) || is_member()
    })
}

fn package_of(manifests: &Manifests, config: &RepoPath) -> Option<RepoPath> {
    folders_above(config)
        .filter_map(|folder| joined(&folder, "package.json"))
        .find(|manifest| manifests.contains_key(manifest))
}

fn json(manifests: &Manifests, path: &RepoPath) -> Value {
    let text = manifests.get(path).map_or("", |text| text.as_str());
    jsonc_parser::parse_to_serde_value(text, &jsonc_parser::ParseOptions::default())
        .unwrap_or_default()
}
