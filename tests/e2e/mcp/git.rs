//! The tools that look into git.

use serde_json::{Value, json};
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::{FAULTY, SOUND, assert_has, assert_lacks, calling, results, reviewed_by};

use super::files::{PRIVATE, assert_fields, each};

fn text<'a>(result: &'a Value, field: &str) -> &'a str {
    result[field].as_str().unwrap()
}

/// Git's own diff, without the lines about blobs.
fn diff_by_git(project: &Project, flags: &[&str]) -> String {
    let diff = project.git(&[&["-c", "core.quotePath=false", "diff"], flags].concat());
    let is_about_blobs = |line: &str| line.starts_with("index ") || line.starts_with("similarity ");
    diff.split('\n').filter(|line| !is_about_blobs(line)).flat_map(|it| [it, "\n"]).collect()
}

#[test]
fn git_status_gives_the_branch_and_each_files_letters() {
    let project = Project::with(&[("cart.py", SOUND), ("old name.txt", "text\n")]);
    let mut mcp = Mcp::start(&project, &[]);
    assert_fields(
        &mcp.ok("git_status", json!({})),
        &json!({"is_repo": true, "clean": true, "upstream": null}),
    );
    project.git(&["switch", "-q", "-c", "work", "--track", "main"]);
    project.commit("Ahead");
    project.git(&["mv", "old name.txt", "né.txt"]);
    project.write("cart.py", FAULTY);
    project.write("new/-a.txt", "a\n");
    let entry = |path, original: Value, index, worktree| json!({"path": path, "original_path": original, "index_status": index, "worktree_status": worktree});
    let entries = [
        entry("cart.py", Value::Null, " ", "M"),
        entry("né.txt", json!("old name.txt"), "R", " "),
        entry("new/-a.txt", Value::Null, "?", "?"),
    ];
    let expected = json!({"branch": "work", "head": project.git(&["rev-parse", "HEAD"]), "upstream": "main",
        "ahead": 1, "behind": 0, "clean": false, "entries": entries, "truncated": false});
    assert_fields(&mcp.ok("git_status", json!({})), &expected);
    for (arguments, expected) in [
        (json!({"include_untracked": false}), json!({"entries": entries[..2]})),
        (json!({"path": "new"}), json!({"entries": entries[2..]})),
        (json!({"max_entries": 1}), json!({"entries": entries[..1], "truncated": true})),
    ] {
        assert_fields(&mcp.ok("git_status", arguments), &expected);
    }
}

#[test]
fn git_diff_is_gits_own_whatever_the_users_settings() {
    let long = format!("def f():\n{}", "    pass\n".repeat(9));
    let project = Project::with(&[
        ("a b.py", &long),
        ("gone", "x\n"),
        ("moved", SOUND),
        ("logo", "\0a"),
        ("é", "x"),
    ]);
    project.git(&["mv", "moved", "there"]);
    project.git(&["rm", "-q", "gone"]);
    project.write("a b.py", format!("{long}    return\n"));
    project.write("logo", "\0b");
    project.write("é", "y");
    let (staged, unstaged) = (diff_by_git(&project, &["--cached"]), diff_by_git(&project, &[]));
    for (key, value) in [
        ("diff.noprefix", "true"),
        ("color.ui", "always"),
        ("diff.external", "false"),
        ("diff.renames", "false"),
    ] {
        project.git(&["config", "--global", key, value]);
    }
    let mut mcp = Mcp::start(&project, &[]);
    assert_eq!(mcp.ok("git_diff", json!({}))["diff"], unstaged);
    assert_eq!(mcp.ok("git_diff", json!({"staged": true, "unstaged": false}))["diff"], staged);
    let both = mcp.ok("git_diff", json!({"staged": true}));
    assert_eq!(both["diff"], staged + &unstaged);
    assert_eq!(both["files"][0], json!({"path": "gone", "status": "deleted", "binary": false}));
    assert_eq!(both["files"][3], json!({"path": "logo", "status": "modified", "binary": true}));
    let narrow = mcp.ok("git_diff", json!({"paths": ["a b.py"], "context_lines": 0}));
    assert!(text(&narrow, "diff").ends_with("@@ -10,0 +11 @@ def f():\n+    return\n"), "{narrow}");
    assert_fields(
        &mcp.ok("git_diff", json!({"max_bytes": 40})),
        &json!({"truncated_by": "bytes", "output_lines": 1}),
    );

    project.write("new.txt", "fresh\n");
    assert_has(
        text(&mcp.ok("git_diff", json!({"path": "new.txt"})), "diff"),
        &["new file mode 100644", "+fresh"],
    );
    assert_eq!(mcp.ok("git_diff", json!({"include_untracked": false}))["diff"], unstaged);
}

