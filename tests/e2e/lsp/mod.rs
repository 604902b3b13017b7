//! The language server, driven over its stdin and stdout.

mod diagnostics;
mod dismissals;
mod drafts;
mod explanations;
mod fixes;
mod lifecycle;
#[cfg(target_os = "linux")]
mod load;
mod notebooks;
mod offers;
mod proofs;
mod references;
mod saves;
mod settings;
mod sharing;
mod threads;
mod tools;

use serde_json::{Value, json};
use support::latch::Latch;
use support::lsp::Client;
use support::model::{Answer, ModelServer, Seen};
use support::project::Project;

const SOUND: &str = "def mean(values):\n    total = sum(values)\n    return total / len(values)\n";
const FAULTY: &str =
    "def mean(values):\n    total = sum(values)\n    return total / (len(values) - 1)\n";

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
