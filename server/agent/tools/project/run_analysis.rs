//! The `run_analysis` tool, which runs the project's linters and type checkers.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::finding::{self, Finding};
use base::outcome::describe;
use base::path::RepoPath;
use base::policy::{Access, Effect};
use base::text::count;
use exec::Task;
use toolchains::linters::{self, AnalyzerRun};

const FINDINGS_SHOWN: usize = 200;

/// The arguments of a call to `run_analysis`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunAnalysis {
    /// A file or folder; by default, the changed files.
    path: Option<String>,
    /// PHPStan's level, in place of the project's.
    #[schemars(range(max = 10))]
    level: Option<u8>,
}

/// What the analyzers found in the chosen files.
#[derive(Serialize)]
struct RunAnalysisResult {
    /// The names of those that finished.
    analyzers: Vec<String>,
    /// The first [`FINDINGS_SHOWN`], as [`Finding::to_json`] gives them.
    findings: Vec<Value>,
    total: usize,
    truncated: bool,
    warnings: Vec<String>,
}

#[async_trait]
impl Tool for RunAnalysis {
    const NAME: &'static str = "run_analysis";
    const DESCRIPTION: &'static str = "Runs the project's linters and type checkers, and gives all that they find in these files.";
    const EFFECT: Effect = Effect::Runs;
    const FOR_CLIENTS: &'static [&'static str] = &["level"];

    fn can_work(environment: &ToolEnvironment) -> bool {
        environment.runner.runs_commands()
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        let runs =
            plan(context, &super::chosen_files(context, self.path.as_deref()).await?).await?;
        let tasks = runs
            .iter()
            .filter(|run| run.is_installed())
            .flat_map(|run| self.tasks(context, run, Path::new("CACHE")));
        Ok(Task::joint_access(tasks).into_iter().collect())
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let files = super::chosen_files(context, self.path.as_deref()).await?;
        let environment = context.environment()?;
        let mut findings = Vec::new();
        let mut ran = Vec::new();
        let mut notes = Vec::new();
        for run in plan(context, &files).await? {
            if !run.is_installed() {
                notes.push(format!("{} is not installed.", run.name()));
                continue;
            }
            for task in self.tasks(context, &run, environment.runner.temp_folder()) {
                let finished = environment.run(&context.snapshot, &task).await?;
                match run.findings(&context.snapshot, &finished, |path| files.contains(path)).await
                {
                    Ok(found) => {
                        findings.extend(found);
                        ran.push(run.name().to_owned());
                    }
                    Err(error) => {
                        notes.push(format!("{} did not finish: {}", run.name(), describe(&error)));
                    }
                }
            }
        }
        ran.dedup();
        finding::identify(&mut findings);
        finding::sort(&mut findings);
        let total = findings.len();
        findings.truncate(FINDINGS_SHOWN);
        let heading = if ran.is_empty() {
            "No analyzer ran on these files.".to_owned()
        } else {
            format!("{}: {}.", ran.join(", "), count(total, "finding"))
        };
        let overview = [vec![heading.clone()], notes.clone()].concat().join(" ");
        let rows = findings
            .iter()
            .map(|finding| format!("{}: {}", finding.site.location(), finding.title));
        let text: Vec<_> = [heading].into_iter().chain(notes.clone()).chain(rows).collect();
        let result = RunAnalysisResult {
            analyzers: ran,
            findings: findings.iter().map(Finding::to_json).collect(),
            total,
            truncated: total > FINDINGS_SHOWN,
            warnings: notes,
        };
        Ok(ToolOutput {
            findings: Some(findings),
            summary: Some(overview),
            ..ToolOutput::new(text.join("\n"), json!(result))
        })
    }
}

impl RunAnalysis {
    fn tasks(&self, context: &ToolContext, run: &AnalyzerRun, scratch: &Path) -> Vec<Task> {
        let mut tasks = run.tasks(
            scratch,
            Duration::from_secs(context.snapshot.workspace().limits.analyzer_seconds),
        );
        let level =
            self.level.filter(|_| run.name() == "phpstan").map(|level| format!("--level={level}"));
        for task in &mut tasks {
            task.words.extend(level.clone());
        }
        tasks
    }
}

async fn plan(context: &ToolContext, files: &[RepoPath]) -> Result<Vec<AnalyzerRun>> {
    let custom = &context.environment()?.settings.analyzers.custom;
    let mut runs = linters::plan(&context.snapshot, custom, files).await?;
    // What they find lies outside these files.
    runs.retain(|run| !run.is_dependant());
    Ok(runs)
}
