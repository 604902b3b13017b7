//! The lines of code that a prompt holds already, so that none is sent twice.

use std::collections::{HashMap, HashSet};

use base::job::Job;
use base::path::RepoPath;
use repo::listing::ListingRow;

/// Lines of the new code, from 0, by file.
#[derive(Default)]
pub struct ShownLines(HashMap<RepoPath, HashSet<usize>>);

impl ShownLines {
    /// Notes that these lines are shown.
    pub fn add(&mut self, path: &RepoPath, lines: impl IntoIterator<Item = usize>) {
        self.0.entry(path.clone()).or_default().extend(lines);
    }

    /// Notes that the rows of a listing are shown.
    pub fn add_rows(&mut self, path: &RepoPath, rows: &[ListingRow]) {
        self.add(path, rows.iter().filter(|row| !row.removed).map(|row| row.line));
    }

    /// Adds these lines to the log of what the job's models were given.
    pub fn log(&self, job: &Job) {
        let mut log = job.log();
        for (path, lines) in &self.0 {
            log.shown.entry(path.clone()).or_default().extend(lines);
        }
    }

    /// Whether a line is shown.
    pub fn has(&self, path: &RepoPath, line: usize) -> bool {
        self.0.get(path).is_some_and(|lines| lines.contains(&line))
    }
}
