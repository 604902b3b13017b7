//! How far a review's analyzers have come, for the finder, which works beside them.
//!
//! The finder is told to leave out only what an analyzer has reported by the time that it starts.
//! If it repeats what a slower one reports later, the two findings are merged.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::analyzers::in_words;
use super::context::tagged;
use base::finding::Finding;
use base::path::RepoPath;
use base::text::one_line;

/// How long the first finders wait for the analyzers. A quick one takes less, and a model more.
const PATIENCE: Duration = Duration::from_secs(3);
const FINDINGS_LISTED: usize = 20;

/// The state of one review's analyzers, which others can wait on.
#[derive(Default)]
pub struct AnalyzerStatus {
    state: watch::Sender<State>,
    /// When finders stop waiting. The first one sets it.
    deadline: OnceLock<Instant>,
}

/// Which analyzers are at work, and what the others found.
#[derive(Default)]
struct State {
    /// `None` until it is known which ones may run.
    running: Option<BTreeSet<String>>,
    /// The findings of each analyzer that gave a whole report.
    finished: BTreeMap<String, Vec<Finding>>,
}

/// What a finder is told about the analyzers.
#[derive(Default)]
pub struct AnalyzerPrompt {
    /// The part of its task. Empty if no analyzer has finished.
    pub text: String,
    /// By file, the analyzers whose findings it is told to leave out.
    pub left_to: BTreeMap<RepoPath, BTreeSet<String>>,
}

impl AnalyzerStatus {
    /// Records which analyzers are at work from now on.
    pub fn set_running(&self, names: BTreeSet<String>) {
        self.state.send_modify(|state| state.running = Some(names));
    }

    /// Records that an analyzer has ended, with its findings unless it failed.
    pub fn end(&self, name: &str, findings: Option<Vec<Finding>>) {
        self.state.send_modify(|state| {
            state.running.get_or_insert_default().remove(name);
            state.finished.extend(findings.map(|findings| (name.to_owned(), findings)));
        });
    }

    /// Records that these analyzers, and no others, have run and found nothing. It is for a dry run.
    pub fn assume_finished(&self, names: &[String]) {
        self.set_running(BTreeSet::new());
        for name in names {
            self.end(name, Some(Vec::new()));
        }
    }

    /// Whether the analyzer is still at work.
    pub fn is_running(&self, name: &str) -> bool {
        self.state.borrow().running.as_ref().is_some_and(|running| running.contains(name))
    }

    /// Whether all of these analyzers have finished or are at work, so that a cached result which
    /// left some findings to them is of use.
    pub async fn includes(&self, names: &BTreeSet<String>) -> bool {
        if names.is_empty() {
            return true;
        }
        drop(self.state.subscribe().wait_for(|state| state.running.is_some()).await);
        names
            .iter()
            .all(|name| self.is_running(name) || self.state.borrow().finished.contains_key(name))
    }

    /// What to tell the finder of these files, once the quick analyzers have finished.
    pub async fn for_finder(&self, paths: &[&RepoPath]) -> AnalyzerPrompt {
        let deadline = *self.deadline.get_or_init(|| Instant::now() + PATIENCE);
        let mut changes = self.state.subscribe();
        let all_ended =
            changes.wait_for(|state| state.running.as_ref().is_some_and(BTreeSet::is_empty));
        drop(timeout_at(deadline, all_ended).await);

        let state = self.state.borrow();
        let mut prompt = AnalyzerPrompt::default();
        let all = state
            .finished
            .iter()
            .flat_map(|(name, found)| found.iter().map(move |finding| (name, finding)));
        let listed =
            all.filter(|(_, finding)| paths.contains(&&finding.site.path)).take(FINDINGS_LISTED);
        let mut rows = Vec::new();
        for (name, finding) in listed {
            prompt.left_to.entry(finding.site.path.clone()).or_default().insert(name.clone());
            // A tool's message quotes the code, which must not close the tag.
            let row = one_line(&format!("{} {}", finding.site.location(), finding.title));
            rows.push(row.replace("</", "<\\/"));
        }
        if !rows.is_empty() {
            let names: BTreeSet<_> = prompt.left_to.values().flatten().cloned().collect();
            let list = tagged("already_reported", rows.into_iter());
            prompt.text = format!(
                "The author has these findings from {}. Leave them out.\n{list}",
                in_words(names)
            );
        }
        prompt
    }
}
