//! Working through a review's findings: the index, `list`, `show`, `dismiss`, `ask` and Markdown.

use serde_json::{Value, json};
use support::model::{Answer, ModelServer};
use support::project::{Project, binary};
use support::scripts::*;

const FILES: [&str; 3] = ["a.py", "b.py", "src/c.py"];

/// A model that finds a warning in `a.py` and a critical in any other faulty file, and answers
/// questions.
fn model() -> ModelServer {
    ModelServer::chat(|seen| {
        if seen.prompt.contains("<question>\nIs it real?") {
            return Answer::text("No.\n\nREFUTED: The first price isn't $real.");
        } else if !is_finder(seen) {
            return Answer::text("Because of the slice.\n```\nprices[1:]\n```");
        }
        let faulty = listings(seen).into_iter().filter(|(_, listing)| {
            listing.lines().any(|row| row.contains(FAULT) && row.contains(" +"))
        });
        let claims = faulty.map(|(path, _)| {
            let severity = if path == "a.py" { "warning" } else { "critical" };
            let claim = with(claim(&path, 2, FAULT), "severity", severity);
            with(with(claim, "title", format!("Fault in {path}")), "replacement", "sum(prices)")
        });
        submit(&claims.collect::<Vec<_>>())
    })
}

/// A project in which the first `faulty` of [`FILES`] have the fault.
fn shop(server: &ModelServer, faulty: usize) -> Project {
    let project = reviewed_by(server, &FILES.map(|path| (path, SOUND)));
    FILES[..faulty].iter().for_each(|path| project.write(path, FAULTY));
    project
}

fn id_in(report: &Value, path: &str) -> String {
    let mut findings = report["findings"].as_array().unwrap().iter();
    findings.find(|finding| finding["path"] == path).unwrap()["id"].as_str().unwrap().to_owned()
}

fn line_with<'a>(text: &'a str, start: &str) -> &'a str {
    text.lines().rfind(|line| line.starts_with(start)).unwrap_or_else(|| panic!("{text}"))
}

#[test]
fn a_review_ends_with_the_gravest_first_and_says_what_has_changed_since_the_last() {
    let server = model();
    let project = shop(&server, 2);
    let first = project.run(&["review"]).stdout;
    let report = project.review(&[]).json(0);
    let [a, b] = ["a.py", "b.py"].map(|path| id_in(&report, path));
    assert_has(
        &first,
        &[&format!(
            "critical  {b}  b.py:2  Fault in b.py\nwarning   {a}  a.py:2  Fault in a.py\nNext: `secondlook fix {b}`"
        )],
    );
    assert_lacks(&first, &["Since the last review"]);

    project.write("b.py", SOUND);
    project.write("src/c.py", FAULTY);
    project.write("a.py", FAULTY.replace(FAULT, &format!("{FAULT}  # still wrong")));
    let second = project.run(&["review"]).stdout;
    assert_has(&second, &["Since the last review: 1 new, 1 still open, 1 fixed.\n"]);
    assert!(line_with(&second, "critical  ").ends_with("Fault in src/c.py (new)"));
    assert!(line_with(&second, "warning   ").ends_with("Fault in a.py"));
    assert_has(line_with(&second, "fixed  "), &[&b, "Fault in b.py"]);
}

#[test]
fn a_finding_that_was_only_committed_or_left_out_is_not_called_fixed() {
    let server = model();
    let project = shop(&server, 2);
    for arguments in [&["--no-model"][..], &["--staged"], &["src"], &["--focus=style", "a.py"]] {
        project.review(&[]).json(0);
        let since = project.review(arguments).json(0)["since_last_review"].take();
        assert_eq!(since["fixed"], json!([]), "{arguments:?}");
    }
    project.review(&[]).json(0);
    project.commit("Keep both faults");
    project.write("b.py", format!("{FAULTY}\nRATE = 1\n"));
    let text = project.run(&["review"]).stdout;
    assert_has(&text, &["Since the last review: 2 no longer reported."]);
}

#[test]
fn next_offers_no_fix_for_code_that_the_working_tree_lacks() {
    let server = model();
    let project = shop(&server, 1);
    project.commit("Break it");
    project.write("a.py", SOUND);
    let text = project.run(&["review", "--commit", "HEAD"]).stdout;
    assert_lacks(line_with(&text, "Next:"), &["fix"]);
    let id = line_with(&text, "Next:").split(['`', ' ']).nth(4).unwrap();
    assert_has(&project.run(&["show", id]).stdout, &["Fault in a.py"]);
}

#[cfg(unix)]
#[test]
fn the_advice_of_a_gate_in_a_commit_hook_lets_the_commit_through() {
    use std::os::unix::fs::PermissionsExt;

    let server = model();
    let project = shop(&server, 2);
    let hook = format!("#!/bin/sh\nexec '{}' review --staged --fail-on critical\n", binary());
    project.write(".git/hooks/pre-commit", hook);
    let mode = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(project.root.join(".git/hooks/pre-commit"), mode).unwrap();
    let commit = || {
        let identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"];
        project.command("git").args(identity).args(["commit", "-am", "Total"]).output().unwrap()
    };
    let blocked = commit();
    assert!(!blocked.status.success());
    let printed = String::from_utf8(blocked.stderr).unwrap();
    let advice = line_with(&printed, "Next:").rsplit('`').nth(1).unwrap();
    let words: Vec<_> = advice.split(' ').skip(1).collect();
    assert_eq!((words[0], project.run(&words).code), ("dismiss", 0));
    assert!(commit().status.success());
}

