//! Connects the models that the settings name.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::JobConfig;
use crate::review::Models;
use base::config::{Config, ModelSettings, SettingsOrigin};
use base::store;
use llm::Model;

/// The advice that ends a message about a missing model.
pub const MODEL_SET_UP: &str = "run `secondlook init`, or set ANTHROPIC_API_KEY";

/// The warnings about assumed prices that have been given, since a server connects for each job.
static WARNED_OF_PRICE: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// The models of one review.
pub(crate) struct ReviewModels {
    main: Model,
    own_verifier: Option<Model>,
    verifies: bool,
}

impl JobConfig {
    /// Connects to the main model. `None` when none is configured.
    pub async fn model(&self) -> Result<Option<Model>> {
        connect(&self.config, Some(&self.workspace.repository.root)).await
    }

    /// Connects to the finder's and the verifier's models. `None` when none is configured.
    pub(crate) async fn review_models(&self) -> Result<Option<ReviewModels>> {
        let Some(main) = self.model().await? else { return Ok(None) };
        let root = &self.workspace.repository.root;
        let own_verifier = connect_verifier(&self.config, Some(root)).await?;
        Ok(Some(ReviewModels { main, own_verifier, verifies: self.config.settings.review.verify }))
    }
}

impl ReviewModels {
    /// Which model finds, and which verifies.
    pub fn models(&self) -> Models<'_> {
        let verifier = self.own_verifier.as_ref().unwrap_or(&self.main);
        Models { finder: &self.main, verifier: self.verifies.then_some(verifier) }
    }
}

/// Connects to the main model. `None` when none is configured.
pub async fn connect(config: &Config, root: Option<&Path>) -> Result<Option<Model>> {
    connect_with(config, &config.settings.model, "model.api_key_command", root).await
}

/// Connects to the verifier's model. `None` unless findings are verified by a model of its own.
pub async fn connect_verifier(config: &Config, root: Option<&Path>) -> Result<Option<Model>> {
    let Some(settings) = config.settings.verifier_model().filter(|_| config.settings.review.verify)
    else {
        return Ok(None);
    };
    let has_own_command = config.settings.verifier.api_key_command.is_some();
    let key = if has_own_command { "verifier.api_key_command" } else { "model.api_key_command" };
    let connected = connect_with(config, &settings, key, root).await;
    connected.context("the verifier's model cannot be used (for it, read `verifier.` for `model.`)")
}

async fn connect_with(
    config: &Config,
    settings: &ModelSettings,
    command_key: &str,
    root: Option<&Path>,
) -> Result<Option<Model>> {
    // The user's own key command must not find a repository's files, such as its `keyring.py`.
    let folder = match config.given.get(command_key) {
        Some((_, SettingsOrigin::Repository | SettingsOrigin::Editor)) => {
            root.context("no repository")?.to_owned()
        }
        _ => store::home_dir()?,
    };
    let model = Model::connect(settings, config, &folder).await?;
    if let Some(warning) = model.as_ref().and_then(Model::price_warning)
        && WARNED_OF_PRICE.lock().insert(warning.clone())
    {
        tracing::warn!("{warning}");
    }
    Ok(model)
}
