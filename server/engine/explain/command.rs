//! Explanations, and the files in which editors open the long ones.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use futures::future::BoxFuture;

use super::{ExplainSubject, ask_model};
use crate::history::{HistoryEntry, HistoryKind, Recorder};
use crate::session::{MODEL_SET_UP, Session};
use base::job::Job;
use base::store;
use repo::Revision;

const DOCUMENT: &str = "explanation-";
const EARLIER_DOCUMENTS: usize = 20;

/// Explains a finding or a piece of the working tree's code, in Markdown.
pub fn run<'a>(
    session: &'a Session,
    job: &'a Job,
    subject: &'a ExplainSubject,
) -> BoxFuture<'a, Result<String>> {
    let request = match subject {
        ExplainSubject::Finding(_) => "Explain this finding.",
        ExplainSubject::Code(_) => "Explain this code.",
    };
    Box::pin(answer(session, job, subject, request))
}

/// The agent's answer to `request`, which is about `subject`.
pub(super) async fn answer(
    session: &Session,
    job: &Job,
    subject: &ExplainSubject,
    request: &str,
) -> Result<String> {
    let job_config = session.job_config().await?;
    let model = job_config.model().await?;
    let model = model.with_context(|| format!("this needs a model; {MODEL_SET_UP}"))?;
    let old = session.current_work().await?.old;
    let snapshot = session.snapshot(&job_config.workspace, Revision::WorkingTree);
    let recorder = Recorder::start(job);
    let answer =
        ask_model(&recorder.job, &model, &job_config.tools, snapshot, old, subject, request).await;
    if recorder.has_spent() {
        let about = match subject {
            ExplainSubject::Finding(finding) => finding.title.clone(),
            ExplainSubject::Code(span) => span.location(),
        };
        let (result, failure) =
            (answer.as_ref().map_or("", |_| "Answered."), answer.as_ref().err());
        recorder.save(session, HistoryEntry::new(HistoryKind::Question, &about, result, failure));
    }
    answer
}

/// Saves Markdown in the cache for an editor to open, and returns the file's path. The file is
/// named by its content, so that an editor never shows an earlier one from an open buffer.
pub fn save_document(session: &Session, markdown: &str) -> Result<PathBuf> {
    let file = session.own_file(&format!("cache/{DOCUMENT}{}.md", &store::digest([markdown])[..8]));
    if let Some(folder) = file.parent() {
        remove_old_documents(folder);
    }
    store::replace(&file, markdown.as_bytes())?;
    Ok(file)
}

/// Deletes all but the newest documents. Only a model's review trims the cache, and someone who
/// just runs tests may never start one.
fn remove_old_documents(folder: &Path) {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let documents =
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(DOCUMENT));
    let dated =
        documents.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())));
    let mut documents: Vec<_> = dated.collect();
    documents.sort();
    for (_, file) in documents.iter().rev().skip(EARLIER_DOCUMENTS) {
        drop(std::fs::remove_file(file));
    }
}
