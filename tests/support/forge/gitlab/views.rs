//! GitLab's JSON, as far as a reviewer has a use for it.

use serde_json::{Value, json};

use crate::forge::Person;
use crate::forge::bare::FileDiff;
use crate::forge::state::{Note, State, Topic, Version};

pub fn user(login: &str) -> Value {
    json!({"id": Person::named(login).unwrap().id(), "username": login, "state": "active"})
}

pub fn topic(state: &State, topic: &Topic) -> Value {
    let folder = if topic.branches.is_some() { "merge_requests" } else { "issues" };
    let mut view = json!({
        "id": topic.number + 7000,
        "iid": topic.number,
        "project_id": 1,
        "web_url": format!("{}/{}/-/{folder}/{}", state.url, state.repo, topic.number),
        "title": topic.title,
        "description": Some(&topic.body).filter(|body| !body.is_empty()),
        "author": user(&topic.author),
        "state": if topic.is_open { "opened" } else { "closed" },
        "labels": [],
    });
    if let Some(branches) = &topic.branches {
        let files = state.files(topic.version()).len();
        view["source_branch"] = branches.head.as_str().into();
        view["target_branch"] = branches.base.as_str().into();
        view["source_project_id"] = if branches.is_fork { 2 } else { 1 }.into();
        view["target_project_id"] = 1.into();
        view["sha"] = topic.version().head.as_str().into();
        view["diff_refs"] = diff_refs(topic.version());
        view["changes_count"] =
            if files > 1000 { "1000+".into() } else { files.to_string() }.into();
    }
    view
}

fn diff_refs(version: &Version) -> Value {
    json!({"base_sha": version.merge_base, "start_sha": version.start, "head_sha": version.head})
}

pub fn file(file: &FileDiff) -> Value {
    json!({
        "old_path": file.old_path,
        "new_path": file.new_path,
        "new_file": file.status == 'A',
        "renamed_file": file.status == 'R',
        "deleted_file": file.status == 'D',
        "diff": if file.patch.is_empty() { String::new() } else { format!("{}\n", file.patch) },
    })
}

pub fn discussion(state: &State, topic: &Topic, notes: &[&Note]) -> Value {
    let opener = &notes[0].post;
    json!({
        "id": opener.thread,
        "individual_note": notes.len() == 1 && opener.path.is_none(),
        "notes": notes.iter().map(|it| note(state, topic, it)).collect::<Value>(),
    })
}

pub fn note(state: &State, topic: &Topic, note: &Note) -> Value {
    let post = &note.post;
    let mut view = json!({"id": post.id, "type": null, "body": post.body, "author": user(&post.author),
        "created_at": note.time(), "system": note.is_system, "internal": false, "resolvable": post.path.is_some()});
    if post.path.is_some() {
        // A position moves on with each push, until its line is changed.
        let line = state.line_now(topic, note);
        let original = topic.versions.iter().find(|version| version.head == note.commit);
        let mut position =
            diff_refs(original.filter(|_| line.is_none()).unwrap_or(topic.version()));
        position["position_type"] = "text".into();
        (position["old_path"], position["new_path"]) = (json!(post.old_path), json!(post.path));
        (position["old_line"], position["new_line"]) =
            (json!(post.old_line), json!(line.or(post.line)));
        (view["type"], view["position"]) = ("DiffNote".into(), position);
        view["resolved"] = post.is_resolved.into();
    }
    view
}
