//! What reviews on save have cost today, in every repository and editor of this user.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use base::budget::{Budget, Usage};
use base::config::Limits;
use base::store;

const VERSION: u32 = 1;
const SECONDS_A_DAY: u64 = 24 * 60 * 60;

/// The stored total of one day.
#[derive(Serialize, Deserialize)]
struct Spending {
    /// Days since 1970, in UTC.
    day: u64,
    usage: Usage,
    /// [`Usage::waived_usd`], which `usage` does not store.
    #[serde(default)]
    waived_usd: f64,
}

/// The budget, under what is left of today's allowance. A record that cannot be read or written is
/// an error, since going on without it would lift the limit.
pub fn within_today(budget: &Budget, limits: &Limits) -> Result<Budget> {
    let spent = add(Usage::default())?;
    let record = |usage| _ = add(usage).inspect_err(|error| tracing::warn!("{error:#}"));
    Ok(budget.resumed(limits.daily_budget_limit(), spent, record))
}

/// Adds `usage` to the record, and returns today's total.
fn add(usage: Usage) -> Result<Usage> {
    let _lock = store::lock(&file()?.with_extension("lock"))?;
    let earlier: Option<Spending> = store::load(&file()?, VERSION)
        .context("today's spending is unknown; delete its record to go on")?;
    let usage = match earlier.filter(|earlier| earlier.day == day()) {
        Some(earlier) => Usage { waived_usd: earlier.waived_usd, ..earlier.usage }.plus(usage),
        None => usage,
    };
    store::save(&file()?, VERSION, &Spending { day: day(), usage, waived_usd: usage.waived_usd })?;
    Ok(usage)
}

fn file() -> Result<PathBuf> {
    Ok(store::user_data_dir()?.join("spending.json"))
}

fn day() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() / SECONDS_A_DAY
}
