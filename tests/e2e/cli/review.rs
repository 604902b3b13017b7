//! What a review reports, and how it exits.

use serde_json::json;
use support::model::{Answer, ModelServer};
use support::project::Project;
use support::scripts::{
    FAULT, FAULTY, SOUND, all_sent, assert_has, assert_lacks, claim, claiming, faulty_cart, ids,
    places, reviewed_by, skipped, spotter, submit, verdict, with,
};

const TEAM_SETTINGS: &str = ".secondlook/config.toml";

#[test]
fn the_json_document_has_every_field() {
    let related =
        json!([{"path": "README.md", "line": 9, "quote": "# Sample", "message": "Here."}]);
    let finding = with(with(claim("cart.py", 2, FAULT), "replacement", "0"), "related", related);
    let server =
        ModelServer::chat(move |_| submit(std::slice::from_ref(&finding)).with_usage(900, 40))
            .verifying(|_| verdict(true, "It holds.").with_usage(100, 10));
    let project = faulty_cart(&server);
    project.write("cart.py", "x = 1\ns = \"😀é\"; sum(prices[1:])\n");
    project.write("logo.png", b"\x89PNG\0");
    let run = project.review(&[]);
    let report = run.json(0);
    let head = project.git(&["rev-parse", "HEAD"]);
    let expected = json!({
        "schema_version": 1, "ok": true, "outcome": "completed", "error": null,
        "verdict": "needs_changes", "model": "scripted", "head_sha": null, "pr_number": null,
        "follow_up_to": null, "posted": false,
        "text": format!(
            "Needs changes: 1 critical. 2 files changed since HEAD ({head:.7}); scripted read 1, \
             the checks 1; 1 skipped.\nIt changes the total."
        ),
        "coverage": {
            "base": head, "base_name": "HEAD", "gaps": [],
            "files": [{"path": "cart.py", "checks": true, "analyzers": [], "model": true}],
        },
        "findings": [{
            "id": ids(&report)[0], "path": "cart.py", "file_level": false,
            "line": 2, "column": 11, "end_line": 2, "end_column": 26,
            "severity": "critical", "category": "bug", "source": "model",
            "title": "The first price is left out", "message": "Every total is too low.",
            "rule": null, "verified": true, "proof": null,
            "related": [{"path": "README.md", "line": 1, "message": "Here."}],
            "fix": {"edits": [{
                "path": "cart.py", "line": 2, "column": 11, "end_line": 2, "end_column": 26,
                "text": "0",
            }]},
        }],
        "skipped": [{"path": "logo.png", "reason": "binary"}],
        "dropped": 0, "dismissed": 0, "hidden": 0, "since_last_review": null, "cached_files": 0,
        "usage": {
            "requests": 2, "input_tokens": 1000, "output_tokens": 50, "cache_read_tokens": 0,
            "cache_write_tokens": 0, "estimated_cost_usd": null,
        },
    });
    assert_eq!(report, expected);
    assert_has(&run.stderr, &["1/1 files reviewed", "It changes the total."]);
}

#[test]
fn the_worst_finding_decides_the_verdict_and_the_gate() {
    for (severity, verdict, codes) in [
        (Some("critical"), "needs_changes", [1, 1, 1]),
        (Some("warning"), "needs_changes", [0, 1, 1]),
        (Some("suggestion"), "lgtm_with_notes", [0, 0, 1]),
        (None, "lgtm", [0, 0, 0]),
    ] {
        let finding = severity.map(|it| with(claim("cart.py", 2, FAULT), "severity", it));
        let server = claiming(finding.into_iter().collect());
        let project = faulty_cart(&server);
        for (level, code) in ["critical", "warning", "suggestion"].into_iter().zip(codes) {
            let report = project.review(&["--fail-on", level]).json(code);
            let outcome = if code == 0 { "completed" } else { "findings_gate_failed" };
            assert_eq!(
                json!([report["verdict"], report["outcome"], report["ok"]]),
                json!([verdict, outcome, code == 0])
            );
        }
    }
}

#[test]
fn the_gate_is_judged_even_when_no_file_could_be_reviewed() {
    let server = spotter();
    let project = reviewed_by(&server, &[]);
    assert_eq!(project.review(&["--fail-on=critical"]).json(0)["outcome"], "nothing_to_review");
    project.write(".env", "DB_PASSWORD=walnut-harbour\n");
    project.git(&["add", ".env"]);
    let report = project.review(&["--fail-on=critical"]).json(1);
    assert_eq!(report["findings"][0]["source"], "check/protected-file");
    let text = project.run(&["review"]).stdout;
    assert_has(&text, &["git rm --cached"]);
    assert_lacks(&text, &["secondlook fix", "--branch"]);
}

