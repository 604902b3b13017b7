//! Which findings a dismissal hides.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use support::model::ModelServer;
use support::project::Project;
use support::scripts::*;

/// Reviews, dismisses the finding at this place in the list, and returns its id.
pub fn dismiss(project: &Project, place: usize, flags: &[&str]) -> String {
    let id = ids(&project.review(&[]).json(0)).remove(place);
    project.run(&[&["dismiss", &id, "--output", "json"], flags].concat()).json(0);
    id
}

/// A model whose claims the test can change.
pub fn changeable(first: Value) -> (ModelServer, Arc<Mutex<Vec<Value>>>) {
    let claims = Arc::new(Mutex::new(vec![first]));
    let shared = Arc::clone(&claims);
    (ModelServer::chat(move |_| submit(&shared.lock())), claims)
}

fn shown(project: &Project) -> Vec<String> {
    places(&project.review(&[]).json(0))
}

#[test]
fn a_dismissed_finding_is_hidden_at_no_cost_until_that_is_undone() {
    let server = spotter();
    let project = faulty_cart(&server);
    let id = dismiss(&project, 0, &["--reason", "Row one is a header."]);
    let report = project.review(&[]).json(0);
    assert_eq!((&report["verdict"], &report["dismissed"]), (&json!("lgtm"), &json!(1)));
    assert_has(report["text"].as_str().unwrap(), &["1 finding dismissed earlier"]);

    assert_has(&project.run(&["dismiss", "--undo", &id.to_uppercase()]).stdout, &["first price"]);
    assert_eq!(shown(&project), ["cart.py:2"]);
    assert_eq!((server.requests().len(), server.verifications().len()), (1, 1));
}

#[test]
fn an_unknown_id_is_an_error_and_writes_nothing() {
    let server = spotter();
    let project = faulty_cart(&server);
    project.review(&[]);
    for flags in [&[][..], &["--undo"]] {
        let run = project.run(&[&["dismiss", "0123456789", "--output=json"], flags].concat());
        assert_has(&run.error(), &["`0123456789`"]);
    }
    assert!(!project.root.join(".secondlook").exists());
}

#[test]
fn it_survives_moved_lines_new_spacing_and_a_renamed_file() {
    let server = spotter();
    let project = faulty_cart(&server);
    dismiss(&project, 0, &[]);
    project.write(
        "cart.py",
        format!("import os\n\n\nclass Cart:\n\tdef sum(prices):\n\t\treturn  {FAULT}\n"),
    );
    assert_eq!(shown(&project), [""; 0]);

    std::fs::remove_file(project.root.join("cart.py")).unwrap();
    project.write("shop/basket.py", format!("import os\n\n\n{FAULTY}").replace('\n', "\r\n"));
    assert_eq!(project.review(&[]).json(0)["dismissed"], 1);
    assert_eq!(shown(&project), [""; 0]);
}

#[test]
fn it_does_not_reach_equal_code_elsewhere_or_changed_code() {
    let server = spotter();
    let project = faulty_cart(&server);
    let refund = FAULTY.replace("total", "refund");
    project.write("cart.py", format!("{FAULTY}{refund}"));
    dismiss(&project, 0, &[]);
    project.write("copy.py", FAULTY);
    assert_eq!(shown(&project), ["cart.py:4", "copy.py:2"]);

    project.write("copy.py", "");
    project.write("cart.py", format!("{refund}{FAULTY}"));
    assert_eq!(shown(&project), ["cart.py:2"]);
    project.write("cart.py", &refund);
    assert_eq!(shown(&project), ["cart.py:2"]);
    project.write("cart.py", FAULTY.replace("return", "return 2 *"));
    assert_eq!(shown(&project), ["cart.py:2"]);
}

#[test]
fn it_survives_rewording_but_hides_no_other_fault_on_its_line() {
    let (server, claims) = changeable(claim("cart.py", 2, FAULT));
    let project = faulty_cart(&server);
    dismiss(&project, 0, &[]);
    *claims.lock() = vec![
        worded(
            claim("cart.py", 2, "prices[1:]"),
            "Skips the first item",
            "The sum comes out too low.",
        ),
        worded(
            claim("cart.py", 2, FAULT),
            "Fails when prices is None",
            "total() raises TypeError.",
        ),
    ];
    let report = project.review(&["--no-cache"]).json(0);
    assert_eq!((places(&report).len(), &report["dismissed"]), (1, &json!(1)));
    assert_eq!(report["findings"][0]["title"], "Fails when prices is None");
}

#[test]
fn the_verifier_tells_a_rewording_from_another_fault_where_words_cannot() {
    let (server, claims) = changeable(claim("cart.py", 2, FAULT));
    let server =
        server.verifying(|seen| same_as(usize::from(seen.prompt.contains(": Off by one\n"))));
    let project = faulty_cart(&server);
    let id = dismiss(&project, 0, &["--reason", "Row one is a header."]);
    *claims.lock() = vec![
        worded(claim("cart.py", 2, FAULT), "Off by one", "Customers underpay."),
        worded(
            claim("cart.py", 2, FAULT),
            "The last price is left out too",
            "Every total is too low.",
        ),
    ];
    for flags in [&["--no-cache"][..], &[]] {
        let report = project.review(flags).json(0);
        assert_eq!(report["findings"][0]["title"], "The last price is left out too");
        assert_eq!(places(&report).len(), 1);
    }
    assert_has(
        &server.verifications()[1].prompt,
        &["1. Dismissed by the author", "Row one is a header."],
    );
    project.run(&["dismiss", "--undo", &id]);
    assert_eq!(shown(&project).len(), 2);
}

