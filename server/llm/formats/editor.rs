//! The requests and replies that an editor relays to its own models, as `docs/editors.md` has them.

use serde_json::{Value, json};

use super::partial_reply::PartialCall;
use super::{
    ApiFormat, PartialReply, StreamProgress, Turn, count, list, or_nothing, replayed_arguments,
    result_text, text,
};
use crate::conversation::{Message, OutputMode, ToolCall};
use crate::failure::RequestFailure;

/// The [`ApiFormat`] of `secondlook/askModel`. A reply is one event.
pub struct EditorMessages;

impl ApiFormat for EditorMessages {
    fn write(&self, turn: &Turn<'_>) -> Value {
        let mut messages: Vec<_> = turn.request.messages.iter().map(message).collect();
        // There is no role for a system prompt.
        if let Some(Value::String(task)) = messages.first_mut().map(|first| &mut first["text"]) {
            task.insert_str(0, &format!("{}\n\n", turn.request.system));
        }
        let tools = match turn.request.offer {
            OutputMode::Tools(tools) => tools,
            OutputMode::Schema(_) => &[],
        };
        let tools = tools.iter().map(|tool| {
            json!({"name": tool.name, "description": tool.description, "inputSchema": tool.parameters})
        });
        json!({"messages": messages, "tools": tools.collect::<Value>()})
    }

    fn read(&self, reply: &Value, partial: &mut PartialReply) -> Result<(), RequestFailure> {
        partial.text += text(&reply["text"]);
        for whole in list(&reply["calls"]) {
            let (id, name) = (text(&whole["id"]).into(), text(&whole["name"]).into());
            let mut call = PartialCall { id, name, ..PartialCall::default() };
            call.add_arguments(&whole["arguments"]);
            partial.calls.push(call);
        }
        let usage = &reply["usage"];
        let (prompt, output) = (count(&usage["prompt_tokens"]), count(&usage["completion_tokens"]));
        partial.count_inclusive(prompt, &usage["prompt_tokens_details"], output);
        partial.progress = StreamProgress::Closed;
        Ok(())
    }

    fn raw(&self, _partial: &PartialReply, _calls: &[ToolCall]) -> Value {
        Value::Null
    }
}

fn message(message: &Message) -> Value {
    match message {
        Message::User(text) => json!({"role": "user", "text": or_nothing(text)}),
        Message::Assistant(reply) => {
            let calls = reply.calls.iter().map(|call| {
                json!({"id": call.id, "name": call.name, "arguments": replayed_arguments(call)})
            });
            let text = if reply.calls.is_empty() { or_nothing(&reply.text) } else { &reply.text };
            json!({"role": "assistant", "text": text, "calls": calls.collect::<Value>()})
        }
        Message::ToolResults(results) => {
            let results = results.iter();
            let results = results.map(|it| json!({"id": it.call_id, "text": result_text(it)}));
            json!({"role": "user", "text": "", "results": results.collect::<Value>()})
        }
    }
}
