//! Code and values that only look like credentials.

use support::project::Project;
use support::scripts::{
    all_sent, assert_has, assert_lacks, github_token, places, reviewed_by, spotter,
};

const GATE: [&str; 2] = ["--no-model", "--fail-on=warning"];

#[test]
fn code_reaches_the_model_as_it_is_and_a_hidden_change_is_pointed_out() {
    let server = spotter();
    let project =
        reviewed_by(&server, &[("a.py", "password = 'hunter2hunter2'\nb = 1\npin = 1\n")]);
    let code = [
        "privateKey: Uint8Array",
        "token: OAuth2Token",
        "val token = oauth2Token",
        "let apiKey = base64Value",
    ];
    project.write("code.txt", code.join("\n"));
    project.write("a.py", "password = 'hunter2hunter2' # why\nb = 1\npin = 2\n");
    project.review(&[]).json(0);
    assert_has(&all_sent(&server), &code);
    assert_lacks(&all_sent(&server), &["hidden value changed"]);

    project.write("a.py", "password = 'hunter3hunter3'\nb = 1\npin = 1\n");
    project.review(&[]).json(0);
    assert_has(
        &all_sent(&server),
        &["'\n   [a hidden value changed between the - and + lines here]\n1 +"],
    );
    assert_lacks(&all_sent(&server), &["hunter"]);
}

#[test]
fn a_key_that_is_made_to_be_published_is_not_reported() {
    let project = Project::with(&[]);
    let random = &github_token()[5..];
    let key = format!("AIza{random}");
    project
        .write("firebase.js", format!("init({{\n  apiKey: '{key}',\n  authDomain: 'a',\n}});\n"));
    let client = format!(r#"{{"mobilesdk_app_id": "1", "api_key": [{{"current_key": "{key}"}}]}}"#);
    project.write("app/google-services.json", client);
    project.write(".env", format!("VITE_FIREBASE_API_KEY={key}\nSTRIPE_KEY=pk_live_{random}\n"));
    project.write("pay.js", format!("const apiKey = 'pk_live_{random}';\n"));
    project.write("gemini.js", format!("init({{ apiKey: '{key}' }});\n"));
    let page = format!("<html><script>play('{key}')</script></html>");
    project.write("tests/page.json", format!(r#"{{"body": "{page}"}}"#));
    project.write("tests/request.json", format!(r#"{{"url": "/v1?key={key}"}}"#));
    let id = format!("ASIA{}", "QWRTPSDFGHJKLZCV");
    project.write("signed.txt", format!("https://a.test/b.png?X-Amz-Credential={id}%2F2020\n"));
    project.write("aws.txt", format!("id: {id}\n"));
    let found = places(&project.review(&GATE).json(1));
    assert_eq!(found, ["aws.txt:1", "gemini.js:1", "tests/request.json:1"]);
}

#[test]
fn an_allowance_counts_except_in_the_gated_change_that_adds_it() {
    let allowed = |name: &str, digit: &str| {
        format!("{name}='{}' # gitleaks:allow\n", github_token().replace('3', digit))
    };
    let project = Project::with(&[("kept.py", &allowed("a", "1")), (".env", &allowed("A", "1"))]);
    project.write("kept.py", allowed("a", "2") + &allowed("b", "4"));
    project.write(".env", allowed("A", "2") + &allowed("B", "4"));
    project.write(
        "new.py",
        format!("# pragma: allowlist nextline secret\nc = '{}'\n", github_token()),
    );
    assert!(places(&project.review(&["--no-model"]).json(0)).is_empty());
    let run = project.review(&GATE);
    assert_eq!(places(&run.json(1)), [".env:2", "kept.py:2", "new.py:2"]);
    assert_has(&run.stdout, &["only if that was there before the change"]);

    project.git(&["checkout", "-qb", "topic"]);
    project.commit("Add");
    project.git(&["revert", "--no-edit", "HEAD"]);
    assert!(places(&project.review(&["--no-model", "--branch"]).json(0)).is_empty());
    project.review(&[&GATE[..], &["--branch"]].concat()).json(1);
}
