//! Real Neovim with the plugin. The scenarios here run headless and look at buffers.

mod install;
mod screens;

use serde_json::json;
use support::model::{Answer, ModelServer};
use support::project::{Project, Run};
use support::scripts::assert_has;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
const FAULTY: &str = "def label(n):\n    icon = \"😀\"; return icon * (n - 1)\n";

fn run_scenario(name: &str, content: &str) -> (Project, ModelServer) {
    let model = ModelServer::chat(|seen| {
        let finding = json!({
            "path": "badge.py", "line": 9, "quote": "(n - 1)", "replacement": "n", "severity": "warning",
            "category": "bug", "title": "One icon too few", "message": "label(1) is empty.",
        });
        match seen.turn {
            _ if seen.tools.iter().any(|tool| tool == "submit_review") => {
                Answer::call("submit_review", json!({"summary": "", "findings": [finding]}))
            }
            _ if seen.prompt.contains("Is it meant?") => Answer::text("REFUTED: It is meant."),
            _ if seen.prompt.contains("5min?") => Answer::text("Five minutes is no count."),
            _ if seen.prompt.contains("Explain this finding") => {
                Answer::text("Try 1.\n\nThen the label has no icon.\n\nvim: set tabstop=3 :")
            }
            0 => Answer::calls(vec![
                ("edit_file", json!({"path": "badge.py", "old": "(n - 1)", "new": "max(n, 0)"})),
                (
                    "edit_file",
                    json!({"path": "page.py", "old": "label(stars + 1)", "new": "label(stars)"}),
                ),
                (
                    "edit_file",
                    json!({"path": "README.md", "old": "# Sample", "new": "# Sample\nBadges."}),
                ),
                (
                    "write_file",
                    json!({"path": "tests/test_badge.py", "content": "assert label(1)\n"}),
                ),
            ]),
            _ => Answer::text("Counted from one."),
        }
    });
    let mut project = Project::with(&[
        ("badge.py", "def label(n):\n    pass\n"),
        ("page.py", "print(label(stars + 1))"),
    ]);
    project.write("badge.py", content);
    model.configure(&mut project);
    project.put_binary_on_path();

    let mut nvim = project.command("nvim");
    nvim.args(["--clean", "--cmd", &format!("set runtimepath+={CHECKOUT}/editors/nvim")]);
    let run = Run::of(
        nvim.args(["-l", &format!("{CHECKOUT}/tests/programs/neovim/scenarios.lua"), name]),
        "",
    );
    assert_eq!((run.code, run.stdout.as_str()), (0, "done"), "{}", run.stderr);
    (project, model)
}

#[test]
fn review_fix_and_undo() {
    let (project, _) = run_scenario("review_fix_and_undo", FAULTY);
    assert_eq!(project.git(&["status", "--short"]), " M badge.py");
    assert_eq!(project.read("badge.py"), FAULTY);
}

#[test]
fn a_suggested_fix_keeps_the_bom_and_line_endings() {
    let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let (project, model) = run_scenario("suggested_fix_after_typing", &as_on_windows(FAULTY));
    let expected = format!("import os\n{}", FAULTY.replace("(n - 1)", "n"));
    assert_eq!((project.read("badge.py"), model.requests().len()), (as_on_windows(&expected), 1));
}

#[test]
fn a_suggested_fix_keeps_stray_carriage_returns_on_its_line() {
    let faulty = FAULTY.replace("1)\n", "1)\r\n").replace('😀', "a\rb");
    let (project, _) = run_scenario("suggested_fix_after_typing", &faulty);
    assert_eq!(project.read("badge.py"), format!("import os\n{}", faulty.replace("(n - 1)", "n")));
}

#[test]
fn an_edit_that_a_keystroke_overtakes_is_sent_again() {
    let (project, _) = run_scenario("overtaken_edit", FAULTY);
    assert_eq!(project.read("badge.py"), format!("import os\n{}", FAULTY.replace("(n - 1)", "n")));
}

#[test]
fn a_buffer_that_is_emptied_and_restored_stays_in_step() {
    let (_, model) = run_scenario("emptied_and_restored", FAULTY);
    assert!(model.requests()[0].prompt.contains("lines=\"3\""));
}

#[test]
fn a_finding_can_be_explained_and_dismissed() {
    let (project, _) = run_scenario("explain_and_dismiss", FAULTY);
    assert_eq!(project.review(&[]).json(0)["dismissed"], 1);
    assert_has(&project.read(".secondlook/dismissed.toml"), &["It counts from two."]);
}

#[test]
fn the_log_has_each_event_once_and_the_status_names_the_model() {
    run_scenario("log_and_status", FAULTY);
}

#[test]
fn a_file_with_no_git_is_reviewed_whole() {
    run_scenario("no_git", FAULTY);
}

#[test]
fn another_tools_diagnostic_can_be_fixed() {
    let (_, model) = run_scenario("foreign_diagnostic", FAULTY);
    let prompt = &model.requests()[0].prompt;
    assert!(
        prompt.contains("linter (L1) reports: too few") && prompt.contains("code:\n\n(n - 1)\n"),
        "{prompt}"
    );
}

#[test]
fn completion_offers_only_what_fits() {
    run_scenario("completion", FAULTY);
}

#[test]
fn each_scope_and_the_focus_reach_the_server() {
    let (_, model) = run_scenario("scopes", FAULTY);
    assert_has(&model.requests()[0].text, &["emoji and widths"]);
}

#[test]
fn an_instruction_and_a_test_are_about_the_selected_lines() {
    let (_, model) = run_scenario("ranges", FAULTY);
    let prompts: Vec<_> = model.requests().into_iter().filter(|seen| seen.turn == 0).collect();
    assert_has(&prompts[0].prompt, &["Never go below zero", "badge.py:2"]);
    assert_has(&prompts[1].prompt, &["test", "badge.py:1"]);
}

#[test]
fn a_preview_that_is_closed_or_out_of_sight_is_not_accepted() {
    run_scenario("unseen_preview", FAULTY);
}

#[test]
fn pytest_runs_once_it_is_approved_and_its_failure_shows() {
    run_scenario("failing_test", FAULTY);
}

#[test]
fn health_reports_the_server_and_a_missing_binary() {
    run_scenario("health", FAULTY);
}
