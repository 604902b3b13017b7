//! The time to answer `textDocument/codeAction` in a busy server, against an idle one.
//!
//! The commit is put in the working tree, and its longest source file with a
//! finding is opened. Actions are asked for on that finding 100 times a second, whether or not the
//! last answer has come, so that a stall counts for as long as it lasts. Busy and idle phases
//! alternate. In a busy one, uncached reviews of the whole change follow each other with no gap,
//! and ten characters a second are typed in the file. The model is a script that takes 200 ms for a
//! reply. Its finder reads and searches once and then flags two added lines in each file, and its
//! verifier keeps them all. That is far more work a second than a real model would cause.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Goal, report_times};
use crate::editor::{Connection, Message, uri_of};
use crate::model::{self, Model};
use crate::product::Product;
use crate::scratch::{Commit, Scratch};
use crate::source::Language;

/// No round of a busy and an idle phase starts after this.
const DURATION: Duration = Duration::from_secs(45);
/// A busy phase goes on to the end of the review under way.
const PHASE: Duration = Duration::from_secs(4);
const SETTLE: Duration = Duration::from_millis(700);
const BETWEEN_REQUESTS: Duration = Duration::from_millis(10);
const REQUESTS_PER_KEYSTROKE: u32 = 10;
const MODEL_TIME: Duration = Duration::from_millis(200);
const LONGEST_REVIEW: Duration = Duration::from_mins(2);
const TYPED: &str = "total = first + second * measure(third, fourth)\n";

struct Editor {
    connection: Connection,
    uri: String,
    /// Of the finding. The typing is below it, at the end of the file.
    line: u64,
    lines: usize,
    keystrokes: usize,
    version: i32,
    /// The id of the review under way.
    review: Option<u64>,
    reviews: usize,
    asked: HashMap<u64, Instant>,
    times: Vec<Duration>,
}

