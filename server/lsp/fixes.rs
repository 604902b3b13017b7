//! The commands that edit: `applyFix`, `fix`, `fixAll`, `writeTest`, `run` and `undoFix`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;
use tower_lsp::lsp_types::{Diagnostic, MessageType, NumberOrString, Range};

use super::commands::{APPLY_FIX, CommandScope, FIX, FIX_ALL, RUN, WRITE_TEST};
use super::edit_sender::SentEdits;
use super::editor::Editor;
use super::jobs::{JobHandle, JobKind};
use super::publisher::RefreshReason;
use super::threads::Conversation;
use super::{edit_sender, explanations, offers, questions};
use base::finding::{Finding, Span};
use base::job::StopReason;
use base::path::RepoPath;
use base::text::{Text, clip, one_line};
use engine::explain::Exchange;
use engine::fix::{EditTask, Problem, ProposalTarget};
use engine::session::Session;
use engine::undo::{EditorUndo, UndoTarget};
use repo::history::{Conflicts, summarize};
use repo::tracking::RangeTracker;

/// The arguments of the commands that ask for an edit. Each command uses some of them.
#[derive(Deserialize)]
pub struct FixParams {
    id: Option<String>,
    diagnostic: Option<Diagnostic>,
    range: Option<Range>,
    task: Option<String>,
}

/// The argument of `secondlook.undoFix`.
#[derive(Deserialize)]
pub struct UndoParams {
    /// The change that the user means, if they were told of one.
    pub id: Option<String>,
}

/// A checked request for an edit, with the file's text as it was when the command came.
pub struct FixCommand {
    file: Option<PathBuf>,
    text: Option<Arc<Text>>,
    range: Option<Range>,
    kind: FixKind,
}

/// What the user wants done.
enum FixKind {
    Suggestion(Finding),
    Finding(Finding),
    Diagnostic(Diagnostic),
    AllInFile,
    TestForFinding(Finding),
    TestForCode,
    /// An instruction, and the earlier answer that the user was reading.
    Instruction(Option<String>, Option<String>),
}

impl FixParams {
    /// Checks that these are the arguments that `command` needs, and looks up the finding.
    pub fn into_command(
        self,
        editor: &Editor,
        scope: &CommandScope,
        command: &str,
    ) -> Result<FixCommand> {
        let Self { id, diagnostic, range, task } = self;
        let ours = diagnostic
            .as_ref()
            .filter(|diagnostic| diagnostic.source.as_deref() == Some(super::diagnostics::SOURCE));
        let id = id.as_deref().or_else(|| ours?.data.as_ref()?["id"].as_str());
        let found = id.map(|id| scope.finding(editor, id)).transpose()?;
        let file = found.as_ref().map(|(session, finding)| finding.site.path.under(session.root()));
        let file = file.or_else(|| scope.file());
        let range = diagnostic.as_ref().map(|diagnostic| diagnostic.range).or(range);
        let kind = match (command, found.map(|(_, finding)| finding), diagnostic) {
            (RUN, ..) => FixKind::Instruction(task.filter(|task| !task.trim().is_empty()), None),
            (APPLY_FIX, Some(finding), _) => FixKind::Suggestion(finding),
            (FIX, Some(finding), _) => FixKind::Finding(finding),
            (FIX, None, Some(diagnostic)) if file.is_some() => FixKind::Diagnostic(diagnostic),
            (WRITE_TEST, Some(finding), _) => FixKind::TestForFinding(finding),
            (WRITE_TEST, ..) if file.is_some() && range.is_some() => FixKind::TestForCode,
            (WRITE_TEST, ..) => bail!("give the `id` of a finding, or a `uri` and a `range`"),
            (FIX_ALL, ..) if file.is_some() => FixKind::AllInFile,
            (FIX_ALL, ..) => bail!("give the file's `uri`"),
            _ => bail!(
                "give the `id` of a finding or, to secondlook.fix, a `uri` and a `diagnostic`"
            ),
        };
        let text = file.as_ref().and_then(|file| editor.documents.get(file)?.text);
        Ok(FixCommand { file, text, range, kind })
    }
}

