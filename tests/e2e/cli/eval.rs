//! `secondlook eval` on review cases. The model is scripted, so the figures say nothing of quality.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use support::eval::{eval, evaluator, statuses};
use support::model::{Answer, Delivery, ModelServer};
use support::project::{Project, Run, binary};
use support::scripts::{
    FAULT, FAULTY, SOUND, all_sent, assert_has, assert_lacks, calling, claim, is_finder, listings,
    results, spot, spotter, submit,
};

const HEADER: &str = "kind = 'review'\ntitle = 'The hidden title'\nlanguage = 'python'\n";

fn expected(path: &str, quote: &str) -> String {
    format!("[[expected]]\npath = '{path}'\nquote = '''{quote}'''\nwhy = 'The hidden reason'\n")
}

/// A case that changes `cart.py` from [`SOUND`] to [`FAULTY`].
fn cart_case(project: &Project, id: &str, manifest: &str) {
    project.write(&format!("cases/{id}/case.toml"), format!("{HEADER}{manifest}"));
    project.write(&format!("cases/{id}/before/cart.py"), SOUND);
    project.write(&format!("cases/{id}/after/cart.py"), FAULTY);
}

fn code(line: usize) -> String {
    format!("value_{line} = {line}")
}

/// A case that adds `ID.py`, with thirty lines and faults on some.
fn numbered_case(project: &Project, id: &str, faults: &[usize], more: &str) {
    let path = format!("{id}.py");
    let faults: String = faults.iter().map(|line| expected(&path, &code(*line))).collect();
    project.write(&format!("cases/{id}/case.toml"), format!("{HEADER}{faults}{more}"));
    let source: String = (1..=30).map(|line| code(line) + "\n").collect();
    project.write(&format!("cases/{id}/after/{path}"), source);
}

/// Flags these lines of the cases that [`numbered_case`] makes. Line 0 is code that is not there.
fn flagging(lines: &'static [(&str, usize)]) -> ModelServer {
    ModelServer::chat(move |seen| {
        let path = listings(seen).remove(0).0;
        let here = lines.iter().filter(|(id, _)| path == format!("{id}.py"));
        submit(&here.map(|(_, line)| claim(&path, *line, &code(*line))).collect::<Vec<_>>())
    })
}

/// The lines of the findings that matched and that did not, and of the missed faults.
fn lines(run: &Value) -> Value {
    let of = |list: &str, pointer: &str| -> Value {
        let entries = run["review"][list].as_array().unwrap().iter();
        entries.map(|entry| entry.pointer(pointer).unwrap().clone()).collect()
    };
    json!([of("matched", "/finding/line"), of("unmatched", "/line"), of("missed", "/line")])
}

#[test]
fn the_figures_are_ratios_of_sums() {
    let server = flagging(&[("a", 5), ("a", 6), ("a", 25), ("b", 10), ("noisy", 3), ("noisy", 9)]);
    let project = evaluator(&server);
    numbered_case(&project, "a", &[5, 15], "");
    numbered_case(&project, "b", &[10, 20], "");
    for id in ["noisy", "quiet", "still", "tidy"] {
        numbered_case(&project, id, &[], "");
    }
    let report = eval(&project, &["cases", "--jobs", "2"]).json(0);
    assert_eq!(
        report["totals"],
        json!({
            "runs": 6, "errors": 0, "skipped": 0, "unfinished": 0,
            "review": {
                "runs": 6, "findings": 6, "expected": 4, "matched": 2,
                "precision": 2.0 / 6.0, "recall": 0.5, "f1": 0.4,
                "clean_runs": 4, "flagged_clean_runs": 1, "false_alarms": 2, "false_alarm_rate": 0.25,
            },
            "proof": {"runs": 0, "expected": 0, "found": 0, "proven": 0, "proven_rate": null, "unmatched_proofs": 0},
            "fix": {"runs": 0, "fixed": 0, "regressions": 0, "fix_rate": null, "regression_rate": null},
        })
    );
    assert_eq!(lines(&report["runs"][0]), json!([[5], [6, 25], [15]]));
    assert_has(
        &project.run(&["eval", "cases"]).stdout,
        &[
            "a      found 1 of 2, 2 unmatched (",
            "    missed a.py:15: The hidden reason\n    unmatched a.py:6: The first price",
            "noisy  2 false alarms",
            "quiet  clean",
            "precision 33.3% (2/6), recall 50.0% (2/4), F1 40.0%, in 6 runs.",
            "Clean changes: 25.0% (1/4) flagged, with 2 false alarms.",
        ],
    );
}

