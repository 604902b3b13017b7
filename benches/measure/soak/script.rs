//! The model. It flags every `risky(N)` that a change adds, and mends the one that it is asked to.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::{Value, json};

use crate::model;

/// Long enough for edits and cancels to arrive while an agent waits.
const MODEL_TIME: Duration = Duration::from_millis(25);

/// A fault, as its finding's title names it.
pub struct Fault {
    pub code: String,
    pub path: String,
}

impl Fault {
    pub fn named_in(text: &str) -> Option<Self> {
        static TITLE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"Unchecked (risky\(\d+\)) in (\S+\.py)").expect("it is valid")
        });
        let (_, [code, path]) = TITLE.captures(text)?.extract();
        Some(Self { code: code.to_owned(), path: path.to_owned() })
    }

    pub fn mended(&self) -> String {
        self.code.replace("risky(", "checked(\"🛟\", ")
    }
}

pub fn faulty_line(number: usize) -> String {
    format!("    label = \"😀é\"; outcome = risky({number})\n")
}

pub fn reply(request: &Value) -> Value {
    std::thread::sleep(MODEL_TIME);
    let messages = request["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let task = messages.iter().find(|it| it["role"] == "user");
    let task = task.and_then(|it| it["content"].as_str()).unwrap_or_default();
    if model::offers(request, "submit_verdict") {
        return model::calls("submit_verdict", &json!({"keep": true, "reason": "It holds."}));
    } else if model::offers(request, "submit_review") {
        return model::finds(&claims(task));
    }
    match Fault::named_in(task).filter(|_| messages.iter().all(|it| it["role"] != "tool")) {
        Some(fault) => {
            let edit = json!({"path": fault.path, "old": fault.code, "new": fault.mended()});
            model::calls("edit_file", &edit)
        }
        None => model::says("That is all."),
    }
}

fn claims(task: &str) -> Vec<Value> {
    static ADDED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^(\d+) \+.* (risky\(\d+\))").expect("it is valid"));
    let files = task.split("<file path=\"").skip(1).filter_map(|it| it.split_once('"'));
    let claims = files.flat_map(|(path, listing)| {
        ADDED.captures_iter(listing).map(move |row| {
            let fault = Fault { code: row[2].to_owned(), path: path.to_owned() };
            json!({
                "path": path, "line": row[1], "quote": fault.code, "replacement": fault.mended(),
                "severity": "warning", "category": "bug",
                "title": format!("Unchecked {} in {path}", fault.code), "message": "It may fail.",
            })
        })
    });
    claims.collect()
}
