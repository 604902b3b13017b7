//! Commits that are made in an index of our own, so that the user's index and files play no part.
//!
//! They are pushed by id, so nothing that the user has staged goes along, and a failed push leaves
//! no trace.

use anyhow::Result;
use tempfile::TempDir;

use super::{Repository, TIME_LIMIT, failure, succeeded, trimmed};
use base::path::RepoPath;
use base::process;

/// For a machine on which nobody has told git who they are, as in CI.
const OWN_IDENTITY: [&str; 4] =
    ["-c", "user.name=secondlook", "-c", "user.email=secondlook@noreply.invalid"];

/// A temporary git index, in which a tree is built without touching the user's index.
pub struct PrivateIndex<'a> {
    repository: &'a Repository,
    folder: TempDir,
}

/// A file to write to a [`PrivateIndex`], or to remove from it.
pub struct StoredFile {
    /// The file's name.
    pub path: RepoPath,
    /// Its content. `None` removes the file.
    pub bytes: Option<Vec<u8>>,
    /// Whether it gets the executable mode.
    pub is_executable: bool,
    /// Whether the bytes are as on disk, so that git has to convert their line endings.
    pub is_raw: bool,
}

impl Repository {
    /// Makes a private index that holds the files of a commit or tree.
    pub async fn index_of(&self, tree: &str) -> Result<PrivateIndex<'_>> {
        let index = PrivateIndex { repository: self, folder: tempfile::tempdir()? };
        index.run(&["read-tree", tree], b"").await?;
        Ok(index)
    }

    /// Commits `tree` on top of `parent` and returns the id. The commit is made as the user, and
    /// signed if theirs are. It moves no ref.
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

    /// Applies what `commit` did to its parent to the tree of `onto`, and returns the new tree's
    /// id. Fails on a conflict.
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

    /// Makes a branch at a commit. Fails if there is one of that name.
    pub async fn create_branch(&self, branch: &str, commit: &str) -> Result<()> {
        self.line(&["update-ref", &self.branch_ref(branch).await?, commit, ""]).await.map(drop)
    }

    /// The message of a commit.
    pub async fn message_of(&self, commit: &str) -> Result<String> {
        self.line(&["rev-list", "--max-count=1", "--format=%B", commit, "--"]).await
    }

    /// Whether `commit` is in the history of `of`.
    pub async fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool> {
        Ok(self.line_if_any(&["merge-base", "--is-ancestor", commit, of]).await?.is_some())
    }

    /// The commits in `commit`'s history that neither `known` nor any remote is known to have,
    /// without merges.
    pub async fn unpushed(&self, commit: &str, known: &str) -> Result<Vec<String>> {
        let listing = self
            .line(&["rev-list", "--no-merges", commit, "--not", known, "--remotes", "--"])
            .await?;
        Ok(listing.lines().map(str::to_owned).collect())
    }
}

impl PrivateIndex<'_> {
    /// Writes these files to the index, and removes those that have no content.
    pub async fn put(&self, files: &[StoredFile]) -> Result<()> {
        let mut gone = Vec::new();
        let mut entries = String::new();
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

    /// Takes these paths out of the index.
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

    /// Writes the index as a tree, and returns its id.
    pub async fn tree(&self) -> Result<String> {
        self.run(&["write-tree"], b"").await
    }

    /// Runs git on this index, and returns its trimmed output.
    pub(super) async fn run(&self, arguments: &[&str], input: &[u8]) -> Result<String> {
        // A split index would leave its shared half in the repository.
        let mut command = self.repository.command(&["-c", "core.splitIndex=false"]);
        command.args(arguments).env("GIT_INDEX_FILE", self.folder.path().join("index"));
        Ok(trimmed(&succeeded(process::output(command, input, TIME_LIMIT).await?, arguments)?))
    }
}

/// The paths as input for `-z --stdin`: each ends in a NUL.
pub(super) fn listed<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.as_str().bytes().chain([0])).collect()
}
