//! Which commit a review starts from.

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;
use support::project::{Project, Run, binary};
use support::scripts::{assert_has, assert_lacks, github_token, places};

const DEBUGGING: &str = "breakpoint()\n";

/// The files that a review covers, and the name of its base.
#[track_caller]
fn covered(project: &Project, arguments: &[&str]) -> String {
    let report = project.review(&[&["--no-model"], arguments].concat()).json(0);
    let files = report["coverage"]["files"].as_array().unwrap().iter();
    let files: Vec<_> = files.map(|file| file["path"].as_str().unwrap()).collect();
    format!("{} from {}", files.join(" "), report["coverage"]["base_name"].as_str().unwrap())
}

fn commit(project: &Project, path: &str) {
    project.write(path, format!("name = '{path}'\n"));
    project.commit(path);
}

fn add_remote(project: &Project, name: &str) {
    project.git(&["init", "-q", "--bare", &format!("../{name}.git")]);
    project.git(&["remote", "add", name, &format!("../{name}.git")]);
    project.git(&["push", "-q", name, "main"]);
}

/// On `main`, with a remote whose `develop` is one commit ahead.
fn with_develop() -> Project {
    let project = Project::with(&[]);
    add_remote(&project, "origin");
    project.git(&["switch", "-qc", "develop"]);
    commit(&project, "theirs.py");
    project.git(&["push", "-qu", "origin", "develop"]);
    project.git(&["switch", "-q", "main"]);
    project
}

#[test]
fn a_branch_starts_at_its_upstream_and_not_at_its_own_pushed_copy() {
    let project = with_develop();
    project.git(&["switch", "-qc", "work", "origin/develop"]);
    commit(&project, "one.py");
    assert_eq!(covered(&project, &["--branch"]), "one.py from origin/develop");
    for pushed_as in ["work", "work:team/other-name"] {
        project.git(&["push", "-qu", "origin", pushed_as]);
        assert_eq!(covered(&project, &["--branch"]), "one.py from origin/develop");
    }
    // A place to deploy to has the work on its default branch.
    add_remote(&project, "hosting");
    project.git(&["push", "-q", "hosting", "work:main"]);
    assert_eq!(covered(&project, &["--branch"]), "one.py from origin/develop");

    // A colleague's checkout has it as its `HEAD`.
    project.git(&["clone", "-q", "--bare", ".", "../colleague.git"]);
    project.git(&["remote", "add", "-f", "-m", "work", "colleague", "../colleague.git"]);
    assert_eq!(covered(&project, &["--branch"]), "one.py from origin/develop");

    project.git(&["switch", "-q", "develop"]);
    assert_eq!(covered(&project, &["--branch"]), "theirs.py from origin/main");
    project.git(&["switch", "-q", "main"]);
    commit(&project, "unpushed.py");
    assert_eq!(covered(&project, &["--branch"]), "unpushed.py from origin/main");
}

#[test]
fn a_stale_copy_of_the_base_brings_in_nobody_elses_commits() {
    let project = with_develop();
    add_remote(&project, "upstream");
    project.git(&["push", "-q", "upstream", "develop:main"]);
    project.git(&["switch", "-qc", "work", "--no-track", "develop"]);
    commit(&project, "ours.py");
    for scope in ["--branch", "--against=main", "--branch=main"] {
        assert_eq!(covered(&project, &[scope]), "ours.py from upstream/main");
    }
    let report = project.review(&["--against=main"]).json(0);
    let base = project.git(&["rev-parse", "develop"]);
    assert_eq!(report["coverage"]["base"], base);
    assert_has(report["text"].as_str().unwrap(), &[&format!("since upstream/main ({base:.7})")]);
    let exact = "--against=refs/heads/main";
    assert_eq!(covered(&project, &[exact]), "ours.py theirs.py from refs/heads/main");
    assert_eq!(
        covered(&project, &["--against=main", "--head=upstream/main"]),
        "theirs.py from main"
    );
}

#[test]
fn a_named_base_counts_but_a_gate_never_takes_it_from_the_change() {
    let project = Project::with(&[]);
    project.git(&["switch", "-qc", "lower"]);
    project.write("lower.py", DEBUGGING);
    project.commit("Lower");
    project.git(&["switch", "-qc", "upper"]);
    commit(&project, "upper.py");
    assert_eq!(covered(&project, &["--branch", "upper.py"]), "upper.py from main");
    assert_eq!(covered(&project, &["--branch=lower"]), "upper.py from lower");

    let gate = || project.review(&["--no-model", "--branch", "--fail-on=warning"]);
    project.write(".secondlook/config.toml", "[review]\nbase = 'lower'\n");
    assert_eq!(covered(&project, &["--branch"]), ".secondlook/config.toml upper.py from lower");
    assert_eq!(places(&gate().json(1)), ["lower.py:1"]);
    project.user_settings("[review]\nbase = 'lower'\n");
    gate().json(0);
    project.write(".secondlook/config.toml", "[review]\nbase = 'gone'\n");
    assert_has(&project.review(&["--branch"]).error(), &["`review.base`", "`gone`"]);
}

