//! Reads a call's arguments as a model meant them, where their schema leaves no doubt.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// The value in the form that `schema` gives it. What could mean two things is left as it is.
pub fn conformed(value: Value, schema: &Value) -> Value {
    let wanted = schema["type"].as_str().unwrap_or_default();
    match (wanted, unquoted(value, wanted)) {
        ("object", Value::Object(fields)) => conformed_fields(fields, schema),
        ("array", Value::Array(items)) => {
            items.into_iter().map(|item| conformed(item, &schema["items"])).collect()
        }
        ("array", only) if is_of_type(&only, &schema["items"]) && only != "" => {
            Value::Array(vec![conformed(only, &schema["items"])])
        }
        ("string", Value::String(text)) => {
            let mut choices = schema["enum"].as_array().into_iter().flatten();
            let same =
                choices.find(|choice| choice.as_str().map(spelling) == Some(spelling(&text)));
            same.cloned().unwrap_or(Value::String(text))
        }
        // `1.10` has lost its last digit by now.
        ("string", plain) if plain.is_i64() || plain.is_boolean() => plain.to_string().into(),
        ("integer", Value::Number(number)) => {
            let whole = number.to_string().strip_suffix(".0").and_then(|it| it.parse().ok());
            Value::Number(whole.unwrap_or(number))
        }
        (_, value) => value,
    }
}

/// Reads the value as a `T`. The error names each argument that does not fit the schema.
pub fn parse<T: DeserializeOwned>(value: &Value, schema: &Value) -> Result<T, String> {
    T::deserialize(value).map_err(|error| explained(&error, value, schema))
}

/// The error's text, after the names of the arguments that do not fit the schema.
pub fn explained(error: &serde_json::Error, value: &Value, schema: &Value) -> String {
    let mut names = Vec::new();
    collect_misfits(value, schema, "", &mut names);
    let error = error.to_string();
    names.retain(|name| !error.contains(name));
    names.truncate(5);
    if names.is_empty() { error } else { format!("{}: {error}", names.join(", ")) }
}

/// A string that holds the JSON of another wanted type, as that value.
fn unquoted(value: Value, wanted: &str) -> Value {
    let inner = match (&value, wanted) {
        (Value::String(text), "boolean") => serde_json::from_str(&text.to_lowercase()).ok(),
        (Value::String(text), "object" | "array" | "integer" | "number") => {
            serde_json::from_str(text).ok()
        }
        _ => None,
    };
    let fits = |inner: &Value| match inner {
        Value::Bool(_) => wanted == "boolean",
        Value::Number(_) => matches!(wanted, "integer" | "number"),
        Value::Array(_) => wanted == "array",
        Value::Object(_) => matches!(wanted, "object" | "array"),
        Value::Null | Value::String(_) => false,
    };
    inner.filter(fits).unwrap_or(value)
}

fn conformed_fields(fields: Map<String, Value>, schema: &Value) -> Value {
    let Some(properties) = schema["properties"].as_object() else { return fields.into() };
    // The whole call, or its arguments under the name that an API gives them.
    for wrapper in
        ["arguments", "parameters"].into_iter().filter(|it| !properties.contains_key(*it))
    {
        if let Some(inner) = fields.get(wrapper)
            && fields
                .keys()
                .all(|key| key == wrapper || (key == "name" && !properties.contains_key(key)))
        {
            return conformed(inner.clone(), schema);
        }
    }
    let renamed = |key: &String| {
        let is_only =
            || fields.keys().filter(|other| spelling(other) == spelling(key)).count() == 1;
        let known = properties.keys().find(|known| spelling(known) == spelling(key));
        known.filter(|_| !properties.contains_key(key) && is_only()).unwrap_or(key).clone()
    };
    let keys: Vec<_> = fields.keys().map(renamed).collect();
    let conform = |(key, value): (String, Value)| {
        let value = conformed(value, properties.get(&key).unwrap_or(&Value::Null));
        (key, value)
    };
    keys.into_iter().zip(fields.into_values()).map(conform).collect()
}

/// What `start_line`, `startLine` and `Start line` have in common.
fn spelling(name: &str) -> String {
    name.replace(['_', '-', ' '], "").to_lowercase()
}

fn is_of_type(value: &Value, schema: &Value) -> bool {
    match schema["type"].as_str() {
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("string") => value.is_string(),
        Some("boolean") => value.is_boolean(),
        Some("integer") => value.is_i64() || value.is_u64(),
        Some("number") => value.is_number(),
        _ => !value.is_null(),
    }
}

fn collect_misfits(value: &Value, schema: &Value, place: &str, names: &mut Vec<String>) {
    let is_choice = schema["enum"].as_array().is_none_or(|choices| choices.contains(value));
    let is_too_low = value.as_f64().zip(schema["minimum"].as_f64()).is_some_and(|it| it.0 < it.1);
    if !is_of_type(value, schema) || !is_choice || is_too_low {
        return names.extend((!place.is_empty()).then(|| format!("`{place}`")));
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        collect_misfits(item, &schema["items"], &format!("{place}[{index}]"), names);
    }
    let Some(fields) = value.as_object() else { return };
    let inside = |name: &str| format!("{place}.{name}").trim_start_matches('.').to_owned();
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let missing = required.filter(|name| fields.get(*name).is_none_or(Value::is_null));
    names.extend(missing.map(|name| format!("`{}`", inside(name))));
    for (name, field) in fields.iter().filter(|(_, field)| !field.is_null()) {
        collect_misfits(field, &schema["properties"][name], &inside(name), names);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn schema() -> Value {
        let item = json!({"type": "object", "properties": {"line": {"type": "integer"}}});
        json!({"type": "object", "properties": {
            "start_line": {"type": "integer"},
            "all": {"type": "boolean"},
            "text": {"type": "string"},
            "mode": {"type": "string", "enum": ["read_only"]},
            "paths": {"type": "array", "items": {"type": "string"}},
            "items": {"type": "array", "items": item},
        }})
    }

    #[test]
    fn what_has_one_meaning_is_accepted() {
        for (sloppy, plain) in [
            (json!({"startLine": " 3"}), json!({"start_line": 3})),
            (json!({"start_line": 3.0, "all": "True"}), json!({"start_line": 3, "all": true})),
            (
                json!({"text": 404, "mode": "Read-Only"}),
                json!({"text": "404", "mode": "read_only"}),
            ),
            (json!({"paths": "[id].js"}), json!({"paths": ["[id].js"]})),
            (json!({"items": "[{\"line\": \"2\"}]"}), json!({"items": [{"line": 2}]})),
            (json!({"items": {"line": 2}}), json!({"items": [{"line": 2}]})),
            (json!({"items": ["{\"line\": 2}"]}), json!({"items": [{"line": 2}]})),
            (json!("{\"all\": false}"), json!({"all": false})),
            (json!({"name": "tool", "arguments": {"all": "false"}}), json!({"all": false})),
        ] {
            assert_eq!(conformed(sloppy, &schema()), plain);
        }
    }

    #[test]
    fn text_and_what_is_doubtful_stay_as_they_are() {
        for value in [
            json!({"text": "{\"a\": 1}", "all": "yes", "start_line": "3-5", "mode": "write"}),
            json!({"text": 1.5, "start_line": 2.5, "items": "none", "paths": ""}),
            json!({"start_line": 1, "startLine": 2, "items": null}),
        ] {
            assert_eq!(conformed(value.clone(), &schema()), value);
        }
    }
}
