//! The conversation about a finding, which the terminal and every editor share.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::ExplainSubject;
use super::command::answer;
use crate::session::Session;
use base::finding::Finding;
use base::job::Job;
use base::secrets::redact;
use base::store;
use base::text::clip;

const VERSION: u32 = 1;
/// What starts the last line of an answer that finds the finding wrong.
const REFUTED: &str = "REFUTED:";
/// The characters of earlier exchanges that the agent is given, the newest first.
const EARLIER_CHARACTERS: usize = 12_000;

/// One question about a finding, with its answer. Both are redacted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange {
    /// What the user asked.
    pub question: String,
    /// The agent's answer, in Markdown.
    pub answer: String,
    /// Why the finding is wrong, in one sentence, if that is what the answer comes to.
    pub refutation: Option<String>,
}

/// Has a read-only agent answer a question about a finding, and adds both to its conversation.
pub fn ask<'a>(
    session: &'a Session,
    job: &'a Job,
    finding: &'a Finding,
    question: &'a str,
) -> BoxFuture<'a, Result<Exchange>> {
    Box::pin(async move {
        let question = redact(question.trim());
        ensure!(!question.is_empty(), "the question is empty");
        let request = request(&exchanges(session, &finding.id), &question);
        let subject = ExplainSubject::Finding(Box::new(finding.clone()));
        let (answer, refutation) = split(&answer(session, job, &subject, &request).await?);
        let exchange = Exchange { question, answer, refutation };
        // It is paid for, so it is shown even if it cannot be kept.
        if let Err(error) = remember(session, &finding.id, &exchange) {
            job.warn(format!("a later question will not know of this one: {error:#}"));
        }
        Ok(exchange)
    })
}

/// The questions that were asked about the finding with this id, oldest first.
pub fn exchanges(session: &Session, id: &str) -> Vec<Exchange> {
    store::load(&file(session, id), VERSION).ok().flatten().unwrap_or_default()
}

fn remember(session: &Session, id: &str, exchange: &Exchange) -> Result<()> {
    let _lock = store::lock(&session.own_file("state/questions.lock"))?;
    let mut all = exchanges(session, id);
    all.push(exchange.clone());
    store::save(&file(session, id), VERSION, &all)
}

fn file(session: &Session, id: &str) -> PathBuf {
    session.own_file(&format!("cache/questions-{}.json", &store::digest([id])[..16]))
}

fn request(earlier: &[Exchange], question: &str) -> String {
    let mut room = EARLIER_CHARACTERS;
    let mut kept = Vec::new();
    for Exchange { question, answer, .. } in earlier.iter().rev() {
        let text = format!("<asked>\n{question}\n</asked>\n<answered>\n{answer}\n</answered>\n");
        kept.push(clip(&text, room).into_owned());
        room = room.saturating_sub(text.len());
        if room == 0 {
            break;
        }
    }
    kept.reverse();
    format!(
        "Answer the programmer's question about the finding below, and explain no more than that \
         needs. If you conclude from the code that the finding is wrong, end with one more line: \
         {REFUTED} and the reason, in one sentence.\n{}<question>\n{question}\n</question>\n",
        kept.concat()
    )
}

/// An answer without its line of refutation, and the reason in that line.
fn split(answer: &str) -> (String, Option<String>) {
    let (rest, last) = answer.rsplit_once('\n').unwrap_or(("", answer));
    let decoration = ['*', '_', '`', ' '];
    let reason = last.trim_start_matches(decoration).strip_prefix(REFUTED);
    match reason.map(|reason| reason.trim_start_matches(['*', '_', ' ']).trim_end_matches('*')) {
        Some(reason) if !reason.is_empty() => {
            let shown = if rest.trim().is_empty() { reason } else { rest.trim_end() };
            (shown.to_owned(), Some(reason.to_owned()))
        }
        _ => (answer.to_owned(), None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_last_line_refutes() {
        let reason = Some("It is checked.".to_owned());
        assert_eq!(split("No.\n\n**REFUTED:** It is checked."), ("No.".to_owned(), reason.clone()));
        assert_eq!(split("REFUTED: It is checked."), ("It is checked.".to_owned(), reason));
        for answer in ["It is not REFUTED: see above.", "REFUTED: no\nIt holds."] {
            assert_eq!(split(answer), (answer.to_owned(), None));
        }
    }
}
