use serde_json::json;

use super::client::Client;
use super::{CONFLICT, FAULTY, SOUND, submit};
use crate::support::model::ModelServer;
use crate::support::project::Project;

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

mod analyzers {
    use super::*;
    use crate::analyzers::{CLEAN, RUFF, UNUSED_IMPORT, titles};
    use crate::lsp::client::range;

    fn editing() -> (Client, Project) {
        let project = Project::with(&[RUFF, ("app.py", CLEAN)]);
        let mut client = Client::start(&project);
        client.open("app.py", UNUSED_IMPORT);
        (client, project)
    }

    fn questions(client: &Client) -> Vec<String> {
        let sent = client.sent("window/showMessageRequest");
        sent.iter().map(|it| it["message"].as_str().unwrap().to_owned()).collect()
    }

    #[test]
    fn a_review_asks_once_and_sees_the_unsaved_text() {
        let (mut client, project) = editing();
        client.button = Some("Allow");
        assert_eq!(titles(&client.review()), ["F401: `os` imported but unused"]);
        assert_eq!(client.diagnostics_on("app.py", &[0])[0]["range"], range(0, 7, 0, 9));

        client.type_in("app.py", &range(0, 0, 0, 0), "# Top\nprint(nope)\n");
        client.diagnostics_on("app.py", &[2]);
        client.pick("app.py", 2, "Apply suggested fix");
        client.diagnostics_on("app.py", &[]);
        assert_eq!(client.text("app.py"), format!("# Top\nprint(nope)\n{CLEAN}"));

        assert_eq!(titles(&client.review()), ["F821: Undefined name `nope`"]);
        let asked = questions(&client);
        assert!(asked.len() == 1 && asked[0].contains("ruff check"), "{asked:?}");
        assert_eq!(project.read("app.py"), CLEAN);
    }

    #[test]
    fn a_refusal_stands_until_the_trust_action() {
        let (mut client, project) = editing();
        client.button = Some("Cancel");
        assert!(client.review()["text"].as_str().unwrap().contains("Did not run ruff"));
        let again = client.review();
        assert!(titles(&again).is_empty() && !again["text"].as_str().unwrap().contains("ruff"));
        assert_eq!(questions(&client).len(), 1);

        client.button = Some("Trust");
        client.pick("app.py", 0, "Trust");
        client.message("trusted, until");
        assert!(questions(&client)[1].contains("ruff check"));
        assert_eq!(titles(&client.review()).len(), 1);
        let actions = client.actions("app.py", 0, &json!({"diagnostics": []}));
        assert!(!json!(actions).to_string().contains("Trust"));

        project.write("app.py", UNUSED_IMPORT);
        assert_eq!(titles(&project.review(&[]).json(0)).len(), 1);
    }

    #[test]
    fn trust_is_offered_before_any_review_and_typing_runs_nothing() {
        let (mut client, project) = editing();
        client.button = Some("Trust");
        client.pick("app.py", 0, "Trust");
        client.message("trusted, until");
        client.type_in("app.py", &range(0, 0, 0, 0), CONFLICT);
        client.diagnostics_on("app.py", &[0]);
        let checkouts = project.home.join(".cache/secondlook");
        assert!(!checkouts.exists());
        client.review();
        assert!(checkouts.exists());
    }
}
