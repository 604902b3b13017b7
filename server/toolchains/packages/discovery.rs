//! Which manager looks after a folder, as its manifests and lock files show.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::{PackageManager, Project, file_in, requirements};
use crate::detect::markers::folders_above;
use base::path::RepoPath;
use base::policy::DEPENDENCY_FOLDERS;
use base::text::Text;
use base::tool_error::{ErrorCode, ToolError};
use repo::{Content, Snapshot};

const MANIFESTS: [&str; 4] = ["composer.json", "package.json", "Cargo.toml", "pyproject.toml"];
/// Their manifests are not what the product is built from.
const SAMPLE_FOLDERS: [&str; 7] =
    ["fixtures", "__fixtures__", "testdata", "test", "tests", "examples", "templates"];

/// The result of a search for projects.
#[derive(Default)]
pub struct FoundProjects {
    /// The projects whose manager is supported.
    pub projects: Vec<Project>,
    /// A sentence for each project of a manager that is not supported.
    pub foreign: Vec<String>,
}

/// The projects of the first folder, from `start` up, that has any. There is at least one.
pub async fn nearest(
    snapshot: &Snapshot,
    start: &RepoPath,
    wanted: Option<PackageManager>,
) -> Result<Vec<Project>> {
    if matches!(snapshot.read(start).await?, Content::Missing) {
        bail!(ToolError::new(ErrorCode::NotFound, format!("{start} does not exist")));
    }
    let files = snapshot.files().await?;
    let mut found = FoundProjects::default();
    for folder in upwards(start) {
        Folder { snapshot, files: &files, path: &folder }.find_projects(&mut found).await?;
        found.projects.retain(|project| wanted.is_none_or(|manager| project.manager == manager));
        if !found.projects.is_empty() {
            return Ok(found.projects);
        } else if !found.foreign.is_empty() {
            bail!(ToolError::new(ErrorCode::NotFound, found.foreign.join(" ")));
        }
    }
    let all = all_below(snapshot, &RepoPath::default()).await?.projects;
    let titles: Vec<_> = all.iter().take(20).map(Project::title).collect();
    let remedy = match &titles[..] {
        [] => "the repository has no manifest of Composer, npm, pnpm, Cargo, uv or pip".to_owned(),
        _ => format!("there is {}; give its `path`", titles.join(", ")),
    };
    let manager = wanted.map_or("package manager", PackageManager::name);
    bail!(ToolError::new(
        ErrorCode::NotFound,
        format!("no {manager} is set up for {start}: {remedy}")
    ))
}

/// The projects in `start` and below it, or else the nearest above. There is at least one.
pub async fn around(snapshot: &Snapshot, start: &RepoPath) -> Result<FoundProjects> {
    let mut found = all_below(snapshot, start).await?;
    if found.projects.is_empty() {
        ensure!(found.foreign.is_empty(), found.foreign.join(" "));
        found.projects = nearest(snapshot, start, None).await?;
    }
    Ok(found)
}

/// The projects in `start` and below it, without samples and test data.
async fn all_below(snapshot: &Snapshot, start: &RepoPath) -> Result<FoundProjects> {
    let files = snapshot.files().await?;
    let mut found = FoundProjects::default();
    let manifests = files.iter().filter(|file| counts(file, start));
    let folders: BTreeSet<_> = manifests
        .filter_map(|file| {
            if MANIFESTS.contains(&file.file_name()) {
                file.parent()
            } else {
                requirements::owner(file)
            }
        })
        .collect();
    for path in &folders {
        Folder { snapshot, files: &files, path }.find_projects(&mut found).await?;
    }
    Ok(found)
}

/// A folder that is searched for projects.
struct Folder<'a> {
    snapshot: &'a Snapshot,
    /// Every file of the repository.
    files: &'a [RepoPath],
    path: &'a RepoPath,
}

