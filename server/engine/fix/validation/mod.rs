//! Tries pending edits before they are offered: the checks, the formatter and the related tests.

mod comparison;
mod formatting;
mod red_green;
mod testing;

use std::time::{Duration, Instant};

use anyhow::Result;

use self::formatting::Formatters;
pub use self::red_green::RedGreenCheck;
use self::testing::RelatedTests;
use agent::dispatch::{ToolDispatcher, ToolEnvironment};
use base::config::VerifyLevel;
use base::finding::Severity;
use base::job::{Event, Job};
use checks::{Checker, breaks_syntax};
use exec::Task;
use repo::{Change, FileEdit, Snapshot};
use toolchains::test_runners::Test;

const IN_A_COPY: &str =
    "They ran in a copy, where a package installed from your folder may lack the edit.";

pub struct EditValidator<'a> {
    pub job: &'a Job,
    pub desk: &'a ToolEnvironment,
    pub gate: &'a ToolDispatcher,
    /// Formatting adds to its edits.
    pub draft: &'a Snapshot,
    /// Where the branch's change starts.
    pub old: &'a str,
    pub aim: &'a TestExpectations,
}

#[derive(Default)]
pub struct TestExpectations {
    /// Failed tests that have to pass now.
    pub mends: Vec<Test>,
    /// A new test may then fail, since that is how it shows a fault.
    pub adds_tests: bool,
}

#[derive(Default)]
pub struct Validation {
    /// Why the edits cannot be offered. Each starts with a line that can stand alone.
    pub faults: Vec<String>,
    /// Worth a second look, but as likely our mistake as the edit's.
    pub doubts: Vec<String>,
    /// What was shown, in sentences for a person.
    pub evidence: Vec<String>,
    pub passed: Vec<Test>,
}

/// What is left of `fix.verify_seconds`.
#[derive(Clone, Copy)]
struct Clock {
    started: Instant,
    limit: Duration,
}

impl EditValidator<'_> {
    pub async fn hold(&self) -> Result<Validation> {
        self.job.emit(Event::Activity("checking the edit".to_owned()));
        let mut outcome = self.check().await?;
        if !outcome.faults.is_empty() {
            return Ok(outcome);
        }
        if self.desk.settings.fix.verify == VerifyLevel::Checks {
            outcome.evidence.push("Nothing was run: `fix.verify` is `checks`.".to_owned());
        } else {
            self.run(&mut outcome).await?;
        }
        outcome.evidence.push("The built-in checks found nothing new.".to_owned());
        outcome.evidence.extend(outcome.doubts.clone());
        Ok(outcome)
    }

    async fn check(&self) -> Result<Validation> {
        let (change, checker) = (Change::pending_in(self.draft, self.old), Checker::default());
        let found = [checker.within_files(&change).await?, checker.across_files(&change).await?];
        let found = found.into_iter().flatten().filter(|it| it.severity >= Severity::Warning);
        let faults =
            found.map(|it| format!("{}: {}\n{}", it.site.location(), it.title, it.message));
        let mut outcome = Validation { faults: faults.collect(), ..Validation::default() };
        for (path, FileEdit { before, after }) in self.draft.pending().files() {
            let (Some(before), Some(after)) = (before, after) else { continue };
            if outcome.faults.is_empty() && breaks_syntax(path, before, after) {
                outcome.doubts.push(format!("{path} may no longer parse."));
            }
        }
        Ok(outcome)
    }

    async fn run(&self, outcome: &mut Validation) -> Result<()> {
        let mut paths = self.draft.pending().files().keys().cloned().collect::<Vec<_>>();
        if let Some(staging) = &self.desk.staging {
            staging.stage.forget_leftovers().await?;
        }
        let formatters = Formatters::plan(self, &paths).await;
        paths.extend(self.aim.mends.iter().filter_map(|test| test.file.clone()));
        let suite = RelatedTests::plan(self, self.draft, &paths).await?;
        // One question covers both, and each then goes by the answer.
        if let Some(both) = Task::joint_access(formatters.tasks().chain(suite.tasks())) {
            drop(self.gate.permit(self.job, both).await);
        }
        let limit = Duration::from_secs(self.desk.settings.fix.verify_seconds);
        let clock = Clock { started: Instant::now(), limit };
        let formatted = formatters.run(self, clock).await?;
        match suite.judge(self, &paths, clock, outcome).await? {
            Err(reason) if formatted.is_none() => {
                outcome.evidence.push(format!("Nothing was run: {reason}."));
            }
            Err(reason) => outcome.evidence.push(format!("No test was run: {reason}.")),
            Ok(()) if self.desk.staging.as_ref().is_some_and(|it| it.stage.is_copy()) => {
                outcome.evidence.push(IN_A_COPY.to_owned());
            }
            Ok(()) => {}
        }
        outcome.evidence.extend(formatted);
        Ok(())
    }

    /// The settings can take a tool away, and then we do not use it either.
    fn has_tool(&self, name: &str) -> bool {
        self.gate.registry().names().contains(&name)
    }
}

impl Clock {
    fn left(self) -> Duration {
        self.limit.saturating_sub(self.started.elapsed())
    }
}
