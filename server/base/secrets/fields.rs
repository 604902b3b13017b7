//! Credentials that only the name of their field, column or header gives away.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::PLACEHOLDER;

/// Patterns that classify a field's name. Each is for a name in lower case, with a space between
/// its words.
struct Names {
    /// Whose value is a secret even if it is a number.
    code: Regex,
    secret: Regex,
    /// About a secret, and not one.
    harmless: Regex,
    word_start: Regex,
}

static NAMES: LazyLock<Names> = LazyLock::new(|| {
    let new = |pattern: &str| Regex::new(pattern).expect("it is valid");
    Names {
        code: new(r"passw(or)?d|\b(passphrase|pwd|t?otp|cv[vc]|card ?number)\b|\b(pin|pass)$"),
        secret: new(concat!(
            r"token|secret|\b(salt|credentials?|signature|cookies?|authorization|csrf|xsrf|jwt|dsn)\b",
            r"|(api|access|private|session|app|signing|encryption) ?key|(recovery|backup) codes?",
            r"|\bsession ?(id|data)?$|^(auth|sid|card)$",
        )),
        harmless: new(r"^(count|length|has|is) | (at|on|count|type|name|length|attempts)$"),
        word_start: new(r"([a-z])([A-Z])"),
    }
});

/// Hides `value` if `name` marks it as a secret, and otherwise whatever is under such a name within
/// it, even in JSON that is stored as a string.
pub fn redact_field(name: &str, value: &mut Value) {
    let spaced = NAMES.word_start.replace_all(name, "$1 $2").to_lowercase();
    let words: Vec<_> =
        spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = words.join(" ");
    // Sums and decimals come as text.
    let is_number = value.is_number()
        || value.as_str().is_some_and(|text| text.len() < 25 && text.parse::<f64>().is_ok());
    let is_secret = NAMES.code.is_match(&name) || (!is_number && NAMES.secret.is_match(&name));
    match value {
        Value::Null | Value::Bool(_) => {}
        _ if is_secret && *value != "" && !NAMES.harmless.is_match(&name) => {
            *value = PLACEHOLDER.into();
        }
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, field)| redact_field(name, field));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| redact_field("", item)),
        Value::String(text) if text.starts_with(['{', '[']) => {
            let Ok(document) = serde_json::from_str::<Value>(text) else { return };
            let mut redacted = document.clone();
            redact_field("", &mut redacted);
            if redacted != document {
                *text = redacted.to_string();
            }
        }
        Value::String(_) | Value::Number(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_kept(name: &str, value: &Value) -> bool {
        let mut shown = value.clone();
        redact_field(name, &mut shown);
        shown == *value
    }

    #[test]
    fn a_name_and_its_value_decide() {
        let names = "passwordConfirm new_password_repeat token_hash private_key_pem twofa_totp_key \
            two_factor_recovery_codes X-Api-Key sessionid pin";
        for name in names.split(' ') {
            assert!(!is_kept(name, &json!("abc")), "{name}");
        }
        for (name, value) in [
            ("password", json!(123_456)),
            ("card_number", json!("4242424242424242")),
            ("card", json!({"number": 4242})),
            ("content", json!(r#"{"user": {"cvv": 737}}"#)),
        ] {
            assert!(!is_kept(name, &value), "{name}");
        }
        for (name, value) in [
            ("total_tokens", json!("1200.50")),
            ("session_id", json!(7)),
            ("password_changed_at", json!("2024-02-29")),
            ("token_type", json!("bearer")),
            ("shipping", json!("post")),
            ("tags", json!(["auth", "billing"])),
            ("content", json!(r#"{"a":  1.10}"#)),
        ] {
            assert!(is_kept(name, &value), "{name}");
        }
    }
}
