//! What a review takes over from earlier ones of the same pull request.

use anyhow::Result;
use futures::StreamExt;

use super::context::{ReviewContext, tagged};
use super::dismissals::RecordedFinding;
use super::finding_text::FindingText;
use super::verifier::Verifier;
use super::verifier_input::VerifierInput;
use base::finding::Finding;
use base::job::Job;
use base::path::RepoPath;
use checks::Checker;
use llm::Model;
use repo::Change;

const OPEN_SHOWN: usize = 20;
const ROW_CHARACTERS: usize = 240;

/// The findings of a pull request's earlier reviews, sorted by what has happened to their code.
#[derive(Default)]
pub struct PriorFindings {
    /// What was pushed since, if that is all that the model is to see.
    pub pushed: Option<Change>,
    /// A model's findings that are still open, since their files are as they were.
    pub still_open: Vec<Finding>,
    /// Findings to verify again. Their code is still there, but a fix need not touch the flagged
    /// lines.
    pub needs_recheck: Vec<Finding>,
    /// Findings whose code is gone. A rewritten line need not be a fixed one.
    pub rewritten: Vec<RecordedFinding>,
}

/// The earlier findings, for a prompt. Each row has its file.
#[derive(Default)]
pub struct PriorFindingsPrompt {
    is_follow_up: bool,
    open: Vec<(RepoPath, String)>,
    rewritten: Vec<(RepoPath, String)>,
}

impl PriorFindings {
    /// Verifies the findings that need it again, and keeps open those that are not fixed. `context`
    /// has the whole change, since to the last push alone every earlier fault was there before.
    pub(super) async fn recheck(
        &mut self,
        job: &Job,
        context: &ReviewContext<'_>,
        model: &Model,
    ) -> Result<()> {
        let verifier = &Verifier::new(context, model, Checker::default());
        let rechecks = self.needs_recheck.clone().into_iter().map(|finding| async move {
            let input = VerifierInput {
                finding,
                neighbours: Vec::new(),
                dismissed: Vec::new(),
                is_recheck: false,
            };
            (verifier.verify(job, &input, &[]).await, input.finding)
        });
        let mut rechecks =
            futures::stream::iter(rechecks).buffered(context.limits().parallel_agents);
        while let Some((result, finding)) = rechecks.next().await {
            let result =
                result.map_err(|error| error.context("an earlier finding was not checked"))?;
            self.needs_recheck.retain(|other| other.id != finding.id);
            if result.keep {
                self.still_open.push(finding);
            } else {
                tracing::debug!("closed \"{}\": {}", finding.title, result.reason);
            }
        }
        Ok(())
    }

    /// The earlier findings as rows for a prompt. `seen` is the change that the model is shown.
    pub(super) fn to_prompt(&self, seen: &Change) -> PriorFindingsPrompt {
        let row = |path: &RepoPath, place: &str, title: &str, message: &str| {
            let text = FindingText { category: "", title, message };
            (path.clone(), format!("- {place}: {}", text.summary(ROW_CHARACTERS)))
        };
        // A whole review does without these, so that its results can come from the cache.
        let open =
            self.still_open.iter().chain(&self.needs_recheck).filter(|_| self.pushed.is_some());
        let open = open.map(|finding| {
            row(&finding.site.path, &finding.site.location(), &finding.title, &finding.message)
        });
        let rewritten = self.rewritten.iter().map(|earlier| {
            let renamed =
                seen.files.iter().find(|file| file.renamed_from.as_ref() == Some(&earlier.path));
            let path = renamed.map_or(&earlier.path, |file| &file.path);
            row(path, path.as_str(), &earlier.title, &earlier.message)
        });
        PriorFindingsPrompt {
            is_follow_up: self.pushed.is_some(),
            open: open.collect(),
            rewritten: rewritten.collect(),
        }
    }

    /// The ids of the findings that may be closed, which no new finding may take.
    pub(super) fn ids(&self) -> impl Iterator<Item = String> {
        let rewritten = self.rewritten.iter().map(|earlier| earlier.id.clone());
        self.needs_recheck.iter().map(|finding| finding.id.clone()).chain(rewritten)
    }
}

impl PriorFindingsPrompt {
    /// What a finder of these files is told: all that a verifier is, and the open findings.
    pub fn for_finder(&self, paths: &[&RepoPath]) -> String {
        let order = "These findings of an earlier review stand; do not report them again.";
        let (own, others): (Vec<_>, Vec<_>) =
            self.open.iter().partition(|row| paths.contains(&&row.0));
        let open = own.into_iter().chain(others).take(OPEN_SHOWN);
        self.for_verifier(paths) + &section(order, "reported", open)
    }

    /// What a verifier is told: whether this is a follow-up, and the findings on rewritten code in
    /// these files. It has all of those, since each closes unless it is found again.
    pub fn for_verifier(&self, paths: &[&RepoPath]) -> String {
        let scope = "The change is only what was pushed to a pull request since its last review. Taking \
                     back an earlier push is no fault, unless the rest still relies on it.\n\n";
        let order = "An earlier review reported these on code that has been rewritten since. If such a \
                     fault remains, it counts as caused by this change.";
        let rewritten = self.rewritten.iter().filter(|row| paths.contains(&&row.0));
        String::from(if self.is_follow_up { scope } else { "" })
            + &section(order, "rewritten", rewritten)
    }

    /// The rows about one file, for the key of a result.
    pub fn about(&self, path: &RepoPath) -> String {
        let rows = self.open.iter().chain(&self.rewritten);
        rows.filter(|(file, _)| file == path).map(|(_, row)| row.as_str()).collect()
    }
}

fn section<'a>(
    order: &str,
    tag: &str,
    rows: impl Iterator<Item = &'a (RepoPath, String)>,
) -> String {
    let list = tagged(tag, rows.map(|(_, row)| row.clone()));
    if list.is_empty() { list } else { format!("{order}\n{list}") }
}
