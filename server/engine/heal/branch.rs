//! The branch that a fix goes to, and its pull request.

use anyhow::{Context, Result, ensure};

use super::job_check::JobCheck;
use super::{HealReport, HealStatus};
use crate::fix::Fixer;
use crate::pull_request::commit_edits;
use crate::pull_request::publish::{CommitCandidates, inspect};
use base::job::Event;
use base::secrets::redact;
use base::text::{clip, one_line};
use forge::{ForgeLocation, NewPullRequest, markdown};
use repo::git::{Remote, Repository};
use repo::{Buffers, Revision, Snapshot};

const PREFIX: &str = "secondlook/heal-";
/// Marks our commit, for a checkout that does not say which branch it is of.
const TRAILER: &str = "Healed-by: secondlook";
/// Where CI systems name the branch of a detached checkout, the surest first.
const BRANCH_VARIABLES: [&str; 4] = [
    "GITHUB_HEAD_REF",
    "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",
    "CI_COMMIT_BRANCH",
    "GITHUB_REF_NAME",
];
const UNCOMMITTED: &str = "Save the uncommitted work that the next commit fixes";

/// A branch that is yet to be made.
pub struct HealBranch {
    repository: Repository,
    name: String,
    head: String,
    /// A commit of the user's uncommitted work, or `head` if there is none.
    work: String,
    /// Where it is to be pushed, if a pull request is wanted.
    forge: Option<(ForgeLocation, Remote)>,
}

/// Fails on a branch that `heal` made, so that it never answers its own fixes.
pub async fn refuse_own(repository: &Repository) -> Result<()> {
    let is_own = match current_branch(repository).await? {
        Some(name) => name.starts_with(PREFIX),
        None => repository.message_of("HEAD").await?.lines().any(|line| line == TRAILER),
    };
    ensure!(!is_own, "this is a branch that `heal` made, and it never attempts a failure there");
    Ok(())
}

async fn current_branch(repository: &Repository) -> Result<Option<String>> {
    let own = repository.head().await?.branch;
    let own = own.map(|name| name.trim_start_matches("refs/heads/").to_owned());
    let mut named = BRANCH_VARIABLES.iter().filter_map(|name| std::env::var(name).ok());
    Ok(own.or_else(|| named.find(|name| !name.is_empty())))
}

impl HealBranch {
    /// Notes the code as it is now. Fails if there could be no commit, or no pull request where one
    /// is wanted, since that is better known before a model is paid.
    pub async fn prepare(fixer: &Fixer<'_>, opens_pull_request: bool) -> Result<Self> {
        let repository = fixer.snapshot.workspace().repository.clone();
        let mut forge = None;
        if opens_pull_request {
            let location =
                ForgeLocation::find(&repository, &fixer.job_config.config.settings).await?;
            location.require_token()?;
            let remote =
                location.remote.clone().context("the repository has no remote to push to")?;
            forge = Some((location, remote));
        }
        let uncommitted = CommitCandidates::of(&fixer.snapshot).await?;
        let work = uncommitted.commit(&repository, UNCOMMITTED).await?;
        Ok(Self { repository, name: String::new(), head: uncommitted.head, work, forge })
    }

    /// The commit that is checked out.
    pub fn head(&self) -> &str {
        &self.head
    }

    /// Names the branch after a failure's id. Returns the branch that has that name already, unless
    /// `is_repeat_wanted`, in which case the name gets a number.
    pub async fn choose_name(
        &mut self,
        id: &str,
        is_repeat_wanted: bool,
    ) -> Result<Option<String>> {
        self.name = format!("{PREFIX}{id}");
        let mut number = 1;
        while self.is_taken().await? {
            // A fix that has been merged is not the fix of what fails now.
            let is_merged =
                self.repository.is_ancestor(&format!("refs/heads/{}", self.name), &self.head).await;
            if !is_repeat_wanted && !is_merged.unwrap_or(false) {
                return Ok(Some(self.name.clone()));
            }
            number += 1;
            self.name = format!("{PREFIX}{id}-{number}");
        }
        Ok(None)
    }

    async fn is_taken(&self) -> Result<bool> {
        if self.repository.commit_if_any(&format!("refs/heads/{}", self.name)).await?.is_some() {
            return Ok(true);
        }
        let Some((_, remote)) = &self.forge else { return Ok(false) };
        Ok(self.repository.remote_tip(remote, &self.name).await?.is_some())
    }

