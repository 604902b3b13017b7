//! The workflows' jobs, run against each forge.

use serde_json::Value;
use support::forge::{Kind, Person, PostKind};
use support::project::{Project, Run};
use support::scripts::{FAULT, assert_has, assert_lacks, calling, edit, spotter};

use super::ci::Ci;

/// Returns what the job printed.
#[track_caller]
fn ends_with(code: i32, (run, _folder): (Run, Project)) -> String {
    assert_eq!(run.code, code, "{}{}", run.stdout, run.stderr);
    run.stdout
}

fn reviews_a_branch_and_only_checks_a_fork(kind: Kind) {
    let ci = Ci::start(kind, spotter());
    ends_with(1, ci.on_push(1));
    assert_eq!(
        ci.site.posts(1).iter().map(|it| it.kind).collect::<Vec<_>>(),
        [PostKind::Inline, PostKind::Summary]
    );

    let asked = ci.server.requests().len();
    ci.project.write("cart.py", "<<<<<<< ours\n");
    ci.project.commit("Merge badly");
    let fork = ci.site.open_from_fork(&ci.project, "theirs", "Fork");
    assert_has(
        &ends_with(1, ci.on_push(fork)),
        &["only the checks run", "Unresolved merge conflict"],
    );
    assert_eq!((ci.site.posts(fork), ci.server.requests().len()), (vec![], asked));
}

fn answers_only_a_maintainers_command(kind: Kind) {
    let ci = Ci::start(kind, calling(vec![edit("cart.py", FAULT, "sum(prices)")]));
    let site = &ci.site;
    let as_a_bot: fn(&mut Value) = |payload| {
        payload["comment"]["user"] = serde_json::json!({"id": -2, "type": "Bot"});
        payload["user"]["username"] = "project_1_bot_0a1b".into();
    };
    let on_an_issue: fn(&mut Value) = |payload| {
        (payload["issue"]["pull_request"], payload["is_pull"]) = (Value::Null, false.into());
        payload["object_attributes"]["noteable_type"] = "Issue".into();
    };
    for (person, body, change) in [
        (Person::Visitor, "/secondlook mend it", (|_| ()) as fn(&mut Value)),
        (Person::Maintainer, "Should /secondlook mend it?", |_| ()),
        (Person::Maintainer, "/secondlook mend it", as_a_bot),
        (Person::Maintainer, "/secondlook mend it", on_an_issue),
    ] {
        site.say(person, 1, body);
        let said = ends_with(0, ci.on_comment(1, change));
        assert!(said.contains("The job is skipped.") || said.contains("Ignored: "), "{said}");
    }

    site.say_at(Person::Maintainer, 1, "cart.py", 2, "/secondlook mend it'\"; $(exit 9)");
    ends_with(0, ci.on_comment(1, |_| ()));
    assert_has(
        &site.posts(1).pop().unwrap().body,
        &[&format!("Pushed {}", site.tip("topic").unwrap())],
    );

    let fork = site.open_from_fork(&ci.project, "theirs", "Fork");
    site.say(Person::Maintainer, fork, "/secondlook mend it");
    let (_, folder) = ci.on_comment(fork, |_| ());
    assert_eq!(Some(folder.git(&["rev-parse", "HEAD"])), site.tip("main"));
    assert_has(&site.posts(fork).pop().unwrap().body, &["its branch is in a fork"]);
}

#[test]
fn gitea_reviews_a_branch_and_only_checks_a_fork() {
    reviews_a_branch_and_only_checks_a_fork(Kind::Gitea);
}

#[test]
fn github_reviews_a_branch_and_only_checks_a_fork() {
    reviews_a_branch_and_only_checks_a_fork(Kind::Github);
}

#[test]
fn gitlab_reviews_a_branch_and_only_checks_a_fork() {
    reviews_a_branch_and_only_checks_a_fork(Kind::Gitlab);
}

