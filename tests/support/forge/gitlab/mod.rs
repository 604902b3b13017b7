//! GitLab's REST API.

mod notes;
mod views;

use serde_json::{Value, json};

use super::service::{Outcome, Refusal, page, refusal, unknown_route};
use super::stand_in::owner_of;
use super::state::{Branches, State};
use super::{Person, text};
use crate::http::{Request, Response};

pub fn answer(state: &mut State, request: &Request) -> Outcome {
    let bearer = request.header("authorization").strip_prefix("Bearer ");
    let token = bearer.unwrap_or(request.header("private-token"));
    let is_guest = token.is_empty() && state.is_public && request.method == "GET";
    let segments = request.segments();
    let route: Vec<_> = segments.iter().map(String::as_str).collect();
    // Even a public project shows these only to someone who has signed in.
    let needs_account =
        ["user", "members", "notes", "discussions"].iter().any(|it| route.contains(it));
    let login = match owner_of(token) {
        Some(person) => person.login(),
        None if is_guest && !needs_account => "",
        None => return Err(refusal(401, "401 Unauthorized")),
    };
    if !request.bytes.is_empty() && request.header("content-type") != "application/json" {
        return Err(Refusal::Violation("the body is not declared as JSON".into()));
    }
    match (request.method.as_str(), &route[..]) {
        ("GET", ["api", "v4", "user"]) => Ok(Response::json(200, &views::user(login))),
        (_, ["api", "v4", "projects", id, ..]) if ![state.repo, "1"].contains(id) => {
            Err(not_found("Project"))
        }
        ("GET", ["api", "v4", "projects", _, route @ ..]) => get(state, request, route),
        (_, ["api", "v4", "projects", _, route @ ..]) => change(state, login, request, route),
        _ => Err(unknown_route()),
    }
}

fn get(state: &State, request: &Request, route: &[&str]) -> Outcome {
    let body = match *route {
        [] => json!({"id": 1, "path_with_namespace": state.repo, "default_branch": "main"}),
        ["members", "all", id] => {
            let person = Person::ALL.into_iter().find(|person| person.id().to_string() == id);
            let person = person.ok_or_else(|| not_found("Member"))?;
            let mut member = views::user(person.login());
            member["access_level"] = if person.can_write() { 30 } else { 20 }.into();
            member
        }
        ["repository", "files", path, "raw"] => {
            let file = state.git.file(&request.parameter("ref").unwrap_or("main".into()), path);
            return file.map(|bytes| Response::new(200, bytes)).ok_or_else(|| not_found("File"));
        }
        ["repository", "merge_base"] => {
            let refs = request.query().into_iter().filter(|(name, _)| name == "refs[]");
            let [(_, one), (_, other)] = &refs.collect::<Vec<_>>()[..] else {
                return Err(Refusal::Violation("refs[] must be given twice".into()));
            };
            json!({"id": state.git.merge_base(one, other).ok_or_else(|| not_found("Merge Base"))?})
        }
        ["issues"] => {
            let wanted = request.parameter("state").unwrap_or("all".into());
            let issues = state.topics.iter().rev().filter(|topic| topic.branches.is_none());
            let issues = issues.map(|topic| views::topic(state, topic));
            return Ok(list(request, issues.filter(|it| wanted == "all" || it["state"] == wanted)));
        }
        [kind, iid, ref route @ ..] => {
            return get_below(state, request, find(state, kind, iid)?, route);
        }
        _ => return Err(unknown_route()),
    };
    Ok(Response::json(200, &body))
}

fn get_below(state: &State, request: &Request, index: usize, route: &[&str]) -> Outcome {
    let topic = &state.topics[index];
    Ok(match route {
        [] => Response::json(200, &views::topic(state, topic)),
        ["diffs"] if request.parameter("per_page").is_some_and(|it| it.parse() != Ok(30)) => {
            return Err(refusal(500, "500 Internal Server Error"));
        }
        ["diffs"] => list(request, state.files(topic.version()).iter().map(views::file)),
        ["commits"] => {
            let commits = state.git.commits(&topic.version().start, &topic.version().head);
            list(request, commits.iter().rev().map(|id| json!({"id": id})))
        }
        ["discussions"] => list(
            request,
            topic.threads().iter().map(|notes| views::discussion(state, topic, notes)),
        ),
        ["notes"] => {
            let mut notes: Vec<_> =
                topic.notes.iter().map(|it| views::note(state, topic, it)).collect();
            if request.parameter("sort").as_deref() != Some("asc") {
                notes.reverse();
            }
            list(request, notes)
        }
        _ => return Err(unknown_route()),
    })
}

