//! Which cases an evaluation covers.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use include_dir::Dir;

use super::aacr;
use super::case::EvalCase;
use super::folder::{CaseFolder, MANIFEST};
use base::path::Globs;

/// The cases that the user chose. With no folder and no data file, these are the built-in cases.
pub struct CaseSelection {
    /// The folders to read. Each is one case, or a folder of cases.
    pub folders: Vec<PathBuf>,
    /// AACR-Bench's data file, and the folder of clones.
    pub aacr: Option<(PathBuf, PathBuf)>,
    /// Patterns for the ids of the cases to run. Empty means every case.
    pub globs: Vec<String>,
    /// The cases that ship with the program.
    pub built_in: &'static Dir<'static>,
}

impl CaseSelection {
    /// Reads and checks the selected cases. A broken case that is not selected does no harm.
    pub fn load(&self) -> Result<Vec<EvalCase>> {
        let mut folders = Vec::new();
        for folder in &self.folders {
            folders.extend(cases_in(folder)?.into_iter().map(CaseFolder::OnDisk));
        }
        let mut pull_requests = Vec::new();
        match &self.aacr {
            Some((file, clones)) => pull_requests = aacr::load(file, clones)?,
            None if folders.is_empty() => {
                folders.extend(self.built_in.dirs().map(CaseFolder::Embedded));
            }
            None => {}
        }

        let globs = Globs::new(&self.globs).context("mend --case")?;
        let is_selected = |id: &str| self.globs.is_empty() || globs.matches(id);
        let selected = folders.iter().filter(|folder| is_selected(&folder.id()));
        let mut cases = selected.map(CaseFolder::load).collect::<Result<Vec<_>>>()?;
        cases.extend(pull_requests.into_iter().filter(|case| is_selected(&case.id)));

        for glob in &self.globs {
            let alone = Globs::new([glob])?;
            ensure!(
                cases.iter().any(|case| alone.matches(&case.id)),
                "no case matches `{glob}`; --list without --case shows the ids"
            );
        }
        let mut ids = HashSet::new();
        for EvalCase { id, .. } in &cases {
            ensure!(ids.insert(id), "two cases have the id `{id}`; rename one, or leave it out");
        }
        Ok(cases)
    }
}

fn cases_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let found = dunce::canonicalize(folder).ok().filter(|folder| folder.is_dir());
    let folder = found
        .with_context(|| format!("there is no folder {}; check the path", folder.display()))?;
    if folder.join(MANIFEST).exists() {
        return Ok(vec![folder]);
    }
    let mut cases = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
        let entry = entry?;
        if entry.path().is_dir() && !entry.file_name().to_string_lossy().starts_with('.') {
            cases.push(entry.path());
        }
    }
    ensure!(
        cases.iter().any(|case| case.join(MANIFEST).exists()),
        "{} holds no case; name a folder that has a {MANIFEST}, or a folder of such folders",
        folder.display()
    );
    cases.sort();
    Ok(cases)
}
