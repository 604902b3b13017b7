//! Findings as they come, and those of the terminal and of an earlier editor.

use serde_json::json;
use support::lsp::Client;
use support::model::{Answer, ModelServer};
use support::scripts::{self, github_token, verdict};

use super::{FAULTY, Latch, edit, faulty_project, finding, reviewed, submit};

/// What a newly started editor shows in the file.
fn after_restart(project: &support::project::Project, text: &str, lines: &[u64]) {
    let mut client = Client::start(project);
    client.open("stats.py", text);
    client.diagnostics_on("stats.py", lines);
}

#[test]
fn a_finding_is_published_once_it_is_verified_and_not_before() {
    let latch = Latch::default();
    let held = latch.clone();
    let model = scripts::spotter().verifying(move |seen| {
        let is_slow = seen.prompt.contains("at a.py:2: The first price is left out\n");
        if is_slow {
            held.pass();
        }
        verdict(!is_slow, "")
    });
    let project = scripts::faulty_cart(&model);
    project.write("a.py", scripts::FAULTY);
    let mut client = Client::start(&project);
    client.command("review", &json!({}));
    client.diagnostics_on("cart.py", &[1]);
    latch.open();
    client.message("1 finding dropped by the verifier");
    client.sync();
    assert!(!client.diagnostics.contains_key(&client.uri("a.py")));
}

