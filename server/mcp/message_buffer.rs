//! One message as it arrives. Past `limits.message_bytes`, only its two ends are kept.

use rmcp::ErrorData;
use serde_json::{Value, json};

use crate::rpc::{EDGE_BYTES, RpcHeader};

#[derive(Default)]
pub struct MessageBuffer {
    limit: usize,
    size: usize,
    whole: Vec<u8>,
    start: Vec<u8>,
    end: Vec<u8>,
}

pub struct OversizedMessage {
    /// The error response, under the message's id if that could be seen.
    pub response: Value,
    /// It answered a request of ours, so the one who waits for the error is here.
    pub is_for_us: bool,
}

impl MessageBuffer {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn push(&mut self, part: &[u8]) {
        self.size = self.size.saturating_add(part.len());
        self.start.extend(part.iter().take(EDGE_BYTES - self.start.len()));
        self.end.extend_from_slice(&part[part.len().saturating_sub(EDGE_BYTES)..]);
        self.end.drain(..self.end.len().saturating_sub(EDGE_BYTES));
        if self.size <= self.limit {
            self.whole.extend_from_slice(part);
        } else {
            self.whole = Vec::new();
        }
    }

    pub fn finish(self) -> Result<Vec<u8>, OversizedMessage> {
        let Self { limit, size, whole, start, end } = self;
        if size <= limit {
            return Ok(whole);
        }
        let reason = format!("the message has {size} bytes, and `limits.message_bytes` is {limit}");
        tracing::warn!("{reason}");
        let error = ErrorData::invalid_request(reason, None);
        let mut response = json!({"jsonrpc": "2.0", "error": error});
        let envelope = RpcHeader::of(&String::from_utf8_lossy(&[start, end].concat()));
        let is_for_us = matches!(envelope, RpcHeader::Response(_));
        if let RpcHeader::Request(id) | RpcHeader::Response(id) = envelope {
            response["id"] = id;
        }
        Err(OversizedMessage { response, is_for_us })
    }
}
