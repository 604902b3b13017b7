//! A stand-in for Redmine, with one project.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::service::{Exchange, Outcome, Refusal, Service, unknown_route};
use super::{Issue, text};
use crate::http::{Request, Response};
use crate::project::Project;

/// A stand-in for Redmine, with one project.
pub struct Redmine {
    service: Service,
    issues: Arc<Mutex<Vec<Issue>>>,
}

impl Redmine {
    /// The API key that it takes.
    pub const KEY: &str = "key-of-the-redmine-account";
    const PROJECT: &str = "shop";

    /// Starts it, and sets the project to use it.
    pub fn start(project: &mut Project) -> Self {
        let issues = Arc::<Mutex<Vec<Issue>>>::default();
        let served = Arc::clone(&issues);
        let service = Service::start(|_| None, move |request| answer(&mut served.lock(), request));
        project.set_env("SECONDLOOK_REDMINE_URL", &service.url());
        project.set_env("SECONDLOOK_REDMINE_PROJECT", Self::PROJECT);
        project.set_env("REDMINE_API_KEY", Self::KEY);
        Self { service, issues }
    }

    /// Opens an issue, and returns its number.
    pub fn open_issue(&self, title: &str, body: &str) -> u64 {
        let mut issues = self.issues.lock();
        issues.push(Issue { title: title.into(), body: body.into(), comments: Vec::new() });
        issues.len() as u64
    }

    /// An issue as it is now.
    pub fn issue(&self, number: u64) -> Issue {
        self.issues.lock()[usize::try_from(number).unwrap() - 1].clone()
    }

    /// The requests so far.
    pub fn requests(&self) -> Vec<Exchange> {
        self.service.requests()
    }
}

fn answer(issues: &mut Vec<Issue>, request: &Request) -> Outcome {
    let empty = |status| Refusal::Answer(Response::new(status, ""));
    if request.header("x-redmine-api-key") != Redmine::KEY {
        return Err(empty(401));
    }
    let route = request.route().strip_suffix(".json").ok_or_else(unknown_route)?;
    let fields = &request.body["issue"];
    let find = |number: &str| {
        number.parse().ok().filter(|it| (1..=issues.len()).contains(it)).ok_or(empty(404))
    };
    let (status, body) = match (request.method.as_str(), &route.split('/').collect::<Vec<_>>()[1..])
    {
        ("GET", ["issues"] | ["projects", Redmine::PROJECT, "issues"]) => {
            if request.parameter("project_id").is_some_and(|id| id != Redmine::PROJECT) {
                return Err(empty(404));
            }
            let number =
                |name, default| request.parameter(name).map_or(default, |it| it.parse().unwrap());
            let (offset, limit) = (number("offset", 0), number("limit", 25).min(100));
            let page = (1..=issues.len()).rev().skip(offset).take(limit).map(|it| view(issues, it));
            (
                200,
                json!({"issues": page.collect::<Value>(), "total_count": issues.len(), "offset": offset, "limit": limit}),
            )
        }
        ("GET", ["issues", number]) => {
            let number = find(number)?;
            let mut issue = view(issues, number);
            if request.parameter("include").is_some_and(|it| it.contains("journals")) {
                // A change of status is a journal with no notes.
                let notes =
                    [""].into_iter().chain(issues[number - 1].comments.iter().map(String::as_str));
                let journal = |notes| json!({"user": issue["author"], "notes": notes, "private_notes": false});
                issue["journals"] = notes.map(journal).collect();
            }
            (200, json!({"issue": issue}))
        }
        ("POST", ["issues"]) => {
            let (title, body) = (text(&fields["subject"]), text(&fields["description"]));
            if fields["project_id"] != Redmine::PROJECT {
                (422, json!({"errors": ["Project cannot be blank"]}))
            } else if title.is_empty() || title.chars().count() > 255 {
                (
                    422,
                    json!({"errors": ["Subject is blank or too long (maximum is 255 characters)"]}),
                )
            } else {
                issues.push(Issue { title, body, comments: Vec::new() });
                (201, json!({"issue": view(issues, issues.len())}))
            }
        }
        ("PUT", ["issues", number]) => {
            let number = find(number)?;
            issues[number - 1].comments.extend(fields["notes"].as_str().map(str::to_owned));
            return Ok(Response::new(204, ""));
        }
        _ => return Err(unknown_route()),
    };
    Ok(Response::json(status, &body))
}

fn view(issues: &[Issue], number: usize) -> Value {
    json!({
        "id": number,
        "project": {"id": 1, "name": "Shop"},
        "tracker": {"id": 1, "name": "Bug"},
        "status": {"id": 1, "name": "New", "is_closed": false},
        "author": {"id": 5, "name": "Mae Tainer"},
        "subject": issues[number - 1].title,
        "description": issues[number - 1].body,
    })
}