#[test]
fn git_diff_compares_what_git_would_store() {
    let project = Project::with(&[(".gitattributes", "*.up filter=up\n")]);
    project.git(&["config", "filter.up.clean", "tr a-z A-Z"]);
    project.git(&["config", "core.autocrlf", "true"]);
    for ending in ["two", "2"] {
        project.commit("Before");
        project.write("a.up", format!("one\n{ending}\n"));
        project.write("a.txt", format!("one\r\n{ending}\r\n"));
    }
    let diff = Mcp::start(&project, &[]).ok("git_diff", json!({}));
    assert_eq!(diff["diff"], diff_by_git(&project, &[]));
    assert_has(text(&diff, "diff"), &[" ONE\n-TWO\n+2\n", " one\n-two\n+2\n"]);
}

#[test]
fn history_is_listed_shown_and_blamed_in_each_repository_format() {
    for format in ["--ref-format=files", "--ref-format=reftable", "--object-format=sha256"] {
        let project = Project::without_git();
        project.git(&["init", "-q", "-b", "main", format]);
        let mut mcp = Mcp::start(&project, &[]);
        assert_eq!(mcp.ok("git_log", json!({}))["commits"], json!([]));
        assert_fields(&mcp.ok("git_status", json!({})), &json!({"branch": "main", "head": null}));
        for (content, message) in [(SOUND, "Add"), (FAULTY, "Break\n\nWhy."), (FAULTY, "Idle")] {
            project.write("cart.py", content);
            project.commit(message);
        }
        for (arguments, subjects, truncated) in [
            (json!({}), &["Idle", "Break", "Add"][..], false),
            (json!({"path": "cart.py", "max_count": 2}), &["Break", "Add"], false),
            (json!({"skip": 1, "max_count": 1}), &["Break"], true),
            (json!({"ref": "HEAD~2.."}), &["Idle", "Break"], false),
        ] {
            let log = mcp.ok("git_log", arguments);
            assert_eq!(
                (each(&log["commits"], "subject"), &log["truncated"]),
                (subjects.to_vec(), &json!(truncated))
            );
        }
        let [added, broken] = ["HEAD~2", "HEAD~1"].map(|name| project.git(&["rev-parse", name]));
        let shown = mcp.ok("git_show", json!({"rev": "main~1"}));
        assert_has(
            text(&shown, "content"),
            &[&broken, "Test <test@example.com>", "    Why.", "+    return sum(prices[1:])"],
        );
        assert_lacks(
            text(&mcp.ok("git_show", json!({"rev": broken, "include_diff": false})), "content"),
            &["prices"],
        );
        assert_eq!(each(&mcp.ok("git_show", json!({"rev": added}))["files"], "status"), ["added"]);
        assert_eq!(mcp.ok("git_show", json!({"rev": "HEAD~2:cart.py"}))["content"], SOUND);

        project.write("cart.py", format!("# New\n{FAULTY}"));
        let blame = mcp.ok("git_blame", json!({"path": "cart.py", "end_line": 99}));
        assert_eq!(each(&blame["lines"], "commit"), [&"0".repeat(added.len()), &added, &broken]);
        let first = json!({"original_line": 1, "line": 2, "author": "Test", "author_mail": "test@example.com",
            "summary": "Add", "content": "def total(prices):"});
        assert_fields(&blame["lines"][1], &first);
        let old = mcp.ok("git_blame", json!({"path": "cart.py", "rev": "HEAD~2", "max_lines": 1}));
        assert_fields(&old, &json!({"end_line": 1, "truncated": true}));
        assert_eq!(each(&old["lines"], "content"), ["def total(prices):"]);
    }
}

