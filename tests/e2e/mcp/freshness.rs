//! A server remembers some of git's answers. None of them may outlive a change.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::client::Mcp;
use super::files::{PRIVATE, each};
use crate::support::project::Project;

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
fn what_is_ignored_is_gits_word_at_any_depth_of_new_folders() {
    let project = Project::with(&[(".gitignore", "logs/*\n!logs/keep\n*.{a,b}\n*.tmp\n")]);
    let mut mcp = Mcp::start(&project, &[]);
    for path in ["logs/keep", "logs/drop", "x.a", "new/deep/y.tmp", "new/deep/y.py", "new/out/z"] {
        project.write(path, "words\n");
    }
    project.write("new/.gitignore", "out\n");
    let expected = ["README.md", "logs/keep", "new/deep/y.py", "x.a"];
    assert_eq!(each(&mcp.ok("list_files", json!({}))["files"], "path"), expected);
    let found = mcp.ok("search_text", json!({"query": "words"}));
    assert_eq!(each(&found["matches"], "path"), expected[1..]);
}
