//! `secondlook upgrade`.

use clap::Args;

use super::Invocation;
use crate::base::outcome::Outcome;

#[derive(Args)]
pub struct UpgradeArguments {}

pub async fn run(_invocation: &Invocation, _arguments: &UpgradeArguments) -> Outcome {
    Outcome::Error
}
