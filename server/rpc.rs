//! What can be told of a JSON-RPC message that cannot be parsed, so that nobody waits for it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

/// Clients put the method and id before the parameters or after them, so this much of each end of
/// a message shows them.
pub const EDGE_BYTES: usize = 256;

#[derive(Debug, PartialEq)]
pub enum RpcHeader {
    /// With its id.
    Request(Value),
    /// With the id of our request.
    Response(Value),
    /// A notification too.
    Unknown,
}

impl RpcHeader {
    /// `glimpse` is the message, or just its start and its end. Only plain members at either end
    /// are read, since an `id` further in may be one of the parameters.
    pub fn of(glimpse: &str) -> Self {
        static ENDS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            let member = r#"\s*"[a-z]+"\s*:\s*(?:"(?:[^"\\]|\\.)*"|-?[0-9]+)\s*"#;
            let start = format!(r#"^\s*\{{((?:{member},)*\s*"[a-z]+")"#);
            let end = format!(r"((?:,{member})*)\}}\s*$");
            [start, end].map(|it| Regex::new(&it).expect("it is valid"))
        });
        let [start, end] = ENDS
            .each_ref()
            .map(|it| it.captures(glimpse).and_then(|it| it.get(1)).map_or("", |it| it.as_str()));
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
    use super::Envelope::{self, Request, Response, Unknown};

    #[test]
    fn the_id_is_found_at_either_end_but_not_among_the_parameters() {
        for (glimpse, expected) in [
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
            assert_eq!(RpcHeader::of(glimpse), expected, "{glimpse}");
        }
    }
}
