//! A repository on a forge: a real Gitea, or a stand-in for GitHub or GitLab. One scenario runs on
//! all three. Git goes over HTTP and needs a token, which the project's own git does not have.

mod bare;
mod gitea;
mod github;
mod gitlab;
mod records;
mod redmine;
mod service;
mod stand_in;
mod state;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use self::gitea::Gitea;
pub use self::records::{Issue, Kind, Person, Post, PostKind, Pull};
pub use self::redmine::Redmine;
pub use self::service::Exchange;
use self::stand_in::StandIn;
use super::http::{self, Request, Response};
use super::project::Project;

/// One test's repository on a forge.
pub struct Site {
    /// The forge that hosts it.
    pub kind: Kind,
    /// `owner/name`.
    pub repo: String,
    /// The base of the API.
    pub api: String,
    /// The address of `origin`.
    pub remote: String,
    host: Box<dyn Host>,
}

/// What people do on a forge, apart from git. [`Site`] describes each.
trait Host: Send + Sync {
    /// Such as `http://127.0.0.1:3000`.
    fn url(&self) -> String;
    fn repo(&self) -> String;
    fn token(&self, person: Person) -> String;
    fn tip(&self, branch: &str) -> Option<String>;
    /// The repository and the ref that are this branch of the visitor's fork.
    fn fork(&self, branch: &str) -> (String, String);
    /// Waits until the forge has taken in every push.
    fn settle(&self) {}
    fn make_public(&self);
    /// The visitor's comes from the fork.
    fn open(&self, author: Person, branch: &str, title: &str, body: &str) -> u64;
    fn retarget(&self, number: u64, base: &str);
    fn close(&self, number: u64);
    fn pull(&self, number: u64) -> Pull;
    fn posts(&self, number: u64) -> Vec<Post>;
    fn say(&self, person: Person, number: u64, body: &str) -> u64;
    fn say_at(&self, person: Person, number: u64, path: &str, line: u64, body: &str) -> u64;
    fn reply(&self, person: Person, number: u64, to: &Post, body: &str) -> u64;
    fn submit_review(&self, person: Person, number: u64, body: &str);
    fn open_issue(&self, title: &str, body: &str) -> u64;
    fn issue(&self, number: u64) -> Issue;
    fn stand_in(&self) -> &StandIn;
}

impl Site {
    /// Creates a private repository, makes it `origin`, pushes `main` and configures the project.
    pub fn start(kind: Kind, project: &mut Project) -> Self {
        let (host, api): (Box<dyn Host>, _) = match kind {
            Kind::Gitea => (Box::new(Gitea::create()), "api/v1"),
            Kind::Github => (Box::new(StandIn::start(kind, "acme/shop")), "api/v3"),
            Kind::Gitlab => (Box::new(StandIn::start(kind, "acme/retail/shop")), "api/v4"),
        };
        let (url, repo) = (host.url(), host.repo());
        let (api, remote) = (format!("{url}/{api}"), format!("{url}/{repo}.git"));
        let site = Self { kind, repo, api, remote, host };
        project.git(&["remote", "add", "origin", &site.remote]);
        site.git(project, &["push", "-q", "origin", "main"]);
        site.host.settle();
        site.configure(project);
        site
    }

    /// Clones into a project that has no repository, and configures it.
    pub fn clone_into(&self, project: &mut Project, options: &[&str]) {
        self.git(project, &[&["clone", "-q"], options, &[&self.remote, "."]].concat());
        self.configure(project);
    }

    fn configure(&self, project: &mut Project) {
        project.set_env("SECONDLOOK_FORGE", self.kind.name());
        project.set_env("SECONDLOOK_FORGE_URL", &self.api);
        project.set_env("SECONDLOOK_REPO", &self.repo);
        project.set_env(self.kind.token_variable(), &self.token(Person::Reviewer));
    }

    /// The person's access token.
    pub fn token(&self, person: Person) -> String {
        self.host.token(person)
    }

    /// Runs git with the maintainer's token, as fetching and pushing need.
    #[track_caller]
    pub fn git(&self, project: &Project, arguments: &[&str]) -> String {
        self.git_as(Person::Maintainer, project, arguments)
    }

    #[track_caller]
    fn git_as(&self, person: Person, project: &Project, arguments: &[&str]) -> String {
        let header =
            format!("http.extraHeader=Authorization: {}", basic("git", &self.token(person)));
        project.git(&[&["-c", &header], arguments].concat())
    }

    /// Pushes HEAD by force as the maintainer, and returns once pull requests show it.
    pub fn push(&self, project: &Project, branch: &str) {
        self.git(project, &["push", "-qf", &self.remote, &format!("HEAD:refs/heads/{branch}")]);
        self.host.settle();
    }