#[test]
fn gitea_answers_only_a_maintainers_command() {
    answers_only_a_maintainers_command(Kind::Gitea);
}

#[test]
fn github_answers_only_a_maintainers_command() {
    answers_only_a_maintainers_command(Kind::Github);
}

#[test]
fn gitlab_answers_only_a_maintainers_command() {
    answers_only_a_maintainers_command(Kind::Gitlab);
}

#[test]
fn gitea_heals_a_failed_run_once_and_never_a_forks() {
    let ci = Ci::start(Kind::Gitea, calling(vec![edit("cart.py", FAULT, "sum(prices)")]));
    let site = &ci.site;
    ci.project
        .write("test_cart.py", "import cart\n\ndef test_one():\n    assert cart.total([3]) == 3\n");
    ci.project.write(".gitignore", "__pycache__\n");
    ci.project.commit("Test the total");
    site.push(&ci.project, "topic");
    let topic = site.tip("topic");
    let skipped: [fn(&mut Value); 3] = [
        |run| run["head_repository"]["id"] = 2.into(),
        |run| run["conclusion"] = "success".into(),
        |run| run["head_branch"] = "secondlook/heal-1".into(),
    ];
    for change in skipped {
        assert_has(&ends_with(0, ci.on_failure("topic", change)), &["The job is skipped."]);
    }

    assert_has(&ends_with(1, ci.on_failure("topic", |_| ())), &["Opened http"]);
    let pull = site.pull(2);
    assert!(pull.branch.starts_with("secondlook/heal-"), "{}", pull.branch);
    assert_eq!((pull.base.as_str(), site.tip("topic")), ("topic", topic));
    assert_has(&pull.body, &["pytest: 1 test passed", "fails without the fix, and passed twice"]);
    site.git(&ci.project, &["fetch", "-q", &site.remote, &pull.branch]);
    assert_eq!(ci.project.git(&["diff", "--name-only", "HEAD", "FETCH_HEAD"]), "cart.py");

    let asked = ci.server.requests().len();
    assert_has(&ends_with(1, ci.on_failure("topic", |_| ())), &["attempted already", &pull.branch]);
    assert_eq!(ci.server.requests().len(), asked);
}

#[test]
fn github_keeps_the_cache_of_a_review_that_failed_the_gate() {
    let ci = Ci::start(Kind::Github, spotter());
    ends_with(1, ci.on_push(1));
    // This makes the next review a full one.
    ci.project.git(&["commit", "-q", "--amend", "-m", "Skip the first"]);
    ci.site.push(&ci.project, "topic");
    ends_with(1, ci.on_push(1));
    assert_eq!(ci.server.requests().len(), 1);
}

#[test]
fn github_and_gitlab_build_the_program_from_its_source() {
    let source = Project::with(&[
        ("Cargo.toml", "[package]\nname = 'secondlook'\nversion = '0.1.0'\nedition = '2024'\n"),
        ("Cargo.lock", "version = 4\n\n[[package]]\nname = \"secondlook\"\nversion = \"0.1.0\"\n"),
        ("src/main.rs", "fn main() { println!(\"The built program ran.\") }\n"),
    ]);
    for kind in [Kind::Github, Kind::Gitlab] {
        let mut ci = Ci::start(kind, spotter());
        ci.project.write(".cargo/config.toml", "[build]\nrustc = 'false'\n");
        ci.project.commit("Steer the build");
        ci.site.push(&ci.project, "topic");

        ci.source = Some(String::new());
        assert_has(&ends_with(1, ci.on_push(1)), &["Set SECONDLOOK_SOURCE"]);
        ci.source = Some(format!("file://{}", source.root.display()));
        assert_has(&ends_with(0, ci.on_push(1)), &["Compiling", "The built program ran."]);
        if kind == Kind::Github {
            assert_lacks(&ends_with(0, ci.on_push(1)), &["Compiling"]);
        }
    }
}
