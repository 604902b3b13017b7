//! Processes that are killed, and the files that version 1 left.

use std::fs::File;
use std::time::SystemTime;

use serde_json::json;
use sha2::{Digest, Sha256};
use support::model::{Answer, ModelServer};
use support::scripts::{assert_has, edit};

use super::*;

const FILES: usize = 300;
const ATTEMPTS: usize = 50;

fn names() -> Vec<String> {
    (0..FILES).map(|number| format!("f{number:03}.txt")).collect()
}

fn with_many_files() -> Project {
    let project = edited_project();
    for name in names() {
        project.write(&name, "old\n");
    }
    project
}

/// Kills the program once the first file reads as `text`. Returns whether the last one did not yet.
fn kill_between_files(project: &Project, arguments: &[&str], text: &str) -> bool {
    let mut child = project.spawn(arguments);
    wait_until(|| reads_as(project, "f000.txt", text));
    child.kill().unwrap();
    child.wait().unwrap();
    !reads_as(project, &names()[FILES - 1], text)
}

/// Has a command destroy the edit to `a.py`, and kills the server before the call returns.
fn kill_during_a_command(project: &Project) {
    let mut mcp = unrestricted(project);
    let arguments = json!({"cmd": "git restore .; sleep 600", "yield_time_ms": 30_000});
    let params = json!({"name": "exec_command", "arguments": arguments});
    mcp.send(
        &json!({"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": params}).to_string(),
    );
    wait_until(|| {
        reads_as(project, "a.py", COMMITTED) && !project.root.join(".git/index.lock").exists()
    });
}

#[test]
fn fix_undo_takes_back_the_fix_that_was_killed_and_not_the_one_before() {
    let updates: Vec<_> =
        names().iter().map(|name| format!("*** Update File: {name}\n@@\n-old\n+new\n")).collect();
    let patch = format!("*** Begin Patch\n{}*** End Patch\n", updates.concat());
    let server = ModelServer::chat(move |seen| match seen.turn {
        0 if seen.prompt.contains("Fault A") => Answer::calls(vec![edit("a.py", "one", "A")]),
        0 => Answer::call("apply_patch", json!({"patch": patch})),
        _ => Answer::text("Done."),
    });
    let mut project = with_many_files();
    server.configure(&mut project);
    assert_eq!(project.run(&["fix", "--error=Fault A"]).code, 0);
    let after_a = files_below(&project.root);
    let was_cut_short = (0..ATTEMPTS).any(|_| {
        let was_cut_short = kill_between_files(&project, &["fix", "--error=Fault B"], "new\n");
        assert_eq!(project.run(&["fix", "--undo"]).code, 0);
        assert_eq!(files_below(&project.root), after_a);
        was_cut_short
    });
    assert!(was_cut_short, "no kill came between two files");
}

#[test]
fn an_undo_that_is_killed_is_finished_by_the_next_and_no_other_begins() {
    let project = with_many_files();
    let mut mcp = unrestricted(&project);
    shell(&mut mcp, "echo earlier >b.py");
    let before = files_below(&project.root);
    let was_cut_short = (0..ATTEMPTS).any(|_| {
        shell(&mut mcp, "echo new | tee f*.txt");
        let was_cut_short = kill_between_files(&project, &["undo"], "old\n");
        if was_cut_short {
            assert_has(&project.run(&["undo"]).stderr, &["an interrupted undo was completed"]);
        }
        assert_eq!(listed(&project).len(), 1);
        assert_eq!(files_below(&project.root), before);
        was_cut_short
    });
    assert!(was_cut_short, "no kill came between two files");
}

#[test]
fn a_command_is_undone_although_the_server_was_killed_during_it() {
    let project = edited_project();
    kill_during_a_command(&project);
    undo(&project, &[]);
    assert_eq!(project.read("a.py"), EDITED);
}

#[test]
fn what_the_user_does_after_a_kill_is_not_taken_for_the_commands_work() {
    let project = edited_project();
    kill_during_a_command(&project);
    // The lock's time is when the server was last alive, so this makes every file a later edit.
    for file in files_below(&history_folder(&project).join("watches")).keys() {
        File::open(file)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_hours(1))
            .unwrap();
    }
    project.write("README.md", "Mine.\n");
    project.write("own.py", "own\n");
    assert_has(&try_undo(&project, &[]).error(), &["a.py", "--force"]);
    assert_eq!(undo(&project, &["--force"])["files_changed"], json!(["a.py"]));
    assert_eq!(project.read("a.py"), EDITED);
}

/// A repository with the fix that `fixtures/last-fix.json` holds.
fn fixed_by_version_1() -> Project {
    let user = "from cart import grand_total\n";
    let project = Project::with(&[("page.py", user), ("till.py", user)]);
    project.write(".git/secondlook/state/last-fix.json", include_str!("fixtures/last-fix.json"));
    project
}

#[test]
fn the_last_fix_of_version_1_can_be_undone_once() {
    let project = fixed_by_version_1();
    project.write("page.py", "from cart import grand_total\nprint(1)\n");
    assert_eq!(listed(&project)[0]["files"], json!(["page.py", "till.py"]));
    assert_eq!(project.run(&["fix", "--undo"]).code, 0);
    assert_eq!(project.read("page.py"), "from cart import total\nprint(1)\n");
    assert_has(&project.run(&["fix", "--undo"]).stderr, &["no fix to undo"]);

    project.write(".git/secondlook/state/last-fix.json", r#"{"version":1,"content":null}"#);
    assert_eq!(project.run(&["undo", "--list"]).stderr, "");
}

#[test]
fn a_journal_of_version_1_is_completed_and_is_the_last_fix() {
    let project = fixed_by_version_1();
    let state = project.root.join(".git/secondlook/state");
    let written = SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000);
    project.write("a.txt", "new\n");
    project.write("b.txt", "old\n");
    File::open(project.root.join("b.txt")).unwrap().set_modified(written).unwrap();
    let an_hour_ago = SystemTime::now() - Duration::from_hours(1);
    File::open(state.join("last-fix.json")).unwrap().set_modified(an_hour_ago).unwrap();
    let root = hex::encode(Sha256::digest(format!("{}\0", project.root.display())));
    let journal = state.join(format!("landing-{root:.16}.json"));
    std::fs::write(journal, include_str!("fixtures/landing.json")).unwrap();

    assert_has(&project.run(&["undo", "--list"]).stderr, &["completed in b.txt"]);
    assert_eq!(project.read("b.txt"), "new\n");
    assert_eq!(project.run(&["fix", "--undo"]).code, 0);
    assert_eq!([project.read("a.txt"), project.read("b.txt")], ["old\n", "old\n"]);
    assert_has(&project.read("page.py"), &["grand_total"]);
}
