//! `apply_patch`.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use support::mcp::Mcp;
use support::project::{Project, Run};
use support::scripts::assert_has;

use super::files::assert_fields;

const TWINS: &str = "def a():\n    return 1\n\ndef b():\n    return 1\n";

fn envelope(body: &str) -> String {
    format!("*** Begin Patch\n{body}*** End Patch\n")
}

fn unified(hunks: &str) -> String {
    format!("--- a/f\n+++ b/f\n{hunks}")
}

fn update(hunks: &str) -> String {
    envelope(&format!("*** Update File: f\n{hunks}"))
}

/// Each case is a file, a patch, and what the file becomes.
#[track_caller]
fn check(cases: &[(&str, String, &str)]) {
    let project = Project::with(&[]);
    let mut mcp = Mcp::start(&project, &[]);
    for (before, patch, after) in cases {
        project.write("f", before);
        mcp.ok("apply_patch", json!({"patch": patch}));
        assert_eq!(project.read("f"), *after, "{patch}");
    }
}

/// Everything that git would record of the files on disk.
fn tree_id(project: &Project) -> String {
    project.git(&["add", "-A"]);
    project.git(&["write-tree"])
}

#[test]
fn what_git_prints_rebuilds_the_same_tree() {
    let long: String = (1..40).flat_map(|line| [line.to_string(), "\n".into()]).collect();
    let files = [
        ("long", &*long),
        ("old name", TWINS),
        ("gone", "x\n"),
        ("a/é.sql", "-- a\nb"),
        ("nil", ""),
    ];
    let project = Project::with(&files);
    let runnable =
        |path| set_permissions(project.root.join(path), Permissions::from_mode(0o755)).unwrap();
    runnable("old name");
    project.commit("Runnable");
    let start = project.git(&["rev-parse", "HEAD"]);
    project.git(&["mv", "old name", "new name"]);
    project.git(&["rm", "-q", "gone", "nil"]);
    project.write("new name", format!("{TWINS}# End\n"));
    project.write("long", long.replace("\n2\n", "\n").replace("\n30\n", "\n30\nmore\n"));
    project.write("a/é.sql", "++ a\nb\n");
    project.write("bin/run", "#!/bin/sh\r\n");
    runnable("bin/run");
    project.commit("Change\n\n- One point\n- Another");
    let wanted = tree_id(&project);
    let printed =
        |arguments: &str| Run::of(project.command("git").args(arguments.split(' ')), "").stdout;
    let patches = [
        "diff HEAD~1 HEAD",
        "diff -U0 HEAD~1 HEAD",
        "diff --no-prefix HEAD~1 HEAD",
        "diff --src-prefix=i/ --dst-prefix=w/ HEAD~1 HEAD",
        "format-patch --stdout -1",
    ];
    let mut mcp = Mcp::start(&project, &[]);
    let shown = mcp.ok("git_show", json!({}))["content"].as_str().unwrap().to_owned();
    for patch in patches.map(printed).into_iter().chain([shown]) {
        project.git(&["reset", "-q", "--hard", &start]);
        mcp.ok("apply_patch", json!({"patch": patch}));
        assert_eq!(tree_id(&project), wanted, "{patch}");
    }
}

#[test]
fn a_series_of_mails_applies_in_order() {
    let project = Project::with(&[("f", "a\n")]);
    for content in ["b\n", "c\n"] {
        project.write("f", content);
        project.commit("Change\n\n- A point");
    }
    let patch = project.git(&["format-patch", "--stdout", "-2"]);
    project.write("f", "a\n");
    Mcp::start(&project, &[]).ok("apply_patch", json!({"patch": patch}));
    assert_eq!(project.read("f"), "c\n");
}

#[test]
fn an_envelope_adds_updates_moves_and_deletes_unless_it_is_a_dry_run() {
    let project = Project::with(&[("f", "a\n"), ("gone", "x\n"), ("from", "m\n")]);
    let patch = envelope(
        "*** Add File: new/made\n+one\n+\n*** Update File: f\n@@\n-a\n+b\n*** Delete File: gone\n\
         *** Update File: from\n*** Move to: to\n",
    );
    let files = json!([{"path": "new/made", "operation": "add"}, {"path": "f", "operation": "update"},
        {"path": "gone", "operation": "delete"}, {"path": "to", "operation": "move", "old_path": "from"}]);
    let mut mcp = Mcp::start(&project, &[]);
    for dry_run in [true, false] {
        assert_eq!(project.git(&["status", "--short"]), "");
        let expected = json!({"dry_run": dry_run, "clean": true, "affected_files": files,
            "summary": "A new/made\nM f\nD gone\nR from -> to", "warnings": []});
        assert_fields(
            &mcp.ok("apply_patch", json!({"patch": patch, "dry_run": dry_run})),
            &expected,
        );
    }
    assert_eq!(["new/made", "f", "to"].map(|path| project.read(path)), ["one\n\n", "b\n", "m\n"]);
    assert!(!project.root.join("gone").exists() && !project.root.join("from").exists());
}

