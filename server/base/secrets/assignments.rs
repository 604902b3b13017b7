//! Named values in settings files of any syntax, and which of them are secrets.
//!
//! One pattern reads dotenv, INI, TOML, YAML, JSON, HCL and XML. A parser for each would give up on
//! a damaged or half-merged file, which leaks as well as a sound one.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::file_names::is_among;
use super::pattern;
use super::patterns::{is_placeholder, looks_random};

/// A value with its name, such as `PORT=80` or `"port": 80`.
pub(super) struct Assignment<'a> {
    /// The name, as it is written.
    pub name: &'a str,
    /// The value, without its quotes and without a comment after it.
    pub value: &'a str,
    /// Where the value is in the text.
    pub range: Range<usize>,
}

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let named = r#"([\w.-]+)["']?[ \t]*(?:=>|[=:])[ \t]*"#;
    let xml_setting = r#"key="([\w.-]+)"[ \t]+value="#;
    let xml_element = r"<([\w.-]+)>";
    let quoted = r#""((?:[^"\\\r\n]|\\.)*)"|'([^'\r\n]*)'"#;
    // In JSON, further fields may follow on the same line.
    let literal = r"(true|false|null|[0-9.]+)[ \t]*[,}]";
    let bare = r"([^\s\[{].*?)(?:[ \t]+#.*|</.*)?[ \t]*$";
    pattern(&format!("(?mR)(?:{xml_setting}|{named}|{xml_element})(?:{quoted}|{literal}|{bare})"))
});
/// One within another's value: in a connection string, a query, or after the address of a registry.
static INNER_ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"[;?&: ]([\w.-]+)=["']?([^;&\s"']+)"#));
/// From a YAML block scalar's indicator on: the indentation and the text of its first line.
static BLOCK_SCALAR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\A[|>][0-9+-]*[ \t]*(?:#.*)?(?:[ \t]*\r?\n)+( +)(\S[^\r\n]*)"));
static WORD_START: LazyLock<Regex> = LazyLock::new(|| pattern("([a-z])([A-Z])"));

// These four are for a name in lower case, with a space between its words.
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"passw(or)?d|passphrase|secret|token|credential|(api|access|private)key",
        r"|\b(pass|pwd?|pin|salt|pepper|pat|auth|authorization|auth ident|key|keys|key data)$",
        r"|\b(db|pg|sql|mysql|redis|smtp|mail|ftp|ldap|admin|root|user|store|key)(pass|pwd?)$",
        r"|\b(api|access|private|signing|encryption|master) key\b",
        // Bundler names a login after its host.
        r"|^bundle .* (com|org|net|io|dev)$",
    ))
});
static HARMLESS_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(public|publishable|anon|site|(cache|partition|sort|primary|hash|range|tag) key)\b",
        r"|^(use|enable|require|always|allow|has|is|max|min) |^key$",
        r"| (at|type|names?|length|url|uri|endpoint|path|file|dir|ids?|arn|ref|ttl|timeout|expiry",
        r"|expires|expiration|in|lifetime|seconds|minutes|hours|days|header|prefix|issuer|audience",
        r"|algorithm|helpers?|store|provider|backend|source|process|region|host|user|username",
        r"|version|policy|mode|method|enabled)$",
    ))
});
/// A name for how secrets are handled. A random value under it may still be one.
static OPTION_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r" (storage|hasher|hashers|driver|strategy|scheme|format|encoding|rounds|cost|size|limit",
        r"|duration|schedule|rotation|interval|period|expire|validity|age|ms|secs|field|param",
        r"|location|scopes?|domain)$",
    ))
});
static IDENTIFIER_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(sha[0-9]*|hash|digest|checksum|commit|rev|id|lineage|etag|certificate|cert|crt|uuid",
        r"|guid|tenant|price|plan|product|integrity|fingerprint|fp|recipient|address)\b",
    ))
});

/// A variable, a template, a path, an encrypted value or an entry of a secret store.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(\$\(|`|%\w+%$|%env\(|<.*>$|\[.*\]$|[|>][+-]?$|\*[a-z_]+$)",
        // A password may start with `$` or `!` too, so these need the form of a variable or a tag.
        r"|^\$([A-Z_][A-Z0-9_]*|[a-z_]+|[a-z]+([A-Z][a-z]+)+)$|^![A-Za-z!/:_.-]+[ \t]",
        r"|^\$[A-Z_]+(/[A-Za-z0-9_.-]+)+/?$",
        r"|^[A-Za-z0-9_./~-]+\.(pem|key|crt|der|pub|p8|p12|pfx|jks|gpg|asc|json|ya?ml|txt)$",
        // The ciphertext of a Kubernetes SealedSecret.
        r"|^Ag[A-Za-z0-9+/]{300,}=*$",
        r"|\$\{|\{\{|<%|#\{|^(ENC[\[(]|encrypted:|vault:|ref\+|arn:|(var|local|data)\.)",
        r"|^[a-z][a-z0-9+]*://|^(~|\.\.?)?(/[a-z0-9_.-]+)+/?$",
    ))
});

