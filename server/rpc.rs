//! Reads the id of a JSON-RPC message that cannot be parsed, so that nobody waits for it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

/// How many bytes are kept of each end of an oversized message. Clients put the method and id
/// before the parameters or after them, so this much of each end of a message shows them.
pub const EDGE_BYTES: usize = 256;

/// The kind and the id of a JSON-RPC message, as far as its two ends show them.
#[derive(Debug, PartialEq)]
pub enum RpcHeader {
    /// A request, with its id.
    Request(Value),
    /// A response, with the id of our request.
    Response(Value),
    /// A notification, or a message whose kind or id cannot be seen.
    Unknown,
}

impl RpcHeader {
    /// Reads the header from a message, or from just its start and its end. Only plain members at
    /// either end are read, since an `id` further in may be one of the parameters.
    pub fn of(head_and_tail: &str) -> Self {
        static ENDS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            let member = r#"\s*"[a-z]+"\s*:\s*(?:"(?:[^"\\]|\\.)*"|-?[0-9]+)\s*"#;
            let start = format!(r#"^\s*\{{((?:{member},)*\s*"[a-z]+")"#);
            let end = format!(r"((?:,{member})*)\}}\s*$");
            [start, end].map(|pattern| Regex::new(&pattern).expect("it is valid"))
        });
        let [start, end] = ENDS.each_ref().map(|pattern| {
            pattern
                .captures(head_and_tail)
                .and_then(|captures| captures.get(1))
                .map_or("", |group| group.as_str())
        });
        let mut members: Map<String, Value> =
            serde_json::from_str(&format!("{{{start}:null{end}}}")).unwrap_or_default();
        match members.remove("id").filter(|id| !id.is_null()) {
            Some(id) if members.contains_key("method") => Self::Request(id),
            Some(id) if members.contains_key("result") || members.contains_key("error") => {
                Self::Response(id)
            }
            _ => Self::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RpcHeader::{self, Request, Response, Unknown};

    #[test]
    fn the_id_is_found_at_either_end_but_not_among_the_parameters() {
        for (head_and_tail, expected) in [
            (r#"{"jsonrpc":"2.0","id":7,"method":"a/b","params":{"id":1,…}}"#, Request(7.into())),
            (
                r#"{"method": "a", "params": {…"}, "jsonrpc": "2.0", "id": "x"}"#,
                Request("x".into()),
            ),
            (r#"{"params":{…"},"id":7,"method":"a"} "#, Request(7.into())),
            (r#"{"result":{…"},"id":7}"#, Response(7.into())),
            (r#"{"method":"a","params":{"id":1,…","id":2}}"#, Unknown),
            (r#"{"id":7,"params":{…"#, Unknown),
            ("xxxx", Unknown),
        ] {
            assert_eq!(RpcHeader::of(head_and_tail), expected, "{head_and_tail}");
        }
    }
}
