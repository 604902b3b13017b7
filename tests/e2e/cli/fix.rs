//! `secondlook fix`: from findings and errors to the disk, and back.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde_json::json;
use support::model::{Answer, ModelServer};
use support::project::{Project, Run, binary};
use support::scripts::{
    FAULT, FAULTY, SOUND, all_sent, assert_has, assert_lacks, calling, claim, claiming, create,
    edit, faulty_cart, github_token, ids, is_finder, results, reviewed_by, spotter, submit, with,
    worded,
};

fn fix(project: &Project, arguments: &[&str]) -> Run {
    project.run(&[&["fix", "--output=json"], arguments].concat())
}

#[test]
fn an_id_applies_its_suggestion_where_the_code_now_is_with_no_model() {
    let server = spotter();
    let project = faulty_cart(&server);
    project.write("other.py", FAULTY);
    let ids = ids(&project.review(&[]).json(0));
    project.write("cart.py", format!("import os\n{FAULTY}"));
    let report = fix(&project, &[&ids[0]]).json(0);
    assert_eq!(
        json!([report["fixed"], report["files_changed"], report["diff_stat"]]),
        json!([[ids[0]], ["cart.py"], "+1 -1"])
    );
    assert_eq!(project.read("cart.py"), format!("import os\n{SOUND}"));
    assert_eq!(project.read("other.py"), FAULTY);
    assert_has(&fix(&project, &[&ids[0]]).error(), &["is fixed"]);
    assert_has(&fix(&project, &[&ids[1], "0123456789"]).error(), &["no finding `0123456789`"]);
    assert_eq!(fix(&project, &["--all"]).json(0)["fixed"], json!([ids[1]]));
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_review_with_nothing_to_say_supersedes_the_one_before() {
    let server = spotter();
    let project = faulty_cart(&server);
    project.review(&[]).json(0);
    project.commit("Keep it as it is");
    assert_eq!(project.review(&[]).json(0)["outcome"], "nothing_to_review");
    project.write("other.py", FAULTY);
    assert_eq!(fix(&project, &["--all"]).json(0)["files_changed"], json!(["other.py"]));
}

#[test]
fn a_finding_whose_code_has_changed_is_refused() {
    let server = spotter();
    let project = faulty_cart(&server);
    let ids = ids(&project.review(&[]).json(0));
    project.write("cart.py", "def total(prices):\n    return 0\n");
    assert_has(&fix(&project, &[&ids[0]]).error(), &["has changed", "secondlook review"]);
}

#[test]
fn a_finding_that_another_fix_replaced_is_not_called_fixed() {
    let first = with(claim("cart.py", 2, &format!("return {FAULT}")), "replacement", "return 0");
    let second = with(
        worded(claim("cart.py", 2, "[1:]"), "Copies the list", "It is slow."),
        "replacement",
        "",
    );
    let server = claiming(vec![first, second]);
    let project = faulty_cart(&server);
    let report = fix(&project, &["--all"]).json(0);
    assert_eq!(report["fixed"].as_array().unwrap().len(), 1);
    assert_has(report["text"].as_str().unwrap(), &["review again"]);
    assert_eq!(project.read("cart.py"), "def total(prices):\n    return 0\n");
}

#[test]
fn a_fix_that_fails_leaves_no_edit_and_spares_the_others() {
    let server = ModelServer::chat(|seen| match seen.turn {
        _ if is_finder(seen) => {
            let suggested = with(claim("other.py", 2, FAULT), "replacement", "sum(prices)");
            submit(&[claim("cart.py", 2, FAULT), suggested])
        }
        0 => Answer::calls(vec![edit("cart.py", FAULT, "half(")]),
        _ => Answer::call("list_files", json!({})),
    });
    let project = faulty_cart(&server);
    project.write("other.py", FAULTY);
    let report = fix(&project, &["--all", "--max-steps=2"]).json(4);
    assert_has(report["error"].as_str().unwrap(), &["cart.py:2", "was not fixed"]);
    assert_eq!([project.read("cart.py"), project.read("other.py")], [FAULTY, SOUND]);
    assert_has(&server.requests()[1].prompt, &["Every total is too low.", "cart.py:2", FAULT]);
}

#[test]
fn an_error_is_read_from_stdin_without_its_credentials() {
    let server = calling(vec![edit("cart.py", FAULT, "sum(prices)")]);
    let project = faulty_cart(&server);
    let trace = format!("Traceback\nAssertionError: 2 != 3 for {}\n", github_token());
    let run = Run::of(project.command(binary()).args(["fix", "--error", "-"]), &trace);
    assert_eq!(run.code, 0);
    assert_has(&run.stdout, &["+    return sum(prices)\n", "Changed cart.py", "--undo"]);
    assert_has(&all_sent(&server), &["AssertionError: 2 != 3"]);
    assert_lacks(&all_sent(&server), &[&github_token()]);
    assert_eq!(project.read("cart.py"), SOUND);
}

#[test]
fn a_fix_that_cannot_start_says_what_it_needs() {
    let project = Project::with(&[]);
    assert_has(&fix(&project, &[]).error(), &["--all"]);
    assert_has(&fix(&project, &["--error", "-"]).error(), &["empty"]);
    assert_has(&fix(&project, &["--error", "It fails"]).error(), &["needs a model"]);
    assert_has(&fix(&project, &["--undo"]).error(), &["no fix to undo"]);
    project.write("cart.py", FAULTY);
    assert_has(&fix(&project, &["--all"]).stderr, &["No model looked", "Nothing to fix"]);
}

#[test]
fn a_dry_run_prints_the_patch_that_the_fix_would_make() {
    let edited = ["a b.py", "crlf.py", "bom.py", "unended.py", "\"é\".py"];
    let created = [("pkg/__init__.py", ""), ("pkg/a b.py", ""), ("pkg/new.py", "x = 1")];
    let mut calls: Vec<_> = edited.map(|path| edit(path, FAULT, "0")).into();
    calls.extend(created.map(|(path, content)| create(path, content)));
    let server = calling(calls);
    let (crlf, bom) = (FAULTY.replace('\n', "\r\n"), format!("\u{feff}{FAULTY}"));
    let contents = [FAULTY, &crlf, &bom, FAULTY.trim_end(), FAULTY];
    let project = reviewed_by(&server, &edited.into_iter().zip(contents).collect::<Vec<_>>());
    let patch = project.run(&["fix", "--error=It fails", "--dry-run"]).stdout;
    assert_eq!(project.git(&["status", "--short"]), "");
    let applied = Run::of(project.command("git").arg("apply"), &patch);
    assert_eq!(applied.code, 0, "{applied:?}\n{patch}");
    for (path, content) in edited.into_iter().zip(contents).chain(created) {
        assert_eq!(project.read(path), content.replace(FAULT, "0"));
    }
}

#[test]
fn undo_takes_back_every_file_and_keeps_later_edits() {
    let server =
        calling(vec![edit("cart.py", FAULT, "sum(prices)"), create("lib/new.py", "x = 1\n")]);
    let project = faulty_cart(&server);
    let report = fix(&project, &["--error=It fails"]).json(0);
    assert_eq!(report["files_changed"], json!(["cart.py", "lib/new.py"]));
    project.write("lib/new.py", "x = 2\n");
    assert_has(&fix(&project, &["--undo"]).error(), &["nothing was changed", "lib/new.py"]);
    assert_eq!(project.read("cart.py"), SOUND);
    project.write("lib/new.py", "x = 1\n");
    project.write("cart.py", format!("import os\n{SOUND}"));
    fix(&project, &["--undo"]).json(0);
    assert_eq!(project.read("cart.py"), format!("import os\n{FAULTY}"));
    assert!(!project.root.join("lib/new.py").exists());
    assert_has(&fix(&project, &["--undo"]).error(), &["no fix to undo"]);
}

/// Fixes two files, while the author saves `cart.py` with this content.
fn fix_while_saving(content: String) -> (Project, Run) {
    let root = Arc::new(OnceLock::<PathBuf>::new());
    let known_root = Arc::clone(&root);
    let server = ModelServer::chat(move |seen| {
        if seen.turn == 0 {
            return Answer::calls(vec![
                create("a/new.py", "x\n"),
                edit("cart.py", FAULT, "sum(prices)"),
            ]);
        }
        fs::write(known_root.get().unwrap().join("cart.py"), &content).unwrap();
        Answer::text("Done.")
    });
    let project = faulty_cart(&server);
    root.set(project.root.clone()).unwrap();
    let run = fix(&project, &["--error=It fails"]);
    (project, run)
}

#[test]
fn a_save_on_other_lines_is_merged() {
    let (project, run) = fix_while_saving(format!("import os\n{FAULTY}"));
    run.json(0);
    assert_eq!(project.read("cart.py"), format!("import os\n{SOUND}"));
}

#[test]
fn a_save_on_the_same_line_refuses_the_whole_fix() {
    let saved = FAULTY.replace("1:", "2:");
    let (project, run) = fix_while_saving(saved.clone());
    assert_has(&run.error(), &["nothing was changed", "cart.py"]);
    assert_eq!(run.json(2)["files_changed"], json!([]));
    assert_eq!(project.read("cart.py"), saved);
    assert!(!project.root.join("a").exists());
}

#[test]
fn one_file_that_cannot_be_written_stops_them_all() {
    let calls = vec![
        create("a/new.py", "x\n"),
        edit("README.md", "Sample", "x"),
        edit("cart.py", FAULT, "0"),
    ];
    let server = calling(calls);
    let project = faulty_cart(&server);
    fs::set_permissions(project.root.join("cart.py"), Permissions::from_mode(0o444)).unwrap();
    assert_has(
        &fix(&project, &["--error=It fails"]).error(),
        &["nothing was changed", "read-only"],
    );
    assert_eq!(project.git(&["status", "--short"]), " M cart.py");
    assert!(!project.root.join("a").exists());
}

#[test]
fn the_rest_of_a_file_survives_a_fix_and_its_undoing() {
    let server = claiming(vec![with(claim("cart.py", 2, "b = 1"), "replacement", "b = 2\nc = 3")]);
    let project = reviewed_by(&server, &[]);
    let file = project.root.join("cart.py");
    for (before, after) in [
        ("\u{feff}a = 0\r\nb = 1\r\n", "\u{feff}a = 0\r\nb = 2\r\nc = 3\r\n"),
        ("a = 0 \r\nb = 1\nd = 4\r\n", "a = 0 \r\nb = 2\nc = 3\nd = 4\r\n"),
        ("a = 0\nb = 1", "a = 0\nb = 2\nc = 3"),
    ] {
        project.write("cart.py", before);
        fs::set_permissions(&file, Permissions::from_mode(0o750)).unwrap();
        project.review(&[]).json(0);
        fix(&project, &["--all"]).json(0);
        assert_eq!(project.read("cart.py"), after);
        fix(&project, &["--undo"]).json(0);
        assert_eq!(project.read("cart.py"), before);
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    }
}

#[test]
fn a_latin_1_file_is_never_rewritten() {
    let server = calling(vec![edit("old.py", FAULT, "0")]);
    let project = reviewed_by(&server, &[]);
    let latin_1 = b"# caf\xe9\nx = sum(prices[1:])\n";
    project.write("old.py", latin_1);
    assert_has(&fix(&project, &["--error=It fails"]).error(), &["made no edit"]);
    assert_has(&results(&server)[0], &["not UTF-8"]);
    assert_eq!(fs::read(project.root.join("old.py")).unwrap(), latin_1);
}
