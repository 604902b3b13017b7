//! Recall: the share of real breaks that the cross-file checks catch.
//!
//! A case is a real commit that changes a definition and its users, with one user's file left at
//! its old content; `oracle` has the rules. The case is caught when a cross-file check reports
//! anything in that file. A commit gives one case at most, so that a mass rename counts once. A
//! case whose review fails counts as missed.

mod oracle;
mod sources;
mod suspects;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use self::oracle::Case;
use crate::product::{CROSS_FILE_CHECKS, Product};
use crate::scratch::{Commit, Scratch};

/// Commits searched at once. Little is wasted when enough cases turn up early in a batch.
const BATCH: usize = 64;

#[derive(clap::Args)]
pub struct Options {
    /// The root of a git repository with its history
    pub repository: PathBuf,
    /// How many commits to search for cases
    #[arg(long, default_value_t = 5000, value_name = "N")]
    commits: usize,
    /// Pass over this many of the latest commits, to measure on ones not yet tuned on
    #[arg(long, default_value_t = 0, value_name = "N")]
    skip: usize,
    /// Stop at this many cases
    #[arg(long, default_value_t = 40, value_name = "N")]
    cases: usize,
}

pub fn run(scratch: &Scratch, product: &Product<'_>, options: &Options) -> Result<()> {
    let commits = scratch.history(options.skip, options.commits)?;
    let outcomes = commits.chunks(BATCH).flat_map(|batch| {
        let search = |commit| (commit, oracle::case_in(scratch, commit));
        batch.par_iter().map(search).collect::<Vec<_>>()
    });
    let (mut results, mut searched) = (Vec::new(), 0);
    for (commit, found) in outcomes {
        searched += 1;
        match found {
            // A change that was picked onto several branches is one case.
            Ok(Some(case)) if results.iter().any(|(_, known)| case.repeats(known)) => {}
            Ok(Some(case)) => results.push((try_case(scratch, product, commit, &case)?, case)),
            Ok(None) => {}
            Err(error) => println!("{:.12} NOT SEARCHED: {error:#}", commit.id),
        }
        if results.len() >= options.cases {
            break;
        }
    }

    println!("\n{} cases in {searched} commits", results.len());
    ensure!(!results.is_empty(), "no case was found; search more commits");
    let mut totals = BTreeMap::<_, (usize, usize)>::new();
    for (caught, case) in &results {
        for kind in [case.kind, "all"] {
            let total = totals.entry((case.language, kind)).or_default();
            *total = (total.0 + usize::from(*caught), total.1 + 1);
        }
    }
    for ((language, kind), (caught, cases)) in totals {
        let (language, share) = (format!("{language:?}"), 100.0 * caught as f64 / cases as f64);
        println!("{language:<11} {kind:<18} {caught:>3} of {cases:>3} caught {share:>4.0}%");
    }
    Ok(())
}

/// Prints the case, and returns whether it was caught.
fn try_case(
    scratch: &Scratch,
    product: &Product<'_>,
    commit: &Commit,
    case: &Case<'_>,
) -> Result<bool> {
    let broken = scratch.commit_without(commit, case.user)?;
    let caught = product.review(&["--commit", &broken]).map(|review| {
        let in_user = review.findings.iter().filter(|finding| finding.path == case.user.path);
        in_user.into_iter().any(|finding| CROSS_FILE_CHECKS.contains(&finding.source.as_str()))
    });
    let Case { kind, name, definer, user, line, .. } = case;
    println!(
        "{} {:.12} as {broken:.12} {kind} {name} in {} used at {}:{line}",
        if matches!(caught, Ok(true)) { "caught" } else { "MISSED" },
        commit.id,
        definer.path,
        user.path,
    );
    let text = scratch.git(&["cat-file", "blob", &format!("{broken}:{}", user.path)])?;
    println!("    {:.160}", text.lines().nth(line - 1).unwrap_or_default().trim());
    if let Err(error) = &caught {
        println!("    NOT REVIEWED: {error:#}");
    }
    Ok(caught.unwrap_or(false))
}
