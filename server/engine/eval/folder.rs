//! A case as a folder with a `case.toml`, checked in full before anything runs.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use include_dir::Dir;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::case::{CaseChange, CaseTask, EvalCase, FaultLocation, FixTask, KnownFault, ReviewTask};
use super::files::CaseFiles;
use base::path::RepoPath;
use base::store;
use base::text::{Text, clip, one_line};

/// The name of the file that describes a case.
pub const MANIFEST: &str = "case.toml";

/// The folder of one case.
pub enum CaseFolder {
    /// A folder that the user named.
    OnDisk(PathBuf),
    /// A built-in case, compiled into the binary.
    Embedded(&'static Dir<'static>),
}

/// The manifest's `kind`. It is read first and alone, because a tagged enum's errors lose their
/// line numbers.
#[derive(Deserialize)]
struct Header {
    kind: CaseKind,
}

/// Which form a manifest has.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum CaseKind {
    Review,
    Proof,
    Fix,
}

/// The manifest of a review case or a proof case.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReviewManifest {
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    title: String,
    language: String,
    #[serde(default)]
    delete: Vec<RepoPath>,
    #[serde(default)]
    expected: Vec<Expected>,
}

/// A fault in a manifest, located by a quote of its code.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expected {
    path: RepoPath,
    quote: String,
    why: String,
    #[serde(default)]
    also: Vec<Quoted>,
}

/// Another right place for a finding about a fault.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Quoted {
    path: RepoPath,
    quote: String,
}

/// The manifest of a fix case.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FixManifest {
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    title: String,
    language: String,
    problem: String,
    fixed: Vec<String>,
    kept: Vec<String>,
}

impl CaseFolder {
    /// The case's id, which is the folder's name.
    pub fn id(&self) -> String {
        let path = match self {
            Self::OnDisk(path) => path,
            Self::Embedded(folder) => folder.path(),
        };
        path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Reads and checks the case.
    pub fn load(&self) -> Result<EvalCase> {
        let load = || {
            let manifest = self.manifest()?;
            match toml::from_str::<Header>(&manifest).context(MANIFEST)?.kind {
                CaseKind::Review => self.review_case(&manifest, CaseTask::Review),
                CaseKind::Proof => self.review_case(&manifest, CaseTask::Proof),
                CaseKind::Fix => self.fix_case(toml::from_str(&manifest).context(MANIFEST)?),
            }
        };
        load().with_context(|| format!("mend the case `{}`", self.id()))
    }

    fn review_case(&self, manifest: &str, kind: fn(ReviewTask) -> CaseTask) -> Result<EvalCase> {
        let ReviewManifest { title, language, delete, expected, .. } =
            toml::from_str(manifest).context(MANIFEST)?;
        let before = self.files("before")?;
        let changed = self.files("after")?;
        ensure!(
            !changed.is_empty() || !delete.is_empty(),
            "it changes nothing; put the changed files in after/"
        );
        let mut after = before.clone();
        for path in &delete {
            ensure!(after.remove(path), "`delete` names {path}, which is no file in before/");
            ensure!(changed.get(path).is_none(), "`delete` names {path}, which is in after/ too");
        }
        after.overlay(changed);
        let faults = expected.into_iter().map(|Expected { path, quote, why, also }| {
            let also = also.into_iter().map(|other| locate(&after, other.path, &other.quote));
            let place = locate(&after, path, &quote)?;
            let also = also.collect::<Result<_>>()?;
            Ok(KnownFault { place, why, also, in_old_code: false })
        });
        let expected = faults.collect::<Result<_>>()?;
        let task = kind(ReviewTask { change: CaseChange::Files { before, after }, expected });
        Ok(EvalCase { id: self.id(), title, language, task })
    }

    fn fix_case(&self, manifest: FixManifest) -> Result<EvalCase> {
        let FixManifest { title, language, problem, fixed, kept, .. } = manifest;
        ensure!(!problem.trim().is_empty(), "`problem` is empty; say what the fixer is to fix");
        for (key, command) in [("fixed", &fixed), ("kept", &kept)] {
            ensure!(
                command.first().is_some_and(|program| !program.trim().is_empty()),
                "`{key}` names no program; give the command as a list of words"
            );
        }
        let before = self.files("before")?;
        let tests = self.files("tests")?;
        ensure!(!before.is_empty(), "it has no code to fix; put that in before/");
        let task = CaseTask::Fix(FixTask { before, tests, problem, fixed, kept });
        Ok(EvalCase { id: self.id(), title, language, task })
    }

    fn manifest(&self) -> Result<String> {
        let bytes = match self {
            Self::OnDisk(path) => store::read_small(&path.join(MANIFEST))?,
            Self::Embedded(folder) => {
                folder.get_file(folder.path().join(MANIFEST)).map(|file| file.contents().to_vec())
            }
        };
        let bytes = bytes.with_context(|| format!("it has no {MANIFEST}"))?;
        plain_text(&bytes).with_context(|| format!("{MANIFEST} is not text"))
    }

    fn files(&self, part: &str) -> Result<CaseFiles> {
        match self {
            Self::OnDisk(path) => CaseFiles::on_disk(&path.join(part)),
            Self::Embedded(folder) => folder
                .get_dir(folder.path().join(part))
                .map_or_else(|| Ok(CaseFiles::default()), CaseFiles::embedded),
        }
    }
}

/// Finds the lines of a quote, which must occur exactly once in the file.
fn locate(files: &CaseFiles, path: RepoPath, quote: &str) -> Result<FaultLocation> {
    let content = files.get(&path).and_then(plain_text);
    let content = content.with_context(|| format!("{path} is no text file after the change"))?;
    let quote = quote.replace("\r\n", "\n");
    ensure!(!quote.trim().is_empty(), "a quote from {path} is empty");
    let shown = clip(&one_line(&quote), 80).into_owned();
    let Some(start) = content.find(&quote) else {
        bail!("`{shown}` is not in {path} after the change; quote the code exactly");
    };
    ensure!(
        content.rfind(&quote) == Some(start),
        "`{shown}` is in {path} more than once; quote more of the code"
    );
    let lines = Text::new(content).lines_of(&(start..start + quote.len()));
    Ok(FaultLocation { path, line: lines.start + 1, end_line: lines.end })
}

/// Decodes text, without a BOM and with LF for CRLF. `None` if the bytes are not text.
pub fn plain_text(bytes: &[u8]) -> Option<String> {
    Text::decode(bytes).map(|text| text.as_str().replace("\r\n", "\n"))
}
