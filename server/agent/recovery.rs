//! Takes an agent's result from its reply. What cannot be read is an error, never an empty result.

use serde::de::DeserializeOwned;
use serde_json::Value;

use llm::Reply;

/// The result that a reply hands in, by calling the tool `ending` or as JSON in its text, or why it
/// cannot be used. `None` while the model is still working with other tools.
pub fn submission<T: DeserializeOwned>(reply: &Reply, ending: &str) -> Option<Result<T, String>> {
    let submitted: Vec<_> = reply.calls.iter().filter(|call| call.name == ending).collect();
    match submitted[..] {
        [call] => Some(call.arguments.clone().and_then(parse)),
        [] if reply.calls.is_empty() => Some(from_text(&reply.text)),
        [] => None,
        _ => Some(Err(format!("{ending} was called more than once"))),
    }
}

fn parse<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_json::from_value(value).map_err(|error| error.to_string())
}

/// Finds the result among fences, prose and stop tokens. Two different results are refused,
/// since one of them may only be quoted from the code under review.
fn from_text<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let mut fault = "it holds no JSON object".to_owned();
    let mut found: Option<(Value, T)> = None;
    let mut rest = text.rsplit("</think>").next().unwrap_or(text);
    while let Some(start) = rest.find('{') {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let mut length = 1;
        match values.next() {
            Some(Ok(_)) if is_mid_sentence(&rest[..start]) => length = values.byte_offset(),
            Some(Ok(value)) => {
                length = values.byte_offset();
                // Some local models write the tool call itself as text.
                let wrapped = value.get("arguments").or(value.get("parameters"));
                let value = wrapped.unwrap_or(&value).clone();
                match (parse(value.clone()), &found) {
                    (Ok(_), Some((first, _))) if *first != value => {
                        return Err("it holds two different results".to_owned());
                    }
                    (Ok(result), _) => found = Some((value, result)),
                    (Err(error), _) => fault = error,
                }
            }
            Some(Err(error)) if error.is_eof() => return Err("its JSON is cut off".to_owned()),
            Some(Err(_)) | None => {}
        }
        rest = &rest[start + length..];
    }
    found.map(|(_, result)| result).ok_or(fault)
}

/// A model that declines may still show what a result would have looked like.
fn is_mid_sentence(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default().trim_end_matches([' ', '`']);
    line.ends_with(char::is_alphabetic) && !line.ends_with("```json")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Count {
        count: u8,
    }

    #[test]
    fn a_result_is_found_among_other_text() {
        for text in [
            "In `if (a) { b }`:\n```json\n{\"count\": 1}\n```\nDone.",
            "{\"count\": 1}<|im_end|>",
            "<think>{\"count\": 0}?</think>{\"count\": 1}",
            "<tool_call>{\"name\": \"submit\", \"arguments\": {\"count\": 1}}</tool_call>",
        ] {
            assert_eq!(from_text(text), Ok(Count { count: 1 }), "{text}");
        }
    }

    #[test]
    fn doubtful_text_is_a_fault() {
        for text in [
            "Looks fine.",
            "{}",
            "I cannot. If I could, I would say {\"count\": 0}.",
            "{\"count\": 0} {\"count\": 1}",
            "{\"a\": {\"count\": 0}, \"b",
        ] {
            assert!(from_text::<Count>(text).is_err(), "{text}");
        }
    }
}
