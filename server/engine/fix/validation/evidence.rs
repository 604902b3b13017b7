//! What a validation showed, as short lines for a person.

/// The lines that describe a validation, by how much they matter.
#[derive(Clone, Default)]
pub struct Evidence {
    /// What failed, although the edit is not to blame.
    pub failed: Vec<String>,
    /// What was not run, and why.
    pub not_run: Vec<String>,
    /// What passed.
    pub passed: Vec<String>,
}

impl Evidence {
    /// Every line once: what failed, then what was not run, then what passed.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for line in self.failed.iter().chain(&self.not_run).chain(&self.passed) {
            if !lines.contains(line) {
                lines.push(line.clone());
            }
        }
        lines
    }
}

/// Joins the first names and counts the rest, as in "a, b, c and 4 more".
pub fn listed(names: &[&str]) -> String {
    const SHOWN: usize = 3;
    let (shown, rest) = names.split_at(names.len().min(SHOWN));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    shown.join(", ") + &more
}
