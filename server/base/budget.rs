//! Spending on model requests, bounded at every level of a job.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use crate::job::StopReason;

/// The name of the limit on a day's spending, the one limit that no flag sets.
pub const DAILY: &str = "daily";

/// What a job may still spend, as a chain of accounts, outermost first. Whatever is spent is
/// charged to all of them.
#[derive(Clone)]
pub struct Budget {
    accounts: Vec<Arc<Mutex<BudgetAccount>>>,
    released: Arc<Notify>,
}

/// The most that one account of a [`Budget`] may spend, in dollars and in tokens.
#[derive(Clone, Copy, Debug)]
pub struct BudgetLimit {
    /// The stem of the two settings behind this limit, such as `review` in `review_usd`.
    pub name: &'static str,
    /// The most that may be spent, in USD.
    pub usd: f64,
    /// Whether `usd` is the default, which leaves out [`Usage::waived_usd`].
    pub is_default: bool,
    /// The most tokens that may be used.
    pub tokens: u64,
}

/// What some model requests used, in tokens and in dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// The number of requests, failed ones included.
    pub requests: u64,
    /// Prompt tokens, without those read from or written to the provider's cache.
    pub input_tokens: u64,
    /// Tokens that the model wrote.
    pub output_tokens: u64,
    /// Prompt tokens read from the provider's cache.
    pub cache_read_tokens: u64,
    /// Prompt tokens written to the provider's cache.
    pub cache_write_tokens: u64,
    /// The cost in USD. `None` when no price is known.
    pub estimated_cost_usd: Option<f64>,
    /// The part of that cost which is only assumed of a local server. Default limits ignore it.
    #[serde(skip)]
    pub waived_usd: f64,
}

/// One level of a [`Budget`]: its limit, what is spent, and what running requests have reserved.
struct BudgetAccount {
    limit: BudgetLimit,
    spent: Usage,
    record: fn(Usage),
    reserved: Vec<Usage>,
}

/// Room held for one request. Dropping it gives the room back.
pub struct Reservation {
    budget: Budget,
    estimate: Usage,
    share: f64,
}

impl Budget {
    /// A budget that counts spending and never refuses it.
    pub fn unlimited() -> Self {
        let root = Self { accounts: Vec::new(), released: Arc::default() };
        root.counted()
    }

    /// This budget with a further account inside it, which only counts.
    pub fn counted(&self) -> Self {
        self.nested(BudgetLimit {
            name: "job",
            usd: f64::INFINITY,
            is_default: true,
            tokens: u64::MAX,
        })
    }

    /// This budget with a further, empty account inside it.
    pub fn nested(&self, limit: BudgetLimit) -> Self {
        self.resumed(limit, Usage::default(), |_| ())
    }

    /// A nested account that outlasts the job: some is `spent` already, and each charge goes to
    /// `record` at once, in case the process is ended.
    pub fn resumed(&self, limit: BudgetLimit, spent: Usage, record: fn(Usage)) -> Self {
        let account = BudgetAccount { limit, spent, record, reserved: Vec::new() };
        let mut nested = self.clone();
        nested.accounts.push(Arc::new(Mutex::new(account)));
        nested
    }

    /// What has been charged to the innermost account.
    pub fn spent(&self) -> Usage {
        self.accounts.last().map(|account| account.lock().spent).unwrap_or_default()
    }

    /// Charges what a request used, whether or not room was held for it.
    pub fn charge(&self, actual: Usage) {
        for account in &self.accounts {
            let mut account = account.lock();
            account.spent = account.spent.plus(actual);
            (account.record)(actual);
        }
    }

    /// Holds room for a request that needs `least`, and for as much as is left of the further cost
    /// of `most`. Waits while other requests hold the room, since they usually spend less than they
    /// reserve.
    pub async fn reserve(&self, least: Usage, most: Usage) -> Result<Reservation, StopReason> {
        loop {
            let released = self.released.notified();
            if let Some(reservation) = self.try_reserve(least, most)? {
                return Ok(reservation);
            }
            released.await;
        }
    }

