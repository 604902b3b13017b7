//! Each speed goal, against what it names, on the same clone and under the same load.

mod actions;
mod git;
pub mod mcp;
mod review;
mod scale;
mod tools;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::product::Product;
use crate::scratch::{Commit, Scratch};
use crate::speed;
use crate::timing::milliseconds;

#[derive(clap::Args)]
pub struct Options {
    /// The root of a git repository with its history
    pub repository: PathBuf,
    /// The commit to review [default: the latest of about 30 files]
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
    /// Only these comparisons
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    only: Vec<Comparison>,
    /// How often to time each tool call; slower things are timed a fifth as often
    #[arg(long, default_value_t = 25, value_name = "N", value_parser = clap::value_parser!(u16).range(5..))]
    runs: u16,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Comparison {
    Review,
    Tools,
    Git,
    Actions,
    Scale,
}

#[derive(Clone, Copy)]
enum Goal {
    Times(f64),
    TimesOrMilliseconds(f64, f64),
    TimesOrMillisecondsMore(f64, f64),
    /// The figure is there to be known.
    None,
}

pub fn run(scratch: &Scratch, product: &Product<'_>, options: &Options) -> Result<()> {
    let commit = match &options.commit {
        Some(revision) => scratch.commit(revision)?,
        None => speed::typical_commits(scratch, 1)?.pop().context("name one with --commit")?,
    };
    let Commit { id, files, .. } = &commit;
    let all = scratch.git(&["ls-tree", "-r", "--name-only", &scratch.tip])?.lines().count();
    println!("{all} files at {:.12}; commit {id:.12} changes {}\n", scratch.tip, files.len());
    println!("| work | secondlook | against | | ratio | goal | |\n|---|---|---|---|---|---|---|");
    let wanted = Comparison::value_variants().iter();
    for comparison in wanted.filter(|it| options.only.is_empty() || options.only.contains(it)) {
        match comparison {
            Comparison::Review => review::run(scratch, product, &commit, options.runs / 5),
            Comparison::Tools => tools::run(scratch, product, &commit, options.runs),
            Comparison::Git => git::run(scratch, product, &commit, options.runs),
            Comparison::Actions => actions::run(scratch, product, &commit),
            Comparison::Scale => scale::run(scratch, product, options.runs / 5),
        }?;
    }
    Ok(())
}

fn report_times(work: &str, against: &str, times: [Duration; 2], goal: Goal) {
    report(work, against, times.map(milliseconds), "ms", goal);
}

fn report(work: &str, against: &str, [ours, theirs]: [f64; 2], unit: &str, goal: Goal) {
    let ratio = ours / theirs;
    let judged =
        |goal: String, is_met| format!("{goal} | {}", if is_met { "met" } else { "missed" });
    let goal = match goal {
        Goal::Times(most) => judged(format!("{most}×"), ratio <= most),
        Goal::TimesOrMilliseconds(most, floor) => {
            judged(format!("{most}× or {floor} ms"), ratio <= most || ours <= floor)
        }
        Goal::TimesOrMillisecondsMore(most, more) => {
            judged(format!("{most}× or +{more} ms"), ratio <= most || ours <= theirs + more)
        }
        Goal::None => " |".to_owned(),
    };
    println!(
        "| {work} | {ours:.1} {unit} | {against} | {theirs:.1} {unit} | {ratio:.2}× | {goal} |"
    );
}
