//! One source of settings, checked key by key so that an error can name its place.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{CustomAnalyzer, Settings};
use crate::path::Globs;

/// Values by dotted key, such as `model.name`.
pub type SettingValues = BTreeMap<String, Value>;

/// The settings that one source gives, such as a file or the environment.
pub struct SettingsLayer {
    /// Which source it is.
    pub origin: SettingsOrigin,
    /// The values that it sets, each already checked.
    pub entries: SettingValues,
    /// A warning for each key that is no setting.
    pub unknown_keys: Vec<String>,
}

/// A source of settings. A later one overrides an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SettingsOrigin {
    /// The user's own settings file.
    User,
    /// The repository's `.secondlook/config.toml`.
    Repository,
    /// The settings that the editor sends.
    Editor,
    /// Environment variables.
    Environment,
    /// Command-line flags.
    Flag,
}

/// A command-line flag that stands for a setting.
#[derive(Clone, Debug)]
pub struct Flag {
    /// The flag's name, for error messages.
    pub name: &'static str,
    /// The dotted key of the setting.
    pub key: &'static str,
    /// The value that the flag gives it.
    pub value: Value,
}

const GLOB_LISTS: [&str; 2] = ["paths.", "checks.off"];

/// The settings whose value is a table with keys of the user's choice.
const TABLES: [&str; 2] = ["model.headers", "verifier.headers"];

const VARIABLES: [(&str, &str); 17] = [
    ("SECONDLOOK_PROVIDER", "model.provider"),
    ("SECONDLOOK_MODEL", "model.name"),
    ("SECONDLOOK_BASE_URL", "model.base_url"),
    ("SECONDLOOK_API_KEY_HEADER", "model.api_key_header"),
    ("SECONDLOOK_VERIFIER_MODEL", "verifier.name"),
    ("SECONDLOOK_REASONING_EFFORT", "model.reasoning_effort"),
    ("SECONDLOOK_CA_FILE", "network.ca_file"),
    ("SECONDLOOK_FORGE", "forge.kind"),
    ("SECONDLOOK_FORGE_URL", "forge.url"),
    ("SECONDLOOK_REPO", "forge.repo"),
    ("SECONDLOOK_REDMINE_URL", "redmine.url"),
    ("SECONDLOOK_REDMINE_PROJECT", "redmine.project"),
    ("SECONDLOOK_ENVIRONMENT", "app.environment"),
    ("SECONDLOOK_DATABASE_URL", "database.url"),
    ("SENTRY_URL", "sentry.url"),
    ("SENTRY_ORG", "sentry.org"),
    ("SENTRY_PROJECT", "sentry.project"),
];

impl SettingsOrigin {
    /// The source in words, for messages.
    pub fn description(self) -> &'static str {
        match self {
            Self::User => "your settings file",
            Self::Repository => super::REPOSITORY_FILE,
            Self::Editor => "the editor's settings",
            Self::Environment => "the environment",
            Self::Flag => "the command line",
        }
    }
}

impl SettingsLayer {
    /// Reads a layer from TOML text. Errors and warnings call it `name`.
    pub fn toml(origin: SettingsOrigin, name: &str, text: &str) -> Result<Self> {
        // The parser keeps CRLF in a string of several lines, where it would break a script and
        // make trust depend on how git checked the file out.
        let text = text.replace("\r\n", "\n");
        let tree: toml::Value = toml::from_str(&text).with_context(|| format!("mend {name}"))?;
        Self::json(origin, name, &to_json(tree))
    }

    /// Reads a layer from a JSON object. Errors and warnings call it `name`.
    pub fn json(origin: SettingsOrigin, name: &str, tree: &Value) -> Result<Self> {
        Self::checked(origin, flatten("", tree).into_iter().map(|(key, value)| (name, key, value)))
    }

    /// Reads the layer of environment variables.
    pub fn environment() -> Result<Self> {
        let set = VARIABLES.into_iter().filter_map(|(name, key)| {
            Some((name, key.to_owned(), std::env::var(name).ok()?.into()))
        });
        Self::checked(SettingsOrigin::Environment, set)
    }

    /// Makes the layer of command-line flags.
    pub fn flags(flags: &[Flag]) -> Result<Self> {
        let given = flags.iter().map(|flag| (flag.name, flag.key.to_owned(), flag.value.clone()));
        Self::checked(SettingsOrigin::Flag, given)
    }

