//! Which TypeScript projects a change can break.

use std::collections::BTreeSet;

use serde_json::Value;

use super::invocation::AnalyzerRun;
use super::targets::{AnalyzerTarget, with_dependants};
use crate::detect::markers::{Manifests, folders_above, joined};
use base::path::{Globs, RepoPath, join};
use repo::{Change, FileChange};
use syntax::{ModuleExports, Parsed};

/// How far a chain of `extends` is followed, since it may be a circle.
const LONGEST_CHAIN: usize = 8;
/// The other files that a project can import, or that say where an import leads.
const ALSO_READ: [&str; 5] = ["json", "js", "jsx", "mjs", "cjs"];

/// The nearest project and those that are likely to import from it, each with its parts.
pub fn projects(manifests: &Manifests, target: AnalyzerTarget) -> Vec<AnalyzerTarget> {
    let all = manifests.keys().filter(|path| path.file_name() == "tsconfig.json");
    let all: Vec<_> = all.map(|config| (config, package_of(manifests, config))).collect();
    let nearest = target.config.clone();
    let importers = |config: &RepoPath| {
        let package = package_of(manifests, config);
        let name =
            package.as_ref().map(|path| json(manifests, path)["name"].take()).unwrap_or_default();
        let may_import = all.iter().filter(|(other, own)| match own {
            own if *own == package => {
                *config == nearest
                    && is_beside_or_above(other, &config.parent().unwrap_or_default())
            }
            own => own
                .as_ref()
                .zip(name.as_str())
                .is_some_and(|(own, name)| is_linked_to(manifests, own, name)),
        });
        may_import.map(|(other, _)| (*other).clone()).collect()
    };
    let mut waiting = with_dependants(target, importers);
    waiting.reverse();

    let mut seen = BTreeSet::new();
    let mut targets = Vec::new();
    while let Some(project) = waiting.pop() {
        if !seen.insert(project.config.clone()) {
            continue;
        }
        let settings = json(manifests, &project.config);
        for reference in settings["references"].as_array().into_iter().flatten() {
            let path = reference["path"].as_str().and_then(|path| joined(&project.folder, path));
            let config = path.and_then(|path| {
                if path.extension() == "json" { Some(path) } else { joined(&path, "tsconfig.json") }
            });
            let Some(AnalyzerTarget { config, folder, .. }) = config.map(AnalyzerTarget::of) else {
                continue;
            };
            waiting.push(AnalyzerTarget { config, folder, ..project.clone() });
        }
        // A project that only lists others has nothing to check itself.
        if !(settings["files"].as_array().is_some_and(Vec::is_empty)
            && settings["include"].is_null())
        {
            targets.push(project);
        }
    }
    for project in &mut targets {
        project.unread = unlisted(manifests, project);
    }
    // A file that the nearest project leaves out may belong to any of the others.
    let owners = targets.iter().filter(|project| !project.is_dependant);
    let mut files = targets.first().into_iter().flat_map(|project| &project.files);
    if files.any(|file| owners.clone().all(|project| project.unread.contains(file))) {
        for project in &mut targets {
            project.is_dependant = false;
        }
    }
    targets
}

/// Drops the runs of tsc in dependants that the change cannot break, since it leaves the types of
/// all exports as they were. A new export can clash with a dependant's only in rare ways, so only a
/// gate checks for that.
pub fn drop_unaffected(runs: &mut Vec<AnalyzerRun>, change: &Change, is_gate: bool) {
    let is_candidate = |run: &AnalyzerRun| run.name() == "tsc" && run.target.is_dependant;
    let Some(tsc) = runs.iter().find(|run| is_candidate(run)).map(|run| &run.analyzer) else {
        return;
    };
    let skipped = change.skipped.iter().map(|file| &file.path);
    let mut all = change.files.iter().map(|file| &file.path).chain(skipped.clone());
    if all.any(|path| ALSO_READ.contains(&path.extension().as_str()))
        || skipped.into_iter().any(|path| tsc.files.matches(path.as_str()))
    {
        return;
    }
    let files = change.files.iter().filter(|file| tsc.files.matches(file.path.as_str()));
    let harmless: BTreeSet<_> =
        files.filter(|file| keeps_exports(file, is_gate)).map(|file| &file.path).collect();
    runs.retain(|run| {
        !is_candidate(run) || !run.target.files.iter().all(|file| harmless.contains(file))
    });
}

fn keeps_exports(file: &FileChange, is_gate: bool) -> bool {
    let exports = |text| Parsed::of(&file.path, text)?.exports();
    let old = file.old.as_ref().map_or(Some(ModuleExports::default()), exports);
    let both = old.zip(file.new.as_ref().and_then(exports)).filter(|_| file.renamed_from.is_none());
    both.is_some_and(|(old, new)| if is_gate { new.equals(&old) } else { new.extends(&old) })
}

/// The changed files that a project's `files` and `include` do not take in.
fn unlisted(manifests: &Manifests, project: &AnalyzerTarget) -> BTreeSet<RepoPath> {
    let [files, mut include, exclude] = ["files", "include", "exclude"]
        .map(|key| inherited(manifests, &project.config, key, LONGEST_CHAIN));
    if files.is_none() {
        include.get_or_insert_with(|| vec![format!("/{}/**", project.folder)]);
    }
    let [files, include, exclude] = [files, include, exclude]
        .map(|patterns| Globs::new(patterns.iter().flatten()).unwrap_or_default());
    let is_listed = |path: &str| {
        let is_hidden = path.split('/').any(|part| part.starts_with('.'));
        files.matches(path) || (include.matches(path) && !is_hidden && !exclude.matches(path))
    };
    project.files.iter().filter(|file| !is_listed(file.as_str())).cloned().collect()
}

/// A list of patterns in a project or in the nearest one that it extends, as globs from the root.
fn inherited(
    manifests: &Manifests,
    config: &RepoPath,
    key: &str,
    depth: usize,
) -> Option<Vec<String>> {
    let settings = json(manifests, config);
    let folder = config.parent().unwrap_or_default();
    let paths = |value: &Value| -> Vec<String> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().filter_map(|item| join(folder.as_str(), item.as_str()?)).collect()
    };
    if settings[key].is_array() {
        let anchored =
            |path: String| if path.is_empty() { "**".to_owned() } else { format!("/{path}") };
        return Some(paths(&settings[key]).into_iter().map(anchored).collect());
    }
    paths(&settings["extends"]).iter().rev().find_map(|path| {
        let base = RepoPath::new(format!("{}.json", path.trim_end_matches(".json"))).ok()?;
        inherited(manifests, &base, key, depth.checked_sub(1)?)
    })
}

/// As `src/server` is to `src/shared`. Projects that lie deeper tend to be fixtures.
fn is_beside_or_above(config: &RepoPath, folder: &RepoPath) -> bool {
    let mut above = folders_above(config);
    above.next().is_some_and(|own| folder.below(&own).is_some())
        || above.next() == folders_above(folder).next()
}

/// Whether a package gets `name` from this repository. A template would get it from a registry.
fn is_linked_to(manifests: &Manifests, package: &RepoPath, name: &str) -> bool {
    if !manifests.get(package).is_some_and(|text| text.as_str().contains(name)) {
        return false;
    }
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
