//! What trusting a repository would allow.

use std::path::Path;

use anyhow::Result;

use super::{JobConfig, Session};
use base::config::Overrides;
use base::config::trust::{self, PrivilegedSettings};
use base::path::RepoPath;
use exec::SandboxLevel;
use repo::Revision;
use toolchains::linters::{self, DetectedAnalyzer};
use toolchains::webapp::Application;
use toolchains::{ProjectTool, formatters, test_runners};

/// What trusting a repository would allow. A person is shown it, and their yes grants nothing else.
pub struct TrustOffer {
    settings: Vec<PrivilegedSettings>,
    /// The analyzers, with whether each is trusted already.
    analyzers: Vec<(DetectedAnalyzer, bool)>,
    /// The test runners and formatters, with whether each is trusted already.
    tools: Vec<(ProjectTool, bool)>,
    /// The kinds of tool of which the project has none that is known.
    not_found: Vec<&'static str>,
    application: Option<(Application, bool)>,
    /// The sandbox that all of these would run in.
    level: SandboxLevel,
}

impl Session {
    /// Finds the settings and programs of this repository that need trust.
    pub async fn trust_offer(&self) -> Result<TrustOffer> {
        // The settings that wait for trust may name analyzers of their own.
        let trusting = Overrides { trust_repo: true, ..self.overrides.lock().clone() };
        let job_config = self.job_config_with(Revision::WorkingTree, &trusting).await?;
        let [runners, formatters] = self.runners_and_formatters(&job_config).await?;
        let mut application = Application::find(self.root(), &job_config.config.settings.app)
            .map(|found| (found, false));
        if let Some((application, is_trusted)) = &mut application {
            *is_trusted = self.approvals.is_trusted(&application.identity())?;
        }
        let analyzers = self.analyzers_of(&job_config).await?;
        let settings = self.job_config().await?.config.privileged;
        let level = SandboxLevel::find(&job_config.config.settings.exec).await;
        let kinds = [
            ("test runner", runners.is_empty()),
            ("formatter", formatters.is_empty()),
            ("analyzer", analyzers.is_empty()),
        ];
        let not_found = kinds.into_iter().filter(|(_, is_none)| *is_none).map(|(kind, _)| kind);
        let mut tools: Vec<_> = runners.into_iter().chain(formatters).collect();
        if job_config.config.settings.review.prove {
            for scripts in test_runners::plain_scripts() {
                let is_trusted = self.approvals.is_trusted(&scripts.identity)?;
                tools.push((scripts, is_trusted));
            }
        }
        Ok(TrustOffer {
            settings,
            analyzers,
            tools,
            not_found: not_found.collect(),
            application,
            level,
        })
    }

    /// The project's test runners and its formatters, and whether each may run unasked.
    pub async fn runners_and_formatters(
        &self,
        job_config: &JobConfig,
    ) -> Result<[Vec<(ProjectTool, bool)>; 2]> {
        let snapshot = self.snapshot(&job_config.workspace, Revision::WorkingTree);
        let configured = &job_config.config.settings.tests.command;
        let with_trust = |tools: Vec<ProjectTool>| -> Result<Vec<_>> {
            let trusted = |tool: ProjectTool| {
                self.approvals.is_trusted(&tool.identity).map(|is_trusted| (tool, is_trusted))
            };
            tools.into_iter().map(trusted).collect()
        };
        let runners = with_trust(test_runners::in_use(&snapshot, configured).await?)?;
        Ok([runners, with_trust(formatters::in_use(&snapshot).await?)?])
    }

    /// The analyzers that the project uses, and whether each may run unasked.
    pub async fn analyzers(&self) -> Result<Vec<(DetectedAnalyzer, bool)>> {
        self.analyzers_of(&self.job_config().await?).await
    }

    /// Whether trust would let more analyzers run on this file. It starts no process.
    pub fn analyzer_awaits_trust(&self, path: &RepoPath) -> bool {
        let in_use = linters::built_in_for(path, |marker| self.current_text(marker).ok()?);
        let is_untrusted = |identity: &String| {
            self.approvals.is_trusted(identity).is_ok_and(|is_trusted| !is_trusted)
        };
        in_use.iter().chain(&self.approvals.asked_about()).any(is_untrusted)
    }

    async fn analyzers_of(&self, job_config: &JobConfig) -> Result<Vec<(DetectedAnalyzer, bool)>> {
        let snapshot = self.snapshot(&job_config.workspace, Revision::WorkingTree);
        let found =
            linters::detect(&snapshot, &job_config.config.settings.analyzers.custom).await?;
        let with_trust = |analyzer: DetectedAnalyzer| {
            let is_trusted = self.approvals.is_trusted(&analyzer.identity)?;
            Ok((analyzer, is_trusted))
        };
        found.into_iter().map(with_trust).collect()
    }
}

impl TrustOffer {
    /// Whether there is nothing to trust.
    pub fn is_empty(&self) -> bool {
        self.settings.is_empty()
            && self.analyzers.is_empty()
            && self.tools.is_empty()
            && self.application.is_none()
    }

    /// The same offer, without what is trusted already.
    pub fn without_trusted(mut self) -> Self {
        self.settings.retain(|layer| !layer.trusted);
        self.analyzers.retain(|(_, is_trusted)| !is_trusted);
        self.tools.retain(|(_, is_trusted)| !is_trusted);
        self.not_found.clear();
        self.application.take_if(|(_, is_trusted)| *is_trusted);
        self
    }

    /// The offer as text for a person.
    pub fn listing(&self) -> String {
        let mut lines: Vec<_> = self.settings.iter().map(PrivilegedSettings::listing).collect();
        if !self.analyzers.is_empty() {
            lines
                .push("Analyzers, which run the repository's code as it is at each review:".into());
        }
        lines.extend(self.analyzers.iter().map(|(analyzer, _)| {
            let state = if analyzer.is_installed { "" } else { ", once it is installed" };
            format!("  {}, in {}{state}: {}", analyzer.name, analyzer.places(), analyzer.command)
        }));
        if !self.tools.is_empty() {
            lines.push(
                "Test runners and formatters, which run the repository's code and an agent's edits to it:".into(),
            );
        }
        lines.extend(self.tools.iter().map(|(tool, _)| format!("  {}", tool.description())));
        if !self.not_found.is_empty() {
            lines.push(format!("Not found: any known {}.", self.not_found.join(" or ")));
        }
        lines.extend(self.application.iter().map(|(application, _)| {
            let name = application.name();
            format!("The {name} application, which is started as it is at each review, to list its models and routes.")
        }));
        let runs_code =
            !self.analyzers.is_empty() || !self.tools.is_empty() || self.application.is_some();
        if runs_code && !self.level.is_enforced() {
            lines.extend(self.level.warnings());
        }
        lines.join("\n")
    }

    /// Stores that everything in the offer is trusted in the repository at `root`.
    pub fn grant(&self, root: &Path) -> Result<()> {
        let programs = self.analyzers.iter().map(|(analyzer, _)| analyzer.identity.clone());
        let tools = self.tools.iter().map(|(tool, _)| tool.identity.clone());
        let application = self.application.iter().map(|(application, _)| application.identity());
        trust::grant(root, &self.settings, programs.chain(tools).chain(application))
    }
}
