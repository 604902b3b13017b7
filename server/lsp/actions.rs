//! `textDocument/codeAction`. Editors ask on every cursor move, so it only looks things up.

use serde_json::{Value, json};
use tower_lsp::lsp_types::{
    self as lsp, CodeAction, CodeActionKind, CodeActionOrCommand, Diagnostic,
};

use super::editor::Editor;
use super::published::PublishedFinding;
use super::{commands, diagnostics};
use agent::tools::names;
use base::path::RepoPath;
use base::secrets::redact;
use base::text::{clip, one_line, printable};
use engine::session::Session;

/// Editors show no light bulb for actions of this kind.
const SOURCE_KIND: &str = "source.secondlook";
const TITLE_CHARACTERS: usize = 80;

/// The kinds of code action that the server advertises.
pub fn kinds() -> Vec<CodeActionKind> {
    vec![CodeActionKind::QUICKFIX, SOURCE_KIND.into()]
}

/// The code actions for a range: those for its findings and for other programs' diagnostics, then
/// those for any line. `None` if the file has no session.
pub fn offer(editor: &Editor, params: &lsp::CodeActionParams) -> Option<lsp::CodeActionResponse> {
    let uri = &params.text_document.uri;
    let file = editor.file_of(uri)?;
    let (session, path) = editor.roots.known(&file)?;
    let settings = session.editor_findings().settings();
    let mut actions = Vec::new();

    let published = editor.published.in_file(editor, &session, &path);
    let mut for_agent = Vec::new();
    let mut last = Vec::new();
    for PublishedFinding { finding, diagnostic, .. } in published.iter().filter(|it| it.is_in(uri))
    {
        let range = diagnostic.range;
        if range.start.line > params.range.end.line || params.range.start.line > range.end.line {
            continue;
        }
        let argument = json!({"id": finding.id, "uri": uri});
        if !finding.fix.is_empty() {
            let title = titled("Apply suggested fix", &finding.title);
            let action =
                quick_fix(title, commands::APPLY_FIX, argument.clone(), diagnostic.clone());
            actions.push(CodeAction { is_preferred: Some(true), ..action });
        }
        let other = |verb, command, argument| {
            quick_fix(titled(verb, &finding.title), command, argument, diagnostic.clone())
        };
        if settings.has_model && !settings.is_protected(&path) {
            last.push(other("Explain", commands::EXPLAIN, argument.clone()));
            if finding.is_from_model() {
                last.push(other("Prove this", commands::PROVE, argument.clone()));
                last.push(other("Write a test for this", commands::WRITE_TEST, argument.clone()));
            }
        }
        last.push(other("Dismiss", commands::DISMISS, argument.clone()));
        let private = json!({"id": finding.id, "uri": uri, "private": true});
        last.push(other("Dismiss for me only", commands::DISMISS, private));
        for_agent.push((finding.title.as_str(), argument, diagnostic.clone()));
    }
    let foreign = params
        .context
        .diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.source.as_deref() != Some(diagnostics::SOURCE));
    for diagnostic in foreign {
        let subject = diagnostic.message.lines().next().unwrap_or_default();
        for_agent.push((
            subject,
            json!({"uri": uri, "diagnostic": diagnostic}),
            diagnostic.clone(),
        ));
    }
    if settings.is_protected(&path) {
        for_agent.clear();
    }
    for (subject, argument, diagnostic) in for_agent {
        if !settings.has_model {
            let title = "Set up a model to fix this".to_owned();
            actions.push(quick_fix(title, commands::SET_UP, json!({}), diagnostic));
            break;
        }
        actions.push(quick_fix(titled("Fix this", subject), commands::FIX, argument, diagnostic));
    }

    let can_fix = |entry: &&PublishedFinding| settings.has_model || !entry.finding.fix.is_empty();
    if !last.is_empty()
        && !settings.is_protected(&path)
        && published.iter().filter(can_fix).count() > 1
    {
        let title = "Fix all findings in this file".to_owned();
        actions.push(action(
            title,
            CodeActionKind::QUICKFIX,
            commands::FIX_ALL,
            json!({"uri": uri}),
        ));
    }
    actions.extend(last);
    actions.extend(source_actions(editor, &session, params, &path));
    actions.retain(|action| is_wanted(action, params.context.only.as_deref()));
    let as_literal = editor.capabilities().action_literals;
    let translate = |action: CodeAction| {
        if as_literal {
            Some(action.into())
        } else {
            action.command.map(CodeActionOrCommand::Command)
        }
    };
    Some(actions.into_iter().filter_map(translate).collect())
}