#[test]
fn a_models_slips_are_forgiven() {
    let second = "def a():\n    return 1\n\ndef b():\n    return 2\n";
    let change = "-    return 1\n+    return 2\n";
    check(&[
        (TWINS, unified(&format!("@@ -90,7 +90,1 @@\n def b():\n{change}")), second),
        (TWINS, unified(&format!("@@ -5 +5 @@\n{change}")), second),
        (TWINS, unified(&format!("@@ ... @@\n     return 1\n\n def b():  \n{change}")), second),
        (
            TWINS,
            format!("Here:\n```diff\n--- f\n+++ f\n@@ -4,9 +4,9 @@\n def b():\n{change}```\nDone."),
            second,
        ),
        (TWINS, update(&format!("@@ def b():\n{change}")), second),
        (TWINS, update(&format!("@@\n{change}*** End of File\n")), second),
        ("a\nb\n", unified("@@ -1 +1 @@\n-a\n+A\n   \n"), "A\nb\n"),
        ("a\n", update("@@\n+b\n"), "a\nb\n"),
        ("a\nb\nc\n", update("@@\n-c\n+C\n@@\n-a\n+A\n"), "A\nb\nC\n"),
    ]);
}

#[test]
fn the_bytes_around_a_change_survive() {
    let hunk = "@@ -1,2 +1,3 @@\n-a\n+A\n+new\n b\n";
    check(&[
        ("\u{feff}a\r\nb\r\n", unified(hunk), "\u{feff}A\r\nnew\r\nb\r\n"),
        ("a\nb\n", unified(hunk).replace('\n', "\r\n"), "A\nnew\nb\n"),
        ("a\nb\n", format!("\u{feff}{}", unified(hunk)), "A\nnew\nb\n"),
        ("a\nb \r\nc", unified(hunk), "A\nnew\nb \r\nc"),
        ("a\r\nb", update("@@\n b\n+c\n"), "a\r\nb\r\nc"),
        ("a\n", unified("@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n"), "a"),
        ("a", unified("@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n"), "a\n"),
    ]);
}

#[test]
fn one_bad_part_keeps_every_file_as_it_was() {
    let project = Project::with(&[
        ("first", "a\n"),
        ("f", TWINS),
        ("logo", "\0"),
        ("locked", "a\n"),
        (".env", "a\n"),
    ]);
    project.write("latin", b"a\n\xe9\n");
    symlink("f", project.root.join("link")).unwrap();
    set_permissions(project.root.join("locked"), Permissions::from_mode(0o444)).unwrap();
    let before = tree_id(&project);
    let mut mcp = Mcp::start(&project, &[]);
    for (part, code, cause) in [
        ("Update File: f\n-    return 1\n+    return 2", "PATCH_FAILED", "lines 2 and 5"),
        ("Update File: f\n-absent\n+b", "PATCH_FAILED", "no line reads `absent`"),
        ("Update File: f\n@@\n-def a():\n+x\n@@\n-def a():\n+y", "PATCH_FAILED", "two hunks"),
        ("Update File: f\n-def a():\nunmarked", "PATCH_FAILED", "`unmarked`"),
        ("Add File: f\n+b", "PATCH_FAILED", "f exists"),
        ("Update File: f\n*** Move to: locked", "PATCH_FAILED", "locked exists"),
        ("Update File: locked\n-a\n+b", "PATCH_FAILED", "read-only"),
        ("Add File: made\n+b", "PATCH_FAILED", "nothing was changed"),
        ("Delete File: absent", "NOT_FOUND", "absent"),
        ("Update File: logo\n+b", "BINARY_FILE", "logo"),
        ("Update File: latin\n-a\n+b", "UNSUPPORTED_ENCODING", "latin"),
        ("Update File: link\n+b", "SYMLINK_ESCAPE", "link"),
        ("Update File: f\n*** Move to: .git/hooks/pre-commit", "PROTECTED_PATH", ".git"),
        ("Update File: .env\n*** Move to: free", "PROTECTED_PATH", ".env"),
        ("Update File: f\n*** Move to: ../f", "PATH_OUTSIDE_WORKSPACE", "../f"),
        ("Add File: copy\n+key = '[REDACTED-CREDENTIAL]'", "BLOCKED", "hidden credential"),
    ] {
        let good = "*** Update File: first\n-a\n+b\n*** Add File: made/new\n+b";
        let error = mcp.fails(
            "apply_patch",
            json!({"patch": envelope(&format!("{good}\n*** {part}\n"))}),
            code,
        );
        assert_has(error["message"].as_str().unwrap(), &[cause]);
        assert_eq!(tree_id(&project), before, "{part}");
        assert!(!project.root.join("made").exists(), "{part}");
    }
}

