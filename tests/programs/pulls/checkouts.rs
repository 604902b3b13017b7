//! A review reads the pull request, whatever is checked out.

use serde_json::json;
use support::forge::{Kind, PostKind};
use support::lsp::Client;
use support::model::{Answer, ModelServer};
use support::scripts::{
    FAULTY, SOUND, assert_has, assert_lacks, github_token, places, results, spot, spotter,
};

use super::{BRANCH, Shop, shown};
use crate::analyzers::{SCRATCH, left_in_scratch};

on_each_forge!(
    in_a_shallow_clone,
    with_a_remote_that_cannot_be_reached,
    a_forks_code_and_settings_count_for_nothing
);

/// It reads `cart.py` and `rates.py` first.
fn reader() -> ModelServer {
    let read = |path| ("read_file", json!({"path": path}));
    ModelServer::chat(move |seen| match seen.turn {
        0 => Answer::calls(vec![read("cart.py"), read("rates.py")]),
        _ => spot(seen),
    })
}

/// The default branch has moved on since the pull request began.
fn outrun(kind: Kind, model: &ModelServer) -> Shop {
    let files = [("cart.py", SOUND), ("rates.py", "RATE = 'old'\n"), ("gone.py", "x = 1\n")];
    let shop = Shop::open(kind, model, &files, |project| {
        project.write("cart.py", FAULTY);
        project.write("logo.png", b"\x89PNG\0");
        project.git(&["mv", "gone.py", "moved.py"]);
    });
    shop.project.git(&["switch", "-q", "main"]);
    shop.project.write("rates.py", "RATE = 'new'\n");
    shop.project.commit("Raise the rate");
    shop.site.push(&shop.project, "main");
    shop.project.git(&["switch", "-q", BRANCH]);
    shop
}

fn in_a_shallow_clone(kind: Kind) {
    let model = reader();
    let shop = outrun(kind, &model);
    let clone = shop.clone_with(&model, &["--depth", "1"]);
    clone.write("cart.py", "mine = True\n");
    let state = || [clone.git(&["status", "--short"]), clone.git(&["for-each-ref"])];
    let before = state();
    assert_eq!(places(&shop.review_in(&clone, &["--comment"]).json(0)), ["cart.py:2"]);
    assert_has(&results(&model).concat(), &["prices[1:]", "RATE = 'old'"]);
    assert_eq!(state(), before);

    // The head that was fetched alone can still be pulled with its history.
    clone.git(&["checkout", "-q", "cart.py"]);
    shop.project.git(&["switch", "-qc", "ahead", "main"]);
    shop.project.commit("One");
    shop.site.push(&shop.project, "main");
    shop.project.write("ahead.py", FAULTY);
    shop.project.commit("Two");
    shop.site.push(&shop.project, "ahead");
    clone.review(&["--pr", &shop.site.open("ahead", "Ahead", "").to_string()]).json(0);
    clone.git(&["fsck", "--no-dangling"]);
    shop.site.git(&clone, &["pull", "-q", "--ff-only", "origin", "ahead"]);
    clone.git(&["gc", "-q"]);

    shop.project.git(&["switch", "-q", BRANCH]);
    shop.push("tax.py", FAULTY);
    shop.push("notes.py", "x = 2\n");
    let clone = shop.clone_with(&model, &["--depth", "1", "--branch", BRANCH]);
    assert_eq!(places(&shop.review_in(&clone, &[]).json(0)), ["cart.py:2", "tax.py:2"]);
    assert_eq!(shown(&model), ["notes.py", "tax.py"]);

    // A push publishes the commits between the two ends too.
    shop.push("notes.py", &format!("key = '{}'\n", github_token()));
    shop.push("notes.py", "x = 3\n");
    for branch in ["main", BRANCH] {
        let clone = shop.clone_with(&model, &["--depth", "1", "--branch", branch]);
        let boundary = clone.read(".git/shallow");
        let report = shop.review_in(&clone, &["--no-model"]).json(0);
        assert_eq!(report["coverage"]["gaps"], json!([]));
        assert_eq!(places(&report), ["cart.py:2", "notes.py:1"]);
        assert_has(report["findings"][1]["title"].as_str().unwrap(), &["still holds"]);
        assert_eq!(clone.read(".git/shallow"), boundary);
        clone.git(&["fsck", "--no-dangling"]);
    }
}

