//! Each fix case in `evals/` has a solution that passes its commands.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use serde_json::Value;
use support::eval::{FOLDER, eval, evaluator, ids_of};
use support::scripts::{calling, create, edit};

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
