//! Soak: whether a long day's work makes the server drift, leak, stall or stay awake. Linux only.
//!
//! In a made-up project, random edits alternate with reviews, fixes, undos, commands, cancels, saves
//! and branch switches. The model is a script. The seed fixes the choices but not their timing, so
//! two runs part ways at the first race. The run fails if:
//!
//! - the server's text differs by a byte. It is compared before each save, reload and close, which
//!   would mend it, and at the end;
//! - a finding is off its code, or an edit changes more or less than the fix should;
//! - the server warns, or keeps the editor waiting for 15 s;
//! - a gauge's median over the last quarter is above that over the second, by more than
//!   `gauges` allows. The first quarter is for warming up;
//! - the server, left alone with its files open and watched, has a child or runs at all in 10 s.

mod buffer;
mod editor;
mod gauges;
mod repository;
mod script;
mod typist;
mod user;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use self::editor::Editor;
use self::gauges::{GAUGES, Process};
use self::user::{DEEDS, User};
use crate::model::Model;
use crate::product::Product;
use crate::scratch::Scratch;

const ROWS: usize = 20;
const SETTLE: Duration = Duration::from_millis(300);
/// Spare threads wake once more, to end, ten seconds after their last work.
const WINDING_DOWN: Duration = Duration::from_secs(12);
const IDLE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Options {
    /// How many edits to make; under about 20,000 the server is still warming up
    #[arg(long, default_value_t = 100_000, value_name = "N")]
    edits: usize,
    /// What the random choices start from
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
}

pub fn run(scratch: &Scratch, product: &Product<'_>, options: &Options) -> Result<()> {
    repository::create(scratch)?;
    scratch.user_settings("model.context_tokens = 200000\n")?;
    let (model, mut command) = (Model::serve(script::reply)?, product.command());
    model.attach(&mut command);
    let editor = Editor::start(command, scratch.root.clone())?;
    let server = Process(editor.connection.process_id());
    let mut user = User::new(scratch, editor, options.seed)?;

    let readings = work(&mut user, &server, options.edits);
    let readings = readings.with_context(|| format!("after {} edits", user.edits))?;
    let Editor { comparisons, checked_ranges, .. } = user.editor;
    println!("\n{} edits, {} model requests", user.edits, model.take_traffic().requests);
    println!("{comparisons} texts were equal, and {checked_ranges} diagnostics were in place");
    user.tally.iter().for_each(|(deed, count)| println!("{count:>6} {deed}"));
    println!();

    let missing = DEEDS.iter().filter(|deed| !user.tally.contains_key(*deed));
    let mut faults: Vec<_> = missing.map(|deed| format!("there were no {deed}")).collect();
    faults.extend(growth(&readings));
    faults.extend(unrest(&mut user.editor, &server)?.into_iter().map(str::to_owned));
    ensure!(faults.is_empty(), "{}", faults.join("; "));
    println!("passed");
    Ok(())
}

/// Returns the gauges' readings after each round of work.
fn work(user: &mut User<'_>, server: &Process, edits: usize) -> Result<Vec<Vec<u64>>> {
    let (start, mut readings, mut rows) = (Instant::now(), Vec::new(), 0);
    print_row(["edits", "seconds"].into_iter().chain(GAUGES.iter().map(|gauge| gauge.name)));
    while user.edits < edits {
        user.work()?;
        // The checks may still have a git at work.
        let deadline = Instant::now() + SETTLE;
        while !server.children()?.is_empty() && Instant::now() < deadline {
            user.editor.listen(SETTLE / 20)?;
        }
        let reading = GAUGES.iter().map(|gauge| (gauge.read)(server));
        let reading: Vec<_> = reading.collect::<Result<_>>()?;
        if user.edits * ROWS / edits > rows {
            rows = user.edits * ROWS / edits;
            print_row([user.edits as u64, start.elapsed().as_secs()].iter().chain(&reading));
        }
        readings.push(reading);
    }
    user.open_paths().iter().try_for_each(|path| user.editor.compare(path))?;
    Ok(readings)
}

fn print_row(cells: impl Iterator<Item = impl std::fmt::Display>) {
    println!("{}", cells.map(|cell| format!("{cell:>12}")).collect::<Vec<_>>().concat());
}

fn growth(readings: &[Vec<u64>]) -> Vec<String> {
    let (count, mut faults) = (readings.len(), Vec::new());
    for (index, gauge) in GAUGES.iter().enumerate() {
        let [early, late] = [count / 4..count / 2, count * 3 / 4..count].map(|quarter| {
            let mut levels: Vec<_> = readings[quarter].iter().map(|it| it[index]).collect();
            levels.sort_unstable();
            levels.get(levels.len() / 2).copied().unwrap_or_default()
        });
        let (name, allowed) = (gauge.name, (gauge.allowed)(early));
        println!("{name}: {early} in the second quarter, {late} in the last; {allowed} allowed");
        faults.extend((late > allowed).then(|| format!("{name} grew from {early} to {late}")));
    }
    faults
}

fn unrest(editor: &mut Editor, server: &Process) -> Result<Vec<&'static str>> {
    editor.listen(WINDING_DOWN)?;
    let (ticks, before) = (server.clock_ticks()?, server.context_switches()?);
    editor.listen(IDLE)?;
    let (ticks, after) = (server.clock_ticks()? - ticks, server.context_switches()?);
    let since = |(thread, count): (_, &u64)| count - before.get(thread).unwrap_or(&0);
    let switches: u64 = after.iter().map(since).sum();
    let (threads, children, watches) = (after.len(), server.children()?.len(), server.watches()?);
    println!(
        "idle for {IDLE:?}: {ticks} clock ticks, {switches} context switches in {threads} threads, \
         {children} children, {watches} folders watched"
    );
    let faults = [
        (ticks > 0 || switches > 0, "the idle server ran"),
        (children > 0, "the idle server has children"),
        (watches == 0, "the file watcher was off"),
    ];
    Ok(faults.into_iter().filter_map(|(is_so, fault)| is_so.then_some(fault)).collect())
}
