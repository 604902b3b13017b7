//! Commits that are made in an index of our own, so that the user's index and files play no part.

use anyhow::Result;
use tempfile::TempDir;

use super::{Repository, TIME_LIMIT, failure, succeeded, trimmed};
use base::path::RepoPath;
use base::process;

/// For a machine on which nobody has told git who they are, as in CI.
const OWN_IDENTITY: [&str; 4] =
    ["-c", "user.name=secondlook", "-c", "user.email=secondlook@noreply.invalid"];

pub struct PrivateIndex<'a> {
    repository: &'a Repository,
    folder: TempDir,
}

/// `bytes` is `None` for a file that is to go.
pub struct StoredFile {
    pub path: RepoPath,
    pub bytes: Option<Vec<u8>>,
    pub is_executable: bool,
    /// The bytes are as on disk, so git converts their line endings.
    pub is_raw: bool,
}

impl Repository {
    pub async fn index_of(&self, tree: &str) -> Result<PrivateIndex<'_>> {
        let index = PrivateIndex { repository: self, folder: tempfile::tempdir()? };
        index.run(&["read-tree", tree], b"").await?;
        Ok(index)
    }

    /// As the user, and signed if theirs are. It moves no ref.
    pub async fn commit_tree(&self, tree: &str, parent: &str, message: &str) -> Result<String> {
        let who = ["-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"];
        let mut arguments = vec!["commit-tree", tree, "-p", parent];
        if self.line_if_any(&who).await?.is_none() {
            arguments.splice(0..0, OWN_IDENTITY);
        } else if self.line_if_any(&["config", "--bool", "commit.gpgSign"]).await?.as_deref()
            == Some("true")
        {
            arguments.push("-S");
        }
        let output = self.attempt(&arguments, format!("{}\n", message.trim()).as_bytes()).await?;
        Ok(trimmed(&succeeded(output, &["commit-tree"])?))
    }

    /// The tree of `onto` with what `commit` did to its parent.
    pub async fn replay(&self, commit: &str, onto: &str) -> Result<String> {
        let base = format!("--merge-base={commit}^");
        let arguments =
            ["merge-tree", "--write-tree", "--name-only", "--no-messages", &base, onto, commit];
        let output = self.attempt(&arguments, b"").await?;
        if output.status.code() == Some(1) {
            let listing = trimmed(&output.stdout);
            let files = listing.lines().skip(1).collect::<Vec<_>>().join(", ");
            return Err(failure(format!("the branch has other changes to {files}")).into());
        }
        Ok(trimmed(&succeeded(output, &arguments)?))
    }

    pub async fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool> {
        Ok(self.line_if_any(&["merge-base", "--is-ancestor", commit, of]).await?.is_some())
    }

    /// Those of `commit`'s history that neither `known` nor any remote is known to have, but merges.
    pub async fn unpushed(&self, commit: &str, known: &str) -> Result<Vec<String>> {
        let listing = self
            .line(&["rev-list", "--no-merges", commit, "--not", known, "--remotes", "--"])
            .await?;
        Ok(listing.lines().map(str::to_owned).collect())
    }
}

impl PrivateIndex<'_> {
    pub async fn put(&self, files: &[StoredFile]) -> Result<()> {
        let (mut gone, mut entries) = (Vec::new(), String::new());
        for StoredFile { path, bytes, is_executable, is_raw } in files {
            let Some(bytes) = bytes else {
                gone.push(path.clone());
                continue;
            };
            let form = if *is_raw { format!("--path={path}") } else { "--no-filters".to_owned() };
            let id = self.run(&["hash-object", "-w", &form, "--stdin"], bytes).await?;
            entries +=
                &format!("{} {id}\t{path}\0", if *is_executable { 100_755 } else { 100_644 });
        }
        self.remove(&gone).await?;
        self.run(&["update-index", "-z", "--index-info"], entries.as_bytes()).await.map(drop)
    }

    pub async fn remove(&self, paths: &[RepoPath]) -> Result<()> {
        self.run(&["update-index", "--force-remove", "-z", "--stdin"], &listed(paths))
            .await
            .map(drop)
    }

    /// Takes these files from the disk, as `git add` would.
    pub async fn add(&self, paths: &[RepoPath]) -> Result<()> {
        self.run(
            &["update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
            &listed(paths),
        )
        .await
        .map(drop)
    }

    pub async fn tree(&self) -> Result<String> {
        self.run(&["write-tree"], b"").await
    }

    pub(super) async fn run(&self, arguments: &[&str], input: &[u8]) -> Result<String> {
        // A split index would leave its shared half in the repository.
        let mut command = self.repository.command(&["-c", "core.splitIndex=false"]);
        command.args(arguments).env("GIT_INDEX_FILE", self.folder.path().join("index"));
        Ok(trimmed(&succeeded(process::output(command, input, TIME_LIMIT).await?, arguments)?))
    }
}

pub(super) fn listed<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.as_str().bytes().chain([0])).collect()
}
