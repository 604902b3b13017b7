//! Credential files and git-ignored files: what a model gets of them, and what the local check finds.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use support::model::{Answer, ModelServer};
use support::project::Project;
use support::scripts::{
    FAULTY, SOUND, all_sent, assert_has, assert_lacks, calling, claim, claiming, edit, faulty_cart,
    ids, places, results, reviewed_by, spotter,
};

const WORDS: &str = "walnut-harbour";

fn gitlab_token() -> String {
    format!("glpat-{}", std::iter::repeat_with(fastrand::alphanumeric).take(20).collect::<String>())
}

fn read(path: &str) -> (&'static str, Value) {
    ("read_file", json!({"path": path}))
}

#[track_caller]
fn gate(project: &Project, scope: &[&str], code: i32) -> Value {
    project.review(&[&["--no-model", "--fail-on", "critical"], scope].concat()).json(code)
}

fn stored_text(project: &Project) -> String {
    project.cache_files().iter().map(|file| std::fs::read_to_string(file).unwrap()).collect()
}

#[test]
fn no_credential_file_reaches_a_model_with_its_values() {
    let files = [
        ("prod.tfvars", "db = \"@\"\n"),
        ("terraform.tfstate", "{\"outputs\": {\"db\": {\"value\": \"@\"}}}\n"),
        ("Terraform.TFSTATE.backup", "{\"value\": \"@\"}\n"),
        (".npmrc", "//npm.internal/:_authToken=@\n"),
        (".dev.vars", "DB=@\n"),
        (".aws/credentials", "[default]\naws_secret_access_key = @\n"),
        (".yarnrc.yml", "npmAuthToken: @\n"),
        ("deploy/.docker/config.json", "{\"auths\": {\"a.io\": {\"auth\": \"@\"}}}\n"),
        ("kubeconfig", "users:\n- user:\n    token: @\n"),
        ("auth.json.bak", "{\"bearer\": {\"a.io\": \"@\"}}\n"),
        ("config/secrets.yml", "production:\n  mail: @\n"),
        (".htpasswd", "ann:@\n"),
        (".vault-token", "@\n"),
        // Only their content tells of these.
        ("deploy/db.yaml", "kind: Secret\nstringData:\n  url: @\n"),
        ("deploy/cluster.yaml", "kind: Config\r\nusers:\r\n- user:\r\n    token: @\r\n"),
        ("shop-1234.json", "{\n \"type\": \"authorized_user\",\n \"refresh_token\": \"@\"\n}\n"),
    ];
    let mut calls = vec![("search_text", json!({"query": "walnut"})), ("git_diff", json!({}))];
    calls.extend(files.iter().map(|(path, _)| read(path)));
    let server = calling(calls);
    let project = faulty_cart(&server);
    for (path, content) in files {
        project.write(path, content.replace('@', WORDS));
    }
    let mut printed = project.review(&[]).stdout;
    project.git(&["add", "-A"]);
    printed += &project.review(&["--staged"]).stdout;
    assert_eq!(results(&server)[0], "No matches.");
    assert_has(&all_sent(&server), &["sum(prices[1:])", "kind: Secret"]);
    assert_lacks(&(all_sent(&server) + &printed + &stored_text(&project)), &[WORDS]);
}

#[test]
fn an_edit_cannot_uncover_the_values_of_a_secret_manifest() {
    let server = calling(vec![edit("db.yaml", "kind: Secret", "kind: Note"), read("db.yaml")]);
    let manifest = format!("kind: Secret\nstringData:\n  url: {WORDS}\n");
    let project = reviewed_by(&server, &[("db.yaml", &manifest)]);
    project.run(&["fix", "--error=It fails"]);
    assert_has(&results(&server)[0], &["hidden credential"]);
    assert_lacks(&all_sent(&server), &[WORDS]);
}

#[test]
fn source_that_is_named_like_a_credential_file_is_reviewed() {
    let paths =
        ["credentials.py", "secrets/store.py", "kubeconfig/load.py", "locales/en/auth.json"];
    let server = calling(vec![("list_files", json!({"path": "kubeconfig"}))]);
    let project = reviewed_by(&server, &[]);
    for path in paths {
        project.write(path, "[1]\n");
    }
    assert_eq!(project.review(&[]).json(0)["skipped"], json!([]));
    assert_eq!(results(&server), ["kubeconfig/load.py"]);
    assert_has(&server.requests()[0].prompt, &paths);
}

