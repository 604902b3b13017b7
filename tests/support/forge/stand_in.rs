//! The server that plays GitHub or GitLab, and what people do on it.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use tempfile::TempDir;

use super::bare::Bare;
use super::service::Service;
use super::state::{Branches, Note, State, Topic};
use super::{Host, Issue, Kind, Person, Post, PostKind, Pull, github, gitlab};
use crate::http::{Request, Response};

pub struct StandIn {
    pub service: Service,
    pub state: Arc<Mutex<State>>,
    _folder: TempDir,
}

impl StandIn {
    pub fn start(kind: Kind, repo: &'static str) -> Self {
        let folder = TempDir::new().unwrap();
        let git = Bare(folder.path().into());
        git.git(&["init", "--bare", "--template=", "-b", "main"]).unwrap();
        // Both forges serve any commit by its id, also one that a forced push has left behind.
        git.git(&["config", "uploadpack.allowAnySHA1InWant", "true"]).unwrap();
        let state = Arc::new(Mutex::new(State {
            kind,
            url: String::new(),
            repo,
            git,
            topics: Vec::new(),
            is_public: false,
            is_ci: false,
            quick_actions: Vec::new(),
            // Real ids no longer fit in 32 bits.
            last_id: 5_000_000_000,
        }));
        let (for_git, for_api) = (Arc::clone(&state), Arc::clone(&state));
        let api = if kind == Kind::Github { github::answer } else { gitlab::answer };
        let service = Service::start(
            move |request| serve_git(&mut for_git.lock(), request),
            move |request| api(&mut for_api.lock(), request),
        );
        state.lock().url = service.url();
        Self { service, state, _folder: folder }
    }

    fn with_pull<T>(&self, number: u64, action: impl FnOnce(&mut State, usize) -> T) -> T {
        let mut state = self.state.lock();
        let index = state.find(number, true).expect("no pull request has that number");
        action(&mut state, index)
    }

    fn add(&self, number: u64, note: impl FnOnce(&State, &Topic) -> Note) -> u64 {
        self.with_pull(number, |state, index| {
            let note = note(state, &state.topics[index]);
            state.add(index, note).post.id
        })
    }
}

fn token(person: Person) -> String {
    format!("token-of-the-{}", person.login())
}

pub fn owner_of(given: &str) -> Option<Person> {
    Person::ALL.into_iter().find(|person| token(*person) == given)
}

fn serve_git(state: &mut State, request: &Request) -> Option<Response> {
    let route = request.route().strip_prefix(&format!("/{}.git", state.repo))?;
    let password = || {
        let (scheme, encoded) = request.header("authorization").split_once(' ')?;
        let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
        scheme.eq_ignore_ascii_case("basic").then_some(pair.split_once(':')?.1.to_owned())
    };
    let is_push = request.path.ends_with("git-receive-pack");
    if password().and_then(|it| owner_of(&it)).is_none() && (is_push || !state.is_public) {
        return Some(Response::new(401, "").with("www-authenticate", "Basic realm=\"forge\""));
    }
    let response = state.git.serve(route, request);
    if route == "/git-receive-pack" {
        state.follow_branches();
    }
    Some(response)
}

impl Host for StandIn {
    fn url(&self) -> String {
        self.service.url()
    }

    fn repo(&self) -> String {
        self.state.lock().repo.into()
    }

    fn token(&self, person: Person) -> String {
        token(person)
    }

    fn tip(&self, branch: &str) -> Option<String> {
        self.state.lock().git.tip(branch)
    }

    fn fork(&self, branch: &str) -> (String, String) {
        (self.repo(), format!("refs/forks/{branch}"))
    }

    fn make_public(&self) {
        self.state.lock().is_public = true;
    }

    fn open(&self, author: Person, branch: &str, title: &str, body: &str) -> u64 {
        let is_fork = author == Person::Visitor;
        let branches = Branches { head: branch.into(), base: "main".into(), is_fork };
        let mut state = self.state.lock();
        let index = state.open(author.login(), title, body, Some(branches));
        assert!(!state.topics[index].versions.is_empty(), "{branch} was not pushed");
        state.topics[index].number
    }

    fn retarget(&self, number: u64, base: &str) {
        self.with_pull(number, |state, index| {
            state.topics[index].branches.as_mut().unwrap().base = base.into();
            state.follow_branches();
        });
    }

    fn close(&self, number: u64) {
        self.with_pull(number, |state, index| state.topics[index].is_open = false);
    }

    fn pull(&self, number: u64) -> Pull {
        let topic = self.with_pull(number, |state, index| state.topics[index].clone());
        let Branches { head, base, .. } = topic.branches.unwrap();
        Pull { title: topic.title, body: topic.body, branch: head, base }
    }

    fn posts(&self, number: u64) -> Vec<Post> {
        let notes = self.with_pull(number, |state, index| state.topics[index].notes.clone());
        notes.into_iter().filter(|note| !note.is_system).map(|note| note.post).collect()
    }

    fn say(&self, person: Person, number: u64, body: &str) -> u64 {
        self.add(number, |_, _| Note::saying(person.login(), body))
    }

    fn say_at(&self, person: Person, number: u64, path: &str, line: u64, body: &str) -> u64 {
        self.add(number, |state, topic| {
            let files = state.files(topic.version());
            let file = files.iter().find(|file| file.new_path == path).expect("no such file");
            let row = file.rows().into_iter().find(|row| row.new == Some(line));
            let row = row.expect("the line is not in the diff");
            state.placed(Note::saying(person.login(), body), &topic.version().head, file, row)
        })
    }

    fn reply(&self, person: Person, number: u64, to: &Post, body: &str) -> u64 {
        self.add(number, |_, topic| topic.note(to.id).unwrap().reply(person.login(), body))
    }

    fn submit_review(&self, person: Person, number: u64, body: &str) {
        self.add(number, |state, topic| {
            let mut note = Note::saying(person.login(), body);
            note.commit.clone_from(&topic.version().head);
            note.post.kind = PostKind::Summary;
            note.post.event = (state.kind == Kind::Github).then(|| "COMMENT".into());
            note
        });
    }

    fn open_issue(&self, title: &str, body: &str) -> u64 {
        let mut state = self.state.lock();
        let index = state.open(Person::Maintainer.login(), title, body, None);
        state.topics[index].number
    }

    fn issue(&self, number: u64) -> Issue {
        let state = self.state.lock();
        let topic = state.topics[state.find(number, false).expect("no such issue")].clone();
        let comments = topic.notes.into_iter().map(|note| note.post.body).collect();
        Issue { title: topic.title, body: topic.body, comments }
    }

    fn stand_in(&self) -> &StandIn {
        self
    }
}
