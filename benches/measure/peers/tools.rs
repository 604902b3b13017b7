//! Starting, listing and searching, against coding-tools-mcp and ripgrep.
//!
//! Both sides of a listing or a search must find about as much, or their times are not compared.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::mcp::Server;
use super::{Goal, report, report_times};
use crate::product::Product;
use crate::scratch::{Commit, Scratch};
use crate::timing::{mebibytes_of, side_by_side, time_of};

const PEER: &str = "coding-tools-mcp";
const RARE_WORD: &str = "a_name_that_is_in_one_file";

pub fn run(scratch: &Scratch, product: &Product<'_>, commit: &Commit, runs: u16) -> Result<()> {
    scratch.check_out(&scratch.tip, &scratch.tip)?;
    std::fs::write(scratch.root.join("benchmark.txt"), RARE_WORD)?;
    let ours = || Server::of(product);
    let theirs = || {
        let mut command = scratch.command(PEER);
        command.env("DO_NOT_TRACK", "1");
        Server::start(command)
    };
    let times = side_by_side(runs, || Ok(ours()?.greeted_after), || Ok(theirs()?.greeted_after))?;
    report_times("start to the `initialize` reply", PEER, times, Goal::Times(0.05));
    let times = side_by_side(runs, || Ok(ours()?.ready_after), || Ok(theirs()?.ready_after))?;
    report_times("start to the list of tools", PEER, times, Goal::None);

    let (mut ours, mut theirs) = (ours()?, theirs()?);
    std::thread::sleep(Duration::from_secs(2));
    for (work, field, goal) in [
        ("idle memory", "VmRSS", Goal::Times(0.5)),
        ("the part of it that is not mapped from files", "RssAnon", Goal::None),
    ] {
        let sizes = [mebibytes_of(ours.id(), field)?, mebibytes_of(theirs.id(), field)?];
        report(work, PEER, sizes, "MiB", goal);
    }

    let name = &commit.files.first().context("the commit is empty")?.path;
    let glob = format!("**/*.{}", name.rsplit('.').next().unwrap_or_default());
    let listing = json!({"glob": glob});
    let first = [ours.call("list_files", &listing)?, theirs.call("list_files", &listing)?];
    ensure_alike(first.each_ref().map(|(_, data)| length(&data["files"])))?;
    report_times("the first call, `list_files`", PEER, first.map(|(time, _)| time), Goal::None);
    let list = |server: &mut Server| Ok(server.call("list_files", &listing)?.0);
    let times = side_by_side(runs, || list(&mut ours), || list(&mut theirs))?;
    report_times(&format!("`list_files {glob}`"), PEER, times, Goal::Times(0.1));

    for query in [RARE_WORD, "deprecated"] {
        let (search, mut ripgrep) = (json!({"query": query}), scratch.command("rg"));
        ripgrep.args(["--json", "--ignore-case", "--fixed-strings", query, "."]);
        let found = String::from_utf8(ripgrep.output().context("cannot run rg")?.stdout)?;
        let found = found.lines().filter(|line| line.starts_with(r#"{"type":"match""#)).count();
        let total = ours.call("search_text", &search)?.1["total_matches"].as_u64();
        ensure_alike([usize::try_from(total.unwrap_or_default())?, found])?;
        let times = side_by_side(
            runs,
            || Ok(ours.call("search_text", &search)?.0),
            || time_of(&mut ripgrep),
        )?;
        let work = format!("`search_text`, {found} hit{}", if found == 1 { "" } else { "s" });
        report_times(&work, "rg", times, Goal::Times(1.0));
    }
    Ok(())
}

fn length(list: &Value) -> usize {
    list.as_array().map_or(0, Vec::len)
}

/// The programs differ a little in what they leave out.
fn ensure_alike([ours, theirs]: [usize; 2]) -> Result<()> {
    ensure!(ours > 0 && ours.abs_diff(theirs) * 20 <= theirs, "{ours} results against {theirs}");
    Ok(())
}