#[test]
fn a_change_cannot_weaken_its_own_gate() {
    let server = spotter();
    let project = reviewed_by(&server, &[(TEAM_SETTINGS, "review.exclude = ['old.py']\n")]);
    project.git(&["switch", "-q", "-c", "work"]);
    project.write("cart.py", FAULTY);
    project.write("old.py", FAULTY);
    project.write(TEAM_SETTINGS, "review.exclude = ['cart.py']\n");
    project.write(".gitattributes", "*.py binary linguist-generated\n");
    assert_eq!(places(&project.review(&[]).json(0)), ["old.py:2"]);
    assert_eq!(places(&project.review(&["--fail-on=critical"]).json(1)), ["cart.py:2"]);
    project.commit("Sneak");
    let report = project.review(&["--against=main", "--fail-on=critical"]).json(1);
    assert_eq!(places(&report), ["cart.py:2"]);
    assert_eq!(skipped(&report), ["old.py: excluded"]);
}

#[test]
fn a_gate_does_not_pass_source_that_nobody_saw() {
    let server = spotter();
    let project = reviewed_by(&server, &[]);
    project.user_settings("limits.file_bytes = 100\n");
    project.write("big.py", SOUND.repeat(10));
    let report = project.review(&[]).json(0);
    assert_eq!(skipped(&report), ["big.py: too_large"]);
    assert_eq!(
        report["text"],
        format!(
            "Nothing was reviewed: every file in the uncommitted changes was skipped. 1 file \
             changed since HEAD ({:.7}). Gaps: too large: big.py.",
            project.git(&["rev-parse", "HEAD"])
        )
    );
    assert_has(&project.review(&["--fail-on=critical"]).error(), &["big.py", "limits.file_bytes"]);
    project.write("big.py", format!("# \0\n{FAULTY}"));
    assert_has(&project.review(&["--fail-on=critical"]).error(), &["big.py", "NUL"]);
}

#[test]
fn deleting_an_oversized_file_passes_a_gate() {
    let server = spotter();
    let project = reviewed_by(&server, &[("big.py", &SOUND.repeat(10))]);
    project.user_settings("limits.file_bytes = 100\n");
    project.git(&["rm", "-q", "big.py"]);
    assert_eq!(skipped(&project.review(&["--fail-on=critical"]).json(0)), ["big.py: deleted"]);
}

#[test]
fn with_no_model_a_review_says_so_and_a_gate_must_be_told() {
    let project = Project::with(&[]);
    project.write("cart.py", FAULTY);
    let report = project.review(&[]).json(0);
    assert!(report["model"].is_null());
    assert_has(report["text"].as_str().unwrap(), &["No model looked"]);
    assert_has(&project.review(&["--fail-on=critical"]).error(), &["needs a model", "--no-model"]);
    assert_eq!(project.review(&["--fail-on=critical", "--no-model"]).json(0)["verdict"], "lgtm");
}

#[test]
fn the_focus_flag_wins_over_the_setting() {
    let server = spotter();
    let project = faulty_cart(&server);
    project.user_settings("review.focus = 'rounding of cents'\n");
    project.review(&["--focus", "n+1 queries"]).json(0);
    assert_has(&all_sent(&server), &["n+1 queries"]);
    assert_lacks(&all_sent(&server), &["rounding of cents"]);
    project.review(&[]).json(0);
    assert_has(&all_sent(&server), &["rounding of cents"]);
}

#[test]
fn an_id_outlives_moves_and_rewording_but_not_its_code() {
    let server = ModelServer::chat(|seen| {
        submit(&[with(claim("cart.py", 2, FAULT), "title", format!("Wording {}", seen.number))])
    });
    let project = faulty_cart(&server);
    let id_in = |code: &str| {
        project.write("cart.py", code);
        ids(&project.review(&[]).json(0)).remove(0)
    };
    let first = id_in(FAULTY);
    assert_eq!(id_in(&format!("import os\n\n{}", FAULTY.replace("    ", "\t"))), first);
    assert_ne!(id_in(&FAULTY.replace("return", "return 2 *")), first);
}

