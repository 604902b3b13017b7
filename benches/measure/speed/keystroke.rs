//! The time from an edit in the editor to the diagnostic that it causes.
//!
//! The clock runs from sending `didChange` to reading the `publishDiagnostics` that has the
//! finding, so it includes any pause that the server makes for typing. One edit types a conflict
//! marker; the other renames a function that a closed file uses. Each is taken back, and its
//! finding seen to go, before the next round.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Options, Timing};
use crate::editor::Client;
use crate::product::{CROSS_FILE_CHECKS, Product};
use crate::scratch::Scratch;
use crate::source::{Definition, Kind, Outline};
use crate::timing::timed;

/// Lets the server finish with one edit before the next is timed.
const SETTLE: Duration = Duration::from_millis(300);

struct Target {
    path: String,
    text: String,
    function: String,
    offset: usize,
}

pub fn run(scratch: &Scratch, product: &Product<'_>, options: &Options) -> Result<()> {
    let Target { path, text, function, offset } = choose(scratch, options)?;
    println!("typing in {path} ({} lines), renaming `{function}`", text.lines().count());
    let mut client = Client::open(product, &scratch.root, &path, &text)?;
    let conflicted = format!("{text}\n<<<<<<< HEAD\n");
    let renamed = format!("{}x{}", &text[..offset], &text[offset..]);
    let own = client.uri.clone();
    let edits: [(_, _, &[&str], _); 2] = [
        ("the file's own check", conflicted, &["check/conflict-markers"], true),
        ("a finding in another file", renamed, &CROSS_FILE_CHECKS, false),
    ];
    for (label, edited, checks, is_own) in edits {
        let is_wanted = |uri: &str, diagnostic: &Value| {
            (uri == own) == is_own && checks.iter().any(|check| diagnostic["code"] == *check)
        };
        let timing = Timing::of(scratch, options.runs, || {
            let time = timed(|| {
                client.change(&edited)?;
                client.wait_until(|shown| shown.any(is_wanted)).context("no finding arrived")
            });
            client.change(&text)?;
            client.wait_until(|shown| !shown.any(is_wanted)).context("the finding stayed")?;
            std::thread::sleep(SETTLE);
            time
        });
        match timing {
            Ok(timing) => println!("keystroke to {label}: {timing}"),
            Err(error) => println!("keystroke to {label}: {error:#}"),
        }
    }
    if let Some(peak) = client.peak_mebibytes() {
        println!("server's peak memory {peak:.0} MiB");
    }
    Ok(())
}

/// The function named in the options, or else the first one that another file plainly calls.
fn choose(scratch: &Scratch, options: &Options) -> Result<Target> {
    let listing = options.file.clone().map_or_else(|| scratch.git(&["ls-files", "-z"]), Ok)?;
    let paths: BTreeSet<_> = listing.split('\0').collect();
    for path in paths {
        let Some((text, outline)) = read(scratch, path) else { continue };
        let chosen = outline.definitions.iter().find(|it| match &options.function {
            Some(name) => it.name == *name,
            None => is_called_elsewhere(scratch, path, &outline, it),
        });
        if let Some(Definition { name, offset, .. }) = chosen {
            return Ok(Target { path: path.into(), text, function: name.clone(), offset: *offset });
        }
    }
    anyhow::bail!("found no function to rename; name one with --file and --function")
}

fn read(scratch: &Scratch, path: &str) -> Option<(String, Outline)> {
    let text = std::fs::read_to_string(scratch.root.join(path)).ok()?;
    Outline::of(path, &text).map(|outline| (text, outline))
}

fn is_called_elsewhere(
    scratch: &Scratch,
    path: &str,
    file: &Outline,
    function: &Definition,
) -> bool {
    let name = function.name.as_str();
    // A short name is likely to have namesakes, about which the checks rightly say nothing.
    if !matches!(function.kind, Kind::Function | Kind::Method) || name.len() < 12 {
        return false;
    }
    let hits = scratch.git(&["grep", "-lzwF", "-e", name]).unwrap_or_default();
    let others = hits.split('\0').filter(|hit| *hit != path).filter_map(|hit| read(scratch, hit));
    let others: Vec<_> = others.map(|(_, outline)| outline).collect();
    let calls = |user: &Outline| {
        user.language.family() == file.language.family()
            && user.calls.iter().any(|call| call.name == name)
            && (!user.language.needs_imports()
                || user.imports.iter().any(|import| import.takes(name, path, file)))
    };
    others.iter().any(calls) && !others.iter().any(|other| other.bound.contains(name))
}
