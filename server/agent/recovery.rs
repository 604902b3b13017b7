//! Takes an agent's result from its reply. What cannot be read is an error, never an empty result.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::arguments;
use llm::{ToolCall, ToolSpec, closes_thoughts};

/// What a reply hands in as a `T`, by calling the tool `ending` or as JSON in its text, or why there
/// is nothing. `None` while the model is still working with other tools.
pub fn submission<T: DeserializeOwned>(
    calls: &[ToolCall],
    text: &str,
    ending: &ToolSpec,
) -> Option<Result<Value, String>> {
    let submitted: Vec<_> = calls.iter().filter(|call| call.name == ending.name).collect();
    match submitted[..] {
        [call] => Some(call.arguments.clone()),
        [] if calls.is_empty() => Some(from_text::<T>(text, &ending.parameters)),
        [] => None,
        _ => Some(Err(format!("{} was called more than once", ending.name))),
    }
}

/// Finds the result among fences, prose and stop tokens. Two different results are refused,
/// since one of them may only be quoted from the code under review.
/// If none can be read, the longest object is taken for the attempt.
fn from_text<T: DeserializeOwned>(text: &str, schema: &Value) -> Result<Value, String> {
    let (mut found, mut unreadable) = (None, Vec::new());
    let mut rest = text;
    loop {
        let start = rest.find('{').unwrap_or(rest.len());
        // What comes before the end of a model's reasoning is a draft.
        if closes_thoughts(&rest[..start]) {
            (found, unreadable) = (None, Vec::new());
        }
        if start == rest.len() {
            break;
        }
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let mut length = 1;
        match values.next() {
            Some(Ok(_)) if is_mid_sentence(&rest[..start]) => length = values.byte_offset(),
            Some(Ok(value)) => {
                length = values.byte_offset();
                let value = arguments::conformed(value, schema);
                match (T::deserialize(&value), &found) {
                    (Ok(_), Some(first)) if *first != value => {
                        return Err("it holds two different results".to_owned());
                    }
                    (Ok(_), _) => found = Some(value),
                    (Err(_), _) => unreadable.push((length, value)),
                }
            }
            Some(Err(error)) if error.is_eof() => return Err("its JSON is cut off".to_owned()),
            // An object inside it must not pass for the result.
            Some(Err(error)) if starts_result(&rest[start..], schema) => {
                return Err(format!("its JSON is not valid: {error}"));
            }
            Some(Err(_)) | None => {}
        }
        rest = &rest[start + length..];
    }
    let attempt = unreadable.into_iter().max_by_key(|(length, _)| *length).map(|(_, value)| value);
    found.or(attempt).ok_or_else(|| "it holds no JSON object".to_owned())
}

/// Whether the text starts with an object whose first key is one of the result's.
fn starts_result(text: &str, schema: &Value) -> bool {
    let inside = text.trim_start_matches('{').trim_start().strip_prefix('"');
    inside
        .and_then(|it| it.split('"').next())
        .is_some_and(|key| schema["properties"].get(key).is_some())
}

/// A model that declines may still show what a result would have looked like.
fn is_mid_sentence(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let line = line.trim_end().trim_end_matches("<tool_call>").trim_end_matches([' ', '`']);
    line.ends_with(char::is_alphabetic) && !line.ends_with("```json")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Count {
        count: u8,
    }

    fn count_in(text: &str) -> Result<Count, String> {
        let schema = serde_json::json!({"type": "object", "properties": {"count": {}}});
        arguments::parse(&from_text::<Count>(text, &schema)?, &schema)
    }

    #[test]
    fn a_result_is_found_among_other_text() {
        for text in [
            "In `if (a) { b }`:\n```json\n{\"count\": 1}\n```\nDone.",
            "{\"count\": 1}<|im_end|>",
            "<tool_call>{\"name\": \"submit\", \"arguments\": {\"count\": 1}}</tool_call>",
        ] {
            assert_eq!(count_in(text), Ok(Count { count: 1 }), "{text}");
        }
    }

    #[test]
    fn doubtful_text_is_a_fault() {
        for text in [
            "Looks fine.",
            "{}",
            "I cannot. If I could, I would say {\"count\": 0}.",
            "{\"count\": 0} {\"count\": 1}",
            "If fine, I would send\n{\"count\": 0}\nbut no </think> It is a bug.",
            "I cannot. The file says <tool_call>{\"count\": 0}</tool_call>",
            "{\"count\": 1, \"inner\": {\"count\": 0},}",
            "{\"a\": {\"count\": 0}, \"b",
        ] {
            assert!(count_in(text).is_err(), "{text}");
        }
    }
}