    fn checked<'a>(
        origin: SettingsOrigin,
        given: impl Iterator<Item = (&'a str, String, Value)>,
    ) -> Result<Self> {
        let known = defaults();
        let mut layer = Self { origin, entries: SettingValues::new(), unknown_keys: Vec::new() };
        for (place, key, value) in given {
            let value = value.as_str().map_or(value.clone(), |text| text.trim().into());
            // Editors send null, an empty string or an empty table for what is not set.
            if value.is_null() || value == "" || value == json!([]) || value == json!({}) {
                continue;
            }
            if known.contains_key(&key) {
                check(&key, &value).with_context(|| format!("mend `{key}` in {place}"))?;
                let kept = layer.entries.entry(key.clone()).or_insert_with(|| value.clone());
                ensure!(*kept == value, "mend `{key}` in {place}: it is given twice");
            } else if let Some(outer) =
                known.keys().find(|name| key.starts_with(&format!("{name}.")))
            {
                let wanted = if known[outer].is_array() { "a list" } else { "a value" };
                bail!("mend `{outer}` in {place}: it takes {wanted}, not a table");
            } else if let Some(inner) =
                known.keys().find(|name| name.starts_with(&format!("{key}.")))
            {
                bail!("mend `{key}` in {place}: it is a table, with keys such as `{inner}`");
            } else {
                layer.unknown_keys.push(format!("unknown setting `{key}` in {place} is ignored"));
            }
        }
        Ok(layer)
    }
}

fn check(key: &str, value: &Value) -> Result<()> {
    // What could not be decoded would silently match no path and name no program.
    ensure!(
        !value.to_string().contains(char::REPLACEMENT_CHARACTER),
        "it has a character that is not UTF-8; type that again, and save the file as UTF-8"
    );
    let settings = to_settings(&SettingValues::from([(key.to_owned(), value.clone())]))?;
    settings.analyzers.custom.iter().try_for_each(CustomAnalyzer::check)?;
    settings.tools.check()?;
    settings.guards.check()?;
    ensure!(settings.network.ca_file.is_none_or(|file| file.is_absolute()), "give the full path");
    Globs::with_negations(&settings.review.exclude)?;
    for rule in &settings.review.rules {
        ensure!(!rule.text.trim().is_empty(), "a rule's `text` is empty");
        Globs::with_negations(&rule.paths)?;
    }
    if let Some(number) = value.as_f64() {
        let free = ["_price", "_usd", "_ms"].iter().any(|unit| key.ends_with(unit));
        ensure!(number > 0.0 || (free && number >= 0.0), "it must be more than zero");
    }
    if let Some(patterns) =
        value.as_array().filter(|_| GLOB_LISTS.iter().any(|prefix| key.starts_with(prefix)))
    {
        Globs::new(patterns.iter().filter_map(Value::as_str))?;
    }
    Ok(())
}

/// The default value of every setting.
pub fn defaults() -> SettingValues {
    flatten("", &json!(Settings::default())).into_iter().collect()
}

/// Builds typed settings from dotted keys. What is not given has its default.
pub fn to_settings(entries: &SettingValues) -> Result<Settings> {
    let mut tree = json!({});
    for (key, value) in entries {
        *key.split('.').fold(&mut tree, |table, part| &mut table[part]) = value.clone();
    }
    Ok(serde_json::from_value(tree)?)
}

/// JSON has no `inf` or `nan`, and null in their place would mean that nothing is set.
fn to_json(value: toml::Value) -> Value {
    match value {
        toml::Value::Float(number) if !number.is_finite() => number.to_string().into(),
        toml::Value::Table(table) => {
            table.into_iter().map(|(key, inner)| (key, to_json(inner))).collect()
        }
        other => json!(other),
    }
}

fn flatten(prefix: &str, tree: &Value) -> Vec<(String, Value)> {
    let mut entries = Vec::new();
    for (key, value) in tree.as_object().into_iter().flatten() {
        let key = format!("{prefix}{}", key.trim().to_lowercase());
        if value.is_object() && !TABLES.contains(&key.as_str()) {
            entries.extend(flatten(&format!("{key}."), value));
        } else {
            entries.push((key, value.clone()));
        }
    }
    entries
}
