//! Fixing: the time of `fix --all` on 17 findings, as a multiple of its time on one.
//!
//! Each finding is in a file of its own, and has no suggested fix. The model takes a second over
//! each reply, and an agent needs two. The suite is a command that takes a second. Runs with one
//! finding and with 17 alternate, and the figure is a ratio of medians.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::model::{self, Model};
use crate::product::Product;
use crate::scratch::Scratch;
use crate::timing::{milliseconds, side_by_side, time_of};

const SIZES: [usize; 2] = [1, 17];

/// The arguments of `fixing`.
#[derive(clap::Args)]
pub struct Options {
    /// How often to time each size
    #[arg(long, default_value_t = 3, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
}

/// Prints the figure.
pub fn run(binary: &Path, options: &Options) -> Result<()> {
    let model = Model::serve(reply)?;
    let scratches = [Scratch::empty(None)?, Scratch::empty(None)?];
    let mut fixes = Vec::new();
    for (scratch, size) in scratches.iter().zip(SIZES) {
        let product = Product::new(scratch, binary)?;
        scratch.git(&["init", "--quiet"])?;
        scratch.user_settings("tests.command = ['sleep', '1']\n")?;
        for number in 0..size {
            std::fs::write(scratch.root.join(format!("part_{number}.py")), "value = 1 / 0\n")?;
        }
        let mut review = product.command();
        model.attach(&mut review);
        time_of(review.arg("review"))?;
        let mut fix = product.command();
        model.attach(&mut fix);
        let report = fix.args(["fix", "--all", "--yes", "--dry-run", "--output=json"]).output()?;
        let report: Value = serde_json::from_slice(&report.stdout)?;
        ensure!(report["fixed"].as_array().map(Vec::len) == Some(size), "not all fixed: {report}");
        fixes.push(fix);
    }
    let [one, many] = &mut fixes[..] else { unreachable!("there are two sizes") };
    let [one, many] =
        side_by_side(options.runs, || time_of(one), || time_of(many))?.map(milliseconds);
    println!(
        "{} and {} findings: {one:.0} and {many:.0} ms, {:.1} times",
        SIZES[0],
        SIZES[1],
        many / one
    );
    Ok(())
}

/// Reports each file that it is shown, keeps every finding, and fixes one with a single edit.
fn reply(request: &Value) -> Value {
    let messages = request["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let prompt =
        messages.get(1).and_then(|message| message["content"].as_str()).unwrap_or_default();
    let names = (0..SIZES[1]).map(|number| format!("part_{number}.py"));
    let mut paths = names.filter(|path| prompt.contains(path));
    if model::offers(request, "submit_review") {
        let finding = |path| {
            let title = format!("{path} divides by zero");
            json!({"path": path, "line": 1, "quote": "1 / 0", "severity": "critical", "category": "bug", "title": title, "message": title})
        };
        return model::finds(&paths.map(finding).collect::<Vec<_>>());
    } else if model::offers(request, "submit_verdict") {
        return model::calls("submit_verdict", &json!({"keep": true, "reason": "It does."}));
    }
    std::thread::sleep(Duration::from_secs(1));
    match paths.next().filter(|_| messages.len() == 2) {
        Some(path) => model::calls("edit_file", &json!({"path": path, "old": "1 / 0", "new": "0"})),
        None => model::says("Done."),
    }
}
