//! Measures what needs no real model, by running the real program on a real repository.
//! Each subcommand's module states its method.

#![expect(clippy::print_stdout, reason = "the figures are this program's output")]

mod analyzers;
mod cache;
mod editor;
mod fixing;
mod growth;
mod model;
mod noise;
mod peers;
mod product;
mod recall;
mod saving;
mod scratch;
mod soak;
mod source;
mod speed;
mod timing;

use std::path::PathBuf;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use self::product::Product;
use self::scratch::Scratch;

/// Measures secondlook on a git repository.
///
/// The repository is only read: all work happens in a temporary clone. The program runs with an
/// empty home folder, and with nothing of the environment but PATH.
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench measure --")]
struct Arguments {
    #[command(subcommand)]
    figure: Option<Figure>,
    /// The program to measure, instead of the one that cargo built
    #[arg(long, global = true, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Put the clone in this new folder and leave it there, to rerun a commit by hand
    #[arg(long, global = true, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Cargo passes this to every benchmark.
    #[arg(long = "bench", global = true, hide = true)]
    _bench: bool,
}

#[derive(Subcommand)]
enum Figure {
    /// Compare speed and memory with other programs, side by side; `benches/compare` installs them
    Peers(peers::Options),
    /// Review the latest commits and print every alarm, for a reader to judge
    Noise(noise::Options),
    /// Break real commits by leaving one user of a definition behind, and count the breaks caught
    Recall(recall::Options),
    /// Time a 30-file review and a keystroke in the editor against one pass of rg
    Speed(speed::Options),
    /// Count the request bytes that a review sends again after one of 30 files is edited
    Cache(cache::Options),
    /// Time what saving uncommitted work adds to a command, against one `git status`
    Saving(saving::Options),
    /// Edit, review, fix, cancel and switch branches at random, and watch for drift and leaks
    Soak(soak::Options),
    /// Time reviews with ten times the hunks, findings or dismissals, and Ctrl-C during them
    Growth(growth::Options),
    /// Time reviews of a TypeScript change against one tsc on the package that owns it
    Analyzers(analyzers::Options),
    /// Time `fix --all` on 17 findings against one, with a model that takes a second
    Fixing(fixing::Options),
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    // A bare `cargo bench` names no repository, and that is no failure.
    let Some(figure) = arguments.figure else {
        return Ok(Arguments::command().print_long_help()?);
    };
    let binary = arguments.binary.unwrap_or_else(|| env!("CARGO_BIN_EXE_secondlook").into());
    let repository = match &figure {
        Figure::Peers(options) => &options.repository,
        Figure::Noise(options) => &options.repository,
        Figure::Recall(options) => &options.repository,
        Figure::Speed(options) => &options.repository,
        Figure::Cache(options) => &options.repository,
        Figure::Saving(options) => &options.repository,
        Figure::Growth(options) => return growth::run(&binary, options),
        Figure::Analyzers(options) => {
            let scratch = Scratch::empty(arguments.keep.as_deref())?;
            return analyzers::run(&scratch, &Product::new(&scratch, &binary)?, options);
        }
        Figure::Fixing(options) => return fixing::run(&binary, options),
        Figure::Soak(options) => {
            let scratch = Scratch::empty(arguments.keep.as_deref())?;
            return soak::run(&scratch, &Product::new(&scratch, &binary)?, options);
        }
    };
    let scratch = Scratch::clone_of(repository, arguments.keep.as_deref())?;
    let product = Product::new(&scratch, &binary)?;
    match &figure {
        Figure::Peers(options) => peers::run(&scratch, &product, options),
        Figure::Noise(options) => noise::run(&scratch, &product, options),
        Figure::Recall(options) => recall::run(&scratch, &product, options),
        Figure::Speed(options) => speed::run(&scratch, &product, options),
        Figure::Cache(options) => cache::run(&scratch, &product, options),
        Figure::Saving(options) => saving::run(&scratch, &product, options),
        Figure::Soak(_) | Figure::Growth(_) | Figure::Analyzers(_) | Figure::Fixing(_) => {
            unreachable!("it makes its own repository")
        }
    }
}
