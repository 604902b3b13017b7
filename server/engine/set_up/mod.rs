//! Choosing a model: what this machine has, whether a choice works, and saving it.

mod settings_file;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::json;

use self::settings_file::SettingsFileEdit;
use base::config::{Config, Limits, ModelSettings, Overrides, Provider, SettingsOrigin};
use base::job::Job;
use base::store;
use llm::{Message, Model, ModelError, ModelRequest, OutputMode, ToolSpec, WaitingProgram};

/// What to say of a model that answers a test without calling a tool.
pub const CALLS_NO_TOOL: &str = "the model answers but called no tool; it can review, but reading \
                                 other files and fixing need a model with tool calling";

/// A model that has answered, and is now in the user's settings.
pub struct SavedModel {
    /// The model and who is billed, in one line.
    pub description: String,
    /// Whether it called the tool that it was asked to.
    pub calls_tools: bool,
    /// The user's settings file.
    pub file: PathBuf,
    /// Where that file's earlier text is kept, if it had any.
    pub backup: Option<PathBuf>,
    /// The settings under `[model]` for which the environment has other values.
    pub overridden: Vec<String>,
}

/// Whether this choice cannot be tried before a model is named.
pub fn needs_name(choice: &ModelSettings) -> bool {
    let has_default = [Provider::Anthropic, Provider::ClaudeCode, Provider::Codex];
    choice.name.is_none() && !choice.provider.is_some_and(|it| has_default.contains(&it))
}

/// Sends the model one small request, and returns whether it can call tools.
pub async fn test(job: &Job, model: &Model, limits: &Limits) -> Result<bool> {
    let parameters = json!({"type": "object", "properties": {}});
    let tools = [ToolSpec { name: "ping", description: "Confirms the connection.", parameters }];
    let request = ModelRequest {
        common_bytes: 0,
        system: "Be brief.",
        messages: &[Message::User("Call the ping tool.".to_owned())],
        offer: OutputMode::Tools(&tools),
        program: &WaitingProgram::default(),
    };
    let job = job.child(limits.agent_budget_limit());
    match job.supervise(limits.job_seconds, model.complete(&job, &request)).await {
        Ok(reply) => Ok(!reply.calls.is_empty()),
        Err(error) => match error.downcast_ref() {
            Some(
                ModelError::ToolsUnsupported(_) | ModelError::CutOff(_) | ModelError::BadCall(_),
            ) => Ok(false),
            _ => Err(error),
        },
    }
}

/// Tests the model as the user's settings file would give it with `choice`, and only then writes
/// that file.
pub fn save<'a>(job: &'a Job, choice: &'a ModelSettings) -> BoxFuture<'a, Result<SavedModel>> {
    async move {
        ensure!(
            choice.provider != Some(Provider::Vscode),
            "choose VS Code's models in VS Code, with \"secondlook: Set Up a Model\""
        );
        let edit = SettingsFileEdit::choosing(choice)?;
        let mut config = Config::of_user_text(&edit.text)?;
        config.settings.network = Config::for_user(&Overrides::default())?.settings.network;
        let tried = async {
            let model =
                Model::connect(&config.settings.model, &config, &store::home_dir()?).await?;
            let model = model.context("no model was chosen")?;
            anyhow::Ok((model.describe(), test(job, &model, &config.settings.limits).await?))
        };
        let (description, calls_tools) = tried.await.context("nothing was saved")?;
        let backup = edit.write()?;
        let now = Config::for_user(&Overrides::default())?;
        let overridden = now.given.into_iter().filter(|(key, (value, origin))| {
            key.starts_with("model.")
                && *origin == SettingsOrigin::Environment
                && config.given.get(key).is_none_or(|(saved, _)| saved != value)
        });
        let mut overridden: Vec<_> = overridden.map(|(key, _)| key).collect();
        let has_own_key =
            std::env::var("SECONDLOOK_API_KEY").is_ok_and(|key| !key.trim().is_empty());
        let key_settings = ["model.api_key_command", "model.api_key_variable"].map(str::to_owned);
        overridden.extend(
            key_settings.into_iter().filter(|key| has_own_key && config.given.contains_key(key)),
        );
        Ok(SavedModel { description, calls_tools, file: edit.file, backup, overridden })
    }
    .boxed()
}

impl SavedModel {
    /// What happened, in a few sentences for a person.
    pub fn summary(&self) -> String {
        let mut text = format!("It works: {}.\nSaved in {}", self.description, self.file.display());
        text.extend(
            self.backup.iter().map(|old| format!(", whose last text is in {}", old.display())),
        );
        text += ".";
        if !self.calls_tools {
            text += &format!("\nBut {CALLS_NO_TOOL}.");
        }
        if !self.overridden.is_empty() {
            let keys = self.overridden.join(", ");
            text += &format!("\nBut a SECONDLOOK_ variable overrides {keys}; unset it.");
        }
        text
    }
}
