//! AACR-Bench's data file, in which each pull request is a review case.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::case::{
    CaseChange, CasePullRequest, CaseTask, EvalCase, FaultLocation, KnownFault, ReviewTask,
};
use super::folder::plain_text;
use base::path::RepoPath;

/// One pull request in the data file.
#[derive(Deserialize)]
struct Sample {
    #[serde(rename = "githubPrUrl")]
    url: String,
    project_main_language: String,
    source_commit: String,
    target_commit: String,
    comments: Vec<SampleComment>,
}

/// A review comment on a pull request, which counts as a fault to find.
#[derive(Deserialize)]
struct SampleComment {
    note: String,
    path: RepoPath,
    side: String,
    from_line: usize,
    to_line: usize,
}

/// Reads the data file as review cases, whose repositories are to be found in `clones`.
pub fn load(file: &Path, clones: &Path) -> Result<Vec<EvalCase>> {
    let read = || {
        let text = plain_text(&std::fs::read(file)?).context("it is not text")?;
        let samples: Vec<Sample> = serde_json::from_str(&text)?;
        ensure!(!samples.is_empty(), "it lists no pull request");
        samples.into_iter().map(|sample| sample.into_case(clones)).collect()
    };
    read().with_context(|| {
        format!("cannot use {}; --aacr takes AACR-Bench's positive_samples.json", file.display())
    })
}

impl Sample {
    fn into_case(self, clones: &Path) -> Result<EvalCase> {
        let Self { url, project_main_language, source_commit, target_commit, comments } = self;
        let parts: Vec<_> = url.trim().trim_end_matches('/').split('/').collect();
        // Both names become parts of a path.
        let is_name = |name: &str| {
            !matches!(name, "" | "." | "..")
                && name
                    .chars()
                    .all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character))
        };
        let (owner, name, number) = match parts[..] {
            [.., owner, name, "pull", number] if is_name(owner) && is_name(name) => {
                (owner.to_owned(), name.to_owned(), number)
            }
            _ => bail!("`{url}` is not the address of a pull request"),
        };
        for commit in [&source_commit, &target_commit] {
            let is_id = !commit.is_empty() && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
            ensure!(is_id, "`{commit}` in {url} is not a commit id");
        }
        let id = format!("{owner}/{name}/{number}");
        let clones = clones.to_owned();
        let change = CaseChange::PullRequest(CasePullRequest {
            owner,
            name,
            source_commit,
            target_commit,
            clones,
        });
        let expected = comments.into_iter().map(SampleComment::into_fault).collect();
        let task = CaseTask::Review(ReviewTask { change, expected });
        Ok(EvalCase { id, title: url, language: project_main_language.to_lowercase(), task })
    }
}

impl SampleComment {
    fn into_fault(self) -> KnownFault {
        let Self { note, path, side, from_line, to_line } = self;
        // The published data has a range that runs backwards.
        let place =
            FaultLocation { path, line: from_line.min(to_line), end_line: from_line.max(to_line) };
        let in_old_code = side.eq_ignore_ascii_case("left");
        KnownFault { place, why: note.trim().to_owned(), also: Vec::new(), in_old_code }
    }
}