    /// Pushes HEAD by force to the visitor's fork.
    pub fn push_to_fork(&self, project: &Project, branch: &str) {
        let (repo, reference) = self.host.fork(branch);
        let url = format!("{}/{repo}.git", self.host.url());
        self.git_as(Person::Visitor, project, &["push", "-qf", &url, &format!("HEAD:{reference}")]);
        self.host.settle();
    }

    /// The commit that the forge has for a branch.
    pub fn tip(&self, branch: &str) -> Option<String> {
        self.host.tip(branch)
    }

    /// Lets anyone read without a token.
    pub fn make_public(&self) {
        self.host.make_public();
    }

    /// The maintainer asks to merge a branch, which has been pushed, into `main`.
    pub fn open(&self, branch: &str, title: &str, body: &str) -> u64 {
        self.host.open(Person::Maintainer, branch, title, body)
    }

    /// The visitor pushes HEAD to a fork and asks to merge it into `main`.
    pub fn open_from_fork(&self, project: &Project, branch: &str, title: &str) -> u64 {
        self.push_to_fork(project, branch);
        self.host.open(Person::Visitor, branch, title, "")
    }

    /// Gives a pull request another base branch.
    pub fn retarget(&self, number: u64, base: &str) {
        self.host.retarget(number, base);
    }

    /// Closes a pull request without merging it.
    pub fn close(&self, number: u64) {
        self.host.close(number);
    }

    /// A pull request as it is now.
    pub fn pull(&self, number: u64) -> Pull {
        self.host.pull(number)
    }

    /// Everything that was said on a pull request.
    /// Oldest first. A review's summary follows its inline comments, and is left out if empty.
    pub fn posts(&self, number: u64) -> Vec<Post> {
        let mut posts = self.host.posts(number);
        posts.retain(|post| post.kind != PostKind::Summary || !post.body.is_empty());
        posts
    }

    /// Comments in the conversation, and returns the comment's id.
    pub fn say(&self, person: Person, number: u64, body: &str) -> u64 {
        self.host.say(person, number, body)
    }

    /// Opens a thread on a line of the new file.
    pub fn say_at(&self, person: Person, number: u64, path: &str, line: u64, body: &str) -> u64 {
        self.host.say_at(person, number, path, line, body)
    }

    /// Answers an inline comment, and returns the answer's id.
    pub fn reply(&self, person: Person, number: u64, to_inline: u64, body: &str) -> u64 {
        let posts = self.posts(number);
        let to = posts.iter().find(|post| post.kind == PostKind::Inline && post.id == to_inline);
        self.host.reply(person, number, to.expect("no inline comment has that id"), body)
    }

    /// Submits a review with no inline comments.
    pub fn submit_review(&self, person: Person, number: u64, body: &str) {
        self.host.submit_review(person, number, body);
    }

    /// Opens an issue, and returns its number.
    pub fn open_issue(&self, title: &str, body: &str) -> u64 {
        self.host.open_issue(title, body)
    }

    /// An issue as it is now.
    pub fn issue(&self, number: u64) -> Issue {
        self.host.issue(number)
    }

    /// Calls the API as the reviewer, at a path below the repository's own.
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Response {
        let url = match self.kind {
            Kind::Gitlab => {
                format!("{}/projects/{}/{path}", self.api, self.repo.replace('/', "%2F"))
            }
            _ => format!("{}/repos/{}/{path}", self.api, self.repo),
        };
        let token = format!("Bearer {}", self.token(Person::Reviewer));
        let headers = [("authorization", token.as_str()), ("x-github-api-version", "2022-11-28")];
        http::call(method, &url, &headers, body).unwrap()
    }
}

/// What only the stand-ins can do. None of it concerns git's own requests.
impl Site {
    /// The API's requests so far.
    pub fn requests(&self) -> Vec<Exchange> {
        self.host.stand_in().service.requests()
    }

    /// Answers in the forge's place. A request that it answers has no effect.
    pub fn intercept(&self, script: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static) {
        self.host.stand_in().service.intercept(script);
    }

    /// The requests that the API does not allow. Any that are not taken fail the test.
    pub fn take_violations(&self) -> Vec<String> {
        self.host.stand_in().service.take_violations()
    }

    /// Makes the reviewer's token that of a GitHub Actions job.
    pub fn act_as_ci(&self) {
        assert_eq!(self.kind, Kind::Github);
        self.host.stand_in().state.lock().is_ci = true;
    }

    /// The lines of notes and descriptions that GitLab would have run.
    pub fn quick_actions(&self) -> Vec<String> {
        self.host.stand_in().state.lock().quick_actions.clone()
    }
}

/// The value of an `Authorization` header for HTTP's basic scheme.
pub fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// Empty unless it is a string.
fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
