//! Writes a fix to the user's folder, if it is small and safe enough to go unread.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::Regex;

use super::branch::HealBranch;
use super::job_check::{JobCheck, printed};
use crate::fix::Fixer;
use crate::review::{self, ReviewRequest};
use crate::session::Session;
use crate::undo::{self, UndoTarget};
use base::finding::Severity;
use base::gap::GapReason;
use base::job::Event;
use base::outcome::describe;
use base::secrets::redact_logged;
use exec::CodeLocation;
use repo::history::{ChangeOrigin, Conflicts, IsRunning, UndoLabel};
use repo::{ChangeSet, Scope};
use toolchains::test_runners::telling_line;

const MOST_FILES: usize = 20;
const MOST_LINES: usize = 400;

/// Paths of configuration, of package managers' files and of `.env` files, in lower case.
static SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?:^|/)(?:(?:config|configs|conf|settings)/.*|\.[^/]*(?:/.*)?|(?:config|settings)\.\w+|[^/]*\.(?:config|conf)\.\w+",
        r"|[^/]*\.(?:toml|ya?ml|ini|cfg|conf|env|lock|lockb|properties|gemspec|gradle|csproj)",
        r"|(?:composer|package|package-lock|npm-shrinkwrap|tsconfig[^/]*|appsettings[^/]*)\.json",
        r"|go\.(?:mod|sum|work)|gemfile|pipfile|setup\.py|pom\.xml|dockerfile|(?:requirements|constraints)[^/]*(?:/[^/]*)?\.(?:txt|in))$",
    ))
    .expect("the pattern is valid")
});

/// Writes the fixer's edits, and runs the command in the user's folder. The inner error says why
/// the folder is left as it was.
pub async fn apply(
    session: &Session,
    fixer: &Fixer<'_>,
    check: &JobCheck,
    branch: &HealBranch,
) -> Result<Result<(), String>> {
    let changes = fixer.snapshot.pending();
    if let Some(reason) = exceeded_limit(&changes) {
        return Ok(Err(reason));
    } else if !fixer.is_fully_tested {
        return Ok(Err("not all of the project's tests ran".to_owned()));
    }
    let commit = branch.commit_on_uncommitted_work(&fixer.snapshot, "Fix").await?;
    if let Some(reason) = new_analyzer_error(session, check, commit).await {
        return Ok(Err(reason));
    }

    // One entry holds the fix and whatever the command then writes.
    let recorder = &check.environment.recorder;
    let label = UndoLabel::new(ChangeOrigin::Fix, &format!("heal {}", check.task.line()));
    recorder.use_one_entry(label.clone());
    if let Err(error) = recorder.apply(label.clone(), changes).await {
        return Ok(Err(describe(&error)));
    }
    check.job.emit(Event::Activity("running the command in your folder".to_owned()));
    let has_ended: IsRunning = Arc::new(|| false);
    let run = async {
        let _recording = recorder.begin(label, Arc::clone(&has_ended)).await?;
        check.environment.runner.run(&check.task, CodeLocation::Disk).await
    };
    let output = check.job.cancellable(run).await;
    recorder.record(has_ended).await;
    let cause = match output {
        Ok(output) if output.exit_code == Some(0) => return Ok(Ok(())),
        Ok(output) => telling_line(&redact_logged(&printed(&output))),
        Err(error) => describe(&error),
    };
    undo::run(session, UndoTarget::LastFix, Conflicts::Refuse).await?;
    Ok(Err(format!("the command still failed in your folder ({cause})")))
}

fn exceeded_limit(changes: &ChangeSet) -> Option<String> {
    let files = changes.files();
    let (added, removed) = changes.line_counts();
    if files.keys().all(checks::is_test) {
        return Some("it changes only tests".to_owned());
    } else if files.len() > MOST_FILES {
        return Some(format!("it changes {} files, and the limit is {MOST_FILES}", files.len()));
    } else if added + removed > MOST_LINES {
        return Some(format!(
            "it changes {} lines, and the limit is {MOST_LINES}",
            added + removed
        ));
    }
    files.iter().find_map(|(path, edit)| {
        let name = path.as_str().to_lowercase();
        let is_migration =
            |folder| ["migrations", "migrate", "migration", "alembic"].contains(&folder);
        if edit.before.is_some() && name.split('/').rev().skip(1).any(is_migration) {
            Some(format!("{path} is a migration, which may have run already"))
        } else {
            SETTINGS.is_match(&name).then(|| format!("{path} holds settings or dependencies"))
        }
    })
}

/// What the project's analyzers have against the commit, or why they could not tell.
async fn new_analyzer_error(session: &Session, check: &JobCheck, commit: String) -> Option<String> {
    let request = ReviewRequest {
        scope: Some(Scope::Commit(commit)),
        checks_only: true,
        is_unfiltered: true,
        ..ReviewRequest::default()
    };
    let report = review::run_unrecorded(session, &check.job, &request).await;
    let mut errors = report.findings.iter().filter(|finding| finding.severity >= Severity::Warning);
    let error = errors.next().map(|finding| {
        format!("{} reports {} at {}", finding.source, finding.title, finding.site.location())
    });
    let mut gaps = report.coverage.gaps.iter().filter(|gap| gap.reason == GapReason::Analyzer);
    let gap = gaps.next().map(|gap| gap.detail.trim_end_matches('.').to_owned());
    error.or(report.failure.as_ref().map(describe)).or(gap)
}
