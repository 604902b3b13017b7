//! A repository of its own on the real Gitea, and what people do on it.

mod server;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use self::server::{OWNER, SERVER};
use super::bare::Bare;
use super::stand_in::StandIn;
use super::{Host, Issue, Person, Post, PostKind, Pull, text};

pub struct Gitea {
    name: String,
    fork: OnceLock<String>,
}

impl Gitea {
    pub fn create() -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let name = format!("shop-{}", COUNT.fetch_add(1, Ordering::SeqCst));
        let fields = json!({"name": name, "private": true, "default_branch": "main"});
        SERVER.call(&SERVER.owner_token, "POST", "user/repos", &fields);
        let gitea = Self { name, fork: OnceLock::new() };
        for person in Person::ALL {
            let permission = if person.can_write() { "write" } else { "read" };
            let path = format!("/collaborators/{}", person.login());
            gitea.administer("PUT", &path, &json!({"permission": permission}));
        }
        gitea
    }

    fn administer(&self, method: &str, path: &str, body: &Value) -> Value {
        SERVER.call(&SERVER.owner_token, method, &format!("repos/{}{path}", self.repo()), body)
    }

    fn get(&self, path: &str) -> Value {
        self.administer("GET", path, &Value::Null)
    }

    /// With no page named, Gitea gives all reviews and comments at once.
    fn list(&self, path: &str) -> Vec<Value> {
        self.get(path).as_array().cloned().unwrap_or_default()
    }

    fn post(&self, person: Person, path: &str, body: &Value) -> Value {
        SERVER.call(SERVER.token(person), "POST", &format!("repos/{}{path}", self.repo()), body)
    }

    /// Gitea moves a pull request's ref and merge base in the background.
    fn is_up_to_date(&self, pull: &Value) -> bool {
        let source = on_disk(&text(&pull["head"]["repo"]["full_name"]));
        let Some(head) = source.tip(&text(&pull["head"]["ref"])) else { return true };
        let target = on_disk(&self.repo());
        let base = format!("refs/heads/{}", text(&pull["base"]["ref"]));
        target.commit(&format!("refs/pull/{}/head", pull["number"])).as_ref() == Some(&head)
            && pull["head"]["sha"] == head
            && target.merge_base(&base, &head).is_none_or(|it| pull["merge_base"] == it)
    }

    /// Each post with the id of its row among all comments, which gives their order.
    fn posts_of_review(&self, number: u64, review: &Value, timeline: &[Value]) -> Vec<(u64, Post)> {
        let event = Some(text(&review["state"]).replace("APPROVED", "APPROVE"));
        let comments = self.list(&format!("/pulls/{number}/reviews/{}/comments", review["id"]));
        let inline = comments.iter().map(|comment| {
            let line = |name: &str| comment[name].as_u64().filter(|line| *line > 0);
            let (path, line, old_line) =
                (text(&comment["path"]), line("position"), line("original_position"));
            let post = Post {
                kind: PostKind::Inline,
                thread: Some(format!("{path}:{}:{}", old_line.unwrap_or(0), line.unwrap_or(0))),
                path: Some(path),
                line,
                old_line,
                is_resolved: !comment["resolver"].is_null(),
                event: event.clone(),
                ..post(comment)
            };
            (post.id, post)
        });
        let row = timeline.iter().find(|row| row["review_id"] == review["id"]);
        let summary = Post { kind: PostKind::Summary, event: event.clone(), ..post(review) };
        inline.chain([(row.map_or(u64::MAX, id), summary)]).collect()
    }
}

fn on_disk(repo: &str) -> Bare {
    Bare(SERVER.folder.join(format!("repositories/{repo}.git")))
}

fn id(record: &Value) -> u64 {
    record["id"].as_u64().unwrap()
}

fn post(record: &Value) -> Post {
    Post {
        id: id(record),
        author: text(&record["user"]["login"]),
        body: text(&record["body"]),
        ..Post::default()
    }
}

impl Host for Gitea {
    fn url(&self) -> String {
        SERVER.url.clone()
    }

    fn repo(&self) -> String {
        format!("{OWNER}/{}", self.name)
    }

