//! New notes: where they may go, and what they would run.

use serde_json::Value;

use super::{allow_only, not_found, views};
use crate::forge::service::{Outcome, Refusal, refusal, unknown_route};
use crate::forge::state::{Note, State, Topic};
use crate::forge::{PostKind, text};

pub fn add(
    state: &mut State,
    index: usize,
    login: &str,
    fields: &Value,
    route: &[&str],
) -> Outcome<Value> {
    let opens_thread = route == ["discussions"];
    allow_only(fields, if opens_thread { &["body", "position"] } else { &["body"] })?;
    let body = text(&fields["body"]);
    if body.trim().is_empty() || body.chars().count() > 1_000_000 {
        return Err(refusal(400, "400 Bad request - Note is blank or too long"));
    }
    let (topic, mut note) = (&state.topics[index], Note::saying(login, &body));
    match route {
        ["discussions"] if !fields["position"].is_null() => {
            note = place(state, topic, note, &fields["position"])?;
        }
        ["discussions" | "notes"] if body.contains("<!-- secondlook") => {
            note.post.kind = PostKind::Summary;
        }
        ["discussions" | "notes"] => {}
        ["discussions", id, "notes"] => {
            let opener = *topic.thread(id).first().ok_or_else(|| not_found("Discussion"))?;
            if opener.is_system {
                return Err(refusal(400, "400 Bad request - Discussion can not be replied to."));
            }
            note = opener.reply(login, &body);
        }
        _ => return Err(unknown_route()),
    }
    state.quick_actions.extend(quick_actions(&body));
    let note = state.add(index, note);
    let topic = &state.topics[index];
    Ok(if opens_thread {
        views::discussion(state, topic, &[&note])
    } else {
        views::note(state, topic, &note)
    })
}

fn place(state: &State, topic: &Topic, note: Note, position: &Value) -> Outcome<Note> {
    let required = ["position_type", "base_sha", "start_sha", "head_sha", "old_path", "new_path"];
    allow_only(position, &[&required[..], &["old_line", "new_line", "line_range"]].concat())?;
    if let Some(name) = required.iter().find(|name| !position[**name].is_string()) {
        return Err(Refusal::Violation(format!("position[{name}] is missing")));
    }
    let placed = || {
        let version = topic.versions.iter().find(|it| {
            position["base_sha"] == it.merge_base
                && position["start_sha"] == it.start
                && position["head_sha"] == it.head
        })?;
        let files = state.files(version);
        let file = files.iter().find(|it| {
            position["old_path"] == it.old_path && position["new_path"] == it.new_path
        })?;
        let lines = (position["old_line"].as_u64(), position["new_line"].as_u64());
        let row = file.rows().into_iter().find(|row| (row.old, row.new) == lines)?;
        (position["position_type"] == "text").then(|| state.placed(note, &version.head, file, row))
    };
    placed().ok_or_else(|| {
        refusal(400, r#"400 Bad request - Note {:line_code=>["must be a valid line code"]}"#)
    })
}

/// Any word after a slash counts, since each release adds commands. Only a closed fence of
/// backticks at the margin is sure to shield one.
pub fn quick_actions(text: &str) -> Vec<String> {
    let text = text.replace('\r', "");
    let command = regex::Regex::new(r"^/[A-Za-z_]+(\s|$)").unwrap();
    let (mut actions, mut shielded, mut fence) = (Vec::new(), Vec::new(), 0);
    for line in text.lines() {
        let backticks = line.len() - line.trim_start_matches('`').len();
        if fence == 0 && backticks >= 3 && !line[backticks..].contains('`') {
            fence = backticks;
        } else if fence > 0 && backticks >= fence && line[backticks..].trim().is_empty() {
            fence = 0;
            shielded.clear();
        } else if command.is_match(line) {
            if fence == 0 { &mut actions } else { &mut shielded }.push(line.to_owned());
        }
    }
    [actions, shielded].concat()
}
