//! Questions about an earlier answer that was about no finding. The caller keeps the exchanges.

use anyhow::{Result, ensure};
use futures::future::BoxFuture;

use super::command::answer;
use super::{Exchange, ExplainSubject};
use crate::session::Session;
use base::finding::Span;
use base::job::Job;
use base::secrets::redact;
use base::text::clip;

/// How many of the newest exchanges the agent is given.
const EARLIER_EXCHANGES: usize = 4;
const ANSWER_CHARACTERS: usize = 3_000;

/// Has a read-only agent answer a question about `code`, after the `earlier` exchanges about it.
pub fn ask_about_code<'a>(
    session: &'a Session,
    job: &'a Job,
    code: Span,
    earlier: &'a [Exchange],
    question: &'a str,
) -> BoxFuture<'a, Result<Exchange>> {
    Box::pin(async move {
        let question = redact(question.trim());
        ensure!(!question.is_empty(), "the question is empty");
        let mut request = "Answer the programmer's question about the code below.\n".to_owned();
        for exchange in &earlier[earlier.len().saturating_sub(EARLIER_EXCHANGES)..] {
            let (asked, answered) = (&exchange.question, clip(&exchange.answer, ANSWER_CHARACTERS));
            request +=
                &format!("<asked>\n{asked}\n</asked>\n<answered>\n{answered}\n</answered>\n");
        }
        request += &format!("<question>\n{question}\n</question>\n");
        let answer = answer(session, job, &ExplainSubject::Code(code), &request).await?;
        Ok(Exchange { question, answer, refutation: None })
    })
}
