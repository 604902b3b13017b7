//! Holds requests, and the stand-in's own answers, to GitHub's OpenAPI description.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::forge::service::{Outcome, Refusal};
use crate::http::{Request, Response};

/// One for all tests, as the description is large. It ends when its input does.
static CHECKER: LazyLock<Mutex<Child>> = LazyLock::new(|| {
    let mut command = Command::new("github-node");
    command.args(["-e", include_str!("schema.cjs")]).stdin(Stdio::piped()).stdout(Stdio::piped());
    Mutex::new(command.spawn().expect("github-node is not on PATH; use tests/run"))
});

pub fn check_request(request: &Request) -> Outcome<()> {
    let body = String::from_utf8_lossy(&request.bytes);
    check(request, json!({"query": request.query(), "headers": request.headers, "body": body}))
}

pub fn check_response(request: &Request, response: &Response) -> Outcome<()> {
    if response.status >= 300 || !response.headers.contains_key("content-type") {
        return Ok(());
    }
    check(request, json!({"status": response.status, "answer": response.body()}))
}

fn check(request: &Request, mut question: Value) -> Outcome<()> {
    question["method"] = request.method.to_lowercase().into();
    question["route"] = request.route().strip_prefix("/api/v3").unwrap_or("?").into();
    let mut checker = CHECKER.lock();
    checker.stdin.as_mut().unwrap().write_all(format!("{question}\n").as_bytes()).unwrap();
    let mut line = String::new();
    BufReader::new(checker.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    let faults: Vec<String> = serde_json::from_str(&line).unwrap();
    if faults.is_empty() { Ok(()) } else { Err(Refusal::Violation(faults.join("; "))) }
}
