//! A process that is killed, or a disk that is full, while edits land.

use std::collections::BTreeSet;

use serde_json::json;
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::*;

const FILES: usize = 300;
const ATTEMPTS: usize = 50;
const OLD: &str = "old\r\n";
const NEW: &str = "new\r\n";

fn name(number: usize) -> String {
    format!("f{number:03}.txt")
}

fn many_files() -> Project {
    let names: Vec<_> = (0..FILES).map(name).collect();
    Project::with(&names.iter().map(|it| (it.as_str(), OLD)).collect::<Vec<_>>())
}

fn texts(project: &Project) -> BTreeSet<String> {
    (0..FILES).map(|number| project.read(&name(number))).collect()
}

/// Has every file edited, and kills the server once `has_begun`.
fn kill_an_edit(project: &Project, has_begun: impl Fn() -> bool) {
    let updates = (0..FILES).map(|it| format!("*** Update File: {}\n@@\n-old\n+new\n", name(it)));
    let patch = format!("*** Begin Patch\n{}*** End Patch\n", updates.collect::<Vec<_>>().concat());
    let params = json!({"name": "apply_patch", "arguments": {"patch": patch}});
    let mut mcp = Mcp::start(project, &[]);
    mcp.send(
        &json!({"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": params}).to_string(),
    );
    let deadline = std::time::Instant::now() + std::time::Duration::from_mins(2);
    while !has_begun() && project.read(&name(FILES - 1)) == OLD {
        assert!(std::time::Instant::now() < deadline, "the edit never began");
    }
    drop(mcp);
    assert!(texts(project).iter().all(|text| text == OLD || text == NEW));
}

/// The kill can come too late, and is then tried again.
fn half_edited() -> Project {
    let project = many_files();
    for _ in 0..ATTEMPTS {
        kill_an_edit(&project, || project.read(&name(0)) == NEW);
        if texts(&project).len() == 2 {
            return project;
        }
        project.git(&["checkout", "."]);
    }
    panic!("no kill came between two files");
}

fn untracked(project: &Project) -> String {
    project.git(&["ls-files", "--others"])
}

#[test]
fn an_interrupted_edit_is_completed_at_the_next_start() {
    let project = half_edited();
    assert_has(&project.run(&["doctor"]).stderr, &["an interrupted edit was completed"]);
    assert_eq!((texts(&project), untracked(&project)), ([NEW.to_owned()].into(), String::new()));
    assert_eq!(project.run(&["doctor"]).stderr, "");
}

#[test]
fn it_is_undone_around_a_file_that_has_changed_since() {
    let (project, last) = (half_edited(), name(FILES - 1));
    project.write(&last, "mine\n");
    assert_has(&project.run(&["doctor"]).stderr, &["was undone in f000.txt", &last]);
    assert_eq!(project.git(&["status", "--porcelain"]), format!(" M {last}"));
    assert_eq!(project.read(&last), "mine\n");
}

#[test]
fn it_is_undone_if_the_rest_cannot_be_written() {
    let project = half_edited();
    project.command("chmod").args(["a-w", &name(FILES - 1)]).status().unwrap();
    assert_has(&project.run(&["doctor"]).stderr, &["was undone in f000.txt", "read-only"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn its_texts_are_kept_if_it_cannot_be_undone_either() {
    let project = half_edited();
    project.command("chmod").args(["a-w", &name(0), &name(FILES - 1)]).status().unwrap();
    let warning = project.run(&["doctor"]).stderr;
    let kept = warning.trim().rsplit_once("old and new texts are in ").expect(&warning).1;
    assert_has(&std::fs::read_to_string(kept).unwrap(), &["f000.txt", "old", "new"]);
    assert_eq!(project.run(&["doctor"]).stderr, "");
}

#[test]
fn what_the_user_has_put_back_stays_back() {
    let project = half_edited();
    project.git(&["checkout", &name(0)]);
    project.run(&["doctor"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_kill_at_any_point_leaves_all_files_alike_and_no_draft() {
    let (project, mut random) = (many_files(), fastrand::Rng::with_seed(1));
    for _ in 0..4 {
        let drafts = random.usize(1..FILES);
        kill_an_edit(&project, || project.root.read_dir().unwrap().count() > FILES + 1 + drafts);
        project.run(&["doctor"]);
        assert_eq!((texts(&project).len(), untracked(&project)), (1, String::new()), "{drafts}");
        project.git(&["checkout", "."]);
    }
}