impl Folder<'_> {
    async fn find_projects(&self, found: &mut FoundProjects) -> Result<()> {
        if let Some(manifest) = self.manifest("composer.json").await? {
            found.projects.push(self.project(
                PackageManager::Composer,
                manifest,
                self.path,
                "composer.lock",
            ));
        }
        if let Some(manifest) = self.manifest("package.json").await? {
            self.node(manifest, found).await?;
        }
        if let Some(manifest) = self.manifest("Cargo.toml").await? {
            let top = self.top("Cargo.lock", &[("Cargo.toml", "[workspace")]).await?;
            found.projects.push(self.project(PackageManager::Cargo, manifest, &top, "Cargo.lock"));
        }
        self.python(found).await
    }

    async fn node(&self, manifest: (RepoPath, Arc<Text>), found: &mut FoundProjects) -> Result<()> {
        let marks = [("pnpm-workspace.yaml", ""), ("package.json", "\"workspaces\"")];
        let top = self.top("package-lock.json pnpm-lock.yaml yarn.lock", &marks).await?;
        let own = self.text(&file_in(&top, "package.json")).await?;
        let own: serde_json::Value = serde_json::from_str(&own).unwrap_or_default();
        let named = own["packageManager"].as_str().and_then(|value| value.split('@').next());
        let mut used = named;
        for (file, manager) in [
            ("pnpm-lock.yaml", "pnpm"),
            ("npm-shrinkwrap.json", "npm"),
            ("package-lock.json", "npm"),
            ("pnpm-workspace.yaml", "pnpm"),
            ("yarn.lock", "yarn"),
            ("bun.lock", "bun"),
            ("bun.lockb", "bun"),
        ] {
            if used.is_none() && self.has(&top, file).await? {
                used = Some(manager);
            }
        }
        let (manager, lock) = match used.unwrap_or("npm") {
            "pnpm" => (PackageManager::Pnpm, "pnpm-lock.yaml"),
            "npm" if self.has(&top, "npm-shrinkwrap.json").await? => {
                (PackageManager::Npm, "npm-shrinkwrap.json")
            }
            "npm" => (PackageManager::Npm, "package-lock.json"),
            other => {
                found.foreign.push(unsupported(&manifest.0, other));
                return Ok(());
            }
        };
        let members = if own.get("workspaces").is_some() {
            self.names_below(&top).await?
        } else {
            Vec::new()
        };
        found.projects.push(Project { members, ..self.project(manager, manifest, &top, lock) });
        Ok(())
    }

    async fn names_below(&self, top: &RepoPath) -> Result<Vec<String>> {
        let is_member = |file: &&RepoPath| file.file_name() == "package.json" && counts(file, top);
        let paths: Vec<_> = self.files.iter().filter(is_member).cloned().collect();
        let names = self.snapshot.read_all(&paths).await?.into_iter().filter_map(|content| {
            let manifest: serde_json::Value =
                serde_json::from_str(content.text()?.as_str()).ok()?;
            Some(manifest["name"].as_str()?.to_owned())
        });
        Ok(names.collect())
    }

    async fn python(&self, found: &mut FoundProjects) -> Result<()> {
        let manifest = self.manifest("pyproject.toml").await?;
        if let Some(manifest) = &manifest {
            let top = self.top("uv.lock", &[("pyproject.toml", "[tool.uv.workspace")]).await?;
            let text = manifest.1.as_str();
            if self.has(&top, "uv.lock").await? || text.contains("[tool.uv") {
                found.projects.push(self.project(
                    PackageManager::Uv,
                    manifest.clone(),
                    &top,
                    "uv.lock",
                ));
                return Ok(());
            }
            for (lock, manager) in [("poetry.lock", "Poetry"), ("pdm.lock", "PDM")] {
                if self.has(self.path, lock).await? {
                    found.foreign.push(unsupported(&manifest.0, manager));
                    return Ok(());
                }
            }
        }
        // Many a `pyproject.toml` is there only for a linter.
        let mut manifests =
            Vec::from_iter(manifest.filter(|(_, text)| text.as_str().contains("[project")));
        let is_own = |file: &&RepoPath| requirements::owner(file).as_ref() == Some(self.path);
        let mut open: Vec<_> = self.files.iter().filter(is_own).rev().cloned().collect();
        while let Some(path) = open.pop() {
            if !manifests.iter().any(|(known, _)| *known == path)
                && let Some(text) = self.snapshot.read(&path).await?.into_text(&path)?
            {
                open.extend(requirements::included(&path, &text));
                manifests.push((path, text));
            }
        }
        if !manifests.is_empty() {
            found.projects.push(Project {
                manager: PackageManager::Pip,
                folder: self.path.clone(),
                top: self.path.clone(),
                manifests,
                lock: None,
                members: Vec::new(),
            });
        }
        Ok(())
    }

    /// The nearest workspace's root, which one of `marks` shows, unless this folder has a lock
    /// file.
    async fn top(&self, locks: &str, marks: &[(&str, &str)]) -> Result<RepoPath> {
        for lock in locks.split(' ') {
            if self.has(self.path, lock).await? {
                return Ok(self.path.clone());
            }
        }
        for folder in upwards(self.path) {
            for (name, word) in marks {
                if self.has(&folder, name).await?
                    && self.text(&file_in(&folder, name)).await?.contains(word)
                {
                    return Ok(folder);
                }
            }
        }
        Ok(self.path.clone())
    }

    fn project(
        &self,
        manager: PackageManager,
        manifest: (RepoPath, Arc<Text>),
        top: &RepoPath,
        lock: &str,
    ) -> Project {
        Project {
            manager,
            folder: self.path.clone(),
            top: top.clone(),
            manifests: vec![manifest],
            lock: Some(file_in(top, lock)),
            members: Vec::new(),
        }
    }

    async fn manifest(&self, name: &str) -> Result<Option<(RepoPath, Arc<Text>)>> {
        let path = file_in(self.path, name);
        Ok(self.snapshot.read(&path).await?.into_text(&path)?.map(|text| (path, text)))
    }

    async fn text(&self, path: &RepoPath) -> Result<String> {
        let content = self.snapshot.read(path).await?;
        Ok(content.text().map(|text| text.as_str().to_owned()).unwrap_or_default())
    }

    async fn has(&self, folder: &RepoPath, name: &str) -> Result<bool> {
        Ok(!matches!(self.snapshot.read(&file_in(folder, name)).await?, Content::Missing))
    }
}

/// Whether a file lies in `start`, and is neither a sample nor installed.
fn counts(file: &RepoPath, start: &RepoPath) -> bool {
    let is_aside =
        |name: &str| DEPENDENCY_FOLDERS.contains(&name) || SAMPLE_FOLDERS.contains(&name);
    file.below(start).is_some_and(|rest| !rest.split('/').any(is_aside))
}

/// The folder itself, and then those above it.
pub(super) fn upwards(folder: &RepoPath) -> Vec<RepoPath> {
    std::iter::once(folder.clone()).chain(folders_above(folder)).collect()
}

fn unsupported(manifest: &RepoPath, manager: &str) -> String {
    format!("{manifest} is managed by {manager}, which is not supported.")
}
