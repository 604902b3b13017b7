//! Neovim in a terminal, where keys can go astray and prompts can block.

use serde_json::{Value, json};
use support::latch::Latch;
use support::model::{Answer, ModelServer};
use support::project::Project;
use support::proofs::{is_proof_writer, submit_proof};
use support::screen::Screen;
use support::scripts::{
    FAULT, FAULTY, SOUND, assert_lacks, edit, faulty_cart, is_finder, results, spot,
};

use super::CHECKOUT;

const PREVIEW: [&str; 4] =
    [":Secondlook accept", "Counted the first price.", "-    return sum(prices[1:])", "was run"];

/// A model that finds the fault. As a fixer it makes `first`'s calls, one a turn, and then waits for
/// the latch before it edits.
fn model(first: Vec<(&'static str, Value)>, latch: &Latch) -> ModelServer {
    let latch = latch.clone();
    ModelServer::chat(move |seen| match first.get(seen.turn) {
        _ if is_finder(seen) => spot(seen).with_usage(1200, 300),
        Some(call) => Answer::calls(vec![call.clone()]),
        None if seen.turn == first.len() => {
            latch.pass();
            Answer::calls(vec![edit("cart.py", FAULT, "sum(prices)")])
        }
        None => Answer::text("Counted the first price."),
    })
}

fn project(model: &ModelServer) -> Project {
    let mut project = faulty_cart(model);
    project.put_binary_on_path();
    project
}

/// Loads the plugin from the repository's root, as a plugin manager does.
fn reviewed(project: &Project) -> Screen<'_> {
    let load = format!("set runtimepath+={CHECKOUT}");
    let status = "set statusline=%f\\ %{%v:lua.require'secondlook'.statusline()%}";
    let nvim = ["nvim", "--clean", "-n", "--cmd", &load, "-c", status, "cart.py"];
    let screen = Screen::start(project, &nvim);
    screen.wait_for(&["cart.py secondlook"]);
    screen.type_in(":Secondlook review\n");
    screen.wait_for(&["E     return sum(prices[1:])", "cart.py secondlook E1 "]);
    screen
}

fn saved(screen: &Screen<'_>, project: &Project) -> String {
    screen.type_in(":write\n");
    screen.wait_for(&["written"]);
    project.read("cart.py")
}

#[test]
fn from_review_to_quickfix_to_an_accepted_fix() {
    let model = model(Vec::new(), &Latch::opened());
    let project = project(&model);
    project.user_settings("[model]\ninput_price = 100\noutput_price = 100\n");
    let screen = reviewed(&project);
    screen.wait_for(&["secondlook E1 $"]);

    screen.type_in(":Secondlook findings\n");
    screen.wait_for(&["cart.py|2 col 12-27 error| The first price is left out"]);
    screen.type_in("\n:cclose\nK");
    screen.wait_for(&["Every total is too low."]);
    screen.type_in("0:Secondlook fix\n");
    screen.wait_for(&PREVIEW);
    screen.wait_for(&["cart.py secondlook waiting"]);

    screen.type_in(":Secondlook show\n");
    screen.wait_for(&["ga accepts, q rejects"]);
    screen.type_in("ga");
    screen.wait_for(&["changed cart.py", "cart.py secondlook $"]);
    assert_eq!(project.read("cart.py"), FAULTY);
    assert_eq!(saved(&screen, &project), SOUND);
}

#[test]
fn a_proof_shows_its_test_and_its_failure() {
    let test = "from cart import total\n\nassert total([2, 3]) == 5, total([2, 3])\n";
    let model = ModelServer::chat(move |seen| {
        if is_proof_writer(seen) { submit_proof("check_total.py", test) } else { spot(seen) }
    });
    let project = project(&model);
    let screen = reviewed(&project);
    screen.type_in("j:Secondlook prove\n");
    screen.wait_for(&["1. Allow once"]);
    screen.type_in(":Secondlook answer 1\n");
    screen.wait_for(&["Proven: a test passes", "total([2, 3]) == 5"]);
    screen.type_in(":wincmd b\nG");
    screen.wait_for(&["AssertionError: 3", "./check_total.py"]);
}

