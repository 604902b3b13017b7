//! One message as it arrives. Past `limits.message_bytes`, only its two ends are kept.

use rmcp::ErrorData;
use serde_json::{Value, json};

use crate::rpc::{EDGE_BYTES, RpcHeader};

/// Collects the parts of one message, in bounded memory.
#[derive(Default)]
pub struct MessageBuffer {
    limit: usize,
    size: usize,
    whole: Vec<u8>,
    start: Vec<u8>,
    end: Vec<u8>,
}

/// A message that was over the limit, and the error to give in its place.
pub struct OversizedMessage {
    /// The error response, under the message's id if that could be seen.
    pub response: Value,
    /// Whether it answered a request of ours, so that the error goes to us and not to the client.
    pub is_for_us: bool,
}

impl MessageBuffer {
    /// Makes an empty buffer for a message of at most `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// Adds the next part of the message.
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

    /// Gives the whole message, or the error for one that was too large.
    pub fn finish(self) -> Result<Vec<u8>, OversizedMessage> {
        let Self { limit, size, whole, start, end } = self;
        if size <= limit {
            return Ok(whole);
        }
        let reason = format!("the message has {size} bytes, and `limits.message_bytes` is {limit}");
        tracing::warn!("{reason}");
        let error = ErrorData::invalid_request(reason, None);
        let mut response = json!({"jsonrpc": "2.0", "error": error});
        let header = RpcHeader::of(&String::from_utf8_lossy(&[start, end].concat()));
        let is_for_us = matches!(header, RpcHeader::Response(_));
        if let RpcHeader::Request(id) | RpcHeader::Response(id) = header {
            response["id"] = id;
        }
        Err(OversizedMessage { response, is_for_us })
    }
}