/// The actions that are offered on every line.
fn source_actions(
    editor: &Editor,
    session: &Session,
    params: &lsp::CodeActionParams,
    path: &RepoPath,
) -> Vec<CodeAction> {
    use commands::{CANCEL, EXPLAIN, REVIEW, RUN, SET_UP, TOOL, TRUST, UNDO_FIX, WRITE_TEST};
    let uri = &params.text_document.uri;
    let range = params.range;
    let selection = json!({"uri": uri, "range": range});
    let settings = session.editor_findings().settings();
    let here = json!({"uri": uri});
    let file = json!({"path": uri});
    let nothing = json!({});
    let is_busy = editor.jobs.any(|job| job.root == session.root());
    let can_trust = settings.awaits_trust || session.analyzer_awaits_trust(path);
    let is_usable = !settings.is_protected(path);
    // Helix's cursor is a selection of one character.
    let is_cursor =
        range.start.line == range.end.line && range.end.character <= range.start.character + 1;
    let has_selection = !is_cursor && settings.has_model && is_usable;
    let is_code = is_usable && path.is_source();
    let [tests, analysis, formatter] =
        [names::RUN_TESTS, names::RUN_ANALYSIS, names::RUN_FORMATTER]
            .map(|name| json!({"name": name, "uri": uri}));
    let can_instruct = has_selection && editor.capabilities().asks;
    let has_git = session.repository.is_repo();
    let review_file = if has_git { "Review the changes in this file" } else { "Review this file" };
    let all = [
        (has_git, "review", "Review the changes on this branch", REVIEW, &here),
        (true, "reviewFile", review_file, REVIEW, &file),
        (has_selection, "explain", "Explain the selected code", EXPLAIN, &selection),
        (has_selection, "writeTest", "Write a test for the selected code", WRITE_TEST, &selection),
        (can_instruct, "run", "Run an instruction on the selection…", RUN, &selection),
        (is_code, "runTests", "Run this file's tests", TOOL, &tests),
        (is_code, "analyze", "Analyze this file", TOOL, &analysis),
        (is_usable, "format", "Format this file", TOOL, &formatter),
        (
            engine::undo::has_history(session),
            "undoFix",
            "Undo the last secondlook fix",
            UNDO_FIX,
            &here,
        ),
        (is_busy, "cancel", "Cancel the running review or fix", CANCEL, &here),
        (can_trust, "trust", "Trust this repository's secondlook settings and tools", TRUST, &here),
        (!settings.has_model, "setUp", "Set up a model for secondlook", SET_UP, &nothing),
    ];
    let offered = all.into_iter().filter(|(offered, ..)| *offered);
    let actions = offered.map(|(_, name, title, command, argument)| {
        action(title.to_owned(), format!("{SOURCE_KIND}.{name}").into(), command, argument.clone())
    });
    actions.collect()
}

fn titled(verb: &str, subject: &str) -> String {
    format!("{verb}: {}", clip(&printable(&one_line(&redact(subject))), TITLE_CHARACTERS))
}

fn quick_fix(title: String, command: &str, argument: Value, diagnostic: Diagnostic) -> CodeAction {
    let action = action(title, CodeActionKind::QUICKFIX, command, argument);
    CodeAction { diagnostics: Some(vec![diagnostic]), ..action }
}

/// Builds a code action. Always a command and never an edit: VS Code drops the version from an
/// action's edit.
fn action(title: String, kind: CodeActionKind, command: &str, argument: Value) -> CodeAction {
    let command = lsp::Command::new(title.clone(), command.to_owned(), Some(vec![argument]));
    CodeAction { title, kind: Some(kind), command: Some(command), ..CodeAction::default() }
}

fn is_wanted(action: &CodeAction, only: Option<&[CodeActionKind]>) -> bool {
    let kind = format!("{}.", action.kind.as_ref().map_or("", CodeActionKind::as_str));
    let covers = |wanted: &CodeActionKind| {
        wanted.as_str().is_empty() || kind.starts_with(&format!("{}.", wanted.as_str()))
    };
    only.is_none_or(|only| only.is_empty() || only.iter().any(covers))
}
