//! Credentials that only the name of their field, column or header gives away.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::PLACEHOLDER;

/// For a name in lower case, with nothing between its words.
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x)(
            passw(or)?d(hash|digest|confirmation|\d)?|passphrase|pwd|secrets?|tokens?|salt
            |(api|access|private|secret|session|app|signing|encryption)key|credentials?|signature
            |cookies?|authorization|session(id|data)?|csrf|xsrf|jwt|dsn|cvv|cvc|cardnumber
        )$|^(pass|auth|otp|sid)$",
    )
    .expect("it is valid")
});

fn is_secret_name(name: &str) -> bool {
    SECRET_NAME.is_match(&name.to_lowercase().replace(|it: char| !it.is_alphanumeric(), ""))
}

/// Hides what is under such a name, at any depth, in objects and in pairs of a name and a value.
fn redact_fields(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            for (name, value) in fields {
                redact_field(name, value);
            }
        }
        Value::Array(items) => match &mut items[..] {
            [Value::String(name), value] => redact_field(name, value),
            items => items.iter_mut().for_each(redact_fields),
        },
        _ => {}
    }
}

/// A number, a flag or nothing at all is no credential, and may be what the reader is after.
pub fn redact_field(name: &str, value: &mut Value) {
    let holds_text = (value.is_string() && *value != "") || value.is_array() || value.is_object();
    if holds_text && is_secret_name(name) {
        *value = PLACEHOLDER.into();
    } else {
        redact_fields(value);
    }
}
