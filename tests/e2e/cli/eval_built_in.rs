//! The cases in `evals/` are sound: they load, only a model can score on them, and each has a fix.

use std::collections::BTreeSet;

use serde_json::json;
use support::eval::{FOLDER, eval, evaluator, ids_of, listed};
use support::scripts::claiming;

#[test]
fn the_binary_holds_every_case_and_they_are_varied() {
    let cases = listed(&[]);
    assert_eq!(cases, listed(&[FOLDER]));
    let languages: BTreeSet<_> = cases.iter().map(|case| case["language"].as_str()).collect();
    let clean = cases.iter().filter(|case| case["expected"] == 0).count();
    assert!(cases.len() >= 24 && languages.len() >= 4, "{} in {languages:?}", cases.len());
    assert!(clean * 3 >= ids_of("review").len(), "only {clean} are clean");
    assert!(!ids_of("fix").is_empty() && !ids_of("proof").is_empty());
}

#[test]
fn the_checks_alone_report_nothing_on_any_review_case() {
    let server = claiming(Vec::new());
    let globs: Vec<_> = [ids_of("review"), ids_of("proof")]
        .concat()
        .iter()
        .map(|id| format!("--case={id}"))
        .collect();
    let arguments: Vec<_> = globs.iter().map(String::as_str).chain(["--jobs=2", "--yes"]).collect();
    let report = eval(&evaluator(&server), &arguments).json(0);
    assert_eq!(report["runs"].as_array().unwrap().len(), globs.len());
    for run in report["runs"].as_array().unwrap() {
        let findings = json!([run["review"]["matched"], run["review"]["unmatched"]]);
        assert_eq!(findings, json!([[], []]), "{}", run["case"]);
    }
}