#[test]
fn a_merge_in_progress_is_judged_on_what_the_merger_wrote() {
    judges_only_the_resolution("--no-ff");
}

#[test]
fn a_squash_merge_is_judged_on_what_the_merger_wrote() {
    judges_only_the_resolution("--squash");
}

fn judges_only_the_resolution(merge_flag: &str) {
    let key = format!("key = '{}'\n", github_token());
    let project = Project::with(&[("both.py", "a = 0\n")]);
    project.git(&["branch", "work"]);
    project.write("theirs.py", &key);
    project.write("both.py", format!("a = 1\n{key}"));
    project.commit("Theirs");
    project.git(&["switch", "-q", "work"]);
    project.write("both.py", "a = 2\n");
    project.commit("Ours");
    assert_eq!(Run::of(project.command("git").args(["merge", merge_flag, "main"]), "").code, 1);
    let gate = |resolution: &str, code| -> Value {
        project.write("both.py", resolution);
        project.git(&["add", "-A"]);
        project.review(&["--no-model", "--staged", "--fail-on=warning"]).json(code)
    };
    assert_eq!(
        gate(&project.read("both.py"), 1)["findings"][0]["source"],
        "check/conflict-markers"
    );
    gate(&format!("a = 3\n{key}"), 0);
    assert_eq!(covered(&project, &[]), "both.py from git's own merge");
    project.write("theirs.py", format!("{key}{DEBUGGING}"));
    assert_eq!(places(&gate(&format!("a = (3\n{key}"), 1)), ["both.py:1", "theirs.py:2"]);
}

#[test]
fn no_side_of_an_octopus_merge_is_the_mergers() {
    let project = Project::with(&[]);
    for name in ["one", "two", "ours"] {
        project.git(&["switch", "-qc", name, "main"]);
        commit(&project, name);
    }
    project.git(&["merge", "-q", "--no-commit", "one", "two"]);
    project.write("own.py", "x = 1\n");
    assert_eq!(covered(&project, &[]), "own.py from git's own merge");
}

#[test]
fn the_files_for_a_first_commit_are_reviewed() {
    let project = Project::without_git();
    project.git(&["init", "-q"]);
    assert_eq!(project.review(&["--staged"]).json(0)["outcome"], "nothing_to_review");
    project.write("first.py", DEBUGGING);
    for scope in [&[][..], &["--branch"]] {
        assert_eq!(places(&project.review(scope).json(0)), ["first.py:1"]);
    }
}

#[test]
fn a_hook_may_change_folder_in_any_kind_of_checkout() {
    let project = Project::with(&[("web/lib.py", "")]);
    let script = format!(
        "#!/bin/sh\ncd web && '{}' review --no-model --staged --fail-on warning lib.py\n",
        binary()
    );
    project.write(".git/hooks/pre-commit", script);
    let hook = project.root.join(".git/hooks/pre-commit");
    std::fs::set_permissions(hook, std::fs::Permissions::from_mode(0o755)).unwrap();
    project.git(&["worktree", "add", "-q", "../linked"]);
    project.write("web/lib.py", DEBUGGING);
    project.write("../linked/web/lib.py", DEBUGGING);
    for place in [&["-C", "."][..], &["-C", "../linked"], &["--git-dir=.git", "--work-tree=."]] {
        let commit = Run::of(project.command("git").args(place).args(["commit", "-am", "x"]), "");
        assert_eq!(commit.code, 1);
        assert_has(&commit.stderr, &["web/lib.py:1:1", "Needs changes"]);
    }
}

#[test]
fn a_revision_given_as_a_path_gets_the_flag_that_was_meant() {
    let project = with_develop();
    project.write("src/a.py", "");
    for (typed, advice) in [
        (&["main"][..], "`--against main`"),
        (&["--branch", "develop"], "`--branch=develop`"),
        (&["-C", "src", "origin/main"], "`--against origin/main`"),
        (&["main...develop"], "`--against main --head develop`"),
        (&["#12"], "`--pr 12`"),
    ] {
        assert_has(&project.review(typed).error(), &[advice]);
    }
    assert_lacks(&project.review(&["mian"]).error(), &["--against"]);
}
