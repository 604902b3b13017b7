//! Saving: what the undo history adds to a command, as a multiple of one `git status`.
//!
//! The checkout gets 30 edited files and 10 untracked ones, and an MCP server runs commands in it.
//! `exec_command` reports how long the command itself took, so the rest of the call is an upper
//! bound on the saving before it and the comparing after it. Calls alternate with `git status`, and
//! each figure is a ratio of medians after one round of warming up.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::peers::mcp::Server;
use crate::product::Product;
use crate::scratch::Scratch;
use crate::timing::{milliseconds, side_by_side, time_of};

const EDITED_FILES: usize = 30;
const UNTRACKED_FILES: usize = 10;

/// The arguments of `saving`.
#[derive(clap::Args)]
pub struct Options {
    /// The root of a git repository
    pub repository: PathBuf,
    /// How often to time each thing
    #[arg(long, default_value_t = 25, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
}

/// Prints the figures.
pub fn run(scratch: &Scratch, product: &Product<'_>, options: &Options) -> Result<()> {
    scratch.check_out(&scratch.tip, &scratch.tip)?;
    scratch.user_settings("exec.shell = 'yolo'\n")?;
    // Git reads a file whole for as long as it is no older than the index.
    std::thread::sleep(Duration::from_secs(2));
    scratch.git(&["update-index", "--force-write-index", "--refresh"])?;
    let listing = scratch.git(&["ls-files", "-z"])?;
    let files: Vec<_> = listing.split_terminator('\0').collect();
    let edit = |path: &str| -> Result<()> {
        let mut file =
            std::fs::File::options().append(true).create(true).open(scratch.root.join(path))?;
        Ok(writeln!(file, "an uncommitted line")?)
    };
    let spread = files.iter().step_by(files.len().div_ceil(EDITED_FILES).max(1));
    spread.filter(|path| scratch.root.join(path).is_file()).try_for_each(|path| edit(path))?;
    (0..UNTRACKED_FILES).try_for_each(|number| edit(&format!("untracked-{number}.txt")))?;
    println!("{} files at {:.12}", files.len(), scratch.tip);

    let report = |name: &str, overhead: &mut dyn FnMut() -> Result<Duration>| -> Result<()> {
        let status = || time_of(scratch.command("git").arg("status"));
        let [status, added] = side_by_side(options.runs, status, overhead)?.map(milliseconds);
        println!(
            "{name}: {added:.0} ms against {status:.0} ms, {:.2} times git status",
            added / status
        );
        Ok(())
    };
    let mut server = Server::of(product)?;
    report("a command that changes nothing", &mut || overhead(&mut server, "true"))?;
    report("a command that changes a file, after an edit by the user", &mut || {
        edit("untracked-0.txt")?;
        overhead(&mut server, "echo more >> untracked-1.txt")
    })?;
    drop(server);
    report("a server's first command", &mut || {
        let mut server = Server::of(product)?;
        // This waits for the work that a server does once, as it starts.
        server.call("read_file", &json!({"path": "untracked-2.txt"}))?;
        overhead(&mut server, "true")
    })
}

/// The time of the call, without that of the command.
fn overhead(server: &mut Server, line: &str) -> Result<Duration> {
    let (time, result) =
        server.call("exec_command", &json!({"cmd": line, "yield_time_ms": 30_000}))?;
    ensure!(result["exit_code"] == 0, "`{line}` failed: {result}");
    let own = result["elapsed_ms"].as_u64().context("the result has no `elapsed_ms`")?;
    Ok(time.saturating_sub(Duration::from_millis(own)))
}
