//! `fix --all`: agents at once, one test of all their edits, and a split only on a failure.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use support::model::{Answer, ModelServer, Seen};
use support::project::{Project, Run};
use support::scripts::*;

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

/// One file has a faulty function for each name, and the suite fails on the word `WRONG`.
fn reviewed(model: &ModelServer) -> Project {
    let project = reviewed_by(model, &[("check", "! grep WRONG cart.py\n")]);
    let function = |name| format!("def {name}():\n    return 'bad {name}'\n\n\n");
    project.write("cart.py", NAMES.map(function).concat());
    project.user_settings("[tests]\ncommand = ['sh', 'check']\n");
    assert_eq!(ids(&project.review(&[]).json(0)).len(), NAMES.len());
    project
}

/// A model that reports each function, the last as the gravest, and fixes one with `answer`.
fn model(answer: impl Fn(&str, &Seen) -> Answer + Send + Sync + 'static) -> ModelServer {
    ModelServer::chat(move |seen| {
        if is_finder(seen) {
            let claims = NAMES.iter().enumerate().map(|(index, name)| {
                let claim = claim("cart.py", index * 4 + 2, &format!("'bad {name}'"));
                let claim = worded(claim, &format!("Fault in {name}"), &format!("{name} is off."));
                with(claim, "severity", if *name == "e" { "critical" } else { "warning" })
            });
            return submit(&claims.collect::<Vec<_>>());
        }
        let name = NAMES.iter().find(|name| seen.prompt.contains(&format!("Fault in {name}")));
        answer(name.unwrap(), seen)
    })
}

fn replacing(name: &str, seen: &Seen, new: &str) -> Answer {
    match seen.turn {
        0 => Answer::calls(vec![edit("cart.py", &format!("'bad {name}'"), new)]),
        _ => Answer::text("Done."),
    }
}

fn fix_all(project: &Project, code: i32) -> (Value, usize) {
    let run: Run = project.run(&["fix", "--all", "--yes", "--output=json"]);
    (run.json(code), run.stderr.matches("running the tests\n").count())
}

#[test]
fn agents_work_at_once_and_the_suite_runs_once() {
    let arrivals = (Mutex::new(0), Condvar::new());
    let model = model(move |name, seen| {
        if seen.turn == 0 {
            *arrivals.0.lock().unwrap() += 1;
            arrivals.1.notify_all();
            let waiting = |count: &mut usize| *count < NAMES.len();
            let count = arrivals.0.lock().unwrap();
            let waited = arrivals.1.wait_timeout_while(count, Duration::from_secs(30), waiting);
            if waited.unwrap().1.timed_out() {
                return Answer::text("The others never came.");
            }
        }
        replacing(name, seen, "'good'")
    });
    let project = reviewed(&model);
    let (report, runs) = fix_all(&project, 0);
    assert_eq!((project.read("cart.py").matches("'good'").count(), runs), (5, 1));
    assert_eq!(report["verification"], json!(["`tests.command` passed."]));
    assert!(report["text"].as_str().unwrap().starts_with("Fault in e"), "{report}");
}

#[test]
fn the_gravest_goes_first() {
    let model = model(|name, seen| replacing(name, seen, "'good'"));
    let project = reviewed(&model);
    project.user_settings("[limits]\nparallel_agents = 1\n");
    fix_all(&project, 0);
    assert_has(&model.requests()[1].prompt, &["Fault in e"]);
}

#[test]
fn one_wrong_fix_is_found_and_costs_the_others_nothing() {
    let model = model(|name, seen| match name {
        "b" if seen.prompt.contains("did not pass") => Answer::text("I cannot mend it."),
        "b" => replacing(name, seen, "'WRONG'"),
        _ => replacing(name, seen, "'good'"),
    });
    let project = reviewed(&model);
    let (report, _) = fix_all(&project, 2);
    assert_has(report["error"].as_str().unwrap(), &["Fault in b", "did not pass", "WRONG"]);
    assert_eq!(report["fixed"].as_array().unwrap().len(), 4);
    let code = project.read("cart.py");
    assert_eq!((code.matches("'good'").count(), code.contains("'bad b'")), (4, true));
}

#[test]
fn fixes_that_fail_only_together_keep_the_graver() {
    let model = model(|name, seen| match name {
        _ if seen.prompt.contains("did not pass") => Answer::text("I cannot mend it."),
        "a" | "e" => replacing(name, seen, "'once'"),
        _ => replacing(name, seen, "'good'"),
    });
    let project = reviewed(&model);
    project.write("check", "test $(grep -c once cart.py) -lt 2\n");
    fix_all(&project, 2);
    assert_has(&project.read("cart.py"), &["'bad a'", "def e():\n    return 'once'"]);
}

#[test]
fn edits_that_clash_are_made_again_on_top_of_the_others() {
    let model = model(|name, seen| match seen.turn {
        0 => Answer::calls(vec![
            edit("cart.py", &format!("'bad {name}'"), "'good'"),
            edit("README.md", "Fixed:", &format!("Fixed: {name}")),
        ]),
        _ => Answer::text("Done."),
    });
    let project = reviewed(&model);
    project.write("README.md", "Fixed:\n");
    fix_all(&project, 0);
    assert_eq!(project.read("README.md"), "Fixed: d c b a e\n");
    assert_eq!(model.requests().len(), 1 + 2 * (5 + 4));
}
