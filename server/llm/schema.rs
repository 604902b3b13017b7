//! Rewrites a JSON Schema into the subsets that constrained decoding accepts.

use serde_json::{Map, Value, json};

/// Bounds and formats are left out because providers reject them. The caller validates the reply.
const ACCEPTED_KEYWORDS: &[&str] =
    &["type", "description", "properties", "required", "items", "enum", "const", "anyOf"];

/// The schema with only accepted keywords, in which no object may have further properties.
pub fn closed(schema: &Value) -> Value {
    rewritten(schema, |_| {})
}

/// Like [`closed`], but every property is required, so an optional one may be null instead.
pub fn strict(schema: &Value) -> Value {
    rewritten(schema, require_every_property)
}

fn rewritten(schema: &Value, adjust_object: fn(&mut Map<String, Value>)) -> Value {
    let Some(keywords) = schema.as_object() else { return schema.clone() };
    let nested = |schema| rewritten(schema, adjust_object);
    let mut result = Map::new();
    for (keyword, value) in keywords {
        let keyword = if keyword == "oneOf" { "anyOf" } else { keyword };
        let value = match (keyword, value) {
            ("properties", Value::Object(properties)) => {
                properties.iter().map(|(name, schema)| (name.clone(), nested(schema))).collect()
            }
            ("anyOf", Value::Array(choices)) => choices.iter().map(nested).collect(),
            ("items", _) => nested(value),
            _ if ACCEPTED_KEYWORDS.contains(&keyword) => value.clone(),
            _ => continue,
        };
        result.insert(keyword.to_owned(), value);
    }
    if has_type(schema, "object") {
        result.entry("properties").or_insert(json!({}));
        result.insert("additionalProperties".into(), false.into());
        adjust_object(&mut result);
    }
    result.into()
}

fn require_every_property(object: &mut Map<String, Value>) {
    let required = object.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let Some(Value::Object(properties)) = object.get_mut("properties") else { return };
    for (name, property) in &mut *properties {
        if !required.iter().any(|entry| entry == name) && !has_type(property, "null") {
            *property = json!({"anyOf": [property, {"type": "null"}]});
        }
    }
    let names = properties.keys().cloned().collect();
    object.insert("required".into(), names);
}

fn has_type(schema: &Value, name: &str) -> bool {
    let declared = &schema["type"];
    declared == name || declared.as_array().is_some_and(|names| names.contains(&name.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strict_mode_reaches_nested_objects_and_keeps_properties_named_like_keywords() {
        let item = json!({"type": "object", "required": ["title"], "properties": {
            "title": {"type": "string", "maxLength": 80},
            "minimum": {"type": "integer", "format": "uint", "minimum": 0},
        }});
        let expected = json!({"type": "object", "required": ["title", "minimum"], "properties": {
            "title": {"type": "string"},
            "minimum": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        }, "additionalProperties": false});
        let list = json!({"type": "array", "items": item});
        assert_eq!(strict(&list)["items"], expected);
        assert_eq!(closed(&list)["items"]["required"], json!(["title"]));
    }
}
