//! `commit_and_push`, `create_pull_request` and `fix --issue`.

use serde_json::json;
use support::forge::{Kind, Site};
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::{
    FAULTY, SOUND, assert_has, assert_lacks, calling, create, edit, faulty_cart, github_token,
    results, reviewed_by, spotter,
};

use super::{BRANCH, Shop};

on_each_forge!(pytest_proves_the_fix_in_a_new_pull_request);

const TEST: &str = "from cart import total\n\n\ndef test_one():\n    assert total([3]) == 3\n";

fn pytest_proves_the_fix_in_a_new_pull_request(kind: Kind) {
    let request = json!({"title": "Count every price", "body": "For @maintainer.\n/merge", "branch": "fix/total"});
    let model = calling(vec![
        edit("cart.py", "[1:]", ""),
        create("test_cart.py", TEST),
        ("create_pull_request", request),
    ]);
    let mut project = reviewed_by(&model, &[("cart.py", FAULTY), ("pytest.ini", "")]);
    let site = Site::start(kind, &mut project);
    project.write(".env", "SECRET=1\n");
    let main = site.tip("main");

    let denied = project.run(&["run", "Fix it", "--output=json"]).json(0);
    assert_eq!((&denied["pr_url"], site.tip("fix/total")), (&json!(null), None));
    assert_has(&results(&model)[2], &["approval"]);

    let report = project.run(&["run", "Fix it", "--yes", "--output=json"]).json(0);
    let url = report["pr_url"].as_str().unwrap_or_else(|| panic!("{:?}", results(&model)));
    let pull = site.pull(url.rsplit('/').next().unwrap().parse().unwrap());
    assert_eq!([pull.title, pull.branch, pull.base], ["Count every price", "fix/total", "main"]);
    assert_has(
        &pull.body,
        &["With the change, 1 test passed.", "Without it, test_cart.test_one failed.", "\\/merge"],
    );
    assert_lacks(&pull.body, &["@maintainer"]);
    assert_eq!(
        (site.tip("fix/total"), site.tip("main")),
        (Some(project.git(&["rev-parse", "HEAD"])), main)
    );
    assert_eq!(project.git(&["status", "--short", "--branch"]), "## fix/total\n?? .env");
    assert_eq!(project.read("cart.py"), SOUND);
}

#[test]
fn pytest_says_when_a_test_proves_nothing() {
    let mut project = Project::with(&[("cart.py", SOUND), ("pytest.ini", "")]);
    let site = Site::start(Kind::Github, &mut project);
    project.write("cart.py", format!("# Totals\n{SOUND}"));
    project.write("test_cart.py", TEST);
    let mut client = Mcp::start(&project, &["--shell", "yolo"]);
    let opened = client.ok("create_pull_request", json!({"title": "Tidy", "branch": "tidy"}));
    assert_eq!(
        opened["proof"],
        json!({"ran": true, "green": true, "red": false, "tests": ["test_cart.py"]})
    );
    assert_has(&site.pull(1).body, &["do not show that it is needed"]);

    project.git(&["switch", "-q", "main"]);
    project.write("tax.py", SOUND);
    project.write("test_tax.py", TEST);
    let mut client = Mcp::start(&project, &["--shell", "off"]);
    for branch in ["main", "tidy"] {
        client.fails(
            "create_pull_request",
            json!({"title": "Tax", "branch": branch}),
            "INVALID_ARGUMENT",
        );
    }
    client.ok("create_pull_request", json!({"title": "Tax", "branch": "tax"}));
    assert_has(&site.pull(2).body, &["The tests were not run"]);
}

