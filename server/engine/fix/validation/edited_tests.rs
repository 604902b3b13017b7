//! What an edit does to the tests themselves: whether it may remove one, and whether those that it
//! writes need the fix.

use std::sync::Arc;

use anyhow::Result;

use super::EditValidator;
use super::evidence::listed;
use super::reports::TestReports;
use super::test_runs::run_own_tests;
use base::text::Text;
use checks::is_test;
use repo::diff::changed_lines;
use repo::{ChangeSet, FileEdit};
use toolchains::test_runners::{Test, TestStatus};

/// Whether the edits may have taken a test away, or switched one off.
pub fn may_lose_tests(with: &TestReports, edits: &ChangeSet) -> bool {
    let is_edited =
        |test: &Test| test.origin.as_ref().is_none_or(|origin| edits.files().contains_key(origin));
    // A file that skips itself may do so because the edited code no longer imports.
    if with.tests(TestStatus::Skipped).any(|test| test.is_whole_file) {
        return true;
    }
    edits.files().iter().any(|(path, FileEdit { before, after })| {
        let (Some(before), true) = (before, is_test(path)) else {
            return inline_tests(after.as_deref()) < inline_tests(before.as_deref());
        };
        let cuts = |after: &Arc<Text>| {
            changed_lines(before, after).iter().any(|hunk| !hunk.old.is_empty())
        };
        after.as_ref().is_none_or(cuts) || with.tests(TestStatus::Skipped).any(is_edited)
    })
}

/// Runs the edited tests without the fix, and says how they did. A test that passes without the fix
/// shows nothing about it.
pub async fn prove_new_tests(
    validator: &EditValidator<'_>,
    with: &TestReports,
    edits: &ChangeSet,
) -> Result<Option<String>> {
    let (tests, code): (Vec<_>, Vec<_>) = edits.files().iter().partition(|(path, _)| is_test(path));
    let written = tests.into_iter().filter(|(_, edit)| edit.after.is_some());
    let tests: Vec<_> = written.map(|(path, _)| path.clone()).collect();
    let adds_inline = |edit: &FileEdit| {
        inline_tests(edit.after.as_deref()) > inline_tests(edit.before.as_deref())
    };
    if tests.is_empty() && code.iter().any(|(_, edit)| adds_inline(edit)) {
        return Ok(Some(
            "The added test shares a file with the fix, so it was not run without it.".into(),
        ));
    } else if tests.is_empty() || code.is_empty() || with.tests(TestStatus::Passed).next().is_none()
    {
        return Ok(None);
    }
    let unfixed = validator.draft.keeping(is_test);
    let activity = "running the new tests without the fix";
    let without = run_own_tests(validator, &unfixed, &tests, activity).await?;
    let proving = without
        .tests(TestStatus::Failed)
        .filter(|test| with.status_of(test) == Some(TestStatus::Passed));
    let proving: Vec<_> = proving.map(|test| test.name.as_str()).collect();
    let does_not_load =
        without.tests(TestStatus::Failed).any(|test| with.status_of(test).is_none());
    Ok(Some(if !proving.is_empty() {
        format!("Without the fix, {} failed.", listed(&proving))
    } else if does_not_load || without.is_broken() {
        "Without the fix, the edited tests did not build or load.".into()
    } else if without.ran_out_of_time() || without.tests(TestStatus::Passed).next().is_none() {
        "The edited tests were not run to their end without the fix.".into()
    } else {
        "The edited tests pass without the fix too.".into()
    }))
}

/// Counts Rust's test attributes, such as `#[test]` and `#[tokio::test]`.
fn inline_tests(text: Option<&Text>) -> usize {
    text.map_or(0, |text| text.as_str().matches("test]").count())
}
