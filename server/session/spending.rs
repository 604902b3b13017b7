//! What reviews on save have cost today, in every repository and editor of this user.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::base::budget::Usage;
use crate::base::store;

const VERSION: u32 = 1;
const SECONDS_A_DAY: u64 = 24 * 60 * 60;

#[derive(Serialize, Deserialize)]
struct Spending {
    /// Days since 1970, in UTC.
    day: u64,
    usage: Usage,
}

/// A damaged record is an error, since taking it for none would lift the limit.
pub fn today() -> Result<Usage> {
    let spending: Option<Spending> = store::load(&file()?, VERSION)
        .context("today's spending is unknown; delete its record to go on")?;
    Ok(spending.filter(|it| it.day == day()).map(|it| it.usage).unwrap_or_default())
}

pub fn add(usage: Usage) -> Result<()> {
    let _lock = store::lock(&file()?.with_extension("lock"))?;
    store::save(&file()?, VERSION, &Spending { day: day(), usage: today()?.plus(usage) })
}

fn file() -> Result<PathBuf> {
    Ok(store::user_data_dir()?.join("spending.json"))
}

fn day() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() / SECONDS_A_DAY
}