pub fn run(scratch: &Scratch, product: &Product<'_>, commit: &Commit) -> Result<()> {
    scratch.check_out(&commit.id, &commit.parent)?;
    scratch.user_settings("model.context_tokens = 200000\n")?;
    let model = Model::serve(reply)?;
    let mut command = product.command();
    model.attach(&mut command);
    let literals = json!({"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}});
    let capabilities =
        json!({"textDocument": {"codeAction": literals}, "window": {"workDoneProgress": true}});
    let connection = Connection::start(command, &scratch.root, &capabilities)?;
    let mut editor = Editor::on_a_finding(connection, scratch)?;
    let for_one = model.take_traffic().requests;

    let (start, mut busy, mut idle) = (Instant::now(), Vec::new(), Vec::new());
    while start.elapsed() < DURATION {
        busy.extend(editor.phase(Editor::keep_busy)?);
        editor.listen(Instant::now() + SETTLE)?;
        idle.extend(editor.phase(|_, _, is_over| Ok(!is_over))?);
    }
    let (reviews, requests) = (editor.reviews, model.take_traffic().requests);
    ensure!(requests * 2 > reviews * for_one, "the reviews did not all reach the model");
    let work = format!("`codeAction` p99 of {}, during {reviews} reviews and typing", busy.len());
    let times = [busy, idle].map(|mut times| {
        times.sort();
        times[(times.len() * 99).div_ceil(100) - 1]
    });
    report_times(&work, "idle", times, Goal::TimesOrMilliseconds(2.0, 5.0));
    Ok(())
}

impl Editor {
    fn on_a_finding(mut connection: Connection, scratch: &Scratch) -> Result<Self> {
        let id = start_review(&mut connection)?;
        let deadline = Instant::now() + LONGEST_REVIEW;
        let report = loop {
            let message = connection.receive(deadline)?.context("the review did not end")?;
            connection.reply(&message, &Value::Null)?;
            if message.answers() == Some(id) {
                break message;
            }
        };
        let places = findings_of(&report)?.iter().filter_map(|finding| {
            let path = finding["path"].as_str().filter(|it| Language::of(it).is_some())?;
            let text = std::fs::read_to_string(scratch.root.join(path)).ok()?;
            Some((text.lines().count(), path, finding["line"].as_u64()? - 1, text))
        });
        let (lines, path, line, text) = places.max().context("no source file has a finding")?;
        let uri = uri_of(&scratch.root.join(path))?;
        connection.open(&uri, &text)?;
        let (keystrokes, review, reviews, asked, times) = Default::default();
        let mut editor = Self {
            connection,
            uri,
            line,
            lines,
            keystrokes,
            version: 1,
            review,
            reviews,
            asked,
            times,
        };
        editor.listen(Instant::now() + SETTLE)?;
        Ok(editor)
    }

    /// Before each request, `goes_on` gets its number and whether the phase has had its time.
    fn phase(
        &mut self,
        goes_on: impl Fn(&mut Self, u32, bool) -> Result<bool>,
    ) -> Result<Vec<Duration>> {
        let (start, mut count) = (Instant::now(), 0);
        let cursor = json!({"line": self.line, "character": 0});
        let params = json!({
            "textDocument": {"uri": self.uri},
            "range": {"start": cursor, "end": cursor},
            "context": {"diagnostics": []},
        });
        while goes_on(self, count, start.elapsed() > PHASE)? {
            ensure!(start.elapsed() < LONGEST_REVIEW, "the review did not end");
            let now = Instant::now();
            self.asked.insert(self.connection.request("textDocument/codeAction", &params)?, now);
            count += 1;
            self.listen(start + BETWEEN_REQUESTS * count)?;
        }
        while !self.asked.is_empty() {
            ensure!(start.elapsed() < LONGEST_REVIEW, "a request got no answer");
            self.listen(Instant::now() + BETWEEN_REQUESTS)?;
        }
        Ok(std::mem::take(&mut self.times))
    }

    fn keep_busy(&mut self, count: u32, is_over: bool) -> Result<bool> {
        if self.review.is_none() {
            if is_over {
                return Ok(false);
            }
            self.review = Some(start_review(&mut self.connection)?);
        }
        if count.is_multiple_of(REQUESTS_PER_KEYSTROKE) {
            let (row, column) = (self.keystrokes / TYPED.len(), self.keystrokes % TYPED.len());
            let at = json!({"line": self.lines + row, "character": column});
            let change = json!({"range": {"start": at, "end": at}, "text": TYPED[column..=column]});
            (self.keystrokes, self.version) = (self.keystrokes + 1, self.version + 1);
            self.connection.change(&self.uri, self.version, &[change])?;
        }
        Ok(true)
    }

    fn listen(&mut self, until: Instant) -> Result<()> {
        while let Some(message) = self.connection.receive(until)? {
            self.connection.reply(&message, &Value::Null)?;
            let Some(id) = message.answers() else { continue };
            if let Some(sent) = self.asked.remove(&id) {
                let mut actions = message.body["result"].as_array().into_iter().flatten();
                ensure!(actions.any(|it| it["kind"] == "quickfix"), "the finding had no action");
                self.times.push(message.arrived - sent);
            } else if self.review.take_if(|review| *review == id).is_some() {
                findings_of(&message)?;
                self.reviews += 1;
            }
        }
        Ok(())
    }
}

fn start_review(connection: &mut Connection) -> Result<u64> {
    connection.command("review", &json!({"wait": true, "no_cache": true}))
}

fn findings_of(response: &Message) -> Result<&Vec<Value>> {
    let report = &response.body["result"];
    ensure!(report["outcome"] == "completed", "the review failed: {}", report["error"]);
    report["findings"].as_array().context("the review has no findings")
}

fn reply(request: &Value) -> Value {
    std::thread::sleep(MODEL_TIME);
    if model::offers(request, "submit_verdict") {
        return model::calls("submit_verdict", &json!({"keep": true, "reason": "It holds."}));
    }
    let messages = request["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let task = messages.iter().find(|it| it["role"] == "user");
    let findings = claims(task.and_then(|it| it["content"].as_str()).unwrap_or_default());
    match (messages.iter().filter(|it| it["role"] == "tool").count(), findings.first()) {
        (0, Some(first)) => model::calls("read_file", &json!({"path": first["path"]})),
        (1, Some(first)) => model::calls("search_text", &json!({"query": first["quote"]})),
        _ => model::finds(&findings),
    }
}

/// The first two added lines of some length in each of the task's files.
fn claims(task: &str) -> Vec<Value> {
    let files = task.split("<file path=\"").skip(1).filter_map(|it| it.split_once('"'));
    let claims = files.flat_map(|(path, listing)| {
        let added = listing.lines().filter_map(|row| {
            let (number, code) = row.split_once(" +")?;
            Some((number.parse::<usize>().ok()?, code.trim())).filter(|_| code.trim().len() > 20)
        });
        added.take(2).map(move |(line, quote)| {
            json!({
                "path": path, "line": line, "quote": quote, "replacement": format!("{quote} "),
                "severity": "warning", "category": "bug",
                "title": format!("Line {line} of {path}"), "message": "It fails on empty input.",
            })
        })
    });
    claims.collect()
}
