//! What a script answers, in terms that fit every format.

use serde_json::Value;

use super::Seen;

/// What the server sends for one request.
#[derive(Clone)]
pub struct Answer {
    pub(super) content: Content,
    pub(super) headers: Vec<(String, String)>,
    pub(super) delivery: Delivery,
    pub(super) tokens: Option<Tokens>,
}

#[derive(Clone)]
pub(super) enum Content {
    Turn(Turn),
    Status(u16, Value),
    Error(u16, String),
    Overflow,
    Verbatim(&'static str, String),
}

#[derive(Clone)]
pub(super) struct Turn {
    pub text: String,
    /// Each tool's name, and its arguments as text.
    pub calls: Vec<(String, String)>,
    pub ending: Ending,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Natural,
    CutOff,
    Refusal,
}

/// How an answer's stream goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// Every event, in order.
    Normal,
    /// Each byte in a chunk of its own, which splits every character that has several.
    ByteByByte,
    /// Half of the events, then silence until the client hangs up.
    Stall,
    /// Half of the events, then an orderly end of the body.
    EndEarly,
    /// Half of the events, then the connection closes.
    Disconnect,
    /// Half of the events, then the format's error event.
    ErrorEvent,
    /// Half of the events, then blank lines until the client hangs up.
    KeepAlive,
}

/// `input` is without the cached tokens.
#[derive(Clone, Copy, Default)]
pub(super) struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Answer {
    /// A turn of prose.
    pub fn text(text: &str) -> Self {
        Self::turn(text, Vec::new(), Ending::Natural)
    }

    /// A turn with one tool call.
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::calls(vec![(name, arguments)])
    }

    /// A turn with several tool calls.
    pub fn calls(calls: Vec<(&str, Value)>) -> Self {
        let calls = calls.into_iter().map(|(name, arguments)| (name.into(), arguments.to_string()));
        Self::turn("", calls.collect(), Ending::Natural)
    }

    /// A call whose arguments need not be JSON.
    pub fn garbled_call(name: &str, arguments: &str) -> Self {
        Self::turn("", vec![(name.into(), arguments.into())], Ending::Natural)
    }

    /// A turn that declines. Ollama has no way to mark a refusal, so there it is plain prose.
    pub fn refusal() -> Self {
        Self::turn("I cannot help with that.", Vec::new(), Ending::Refusal)
    }

    /// A turn that ends at the output limit.
    pub fn cut_off(partial_text: &str) -> Self {
        Self::turn(partial_text, Vec::new(), Ending::CutOff)
    }

    /// This status code, with exactly this body.
    pub fn status(code: u16, body: Value) -> Self {
        Self::of(Content::Status(code, body))
    }

    /// An error in the shape that the format gives it.
    pub fn error(code: u16, message: &str) -> Self {
        Self::of(Content::Error(code, message.into()))
    }

    /// The error for a prompt that is too long.
    /// Anthropic and Chat Completions also name a context of 4,096 tokens.
    pub fn context_overflow() -> Self {
        Self::of(Content::Overflow)
    }

    /// HTTP 200 with exactly this body.
    pub fn verbatim(content_type: &'static str, body: &str) -> Self {
        Self::of(Content::Verbatim(content_type, body.into()))
    }

    /// Sets the token counts that are reported.
    pub fn with_usage(mut self, input: u64, output: u64) -> Self {
        self.tokens = Some(Tokens { input, output, ..self.tokens.unwrap_or_default() });
        self
    }

    /// Sets the counts of cached tokens that are reported.
    /// A format that does not report one of these counts it as input.
    pub fn with_cache(mut self, cache_read: u64, cache_write: u64) -> Self {
        self.tokens = Some(Tokens { cache_read, cache_write, ..self.tokens.unwrap_or_default() });
        self
    }

    /// Adds an HTTP header.
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets how the stream goes.
    pub fn delivered(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    pub(super) fn tokens(&self, seen: &Seen) -> Tokens {
        self.tokens.unwrap_or(Tokens { input: seen.tokens(), output: 20, ..Tokens::default() })
    }

    fn turn(text: &str, calls: Vec<(String, String)>, ending: Ending) -> Self {
        Self::of(Content::Turn(Turn { text: text.into(), calls, ending }))
    }

    fn of(content: Content) -> Self {
        Self { content, headers: Vec::new(), delivery: Delivery::Normal, tokens: None }
    }
}

impl Tokens {
    pub fn prompt(self) -> u64 {
        self.input + self.cache_read + self.cache_write
    }
}
