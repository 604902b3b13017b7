//! A module imports only from the rows below its own.

use std::path::Path;

use regex::Regex;

const ROWS: &[&[&str]] = &[
    &["main"],
    &["cli", "lsp", "mcp"],
    &["session"],
    &["jobs"],
    &["review"],
    &["agent", "checks", "tools"],
    &["gate", "project", "symbols"],
    &["exec"],
    &["workspace"],
    &["services"],
    &["base"],
];

/// Crates that one module keeps to itself.
const CONFINED: &[(&str, &str)] =
    &[("tower_lsp", "lsp"), ("rmcp", "mcp"), ("git2", "services"), ("tree_sitter", "services")];

/// `file` is relative to `server/`.
fn violations(file: &str, source: &str) -> Vec<String> {
    let row = |module: &str| ROWS.iter().position(|row| row.contains(&module));
    let own = file.split(['/', '.']).next().unwrap();
    let Some(own_row) = row(own) else { return vec![format!("{file}: `{own}` is in no row")] };
    let depth = file.matches('/').count() + usize::from(!file.ends_with("/mod.rs"));
    // A grouped import from the root names no row, so it fails too.
    let from_root =
        Regex::new(&format!(r"\b(?:crate::|(?:super::){{{depth},}})(\w+|\{{)")).unwrap();
    let imports = from_root.captures_iter(source).map(|captures| captures[1].to_owned());
    let upward =
        imports.filter(|module| module != own && row(module).is_none_or(|it| it <= own_row));
    let escaped = CONFINED
        .iter()
        .filter(|(name, home)| *home != own && source.contains(&format!("{name}::")));
    upward
        .chain(escaped.map(|(name, _)| (*name).to_owned()))
        .map(|it| format!("{file} uses {it}"))
        .collect()
}

#[test]
fn every_module_keeps_to_its_row() {
    let server = Path::new(env!("CARGO_MANIFEST_DIR")).join("server");
    let entries = ignore::Walk::new(&server).map(|entry| entry.unwrap().into_path());
    let files: Vec<_> =
        entries.filter(|path| path.extension().is_some_and(|it| it == "rs")).collect();
    assert!(files.contains(&server.join("main.rs")));
    let found = files.iter().flat_map(|path| {
        let source = std::fs::read_to_string(path).unwrap();
        // Unit tests sit one module deeper, where `super` is the file itself.
        let source = source.replace("use super::*;", "");
        violations(path.strip_prefix(&server).unwrap().to_str().unwrap(), &source)
    });
    assert_eq!(found.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_way_of_breaking_the_rows_is_caught() {
    for (file, source) in [
        ("base/text.rs", "use crate::services::git;"),
        ("agent/mod.rs", "crate::tools::registry()"),
        ("agent/mod.rs", "use super::review;"),
        ("gate/tool.rs", "use super::super::agent;"),
        ("gate/tool.rs", "use crate::{agent, base};"),
        ("review/mod.rs", "use tower_lsp::Client;"),
        ("helpers/mod.rs", ""),
    ] {
        assert_eq!(violations(file, source).len(), 1, "{file}: {source}");
    }
    assert_eq!(
        violations("review/anchor.rs", "use super::finder; use crate::base::text;"),
        [""; 0]
    );
}
