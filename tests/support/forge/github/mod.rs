//! GitHub's REST API, at the addresses of Enterprise Server.

mod graphql;
mod reviews;
mod schema;
mod views;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::service::{Outcome, Refusal, page, refusal, unknown_route};
use super::stand_in::owner_of;
use super::state::{Branches, Note, State};
use super::{Person, PostKind, text};
use crate::http::{Request, Response};

const PAGE_SIZE: usize = 30;

pub fn answer(state: &mut State, request: &Request) -> Outcome {
    if request.route() == "/api/graphql" {
        let login = authenticate(state, request)?;
        return graphql::answer(state, login, request);
    }
    schema::check_request(request)?;
    let login = authenticate(state, request)?;
    let segments = request.segments();
    let response = match segments.iter().map(String::as_str).collect::<Vec<_>>()[2..] {
        ["user"] if login.is_empty() => Err(refusal(401, "Requires authentication")),
        ["user"] if login.ends_with("[bot]") => {
            Err(refusal(403, "Resource not accessible by integration"))
        }
        ["user"] => Ok(Response::json(200, &views::user(login))),
        ["repos", owner, name, ..] if format!("{owner}/{name}") != state.repo => Err(not_found()),
        ["repos", _, _, ref route @ ..] => match request.method.as_str() {
            "GET" => get(state, login, request, route),
            "POST" => post(state, login, &request.body, route),
            _ => Err(unknown_route()),
        },
        _ => Err(unknown_route()),
    }?;
    schema::check_response(request, &response)?;
    Ok(response)
}

/// The login, which is empty for someone who reads a public repository with no token.
fn authenticate(state: &State, request: &Request) -> Outcome<&'static str> {
    if request.header("user-agent").is_empty() {
        return Err(Refusal::Violation("GitHub requires a User-Agent".into()));
    }
    match request.header("authorization").split_once(' ') {
        None if state.is_public && request.method == "GET" => Ok(""),
        None => Err(refusal(401, "Requires authentication")),
        Some((scheme, token)) => owner_of(token)
            .filter(|_| matches!(scheme, "Bearer" | "token"))
            .map(|person| state.login(person))
            .ok_or_else(|| refusal(401, "Bad credentials")),
    }
}

fn get(state: &State, login: &str, request: &Request, route: &[&str]) -> Outcome {
    let list = |items: Vec<Value>| Ok(page(request, PAGE_SIZE, &items));
    let body = match *route {
        [] => views::repository(state),
        ["collaborators", _, "permission"] if login.is_empty() => {
            return Err(refusal(401, "Requires authentication"));
        }
        ["collaborators", name, "permission"] => {
            let person = Person::named(name).ok_or_else(not_found)?;
            let permission = if person.can_write() { "write" } else { "read" };
            json!({"permission": permission, "role_name": permission, "user": views::user(name)})
        }
        ["compare", ref range @ ..] => {
            views::comparison(state, &range.join("/")).ok_or_else(not_found)?
        }
        ["contents", ref path @ ..] => return contents(state, request, &path.join("/")),
        ["issues"] => {
            let wanted = request.parameter("state").unwrap_or("open".into());
            let issues = state.topics.iter().rev().map(|topic| views::issue(state, topic));
            return list(issues.filter(|it| wanted == "all" || it["state"] == wanted).collect());
        }
        ["issues", number] => views::issue(state, &state.topics[topic(state, number)?]),
        ["issues", number, "comments"] => {
            let topic = &state.topics[topic(state, number)?];
            return list(views::notes(state, topic, PostKind::Conversation));
        }
        ["pulls", number, ref route @ ..] if number != "comments" => {
            let topic = &state.topics[pull(state, number)?];
            let version = topic.version();
            return match route {
                [] if request.header("accept").ends_with("diff") => {
                    let diff = state.git.diff(&version.merge_base, &version.head);
                    if state.files(version).len() > 300 || diff.lines().count() > 20_000 {
                        let errors = json!([{"resource": "PullRequest", "field": "diff", "code": "too_large"}]);
                        return Ok(Response::json(
                            406,
                            &json!({"message": "The diff is too large", "errors": errors}),
                        ));
                    }
                    Ok(Response::new(200, diff))
                }
                [] => Ok(Response::json(200, &views::pull(state, topic))),
                ["files"] => {
                    list(state.files(version).iter().take(3000).map(views::file).collect())
                }
                ["commits"] => list(views::commits(state, &version.start, &version.head)),
                ["reviews"] => list(views::notes(state, topic, PostKind::Summary)),
                ["comments"] => list(views::notes(state, topic, PostKind::Inline)),
                _ => Err(unknown_route()),
            };
        }
        _ => return Err(unknown_route()),
    };
    Ok(Response::json(200, &body))
}

