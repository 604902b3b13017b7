//! Tries pending edits before they are offered: the checks, the formatter and the related tests.
//!
//! An [`EditValidator`] runs those in that order, and returns a [`Validation`]. Tests that fail are
//! run again without the edits (`related_tests.rs`), so that only what the edits broke counts
//! against them (`comparison.rs`). [`RedGreenCheck`] is separate: it tells the readers of a new
//! pull request whether its tests fail without the rest of the change.

mod comparison;
mod formatter;
mod red_green;
mod related_tests;

use std::time::{Duration, Instant};

use anyhow::Result;

use self::formatter::Formatters;
pub use self::red_green::RedGreenCheck;
use self::related_tests::RelatedTests;
use agent::dispatch::{EditTarget, ToolDispatcher, ToolEnvironment};
use base::config::VerifyLevel;
use base::finding::Severity;
use base::job::{Event, Job};
use checks::{Checker, breaks_syntax};
use exec::Task;
use repo::{Change, FileEdit, Snapshot};
use toolchains::test_runners::Test;

const IN_A_COPY: &str =
    "They ran in a copy, where a package installed from your folder may lack the edit.";

/// Checks, formats and tests the pending edits of a snapshot.
pub struct EditValidator<'a> {
    /// The job that the commands belong to.
    pub job: &'a Job,
    /// The settings, and the means to run commands on the edited code.
    pub environment: &'a ToolEnvironment,
    /// The dispatcher that decides whether a command may run.
    pub dispatcher: &'a ToolDispatcher,
    /// The snapshot with the pending edits. Formatting adds to its edits.
    pub draft: &'a Snapshot,
    /// The commit at which the branch's change starts.
    pub old: &'a str,
    /// What the tests have to show.
    pub expectations: &'a TestExpectations,
}

/// What the tests have to show about an edit, besides that it breaks none.
#[derive(Default)]
pub struct TestExpectations {
    /// Failed tests that have to pass now.
    pub must_pass: Vec<Test>,
    /// Whether the task is to write tests. A new test may then fail, since that is how it shows a
    /// fault.
    pub adds_tests: bool,
}

/// The result of validating pending edits.
#[derive(Default)]
pub struct Validation {
    /// Why the edits cannot be offered. Each starts with a line that can stand alone.
    pub faults: Vec<String>,
    /// Warnings that are worth a second look, but as likely our mistake as the edit's.
    pub warnings: Vec<String>,
    /// What was shown, in sentences for a person.
    pub evidence: Vec<String>,
    /// The tests that passed with the edits.
    pub passed: Vec<Test>,
}

/// Tracks what is left of `fix.verify_seconds`.
#[derive(Clone, Copy)]
struct Clock {
    started: Instant,
    limit: Duration,
}

impl EditValidator<'_> {
    /// Runs the built-in checks and, if they find no fault and the settings allow it, the formatter
    /// and the tests.
    pub async fn run(&self) -> Result<Validation> {
        self.job.emit(Event::Activity("checking the edit".to_owned()));
        let mut validation = self.check().await?;
        if !validation.faults.is_empty() {
            return Ok(validation);
        }
        if self.environment.settings.fix.verify == VerifyLevel::Checks {
            validation.evidence.push("Nothing was run: `fix.verify` is `checks`.".to_owned());
        } else {
            self.format_and_test(&mut validation).await?;
        }
        validation.evidence.push("The built-in checks found nothing new.".to_owned());
        validation.evidence.extend(validation.warnings.clone());
        Ok(validation)
    }

    async fn check(&self) -> Result<Validation> {
        let change = Change::pending_in(self.draft, self.old);
        let checker = Checker::default();
        let database = self.environment.config.database.as_ref();
        let found =
            [checker.within_files(&change).await?, checker.across_files(&change, database).await?];
        let found =
            found.into_iter().flatten().filter(|finding| finding.severity >= Severity::Warning);
        let faults = found.map(|finding| {
            format!("{}: {}\n{}", finding.site.location(), finding.title, finding.message)
        });
        let mut validation = Validation { faults: faults.collect(), ..Validation::default() };
        for (path, FileEdit { before, after }) in self.draft.pending().files() {
            let (Some(before), Some(after)) = (before, after) else { continue };
            if validation.faults.is_empty() && breaks_syntax(path, before, after) {
                validation.warnings.push(format!("{path} may no longer parse."));
            }
        }
        Ok(validation)
    }

    async fn format_and_test(&self, validation: &mut Validation) -> Result<()> {
        let mut paths = self.draft.pending().files().keys().cloned().collect::<Vec<_>>();
        if let EditTarget::Draft(view) = &self.environment.target {
            view.discard_command_output().await?;
        }
        let formatters = Formatters::plan(self, &paths).await;
        paths.extend(self.expectations.must_pass.iter().filter_map(|test| test.file.clone()));
        let suite = RelatedTests::plan(self, self.draft, &paths).await?;
        // One question covers both, and each then goes by the answer.
        if let Some(both) = Task::joint_access(formatters.tasks().chain(suite.tasks())) {
            drop(self.dispatcher.permit(self.job, both).await);
        }
        let limit = Duration::from_secs(self.environment.settings.fix.verify_seconds);
        let clock = Clock { started: Instant::now(), limit };
        let formatted = formatters.run(self, clock).await?;
        match suite.validate(self, &paths, clock, validation).await? {
            Err(reason) if formatted.is_none() => {
                validation.evidence.push(format!("Nothing was run: {reason}."));
            }
            Err(reason) => validation.evidence.push(format!("No test was run: {reason}.")),
            Ok(()) if matches!(&self.environment.target, EditTarget::Draft(view) if view.is_copy()) =>
            {
                validation.evidence.push(IN_A_COPY.to_owned());
            }
            Ok(()) => {}
        }
        validation.evidence.extend(formatted);
        Ok(())
    }

    /// Whether a tool is allowed. The settings can take a tool away, and then we do not use it
    /// either.
    fn has_tool(&self, name: &str) -> bool {
        self.dispatcher.registry().names().contains(&name)
    }
}

impl Clock {
    fn left(self) -> Duration {
        self.limit.saturating_sub(self.started.elapsed())
    }
}
