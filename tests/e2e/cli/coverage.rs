//! What a summary says was examined, and what it says was not.

use serde_json::{Value, json};
use support::lsp::Client;
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::*;

const LINTER: &str =
    "[[analyzers.custom]]\nname = 'lint'\nformat = 'checkstyle'\nfiles = ['*.py']\n";

/// `path: reason` of each gap.
fn gaps(report: &Value) -> Vec<String> {
    let gaps = report["coverage"]["gaps"].as_array().unwrap().iter();
    gaps.map(|gap| {
        format!("{}: {}", gap["path"].as_str().unwrap_or("-"), gap["reason"].as_str().unwrap())
    })
    .collect()
}

fn last_line(project: &Project, arguments: &[&str]) -> String {
    project.run(&[&["review"], arguments].concat()).stdout.lines().last().unwrap().to_owned()
}

/// Sets up an analyzer that reports the lines of `cart.py` that hold one of these texts.
fn lint(project: &Project, texts: &[&str]) {
    let script = format!(
        "echo '<checkstyle><file name=\"cart.py\">'; n=0; while read -r line; do n=$((n+1)); \
         case $line in *{}*) echo \"<error line='$n' severity='error' message='Odd' source='L1'/>\";; \
         esac; done < cart.py; echo '</file></checkstyle>'",
        texts.join("*|*")
    );
    project.user_settings(&format!("{LINTER}command = {}\n", json!(["sh", "-c", script])));
}

#[test]
fn nobody_is_told_lgtm_unless_a_model_read_the_change() {
    let project = Project::with(&[("cart.py", SOUND)]);
    project.write("cart.py", FAULTY);
    let head = project.git(&["rev-parse", "HEAD"]);
    let line = format!(
        "Only the built-in checks ran: no findings. 1 file changed since HEAD ({head:.7}); the \
         checks read 1."
    );
    assert_eq!(last_line(&project, &[]), line);
    let report = Mcp::start(&project, &[]).ok("review_changes", json!({}));
    assert!(report["text"].as_str().unwrap().starts_with(&line), "{report}");
    assert_eq!(report["verdict"], "lgtm");
    let mut client = Client::start(&project);
    client.review();
    let message = client.message("No model looked").to_string();
    assert_has(
        &message,
        &["secondlook: Only the built-in checks ran: no findings. 1 file changed since main"],
    );
    assert_lacks(&message, &["LGTM"]);
}

#[test]
fn each_file_has_its_readers_and_each_gap_is_named() {
    let server = claiming(vec![]);
    let project = reviewed_by(&server, &[("cart.py", SOUND)]);
    lint(&project, &["never"]);
    for path in ["cart.py", "App.KT", "notes.md", "yarn.lock"] {
        project.write(path, "x = 1\n");
    }
    let head = project.git(&["rev-parse", "HEAD"]);
    let report = project.review(&["--yes", "--fail-on=suggestion"]).json(0);
    assert_eq!(
        report["coverage"]["files"],
        json!([
            {"path": "App.KT", "checks": false, "analyzers": [], "model": true},
            {"path": "cart.py", "checks": true, "analyzers": ["lint"], "model": true},
            {"path": "notes.md", "checks": false, "analyzers": [], "model": true},
        ])
    );
    assert_eq!(gaps(&report), ["App.KT: no_checks"]);
    assert_eq!(
        last_line(&project, &["--yes"]),
        format!(
            "LGTM: no findings. 4 files changed since HEAD ({head:.7}); scripted read 3, the \
             checks 1, lint 1; 1 skipped. Gaps: no checks for App.KT."
        )
    );
    project.user_settings(&format!("{LINTER}command = ['no-such-linter']\n"));
    let report = project.review(&["cart.py", "--yes", "--fail-on=suggestion"]).json(0);
    assert_eq!(gaps(&report), ["-: analyzer"]);
    assert_has(report["text"].as_str().unwrap(), &["Did not run lint, which is not installed"]);

    project.user_settings("[limits]\nfile_bytes = 1000\n");
    project.write("large.py", "x = 1\n".repeat(500));
    let line = last_line(&project, &[]);
    assert_has(&line, &["Not all of the source was reviewed", "too large: large.py"]);
    assert_lacks(&line, &["LGTM"]);
}

