//! `secondlook.prove`.

use std::sync::Arc;

use anyhow::{Result, ensure};
use tokio_util::sync::CancellationToken;
use tower_lsp::lsp_types::MessageType;

use super::editor::{Editor, escape_markdown};
use super::jobs::{JobHandle, JobKind};
use super::publisher::{self, RefreshReason};
use super::{explanations, markdown, threads};
use base::finding::Finding;
use base::text::one_line;
use engine::proof::{ProveRequest, ProveTarget};
use engine::session::Session;

/// Tries the finding as a job, publishes it with its proof, and says how it went.
pub async fn prove(editor: &Arc<Editor>, session: &Arc<Session>, finding: Finding) -> Result<()> {
    ensure!(
        session.repository.is_repo(),
        "a proof compares your code with an earlier commit, and this folder has no git"
    );
    let file = finding.site.path.under(session.root());
    let handle =
        JobHandle::start(editor, session, JobKind::Other, "Proving", &CancellationToken::new())
            .await;
    // Whoever asks again after a proof that showed nothing wants another try.
    let no_cache = finding.proof().is_some() && !finding.is_proven();
    let request = ProveRequest { target: ProveTarget::Shown(Box::new(finding)), no_cache };
    let mut report = engine::proof::run(session, &handle.job, request).await;
    drop(handle);
    publisher::refresh(editor, vec![RefreshReason::Edited(file)]).await;
    if let Some(error) = report.failure.take() {
        return Err(error);
    }
    let finding = report.finding.as_ref().filter(|_| report.dropped_because.is_none());
    if let Some(finding) = finding.filter(|_| editor.capabilities().shows_threads) {
        threads::of_finding(editor, session, finding).send(editor, true).await;
    } else if let Some((finding, proof)) = finding.and_then(|it| Some((it, it.failing_proof()?))) {
        let heading = format!("# {}\n\n`{}`", one_line(&finding.title), finding.site.location());
        let document = format!("{}\n\n{}\n", escape_markdown(&heading), markdown::proof(proof));
        explanations::show(editor, session, Some(&finding.id), document).await;
    }
    editor.show_message(MessageType::INFO, &report.summary()).await;
    Ok(())
}
