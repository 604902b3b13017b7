//! Detection that linters, test runners, formatters and frameworks share.
//!
//! `markers` tells from configuration files whether a folder uses a tool, and `programs` finds
//! where that tool is installed. Both only look at files, and start nothing.

pub(crate) mod markers;
pub(crate) mod programs;

use base::path::RepoPath;

const PLACES_SHOWN: usize = 5;

/// A test runner or formatter that a project uses.
pub struct ProjectTool {
    /// Its name.
    pub name: &'static str,
    /// The key under which trust in it is stored.
    pub identity: String,
    /// The folders that use it, and where it is installed.
    pub found_in: Vec<RepoPath>,
    /// The folders that use it, and where it is not installed.
    pub missing_in: Vec<RepoPath>,
}

impl ProjectTool {
    /// Its name, where it is used, and where it is not installed.
    pub fn description(&self) -> String {
        let places = |folders: &[RepoPath]| {
            let mut names: Vec<_> = folders
                .iter()
                .take(PLACES_SHOWN)
                .map(|folder| {
                    if folder.as_str().is_empty() {
                        "the root".to_owned()
                    } else {
                        folder.to_string()
                    }
                })
                .collect();
            let more = folders.len() - names.len();
            names.extend((more > 0).then(|| format!("{more} more")));
            names.join(", ")
        };
        let Self { name, found_in, missing_in, .. } = self;
        match (places(found_in), places(missing_in)) {
            (found, missing) if missing.is_empty() => format!("{name}, in {found}"),
            (found, missing) if found.is_empty() => {
                format!("{name}, in {missing}, is not installed")
            }
            (found, missing) => format!("{name}, in {found}; it is not installed in {missing}"),
        }
    }

    /// Notes in `tools` that `folder` uses the tool `name`.
    pub(crate) fn add(
        tools: &mut Vec<Self>,
        name: &'static str,
        identity: fn(&str) -> String,
        folder: RepoPath,
        is_installed: bool,
    ) {
        let index = tools.iter().position(|tool| tool.name == name).unwrap_or_else(|| {
            let identity = identity(name);
            tools.push(Self { name, identity, found_in: Vec::new(), missing_in: Vec::new() });
            tools.len() - 1
        });
        let Self { found_in, missing_in, .. } = &mut tools[index];
        if is_installed { found_in } else { missing_in }.push(folder);
    }
}
