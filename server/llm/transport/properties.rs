use std::fmt;
use std::mem::{Discriminant, discriminant};

use fastrand::Rng;
use futures::{FutureExt, stream};
use serde_json::{Value, json};
use tokio_util::bytes::Bytes;

use super::read_body;
use crate::failure::RequestFailure;
use crate::formats::{self, PartialReply, StreamProgress};
use crate::{ModelRequest, OutputMode};
use base::budget::Usage;
use base::config::Provider;
use base::samples::{self, ENDINGS, check, pick};

const PROVIDERS: &[Provider] =
    &[Provider::Anthropic, Provider::Openai, Provider::Ollama, Provider::OpenaiCompatible];

struct Body {
    provider: Provider,
    bytes: Vec<u8>,
    chunk_bytes: usize,
}

impl fmt::Debug for Body {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, bytes) = (self.provider.name(), self.bytes.escape_ascii());
        write!(formatter, "{name}, in chunks of {}: {bytes}", self.chunk_bytes)
    }
}

#[derive(Debug, PartialEq)]
struct Outcome {
    failure: Option<Discriminant<RequestFailure>>,
    is_whole: bool,
    text: String,
    calls: Vec<(String, Result<Value, String>)>,
    raw: Value,
    usage: Usage,
}

fn read(provider: Provider, bytes: &[u8], chunk_bytes: usize) -> Outcome {
    let (wire, mut draft) = (formats::of(provider), PartialReply::default());
    let chunks = bytes.chunks(chunk_bytes).map(|chunk| Ok(Bytes::copy_from_slice(chunk)));
    let result = read_body(stream::iter(chunks), wire, &mut draft).now_or_never().unwrap();
    // Calls with no id are given a random one.
    fastrand::seed(0);
    let reply = draft
        .reply(wire, &ModelRequest { system: "", messages: &[], offer: OutputMode::Tools(&[]) });
    Outcome {
        failure: result.err().as_ref().map(discriminant),
        is_whole: matches!(draft.progress, StreamProgress::Whole | StreamProgress::Closed),
        text: reply.text,
        calls: reply.calls.into_iter().map(|call| (call.name, call.arguments)).collect(),
        raw: reply.raw,
        usage: draft.usage,
    }
}

/// A reply that says `text` and passes it to the tool `f`, for 7 tokens in and 9 out.
fn events(rng: &mut Rng, provider: Provider, text: &str) -> Vec<Value> {
    let arguments = json!({"text": text}).to_string();
    let [said, passed] = [text, &arguments].map(|whole| {
        let cut = samples::range(rng, whole);
        [&whole[..cut.start], &whole[cut.clone()], &whole[cut.end..]]
    });
    match provider {
        Provider::Anthropic => {
            let start = |index: u8, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
            let delta = |index: u8, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
            [
                &[json!({"type": "message_start", "message": {"usage": {"input_tokens": 7}}})][..],
                &[start(0, json!({"type": "text", "text": ""}))],
                &said.map(|it| delta(0, json!({"type": "text_delta", "text": it}))),
                &[start(1, json!({"type": "tool_use", "id": "c", "name": "f"}))],
                &passed.map(|it| delta(1, json!({"type": "input_json_delta", "partial_json": it}))),
                &[json!({"type": "message_delta", "usage": {"output_tokens": 9}})],
                &[json!({"type": "message_stop"})],
            ]
            .concat()
        }
        Provider::Openai => {
            let done = |index: u8, item: Value| json!({"type": "response.output_item.done", "output_index": index, "item": item});
            let usage = json!({"input_tokens": 7, "output_tokens": 9});
            vec![
                json!({"type": "response.created"}),
                done(0, json!({"type": "message", "content": said.map(|it| json!({"text": it}))})),
                done(1, json!({"type": "function_call", "name": "f", "arguments": arguments})),
                json!({"type": "response.completed", "response": {"usage": usage}}),
            ]
        }
        Provider::Ollama => {
            let call = json!({"function": {"name": "f", "arguments": {"text": text}}});
            [
                &said.map(|it| json!({"done": false, "message": {"content": it}}))[..],
                &[json!({"done": false, "message": {"tool_calls": [call]}})],
                &[json!({"done": true, "prompt_eval_count": 7, "eval_count": 9})],
            ]
            .concat()
        }
        Provider::OpenaiCompatible => {
            let delta = |delta: Value| json!({"choices": [{"delta": delta}]});
            let call = |it: &str| json!({"index": 0, "function": {"name": "f", "arguments": it}});
            [
                &said.map(|it| delta(json!({"content": it})))[..],
                &passed.map(|it| delta(json!({"tool_calls": [call(it)]}))),
                &[json!({"choices": [{"finish_reason": "tool_calls"}]})],
                &[json!({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 9}})],
            ]
            .concat()
        }
    }
}

