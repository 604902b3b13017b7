//! What a command destroys is had back.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde_json::json;
use support::scripts::assert_has;

use super::*;

/// Has each line run and undone in turn, and expects the files and the index as they were.
#[track_caller]
fn assert_undone(project: &Project, lines: &[&str]) {
    let index = || Run::of(project.command("git").args(["ls-files", "--stage"]), "").stdout;
    let before = (files_below(&project.root), index());
    let mut mcp = unrestricted(project);
    for line in lines {
        shell(&mut mcp, line);
        assert_ne!((files_below(&project.root), index()), before, "{line}");
        undo(project, &[]);
        assert_eq!((files_below(&project.root), index()), before, "{line}");
        assert!(listed(project).is_empty(), "{line}");
    }
}

#[test]
fn an_edit_that_a_command_overwrites_comes_back_with_default_settings() {
    let project = edited_project();
    let mut mcp = Mcp::start(&project, &[]);
    shell(&mut mcp, "git show HEAD:a.py > a.py");
    assert_eq!(project.read("a.py"), COMMITTED);
    assert_has(&project.run(&["undo"]).stdout, &["git show HEAD:a.py", "in a.py."]);
    assert_eq!(project.read("a.py"), EDITED);

    // The sandbox may refuse this one, since it writes the index.
    mcp.call("exec_command", json!({"cmd": "git restore .", "yield_time_ms": 30_000}));
    project.run(&["undo"]);
    assert_eq!(project.read("a.py"), EDITED);
}

#[test]
#[cfg(target_os = "linux")]
fn it_makes_no_difference_which_sandbox_ran_the_command() {
    support::sandbox::in_each_sandbox(|kernel| {
        let project = edited_project();
        project.write("notes/own.bin", b"\0mine");
        let before = files_below(&project.root);
        let mut mcp = Mcp::start(&project, &["--shell=yolo"]);
        shell(&mut mcp, "git show HEAD:a.py > a.py; rm notes/own.bin README.md; echo x >b.py");
        let restored = undo(&project, &[])["files_changed"].take();
        assert_eq!(restored, json!(["README.md", "a.py", "b.py", "notes/own.bin"]), "{kernel:?}");
        assert_eq!(files_below(&project.root), before, "{kernel:?}");
    });
}

#[test]
fn edits_the_index_and_untracked_files_of_every_kind_come_back() {
    let project = edited_project();
    project.write("lib/clean.py", "x = 1\r\n");
    project.write("gone.py", "y = 1\n");
    by_hand(&project, "git add lib gone.py; git commit -qm More; chmod 600 lib/clean.py");
    project.write("notes/image.bin", b"\0\x01\xff");
    project.write("notes/latin.txt", b"caf\xe9\n");
    project.write(":odd\nname %41", "\u{feff}odd\r\n");
    std::fs::write(project.root.join(OsStr::from_bytes(b"caf\xe9")), "name\n").unwrap();
    by_hand(
        &project,
        "echo staged >new.py; git add new.py a.py; echo more >>a.py; echo later >new.py
         git rm -q gone.py; echo x >tool; chmod 750 tool; ln -s a.py link",
    );
    assert_undone(
        &project,
        &[
            "git restore .",
            "git reset -q --hard && git clean -qfd && git gc -q --prune=now",
            "git stash -qu",
            "git add -A",
            "echo again >gone.py; git add gone.py",
            "rm -r ./*",
            "chmod +x a.py lib/clean.py; chmod 600 tool; ln -sfn tool link",
            "mv lib moved; ln -s moved lib",
            "rm -r notes a.py; echo file >notes; mkdir -p a.py/b; echo inner >a.py/b/c",
            "tr 1 2 <lib/clean.py >new; mv new lib/clean.py",
        ],
    );
}

#[test]
fn a_merge_conflict_comes_back() {
    let project = edited_project();
    by_hand(
        &project,
        "git commit -qam Mine; git checkout -qb other HEAD~; printf 'one\\ntheirs\\nthree\\nfour\\n' >a.py
         git commit -qam Theirs; git merge main || true",
    );
    assert_undone(&project, &["git reset -q --hard"]);
}

