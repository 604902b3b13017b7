//! `secondlook undo`, and what the history keeps.

use serde_json::json;
use support::scripts::{assert_has, assert_lacks, github_token};

use super::*;

fn replace(mcp: &mut Mcp, old: &str, new: &str) {
    mcp.ok("edit_file", json!({"path": "a.py", "old": old, "new": new}));
}

fn id_of(entry: &Value) -> &str {
    entry["id"].as_str().unwrap()
}

#[test]
fn each_undo_goes_one_further_back_and_keeps_later_edits() {
    let project = Project::with(&[]);
    project.write("a.py", "\u{feff}one\r\ntwo\r\nthree\r\nfour\r\n");
    let mut mcp = unrestricted(&project);
    replace(&mut mcp, "two", "2");
    shell(&mut mcp, r"head -n 3 a.py >new; printf '4\r\n' >>new; mv new a.py");
    project.write("a.py", "\u{feff}zero\r\none\r\n2\r\nthree\r\n4\r\n");
    undo(&project, &[]);
    assert_eq!(project.read("a.py"), "\u{feff}zero\r\none\r\n2\r\nthree\r\nfour\r\n");
    undo(&project, &[]);
    assert_eq!(project.read("a.py"), "\u{feff}zero\r\none\r\ntwo\r\nthree\r\nfour\r\n");
    assert_has(&try_undo(&project, &[]).error(), &["nothing to undo"]);
}

#[test]
fn the_list_has_the_last_twenty_and_an_id_picks_one() {
    let project = edited_project();
    assert_eq!(project.run(&["undo", "--list"]).stdout, "There is nothing to undo.\n");
    let mut mcp = Mcp::start(&project, &[]);
    for number in 0..22 {
        mcp.ok("write_file", json!({"path": format!("{number}.txt"), "content": "x\n"}));
    }
    let text = project.run(&["undo", "--list"]).stdout;
    let rows: Vec<_> = text.lines().collect();
    assert_eq!(rows.len(), 20);
    assert_has(rows[0], &["mcp", "write_file 21.txt"]);
    let id = rows[19].split(' ').next().unwrap();
    assert_eq!(undo(&project, &[id])["files_changed"], json!(["2.txt"]));
    assert!(!project.root.join("2.txt").exists() && project.root.join("21.txt").exists());
    for unknown in [id, "../lock", ""] {
        assert_has(&try_undo(&project, &[unknown]).error(), &["there is no change", "--list"]);
    }
}

#[test]
fn a_conflict_changes_nothing_until_it_is_forced_and_that_can_be_undone() {
    let project = edited_project();
    shell(&mut unrestricted(&project), "git restore .; echo new >b.py");
    let newer = "one\nnewer\nthree\nfour\n";
    project.write("a.py", newer);
    assert_has(&try_undo(&project, &[]).error(), &["nothing was changed", "a.py", "--force"]);
    assert!(project.root.join("b.py").exists());
    let report = undo(&project, &["--force"]);
    assert_eq!(project.read("a.py"), EDITED);
    undo(&project, &[report["redo_id"].as_str().unwrap()]);
    assert_eq!([project.read("a.py"), project.read("b.py")], [newer, "new\n"]);
}

#[test]
fn a_change_that_was_taken_back_by_hand_does_not_cost_the_one_before() {
    let project = edited_project();
    let mut mcp = Mcp::start(&project, &[]);
    replace(&mut mcp, "one", "1");
    replace(&mut mcp, "four", "4");
    project.write("a.py", "1\nmine\nthree\nfour\n");
    assert_has(&project.run(&["undo"]).stdout, &["Nothing was changed"]);
    assert_eq!((listed(&project).len(), project.read("a.py").starts_with('1')), (1, true));
}

#[test]
fn undo_never_writes_through_a_link() {
    let project = edited_project();
    project.write("lib/b.py", "mine\n");
    shell(&mut unrestricted(&project), "rm -r lib");
    by_hand(&project, "mkdir ../outside; ln -s ../outside lib");
    assert_has(
        &try_undo(&project, &["--force"]).error(),
        &["nothing was changed", "lib is no folder"],
    );
    assert_eq!(project.root.join("lib").read_dir().unwrap().count(), 0);
}

#[test]
fn undo_works_after_a_command_has_broken_the_settings() {
    let project = edited_project();
    shell(&mut unrestricted(&project), "mkdir -p .secondlook; echo '[' >.secondlook/config.toml");
    assert_eq!(undo(&project, &[])["files_changed"], json!([".secondlook/config.toml"]));
}

#[test]
fn saved_work_is_private_and_nowhere_in_git() {
    let project = edited_project();
    project.write("staged.py", "staged\n");
    project.git(&["add", "staged.py"]);
    let stored = || [project.git(&["for-each-ref"]), project.git(&["count-objects", "-v"])];
    let before = stored();
    shell(&mut Mcp::start(&project, &["--shell=yolo"]), &format!("rm a.py # {}", github_token()));
    assert_eq!(stored(), before);
    assert_eq!(project.git(&["ls-files", "--others"]), "");
    for entry in ignore::WalkBuilder::new(history_folder(&project)).standard_filters(false).build()
    {
        let path = entry.unwrap().into_path();
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{path:?}");
    }
    for (_, content) in files_below(&history_folder(&project)).values() {
        assert_lacks(&String::from_utf8_lossy(content), &[&github_token()]);
    }
}

#[test]
fn the_oldest_entries_go_when_the_history_is_full() {
    let project = edited_project();
    project.user_settings("limits.undo_bytes = 10000\n");
    // A repository cannot make its user's history smaller.
    project.write(".secondlook/config.toml", "limits.undo_bytes = 1\n");
    let mut mcp = Mcp::start(&project, &[]);
    for number in 0..10 {
        let content = format!("{number}\n").repeat(1_500);
        mcp.ok("write_file", json!({"path": format!("{number}.txt"), "content": content}));
    }
    let files: Vec<_> = listed(&project).iter().map(|entry| entry["files"][0].clone()).collect();
    assert_eq!(files, ["9.txt", "8.txt", "7.txt"]);
    assert_eq!(files_below(&history_folder(&project).join("objects")).len(), 3);
}

#[test]
fn an_entry_goes_after_thirty_days_with_its_saved_files() {
    let project = edited_project();
    replace(&mut Mcp::start(&project, &[]), "mine", "theirs");
    let file =
        history_folder(&project).join(format!("entries/{}.json", id_of(&listed(&project)[0])));
    let age_by_days = |days: u64| {
        let mut entry: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        let seconds = &mut entry["content"]["time"]["secs_since_epoch"];
        *seconds = json!(seconds.as_u64().unwrap() - days * 24 * 60 * 60);
        std::fs::write(&file, entry.to_string()).unwrap();
    };
    age_by_days(29);
    assert_eq!(listed(&project).len(), 1);
    age_by_days(2);
    assert!(listed(&project).is_empty());
    assert!(files_below(&history_folder(&project).join("objects")).is_empty());
}

#[test]
fn a_damaged_entry_is_named_and_spares_the_others() {
    let project = edited_project();
    replace(&mut Mcp::start(&project, &[]), "mine", "theirs");
    std::fs::write(history_folder(&project).join("entries/0badf00d.json"), "{").unwrap();
    assert_has(&project.run(&["undo"]).stderr, &["0badf00d.json"]);
    assert_eq!(project.read("a.py"), EDITED);
}
