//! Credentials that are about to enter the history.

pub mod allowances;

use std::collections::HashSet;
use std::ops::Range;

use crate::{CheckResult, is_test};
use base::finding::Severity;
use base::path::RepoPath;
use base::secrets::{self, Certainty, Credential};
use base::text::{Notebook, Text, one_line};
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
    /// The code before it on its line, if a comment allows it. An allowance that a change keeps is
    /// known by this.
    pub allowed_after: Option<String>,
}

impl Secret {
    /// Describes a credential that was found in `text`.
    pub fn new(text: &Text, credential: &Credential, severity: Severity) -> Self {
        let range = credential.range.clone();
        let value = text.as_str()[range.clone()].to_owned();
        let line = text.line_of(range.start);
        let before = || one_line(&text.as_str()[text.span(line..line).start..range.start]);
        let allowed_after = allowances::allows(text, line).then(before);
        Self { line, range, value, kind: credential.kind, severity, allowed_after }
    }
}

/// Drops the secrets that only take the place of a value which `old` allowed.
pub fn drop_allowed_before(secrets: &mut Vec<Secret>, old: &Text, new: &Text) {
    if secrets.iter().all(|secret| secret.allowed_after.is_none()) {
        return;
    }
    let kept: HashSet<_> = new.lines().collect();
    let gone = (0..old.line_count()).filter(|line| !kept.contains(old.line(*line)));
    let allowed = gone.filter(|line| allowances::allows(old, *line));
    let mut allowed: Vec<_> = allowed.map(|line| one_line(old.line(line))).collect();
    secrets.retain(|secret| {
        let Some(start) = &secret.allowed_after else { return true };
        let earlier = allowed.iter().position(|line| line.starts_with(start));
        earlier.map(|place| allowed.swap_remove(place)).is_none()
    });
}

/// What a finding says about a credential on a line.
pub fn message(secret: &Secret) -> String {
    let allowance = if secret.allowed_after.is_some() {
        " A gate counts a comment that allows it only if that was there before the change."
    } else {
        ""
    };
    format!("{ADVICE} {REVOKE}{allowance}")
}

/// The credentials that the change introduces to this file, even those that it also allows.
pub fn check(file: &FileChange, text: &Text) -> Vec<CheckResult> {
    let mut found = secrets_in(&file.path, text);
    // Reformatting or moving a line does not introduce the credential on it.
    found.retain(|secret| {
        file.is_added(secret.line)
            && !file.old.as_ref().is_some_and(|old| old.as_str().contains(&secret.value))
    });
    if let Some(old) = &file.old {
        drop_allowed_before(&mut found, old, text);
    }
    let results = found.into_iter().map(|secret| {
        let message = message(&secret);
        let Secret { range, kind, severity, .. } = secret;
        let verb = if severity == Severity::Critical { "is" } else { "looks like" };
        let title = format!("This {verb} {kind}");
        CheckResult { range, severity, title, message, fix: Vec::new() }
    });
    results.chain(in_outputs(file, text)).collect()
}

/// The new credentials in a notebook's outputs and metadata, each at the heading of a cell. Those
/// are full of ids and hashes, so only a token of a known format counts.
fn in_outputs(file: &FileChange, text: &Text) -> Vec<CheckResult> {
    let outputs = text.notebook().map(Notebook::other_texts).unwrap_or_default();
    let is_new = |secret: &Secret| {
        secret.severity == Severity::Critical
            && !file.old.as_ref().is_some_and(|old| old.stored().as_str().contains(&secret.value))
    };
    let results = outputs.into_iter().filter_map(|(cell, place, output)| {
        let secret = secrets_in(&file.path, &Text::new(output)).into_iter().find(is_new)?;
        Some(CheckResult {
            range: cell.heading.start..cell.heading.end - 1,
            severity: secret.severity,
            title: format!("{place} holds {}", secret.kind),
            message: format!("It is committed with the notebook, so clear it. {REVOKE}"),
            fix: Vec::new(),
        })
    });
    results.collect()
}

/// The credentials in the text of an ordinary file that are worth a finding.
pub fn secrets_in(path: &RepoPath, text: &Text) -> Vec<Secret> {
    let secrets = secrets::find(text.as_str()).into_iter().filter_map(|credential| {
        let value = &text.as_str()[credential.range.clone()];
        let severity = match credential.certainty {
            Certainty::Issued if is_test(path) && is_made_up(value) => return None,
            Certainty::Issued
                if value.starts_with("AIza")
                    && is_in_recorded_page(path, text, credential.range.start) =>
            {
                return None;
            }
            Certainty::Issued => Severity::Critical,
            Certainty::Likely if !is_test(path) => Severity::Warning,
            Certainty::Likely | Certainty::Possible => return None,
        };
        let is_public = secrets::is_public(text.as_str(), &credential);
        (!is_public).then(|| Secret::new(text, &credential, severity))
    });
    secrets.collect()
}

/// Whether a test's data holds a web page as some site served it, so that its keys are that site's
/// published ones. A recording of a request may hold the user's own.
fn is_in_recorded_page(path: &RepoPath, text: &Text, at: usize) -> bool {
    let before = &text.as_str()[..at];
    is_test(path)
        && ["json", "yaml", "yml", "har"].contains(&path.extension().as_str())
        && before.rfind("<html").is_some_and(|start| !before[start..].contains("/html>"))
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
