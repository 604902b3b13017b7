//! Rust's modules and crates, by Cargo's manifests and conventions.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{join, upwards};
use crate::symbols::file::{OutlinedFile, folder_of, module_name};
use crate::symbols::resolution::{Resolution, ResolvedValue, ScopePosition};
use crate::symbols::resolver::Resolver;
use base::path::RepoPath;
use syntax::DefinitionKind;
use syntax::chain::ChainStep;

const ROOTS: &[&str] = &["/lib.rs", "/main.rs"];
const FORMS: &[&str] = &[".rs", "/mod.rs"];
/// Each file directly in such a folder is a crate, unless another makes it a module.
const TARGET_FOLDERS: &[&str] = &["tests", "examples", "benches", "bin"];

/// What the repository's manifests say.
#[derive(Default)]
pub struct Crates {
    /// The root of each library, by the name that code calls it. `None` if two have that name.
    libraries: HashMap<String, Option<RepoPath>>,
    /// The roots of libraries and programs whose paths a manifest gives.
    named_roots: Vec<RepoPath>,
    /// The dependencies of the package in each folder, by the names that code calls them.
    dependencies: HashMap<String, HashSet<String>>,
    /// Whether the package in each folder is of the 2015 edition.
    is_2015: HashMap<String, bool>,
}

