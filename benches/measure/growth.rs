//! Growth: what ten times the hunks, findings or dismissals cost, and how soon Ctrl-C answers.
//!
//! Each case is a small and a large repository, made here. Their reviews alternate, and each figure
//! is a ratio of medians after one round of warming up. The model is scripted and answers at once.
//! Then the large review is interrupted at ten moments spread over its run, and the slowest exit counts.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::model::{self, Model};
use crate::product::Product;
use crate::scratch::Scratch;
use crate::timing::{milliseconds, side_by_side, time_of};

const INTERRUPTIONS: u32 = 10;

/// The arguments of `growth`.
#[derive(clap::Args)]
pub struct Options {
    /// How often to time each review
    #[arg(long, default_value_t = 9, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
}

/// One thing that grows.
struct Case {
    name: &'static str,
    sizes: [usize; 2],
    /// Fills an empty repository.
    prepare: fn(&Product<'_>, &Scratch, usize) -> Result<()>,
    has_model: bool,
}

const CASES: [Case; 6] = [
    Case {
        name: "hunks in a file, with a model",
        sizes: [1_666, 16_660],
        prepare: hunks,
        has_model: true,
    },
    Case {
        name: "model's findings in a file",
        sizes: [200, 2_000],
        prepare: faults,
        has_model: true,
    },
    Case { name: "findings in a file", sizes: [400, 4_000], prepare: findings, has_model: false },
    Case {
        name: "findings in a file, all dismissed",
        sizes: [400, 4_000],
        prepare: dismissed,
        has_model: false,
    },
    Case {
        name: "dismissals in deleted files",
        sizes: [1_000, 10_000],
        prepare: stale,
        has_model: false,
    },
    Case {
        name: "dismissals in deleted files",
        sizes: [0, 1_000],
        prepare: stale,
        has_model: false,
    },
];

/// Prints the figures.
pub fn run(binary: &std::path::Path, options: &Options) -> Result<()> {
    let model = Model::serve(reply)?;
    for Case { name, sizes, prepare, has_model } in CASES {
        let scratches = [Scratch::empty(None)?, Scratch::empty(None)?];
        let mut reviews = Vec::new();
        for (scratch, size) in scratches.iter().zip(sizes) {
            let product = Product::new(scratch, binary)?;
            scratch.git(&["init", "--quiet"])?;
            scratch.user_settings(
                "[limits]\nfile_bytes = 16_000_000\nreview_tokens = 1_000_000_000\n",
            )?;
            prepare(&product, scratch, size)?;
            let mut review = product.command();
            review.args(["review", if has_model { "--no-cache" } else { "--no-model" }]);
            model.attach(&mut review);
            reviews.push(review);
        }
        let [small, large] = &mut reviews[..] else { unreachable!("there are two sizes") };
        let times = side_by_side(options.runs, || time_of(small), || time_of(large))?;
        let slowest = slowest_interruption(&scratches[1], large, times[1])?;
        let [before, after, slowest] = [times[0], times[1], slowest].map(milliseconds);
        println!(
            "{} and {} {name}: {before:.0} and {after:.0} ms, {:.1} times; Ctrl-C took at most {slowest:.0} ms",
            sizes[0],
            sizes[1],
            after / before
        );
    }
    Ok(())
}

/// Reports each added line that calls `fail`, and confirms each finding.
fn reply(request: &Value) -> Value {
    if model::offers(request, "submit_verdict") {
        return model::calls("submit_verdict", &json!({"keep": true, "reason": "", "same_as": 0}));
    }
    let messages = request["messages"].as_array().into_iter().flatten();
    let rows = messages.filter_map(|message| message["content"].as_str()).flat_map(str::lines);
    let findings = rows.filter_map(|row| {
        let (line, code) =
            row.split_once(" +    ").filter(|(_, code)| code.starts_with("fail("))?;
        Some(json!({
            "path": "faults.py", "line": line.parse::<usize>().ok()?, "quote": code,
            "severity": "warning", "category": "bug",
            "title": format!("{code} fails"), "message": "It raises an error.",
        }))
    });
    model::finds(&findings.collect::<Vec<_>>())
}

fn slowest_interruption(
    scratch: &Scratch,
    review: &mut Command,
    usual: Duration,
) -> Result<Duration> {
    let mut slowest = Duration::ZERO;
    for step in 0..INTERRUPTIONS {
        let mut child = review.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        std::thread::sleep(usual * step / INTERRUPTIONS);
        let start = Instant::now();
        scratch.command("sh").args(["-c", "kill -INT \"$0\"", &child.id().to_string()]).status()?;
        child.wait()?;
        slowest = slowest.max(start.elapsed());
    }
    Ok(slowest)
}

fn hunks(_: &Product<'_>, scratch: &Scratch, count: usize) -> Result<()> {
    let code = |step: usize| {
        let function =
            |number| format!("def step_{number}(a):\n    return a + {}\n\n", number + step);
        (0..count).map(function).collect::<String>()
    };
    std::fs::write(scratch.root.join("steps.py"), code(0))?;
    commit(scratch)?;
    Ok(std::fs::write(scratch.root.join("steps.py"), code(count))?)
}

fn faults(_: &Product<'_>, scratch: &Scratch, count: usize) -> Result<()> {
    commit(scratch)?;
    let function = |number| format!("def step_{number}():\n    fail({number})\n\n");
    Ok(std::fs::write(
        scratch.root.join("faults.py"),
        (0..count).map(function).collect::<String>(),
    )?)
}

fn findings(_: &Product<'_>, scratch: &Scratch, count: usize) -> Result<()> {
    commit(scratch)?;
    Ok(std::fs::write(scratch.root.join("stops.py"), "breakpoint()\n".repeat(count))?)
}

/// Each finding has its own dismissal, which is the first one's with another rank.
fn dismissed(product: &Product<'_>, scratch: &Scratch, count: usize) -> Result<()> {
    findings(product, scratch, count)?;
    multiply_dismissal(product, scratch, count, |line, rank| {
        line.replace("twin = 2", &format!("twin = {rank}"))
    })?;
    // The two at each end have other neighbours, so theirs may go astray.
    ensure!(product.review(&[])?.findings.len() <= 4, "the findings are not dismissed");
    Ok(())
}

/// There are 100 findings, and the dismissals are of the same code in other surroundings.
fn stale(product: &Product<'_>, scratch: &Scratch, count: usize) -> Result<()> {
    let code = |name: &str| {
        let function =
            |number| format!("def {name}_{number}():\n    a = '{name}'\n    breakpoint()\n");
        (0..100).map(function).collect::<String>()
    };
    commit(scratch)?;
    std::fs::write(scratch.root.join("stops.py"), code("old"))?;
    multiply_dismissal(product, scratch, count, |line, number| {
        line.replace("stops.py", &format!("gone/{number}.py"))
    })?;
    std::fs::write(scratch.root.join("stops.py"), code("new"))?;
    ensure!(product.review(&[])?.findings.len() == 100, "some findings are dismissed");
    Ok(())
}

/// Dismisses the third finding, and commits `count` copies of that dismissal in its place.
fn multiply_dismissal(
    product: &Product<'_>,
    scratch: &Scratch,
    count: usize,
    copy: impl Fn(&str, usize) -> String,
) -> Result<()> {
    let id = product.review(&[])?.findings.swap_remove(2).id;
    time_of(product.command().args(["dismiss", &id]))?;
    let file = scratch.root.join(".secondlook/dismissed.toml");
    let text = std::fs::read_to_string(&file)?;
    let line =
        text.split_inclusive('\n').find(|line| line.contains(&id)).context("no dismissal")?;
    let copies =
        (0..count).map(|number| copy(&line.replace(&id, &format!("{number:010}")), number));
    std::fs::write(file, text.replace(line, &copies.collect::<String>()))?;
    scratch.git(&["add", ".secondlook"])?;
    commit_index(scratch)
}

fn commit(scratch: &Scratch) -> Result<()> {
    scratch.git(&["add", "--all"])?;
    commit_index(scratch)
}

fn commit_index(scratch: &Scratch) -> Result<()> {
    let identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"];
    scratch
        .git(&[&identity[..], &["commit", "--quiet", "--allow-empty", "-m", "Start"]].concat())
        .map(drop)
}
