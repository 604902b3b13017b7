//! Which analyzers a project uses, and where. It reads files and runs nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::invocation::AnalyzerRun;
use super::table::{self, Analyzer, BUILT_IN, FILES};
use super::targets::AnalyzerTarget;
use crate::detect::markers::{self, folders_above, joined, read};
use crate::detect::programs;
use base::config::CustomAnalyzer;
use base::path::RepoPath;
use base::text::Text;
use repo::Snapshot;

const PLACES_SHOWN: usize = 3;

/// An analyzer that some part of the project uses.
pub struct DetectedAnalyzer {
    /// The analyzer's name.
    pub name: String,
    /// The key under which permission to run it is remembered.
    pub identity: String,
    /// Its command line, with placeholders for what differs from run to run.
    pub command: String,
    /// Whether its program was found for at least one folder.
    pub is_installed: bool,
    /// The name of its program, such as `go` for `go-vet`.
    pub program_name: String,
    /// Where its program was found, for the first folder that has it.
    pub program: Option<PathBuf>,
    folders: BTreeSet<RepoPath>,
}

/// Which projects get a run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Those that hold a changed file.
    Owners,
    /// Those, and the projects that use them.
    Dependants,
}

/// The runs that a change to these files calls for, grouped by analyzer.
pub async fn plan(
    snapshot: &Snapshot,
    custom: &[CustomAnalyzer],
    changed: &[RepoPath],
) -> Result<Vec<AnalyzerRun>> {
    let mut runs = Vec::new();
    for analyzer in table::with_custom(custom)? {
        runs.extend(plan_one(snapshot, analyzer, changed, Reach::Dependants).await?);
    }
    Ok(runs)
}

/// The runs of one analyzer that a change to these files calls for.
pub async fn plan_one(
    snapshot: &Snapshot,
    analyzer: Analyzer,
    changed: &[RepoPath],
    reach: Reach,
) -> Result<Vec<AnalyzerRun>> {
    let source = analyzer.source();
    let is_wanted = |path: &&RepoPath| {
        analyzer.files.matches(path.as_str())
            && snapshot.workspace().disabled_checks.allows(&source, path)
    };
    let files: Vec<_> = changed.iter().filter(is_wanted).collect();
    let targets = targets(snapshot, &analyzer, &files, reach).await?;
    let analyzer = Arc::new(analyzer);
    let mut runs = Vec::new();
    for mut target in targets {
        if let Some(option) = analyzer.python_option {
            let python = programs::find(snapshot, &target.folder, "python").await?;
            let own =
                python.filter(|python| python.starts_with(&snapshot.workspace().repository.root));
            target.options.extend(own.map(|python| format!("{option}={}", python.display())));
        }
        let program = programs::find(snapshot, &target.folder, &analyzer.command[0]).await?;
        runs.push(AnalyzerRun { analyzer: Arc::clone(&analyzer), target, program });
    }
    Ok(runs)
}

/// Every analyzer that a change to any file could call for.
pub async fn detect(
    snapshot: &Snapshot,
    custom: &[CustomAnalyzer],
) -> Result<Vec<DetectedAnalyzer>> {
    let files = snapshot.files().await?;
    let mut runs = Vec::new();
    for analyzer in table::with_custom(custom)? {
        runs.extend(plan_one(snapshot, analyzer, &files, Reach::Owners).await?);
    }
    let found = runs.chunk_by(|a, b| a.name() == b.name()).map(|runs| DetectedAnalyzer {
        name: runs[0].name().to_owned(),
        identity: runs[0].identity().to_owned(),
        command: runs.iter().find(|run| run.is_installed()).unwrap_or(&runs[0]).template(),
        is_installed: runs.iter().any(AnalyzerRun::is_installed),
        program_name: runs[0].analyzer.command[0].clone(),
        program: runs.iter().find_map(|run| run.program.clone()),
        folders: runs.iter().map(|run| run.target.folder.clone()).collect(),
    });
    Ok(found.collect())
}

/// The identities of the built-in analyzers that are set up for this file.
pub fn built_in_for(path: &RepoPath, read: impl Fn(&RepoPath) -> Option<Arc<Text>>) -> Vec<String> {
    let folder = path.parent().unwrap_or_default();
    let of_its_kind = BUILT_IN.iter().filter(|analyzer| analyzer.files.matches(path.as_str()));
    let in_use =
        of_its_kind.filter(|analyzer| markers::nearest(analyzer.markers, &folder, &read).is_some());
    in_use.map(|analyzer| analyzer.identity.clone()).collect()
}

impl DetectedAnalyzer {
    /// Why it cannot run, as a phrase for the user. `None` if its program was found.
    pub fn why_missing(&self) -> Option<String> {
        let name = &self.program_name;
        self.program
            .is_none()
            .then(|| format!("`{name}` is not installed, in the project or on PATH"))
    }

    /// The first few folders that use it, as a phrase for the user.
    pub fn places(&self) -> String {
        let shown = self.folders.iter().take(PLACES_SHOWN).map(|folder| match folder.as_str() {
            "" => "the root".to_owned(),
            folder => exec::command_line([folder]),
        });
        let shown = shown.collect::<Vec<_>>().join(", ");
        match self.folders.len().saturating_sub(PLACES_SHOWN) {
            0 => shown,
            more => format!("{shown} and {more} more"),
        }
    }
}

async fn targets(
    snapshot: &Snapshot,
    analyzer: &Analyzer,
    files: &[&RepoPath],
    reach: Reach,
) -> Result<Vec<AnalyzerTarget>> {
    let folders: BTreeSet<_> = files.iter().flat_map(|file| folders_above(file)).collect();
    let names = || analyzer.markers.iter().map(|(name, _)| name);
    let candidates =
        folders.iter().flat_map(|folder| names().filter_map(|name| joined(folder, name)));
    let mut manifests = read(snapshot, candidates.collect()).await?;

    let mut nearest = BTreeMap::<RepoPath, Vec<RepoPath>>::new();
    for &file in files {
        let marker = match analyzer.markers {
            [] => Some(RepoPath::default()),
            _ => markers::nearest(analyzer.markers, &file.parent().unwrap_or_default(), |path| {
                manifests.get(path).cloned()
            }),
        };
        if let Some(marker) = marker {
            nearest.entry(marker).or_default().push(file.clone());
        }
    }
    if !nearest.is_empty() && !analyzer.manifests.is_empty() {
        let mut further = snapshot.files().await?;
        further.retain(|path| analyzer.manifests.matches(path.as_str()));
        manifests.extend(read(snapshot, further).await?);
    }

    let is_whole = !analyzer.command.iter().any(|word| word == FILES);
    let mut targets = BTreeMap::<_, AnalyzerTarget>::new();
    for (config, files) in nearest {
        for target in (analyzer.widen)(
            &manifests,
            AnalyzerTarget {
                files,
                is_whole,
                is_alone: reach == Reach::Owners,
                ..AnalyzerTarget::of(config)
            },
        ) {
            let merged = targets.entry((target.config.clone(), target.arguments.clone()));
            merged
                .and_modify(|known| {
                    known.files.extend_from_slice(&target.files);
                    known.imports.extend(target.imports.iter().cloned());
                    known.unread.extend(target.unread.iter().cloned());
                    known.is_dependant &= target.is_dependant;
                })
                .or_insert(target);
        }
    }
    Ok(targets.into_values().filter(|target| target.is_whole || !target.files.is_empty()).collect())
}