#[test]
fn list_follows_the_code_and_asks_no_model() {
    let server = model();
    let project = shop(&server, 3);
    assert_has(&project.run(&["list"]).stderr, &["no review yet"]);
    let report = project.review(&[]).json(0);
    let [a, b, c] = FILES.map(|path| id_in(&report, path));
    // A later review of one file leaves the others' findings open.
    project.review(&["a.py"]).json(0);
    let requests = server.requests().len();
    project.write("b.py", format!("\u{feff}# Totals\n{FAULTY}").replace('\n', "\r\n"));
    assert_eq!(
        project.run(&["list"]).stdout,
        format!(
            "b.py:3:12: critical: Fault in b.py [{b}]\nsrc/c.py:2:12: critical: Fault in src/c.py [{c}]\n\
             a.py:2:12: warning: Fault in a.py [{a}]\n"
        )
    );
    assert_has(&project.run(&["-C", "src", "list"]).stdout, &["../b.py:3:12:", "\nc.py:2:12:"]);

    assert_eq!(project.run(&["fix", &c[..6], "--yes"]).code, 0);
    assert_eq!(project.run(&["dismiss", &a[..6]]).code, 0);
    project.write("b.py", SOUND);
    let none = project.run(&["list"]);
    assert_eq!((none.code, none.stdout.as_str()), (0, ""));
    assert_has(&none.stderr, &["No open findings", "1 finding on code that has changed"]);
    for (id, state) in [(a, "dismissed"), (b, "outdated"), (c, "fixed")] {
        assert_eq!(project.run(&["show", &id, "--output=json"]).json(0)["state"], state);
    }
    assert_eq!(server.requests().len(), requests);
}

#[test]
fn list_leaves_out_another_branchs_findings_and_a_checks_that_no_longer_holds() {
    let project = Project::with(&[("cart.py", SOUND), ("pay.py", "from cart import total\n")]);
    project.write("cart.py", SOUND.replace("total", "subtotal"));
    project.review(&[]).json(0);
    assert_has(&project.run(&["list"]).stdout, &["pay.py:1:18: critical:"]);
    project.git(&["switch", "-c", "other"]);
    assert_eq!(project.run(&["list"]).stdout, "");
    project.git(&["switch", "-"]);
    project.write("cart.py", SOUND.replace("total", "subtotal") + "total = subtotal\n");
    assert_eq!(project.run(&["list"]).stdout, "");
}

#[test]
fn the_start_of_an_id_is_enough_unless_two_have_it() {
    let names: Vec<_> = (0..17).map(|number| format!("f{number}.txt")).collect();
    let project = Project::with(&[("a.txt", "a\n")]);
    for name in &names {
        project.write(name, CONFLICT);
    }
    let all = ids(&project.review(&[]).json(0));
    let shared = all.iter().find(|id| all.iter().filter(|it| it[..1] == id[..1]).count() > 1);
    let id = shared.unwrap();
    for command in [&["show"][..], &["dismiss"], &["fix"], &["prove"], &["ask"]] {
        let words = [command, &[&id[..1]], if command == ["ask"] { &["Why?"] } else { &[] }];
        let run = project.run(&words.concat());
        assert_eq!(run.code, 2);
        assert_has(&run.stderr, &["is the start of", "give more of it"]);
    }
    assert_has(&project.run(&["show", &id[..7].to_uppercase()]).stdout, &[id, "<<<<<<< HEAD"]);
    assert_has(&project.run(&["show", "zz"]).stderr, &["have no finding `zz`"]);
}

#[test]
fn several_are_dismissed_listed_and_brought_back_or_none_if_one_is_unknown() {
    let server = model();
    let project = shop(&server, 3);
    let report = project.review(&[]).json(0);
    let [a, b, c] = FILES.map(|path| id_in(&report, path));
    assert_eq!(project.run(&["dismiss", &a, "zz"]).code, 2);
    assert_eq!(project.run(&["dismiss", "--list"]).stdout, "No finding is dismissed.\n");
    let done =
        project.run(&["dismiss", &a[..6], &b, &a, "--reason=It is a header", "--output=json"]);
    assert_eq!(done.json(0)["ids"], json!([a, b]));
    assert_eq!(project.run(&["dismiss", "--private", &c]).code, 0);
    assert_has(
        &project.run(&["dismiss", "--list"]).stdout,
        &[
            &format!("{a}  team     a.py: Fault in a.py\n  because: It is a header\n"),
            &format!("{c}  private  src/c.py: Fault in src/c.py\n"),
        ],
    );
    assert_eq!(project.run(&["dismiss", "--undo", &a[..6], &c[..6]]).code, 0);
    assert_eq!(places(&project.review(&[]).json(0)), ["a.py:2", "src/c.py:2"]);
}

