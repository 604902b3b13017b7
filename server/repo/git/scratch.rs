//! Repositories of our own making. They behave the same for everyone, whatever their git settings.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use tokio::process::Command;

use super::Repository;
use base::path::canonical;
use base::store;

/// Git reads the last two files from the home folder even when no setting names them.
const SETTINGS: &str = "[user]\nname = Developer\nemail = developer@example.com\n\
                        [gc]\nauto = 0\n[maintenance]\nauto = false\n\
                        [core]\nexcludesFile = /dev/null\nattributesFile = /dev/null\n";

impl Repository {
    /// Creates an empty repository in `folder` that ignores the user's git settings.
    pub async fn create_scratch(folder: &Path) -> Result<Self> {
        let root = canonical(folder);
        let git_dir = root.join(".git");
        let repository = Self { is_scratch: true, ..Self::new(root, git_dir.clone(), git_dir) };
        let arguments = ["init", "--quiet", "--template=", "--initial-branch=main"];
        repository.line(&arguments).await.context("this needs git 2.32 or later on PATH")?;
        let config = repository.git_dir.join("config");
        fs::write(&config, fs::read_to_string(&config)? + SETTINGS)?;
        Ok(repository)
    }

    /// Commits everything in the working tree, ignored files included.
    pub async fn commit_all(&self, message: &str) -> Result<()> {
        self.line(&["add", "--all", "--force"]).await?;
        self.line(&["commit", "--quiet", "--allow-empty", "--message", message]).await.map(drop)
    }

    /// Makes the objects of a clone, bare or not, readable here. `git clone --shared` would bring
    /// the clone's branches too, and shares nothing with a shallow one.
    pub async fn borrow_objects(&self, clone: &Path) -> Result<()> {
        let inner = clone.join(".git");
        let git_dir =
            format!("--git-dir={}", if inner.exists() { &inner } else { clone }.display());
        let common = self.line_if_any(&[&git_dir, "rev-parse", "--git-common-dir"]).await?;
        let common = common.with_context(|| format!("{} is not a git clone", clone.display()))?;
        let common = Path::new(&common);
        let alternates = self.git_dir.join("objects/info/alternates");
        fs::write(alternates, format!("{}\n", common.join("objects").display()))?;
        if let Some(boundary) = store::read_if_present(&common.join("shallow"))? {
            fs::write(self.git_dir.join("shallow"), boundary)?;
        }
        Ok(())
    }

    /// Points HEAD straight at a commit. It checks nothing out.
    pub async fn detach_head(&self, commit: &str) -> Result<()> {
        self.line(&["update-ref", "--no-deref", "HEAD", commit]).await.map(drop)
    }

    /// Whether every file of a commit is here, which in a partial clone it need not be.
    pub async fn has_files_of(&self, commit: &str) -> Result<bool> {
        let arguments = ["rev-list", "--objects", "--no-walk", "--quiet", commit, "--"];
        Ok(self.line_if_any(&arguments).await?.is_some())
    }
}

/// Keeps the user's git settings from a program, and the variables by which a hook would lead it to
/// the user's repository.
pub fn isolate(command: &mut Command) {
    let is_ours = |name: &str| matches!(name, "GIT_OPTIONAL_LOCKS" | "GIT_TERMINAL_PROMPT");
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("GIT_") && !is_ours(name)) {
            command.env_remove(name);
        }
    }
    command.env("GIT_CONFIG_GLOBAL", "/dev/null");
    command.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_ATTR_NOSYSTEM", "1")]);
}
