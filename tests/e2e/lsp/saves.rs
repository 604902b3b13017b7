//! `review.on_save`.

use serde_json::json;
use support::lsp::{Client, range};
use support::model::{ModelServer, Wire};
use support::project::Project;
use support::scripts::*;

use super::Latch;

const ON: &str = "review.on_save = true\nreview.on_save_delay_ms = 0\n";

fn editing(model: &ModelServer, settings: &str) -> (Client, Project) {
    let project = reviewed_by(model, &[("cart.py", SOUND), ("other.py", SOUND)]);
    project.user_settings(settings);
    (start(&project), project)
}

fn start(project: &Project) -> Client {
    let mut client = Client::start(project);
    for path in ["cart.py", "other.py"] {
        client.open(path, &project.read(path));
    }
    client
}

fn wait_for_reviews(client: &mut Client, count: usize) {
    client.until(|client| {
        let ended =
            client.sent_so_far("$/progress").into_iter().filter(|it| it["value"]["kind"] == "end");
        (ended.count() >= count).then_some(())
    });
}

#[test]
fn a_save_reviews_that_file_alone_and_says_nothing() {
    let model = spotter();
    let (mut client, project) = editing(&model, ON);
    project.write("unsaved_here.py", FAULTY);
    client.save("cart.py", FAULTY);
    client.diagnostics_on("cart.py", &[1]);
    client.save("other.py", FAULTY);
    client.diagnostics_on("other.py", &[1]);
    wait_for_reviews(&mut client, 2);
    client.save("other.py", FAULTY);
    wait_for_reviews(&mut client, 3);
    client.diagnostics_on("cart.py", &[1]);
    assert_eq!(
        model.requests().iter().map(|seen| listings(seen).len()).collect::<Vec<_>>(),
        [1, 1]
    );
    assert_eq!(client.sent("window/showMessage"), [""; 0]);
}

#[test]
fn a_burst_of_saves_is_one_review_of_the_saved_text() {
    let model = spotter();
    let (mut client, _project) = editing(&model, "review.on_save = true\n");
    (0..5).for_each(|it| client.save("other.py", &format!("x = {it}\n")));
    client.save("cart.py", FAULTY);
    client.type_in("cart.py", &range(0, 0, 0, 0), "# half typ\n");
    client.diagnostics_on("cart.py", &[2]);
    assert_eq!(model.requests().len(), 1);
    assert_has(&model.requests()[0].prompt, &["+x = 4"]);
    assert_lacks(&all_sent(&model), &["half typ"]);
}

#[test]
fn a_newer_save_cancels_the_review_of_the_older_text() {
    let latch = Latch::default();
    let held = latch.clone();
    let model = ModelServer::chat(move |seen| {
        if seen.number == 0 {
            held.pass();
        }
        spot(seen)
    });
    let (mut client, project) = editing(&model, ON);
    client.save("cart.py", FAULTY);
    latch.wait_until_reached();
    client.save("cart.py", &format!("import os\n{FAULTY}"));
    client.diagnostics_on("cart.py", &[2]);
    latch.open();
    assert_eq!((model.requests().len(), model.verifications().len()), (2, 1));
    // The request that was given up counts too.
    let answered = model.requests()[1].text.len() + model.verifications()[0].text.len();
    let record = std::fs::read(project.home.join(".local/share/secondlook/spending.json")).unwrap();
    let usage = &serde_json::from_slice::<serde_json::Value>(&record).unwrap()["content"]["usage"];
    assert!(usage["input_tokens"].as_u64() > Some(answered as u64 / 3 + 500), "{usage}");
    assert_eq!(client.sent("window/showMessage"), [""; 0]);
}

#[test]
fn the_daily_limit_stops_it_with_one_message_and_outlasts_a_restart() {
    for (limit, name) in
        [("limits.daily_usd = 0.5", "daily_usd"), ("limits.daily_tokens = 500000", "daily_tokens")]
    {
        let model = ModelServer::chat(|seen| spot(seen).with_usage(499_999, 0));
        let prices = "model.input_price = 1\nmodel.output_price = 1\n";
        let (mut client, project) = editing(&model, &format!("{ON}{prices}{limit}\n"));
        for round in 1..=3 {
            client.save(
                "cart.py",
                &if round == 1 { FAULTY.into() } else { format!("x = {round}\n") },
            );
            wait_for_reviews(&mut client, round);
        }
        client.message(&format!("raise `limits.{name}`"));
        // A review that is asked for is not held to the limit.
        assert_eq!(client.review()["verdict"], "lgtm");
        client.message("LGTM");
        assert_eq!(client.sent("window/showMessage"), [""; 0]);

        let mut client = start(&project);
        client.save("cart.py", "x = 4\n");
        client.message("review on save stopped");
        assert_eq!(model.requests().len(), 2);

        let record = project.home.join(".local/share/secondlook/spending.json");
        let mut spending: serde_json::Value =
            serde_json::from_slice(&std::fs::read(&record).unwrap()).unwrap();
        spending["content"]["day"] = json!(spending["content"]["day"].as_u64().unwrap() - 1);
        std::fs::write(record, spending.to_string()).unwrap();
        client.save("cart.py", "x = 5\n");
        wait_for_reviews(&mut client, 2);
        assert_eq!(model.requests().len(), 3);
    }
}

#[test]
fn a_save_waits_for_a_review_that_is_under_way() {
    let latch = Latch::default();
    let held = latch.clone();
    let model = ModelServer::chat(move |seen| {
        held.pass();
        spot(seen)
    });
    let (mut client, _project) = editing(&model, ON);
    client.type_in("cart.py", &range(0, 0, 2, 0), FAULTY);
    client.command("review", &json!({}));
    latch.wait_until_reached();
    client.save("cart.py", FAULTY);
    client.actions("cart.py", 0, &json!({"diagnostics": []}));
    latch.open();
    wait_for_reviews(&mut client, 2);
    assert_eq!((model.requests().len(), model.verifications().len()), (1, 1));
    client.message("Needs changes");
    client.diagnostics_on("cart.py", &[1]);
}

#[test]
fn a_key_in_the_environment_is_not_enough() {
    let model = ModelServer::start(Wire::Anthropic, spot).serving("claude-sonnet-5-5");
    let mut project = reviewed_by(&model, &[("cart.py", SOUND), ("other.py", SOUND)]);
    project.user_settings(ON);
    for name in ["SECONDLOOK_PROVIDER", "SECONDLOOK_API_KEY"] {
        project.set_env(name, "");
    }
    project.set_env("ANTHROPIC_API_KEY", support::model::KEY);
    let mut client = start(&project);
    client.save("cart.py", FAULTY);
    client.message("needs a named provider");
    assert!(model.requests().is_empty());
}

#[test]
fn an_untrusted_repository_cannot_turn_it_on() {
    let model = spotter();
    let project = reviewed_by(
        &model,
        &[("cart.py", SOUND), ("other.py", SOUND), (".secondlook/config.toml", ON)],
    );
    let mut client = start(&project);
    client.message("ignoring `review.on_save`");
    client.save("cart.py", FAULTY);
    let asked_for = client.command("review", &json!({"wait": true, "path": "other.py"}));
    assert_eq!(
        (&asked_for["result"]["outcome"], model.requests().len()),
        (&json!("nothing_to_review"), 0)
    );
}
