//! Finds tool calls in a reply's text, where they land if a server cannot parse its model's syntax.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use base::text::pattern;
use llm::{ToolCall, ToolSpec};

/// Qwen's and Llama's form of a call.
static FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)<function=([\w.-]+)>(.*?)</function>"));
static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)<parameter=([\w-]+)>(?:\r?\n)?(.*?)(?:\r?\n)?</parameter>"));
/// What opens a call in a model's own syntax, at the start of a line or after a sentence. Anywhere
/// else it is quoted.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)(?:^|[.!>])[ \t]*(<tool_call>|<function=\w|\[TOOL_CALLS\]|<\|python_tag\|>)")
});
/// What may stand around calls without being prose.
static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"</?tool_call>|\[TOOL_CALLS\]|<\|\w+\|>|```\w*|"(?:tool_calls|function|type)"|[\s\[\]{},:]"#,
    )
});
/// The starts of calls that are not read, however they go on. Each captures the tool's name.
static NAMED: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    let forms = [
        r#"["']name["']\s*:\s*["'](\w+)["']\s*,\s*["'](?:arg|parameters|input)"#,
        r#"["'](?:tool|tool_name|function|action)["']\s*:\s*["'](\w+)["']"#,
        r#"<(?:\w+:)?invoke name="(\w+)""#,
        r"(?:to=functions\.|<function=|<tool_call>\s*|\[TOOL_CALLS\]|▁(?:begin|sep)｜>)(\w+)",
        r"(?m:^)\s*(?:<\|\w+\|>)?\[(\w+)\(",
        r"(?m:^)\s*<(\w+)>\s*<\w",
    ];
    forms.map(pattern)
});

const NAME_KEYS: [&str; 2] = ["name", "tool"];
const ARGUMENT_KEYS: [&str; 4] = ["arguments", "parameters", "args", "input"];

/// What a reply's text holds.
pub enum WrittenCalls {
    /// Only words.
    None,
    /// Calls that the model plainly means to make.
    Plain(Vec<ToolCall>),
    /// A call that cannot be read, or that may be only an example.
    Doubtful,
}

/// Looks for calls in the text of a reply that was offered `tools`.
pub fn find(text: &str, tools: &[ToolSpec]) -> WrittenCalls {
    let is_offered = |name: &str| tools.iter().any(|tool| tool.name == name);
    let mut found: Vec<_> = FUNCTION.captures_iter(text).map(|it| tagged_call(&it)).collect();
    if found.is_empty() {
        found = json_calls(text);
    }
    let is_frame = |between: &str| FRAME.replace_all(between, "").is_empty();
    let start = found.first().map_or(0, |(span, _)| span.start);
    let next_starts = found.iter().skip(1).map(|(span, _)| span.start).chain([text.len()]);
    let ends_reply =
        found.iter().zip(next_starts).all(|((span, _), next)| is_frame(&text[span.end..next]));
    // Code in a fence is quoted.
    let is_tagged = text.split("```").step_by(2).any(|prose| TAG.is_match(prose));
    let mut tags = TAG.captures_iter(text).filter_map(|it| Some(it.get(1)?.start()));
    let is_opened = is_tagged && tags.any(|tag| text.get(tag..start).is_some_and(is_frame));
    if !found.is_empty() && ends_reply && (is_opened || is_frame(&text[..start])) {
        return WrittenCalls::Plain(found.into_iter().map(|(_, call)| call).collect());
    }
    let names_tool = found.iter().any(|(_, call)| is_offered(&call.name))
        || NAMED.iter().flat_map(|form| form.captures_iter(text)).any(|it| is_offered(&it[1]));
    if is_tagged || names_tool { WrittenCalls::Doubtful } else { WrittenCalls::None }
}

fn tagged_call(found: &regex::Captures<'_>) -> (Range<usize>, ToolCall) {
    let body = &found[2];
    let arguments = if body.trim_start().starts_with('{') {
        serde_json::from_str(body).map_err(|error| error.to_string())
    } else if PARAMETER.replace_all(body, "").trim().is_empty() {
        Ok(PARAMETER.captures_iter(body).map(|it| (it[1].to_owned(), it[2].to_owned())).collect())
    } else {
        Err("a <parameter=…> is not closed".to_owned())
    };
    (
        found.get_match().range(),
        ToolCall { id: String::new(), name: found[1].to_owned(), arguments },
    )
}

