//! A server remembers some of git's answers. None of them may outlive a change.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;
use support::mcp::Mcp;
use support::project::Project;

use super::files::{PRIVATE, each};

/// Nothing is remembered while git's files are young, so the young ones get an earlier time.
fn age(project: &Project) {
    let day = Duration::from_hours(24);
    let entries =
        ignore::WalkBuilder::new(project.root.join(".git")).standard_filters(false).build();
    for entry in entries.map(Result::unwrap).filter(|it| it.path().is_file()) {
        let written = entry.metadata().unwrap().modified().unwrap();
        if written > SystemTime::now() - day / 2 {
            File::open(entry.path()).unwrap().set_modified(written - day).unwrap();
        }
    }
}

#[test]
fn each_move_of_head_or_the_index_is_seen() {
    for format in ["--ref-format=files", "--ref-format=reftable"] {
        let project = Project::without_git();
        project.git(&["init", "-q", "-b", "main", format]);
        project.write(".env", PRIVATE);
        project.commit("First");
        project.write(".gitignore", "*.log\n");
        project.write("run.log", "ran\n");
        project.commit("Second");
        let mut mcp = Mcp::start(&project, &[]);
        for (command, newest, files) in [
            (&["status"][..], "Second", &[][..]),
            (&["add", "--force", "run.log"], "Second", &["run.log"]),
            (&["mv", ".env", "notes.txt"], "Second", &["run.log"]),
            (&["commit", "-m", "Third"], "Third", &["run.log"]),
            (&["branch", "early", "HEAD~2"], "Third", &["run.log"]),
            (&["pack-refs", "--all"], "Third", &["run.log"]),
            (&["update-ref", "HEAD", "HEAD~"], "Second", &["run.log"]),
            (&["symbolic-ref", "HEAD", "refs/heads/early"], "First", &["run.log"]),
            (&["rm", "--cached", "run.log"], "First", &[]),
        ] {
            project.git(command);
            age(&project);
            let log = mcp.ok("git_log", json!({}));
            assert_eq!(each(&log["commits"], "subject")[0], newest, "{format} {command:?}");
            let listed = mcp.ok("list_files", json!({}));
            assert_eq!(each(&listed["files"], "path"), files, "{format} {command:?}");
        }
    }
}

#[test]
fn a_passing_failure_of_git_is_not_remembered() {
    let project = Project::with(&[(".env", PRIVATE)]);
    project.git(&["mv", ".env", "notes.txt"]);
    project.commit("Rename");
    let (mut mcp, settings) = (Mcp::start(&project, &[]), project.read(".git/config"));
    mcp.fails("read_file", json!({"path": "notes.txt"}), "PROTECTED_PATH");
    project.git(&["commit", "--allow-empty", "-m", "Later"]);
    age(&project);
    project.write(".git/config", "[typo");
    mcp.fails("read_file", json!({"path": "notes.txt"}), "GIT_ERROR");
    project.write(".git/config", settings);
    mcp.fails("read_file", json!({"path": "notes.txt"}), "PROTECTED_PATH");
}

#[test]
fn a_rename_at_the_edge_of_a_shallow_clone_is_seen_once_that_is_deepened() {
    let (origin, clone) = (Project::with(&[(".env", PRIVATE)]), Project::without_git());
    origin.git(&["mv", ".env", "notes.txt"]);
    origin.commit("Rename");
    clone.git(&["clone", "-q", "--depth=1", &format!("file://{}", origin.root.display()), "."]);
    age(&clone);
    let mut mcp = Mcp::start(&clone, &[]);
    mcp.ok("read_file", json!({"path": "notes.txt"}));
    clone.git(&["fetch", "-q", "--unshallow"]);
    mcp.fails("read_file", json!({"path": "notes.txt"}), "PROTECTED_PATH");
}
