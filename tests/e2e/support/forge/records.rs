//! What a test sees of a forge.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Gitea,
    Github,
    Gitlab,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Person {
    /// A collaborator with write access, whose token the program has.
    Reviewer,
    /// Another with write access.
    Maintainer,
    /// May only read.
    Visitor,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Post {
    pub id: u64,
    pub kind: PostKind,
    pub author: String,
    pub body: String,
    pub path: Option<String>,
    /// In the new file, when the comment was made.
    pub line: Option<u64>,
    /// Only GitHub has ranges.
    pub start_line: Option<u64>,
    /// Only GitLab asks for it.
    pub old_path: Option<String>,
    pub old_line: Option<u64>,
    /// Shared by a thread's comments. Only on GitLab does the conversation have threads.
    pub thread: Option<String>,
    pub is_resolved: bool,
    /// Of the review that it is part of: `COMMENT`, `APPROVE`, `REQUEST_CHANGES` or `PENDING`.
    pub event: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PostKind {
    /// The body of a review. GitLab has none, so there it is a note that holds a marker and
    /// answers no other.
    Summary,
    Inline,
    #[default]
    Conversation,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Pull {
    pub title: String,
    pub body: String,
    pub branch: String,
    pub base: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issue {
    pub title: String,
    pub body: String,
    pub comments: Vec<String>,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Gitea, Self::Github, Self::Gitlab];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gitea => "gitea",
            Self::Github => "github",
            Self::Gitlab => "gitlab",
        }
    }

    pub fn token_variable(self) -> &'static str {
        match self {
            Self::Gitea => "GITEA_TOKEN",
            Self::Github => "GITHUB_TOKEN",
            Self::Gitlab => "GITLAB_TOKEN",
        }
    }
}

impl Person {
    pub const ALL: [Self; 3] = [Self::Reviewer, Self::Maintainer, Self::Visitor];

    pub fn login(self) -> &'static str {
        match self {
            Self::Reviewer => "reviewer",
            Self::Maintainer => "maintainer",
            Self::Visitor => "visitor",
        }
    }

    pub fn named(login: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|person| person.login() == login)
    }

    pub fn id(self) -> u64 {
        self as u64 + 101
    }

    pub fn can_write(self) -> bool {
        self != Self::Visitor
    }
}
