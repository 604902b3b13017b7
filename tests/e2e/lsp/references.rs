//! Uses in other files that break as a definition is edited.

use serde_json::json;
use support::lsp::{Client, range};
use support::project::Project;

const CART: &str = "def total(prices):\n    return sum(prices)\n";
const PAGE: &str = "from cart import total\n\nprint(total([1]))\n";

fn editing_the_cart() -> (Client, Project) {
    let project = Project::with(&[("cart.py", CART), ("page.py", PAGE)]);
    let mut client = Client::start(&project);
    client.open("cart.py", CART);
    client.diagnostics_on("cart.py", &[]);
    (client, project)
}

#[test]
fn typing_in_a_signature_flags_and_clears_a_call_in_a_closed_file() {
    let (mut client, _project) = editing_the_cart();
    client.type_in("cart.py", &range(0, 16, 0, 16), ", tax");
    let shown = &client.diagnostics_on("page.py", &[2])[0];
    assert_eq!(shown["code"], "check/stale-call");
    let definition = json!({"uri": client.uri("cart.py"), "range": range(0, 4, 0, 9)});
    assert_eq!(shown["relatedInformation"][0]["location"], definition);

    // What a review said of the same use must not outlive the fault either.
    client.command("review", &json!({"wait": true}));
    client.type_in("cart.py", &range(0, 21, 0, 21), "=1");
    client.diagnostics_on("page.py", &[]);
}

#[test]
fn a_rename_offers_its_fix_in_the_other_buffer() {
    let (mut client, _project) = editing_the_cart();
    client.open("page.py", PAGE);
    client.type_in("cart.py", &range(0, 4, 0, 4), "grand_");
    client.diagnostics_on("page.py", &[0]);
    client.pick("page.py", 0, "Apply suggested fix");
    client.message("changed page.py");
    assert_eq!(client.text("page.py"), PAGE.replace("total", "grand_total"));
    client.diagnostics_on("page.py", &[]);
}

#[test]
fn a_break_from_earlier_on_the_branch_shows_without_opening_either_file() {
    let project = Project::with(&[("cart.py", CART), ("page.py", PAGE)]);
    project.git(&["switch", "-qc", "work"]);
    project.git(&["rm", "-q", "cart.py"]);
    project.commit("Drop the cart");
    let mut client = Client::start(&project);
    client.open("README.md", "# Sample\n");
    client.diagnostics_on("page.py", &[0]);
    project.git(&["switch", "-q", "main"]);
    client.diagnostics_on("page.py", &[]);
}
