//! Secrets that a change puts into a protected file. A finding has a line and a setting's name, and
//! nothing else of the file.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::credentials::{self, REVOKE, Secret, allowances};
use crate::{CheckResult, is_test, is_test_data};
use base::finding::{Finding, Severity};
use base::path::RepoPath;
use base::secrets::{self, Certainty, PLACEHOLDER};
use base::text::Text;
use repo::ProtectedChange;

static SETTING_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\s*(?:export )?["']?([A-Za-z_][\w.-]{0,63})["']?\s*[=:]"#).expect("it is valid")
});

/// One finding for a file that git has begun to track, and otherwise one for each new secret.
pub fn check(file: &ProtectedChange) -> Vec<Finding> {
    let old = file.old.as_ref().map(|blob| blob.bytes.as_slice());
    if old == Some(&file.new.bytes) && file.new.is_whole() {
        return Vec::new();
    }
    let text = Text::decode(&file.new.bytes).unwrap_or_else(|| Text::new(""));
    let old_text = old.and_then(Text::decode).unwrap_or_else(|| Text::new(""));
    let added = added_secrets(&file.path, &old_text, &text);
    let is_grave =
        |secret: &&Secret| secret.severity == Severity::Critical && secret.allowed_after.is_none();

    let cause = if secrets::is_binary_secret(&file.path, &file.new.bytes) {
        "It is a key or a key store.".to_owned()
    } else if !secrets::is_credential_file(&file.path) && file.is_newly_tracked && old.is_none() {
        "`paths.protected` says that it is private.".to_owned()
    } else if !file.new.is_whole() && secrets::is_credential_file(&file.path) {
        "It is too large to check, and a file of this name usually holds credentials.".to_owned()
    } else if file.is_newly_tracked
        && let Some(secret) = added.iter().find(is_grave)
    {
        format!("Line {} holds {}.", secret.line + 1, secret.kind)
    } else {
        return on_lines(&file.path, &text, &added);
    };
    vec![on_whole_file(file, &cause)]
}

/// The secrets in `new` that `old` does not have.
fn added_secrets(path: &RepoPath, old: &Text, new: &Text) -> Vec<Secret> {
    let known = secrets_in(path, old);
    let known: HashSet<_> = known.iter().map(|secret| whole_value(old, secret)).collect();
    let mut added = secrets_in(path, new);
    added.retain(|secret| !known.contains(&whole_value(new, secret)));
    credentials::drop_allowed_before(&mut added, old, new);
    added
}

/// What tells a secret from others. A private key is found by its first line, which all OpenSSH
/// keys of one type share, so the rest of it counts too.
fn whole_value(text: &Text, secret: &Secret) -> String {
    if secret.kind != "a private key" {
        return secret.value.clone();
    }
    let body = text.as_str()[secret.range.start..].split("-----").next().unwrap_or_default();
    body.split_whitespace().collect()
}

/// The secrets in the text of a protected file that are worth a finding.
pub(crate) fn secrets_in(path: &RepoPath, text: &Text) -> Vec<Secret> {
    let found = secrets::find_in_credential_file(path, text).into_iter();
    let secrets = found.filter_map(|credential| {
        // In the settings of tests, a plain word or an unexplained value may well be made up.
        let is_doubtful = is_test(path)
            && match credential.certainty {
                Certainty::Issued => false,
                Certainty::Likely => !secrets::is_random(&text.as_str()[credential.range.clone()]),
                Certainty::Possible => true,
            };
        let severity = if is_doubtful { Severity::Warning } else { Severity::Critical };
        (!is_doubtful || !is_test_data(path)).then(|| Secret::new(text, &credential, severity))
    });
    secrets.collect()
}

fn on_whole_file(file: &ProtectedChange, cause: &str) -> Finding {
    let (title, remedy) = if file.old.is_some() || file.is_newly_tracked {
        (
            "A protected file with a secret is tracked by git",
            "Take it out with `git rm --cached` and add",
        )
    } else {
        ("A protected file with a secret is not ignored by git", "Add")
    };
    let result = CheckResult {
        range: 0..0,
        severity: Severity::Critical,
        title: title.to_owned(),
        message: format!("{cause} {remedy} it to .gitignore. {REVOKE}"),
        fix: Vec::new(),
    };
    result.into_finding(&file.path, &Arc::new(Text::new("")), "protected-file", "security")
}

/// The findings point into a text that is blank, but for a name, a placeholder and any allowance on
/// their lines.
fn on_lines(path: &RepoPath, text: &Text, secrets: &[Secret]) -> Vec<Finding> {
    let mut lines = vec![String::new(); secrets.last().map_or(0, |secret| secret.line + 1)];
    for secret in secrets {
        let line_start = text.span(secret.line..secret.line).start;
        let name = SETTING_NAME.captures(&text.as_str()[line_start..secret.range.start]);
        let label = name.map(|name| format!("{}=", &name[1])).unwrap_or_default();
        let allowance = if secret.allowed_after.is_some() { allowances::PLAIN } else { "" };
        lines[secret.line] = format!("{label}{PLACEHOLDER}{allowance}");
    }
    let masked = Arc::new(Text::new(lines.join("\n") + "\n"));
    let findings = secrets.iter().map(|secret| {
        let result = CheckResult {
            range: masked.code_span(secret.line),
            severity: secret.severity,
            title: format!("This line of a protected file holds {}", secret.kind),
            message: credentials::message(secret),
            fix: Vec::new(),
        };
        result.into_finding(path, &masked, "credentials", "security")
    });
    findings.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lines, from 0, of the critical secrets that appending `added` to `old` brings.
    fn critical_lines(path: &str, old: &str, added: &str) -> Vec<usize> {
        let text = |text: &str| Text::new(text.replace("RANDOM", &"q8Zr2LmX0vTy".repeat(3)));
        let path = RepoPath::new(path).unwrap();
        let mut secrets = added_secrets(&path, &text(old), &text(&format!("{old}{added}")));
        secrets.retain(|secret| secret.severity == Severity::Critical);
        secrets.iter().map(|secret| secret.line).collect()
    }

    #[test]
    fn a_second_key_is_new_even_if_it_starts_like_the_first() {
        let key = |end: &str| {
            format!("-----BEGIN PRIVATE KEY-----\nRANDOM\nRANDOM{end}\n-----END PRIVATE KEY-----\n")
        };
        assert_eq!(critical_lines("tls.pem", &key("A"), &key("B")), [5]);
        assert!(critical_lines("tls.pem", &key("A"), "\n").is_empty());
        assert_eq!(critical_lines("sops/age/keys.txt", "RANDOM\n", "RANDOM7\n"), [1]);
    }

    #[test]
    fn a_random_value_or_an_odd_password_is_critical() {
        for line in [
            "DBPASS=RANDOM\n",
            "SENDGRID=RANDOM\n",
            "DB_PASSWORD=!walnut7harbour\n",
            "SMTP_PASSWORD=$Walnut2024\n",
        ] {
            assert_eq!(critical_lines(".env.production", "PORT=1\n", line), [1], "{line}");
        }
        assert!(critical_lines(".env.production", "", "STRIPE_PRICE=RANDOM\n").is_empty());
    }
}
