//! The three things that only GraphQL offers. A query is recognised by its words, not parsed.

use regex::Regex;
use serde_json::{Value, json};

use crate::forge::service::{Outcome, Refusal};
use crate::forge::state::State;
use crate::forge::text;
use crate::http::{Request, Response};

pub fn answer(state: &mut State, login: &str, request: &Request) -> Outcome {
    let query = text(&request.body["query"]);
    // The value of the first argument of this name, whether it is a variable or a literal.
    let argument = |name: &str| {
        let found = Regex::new(&format!(r"[^$\w]{name}:\s*([^\s,)}}]+)")).unwrap().captures(&query);
        found.map_or(Value::Null, |found| match found[1].strip_prefix('$') {
            Some(variable) => request.body["variables"][variable].clone(),
            None => serde_json::from_str(&found[1]).unwrap_or_default(),
        })
    };
    let data = if query.contains("resolveReviewThread") {
        let id = text(&argument("threadId"));
        state.topics.iter_mut().find(|topic| !topic.thread(&id).is_empty()).map(|topic| {
            topic.resolve(&id, true);
            json!({"resolveReviewThread": {"thread": {"id": id, "isResolved": true}}})
        })
    } else if query.contains("reviewThreads") {
        let size = argument("first").as_u64().filter(|size| (1..=100).contains(size));
        let size = size.ok_or(Refusal::Violation("`first` must be from 1 to 100".into()))?;
        let repo = format!("{}/{}", text(&argument("owner")), text(&argument("name")));
        let pull = argument("number").as_u64().and_then(|number| state.find(number, true));
        let start = text(&argument("after")).parse().unwrap_or(0);
        let end = start + usize::try_from(size).unwrap();
        pull.filter(|_| repo == state.repo).map(|pull| threads(state, pull, start, end))
    } else if query.contains("viewer") {
        Some(json!({"viewer": {"login": login}}))
    } else {
        return Err(Refusal::Violation(format!("the stand-in does not know the query {query}")));
    };
    let missing = json!({"data": null, "errors": [{"type": "NOT_FOUND", "message": "Could not resolve to a node"}]});
    Ok(Response::json(200, &data.map_or(missing, |data| json!({"data": data}))))
}

fn threads(state: &State, pull: usize, start: usize, end: usize) -> Value {
    let threads = state.topics[pull].threads();
    let nodes = threads.iter().take(end).skip(start).map(|notes| {
        let ids = notes.iter().map(|note| note.post.id);
        let comments = ids.map(|id| json!({"id": format!("C_{id}"), "databaseId": id, "fullDatabaseId": id.to_string()}));
        let opener = &notes[0].post;
        json!({"id": opener.thread, "isResolved": opener.is_resolved, "comments": {"nodes": comments.collect::<Value>()}})
    });
    let page = json!({"hasNextPage": end < threads.len(), "endCursor": end.to_string()});
    json!({"repository": {"pullRequest": {"reviewThreads": {"nodes": nodes.collect::<Value>(), "pageInfo": page}}}})
}
