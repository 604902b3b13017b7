//! `secondlook.prove`, and a proof as Markdown.

use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;
use tower_lsp::lsp_types::MessageType;

use super::editor::{Editor, escape_markdown};
use super::explanations;
use super::jobs::{JobHandle, JobKind};
use super::publisher::{self, RefreshReason};
use base::finding::{Finding, Proof, ProofSection};
use base::secrets::redact;
use base::text::{one_line, printable};
use engine::proof::{ProveRequest, ProveTarget};
use engine::session::Session;

/// The arguments of `secondlook.prove`.
#[derive(Deserialize)]
pub struct ProveParams {
    /// The finding's id.
    pub id: String,
}

/// Tries the finding as a job, publishes it with its proof, and says how it went.
pub async fn prove(editor: &Arc<Editor>, session: &Arc<Session>, finding: Finding) -> Result<()> {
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
    if let Some((finding, proof)) = finding.and_then(|it| Some((it, it.failing_proof()?))) {
        let heading = format!("# {}\n\n`{}`", one_line(&finding.title), finding.site.location());
        let document = format!("{}\n\n{}\n", escape_markdown(&heading), markdown(proof));
        explanations::show(editor, session, &document).await;
    }
    editor.show_message(MessageType::INFO, &report.summary()).await;
    Ok(())
}

/// The proof's summary, and its sections in code blocks that nothing in them can end.
pub fn markdown(proof: &Proof) -> String {
    let plain = |text: &str| escape_markdown(&one_line(text)).replace(['`', '~'], "'");
    let sections = proof.sections().into_iter().map(|ProofSection { heading, language, body }| {
        let longest = body.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
        let fence = "`".repeat(longest.max(2) + 1);
        format!("{}\n\n{fence}{language}\n{}\n{fence}", plain(&heading), printable(&redact(body)))
    });
    [plain(&proof.summary())].into_iter().chain(sections).collect::<Vec<_>>().join("\n\n")
}
