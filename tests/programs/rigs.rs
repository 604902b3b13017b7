//! The forges that other tests rely on behave alike, and the stand-ins' checks can fail.

use serde_json::{Value, json};
use support::forge::{Kind, Person, PostKind, Site};
use support::project::{Project, Run};

/// Pull request 1 renames a file of 100 lines, and changes its lines 5 and 90.
fn with_pull_request(kind: Kind) -> (Project, Site) {
    let lines: Vec<_> = (1..=100).map(|line| format!("line {line}\n")).collect();
    let mut project = Project::with(&[("old.txt", &lines.concat())]);
    let site = Site::start(kind, &mut project);
    project.git(&["mv", "old.txt", "new.txt"]);
    project
        .write("new.txt", lines.concat().replace("e 5\n", "e five\n").replace("e 90", "e ninety"));
    project.commit("Spell");
    site.push(&project, "topic");
    assert_eq!(site.open("topic", "Spell", "Two numbers."), 1);
    (project, site)
}

fn holds_a_conversation_and_follows_pushes(kind: Kind) {
    let (project, site) = with_pull_request(kind);
    let opener = site.say_at(Person::Reviewer, 1, "new.txt", 5, "Why?");
    site.say(Person::Visitor, 1, "Hello");
    site.reply(Person::Maintainer, 1, opener, "Because.");
    site.submit_review(Person::Maintainer, 1, "Fine");
    let posts = site.posts(1);
    let seen: Vec<_> = posts.iter().map(|it| (it.kind, &*it.author, &*it.body, it.line)).collect();
    let expected = [
        (PostKind::Inline, "reviewer", "Why?", Some(5)),
        (PostKind::Conversation, "visitor", "Hello", None),
        (PostKind::Inline, "maintainer", "Because.", Some(5)),
        (PostKind::Summary, "maintainer", "Fine", None),
    ];
    assert_eq!(seen, expected);
    assert_eq!(posts[0].thread, posts[2].thread);

    project.git(&["commit", "-q", "--amend", "-m", "Spell out"]);
    site.push(&project, "topic");
    let head = project.git(&["rev-parse", "HEAD"]);
    assert_eq!(site.open_from_fork(&project, "theirs", "Fork"), 2);
    assert_eq!((site.tip("topic"), site.tip("theirs")), (Some(head.clone()), None));

    let mut clone = Project::without_git();
    site.clone_into(&mut clone, &["--depth", "1"]);
    let served = site.git(&clone, &["ls-remote", "origin", "refs/*/head"]);
    assert_eq!(served.matches(&head).count(), 2, "{served}");
    let without_token =
        Run::of(clone.command("git").env("GIT_TERMINAL_PROMPT", "0").arg("fetch"), "");
    assert!(without_token.stderr.contains("could not read Username"), "{without_token:?}");

    site.git(&project, &["push", "-q", "origin", "HEAD^:refs/heads/release"]);
    site.retarget(1, "release");
    site.close(2);
    assert_eq!(site.pull(1).base, "release");
    assert_eq!(site.issue(site.open_issue("Slow", "Very.")).body, "Very.");
}

#[test]
fn gitea_holds_a_conversation_and_follows_pushes() {
    holds_a_conversation_and_follows_pushes(Kind::Gitea);
}

#[test]
fn github_holds_a_conversation_and_follows_pushes() {
    holds_a_conversation_and_follows_pushes(Kind::Github);
}

#[test]
fn gitlab_holds_a_conversation_and_follows_pushes() {
    holds_a_conversation_and_follows_pushes(Kind::Gitlab);
}

