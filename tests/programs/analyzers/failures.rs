//! Analyzers that are absent, crash, print nonsense or never end.

use std::fs::File;
use std::process::{Child, Stdio};

use support::project::{Project, binary};
use support::scripts::{assert_has, assert_lacks};
use support::wait_until;

use super::{CLEAN, RUFF, SCRATCH, UNUSED_IMPORT, custom, left_in_scratch, spots};

fn project_with(settings: &str) -> Project {
    let project = Project::with(&[RUFF, ("app.py", CLEAN)]);
    project.user_settings(settings);
    project.write("app.py", UNUSED_IMPORT);
    project
}

#[test]
fn an_absent_analyzer_is_named_and_fails_no_gate() {
    let project = project_with(&custom("ghost", "sarif", &["no-such-analyzer"]));
    let run = project.review(&["--yes", "--no-model", "--fail-on=critical"]);
    let said = ["Gaps: no result from ghost.", "Did not run ghost, which is not installed."];
    assert_has(run.json(0)["text"].as_str().unwrap(), &said);
    assert_lacks(&run.stderr, &["warning: "]);
    assert_has(&project.run(&["doctor"]).stdout, &["ghost, in the root, is not installed"]);
}

#[test]
fn a_broken_analyzer_warns_and_fails_only_a_gate() {
    let elsewhere =
        "<checkstyle><file name=\"/no/such.py\"><error line=\"1\"/></file></checkstyle>";
    for (script, cause) in [
        ("echo 'bad rules' >&2; exit 3", "exit status: 3: bad rules"),
        ("echo '<checkstyle/>'; kill -KILL $$", "SIGKILL"),
        ("echo '<checkstyle/>'; exit 1", "its report does not explain"),
        ("echo 'All is well'", "cannot read what it printed, `All is well`"),
        ("echo '<checkstyle><file name='", "cannot read what it printed"),
        ("true", "printed no report"),
        (&format!("echo '{elsewhere}'"), "`/no/such.py`, which does not exist"),
    ] {
        let project = project_with(&custom("shaky", "checkstyle", &["sh", "-c", script]));
        let run = project.review(&["--yes"]);
        assert_has(&run.stderr, &["warning: shaky did not finish", cause]);
        assert_eq!(spots(&run.json(0)), ["app.py:1:8-1:10 F401"]);
        let gate = project.review(&["--yes", "--no-model", "--fail-on=critical"]);
        assert_has(&gate.error(), &["shaky", cause]);
    }
}

#[test]
fn a_gate_does_not_pass_because_the_old_code_took_too_long() {
    let script = "grep -q print app.py && sleep 1000; exec ruff check --output-format=sarif app.py";
    let project = Project::with(&[RUFF, ("app.py", "import os\nprint(os)\n")]);
    project.user_settings(&format!(
        "limits.analyzer_seconds = 4\n{}",
        custom("ruff", "sarif", &["sh", "-c", script])
    ));
    project.write("app.py", "import os\n");
    let gate = project.review(&["--yes", "--no-model", "--fail-on=warning"]);
    assert_has(&gate.error(), &["on the old code", "limits.analyzer_seconds"]);
}

#[test]
fn a_real_tool_with_bad_settings_is_quoted() {
    let project = project_with("");
    project.write(RUFF.0, "lint.select = ['NOSUCH']\n");
    assert_has(&project.review(&["--yes"]).stderr, &["ruff did not finish", "NOSUCH"]);
}

/// A review whose analyzer has a child that holds a lock on the file until it ends.
fn review_with_grandchild(settings: &str, then: &str) -> (Child, File, Project) {
    let script = format!("cd {SCRATCH}; exec 9>held; flock 9; sleep 1000 & touch started; {then}");
    let project = project_with(&format!(
        "{settings}\n{}",
        custom("slow", "checkstyle", &["sh", "-c", &script])
    ));
    let mut command = project.command(binary());
    let review = command
        .args(["review", "--yes"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("the analyzer starts", || left_in_scratch(&project, "started").is_some());
    (review, File::open(left_in_scratch(&project, "held").unwrap()).unwrap(), project)
}

#[test]
fn however_a_run_ends_its_children_end_with_it() {
    for (settings, then, signal, code, words) in [
        ("", "echo '<checkstyle/>'", None, 0, ""),
        ("limits.analyzer_seconds = 3", "wait", None, 0, "raise `limits.analyzer_seconds`"),
        ("", "wait", Some("INT"), 2, "cancelled"),
        ("", "wait", Some("TERM"), 143, ""),
    ] {
        let (review, held, project) = review_with_grandchild(settings, then);
        if let Some(signal) = signal {
            let kill = format!("kill -{signal} {}", review.id());
            project.command("sh").args(["-c", &kill]).status().unwrap();
        }
        wait_until(&format!("the child ends: {then} {signal:?}"), || held.try_lock().is_ok());
        let output = review.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        assert_has(&String::from_utf8_lossy(&output.stderr), &[words]);
    }
}
