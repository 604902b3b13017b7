//! When analyzers run, when their findings show, and what the model is told of them.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use serde_json::json;
use support::analyzers::{of_analyzers, titles};
use support::lsp::Client;
use support::project::Project;
use support::scripts::*;

/// Reports each line of `cart.py` that holds the word in `node_modules/word`, or else `odd`.
const LINT: &str = "word=$(cat node_modules/word 2>/dev/null || echo odd); n=0; \
    while read -r line; do n=$((n+1)); \
    case $line in *$word*) echo \"cart.py:$n:1: L100 Has $word\";; esac; done < cart.py";

fn analyzer(name: &str, script: &str) -> String {
    let command = json!(["sh", "-c", script]);
    format!(
        "[[analyzers.custom]]\nname = '{name}'\nformat = 'lines'\nfiles = ['*.py']\ncommand = {command}\n"
    )
}

/// The folder outside the copies that analyzers can write to, which is `../../scratch` for them.
fn scratch(project: &Project) -> PathBuf {
    let mut checkouts = project.home.join(".cache/secondlook/checkouts").read_dir().unwrap();
    checkouts.next().unwrap().unwrap().path().join("scratch")
}

#[test]
fn a_result_is_reused_until_something_that_it_may_depend_on_changes() {
    let ignored = (".gitignore", "node_modules\n__pycache__\n");
    let mut project = Project::with(&[("cart.py", "odd = 1\n"), ignored]);
    let program = project.home.join("bin/lint");
    std::fs::create_dir(program.parent().unwrap()).unwrap();
    std::fs::write(&program, LINT).unwrap();
    project.set_env(
        "PATH",
        &format!("{}/bin:{}", project.home.display(), std::env::var("PATH").unwrap()),
    );
    project.user_settings(&analyzer(
        "lint",
        &format!("echo >>../../scratch/runs; . {}", program.display()),
    ));
    // The number of runs that a review makes, and of its findings.
    let review = |arguments: &[&str]| {
        let report = project.review(&[&["--yes", "--no-model"], arguments].concat()).json(0);
        let runs = scratch(&project).join("runs");
        let count = std::fs::read(&runs).unwrap_or_default().len();
        drop(std::fs::remove_file(runs));
        (count, titles(&report).len())
    };
    project.write("cart.py", "odd = 1\nodder = 2\n");
    assert_eq!(review(&[]), (2, 1));
    assert_eq!(review(&[]), (0, 1));
    project.write("__pycache__/cart.pyc", "Compiled");
    project.git(&["add", "-A"]);
    assert_eq!(review(&["--staged"]), (0, 1));
    assert_eq!(review(&["--fail-on=critical"]), (1, 1));
    assert_eq!(review(&["--no-cache"]), (2, 1));

    project.write("settings.ini", "[lint]\n");
    assert_eq!(review(&[]), (1, 1));
    project.commit("More");
    project.write("cart.py", "odd = 1\nodder = 2\noddest = 3\n");
    assert_eq!(review(&[]), (1, 1));

    project.write("node_modules/word", "=\n");
    assert_eq!(review(&[]), (2, 1));
    project.write("node_modules/word", "2\n");
    assert_eq!(review(&[]), (2, 0));
    std::fs::write(&program, "true").unwrap();
    assert_eq!(review(&[]), (1, 0));
}

#[test]
fn a_failure_and_a_quoted_credential_are_not_stored() {
    let project = Project::with(&[("cart.py", SOUND)]);
    let script = "test -e ../../scratch/works || exit 3; echo \"cart.py:1: $(head -n 1 cart.py)\"";
    project.user_settings(&analyzer("lint", script));
    project.write("cart.py", format!("a = 1\nb = '{}'\n", github_token()));
    assert_has(&project.review(&["--yes"]).stderr, &["lint did not finish"]);
    std::fs::write(scratch(&project).join("works"), "").unwrap();
    assert_eq!(titles(&project.review(&["--yes"]).json(0)), ["a = 1"]);

    project.write("cart.py", format!("b = '{}'\n", github_token()));
    project.review(&["--yes"]).json(0);
    assert_has(&project.review(&["--yes"]).stderr, &["running lint"]);
}

