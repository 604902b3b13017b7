//! Keeps `docs/tools.md` equal to the registry.

use serde_json::Value;

use super::tool_set::built_in_registry;
use agent::dispatch::RegisteredTool;
use base::policy::Effect;
use base::text::one_line;

const HEADING: &str = "## Reference\n";

#[test]
fn the_manual_lists_every_tool() {
    let sections: String = built_in_registry().tools().map(section).collect();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/tools.md");
    let manual = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let expected = format!("{}{HEADING}{sections}", manual.split(HEADING).next().unwrap());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, &expected).unwrap();
    }
    assert!(manual == expected, "docs/tools.md is stale; run `UPDATE_DOCS=1 cargo test manual`");
}

fn section(tool: &RegisteredTool) -> String {
    let effect = match tool.effect {
        Effect::Reads => "reads",
        Effect::Edits => "edits",
        Effect::Runs => "runs",
        Effect::Steers => "steers",
        Effect::Publishes => "publishes",
        Effect::Asks => "asks",
    };
    let mut text =
        format!("\n### `{}` ({effect})\n\n{}\n", tool.spec.name, one_line(tool.spec.description));
    let arguments = tool.full_schema["properties"].as_object().unwrap();
    if !arguments.is_empty() {
        text += "\n| argument | type | default | meaning |\n|---|---|---|---|\n";
    }
    for (name, schema) in arguments {
        let is_required = tool.full_schema["required"]
            .as_array()
            .is_some_and(|required| required.iter().any(|other| other == name));
        let default = match &schema["default"] {
            _ if is_required => "required".to_owned(),
            Value::Null => String::new(),
            value => format!("`{value}`"),
        };
        let meaning = one_line(schema["description"].as_str().unwrap_or_default());
        text += &format!("| `{name}` | {} | {default} | {meaning} |\n", kind(schema));
    }
    text
}

fn kind(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        return choices
            .iter()
            .map(|choice| format!("`{}`", choice.as_str().unwrap()))
            .collect::<Vec<_>>()
            .join(", ");
    }
    match (schema["type"].as_str().unwrap_or("any"), &schema["minimum"], &schema["maximum"]) {
        ("array", ..) => format!("list of {}", kind(&schema["items"])),
        (_, Value::Number(least), Value::Number(most)) => format!("{least} to {most}"),
        (_, Value::Number(least), _) => format!("from {least}"),
        (name, ..) => name.to_owned(),
    }
}
