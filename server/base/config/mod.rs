//! Settings, merged from their layers into a [`Config`].
//!
//! From the weakest to the strongest, the layers are the defaults, the user's file, the
//! repository's file, the editor's settings, the environment and the flags. A front end supplies
//! its own as [`Overrides`]. Start at [`Config::for_repository`]. [`Settings`] lists every setting,
//! and the manual and the schema are generated from its types.
//!
//! An untrusted layer may say what to review and may tighten policy. Whatever else it says is
//! withheld until a person approves it, which [`trust`] records.

mod app;
mod custom_analyzer;
mod data;
mod disabled_checks;
mod exec;
mod extensions;
mod hosting;
mod layer;
#[cfg(test)]
mod manual;
mod model;
#[cfg(test)]
mod schema;
mod settings;
pub mod trust;
#[cfg(test)]
mod vscode;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::Value;

pub use self::app::AppSettings;
pub use self::custom_analyzer::{CustomAnalyzer, ReportFormat};
pub use self::disabled_checks::DisabledChecks;
pub use self::exec::{ExecSettings, PermissionMode, SandboxChoice, ShellMode};
pub use self::extensions::{CustomTool, GuardSettings, Hook, HookEvent, Strictness};
pub use self::hosting::ForgeKind;
pub use self::layer::{Flag, SettingsOrigin};
use self::layer::{SettingValues, SettingsLayer};
pub use self::model::{ModelSettings, Provider, ReasoningEffort};
pub use self::settings::{Limits, RuleSetting, Settings, VerifyLevel};
use self::trust::PrivilegedSettings;
use crate::editor_models::EditorModels;
use crate::store;
use crate::text::Text;

/// The repository's settings file, from its root.
pub const REPOSITORY_FILE: &str = ".secondlook/config.toml";
/// The file of findings that the team has dismissed.
pub const DISMISSED_FILE: &str = ".secondlook/dismissed.toml";
/// The file that tells git how to merge [`DISMISSED_FILE`].
pub const ATTRIBUTES_FILE: &str = ".secondlook/.gitattributes";

/// The starts of the keys of the tables that choose a model.
const MODEL_TABLES: [&str; 2] = ["model.", "verifier."];

/// The merged settings, with where each came from and what was withheld.
#[derive(Debug, Default)]
pub struct Config {
    /// The values in effect.
    pub settings: Settings,
    /// Each setting that some layer gave, and the strongest layer that gave it.
    pub given: BTreeMap<String, (Value, SettingsOrigin)>,
    /// For each layer that has some, the settings that need trust.
    pub privileged: Vec<PrivilegedSettings>,
    /// The models that the provider `vscode` can use, if an editor lends any.
    pub editor_models: Option<Arc<dyn EditorModels>>,
    warnings: Vec<String>,
    /// The model tables whose key was dropped, since it is for another server.
    lost_keys: Vec<&'static str>,
}

/// The layers that a front end supplies.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// The editor's settings, as JSON.
    pub editor: Value,
    /// The settings given on the command line.
    pub flags: Vec<Flag>,
    /// Whether privileged settings take effect without a record of trust.
    pub trust_repo: bool,
    /// Whether commands get no secret, whatever the settings would hand them.
    pub withholds_secrets: bool,
    /// The models that the editor lends.
    pub editor_models: Option<Arc<dyn EditorModels>>,
}

/// The path of the user's settings file.
pub fn user_file() -> Result<PathBuf> {
    Ok(store::user_config_dir()?.join("config.toml"))
}

impl Config {
    /// Merges the layers that apply outside any repository.
    pub fn for_user(overrides: &Overrides) -> Result<Self> {
        Self::merge(
            [user_layer()?, SettingsLayer::environment()?, SettingsLayer::flags(&overrides.flags)?],
            overrides,
            None,
        )
    }

    /// The settings that the user's file would give by itself, if it had this text.
    pub fn of_user_text(text: &str) -> Result<Self> {
        let name = user_file()?.display().to_string();
        let layer = SettingsLayer::toml(SettingsOrigin::User, &name, text)?;
        Self::merge([layer], &Overrides::default(), None)
    }

