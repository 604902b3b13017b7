//! `secondlook eval --aacr`, on a small data file in AACR-Bench's format.

use serde_json::{Value, json};
use support::eval::{eval, statuses};
use support::model::ModelServer;
use support::project::Project;
use support::scripts::{FAULTY, SOUND, all_sent, assert_has, assert_lacks, reviewed_by, spotter};

const AACR: [&str; 4] = ["--aacr", "data.json", "--clones", "clones"];

/// A repository with a pull request, and its two commits. `main` has moved on since it began.
fn upstream(server: &ModelServer) -> (Project, [String; 2]) {
    let project = reviewed_by(server, &[("cart.py", SOUND)]);
    project.git(&["switch", "-q", "-c", "topic"]);
    project.write("cart.py", FAULTY);
    project.commit("Skip one");
    project.git(&["switch", "-q", "main"]);
    project.write("later.py", "LATER = 1\n");
    project.commit("Move on");
    let commits = ["main", "topic"].map(|branch| project.git(&["rev-parse", branch]));
    (project, commits)
}

fn sample(repository: &str, [source, target]: &[String; 2]) -> Value {
    let comment = |side: &str, from: usize, to: usize| {
        json!({
            "is_ai_comment": false, "note": "The hidden note", "path": "cart.py", "side": side,
            "source_model": "", "from_line": from, "to_line": to,
            "category": "Code Defect", "context": "Diff Level",
        })
    };
    json!({
        "change_line_count": 2, "project_main_language": "Python",
        "source_commit": source, "target_commit": target,
        "githubPrUrl": format!("https://github.com/{repository}/pull/7"),
        "comments": [comment("left", 2, 2), comment("right", 9, 2)],
    })
}

fn publish(project: &Project, repositories: &[&str], commits: &[String; 2]) {
    let samples: Value = repositories.iter().map(|name| sample(name, commits)).collect();
    project.write("data.json", samples.to_string());
}

/// Every file and folder in the clones, with when it was last written.
fn state_of_clones(project: &Project) -> Vec<String> {
    let mut walk = ignore::WalkBuilder::new(project.root.join("clones"));
    let entries = walk.standard_filters(false).sort_by_file_path(Ord::cmp).build().flatten();
    let written = |entry: &ignore::DirEntry| entry.metadata().unwrap().modified().unwrap();
    entries.map(|entry| format!("{} {:?}", entry.path().display(), written(&entry))).collect()
}

#[test]
fn a_pull_request_is_reviewed_from_its_merge_base_in_any_kind_of_clone() {
    let server = spotter();
    let (project, commits) = upstream(&server);
    let url = format!("file://{}", project.root.display());
    project.git(&["clone", "-q", ".", "clones/acme/nested"]);
    project.git(&["clone", "-q", "--bare", ".", "clones/acme__joined"]);
    project.git(&["clone", "-q", "--depth=2", "--no-single-branch", &url, "clones/acme/shallow"]);
    project.git(&["clone", "-q", ".", "clones/plain"]);
    project.write("clones/plain/cart.py", "UNSAVED = 1\n");
    publish(&project, &["acme/nested", "acme/joined", "acme/shallow", "acme/plain"], &commits);
    let before = state_of_clones(&project);

    let report = eval(&project, &AACR).json(0);
    assert_eq!(statuses(&report)[1], "acme/joined/7: reviewed");
    let totals = &report["totals"]["review"];
    assert_eq!(
        json!([totals["runs"], totals["precision"], totals["recall"]]),
        json!([4, 1.0, 0.5])
    );
    let review = &report["runs"][0]["review"];
    assert_eq!(review["matched"][0]["expected"]["end_line"], 9);
    assert_eq!(review["missed"][0]["in_old_code"], true);
    assert_lacks(&all_sent(&server), &["later.py", "Move on", "UNSAVED", "hidden note"]);
    assert_eq!(state_of_clones(&project), before);
}

#[test]
fn what_a_clone_lacks_is_skipped_with_the_command_that_fetches_it() {
    let server = spotter();
    let (project, commits) = upstream(&server);
    let url = format!("file://{}", project.root.display());
    project.git(&["config", "uploadpack.allowFilter", "true"]);
    for (name, option) in [
        ("whole", "--quiet"),
        ("narrow", "--single-branch"),
        ("shallow", "--depth=1"),
        ("partial", "--filter=blob:none"),
    ] {
        let clone = format!("clones/{name}");
        project.git(&["clone", "-q", "--bare", "--no-single-branch", option, &url, &clone]);
    }
    publish(&project, &["a/absent", "a/narrow", "a/shallow", "a/partial", "a/whole"], &commits);
    let report = eval(&project, &AACR).json(0);
    assert_eq!(report["totals"]["skipped"], 4);
    let reason = |run: usize| report["runs"][run]["reason"].as_str().unwrap();
    assert_has(reason(0), &["git clone --bare https://github.com/a/absent "]);
    assert_has(reason(1), &[&format!("fetch origin {} {}", commits[0], commits[1])]);
    assert_has(reason(2), &["merge base", "--unshallow"]);
    assert_has(reason(3), &["some files", "--refetch"]);

    let lacking =
        [&AACR[..], &["--case", "narrow", "--case", "shallow", "--case=partial"]].concat();
    assert_has(&eval(&project, &lacking).error(), &["every case was skipped"]);
    for run in 1..=3 {
        let advice: Vec<_> = reason(run).split('`').nth(1).unwrap().split(' ').collect();
        project.git(&advice[1..]);
    }
    assert_eq!(eval(&project, &lacking).json(0)["totals"]["review"]["matched"], 3);
}

#[test]
fn the_data_is_checked_and_can_be_listed_without_clones() {
    let project = Project::without_git();
    let commits = ["ab12".to_owned(), "cd34".to_owned()];
    let list = || eval(&project, &["--aacr", "data.json", "--list"]);
    publish(&project, &["acme/shop"], &commits);
    assert_eq!(list().json(0)["cases"][0]["case"], "acme/shop/7");
    assert_has(&eval(&project, &AACR[..2]).error(), &["--clones"]);
    assert_has(&eval(&project, &AACR).error(), &["there is no folder"]);

    publish(&project, &["../shop"], &commits);
    assert_has(&list().error(), &["data.json", "not the address of a pull request"]);
    publish(&project, &["acme/shop"], &["--all".to_owned(), "cd34".to_owned()]);
    assert_has(&list().error(), &["`--all`", "not a commit id"]);
    project.write("data.json", "[{}]");
    assert_has(&list().error(), &["missing field", "positive_samples.json"]);
}