    /// Commits the draft's edits on top of all that the user's folder held. It moves no branch.
    pub async fn commit_on_uncommitted_work(
        &self,
        draft: &Snapshot,
        message: &str,
    ) -> Result<String> {
        Ok(commit_edits(draft, &self.work, message).await?.0)
    }

    /// Commits the fix on the branch, publishes that if it is wanted, and notes it in the report.
    pub async fn deliver(
        &self,
        draft: &Snapshot,
        check: &JobCheck,
        report: &mut HealReport,
    ) -> Result<()> {
        let title =
            markdown::plain(&format!("Make `{}` pass", clip(&one_line(&check.task.line()), 60)));
        // A forge obeys words such as "fix #2" or "[skip ci]" there, so only our own go in.
        let message = format!("{title}\n\n{TRAILER}");
        let alone = self.commit_on_head(draft, check, &message).await?;
        let commit = match &alone {
            Some(commit) => commit.clone(),
            None => self.commit_on_uncommitted_work(draft, &message).await?,
        };
        self.repository.create_branch(&self.name, &commit).await?;
        report.status = HealStatus::OnBranch;
        report.branch = Some(self.name.clone());
        report.commit = Some(commit.clone());
        report.notes.push(format!(
            "The fix is on {}; your folder is as it was. `git cherry-pick {commit:.12}` takes it.",
            self.name
        ));
        if alone.is_none() {
            report
                .notes
                .push("It needs your uncommitted work, which is the commit before it.".to_owned());
        }
        let Some((location, remote)) = &self.forge else { return Ok(()) };
        ensure!(
            alone.is_some(),
            "nothing was pushed, since that would publish your uncommitted work"
        );

        check.job.emit(Event::Activity(format!("pushing {}", self.name)));
        let forge = location.connect()?;
        let base_branch = match current_branch(&self.repository).await? {
            Some(name) => name,
            None => forge.default_branch().await?,
        };
        self.require_pushed(remote, &base_branch).await?;
        inspect(draft.workspace(), &commit, &self.head).await?;
        self.repository.push(remote, &commit, &self.name).await?;
        let body = description(check, report);
        let new = NewPullRequest { title, body, branch: self.name.clone(), base_branch };
        let opened = forge.create_pull_request(&new).await;
        let opened = opened
            .with_context(|| format!("{} was pushed, but no pull request was opened", self.name))?;
        report.notes.push(format!("Opened {}.", opened.url));
        report.pull_request = Some(opened.url);
        Ok(())
    }

    /// A commit of the fix on HEAD, if the command passes there without the uncommitted work.
    async fn commit_on_head(
        &self,
        draft: &Snapshot,
        check: &JobCheck,
        message: &str,
    ) -> Result<Option<String>> {
        let commit = commit_edits(draft, &self.head, message).await.map(|(commit, _)| commit);
        if self.work == self.head {
            return commit.map(Some);
        }
        let Ok(commit) = commit else { return Ok(None) };
        let committed =
            Snapshot::new(draft.workspace(), Revision::Tree(commit.clone()), Buffers::new());
        let output =
            check.run(&committed, "running the command without your uncommitted work").await?;
        Ok((output.exit_code == Some(0)).then_some(commit))
    }

    /// Fails unless the remote's branch has HEAD, whose commits a push would otherwise publish.
    async fn require_pushed(&self, remote: &Remote, branch: &str) -> Result<()> {
        let repository = &self.repository;
        let mut is_pushed = false;
        if let Some(tip) = repository.remote_tip(remote, branch).await? {
            repository.obtain(remote, &tip, &repository.branch_ref(branch).await?).await?;
            is_pushed = repository.is_ancestor(&self.head, &tip).await?;
        }
        ensure!(
            is_pushed,
            "nothing was pushed, since {branch} on {} lacks the commit that failed; push that first",
            remote.name
        );
        Ok(())
    }
}

/// The pull request's description: the command, the agent's words, and the evidence.
fn description(check: &JobCheck, report: &HealReport) -> String {
    let line = |text: &String| format!("- {}\n", markdown::sanitize_line(&clip(text, 500)));
    // A path on the machine that ran the job means nothing to a reader.
    let evidence = report.evidence.iter().filter(|line| !line.starts_with("Its whole output"));
    let held_back = report.notes.iter().filter(|line| line.starts_with("It was not applied"));
    redact(&format!(
        "{} failed, and an agent wrote this fix. No person has read it yet.\n\n{}\n\n### Evidence\n\n{}",
        markdown::code(&clip(&one_line(&check.task.line()), 500)),
        markdown::sanitize(&clip(&report.account, 4_000)),
        evidence.chain(held_back).take(30).map(line).collect::<String>()
    ))
}
