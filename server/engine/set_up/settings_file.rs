//! Writes a choice of model into the user's settings file, and keeps the rest of that.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use toml_edit::{DocumentMut, TableLike};

use base::config::{self, Config, ModelSettings, Settings};
use base::path::canonical;
use base::store;
use base::text::Text;

/// The keys that belong to one model, and not to its provider.
const MODEL_KEYS: [&str; 6] = [
    "context_tokens",
    "max_output_tokens",
    "input_price",
    "output_price",
    "cache_read_price",
    "reasoning_effort",
];
/// The keys that say where the API key is. A new one replaces both.
const KEY_KEYS: [&str; 2] = ["api_key_command", "api_key_variable"];

/// The user's settings file with another model, before it is written.
pub struct SettingsFileEdit {
    /// The file, behind any link.
    pub file: PathBuf,
    /// Its new text.
    pub text: String,
    old_bytes: Option<Vec<u8>>,
}

impl SettingsFileEdit {
    /// Sets what `choice` gives. If it is served elsewhere than the file's model, nothing of that is
    /// kept: its key and headers must not reach another company.
    pub fn choosing(choice: &ModelSettings) -> Result<Self> {
        let file = canonical(&config::user_file()?);
        let name = file.display();
        let old_bytes = store::read_small(&file).with_context(|| format!("cannot read {name}"))?;
        let old = Text::decode(old_bytes.as_deref().unwrap_or_default());
        let old = old.with_context(|| format!("{name} is not text"))?;
        let Settings { model: earlier, verifier, .. } =
            Config::of_user_text(old.as_str())?.settings;
        let mut document: DocumentMut = old.as_str().replace("\r\n", "\n").parse()?;
        let address = |settings: &ModelSettings| {
            settings.base_url.as_deref().map(|url| url.trim().trim_end_matches('/').to_owned())
        };
        // With no provider in the file, a vendor's key has been choosing it.
        let is_vendor = choice.provider.is_some_and(|it| it.vendor_variable().is_some());
        let is_elsewhere = earlier.provider.map_or(!is_vendor, |it| Some(it) != choice.provider)
            || address(choice).is_some_and(|url| url != address(&earlier).unwrap_or_default());
        let table_name = spelling_in(document.as_table(), "model");
        if is_elsewhere {
            document
                .retain(|name, _| name == table_name || !name.trim().eq_ignore_ascii_case("model"));
            let name = spelling_in(document.as_table(), "verifier");
            let inherited = document.get_mut(&name).and_then(toml_edit::Item::as_table_like_mut);
            // Its name is of a model at the old server.
            if let Some(table) =
                inherited.filter(|_| verifier.provider.is_none() && verifier.base_url.is_none())
            {
                table.clear();
            }
        }
        let table = document.entry(&table_name).or_insert(toml_edit::table()).as_table_like_mut();
        let table = table.context("`model` is no table")?;

        if is_elsewhere {
            table.clear();
        }
        let has_other_name = choice.name.is_some() && choice.name != earlier.name;
        let has_key = choice.api_key_command.is_some() || choice.api_key_variable.is_some();
        let outdated = MODEL_KEYS.iter().filter(|_| has_other_name);
        for key in outdated.chain(KEY_KEYS.iter().filter(|_| has_key)) {
            table.remove(&spelling_in(table, key));
        }
        for (key, value) in json!(choice).as_object().into_iter().flatten() {
            let value = match value {
                Value::String(text) if !text.is_empty() => toml_edit::value(text),
                Value::Number(number) => toml_edit::value(number.as_i64().context("too large")?),
                _ => continue,
            };
            // Unlike `insert`, this keeps a comment above the key.
            *table.entry(&spelling_in(table, key)).or_insert(toml_edit::Item::None) = value;
        }
        let line_end = if old.as_str().contains("\r\n") { "\r\n" } else { "\n" };
        Ok(Self { text: document.to_string().replace('\n', line_end), file, old_bytes })
    }

    /// Writes the file. Returns the path of a copy of its earlier text, if that was any other.
    pub fn write(&self) -> Result<Option<PathBuf>> {
        let old = self.old_bytes.as_ref().filter(|old| *old != self.text.as_bytes());
        let backup = self.file.with_added_extension("old");
        old.map(|old| store::replace(&backup, old)).transpose()?;
        store::replace(&self.file, self.text.as_bytes())?;
        Ok(old.map(|_| backup))
    }
}

/// The key as the table has it, since settings are read in any letter case.
fn spelling_in(table: &dyn TableLike, key: &str) -> String {
    let mut keys = table.iter().map(|(own, _)| own);
    keys.find(|own| own.trim().eq_ignore_ascii_case(key)).unwrap_or(key).to_owned()
}
