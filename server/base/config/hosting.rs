//! The settings that say where pull requests and issues are.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The `[forge]` table.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
pub struct ForgeSettings {
    /// `github`, `gitlab` or `gitea`, where the remote does not tell.
    pub kind: Option<ForgeKind>,
    /// The base of its API, such as `https://git.example.com/api/v1`.
    pub url: Option<String>,
    /// The repository there, as `owner/name`.
    pub repo: Option<String>,
    /// Whether `review --comment` resolves the threads of findings that are fixed.
    pub resolve_threads: bool,
}

/// The `[redmine]` table.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
pub struct RedmineSettings {
    /// A Redmine site, to keep issues there and not on the forge.
    pub url: Option<String>,
    /// The project's identifier on it.
    pub project: Option<String>,
}

/// The software that hosts a repository's pull requests.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[schemars(description = "")]
pub enum ForgeKind {
    Github,
    Gitlab,
    Gitea,
}

impl ForgeKind {
    /// Every kind of forge.
    pub const ALL: [Self; 3] = [Self::Github, Self::Gitlab, Self::Gitea];

    /// The product's name, as its makers spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Github => "GitHub",
            Self::Gitlab => "GitLab",
            Self::Gitea => "Gitea",
        }
    }

    /// The environment variable that holds the token for this forge.
    pub fn token_variable(self) -> &'static str {
        match self {
            Self::Github => "GITHUB_TOKEN",
            Self::Gitlab => "GITLAB_TOKEN",
            Self::Gitea => "GITEA_TOKEN",
        }
    }
}

impl TryFrom<String> for ForgeKind {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let known =
            Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name.trim()));
        known.ok_or_else(|| format!("`{name}` is not github, gitlab or gitea"))
    }
}