#[test]
fn a_quick_analyzers_finding_shows_while_a_slow_one_runs() {
    let project = Project::with(&[("cart.py", "odd = 1\n")]);
    let slow = "until test -e ../../scratch/go; do sleep 0.05; done; echo 'cart.py:1: Late'";
    let settings = [analyzer("quick", LINT), analyzer("slow", slow)].concat();
    project.user_settings(&format!("limits.analyzer_seconds = 60\n{settings}"));
    project.write("cart.py", "odd = 1\nodder = 2\n");
    let mut review = project.spawn(&["review", "--yes"]);
    let mut lines = BufReader::new(review.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("L100: Has odd")));
    std::fs::write(scratch(&project).join("go"), "").unwrap();
    assert_has(&lines.last().unwrap(), &["quick and slow ran", "1 warning"]);
    assert!(review.wait().unwrap().success());
}

#[test]
fn an_editor_shows_a_quick_analyzers_finding_while_a_slow_one_runs() {
    let project = Project::with(&[("cart.py", "odd = 1\n")]);
    let slow = "until test -e ../../scratch/go; do sleep 0.05; done; echo 'cart.py:3: Late'";
    project.user_settings(&[analyzer("quick", LINT), analyzer("slow", slow)].concat());
    project.write("cart.py", "odd = 1\nodder = 2\nlast = 3\n");
    project.run(&["trust"]);
    let mut client = Client::start(&project);
    client.command("review", &json!({}));
    client.diagnostics_on("cart.py", &[1]);
    std::fs::write(scratch(&project).join("go"), "").unwrap();
    client.diagnostics_on("cart.py", &[1, 2]);
    client.message("quick and slow ran");
}

#[test]
fn the_model_leaves_out_only_what_an_analyzer_has_reported() {
    let server = claiming(vec![]);
    let project = faulty_cart(&server);
    project.write("cart.py", format!("{FAULTY}odd = 1\n"));
    let prompt = |arguments: &[&str]| {
        let before = server.requests().len();
        project.review(arguments).json(0);
        server.requests().get(before).map(|seen| seen.text.clone())
    };
    project.user_settings(&analyzer("lint", LINT));
    prompt(&["--yes", "--no-model"]);
    assert_has(
        &prompt(&["--yes"]).unwrap(),
        &["from lint. Leave them out.", "cart.py:3 L100: Has odd"],
    );
    assert_eq!(prompt(&["--yes"]), None);
    // The stored result lacks what was left to the analyzer.
    assert_lacks(&prompt(&["--yes", "--no-analyzers"]).unwrap(), &["Leave them out", "L100"]);
    assert_lacks(&prompt(&["--no-cache"]).unwrap(), &["Leave them out", "L100"]);
    project.user_settings(&analyzer("lint", &format!("{LINT}; kill -KILL $$")));
    assert_lacks(&prompt(&["--yes", "--no-cache"]).unwrap(), &["Leave them out", "L100"]);
}

#[test]
fn skipping_the_analyzers_is_a_gap_and_lasts_one_review() {
    let project = Project::with(&[("cart.py", SOUND)]);
    project.user_settings(&analyzer("lint", LINT));
    project.write("cart.py", "odd = 1\n");
    let run = project.review(&["--yes", "--no-analyzers"]);
    let gap = &run.json(0)["coverage"]["gaps"][0];
    assert_eq!(gap["detail"], "Did not run lint, because of --no-analyzers.");
    assert_lacks(&run.stderr, &["running lint"]);
    assert_eq!(titles(&project.review(&["--yes"]).json(0)), ["L100: Has odd"]);
}

#[test]
fn plain_lines_are_read_from_both_streams_and_judged_by_their_harm() {
    let project = Project::with(&[("cart.py", SOUND)]);
    project.write("a: b.py", "import os\nprint(nope)\n");
    let script = r"echo 'Started at 10:20:30'; printf '\033[1ma: b.py\033[0m:1: error: F401 unused\r\n';
        echo 'a: b.py:2:7: F821 undefined name' >&2; exit 1";
    project.user_settings(&analyzer("lint", script));
    let report = project.review(&["--yes"]).json(0);
    let found: Vec<_> = of_analyzers(&report)
        .map(|it| json!([it["line"], it["column"], it["severity"], it["title"]]))
        .collect();
    assert_eq!(
        found,
        [
            json!([1, 1, "warning", "F401: unused"]),
            json!([2, 7, "critical", "F821: undefined name"])
        ]
    );

    project.user_settings(&analyzer("lint", "echo '/usr/lib/lint.py:9: Warning: old' >&2; exit 1"));
    let gate = project.review(&["--yes", "--no-model", "--fail-on=critical"]);
    assert_has(&gate.error(), &["lint", "exit status: 1"]);
}
