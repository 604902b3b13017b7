//! `secondlook eval`, and its reports.

use serde_json::Value;

use crate::model::ModelServer;
use crate::project::{Project, Run};

/// A project with this model. A folder that is no repository.
pub fn evaluator(server: &ModelServer) -> Project {
    let mut project = Project::without_git();
    server.configure(&mut project);
    project
}

/// Runs `secondlook eval --output json` with more arguments.
pub fn eval(project: &Project, arguments: &[&str]) -> Run {
    project.run(&[&["eval", "--output", "json"], arguments].concat())
}

/// `case: status` of each run.
pub fn statuses(report: &Value) -> Vec<String> {
    let runs = report["runs"].as_array().unwrap().iter();
    runs.map(|run| format!("{}: {}", run["case"], run["status"]).replace('"', "")).collect()
}

/// The source of the built-in cases.
pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../evals");

/// The cases that `eval --list` names.
pub fn listed(arguments: &[&str]) -> Vec<Value> {
    let listing = eval(&Project::without_git(), &[&["--list"], arguments].concat()).json(0);
    listing["cases"].as_array().unwrap().clone()
}

/// The ids of the built-in cases of this kind.
pub fn ids_of(kind: &str) -> Vec<String> {
    let cases = listed(&[]).into_iter().filter(|case| case["kind"] == kind);
    cases.map(|case| case["case"].as_str().unwrap().to_owned()).collect()
}
