//! Credentials that are about to enter the history.

use std::ops::Range;

use crate::{CheckResult, is_test};
use base::finding::Severity;
use base::path::RepoPath;
use base::secrets::{self, Certainty, Credential};
use base::text::Text;
use repo::FileChange;

/// Why a credential in a file matters, and where it belongs.
pub const ADVICE: &str = "Anyone who can read the repository could use this credential. Load it \
                          from the environment or a secret store.";
/// The closing words of every finding about a credential.
pub const REVOKE: &str = "If it is real and was ever pushed or shared, revoke it.";

/// A credential that is worth a finding.
pub struct Secret {
    /// Where it is in its file.
    pub range: Range<usize>,
    /// Its line, from 0.
    pub line: usize,
    /// The credential itself, to tell it from others. It is never shown.
    pub value: String,
    /// A phrase such as "a GitHub token".
    pub kind: &'static str,
    /// The severity of its finding.
    pub severity: Severity,
}

impl Secret {
    /// Describes a credential that was found in `text`.
    pub fn new(text: &Text, credential: &Credential, severity: Severity) -> Self {
        let range = credential.range.clone();
        let value = text.as_str()[range.clone()].to_owned();
        Self { line: text.line_of(range.start), range, value, kind: credential.kind, severity }
    }
}

/// The credentials that the change introduces to this file.
pub fn check(file: &FileChange, text: &Text) -> Vec<CheckResult> {
    let mut found = secrets_in(&file.path, text);
    // Reformatting or moving a line does not introduce the credential on it.
    found.retain(|secret| {
        file.is_added(secret.line)
            && !file.old.as_ref().is_some_and(|old| old.as_str().contains(&secret.value))
    });
    let alarms = found.into_iter().map(|Secret { range, kind, severity, .. }| {
        let verb = if severity == Severity::Critical { "is" } else { "looks like" };
        let title = format!("This {verb} {kind}");
        CheckResult {
            range,
            severity,
            title,
            message: format!("{ADVICE} {REVOKE}"),
            fix: Vec::new(),
        }
    });
    alarms.collect()
}

/// The credentials in the text of an ordinary file that are worth a finding.
pub fn secrets_in(path: &RepoPath, text: &Text) -> Vec<Secret> {
    let secrets = secrets::find(text.as_str()).into_iter().filter_map(|credential| {
        let value = &text.as_str()[credential.range.clone()];
        let severity = match credential.certainty {
            Certainty::Issued if is_test(path) && is_made_up(value) => return None,
            Certainty::Issued => Severity::Critical,
            Certainty::Likely if !is_test(path) => Severity::Warning,
            Certainty::Likely | Certainty::Possible => return None,
        };
        Some(Secret::new(text, &credential, severity))
    });
    secrets.collect()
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
