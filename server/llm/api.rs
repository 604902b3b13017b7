//! A model behind an HTTP API: each request is retried when that can help.

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::RwLock;

use crate::conversation::{ModelError, ModelRequest, OutputMode, Reply};
use crate::endpoint::Endpoint;
use crate::failure::{self, RequestFailure};
use crate::formats::{self, FinishReason, PartialReply, Turn, ollama};
use crate::meter::Meter;
use crate::price::Price;
use crate::profile::ModelProfile;
use crate::tokens;
use crate::transport::Transport;
use crate::workarounds::{Workaround, Workarounds};
use base::config::{ModelSettings, Provider, ReasoningEffort, Settings};
use base::job::{Event, Job};

/// A client for one model at one endpoint.
pub struct ApiClient {
    /// The effort that the user asks of the model.
    pub effort: Option<ReasoningEffort>,
    endpoint: Endpoint,
    transport: Transport,
    /// What the server's errors have shown that it needs.
    workarounds: Mutex<Workarounds>,
    /// Shared by the running requests, or held by one if the server has room for no more.
    turns: RwLock<()>,
    has_replied: AtomicBool,
    /// The server's error, once it has said that it cannot call tools. Kept, so that each later
    /// agent does not send its whole prompt to hear it again.
    refusal_of_tools: OnceLock<ModelError>,
}

impl ApiClient {
    /// Builds the client for the model of `model`, with its sizes and price.
    pub async fn connect(
        model: &ModelSettings,
        Settings { limits, network, .. }: &Settings,
        key_command_folder: &Path,
    ) -> Result<(Self, Meter)> {
        let endpoint =
            Endpoint::resolve(model, network.ca_file.as_deref(), key_command_folder).await?;
        let (provider, name) = (endpoint.provider, endpoint.model.as_str());
        let served_context = match provider {
            Provider::Ollama => ollama::longest_context(&endpoint, limits.message_bytes).await,
            _ => None,
        };
        let meter = Meter {
            profile: ModelProfile::of(provider, name, model, served_context)?,
            price: Price::of(provider, name, Some(&endpoint.url()), model, limits)?,
        };
        let client = Self {
            effort: model.reasoning_effort,
            workarounds: Mutex::new(Workarounds::known_for(name)),
            endpoint,
            transport: Transport::new(limits),
            turns: RwLock::default(),
            has_replied: AtomicBool::default(),
            refusal_of_tools: OnceLock::new(),
        };
        Ok((client, meter))
    }

    /// The model's name, as it is sent to the provider.
    pub fn model(&self) -> &str {
        &self.endpoint.model
    }

    /// The URL that the settings give, without the parts that may hold a credential.
    pub fn shown_url(&self) -> String {
        base::http::shown(&self.endpoint.url())
    }

    /// The provider, model, URL and source of the key.
    pub fn describe(&self) -> String {
        let Endpoint { provider, model, key, .. } = &self.endpoint;
        let key = key.as_ref().map_or("no key".into(), |key| format!("key from {}", key.source));
        format!("{} {model} at {}, {key}", provider.name(), self.shown_url())
    }