    fn try_reserve(&self, least: Usage, most: Usage) -> Result<Option<Reservation>, StopReason> {
        let mut accounts: Vec<_> = self.accounts.iter().map(|account| account.lock()).collect();
        let mut share = 1.0_f64;
        for account in &accounts {
            let limit = account.limit;
            let total = account.spent.plus(least);
            limit.admit(total)?;
            let further = limit.charge(most) - limit.charge(least);
            if further > 0.0 {
                share = share.min((limit.usd - limit.charge(total)) / further);
            }
        }
        let between = |low: f64, high: f64| low + (high - low) * share;
        let costs = least.estimated_cost_usd.zip(most.estimated_cost_usd);
        let estimate = Usage {
            estimated_cost_usd: costs.map(|(low, high)| between(low, high)),
            waived_usd: between(least.waived_usd, most.waived_usd),
            ..least
        };
        let is_free = accounts.iter().all(|account| {
            let held = account.reserved.iter().copied().fold(account.spent, Usage::plus);
            // Alone, it fits by construction, though rounding may say otherwise.
            account.reserved.is_empty() || account.limit.admit(held.plus(estimate)).is_ok()
        });
        if !is_free {
            return Ok(None);
        }
        for account in &mut accounts {
            account.reserved.push(estimate);
        }
        Ok(Some(Reservation { budget: self.clone(), estimate, share }))
    }
}

impl Reservation {
    /// How much of the way from the least cost to the most it has room for, from 0 to 1.
    pub fn share(&self) -> f64 {
        self.share
    }

    /// Charges what the request really used, and gives the room back.
    pub fn charge(self, actual: Usage) {
        self.budget.charge(actual);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        for account in &self.budget.accounts {
            let reserved = &mut account.lock().reserved;
            if let Some(index) = reserved.iter().position(|held| *held == self.estimate) {
                reserved.swap_remove(index);
            }
        }
        self.budget.released.notify_waiters();
    }
}

impl BudgetLimit {
    /// What this usage costs against the dollar limit.
    fn charge(&self, usage: Usage) -> f64 {
        let waived = if self.is_default { usage.waived_usd } else { 0.0 };
        usage.estimated_cost_usd.unwrap_or_default() - waived
    }

    /// Fails if `total` is over the limit, in dollars or in tokens.
    fn admit(&self, total: Usage) -> Result<(), StopReason> {
        let Self { name, usd, tokens, .. } = *self;
        let (limit, remedy) = if self.charge(total) > usd {
            let flag = if name == DAILY { "" } else { "--budget or " };
            (format!("${usd}"), format!("{flag}`limits.{name}_usd`"))
        } else if total.tokens() > tokens {
            (format!("{tokens} tokens"), format!("`limits.{name}_tokens`"))
        } else {
            return Ok(());
        };
        let message = format!(
            "the next model request would pass the {name} budget of {limit}; raise {remedy}"
        );
        Err(StopReason::BudgetExceeded { account: name, message })
    }
}

impl Usage {
    /// All tokens together: input, output and cached.
    pub fn tokens(&self) -> u64 {
        [self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_write_tokens]
            .into_iter()
            .fold(0, u64::saturating_add)
    }

    /// The sum of two usages. Its cost is `None` only if both costs are.
    pub fn plus(self, other: Self) -> Self {
        let costs = [self.estimated_cost_usd, other.estimated_cost_usd];
        Self {
            requests: self.requests + other.requests,
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cache_read_tokens: self.cache_read_tokens.saturating_add(other.cache_read_tokens),
            cache_write_tokens: self.cache_write_tokens.saturating_add(other.cache_write_tokens),
            estimated_cost_usd: costs.into_iter().flatten().reduce(|a, b| a + b),
            waived_usd: self.waived_usd + other.waived_usd,
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn costing(usd: f64) -> Usage {
        Usage { estimated_cost_usd: Some(usd), ..Usage::default() }
    }

    fn allowing(usd: f64) -> BudgetLimit {
        BudgetLimit { name: "review", usd, is_default: true, tokens: 100 }
    }

    #[tokio::test]
    async fn a_second_agent_waits_for_room_and_stops_when_none_is_left() {
        let review = Budget::unlimited().nested(allowing(1.0));
        let (first, second) = (review.nested(allowing(5.0)), review.nested(allowing(5.0)));
        let held = first.reserve(costing(0.75), costing(0.75)).await.unwrap();
        let mut waiting = Box::pin(second.reserve(costing(0.5), costing(0.5)));
        assert!((&mut waiting).now_or_never().is_none());
        held.charge(costing(0.25));
        waiting.await.unwrap().charge(costing(0.5));
        assert_eq!(review.spent().estimated_cost_usd, Some(0.75));
        assert!(matches!(
            first.reserve(costing(0.5), costing(0.5)).await,
            Err(StopReason::BudgetExceeded { .. })
        ));
    }

    #[tokio::test]
    async fn tokens_bound_a_model_with_no_price() {
        let budget = Budget::unlimited().nested(allowing(1.0));
        let usage = Usage { input_tokens: 101, ..Usage::default() };
        let refusal = budget.reserve(usage, usage).await;
        assert!(refusal.err().unwrap().to_string().contains("limits.review_tokens"));
    }
}