impl Resolver<'_> {
    /// The file of `mod name;`.
    pub(super) fn rust_module(&self, from: &RepoPath, name: &str) -> Option<RepoPath> {
        let folders = [from.as_str().strip_suffix(".rs")?, folder_of(from)];
        folders.into_iter().find_map(|folder| self.first_of(&join(folder, name)?, FORMS))
    }

    /// The module that `self`, `super`, `crate` or a leading `::` stands for at a position.
    pub(in crate::symbols) fn rust_keyword(
        &self,
        position: ScopePosition,
        name: &str,
    ) -> Option<ResolvedValue> {
        let file = position.file;
        let inline = file.outline.outwards(position.scope).map(|scope| file.symbol(scope));
        let inline = inline
            .filter(|scope| scope.kind() == DefinitionKind::Namespace)
            .map(ResolvedValue::Named);
        let mut around = inline.chain([ResolvedValue::Module(file.path.clone())]);
        match name {
            "self" => around.next(),
            "super" => {
                around.nth(1).or_else(|| self.parent_of(&file.path).map(ResolvedValue::Module))
            }
            "crate" => self.root_of(&file.path).map(ResolvedValue::Module),
            "" if self.is_2015(&file.path) => self.root_of(&file.path).map(ResolvedValue::Module),
            _ => None,
        }
    }

    /// What the path of a `use` stands for. In the 2015 edition it starts at the crate's root.
    pub(in crate::symbols) fn rust_import(
        &self,
        position: ScopePosition,
        steps: &[ChainStep],
    ) -> Resolution {
        let first = steps.first().map_or("", |step| step.name);
        let is_absolute = !matches!(first, "self" | "super") && self.is_2015(&position.file.path);
        let root: Option<Arc<OutlinedFile>> =
            is_absolute.then(|| self.file(&self.root_of(&position.file.path)?)).flatten();
        let position = root.as_ref().map_or(position, |file| ScopePosition { file, scope: None });
        self.chain(position, steps).or(|| {
            let library = self.rust_crate(first).filter(|_| steps.len() == 1);
            Resolution::of(Vec::from_iter(library.map(ResolvedValue::Module)))
        })
    }

    /// The root of the library that has this name, in its manifest or else as its folder's.
    pub(in crate::symbols) fn rust_crate(&self, name: &str) -> Option<RepoPath> {
        if let Some(library) = self.crates().libraries.get(name) {
            return library.clone();
        }
        let mut libraries = self.with_stem("lib").iter().filter(|path| {
            let root = path.as_str().strip_suffix("/src/lib.rs");
            root.is_some_and(|root| {
                !self.crates().is_2015.contains_key(root)
                    && root
                        .rsplit('/')
                        .next()
                        .is_some_and(|folder| folder.replace('-', "_") == name)
            })
        });
        libraries.next().filter(|_| libraries.next().is_none()).cloned()
    }

    /// Whether a file's package depends on a crate of this name from outside the repository.
    pub(in crate::symbols) fn depends_on_other_crate(&self, path: &RepoPath, name: &str) -> bool {
        let mut packages = upwards(folder_of(path));
        let dependencies = packages.find_map(|folder| self.crates().dependencies.get(folder));
        dependencies.is_some_and(|all| all.contains(name)) && self.rust_crate(name).is_none()
    }

    fn root_of(&self, path: &RepoPath) -> Option<RepoPath> {
        let is_root = |path: &RepoPath| {
            matches!(path.file_name(), "lib.rs" | "main.rs" | "build.rs")
                || self.crates().named_roots.contains(path)
                || path.folders().next().is_some_and(|folder| TARGET_FOLDERS.contains(&folder))
        };
        // Two test files may each declare the other.
        let chain = std::iter::successors(Some(path.clone()), |path| self.parent_of(path));
        let top = chain.take(path.folders().count() + 2).last().filter(is_root);
        top.or_else(|| upwards(folder_of(path)).find_map(|ancestor| self.first_of(ancestor, ROOTS)))
    }

    /// The file that declares this one as a module.
    fn parent_of(&self, path: &RepoPath) -> Option<RepoPath> {
        let key = (path.clone(), "super".to_owned());
        if let Some(known) = self.imports.borrow().get(&key) {
            return known.clone();
        }
        let parent = self.find_parent(path);
        self.imports.borrow_mut().insert(key, parent.clone());
        parent
    }

    fn find_parent(&self, path: &RepoPath) -> Option<RepoPath> {
        let named_roots = &self.crates().named_roots;
        if matches!(path.file_name(), "lib.rs" | "main.rs") || named_roots.contains(path) {
            return None;
        }
        let above = upwards(folder_of(path)).nth(usize::from(path.file_name() == "mod.rs"))?;
        let is_target_folder = TARGET_FOLDERS.contains(&above.rsplit('/').next()?);
        let usual = FORMS.iter().chain(ROOTS).filter_map(|ending| self.first_of(above, &[ending]));
        let mut candidates: Vec<_> = usual.collect();
        let named = named_roots.iter().filter(|root| folder_of(root) == above);
        candidates
            .extend(named.filter(|root| !candidates.contains(root)).cloned().collect::<Vec<_>>());
        if candidates.len() == 1 && !is_target_folder {
            return candidates.pop();
        } else if is_target_folder {
            let paths = self.cache.sources.paths.iter();
            let siblings =
                paths.filter(|other| folder_of(other) == above && other.extension() == "rs");
            candidates.extend(siblings.filter(|other| *other != path).cloned());
        }
        let declaration = format!("mod {};", module_name(path.as_str()));
        let declares = self
            .texts(&candidates)
            .into_iter()
            .position(|text| text.is_some_and(|text| text.as_str().contains(&declaration)));
        candidates.get(declares.or((!is_target_folder).then_some(0))?).cloned()
    }

    fn is_2015(&self, path: &RepoPath) -> bool {
        let mut folders = upwards(folder_of(path));
        folders.find_map(|folder| self.crates().is_2015.get(folder).copied()).unwrap_or(false)
    }

    fn crates(&self) -> &Crates {
        self.crates.get_or_init(|| {
            let mut manifests = self.with_stem("cargo").to_vec();
            manifests.retain(|path| path.file_name() == "Cargo.toml");
            let mut crates = Crates::default();
            for (path, text) in manifests.iter().zip(self.texts(&manifests)) {
                let manifest = text.and_then(|text| text.as_str().parse::<toml::Table>().ok());
                let Some(manifest) = manifest.filter(|it| it.contains_key("package")) else {
                    continue;
                };
                let field = |table: &str, key: &str| manifest.get(table)?.get(key);
                let text = |table: &str, key: &str| field(table, key)?.as_str();
                let folder = folder_of(path);
                let is_2015 =
                    field("package", "edition").is_none_or(|it| it.as_str() == Some("2015"));
                crates.is_2015.insert(folder.to_owned(), is_2015);
                let targets = manifest.get("target").and_then(toml::Value::as_table).into_iter();
                let tables =
                    targets.flat_map(toml::Table::values).filter_map(toml::Value::as_table);
                let lists = tables
                    .chain([&manifest])
                    .flatten()
                    .filter(|(key, _)| key.ends_with("dependencies"));
                let names =
                    lists.filter_map(|(_, list)| list.as_table()).flat_map(toml::Table::keys);
                crates
                    .dependencies
                    .insert(folder.to_owned(), names.map(|name| name.replace('-', "_")).collect());
                let programs =
                    manifest.get("bin").and_then(toml::Value::as_array).into_iter().flatten();
                let paths = programs.filter_map(|program| program.get("path")?.as_str());
                let paths = paths.chain(text("lib", "path"));
                crates
                    .named_roots
                    .extend(paths.filter_map(|it| self.first_of(&join(folder, it)?, &[""])));
                let root = join(folder, text("lib", "path").unwrap_or("src/lib.rs"));
                let root = root.and_then(|root| self.first_of(&root, &[""]));
                if let Some((name, root)) =
                    text("lib", "name").or(text("package", "name")).zip(root)
                {
                    let entry = crates.libraries.entry(name.replace('-', "_"));
                    entry.and_modify(|namesake| *namesake = None).or_insert(Some(root));
                }
            }
            crates
        })
    }
}
