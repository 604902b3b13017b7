//! Trust in a real analyzer, given from the editor.

use serde_json::json;
use support::analyzers::titles;
use support::lsp::{Client, range};
use support::project::Project;
use support::scripts::CONFLICT;

mod analyzers {
    use super::*;
    use crate::analyzers::{CLEAN, RUFF, UNUSED_IMPORT};

    fn editing() -> (Client, Project) {
        let project = Project::with(&[RUFF, ("app.py", CLEAN)]);
        let mut client = Client::start(&project);
        client.open("app.py", UNUSED_IMPORT);
        (client, project)
    }

    fn questions(client: &mut Client) -> Vec<String> {
        let sent = client.sent("window/showMessageRequest");
        sent.iter().map(|it| it["message"].as_str().unwrap().to_owned()).collect()
    }

    #[test]
    fn a_review_asks_once_and_sees_the_unsaved_text() {
        let (mut client, project) = editing();
        client.button = Some("Allow once");
        assert_eq!(titles(&client.review()), ["F401: `os` imported but unused"]);
        assert_eq!(client.diagnostics_on("app.py", &[0])[0]["range"], range(0, 7, 0, 9));

        client.type_in("app.py", &range(0, 0, 0, 0), "# Top\nprint(nope)\n");
        client.diagnostics_on("app.py", &[2]);
        client.pick("app.py", 2, "Apply suggested fix");
        client.message("changed app.py");
        client.diagnostics_on("app.py", &[]);
        assert_eq!(client.text("app.py"), format!("# Top\nprint(nope)\n{CLEAN}"));

        assert_eq!(titles(&client.review()), ["F821: Undefined name `nope`"]);
        let asked = questions(&mut client);
        assert!(asked.len() == 1 && asked[0].contains("ruff check"), "{asked:?}");
        assert_eq!(project.read("app.py"), CLEAN);
        client.diagnostics_on("app.py", &[1]);
    }

    #[test]
    fn a_refusal_stands_until_the_trust_action() {
        let (mut client, project) = editing();
        client.button = Some("Cancel");
        assert!(client.review()["text"].as_str().unwrap().contains("Did not run ruff"));
        let again = client.review();
        assert!(titles(&again).is_empty());
        assert!(again["text"].as_str().unwrap().contains("no result from ruff"));
        assert_eq!(questions(&mut client).len(), 1);

        client.button = Some("Trust");
        client.pick("app.py", 0, "Trust");
        client.message("trusted, until");
        assert!(questions(&mut client)[1].contains("ruff check"));
        assert_eq!(titles(&client.review()).len(), 1);
        let actions = client.actions("app.py", 0, &json!({"diagnostics": []}));
        assert!(!json!(actions).to_string().contains("Trust"));

        project.write("app.py", UNUSED_IMPORT);
        assert_eq!(titles(&project.review(&[]).json(0)).len(), 1);
        client.diagnostics_on("app.py", &[0]);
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
        // How many syntax errors ruff sees in a conflict depends on its version.
        client.type_in("app.py", &range(0, 0, 6, 0), "");
        client.diagnostics_on("app.py", &[]);
    }
}
