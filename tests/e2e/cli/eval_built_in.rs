//! The cases in `evals/` are sound: they load, only a model can score on them, and each has a fix.

use std::collections::BTreeSet;
use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::eval::{eval, evaluator};
use crate::support::project::Project;
use crate::support::scripts::{calling, claiming, create, edit};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/evals");

fn listed(arguments: &[&str]) -> Vec<Value> {
    let listing = eval(&Project::without_git(), &[&["--list"], arguments].concat()).json(0);
    listing["cases"].as_array().unwrap().clone()
}

fn ids_of(kind: &str) -> Vec<String> {
    let cases = listed(&[]).into_iter().filter(|case| case["kind"] == kind);
    cases.map(|case| case["case"].as_str().unwrap().to_owned()).collect()
}

/// The calls that turn `before/` into `solution/`.
fn solution(case: &Path) -> Vec<(&'static str, Value)> {
    let folder = case.join("solution");
    let entries = ignore::WalkBuilder::new(&folder).standard_filters(false).build();
    let files = entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
    let call = |file: PathBuf| {
        let path = file.strip_prefix(&folder).unwrap().to_str().unwrap();
        let new = read_to_string(&file).unwrap();
        match read_to_string(case.join("before").join(path)) {
            Ok(old) => edit(path, &old, &new),
            Err(_) => create(path, &new),
        }
    };
    files.map(call).collect()
}

#[test]
fn the_binary_holds_every_case_and_they_are_varied() {
    let cases = listed(&[]);
    assert_eq!(cases, listed(&[FOLDER]));
    let languages: BTreeSet<_> = cases.iter().map(|case| case["language"].as_str()).collect();
    let clean = cases.iter().filter(|case| case["expected"] == 0).count();
    assert!(cases.len() >= 24 && languages.len() >= 4, "{} in {languages:?}", cases.len());
    assert!(clean * 3 >= ids_of("review").len(), "only {clean} are clean");
    assert!(!ids_of("fix").is_empty());
}

#[test]
fn the_checks_alone_report_nothing_on_any_review_case() {
    let server = claiming(Vec::new());
    let globs: Vec<_> = ids_of("review").iter().map(|id| format!("--case={id}")).collect();
    let arguments: Vec<_> = globs.iter().map(String::as_str).chain(["--jobs=2"]).collect();
    let report = eval(&evaluator(&server), &arguments).json(0);
    assert_eq!(report["totals"]["review"]["runs"], globs.len());
    for run in report["runs"].as_array().unwrap() {
        let findings = json!([run["review"]["matched"], run["review"]["unmatched"]]);
        assert_eq!(findings, json!([[], []]), "{}", run["case"]);
    }
}

#[test]
fn each_fix_cases_solution_passes_both_commands() {
    for id in ids_of("fix") {
        let server = calling(solution(&Path::new(FOLDER).join(&id)));
        let mut project = evaluator(&server);
        project.use_rust();
        let run = &eval(&project, &["--case", &id, "--yes"]).json(0)["runs"][0];
        assert_eq!(run["status"], "fixed", "{run:#}");
    }
}
