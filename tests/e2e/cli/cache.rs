//! What is paid for once, and what has to be looked at again.

use serde_json::{Value, json};
use support::latch::Latch;
use support::model::{Answer, ModelServer};
use support::project::Project;
use support::scripts::*;

fn requests(project: &Project, flags: &[&str]) -> u64 {
    project.review(flags).json(0)["usage"]["requests"].as_u64().unwrap()
}

fn module(number: usize, version: usize) -> String {
    let function = |it| {
        format!("def step_{number}_{it}(order):\n    return order.amount * {}\n\n\n", it + version)
    };
    (0..2).map(function).collect()
}

/// A model that makes this call before it reviews.
fn looking(tool: &'static str, arguments: Value) -> ModelServer {
    ModelServer::chat(move |seen| match seen.turn {
        0 => Answer::call(tool, arguments.clone()),
        _ => spot(seen),
    })
}

#[test]
fn an_unchanged_change_costs_nothing_in_any_scope() {
    let server = spotter();
    let project = faulty_cart(&server);
    let first = project.review(&[]).json(0);
    let again = project.review(&[]).json(0);
    assert_eq!((&again["findings"], &again["text"]), (&first["findings"], &first["text"]));
    assert_eq!((&again["usage"]["requests"], &again["cached_files"]), (&json!(0), &json!(1)));
    assert_has(&project.run(&["review"]).stdout, &["scripted: 1 file from the cache"]);

    project.git(&["add", "-A"]);
    assert_eq!(requests(&project, &["--staged"]), 0);
    project.git(&["switch", "-qc", "work"]);
    project.commit("Change the total");
    // Only its message is new, and that is judged once.
    assert_eq!(requests(&project, &["--commit", "HEAD"]), 1);
    assert_eq!(requests(&project, &["--branch"]), 0);
    project.write("cart.py", format!("\u{feff}{}", FAULTY.replace('\n', "\r\n")));
    assert_eq!(places(&project.review(&["--branch"]).json(0)), ["cart.py:2"]);
    assert_eq!((server.requests().len(), server.verifications().len()), (1, 1));
    assert_eq!(requests(&project, &["--branch", "--no-cache"]), 3);
}

#[test]
fn editing_one_file_of_thirty_sends_at_most_15_percent_again() {
    // It reads each of its files whole, as a thorough model would.
    let server = ModelServer::chat(|seen| match seen.turn {
        0 => Answer::calls(
            listings(seen).iter().map(|(path, _)| ("read_file", json!({"path": path}))).collect(),
        ),
        _ => spot(seen),
    });
    let project = reviewed_by(&server, &[]);
    let write_all =
        |version| (0..30).for_each(|it| project.write(&format!("{it:02}.py"), module(it, version)));
    write_all(0);
    project.commit("Add the steps");
    write_all(1);
    project.write("03.py", module(3, 1) + FAULTY);
    let sent = || {
        [server.requests(), server.verifications()]
            .concat()
            .iter()
            .map(|it| it.body.to_string().len())
            .sum::<usize>()
    };
    project.review(&[]).json(0);
    let first = sent();

    project.write("07.py", module(7, 2));
    let report = project.review(&[]).json(0);
    assert_eq!(
        (places(&report), &report["cached_files"]),
        (vec!["03.py:10".to_owned()], &json!(29))
    );
    assert_eq!(listings(&server.requests().pop().unwrap()).len(), 1);
    assert!((sent() - first) * 100 <= first * 15, "{} after {first}", sent() - first);
}

#[test]
fn a_search_for_one_file_of_a_bundle_does_not_tie_the_others_to_it() {
    let server = looking("find_symbol", json!({"name": "step_7_0"}));
    let project = reviewed_by(&server, &[]);
    (0..15).for_each(|it| project.write(&format!("{it:02}.py"), module(it, 0)));
    project.write("03.py", module(3, 0) + FAULTY);
    project.review(&[]).json(0);
    project.write("07.py", module(7, 1));
    let report = project.review(&[]).json(0);
    assert_eq!((&report["cached_files"], server.verifications().len()), (&json!(14), 1));
}

