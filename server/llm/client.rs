//! A configured model, whoever serves it: one turn at a time, within the budget.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::api::ApiClient;
use crate::conversation::{ModelRequest, Reply};
use crate::editor::EditorClient;
use crate::endpoint::Endpoint;
use crate::installed::InstalledAgent;
use crate::meter::Meter;
use crate::thoughts::without_thoughts;
use base::budget::Usage;
use base::config::{Config, ModelSettings, Provider};
use base::job::Job;
use base::secrets;

/// A client for one model, with its size limits and its price.
pub struct Model {
    name: String,
    language: Option<String>,
    meter: Meter,
    route: Route,
}

/// How a model is reached.
enum Route {
    Api(Box<ApiClient>),
    Installed(Box<InstalledAgent>),
    Editor(EditorClient),
}

impl Model {
    /// Whether the settings or the environment ask for a model. True of an incomplete set-up too,
    /// so that `connect` gets to say what is missing.
    pub fn is_configured(settings: &ModelSettings) -> bool {
        Endpoint::is_wanted(settings)
    }

    /// Builds the client for the model of `settings`, which is one of `config`'s. `None` when no
    /// model is configured. Nothing is sent to a model, and of servers only Ollama is contacted,
    /// for the size of its context.
    pub async fn connect(
        settings: &ModelSettings,
        config: &Config,
        key_command_folder: &Path,
    ) -> Result<Option<Self>> {
        if !Self::is_configured(settings) {
            return Ok(None);
        }
        let limits = &config.settings.limits;
        let program = settings.provider.filter(|provider| provider.is_program());
        program.map(|provider| check_no_endpoint(provider, settings)).transpose()?;
        let (name, meter, route) = match program {
            None => {
                let (client, meter) =
                    ApiClient::connect(settings, &config.settings, key_command_folder).await?;
                (client.model().to_owned(), meter, Route::Api(Box::new(client)))
            }
            Some(Provider::Vscode) => {
                let (client, meter) = EditorClient::connect(settings, config).await?;
                (client.model(), meter, Route::Editor(client))
            }
            Some(provider) => {
                let (agent, meter) = InstalledAgent::connect(provider, settings, limits).await?;
                (agent.model(), meter, Route::Installed(Box::new(agent)))
            }
        };
        let language = config.settings.review.language.as_deref().map(base::text::one_line);
        Ok(Some(Self { name, language: language.filter(|name| !name.is_empty()), meter, route }))
    }

    /// The model's name at its provider, or the provider's if that picks the model.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The language in which it is to write for people, if the settings name one.
    pub fn language(&self) -> Option<&str> {
        self.language.as_deref()
    }

    /// `usage` with what it would cost, where that is known.
    pub fn estimate(&self, usage: Usage) -> Usage {
        self.meter.price.estimate(usage)
    }

    /// What a cached result must share with this model. Two servers may give one name to two models.
    pub fn identity(&self) -> String {
        let (place, effort) = match &self.route {
            Route::Api(client) => (client.shown_url(), client.effort),
            Route::Installed(agent) => (agent.provider().name().to_owned(), agent.effort()),
            Route::Editor(_) => (Provider::Vscode.name().to_owned(), None),
        };
        let effort = effort.map(|effort| format!(", effort {}", effort.name()));
        let language = self.language().map(|language| format!(", in {language}"));
        let options: String = effort.into_iter().chain(language).collect();
        format!("{} at {place}{options}", self.name)
    }

    /// The provider and model, who is billed, the context's size and the price, in one line with no
    /// credential in it.
    pub fn describe(&self) -> String {
        let route = match &self.route {
            Route::Api(client) => client.describe(),
            Route::Installed(agent) => agent.describe(),
            Route::Editor(client) => client.describe(),
        };
        let (context, price) = (self.meter.profile.context_tokens, self.meter.price.describe());
        secrets::redact(&format!("{route}, context of {context} tokens, {price}"))
    }

    /// What to tell the user if this model's requests count at an assumed price.
    pub fn price_warning(&self) -> Option<String> {
        self.meter.price.is_assumed().then(|| {
            format!(
                "{}: {}, unless its replies state their cost; set `model.input_price` and \
                 `model.output_price`",
                self.name,
                self.meter.price.describe()
            )
        })
    }

    /// The most tokens that a request may hold, leaving room for the reply.
    pub fn input_tokens_limit(&self) -> u64 {
        self.meter.profile.input_tokens()
    }

    /// Whether it is a coding agent's program, for which a reply with no tool call is the end.
    pub fn is_installed_agent(&self) -> bool {
        matches!(self.route, Route::Installed(_))
    }

    /// Sends one request and returns the reply, retrying where that can help. An error may be a
    /// [`crate::ModelError`] or a `StopReason`. Dropping the future cancels it.
    pub async fn complete(&self, job: &Job, request: &ModelRequest<'_>) -> Result<Reply> {
        job.log().models.insert(self.name.clone());
        let reply = match &self.route {
            Route::Api(client) => Box::pin(client.complete(job, &self.meter, request)).await,
            Route::Installed(agent) => Box::pin(agent.complete(job, &self.meter, request)).await,
            Route::Editor(client) => Box::pin(client.complete(job, &self.meter, request)).await,
        }?;
        Ok(Reply { text: without_thoughts(&reply.text).to_owned(), ..reply })
    }
}

/// Ignoring these would send the code somewhere else than the user believes.
fn check_no_endpoint(provider: Provider, settings: &ModelSettings) -> Result<()> {
    for (name, is_set) in [
        ("base_url", settings.base_url.is_some()),
        ("api_key_command", settings.api_key_command.is_some()),
        ("api_key_variable", settings.api_key_variable.is_some()),
        ("api_key_header", settings.api_key_header.is_some()),
        ("headers", !settings.headers.is_empty()),
    ] {
        let provider = provider.name();
        ensure!(!is_set, "{provider} reaches its model by its own settings; remove `model.{name}`");
    }
    Ok(())
}