#[test]
fn reasons_reach_the_verifier_of_similar_findings_only() {
    let (server, claims) = changeable(claim("cart.py", 2, FAULT));
    let server =
        server.verifying(|seen| verdict(!seen.prompt.contains("is a header"), "As before."));
    let project = faulty_cart(&server);
    let id = dismiss(&project, 0, &["--reason", "Row one is a header."]);
    project.write("other.py", "low = min(prices[1:])\nrun(command)\n");
    *claims.lock() = vec![
        worded(
            claim("other.py", 1, "min(prices[1:])"),
            "The first price is ignored",
            "The lowest is wrong.",
        ),
        worded(claim("other.py", 2, "run(command)"), "Shell injection", "Anyone can run commands."),
    ];
    assert_eq!(shown(&project), ["other.py:2"]);
    // A verdict that rested on a dismissal does not outlive it.
    project.run(&["dismiss", "--undo", &id]);
    assert_eq!(shown(&project), ["cart.py:2", "other.py:1", "other.py:2"]);
}

#[test]
fn a_change_cannot_dismiss_its_way_past_a_gate() {
    let server = spotter();
    let project = faulty_cart(&server);
    dismiss(&project, 0, &[]);
    assert_has(
        project.review(&["--fail-on=critical"]).json(1)["text"].as_str().unwrap(),
        &["committed before the change"],
    );
    project.git(&["add", ".secondlook"]);
    project.git(&["commit", "-qm", "Dismiss it"]);
    project.review(&["--fail-on=critical"]).json(0);
}

#[test]
fn equal_code_in_another_function_and_a_changed_tail_go_to_the_verifier() {
    let body = format!("{}    run('ls')\n", "    step()\n".repeat(10));
    for (quote, after) in [
        (
            "run('ls')",
            "def handle(request):\n    log(request)\n    run('ls')\n    reply()\n".to_owned(),
        ),
        (body.as_str(), format!("def clean():\n{}", body.replace("'ls'", "user"))),
    ] {
        let (server, claims) = changeable(claim("a.py", 2, quote));
        let server = server.verifying(|_| same_as(0));
        let project = reviewed_by(&server, &[]);
        project.write("a.py", format!("def clean():\n{body}"));
        dismiss(&project, 0, &[]);
        project.write("a.py", &after);
        *claims.lock() = vec![claim("a.py", 2, if quote == body { &after[13..] } else { quote })];
        assert_eq!(shown(&project).len(), 1, "{after}");
    }
}

#[test]
fn shared_words_never_hide_a_graver_finding_and_each_fault_has_its_own_id() {
    let (server, claims) = changeable(with(claim("cart.py", 2, FAULT), "severity", "suggestion"));
    let project = faulty_cart(&server);
    let first = dismiss(&project, 0, &[]);
    *claims.lock() =
        vec![worded(claim("cart.py", 2, FAULT), "The first refund is left out", "It is too low.")];
    project.review(&["--no-cache"]);
    let second = dismiss(&project, 0, &[]);
    assert_ne!(first, second);
    project.run(&["dismiss", "--undo", &second]);
    assert_has(&project.read(".secondlook/dismissed.toml"), &[&first]);
}

#[test]
fn a_merged_finding_stays_dismissed_when_its_other_file_is_edited() {
    let related = json!([{"path": "cart.py", "line": 2, "quote": FAULT, "message": "From here."}]);
    let at_caller = with(
        worded(claim("pay.py", 1, "charge(0)"), "Charges too little", "Money is lost."),
        "related",
        related,
    );
    let server = ModelServer::chat(move |seen| {
        submit(&[claim("cart.py", 2, FAULT), at_caller.clone()][seen.number..])
    });
    let server = server.verifying(|seen| same_as(usize::from(seen.prompt.contains("<known>"))));
    let project = faulty_cart(&server);
    project.write("pay.py", "charge(0)\n");
    dismiss(&project, 0, &[]);
    project.write("pay.py", "\ncharge(0)\n");
    assert_eq!(shown(&project), [""; 0]);
}

#[test]
fn a_reason_can_be_added_when_no_review_reports_the_finding_any_more() {
    let server = spotter();
    let project = faulty_cart(&server);
    let id = dismiss(&project, 0, &[]);
    std::fs::remove_dir_all(project.root.join(".git/secondlook")).unwrap();
    assert_eq!(project.run(&["dismiss", &id, "--reason", "A header."]).code, 0);
    assert_has(&project.read(".secondlook/dismissed.toml"), &["reason = \"A header.\""]);
}

#[test]
fn a_private_dismissal_leaves_the_repository_alone() {
    let server = spotter();
    let project = faulty_cart(&server);
    let id = dismiss(&project, 0, &["--private"]);
    assert_eq!(project.git(&["status", "--short"]), " M cart.py");
    std::fs::remove_dir_all(project.root.join(".git/secondlook/cache")).unwrap();
    project.review(&["--fail-on=critical"]).json(0);
    project.run(&["dismiss", "--undo", &id]);
    assert_eq!(shown(&project), ["cart.py:2"]);
}

#[test]
fn fix_all_leaves_dismissed_findings_alone() {
    let server = spotter();
    let project = faulty_cart(&server);
    project.write("a.py", FAULTY);
    dismiss(&project, 1, &[]);
    project.run(&["fix", "--all"]);
    assert_eq!((project.read("a.py"), project.read("cart.py")), (SOUND.into(), FAULTY.into()));
}

#[test]
fn a_dismissed_credential_is_reported_again_when_its_value_changes() {
    let project = Project::with(&[]);
    project.write("keys.py", format!("token = '{}'\n", github_token()));
    dismiss(&project, 0, &["--reason", "Made up."]);
    assert_eq!(shown(&project), [""; 0]);
    project.write("keys.py", format!("token = '{}'\n", github_token().replace("aB3", "Zq7")));
    assert_eq!(shown(&project), ["keys.py:1"]);
}
