//! The output of `review --dry-run`.

use serde_json::{Value, json};

use super::history::file_row;
use base::budget::Usage;
use base::text::{count, one_line};
use engine::review::{ReviewPreview, ReviewReport};

/// What the review would read and cost, for a person.
pub fn text(report: &ReviewReport, preview: &ReviewPreview) -> String {
    let mut lines = vec![match preview.files.len() {
        0 => format!("There is nothing to review in {}.", report.subject),
        files => format!("Would review {} in {}:", count(files, "file"), report.subject),
    }];
    lines.extend(preview.files.iter().map(|file| format!("  {}", file_row(file))));
    if !report.skipped.is_empty() {
        lines.push("Would skip:".to_owned());
        lines
            .extend(report.skipped.iter().map(|file| format!("  {}", one_line(&file.to_string()))));
    }
    lines.extend(report.gap_details());
    if !preview.analyzers.is_empty() {
        lines.push(format!("Would run, if allowed: {}.", preview.analyzers.join(", ")));
    }
    let ReviewPreview { least, estimate, budget_usd, .. } = preview;
    lines.push(match &report.model {
        None => "No model would be asked, so it would cost nothing.".to_owned(),
        Some(model) if estimate.requests == 0 => format!("{model} has no file left to read."),
        Some(model) => {
            let cost = match least.estimated_cost_usd.zip(estimate.estimated_cost_usd) {
                Some((least, usual)) => {
                    format!(
                        "about ${usual:.3} and at least ${least:.3}, of a budget of ${budget_usd}"
                    )
                }
                None => "at an unknown price".to_owned(),
            };
            let (requests, tokens) = (estimate.requests, estimate.tokens());
            format!("Estimated cost with {model}: {requests} requests and {tokens} tokens, {cost}.")
        }
    });
    lines.push("Nothing was sent.".to_owned());
    lines.join("\n") + "\n"
}

/// The same as a JSON document. It has no `verdict` and no `findings`, since nothing was reviewed.
pub fn to_json(report: &ReviewReport, preview: &ReviewPreview) -> Value {
    let mut fields = json!(preview);
    fields["dry_run"] = true.into();
    fields["model"] = json!(report.model);
    fields["skipped"] = json!(report.skipped);
    let text = text(report, preview);
    base::outcome::Outcome::Completed.document(None, text.trim_end(), Usage::default(), fields)
}