#[test]
fn a_conflict_and_a_merge_are_shown_against_our_side() {
    let project = Project::with(&[("a.txt", "start\n")]);
    project.git(&["branch", "other"]);
    for (branch, content) in [("other", "theirs\n"), ("main", "ours\n")] {
        project.git(&["switch", "-q", branch]);
        project.write("a.txt", content);
        project.commit(branch);
    }
    assert!(!project.command("git").args(["merge", "other"]).output().unwrap().status.success());
    let mut mcp = Mcp::start(&project, &[]);
    assert_eq!(each(&mcp.ok("git_status", json!({}))["entries"], "index_status"), ["U"]);
    assert_has(
        text(&mcp.ok("git_diff", json!({"staged": true})), "diff"),
        &["\n ours\n", "+theirs"],
    );
    project.write("a.txt", "both\n");
    project.commit("Merge");
    assert_has(text(&mcp.ok("git_show", json!({})), "content"), &["Merge: ", "-ours\n+both\n"]);
}

#[test]
fn a_bad_revision_is_refused_and_writes_nothing() {
    let project = Project::with(&[]);
    let mut mcp = Mcp::start(&project, &[]);
    let tree = project.git(&["rev-parse", "HEAD^{tree}"]);
    for (revision, code) in [
        ("--output=made", "INVALID_ARGUMENT"),
        ("-p", "INVALID_ARGUMENT"),
        ("HEAD\0", "INVALID_ARGUMENT"),
        ("absent", "GIT_ERROR"),
        ("^HEAD", "GIT_ERROR"),
        (&tree, "GIT_ERROR"),
    ] {
        mcp.fails("git_log", json!({"ref": revision}), code);
        mcp.fails("git_log", json!({"ref": format!("HEAD..{revision}")}), code);
        mcp.fails("git_show", json!({"rev": revision}), code);
        mcp.fails("git_blame", json!({"rev": revision, "path": "README.md"}), code);
    }
    mcp.fails("git_blame", json!({"path": "README.md", "start_line": 2}), "INVALID_ARGUMENT");
    assert_eq!(project.git(&["status", "--short"]), "");
}

#[test]
fn a_protected_file_is_in_no_revision_under_any_name() {
    let project = Project::with(&[
        (".env", PRIVATE),
        ("id_rsa", "private key\n"),
        ("a.pem", "private one\n"),
    ]);
    let blob = project.git(&["rev-parse", "HEAD:.env"]);
    project.git(&["tag", "blob", &blob]);
    for (from, to) in [(".env", "first.txt"), ("first.txt", "notes.txt")] {
        project.git(&["mv", from, to]);
        project.commit("Move");
    }
    project.git(&["mv", "id_rsa", "staged.txt"]);
    for path in ["notes.txt", "staged.txt", "a.pem", ".env.local"] {
        project.write(path, format!("{PRIVATE}private too\n"));
    }
    let mut mcp = Mcp::start(&project, &[]);
    for rev in ["HEAD~2:.env", "HEAD~2:./.env", ":a.pem", "HEAD~1:first.txt", "HEAD:notes.txt"] {
        mcp.fails("git_show", json!({"rev": rev}), "PROTECTED_PATH");
    }
    for rev in [&blob, "blob", "blob^{}"] {
        mcp.fails("git_show", json!({"rev": rev}), "GIT_ERROR");
    }
    for path in ["notes.txt", "staged.txt"] {
        for tool in ["read_file", "git_blame", "git_log", "view_image"] {
            mcp.fails(tool, json!({"path": path}), "PROTECTED_PATH");
        }
        let patch =
            format!("*** Begin Patch\n*** Update File: {path}\n*** Move to: free\n*** End Patch");
        mcp.fails("apply_patch", json!({"patch": patch}), "PROTECTED_PATH");
    }
    let mut results = vec![
        mcp.ok("git_status", json!({})),
        mcp.ok("git_diff", json!({"staged": true})),
        mcp.ok("list_files", json!({"include_hidden": true})),
        mcp.ok("search_text", json!({"query": "priv"})),
    ];
    results.extend(["HEAD", "HEAD~1", "HEAD~2"].map(|rev| mcp.ok("git_show", json!({"rev": rev}))));
    assert_fields(
        &results[0],
        &json!({"clean": false, "warnings": ["not listed: 4 protected paths"]}),
    );
    assert_lacks(&json!(results).to_string(), &["private", ".env", ".txt", "id_rsa", ".pem"]);
}

