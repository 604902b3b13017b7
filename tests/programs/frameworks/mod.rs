//! Real applications, started by their real frameworks.

mod django;
mod laravel;
pub mod samples;

use serde_json::Value;
use support::frameworks::word;

/// Each listed route on a line.
fn headings(listing: &Value) -> Vec<String> {
    let heading = |route: &Value| {
        let methods: Vec<_> = route["methods"].as_array().unwrap().iter().map(word).collect();
        [&methods.join("|"), word(&route["uri"]), word(&route["name"]), word(&route["action"])]
            .join(" ")
    };
    listing["routes"].as_array().unwrap().iter().map(heading).collect()
}

#[track_caller]
fn model<'a>(survey: &'a Value, name: &str) -> &'a Value {
    let tables = survey["tables"].as_array().unwrap().iter();
    let found =
        tables.flat_map(|it| it["models"].as_array().unwrap()).find(|it| it["name"] == name);
    found.unwrap_or_else(|| panic!("{name} is missing from {survey}"))
}

/// Each of a model's on a line.
fn associations(model: &Value) -> Vec<String> {
    let line = |it: &Value| {
        let facts = ["name", "kind", "target", "foreign_key"].map(|key| word(&it[key]));
        facts.join(" ") + if it["is_eager"] == true { " eager" } else { "" }
    };
    model["associations"].as_array().unwrap().iter().map(line).collect()
}

/// The paths of the files that a console command wrote.
fn written(result: &Value) -> Vec<&str> {
    result["files"].as_array().unwrap().iter().map(|file| word(&file["path"])).collect()
}
