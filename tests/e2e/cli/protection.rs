//! What a model may never see or write.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use support::model::{Answer, ModelServer};
use support::project::{Project, Run};
use support::scripts::{
    FAULT, FAULTY, SOUND, all_sent, assert_has, assert_lacks, calling, claim, claiming, create,
    edit, faulty_cart, github_token, ids, results, reviewed_by, skipped, spotter, submit, with,
};

const PRIVATE: &str = "private words\n";
const PASSWORD: &str = "hunter2hunter2";
const PLACEHOLDER: &str = "[REDACTED-CREDENTIAL]";
const WORKFLOW: &str = ".github/workflows/ci.yml";

fn read(path: &str) -> (&'static str, Value) {
    ("read_file", json!({"path": path}))
}

fn fix_error(project: &Project, flags: &[&str]) -> Run {
    project.run(&[&["fix", "--error=It fails", "--output=json"], flags].concat())
}

#[test]
fn protected_files_are_never_read_listed_searched_or_diffed() {
    let protected = [".env", "app/.ENV.local", "tls/Server.KEY", "Vault/notes.txt"];
    let mut calls = vec![
        ("list_files", json!({"include_hidden": true})),
        ("search_text", json!({"query": "private"})),
        ("git_diff", json!({})),
        read(".env.example"),
        ("git_diff", json!({"path": ".env"})),
        ("search_text", json!({"query": "private", "path": "vault"})),
    ];
    calls.extend(protected.map(read));
    calls.extend([".git/config", ".GIT/config", "link", "folder/notes.txt"].map(read));
    let server = calling(calls);
    let project = reviewed_by(&server, &[(".env", "old\n"), (".env.example", "MODE=\n")]);
    project.user_settings("paths.protected = ['vault/']\n");
    project.write("cart.py", FAULTY);
    for path in protected {
        project.write(path, PRIVATE);
    }
    symlink(".env", project.root.join("link")).unwrap();
    symlink("Vault", project.root.join("folder")).unwrap();
    for scope in [&[][..], &["--staged"]] {
        assert!(skipped(&project.review(scope).json(0)).contains(&".env: protected".to_owned()));
        let results = results(&server);
        assert_eq!(results[..2], [".env.example\nREADME.md\ncart.py", "No matches."]);
        assert_lacks(&results[2], &protected);
        assert_eq!(results[3], "1  MODE=\n");
        results[4..12].iter().for_each(|result| assert_has(result, &["protected path"]));
        project.git(&["add", "-A"]);
    }
    assert_lacks(&all_sent(&server), &["private words"]);
}

#[test]
fn a_gate_neither_sends_nor_passes_a_file_that_the_change_protects() {
    let server = spotter();
    let project = faulty_cart(&server);
    project.write(".secondlook/config.toml", "paths.protected = ['customers.csv']\n");
    project.write("customers.csv", PRIVATE);
    let error = project.review(&["--fail-on", "critical"]).error();
    assert_has(&error, &["customers.csv", "`paths.protected`"]);
    assert_has(&all_sent(&server), &[FAULT]);
    assert_lacks(&all_sent(&server), &["private words"]);
}

#[test]
fn a_protected_file_stays_protected_under_a_new_name() {
    let search = ("search_text", json!({"query": "private"}));
    let server = calling(vec![read("notes.txt"), search, ("git_diff", json!({}))]);
    let project = reviewed_by(&server, &[(".env", PRIVATE)]);
    project.git(&["mv", ".env", "notes.txt"]);
    project.write("cart.py", FAULTY);
    project.git(&["add", "-A"]);
    assert_eq!(skipped(&project.review(&[]).json(0)), ["notes.txt: protected"]);
    project.review(&["--staged", "cart.py"]).json(0);
    assert_has(&fix_error(&project, &[]).error(), &["made no edit"]);
    assert_lacks(&all_sent(&server), &["private words"]);
}

#[test]
fn nothing_outside_the_repository_is_read_or_written() {
    let server = ModelServer::chat(|seen| {
        let home = seen.prompt.split('`').nth(1).unwrap();
        let folders = [home, "../home", "src/../../home", "way-out"];
        let calls = folders.into_iter().flat_map(|folder| {
            let list = ("list_files", json!({"path": folder}));
            [read(&format!("{folder}/diary")), create(&format!("{folder}/new"), "x"), list]
        });
        if seen.turn == 0 { Answer::calls(calls.collect()) } else { Answer::text("No way.") }
    });
    let project = faulty_cart(&server);
    project.write("../home/diary", PRIVATE);
    symlink(&project.home, project.root.join("way-out")).unwrap();
    let error = format!("see `{}`", project.home.display());
    assert_eq!(project.run(&["fix", "--error", &error]).code, 2);
    let results = results(&server);
    assert_eq!(results.len(), 12);
    assert!(
        results.iter().all(|it| it.contains("outside") || it.contains("absolute")),
        "{results:?}"
    );
    assert!(!project.home.join("new").exists());
}

