//! What a test sees of a forge.

/// A forge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The real Gitea.
    Gitea,
    /// A stand-in that is held to GitHub's OpenAPI description.
    Github,
    /// A stand-in for GitLab.
    Gitlab,
}

/// An account on the forge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Person {
    /// A collaborator with write access, whose token the program has.
    Reviewer,
    /// Another with write access.
    Maintainer,
    /// May only read.
    Visitor,
}

/// A comment or a review's summary.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Post {
    /// The forge's id for it.
    pub id: u64,
    /// Where it shows.
    pub kind: PostKind,
    /// Its author's login.
    pub author: String,
    /// Its Markdown.
    pub body: String,
    /// The file that an inline comment is on.
    pub path: Option<String>,
    /// The line that it is on. In the new file, when the comment was made.
    pub line: Option<u64>,
    /// The first line of its range. Only GitHub has ranges.
    pub start_line: Option<u64>,
    /// The file's name before the change. Only GitLab asks for it.
    pub old_path: Option<String>,
    /// The line in the old file.
    pub old_line: Option<u64>,
    /// The id of its thread.
    /// Shared by a thread's comments. Only on GitLab does the conversation have threads.
    pub thread: Option<String>,
    /// Whether its thread is resolved.
    pub is_resolved: bool,
    /// Of the review that it is part of: `COMMENT`, `APPROVE`, `REQUEST_CHANGES` or `PENDING`.
    pub event: Option<String>,
}

/// Where a post shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PostKind {
    /// The body of a review. GitLab has none, so there it is a note that holds a marker and
    /// answers no other.
    Summary,
    /// A comment on a line.
    Inline,
    /// A comment on the whole pull request.
    #[default]
    Conversation,
}

/// A pull request.
#[derive(Debug, PartialEq, Eq)]
pub struct Pull {
    /// Its title.
    pub title: String,
    /// Its description.
    pub body: String,
    /// The branch that it would merge.
    pub branch: String,
    /// The branch that it would merge into.
    pub base: String,
}

/// An issue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issue {
    /// Its title.
    pub title: String,
    /// Its description.
    pub body: String,
    /// The text of each comment, oldest first.
    pub comments: Vec<String>,
}

impl Kind {
    /// Every forge.
    pub const ALL: [Self; 3] = [Self::Gitea, Self::Github, Self::Gitlab];

    /// Its value for `SECONDLOOK_FORGE`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gitea => "gitea",
            Self::Github => "github",
            Self::Gitlab => "gitlab",
        }
    }

    /// The variable that holds its token.
    pub fn token_variable(self) -> &'static str {
        match self {
            Self::Gitea => "GITEA_TOKEN",
            Self::Github => "GITHUB_TOKEN",
            Self::Gitlab => "GITLAB_TOKEN",
        }
    }
}

impl Person {
    /// Everyone with an account.
    pub const ALL: [Self; 3] = [Self::Reviewer, Self::Maintainer, Self::Visitor];

    /// The account's name.
    pub fn login(self) -> &'static str {
        match self {
            Self::Reviewer => "reviewer",
            Self::Maintainer => "maintainer",
            Self::Visitor => "visitor",
        }
    }

    /// The person with this login.
    pub fn named(login: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|person| person.login() == login)
    }

    /// The account's number on a stand-in.
    pub fn id(self) -> u64 {
        self as u64 + 101
    }

    /// Whether the person may push to the repository.
    pub fn can_write(self) -> bool {
        self != Self::Visitor
    }
}