fn framed(rng: &mut Rng, provider: Provider, events: &[Value]) -> Body {
    let starts = ["data: ", "data:", ": ping\n\nevent: e\ndata: "];
    let (start, end) = if rng.usize(..4) == 0 { ("", "\n") } else { (pick(rng, &starts), "\n\n") };
    let mut body = pick(rng, &["", "\n", " "]).to_owned();
    for event in events {
        body += &format!("{start}{event}{end}");
    }
    if !start.is_empty() && rng.bool() {
        body += "data: [DONE]\n\n";
    }
    let body = if rng.bool() { body.trim_end() } else { &body };
    let bytes = body.replace('\n', pick(rng, ENDINGS)).into_bytes();
    Body { provider, bytes, chunk_bytes: pick(rng, &[1, 2, 3, 7, 50, 333]) }
}

fn valid(rng: &mut Rng) -> (Body, String) {
    let (provider, text) = (pick(rng, PROVIDERS), samples::text(rng));
    let events = events(rng, provider, &text);
    (framed(rng, provider, &events), text)
}

/// Damage to bytes seldom gets past the JSON parser, so this keeps the syntax.
fn replace_a_value(rng: &mut Rng, value: &mut Value) {
    let mut parts: Vec<_> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    if !parts.is_empty() && rng.usize(..5) > 0 {
        let part = parts.swap_remove(rng.usize(..parts.len()));
        return replace_a_value(rng, part);
    }
    let odd = json!([null, true, -1, 0, u64::MAX, 1e300, "", "error", [], [null], {}]);
    *value = odd[rng.usize(..11)].clone();
}

fn assert_says(outcome: &Outcome, text: &str) {
    assert_eq!(outcome.text, text);
    assert_eq!(outcome.calls, [("f".to_owned(), Ok(json!({"text": text})))]);
}

#[test]
fn a_reply_arrives_whole_in_any_framing_and_chunks() {
    check(500, valid, |(body, text)| {
        let outcome = read(body.provider, &body.bytes, body.chunk_bytes);
        assert!(outcome.is_whole && outcome.failure.is_none(), "{outcome:?}");
        assert_says(&outcome, text);
        assert_eq!((outcome.usage.input_tokens, outcome.usage.output_tokens), (7, 9));
    });
}

#[test]
fn a_reply_that_breaks_off_passes_for_whole_only_if_it_is() {
    let make = |rng: &mut Rng| {
        let (mut body, text) = valid(rng);
        body.bytes.truncate(rng.usize(..body.bytes.len()));
        (body, text)
    };
    check(500, make, |(body, text)| {
        let outcome = read(body.provider, &body.bytes, body.chunk_bytes);
        if outcome.is_whole {
            assert_says(&outcome, text);
        }
    });
}

#[test]
fn a_damaged_reply_reads_the_same_in_any_chunks() {
    let make = |rng: &mut Rng| {
        let (provider, text) = (pick(rng, PROVIDERS), samples::text(rng));
        let mut events = events(rng, provider, &text);
        for _ in 0..rng.usize(..4) {
            let at = rng.usize(..events.len());
            replace_a_value(rng, &mut events[at]);
        }
        let mut body = framed(rng, provider, &events);
        if rng.bool() {
            let (other, _) = valid(rng);
            body.bytes = samples::damaged(rng, &body.bytes, &other.bytes);
        }
        body
    };
    check(1_500, make, |Body { provider, bytes, chunk_bytes }| {
        let outcome = read(*provider, bytes, *chunk_bytes);
        assert_eq!(outcome, read(*provider, bytes, usize::MAX));
        assert!(outcome.text.len() + outcome.calls.len() <= bytes.len());
    });
}

#[test]
fn a_space_before_the_first_event_does_not_hide_it() {
    for chunk_bytes in [1, usize::MAX] {
        assert!(read(Provider::Ollama, b" data: {\"done\": true}", chunk_bytes).is_whole);
    }
}