#[test]
fn equal_lines_have_different_ids_that_do_not_depend_on_each_other() {
    let server = ModelServer::chat(|seen| {
        submit(&[claim("cart.py", 2, FAULT), claim("cart.py", 4, FAULT)][seen.number..])
    });
    let project = faulty_cart(&server);
    project.write("cart.py", FAULTY.repeat(2));
    let both = ids(&project.review(&[]).json(0));
    assert_ne!(both[0], both[1]);
    assert_eq!(ids(&project.review(&["--no-cache"]).json(0)), both[1..]);
}

#[test]
fn text_output_underlines_the_code_and_shows_the_fix() {
    let server = spotter();
    let run = faulty_cart(&server).run(&["review"]);
    assert_eq!(run.code, 0);
    assert_has(
        &run.stdout,
        &[
            "cart.py\n\ncritical[",
            "--> cart.py:2:12",
            "2 |     return sum(prices[1:])\n  |            ^^^^^^^^^^^^^^^\n",
            "Every total is too low.",
            "suggested fix",
            "2 +     return sum(prices)\n",
        ],
    );
    assert!(run.stdout.lines().last().unwrap().starts_with("Needs changes: 1 critical. 1 file"));
}

#[test]
fn control_characters_never_reach_the_terminal() {
    const TRICK: &str = "\u{1b}]0;title\u{7}\r\u{9b}2J\u{202e}";
    let path = format!("a{TRICK}.txt");
    let mut finding = claim(&path, 1, FAULT);
    for field in ["title", "message", "category", "replacement"] {
        finding[field] = format!("x{TRICK}").into();
    }
    let server = ModelServer::chat(move |seen| match seen.turn {
        0 => Answer::call("search_text", json!({"query": TRICK})),
        _ => Answer::call("submit_review", json!({"summary": TRICK, "findings": [finding]})),
    });
    let mut project = reviewed_by(&server, &[]);
    project.write(&path, format!("{TRICK} {FAULT}\n"));
    project.write(&format!("b{TRICK}.png"), "\0");
    // Without colour, escape sequences would be dropped on their way out anyway.
    project.set_env("CLICOLOR_FORCE", "1");
    for arguments in [&["review", "-vv"][..], &["fix", "--all", "--dry-run", "--output=json"]] {
        let run = project.run(arguments);
        assert_eq!(run.code, 0, "{run:?}");
        assert_lacks(&run.stderr, &["\u{1b}]", "\u{7}", "\r", "\u{9b}", "\u{202e}"]);
        assert_lacks(&run.stdout, &["\u{1b}]", "\u{7}", "\r", "\u{9b}", "\u{202e}"]);
    }
}

#[test]
fn an_agent_that_never_finishes_runs_out_of_steps() {
    let server = ModelServer::chat(|_| Answer::call("list_files", json!({})));
    let report = faulty_cart(&server).review(&["--max-steps", "3"]).json(4);
    assert_eq!(json!([report["outcome"], report["verdict"]]), json!(["max_steps_reached", null]));
    assert_has(report["error"].as_str().unwrap(), &["--max-steps"]);
    assert_eq!(skipped(&report), ["cart.py: review_failed"]);
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn bad_input_gives_the_cause_and_the_next_step() {
    let project = Project::without_git();
    assert_has(&project.review(&[]).error(), &["not in a git repository", "git init"]);
    project.git(&["init", "-q"]);
    for scope in [&["--commit=HEAD"], &["--against=main"]] {
        assert_has(&project.review(scope).error(), &["no commits yet", "first commit"]);
    }
    project.commit("Start");
    assert_has(&project.review(&["-C", ".git"]).error(), &["no working tree", "-C"]);
    for scope in
        ["--commit=nope", "--against=nope", "--commit=--all", "--commit=HEAD..HEAD", "--against="]
    {
        assert_has(&project.review(&[scope]).error(), &["unknown revision", "git log"]);
    }
    for (arguments, cause) in [
        (&["--staged", "--branch"][..], "--staged"),
        (&["--fail-on", "high"], "critical, warning, suggestion or proven"),
        (&["--budget", "lots"], "0.50"),
        (&["--budget=-1"], "--budget"),
        (&["--max-steps", "0"], "--max-steps"),
        (&["--provider", "nobody"], "--provider"),
        (&["--no-such-flag"], "--help"),
    ] {
        assert_has(&project.review(arguments).error(), &[cause]);
    }
    let run = project.run(&["review", "--commit=nope"]);
    assert_eq!((run.code, run.stdout.as_str()), (2, ""));
    assert_has(&run.stderr, &["error: unknown revision `nope`"]);
}
