//! A configured model: one turn at a time, within the budget, retried when that can help.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;

use crate::conversation::{ModelError, ModelRequest, OutputMode, Reply};
use crate::endpoint::Endpoint;
use crate::failure::{self, RequestFailure};
use crate::formats::{self, FinishReason, PartialReply, StreamProgress, Turn, ollama};
use crate::price::Price;
use crate::profile::ModelProfile;
use crate::tokens;
use crate::transport::Transport;
use base::budget::{Reservation, Usage};
use base::config::{Limits, ModelSettings, Provider};
use base::job::{Event, Job};
use base::secrets;

/// A request is sent only if the budget has room for a reply of this length. Asking for room for
/// the longest possible reply would stop a job far short of its budget.
const EXPECTED_OUTPUT_TOKENS: u64 = 2_000;

/// A client for one model at one endpoint, with its size limits and its price.
pub struct Model {
    endpoint: Endpoint,
    profile: ModelProfile,
    price: Price,
    transport: Transport,
    /// The server's error, once it has said that it cannot call tools. Kept, so that each later
    /// agent does not send its whole prompt to hear it again.
    refusal_of_tools: OnceLock<ModelError>,
}

/// One request's reply so far. Dropping it charges the budget, so a cancelled request counts too.
struct Attempt<'a> {
    partial: PartialReply,
    estimated_input: u64,
    /// A request that is given up before any answer has most likely been read, and is billed.
    is_abandoned: bool,
    price: &'a Price,
    reservation: Option<Reservation>,
}

impl Model {
    /// Whether the settings or the environment ask for a model. True of an incomplete set-up too,
    /// so that `connect` gets to say what is missing.
    pub fn is_configured(settings: &ModelSettings) -> bool {
        Endpoint::is_wanted(settings)
    }

    /// Builds the client from the settings. `None` when no model is configured. Only Ollama is
    /// contacted, for the size of its context.
    pub async fn connect(
        settings: &ModelSettings,
        limits: &Limits,
        key_command_folder: &Path,
    ) -> Result<Option<Self>> {
        if !Self::is_configured(settings) {
            return Ok(None);
        }
        let endpoint = Endpoint::resolve(settings, key_command_folder).await?;
        let served_context = match endpoint.provider {
            Provider::Ollama => ollama::longest_context(&endpoint, limits.message_bytes).await,
            _ => None,
        };
        let profile = ModelProfile::of(&endpoint, settings, served_context)?;
        let price = Price::of(&endpoint, settings, limits)?;
        let transport = Transport::new(limits);
        Ok(Some(Self { endpoint, profile, price, transport, refusal_of_tools: OnceLock::new() }))
    }

    /// The model's name, as it is sent to the provider.
    pub fn name(&self) -> &str {
        &self.endpoint.model
    }

    /// The model's name and URL, which a cached result must share with this model. Two servers may
    /// give one name to two models.
    pub fn identity(&self) -> String {
        format!("{} at {}", self.name(), self.endpoint.shown_url())
    }

    /// The provider, model, URL, source of the key, context size and price, in one line with no
    /// credential in it.
    pub fn describe(&self) -> String {
        let Endpoint { provider, model, key, .. } = &self.endpoint;
        let key = key.as_ref().map_or("no key".into(), |key| format!("key from {}", key.source));
        let price = self.price.describe();
        secrets::redact(&format!(
            "{} {model} at {}, {key}, context of {} tokens, {price}",
            provider.name(),
            self.endpoint.shown_url(),
            self.profile.context_tokens
        ))
    }

    /// What to tell the user if this model's requests count at an assumed price.
    pub fn price_warning(&self) -> Option<String> {
        self.price.is_assumed().then(|| {
            format!(
                "{}: {}, unless its replies state their cost; set `model.input_price` and \
                 `model.output_price`",
                self.name(),
                self.price.describe()
            )
        })
    }

    /// The most tokens that a request may hold, leaving room for the reply.
    pub fn input_tokens_limit(&self) -> u64 {
        self.profile.input_tokens()
    }

    /// Sends one request and returns the reply, retrying where that can help. An error may be a
    /// [`ModelError`] or a `StopReason`. Dropping the future cancels it.
    pub async fn complete(&self, job: &Job, request: &ModelRequest<'_>) -> Result<Reply> {
        let Self { endpoint, price, transport, refusal_of_tools, .. } = self;
        if let (OutputMode::Tools(_), Some(refusal)) = (request.offer, refusal_of_tools.get()) {
            return Err(refusal.clone().into());
        }
        let format = formats::of(endpoint.provider);
        let estimated_input = tokens::estimate_request(request);
        let mut attempts = 0;
        loop {
            attempts += 1;
            let (reservation, profile) = self.reserve(job, estimated_input).await?;
            let body = format.write(&Turn { model: &endpoint.model, profile: &profile, request });
            let mut attempt = Attempt {
                partial: PartialReply::default(),
                estimated_input,
                is_abandoned: true,
                price,
                reservation: Some(reservation),
            };
            let outcome = transport.exchange(endpoint, format, &body, &mut attempt.partial).await;
            attempt.is_abandoned = false;
            let failure = match outcome.and_then(|()| self.check(request, &attempt.partial)) {
                Ok(()) => return Ok(attempt.partial.reply(format, request)),
                Err(failure) => failure,
            };
            if failure.is_rate_limit() && attempt.partial.estimated_output_tokens() == 0 {
                attempt.partial = PartialReply::default();
            }
            drop(attempt);
            let Some(delay) = failure.retry_delay(attempts) else {
                let error = failure.into_error(endpoint, attempts);
                if let Some(refusal @ ModelError::ToolsUnsupported(_)) = error.downcast_ref() {
                    refusal_of_tools.get_or_init(|| refusal.clone());
                }
                return Err(error);
            };
            let cause = failure.cause(endpoint);
            let seconds = delay.as_secs_f64();
            job.emit(Event::Activity(format!("retrying in {seconds:.1} s: {cause}")));
            tokio::time::sleep(delay).await;
        }
    }

    /// Holds room in the budget for one request, and limits the reply to what that room pays for.
    async fn reserve(&self, job: &Job, input_tokens: u64) -> Result<(Reservation, ModelProfile)> {
        let longest = self.profile.output_tokens;
        let expected = EXPECTED_OUTPUT_TOKENS.min(longest);
        let estimate = |output_tokens| {
            self.price.estimate(Usage { input_tokens, output_tokens, ..Usage::default() })
        };
        let reservation = job.budget().reserve(estimate(expected), estimate(longest)).await?;
        #[expect(
            clippy::cast_possible_truncation,
            clippy::cast_sign_loss,
            reason = "a share of a u64"
        )]
        let further = ((longest - expected) as f64 * reservation.share()) as u64;
        Ok((reservation, self.profile.with_output_limit(expected + further)))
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
                self.name()
            )),
        };
        Err(RequestFailure::Unusable(error))
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let mut usage = Usage { requests: 1, ..self.partial.usage };
        if self.partial.progress != StreamProgress::Nothing || self.is_abandoned {
            if self.partial.prompt_tokens() == 0 {
                usage.input_tokens = self.estimated_input;
            }
            // The count from the start of a stream that never ended says nothing about its length.
            if usage.output_tokens == 0 || self.partial.progress == StreamProgress::Begun {
                usage.output_tokens =
                    usage.output_tokens.max(self.partial.estimated_output_tokens());
            }
        }
        if let Some(reservation) = self.reservation.take() {
            reservation.charge(self.price.with_cost(usage, self.partial.stated_usd));
        }
    }
}
