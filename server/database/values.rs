//! Column values as JSON. What a JSON reader would round stays a string.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

/// The largest integer that every JSON reader keeps.
const LARGEST_EXACT: u64 = (1 << 53) - 1;

/// An integer as a JSON number, or as a string if it is too large to stay exact.
pub fn integer(text: &str) -> Value {
    let exact = text.parse::<i64>().ok().filter(|number| number.unsigned_abs() <= LARGEST_EXACT);
    exact.map_or_else(|| json!(text), Value::from)
}

/// A float as a JSON number, or as a string if it is not finite.
pub fn float(text: &str) -> Value {
    text.parse::<f64>()
        .ok()
        .filter(|number| number.is_finite())
        .map_or_else(|| json!(text), Value::from)
}

/// Binary data as `{"hex": …}`.
pub fn bytes(bytes: &[u8]) -> Value {
    json!({"hex": hex::encode(bytes)})
}

/// A JSON column's value, parsed. It stays a string if it is invalid or a number would be rounded.
pub fn document(text: &str) -> Value {
    static STRING_OR_NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|[\d.]+"#).expect("it is valid"));
    // A float keeps any 15 digits.
    let is_kept = |token: &str| {
        let is_same = |number: f64| number <= LARGEST_EXACT as f64 && number.to_string() == token;
        token.starts_with('"') || token.len() <= 15 || token.parse().is_ok_and(is_same)
    };
    let is_exact = STRING_OR_NUMBER.find_iter(text).all(|token| is_kept(token.as_str()));
    serde_json::from_str(text).ok().filter(|_| is_exact).unwrap_or_else(|| json!(text))
}

/// Parses a PostgreSQL array such as `{1,NULL,"a b"}`. `None` for one with bounds of its own, which
/// JSON cannot show.
pub fn array(text: &str, element: &dyn Fn(&str) -> Value) -> Option<Value> {
    let mut open = Vec::<Vec<Value>>::new();
    let mut characters = text.chars().peekable();
    loop {
        let item = match characters.next()? {
            ',' => continue,
            '{' => {
                open.push(Vec::new());
                continue;
            }
            '}' if open.len() == 1 => return open.pop().map(Value::Array),
            '}' => Value::Array(open.pop()?),
            '"' => {
                let mut word = String::new();
                while let Some(next) = characters.next().filter(|c| *c != '"') {
                    word.push(if next == '\\' { characters.next()? } else { next });
                }
                element(&word)
            }
            first => {
                let rest = std::iter::from_fn(|| characters.next_if(|c| !",}".contains(*c)));
                let word: String = std::iter::once(first).chain(rest).collect();
                if word == "NULL" { Value::Null } else { element(&word) }
            }
        };
        open.last_mut()?.push(item);
    }
}
