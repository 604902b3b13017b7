//! `secondlook dismiss`: hides findings and records why, lists them, or takes that back.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::arguments::DismissArguments;
use super::{Invocation, render};
use base::config::DISMISSED_FILE;
use base::ids;
use base::outcome::Outcome;
use base::text::one_line;
use engine::review::dismissals::{self, DismissalScope, RecordedFinding};
use engine::session::Session;

/// Stores, lists or removes dismissals, and prints the result.
pub async fn run(invocation: &Invocation, arguments: &DismissArguments) -> Outcome {
    let (text, fields, error) = match dismiss(invocation, arguments).await {
        Ok((text, fields)) => (text, fields, None),
        Err(error) => {
            let typed = arguments.ids.iter().map(|id| id.trim().to_lowercase()).collect();
            (String::new(), id_fields(typed), Some(error))
        }
    };
    render::print_result(&text, fields, error.as_ref(), arguments.output)
}

/// Returns the text for a person, and the fields for JSON. Nothing is changed unless every id is
/// known.
async fn dismiss(invocation: &Invocation, arguments: &DismissArguments) -> Result<(String, Value)> {
    let session = invocation.session(Vec::new()).await?;
    if arguments.list {
        return list(&session);
    } else if arguments.undo {
        return undo(&session, &arguments.ids);
    }
    let mut findings = Vec::<RecordedFinding>::new();
    for typed in &arguments.ids {
        let finding = dismissals::resolve(&session, typed).await?;
        if findings.iter().all(|earlier| earlier.id != finding.id) {
            findings.push(finding);
        }
    }
    let fields = id_fields(findings.iter().map(|finding| finding.id.clone()).collect());
    let scope = if arguments.private { DismissalScope::Private } else { DismissalScope::Team };
    Ok((store(&session, findings, arguments.reason.as_deref().unwrap_or_default(), scope)?, fields))
}

/// Stores the dismissals, and returns the lines that say so.
pub fn store(
    session: &Session,
    findings: Vec<RecordedFinding>,
    reason: &str,
    scope: DismissalScope,
) -> Result<String> {
    let mut text = String::new();
    let ids: Vec<_> = findings.iter().map(|finding| finding.id.clone()).collect();
    for finding in findings {
        text += &format!("Dismissed: {} ({})\n", finding.title, finding.path);
        dismissals::dismiss(session, finding, reason, scope)?;
    }
    let next = match (scope, ids.len()) {
        (DismissalScope::Team, _) => format!("Commit {DISMISSED_FILE} to share that"),
        (_, 1) => "It is hidden from you only".to_owned(),
        _ => "They are hidden from you only".to_owned(),
    };
    Ok(format!("{text}{next}; `secondlook dismiss --undo {}` takes it back.\n", ids.join(" ")))
}

fn undo(session: &Session, typed: &[String]) -> Result<(String, Value)> {
    let all = dismissals::list(session)?;
    let mut ids = Vec::new();
    for typed in typed {
        let id = ids::complete(typed, all.iter().map(|(_, dismissal)| dismissal.id.as_str()))?;
        let id = id.with_context(|| {
            format!("no finding `{typed}` is dismissed; `secondlook dismiss --list` has the ids")
        })?;
        if !ids.iter().any(|earlier| earlier == id) {
            ids.push(id.to_owned());
        }
    }
    let mut text = String::new();
    for id in &ids {
        for title in dismissals::undo(session, id)? {
            text += &format!("No longer dismissed: {title}\n");
        }
    }
    Ok((text, id_fields(ids)))
}

fn list(session: &Session) -> Result<(String, Value)> {
    let mut text = String::new();
    let mut entries = Vec::new();
    for (scope, dismissal) in dismissals::list(session)? {
        let RecordedFinding { id, path, title, reason, severity, .. } = dismissal;
        let scope = scope.name();
        text += &format!("{id}  {scope:7}  {}\n", one_line(&format!("{path}: {title}")));
        if !reason.is_empty() {
            text += &format!("  because: {}\n", one_line(&reason));
        }
        entries.push(json!({
            "id": id, "scope": scope, "path": path, "severity": severity, "title": title,
            "reason": reason,
        }));
    }
    if entries.is_empty() {
        text += "No finding is dismissed.\n";
    }
    Ok((text, json!({"dismissals": entries})))
}

fn id_fields(ids: Vec<String>) -> Value {
    let mut fields = json!({"id": ids.first()});
    fields["ids"] = ids.into();
    fields
}