    /// Merges all layers. `file` is the text of the repository's settings file, if it has one.
    pub fn for_repository(root: &Path, file: Option<&Text>, overrides: &Overrides) -> Result<Self> {
        let layers = [
            user_layer()?,
            SettingsLayer::toml(
                SettingsOrigin::Repository,
                REPOSITORY_FILE,
                file.map_or("", Text::as_str),
            )?,
            SettingsLayer::json(
                SettingsOrigin::Editor,
                "the editor's settings",
                &overrides.editor,
            )?,
            SettingsLayer::environment()?,
            SettingsLayer::flags(&overrides.flags)?,
        ];
        let mut config = Self::merge(layers, overrides, (!overrides.trust_repo).then_some(root))?;
        if overrides.withholds_secrets {
            config.settings.exec.withhold_secrets();
        }
        Ok(config)
    }

    fn merge(
        layers: impl IntoIterator<Item = SettingsLayer>,
        overrides: &Overrides,
        needs_trust: Option<&Path>,
    ) -> Result<Self> {
        let mut config = Self { editor_models: overrides.editor_models.clone(), ..Self::default() };
        let mut values = layer::defaults();
        for SettingsLayer { origin, mut entries, unknown_keys } in layers {
            config.warnings.extend(unknown_keys);
            if origin == SettingsOrigin::Repository {
                config.drop_choice_of_program(&mut entries);
            }
            if matches!(origin, SettingsOrigin::Repository | SettingsOrigin::Editor) {
                let mut asked = entries.clone();
                asked.retain(|key, value| is_privileged(key, value, &values));
                if !asked.is_empty() {
                    let privileged = PrivilegedSettings::new(origin, asked, needs_trust)?;
                    entries.retain(|key, _| !privileged.withheld.contains(key));
                    config.privileged.push(privileged);
                }
            }
            config.drop_replaced_model(&entries, &mut values);
            for (key, mut value) in entries {
                // No layer may lift the protection that another gave, wake what it silenced, or
                // drop what it added.
                if (key.starts_with("paths.")
                    || [
                        "checks.off",
                        "analyzers.custom",
                        "review.rules",
                        "tools.custom",
                        "tools.hooks",
                        "guards.secret_patterns",
                    ]
                    .contains(&&*key))
                    && let (Value::Array(added), Value::Array(earlier)) =
                        (&mut value, &values[&key])
                {
                    added.splice(0..0, earlier.iter().cloned());
                }
                config.given.insert(key.clone(), (value.clone(), origin));
                values.insert(key, value);
            }
        }
        config.settings = layer::to_settings(&values)?;
        config.settings.model.has_lost_key = config.lost_keys.contains(&MODEL_TABLES[0]);
        config.settings.verifier.has_lost_key = config.lost_keys.contains(&MODEL_TABLES[1]);
        let chosen =
            config.given.keys().filter_map(|key| key.strip_prefix("limits.")?.strip_suffix("_usd"));
        config.settings.limits.chosen_usd = chosen.map(str::to_owned).collect();
        config.warnings.extend(DisabledChecks::new(&config.settings.checks.off)?.warnings());
        Ok(config)
    }

    /// Keeps a repository, trusted or not, from spending the user's plan with another program.
    fn drop_choice_of_program(&mut self, entries: &mut SettingValues) {
        for table in MODEL_TABLES {
            if let Some(provider) = provider_in(entries, table).filter(|it| it.is_program()) {
                entries.retain(|key, _| !key.starts_with(table));
                self.warnings.push(format!(
                    "ignoring `{table}*` in {REPOSITORY_FILE}, since only you can choose {}; do so \
                     with `secondlook init`",
                    provider.name()
                ));
            }
        }
    }