/// One of these words says that a value is made up.
const DUMMY_MARKS: &str = "test tests testing testonly dummy fake mock stub example sample demo \
    placeholder changeme changeit change replace insert your todo tbd xxx xxxx dev development \
    local insecure unused not redacted";
/// A value made of these words alone is a default, not a choice.
const GENERIC_WORDS: &str = "secret password passwd pass pwd token key api access app auth my the \
    some a db user admin root guest default postgres postgresql mysql mariadb redis mongo rabbitmq \
    minio minioadmin elastic android sail laravel django rails jwt session client foo bar baz abc \
    credential credentials remote value string here none null nil empty true false yes no on off enabled disabled \
    basic bearer cookie oauth oidc saml ldap sso keycloak cognito okta firebase supabase clerk";

/// Every named value. One that lies within another comes after it.
pub(super) fn find(text: &str) -> Vec<Assignment<'_>> {
    let mut assignments = Vec::new();
    for outer in matches(&ASSIGNMENT, text, 0) {
        let inner = matches(&INNER_ASSIGNMENT, outer.value, outer.range.start);
        assignments.push(block_scalar(text, &outer).unwrap_or(outer));
        assignments.extend(inner);
    }
    assignments
}

/// For a secret's name followed by `|` or `>`, the same name with the first line of its block.
fn block_scalar<'a>(text: &'a str, header: &Assignment<'a>) -> Option<Assignment<'a>> {
    let start = header.range.start;
    let captures = BLOCK_SCALAR.captures(&text[start..])?;
    let line = captures.get(2)?;
    let header_line = text[..start].rsplit('\n').next()?;
    let is_inside = captures[1].len() > header_line.len() - header_line.trim_start().len();
    // A private key is found by its format.
    if !is_inside || !header.has_secret_name() || line.as_str().starts_with("-----BEGIN") {
        return None;
    }
    let range = start + line.start()..start + line.end();
    Some(Assignment { name: header.name, value: line.as_str(), range })
}

/// The matches of a pattern, as assignments. `offset` is where `text` starts in its file.
fn matches<'a>(
    pattern: &'a Regex,
    text: &'a str,
    offset: usize,
) -> impl Iterator<Item = Assignment<'a>> {
    pattern.captures_iter(text).filter_map(move |captures| {
        let mut groups = captures.iter().skip(1).flatten();
        let name = groups.next()?.as_str();
        let value = groups.next()?;
        Some(Assignment {
            name,
            value: value.as_str(),
            range: offset + value.start()..offset + value.end(),
        })
    })
}

impl Assignment<'_> {
    /// Whether the name says that the value is a secret.
    pub fn has_secret_name(&self) -> bool {
        let name = words(self.name).join(" ");
        SECRET_NAME.is_match(&name)
            && !HARMLESS_NAME.is_match(&name)
            && !OPTION_NAME.is_match(&name)
    }

    /// Whether the value looks like a key, under a name that does not say it is something else.
    pub fn has_unexplained_random_value(&self) -> bool {
        let name = words(self.name).join(" ");
        self.value.len() >= 20
            && is_random(self.value)
            && !is_reference(self.value)
            && !HARMLESS_NAME.is_match(&name)
            && !IDENTIFIER_NAME.is_match(&name)
    }
}

/// Whether a value is long and looks generated.
pub fn is_random(value: &str) -> bool {
    value.len() >= 16 && looks_random(value) && !is_placeholder(value)
}

/// Whether a value only says where the secret is.
pub(super) fn is_reference(value: &str) -> bool {
    REFERENCE.is_match(value)
}

/// Whether a value in a place for a secret could be a real one.
pub(super) fn could_be_real(value: &str) -> bool {
    if is_reference(value) || value.len() < 4 {
        return false;
    }
    if is_random(value) {
        return true;
    }
    if value.bytes().all(|byte| byte.is_ascii_digit()) {
        return value.len() >= 6 && !"01234567890".contains(value) && !value.ends_with("000");
    }
    let words = words(value);
    let is_marked = |word: &String| {
        is_among(DUMMY_MARKS, word)
            || DUMMY_MARKS.split_whitespace().any(|mark| {
                word.strip_prefix(mark).is_some_and(|rest| is_among(GENERIC_WORDS, rest))
            })
    };
    let is_placeholder = value.len() >= 8 && is_placeholder(value);
    !is_placeholder
        && !words.iter().any(is_marked)
        && !words.iter().all(|word| is_among(GENERIC_WORDS, word))
}

/// The runs of letters, in lower case: `npmAuthToken2` has `npm`, `auth` and `token`.
fn words(text: &str) -> Vec<String> {
    let spaced = WORD_START.replace_all(text, "$1 $2").to_lowercase();
    let words = spaced.split(|character: char| !character.is_alphabetic());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