#[test]
fn accents_that_are_encoded_another_way_are_named_as_the_cause() {
    let project = Project::with(&[("f", "cafe\u{301}\nth\u{e9}\n")]);
    let mut mcp = Mcp::start(&project, &[]);
    for (old, form) in [("caf\u{e9}", "NFD"), ("the\u{301}", "NFC")] {
        for (tool, arguments) in [
            ("apply_patch", json!({"patch": update(&format!("-{old}\n+tea\n"))})),
            ("edit_file", json!({"path": "f", "old": old, "new": "tea"})),
        ] {
            assert_has(&mcp.fails(tool, arguments, "PATCH_FAILED").to_string(), &[form]);
        }
    }
}

#[test]
fn in_a_file_that_repeats_itself_a_long_hunk_needs_its_line_number() {
    let project = Project::with(&[("f", &"a\n".repeat(5_000))]);
    let mut mcp = Mcp::start(&project, &[]);
    let lines = " a\n".repeat(1_000) + "+b\n";
    let error = mcp.fails("apply_patch", json!({"patch": update(&lines)}), "PATCH_FAILED");
    assert_has(&error.to_string(), &["its rarest line occurs 5000 times"]);
    mcp.ok("apply_patch", json!({"patch": unified(&format!("@@ -3,1000 +3,1001 @@\n{lines}"))}));
    assert_eq!(project.read("f").lines().position(|line| line == "b"), Some(1_002));
}

#[test]
fn what_is_no_whole_patch_is_refused() {
    let project = Project::with(&[("f", TWINS)]);
    project.user_settings("limits.patch_bytes = 500\n");
    let mut mcp = Mcp::start(&project, &[]);
    for (patch, code) in [
        (String::new(), "PATCH_FAILED"),
        ("Just words.".to_owned(), "PATCH_FAILED"),
        ("@@ -1 +1 @@\n-def a():\n+b\n".to_owned(), "PATCH_FAILED"),
        ("*** Begin Patch\n*** Update File: f\n-def a():\n".to_owned(), "PATCH_FAILED"),
        (unified("@@ -3 +3 @@\n-    return 1\n+    return 2\n"), "PATCH_FAILED"),
        ("--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-def a():\n".to_owned(), "PATCH_FAILED"),
        ("diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+..\n".to_owned(), "SYMLINK_ESCAPE"),
        (update(&"+b\n".repeat(200)), "OUTPUT_TOO_LARGE"),
    ] {
        mcp.fails("apply_patch", json!({"patch": patch}), code);
    }
    assert_eq!(project.git(&["status", "--short"]), "");
}

#[test]
fn no_line_is_dropped_unseen_and_no_hunk_strays_from_its_anchor() {
    let project = Project::with(&[("a.py", "def a():\n    return 0\ndef b():\n    return 1\n")]);
    let mut mcp = Mcp::start(&project, &[]);
    let added = "--- /dev/null\n+++ b/n.py\n@@ -0,0 +1 @@\n+x = 1\n";
    let update = |hunk| format!("*** Begin Patch\n*** Update File: a.py\n{hunk}*** End Patch\n");
    for patch in [
        format!("{added}y = 2\n"),
        update("@@ def a():\n-    return 1\n+    return 2\n"),
        update("@@ def c():\n+    log()\n"),
    ] {
        mcp.fails("apply_patch", json!({"patch": patch}), "PATCH_FAILED");
    }
    let result = mcp.ok("apply_patch", json!({"patch": format!("{added}\nThat is all.\n")}));
    assert_has(&result["warnings"].to_string(), &["That is all."]);
}