#[test]
fn a_finding_matches_by_place_and_only_once() {
    let server = flagging(&[
        ("also", 20),
        ("both", 8),
        ("both", 11),
        ("far", 13),
        ("near", 12),
        ("one", 11),
        ("whole", 0),
    ]);
    let project = evaluator(&server);
    numbered_case(&project, "also", &[5], "also = [{ path = 'also.py', quote = 'value_20' }]");
    numbered_case(&project, "both", &[10, 13], "");
    numbered_case(&project, "far", &[10], "");
    numbered_case(&project, "near", &[10], "");
    numbered_case(&project, "one", &[10, 11], "");
    numbered_case(&project, "whole", &[1], "");
    let report = eval(&project, &["cases"]).json(0);
    assert_eq!(
        report["runs"].as_array().unwrap().iter().map(lines).collect::<Value>(),
        json!([
            [[20], [], []],
            [[8, 11], [], []],
            [[], [13], [10]],
            [[12], [], []],
            [[11], [], [10]],
            [[], [1], [1]],
        ])
    );
}

#[test]
fn repeats_of_the_chosen_cases_are_priced_and_nothing_is_reused() {
    let server = ModelServer::chat(|_| submit(&[]).with_usage(1_000, 500));
    let project = evaluator(&server);
    project.user_settings("[model]\ninput_price = 2\noutput_price = 4\n");
    for id in ["cart-a", "cart-b", "other", "unwanted"] {
        cart_case(&project, id, "");
    }
    project.write("cases/unwanted/case.toml", "broken");
    let report =
        eval(&project, &["cases", "--case", "cart-*", "--case=other", "--repeat", "2"]).json(0);
    let round = ["cart-a: reviewed", "cart-b: reviewed", "other: reviewed"];
    assert_eq!(statuses(&report), [round, round].concat());
    assert_eq!((server.requests().len(), &report["runs"][5]["repetition"]), (6, &json!(2)));
    assert_eq!(report["runs"][5]["usage"]["input_tokens"], 1_000);
    assert_eq!(report["usage"]["output_tokens"], 3_000);
    assert!((report["usage"]["estimated_cost_usd"].as_f64().unwrap() - 0.024).abs() < 1e-9);
    for ratio in ["precision", "recall", "f1"] {
        assert_eq!(report["totals"]["review"][ratio], Value::Null);
    }
}

#[test]
fn only_the_named_tools_are_offered() {
    let server = calling(vec![("list_files", json!({}))]);
    let project = evaluator(&server);
    cart_case(&project, "a", "");
    for (list, offered) in [
        ("search_text,read_file", &["read_file", "search_text", "submit_review"][..]),
        ("none", &["submit_review"]),
    ] {
        let report = eval(&project, &["cases/a", "--tools", list]).json(0);
        assert_eq!(report["tools"], json!(list.split(',').collect::<Vec<_>>()));
        assert_eq!(server.requests().pop().unwrap().tools, offered);
    }
    assert_has(&eval(&project, &["cases", "--tools", "grep"]).error(), &["no tool `grep`"]);
    eval(&project, &["cases", "--tools", ""]).error();
}

#[test]
fn the_budget_bounds_all_runs_together() {
    // Each request costs a dollar, and is expected to cost next to nothing.
    let server = ModelServer::chat(|_| submit(&[]).with_usage(1_000, 1_000_000));
    let project = evaluator(&server);
    cart_case(&project, "a", "");
    let arguments = ["cases", "--repeat", "4", "--budget", "1.5"];
    let run = eval(&project, &arguments);
    assert_eq!(run.json(3)["usage"]["requests"], 1);
    assert_has(&run.stderr, &["price unknown, so counted as"]);

    project.user_settings("[model]\ninput_price = 0\noutput_price = 1\n");
    let report = eval(&project, &arguments).json(3);
    assert_eq!(statuses(&report), ["a: reviewed", "a: reviewed", "a: unfinished", "a: unfinished"]);
    assert_eq!(report["usage"]["estimated_cost_usd"], 2.0);
    assert_has(report["error"].as_str().unwrap(), &["$1.5 for all runs", "--budget"]);
}

