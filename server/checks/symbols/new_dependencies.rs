//! Signs that a change moves code out of the repository, into a package or a submodule that it uses.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::Value;

use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::{folder_of, occurrences};
use super::uses::UseClassifier;
use crate::test_files::is_in_test_folder;
use base::path::RepoPath;
use base::text::{Text, pattern};
use repo::FileChange;
use syntax::{DefinitionKind, LanguageFeature, Modules, Naming};

const MANIFESTS: &[&str] = &[
    "package.json",
    "composer.json",
    "gemfile",
    ".gemspec",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements",
    "go.mod",
    "cargo.toml",
    "pom.xml",
    "build.gradle",
    ".csproj",
    ".props",
    "packages.config",
    "project.json",
];
const COMMON_FOLDERS: &[&str] =
    &["src", "lib", "app", "main", "java", "test", "tests", "packages", "utils"];

/// The name of a package, as Composer, Maven, Gradle, NuGet and Bundler ask for it.
static PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r#""([\w.-]+/[\w.-]+)"\s*:"#,
        r"<artifactId>([^<]+)",
        r#"["']([\w.-]+:[\w.-]+)[:"']"#,
        r#"(?:PackageReference Include|package id)="([^"]+)"#,
        r"(?:\bgem|_dependency)\W+([\w.-]+)",
    ];
    Regex::new(&forms.join("|")).expect("it is valid")
});

/// The name of a package that CMake fetches or looks for.
static CMAKE_PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
    let commands = "FetchContent_Declare|ExternalProject_Add|CPMAddPackage|find_package";
    pattern(&format!(r#"(?i)\b(?:{commands})\s*\(\s*(?:NAME\s+|"\w+:[\w.-]+/)?([\w-]+)"#))
});
/// The first part of a PHP file's namespace.
static ROOT_NAMESPACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\s*namespace\s+(\w+)\\"));

