//! Which file an import names.
//!
//! `Resolver::module` picks the rules by the importing file's dialect. Those for Python, Go and
//! plain paths are here, those for JavaScript in `node.rs`, and those for Rust in `cargo.rs`. Only
//! the repository's files are considered, never installed packages.

mod cargo;
mod node;

pub use self::cargo::Crates;
use super::file::{OutlinedFile, folder_of};
use super::module_catch_all;
use super::resolution::{Resolution, ResolvedValue};
use super::resolver::Resolver;
use base::path::{RepoPath, join};
use syntax::Modules;
use syntax::chain::ChainStep;

const STANDARD_LIBRARY: &str = include_str!("python_standard_library.txt");
const PYTHON_FORMS: &[&str] = &["/__init__.py", ".py", "/__init__.pyi", ".pyi", ".pyx"];

impl Resolver<'_> {
    /// The file or package folder that an import names. `None` for what is not in the repository.
    pub fn module(&self, from: &OutlinedFile, specifier: &str) -> Option<RepoPath> {
        let key = (from.path.clone(), specifier.to_owned());
        if let Some(known) = self.imports.borrow().get(&key) {
            return known.clone();
        }
        let folder = folder_of(&from.path);
        let module = match from.dialect().modules {
            Modules::Python => self.python_module(folder, specifier),
            Modules::Node => self.node_module(folder, specifier),
            Modules::Cargo => self.rust_module(&from.path, specifier),
            Modules::Go => self.go_package(folder, specifier),
            Modules::Paths { extension, .. } if specifier.starts_with('.') => {
                self.first_of(&join(folder, specifier)?, &[extension, ""])
            }
            Modules::Paths { root, extension } => {
                let name = specifier.strip_suffix(extension).unwrap_or(specifier);
                let ending = format!("/{root}{name}{extension}");
                let mut alike = self.with_stem(name.rsplit('/').next()?).iter();
                alike.find(|path| format!("/{path}").ends_with(&ending)).cloned()
            }
        };
        self.imports.borrow_mut().insert(key, module.clone());
        module
    }

    /// What a name stands for inside a module, where it may be a submodule.
    pub(super) fn module_member(&self, module: &RepoPath, step: ChainStep) -> Resolution {
        let file = self.file(module);
        let package = match &file {
            Some(_) if module.file_name().starts_with("__init__.") => Some(folder_of(module)),
            None if !self.has(module) => Some(module.as_str()),
            _ => None,
        };
        let submodule = || {
            let found = package.and_then(|folder| self.python_path(&join(folder, step.name)?));
            Resolution::of(Vec::from_iter(found.map(ResolvedValue::Module)))
        };
        let is_closed = file.as_ref().map_or(package.is_some(), |file| {
            module_catch_all::of(file)
                .is_none_or(|catch_all| !module_catch_all::may_serve(&catch_all, step.name))
        });
        file.as_ref()
            .map_or(Resolution::Missing, |file| self.declared_in(file, None, step))
            .or(submodule)
            .or(|| if is_closed { Resolution::Missing } else { Resolution::Unknown })
    }

    fn python_module(&self, folder: &str, specifier: &str) -> Option<RepoPath> {
        let name = specifier.trim_start_matches('.');
        let path = name.replace('.', "/");
        if let Some(levels) = (specifier.len() - name.len()).checked_sub(1) {
            return self.python_path(&join(folder, &format!("{}{path}", "../".repeat(levels)))?);
        }
        if STANDARD_LIBRARY.split_whitespace().any(|module| name.split('.').next() == Some(module))
        {
            return None;
        }
        // Python looks in the folders that are no packages: those above the importer come first,
        // then any other that holds such a package, as `src` does.
        let is_root = |root: &&str| {
            join(root, "__init__.py").is_none_or(|marker| self.first_of(&marker, &[""]).is_none())
        };
        let top = format!("/{}/__init__.py", name.split('.').next()?);
        let packages = self.with_stem("__init__").iter().map(RepoPath::as_str);
        let others: Vec<_> =
            packages.filter_map(|path| path.strip_suffix(&top)).filter(is_root).collect();
        let others = others.iter().copied().filter(|_| others.len() == 1);
        let roots = upwards(folder).filter(is_root).chain(["src"]).chain(others);
        let first = |root: &str| self.python_path(&join(root, name.split('.').next()?)?);
        // A folder without `__init__.py` counts only if nothing else has the name.
        let found = roots.filter_map(|root| Some((root, first(root)?)));
        let (root, _) = found.min_by_key(|(_, top)| !self.has(top))?;
        self.python_path(&join(root, &path)?)
    }

    /// A folder with no `__init__.py` is a package too.
    fn python_path(&self, path: &str) -> Option<RepoPath> {
        self.first_of(path, PYTHON_FORMS)
            .or_else(|| RepoPath::new(path).ok().filter(|_| self.has_folder(path)))
    }

    fn go_package(&self, folder: &str, specifier: &str) -> Option<RepoPath> {
        let (root, manifest) = upwards(folder).find_map(|ancestor| {
            Some((ancestor, self.text(&self.first_of(&join(ancestor, "go.mod")?, &[""])?)?))
        })?;
        let name = manifest.lines().find_map(|line| line.strip_prefix("module "))?.trim();
        let inner =
            specifier.strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        RepoPath::new(join(root, inner)?)
            .ok()
            .filter(|package| inner.is_empty() || self.has_folder(package.as_str()))
    }

    /// The first of `path` with each ending that exists.
    fn first_of(&self, path: &str, endings: &[&str]) -> Option<RepoPath> {
        let paths = endings.iter().map(|ending| format!("{path}{ending}"));
        paths
            .filter_map(|path| RepoPath::new(path.trim_start_matches('/')).ok())
            .find(|path| self.has(path))
    }
}

