//! `secondlook.prove`.

use serde_json::json;
use support::lsp::Client;
use support::proofs::{FAULTY_SCRIPT, Proving, SCRIPT_TEST, SOUND_SCRIPT};
use support::scripts::{assert_has, claim, with};

#[test]
fn unsaved_code_is_proven_and_its_suggested_fix_has_to_pass_the_test() {
    let fault = with(claim("total.sh", 2, "$1 - $2"), "replacement", "$1 * $2");
    let shop = Proving::new(&[("total.sh", SOUND_SCRIPT)], &[], fault);
    shop.write_test("sum.sh", &format!("# ``` ![a](http://127.0.0.1/b)\n{SCRIPT_TEST}"));
    let mut client = Client::start_rich(&shop.project);
    client.open("total.sh", FAULTY_SCRIPT);
    client.review();
    client.pick("total.sh", 1, "Prove this");
    client.answer(&["Allow once"]);
    let shown = client.asked("window/showDocument")["params"]["uri"].take();
    let document = std::fs::read_to_string(shown.as_str().unwrap().replace("file://", ""));
    assert_has(&document.unwrap(), &["# The first price is left out", "5 and 2 made 3"]);
    client.message("Proven: a test passes before the change");
    let diagnostic = client.diagnostics_on("total.sh", &[1]).remove(0);
    assert_has(diagnostic["message"].as_str().unwrap(), &["Proven: The first price"]);
    let place = json!({"textDocument": {"uri": client.uri("total.sh")}, "position": diagnostic["range"]["start"]});
    let hover = client.request("textDocument/hover", &place)["result"]["contents"]["value"].take();
    assert_has(hover.as_str().unwrap(), &["````sh\n# ```", "5 and 2 made 3", "sh ./sum.sh"]);
    assert_eq!(shop.project.git(&["status", "--short"]), "");

    client.review();
    client.pick("total.sh", 1, "Apply suggested fix");
    client.answer(&["Allow once"]);
    client.message("still does not pass");
    assert_eq!(client.text("total.sh"), FAULTY_SCRIPT);
    client.diagnostics_on("total.sh", &[1]);
}
