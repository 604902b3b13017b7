//! Clocks and memory gauges.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}

/// The medians of two things done in turn, so that both meet the same load, after one round of
/// warming up.
pub fn side_by_side(
    runs: u16,
    mut one: impl FnMut() -> Result<Duration>,
    mut other: impl FnMut() -> Result<Duration>,
) -> Result<[Duration; 2]> {
    let rounds = (0..=runs).map(|_| Ok((one()?, other()?)));
    let (ones, others) = rounds.collect::<Result<(Vec<_>, Vec<_>)>>()?;
    Ok([ones, others].map(|mut times| median(&mut times[1..])))
}

pub fn median(times: &mut [Duration]) -> Duration {
    times.sort();
    times[times.len() / 2]
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// From its start to the end of its output. It must succeed.
pub fn time_of(command: &mut Command) -> Result<Duration> {
    let program = command.get_program().display().to_string();
    timed(|| {
        let output = command.output().with_context(|| format!("cannot run {program}"))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{program}: {}: {}", output.status, complaint.trim());
        Ok(())
    })
}

/// `time` is a command for GNU time. Gives the peak of the largest process that `command` runs.
pub fn peak_mebibytes(mut time: Command, command: &Command) -> Result<f64> {
    time.args(["-f", "%M"]).arg(command.get_program()).args(command.get_args());
    time.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output = time.stdout(Stdio::null()).output().context("cannot run GNU time")?;
    let report = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{report}");
    Ok(report.lines().last().context("GNU time said nothing")?.parse::<f64>()? / 1024.0)
}

/// A field of a running process's status, such as `VmRSS`. Known on Linux only.
pub fn mebibytes_of(process: u32, field: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let value = status.split_once(field).and_then(|(_, rest)| rest.split_whitespace().nth(1));
    Ok(value.with_context(|| format!("no {field}"))?.parse::<f64>()? / 1024.0)
}
