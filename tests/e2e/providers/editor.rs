//! The provider `vscode`, with a test in the editor's place.

use serde_json::{Value, json};
use support::lsp::{Client, capabilities};
use support::project::Project;
use support::scripts::assert_has;

use super::{faulty_project, review_of_the_fault};

fn project() -> Project {
    let mut project = faulty_project();
    // The terminal's model, of which nothing may carry over.
    project.user_settings(
        "review.verify = false\nreview.on_save = true\nreview.on_save_delay_ms = 0\n\
         [model]\nprovider = 'ollama'\nbase_url = 'http://127.0.0.1:0'\ncontext_tokens = 10\n",
    );
    project.set_env("SECONDLOOK_PROVIDER", "vscode");
    project.set_env("SECONDLOOK_MODEL", "gpt-5.4");
    project
}

fn lending(project: &Project) -> Client {
    let mut offered = capabilities();
    offered["experimental"] = json!({"secondlook": {"models": true}});
    Client::start_with(project, json!({"capabilities": offered}))
}

fn list(client: &mut Client, vendors: &[&str]) {
    let request = client.asked("secondlook/listModels");
    let model = |vendor| json!({"vendor": vendor, "id": "gpt-5.4", "family": "gpt-5.4", "maxInputTokens": 100_000});
    client.reply(&request, &vendors.iter().map(model).collect());
}

fn first_request(client: &mut Client) -> Value {
    client.command("review", &json!({"no_cache": true}));
    list(client, &["copilot"]);
    client.asked("secondlook/askModel")
}

#[test]
fn the_loop_runs_in_the_server_and_the_editor_only_relays() {
    let mut client = lending(&project());
    let first = first_request(&mut client);
    assert_eq!(
        [&first["params"]["vendor"], &first["params"]["mayAskConsent"]],
        [&json!("copilot"), &json!(true)]
    );
    let call = json!({"id": "a", "name": "read_file", "arguments": {"path": "tax.py"}});
    client.reply(&first, &json!({"text": "", "calls": [call]}));
    let second = client.asked("secondlook/askModel");
    let messages = &second["params"]["messages"];
    assert_eq!([&messages[1]["calls"][0], &messages[2]["results"][0]["id"]], [&call, &json!("a")]);
    assert_has(&messages[2].to_string(), &["RATE = 0.2"]);
    let call = json!({"id": "b", "name": "submit_review", "arguments": review_of_the_fault()});
    client.reply(&second, &json!({"text": "", "calls": [call]}));
    client.message("Needs changes");
    client.diagnostics_on("cart.py", &[1]);
}

#[test]
fn a_cancelled_request_is_withdrawn_and_a_save_may_not_ask_for_consent() {
    let mut client = lending(&project());
    let request = first_request(&mut client);
    client.command("cancel", &json!({}));
    assert_eq!(client.asked("secondlook/withdraw")["params"]["id"], request["params"]["id"]);
    client.message("ancelled");

    client.open("cart.py", "x = 1\n");
    client.save("cart.py", "x = 1\n");
    list(&mut client, &["copilot"]);
    let request = client.asked("secondlook/askModel");
    assert_eq!(request["params"]["mayAskConsent"], false);
    client.reply(&request, &json!({"error": {"code": "NoPermissions", "message": "No."}}));
    client.message("start a review yourself");
}

#[test]
fn a_model_that_is_not_there_is_named_and_no_other_is_taken() {
    let project = project();
    assert_has(&project.review(&[]).error(), &["only inside VS Code"]);
    let mut client = lending(&project);
    for (vendors, words) in [(&[][..], "sign in to Copilot"), (&["a", "b"], "a/gpt-5.4, b/gpt-5.4")]
    {
        client.command("review", &json!({}));
        list(&mut client, vendors);
        client.message(words);
    }
}
