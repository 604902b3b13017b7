//! Column values as JSON. What a JSON reader would round stays a string.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

/// The largest that every JSON reader keeps.
const LARGEST_EXACT: u64 = (1 << 53) - 1;

pub fn integer(text: &str) -> Value {
    let exact = text.parse::<i64>().ok().filter(|it| it.unsigned_abs() <= LARGEST_EXACT);
    exact.map_or_else(|| json!(text), Value::from)
}

pub fn float(text: &str) -> Value {
    text.parse::<f64>().ok().filter(|it| it.is_finite()).map_or_else(|| json!(text), Value::from)
}

pub fn bytes(bytes: &[u8]) -> Value {
    json!({"hex": hex::encode(bytes)})
}

pub fn document(text: &str) -> Value {
    static STRING_OR_NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|[\d.]+"#).expect("it is valid"));
    // A float keeps any 15 digits.
    let is_kept = |token: &str| {
        let is_same = |it: f64| it <= LARGEST_EXACT as f64 && it.to_string() == token;
        token.starts_with('"') || token.len() <= 15 || token.parse().is_ok_and(is_same)
    };
    let is_exact = STRING_OR_NUMBER.find_iter(text).all(|it| is_kept(it.as_str()));
    serde_json::from_str(text).ok().filter(|_| is_exact).unwrap_or_else(|| json!(text))
}

/// PostgreSQL's `{1,NULL,"a b"}`. `None` for one with bounds of its own, which JSON cannot show.
pub fn array(text: &str, element: &dyn Fn(&str) -> Value) -> Option<Value> {
    let (mut open, mut characters) = (Vec::<Vec<Value>>::new(), text.chars().peekable());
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
                while let Some(next) = characters.next().filter(|it| *it != '"') {
                    word.push(if next == '\\' { characters.next()? } else { next });
                }
                element(&word)
            }
            first => {
                let rest = std::iter::from_fn(|| characters.next_if(|it| !",}".contains(*it)));
                let word: String = std::iter::once(first).chain(rest).collect();
                if word == "NULL" { Value::Null } else { element(&word) }
            }
        };
        open.last_mut()?.push(item);
    }
}
