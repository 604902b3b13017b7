//! Property tests of reading a streamed reply, however it is framed, cut or damaged.

use std::fmt;
use std::mem::{Discriminant, discriminant};

use futures::{FutureExt, stream};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use tokio_util::bytes::Bytes;

use super::read_body;
use crate::failure::RequestFailure;
use crate::formats::{self, PartialReply, StreamProgress};
use crate::{ModelRequest, OutputMode};
use base::budget::Usage;
use base::config::Provider;
use strategies::{ENDINGS, Part, check};

const PROVIDERS: &[Provider] =
    &[Provider::Anthropic, Provider::Openai, Provider::Ollama, Provider::OpenaiCompatible];

/// What a provider sends, before it is framed.
#[derive(Debug)]
struct Reply {
    provider: Provider,
    events: Vec<Value>,
    text: String,
}

/// How a reply's events are written out and delivered.
#[derive(Debug)]
struct Framing {
    lead: &'static str,
    /// Empty for one JSON value on each line.
    event_start: &'static str,
    says_done: bool,
    is_trimmed: bool,
    ending: &'static str,
    chunk_bytes: usize,
}

/// The bytes of a response, and the size of the chunks that they arrive in.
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

/// What was made of a body.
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
    let (format, mut partial) = (formats::of(provider), PartialReply::default());
    let chunks = bytes.chunks(chunk_bytes).map(|chunk| Ok(Bytes::copy_from_slice(chunk)));
    let result = read_body(stream::iter(chunks), format, &mut partial).now_or_never().unwrap();
    // Calls with no id are given a random one.
    fastrand::seed(0);
    let reply = partial.reply(
        format,
        &ModelRequest {
            system: "",
            messages: &[],
            common_bytes: 0,
            offer: OutputMode::Tools(&[]),
            program: &crate::WaitingProgram::default(),
        },
    );
    Outcome {
        failure: result.err().as_ref().map(discriminant),
        is_whole: matches!(partial.progress, StreamProgress::Whole | StreamProgress::Closed),
        text: reply.text,
        calls: reply.calls.into_iter().map(|call| (call.name, call.arguments)).collect(),
        raw: reply.raw,
        usage: partial.usage,
    }
}

/// A reply that says `text` and passes it to the tool `f`, for 7 tokens in and 9 out.
fn events(provider: Provider, text: &str, cuts: [Part; 2]) -> Vec<Value> {
    let arguments = json!({"text": text}).to_string();
    let [said, passed] = [(text, cuts[0]), (&arguments, cuts[1])].map(|(whole, cut)| {
        let cut = cut.of(whole);
        [&whole[..cut.start], &whole[cut.clone()], &whole[cut.end..]]
    });
    match provider {
        Provider::Anthropic => {
            let start = |index: u8, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
            let delta = |index: u8, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
            [
                &[json!({"type": "message_start", "message": {"usage": {"input_tokens": 7}}})][..],
                &[start(0, json!({"type": "text", "text": ""}))],
                &said.map(|piece| delta(0, json!({"type": "text_delta", "text": piece}))),
                &[start(1, json!({"type": "tool_use", "id": "c", "name": "f"}))],
                &passed.map(|piece| {
                    delta(1, json!({"type": "input_json_delta", "partial_json": piece}))
                }),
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
                done(
                    0,
                    json!({"type": "message", "content": said.map(|piece| json!({"text": piece}))}),
                ),
                done(1, json!({"type": "function_call", "name": "f", "arguments": arguments})),
                json!({"type": "response.completed", "response": {"usage": usage}}),
            ]
        }
        Provider::Ollama => {
            let call = json!({"function": {"name": "f", "arguments": {"text": text}}});
            [
                &said.map(|piece| json!({"done": false, "message": {"content": piece}}))[..],
                &[json!({"done": false, "message": {"tool_calls": [call]}})],
                &[json!({"done": true, "prompt_eval_count": 7, "eval_count": 9})],
            ]
            .concat()
        }
        _ => {
            let delta = |delta: Value| json!({"choices": [{"delta": delta}]});
            let call =
                |piece: &str| json!({"index": 0, "function": {"name": "f", "arguments": piece}});
            [
                &said.map(|piece| delta(json!({"content": piece})))[..],
                &passed.map(|piece| delta(json!({"tool_calls": [call(piece)]}))),
                &[json!({"choices": [{"finish_reason": "tool_calls"}]})],
                &[json!({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 9}})],
            ]
            .concat()
        }
    }
}

