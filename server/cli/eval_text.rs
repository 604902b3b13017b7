//! An evaluation as text: a line for each run with what went wrong below it, then the figures.

use clap::builder::styling::Style;

use super::render;
use super::terminal::{GREEN, RED, YELLOW, safe};
use base::text::{clip, count, one_line};
use engine::eval::{
    CaseResult, CaseRun, CaseTask, EvalCase, Evaluation, FixAttempt, KnownFault, ReportedFinding,
    Score, Totals,
};

const DETAIL_CHARACTERS: usize = 140;

/// A table of cases, with each one's id, language, kind and title.
pub fn cases(cases: &[EvalCase]) -> String {
    let ids = widest(cases.iter().map(|case| case.id.clone()));
    let languages = widest(cases.iter().map(|case| case.language.clone()));
    let rows = cases.iter().map(|case| {
        let kind = match case.faults() {
            None => "fix".to_owned(),
            Some(_) if matches!(case.task, CaseTask::Proof(_)) => "proof".to_owned(),
            Some(0) => "clean".to_owned(),
            Some(faults) => count(faults, "fault"),
        };
        let EvalCase { id, language, title, .. } = case;
        safe(&format!("{id:ids$}  {language:languages$}  {kind:9}  {}\n", one_line(title)))
    });
    rows.collect()
}

/// A line for each run, with its details below. Unfinished runs are only counted, in the summary.
pub fn runs(runs: &[CaseRun]) -> String {
    let is_repeated = runs.iter().any(|run| run.repetition > 1);
    let name = |run: &CaseRun| {
        let repetition = if is_repeated { format!(" #{}", run.repetition) } else { String::new() };
        safe(&run.case.id) + &repetition
    };
    let width = widest(runs.iter().map(name));
    let mut output = String::new();
    for run in runs {
        let (style, result, mut details) = match &run.ending {
            CaseResult::Reviewed { score, not_reviewed } => {
                let (mut style, mut result, mut details) = review(score);
                if matches!(run.case.task, CaseTask::Proof(_)) && score.expected() > 0 {
                    result += &format!(", {} proven", score.proven());
                    style = if score.proven() < score.expected() { YELLOW } else { style };
                }
                let unseen = not_reviewed.iter().filter(|file| file.leaves_source_unreviewed());
                details.extend(unseen.map(|file| format!("not reviewed: {file}")));
                (style, result, details)
            }
            CaseResult::Tested(attempt) => fix(attempt),
            CaseResult::Failed(cause) => (RED, "error".to_owned(), vec![cause.clone()]),
            CaseResult::Skipped(reason) => (YELLOW, "skipped".to_owned(), vec![reason.clone()]),
            CaseResult::Unfinished => continue,
        };
        output += &format!("{:width$}  {style}{result}{style:#}", name(run));
        if run.usage.requests > 0 {
            output += &format!(" ({}, {:.1} s)", render::usage(&run.usage), run.time.as_secs_f64());
        }
        output.push('\n');
        details.extend(run.folder.iter().map(|folder| format!("kept in {}", folder.display())));
        let lines = details.iter().flat_map(|detail| detail.lines());
        output.extend(lines.map(|line| format!("    {}\n", safe(line))));
    }
    if output.is_empty() { output } else { output + "\n" }
}

/// The overall scores and cost, or nothing for an evaluation that never began.
pub fn summary(evaluation: &Evaluation) -> String {
    let Some(model) = &evaluation.model else { return String::new() };
    let Totals { runs, errors, skipped, unfinished, review, proof, fix } = evaluation.totals();
    let mut lines = Vec::new();
    if review.runs > 0 {
        lines.push(format!(
            "Reviews: precision {}, recall {}, F1 {}, in {}.",
            share(review.precision, review.matched, review.findings),
            share(review.recall, review.matched, review.expected),
            percent(review.f1),
            count(review.runs, "run"),
        ));
    }
    if review.clean_runs > 0 {
        lines.push(format!(
            "Clean changes: {} flagged, with {}.",
            share(review.false_alarm_rate, review.flagged_clean_runs, review.clean_runs),
            count(review.false_alarms, "false alarm"),
        ));
    }
    if proof.runs > 0 {
        lines.push(format!(
            "Proofs: {} of the faults proven, {} found, and {}, in {}.",
            share(proof.proven_rate, proof.proven, proof.expected),
            proof.found,
            count(proof.unmatched_proofs, "unmatched proof"),
            count(proof.runs, "run"),
        ));
    }
    if fix.runs > 0 {
        let rate = share(fix.fix_rate, fix.fixed, fix.runs);
        lines.push(format!("Fixes: {rate} fixed, {}.", count(fix.regressions, "regression")));
    }
    let unscored = [(errors, "failed"), (skipped, "skipped"), (unfinished, "unfinished")];
    let unscored = unscored.iter().filter(|(number, _)| *number > 0);
    let unscored: Vec<_> = unscored.map(|(number, how)| format!("{number} {how}")).collect();
    if !unscored.is_empty() {
        lines.push(format!("Not scored, of {}: {}.", count(runs, "run"), unscored.join(", ")));
    }
    let tools =
        if evaluation.tools.is_empty() { "all".into() } else { evaluation.tools.join(", ") };
    let usage = render::usage(&evaluation.usage());
    let seconds = evaluation.time.as_secs_f64();
    lines.push(format!("{model} (tools: {tools}): {usage}, {seconds:.1} s."));
    lines.join("\n")
}

fn review(score: &Score) -> (Style, String, Vec<String>) {
    let expected = score.expected();
    let extra = score.unmatched.len();
    let found = format!("found {} of {expected}", score.matched.len());
    let result = match (expected, extra) {
        (0, 0) => "clean".to_owned(),
        (0, _) => count(extra, "false alarm"),
        (_, 0) => found,
        _ => format!("{found}, {extra} unmatched"),
    };
    let missed =
        score.missed.iter().map(|KnownFault { place, why, .. }| format!("missed {place}: {why}"));
    let unmatched =
        score.unmatched.iter().map(|ReportedFinding { place, title, file_level, .. }| {
            let place = if *file_level { place.path.to_string() } else { place.to_string() };
            format!("unmatched {place}: {title}")
        });
    let details: Vec<_> = missed.chain(unmatched).map(|detail| brief(&detail)).collect();
    (if details.is_empty() { GREEN } else { YELLOW }, result, details)
}

fn fix(attempt: &FixAttempt) -> (Style, String, Vec<String>) {
    if attempt.is_fix() {
        return (GREEN, "fixed".to_owned(), Vec::new());
    }
    let edit = if attempt.patch.is_empty() { "no edit was made" } else { "after the edit" };
    let failed = [("fixed", &attempt.tests.fixed), ("kept", &attempt.tests.kept)];
    let failed = failed.into_iter().filter(|(_, result)| !result.passed);
    let details = failed.map(|(name, _)| format!("{edit}: `{name}` fails")).collect();
    let (style, result) =
        if attempt.is_regression() { (RED, "regression") } else { (YELLOW, "not fixed") };
    (style, result.to_owned(), details)
}

fn brief(text: &str) -> String {
    clip(&one_line(text), DETAIL_CHARACTERS).into_owned()
}

fn share(ratio: Option<f64>, part: usize, whole: usize) -> String {
    format!("{} ({part}/{whole})", percent(ratio))
}

fn percent(ratio: Option<f64>) -> String {
    ratio.map_or("n/a".to_owned(), |ratio| format!("{:.1}%", ratio * 100.0))
}

fn widest(texts: impl Iterator<Item = String>) -> usize {
    texts.map(|text| text.chars().count()).max().unwrap_or_default()
}