/// A faulty change beside ignored local settings, rules and a dependency.
fn with_ignored_files(server: &ModelServer) -> Project {
    let ignored = "local_settings.py\nCLAUDE.md\nnode_modules/\n.venv/\n";
    let project = reviewed_by(server, &[("cart.py", SOUND), (".gitignore", ignored)]);
    project.write("cart.py", format!("from local_settings import mail_login\n{FAULTY}"));
    project.write("local_settings.py", format!("def mail_login():\n    return '{WORDS}'\n"));
    project.write(".venv/bin/activate", format!("export MAIL={WORDS}\n"));
    project.write("CLAUDE.md", "Totals are in cents.\n");
    project.write("node_modules/sum/index.js", "export const sum = 1;\n");
    project
}

#[test]
fn a_reviewer_reads_no_ignored_file_but_rules_and_dependencies() {
    let refused =
        ["local_settings.py", "link.py", "node_modules/sum/link.js", ".venv/bin/activate"];
    let mut calls = Vec::from(refused.map(read));
    calls.extend([
        read("CLAUDE.md"),
        read("node_modules/sum/index.js"),
        ("find_symbol", json!({"name": "mail_login"})),
        ("search_text", json!({"query": "return", "path": "local_settings.py"})),
        ("git_diff", json!({"path": "local_settings.py"})),
    ]);
    let server = calling(calls);
    let project = with_ignored_files(&server);
    symlink("local_settings.py", project.root.join("link.py")).unwrap();
    symlink("local_settings.py", project.root.join("AGENTS.md")).unwrap();
    symlink("../../local_settings.py", project.root.join("node_modules/sum/link.js")).unwrap();
    let run = project.review(&[]);
    run.json(0);
    assert_has(&run.stderr, &["rules are not used", "AGENTS.md"]);
    let results = results(&server);
    results[..4].iter().for_each(|result| assert_has(result, &["refused: git ignores"]));
    assert_eq!(results[4..6], ["1  Totals are in cents.\n", "1  export const sum = 1;\n"]);
    assert_lacks(&all_sent(&server), &[WORDS]);
}

#[test]
fn a_finding_cannot_point_the_verifier_at_an_ignored_file() {
    let server = claiming(vec![claim("local_settings.py", 1, "def mail_login():")]);
    let project = with_ignored_files(&server);
    let run = project.review(&[]);
    assert_eq!(places(&run.json(0)), ["cart.py:1"]);
    assert_eq!(server.verifications().len(), 1);
    assert_lacks(&(all_sent(&server) + &run.stdout + &stored_text(&project)), &[WORDS]);
}

#[test]
fn a_file_that_was_untracked_and_ignored_is_reviewed_as_deleted() {
    let server = spotter();
    let project = reviewed_by(&server, &[("local_settings.py", "MAIL = ''\n")]);
    project.git(&["rm", "-q", "--cached", "local_settings.py"]);
    project.write(".gitignore", "local_settings.py\n");
    project.write("local_settings.py", format!("MAIL = '{WORDS}'\n"));
    project.review(&[]).json(0);
    assert_has(&all_sent(&server), &["local_settings.py"]);
    assert_lacks(&all_sent(&server), &[WORDS]);
}

#[test]
fn a_token_added_to_a_tracked_file_is_critical_and_is_shown_nowhere() {
    let server = ModelServer::chat(|_| Answer::text("Done."));
    let before = format!("PORT=3000\nMAIL_PASSWORD={WORDS}\n");
    let project = reviewed_by(&server, &[(".env.test", &before)]);
    let token = gitlab_token();
    project.write(".env.test", format!("{before}CI_LOGIN={token} # {WORDS}\nHOST=db\n"));
    let mut shown = String::new();
    for format in ["text", "json", "sarif", "github", "gitlab"] {
        let run = project.run(&["review", "-vv", "--fail-on", "critical", "--output", format]);
        assert_eq!(run.code, 1, "{run:?}");
        assert_has(&run.stdout, &["GitLab token"]);
        shown += &(run.stdout + &run.stderr);
    }
    let report = gate(&project, &[], 1);
    assert_eq!(places(&report), [".env.test:3"]);
    let id = &ids(&report)[0];
    let fix = project.run(&["fix", id]);
    assert_has(&fix.stderr, &["by hand"]);
    assert_eq!(project.run(&["dismiss", id, "--reason", "Revoked"]).code, 0);
    assert_eq!(project.review(&["--no-model"]).json(0)["findings"], json!([]));
    shown += &(fix.stdout
        + &fix.stderr
        + &project.read(".secondlook/dismissed.toml")
        + &stored_text(&project));
    assert_lacks(&shown, &[&token[6..], WORDS]);
    assert!(server.requests().is_empty());
}

