//! The paths that a review covers: whether they exist, and the folders above them.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use base::path::RepoPath;
use repo::git::Repository;
use repo::{Change, Content};

/// Fails for a path that is nowhere in the reviewed code, since a mistyped one must not look clean.
pub async fn reject_unknown(change: &Change, paths: &[RepoPath]) -> Result<()> {
    let mut changed: Vec<_> = change.skipped.iter().map(|skipped| &skipped.path).collect();
    for file in &change.files {
        changed.extend(std::iter::once(&file.path).chain(&file.renamed_from));
    }
    for path in paths {
        if !changed.iter().any(|file| file.below(path).is_some())
            && matches!(change.new.read(path).await?, Content::Missing)
            && !change.new.files().await?.iter().any(|file| file.below(path).is_some())
        {
            let advice = advice(&change.new.workspace().repository, path).await?;
            bail!("there is no file or folder `{path}` in what is being reviewed; {advice}");
        }
    }
    Ok(())
}

/// What to do about an unknown path, which may have been meant as a revision or a pull request.
async fn advice(repository: &Repository, path: &RepoPath) -> Result<String> {
    // It was typed in some folder of the repository, which has been put in front of it.
    let endings = std::iter::successors(Some(path.as_str()), |rest| Some(rest.split_once('/')?.1));
    let is_revision = async |name: &str| repository.commit(name).await.is_ok();
    for typed in endings {
        if let Some((base, head)) = typed.split_once("...").or_else(|| typed.split_once("..")) {
            let head = if head.is_empty() { "HEAD" } else { head };
            if is_revision(base).await && is_revision(head).await {
                return Ok(format!("for those commits, use `--against {base} --head {head}`"));
            }
        } else if is_revision(typed).await {
            return Ok(format!(
                "for the commits since that revision use `--against {typed}`, with uncommitted \
                 work `--branch={typed}`, or for that one commit `--commit {typed}`"
            ));
        }
    }
    Ok(match path.file_name().trim_start_matches(['#', '!']).parse::<u64>() {
        Ok(number) => format!("for a pull request, use `--pr {number}`"),
        Err(_) => "check the path".to_owned(),
    })
}

/// The root, and every folder that has one of these files in it or below it.
pub fn folders_above<'a>(files: impl IntoIterator<Item = &'a RepoPath>) -> BTreeSet<RepoPath> {
    let above = |file: &RepoPath| std::iter::successors(file.parent(), RepoPath::parent);
    files.into_iter().flat_map(above).chain([RepoPath::default()]).collect()
}