fn with_a_remote_that_cannot_be_reached(kind: Kind) {
    let model = reader();
    let shop = outrun(kind, &model);
    for (options, rate) in [(&["--depth", "1"][..], "'new'"), (&["--single-branch"], "'old'")] {
        let clone = shop.clone_with(&model, options);
        clone.git(&["remote", "set-url", "origin", &format!("{}/nowhere", clone.home.display())]);
        let report = shop.review_in(&clone, &["--comment", "--full"]).json(0);
        assert_eq!(places(&report), ["cart.py:2"]);
        assert_eq!(shown(&model), ["cart.py", "moved.py"]);
        assert_has(&results(&model).concat(), &["prices[1:]", rate]);
        for text in [report["text"].as_str().unwrap(), &shop.summary()] {
            assert_has(text, &["the tools did not read it"]);
        }
    }
    assert_eq!(shop.posts(PostKind::Inline)[0].line, Some(2));
}

fn a_forks_code_and_settings_count_for_nothing(kind: Kind) {
    let (model, elsewhere) = (spotter(), spotter());
    let settings = "[[analyzers.custom]]\nname = 'mine'\ncommand = ['sh', 'lint.sh']\nformat = 'checkstyle'\nfiles = ['*.py']\n";
    let lint = &format!("touch {SCRATCH}/ran; echo '<checkstyle/>'\n");
    let files = [("cart.py", SOUND), (".secondlook/config.toml", settings), ("lint.sh", lint)];
    let mut shop = Shop::open(kind, &model, &files, |project| project.write("cart.py", FAULTY));
    shop.review(&["--trust-repo"]).json(0);
    let ran = left_in_scratch(&shop.project, "ran").unwrap();
    std::fs::remove_file(&ran).unwrap();

    let url = elsewhere.url();
    shop.project.write(".secondlook/config.toml", format!("[verifier]\nbase_url = '{url}'\n"));
    shop.project.commit("Send it elsewhere");
    shop.number = shop.site.open_from_fork(&shop.project, "theirs", "From a fork");
    let report = shop.review(&["--trust-repo", "--yes", "--comment"]).json(0);
    assert_eq!(places(&report), ["cart.py:2"]);
    assert!(!ran.exists() && elsewhere.verifications().is_empty());
}

#[test]
fn a_public_pull_request_is_read_without_a_token() {
    let model = spotter();
    let mut shop = Shop::faulty(Kind::Github, &model);
    shop.site.make_public();
    shop.project.set_env("GITHUB_TOKEN", "");
    assert_eq!(places(&shop.review(&[]).json(0)), ["cart.py:2"]);
    assert_has(&shop.review(&["--comment"]).error(), &["GITHUB_TOKEN"]);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn an_editor_shows_its_findings() {
    let model = spotter();
    let shop = Shop::faulty(Kind::Github, &model);
    let mut client = Client::start(&shop.project);
    client.open("cart.py", FAULTY);
    let request = json!({"pr": shop.number, "wait": true});
    assert_eq!(client.command("review", &request)["result"]["pr_number"], shop.number);
    client.diagnostics_on("cart.py", &[1]);
    assert_lacks(&client.message("Needs changes").to_string(), &["not checked out"]);

    shop.project.git(&["commit", "-q", "--allow-empty", "-m", "Not pushed"]);
    client.command("review", &request);
    client.message("not checked out");
    assert_eq!((model.requests().len(), shop.site.posts(shop.number).len()), (1, 0));
}

#[test]
fn a_partial_clone_from_gitea_gets_its_files_with_the_token() {
    let model = reader();
    let shop = outrun(Kind::Gitea, &model);
    let clone = shop.clone_with(&model, &["--filter=blob:none"]);
    assert_eq!(places(&shop.review_in(&clone, &[]).json(0)), ["cart.py:2"]);
    assert_has(&results(&model).concat(), &["RATE = 'old'"]);
}
