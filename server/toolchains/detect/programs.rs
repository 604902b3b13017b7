//! Where a project's programs are installed.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::markers;
use base::path::RepoPath;
use base::tool_error::{ErrorCode, ToolError};
use repo::{Content, Snapshot};

/// Where package managers put a project's own programs.
const PROGRAM_FOLDERS: [&str; 5] =
    ["node_modules/.bin", "vendor/bin", ".venv/bin", "venv/bin", ".venv/Scripts"];

/// Finds the program `name` for a command that runs in `folder`. The project's own copy comes
/// before PATH. A relative result is a file of the repository.
pub async fn find(snapshot: &Snapshot, folder: &RepoPath, name: &str) -> Result<Option<PathBuf>> {
    let root = &snapshot.workspace().repository.root;
    if Path::new(name).components().count() > 1
        && let Ok(path) = RepoPath::new(name)
    {
        let is_there =
            path.under(root).is_file() || !matches!(snapshot.read(&path).await?, Content::Missing);
        return Ok(is_there.then(|| name.into()));
    }
    let folder = folder.under(root);
    let above = folder.ancestors().take_while(|ancestor| ancestor.starts_with(root));
    let mut own = above
        .flat_map(|ancestor| PROGRAM_FOLDERS.map(|programs| ancestor.join(programs).join(name)));
    let pending = snapshot.pending();
    let found = own.find_map(|candidate| {
        let program = which::which(candidate).ok()?;
        // Where the snapshot deletes or replaces the program, the one on disk is not to be run.
        match RepoPath::within(root, &program)
            .ok()
            .and_then(|path| pending.files().get_key_value(&path))
        {
            Some((path, edit)) => edit.after.is_some().then(|| path.as_str().into()),
            None => Some(program),
        }
    });
    Ok(found.or_else(|| which::which_in(name, std::env::var_os("PATH"), root).ok()))
}

/// The folders of the project's own programs for a command that runs in `folder`, nearest first.
pub fn folders(snapshot: &Snapshot, folder: &RepoPath) -> Vec<RepoPath> {
    let root = &snapshot.workspace().repository.root;
    let above = std::iter::successors(Some(folder.clone()), RepoPath::parent);
    let all = above.flat_map(|above| PROGRAM_FOLDERS.map(|name| markers::joined(&above, name)));
    all.flatten().filter(|programs| programs.under(root).is_dir()).collect()
}

/// Finds a program, as the first word of a command that runs in `folder`. Fails if it is not
/// installed.
pub async fn require(snapshot: &Snapshot, folder: &RepoPath, name: &str) -> Result<String> {
    let absent = || {
        ToolError::new(
            ErrorCode::NotFound,
            format!("{name} is not installed, in the project or on PATH"),
        )
    };
    Ok(first_word(&find(snapshot, folder, name).await?.ok_or_else(absent)?))
}

/// The shortest way to name a program in a command: its file name if PATH leads to it, else its
/// path.
pub fn first_word(program: &Path) -> String {
    let name =
        program.file_name().filter(|name| which::which(name).is_ok_and(|found| found == program));
    name.unwrap_or(program.as_os_str()).to_string_lossy().into_owned()
}