#[test]
fn uncommitted_work_outside_the_scope_is_a_gap() {
    let project = Project::with(&[("cart.py", SOUND)]);
    project.git(&["switch", "-qc", "work"]);
    project.write("cart.py", FAULTY);
    project.commit("Change it");
    assert_eq!(gaps(&project.review(&["--against=main"]).json(0)), [""; 0]);
    project.write("staged.py", "x = 1\n");
    project.git(&["add", "-A"]);
    project.write("new/untracked.py", "eval(input())\n");
    let both = ["new/untracked.py: uncommitted", "staged.py: uncommitted"];
    for (scope, expected) in [
        (&["--against=main", "--no-model", "--fail-on=suggestion"][..], &both[..]),
        (&["--commit=HEAD"], &both),
        (&["--staged"], &both[..1]),
        (&["--against=main", "cart.py"], &[]),
        (&["--commit=main"], &[]),
        (&["--branch"], &[]),
    ] {
        assert_eq!(gaps(&project.review(scope).json(0)), expected, "{scope:?}");
    }
    assert_has(&last_line(&project, &["--against=main"]), &["uncommitted work was left out"]);
}

#[test]
fn rules_that_were_cut_are_a_gap_of_a_cached_review_too() {
    let server = claiming(vec![]);
    let long = "Use the logger of the module, and no other.\n".repeat(5_000);
    let project = reviewed_by(&server, &[("AGENTS.md", &long)]);
    project.write("cart.py", SOUND);
    for cached in [0, 1] {
        let report = project.review(&[]).json(0);
        assert_eq!(report["cached_files"], cached);
        assert_eq!(gaps(&report), ["AGENTS.md: rules"]);
    }
}

#[test]
fn a_linter_and_the_model_on_one_line_make_one_finding() {
    let server = claiming(vec![with(claim("cart.py", 2, FAULT), "severity", "suggestion")]);
    let project = faulty_cart(&server);
    project.write("cart.py", format!("{FAULTY}odd = 1\n"));
    lint(&project, &["1:", "odd"]);
    let report = project.review(&["--yes", "--fail-on=warning"]).json(1);
    assert_eq!(places(&report), ["cart.py:2", "cart.py:3"]);
    let merged = &report["findings"][0];
    assert_eq!([&merged["source"], &merged["severity"]], ["model", "warning"]);
    assert_eq!(merged["related"][0]["message"], "analyzer/lint reports this line too: L1: Odd");
    let text = project.run(&["review", "--yes"]).stdout;
    assert_eq!(text.matches("]: L1: Odd").count(), 1, "{text}");
    assert_has(&text, &["analyzer/lint reports this line too", "Needs changes: 2 warnings."]);

    assert_eq!(project.run(&["dismiss", &ids(&report)[0], "--private"]).code, 0);
    assert_eq!(places(&project.review(&["--yes"]).json(0)), ["cart.py:3"]);
}

#[test]
fn many_uses_of_one_changed_definition_are_grouped_and_keep_their_ids() {
    let caller = format!("from cart import total\n{}", "total([])\n".repeat(30));
    let project = Project::with(&[("cart.py", SOUND), ("shop.py", &caller)]);
    project.write("cart.py", SOUND.replace("(prices):", "(prices, tax):"));
    let ids = ids(&project.review(&[]).json(0));
    assert_eq!(ids.len(), 30);
    let text = project.run(&["review"]).stdout;
    assert_eq!(text.matches("--> shop.py").count(), 3, "{text}");
    assert_has(
        &text,
        &[
            "27 more findings: This call no longer fits `total`\n",
            &format!("  critical[{}] shop.py:5\n", ids[3]),
            "  and 7 more, which --output json lists\n",
            "Needs changes: 30 critical.",
        ],
    );
}

#[test]
fn a_shallow_clone_says_which_commits_it_could_not_search() {
    let origin = Project::with(&[("old.py", &format!("key = '{}'\n", github_token()))]);
    origin.git(&["switch", "-qc", "work"]);
    for number in 0..3 {
        origin.write("work.py", format!("x = {number}\n"));
        origin.commit("Work");
    }
    origin.git(&["switch", "-q", "main"]);
    origin.write("old.py", "");
    origin.commit("Drop the key");
    origin.git(&["switch", "-q", "work"]);
    origin.git(&["merge", "-q", "--no-edit", "main"]);
    let clone = Project::without_git();
    let url = format!("file://{}", origin.root.display());
    clone.git(&["clone", "-q", "--depth=2", "--no-single-branch", &url, "."]);
    let report = clone.review(&["--against=main"]).json(0);
    assert_eq!((places(&report).len(), gaps(&report)), (0, vec!["-: history".to_owned()]));
}

#[test]
fn a_caller_that_cannot_be_checked_is_a_gap_and_fails_a_gate() {
    let caller = "from cart import total\ntotal([])  # \0\n";
    let project = Project::with(&[("cart.py", SOUND), ("shop.py", caller)]);
    project.write("cart.py", SOUND.replace("(prices):", "(prices, tax):"));
    assert_eq!(gaps(&project.review(&[]).json(0)), ["shop.py: callers"]);
    let gate = project.review(&["--no-model", "--fail-on=critical"]);
    assert_has(&gate.error(), &["callers that were not checked", "shop.py"]);
}