fn contents(state: &State, request: &Request, path: &str) -> Outcome {
    let commit = request.parameter("ref").unwrap_or("main".into());
    let bytes = state.git.file(&commit, path).ok_or_else(not_found)?;
    if request.header("accept").contains(".raw") {
        return Ok(Response::new(200, bytes));
    }
    let lines = bytes.chunks(45).map(|line| BASE64_STANDARD.encode(line) + "\n");
    let (encoding, content) =
        if bytes.len() > 1 << 20 { ("none", String::new()) } else { ("base64", lines.collect()) };
    let file = json!({"type": "file", "path": path, "size": bytes.len(), "encoding": encoding, "content": content});
    Ok(Response::json(200, &file))
}

fn post(state: &mut State, login: &str, fields: &Value, route: &[&str]) -> Outcome {
    let (title, body) = (text(&fields["title"]), within_limit(&fields["body"])?);
    let created = match *route {
        ["issues" | "pulls"] if title.trim().is_empty() || title.chars().count() > 256 => {
            return Err(invalid("title is blank or too long (maximum is 256 characters)"));
        }
        ["issues"] => {
            let index = state.open(login, &title, &body, None);
            views::issue(state, &state.topics[index])
        }
        ["pulls"] => {
            let branches = branches(state, fields)?;
            let index = state.open(login, &title, &body, Some(branches));
            views::pull(state, &state.topics[index])
        }
        ["pulls", number, "reviews"] => {
            return reviews::submit(state, pull(state, number)?, login, fields);
        }
        [.., "comments" | "replies"] if body.trim().is_empty() => {
            return Err(invalid("Body cannot be blank"));
        }
        ["issues", number, "comments"] => {
            let index = topic(state, number)?;
            let note = state.add(index, Note::saying(login, &body));
            views::note(state, &state.topics[index], &note)
        }
        ["pulls", number, "comments", id, "replies"] => {
            let index = pull(state, number)?;
            let to = id.parse().ok().and_then(|id| state.topics[index].note(id));
            let to = to.filter(|note| note.post.kind == PostKind::Inline).ok_or_else(not_found)?;
            if to.reply_to.is_some() {
                return Err(invalid("Replies to replies are not supported"));
            }
            let note = state.add(index, to.reply(login, &body));
            views::note(state, &state.topics[index], &note)
        }
        _ => return Err(unknown_route()),
    };
    Ok(Response::json(201, &created))
}

fn branches(state: &State, fields: &Value) -> Outcome<Branches> {
    let head = text(&fields["head"]).trim_start_matches("acme:").to_owned();
    let base = text(&fields["base"]);
    let Some((from, to)) = state.git.tip(&base).zip(state.git.tip(&head)) else {
        return Err(invalid("head or base is not a branch"));
    };
    if state.git.commits(&from, &to).is_empty() {
        return Err(invalid(&format!("No commits between {base} and {head}")));
    }
    if state.has_open_pull(&head) {
        return Err(invalid(&format!("A pull request already exists for acme:{head}.")));
    }
    Ok(Branches { head, base, is_fork: false })
}

fn pull(state: &State, number: &str) -> Outcome<usize> {
    number.parse().ok().and_then(|number| state.find(number, true)).ok_or_else(not_found)
}

/// To GitHub, a pull request is an issue too.
fn topic(state: &State, number: &str) -> Outcome<usize> {
    state.topics.iter().position(|topic| topic.number.to_string() == number).ok_or_else(not_found)
}

fn within_limit(body: &Value) -> Outcome<String> {
    let body = Some(text(body)).filter(|body| body.chars().count() <= 65_536);
    body.ok_or_else(|| invalid("Body is too long (maximum is 65536 characters)"))
}

fn not_found() -> Refusal {
    refusal(404, "Not Found")
}

fn invalid(message: &str) -> Refusal {
    let errors = json!([{"code": "custom", "message": message}]);
    Refusal::Answer(Response::json(422, &json!({"message": "Validation Failed", "errors": errors})))
}
