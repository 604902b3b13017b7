//! What the models of one job were given to read.

use std::collections::{BTreeMap, BTreeSet};

use crate::path::RepoPath;

/// The tool calls that are kept. A job that makes more is an agent gone astray.
const MOST_CALLS: usize = 1_000;

/// The models that a job asked, the code in their prompts, and the tool calls that they made.
#[derive(Clone, Default)]
pub struct JobLog {
    /// The names of the models.
    pub models: BTreeSet<String>,
    /// The lines that prompts held, from 0, by file.
    pub shown: BTreeMap<RepoPath, BTreeSet<usize>>,
    /// Each different tool call in a few words, in the order in which they were made.
    pub calls: Vec<String>,
}

impl JobLog {
    /// Adds a tool call, unless the same was made before.
    pub fn add_call(&mut self, call: &str) {
        if self.calls.len() < MOST_CALLS && !self.calls.iter().any(|earlier| earlier == call) {
            self.calls.push(call.to_owned());
        }
    }

    /// A row for each file in the prompts, as in `cart.py:1-40, 52`.
    pub fn shown_in_words(&self) -> Vec<String> {
        let files = self.shown.iter().filter(|(_, lines)| !lines.is_empty());
        let rows = files.map(|(path, lines)| {
            let lines: Vec<_> = lines.iter().map(|line| line + 1).collect();
            let runs = lines.chunk_by(|line, next| line + 1 == *next).map(|run| match run {
                [first, .., last] => format!("{first}-{last}"),
                _ => run[0].to_string(),
            });
            format!("{path}:{}", runs.collect::<Vec<_>>().join(", "))
        });
        rows.collect()
    }
}
