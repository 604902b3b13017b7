//! Noise: the alarms that the checks raise on commits that a project accepted.
//!
//! Each of the latest commits that is not a merge is reviewed against its parent. Accepted commits
//! do break things at times, so every alarm is printed with its line, for a reader to judge. A
//! commit that could not be reviewed is named, and left out of the rate.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::product::Product;
use crate::scratch::Scratch;

#[derive(clap::Args)]
pub struct Options {
    /// The root of a git repository with its history
    pub repository: PathBuf,
    /// How many commits to review
    #[arg(long, default_value_t = 200, value_name = "N")]
    commits: usize,
    /// Pass over this many of the latest commits, to measure on ones not yet tuned on
    #[arg(long, default_value_t = 0, value_name = "N")]
    skip: usize,
}

pub fn run(scratch: &Scratch, product: &Product<'_>, options: &Options) -> Result<()> {
    let commits = scratch.history(options.skip, options.commits)?;
    let mut by_check = BTreeMap::<String, usize>::new();
    let mut commits_by_severity = BTreeMap::<String, usize>::new();
    let (mut failed, mut alarmed) = (0, 0);
    for commit in commits.iter().map(|commit| &commit.id) {
        let findings = match product.review(&["--commit", commit]) {
            Ok(review) => review.findings,
            Err(error) => {
                println!("{commit:.12} NOT REVIEWED: {error:#}");
                failed += 1;
                continue;
            }
        };
        alarmed += usize::from(!findings.is_empty());
        for severity in findings.iter().map(|it| it.severity.clone()).collect::<BTreeSet<_>>() {
            *commits_by_severity.entry(severity).or_default() += 1;
        }
        for finding in findings {
            let (path, line) = (&finding.path, finding.line);
            let check = format!("{} {}", finding.severity, finding.source);
            println!("{commit:.12} {check} {path}:{line} {}", finding.title);
            let text = scratch.git(&["cat-file", "blob", &format!("{commit}:{path}")]);
            let flagged = text.as_deref().ok().and_then(|it| it.lines().nth(line.checked_sub(1)?));
            println!("    {:.200}", flagged.unwrap_or("(no such line)").trim());
            *by_check.entry(check).or_default() += 1;
        }
    }

    let reviewed = commits.len() - failed;
    println!("\n{reviewed} commits reviewed, {failed} not reviewed, {alarmed} with alarms");
    ensure!(reviewed > 0, "no commit could be reviewed");
    for (severity, commits) in commits_by_severity {
        println!("{commits} commits with a {severity}");
    }
    let total = ("all checks".to_owned(), by_check.values().sum());
    for (check, alarms) in by_check.into_iter().chain([total]) {
        let rate = 100.0 * alarms as f64 / reviewed as f64;
        println!("{check:<36} {alarms:>5} alarms {rate:>7.1} per 100 commits");
    }
    Ok(())
}