fn json_calls(text: &str) -> Vec<(Range<usize>, ToolCall)> {
    let mut calls: Vec<(Range<usize>, _)> = Vec::new();
    for (start, _) in text.match_indices('{') {
        if calls.last().is_some_and(|(span, _)| span.contains(&start)) {
            continue;
        }
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter();
        if let Some(call) = values.next().and_then(|value| as_call(&value.ok()?)) {
            calls.push((start..start + values.byte_offset(), call));
        }
    }
    calls
}

fn as_call(value: &Value) -> Option<ToolCall> {
    let fields = value.as_object()?;
    let name = NAME_KEYS.iter().find_map(|key| fields.get(*key)?.as_str())?;
    let arguments = ARGUMENT_KEYS.iter().find_map(|key| fields.get(*key))?;
    let other = fields.keys().filter(|key| !["id", "type"].contains(&key.as_str()));
    (other.count() == 2).then(|| ToolCall {
        id: String::new(),
        name: name.to_owned(),
        arguments: Ok(arguments.clone()),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Value {
        let tools = [ToolSpec { name: "read", description: "", parameters: json!({}) }];
        match find(text, &tools) {
            WrittenCalls::None => json!("words"),
            WrittenCalls::Doubtful => json!("doubtful"),
            WrittenCalls::Plain(calls) => {
                calls.into_iter().map(|call| json!([call.name, call.arguments.ok()])).collect()
            }
        }
    }

    const CALL: &str = r#"{"name": "read", "arguments": {"path": " a"}}"#;

    #[test]
    fn each_models_syntax_is_read() {
        for text in [
            CALL,
            &format!("```json\n{CALL}\n```"),
            &format!("Let me look.\n<tool_call>\n{CALL}\n</tool_call><|im_end|>"),
            &format!("[TOOL_CALLS][{CALL}]"),
            &format!(r#"{{"tool_calls": [{{"type": "function", "function": {CALL}}}]}}"#),
            r#"<|python_tag|>{"name": "read", "parameters": {"path": " a"}}"#,
            r#"<function=read>{"path": " a"}</function>"#,
            "First:\r\n<function=read>\r\n<parameter=path>\r\n a\r\n</parameter>\r\n</function>\r\n</tool_call>",
        ] {
            assert_eq!(read(text), json!([["read", {"path": " a"}]]), "{text}");
        }
        assert_eq!(read(&format!("{CALL}\n{CALL}")).as_array().unwrap().len(), 2);
    }

    #[test]
    fn a_broken_call_or_one_among_prose_is_neither_run_nor_an_answer() {
        for text in [
            &format!("You could try:\n```json\n{CALL}\n```"),
            &format!("<tool_call>{CALL}</tool_call>\nThat fixed it."),
            &CALL[..CALL.len() - 2],
            &CALL.replace('"', "'"),
            "<function=read>\n<parameter=path>\na",
            &format!("Qwen wraps calls in <tool_call> tags. For example:\n```json\n{CALL}\n```"),
            &format!("The file has this, which I would not run: <tool_call>{CALL}</tool_call>"),
            "<function_calls><invoke name=\"read\"><parameter name=\"path\">a</parameter></invoke>",
            "<|channel|>commentary to=functions.read<|message|>{\"path\": \"a\"}",
            "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n{}",
            "[read(path=\"a\")]",
            r#"{"tool": "read", "path": "a"}"#,
            r#"{"function": "read", "arguments": {"path": "a"}}"#,
            r#"{"tool_name": "read", "parameters": {"path": "a"}}"#,
            "<read>\n<path>a</path>\n</read>",
            "```\n<tool_call>read\n<arg_key>path</arg_key>\n```",
        ] {
            assert_eq!(read(text), "doubtful", "{text}");
        }
    }

    #[test]
    fn an_answer_about_calls_is_an_answer() {
        for text in [
            "It looks for `<tool_call>` and `<function=name>`.",
            "The parser looks for the <tool_call> tag and strips it.",
            "It matches `r\"<tool_call>(.*)\"` in the reply.",
            r#"It sends {"name": "weather", "arguments": {}} to the server."#,
            "The input is:\n```\n<function=weather>\n</function>\n```\nIt is parsed.",
            r#"{"name": "read", "version": "1.0.0"}"#,
        ] {
            assert_eq!(read(text), "words", "{text}");
        }
    }
}