fn change(state: &mut State, login: &str, request: &Request, route: &[&str]) -> Outcome {
    let fields = &request.body;
    let created = match (request.method.as_str(), route) {
        ("POST", ["issues"]) => open(state, login, fields, None)?,
        ("POST", ["merge_requests"]) => {
            let (head, base) = (text(&fields["source_branch"]), text(&fields["target_branch"]));
            if head == base || state.git.tip(&head).and(state.git.tip(&base)).is_none() {
                return Err(refusal(400, "source_branch and target_branch must be two branches"));
            }
            if state.has_open_pull(&head) {
                let message = ["Another open merge request already exists for this source branch"];
                return Ok(Response::json(409, &json!({"message": message})));
            }
            let mut created =
                open(state, login, fields, Some(Branches { head, base, is_fork: false }))?;
            // GitLab works the diff out later.
            (created["diff_refs"], created["changes_count"]) = (Value::Null, Value::Null);
            created
        }
        ("POST", [kind, iid, route @ ..]) => {
            notes::add(state, find(state, kind, iid)?, login, fields, route)?
        }
        ("PUT", [kind @ "merge_requests", iid, "discussions", id]) => {
            let index = find(state, kind, iid)?;
            let resolved = request.parameter("resolved").and_then(|it| it.parse().ok());
            let resolved = resolved.or(fields["resolved"].as_bool());
            state.topics[index]
                .resolve(id, resolved.ok_or(Refusal::Violation("resolved is missing".into()))?);
            let topic = &state.topics[index];
            let notes = Some(topic.thread(id)).filter(|notes| !notes.is_empty());
            let notes = notes.ok_or_else(|| not_found("Discussion"))?;
            return Ok(Response::json(200, &views::discussion(state, topic, &notes)));
        }
        _ => return Err(unknown_route()),
    };
    Ok(Response::json(201, &created))
}

fn open(
    state: &mut State,
    login: &str,
    fields: &Value,
    branches: Option<Branches>,
) -> Outcome<Value> {
    allow_only(fields, &["title", "description", "labels", "source_branch", "target_branch"])?;
    let (title, description) = (text(&fields["title"]), text(&fields["description"]));
    if title.trim().is_empty() || title.chars().count() > 255 {
        return Err(refusal(400, "title is blank or too long (maximum is 255 characters)"));
    }
    state.quick_actions.extend(notes::quick_actions(&description));
    let index = state.open(login, &title, &description, branches);
    Ok(views::topic(state, &state.topics[index]))
}

fn find(state: &State, kind: &str, iid: &str) -> Outcome<usize> {
    if !["issues", "merge_requests"].contains(&kind) {
        return Err(unknown_route());
    }
    let found = iid.parse().ok().and_then(|iid| state.find(iid, kind == "merge_requests"));
    found.ok_or_else(|| refusal(404, "404 Not found"))
}

fn list(request: &Request, items: impl IntoIterator<Item = Value>) -> Response {
    let response = page(request, 20, &items.into_iter().collect::<Vec<_>>());
    let page: u64 = request.parameter("page").map_or(1, |page| page.parse().unwrap());
    let next = response.headers.contains_key("link").then(|| (page + 1).to_string());
    response.with("x-next-page", &next.unwrap_or_default())
}

/// GitLab ignores a field that it does not know, but here that is a misspelling.
fn allow_only(fields: &Value, known: &[&str]) -> Outcome<()> {
    let mut names = fields.as_object().into_iter().flat_map(|fields| fields.keys());
    let unknown = names.find(|name| !known.contains(&name.as_str()));
    unknown.map_or(Ok(()), |name| Err(Refusal::Violation(format!("there is no field {name}"))))
}

fn not_found(what: &str) -> Refusal {
    refusal(404, &format!("404 {what} Not Found"))
}
