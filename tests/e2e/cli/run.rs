//! `secondlook run`, its subagents and its context.

use std::path::Path;

use serde_json::{Value, json};
use support::model::{Answer, ModelServer};
use support::project::{Project, Run};
use support::scripts::*;

fn run(project: &Project, flags: &[&str]) -> Run {
    project.run(&[&["run", "Mend the total.", "--output=json"], flags].concat())
}

fn shell(line: &str) -> (&'static str, Value) {
    ("exec_command", json!({"cmd": line, "yield_time_ms": 30_000}))
}

#[test]
fn the_account_covers_edits_and_commands_but_not_the_users_own_changes() {
    let server = calling(vec![edit("cart.py", FAULT, "sum(prices)"), shell("cp cart.py copy.py")]);
    let project =
        reviewed_by(&server, &[("cart.py", FAULTY), ("AGENTS.md", "Keep prices in cents.\n")]);
    project.write("README.md", "Mine.\n");
    let report = run(&project, &["--shell=yolo"]).json(0);
    assert_eq!([project.read("cart.py"), project.read("copy.py")], [SOUND, SOUND]);
    let fields = ["text", "steps", "files_changed", "diff_stat", "interactions_denied", "worktree"];
    assert_eq!(
        json!(fields.map(|name| &report[name])),
        json!(["Done.", 2, ["cart.py", "copy.py"], "+3 -1", 0, null])
    );
    let first = &server.requests()[0];
    assert_has(&first.prompt, &["Keep prices in cents.", "Mend the total."]);
    assert_lacks(&first.tools.join(" "), &["ask_user", "confirm_action"]);
}

#[test]
fn with_nobody_to_ask_a_command_runs_only_with_yes() {
    let server = calling(vec![shell("touch marker")]);
    let project = reviewed_by(&server, &[]);
    assert_eq!(run(&project, &[]).json(0)["interactions_denied"], 1);
    assert_eq!(run(&project, &["--fail-on-denied"]).json(5)["outcome"], "interaction_denied");
    run(&project, &["--yes", "--shell=off"]).json(0);
    assert!(!project.root.join("marker").exists());
    run(&project, &["--yes", "--fail-on-denied"]).json(0);
    assert!(project.root.join("marker").exists());
}

#[test]
fn a_worktree_keeps_the_work_apart_and_goes_if_there_is_none() {
    let server = calling(vec![edit("cart.py", FAULT, "sum(prices)"), shell("git diff --stat")]);
    let project = reviewed_by(&server, &[("cart.py", FAULTY)]);
    let report = run(&project, &["--worktree", "--yes"]).json(0);
    let file = Path::new(report["worktree"].as_str().unwrap()).join("cart.py");
    let folder = file.parent().unwrap().metadata().unwrap();
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&folder) & 0o077, 0);
    assert_eq!([project.read("cart.py"), std::fs::read_to_string(file).unwrap()], [FAULTY, SOUND]);
    assert_has(&results(&server)[1], &["1 file changed"]);

    project.write("cart.py", SOUND);
    project.commit("Mend");
    assert_eq!(run(&project, &["--worktree"]).json(0)["worktree"], Value::Null);
    assert_eq!(
        [&["worktree", "list"][..], &["branch"]].map(|it| project.git(it).lines().count()),
        [2, 2]
    );
}

#[test]
fn a_run_that_is_stopped_still_says_what_it_changed() {
    let server = ModelServer::chat(|seen| {
        Answer::calls(vec![create(&format!("{}.txt", seen.turn), "a\n")]).with_usage(1_000_000, 10)
    });
    let project = reviewed_by(&server, &[]);
    project.user_settings(
        "[model]\ninput_price = 1\noutput_price = 1\n[limits]\nagent_tokens = 99000000\n",
    );
    assert_eq!(run(&project, &["--budget=0.5"]).json(3)["files_changed"], json!(["0.txt"]));
    assert_eq!(
        run(&project, &["--budget=9", "--max-steps=2"]).json(4)["files_changed"],
        json!(["1.txt"])
    );
    assert_has(&project.run(&["run", " ", "--output=json"]).error(), &["the task is empty"]);
    assert_has(&run(&Project::with(&[]), &[]).error(), &["needs a model"]);
}

#[test]
fn a_subagent_has_a_fresh_context_fewer_tools_and_its_parents_budget() {
    let server = ModelServer::chat(|seen| {
        let delegate = |agent, task| ("delegate", json!({"agent": agent, "task": task}));
        let answer = match (seen.prompt.as_str(), seen.turn) {
            ("Mend the total.", 0) => {
                Answer::calls(vec![delegate("explorer", "Look."), delegate("test_writer", "Test.")])
            }
            (task, 0) => Answer::calls(vec![create(&format!("{task}txt"), "a\n")]),
            (task, _) => Answer::text(&format!("Report on {task}")),
        };
        answer.with_usage(100_000, 0)
    });
    let project = reviewed_by(&server, &[]);
    project.user_settings("[model]\ninput_price = 1\noutput_price = 0\n");
    let report = run(&project, &[]).json(0);
    assert_eq!(
        (&report["files_changed"], &report["usage"]["requests"]),
        (&json!(["Test.txt"]), &json!(6))
    );
    assert_eq!(results(&server), ["Report on Look.", "Report on Test."]);
    let tools = |task: &str| {
        server.requests().into_iter().find(|it| it.prompt == task).unwrap().tools.join(" ")
    };
    assert_lacks(&tools("Look."), &["write_file", "exec_command", "delegate"]);
    assert_has(&tools("Test."), &["run_tests"]);
    assert_lacks(&tools("Test."), &["delegate"]);

    assert_eq!(run(&project, &["--budget=0.25"]).json(3)["usage"]["requests"], 3);
}

#[test]
fn a_long_run_stays_inside_the_context_and_keeps_its_notes() {
    let server = ModelServer::chat(|seen| match seen.number {
        _ if seen.text.ends_with("what is left to do.") => Answer::text("The fault is in cart.py."),
        30.. => Answer::text("Done."),
        _ => Answer::call("read_file", json!({"path": "long.txt"})),
    });
    let project = reviewed_by(&server, &[("long.txt", &"a line of some length\n".repeat(300))]);
    project.user_settings("[model]\ncontext_tokens = 20000\nmax_output_tokens = 1000\n");
    assert_eq!(run(&project, &[]).json(0)["text"], "Done.");
    let requests = server.requests();
    assert!(requests.iter().all(|seen| seen.body.to_string().len() < 19_000 * 4));
    assert_has(
        &requests.last().unwrap().prompt,
        &["Mend the total.", "The fault is in cart.py.", "Called read_file"],
    );
}

#[test]
fn work_that_git_ignores_is_named_and_kept() {
    for (call, changed) in
        [(create("a.out", "a\n"), json!(["a.out"])), (shell("touch a.out"), json!([]))]
    {
        let server = calling(vec![call]);
        let project = reviewed_by(&server, &[(".gitignore", "*.out\n")]);
        let report = run(&project, &["--worktree", "--yes"]).json(0);
        assert!(Path::new(report["worktree"].as_str().unwrap()).join("a.out").exists());
        assert_eq!(report["files_changed"], changed);
    }
}
