//! Runs a fix case's two commands, which tell whether the fix works.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::case::FixTask;
use base::secrets::redact;
use exec::{CodeLocation, CommandRunner, Task, TaskOutput, command_line};

const OUTPUT_BYTES: usize = 4_000;

/// The results of a fix case's two commands.
#[derive(Debug, Serialize)]
pub struct CaseTests {
    /// The result of the command that passes once the bug is fixed.
    pub fixed: TestResult,
    /// The result of the command that must go on passing.
    pub kept: TestResult,
}

/// The result of one test command.
#[derive(Debug, Serialize)]
pub struct TestResult {
    /// Whether it exited with 0 within its time limit.
    pub passed: bool,
    /// The end of what it printed, if it failed.
    pub output: Option<String>,
}

impl FixTask {
    /// The two commands, for a person to read.
    pub fn command_lines(&self) -> [String; 2] {
        [&self.fixed, &self.kept].map(|words| command_line(words.iter().map(String::as_str)))
    }

    /// The first of the commands' programs that is not on `PATH`. A program with a path is one of
    /// the case's own files, and is not looked for.
    pub fn missing_program(&self) -> Option<&str> {
        let mut programs = [&self.fixed, &self.kept].into_iter().map(|words| words[0].as_str());
        programs.find(|program| !program.contains('/') && which::which(program).is_err())
    }

    /// Tries the commands on the unfixed code, in a workspace that no model sees.
    pub async fn validate(&self, runner: &CommandRunner, limit: Duration) -> Result<()> {
        let CaseTests { fixed, kept } = self.test(runner, limit).await?;
        ensure!(!fixed.passed, "mend the case: `fixed` passes before anything is fixed");
        if let Some(output) = kept.output {
            bail!("mend the case: `kept` fails before anything is changed:\n{output}");
        }
        Ok(())
    }

    /// Lays the tests over the code in the runner's workspace and runs both commands there.
    pub async fn test(&self, runner: &CommandRunner, limit: Duration) -> Result<CaseTests> {
        self.tests.write_to(runner.root_in(CodeLocation::Disk))?;
        let fixed = run(runner, &self.fixed, limit).await?;
        Ok(CaseTests { fixed, kept: run(runner, &self.kept, limit).await? })
    }
}

/// Runs one command. Running out of time is failing: a bug or a bad fix may well be an endless
/// loop.
async fn run(runner: &CommandRunner, words: &[String], limit: Duration) -> Result<TestResult> {
    let task = Task { words: words.to_vec(), limit, ..Task::default() };
    let TaskOutput { exit_code, timed_out, stdout, stderr, .. } =
        runner.run(&task, CodeLocation::Disk).await?;
    if timed_out {
        let output = format!("It took over {} s, which --test-seconds allows.", limit.as_secs());
        return Ok(TestResult { passed: false, output: Some(output) });
    }
    let passed = exit_code == Some(0);
    let printed = redact((stdout + &stderr).trim());
    let end = &printed[printed.floor_char_boundary(printed.len().saturating_sub(OUTPUT_BYTES))..];
    Ok(TestResult { passed, output: (!passed).then(|| end.to_owned()) })
}
