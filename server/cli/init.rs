//! `secondlook init`: finds a model that the user has, tests it and saves the choice.

use anyhow::{Context, Result, bail};
use clap::Args;
use serde_json::json;

use super::arguments::OutputFormat;
use super::terminal::{Terminal, has_person, print, print_error, print_json, safe};
use base::config::{Config, ModelSettings, Overrides, Provider};
use base::job::Job;
use base::outcome::Outcome;
use engine::set_up::{self, SavedModel};

const FLAGS: &str = "pass --provider, with --model and --base-url if it needs them";

/// The arguments of `init`.
#[derive(Args)]
pub struct InitArguments {
    /// Ask nothing, and use claude-code, codex, anthropic, anthropic-vertex, openai, ollama or openai-compatible
    #[arg(long, value_name = "NAME", value_parser = |name: &str| Provider::try_from(name.to_owned()))]
    provider: Option<Provider>,
    /// The model's name at the provider
    #[arg(long, value_name = "NAME", requires = "provider")]
    model: Option<String>,
    /// The endpoint, where it is not the provider's usual one
    #[arg(long, value_name = "URL", requires = "provider")]
    base_url: Option<String>,
    /// A shell command that prints the API key
    #[arg(long, value_name = "LINE", requires = "provider")]
    api_key_command: Option<String>,
    /// The environment variable that holds the API key
    #[arg(long, value_name = "NAME", requires = "provider", conflicts_with = "api_key_command")]
    api_key_variable: Option<String>,
    /// The header that carries the key, where it is not the provider's usual one
    #[arg(long, value_name = "NAME", requires = "provider")]
    api_key_header: Option<String>,
    /// How to print the result
    #[arg(long, value_name = "FORMAT", value_enum, default_value = "text", ignore_case = true)]
    output: OutputFormat,
}

/// Sets up the model that the flags name or the user picks.
pub async fn run(arguments: InitArguments) -> Outcome {
    let terminal = Terminal::new(false);
    let (job, output) = (terminal.job(), arguments.output);
    let saved = job.cancellable(choose_and_save(&terminal, &job, arguments)).await;
    terminal.finish();
    let outcome = saved.as_ref().map_or_else(Outcome::of_error, |_| Outcome::Completed);
    let text = saved.as_ref().map(SavedModel::summary).unwrap_or_default();
    match (output, &saved) {
        (OutputFormat::Text, Ok(_)) => {
            print(&format!(
                "{}\nNext: change some code and run `secondlook review`.\n",
                safe(&text)
            ));
        }
        (OutputFormat::Text, Err(error)) => print_error(error),
        (OutputFormat::Json, _) => {
            let own =
                json!({"settings_file": saved.as_ref().ok().map(|it| it.file.to_string_lossy())});
            print_json(&outcome.document(saved.as_ref().err(), &text, job.budget().spent(), own));
        }
    }
    outcome
}

async fn choose_and_save(
    terminal: &Terminal,
    job: &Job,
    arguments: InitArguments,
) -> Result<SavedModel> {
    let choice = match arguments.provider {
        None => pick(terminal).await?,
        provider => ModelSettings {
            provider,
            name: arguments.model,
            base_url: arguments.base_url,
            api_key_command: arguments.api_key_command,
            api_key_variable: arguments.api_key_variable,
            api_key_header: arguments.api_key_header,
            ..ModelSettings::default()
        },
    };
    set_up::save(job, &choice).await
}

async fn pick(terminal: &Terminal) -> Result<ModelSettings> {
    let choices = llm::discover(&Config::for_user(&Overrides::default())?).await;
    let labels: Vec<_> = choices.iter().map(|choice| choice.label.clone()).collect();
    if choices.is_empty() {
        bail!(
            "found no API key, no `claude` or `codex` on PATH, and no Ollama with a model; set \
             ANTHROPIC_API_KEY or OPENAI_API_KEY, or {FLAGS}"
        );
    }
    if !has_person() {
        bail!("there is no terminal to ask in, so {FLAGS}. Found:\n  {}", labels.join("\n  "));
    }
    let index = terminal.pick("Which model should review your code?", &labels).await;
    let mut choice = choices[index.context("no number from the list was given")?].settings.clone();
    if set_up::needs_name(&choice) {
        let name = terminal.ask("The model's name: ").await;
        anyhow::ensure!(!name.is_empty(), "no name was given, so nothing was saved");
        choice.name = Some(name);
    }
    Ok(choice)
}
