//! A fix case's two commands, which judge the fix.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::case::FixTask;
use super::stage::temporary_folder;
use crate::base::process;
use crate::base::secrets::redact;
use crate::exec::command_line;
use crate::services::git;

const OUTPUT_BYTES: usize = 4_000;

#[derive(Debug, Serialize)]
pub struct Tests {
    pub fixed: TestResult,
    pub kept: TestResult,
}

#[derive(Debug, Serialize)]
pub struct TestResult {
    pub passed: bool,
    /// The end of what it printed, if it failed.
    pub output: Option<String>,
}

impl FixTask {
    /// For a person to read.
    pub fn command_lines(&self) -> [String; 2] {
        [&self.fixed, &self.kept].map(|words| command_line(words.iter().map(String::as_str)))
    }

    /// A program with a path is one of the case's own files, and is not looked for.
    pub fn missing_program(&self) -> Option<&str> {
        let mut programs = [&self.fixed, &self.kept].into_iter().map(|words| words[0].as_str());
        programs.find(|program| !program.contains('/') && which::which(program).is_err())
    }

    /// Tries the commands on the unfixed code, in a folder that no model sees.
    pub async fn validate(&self, limit: Duration) -> Result<()> {
        let folder = temporary_folder()?;
        self.before.write_to(folder.path())?;
        let Tests { fixed, kept } = self.test(folder.path(), limit).await?;
        ensure!(!fixed.passed, "mend the case: `fixed` passes before anything is fixed");
        if let Some(output) = kept.output {
            bail!("mend the case: `kept` fails before anything is changed:\n{output}");
        }
        Ok(())
    }

    /// Lays the tests over the code in `root` and runs both commands there.
    pub async fn test(&self, root: &Path, limit: Duration) -> Result<Tests> {
        self.tests.write_to(root)?;
        let fixed = run(&self.fixed, root, limit).await?;
        Ok(Tests { fixed, kept: run(&self.kept, root, limit).await? })
    }
}

/// Running out of time is failing: a bug or a bad fix may well be an endless loop.
async fn run(words: &[String], root: &Path, limit: Duration) -> Result<TestResult> {
    let program =
        if words[0].contains('/') { root.join(&words[0]) } else { PathBuf::from(&words[0]) };
    let mut command = process::command(program, root);
    command.args(&words[1..]).env("PWD", root);
    git::isolate(&mut command);
    let Ok(output) = tokio::time::timeout(limit, process::group_output(command)).await else {
        let output = format!("It took over {} s, which --test-seconds allows.", limit.as_secs());
        return Ok(TestResult { passed: false, output: Some(output) });
    };
    let output = output?;
    let passed = output.status.success();
    let printed = redact(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim());
    let end = &printed[printed.floor_char_boundary(printed.len().saturating_sub(OUTPUT_BYTES))..];
    Ok(TestResult { passed, output: (!passed).then(|| end.to_owned()) })
}
