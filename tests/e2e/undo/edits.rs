//! What `run`, `fix` and the editing tools change is had back.

use serde_json::json;
use support::model::{Answer, ModelServer};
use support::scripts::{assert_has, calling, edit};

use super::*;

#[test]
fn a_whole_run_is_one_entry_with_its_untracked_and_ignored_files() {
    let patch =
        "*** Begin Patch\n*** Delete File: notes.txt\n*** Delete File: db.local\n*** End Patch\n";
    let server = calling(vec![
        ("apply_patch", json!({"patch": patch})),
        edit("other.local", "kept", "lost"),
        edit("a.py", "four", "4"),
        ("exec_command", json!({"cmd": "echo x >a.py; mkdir new; echo y >new/b.py"})),
    ]);
    let mut project = edited_project();
    server.configure(&mut project);
    by_hand(&project, "echo kept | tee notes.txt db.local other.local; chmod 600 db.local");
    let before = files_below(&project.root);
    assert_has(&project.run(&["run", "Tidy up.", "--yes"]).stdout, &["`secondlook undo`"]);
    let [entry] = &listed(&project)[..] else { panic!("{:?}", listed(&project)) };
    assert_eq!(
        json!([entry["origin"], entry["description"], entry["files"]]),
        json!(["run", "Tidy up.", ["a.py", "db.local", "new/b.py", "notes.txt", "other.local"]])
    );
    undo(&project, &[]);
    assert_eq!(files_below(&project.root), before);
    assert!(!project.root.join("new").exists());
}

#[test]
fn what_the_user_edits_during_a_run_stays() {
    let mut project = edited_project();
    let root = project.root.clone();
    let server = ModelServer::chat(move |seen| match seen.turn {
        0 => Answer::call("exec_command", json!({"cmd": r"printf '1\nmine\nthree\nfour\n' >a.py"})),
        1 => {
            std::fs::write(root.join("a.py"), "1\nmine\nthree\nfour\nfive\n").unwrap();
            std::fs::write(root.join("own.py"), "own\n").unwrap();
            Answer::call("exec_command", json!({"cmd": r"printf '1\nmine\n3\nfour\nfive\n' >a.py"}))
        }
        _ => Answer::text("Done."),
    });
    server.configure(&mut project);
    let report = project.run(&["run", "Use digits.", "--yes", "--output=json"]).json(0);
    assert_eq!(project.read("a.py"), "1\nmine\n3\nfour\nfive\n");
    undo(&project, &[report["undo_id"].as_str().unwrap()]);
    assert_eq!(
        [project.read("a.py"), project.read("own.py")],
        [format!("{EDITED}five\n"), "own\n".into()]
    );
}

#[test]
fn a_command_that_still_runs_when_the_run_ends_is_part_of_it() {
    let line = "echo x >a.py; sleep 600";
    let server = ModelServer::chat(move |seen| match seen.turn {
        0 => Answer::call("exec_command", json!({"cmd": line, "yield_time_ms": 5_000})),
        _ => Answer::text("Done."),
    });
    let mut project = edited_project();
    server.configure(&mut project);
    assert_eq!(project.run(&["run", "Start it.", "--yes"]).code, 0);
    assert_eq!((project.read("a.py").as_str(), listed(&project).len()), ("x\n", 1));
    undo(&project, &[]);
    assert_eq!(project.read("a.py"), EDITED);
}

#[test]
fn fix_undo_passes_over_other_changes_and_undo_does_not() {
    let server = calling(vec![edit("a.py", "one", "fixed")]);
    let mut project = edited_project();
    server.configure(&mut project);
    let mut mcp = Mcp::start(&project, &[]);
    project.run(&["fix", "--error=It fails", "--output=json"]).json(0);
    mcp.ok("edit_file", json!({"path": "a.py", "old": "four", "new": "4"}));
    assert_has(&project.run(&["fix", "--undo"]).stdout, &["Undid the last fix in a.py."]);
    assert_eq!(project.read("a.py"), "one\nmine\nthree\n4\n");
    assert_has(&project.run(&["fix", "--undo"]).stderr, &["no fix to undo"]);

    project.run(&["fix", "--error=It fails", "--output=json"]).json(0);
    assert_eq!(undo(&project, &[])["undone"]["origin"], "fix");
    assert_eq!(undo(&project, &[])["undone"]["origin"], "mcp");
    assert_eq!(project.read("a.py"), EDITED);
}

#[test]
fn a_fix_that_cannot_be_saved_needs_a_yes() {
    let server = calling(vec![edit("a.py", "one", "fixed")]);
    let mut project = edited_project();
    server.configure(&mut project);
    project.user_settings("limits.undo_bytes = 10\n");
    let fix = |flags: &[&str]| project.run(&[&["fix", "--error=It fails"], flags].concat());
    assert_eq!((fix(&[]).code, project.read("a.py").as_str()), (5, EDITED));
    assert_has(&fix(&["--yes"]).stderr, &["cannot be undone", "limits.undo_bytes"]);
    assert_has(&project.read("a.py"), &["fixed"]);
}
