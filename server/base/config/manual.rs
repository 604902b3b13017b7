//! Keeps the table in `docs/settings.md` equal to the types.

use serde_json::{Value, json};

use super::{Settings, exec, is_privileged, layer};
use crate::text::one_line;

const HEADER: &str = "| setting | default | untrusted | meaning |\n|---|---|---|---|\n";

#[test]
fn the_manual_lists_every_setting() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
    let manual = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let expected = format!("{}{HEADER}{}", manual.split(HEADER).next().unwrap(), rows());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, &expected).unwrap();
    }
    assert!(manual == expected, "docs/settings.md is stale; run `UPDATE_DOCS=1 cargo test manual`");
}

fn rows() -> String {
    let inline = schemars::generate::SchemaSettings::default()
        .with(|options| options.inline_subschemas = true);
    let schema = json!(inline.into_generator().into_root_schema_for::<Settings>());
    let defaults = layer::defaults();
    let mut rows = String::new();
    for (section, table) in schema["properties"].as_object().unwrap() {
        for (name, setting) in table["properties"].as_object().unwrap() {
            let key = format!("{section}.{name}");
            let privileged = |number| is_privileged(&key, &json!(number), &defaults);
            let untrusted = match (privileged(0), privileged(u64::MAX)) {
                (true, _) if defaults[&key].is_boolean() => "turn off",
                _ if exec::strictest_first(&key).len() > 1 => "tighten",
                (true, _) => "no",
                (false, true) => "lower",
                (false, false) => "yes",
            };
            let default = match &defaults[&key] {
                Value::Null => String::new(),
                value => format!("`{value}`"),
            };
            let meaning = match section.as_str() {
                "verifier" => {
                    format!("As `model.{name}`, for [the verifier](models.md#the-verifiers-model).")
                }
                _ => one_line(setting["description"].as_str().unwrap()),
            };
            rows += &format!("| `{key}` | {default} | {untrusted} | {meaning} |\n");
        }
    }
    rows
}
