//! Counts tokens without a tokenizer, since every model has its own.

use crate::conversation::{Message, ModelRequest, OutputMode};

/// What a chat template adds around one message, call or tool.
const FRAME_TOKENS: u64 = 8;

/// Estimates the tokens in a text. It errs on the high side for code and prose in any script.
pub fn estimate_tokens(text: &str) -> u64 {
    let tenths = |character: char| match character {
        ' ' => 1,
        // A line break and the indentation after it seldom share a token.
        '\n' => 16,
        'a'..='z' => 3,
        // Capitals split words, and many tokenizers give each digit a token.
        'A'..='Z' => 6,
        '0'..='9' => 10,
        _ if character.is_ascii() => 8,
        _ => 10 * (character.len_utf8() as u64 - 1),
    };
    text.chars().map(tenths).sum::<u64>().div_ceil(10)
}

/// Estimates the tokens in a whole request, with its tools and earlier calls.
pub fn estimate_request(request: &ModelRequest<'_>) -> u64 {
    let framed = |text: &str| FRAME_TOKENS + estimate_tokens(text);
    let tools = match request.offer {
        OutputMode::Tools(tools) => tools,
        OutputMode::Schema(tool) => std::slice::from_ref(tool),
    };
    let tools =
        tools.iter().map(|tool| framed(tool.description) + framed(&tool.parameters.to_string()));
    let calls = request.messages.iter().flat_map(|message| match message {
        Message::Assistant(reply) => reply.calls.as_slice(),
        Message::User(_) | Message::ToolResults(_) => &[],
    });
    let calls = calls.flat_map(|call| &call.arguments).map(|value| framed(&value.to_string()));
    texts(request).map(framed).chain(tools).chain(calls).sum()
}

/// A lower bound on a request's tokens, which no tokenizer goes below: one for each word.
pub fn fewest_in_request(request: &ModelRequest<'_>) -> u64 {
    let ends_word = |c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_' && c != '\'';
    texts(request).flat_map(|text| text.split(ends_word)).filter(|word| !word.is_empty()).count()
        as u64
}

fn texts<'a>(request: &ModelRequest<'a>) -> impl Iterator<Item = &'a str> {
    let messages = request.messages.iter().flat_map(|message| match message {
        Message::User(text) => vec![text.as_str()],
        Message::Assistant(reply) => vec![reply.text.as_str()],
        Message::ToolResults(results) => {
            results.iter().map(|result| result.content.as_str()).collect()
        }
    });
    std::iter::once(request.system).chain(messages)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dense_text_counts_for_more_than_prose() {
        assert_eq!(estimate_tokens(""), 0);
        assert_eq!(estimate_tokens("the total is wrong"), 5);
        assert_eq!(estimate_tokens("合计金额不对"), 12);
        assert_eq!(estimate_tokens("20261225"), 8);
    }
}