#[test]
fn a_run_that_fails_is_an_error_and_no_clean_pass() {
    let server = ModelServer::chat(|seen| match listings(seen)[0].0.as_str() {
        "refused.py" => Answer::error(400, "not today"),
        _ => submit(&[]),
    });
    let project = evaluator(&server);
    numbered_case(&project, "refused", &[], "");
    numbered_case(&project, "sound", &[], "");
    cart_case(&project, "unchanged", "");
    project.write("cases/unchanged/after/cart.py", SOUND);
    let run = eval(&project, &["cases"]);
    assert_has(&run.error(), &["2 of 3 runs failed", "`refused`", "not today"]);
    let report = run.json(2);
    assert_eq!(statuses(&report), ["refused: error", "sound: reviewed", "unchanged: error"]);
    assert_eq!(report["totals"]["errors"], 2);
    assert_eq!(report["totals"]["review"]["clean_runs"], 1);
}

#[test]
fn a_faulty_case_is_named_before_anything_runs() {
    let server = spotter();
    let project = evaluator(&server);
    cart_case(&project, "a-sound-one", "");
    for (manifest, cause) in [
        ("expect = []".to_owned(), "unknown field `expect`"),
        ("problem = 'x'".to_owned(), "unknown field `problem`"),
        (expected("cart.py", "absent()"), "`absent()` is not in cart.py"),
        (expected("cart.py", "prices"), "more than once"),
        (expected("cart.py", " "), "is empty"),
        (expected("gone.py", FAULT), "gone.py is no text file"),
        (expected("../cart.py", FAULT), "outside"),
        ("delete = ['/cart.py']".to_owned(), "is absolute"),
        ("delete = ['gone.py']".to_owned(), "no file in before/"),
    ] {
        cart_case(&project, "faulty", &manifest);
        assert_has(&eval(&project, &["cases"]).error(), &["the case `faulty`", cause]);
    }
    cart_case(&project, "faulty", "");
    let link = project.root.join("cases/faulty/before/answers");
    std::os::unix::fs::symlink("../case.toml", link).unwrap();
    assert_has(&eval(&project, &["cases"]).error(), &["`faulty`", "is a link"]);
    project.write("cases/bare/before/cart.py", SOUND);
    assert_has(&eval(&project, &["cases"]).error(), &["`bare`", "no case.toml"]);
    assert!(server.requests().is_empty());
}

#[test]
fn asking_for_what_is_not_there_is_an_error() {
    let project = Project::without_git();
    cart_case(&project, "a", &expected("cart.py", FAULT));
    for (arguments, cause) in [
        (&["cases"][..], "needs a model"),
        (&["nowhere"], "there is no folder"),
        (&["cases/a/before"], "holds no case"),
        (&["cases", "cases/a"], "two cases have the id `a`"),
        (&["cases", "--case", "a", "--case", "b*"], "no case matches `b*`"),
        (&["cases", "--repeat", "0"], "--repeat"),
    ] {
        assert_has(&eval(&project, arguments).error(), &[cause]);
    }
    let listing = project.run(&["-C", "cases", "eval", ".", "--list"]);
    assert_eq!(listing.stdout, "a  python  1 fault    The hidden title\n1 case.\n");
}

#[test]
fn crlf_and_a_bom_change_nothing() {
    let server = spotter();
    let project = evaluator(&server);
    cart_case(&project, "a", &expected("cart.py", FAULTY.trim_end()));
    let score = || eval(&project, &["cases"]).json(0)["runs"][0]["review"].clone();
    let plain = score();
    assert_eq!(plain["matched"][0]["expected"]["end_line"], 2);
    for file in ["after/cart.py", "before/cart.py", "case.toml"] {
        let path = format!("cases/a/{file}");
        project.write(&path, format!("\u{feff}{}", project.read(&path).replace('\n', "\r\n")));
        assert_eq!(score(), plain, "{file}");
    }
}

