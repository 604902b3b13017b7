//! Each agent's first request, as the model receives it.
//!
//! After a change to a prompt, run `INSTA_UPDATE=always cargo test --test e2e prompts::`, and read
//! the diff of `snapshots/`.

use serde_json::{Value, json};
use support::lsp::{Client, range};
use support::model::{Answer, ModelServer, Seen};
use support::project::Project;
use support::proofs::{FAULTY_SCRIPT, Proving, SCRIPT_TEST, SOUND_SCRIPT};
use support::scripts::{FAULT, FAULTY, SOUND, claim, edit, is_finder, reviewed_by, submit};

const CHECKOUT: &str = "from cart import total\n\ndef pay(prices):\n    return total(prices)\n";

/// A faulty change, with a caller in another file and instructions for agents.
fn shop() -> (Project, ModelServer) {
    let model = ModelServer::chat(|seen| match seen.turn {
        _ if is_finder(seen) => submit(&[claim("cart.py", 2, FAULT)]),
        0 if seen.tools.iter().any(|tool| tool == "edit_file") => {
            Answer::calls(vec![edit("cart.py", FAULT, "sum(prices)")])
        }
        _ => Answer::text("Done."),
    });
    let files =
        [("cart.py", SOUND), ("checkout.py", CHECKOUT), ("AGENTS.md", "Keep prices in cents.\n")];
    let project = reviewed_by(&model, &files);
    project.write("cart.py", FAULTY);
    (project, model)
}

/// Each message under its role, and then each tool with its description and schema.
fn render(project: &Project, seen: &Seen) -> String {
    let words = |value: &Value| value.as_str().unwrap().to_owned();
    let mut text = String::new();
    for message in seen.body["messages"].as_array().unwrap() {
        text += &format!("==== {}\n{}\n\n", words(&message["role"]), words(&message["content"]));
    }
    for tool in seen.body["tools"].as_array().unwrap() {
        let tool = &tool["function"];
        text += &format!("==== tool {}\n{}\n", words(&tool["name"]), words(&tool["description"]));
        text += &format!("{}\n\n", tool["parameters"]);
    }
    text.replace(project.root.to_str().unwrap(), "[root]")
}

#[test]
fn finder() {
    let (project, model) = shop();
    project.review(&["--focus", "the sums"]).json(0);
    insta::assert_snapshot!(render(&project, &model.requests()[0]));
}

#[test]
fn verifier() {
    let (project, model) = shop();
    project.review(&[]).json(0);
    insta::assert_snapshot!(render(&project, &model.verifications()[0]));
}

#[test]
fn proof_writer_and_verifier() {
    let fault = claim("total.sh", 2, "$1 - $2");
    let files = [("total.sh", SOUND_SCRIPT), ("tests/zero.sh", "[ $(sh total.sh 0 0) = 0 ]\n")];
    let shop = Proving::new(&files, &[("total.sh", FAULTY_SCRIPT)], fault);
    shop.project.commit("Simplify the total\n\nIt does what it did.");
    shop.write_test("tests/sum.sh", SCRIPT_TEST);
    shop.project.review(&["--commit=HEAD", "--prove", "--yes"]).json(0);
    insta::assert_snapshot!("proof_writer", render(&shop.project, &shop.model.requests()[1]));
    insta::assert_snapshot!(
        "proof_verifier",
        render(&shop.project, &shop.model.verifications()[1])
    );
}

#[test]
fn fixer() {
    let (project, model) = shop();
    project.review(&[]).json(0);
    project.run(&["fix", "--all", "--yes", "--output=json"]).json(0);
    insta::assert_snapshot!(render(&project, &model.requests()[1]));
}

#[test]
fn healer() {
    let (project, model) = shop();
    project.run(&["heal", "--", "sh", "-c", "! grep -n '1:' cart.py"]);
    insta::assert_snapshot!(render(&project, &model.requests()[0]));
}

#[test]
fn coding_agent() {
    let (project, model) = shop();
    project.run(&["run", "Mend the total.", "--output=json"]).json(0);
    insta::assert_snapshot!(render(&project, &model.requests()[0]));
}

#[test]
fn explainer() {
    let (project, model) = shop();
    let mut client = Client::start(&project);
    client.open("cart.py", FAULTY);
    client.command("explain", &json!({"uri": client.uri("cart.py"), "range": range(1, 0, 2, 0)}));
    client.message("Done.");
    insta::assert_snapshot!(render(&project, &model.requests()[0]));
}
