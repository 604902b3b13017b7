//! Runs the tests that proved the findings, which a fix has to turn green.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{Clock, EditValidator, Validation};
use crate::proof::{TestOutcome, with_test};
use base::finding::ProofTest;
use base::text::pattern;
use base::tool_error::ToolError;
use exec::Task;
use repo::Snapshot;
use toolchains::test_runners::{TestPlan, plan_alone};

/// A statement that fails in every language that a script may be in.
const FAILING_STATEMENT: &str = "\nthe_end_of_the_script_was_reached();\n";

/// What lets a script end with 0 by itself, as `exit 1` does not, or keeps its last line from being
/// code.
static OWN_ENDING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)(?:\b|_)(?:exit|quit|die|exec)\b\s*(?:\(\s*\)|\(?\s*[^\s(1-9'\x22]|$)|SystemExit|\.main\(|\?>|__END__",
    )
});

/// The runs of the findings' tests on an edit. A test that cannot be run has the reason instead.
pub struct ProofRuns<'a>(Vec<(&'a ProofTest, Result<TestPlan, String>)>);

impl<'a> ProofRuns<'a> {
    /// Plans a run for each test that the validator expects to pass.
    pub async fn plan(validator: &EditValidator<'a>) -> Self {
        let mut runs = Vec::new();
        for test in &validator.expectations.proofs {
            let plan = async {
                let configured = &validator.environment.settings.tests.command;
                plan_alone(&with_test(validator.draft, test).await?, configured, test).await
            };
            let plan = if validator.has_tool(agent::tools::names::RUN_TESTS) {
                plan.await.map_err(|error| ToolError::of(&error).message)
            } else {
                Err("the settings do not allow it".to_owned())
            };
            runs.push((test, plan));
        }
        Self(runs)
    }

    /// The commands that would run, to ask permission for.
    pub fn tasks(&self) -> impl Iterator<Item = Task> {
        self.0.iter().filter_map(|(_, plan)| plan.as_ref().ok()).map(TestPlan::shown)
    }

    /// Runs each test as it was written, whatever the edit has put at its path.
    pub async fn validate(
        self,
        validator: &EditValidator<'_>,
        clock: Clock,
        validation: &mut Validation,
    ) -> Result<()> {
        for (test, plan) in self.0 {
            let path = &test.path;
            let permitted = async {
                let plan = plan?;
                let permission = validator.permit(&plan).await;
                permission.map(|()| plan).map_err(|refusal| ToolError::of(&refusal).message)
            };
            let plan = match permitted.await {
                Ok(plan) => plan,
                Err(reason) => {
                    validation.evidence.not_run.push(not_run(test, &reason));
                    continue;
                }
            };
            let run = async |code: &Snapshot, test: &ProofTest, activity: &str| {
                let code = with_test(code, test).await?;
                let report = validator.run_tests(&code, &plan, clock.left(), activity).await?;
                anyhow::Ok(TestOutcome::of(&report, path))
            };
            let subject = format!("The test that proved the finding, {path},");
            let outcome = run(validator.draft, test, "running the finding's test").await?;
            if !matches!(outcome, TestOutcome::Passed) {
                validation
                    .faults
                    .push(format!("{subject} still does not pass.\n{}", outcome.brief()));
                continue;
            }
            // Only its exit code says that a script passed, and the edited code can end it with 0.
            if plan.is_plain_script() && !OWN_ENDING.is_match(&test.content) {
                let content = format!("{}{FAILING_STATEMENT}", test.content);
                let failing = ProofTest { content, path: path.clone() };
                let activity = "checking that the finding's test runs to its end";
                if matches!(run(validator.draft, &failing, activity).await?, TestOutcome::Passed) {
                    let fault = "no longer runs to its end: the edited code exits first.";
                    validation.faults.push(format!("{subject} {fault}"));
                    continue;
                }
            }
            // The code may have changed since the proof.
            let unedited = validator.draft.keeping(|_| false);
            let before =
                run(&unedited, test, "running the finding's test without the edit").await?;
            validation.evidence.passed.push(match before {
                TestOutcome::Passed => {
                    format!("{subject} passes, but does so without the edit too.")
                }
                _ => format!("{subject} now passes."),
            });
        }
        Ok(())
    }
}

/// The line that says why a finding's test was not run.
pub fn not_run(test: &ProofTest, reason: &str) -> String {
    format!("The test that proved the finding, {}, was not run: {reason}.", test.path)
}