    /// Forgets what weaker layers said of a model that `entries` move elsewhere. To another provider
    /// nothing carries over, and to another server neither its key's variable nor its headers.
    fn drop_replaced_model(&mut self, entries: &SettingValues, values: &mut SettingValues) {
        for table in MODEL_TABLES {
            let origin_of = |key: &str| self.given.get(key).map(|(_, origin)| *origin);
            let (old, new) = (provider_in(values, table), provider_in(entries, table));
            let address = |all: &SettingValues| {
                Some(
                    all.get(&format!("{table}base_url"))?
                        .as_str()?
                        .trim_end_matches('/')
                        .to_owned(),
                )
            };
            let is_moved = address(values).zip(address(entries)).is_some_and(|(a, b)| a != b);
            // A table that names no provider may be waiting for one, but it is not for a program.
            let is_replaced = new.is_some_and(|new| old.map_or(new.is_program(), |old| old != new));
            let stems: &[&str] = match (is_replaced, is_moved) {
                (true, _) => &[""],
                (_, true) => &["headers", "api_key_variable", "api_key_header"],
                _ => continue,
            };
            // A variable that came after the old provider may well be meant for the new one.
            let last = origin_of(&format!("{table}provider")).max(Some(SettingsOrigin::Editor));
            let is_dropped = |key: &str| {
                stems.iter().any(|stem| key.starts_with(&format!("{table}{stem}")))
                    && (!is_replaced || origin_of(key) <= last)
            };
            let dropped: Vec<_> =
                self.given.keys().filter(|key| is_dropped(key)).cloned().collect();
            let is_key = |key: &String| key.ends_with("_variable");
            self.lost_keys.retain(|other| *other != table || !is_replaced);
            self.lost_keys.extend((!is_replaced && dropped.iter().any(is_key)).then_some(table));
            self.given.retain(|key, _| !dropped.contains(key));
            values.retain(|key, _| !dropped.contains(key));
            values.extend(layer::defaults().into_iter().filter(|(key, _)| dropped.contains(key)));
        }
    }

    /// The settings that are ignored for want of trust.
    pub fn withheld(&self) -> impl Iterator<Item = &PrivilegedSettings> {
        self.privileged.iter().filter(|privileged| !privileged.trusted)
    }

    /// Adds something to tell the user about these settings.
    pub fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    /// All that the user should be told about these settings.
    pub fn warnings(&self) -> Vec<String> {
        let withheld = self.withheld().map(PrivilegedSettings::warning);
        self.warnings.iter().cloned().chain(withheld).collect()
    }
}

fn provider_in(values: &SettingValues, table: &str) -> Option<Provider> {
    values.get(&format!("{table}provider"))?.as_str()?.to_owned().try_into().ok()
}

fn user_layer() -> Result<SettingsLayer> {
    let path = user_file()?;
    let name = path.display().to_string();
    let bytes = store::read_small(&path).with_context(|| format!("cannot read {name}"))?;
    let text = Text::decode(&bytes.unwrap_or_default());
    SettingsLayer::toml(
        SettingsOrigin::User,
        &name,
        text.with_context(|| format!("{name} is not text"))?.as_str(),
    )
}

/// Whether a setting needs trust. Lists what is harmless, so that a new setting needs trust until
/// someone decides otherwise.
fn is_privileged(key: &str, value: &Value, weaker: &SettingValues) -> bool {
    match key {
        "review.base"
        | "review.focus"
        | "review.language"
        | "review.min_severity"
        | "review.exclude"
        | "review.rules"
        | "review.on_save_delay_ms"
        | "fix.verify"
        | "forge.resolve_threads"
        | "checks.off"
        | "paths.protected"
        | "paths.confirm_edits" => false,
        // Turned off, these spend less and hide nothing.
        "review.on_save" | "review.verify" | "review.prove" | "database.mutations" => {
            *value != false && *value != weaker[key]
        }
        _ if key.starts_with("exec.") => !exec::tightens(key, value, &weaker[key]),
        // A lower limit would delete saved work.
        "limits.undo_bytes" => true,
        _ if key.starts_with("limits.") || key == "fix.verify_seconds" => {
            value.as_f64() > weaker[key].as_f64()
        }
        _ => true,
    }
}
