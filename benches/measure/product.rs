//! The program under measurement, seen as a user sees it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use crate::scratch::Scratch;

pub const REVIEW: [&str; 4] = ["review", "--no-model", "--output", "json"];
pub const CROSS_FILE_CHECKS: [&str; 2] = ["check/dangling-reference", "check/stale-call"];

pub struct Product<'a> {
    scratch: &'a Scratch,
    pub binary: PathBuf,
}

#[derive(Deserialize)]
pub struct Review {
    error: Option<serde_json::Value>,
    #[serde(default)]
    pub findings: Vec<Finding>,
}

#[derive(Deserialize)]
pub struct Finding {
    pub id: String,
    pub path: String,
    pub line: usize,
    pub source: String,
    pub severity: String,
    pub title: String,
}

impl<'a> Product<'a> {
    pub fn new(scratch: &'a Scratch, binary: &Path) -> Result<Self> {
        let binary = dunce::canonicalize(binary)
            .with_context(|| format!("cannot find {}", binary.display()))?;
        Ok(Self { scratch, binary })
    }

    pub fn command(&self) -> Command {
        self.scratch.command(&self.binary)
    }

    /// A review that did not finish is an error, so that it never counts as a quiet one.
    pub fn review(&self, scope: &[&str]) -> Result<Review> {
        let output = self.command().args(REVIEW).args(scope).output()?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        let review: Review = serde_json::from_slice(&output.stdout)
            .with_context(|| format!("no report ({}): {}", output.status, stderr.trim()))?;
        match &review.error {
            Some(error) => bail!("{error}"),
            None if !output.status.success() => bail!("{}: {}", output.status, stderr.trim()),
            None => Ok(review),
        }
    }
}