    /// Sends one request and returns the reply.
    pub async fn complete(
        &self,
        job: &Job,
        meter: &Meter,
        request: &ModelRequest<'_>,
    ) -> Result<Reply> {
        if let (OutputMode::Tools(_), Some(refusal)) = (request.offer, self.refusal_of_tools.get())
        {
            return Err(refusal.clone().into());
        }
        let (mut attempts, mut has_renewed_key) = (0, false);
        loop {
            let sent_key = self.endpoint.key.as_ref().map(|key| (key, key.secret()));
            let (outcome, used) = self.attempt(job, meter, request).await?;
            let failure = match outcome {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            if self.learn_from(&failure, used) {
                continue;
            }
            if let Some((key, refused)) = sent_key.filter(|_| failure.is_key_refused())
                && !std::mem::replace(&mut has_renewed_key, true)
                && key.renew(&refused).await?
            {
                continue;
            }
            attempts += 1;
            let endpoint = self.endpoint.with(used);
            let Some(delay) = failure.retry_delay(attempts) else {
                let error = failure.into_error(&endpoint, attempts);
                if let Some(refusal @ ModelError::ToolsUnsupported(_)) = error.downcast_ref() {
                    self.refusal_of_tools.get_or_init(|| refusal.clone());
                }
                return Err(error);
            };
            let (cause, seconds) = (failure.cause(&endpoint), delay.as_secs_f64());
            job.emit(Event::Activity(format!("retrying in {seconds:.1} s: {cause}")));
            tokio::time::sleep(delay).await;
        }
    }

    /// Makes one attempt and charges for it. Returns its outcome, and the workarounds that it used.
    async fn attempt(
        &self,
        job: &Job,
        meter: &Meter,
        request: &ModelRequest<'_>,
    ) -> Result<(Result<Reply, RequestFailure>, Workarounds)> {
        let workarounds = *self.workarounds.lock();
        let _turn = if workarounds.has(Workaround::OneAtATime) {
            (None, Some(self.turns.write().await))
        } else {
            (Some(self.turns.read().await), None)
        };
        let mut attempt = meter.begin(job, tokens::estimate_request(request)).await?;
        let endpoint = self.endpoint.with(workarounds);
        let format = formats::of(endpoint.provider);
        let (model, profile) = (endpoint.model.as_str(), &attempt.profile);
        let body =
            format.write(&Turn { model, profile, request, effort: self.effort, workarounds });
        let outcome = self.transport.exchange(&endpoint, format, &body, &mut attempt.partial).await;
        attempt.is_abandoned = false;
        self.has_replied.fetch_or(outcome.is_ok(), Ordering::Relaxed);
        let outcome = outcome.and_then(|()| self.check(request, &attempt.partial));
        if outcome.as_ref().is_err_and(RequestFailure::is_rate_limit)
            && attempt.partial.estimated_output_tokens() == 0
        {
            attempt.partial = PartialReply::default();
        }
        Ok((outcome.map(|()| attempt.partial.reply(format, request)), workarounds))
    }

    /// Takes up the workaround that a failure calls for. False if there is none that is untried.
    fn learn_from(&self, failure: &RequestFailure, used: Workarounds) -> bool {
        let RequestFailure::Rejected(rejection) = failure else { return false };
        let helps = |workaround: &Workaround| match workaround {
            _ if used.has(*workaround) => false,
            // The turns of a conversation are kept in the format that they came in.
            Workaround::ChatCompletions => {
                self.workarounds.lock().has(*workaround)
                    || !self.has_replied.load(Ordering::Relaxed)
            }
            Workaround::NoDefaultEffort => self.effort.is_none(),
            _ => true,
        };
        let found = Workaround::called_for(rejection, &self.endpoint.with(used)).find(helps);
        found.inspect(|workaround| self.workarounds.lock().add(*workaround)).is_some()
    }

    /// Rejects a reply that arrived whole but is worthless: refused, cut off, or made from a
    /// truncated prompt.
    fn check(
        &self,
        request: &ModelRequest<'_>,
        partial: &PartialReply,
    ) -> Result<(), RequestFailure> {
        let error = match (ollama::truncation(request, partial), &partial.finish_reason) {
            (Some(overflow), _) => overflow,
            (None, FinishReason::Natural) => return Ok(()),
            (None, FinishReason::Refused(reason)) => failure::refusal(&failure::excerpt(reason)),
            (None, FinishReason::ContextFull) => {
                failure::overflow("the reply ran out of room", None)
            }
            (None, FinishReason::CutOff) => ModelError::CutOff(format!(
                "the reply of {} was cut off at its length limit; raise \
                 `model.max_output_tokens`, or use a larger context",
                self.model()
            )),
        };
        Err(RequestFailure::Unusable(error))
    }
}
