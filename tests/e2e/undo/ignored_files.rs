//! Files that cross the line between ignored and watched are not lost.

use serde_json::json;
use support::project::Project;

use super::{by_hand, files_below, shell, undo, unrestricted};

#[test]
fn an_ignored_file_that_a_command_moves_goes_back() {
    let project = Project::with(&[(".gitignore", "/data/*.db\n/build\n"), ("data/keep", "k\n")]);
    project.write("data/my.db", "precious\n");
    project.write("build/deep/out", "built\n");
    project.write("notes.txt", "mine\n");
    let before = files_below(&project.root);
    let mut mcp = unrestricted(&project);
    for line in ["mv data store", "mv build made", "mv data/my.db notes.txt"] {
        shell(&mut mcp, line);
        undo(&project, &[]);
        assert_eq!(files_below(&project.root), before, "{line}");
    }
}

#[test]
fn a_file_from_inside_an_ignored_folder_stays_and_is_named() {
    let project = Project::with(&[(".gitignore", "/build\n")]);
    by_hand(&project, "mkdir build; echo precious >build/my.db; sleep 0.1");
    shell(&mut unrestricted(&project), "mv build/my.db .; echo new >new.txt");
    let report = undo(&project, &[]);
    assert_eq!(report["files_changed"], json!(["new.txt"]));
    assert_eq!(report["files_not_saved"], json!(["my.db"]));
    assert_eq!(project.read("my.db"), "precious\n");
}

#[test]
fn a_file_that_a_command_has_git_ignore_is_still_saved() {
    let project = Project::with(&[]);
    project.write("notes.txt", "mine\n");
    let before = files_below(&project.root);
    let mut mcp = unrestricted(&project);
    shell(&mut mcp, "echo notes.txt >.gitignore");
    shell(&mut mcp, "rm notes.txt");
    undo(&project, &[]);
    assert_eq!(project.read("notes.txt"), "mine\n");
    undo(&project, &[]);
    assert_eq!(files_below(&project.root), before);
}

#[test]
fn a_folder_that_an_edit_has_git_ignore_is_still_saved_by_a_later_server() {
    let project = Project::with(&[(".gitignore", "build\n")]);
    project.write("notes/today.txt", "mine\n");
    let edit = json!({"path": ".gitignore", "old": "build", "new": "notes"});
    unrestricted(&project).ok("edit_file", edit);
    shell(&mut unrestricted(&project), "rm -r notes");
    undo(&project, &[]);
    assert_eq!(project.read("notes/today.txt"), "mine\n");
}