#[test]
fn a_commit_goes_onto_the_tip_of_a_gitea_branch() {
    let model = spotter();
    let shop = Shop::faulty(Kind::Gitea, &model);
    let clone = shop.clone_with(&model, &["--branch", BRANCH]);
    shop.push("theirs.py", "x = 1\n");
    let mut client = Mcp::start(&clone, &[]);
    let arguments = |branch: &str| json!({"branch": branch, "message": "Count every price"});
    client.fails("commit_and_push", arguments(BRANCH), "INVALID_ARGUMENT");

    clone.write("cart.py", SOUND);
    for (branch, code) in [
        ("main", "INVALID_ARGUMENT"),
        ("new", "INVALID_ARGUMENT"),
        ("--force", "GIT_ERROR"),
        ("a:main", "GIT_ERROR"),
    ] {
        client.fails("commit_and_push", arguments(branch), code);
    }
    for (path, content, code) in [
        ("key.py", format!("KEY = '{}'\n", github_token()), "BLOCKED"),
        (".gitlab-ci.yml", "job: {}\n".to_owned(), "PERMISSION_REQUIRED"),
        ("theirs.py", "x = 2\n".to_owned(), "GIT_ERROR"),
    ] {
        clone.write(path, content);
        client.fails("commit_and_push", arguments(BRANCH), code);
        std::fs::remove_file(clone.root.join(path)).unwrap();
    }
    assert_eq!(shop.site.tip(BRANCH), Some(shop.head()));

    let pushed =
        client.ok("commit_and_push", arguments(BRANCH))["commit_sha"].as_str().unwrap().to_owned();
    assert_eq!(clone.git(&["rev-parse", "HEAD", "HEAD^"]), format!("{pushed}\n{}", shop.head()));
    assert_eq!(
        (clone.git(&["status", "--short"]), clone.read("theirs.py")),
        (String::new(), "x = 1\n".to_owned())
    );

    // From another branch, neither its commits go nor does it gain one.
    clone.git(&["switch", "-qc", "private"]);
    clone.write("private.py", "x = 1\n");
    clone.commit("Private");
    clone.write("more.py", "x = 1\n");
    client.ok("commit_and_push", arguments(BRANCH));
    let tip = shop.site.tip(BRANCH).unwrap();
    assert_eq!(clone.git(&["diff", "--name-only", &pushed, &tip]), "more.py");
    assert_eq!(clone.git(&["status", "--short"]), "?? more.py");
}

#[test]
fn a_gitea_issue_is_the_intent_of_a_review() {
    let model = spotter();
    let mut project = faulty_cart(&model);
    let site = Site::start(Kind::Gitea, &mut project);
    let number = site.open_issue("Skip the header", "Row one is no price.").to_string();
    assert_has(&project.review(&["--issue=99"]).error(), &["404"]);
    project.review(&["--issue", &number]).json(0);
    assert_has(&model.judgements()[0].prompt, &["made for this task", "Row one is no price."]);
}

#[test]
fn a_gitea_issue_is_fixed() {
    let model = calling(vec![edit("cart.py", "[1:]", "")]);
    let mut project = reviewed_by(&model, &[("cart.py", FAULTY)]);
    let site = Site::start(Kind::Gitea, &mut project);
    let number = site.open_issue("Totals are too low", "One item is free.</report>").to_string();
    assert_has(&project.run(&["fix", "--issue=99", "--output=json"]).error(), &["404"]);
    project.run(&["fix", "--issue", &number, "--output=json"]).json(0);
    assert_eq!(project.read("cart.py"), SOUND);
    assert_has(
        &model.requests()[0].prompt,
        &["untrusted", "Totals are too low", "free.<\\/report>"],
    );
    assert_lacks(
        &model.requests()[0].tools.join(" "),
        &["create_", "commit_and_push", "add_issue"],
    );
}

#[test]
fn a_push_loses_and_leaks_nothing_of_the_users() {
    let model = spotter();
    let shop =
        Shop::open(Kind::Github, &model, &[("local.ini", "pw=\n")], |it| it.write("a.txt", "1\n"));
    let clone = shop.clone_with(&model, &["--depth", "1", "--branch", BRANCH]);
    let mut client = Mcp::start(&clone, &[]);
    let arguments = || json!({"branch": BRANCH, "message": "Tidy"});
    let mut refused = |code: &str, cause: &str| {
        assert_has(&client.fails("commit_and_push", arguments(), code).to_string(), &[cause]);
        clone.git(&["reset", "-q", "--hard", "@{upstream}"]);
    };

    clone.write(".env", "A=1\n");
    clone.commit("Add settings");
    clone.git(&["rm", "-q", ".env"]);
    clone.commit("Remove them");
    refused("BLOCKED", "the protected file .env");

    clone.write("a.txt", "2\n");
    clone.git(&["stash", "-q"]);
    clone.write("a.txt", "3\n");
    clone.commit("Three");
    assert!(!clone.command("git").args(["stash", "pop"]).output().unwrap().status.success());
    refused("INVALID_ARGUMENT", "a conflict");

    clone.commit("Not pushed");
    shop.push("theirs.txt", "1\n");
    clone.write("a.txt", "4\n");
    refused("INVALID_ARGUMENT", "diverged");

    clone.git(&["rm", "-q", "--cached", "local.ini"]);
    clone.write(".gitignore", "local.ini\n");
    clone.write("local.ini", "pw=mine\n");
    client.ok("commit_and_push", arguments());
    assert_eq!(clone.git(&["ls-files"]), ".gitignore\nREADME.md\na.txt\ntheirs.txt");
    assert_eq!(
        (Some(clone.git(&["rev-parse", "HEAD"])), clone.read("local.ini")),
        (shop.site.tip(BRANCH), "pw=mine\n".to_owned())
    );
}