impl UseClassifier<'_> {
    /// Whether a deleted PHP file was in the namespace of a vendor whose packages the project
    /// requires. It was then a copy that stood in for theirs.
    pub(super) fn was_in_a_vendors_namespace(&self, change: &DefinitionChange) -> bool {
        let is_required = |vendor: &str| {
            let manifests = self.after.with_stem("composer").iter();
            let texts = manifests.filter(|path| path.extension() == "json");
            let manifests = texts.filter_map(|path| self.after.text(path));
            let is_vendors = |package: &str| package.split('/').next() == Some(vendor);
            let (mut is_own, mut is_needed) = (false, false);
            for text in manifests {
                let manifest: Value = serde_json::from_str(text.as_str()).unwrap_or_default();
                let mut required = manifest["require"].as_object().into_iter().flatten();
                is_own |= manifest["name"].as_str().is_none_or(is_vendors);
                is_needed |= required.any(|(package, _)| is_vendors(package));
            }
            is_needed && !is_own
        };
        change.dialect.has(LanguageFeature::LazyImports)
            && !self.after.has(&change.site.path)
            && (ROOT_NAMESPACE.captures(change.old_text.as_str()))
                .is_some_and(|root| is_required(&root[1].to_lowercase()))
    }

    /// Whether a manifest gains a package, and the definition's whole folder is gone, or its file is and
    /// shares a word with the package. It is for languages where a use does not name its package.
    pub(super) fn may_be_in_new_dependency(&self, change: &DefinitionChange) -> bool {
        let words = |text: &str| {
            let all = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
            all.filter(|word| word.len() > 2 && !COMMON_FOLDERS.contains(&word.as_str()))
                .collect::<Vec<_>>()
        };
        let folder = folder_of(&change.site.path);
        let lacks_folder = !folder.is_empty() && !self.after.has_folder(folder);
        let is_deleted = matches!(change.kind, ChangeKind::Removed | ChangeKind::ModuleGone(None))
            && !self.after.has(&change.old_path);
        let may_have_it = |package: &str| {
            let own = words(change.old_path.as_str());
            (lacks_folder && !is_in_test_folder(&change.old_path))
                || words(package).iter().any(|word| own.contains(word))
        };
        let gains_package = |manifest: &FileChange| {
            let old = manifest.old.as_deref().map_or("", Text::as_str);
            let mut names = PACKAGE.captures_iter(self.added_to(&manifest.path));
            manifest.old.is_some()
                && names.any(|found| {
                    let mut names = found.iter().skip(1).flatten().map(|name| name.as_str());
                    names.any(|name| !old.contains(name) && may_have_it(name))
                })
        };
        // The modules that depended on one which leaves a Maven build get it as a package.
        let loses_module = |manifest: &FileChange| {
            let mut parts =
                change.old_path.as_str().split('/').map(|it| format!("<module>{it}</module>"));
            let has = |text: &Option<Arc<Text>>, entry: &str| {
                text.as_ref().is_some_and(|it| it.as_str().contains(entry))
            };
            lacks_folder
                && parts.any(|entry| has(&manifest.old, &entry) && !has(&manifest.new, &entry))
        };
        let mut manifests = self.changed.iter().filter(|file| is_manifest(file));
        change.dialect.naming == Naming::Namespaces
            && (is_deleted || lacks_folder)
            && manifests.any(|manifest| gains_package(manifest) || loses_module(manifest))
    }

    /// Whether its file is gone and a manifest gains a package that is named like it.
    pub(super) fn has_become_a_dependency(&self, change: &DefinitionChange) -> bool {
        let plain = |text: &str| text.to_lowercase().replace(['-', '_'], "");
        let is_same = |a: &str, b: &str| a.trim_end_matches('s') == b.trim_end_matches('s');
        let names = change.old_path.as_str().split('/').filter_map(|part| part.split('.').next());
        let names: Vec<_> =
            names.map(plain).filter(|name| !COMMON_FOLDERS.contains(&name.as_str())).collect();
        // A part that is split off is often named after its project, as in `project-part`.
        let count = |manifest: &str, name: &str| {
            let words = manifest.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
            let is_named = |word: &&str| {
                is_same(&plain(word), name)
                    || word
                        .split_once(['-', '_'])
                        .is_some_and(|(_, part)| is_same(&plain(part), name))
            };
            words.filter(is_named).count()
        };
        let is_fetched = |file: &FileChange| {
            let is_cmake =
                file.path.file_name() == "CMakeLists.txt" || file.path.extension() == "cmake";
            let old = file.old.as_deref().map_or("", Text::as_str);
            let count = |text: &str, name: &String| {
                CMAKE_PACKAGE.captures_iter(text).filter(|found| plain(&found[1]) == *name).count()
            };
            let new = file.new.as_deref().map_or("", Text::as_str);
            is_cmake && names.iter().any(|name| count(new, name) > count(old, name))
        };
        if self.after.has(&change.site.path) {
            return false;
        }
        self.changed.iter().any(is_fetched)
            || self.changed.iter().filter(|file| is_manifest(file)).any(|manifest| {
                let [old, new] = [&manifest.old, &manifest.new]
                    .map(|text| text.as_deref().map_or("", Text::as_str));
                let is_published = |folder: RepoPath| {
                    !COMMON_FOLDERS.contains(&folder.file_name())
                        && occurrences(self.added_to(&manifest.path), folder.file_name()).count()
                            > 0
                        && !self.after.has_folder(folder.as_str())
                };
                let mut folders = std::iter::successors(change.old_path.parent(), RepoPath::parent);
                names.iter().any(|name| count(new, name) > count(old, name))
                    || folders.any(is_published)
            })
    }

    /// Whether its file was in a folder that the change makes a submodule.
    pub(super) fn has_become_a_submodule(&self, change: &DefinitionChange) -> bool {
        let lists = self.changed.iter().filter(|file| file.path.as_str() == ".gitmodules");
        let lines = lists.flat_map(|file| self.added_to(&file.path).lines());
        lines.filter_map(|line| line.split_once('=')).any(|(key, folder)| {
            key.trim() == "path"
                && change.old_path.as_str().starts_with(&format!("{}/", folder.trim()))
        })
    }

    /// Whether the change gives a dependency this name in `Cargo.toml`.
    pub(super) fn is_a_new_crate(&self, change: &DefinitionChange) -> bool {
        let manifests = self.changed.iter().filter(|file| file.path.file_name() == "Cargo.toml");
        let mut lines = manifests.flat_map(|file| self.added_to(&file.path).lines());
        change.dialect.modules == Modules::Cargo
            && change.was.kind == DefinitionKind::Import
            && lines.any(|line| {
                let key = line.split('=').next().unwrap_or_default().replace('-', "_");
                occurrences(&key, &change.name).next().is_some()
            })
    }

    /// Whether the change imports a Go package that may have the name, as `gopkg.in/yaml.v3` has.
    pub(super) fn may_be_a_new_package(&self, change: &DefinitionChange) -> bool {
        let imports_it = |line: &str| {
            let path = line.trim().trim_start_matches("import ");
            path.starts_with('"')
                && path.ends_with('"')
                && occurrences(path, &change.name).count() > 0
        };
        change.dialect.modules == Modules::Go
            && change.class.is_none()
            && self.changed.iter().any(|file| self.added_to(&file.path).lines().any(imports_it))
    }
}

fn is_manifest(file: &FileChange) -> bool {
    MANIFESTS.iter().any(|name| file.path.file_name().to_lowercase().contains(name))
}
