//! Analyzers: what reviews of a TypeScript change cost, against one `tsc` on the owning package.
//!
//! The repository is copied with its installed packages. Each of the given files gains a function,
//! and the change is reviewed, and reviewed again. Then the first file gains a function with a type
//! error, which the review must report. Last, it gains an export that makes its dependants run.
//! Each step runs once, since a second would find the caches of the first.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::product::{Product, REVIEW};
use crate::scratch::Scratch;
use crate::timing::time_of;

/// Linux counts processor time in hundredths of a second.
const TICK: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
pub struct Options {
    /// The root of a git repository with no uncommitted work, and with its packages installed
    pub repository: PathBuf,
    /// The folder of the owning package's tsconfig.json, from the root
    package: PathBuf,
    /// The files to edit, from the root
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

/// What one command printed, and its wall and processor time.
struct Run {
    printed: String,
    times: [Duration; 2],
}

pub fn run(scratch: &Scratch, product: &Product<'_>, options: &Options) -> Result<()> {
    let source = dunce::canonicalize(&options.repository)?.join(".");
    time_of(scratch.command("cp").arg("-a").arg(source).arg("."))?;
    let package = scratch.root.join(&options.package);
    let mut programs = package.ancestors().map(|folder| folder.join("node_modules/.bin/tsc"));
    let tsc = programs.find(|program| program.exists()).context("tsc is not installed")?;
    let tsc = measure(scratch.command(tsc).arg("--noEmit").current_dir(&package))?;
    let [wall, processor] = tsc.times.map(|time| time.as_secs_f64());
    println!("tsc: {wall:.1} s, {processor:.1} s of processor time");

    let append = |file: &PathBuf, code: &str| {
        let file = scratch.root.join(file);
        std::fs::write(&file, format!("{}\n{code}\n", std::fs::read_to_string(&file)?))
    };
    let review = |step: &str| {
        let Run { printed, times } = measure(product.command().args(REVIEW).arg("--yes"))?;
        ensure!(printed.contains("\"coverage\""), "{printed}");
        let [own_wall, own_processor] = times.map(|time| time.as_secs_f64());
        println!(
            "{step}: {own_wall:.1} s ({:.2} times), {own_processor:.1} s of processor time ({:.2} times), {} runs",
            own_wall / wall,
            own_processor / processor,
            printed.matches("  running ").count()
        );
        Ok(printed)
    };
    for (index, file) in options.files.iter().enumerate() {
        append(file, &format!("export function measured{index}(): number {{\n  return 1;\n}}"))?;
    }
    review("first review")?;
    review("unchanged")?;
    append(&options.files[0], "export function mistaken(): string {\n  return 1;\n}")?;
    ensure!(review("another edit")?.contains("TS2322"), "the type error was not reported");
    append(&options.files[0], "export { measured0 as measuredAgain };")?;
    review("with dependants").map(drop)
}

fn measure(command: &mut Command) -> Result<Run> {
    let (start, before) = (Instant::now(), time_of_children()?);
    let output = command.output()?;
    let times = [start.elapsed(), time_of_children()?.saturating_sub(before)];
    Ok(Run {
        printed: String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        times,
    })
}

/// The processor time of all child processes that have ended. Known on Linux only.
fn time_of_children() -> Result<Duration> {
    let status = std::fs::read_to_string("/proc/self/stat")?;
    let fields = status.rsplit(')').next().unwrap_or_default().split_whitespace();
    Ok(TICK * fields.skip(13).take(2).map(str::parse::<u32>).sum::<Result<u32, _>>()?)
}
