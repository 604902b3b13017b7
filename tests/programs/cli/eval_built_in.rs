//! Each fix case in `evals/` has a solution that passes its commands, and each fault of a proof case
//! has a test that shows it.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use serde_json::Value;
use support::eval::{FOLDER, eval, evaluator, ids_of};
use support::model::ModelServer;
use support::proofs::submit_proof;
use support::scripts::{assert_has, calling, claim, create, edit, is_finder, submit};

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
fn each_fix_cases_solution_passes_both_commands() {
    for id in ids_of("fix") {
        let server = calling(solution(&Path::new(FOLDER).join(&id)));
        let mut project = evaluator(&server);
        project.use_rust();
        let run = &eval(&project, &["--case", &id, "--yes"]).json(0)["runs"][0];
        assert_eq!(run["status"], "fixed", "{run:#}");
    }
}

#[test]
fn each_proof_cases_fault_is_shown_by_its_solution() {
    for id in ids_of("proof") {
        let case = Path::new(FOLDER).join(&id);
        let manifest: Value =
            toml::from_str(&read_to_string(case.join("case.toml")).unwrap()).unwrap();
        let fault = &manifest["expected"][0];
        let Some((path, quote)) = fault["path"].as_str().zip(fault["quote"].as_str()) else {
            continue;
        };
        let claim = claim(path, 1, quote);
        let (_, test) = solution(&case).remove(0);
        let server = ModelServer::chat(move |seen| {
            if is_finder(seen) {
                submit(std::slice::from_ref(&claim))
            } else {
                submit_proof(test["path"].as_str().unwrap(), test["content"].as_str().unwrap())
            }
        });
        let project = evaluator(&server);
        assert_has(eval(&project, &["--case", &id]).json(5)["error"].as_str().unwrap(), &["--yes"]);
        let report = eval(&project, &["--case", &id, "--yes"]).json(0);
        assert_eq!(report["totals"]["proof"]["proven_rate"], 1.0, "{report:#}");
        assert_has(
            report["text"].as_str().unwrap(),
            &["Proofs: 100.0% (1/1) of the faults proven"],
        );
    }
}
