//! Arguments and results of the web frameworks' tools.

use serde_json::Value;

/// The arguments of `run_console`.
pub fn words(line: &str) -> Value {
    serde_json::json!({"words": line.split(' ').collect::<Vec<_>>()})
}

/// The string that a JSON value is, or `-`.
pub fn word(value: &Value) -> &str {
    value.as_str().unwrap_or("-")
}
