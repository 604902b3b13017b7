//! Credentials that are about to enter the history.

use super::Alarm;
use crate::base::finding::Severity;
use crate::base::secrets::{self, Certainty};
use crate::base::text::Text;
use crate::workspace::FileChange;

const REVOKE: &str = "If it is real and was ever pushed or shared, revoke it.";

pub fn check(file: &FileChange, text: &Text) -> Vec<Alarm> {
    let mut found = secrets::find(text.as_str());
    // Reformatting or moving a line does not introduce the credential on it.
    found.retain(|credential| {
        let value = &text.as_str()[credential.range.clone()];
        file.is_added(text.line_of(credential.range.start))
            && !file.old.as_ref().is_some_and(|old| old.as_str().contains(value))
    });
    let alarms = found.into_iter().filter_map(|credential| {
        let (severity, title) = match credential.certainty {
            Certainty::Issued => (Severity::Critical, format!("This is {}", credential.kind)),
            Certainty::Likely if !super::is_test(&file.path) => {
                (Severity::Warning, format!("This looks like {}", credential.kind))
            }
            Certainty::Likely | Certainty::Possible => return None,
        };
        let message = format!(
            "Anyone who can read the repository could use this credential. Load it from the \
             environment or a secret store. {REVOKE}"
        );
        Some(Alarm { range: credential.range, severity, title, message, fix: Vec::new() })
    });
    alarms.collect()
}

pub fn exposed_file() -> Alarm {
    Alarm {
        range: 0..0,
        severity: Severity::Critical,
        title: "A protected file is now tracked by git".to_owned(),
        message: format!(
            "A file of this name usually holds a credential. Take it out with `git rm --cached` \
             and add it to .gitignore. {REVOKE}"
        ),
        fix: Vec::new(),
    }
}
