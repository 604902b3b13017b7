//! The tools for issues and pull requests, and the requests behind them.

mod api;
mod issues;

use serde_json::{Value, json};
use support::forge::{Kind, Site};
use support::project::Project;

fn hosted(kind: Kind) -> (Project, Site) {
    let mut project = Project::with(&[]);
    let site = Site::start(kind, &mut project);
    (project, site)
}

/// These fields of each record of a list.
fn columns(records: &Value, names: &[&str]) -> Value {
    let row = |record: &Value| names.iter().map(|name| record[name].clone()).collect::<Value>();
    records.as_array().unwrap().iter().map(row).collect()
}

fn comment(number: u64, body: &str) -> Value {
    json!({"number": number, "body": body})
}
