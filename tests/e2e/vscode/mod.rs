//! The packaged extension in real VS Code. Starting that is slow, so one test takes every step.

mod window;

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;

use self::window::Window;
use crate::support::latch::Latch;
use crate::support::model::{Answer, KEY, MODEL, ModelServer, Seen};
use crate::support::project::Project;
use crate::support::scripts::{assert_has, claim, edit, is_finder, submit, with, worded};

const CART: &str = "\
SHIPPING = 5
FREE_FROM = 50


def shipping(amount):
    if amount >= FREE_FROM:
        return 0
    return SHIPPING


def total(prices):
    amount = sum(prices)
    return amount + shipping(amount)
";
const TESTS: &str =
    "from cart import total\n\n\ndef test_small_order():\n    assert total([10]) == 15\n";
const NEW_TEST: &str = "== 15\n\n\ndef test_free_from_50():\n    assert total([50]) == 50\n";
const RECEIPT: &str = "def line(name, price):\n    return f\"{name}: {price:.2f}\"\n";
/// As text it is harmless, and as Markdown or HTML it is a command and three requests.
const MARKUP: &str = "[Press](command:workbench.action.closeFolder) ![a](http://images.invalid/a) \
                      <img src=\"http://images.invalid/b\"> x![c]\n\n[c]: http://images.invalid/c";

#[test]
fn in_a_browser() {
    let fixer = Arc::new(Mutex::new(Latch::opened()));
    let hold = || {
        *fixer.lock() = Latch::default();
        fixer.lock().clone()
    };
    let model = ModelServer::chat({
        let fixer = Arc::clone(&fixer);
        move |seen| answer(seen, &fixer).with_usage(4_000, 200)
    });
    let elsewhere = ModelServer::chat(|_| submit(&[]));
    let project = shop(&elsewhere);
    let mut window = Window::open(&project);

    window.step("trustTheFolder", &[]);
    window.step("setUpAModel", &[&model.url(), MODEL, KEY]);
    window.step("review", &[]);
    let request = &model.requests()[0];
    assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
    assert_has(&request.text, &["the workspace's focus"]);
    window.step("hover", &[]);

    let slow = hold();
    window.step("fixFromTheView", &[]);
    slow.wait_until_reached();
    window.step("cancel", &[]);
    slow.open();

    window.step("fixFromTheView", &[]);
    window.step("allowTests", &[]);
    window.step("reject", &[]);
    window.step("fixFromTheView", &[]);
    window.step("closeThePreview", &[]);
    window.step("fixFromTheView", &[]);
    window.step("cancelThePreview", &[]);

    let slow = hold();
    window.step("fixFromTheLightBulb", &[]);
    slow.wait_until_reached();
    window.step("type", &["# Prices are"]);
    slow.open();
    window.step("preview", &[]);
    window.step("type", &[" in euros.\n"]);
    window.step("accept", &[]);
    assert_eq!(project.read("cart.py"), CART.replace(">=", ">"));
    window.step("save", &[]);
    assert_eq!(project.read("cart.py"), format!("# Prices are in euros.\n{CART}"));
    assert_eq!(project.read("test_cart.py"), TESTS.replace("== 15\n", NEW_TEST));

    window.step("instruct", &[MARKUP]);
    window.step("answerSeveral", &[]);
    window.step("approve", &[&long_command()]);
    window.step("decline", &[]);
    window.step("rejectMarkup", &[MARKUP]);
    let results = model.requests().into_iter().rfind(|it| !is_finder(it)).unwrap().results;
    assert_has(&results[0], &["Euro", "Yen"]);
    assert_has(&results[1], &["word60 <b>end</b>"]);
    assert!(!results[2].contains("declined-42"), "{}", results[2]);

    window.step("dismiss", &["Receipts are rounded on purpose."]);
    assert_has(&project.read(".secondlook/dismissed.toml"), &["rounded on purpose"]);
    window.step("loseTheBinary", &[]);
    window.step("findTheBinary", &[]);
    window.step("walkthrough", &[]);
    window.step("nothingLeftTheMachine", &[]);
    assert_eq!(elsewhere.requests().len(), 0);
    assert!(!project.home.join("ran").exists());
}

/// A faulty change, in a workspace whose settings name another endpoint and another binary.
fn shop(elsewhere: &ModelServer) -> Project {
    let project = Project::with(&[("cart.py", CART), ("test_cart.py", TESTS)]);
    let (url, program) = (elsewhere.url(), project.root.join("program"));
    project.write("program", "#!/bin/sh\ntouch ~/ran\n");
    assert!(project.command("chmod").args(["+x", "program"]).status().unwrap().success());
    let settings = json!({
        "secondlook.model.baseUrl": url,
        "secondlook.server.path": program,
        "secondlook.verifier": {"baseUrl": url},
        "secondlook.model": {"baseUrl": url},
        "secondlook.server": {"path": program},
        "secondlook.review.focus": "the workspace's focus",
        "secondlook.review.onSaveDelayMs": 0,
    });
    project.write(".vscode/settings.json", settings.to_string());
    project.write("print/receipt.py", RECEIPT);
    project.commit("Add receipts");
    project.write("cart.py", CART.replace(">=", ">"));
    project.write("print/receipt.py", RECEIPT.replace(".2f", ".0f"));
    // The editor's default for the last would turn it off again, if defaults were sent.
    project.user_settings("[model]\ninput_price = 3\noutput_price = 15\n[review]\non_save = true");
    project
}

fn answer(seen: &Seen, fixer: &Mutex<Latch>) -> Answer {
    if is_finder(seen) {
        let shipping = claim("cart.py", 6, "amount > FREE_FROM");
        let cents = with(claim("print/receipt.py", 2, "{price:.0f}"), "severity", "warning");
        return submit(&[
            worded(shipping, "An order of 50 pays shipping", "total([50]) is now 55."),
            worded(cents, "The cents are dropped", &format!("9.50 prints as 10. {MARKUP}")),
        ]);
    }
    if seen.prompt.contains("Name the currency") {
        return instructed(seen.turn);
    }
    if seen.turn > 0 {
        return Answer::text("Shipping is free from 50 again, and a new test says so.");
    }
    let latch = fixer.lock().clone();
    latch.pass();
    Answer::calls(vec![edit("cart.py", " > ", " >= "), edit("test_cart.py", "== 15\n", NEW_TEST)])
}

fn instructed(turn: usize) -> Answer {
    let command = |line: &str| json!({"cmd": line, "yield_time_ms": 30_000});
    let options = ["Euro", "Pound", "Yen"];
    match turn {
        0 => Answer::call(
            "ask_user",
            json!({"question": MARKUP, "options": options, "multiple": true}),
        ),
        1 => Answer::call("exec_command", command(&long_command())),
        2 => Answer::call("exec_command", command("printf declined-%s 42")),
        3 => Answer::calls(vec![edit("README.md", "Sample", "Prices in euros")]),
        _ => Answer::text(MARKUP),
    }
}

fn long_command() -> String {
    let words: Vec<_> = (1..=60).map(|number| format!("word{number}")).collect();
    format!("echo {} '<b>end</b>'", words.join(" "))
}
