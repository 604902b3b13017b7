//! A second window: mending a set-up, threads, dismissals, undo after a reload, a notebook, and a
//! folder with no git.

use serde_json::json;
use support::http::{Listener, Response};
use support::model::{Answer, KEY, MODEL, ModelServer, Seen};
use support::notebooks::notebook;
use support::project::Project;
use support::proofs::{is_proof_writer, submit_proof};
use support::scripts::{
    FAULT, FAULTY, SOUND, assert_has, claim, edit, is_finder, listings, submit, with, worded,
};

use super::window::Window;
use super::{CART, MARKUP, TESTS};

const NOTEBOOK: &str = "sales.ipynb";
const PROOF: &str =
    "from cart import total\n\n\ndef test_free_from_50():\n    assert total([50]) == 50\n";
const QUESTION: &str = "Does it matter for orders above 50?";
const ANSWER: &str =
    "No. `total([51])` is still 51. Only an order of **exactly 50** pays 5 too much.";

#[test]
fn in_a_browser() {
    let model = ModelServer::chat(|seen| answer(seen).with_usage(4_000, 200));
    let wrong = Listener::start(|_, connection| Response::json(404, &json!({})).send(connection));
    let saved = notebook(&[SOUND], 0, "3");
    let project = Project::with(&[("cart.py", CART), ("test_cart.py", TESTS), (NOTEBOOK, &saved)]);
    project.write("cart.py", CART.replace(">=", ">"));
    project.user_settings("[model]\ninput_price = 3\noutput_price = 15\n[review]\nprove = true");
    project.run(&["trust"]);
    let window = &mut Window::open(&project, "conversation");

    window.step("trust", &[]);
    window.step("setUpWrongly", &[&wrong.url(), MODEL, KEY]);
    window.step("mendTheAddress", &[&model.url(), MODEL]);
    assert_eq!(model.requests()[0].headers["authorization"], format!("Bearer {KEY}"));

    window.step("reviewTwice", &[]);
    assert_eq!(model.requests().iter().filter(|seen| is_finder(seen)).count(), 1);
    window.step("openTheThread", &[]);
    window.step("ask", &[QUESTION, "exactly 50"]);
    window.step("thread", &[]);
    window.step("ask", &["Is it meant?", "Press"]);
    assert_has(&model.requests().pop().unwrap().prompt, &[QUESTION, ANSWER]);
    window.step("dismissAsRefuted", &[]);
    assert_has(&project.read(".secondlook/dismissed.toml"), &["The shop wants it so."]);
    window.step("nothingLeftTheMachine", &[]);
    window.step("bringBack", &[]);
    window.step("fixFromTheThread", &[]);
    window.step("undoAfterAReload", &[]);

    project.user_settings("");
    window.step("reviewACell", &[]);
    assert_eq!(project.read(NOTEBOOK), saved);
    window.step("fixTheCell", &[]);
    assert_has(&project.read(NOTEBOOK), &["# Checked.", "return sum(prices)"]);
    window.step("undoInAClosedNotebook", &[]);
    assert_has(&project.read(NOTEBOOK), &["# Checked.", FAULT]);

    let plain = project.home.join("plain");
    std::fs::create_dir(&plain).unwrap();
    std::fs::write(plain.join("sum.py"), FAULTY).unwrap();
    window.step("reviewWithNoGit", &[plain.to_str().unwrap()]);
}

fn answer(seen: &Seen) -> Answer {
    if seen.tools == ["ping"] {
        return Answer::call("ping", json!({}));
    }
    if is_finder(seen) {
        let (path, _) = listings(seen).remove(0);
        if path != "cart.py" {
            return submit(&[with(claim(&path, 2, FAULT), "replacement", "sum(prices)")]);
        }
        let found =
            with(claim(&path, 6, "amount > FREE_FROM"), "replacement", "amount >= FREE_FROM");
        let message = "Shipping is free from `FREE_FROM` on, but `>` leaves that amount out: \
                       `total([50])` is now 55.";
        return submit(&[worded(found, "An order of 50 pays shipping", message)]);
    }
    if is_proof_writer(seen) {
        return submit_proof("test_shipping.py", PROOF);
    }
    if seen.prompt.contains("Is it meant?") {
        return Answer::text(&format!("{MARKUP}\n\nREFUTED: The shop wants it so."));
    }
    if seen.prompt.contains(QUESTION) {
        return Answer::text(ANSWER);
    }
    match seen.turn {
        0 => Answer::calls(vec![edit(NOTEBOOK, FAULT, "sum(prices)")]),
        _ => Answer::text("Every price counts again."),
    }
}
