//! Rust's modules and crates, by Cargo's conventions.

use super::{join, upwards};
use crate::symbols::file::folder_of;
use crate::symbols::resolution::{ResolvedValue, ScopePosition};
use crate::symbols::resolver::Resolver;
use base::path::RepoPath;
use syntax::DefinitionKind;

const ROOTS: &[&str] = &["/lib.rs", "/main.rs"];
const FORMS: &[&str] = &[".rs", "/mod.rs"];

impl Resolver<'_> {
    /// The file of `mod name;`.
    pub(super) fn rust_module(&self, from: &RepoPath, name: &str) -> Option<RepoPath> {
        let folders = [from.as_str().strip_suffix(".rs")?, folder_of(from)];
        folders.into_iter().find_map(|folder| self.first_of(&join(folder, name)?, FORMS))
    }

    /// The module that `self`, `super` or `crate` stands for at a position.
    pub(in crate::symbols) fn rust_keyword(
        &self,
        position: ScopePosition,
        name: &str,
    ) -> Option<ResolvedValue> {
        let file = position.file;
        let folder = folder_of(&position.file.path);
        let inline = file.outline.outwards(position.scope).map(|scope| file.symbol(scope));
        let inline = inline
            .filter(|scope| scope.kind() == DefinitionKind::Namespace)
            .map(ResolvedValue::Named);
        let mut around = inline.chain([ResolvedValue::Module(file.path.clone())]);
        match name {
            "self" => around.next(),
            "super" => around.nth(1).or_else(|| {
                let above = upwards(folder).nth(usize::from(file.path.file_name() == "mod.rs"))?;
                self.first_of(above, FORMS)
                    .or_else(|| self.first_of(above, ROOTS))
                    .map(ResolvedValue::Module)
            }),
            "crate" if file.path.file_name() == "main.rs" => around.last(),
            "crate" => upwards(folder)
                .find_map(|ancestor| self.first_of(ancestor, ROOTS))
                .map(ResolvedValue::Module),
            _ => None,
        }
    }

    /// The root of the library that has this name, taken to be its folder's.
    pub(in crate::symbols) fn rust_crate(&self, name: &str) -> Option<RepoPath> {
        let mut libraries = self.with_stem("lib").iter().filter(|path| {
            let folder =
                path.as_str().strip_suffix("/src/lib.rs").and_then(|root| root.rsplit('/').next());
            folder.is_some_and(|folder| folder.replace('-', "_") == name)
        });
        libraries.next().filter(|_| libraries.next().is_none()).cloned()
    }
}
