//! One HTTP exchange, from the request to the last event of its reply.

use std::pin::pin;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::timeout;
use tokio_util::bytes::Bytes;

use crate::endpoint::Endpoint;
use crate::failure::{RequestFailure, root_cause};
use crate::formats::{ApiFormat, PartialReply, StreamProgress};
use base::config::{Limits, Provider};

/// How much is read of the body that comes with an error's status. No explanation is longer.
const EXPLANATION_BYTES: usize = 64 << 10;

/// Sends requests and reads their replies, within limits on time and size.
pub struct Transport {
    request_timeout: Duration,
    idle_timeout: Duration,
    reply_bytes: usize,
}

/// Why a response's body could not be read to its end.
#[derive(Debug, thiserror::Error)]
enum BodyError {
    #[error("silent")]
    Silent(Duration),
    #[error("too large")]
    TooLarge(usize),
    #[error(transparent)]
    Network(reqwest::Error),
}

impl Transport {
    /// A transport with the limits from the settings.
    pub fn new(limits: &Limits) -> Self {
        Self {
            request_timeout: Duration::from_secs(limits.model_request_seconds),
            idle_timeout: Duration::from_secs(limits.model_idle_seconds),
            reply_bytes: limits.message_bytes,
        }
    }

    /// Posts `body` and reads the reply into `partial`. What arrived stays there after a failure
    /// too, because it has to be paid for.
    pub async fn exchange(
        &self,
        endpoint: &Endpoint,
        format: &dyn ApiFormat,
        body: &Value,
        partial: &mut PartialReply,
    ) -> Result<(), RequestFailure> {
        let exchange = async {
            let response = self.send(endpoint, body).await?;
            let content_type = response.headers().get(CONTENT_TYPE);
            let is_stream = content_type
                .is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"));
            // Ollama sends a tool call only when it is whole, which can take many minutes.
            let may_pause = endpoint.provider == Provider::Ollama && body["tools"].is_array();
            let idle = if may_pause { Duration::MAX } else { self.idle_timeout };
            let outcome =
                read_body(Self::chunks(response, self.reply_bytes, idle), format, partial).await;
            match partial.progress {
                // Only the token counts can be missing.
                StreamProgress::Whole | StreamProgress::Closed => Ok(()),
                StreamProgress::Nothing if !is_stream => outcome.and(Err(RequestFailure::Foreign)),
                StreamProgress::Nothing | StreamProgress::Begun => {
                    outcome.and(Err(RequestFailure::Broken("it ended early".into())))
                }
            }
        };
        let finished = timeout(self.request_timeout, exchange).await;
        finished.unwrap_or(Err(RequestFailure::TooSlow(self.request_timeout)))
    }

    async fn send(&self, endpoint: &Endpoint, body: &Value) -> Result<Response, RequestFailure> {
        let sending = endpoint.post(endpoint.url()).json(body).send();
        let sent = match endpoint.provider {
            // These say nothing while they load the model, serve others and read the prompt.
            Provider::Ollama | Provider::OpenaiCompatible => sending.await,
            _ => {
                let sent = timeout(self.idle_timeout, sending).await;
                sent.map_err(|_| RequestFailure::Silent(self.idle_timeout))?
            }
        };
        let response = sent.map_err(|error| RequestFailure::Network(error.without_url()))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        let mut body = Vec::new();
        // The status is worth reporting even if its explanation breaks off.
        let chunks = Self::chunks(response, EXPLANATION_BYTES, self.idle_timeout);
        drop(read_rest(pin!(chunks), &mut body).await);
        Err(RequestFailure::status(status, headers, &body))
    }

    /// The body, bounded in size and in the silence between its parts.
    fn chunks(
        response: Response,
        limit: usize,
        idle: Duration,
    ) -> impl Stream<Item = Result<Bytes, BodyError>> {
        stream::try_unfold((response, 0), move |(mut response, received)| async move {
            let chunk =
                timeout(idle, response.chunk()).await.map_err(|_| BodyError::Silent(idle))?;
            let Some(chunk) = chunk.map_err(BodyError::Network)? else { return Ok(None) };
            let received = received + chunk.len();
            if received > limit {
                return Err(BodyError::TooLarge(limit));
            }
            Ok(Some((chunk, (response, received))))
        })
    }
}

/// Reads a body of plain JSON values or of server-sent events. The first character tells the
/// framing, since servers mislabel it or ignore `stream`.
async fn read_body(
    chunks: impl Stream<Item = Result<Bytes, BodyError>>,
    format: &dyn ApiFormat,
    partial: &mut PartialReply,
) -> Result<(), RequestFailure> {
    let mut chunks = pin!(chunks);
    let first = loop {
        match chunks.next().await.transpose()? {
            Some(chunk) if chunk.trim_ascii().is_empty() => {}
            Some(chunk) => break chunk.slice_ref(chunk.trim_ascii_start()),
            None => return Err(RequestFailure::Broken("it was empty".into())),
        }
    };
    if first.starts_with(b"{") {
        let mut body = first.to_vec();
        let rest = read_rest(chunks, &mut body).await;
        // Parsed, it would take many times its size.
        if matches!(rest, Err(RequestFailure::TooLarge(_))) {
            return rest;
        }
        for event in serde_json::Deserializer::from_slice(&body).into_iter() {
            match event {
                Ok(event) => partial.add_event(format, &event)?,
                Err(error) => return rest.and(Err(RequestFailure::Broken(error.to_string()))),
            }
        }
        return rest;
    }
    // Some servers leave out the blank line that ends the last event.
    let ending = stream::iter([Ok(Bytes::from_static(b"\n\n"))]);
    read_events(stream::iter([Ok(first)]).chain(chunks).chain(ending), format, partial).await
}

async fn read_rest(
    mut chunks: impl Stream<Item = Result<Bytes, BodyError>> + Unpin,
    body: &mut Vec<u8>,
) -> Result<(), RequestFailure> {
    while let Some(chunk) = chunks.next().await {
        body.extend_from_slice(&chunk?);
    }
    Ok(())
}

async fn read_events(
    chunks: impl Stream<Item = Result<Bytes, BodyError>>,
    format: &dyn ApiFormat,
    partial: &mut PartialReply,
) -> Result<(), RequestFailure> {
    let mut events = pin!(SseByteStream::new(chunks));
    while partial.progress != StreamProgress::Closed
        && let Some(event) = events.next().await
    {
        match event?.data.as_deref().map(str::trim) {
            None | Some("") => {}
            Some("[DONE]") => {
                format.read_done(partial);
                break;
            }
            Some(data) => {
                let event = serde_json::from_str(data);
                partial.add_event(
                    format,
                    &event.map_err(|error| RequestFailure::Broken(error.to_string()))?,
                )?;
            }
        }
    }
    Ok(())
}

impl From<BodyError> for RequestFailure {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::Silent(time) => Self::Silent(time),
            BodyError::TooLarge(limit) => Self::TooLarge(limit),
            BodyError::Network(error) => Self::Broken(root_cause(&error.without_url())),
        }
    }
}

impl From<sse_stream::Error> for RequestFailure {
    fn from(error: sse_stream::Error) -> Self {
        match error {
            sse_stream::Error::Body(inner) => match inner.downcast::<BodyError>() {
                Ok(error) => (*error).into(),
                Err(other) => Self::Broken(other.to_string()),
            },
            other => Self::Broken(other.to_string()),
        }
    }
}

#[cfg(test)]
mod properties;
