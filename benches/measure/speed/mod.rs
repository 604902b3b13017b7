//! Speed: the checks' time as a multiple of one pass of ripgrep over the same checkout.
//!
//! The pass looks for a word that is nowhere, so it reads every file and prints nothing. Passes
//! alternate with the program's runs, so that both meet the same load, and each figure is a ratio
//! of medians after one round of warming up. Reviews are of real commits of 25 to 35 files, put in
//! the working tree as uncommitted changes. `keystroke` has the method for the editor.

mod keystroke;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::product::{Product, REVIEW};
use crate::scratch::{Commit, Scratch};
use crate::source::Language;
use crate::timing::{milliseconds, peak_mebibytes, side_by_side, timed};

const COMMITS_SEARCHED: usize = 5000;

#[derive(clap::Args)]
pub struct Options {
    /// The root of a git repository with its history
    pub repository: PathBuf,
    /// How many commits of about 30 files to replay; 0 times only the editor
    #[arg(long, default_value_t = 5, value_name = "N")]
    commits: usize,
    /// How often to time each thing
    #[arg(long, default_value_t = 7, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// The file to type in, from the repository's root [default: the first that suits]
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// The function to rename in that file, which another file must use
    #[arg(long, value_name = "NAME", requires = "file")]
    function: Option<String>,
}

struct Timing {
    product: Duration,
    ripgrep: Duration,
}

pub fn run(scratch: &Scratch, product: &Product<'_>, options: &Options) -> Result<()> {
    let mut ratios = Vec::new();
    for commit in typical_commits(scratch, options.commits)? {
        scratch.check_out(&commit.id, &commit.parent)?;
        let timing = Timing::of(scratch, options.runs, || timed(|| product.review(&[]).map(drop)))?;
        let memory = peak_mebibytes(scratch.command("time"), product.command().args(REVIEW))
            .map_or("unknown without GNU time".to_owned(), |peak| format!("{peak:.0} MiB"));
        let files = commit.files.len();
        println!("review of {:.12}, {files} files: {timing}; peak memory {memory}", commit.id);
        ratios.push(timing.ratio());
    }
    ratios.sort_by(f64::total_cmp);
    match ratios.last() {
        Some(worst) => {
            println!("review: median {:.2}, worst {worst:.2} times rg", ratios[ratios.len() / 2]);
        }
        None => println!("review: no commit was replayed"),
    }
    scratch.check_out(&scratch.tip, &scratch.tip)?;
    println!("\n{} files at {:.12}", scratch.git(&["ls-files"])?.lines().count(), scratch.tip);
    keystroke::run(scratch, product, options)
}

pub fn typical_commits(scratch: &Scratch, count: usize) -> Result<Vec<Commit>> {
    Ok(scratch.history(0, COMMITS_SEARCHED)?.into_iter().filter(is_typical).take(count).collect())
}

/// Mostly source, since a commit of snapshots or documents would give the checks little to do.
fn is_typical(commit: &Commit) -> bool {
    let sources = commit.files.iter().filter_map(|file| Language::of(&file.path)).count();
    (25..=35).contains(&commit.files.len()) && sources * 2 > commit.files.len()
}

fn ripgrep_pass(scratch: &Scratch) -> Result<()> {
    let mut ripgrep = scratch.command("rg");
    let output = ripgrep.args(["-lwF", "a_name_that_is_nowhere", "."]).output();
    let status = output.context("cannot run rg, which must be on PATH")?.status;
    ensure!(matches!(status.code(), Some(0 | 1)), "rg failed: {status}");
    Ok(())
}

impl Timing {
    fn of(scratch: &Scratch, runs: u16, run: impl FnMut() -> Result<Duration>) -> Result<Self> {
        let [ripgrep, product] = side_by_side(runs, || timed(|| ripgrep_pass(scratch)), run)?;
        Ok(Self { product, ripgrep })
    }

    fn ratio(&self) -> f64 {
        self.product.div_duration_f64(self.ripgrep)
    }
}

impl std::fmt::Display for Timing {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [product, ripgrep] = [self.product, self.ripgrep].map(milliseconds);
        write!(formatter, "{product:.0} ms against {ripgrep:.0} ms, {:.2} times rg", self.ratio())
    }
}