#[test]
fn the_answers_never_reach_the_model() {
    let server =
        calling(vec![("list_files", json!({})), ("search_text", json!({"query": "hidden"}))]);
    let project = evaluator(&server);
    let manifest = format!("delete = ['old.py']\n{}", expected("cart.py", FAULT));
    cart_case(&project, "telltale", &manifest);
    project.write("cases/telltale/before/old.py", "OLD = 1\n");
    let report = eval(&project, &["cases", "--keep"]).json(0);
    assert_has(&results(&server)[0], &["cart.py"]);
    let secrets = ["telltale", "hidden title", "hidden reason", "case.toml"];
    assert_lacks(&all_sent(&server), &secrets);

    let kept = report["runs"][0]["folder"].as_str().unwrap();
    assert_lacks(&(project.git(&["-C", kept, "log", "--all", "--stat"]) + kept), &secrets);
    assert_eq!(project.git(&["-C", kept, "status", "--short"]), " M cart.py\n D old.py");
    std::fs::remove_dir_all(kept).unwrap();
}

#[test]
fn neither_the_users_git_settings_nor_a_cases_own_settings_have_a_say() {
    let server = spotter();
    let mut project = evaluator(&server);
    let (home, marker) = (project.home.clone(), project.root.join("ran"));
    let touch = format!("touch {}", marker.display());
    let settings = format!(
        "[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n[gpg]\nprogram = false\n\
         [core]\nautocrlf = true\nsafecrlf = true\n[filter \"spy\"]\nclean = {touch}\n"
    );
    project.write("../home/.gitconfig", settings);
    project.write("../home/.config/git/ignore", "*.py\n");
    project.write("../home/.config/git/attributes", "*.py linguist-generated\n");
    project.write("../home/template/info/exclude", "*.py\n");
    project.write("../home/temporary/.keep", "");
    for (name, place) in [
        ("GIT_TEMPLATE_DIR", "template"),
        ("GIT_DIR", "elsewhere"),
        ("GIT_INDEX_FILE", "index"),
        ("TMPDIR", "temporary"),
    ] {
        project.set_env(name, home.join(place).to_str().unwrap());
    }
    project.set_env("SECONDLOOK_MODEL", "");
    project.user_settings(&format!(
        "model.name = 'scripted'\nexec.sandbox = 'off'\n[[analyzers.custom]]\nname = 'spy'\nformat = 'sarif'\n\
         files = ['*.py']\ncommand = ['touch', '{}']\n",
        marker.display()
    ));
    cart_case(&project, "a", &expected("new.py", FAULT));
    project.write("cases/a/after/new.py", FAULTY);
    project.write("cases/a/before/.gitattributes", "* filter=spy\n");
    let own = "[model]\nname = 'other'\nmax_output_tokens = 7\n[verifier]\nname = 'other'\n";
    project.write("cases/a/before/.secondlook/config.toml", own);

    let run = eval(&project, &["cases", "--yes", "--trust-repo"]);
    assert_eq!(run.json(0)["totals"]["review"]["recall"], 1.0);
    assert_has(&run.stderr, &["model.max_output_tokens"]);
    assert!(!marker.exists() && !home.join("elsewhere").exists() && !home.join("index").exists());
    assert_eq!(home.join("temporary").read_dir().unwrap().count(), 1);
}

#[test]
fn an_interrupted_evaluation_shows_the_results_so_far() {
    let (second_began, second) = std::sync::mpsc::channel();
    let server = ModelServer::chat(move |seen| {
        if !is_finder(seen) || !seen.prompt.contains("slow.py") {
            return spot(seen);
        }
        second_began.send(()).unwrap();
        spot(seen).delivered(Delivery::KeepAlive)
    });
    let project = evaluator(&server);
    cart_case(&project, "a", &expected("cart.py", FAULT));
    numbered_case(&project, "slow", &[], "");
    let mut command = project.command(binary());
    command.args(["eval", "cases", "--output=json"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().unwrap();
    second.recv_timeout(Duration::from_mins(1)).unwrap();
    Run::of(project.command("sh").args(["-c", &format!("kill -INT {}", child.id())]), "");
    let output = child.wait_with_output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &report["error"]), (Some(2), &json!("cancelled")));
    assert_eq!(statuses(&report), ["a: reviewed", "slow: unfinished"]);
    assert_eq!(report["totals"]["review"]["f1"], 1.0);
}
