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
            Certainty::Issued
                if super::is_test(&file.path)
                    && is_made_up(&text.as_str()[credential.range.clone()]) =>
            {
                return None;
            }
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

/// A GitHub token ends in a CRC-32 of its body, in base 62, which one written for a test lacks.
fn is_made_up(token: &str) -> bool {
    const DIGITS: &str = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    const CLASSIC_LENGTH: usize = 36;
    const FINE_GRAINED_LENGTH: usize = 82;
    if let Some(rest) = token.strip_prefix("github_pat_") {
        return rest.len() < FINE_GRAINED_LENGTH;
    }
    let classic = token
        .split_once('_')
        .filter(|(kind, rest)| kind.starts_with("gh") && rest.len() == CLASSIC_LENGTH);
    classic.is_some_and(|(_, rest)| {
        let (body, checksum) = rest.split_at(CLASSIC_LENGTH - 6);
        let digits = checksum.chars().filter_map(|digit| DIGITS.find(digit));
        digits.fold(0, |number, digit| number * 62 + digit as u64)
            != u64::from(crc32fast::hash(body.as_bytes()))
    })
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