/// Runs the job that proposes an edit, then offers the edit or shows why there is none.
pub async fn carry_out(editor: &Arc<Editor>, command: FixCommand) -> Result<()> {
    let FixCommand { file, text, range, mut kind } = command;
    let document = file.as_ref().and_then(|file| editor.conversations.document(file));
    let (session, path) = match (&mut kind, document) {
        (FixKind::Instruction(_, earlier), Some(document)) => {
            *earlier = Some(document.text);
            (document.session, None)
        }
        _ => editor.roots.pick(file.as_deref()).await?,
    };
    let mut site = None;
    if let (Some(path), Some(range)) = (&path, range) {
        let text = text.map_or_else(|| session.current_text(path), |text| Ok(Some(text)))?;
        let text = text.with_context(|| format!("{path} does not exist"))?;
        site = Some(editor.span(path.clone(), text, range));
    }
    if let FixKind::Instruction(task @ None, _) = &mut kind {
        let answers = questions::text(editor, "What should be done?").await.context(
            "this editor cannot ask for an instruction; give secondlook.run a `task`, or use `secondlook run`",
        )?;
        *task = Some(
            answers
                .into_iter()
                .find(|answer| !answer.trim().is_empty())
                .ok_or(StopReason::Cancelled)?,
        );
    }
    let (job_kind, activity, failure) = match kind {
        FixKind::TestForFinding(_) | FixKind::TestForCode => {
            (JobKind::Other, "Writing a test", "no test was added")
        }
        FixKind::Instruction(..) => (JobKind::Other, "Working", "not done"),
        _ => (JobKind::Fix, "Fixing", "not fixed"),
    };
    let handle =
        JobHandle::start(editor, &session, job_kind, activity, &CancellationToken::new()).await;
    // A suggested fix is instant, and merges with a running one as typing does.
    let _turn = match file.filter(|_| !matches!(kind, FixKind::Suggestion(_))) {
        Some(file) => Some(editor.queues.wait(file, &handle).await?),
        None => None,
    };
    let (question, subject) = match &kind {
        FixKind::Instruction(task, _) => (task.clone().unwrap_or_default(), site.clone()),
        FixKind::Finding(finding) | FixKind::TestForFinding(finding) => {
            (String::new(), Some(finding.site.clone()))
        }
        _ => (String::new(), site.clone()),
    };
    let (title, target) = kind.into_target(&session, path.as_ref(), site).context(failure)?;
    let proposal = engine::fix::propose(&session, &handle.job, target).await.context(failure)?;
    if proposal.changes.is_empty() {
        drop(handle);
        // With no selection, further questions are about the file, from its start.
        let start = |path: RepoPath| {
            let text = session.current_text(&path).ok()??;
            Some(editor.span(path, text, Range::default()))
        };
        let subject = subject.or_else(|| start(path?));
        let conversation = Conversation::new(&session, &title.unwrap_or_default(), subject);
        let exchange = Exchange { question, answer: proposal.account, refutation: None };
        explanations::conclude(editor, conversation, exchange, true).await;
        return Ok(());
    }
    offers::make(editor, &session, handle, proposal, title.as_deref()).await
}