fn reply() -> impl Strategy<Value = Reply> {
    (select(PROVIDERS), strategies::text(), [strategies::part(), strategies::part()]).prop_map(
        |(provider, text, cuts)| Reply { provider, events: events(provider, &text, cuts), text },
    )
}

prop_compose! {
    fn framing()(
        lead in select(&["", "\n", " "]),
        event_start in select(&["", "data: ", "data:", ": ping\n\nevent: e\ndata: "]),
        says_done in any::<bool>(),
        is_trimmed in any::<bool>(),
        ending in select(ENDINGS),
        chunk_bytes in select(&[1, 2, 3, 7, 50, 333]),
    ) -> Framing {
        Framing { lead, event_start, says_done, is_trimmed, ending, chunk_bytes }
    }
}

fn framed(reply: &Reply, framing: &Framing) -> Body {
    let is_json_lines = framing.event_start.is_empty();
    let event_end = if is_json_lines { "\n" } else { "\n\n" };
    let mut body = framing.lead.to_owned();
    for event in &reply.events {
        body += &format!("{}{event}{event_end}", framing.event_start);
    }
    if !is_json_lines && framing.says_done {
        body += "data: [DONE]\n\n";
    }
    let body = if framing.is_trimmed { body.trim_end() } else { &body };
    let bytes = body.replace('\n', framing.ending).into_bytes();
    Body { provider: reply.provider, bytes, chunk_bytes: framing.chunk_bytes }
}

/// A whole reply, and the text that it says.
fn valid() -> impl Strategy<Value = (Body, String)> {
    (reply(), framing()).prop_map(|(reply, framing)| (framed(&reply, &framing), reply.text))
}

/// A reply with a few values replaced. Damage to bytes seldom gets past the JSON parser, so this
/// keeps the syntax.
fn reply_with_odd_values() -> impl Strategy<Value = Reply> {
    let odd = json!([null, true, -1, 0, u64::MAX, 1e300, "", "error", [], [null], {}]);
    let odd = select(odd.as_array().unwrap().clone());
    let replacement = (any::<Index>(), vec(any::<Index>(), 0..8), odd);
    (reply(), vec(replacement, 0..4)).prop_map(|(mut reply, replacements)| {
        for (event, path, odd) in replacements {
            replace(event.get_mut(&mut reply.events), &path, odd);
        }
        reply
    })
}

/// Replaces what `path` leads to, or the last value on the way that exists.
fn replace(value: &mut Value, path: &[Index], new: Value) {
    let mut parts: Vec<_> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    match path {
        [step, rest @ ..] if !parts.is_empty() => {
            replace(parts.swap_remove(step.index(parts.len())), rest, new);
        }
        _ => *value = new,
    }
}

fn assert_says(outcome: &Outcome, text: &str) {
    assert_eq!(outcome.text, text);
    assert_eq!(outcome.calls, [("f".to_owned(), Ok(json!({"text": text})))]);
}

#[test]
fn a_reply_arrives_whole_in_any_framing_and_chunks() {
    check(500, valid(), |(body, text)| {
        let outcome = read(body.provider, &body.bytes, body.chunk_bytes);
        assert!(outcome.is_whole && outcome.failure.is_none(), "{outcome:?}");
        assert_says(&outcome, text);
        assert_eq!((outcome.usage.input_tokens, outcome.usage.output_tokens), (7, 9));
    });
}

#[test]
fn a_reply_that_breaks_off_passes_for_whole_only_if_it_is() {
    let inputs = (valid(), any::<Index>()).prop_map(|((mut body, text), end)| {
        body.bytes.truncate(end.index(body.bytes.len()));
        (body, text)
    });
    check(500, inputs, |(body, text)| {
        let outcome = read(body.provider, &body.bytes, body.chunk_bytes);
        if outcome.is_whole {
            assert_says(&outcome, text);
        }
    });
}

#[test]
fn a_damaged_reply_reads_the_same_in_any_chunks() {
    let inputs = (reply_with_odd_values(), framing(), option::of((strategies::damage(), valid())));
    let inputs = inputs.prop_map(|(reply, framing, damage)| {
        let mut body = framed(&reply, &framing);
        if let Some((damage, (other, _))) = damage {
            body.bytes = damage.to_bytes(&body.bytes, &other.bytes);
        }
        body
    });
    check(1_500, inputs, |Body { provider, bytes, chunk_bytes }| {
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
