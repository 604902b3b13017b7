//! Holds a model's requests to the job's budget.

use anyhow::Result;

use crate::formats::{PartialReply, StreamProgress};
use crate::price::Price;
use crate::profile::ModelProfile;
use base::budget::{Reservation, Usage};
use base::job::Job;

/// A request is sent only if the budget has room for a reply of this length. Asking for room for
/// the longest possible reply would stop a job far short of its budget.
pub const EXPECTED_OUTPUT_TOKENS: u64 = 2_000;

/// A model's sizes and price.
pub struct Meter {
    /// How much it can read and write.
    pub profile: ModelProfile,
    /// What that costs.
    pub price: Price,
}

/// One request's reply so far. Dropping it charges the budget, so a cancelled request counts too.
pub struct Attempt<'a> {
    /// What has arrived.
    pub partial: PartialReply,
    /// The model's sizes, with the reply held to what the budget pays for.
    pub profile: ModelProfile,
    /// A request that is given up before any answer has most likely been read, and is billed.
    pub is_abandoned: bool,
    estimated_input: u64,
    price: &'a Price,
    reservation: Option<Reservation>,
}

impl Meter {
    /// Holds room in the budget for one request.
    pub async fn begin(&self, job: &Job, input_tokens: u64) -> Result<Attempt<'_>> {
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
        Ok(Attempt {
            partial: PartialReply::default(),
            profile: self.profile.with_output_limit(expected + further),
            is_abandoned: true,
            estimated_input: input_tokens,
            price: &self.price,
            reservation: Some(reservation),
        })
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
