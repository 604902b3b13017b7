//! A sample fault, models that find it, and ways to read a report.

use serde_json::{Value, json};

use crate::model::{Answer, ModelServer, Seen};
use crate::project::Project;

/// A correct `cart.py`.
pub const SOUND: &str = "def total(prices):\n    return sum(prices)\n";
/// [`SOUND`] with [`FAULT`] in it.
pub const FAULTY: &str = "def total(prices):\n    return sum(prices[1:])\n";
/// The code that leaves out the first price.
pub const FAULT: &str = "sum(prices[1:])";

/// A repository whose `cart.py` was committed sound and is now faulty.
pub fn faulty_cart(server: &ModelServer) -> Project {
    let project = reviewed_by(server, &[("cart.py", SOUND)]);
    project.write("cart.py", FAULTY);
    project
}

/// A repository with these files committed, and this model.
pub fn reviewed_by(server: &ModelServer, files: &[(&str, &str)]) -> Project {
    let mut project = Project::with(files);
    server.configure(&mut project);
    project
}

/// A made-up token that looks like GitHub's. In two parts, so that this file holds no credential.
pub fn github_token() -> String {
    format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6")
}

/// A critical finding, as a model submits it.
pub fn claim(path: &str, line: usize, quote: &str) -> Value {
    json!({
        "path": path,
        "line": line,
        "quote": quote,
        "severity": "critical",
        "category": "bug",
        "title": "The first price is left out",
        "message": "Every total is too low.",
    })
}

/// The object with one more field.
pub fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

/// The claim with another title and message.
pub fn worded(claim: Value, title: &str, message: &str) -> Value {
    with(with(claim, "title", title), "message", message)
}

/// A verifier's answer.
pub fn verdict(keep: bool, reason: &str) -> Answer {
    Answer::call("submit_verdict", json!({"keep": keep, "reason": reason}))
}

/// A verdict that names an entry of the verifier's list of known findings, or 0 for none.
pub fn same_as(number: usize) -> Answer {
    Answer::call("submit_verdict", json!({"keep": true, "reason": "", "same_as": number}))
}

/// The arguments of `submit_review`.
pub fn submission(claims: &[Value]) -> Value {
    json!({"summary": "It changes the total.", "findings": claims})
}

/// A finder's answer.
pub fn submit(claims: &[Value]) -> Answer {
    Answer::call("submit_review", submission(claims))
}

/// A model that makes these claims, whatever it is shown.
pub fn claiming(claims: Vec<Value>) -> ModelServer {
    ModelServer::chat(move |_| submit(&claims))
}

/// A model that reports [`FAULT`] wherever its prompt shows it on an added line.
pub fn spotter() -> ModelServer {
    ModelServer::chat(spot)
}

/// The script of [`spotter`].
pub fn spot(seen: &Seen) -> Answer {
    let mut claims = Vec::new();
    for (path, listing) in listings(seen) {
        for row in listing.lines().filter(|row| row.contains(FAULT)) {
            if let Some(line) = row.split_once(" +").and_then(|(line, _)| line.parse().ok()) {
                claims.push(with(claim(&path, line, FAULT), "replacement", "sum(prices)"));
            }
        }
    }
    submit(&claims)
}

/// Each file in the prompt: its path, and the rest of its listing.
pub fn listings(seen: &Seen) -> Vec<(String, String)> {
    let files = seen.prompt.split("<file path=").skip(1).map(|file| {
        let (path, listing) = file.split_once(" status=").unwrap();
        (serde_json::from_str(path).unwrap(), listing.to_owned())
    });
    files.collect()
}

/// Whether the request is a finder's.
pub fn is_finder(seen: &Seen) -> bool {
    seen.tools.iter().any(|tool| tool == "submit_review")
}

/// A model that makes these calls together and then finishes, as the finder or as the fixer.
pub fn calling(calls: Vec<(&'static str, Value)>) -> ModelServer {
    ModelServer::chat(move |seen| match seen.turn {
        0 => Answer::calls(calls.clone()),
        _ if is_finder(seen) => submit(&[]),
        _ => Answer::text("Done."),
    })
}

/// A call of `edit_file`.
pub fn edit(path: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("edit_file", json!({"path": path, "old": old, "new": new}))
}

/// A call of `write_file`.
pub fn create(path: &str, content: &str) -> (&'static str, Value) {
    ("write_file", json!({"path": path, "content": content}))
}

/// What the tools answered in the last conversation.
pub fn results(server: &ModelServer) -> Vec<String> {
    server.requests().pop().unwrap().results
}

/// Everything that the model was sent.
pub fn all_sent(server: &ModelServer) -> String {
    [server.requests(), server.verifications(), server.judgements()]
        .concat()
        .into_iter()
        .map(|seen| seen.text)
        .collect()
}

/// `path:line` of each finding.
pub fn places(report: &Value) -> Vec<String> {
    each(&report["findings"], |it| format!("{}:{}", it["path"].as_str().unwrap(), it["line"]))
}

/// `path: reason` of each skipped file.
pub fn skipped(report: &Value) -> Vec<String> {
    each(&report["skipped"], |it| {
        format!("{}: {}", it["path"].as_str().unwrap(), it["reason"].as_str().unwrap())
    })
}

/// The id of each finding.
pub fn ids(report: &Value) -> Vec<String> {
    each(&report["findings"], |it| it["id"].as_str().unwrap().to_owned())
}

fn each(list: &Value, describe: impl Fn(&Value) -> String) -> Vec<String> {
    list.as_array().unwrap().iter().map(describe).collect()
}

/// Checks that the text has every phrase.
#[track_caller]
pub fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is missing from:\n{text}");
    }
}

/// Checks that the text has none of the phrases.
#[track_caller]
pub fn assert_lacks(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(!text.contains(phrase), "{phrase:?} should not be in:\n{text}");
    }
}

/// A merge conflict, which a built-in check reports in any file.
pub const CONFLICT: &str = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n";