#[test]
fn edits_that_git_status_does_not_show_come_back() {
    let files = [("hidden.txt", "a\n"), ("skipped.txt", "a\n"), ("book.nb", "code\n")];
    let project = Project::with(&files);
    by_hand(
        &project,
        r"printf '*.nb filter=strip\n*.bat text\n' >.gitattributes
          git config filter.strip.clean 'head -n 1'
          echo output >>book.nb; printf 'a\r\nb\r\n' >run.bat; git add -A; git commit -qm More
          git update-index --assume-unchanged hidden.txt; git update-index --skip-worktree skipped.txt
          echo mine | tee -a hidden.txt skipped.txt",
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert_undone(&project, &["rm ./*"]);
}

#[test]
fn submodules_and_nested_repositories_come_back() {
    let (project, library) = (edited_project(), Project::with(&[("code.py", COMMITTED)]));
    let url = library.root.to_str().unwrap();
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", url, "module"]);
    project.git(&["commit", "-qm", "Add a module"]);
    project.git(&["clone", "-q", url, "nested"]);
    for folder in ["module", "nested"] {
        project.write(&format!("{folder}/code.py"), EDITED);
        project.write(&format!("{folder}/new.py"), "new\n");
    }
    assert_undone(&project, &["rm -rf module nested", "echo x | tee module/* nested/*"]);
    assert_eq!(project.git(&["-C", "nested", "status", "--short"]), " M code.py\n?? new.py");
}

#[test]
fn a_repository_needs_no_commit_and_a_folder_no_repository() {
    let project = Project::without_git();
    project.write("deep/a.py", EDITED);
    assert_undone(&project, &["rm -r deep; echo new >b.py"]);
    shell(&mut unrestricted(&project), "echo x >deep/a.py");
    undo(&project, &["-C", "deep"]);
    assert_eq!(project.read("deep/a.py"), EDITED);

    by_hand(&project, "git init -q; git add deep; echo more >>deep/a.py");
    assert_undone(&project, &["git rm -qrf deep"]);
}

#[test]
fn uncommitted_work_outlives_the_git_directory() {
    let project = edited_project();
    shell(&mut unrestricted(&project), "rm -rf .git a.py");
    undo(&project, &[]);
    assert_eq!([project.read("a.py"), project.read("README.md")], [EDITED, "# Sample\n"]);
}

#[test]
fn a_workspace_in_a_subfolder_shares_the_repositorys_history() {
    let project = Project::with(&[("web/a.py", COMMITTED)]);
    project.write("web/a.py", EDITED);
    let mut mcp = Mcp::start(&project, &["--workspace=web", "--shell=yolo"]);
    shell(&mut mcp, "echo x >a.py");
    mcp.ok("edit_file", json!({"path": "a.py", "old": "x", "new": "y"}));
    for _ in 0..2 {
        assert_eq!(undo(&project, &[])["files_changed"], json!(["web/a.py"]));
    }
    assert_eq!(project.read("web/a.py"), EDITED);
}

#[test]
fn work_done_between_two_commands_is_saved_too() {
    let project = edited_project();
    std::fs::create_dir_all(project.root.join("was/empty")).unwrap();
    let mut mcp = unrestricted(&project);
    shell(&mut mcp, "true");
    shell(&mut mcp, "true");
    project.write("was/empty/new.py", "new\n");
    project.write("README.md", "# Simple\n");
    let before = files_below(&project.root);
    shell(&mut mcp, "rm -r was README.md");
    undo(&project, &[]);
    assert_eq!(files_below(&project.root), before);
}

#[test]
fn a_folder_that_takes_the_place_of_a_link_to_it_is_saved() {
    let project = Project::with(&[("lib/a.py", COMMITTED)]);
    by_hand(&project, "mv lib build; ln -s build lib; echo build >.gitignore; echo mine >lib/a.py");
    let mut mcp = unrestricted(&project);
    shell(&mut mcp, "sleep 0.1");
    by_hand(&project, "rm lib; mv build lib");
    shell(&mut mcp, "rm -r lib");
    undo(&project, &[]);
    assert_eq!(project.read("lib/a.py"), "mine\n");
}

#[test]
fn a_call_that_changes_no_work_leaves_no_entry() {
    let project = edited_project();
    let mut mcp = unrestricted(&project);
    shell(&mut mcp, "cat a.py; git status");
    shell(&mut mcp, "touch a.py README.md; mkdir build; echo x >build/out");
    mcp.ok("read_file", json!({"path": "a.py"}));
    mcp.fails("edit_file", json!({"path": "a.py", "old": "absent", "new": "x"}), "PATCH_FAILED");
    shell(&mut mcp, "git commit -qam Mine");
    assert_has(&try_undo(&project, &[]).error(), &["nothing to undo"]);
}

#[test]
fn a_file_that_a_command_stops_ignoring_is_not_taken_for_a_new_one() {
    let project = edited_project();
    project.write("settings.local", "mine\n");
    project.write("build/out", "built\n");
    assert_undone(&project, &["rm .gitignore"]);
}

#[test]
fn a_command_that_outlives_its_call_is_covered() {
    let project = edited_project();
    let mut mcp = unrestricted(&project);
    let line = "until test -e go.local; do sleep 0.05; done; git restore .; sleep 600";
    let started = mcp.ok("exec_command", json!({"cmd": line, "yield_time_ms": 0}));
    project.write("go.local", "");
    wait_until(|| reads_as(&project, "a.py", COMMITTED));
    undo(&project, &[]);
    mcp.ok("kill_session", json!({"session_id": started["session_id"]}));
    assert_eq!((project.read("a.py").as_str(), listed(&project)), (EDITED, Vec::new()));
}

#[test]
fn an_edit_made_while_a_shell_is_open_is_saved_before_the_next_input() {
    let project = Project::with(&[("a.py", COMMITTED)]);
    let mut mcp = unrestricted(&project);
    let started = mcp.ok("exec_command", json!({"cmd": "sh", "tty": true, "yield_time_ms": 0}));
    project.write("a.py", EDITED);
    let chars = "git restore .; exit\n";
    let typed =
        json!({"session_id": started["session_id"], "chars": chars, "yield_time_ms": 30_000});
    mcp.ok("write_stdin", typed);
    assert_eq!(project.read("a.py"), COMMITTED);
    undo(&project, &[]);
    assert_eq!(project.read("a.py"), EDITED);
}

#[test]
fn a_command_waits_for_a_yes_if_work_is_too_large_to_save() {
    let project = edited_project();
    project.user_settings("limits.undo_bytes = 2000\n");
    project.write("data.csv", "1,2\n".repeat(1_000));
    let mut mcp = Mcp::asking(&project, &["--shell=yolo"]);
    let remove = json!({"cmd": "rm data.csv a.py", "yield_time_ms": 30_000});
    let error = mcp.fails("exec_command", remove.clone(), "PERMISSION_REQUIRED");
    assert_has(&error.to_string(), &["data.csv", "limits.undo_bytes"]);
    assert!(project.root.join("data.csv").exists());

    mcp.answer = true;
    shell(&mut mcp, "true");
    mcp.ok("exec_command", remove);
    assert_eq!(mcp.questions.len(), 2);
    assert_eq!(undo(&project, &[])["files_not_saved"], json!(["data.csv"]));
    assert_eq!(project.read("a.py"), EDITED);
}

#[test]
fn nothing_is_changed_unasked_if_the_history_cannot_be_written() {
    let project = edited_project();
    project.write("../home/.local/share/secondlook/history", "in the way");
    let mut mcp = Mcp::asking(&project, &["--shell=yolo"]);
    let edit = json!({"path": "a.py", "old": "mine", "new": "theirs"});
    mcp.fails("exec_command", json!({"cmd": "rm a.py"}), "PERMISSION_REQUIRED");
    let error = mcp.fails("edit_file", edit.clone(), "PERMISSION_REQUIRED");
    assert_has(&error.to_string(), &["the undo history cannot be written"]);
    assert_eq!(project.read("a.py"), EDITED);
    mcp.answer = true;
    mcp.ok("edit_file", edit);
    assert_has(&project.read("a.py"), &["theirs"]);
}
