//! Reviews of ten and a hundred times the changed files, file size or findings.
//!
//! The change is to generated Python files in the clone, and the model answers at once. At the usual
//! size fixed costs hide how the rest grows, so the second step says more than the first.

use std::fs;

use anyhow::{Result, ensure};
use regex::Regex;
use serde_json::{Value, json};

use super::{Goal, report, report_times};
use crate::model::{self, Model};
use crate::product::{Product, Review};
use crate::scratch::Scratch;
use crate::timing::{median, peak_mebibytes, time_of};

/// Every fourth function is changed. Each has ten lines.
#[derive(Clone, Copy)]
struct Size {
    files: usize,
    functions: usize,
    findings: usize,
}

/// What grows, its usual amount, and the change that has a given amount.
type Series = (&'static str, usize, fn(usize) -> Size);

pub fn run(scratch: &Scratch, product: &Product<'_>, runs: u16) -> Result<()> {
    scratch.user_settings("model.context_tokens = 200000\nlimits.review_tokens = 1000000000\n")?;
    let series: [Series; 3] = [
        ("changed files", 30, |files| Size { files, functions: 30, findings: 0 }),
        ("lines in a file", 500, |lines| Size { files: 1, functions: lines / 10, findings: 0 }),
        ("findings", 10, |findings| Size { files: 125, functions: 32, findings }),
    ];
    for (unit, usual, size) in series {
        let mut smaller = None;
        for count in [usual, usual * 10, usual * 100] {
            let (model, size) = (finding_model(size(count))?, size(count));
            change(scratch, size)?;
            let mut command = product.command();
            model.attach(command.args(["review", "--no-cache", "--output=json"]));
            let found = serde_json::from_slice::<Review>(&command.output()?.stdout)?.findings.len();
            ensure!(found == size.findings, "{found} findings in place of {}", size.findings);
            let mut times = (0..runs).map(|_| time_of(&mut command)).collect::<Result<Vec<_>>>()?;
            let (time, peak) =
                (median(&mut times), peak_mebibytes(scratch.command("time"), &command)?);
            if let Some((their_time, their_peak)) = smaller.replace((time, peak)) {
                let (work, against) = (format!("{count} {unit}"), (count / 10).to_string());
                report_times(&work, &against, [time, their_time], Goal::Times(12.0));
                report("its peak memory", &against, [peak, their_peak], "MiB", Goal::Times(12.0));
            }
        }
    }
    Ok(())
}

fn change(scratch: &Scratch, size: Size) -> Result<()> {
    let write = |is_new: bool| {
        (0..size.files).try_for_each(|file| {
            let functions = (0..size.functions).map(|it| function(file, it, is_new && it % 4 == 0));
            fs::write(scratch.root.join(path(file)), functions.collect::<String>())
        })
    };
    scratch.check_out(&scratch.tip, &scratch.tip)?;
    fs::create_dir(scratch.root.join("generated_shop"))?;
    write(false)?;
    scratch.git(&["add", "generated_shop"])?;
    let author = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"];
    // `git commit` refuses if the repository lacks the content of any file.
    let tree = scratch.git(&["write-tree", "--missing-ok"])?;
    let arguments = ["commit-tree", "-p", "HEAD", "-m", "Add a shop", tree.trim()];
    let commit = scratch.git(&[&author[..], &arguments].concat())?;
    scratch.git(&["update-ref", "HEAD", commit.trim()])?;
    Ok(write(true)?)
}

fn path(file: usize) -> String {
    format!("generated_shop/part_{file}.py")
}

fn function(file: usize, number: usize, is_changed: bool) -> String {
    let sign = if is_changed { '-' } else { '+' };
    let callee = number.checked_sub(1).map_or("len".to_owned(), |it| format!("total_{file}_{it}"));
    format!(
        "def total_{file}_{number}(items):\n    total = {callee}(items)\n    for item in items:\n        \
         if item.is_free:\n            continue\n        total += item.price * item.count\n    \
         fee = {number}\n    return total {sign} fee  # {file}/{number}\n\n\n"
    )
}

/// It objects to the first `size.findings` changed lines.
fn finding_model(size: Size) -> Result<Model> {
    let changed = Regex::new(r"\+ +(return total - fee  # (\d+)/(\d+))")?;
    Model::serve(move |request| {
        if model::offers(request, "submit_verdict") {
            return model::calls("submit_verdict", &json!({"keep": true, "reason": "It is so."}));
        }
        let task = request["messages"].to_string();
        let findings = changed.captures_iter(&task).filter_map(|found| {
            let (file, number): (usize, usize) =
                found[2].parse().ok().zip(found[3].parse().ok())?;
            let title = format!("total_{file}_{number} takes its fee off");
            ((file * size.functions + number) / 4 < size.findings).then(|| {
                json!({"path": path(file), "line": number * 10 + 8, "quote": &found[1],
                    "severity": "warning", "category": "bug", "title": title, "message": title})
            })
        });
        model::finds(&findings.collect::<Vec<Value>>())
    })
}