#[test]
fn another_focus_model_tool_set_or_rule_is_a_miss() {
    let server = spotter();
    let mut project = faulty_cart(&server);
    assert_eq!(requests(&project, &[]), 2);
    assert_eq!(requests(&project, &["--focus", "security"]), 2);
    project.user_settings("tools.allow = ['read_file']\n");
    assert_eq!(requests(&project, &[]), 2);
    project.user_settings("[[review.rules]]\ntext = 'Totals are in cents.'\n");
    assert_eq!(requests(&project, &[]), 2);
    project.user_settings("[[review.rules]]\ntext = 'Totals are in cents.'\npaths = ['*.js']\n");
    assert_eq!(requests(&project, &[]), 0);
    let server = server.serving("another");
    server.configure(&mut project);
    assert_eq!(requests(&project, &[]), 2);
}

#[test]
fn a_result_lasts_as_long_as_what_was_read() {
    let server = looking("read_file", json!({"path": "tax.py", "end_line": 1}));
    let project = reviewed_by(&server, &[("tax.py", "RATE = 1\nOTHER = 1\n"), ("cart.py", SOUND)]);
    project.write("cart.py", FAULTY);
    assert_eq!(requests(&project, &["cart.py"]), 3);
    project.write("tax.py", "RATE = 1\nOTHER = 2\n");
    assert_eq!(requests(&project, &["cart.py"]), 0);
    // The verifier was handed that line, so its verdict goes too.
    project.write("tax.py", "RATE = 2\nOTHER = 2\n");
    assert_eq!(requests(&project, &["cart.py"]), 3);
}

#[test]
fn a_search_is_out_of_date_when_it_would_find_more_but_not_when_lines_move() {
    let server = looking("search_text", json!({"query": "DISCOUNT"}));
    let project = faulty_cart(&server);
    project.write("a.txt", "DISCOUNT\n");
    assert_eq!(requests(&project, &["cart.py"]), 3);
    project.write("a.txt", "\n\nDISCOUNT\n");
    assert_eq!(requests(&project, &["cart.py"]), 0);
    project.write("b.txt", "DISCOUNT\n");
    assert_eq!(requests(&project, &["cart.py"]), 3);
}

#[test]
fn a_result_lasts_as_long_as_the_callers_that_it_was_shown() {
    let server = claiming(Vec::new());
    let caller = "from cart import total\n\ndue = total(items)\n";
    let project = reviewed_by(&server, &[("cart.py", SOUND), ("pay.py", caller)]);
    project.write("cart.py", FAULTY);
    assert_eq!(requests(&project, &["cart.py"]), 1);
    project.write("pay.py", format!("import os\n{caller}"));
    assert_eq!(requests(&project, &["cart.py"]), 0);
    project.write("pay.py", caller.replace("items", "[0] + items"));
    assert_eq!(requests(&project, &["cart.py"]), 1);
}

#[test]
fn a_result_lasts_as_long_as_the_functions_in_view_that_its_file_calls() {
    let server = claiming(Vec::new());
    let project = reviewed_by(&server, &[]);
    let rates = |rate, other| {
        project.write(
            "b.py",
            format!("def rate():\n    return {rate}\n\ndef other():\n    return {other}\n"),
        );
    };
    project.write("a.py", "from b import rate\nshare = 10 / rate()\n");
    rates(5, 1);
    project.review(&[]);
    rates(5, 2);
    assert_eq!(project.review(&[]).json(0)["cached_files"], 1);
    rates(0, 2);
    assert_eq!(project.review(&[]).json(0)["cached_files"], 0);
}

#[test]
fn a_finding_goes_when_another_changed_file_that_was_read_for_it_changes() {
    let server = ModelServer::chat(|seen| match seen.results.first() {
        None => Answer::call("read_file", json!({"path": "notes.txt"})),
        Some(notes) if notes.contains("header") => submit(&[]),
        Some(_) => spot(seen),
    });
    let project = faulty_cart(&server);
    project.write("notes.txt", "Every row is a price.\n");
    assert_eq!(places(&project.review(&[]).json(0)), ["cart.py:2"]);
    project.write("notes.txt", "Row one is a header.\n");
    assert_eq!(project.review(&[]).json(0)["verdict"], "lgtm");
}

#[test]
fn worktrees_share_results_and_private_dismissals() {
    let server = spotter();
    let project = faulty_cart(&server);
    project.commit("Change the total");
    let id = &ids(&project.review(&["--commit=HEAD"]).json(0))[0];
    project.git(&["worktree", "add", "-q", "../linked"]);
    assert_eq!(requests(&project, &["-C", "../linked", "--commit=HEAD"]), 0);
    project.run(&["-C", "../linked", "dismiss", id, "--private"]);
    assert_eq!(project.review(&["--commit=HEAD"]).json(0)["dismissed"], 1);
}