    fn token(&self, person: Person) -> String {
        SERVER.token(person).into()
    }

    fn tip(&self, branch: &str) -> Option<String> {
        on_disk(&self.repo()).tip(branch)
    }

    fn fork(&self, branch: &str) -> (String, String) {
        let create = || text(&self.post(Person::Visitor, "/forks", &json!({}))["full_name"]);
        (self.fork.get_or_init(create).clone(), format!("refs/heads/{branch}"))
    }

    fn settle(&self) {
        SERVER.wait_until("it has taken in a push", || {
            self.get("")["empty"] == false
                && self.list("/pulls?state=open").iter().all(|pull| self.is_up_to_date(pull))
        });
    }

    fn make_public(&self) {
        self.administer("PATCH", "", &json!({"private": false}));
    }

    fn open(&self, author: Person, branch: &str, title: &str, body: &str) -> u64 {
        let head =
            if author == Person::Visitor { format!("visitor:{branch}") } else { branch.into() };
        let fields = json!({"head": head, "base": "main", "title": title, "body": body});
        self.post(author, "/pulls", &fields)["number"].as_u64().unwrap()
    }

    fn retarget(&self, number: u64, base: &str) {
        self.administer("PATCH", &format!("/pulls/{number}"), &json!({"base": base}));
        self.settle();
    }

    fn close(&self, number: u64) {
        self.administer("PATCH", &format!("/pulls/{number}"), &json!({"state": "closed"}));
    }

    fn pull(&self, number: u64) -> Pull {
        let pull = self.get(&format!("/pulls/{number}"));
        let (branch, base) = (text(&pull["head"]["ref"]), text(&pull["base"]["ref"]));
        Pull { title: text(&pull["title"]), body: text(&pull["body"]), branch, base }
    }

    fn posts(&self, number: u64) -> Vec<Post> {
        let timeline = self.list(&format!("/issues/{number}/timeline"));
        let comments = timeline.iter().filter(|row| row["type"] == "comment");
        let mut posts: Vec<_> = comments.map(|comment| (id(comment), post(comment))).collect();
        for review in self.list(&format!("/pulls/{number}/reviews")) {
            posts.extend(self.posts_of_review(number, &review, &timeline));
        }
        posts.sort_by_key(|(row, _)| *row);
        posts.into_iter().map(|(_, post)| post).collect()
    }

    fn say(&self, person: Person, number: u64, body: &str) -> u64 {
        id(&self.post(person, &format!("/issues/{number}/comments"), &json!({"body": body})))
    }

    fn say_at(&self, person: Person, number: u64, path: &str, line: u64, body: &str) -> u64 {
        let fields = json!({"event": "COMMENT", "comments": [{"path": path, "new_position": line, "body": body}]});
        let review = id(&self.post(person, &format!("/pulls/{number}/reviews"), &fields));
        id(&self.get(&format!("/pulls/{number}/reviews/{review}/comments"))[0])
    }

    /// The API has no replies. Comments on one line are a thread.
    fn reply(&self, person: Person, number: u64, to: &Post, body: &str) -> u64 {
        self.say_at(person, number, to.path.as_ref().unwrap(), to.line.unwrap(), body)
    }

    fn submit_review(&self, person: Person, number: u64, body: &str) {
        self.post(
            person,
            &format!("/pulls/{number}/reviews"),
            &json!({"event": "COMMENT", "body": body}),
        );
    }

    fn open_issue(&self, title: &str, body: &str) -> u64 {
        let issue =
            self.post(Person::Maintainer, "/issues", &json!({"title": title, "body": body}));
        issue["number"].as_u64().unwrap()
    }

    fn issue(&self, number: u64) -> Issue {
        let issue = self.get(&format!("/issues/{number}"));
        let comments = self.list(&format!("/issues/{number}/comments"));
        let comments = comments.iter().map(|comment| text(&comment["body"])).collect();
        Issue { title: text(&issue["title"]), body: text(&issue["body"]), comments }
    }

    fn stand_in(&self) -> &StandIn {
        panic!("only the stand-ins for GitHub and GitLab can do this")
    }
}
