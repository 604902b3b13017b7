//! The package manager's part in an upgrade.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::Upgrade;
use agent::tools;
use base::path::{RepoPath, canonical};
use base::store::digest;
use repo::apply_to_disk;
use toolchains::packages::{
    PackageAction, PackageCommands, PackageManager, PackageRequest, PackageSpec, Project, Version,
};

const OUTPUT_BYTES: usize = 4_000;

impl Upgrade<'_> {
    /// Installs the projects' dependencies as they are.
    pub(super) async fn install(&self, projects: &[Project]) -> Result<()> {
        let installed =
            self.run_for_all(projects, &PackageRequest::to(PackageAction::Install, &[])).await;
        installed.context("cannot install the project as it is")
    }

    /// Installs again after a manifest has changed, which Composer's `install` does not notice.
    pub(super) async fn install_changed(&self, projects: &[Project]) -> Result<()> {
        if projects[0].manager != PackageManager::Composer {
            return self
                .run_for_all(projects, &PackageRequest::to(PackageAction::Install, &[]))
                .await;
        }
        let package = [PackageSpec::parse(&self.package.name)?];
        self.run_for_all(projects, &PackageRequest::to(PackageAction::Update, &package)).await
    }

    /// Raises the package's requirements to `target`, and installs. It edits the manifests itself,
    /// so that they keep their layout and each requirement its style.
    pub(super) async fn raise(&self, projects: &[Project], target: &str) -> Result<()> {
        let snapshot = self.context.snapshot();
        let is_limit = self.package.version.is_some();
        let mut edits = BTreeMap::<_, BTreeMap<_, _>>::new();
        let is_behind = |project: &&Project| {
            let present = self.version_in(std::slice::from_ref(*project));
            !present.is_ok_and(|(_, version)| Some(version) >= Version::parse(target))
        };
        for project in projects.iter().filter(is_behind) {
            for mention in project.mentions_of(&self.package.name)? {
                let is_elsewhere = mention.requirement.starts_with("catalog:");
                ensure!(!is_elsewhere, "its range is in a catalog, which has yet to be edited");
                let raised = mention.raised(project.manager, target, is_limit);
                let range = (mention.range.start, mention.range.end);
                edits.entry(mention.file).or_default().insert(range, raised);
            }
        }
        for (file, edits) in edits {
            let text = snapshot.read(&file).await?.into_text(&file)?.context("it is gone")?;
            let edits = edits.iter().map(|((start, end), raised)| (*start..*end, raised.as_str()));
            snapshot.edit(&file, Arc::new(text.edited(edits))).await?;
        }
        apply_to_disk(&self.context.environment.workspace.repository, &snapshot.pending())?;
        self.install_changed(&self.projects().await?).await
    }

    /// The oldest version of the package that any of the projects has installed, as text and
    /// parsed.
    pub(super) fn version_in(&self, projects: &[Project]) -> Result<(String, Version)> {
        let environment = self.context.environment;
        let name = &self.package.name;
        let mut all = Vec::new();
        for project in projects {
            let installed = project.installed(
                &environment.runner,
                &environment.workspace.repository.root,
                name,
            );
            let text = installed.map(|package| package.version);
            let text =
                text.with_context(|| format!("{} did not install {name}", project.title()))?;
            let version = Version::parse(&text);
            all.push((
                version.with_context(|| format!("{name} is at {text}, which is no release"))?,
                text,
            ));
        }
        all.into_iter().min().map(|(version, text)| (text, version)).context("no project has it")
    }

    /// Runs the package manager in one project, after getting permission.
    pub(super) async fn run(&self, project: &Project, request: &PackageRequest<'_>) -> Result<()> {
        let context = self.context;
        let snapshot = context.snapshot();
        let commands = PackageCommands::new(
            &snapshot,
            &context.environment.runner,
            project,
            self.runs_scripts,
        )
        .await?;
        let steps = commands.steps(request).await?;
        for access in tools::packages::needs(&commands, &steps) {
            context.permit(access).await?;
        }
        if request.action == PackageAction::Install {
            steps.notes.iter().for_each(|note| context.job.warn(note));
        }
        context.show_activity(format!("installing with {}", project.title()));
        for task in &steps.tasks {
            let finished = context.environment.run(&snapshot, task).await?;
            self.tidy(project).await?;
            if finished.exit_code != Some(0) {
                bail!("{} failed:\n{}", project.title(), commands.printed(&finished, OUTPUT_BYTES));
            }
        }
        Ok(())
    }

    async fn run_for_all(&self, projects: &[Project], request: &PackageRequest<'_>) -> Result<()> {
        let mut done = Vec::<RepoPath>::new();
        for mut project in projects.iter().cloned() {
            // One install serves a whole workspace, whose root often has the test runner.
            if matches!(
                project.manager,
                PackageManager::Npm | PackageManager::Pnpm | PackageManager::Cargo
            ) {
                project.folder = project.top.clone();
            }
            if !done.contains(&project.folder) {
                self.run(&project, request).await?;
                done.push(project.folder);
            }
        }
        Ok(())
    }

    /// Keeps what was installed out of the commit, and lets tests import a project that was not
    /// built.
    async fn tidy(&self, project: &Project) -> Result<()> {
        let repository = &self.context.environment.workspace.repository;
        let Some(folder) = project.dependency_folder(&repository.root) else { return Ok(()) };
        let place = folder.under(&repository.root);
        let source = project.folder.under(&repository.root).join("src");
        let is_own = place.is_dir() && canonical(&place) == place;
        let tracked = repository.index_entries(&[folder.as_str()]).await?;
        let mut files = Vec::new();
        if is_own && tracked.is_empty() && folder != project.top {
            files.push((place.join(".gitignore"), "*".to_owned()));
        }
        if let Some(site) = project.site_packages(&repository.root).filter(|_| source.is_dir()) {
            let name = digest([project.folder.as_str()]);
            files.push((
                site.join(format!("source-{}.pth", &name[..8])),
                source.display().to_string(),
            ));
        }
        for (file, line) in files {
            // Only a new file, since an install script could have left a link there.
            if let Ok(mut new) = std::fs::File::create_new(file) {
                writeln!(new, "{line}")?;
            }
        }
        Ok(())
    }
}
