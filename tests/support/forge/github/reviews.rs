//! A review is taken whole or not at all, and the refusal does not say which comment was at fault.

use serde_json::{Value, json};

use super::{views, within_limit};
use crate::forge::bare::FileDiff;
use crate::forge::service::{Outcome, Refusal};
use crate::forge::state::{Note, State};
use crate::forge::{PostKind, text};
use crate::http::Response;

pub fn submit(state: &mut State, index: usize, login: &str, fields: &Value) -> Outcome {
    let topic = &state.topics[index];
    let version = topic.version();
    let event = fields["event"].as_str().unwrap_or("PENDING");
    let comments = fields["comments"].as_array().map_or(&[][..], Vec::as_slice);
    let mut summary = Note::saying(login, &text(&fields["body"]));
    summary.post.kind = PostKind::Summary;
    summary.commit = fields["commit_id"].as_str().unwrap_or(&version.head).into();

    if !state.git.commits(&version.start, &version.head).contains(&summary.commit)
        && !topic.versions.iter().any(|version| version.head == summary.commit)
    {
        return Err(unprocessable("The commitOID is not part of the pull request"));
    }
    if matches!(event, "COMMENT" | "REQUEST_CHANGES") && summary.post.body.is_empty() {
        return Err(unprocessable("A review with this event needs a body"));
    }
    if matches!(event, "APPROVE" | "REQUEST_CHANGES") && topic.author == login {
        return Err(unprocessable("Can not approve or request changes on your own pull request"));
    }
    let merge_base = state.git.merge_base(&version.start, &summary.commit).unwrap();
    let files = state.git.files(&merge_base, &summary.commit);
    let place = |comment| place(state, login, &summary.commit, &files, comment);
    let inline = comments.iter().map(place).collect::<Outcome<Vec<_>>>()?;

    let review = state.next_id();
    summary.post.id = review;
    for mut note in inline.into_iter().chain([summary]) {
        (note.review, note.post.event) = (Some(review), Some(event.into()));
        state.add(index, note);
    }
    let topic = &state.topics[index];
    Ok(Response::json(200, &views::note(state, topic, topic.note(review).unwrap())))
}

fn place(
    state: &State,
    login: &str,
    commit: &str,
    files: &[FileDiff],
    comment: &Value,
) -> Outcome<Note> {
    let file = files.iter().find(|file| comment["path"] == file.new_path);
    let file = file.ok_or_else(|| unprocessable("Path could not be resolved"))?;
    let rows = file.rows();
    let row = |line: &Value, side: &str| {
        let line = line.as_u64()?;
        rows.iter().copied().find(|row| match side {
            "RIGHT" => row.new == Some(line),
            "LEFT" => row.old == Some(line),
            _ => false,
        })
    };
    let last = row(&comment["line"], comment["side"].as_str().unwrap_or("RIGHT"));
    let last = last.ok_or_else(|| unprocessable("Line could not be resolved"))?;
    let mut note = Note::saying(login, &within_limit(&comment["body"])?);
    if !comment["start_line"].is_null() {
        let first = row(&comment["start_line"], &text(&comment["start_side"]));
        let first = first.filter(|first| first.hunk == last.hunk);
        let first = first
            .ok_or_else(|| unprocessable("Start line must be part of the same hunk as the line"))?;
        if first.end >= last.end {
            return Err(unprocessable("Start line must precede the end line"));
        }
        note.post.start_line = comment["start_line"].as_u64();
    }
    Ok(state.placed(note, commit, file, last))
}

/// Unlike elsewhere, the errors are strings.
fn unprocessable(error: &str) -> Refusal {
    Refusal::Answer(Response::json(
        422,
        &json!({"message": "Unprocessable Entity", "errors": [error]}),
    ))
}
