//! Reviews through each provider's format, against a server that is as strict as the real one.

mod clouds;
mod editor;
mod failures;
mod formats;
mod init;
mod servers;
mod setup;
mod sloppy;
mod spending;

use serde_json::{Value, json};
use support::model::{Answer, ModelServer, Seen, Wire};
use support::project::{Project, Run};

const TITLE: &str = "Le total dépasse 合计 😀";

/// Checks every format, at the same time because retries wait.
fn each_wire(check: impl Fn(Wire) + Sync) {
    std::thread::scope(|scope| {
        for wire in Wire::ALL {
            let check = &check;
            let thread = std::thread::Builder::new().name(format!("{wire:?}"));
            thread.spawn_scoped(scope, move || check(wire)).unwrap();
        }
    });
}

/// A repository with one faulty change, and no model.
pub fn faulty_project() -> Project {
    let project = Project::with(&[
        ("cart.py", "def total(prices):\n    return sum(prices)\n"),
        ("tax.py", "RATE = 0.2\n"),
    ]);
    project.write("cart.py", "def total(prices):\n    return sum(prices[1:])\n");
    project
}

fn project_for(server: &ModelServer) -> Project {
    let mut project = faulty_project();
    server.configure(&mut project);
    project
}

fn review_of_the_fault() -> Value {
    json!({"summary": "One fault.", "findings": [{
        "path": "cart.py",
        "line": 2,
        "quote": "sum(prices[1:])",
        "severity": "critical",
        "category": "bug",
        "title": TITLE,
        "message": "The first price is left out.",
    }]})
}

fn submit() -> Answer {
    Answer::call("submit_review", review_of_the_fault())
}

/// A script that gives `first` to the first request, and finds the fault after that.
fn first_then_submit(first: Answer) -> impl Fn(&Seen) -> Answer + Send + Sync {
    move |seen| if seen.number == 0 { first.clone() } else { submit() }
}

/// The report of a review that finished and found the fault.
#[track_caller]
fn found_the_fault(run: &Run) -> Value {
    let report = run.json(0);
    assert_eq!(report["verdict"], "needs_changes", "{report}");
    assert_eq!(report["findings"].as_array().unwrap().len(), 1, "{report}");
    assert_eq!(report["findings"][0]["title"], TITLE);
    report
}

#[track_caller]
pub fn assert_mentions(message: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(message.contains(phrase), "{phrase:?} is missing from {message:?}");
    }
}