#[test]
fn some_places_are_never_written_even_with_yes() {
    let paths = [
        ".env",
        ".git/hooks/pre-commit",
        "node_modules/a/index.js",
        "app/Vendor/a.php",
        ".secondlook/config.toml",
        "packages/b.js",
    ];
    let server = calling(paths.map(|path| create(path, "x\n")).into());
    let project =
        reviewed_by(&server, &[("node_modules/kept.js", "x\n"), ("app/composer.json", "{}")]);
    symlink("node_modules", project.root.join("packages")).unwrap();
    assert_has(&fix_error(&project, &["--yes"]).error(), &["made no edit"]);
    for result in &results(&server) {
        assert_has(result, &["refused"]);
    }
    assert!(paths.iter().all(|path| !project.root.join(path).exists()));
}

#[test]
fn an_agents_edit_to_a_workflow_needs_approval() {
    let server = calling(vec![edit(WORKFLOW, "push", "pull_request")]);
    let project = reviewed_by(&server, &[(WORKFLOW, "on: push\n")]);
    let report = fix_error(&project, &[]).json(5);
    assert_eq!(report["outcome"], "interaction_denied");
    assert_has(report["error"].as_str().unwrap(), &["--yes"]);
    assert_eq!(project.read(WORKFLOW), "on: push\n");
    fix_error(&project, &["--yes"]).json(0);
    assert_eq!(project.read(WORKFLOW), "on: pull_request\n");
}

#[test]
fn a_suggested_fix_to_a_workflow_needs_approval_too() {
    let server = spotter();
    let project = reviewed_by(&server, &[]);
    project.write(WORKFLOW, FAULTY);
    assert_eq!(project.run(&["fix", "--all"]).code, 5);
    assert_eq!(project.read(WORKFLOW), FAULTY);
    assert_eq!(project.run(&["fix", "--all", "--yes"]).code, 0);
    assert_eq!(project.read(WORKFLOW), SOUND);
}

#[test]
fn a_credential_is_in_no_prompt_report_log_or_cache() {
    let token = github_token();
    let echoed = token.clone();
    let server = ModelServer::chat(move |seen| {
        let search = |query: &str| ("search_text", json!({"query": query}));
        let mut finding = claim("cart.py", 3, FAULT);
        for field in ["title", "message", "category", "replacement"] {
            finding[field] = format!("with {echoed}").into();
        }
        match seen.turn {
            0 => Answer::calls(vec![
                read("cart.py"),
                search("TOKEN"),
                search("ghp_a"),
                ("git_diff", json!({})),
            ]),
            _ => submit(&[finding, claim(&format!("{} {echoed}", "x".repeat(90)), 1, "?")]),
        }
    });
    let project = faulty_cart(&server);
    project.git(&["switch", "-q", "-c", "work"]);
    project.write(
        "cart.py",
        format!("def total(prices):\n    TOKEN = '{token}'\n    return {FAULT}\n"),
    );
    project.commit(&format!("{} {token}", "x".repeat(90)));
    let mut everything = String::new();
    for format in ["text", "json", "sarif", "github", "gitlab"] {
        let focus = format!("is {token} safe?");
        let run =
            project.run(&["review", "-vv", "--branch", "--focus", &focus, "--output", format]);
        assert_has(&run.stdout, &["GitHub token", "REDACTED-CREDENTIAL"]);
        everything += &(run.stdout + &run.stderr);
    }
    assert_eq!(results(&server)[2], "No matches.");
    everything += &all_sent(&server);
    let id = &ids(&project.review(&["--branch", "--no-model"]).json(0))[0];
    everything += &project.run(&["dismiss", id, "--reason", &token]).stdout;
    everything += &project.read(".secondlook/dismissed.toml");
    for file in project.cache_files() {
        everything += &std::fs::read_to_string(file).unwrap();
    }
    assert_lacks(&everything, &[&token[4..16]]);
}

#[test]
fn an_edit_can_remove_a_credential_but_not_overwrite_or_uncover_it() {
    let hidden = format!("password = '{PLACEHOLDER}'");
    let server = calling(vec![
        edit("db.py", &hidden, &format!("{hidden}.strip()")),
        create("copy.py", &hidden),
        edit("db.py", "password = ", "word = "),
        edit("db.py", &hidden, "password = ask()"),
    ]);
    let project = reviewed_by(&server, &[("db.py", &format!("password = '{PASSWORD}'\n"))]);
    let run = fix_error(&project, &[]);
    assert_eq!(run.json(0)["files_changed"], json!(["db.py"]));
    results(&server)[..3].iter().for_each(|result| assert_has(result, &["hidden credential"]));
    assert_eq!(project.read("db.py"), "password = ask()\n");
    assert_lacks(&(all_sent(&server) + &run.stdout + &run.stderr), &[PASSWORD]);
}

#[test]
fn a_suggested_fix_beside_a_credential_leaves_it_intact() {
    let finding = with(claim("cart.py", 3, FAULT), "replacement", "sum(prices)");
    let server = claiming(vec![finding]);
    let setting = format!("password = '{PASSWORD}'\n");
    let project = reviewed_by(&server, &[("cart.py", &setting)]);
    project.write("cart.py", format!("{setting}{FAULTY}"));
    project.review(&[]).json(0);
    let dry_run = project.run(&["fix", "--all", "--dry-run"]);
    assert_lacks(&dry_run.stdout, &[PASSWORD]);
    assert_has(&dry_run.stderr, &["will not apply"]);
    assert_eq!(project.run(&["fix", "--all"]).code, 0);
    assert_eq!(project.read("cart.py"), format!("{setting}{SOUND}"));
}
