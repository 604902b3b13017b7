//! Which change each flag and path selects.

use support::model::ModelServer;
use support::project::{Project, Run};
use support::scripts::{
    FAULTY, SOUND, all_sent, assert_has, faulty_cart, places, reviewed_by, skipped, spotter,
};

#[track_caller]
fn found(project: &Project, arguments: &[&str]) -> Vec<String> {
    places(&project.review(arguments).json(0))
}

/// On `work`, with a faulty commit here and a later one on `main`.
fn diverged(server: &ModelServer) -> Project {
    let project = reviewed_by(server, &[("cart.py", SOUND)]);
    project.git(&["branch", "work"]);
    project.write("theirs.py", FAULTY);
    project.commit("Theirs");
    project.git(&["switch", "-q", "work"]);
    project.write("ours.py", format!("{FAULTY}\n\ndef ours():\n    return 1\n"));
    project.commit("Add our total");
    project
}

#[test]
fn each_scope_covers_its_own_files() {
    let server = spotter();
    let project = diverged(&server);
    project.write("staged.py", FAULTY);
    project.git(&["add", "staged.py"]);
    project.write("cart.py", FAULTY);
    project.write("untracked.py", FAULTY);
    project.write("ignored.py", FAULTY);
    project.write(".git/info/exclude", "ignored.py\n");
    assert_eq!(found(&project, &[]), ["cart.py:2", "staged.py:2", "untracked.py:2"]);
    assert_eq!(found(&project, &["--staged"]), ["staged.py:2"]);
    assert_eq!(found(&project, &["--commit", "main"]), ["theirs.py:2"]);
    assert_eq!(found(&project, &["--against=main"]), ["ours.py:2"]);
    assert_eq!(
        found(&project, &["--branch"]),
        ["cart.py:2", "ours.py:2", "staged.py:2", "untracked.py:2"]
    );
    assert_has(&all_sent(&server), &["- Add our total"]);
}

#[test]
fn a_clean_branch_points_to_the_branch_flag() {
    let server = spotter();
    let report = diverged(&server).review(&[]).json(0);
    assert_eq!(report["outcome"], "nothing_to_review");
    assert!(report["verdict"].is_null());
    assert_has(report["text"].as_str().unwrap(), &["--branch"]);
    assert!(server.requests().is_empty());
}

#[test]
fn a_staged_fault_is_found_after_the_working_tree_has_mended_it() {
    let server = spotter();
    let project = faulty_cart(&server);
    project.git(&["add", "-A"]);
    project.write("cart.py", SOUND);
    assert_eq!(found(&project, &["--staged"]), ["cart.py:2"]);
    assert_eq!(project.review(&[]).json(0)["outcome"], "nothing_to_review");
}

#[test]
fn paths_are_relative_to_where_the_command_starts() {
    let server = spotter();
    let project = faulty_cart(&server);
    project.write("src/a.py", FAULTY);
    project.write("src2/b.py", FAULTY);
    assert_eq!(found(&project, &["-C", "src"]), ["cart.py:2", "src/a.py:2", "src2/b.py:2"]);
    assert_eq!(found(&project, &["src/"]), ["src/a.py:2"]);
    assert_eq!(found(&project, &["-C", "src", ".", "../cart.py"]), ["cart.py:2", "src/a.py:2"]);
    assert_eq!(found(&project, &[project.root.join("src2").to_str().unwrap()]), ["src2/b.py:2"]);
    assert_eq!(project.review(&["README.md"]).json(0)["outcome"], "nothing_to_review");
    assert_has(&project.review(&["scr"]).error(), &["`scr`", "check the path"]);
    assert_has(&project.review(&[".."]).error(), &["outside the repository"]);
    assert_has(&project.review(&["-C", "nowhere"]).error(), &["`nowhere`", "-C"]);
}

#[test]
fn the_first_commit_is_reviewed_before_and_after_it_is_made() {
    let server = spotter();
    let mut project = Project::without_git();
    server.configure(&mut project);
    project.git(&["init", "-q", "-b", "main"]);
    project.write("cart.py", FAULTY);
    project.git(&["add", "-A"]);
    assert_eq!(places(&project.review(&["--staged", "--fail-on=critical"]).json(1)), ["cart.py:2"]);
    project.commit("Start");
    assert_eq!(found(&project, &["--commit", "HEAD"]), ["cart.py:2"]);
}

#[test]
fn a_merge_commit_shows_what_it_brought_in() {
    let server = spotter();
    let project = diverged(&server);
    project.git(&["merge", "-q", "--no-edit", "main"]);
    assert_eq!(found(&project, &["--commit", "HEAD"]), ["theirs.py:2"]);
    assert_eq!(found(&project, &["--against", "main"]), ["ours.py:2"]);
}

#[test]
fn a_merge_in_progress_shows_its_conflict_and_keeps_the_branch_apart() {
    let server = spotter();
    let project = diverged(&server);
    for branch in ["main", "work"] {
        project.git(&["switch", "-q", branch]);
        project.write("README.md", format!("# On {branch}\n"));
        project.commit("Retitle");
    }
    assert_eq!(Run::of(project.command("git").args(["merge", "main"]), "").code, 1);
    let report = project.review(&[]).json(0);
    assert_eq!(places(&report), ["README.md:1"]);
    assert_eq!(report["findings"][0]["source"], "check/conflict-markers");
    assert_eq!(found(&project, &["--branch"]), ["README.md:1", "ours.py:2"]);
    assert_eq!(skipped(&project.review(&["--staged"]).json(0)), ["README.md: unmerged"]);
    assert_has(&project.review(&["--staged", "--fail-on=critical"]).error(), &["git add"]);
}

#[test]
fn a_pre_commit_hook_sees_the_index_that_is_being_committed() {
    use std::os::unix::fs::PermissionsExt;
    let server = spotter();
    let project = faulty_cart(&server);
    let binary = support::project::binary();
    project.write(
        ".git/hooks/pre-commit",
        format!("#!/bin/sh\n'{binary}' review --staged --fail-on warning\n"),
    );
    let hook = project.root.join(".git/hooks/pre-commit");
    std::fs::set_permissions(hook, std::fs::Permissions::from_mode(0o755)).unwrap();
    let commit = Run::of(project.command("git").args(["commit", "-am", "Break it"]), "");
    assert_eq!(commit.code, 1);
    assert_has(&commit.stderr, &["cart.py:2:12", "Needs changes"]);
}
