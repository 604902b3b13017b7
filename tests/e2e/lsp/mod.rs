//! The language server, driven over its stdin and stdout.

pub mod client;
mod diagnostics;
mod dismissals;
mod explanations;
mod fixes;
mod lifecycle;
#[cfg(target_os = "linux")]
mod load;
mod offers;
mod references;
mod saves;
mod settings;
mod sharing;
mod stage;
mod tools;
mod trials;

use serde_json::{Value, json};

use self::client::Client;
use crate::support::latch::Latch;
use crate::support::model::{Answer, ModelServer, Seen};
use crate::support::project::Project;

const SOUND: &str = "def mean(values):\n    total = sum(values)\n    return total / len(values)\n";
const FAULTY: &str =
    "def mean(values):\n    total = sum(values)\n    return total / (len(values) - 1)\n";
const CONFLICT: &str = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n";

fn finding() -> Value {
    json!({
        "path": "stats.py", "line": 3, "quote": "(len(values) - 1)", "replacement": "len(values)",
        "severity": "critical", "category": "bug", "title": "Divides by one too few", "message": "mean([2]) fails.",
    })
}

fn submit(findings: &[Value]) -> Answer {
    Answer::call("submit_review", json!({"summary": "Changes the mean.", "findings": findings}))
}

fn edit(path: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("edit_file", json!({"path": path, "old": old, "new": new}))
}

fn is_finder(seen: &Seen) -> bool {
    seen.tools.iter().any(|tool| tool == "submit_review")
}

/// A repository whose `stats.py` has just become [`FAULTY`].
fn faulty_project(model: &ModelServer) -> Project {
    let mut project = Project::with(&[("stats.py", SOUND), ("report.py", "print(mean(scores))\n")]);
    project.write("stats.py", FAULTY);
    model.configure(&mut project);
    project
}

/// An editor that shows [`finding`]. The model's fixer makes these calls once `fixer` is open.
fn reviewed(calls: Vec<(&'static str, Value)>, fixer: &Latch) -> (Client, Project, ModelServer) {
    let fixer = fixer.clone();
    let model = ModelServer::chat(move |seen| match seen.turn {
        _ if is_finder(seen) => submit(&[finding()]),
        0 => {
            fixer.pass();
            Answer::calls(calls.clone())
        }
        _ => Answer::text("Divided by the count."),
    });
    let project = faulty_project(&model);
    let mut client = Client::start(&project);
    client.open("stats.py", FAULTY);
    client.review();
    client.diagnostics_on("stats.py", &[2]);
    (client, project, model)
}

type Calls = Vec<(&'static str, Value)>;

/// An agent that makes each round's calls and then replies, as often as it is sent back.
fn in_rounds(rounds: Vec<Calls>) -> ModelServer {
    ModelServer::chat(move |seen| match rounds.get(seen.turn / 2) {
        Some(calls) if seen.turn % 2 == 0 => Answer::calls(calls.clone()),
        _ => Answer::text(&format!("Attempt {}.", seen.turn / 2 + 1)),
    })
}

/// "Fix this" on another tool's diagnostic.
fn fix_line(client: &mut Client, path: &str, line: u64) {
    let diagnostic = json!({"range": client::range(line, 0, line, 0), "message": "It is wrong."});
    client.command("fix", &json!({"uri": client.uri(path), "diagnostic": diagnostic}));
}
