//! The code before and after a change, on clean copies of which a test is run.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::OnceCell;

use super::outcome::TestOutcome;
use agent::dispatch::ToolEnvironment;
use base::finding::ProofTest;
use base::path::RepoPath;
use base::store;
use base::text::Text;
use exec::Checkout;
use repo::{Buffers, Change, Content, FileChange, Revision, Snapshot};
use toolchains::test_runners::{TestPlan, appended_module, test_file_text};

/// Files that take the place of a side's own for one run.
pub type Replacements = BTreeMap<RepoPath, Arc<Text>>;

/// One end of a change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The code before it.
    Base,
    /// The code after it.
    Change,
}

/// Both ends of a change, and the means to run commands on them.
pub struct Sides {
    /// The settings, and what starts commands.
    pub environment: Arc<ToolEnvironment>,
    /// The commit or tree that the change starts from.
    pub base_commit: String,
    /// The changed files.
    pub files: Vec<FileChange>,
    old: Snapshot,
    new: Snapshot,
    digests: OnceCell<Digests>,
}

/// Digests of what a test can depend on.
pub struct Digests {
    /// Of both sides, and what is installed.
    pub all: String,
    /// Of what is installed.
    pub installed: String,
}

/// A fork of the snapshot that has the test too.
pub async fn with_test(snapshot: &Snapshot, test: &ProofTest) -> Result<Snapshot> {
    let fork = snapshot.fork();
    let text = test_file_text(test, fork.read(&test.path).await?.text());
    fork.edit(&test.path, text).await?;
    Ok(fork)
}

/// Whether the test can go at its path and lose nothing: there is no file, or the test only adds to
/// a test's file, or it is a module for the end of a Rust file.
pub async fn fits_at_its_path(snapshot: &Snapshot, test: &ProofTest) -> Result<bool> {
    Ok(match snapshot.read(&test.path).await? {
        Content::Missing => true,
        Content::Text(text) => {
            let mut own = test.content.lines();
            let keeps_all = text.lines().all(|line| own.any(|own| own == line));
            let is_same = text.line_count() == test.content.lines().count();
            appended_module(test).is_some()
                || (keeps_all && (is_same || checks::is_test(&test.path)))
        }
        _ => false,
    })
}

impl Sides {
    /// The ends of `change`.
    pub fn new(environment: Arc<ToolEnvironment>, change: &Change) -> Self {
        let base_commit = change.old().to_owned();
        let old = Revision::Tree(base_commit.clone());
        Self {
            environment,
            base_commit,
            files: change.files.clone(),
            old: Snapshot::new(change.new.workspace(), old, Buffers::new()),
            new: change.new.without_ignored(),
            digests: OnceCell::new(),
        }
    }

    /// The code of one side.
    pub fn code(&self, side: Side) -> &Snapshot {
        match side {
            Side::Base => &self.old,
            Side::Change => &self.new,
        }
    }

    /// The time that all runs of one test may take together.
    pub fn time_limit(&self) -> Duration {
        Duration::from_secs(self.environment.settings.fix.verify_seconds)
    }

    /// The digests of what a test can depend on.
    pub async fn digests(&self) -> Result<&Digests> {
        let digests = || async {
            let copy = self.copy(Side::Change, &Replacements::new()).await?;
            let code = copy.digest_of_code().await?;
            let installed =
                copy.digest_of_surroundings(&self.environment.runner, Vec::new()).await?;
            let all = store::digest([self.base_commit.as_str(), &code, &installed]);
            Ok(Digests { all, installed })
        };
        self.digests.get_or_try_init(digests).await
    }

    /// Runs a permitted plan for the tests in `file`, on a clean copy of a side with `replacements`.
    /// It takes its time from `left`. Waiting for the copy does not count.
    pub async fn run(
        &self,
        side: Side,
        replacements: &Replacements,
        plan: &TestPlan,
        file: &RepoPath,
        left: &mut Duration,
    ) -> Result<TestOutcome> {
        if left.is_zero() {
            return Ok(TestOutcome::TimedOut);
        }
        let runner = &self.environment.runner;
        let copy = self.copy(side, replacements).await?;
        let folder = tempfile::tempdir_in(runner.temp_folder())?;
        let report_file = folder.path().join("report");
        let mut task = plan.prepare(&report_file)?;
        task.limit = task.limit.min(*left);
        let started = Instant::now();
        let output = runner.run(&task, copy.location()).await?;
        *left = left.saturating_sub(started.elapsed());
        // A failure is only placed in a file that the snapshot knows.
        let known = self.new.with_contents(&[(file.clone(), Some(Vec::new()))].into());
        let mut report = plan.read(&known, &report_file, &output)?;
        report.output = report.output.replace(&format!("{}/", copy.root().display()), "");
        Ok(TestOutcome::of(&report, file))
    }

    /// Both sides take turns in one folder. So no path tells them apart, and a build tool sees by
    /// the files' times what it has to build again.
    async fn copy(&self, side: Side, replacements: &Replacements) -> Result<Checkout> {
        let mut files = BTreeMap::new();
        for (path, text) in replacements {
            let bytes =
                text.encode().with_context(|| format!("cannot write {path} as it is encoded"));
            files.insert(path.clone(), bytes?);
        }
        let changed = self.files.iter().map(|file| file.path.clone());
        let in_memory: Vec<_> = changed.chain(self.new.unsaved()).collect();
        let old = (side == Side::Base).then_some(self.base_commit.as_str());
        Checkout::with_files(&self.environment.runner, &self.new, &in_memory, old, &files).await
    }
}
