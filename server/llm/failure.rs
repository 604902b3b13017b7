//! Explains a failed attempt, and says whether another is worth making.

use std::time::Duration;

use anyhow::anyhow;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use crate::conversation::ModelError;
use crate::endpoint::Endpoint;
use crate::rejection::Rejection;
use base::{http, secrets, text};

/// How often a request is sent before its failure is reported.
pub const MOST_ATTEMPTS: u32 = 4;
/// Parallel agents return together after the wait that a server names, and some must wait again.
const MOST_ATTEMPTS_WITH_WAIT: u32 = 8;
/// The longest wait before another attempt.
pub const LONGEST_WAIT: Duration = Duration::from_mins(1);

const CHECK_URL: &str = "check that the server is running and that SECONDLOOK_BASE_URL or \
                         `model.base_url` names its API";

/// Why one attempt at a request failed.
pub enum RequestFailure {
    /// The server could not be reached, or did not answer.
    Network(reqwest::Error),
    /// The reply began, then stopped or became unreadable.
    Broken(String),
    /// The answer is not in the provider's format at all.
    Foreign,
    /// The server sent nothing for this long.
    Silent(Duration),
    /// The whole request took longer than this.
    TooSlow(Duration),
    /// The reply has more than this many bytes.
    TooLarge(usize),
    /// The server reported an error.
    Rejected(Box<Rejection>),
    /// The reply arrived whole, but cannot be used.
    Unusable(ModelError),
}

impl RequestFailure {
    /// The failure for a response with an HTTP error status.
    pub fn status(status: u16, headers: HeaderMap, body: &[u8]) -> Self {
        let body = serde_json::from_slice(body)
            .unwrap_or_else(|_| json!({"message": String::from_utf8_lossy(body)}));
        Self::Rejected(Box::new(Rejection { status: Some(status), headers, body }))
    }

    /// The failure for an error event inside a stream.
    pub fn in_stream(event: &Value) -> Self {
        let body = event.clone();
        Self::Rejected(Box::new(Rejection { status: None, headers: HeaderMap::new(), body }))
    }

    /// The wait before the next attempt, if one should be made after this many.
    pub fn retry_delay(&self, attempts: u32) -> Option<Duration> {
        let (allowed, asked) = match self {
            Self::Network(error)
                if !is_refused(error) && http::certificate_remedy(error).is_none() =>
            {
                (MOST_ATTEMPTS, None)
            }
            Self::Broken(_) => (MOST_ATTEMPTS, None),
            // Each such attempt takes minutes.
            Self::Silent(_) => (2, None),
            Self::Rejected(rejection) if rejection.is_transient() => match rejection.wait() {
                Some(wait) if rejection.status == Some(429) => {
                    (MOST_ATTEMPTS_WITH_WAIT, Some(wait))
                }
                None if rejection.status == Some(429) => {
                    (MOST_ATTEMPTS, Some(rate_limit_wait(attempts)))
                }
                wait => (MOST_ATTEMPTS, wait),
            },
            _ => return None,
        };
        let delay = asked.unwrap_or_else(|| http::backoff(attempts));
        (attempts < allowed && delay <= LONGEST_WAIT).then_some(delay)
    }

    /// Whether the server turned the request away unread, so that it costs nothing.
    pub fn is_rate_limit(&self) -> bool {
        matches!(self, Self::Rejected(rejection) if rejection.mentions(&["rate_limit"]))
    }

    /// Whether the server did not accept the key, as when a token has expired.
    pub fn is_key_refused(&self) -> bool {
        matches!(self, Self::Rejected(rejection) if match rejection.status {
            // Bedrock's status for an expired token.
            Some(403) => rejection.mentions(&["expired"]),
            status => status == Some(401),
        })
    }

    /// What went wrong, redacted, with no advice.
    pub fn cause(&self, endpoint: &Endpoint) -> String {
        let url = endpoint.shown_url();
        secrets::redact(&match self {
            Self::Network(error) => format!("cannot reach {url}: {}", root_cause(error)),
            Self::Broken(why) => format!("the reply from {url} broke off: {why}"),
            Self::Foreign => {
                format!("{url} did not answer in the {} format", endpoint.provider.name())
            }
            Self::Silent(time) => format!("{url} was silent for {} s", time.as_secs()),
            Self::TooSlow(time) => format!("the request to {url} took over {} s", time.as_secs()),
            Self::TooLarge(bytes) => format!("the reply from {url} has over {bytes} bytes"),
            Self::Rejected(rejection) => format!("{url} {}", rejection.summary()),
            Self::Unusable(error) => error.to_string(),
        })
    }

    /// The error to report after the last attempt: the cause, and what the user can do.
    pub fn into_error(self, endpoint: &Endpoint, attempts: u32) -> anyhow::Error {
        let mut cause = self.cause(endpoint);
        if attempts > 1 {
            cause += &format!(" ({attempts} attempts)");
        }
        let remedy = match self {
            Self::Network(error) => {
                match (http::certificate_remedy(&error), http::proxy_variable(&endpoint.url())) {
                    (Some(remedy), _) => remedy,
                    (None, Some(proxy)) => &format!("{CHECK_URL}, and check the proxy in {proxy}"),
                    (None, None) => CHECK_URL,
                }
            }
            Self::Foreign => CHECK_URL,
            Self::Broken(_) => "check the connection and the server's log, then try again",
            Self::Silent(_) => "try again, or raise `limits.model_idle_seconds`",
            Self::TooSlow(_) => "raise `limits.model_request_seconds`",
            Self::TooLarge(_) => "set `model.max_output_tokens`, or raise `limits.message_bytes`",
            Self::Rejected(rejection) => return rejection.into_error(endpoint, &cause),
            Self::Unusable(error) => return error.into(),
        };
        anyhow!("{cause}; {remedy}")
    }
}

/// The wait after so many rate limits that named no time. Most are by the minute, which the first
/// three outlast together.
pub fn rate_limit_wait(attempts: u32) -> Duration {
    Duration::from_secs(5 * 3_u64.pow(attempts.clamp(1, 3) - 1))
        .mul_f64(1.0 + fastrand::f64() / 4.0)
}

/// The error for a request that does not fit the model's context.
pub fn overflow(cause: &str, context_tokens: Option<u64>) -> ModelError {
    let message = format!(
        "the request does not fit the model's context: {cause}; set `model.context_tokens` to \
         the real size, or use a larger context"
    );
    ModelError::ContextOverflow { message, context_tokens }
}

/// The error for a model that declined to answer.
pub fn refusal(reason: &str) -> ModelError {
    ModelError::Refused(format!("the model refused ({reason}); try again, or use another model"))
}

/// Another program's words as one short, redacted line. They may repeat the key that it was given.
pub fn excerpt(words: &str) -> String {
    let line = text::one_line(&text::printable(&secrets::redact(words)));
    text::clip(line.trim_end_matches('.'), 300).into_owned()
}

/// The innermost cause of an error. The outer errors only say that a request failed, and repeat the
/// whole URL.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    anyhow::Chain::new(error).last().map(|cause| excerpt(&cause.to_string())).unwrap_or_default()
}

/// Whether the connection was refused. Nothing listens there, which a few seconds will not change.
fn is_refused(error: &reqwest::Error) -> bool {
    anyhow::Chain::new(error)
        .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
        .any(|cause| cause.kind() == std::io::ErrorKind::ConnectionRefused)
}
