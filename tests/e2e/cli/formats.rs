//! Reports for other programs: SARIF, GitHub's annotations and GitLab's Code Quality.

use serde_json::json;
use support::project::Project;
use support::reports::{broken, reviewed};
use support::scripts::*;

#[test]
fn a_sarif_result_has_its_place_evidence_and_fix() {
    let (project, _server) = reviewed();
    let log = project.run(&["review", "--output=SARIF", "--fail-on=critical"]).json(1);
    let result = &log["runs"][0]["results"][2];
    let region = json!({"startLine": 2, "startColumn": 20, "endLine": 2, "endColumn": 35});
    let artifact = json!({"uri": "my%20dir/caf%C3%A9%2C%20100%25.py", "uriBaseId": "%SRCROOT%"});
    assert_eq!(
        result["locations"],
        json!([{"physicalLocation": {"artifactLocation": artifact, "region": region}}])
    );
    let replacements =
        json!([{"deletedRegion": region, "insertedContent": {"text": "sum(prices)"}}]);
    assert_eq!(result["fixes"][0]["artifactChanges"][0]["replacements"], replacements);
    assert_eq!((&result["ruleId"], &result["level"]), (&json!("model/bug"), &json!("error")));
    let rules = log["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap();
    let rule = rules.iter().find(|rule| rule["id"] == "model/bug").unwrap();
    assert_eq!(rule["shortDescription"]["text"], "Review: bug");
    assert!(rule["fullDescription"]["text"].is_string() && rule["help"]["text"].is_string());
    project.write("my dir/café, 100%.py", format!("\n{}", project.read("my dir/café, 100%.py")));
    let moved = &project.run(&["review", "--output=sarif"]).json(0)["runs"][0]["results"][2];
    let hash = |result: &serde_json::Value| {
        result["partialFingerprints"]["primaryLocationLineHash"].as_str().unwrap().to_owned()
    };
    assert_ne!(moved["locations"], result["locations"]);
    assert_eq!(hash(moved), hash(result));
    assert_eq!(result["relatedLocations"][0]["message"]["text"], "Here.");
    assert_has(result["message"]["text"].as_str().unwrap(), &["One {{0}}.", "[a] (b)"]);
}

#[test]
fn github_gets_one_command_for_each_finding_and_none_from_the_model() {
    let (mut project, _server) = reviewed();
    project.set_env("GITHUB_ACTIONS", "true");
    let run = project.run(&["review", "--output", "github"]);
    let expected = [
        "::error file=my dir/café%2C 100%25.py,line=2,endLine=2,col=20,endColumn=34,title=Low%3A by 5%25%2C or more::\
         One {0}.%0A::add-mask::two ##[error] [a](b)%0ASee README.md:1: Here.%0ASee README.md:1: Here.",
        "::warning file=b.py,line=1,endLine=2,title=Unused::Both.",
        "::notice file=b.py,title=Whole::File.",
    ];
    assert_eq!((run.code, run.stdout.lines().collect::<Vec<_>>()), (0, expected.to_vec()));
    for format in ["text", "json"] {
        let run = project.run(&["review", "--output", format]);
        let output = run.stdout + &run.stderr;
        assert_has(&output, &["add-mask"]);
        assert!(!output.lines().any(|line| line.trim().starts_with("::") || line.contains("##[")));
    }

    let (project, _server) = broken();
    let run = project.run(&["review", "--output", "github"]);
    assert_eq!(run.code, 2);
    assert_has(
        &run.stdout,
        &["::error title=The review did not finish::", "bad key", "title=Not reviewed"],
    );
}

#[test]
fn gitlab_fingerprints_are_distinct_and_survive_moved_lines() {
    let server = spotter();
    let project = faulty_cart(&server);
    let issues = |text: String| {
        project.write("cart.py", text);
        project.run(&["review", "--output", "gitlab"]).json(0)
    };
    let first = issues(FAULTY.repeat(2));
    let expected = json!({
        "description": "The first price is left out: Every total is too low.",
        "check_name": "model/bug", "fingerprint": first[0]["fingerprint"], "severity": "critical",
        "location": {"path": "cart.py", "lines": {"begin": 2, "end": 2}},
    });
    assert_eq!(first[0], expected);
    assert_ne!(first[0]["fingerprint"], first[1]["fingerprint"]);
    assert_eq!(issues(format!("import os\n{FAULTY}"))[0]["fingerprint"], first[0]["fingerprint"]);
    assert_eq!(issues(SOUND.into()), json!([]));
}

#[test]
fn only_a_review_has_these_formats() {
    let run = Project::with(&[]).run(&["fix", "--all", "--output", "sarif"]);
    assert_eq!(run.code, 2);
    assert_has(&run.stderr, &["possible values: text, json"]);
}
