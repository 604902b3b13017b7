//! What a review takes over from earlier ones of the same pull request.

use anyhow::Result;
use futures::StreamExt;

use super::context::{ReviewContext, tagged};
use super::dismissals::Dismissal;
use super::verifier::Verifier;
use super::verifier_input::VerifierInput;
use base::finding::Finding;
use base::job::Job;
use base::path::RepoPath;
use base::text::clip;
use llm::Model;
use repo::Change;

const OPEN_SHOWN: usize = 20;
const ROW_CHARACTERS: usize = 240;

#[derive(Default)]
pub struct PriorFindings {
    /// What was pushed since, if that is all that the model is to see.
    pub pushed: Option<Change>,
    /// A model's findings whose files are as they were.
    pub standing: Vec<Finding>,
    /// Their code is still there, but a fix need not touch the flagged lines.
    pub doubtful: Vec<Finding>,
    /// Their code is gone, but a rewritten line need not be a mended one.
    pub rewritten: Vec<Dismissal>,
}

/// The earlier findings, for a prompt. Each row has its file.
#[derive(Default)]
pub struct PriorFindingsPrompt {
    is_follow_up: bool,
    open: Vec<(RepoPath, String)>,
    rewritten: Vec<(RepoPath, String)>,
}

impl PriorFindings {
    /// Leaves in `standing` what a verifier does not find mended. `bench` has the whole change,
    /// since to the last push alone every earlier fault was there before.
    pub(super) async fn retry(
        &mut self,
        job: &Job,
        bench: &ReviewContext<'_>,
        model: &Model,
    ) -> Result<()> {
        let verifier = &Verifier::new(bench, model);
        let trials = self.doubtful.clone().into_iter().map(|finding| async move {
            let (neighbours, dismissed) = Default::default();
            let case = VerifierInput { finding, neighbours, dismissed, is_retrial: false };
            (verifier.judge(job, &case).await, case.finding)
        });
        let mut trials = futures::stream::iter(trials).buffered(bench.limits().parallel_agents);
        while let Some((ruling, finding)) = trials.next().await {
            let ruling = ruling.map_err(|it| it.context("an earlier finding was not checked"))?;
            self.doubtful.retain(|other| other.id != finding.id);
            if ruling.keep {
                self.standing.push(finding);
            } else {
                tracing::debug!("closed \"{}\": {}", finding.title, ruling.reason);
            }
        }
        Ok(())
    }

    /// `seen` is what the model is shown.
    pub(super) fn recap(&self, seen: &Change) -> PriorFindingsPrompt {
        let row = |path: &RepoPath, place: &str, title: &str, message: &str| {
            let row = clip(&format!("- {place}: {title}. {message}"), ROW_CHARACTERS).into_owned();
            (path.clone(), row)
        };
        // A whole review does without these, so that its results can come from the cache.
        let open = self.standing.iter().chain(&self.doubtful).filter(|_| self.pushed.is_some());
        let open = open.map(|it| row(&it.site.path, &it.site.location(), &it.title, &it.message));
        let rewritten = self.rewritten.iter().map(|it| {
            let heir = seen.files.iter().find(|file| file.renamed_from.as_ref() == Some(&it.path));
            let path = heir.map_or(&it.path, |file| &file.path);
            row(path, path.as_str(), &it.title, &it.message)
        });
        PriorFindingsPrompt {
            is_follow_up: self.pushed.is_some(),
            open: open.collect(),
            rewritten: rewritten.collect(),
        }
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = String> {
        let rewritten = self.rewritten.iter().map(|it| it.id.clone());
        self.doubtful.iter().map(|it| it.id.clone()).chain(rewritten)
    }
}

impl PriorFindingsPrompt {
    pub fn for_finder(&self, paths: &[&RepoPath]) -> String {
        let order = "These findings of an earlier review stand; do not report them again.";
        let (own, others): (Vec<_>, Vec<_>) =
            self.open.iter().partition(|it| paths.contains(&&it.0));
        let open = own.into_iter().chain(others).take(OPEN_SHOWN);
        self.for_verifier(paths) + &section(order, "reported", open)
    }

    /// All that were rewritten in these files, since each closes unless it is found again.
    pub fn for_verifier(&self, paths: &[&RepoPath]) -> String {
        let scope = "The change is only what was pushed to a pull request since its last review. Taking \
                     back an earlier push is no fault, unless the rest still relies on it.\n\n";
        let order = "An earlier review reported these on code that has been rewritten since. If such a \
                     fault remains, it counts as caused by this change.";
        let rewritten = self.rewritten.iter().filter(|it| paths.contains(&&it.0));
        String::from(if self.is_follow_up { scope } else { "" })
            + &section(order, "rewritten", rewritten)
    }

    /// For the key of a result.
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
