//! The commands that list, test and set up a model, and that open the settings.

use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tower_lsp::lsp_types::MessageType;

use super::commands::OPEN_SETTINGS;
use super::editor::Editor;
use super::publisher::{self, RefreshReason};
use super::{explanations, messages, questions};
use base::config::{self, Config, ModelSettings, Provider};
use base::job::{Event, Frontend, Job};
use base::outcome::describe;
use base::store;
use engine::session::{self, MODEL_SET_UP};
use engine::set_up::{self, CALLS_NO_TOOL, SavedModel};

/// The argument of `secondlook.setUp`.
#[derive(Deserialize)]
pub struct SetUpParams {
    /// The `[model]` table to test and save. Without it, the user is asked.
    pub model: Option<ModelSettings>,
}

/// The argument of `secondlook.testModel`.
#[derive(Deserialize)]
pub struct TestParams {
    /// Whether to answer only when the test is over.
    #[serde(default)]
    pub wait: bool,
}

/// The front end of a test request, which is short and asks nothing.
struct Silent;

/// What this machine and the editor offer, as the result of `secondlook.findModels`.
pub async fn find(editor: &Editor) -> Result<Value> {
    let choices = llm::discover(&user_config(editor)?).await.into_iter().map(|choice| {
        let needs_name = set_up::needs_name(&choice.settings);
        json!({"label": choice.label, "model": choice.settings, "needsName": needs_name})
    });
    Ok(choices.collect())
}

/// Sends a test request to the model that the user's own settings name, and says how it went.
pub async fn test(editor: &Editor) {
    report(editor, try_model(editor).await.context("the model does not work")).await;
}

/// Shows the outcome of a test. A failure comes with the button that sets the model up again.
async fn report(editor: &Editor, outcome: Result<String>) {
    match outcome {
        Ok(message) => editor.show_message(MessageType::INFO, &message).await,
        Err(error) => {
            let buttons = vec![messages::set_up_button()];
            editor.offer(MessageType::ERROR, &describe(&error), buttons).await;
        }
    }
}

async fn try_model(editor: &Editor) -> Result<String> {
    let config = user_config(editor)?;
    let model = session::connect(&config, None).await?;
    let model = model.with_context(|| format!("there is no model; {MODEL_SET_UP}"))?;
    Ok(if set_up::test(&job(), &model, &config.settings.limits).await? {
        format!("it works: {}", model.describe())
    } else {
        CALLS_NO_TOOL.to_owned()
    })
}

/// Lets the user pick among what is there, then tests and saves that.
pub async fn ask_and_save(editor: &Editor) -> Result<()> {
    let mut choices = llm::discover(&user_config(editor)?).await;
    choices.retain(|choice| choice.settings.provider != Some(Provider::Vscode));
    let labels: Vec<_> = choices.iter().map(|choice| choice.label.as_str()).collect();
    let picked = match labels[..] {
        [] => None,
        _ => questions::pick(editor, "Which model should review your code?", &labels).await,
    };
    let mut choice = match picked.map(|index| choices.get(index)) {
        Some(Some(choice)) => choice.settings.clone(),
        Some(None) => return Ok(()),
        None => return explain_set_up(editor).await,
    };
    if set_up::needs_name(&choice) {
        match questions::text(editor, "What is the model's name?").await.map(|mut it| it.pop()) {
            Some(None) => return Ok(()),
            Some(name) => choice.name = name,
            None => return explain_set_up(editor).await,
        }
    }
    report(editor, save(editor, &choice).await.map(|saved| saved.summary())).await;
    Ok(())
}

/// Tests a choice and saves it in the user's settings file.
pub async fn save(editor: &Editor, choice: &ModelSettings) -> Result<SavedModel> {
    let saved = set_up::save(&job(), choice).await?;
    publisher::refresh(editor, vec![RefreshReason::Everything]).await;
    Ok(saved)
}

/// Opens the user's settings file, which it creates if there is none.
pub async fn open_settings(editor: &Editor) -> Result<()> {
    let file = config::user_file()?;
    if file.symlink_metadata().is_err() {
        store::replace(&file, b"")?;
    }
    if !explanations::open(editor, file.clone()).await {
        editor
            .show_message(MessageType::INFO, &format!("your settings are in {}", file.display()))
            .await;
    }
    Ok(())
}

async fn explain_set_up(editor: &Editor) -> Result<()> {
    let file = config::user_file()?;
    if editor.capabilities().shows_buttons {
        let open = messages::button("Open the Settings", OPEN_SETTINGS, json!({}));
        editor
            .offer(MessageType::INFO, "no model was found; name one in your settings", vec![open])
            .await;
        return Ok(());
    }
    let advice = format!("to use a model, {MODEL_SET_UP}. Your settings are in {}", file.display());
    editor.show_message(MessageType::INFO, &advice).await;
    Ok(())
}

fn user_config(editor: &Editor) -> Result<Config> {
    Config::for_user(&editor.roots.overrides())
}

fn job() -> Job {
    Job::new(Arc::new(Silent), CancellationToken::new())
}

#[async_trait]
impl Frontend for Silent {
    fn emit(&self, _event: Event) {}

    async fn confirm(&self, _question: &str) -> bool {
        false
    }
}
