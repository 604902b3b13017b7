//! The files that a rule applies to.

use anyhow::Result;

use super::discovery::RuleFormat;
use super::front_matter::FrontMatter;
use base::outcome::describe;
use base::path::{Globs, RepoPath};

/// Where a rule applies.
#[derive(Clone)]
pub enum RuleScope {
    /// To everything below a folder.
    Folder(RepoPath),
    /// To the files below a folder that match.
    Matching {
        /// The folder. The globs may start there or at the root.
        folder: RepoPath,
        /// The compiled globs.
        globs: Globs,
        /// The globs as they were written.
        written: Vec<String>,
    },
    /// To no file, for this reason.
    Nowhere(&'static str),
}

impl RuleScope {
    /// The files below `folder` that match, or all of them if there are no globs.
    pub fn new(folder: RepoPath, written: Vec<String>) -> Result<Self> {
        let globs = Globs::with_negations(&written)?;
        Ok(if globs.is_empty() {
            Self::Folder(folder)
        } else {
            Self::Matching { folder, globs, written }
        })
    }

    /// The scope that a rule file's front matter gives it, and the fault of each glob that had to be
    /// left out.
    pub fn of_file(
        format: RuleFormat,
        folder: RepoPath,
        front_matter: &FrontMatter,
    ) -> Result<(Self, Vec<String>)> {
        let nowhere = |reason| Ok((Self::Nowhere(reason), Vec::new()));
        let mut written = match format {
            RuleFormat::Review | RuleFormat::Guide => Vec::new(),
            RuleFormat::Claude => front_matter.list("paths"),
            RuleFormat::Copilot if front_matter.has("excludeAgent", "code-review") => {
                return nowhere("its `excludeAgent` keeps it from reviews");
            }
            RuleFormat::Copilot => match front_matter.list("applyTo") {
                globs if globs.is_empty() => return nowhere("it has no `applyTo`"),
                globs => globs,
            },
            RuleFormat::Cursor if front_matter.has("alwaysApply", "true") => Vec::new(),
            RuleFormat::Cursor => match front_matter.list("globs") {
                globs if globs.is_empty() => {
                    return nowhere("it has neither `globs` nor `alwaysApply: true`");
                }
                globs => globs,
            },
        };
        let mut faults = Vec::new();
        written.retain(|glob| {
            Globs::with_negations([glob]).map_err(|error| faults.push(describe(&error))).is_ok()
        });
        if written.is_empty() && !faults.is_empty() {
            return Ok((Self::Nowhere("none of its globs is valid"), faults));
        }
        Ok((Self::new(folder, written)?, faults))
    }

    /// Whether the rule applies to a file. For the root, whether it applies to every file.
    pub fn covers(&self, file: &RepoPath) -> bool {
        match self {
            Self::Folder(folder) => file.below(folder).is_some(),
            Self::Matching { folder, globs, .. } => file.below(folder).is_some_and(|rest| {
                let last_match = globs.last_match(rest).or_else(|| globs.last_match(file.as_str()));
                last_match == Some(true)
            }),
            Self::Nowhere(_) => false,
        }
    }

    /// The files in words, such as `*.ts in web/`.
    pub fn description(&self) -> String {
        let (files, folder) = match self {
            Self::Folder(folder) => ("all files".to_owned(), folder),
            Self::Matching { folder, written, .. } => (written.join(", "), folder),
            Self::Nowhere(reason) => return format!("no file, since {reason}"),
        };
        if folder.as_str().is_empty() { files } else { format!("{files} in {folder}/") }
    }
}
