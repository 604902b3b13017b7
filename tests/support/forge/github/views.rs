//! GitHub's JSON, as far as a reviewer has a use for it.

use serde_json::{Value, json};

use crate::forge::bare::FileDiff;
use crate::forge::state::{Note, State, Topic};
use crate::forge::{Person, PostKind};

pub fn user(login: &str) -> Value {
    match Person::named(login) {
        Some(person) => json!({"login": login, "id": person.id(), "type": "User"}),
        None => json!({"login": login, "id": 41_898_282, "type": "Bot"}),
    }
}

pub fn repository(state: &State) -> Value {
    json!({"id": 1, "full_name": state.repo, "private": !state.is_public, "default_branch": "main"})
}

fn topic(state: &State, topic: &Topic) -> Value {
    let folder = if topic.branches.is_some() { "pull" } else { "issues" };
    json!({
        "number": topic.number,
        "html_url": format!("{}/{}/{folder}/{}", state.url, state.repo, topic.number),
        "title": topic.title,
        "body": Some(&topic.body).filter(|body| !body.is_empty()),
        "user": user(&topic.author),
        "state": if topic.is_open { "open" } else { "closed" },
        "labels": [],
    })
}

pub fn issue(state: &State, of: &Topic) -> Value {
    let mut issue = topic(state, of);
    if of.branches.is_some() {
        issue["pull_request"] = json!({"html_url": issue["html_url"]});
    }
    issue
}

pub fn pull(state: &State, of: &Topic) -> Value {
    let (branches, version) = (of.branches.as_ref().unwrap(), of.version());
    let fork = json!({"id": 2, "full_name": "visitor/shop", "fork": true});
    let source = if branches.is_fork { fork } else { repository(state) };
    let mut pull = topic(state, of);
    pull["head"] = json!({"ref": branches.head, "sha": version.head, "repo": source});
    pull["base"] = json!({"ref": branches.base, "sha": version.start, "repo": repository(state)});
    pull["changed_files"] = state.files(version).len().into();
    pull["merged"] = false.into();
    pull["merged_at"] = Value::Null;
    pull
}

pub fn file(file: &FileDiff) -> Value {
    let status = match file.status {
        'A' => "added",
        'D' => "removed",
        'R' => "renamed",
        'T' => "changed",
        _ => "modified",
    };
    let count = |sign| file.patch.lines().filter(|line| line.starts_with(sign)).count();
    let (added, removed) = (count('+'), count('-'));
    let mut entry = json!({"filename": file.new_path, "status": status,
        "additions": added, "deletions": removed, "changes": added + removed});
    if !file.patch.is_empty() {
        entry["patch"] = file.patch.as_str().into();
    }
    if file.status == 'R' {
        entry["previous_filename"] = file.old_path.as_str().into();
    }
    entry
}

pub fn commits(state: &State, from: &str, to: &str) -> Vec<Value> {
    state.git.commits(from, to).iter().take(250).map(|sha| json!({"sha": sha})).collect()
}

pub fn comparison(state: &State, range: &str) -> Option<Value> {
    let (base, head) = range.split_once("...")?;
    let merge_base = state.git.merge_base(base, head)?;
    let (ahead, behind) = (commits(state, base, head), commits(state, head, base));
    let status = match (ahead.len(), behind.len()) {
        (0, 0) => "identical",
        (_, 0) => "ahead",
        (0, _) => "behind",
        _ => "diverged",
    };
    let files: Vec<_> = state.git.files(&merge_base, head).iter().take(300).map(file).collect();
    Some(json!({"status": status, "ahead_by": ahead.len(), "behind_by": behind.len(),
        "merge_base_commit": {"sha": merge_base}, "commits": ahead, "files": files}))
}

pub fn notes(state: &State, topic: &Topic, kind: PostKind) -> Vec<Value> {
    topic.notes.iter().filter(|it| it.post.kind == kind).map(|it| note(state, topic, it)).collect()
}

pub fn note(state: &State, topic: &Topic, note: &Note) -> Value {
    let post = &note.post;
    let time = note.time();
    let mut view = match post.kind {
        PostKind::Conversation => json!({"created_at": time}),
        PostKind::Summary => match post.event.as_deref() {
            Some("PENDING") => json!({"state": "PENDING"}),
            Some("COMMENT") => json!({"state": "COMMENTED", "submitted_at": time}),
            Some("APPROVE") => json!({"state": "APPROVED", "submitted_at": time}),
            _ => json!({"state": "CHANGES_REQUESTED", "submitted_at": time}),
        },
        PostKind::Inline => json!({
            "created_at": time,
            "pull_request_review_id": note.review,
            "path": post.path,
            "diff_hunk": note.hunk,
            "side": if post.line.is_some() { "RIGHT" } else { "LEFT" },
            "line": state.line_now(topic, note).or(post.old_line),
            "original_line": post.line.or(post.old_line),
            "original_start_line": post.start_line,
            "original_commit_id": note.commit,
        }),
    };
    if let Some(id) = note.reply_to {
        view["in_reply_to_id"] = id.into();
    }
    view["id"] = post.id.into();
    view["node_id"] = format!("C_{}", post.id).into();
    view["user"] = user(&post.author);
    view["body"] = post.body.as_str().into();
    view
}