#[test]
fn a_verdict_lasts_as_long_as_what_the_verifier_read() {
    let server = spotter().verifying(|seen| match seen.results.first() {
        None => Answer::call("read_file", json!({"path": "notes.txt"})),
        Some(notes) => verdict(!notes.contains("header"), ""),
    });
    let project = faulty_cart(&server);
    project.write("notes.txt", "Row one is a header.\n");
    assert_eq!(project.review(&["cart.py"]).json(0)["verdict"], "lgtm");
    project.write("notes.txt", "Every row is a price.\n");
    assert_eq!(places(&project.review(&["cart.py"]).json(0)), ["cart.py:2"]);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_finding_in_an_unchanged_file_goes_when_any_file_that_may_cause_it_changes() {
    let server = ModelServer::chat(|seen| match seen.number {
        0 => submit(&[claim("README.md", 1, "# Sample")]),
        _ => submit(&[]),
    });
    let project = faulty_cart(&server);
    project.write("other.py", "x = 1\n");
    for _ in ["fresh", "cached"] {
        assert_eq!(places(&project.review(&[]).json(0)), ["README.md:1"]);
    }
    project.write("other.py", "x = 2\n");
    assert_eq!(project.review(&[]).json(0)["verdict"], "lgtm");
}

#[test]
fn a_killed_review_resumes() {
    let latch = Latch::default();
    let held = latch.clone();
    let server = ModelServer::chat(move |seen| {
        if seen.number == 1 {
            held.pass();
        }
        spot(seen)
    });
    let project = reviewed_by(&server, &[]);
    project.user_settings("limits.parallel_agents = 1\n");
    (0..25)
        .for_each(|it| project.write(&format!("{it:02}.py"), if it == 0 { FAULTY } else { SOUND }));
    let mut review = project.spawn(&["review"]);
    latch.wait_until_reached();
    review.kill().unwrap();
    review.wait().unwrap();
    latch.open();

    let report = project.review(&[]).json(0);
    assert_eq!(
        (places(&report), &report["usage"]["requests"]),
        (vec!["00.py:2".to_owned()], &json!(1))
    );
    assert_eq!(report["cached_files"], 10);
}

#[test]
fn a_damaged_cache_is_a_miss() {
    let server = spotter();
    let project = faulty_cart(&server);
    let first = project.review(&[]).json(0);
    let damages: [fn(String) -> String; 4] = [
        |_| String::new(),
        |text| text[..text.len() / 2].to_owned(),
        |text| text.replace("too low", "too big").replace("\"keep\":true", "\"keep\":false"),
        |text| text.replace("\"version\":1", "\"version\":7"),
    ];
    for damage in damages {
        for file in project.cache_files() {
            std::fs::write(&file, damage(std::fs::read_to_string(&file).unwrap())).unwrap();
        }
        let report = project.review(&[]).json(0);
        assert_eq!(
            (&report["findings"], &report["usage"]["requests"]),
            (&first["findings"], &json!(2))
        );
    }
}

#[test]
fn a_cache_that_cannot_be_written_does_not_fail_the_review() {
    let server = spotter();
    let project = faulty_cart(&server);
    project.write(".git/secondlook/cache", "not a folder");
    let run = project.review(&[]);
    assert_eq!(places(&run.json(0)), ["cart.py:2"]);
    assert_has(&run.stderr, &["results are not being cached"]);
}

#[test]
fn the_cache_keeps_to_its_size_by_dropping_what_is_unused() {
    let server = claiming(Vec::new());
    let project = faulty_cart(&server);
    project.user_settings("limits.cache_bytes = 1500\n");
    for version in 0..12 {
        project.write("other.py", format!("x = {version}\n"));
        assert_eq!(requests(&project, &["other.py"]), 1);
        assert_eq!(requests(&project, &["cart.py"]), u64::from(version == 0));
    }
    let size: u64 = project.cache_files().iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!(size <= 1500, "{size}");
    project.write("other.py", "x = 0\n");
    assert_eq!(requests(&project, &["other.py"]), 1);
}
