//! JavaScript's and TypeScript's modules: relative paths, `tsconfig.json`, and the packages of a
//! monorepo.

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

use super::{join, upwards};
use crate::symbols::file::folder_of;
use crate::symbols::resolver::Resolver;
use base::path::RepoPath;

const EXTENSIONS: &[&str] = &[
    "",
    ".ts",
    ".tsx",
    ".js",
    ".jsx",
    ".mts",
    ".mjs",
    ".cts",
    ".cjs",
    ".d.ts",
    ".json",
    ".vue",
    ".native.tsx",
    ".native.ts",
    ".native.js",
    ".ios.tsx",
    ".ios.ts",
    ".ios.js",
    ".web.tsx",
    ".web.ts",
    ".web.js",
];
/// TypeScript imports a file by the name that it will be compiled to.
const COMPILED: &[(&str, &[&str])] = &[
    (".js", &[".ts", ".tsx", ".d.ts"]),
    (".jsx", &[".tsx"]),
    (".mjs", &[".mts", ".d.mts"]),
    (".cjs", &[".cts", ".d.cts"]),
];
const CONFIGURATIONS: &[&str] =
    &["tsconfig.json", "tsconfig.app.json", "tsconfig.base.json", "jsconfig.json"];
/// The starts of specifiers, and the folders of a package that they stand for.
const USUAL_ALIASES: &[(&str, &[&str])] = &[
    ("$lib", &["src/lib"]),
    ("@/", &["src/", "app/", "resources/js/", ""]),
    ("~/", &["src/", "app/", ""]),
];
const MOST_EXTENDED: usize = 8;

