//! Keeps `docs/settings.schema.json` equal to the types.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use super::{ForgeKind, Provider, ReasoningEffort, Settings};
use crate::text::one_line;

#[test]
fn the_schema_in_the_manual_has_every_setting() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.schema.json");
    let mut schema = schemars::Schema::try_from(of_settings()).unwrap();
    schemars::transform::Transform::transform(&mut RecursiveTransform(for_toml), &mut schema);
    let expected = format!("{:#}\n", json!(schema));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, expected).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(stored == expected, "the schema is stale; run `UPDATE_DOCS=1 cargo test manual`");
}

/// The JSON Schema of the settings, with no references.
pub fn of_settings() -> Value {
    let inline = SchemaSettings::draft07().with(|options| options.inline_subschemas = true);
    let mut schema = json!(inline.clone().into_generator().into_root_schema_for::<Settings>());
    // These are read from any spelling, so only the schema for writing lists them.
    let mut written = inline.for_serialize().into_generator();
    let providers = json!(written.root_schema_for::<Provider>())["enum"].take();
    let efforts = json!(written.root_schema_for::<ReasoningEffort>())["enum"].take();
    for model in ["model", "verifier"] {
        schema["properties"][model]["properties"]["reasoning_effort"]["enum"] = efforts.clone();
        schema["properties"][model]["properties"]["provider"]["enum"] = providers.clone();
    }
    schema["properties"]["forge"]["properties"]["kind"]["enum"] =
        json!(written.root_schema_for::<ForgeKind>())["enum"].take();
    schema
}

/// A description on one line and without its links, which lead to pages that an editor does not
/// have.
pub fn plain(description: &str) -> String {
    let link = regex::Regex::new(r"\[([^\]]+)\]\([^)]+\)").unwrap();
    link.replace_all(&one_line(description), "$1").into_owned()
}

/// TOML has no null, and an editor should mark the misspelt key that we would warn of.
fn for_toml(schema: &mut schemars::Schema) {
    let Some(fields) = schema.as_object_mut() else { return };
    fields.retain(|key, value| {
        key != "format" && !(key == "default" && (value.is_null() || value.is_object()))
    });
    for key in ["type", "enum"] {
        if let Some(Value::Array(choices)) = fields.get_mut(key) {
            choices.retain(|choice| !choice.is_null() && choice != "null");
        }
    }
    if let Some(Value::String(description)) = fields.get_mut("description") {
        *description = plain(description);
    }
    if fields.contains_key("properties") {
        fields.entry("additionalProperties").or_insert(json!(false));
    }
}
