//! Which analyzers a project uses, and where. It reads files and runs nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::invocation::Run;
use super::table::{self, Analyzer, BUILT_IN, FILES};
use super::targets::{Manifests, Target, folders_above, joined};
use crate::base::config::CustomAnalyzer;
use crate::base::path::RepoPath;
use crate::base::text::Text;
use crate::workspace::{Content, Snapshot};

/// Where package managers put a project's own programs.
const PROGRAM_FOLDERS: [&str; 5] =
    ["node_modules/.bin", "vendor/bin", ".venv/bin", "venv/bin", ".venv/Scripts"];
const PLACES_SHOWN: usize = 3;

/// An analyzer that some part of the project uses.
pub struct InUse {
    pub name: String,
    pub identity: String,
    /// With placeholders for what differs from run to run.
    pub command: String,
    pub is_installed: bool,
    folders: BTreeSet<RepoPath>,
}

/// The runs that a change to these files calls for, grouped by analyzer.
pub async fn plan(
    snapshot: &Snapshot,
    custom: &[CustomAnalyzer],
    changed: &[RepoPath],
) -> Result<Vec<Run>> {
    let (snapshot, mut runs) = (snapshot.clone(), Vec::new());
    let workspace = snapshot.workspace();
    for analyzer in table::with_custom(custom)? {
        let source = analyzer.source();
        let is_wanted = |path: &&RepoPath| {
            analyzer.files.matches(path.as_str()) && workspace.switches.allows(&source, path)
        };
        let files: Vec<_> = changed.iter().filter(is_wanted).collect();
        let targets = targets(&snapshot, &analyzer, &files).await?;
        let analyzer = Arc::new(analyzer);
        for target in targets {
            let program = find_program(&snapshot, &target.folder, &analyzer.command[0]).await?;
            runs.push(Run { analyzer: Arc::clone(&analyzer), target, program });
        }
    }
    Ok(runs)
}

/// Every analyzer that a change to any file could call for.
pub async fn survey(snapshot: &Snapshot, custom: &[CustomAnalyzer]) -> Result<Vec<InUse>> {
    let runs = plan(snapshot, custom, &snapshot.files().await?).await?;
    let found = runs.chunk_by(|a, b| a.name() == b.name()).map(|runs| InUse {
        name: runs[0].name().to_owned(),
        identity: runs[0].identity().to_owned(),
        command: runs.iter().find(|run| run.is_installed()).unwrap_or(&runs[0]).template(),
        is_installed: runs.iter().any(Run::is_installed),
        folders: runs.iter().map(|run| run.target.folder.clone()).collect(),
    });
    Ok(found.collect())
}

/// The identities of the built-in analyzers that are set up for this file.
pub fn built_in_for(path: &RepoPath, read: impl Fn(&RepoPath) -> Option<Arc<Text>>) -> Vec<String> {
    let of_its_kind = BUILT_IN.iter().filter(|analyzer| analyzer.files.matches(path.as_str()));
    let in_use = of_its_kind.filter(|analyzer| nearest_marker(analyzer, path, &read).is_some());
    in_use.map(|analyzer| analyzer.identity.clone()).collect()
}

impl InUse {
    pub fn places(&self) -> String {
        let shown = self.folders.iter().take(PLACES_SHOWN).map(|folder| match folder.as_str() {
            "" => "the root".to_owned(),
            folder => crate::exec::command_line([folder]),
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
) -> Result<Vec<Target>> {
    let folders: BTreeSet<_> = files.iter().flat_map(|file| folders_above(file)).collect();
    let names = || analyzer.markers.iter().map(|(name, _)| name);
    let candidates =
        folders.iter().flat_map(|folder| names().filter_map(|name| joined(folder, name)));
    let mut manifests = read(snapshot, candidates.collect()).await?;

    let mut nearest = BTreeMap::<RepoPath, Vec<RepoPath>>::new();
    for &file in files {
        let marker = match analyzer.markers {
            [] => Some(RepoPath::default()),
            _ => nearest_marker(analyzer, file, |path| manifests.get(path).cloned()),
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
    let mut targets = BTreeMap::<RepoPath, Target>::new();
    for (config, files) in nearest {
        for target in (analyzer.widen)(&manifests, Target { files, is_whole, ..Target::of(config) })
        {
            let merged = targets.entry(target.config.clone());
            merged
                .and_modify(|known| known.files.extend_from_slice(&target.files))
                .or_insert(target);
        }
    }
    Ok(targets.into_values().filter(|target| target.is_whole || !target.files.is_empty()).collect())
}

fn nearest_marker(
    analyzer: &Analyzer,
    file: &RepoPath,
    read: impl Fn(&RepoPath) -> Option<Arc<Text>>,
) -> Option<RepoPath> {
    let mentions = |text: &Text, word: &str| {
        let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        word.is_empty()
            || code
                .flat_map(|line| line.split(|it: char| !it.is_alphanumeric()))
                .any(|it| it == word)
    };
    folders_above(file).find_map(|folder| {
        analyzer.markers.iter().find_map(|(name, word)| {
            joined(&folder, name)
                .filter(|path| read(path).is_some_and(|text| mentions(&text, word)))
        })
    })
}

async fn read(snapshot: &Snapshot, paths: Vec<RepoPath>) -> Result<Manifests> {
    let contents = snapshot.read_all(&paths).await?;
    let present = paths.into_iter().zip(contents).filter_map(|(path, content)| match content {
        Content::Text(text) => Some((path, text)),
        // The tool follows a link to a shared configuration, although a snapshot does not.
        Content::Symlink => Some((path, Arc::new(Text::new("")))),
        _ => None,
    });
    Ok(present.collect())
}

/// A relative result is a file of the repository, to be run from the checkout.
async fn find_program(
    snapshot: &Snapshot,
    folder: &RepoPath,
    name: &str,
) -> Result<Option<PathBuf>> {
    let root = &snapshot.workspace().repository.root;
    if Path::new(name).components().count() > 1
        && let Ok(path) = RepoPath::new(name)
    {
        let is_there =
            path.under(root).is_file() || !matches!(snapshot.read(&path).await?, Content::Missing);
        return Ok(is_there.then(|| name.into()));
    }
    let folder = folder.under(root);
    let above = folder.ancestors().take_while(|it| it.starts_with(root));
    let mut own = above.flat_map(|it| PROGRAM_FOLDERS.map(|programs| it.join(programs).join(name)));
    let found = own.find_map(|candidate| which::which(candidate).ok());
    Ok(found.or_else(|| which::which_in(name, std::env::var_os("PATH"), root).ok()))
}