impl Resolver<'_> {
    /// The file that a specifier names when it is imported from `folder`.
    pub(super) fn node_module(&self, folder: &str, specifier: &str) -> Option<RepoPath> {
        let specifier = specifier.split('?').next()?;
        if specifier.starts_with('.') {
            return self.node_file(&join(folder, specifier)?);
        }
        if self.is_from_registry(folder, specifier) {
            return None;
        }
        let configured = upwards(folder)
            .flat_map(|folder| CONFIGURATIONS.iter().filter_map(move |name| join(folder, name)));
        let mut configured = configured.filter_map(|path| self.first_of(&path, &[""]));
        configured
            .find_map(|configuration| self.through_tsconfig(configuration, specifier))
            .or_else(|| self.through_own_package(folder, specifier))
            .or_else(|| self.through_other_package(specifier))
            .or_else(|| self.through_usual_alias(folder, specifier))
    }

    /// Follows the aliases that frameworks set up in files which are generated, or are programs.
    fn through_usual_alias(&self, folder: &str, specifier: &str) -> Option<RepoPath> {
        let (inner, targets) = USUAL_ALIASES
            .iter()
            .find_map(|(alias, targets)| Some((specifier.strip_prefix(alias)?, targets)))?;
        let has_manifest = |root: &&str| self.first_of(root, &["/package.json"]).is_some();
        let root = upwards(folder).find(has_manifest).unwrap_or_default();
        targets.iter().find_map(|target| self.node_file(&join(root, &format!("{target}{inner}"))?))
    }

    /// Whether a folder's package asks for a published version of a package that the repository has too.
    /// No package manager links the root, or a package of another major version.
    pub(in crate::symbols) fn is_from_registry(&self, folder: &str, specifier: &str) -> bool {
        let (name, _) = split_package(specifier);
        let mut manifests =
            upwards(folder).filter_map(|it| self.document(&join(it, "package.json")?));
        let Some(manifest) = manifests.next() else { return false };
        let is_root = || self.document("package.json").is_some_and(|root| root["name"] == name);
        let own_major = || {
            let path = self.packages.get_or_init(|| self.list_packages()).get(name)?;
            major(self.document(path.as_str())?["version"].as_str()?)
        };
        let wanted = ["dependencies", "devDependencies"].map(|list| manifest[list][name].as_str());
        wanted.into_iter().flatten().filter(|range| !range.contains([':', '/', '*'])).any(|range| {
            is_root() || major(range).zip(own_major()).is_some_and(|(wanted, own)| wanted != own)
        })
    }

    fn node_file(&self, path: &str) -> Option<RepoPath> {
        let source = || {
            COMPILED.iter().find_map(|(compiled, sources)| {
                self.first_of(path.strip_suffix(compiled)?, sources)
            })
        };
        let main = || {
            let manifest = self.document(&join(path, "package.json")?)?;
            self.first_of(&join(path, manifest["main"].as_str()?)?, EXTENSIONS)
        };
        self.first_of(path, EXTENSIONS)
            .or_else(source)
            .or_else(main)
            .or_else(|| self.first_of(&format!("{path}/index"), EXTENSIONS))
    }

    fn through_tsconfig(&self, first: RepoPath, specifier: &str) -> Option<RepoPath> {
        let extended = std::iter::successors(Some(first), |path| {
            let extends = &self.document(path.as_str())?["extends"];
            let base = extends.as_array().and_then(|all| all.last()).unwrap_or(extends).as_str()?;
            self.first_of(&join(folder_of(path), base)?, &["", ".json"])
        });
        let extended: Vec<_> = extended.take(MOST_EXTENDED).collect();
        // An option counts from the file that sets it.
        let option = |name: &str| {
            extended.iter().find_map(|path| {
                Some((
                    folder_of(path),
                    self.document(path.as_str())?["compilerOptions"].get(name)?.clone(),
                ))
            })
        };
        let base = option("baseUrl").and_then(|(folder, base)| join(folder, base.as_str()?));
        let mapped = option("paths").and_then(|(folder, paths)| {
            self.through_map(base.as_deref().unwrap_or(folder), &paths, specifier)
        });
        mapped.or_else(|| self.node_file(&join(&base?, specifier)?))
    }

    fn through_own_package(&self, folder: &str, specifier: &str) -> Option<RepoPath> {
        let (root, manifest) = upwards(folder).find_map(|ancestor| {
            Some((ancestor, self.document(&join(ancestor, "package.json")?)?))
        })?;
        self.through_map(root, &manifest["imports"], specifier)
    }

    fn through_other_package(&self, specifier: &str) -> Option<RepoPath> {
        let (name, inner) = split_package(specifier);
        let path = self.packages.get_or_init(|| self.list_packages()).get(name)?;
        let root = folder_of(path);
        let manifest = self.document(path.as_str())?;
        // A manifest mostly names what a build makes, so the sources come first.
        self.node_file(&join(root, &format!("src{inner}"))?)
            .or_else(|| self.through_map(root, &manifest["exports"], &format!(".{inner}")))
            .or_else(|| self.node_file(&join(root, inner)?))
    }

    /// Finds a file by the most specific key of a map whose keys and targets may hold one `*`.
    fn through_map(&self, root: &str, map: &Value, specifier: &str) -> Option<RepoPath> {
        let fitting = map.as_object()?.iter().filter_map(|(key, targets)| {
            let rest = match key.split_once('*') {
                Some((start, end)) => specifier.strip_prefix(start)?.strip_suffix(end)?,
                None if key == specifier => "",
                None => return None,
            };
            Some((rest, targets))
        });
        let (rest, targets) = fitting.min_by_key(|(rest, _)| rest.len())?;
        strings_in(targets).into_iter().find_map(|target| {
            let target = target.replace('*', rest);
            let source = target.replacen("dist/", "src/", 1);
            [target, source].iter().find_map(|path| self.node_file(&join(root, path)?))
        })
    }

    fn list_packages(&self) -> HashMap<String, RepoPath> {
        let mut manifests = self.with_stem("package").to_vec();
        manifests.retain(|path| {
            path.file_name() == "package.json" && !path.as_str().contains("node_modules/")
        });
        // One read for all of them spares a process for each.
        drop(self.texts(&manifests));
        // The shallowest wins, since deeper namesakes are mostly test data.
        manifests.sort_by_key(|path| std::cmp::Reverse(path.folders().count()));
        let named = manifests.into_iter().filter_map(|path| {
            Some((self.document(path.as_str())?["name"].as_str()?.to_owned(), path))
        });
        named.collect()
    }

    fn document(&self, path: &str) -> Option<Rc<Value>> {
        let path = self.first_of(path, &[""])?;
        let read = || {
            jsonc_parser::parse_to_serde_value(
                self.text(&path)?.as_str(),
                &jsonc_parser::ParseOptions::default(),
            )
            .ok()
            .map(Rc::new)
        };
        self.documents.borrow_mut().entry(path.clone()).or_insert_with(read).clone()
    }
}

/// The name of the package that a specifier starts with, and the rest.
fn split_package(specifier: &str) -> (&str, &str) {
    let length = specifier.match_indices('/').nth(usize::from(specifier.starts_with('@')));
    specifier.split_at(length.map_or(specifier.len(), |(at, _)| at))
}

/// The major version of a version, or of a range that has only one.
fn major(range: &str) -> Option<u32> {
    let (first, _) = range.trim_start_matches(['^', '~']).split_once('.')?;
    first.parse().ok().filter(|_| !range.contains('|'))
}

/// The paths in a map's target, which may be a list or depend on conditions.
fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(conditions) => conditions.values().flat_map(strings_in).collect(),
        other => Vec::from_iter(other.as_str()),
    }
}