/// How `specifier` must be written once its file has moved. The caller checks the result.
pub fn respelled(
    from: &OutlinedFile,
    specifier: &str,
    old: &RepoPath,
    new: &RepoPath,
) -> Option<String> {
    let is_dotted = from.dialect().modules == Modules::Python;
    let written: Vec<_> = specifier.split(if is_dotted { '.' } else { '/' }).collect();
    let (old, mut new) = (parts_of(old), parts_of(new));
    let last = written.last()?;
    let ending = last.strip_prefix(old.last()?).unwrap_or_default();
    if specifier.starts_with('.') {
        let here: Vec<_> =
            folder_of(&from.path).split('/').filter(|part| !part.is_empty()).collect();
        let shared = here.iter().zip(&new[..new.len() - 1]).take_while(|(a, b)| a == b).count();
        let up = here.len() - shared;
        return Some(match (is_dotted, up) {
            (true, _) => format!("{}{}", ".".repeat(up + 1), new[shared..].join(".")),
            (false, 0) => format!("./{}{ending}", new[shared..].join("/")),
            (false, _) => format!("{}{}{ending}", "../".repeat(up), new[shared..].join("/")),
        });
    }
    let same =
        written.iter().rev().skip(1).zip(old.iter().rev().skip(1)).take_while(|(a, b)| a == b);
    let tail = same.count() + 1;
    let root = &old[..old.len() - tail];
    new.starts_with(root).then(|| {
        new.splice(..root.len(), written[..written.len() - tail].iter().copied());
        new.join(if is_dotted { "." } else { "/" }) + ending
    })
}

/// A file's folders and name, as an import would spell them.
fn parts_of(path: &RepoPath) -> Vec<&str> {
    let bare = path.as_str().rsplit_once('.').map_or(path.as_str(), |(bare, _)| bare);
    let bare =
        ["/index", "/__init__"].iter().find_map(|ending| bare.strip_suffix(ending)).unwrap_or(bare);
    bare.split('/').collect()
}

/// A folder and each one above it, up to the root.
fn upwards(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |current| {
        (!current.is_empty()).then(|| current.rsplit_once('/').map_or("", |split| split.0))
    })
}