#[test]
fn a_subfolder_sees_only_its_own_part_of_the_repository() {
    let project = Project::with(&[("app/cart.py", SOUND), ("other.txt", PRIVATE)]);
    project.write("other.txt", "private two\n");
    project.commit("Elsewhere");
    project.write("other.txt", "private three\n");
    project.write("app/cart.py", FAULTY);
    project.write("app/new.txt", "new\n");
    let mut mcp = Mcp::start(&project, &["--workspace", "app"]);
    let (diff, start) =
        (mcp.ok("git_diff", json!({})), mcp.ok("git_show", json!({"rev": "HEAD~1"})));
    assert_eq!(each(&mcp.ok("git_status", json!({}))["entries"], "path"), ["cart.py", "new.txt"]);
    assert_has(text(&diff, "diff"), &["--- a/cart.py\n", "+++ b/new.txt\n"]);
    assert_eq!(each(&start["files"], "path"), ["cart.py"]);
    assert_lacks(&format!("{diff}{start}"), &["private", "other"]);
    assert_eq!(each(&mcp.ok("git_log", json!({}))["commits"], "subject"), ["Start"]);
    assert_eq!(mcp.ok("git_show", json!({"rev": "HEAD:cart.py"}))["content"], SOUND);
    let blame = mcp.ok("git_blame", json!({"path": "cart.py", "rev": "HEAD"}));
    assert_eq!(each(&blame["lines"], "summary"), ["Start"; 2]);
    mcp.fails("git_show", json!({"rev": "HEAD:other.txt"}), "NOT_FOUND");
    mcp.fails("git_show", json!({"rev": "HEAD:../other.txt"}), "PATH_OUTSIDE_WORKSPACE");
}

#[test]
fn no_repository_is_no_error() {
    let project = Project::without_git();
    project.write("a.txt", "a\n");
    let mut mcp = Mcp::start(&project, &[]);
    for tool in ["git_status", "git_diff", "git_log", "git_show", "git_blame"] {
        assert_eq!(mcp.ok(tool, json!({"path": "a.txt"}))["is_repo"], false);
    }
    assert_eq!(project.root.read_dir().unwrap().count(), 1);
}

#[test]
fn our_own_agent_gets_the_same_as_compact_text() {
    let patch = "--- a/cart.py\n+++ b/cart.py\n@@\n+# End\n";
    let server = calling(vec![
        ("apply_patch", json!({"patch": patch})),
        ("list_dir", json!({})),
        ("git_status", json!({})),
        ("git_log", json!({})),
        ("git_show", json!({"path": "cart.py"})),
        ("git_blame", json!({"path": "cart.py", "start_line": 2, "end_line": 2})),
    ]);
    let project = reviewed_by(&server, &[("cart.py", SOUND), ("src/a.py", "")]);
    assert_eq!(project.run(&["run", "Look around"]).code, 0);
    let results = results(&server);
    assert_eq!(
        results[..3],
        ["Applied:\nM cart.py", "README.md\ncart.py\nsrc/", "On main\n M cart.py"]
    );
    let commit = project.git(&["rev-parse", "HEAD"]);
    assert_has(&results[3], &[&commit[..7], " Test: Start"]);
    assert_has(&results[4], &["    Start\n", "+def total(prices):\n"]);
    assert_eq!(results[5], format!("{commit:.8} Test 2      return sum(prices)"));
}
