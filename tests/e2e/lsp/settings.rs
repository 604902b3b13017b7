use serde_json::json;
use support::lsp::Client;
use support::model::ModelServer;
use support::project::Project;
use support::scripts::CONFLICT;

use super::{FAULTY, SOUND, submit};

#[test]
fn an_endpoint_in_the_editors_settings_waits_for_trust() {
    let (own, other) = (ModelServer::chat(|_| submit(&[])), ModelServer::chat(|_| submit(&[])));
    let mut project = Project::with(&[("stats.py", SOUND)]);
    own.configure(&mut project);
    project.set_env("SECONDLOOK_BASE_URL", "");
    project.user_settings(&format!("model.base_url = '{}'", own.url()));
    let settings =
        json!({"secondlook": {"model": {"base_url": other.url()}, "review": {"focus": "sums"}}});
    let mut client = Client::start_with(&project, json!({"initializationOptions": settings}));
    client.open("stats.py", FAULTY);
    client.message("ignoring `model.base_url`");
    client.review();
    assert!(own.requests()[0].prompt.contains("sums"));

    client.pick("stats.py", 0, "Trust");
    client.message("not trusted.");
    client.review();
    assert_eq!(other.requests().len(), 0);

    client.button = Some("Trust");
    client.pick("stats.py", 0, "Trust");
    client.message("trusted, until");
    assert!(
        client.sent("window/showMessageRequest")[0]["message"]
            .as_str()
            .unwrap()
            .contains(&other.url())
    );
    client.review();
    assert_eq!((own.requests().len(), other.requests().len()), (1, 1));

    let changed = json!({"model": {"base_url": other.url(), "api_key_command": "touch marker"}});
    client
        .notify("workspace/didChangeConfiguration", &json!({"settings": {"secondlook": changed}}));
    client.review();
    assert_eq!((own.requests().len(), other.requests().len()), (2, 1));
    client.message("ignoring `model.api_key_command`, `model.base_url`");
}

#[test]
fn changed_settings_take_effect_at_once() {
    let project = Project::with(&[]);
    let mut client = Client::start(&project);
    client.open("notes.txt", CONFLICT);
    client.diagnostics_on("notes.txt", &[0]);
    let settings = json!({"secondlook": {"review": {"exclude": ["*.txt"]}}});
    client.notify("workspace/didChangeConfiguration", &json!({"settings": settings}));
    client.diagnostics_on("notes.txt", &[]);
}

#[test]
fn a_bad_setting_is_named_and_the_checks_go_on() {
    let project = Project::with(&[(".secondlook/config.toml", "[limits]\nagent_steps = 'many'\n")]);
    let mut client = Client::start(&project);
    client.open("notes.txt", CONFLICT);
    client.message("`limits.agent_steps` in .secondlook/config.toml");
    client.diagnostics_on("notes.txt", &[0]);
    assert_eq!(client.review()["outcome"], "error");
}