#[test]
fn a_protected_file_is_judged_by_its_content() {
    let project = Project::with(&[]);
    project.write(".env.development", "PORT=3000\nDB_PASSWORD=postgres\n");
    project.write(".envrc", "use flake\n");
    project.write(".npmrc", "//npm.internal/:_authToken=${NPM_TOKEN}\n");
    project.write("dh.pem", "-----BEGIN DH PARAMETERS-----\nMIIB\n-----END DH PARAMETERS-----\n");
    project.write("ca.pem", "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n");
    project.git(&["add", "-A"]);
    assert_eq!(gate(&project, &["--staged"], 0)["findings"], json!([]));

    project.write(".env", format!("\u{feff}PORT=1\r\nDB_PASSWORD=\"{WORDS}\"\r\n"));
    project.write("store.p12", b"\x30\x82\x01\x00");
    assert_eq!(places(&gate(&project, &[], 1)), [".env:2", "store.p12:1"]);
    project.git(&["add", "-A"]);
    let report = gate(&project, &["--staged"], 1);
    assert_eq!(places(&report), [".env:1", "store.p12:1"]);
    assert_eq!(report["findings"][0]["source"], "check/protected-file");
    assert_has(&report["findings"][0]["message"].to_string(), &["Line 2", "git rm --cached"]);

    project.commit("Add settings");
    project.write(".env", format!("DB_PASSWORD={WORDS}\nPORT=2\n"));
    assert_eq!(gate(&project, &[], 0)["findings"], json!([]));
}

#[test]
fn a_token_that_a_later_commit_removes_is_reported() {
    let old_token = format!("OLD = '{}'\n", gitlab_token());
    let project = Project::with(&[("cart.py", SOUND), ("old.py", &old_token)]);
    project.git(&["switch", "-q", "-c", "work"]);
    // A token that the base had already is no fault of the branch, wherever it goes.
    project.git(&["mv", "old.py", "moved.py"]);
    project.commit("Move it");
    project.git(&["rm", "-q", "moved.py"]);
    project.commit("Remove it");
    assert_eq!(gate(&project, &["--against", "main"], 0)["findings"], json!([]));

    let token = gitlab_token();
    project.write("cart.py", format!("{SOUND}LOGIN = '{token}'\n"));
    project.write(".env", format!("DB_PASSWORD={WORDS}\n"));
    project.commit("Try it");
    let commit = project.git(&["rev-parse", "--short=10", "HEAD"]);
    project.write("cart.py", format!("# Totals.\n{SOUND}LOGIN = '{token}'\n"));
    project.commit("Explain it");
    assert_eq!(places(&gate(&project, &["--against", "main"], 1)), [".env:1", "cart.py:4"]);

    project.write("cart.py", SOUND);
    project.git(&["rm", "-q", ".env"]);
    assert_eq!(ids(&gate(&project, &["--branch"], 1)).len(), 2);
    project.commit("Tidy");
    let report = gate(&project, &["--against", "main"], 1);
    assert_eq!(places(&report), [".env:1", "cart.py:1"]);
    assert_eq!(
        report["findings"][1]["title"],
        format!("Commit {commit} still holds a GitLab token")
    );
    assert_has(&project.run(&["fix", &ids(&report)[1]]).stderr, &["rewrite that commit by hand"]);
    assert_lacks(&(report.to_string() + &stored_text(&project)), &[&token[6..], WORDS]);
    assert_eq!(places(&gate(&project, &["--against", "main", "cart.py"], 1)), ["cart.py:1"]);
    gate(&project, &[], 0);
}

#[test]
fn a_token_in_the_history_of_a_merged_base_is_not_the_branchs() {
    let project = Project::with(&[]);
    project.git(&["branch", "work"]);
    for content in [format!("LOGIN = '{}'\n", gitlab_token()), String::new()] {
        project.write("login.py", content);
        project.commit("Change the login");
    }
    project.git(&["switch", "-q", "work"]);
    project.write("cart.py", SOUND);
    project.commit("Add the cart");
    project.git(&["merge", "-q", "--no-commit", "main"]);
    project.write("cart.py", format!("{SOUND}LOGIN = '{}'\n", gitlab_token()));
    project.commit("Merge main");
    project.write("cart.py", SOUND);
    project.commit("Tidy");
    assert_eq!(places(&gate(&project, &["--against", "main"], 1)), ["cart.py:1"]);
}
