//! A model that the editor lends, as VS Code does Copilot's.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;

use crate::conversation::{ModelRequest, Reply};
use crate::failure::{self, MOST_ATTEMPTS, excerpt};
use crate::formats::{ApiFormat, EditorMessages, Turn};
use crate::meter::Meter;
use crate::price::Price;
use crate::profile::ModelProfile;
use crate::rejection::is_overflow;
use crate::tokens;
use crate::workarounds::Workarounds;
use base::config::{Config, ModelSettings, Provider};
use base::editor_models::{EditorModel, EditorModels};
use base::job::{Event, Job};

/// A client for one of the editor's models.
pub struct EditorClient {
    models: Arc<dyn EditorModels>,
    model: EditorModel,
    request_timeout: Duration,
}

impl EditorClient {
    /// Finds the model that `settings` name among the editor's, with its sizes and price.
    pub async fn connect(settings: &ModelSettings, config: &Config) -> Result<(Self, Meter)> {
        let models = config.editor_models.clone().context(
            "the provider vscode works only inside VS Code; here, choose another with \
             `secondlook init` or --provider",
        )?;
        let model = choose(&models.list().await?, settings.name.as_deref())?;
        let (provider, limits) = (Provider::Vscode, &config.settings.limits);
        let context = Some(model.max_input_tokens).filter(|tokens| *tokens > 0);
        let meter = Meter {
            profile: ModelProfile::of(provider, &model.family, settings, context)?,
            price: Price::of(provider, &model.family, None, settings, limits)?,
        };
        let request_timeout = Duration::from_secs(limits.model_request_seconds);
        Ok((Self { models, model, request_timeout }, meter))
    }

    /// The model's name, with its vendor.
    pub fn model(&self) -> String {
        self.model.full_name()
    }

    /// The model, and who is billed for it.
    pub fn describe(&self) -> String {
        format!(
            "vscode {}, billed to the {} account in VS Code, whose own terms and limits apply",
            self.model(),
            self.model.vendor
        )
    }

    /// Sends one request and returns the reply.
    pub async fn complete(
        &self,
        job: &Job,
        meter: &Meter,
        request: &ModelRequest<'_>,
    ) -> Result<Reply> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let mut attempt = meter.begin(job, tokens::estimate_request(request)).await?;
            let mut body = EditorMessages.write(&Turn {
                model: &self.model.id,
                profile: &attempt.profile,
                request,
                effort: None,
                workarounds: Workarounds::default(),
            });
            body["vendor"] = self.model.vendor.as_str().into();
            body["model"] = self.model.id.as_str().into();
            body["mayAskConsent"] = (!job.is_automatic()).into();
            let reply = tokio::time::timeout(self.request_timeout, self.models.ask(body)).await;
            let reply = reply.map_err(|_| {
                let (model, seconds) = (self.model(), self.request_timeout.as_secs());
                anyhow!("{model} took over {seconds} s; raise `limits.model_request_seconds`")
            })??;
            attempt.is_abandoned = false;
            if attempt.partial.add_event(&EditorMessages, &reply).is_ok() {
                return Ok(attempt.partial.reply(&EditorMessages, request));
            }
            drop(attempt);
            let error = &reply["error"];
            if error["code"] != "ChatRateLimited" || attempts == MOST_ATTEMPTS {
                return Err(self.explain(error));
            }
            let wait = failure::rate_limit_wait(attempts);
            job.emit(Event::Activity(format!("retrying in {} s: rate limit", wait.as_secs())));
            tokio::time::sleep(wait).await;
        }
    }

    fn explain(&self, error: &Value) -> anyhow::Error {
        let message = excerpt(error["message"].as_str().unwrap_or_default());
        let cause = format!("VS Code's model {} failed: {message}", self.model());
        let remedy = match error["code"].as_str().unwrap_or_default() {
            _ if is_overflow(&message) => return failure::overflow(&cause, None).into(),
            "NoPermissions" => "start a review yourself, and allow it when VS Code asks",
            "NotFound" => "choose another with \"secondlook: Set Up a Model\"",
            "Blocked" | "ChatQuotaExceeded" | "ChatRateLimited" => "check your plan's limits",
            _ => "try again, or choose another model",
        };
        anyhow!("{cause}; {remedy}")
    }
}

/// The model that has this name, id or family. A name that two vendors have is no choice, since
/// they bill different accounts.
fn choose(offered: &[EditorModel], name: Option<&str>) -> Result<EditorModel> {
    if offered.is_empty() {
        bail!("VS Code offers no language model; sign in to Copilot, or add a provider of models");
    }
    let names: Vec<_> = offered.iter().map(EditorModel::full_name).collect();
    let choices = format!("set `model.name` to one of {}", names.join(", "));
    let name = name.with_context(|| format!("no model is named for vscode; {choices}"))?;
    let exact = offered.iter().find(|model| model.full_name().eq_ignore_ascii_case(name));
    let is_named = |model: &&EditorModel| {
        [&model.id, &model.family].iter().any(|own| own.eq_ignore_ascii_case(name))
    };
    let mut named = offered.iter().filter(is_named);
    let only = named.next().filter(|first| named.all(|other| other.vendor == first.vendor));
    let found = exact.or(only).cloned();
    found.with_context(|| format!("`{name}` is not exactly one of VS Code's models; {choices}"))
}