#[test]
fn a_question_reaches_a_read_only_agent_with_the_finding_and_the_earlier_ones() {
    let server = model();
    let project = shop(&server, 1);
    let id = id_in(&project.review(&[]).json(0), "a.py");
    let first = project.run(&["ask", &id[..5], "why", "is", "that?"]);
    assert_eq!((first.code, first.stdout.lines().next()), (0, Some("Because of the slice.")));
    let second = project.run(&["ask", &id, "Is it real?"]);
    let seen = server.requests().pop().unwrap();
    assert_has(&seen.prompt, &["Fault in a.py", "why is that?", "Because of the slice."]);
    assert!(seen.tools.iter().all(|tool| !tool.contains("edit") && !tool.contains("exec")));
    assert_has(&project.run(&["show", &id]).stdout, &["Q: why is that?", "Q: Is it real?\nNo."]);

    // Nothing is dismissed until the offered command is run, as a shell reads it.
    assert_has(&project.run(&["list"]).stdout, &[&id]);
    let offer = line_with(&second.stdout, "  secondlook dismiss");
    let line = offer.replacen("secondlook", binary(), 1);
    assert!(project.command("sh").args(["-c", &line]).output().unwrap().status.success());
    assert_has(&project.run(&["dismiss", "--list"]).stdout, &["The first price isn't $real."]);
}

#[test]
fn markdown_has_every_finding_and_a_models_words_stay_text() {
    let words = "Ask @team.\n![x](https://example.com/x.png)\n<!-- hide\n```\u{1b}[2J";
    let claims = vec![
        with(claim("cart.py", 1, "def total"), "severity", "suggestion"),
        with(worded(claim("cart.py", 2, FAULT), "Too <low>", words), "replacement", "sum(prices)"),
    ];
    let server = claiming(claims);
    let project = faulty_cart(&server);
    let run = project.run(&["review", "--output=markdown", "--fail-on=critical"]);
    assert_eq!(run.code, 1);
    let text = run.stdout;
    assert!(text.find("**Critical:** Too &lt;low>").unwrap() < text.find("**Suggestion").unwrap());
    assert_has(
        &text,
        &[
            "**Needs changes",
            "`cart.py:2`",
            "```diff\n-    return sum(prices[1:])\n+    return sum(prices)\n```",
        ],
    );
    assert_lacks(&text, &["@team", "![x]", "<!--", "\u{1b}"]);
    assert_eq!(text.lines().filter(|line| line.starts_with("```")).count() % 2, 0);
    assert_has(&text, &[project.run(&["list", "--output=markdown"]).stdout.trim()]);
}

#[test]
fn milder_findings_are_counted_and_not_shown_unless_they_fail_the_gate() {
    let server = model();
    let project = shop(&server, 2);
    project.review(&[]).json(0);
    project.user_settings("review.min_severity = 'critical'\n");
    assert_has(&project.run(&["list"]).stderr, &["1 finding milder than"]);
    let text = project.run(&["review"]).stdout;
    assert_has(&text, &["Fault in b.py", "Not shown: 1 finding milder than `review.min_severity`"]);
    assert_lacks(&text, &["Fault in a.py", "fixed"]);
    let report = project.review(&["a.py"]).json(0);
    assert_eq!((places(&report).len(), &report["hidden"]), (0, &json!(1)));
    assert_eq!(places(&project.review(&["a.py", "--fail-on=warning"]).json(1)), ["a.py:2"]);
}

#[test]
fn every_agent_is_told_the_language_and_the_cache_keeps_languages_apart() {
    let server = model();
    let project = shop(&server, 1);
    project.review(&[]).json(0);
    assert_lacks(&all_sent(&server), &["in this language"]);
    project.write(".secondlook/config.toml", "review.language = '日本語'\n");
    let id = id_in(&project.review(&["a.py"]).json(0), "a.py");
    project.run(&["ask", &id, "Why?"]);
    project.run(&["fix", "--error", "It fails"]);
    let later = [&server.requests()[1..], &server.verifications()[1..]].concat();
    assert!(later.len() >= 4);
    for seen in &later {
        assert_has(&seen.prompt, &["in this language: 日本語."]);
    }
}

#[test]
fn a_finding_that_the_model_misses_or_whose_file_is_renamed_is_not_called_fixed() {
    let server = ModelServer::chat(|seen| if seen.number == 2 { submit(&[]) } else { spot(seen) });
    let project = reviewed_by(&server, &[("tax.py", "RATE = 1\n")]);
    project.write("cart.py", FAULTY);
    project.review(&[]).json(0);
    std::fs::rename(project.root.join("cart.py"), project.root.join("basket.py")).unwrap();
    assert_has(&project.run(&["review"]).stdout, &["Since the last review: 1 still open."]);
    project.write("basket.py", format!("{FAULTY}# A note\n"));
    assert_has(&project.run(&["review"]).stdout, &["Since the last review: 1 no longer reported."]);
    assert_eq!(project.run(&["list"]).stderr, "No open findings.\n");
}
