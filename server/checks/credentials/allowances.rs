//! The comments by which people tell a secret scanner that a value is harmless.

use std::sync::LazyLock;

use regex::Regex;

use base::finding::Finding;
use base::text::Text;

/// An allowance, for a masked line that must show nothing of the real comment.
pub const PLAIN: &str = " # pragma: allowlist secret";

static ON_ITS_LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(git|better)leaks: ?allow|(trufflehog|kingfisher|trivy): ?ignore|\bggignore\b",
        r"|pragma: ?(allow|white)list[ -]secret|secretlint-disable-line|\bnosecret\b|\bnotsecret\b",
        r"|checkov:skip=CKV_SECRET|\bnoqa:[\w, ]*\bS10[5-7]\b|nolint:[\w,]*gosec|\bNOSONAR\b",
        // These take the names of rules, and must not be about another fault.
        r"|\bnosec\b( *$| +[^BG ]|[\w:, ]*\b(B10[5-7]|G101)\b)",
        r"|\bnosemgrep\b( *$|:.*(secret|password|token|key|credential))",
    ))
});
static ON_THE_LINE_ABOVE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"pragma: ?(allow|white)list[ -]nextline[ -]secret|secretlint-disable-next-line",
        r"|^\W*(checkov:skip=CKV_SECRET|nosemgrep *$)",
    ))
});

/// Whether a comment allows a credential on this line, from 0.
pub fn allows(text: &Text, line: usize) -> bool {
    ON_ITS_LINE.is_match(text.line(line))
        || line.checked_sub(1).is_some_and(|above| ON_THE_LINE_ABOVE.is_match(text.line(above)))
}

/// Whether a finding is of a credential that a comment allows.
pub fn covers(finding: &Finding) -> bool {
    let site = &finding.site;
    finding.source.is_check_named("credentials")
        && !site.is_whole_file()
        && allows(&site.text, site.lines().start)
}

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i){text}")).expect("the patterns above are valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_counts_if_it_is_about_secrets_on_that_line() {
        let is_allowed = |above: &str, after: &str| {
            allows(&Text::new(format!("{above}\r\nkey = 'a'  {after}\r\n")), 1)
        };
        let comments = "# gitleaks:allow|// GITLEAKS:ALLOW|# pragma: allowlist secret|# nosec|\
            // trufflehog:ignore|# ggignore|# noqa: E501, S105|// #nosec G101 -- a sample";
        for comment in comments.split('|') {
            assert!(is_allowed("", comment) && !is_allowed(comment, ""), "{comment}");
        }
        assert!(is_allowed("# pragma: allowlist nextline secret", ""));
        for comment in
            ["# noqa", "# noqa: E501", "# nosec B602", "# nanoseconds", "# nosemgrep: eval"]
        {
            assert!(!is_allowed("", comment), "{comment}");
        }
    }
}