impl FixKind {
    /// What to ask the engine for, and the title of its preview. An earlier fix may have moved or
    /// mended the code meanwhile.
    fn into_target(
        self,
        session: &Session,
        path: Option<&RepoPath>,
        site: Option<Span>,
    ) -> Result<(Option<String>, ProposalTarget)> {
        let moved =
            |site: &Span| RangeTracker::new(session.current_text(&site.path).ok()??).site(site);
        let site = site.map(|site| moved(&site).unwrap_or(site));
        let place = site.as_ref().map(Span::location).unwrap_or_default();
        let (title, target) = match self {
            Self::Suggestion(finding) => return Ok((None, ProposalTarget::Suggestion(finding))),
            Self::Finding(finding) => {
                ensure!(
                    !session.editor_findings().is_fixed(&finding),
                    "an earlier fix has dealt with it"
                );
                (format!("Fix: {}", finding.title), ProposalTarget::Finding(finding))
            }
            Self::Diagnostic(diagnostic) => {
                let problem = Problem { report: describe_diagnostic(&diagnostic), site };
                (
                    format!("Fix: {}", diagnostic.message),
                    ProposalTarget::Task(EditTask::Fix(problem)),
                )
            }
            Self::AllInFile => {
                let path = path.context("no file was given")?;
                let findings = session.editor_findings().findings_in(path);
                ensure!(!findings.is_empty(), "{path} has no finding");
                (format!("Fix all findings in {path}"), ProposalTarget::Findings(findings))
            }
            Self::TestForFinding(finding) => {
                let task = EditTask::Test(Problem::of_finding(&finding));
                (format!("Test: {}", finding.title), ProposalTarget::Task(task))
            }
            Self::TestForCode => {
                let problem = Problem::of_selection(site.context("no code was selected")?);
                (format!("Test for {place}"), ProposalTarget::Task(EditTask::Test(problem)))
            }
            Self::Instruction(task, earlier) => {
                let task = task.unwrap_or_default();
                let open_file = path.map(|path| Problem {
                    report: format!("The author has {path} open."),
                    site: None,
                });
                let answer = earlier.map(|text| Problem {
                    report: format!("The author is reading this earlier answer:\n{text}"),
                    site: None,
                });
                let subject = site.map(Problem::of_selection).or(open_file).or(answer);
                (task.clone(), ProposalTarget::Task(EditTask::Instruction(task, subject)))
            }
        };
        Ok((Some(clip(&one_line(&title), 100).into_owned()), target))
    }
}

/// Takes back the newest change in the undo history, of whichever folder has the newest. With
/// an `id`, it does so only if that is the newest.
pub async fn undo(editor: &Arc<Editor>, scope: &CommandScope, id: Option<&str>) -> Result<()> {
    let _turn = editor.edit_sender.take_turn().await;
    let mut candidates = Vec::new();
    for session in scope.opened(editor).await {
        candidates
            .extend(engine::undo::change_to_undo(&session).await?.map(|change| (change, session)));
    }
    let newest = candidates.into_iter().max_by_key(|(change, _)| change.entry.time);
    let Some((EditorUndo { entry, edits }, session)) = newest else {
        editor.show_message(MessageType::INFO, "there is no fix to undo").await;
        return Ok(());
    };
    ensure!(
        id.is_none_or(|id| id == entry.label.id),
        "nothing was undone: that fix is undone already, or a newer change has to be undone first"
    );
    let noun = entry.label.origin.noun();
    let done = format!("undid the {noun} in {}", summarize(&entry.paths()));
    let failure = format!("the {noun} was not undone");
    let delivered = if let Some(edits) = edits {
        let cancel = CancellationToken::new();
        let delivered = edit_sender::deliver(editor, &session, &edits, "secondlook undo", &cancel);
        let delivered = delivered.await.context(failure)?;
        ensure!(!delivered.changes.is_empty(), "there is no fix to undo");
        if delivered.differing.is_empty() {
            engine::undo::record_editor_undo(&session, entry, &delivered.changes).await?;
        }
        delivered
    } else {
        engine::undo::require_saved(&session, &entry).context(failure.clone())?;
        let report = engine::undo::run(&session, UndoTarget::Id(entry.label.id), Conflicts::Refuse);
        SentEdits { changes: report.await.context(failure)?.undone.edits, differing: Vec::new() }
    };
    editor.publisher.request_refresh(RefreshReason::Repository(session.root().to_owned()));
    offers::conclude(editor, &session, &delivered, &[], &done, Vec::new()).await;
    Ok(())
}

fn describe_diagnostic(diagnostic: &Diagnostic) -> String {
    let code = match &diagnostic.code {
        Some(NumberOrString::Number(number)) => format!(" ({number})"),
        Some(NumberOrString::String(name)) => format!(" ({name})"),
        None => String::new(),
    };
    let source = diagnostic.source.as_deref().unwrap_or("The editor");
    let related = diagnostic
        .related_information
        .iter()
        .flatten()
        .map(|related| format!("\n{}", related.message));
    format!(
        "{source}{code} reports: {}{}",
        diagnostic.message,
        related.collect::<Vec<_>>().concat()
    )
}