#[test]
fn findings_survive_a_restart_and_edits_made_meanwhile() {
    let (client, project, model) = reviewed(Vec::new(), &Latch::opened());
    drop(client);
    project.write("stats.py", format!("import os\n{FAULTY}"));
    let mut client = Client::start(&project);
    client.diagnostics_on("stats.py", &[3]);
    client.open("stats.py", &format!("import os\n{FAULTY}"));
    client.pick("stats.py", 3, "Apply suggested fix");
    client.message("changed stats.py");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_terminals_review_appears_in_a_running_editor_and_costs_nothing_there() {
    let model = ModelServer::chat(|seen| submit(&[finding()][seen.number.min(1)..]));
    let project = faulty_project(&model);
    let text = FAULTY.replace("1)\n", &format!("1)  # {}\n", github_token()));
    project.write("stats.py", &text);
    project.user_settings("checks.off = ['credentials']\n");
    let mut client = Client::start(&project);
    client.open("stats.py", &text);
    client.diagnostics_on("stats.py", &[]);
    project.review(&[]);
    client.diagnostics_on("stats.py", &[2]);
    assert_eq!(client.review()["usage"]["requests"], 0);

    // A hook that runs only the checks says nothing about a model's findings.
    project.review(&["--no-model"]);
    after_restart(&project, &text, &[2]);
    project.review(&["--no-cache"]);
    client.diagnostics_on("stats.py", &[]);
}

#[test]
fn a_review_that_could_not_have_made_a_finding_does_not_erase_it() {
    let model = ModelServer::chat(|seen| submit(&[finding()][seen.number.min(1)..]));
    let project = faulty_project(&model);
    project.git(&["switch", "-qc", "work"]);
    project.commit("Change the mean");
    project.review(&["--branch"]);
    let text = format!("{FAULTY}x = 1\n");
    project.write("stats.py", &text);
    project.git(&["add", "-A"]);
    for flags in [&[][..], &["--staged"], &["--branch", "--focus=security"]] {
        assert_eq!(project.review(flags).json(0)["verdict"], "lgtm");
    }
    after_restart(&project, &text, &[2]);
    project.review(&["--branch"]);
    after_restart(&project, &text, &[]);
}

#[test]
fn the_terminal_does_not_erase_a_finding_on_unsaved_text() {
    let model = ModelServer::chat(|_| submit(&[finding()]));
    let project = faulty_project(&model);
    project.write("stats.py", super::SOUND);
    let mut client = Client::start(&project);
    client.open("stats.py", FAULTY);
    client.review();
    let report = project.review(&["--branch"]).json(0);
    assert_eq!(report["outcome"], "nothing_to_review");
    assert_eq!(report["since_last_review"]["fixed"].as_array().map(Vec::len), Some(0));
    after_restart(&project, FAULTY, &[2]);
    client.diagnostics_on("stats.py", &[2]);
}

#[test]
fn a_terminals_findings_come_as_they_are_verified_and_stay_on_their_branch() {
    let latch = Latch::default();
    let held = latch.clone();
    let model =
        ModelServer::chat(|_| submit(&[finding(), scripts::claim("stats.py", 2, "total =")]));
    let model = model.verifying(move |seen| {
        if seen.prompt.contains("<known>") {
            held.pass();
        }
        verdict(true, "")
    });
    let project = faulty_project(&model);
    let mut client = Client::start(&project);
    let review = project.spawn(&["review"]);
    client.diagnostics_on("stats.py", &[1]);
    project.git(&["switch", "-qc", "other"]);
    latch.open();
    review.wait_with_output().unwrap();
    after_restart(&project, FAULTY, &[]);
    project.git(&["switch", "-q", "main"]);
    client.diagnostics_on("stats.py", &[1, 2]);
}

#[test]
fn a_finding_whose_verifier_failed_says_so() {
    let model =
        ModelServer::chat(|_| submit(&[finding()])).verifying(|_| Answer::error(401, "bad key"));
    let project = faulty_project(&model);
    let mut client = Client::start(&project);
    client.review();
    let shown = client.diagnostics_on("stats.py", &[2]);
    assert!(shown[0]["message"].as_str().unwrap().starts_with("Not verified: Divides"));
}

#[test]
fn the_terminal_fixes_an_editors_finding() {
    let (mut client, project, _model) = reviewed(Vec::new(), &Latch::opened());
    let id = client.diagnostics_on("stats.py", &[2])[0]["data"]["id"].clone();
    assert_eq!(project.run(&["fix", id.as_str().unwrap()]).code, 0);
    assert_eq!(project.read("stats.py"), super::SOUND);
}

#[test]
fn the_terminal_reuses_what_the_editor_paid_for() {
    let (_client, project, _model) = reviewed(Vec::new(), &Latch::opened());
    let report = project.review(&[]).json(0);
    assert_eq!((scripts::places(&report).len(), &report["usage"]["requests"]), (1, &json!(0)));
}

#[test]
fn each_branch_has_its_own_findings() {
    let (mut client, project, _model) = reviewed(Vec::new(), &Latch::opened());
    project.git(&["switch", "-qc", "other"]);
    client.diagnostics_on("stats.py", &[]);
    project.git(&["switch", "-q", "main"]);
    client.diagnostics_on("stats.py", &[2]);
}

#[test]
fn a_fixed_finding_returns_after_a_restart_only_if_its_fix_was_lost() {
    let guard = edit("stats.py", "    total =", "    assert len(values) > 1\n    total =");
    let (mut client, project, _model) = reviewed(vec![guard], &Latch::opened());
    client.pick("stats.py", 2, "Fix this");
    client.message("changed stats.py");
    let fixed = client.text("stats.py").to_owned();
    drop(client);
    after_restart(&project, FAULTY, &[2]);
    project.write("stats.py", &fixed);
    after_restart(&project, &fixed, &[]);
}

#[test]
fn cleared_findings_and_a_damaged_record_show_nothing_after_a_restart() {
    let (mut client, project, _model) = reviewed(Vec::new(), &Latch::opened());
    client.command("clear", &json!({}));
    after_restart(&project, FAULTY, &[]);
    client.review();
    client.diagnostics_on("stats.py", &[2]);
    after_restart(&project, FAULTY, &[2]);
    project.cache_files().iter().for_each(|file| std::fs::write(file, "{").unwrap());
    after_restart(&project, FAULTY, &[]);
}

#[test]
fn the_terminal_fixes_all_of_an_editors_review() {
    let (mut client, project, model) = reviewed(Vec::new(), &Latch::opened());
    let id = client.diagnostics_on("stats.py", &[2])[0]["data"]["id"].clone();
    // With nothing uncommitted, a review of its own would find nothing to fix.
    project.commit("Change the mean");
    let report = project.run(&["fix", "--all", "--output=json"]).json(0);
    assert_eq!(report["fixed"], json!([id]));
    assert_eq!(project.read("stats.py"), super::SOUND);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn the_terminal_takes_an_editors_fix_for_made_once_it_is_saved() {
    let guard = edit("stats.py", "    total =", "    assert len(values) > 1\n    total =");
    let (mut client, project, _model) = reviewed(vec![guard], &Latch::opened());
    let id = client.diagnostics_on("stats.py", &[2])[0]["data"]["id"].clone();
    let id = id.as_str().unwrap();
    client.pick("stats.py", 2, "Fix this");
    client.message("changed stats.py");
    assert_eq!(project.run(&["fix", id, "--dry-run"]).code, 0);
    project.write("stats.py", client.text("stats.py"));
    scripts::assert_has(&project.run(&["fix", id]).stderr, &["is fixed"]);
}