#[test]
fn github_refuses_a_whole_review_for_one_bad_anchor() {
    let (_project, site) = with_pull_request(Kind::Github);
    let review = |path: &str, start: Option<u64>, line: u64| {
        let mut comment = json!({"path": path, "line": line, "side": "RIGHT", "body": "Second"});
        if let Some(start) = start {
            (comment["start_line"], comment["start_side"]) = (start.into(), "RIGHT".into());
        }
        let comments = json!([{"path": "new.txt", "line": 5, "body": "First"}, comment]);
        site.call(
            "POST",
            "pulls/1/reviews",
            &json!({"event": "COMMENT", "body": "Hm", "comments": comments}),
        )
        .status
    };
    for (path, start, line) in [
        ("new.txt", None, 50),
        ("new.txt", Some(5), 90),
        ("new.txt", Some(5), 5),
        ("old.txt", None, 5),
    ] {
        assert_eq!(review(path, start, line), 422, "{path} {start:?} {line}");
    }
    assert_eq!(site.posts(1), []);
    assert_eq!(review("new.txt", Some(87), 93), 200);

    let reply =
        |to| site.call("POST", &format!("pulls/1/comments/{to}/replies"), &json!({"body": "So"}));
    let second = reply(site.posts(1)[0].id).body()["id"].as_u64().unwrap();
    assert_eq!(reply(second).status, 422);
    let say = |length| {
        site.call("POST", "issues/1/comments", &json!({"body": "語".repeat(length)})).status
    };
    assert_eq!((say(65_536), say(65_537)), (201, 422));

    // Each answer is checked against the description.
    let lists = ["files", "commits", "reviews", "comments"].map(|list| format!("pulls/1/{list}"));
    let others = [
        "pulls/1",
        "issues",
        "issues/1/comments",
        "compare/main...topic",
        "contents/old.txt",
        "collaborators/visitor/permission",
    ];
    for path in lists.iter().map(String::as_str).chain(others) {
        let response = site.call("GET", path, &Value::Null);
        assert_eq!(response.status, 200, "{}", response.body());
    }
}

#[test]
fn github_requests_are_held_to_the_official_description() {
    let (_project, site) = with_pull_request(Kind::Github);
    for (method, path, body, fault) in [
        ("POST", "pulls/1/reviews", json!({"event": "APPROVED"}), "body/event must be equal"),
        (
            "POST",
            "pulls/1/reviews",
            json!({"comments": [{"path": "a", "body": "b", "new_position": 5}]}),
            "new_position",
        ),
        ("POST", "issues/1/comments", json!({}), "required property 'body'"),
        ("GET", "pulls/1/files?limit=5", Value::Null, "no query parameter limit"),
        ("GET", "pulls/one", Value::Null, "pull_number must be integer"),
        ("PUT", "pulls/1/files", Value::Null, "GitHub has no such route"),
    ] {
        site.call(method, path, &body);
        let violations = site.take_violations();
        assert!(violations.concat().contains(fault), "{path}: {violations:?}");
    }
    site.call("GET", "pulls/one", &Value::Null);
    assert!(std::thread::spawn(|| drop(site)).join().is_err());
}

#[test]
fn gitlab_enforces_positions_and_notices_quick_actions() {
    let (_project, site) = with_pull_request(Kind::Gitlab);
    let diff_refs = site.call("GET", "merge_requests/1", &Value::Null).body()["diff_refs"].clone();
    let comment = |changes: Value| {
        let mut position =
            json!({"position_type": "text", "old_path": "old.txt", "new_path": "new.txt"});
        for fields in [&diff_refs, &changes] {
            position.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        }
        site.call(
            "POST",
            "merge_requests/1/discussions",
            &json!({"body": "Hm", "position": position}),
        )
        .status
    };
    assert_eq!(comment(json!({"new_line": 5})), 201);
    assert_eq!(comment(json!({"new_line": 6, "old_line": 6})), 201);
    for wrong in [
        json!({"new_line": 5, "old_line": 5}),
        json!({"new_line": 6}),
        json!({"new_line": 6, "old_line": 7}),
        json!({"new_line": 5, "old_path": "new.txt"}),
        json!({"new_line": 5, "base_sha": diff_refs["head_sha"]}),
    ] {
        assert_eq!(comment(wrong.clone()), 400, "{wrong}");
    }

    let body = "See src/merge.rs\n/merge\n\\/close\n```\n/lock\n```\n```\n/approve";
    site.call("POST", "merge_requests/1/notes", &json!({"body": body}));
    assert_eq!(site.quick_actions(), ["/merge", "/approve"]);
}