#[test]
fn typing_goes_on_through_a_slow_fix_and_its_preview() {
    for (decision, message, code) in [
        ("accept", "changed cart.py", SOUND),
        ("reject", "rejected; nothing was changed", FAULTY),
        ("cancel", "cancelled; nothing was changed", FAULTY),
    ] {
        let latch = Latch::default();
        let model = model(Vec::new(), &latch);
        let project = project(&model);
        let screen = reviewed(&project);
        screen.type_in("j:Secondlook fix\n");
        latch.wait_until_reached();
        screen.type_in("ggOone = 1\n");
        screen.wait_for(&["one = 1", "secondlook fixing"]);
        latch.open();
        screen.wait_for(&PREVIEW);
        // The preview's own keys, typed as text. CTRL-\ CTRL-N ends Insert mode without the wait that Escape has.
        screen.type_in("gaq = 2");
        screen.wait_for(&["gaq = 2", "-- INSERT --", PREVIEW[0]]);
        screen.type_in(&format!("\x1c\x0e:Secondlook {decision}\n"));

        screen.wait_for(&[message]);
        screen.wait_until_gone("secondlook://patch");
        assert_eq!(saved(&screen, &project), format!("one = 1\ngaq = 2\n{code}"), "{decision}");
    }
}

#[test]
fn a_tool_call_shows_as_text_and_a_cancelled_fix_loses_nothing() {
    let latch = Latch::default();
    let model = model(vec![("read_file", json!({"path": "%{1+1}"}))], &latch);
    let project = project(&model);
    let screen = reviewed(&project);
    screen.type_in("j:Secondlook fix\n");
    screen.wait_for(&["%{1+1}) E1 ", " tokens", "secondlook: Fixing: "]);
    screen.type_in("ggOone = 1\x1c\x0e:Secondlook cancel\n");
    screen.wait_for(&["cancelled; nothing was changed", "cart.py secondlook E1 "]);
    latch.open();
    assert_eq!(saved(&screen, &project), format!("one = 1\n{FAULTY}"));
}

#[test]
fn a_question_and_an_approval_show_in_full_and_wait_for_their_answers() {
    let words: Vec<_> = (1..=40).map(|number| format!("word{number:02}")).collect();
    let command = ("exec_command", json!({"cmd": format!("printf %s+ {}", words.join(" "))}));
    let options = ["EUR", "USD", "JPY"];
    let question =
        ("ask_user", json!({"question": "Which ones?", "options": options, "multiple": true}));
    let model = model(vec![question, command.clone(), command], &Latch::opened());
    let project = project(&model);
    let screen = reviewed(&project);
    screen.type_in("j:Secondlook fix\n");
    screen.wait_for(&["Which ones?", "3. JPY"]);
    screen.type_in(":Secondlook accept\n");
    screen.wait_for(&["a question waits", "3. JPY"]);
    screen.type_in(":Secondlook answer 1 3\n");

    let mut approval: Vec<_> = words.iter().map(String::as_str).collect();
    approval.extend(["printf %s+", "1. Allow once"]);
    screen.wait_for(&approval);
    screen.type_in("1\n\n:Secondlook reject\n");
    screen.wait_until("the second approval", |text| {
        model.requests().len() == 4 && text.contains("1. Allow once")
    });
    screen.type_in(":Secondlook show\n\n/Allow once\n\n");
    screen.wait_for(&PREVIEW[..3]);

    let results = results(&model);
    assert_eq!(results[0], "EUR\nJPY");
    assert_lacks(&results[1], &["word01+word02"]);
    assert!(results[2].contains(&words.join("+")), "{}", results[2]);
}
