//! The repositories beside this one that it depends on by a path such as `../library`.

use std::path::PathBuf;

use repo::git::Repository;

const MANIFESTS: [&str; 9] = [
    "*Cargo.toml",
    "*composer.json",
    "*go.mod",
    "*go.work",
    "*Gemfile",
    "*package.json",
    "*pyproject.toml",
    "*requirements*.txt",
    "*tsconfig*.json",
];

/// The neighbouring repositories that a manifest names. For an agent only committed manifests
/// count, since it can write the others.
pub async fn named_by(repository: &Repository, trusts_uncommitted: bool) -> Vec<PathBuf> {
    let root = &repository.root;
    let entries = root.parent().and_then(|parent| parent.read_dir().ok()).into_iter().flatten();
    let mut beside: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    beside.retain(|folder| folder != root && !folder.is_symlink() && folder.join(".git").exists());
    if beside.is_empty() {
        return beside;
    }
    let source = if trusts_uncommitted { "--untracked" } else { "HEAD" };
    let paths =
        repository.matches_in(source, r"\.\./[[:alnum:]_][[:alnum:]_.-]*", &MANIFESTS).await;
    beside.retain(|folder| paths.iter().any(|path| folder.ends_with(&path["../".len()..])));
    beside
}
