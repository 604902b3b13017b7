//! A stored finding is checked again before its fix is applied.

use serde_json::json;
use support::lsp::Client;
use support::model::ModelServer;
use support::scripts::*;

use super::*;

const IMPORTER: &str = "from cart import total\n";

/// A repository in which `total` has been renamed, and the id of the finding in its importer.
fn reviewed_rename() -> (Project, String) {
    let project = Project::with(&[("cart.py", SOUND), ("page.py", IMPORTER)]);
    project.write("cart.py", SOUND.replace("total", "grand_total"));
    let id = ids(&project.review(&[]).json(0)).remove(0);
    (project, id)
}

/// A model that blames the change to `cart.py` for a line of `page.py`.
fn blaming_the_importer() -> (Project, ModelServer) {
    let claim = with(claim("page.py", 2, "total(prices)"), "replacement", "total([0] + prices)");
    let server = claiming(vec![claim]);
    let page = format!("{IMPORTER}total(prices)\n");
    let project = reviewed_by(&server, &[("cart.py", SOUND), ("page.py", &page)]);
    project.write("cart.py", FAULTY);
    (project, server)
}

#[test]
fn a_rename_that_was_taken_back_leaves_nothing_to_fix() {
    let (project, id) = reviewed_rename();
    project.write("cart.py", SOUND);
    let all = project.run(&["fix", "--all"]);
    assert_has(&all.stdout, &["Skipped", &id, "page.py:1", "no longer holds", "Nothing to fix."]);
    let one = project.run(&["fix", &id]);
    assert_has(&one.stderr, &[&id, "no longer holds"]);
    assert_eq!((all.code, one.code, project.read("page.py").as_str()), (0, 2, IMPORTER));
}

#[test]
fn a_second_rename_gives_the_newer_name() {
    let (project, id) = reviewed_rename();
    project.write("cart.py", SOUND.replace("total", "amount"));
    assert_eq!(project.run(&["fix", &id]).code, 0);
    assert_eq!(project.read("page.py"), "from cart import amount\n");
}

#[test]
fn a_finding_on_a_commit_holds_after_other_edits() {
    let (project, _) = reviewed_rename();
    project.commit("Rename");
    let id = ids(&project.review(&["--commit=HEAD"]).json(0)).remove(0);
    project.write("cart.py", format!("import os\n{}", project.read("cart.py")));
    assert_eq!(project.run(&["fix", &id]).code, 0);
    assert_eq!(project.read("page.py"), "from cart import grand_total\n");
}

#[test]
fn a_finding_of_another_branch_is_skipped() {
    let server = spotter();
    let project = faulty_cart(&server);
    let id = ids(&project.review(&[]).json(0)).remove(0);
    project.git(&["switch", "-qc", "other"]);
    project.commit("Keep it");
    assert_has(&project.run(&["fix", "--all"]).stdout, &[&id, "another branch, `main`"]);
    assert_has(&project.run(&["fix", &id]).stderr, &["another branch"]);
    assert_eq!(project.read("cart.py"), FAULTY);
}

#[test]
fn a_models_finding_goes_with_the_change_that_caused_it() {
    let (project, _server) = blaming_the_importer();
    let id = ids(&project.review(&[]).json(0)).remove(0);
    project.write("cart.py", SOUND);
    assert_has(&project.run(&["fix", &id]).stderr, &["cart.py", "taken back"]);
    project.write("cart.py", FAULTY);
    assert_eq!(project.run(&["fix", &id]).code, 0);
}

#[test]
fn an_editor_does_not_apply_such_a_finding_either() {
    let (project, _server) = blaming_the_importer();
    let mut client = Client::start(&project);
    client.open("cart.py", FAULTY);
    client.open("page.py", &project.read("page.py"));
    client.review();
    let id = client.diagnostics_on("page.py", &[1])[0]["data"]["id"].clone();
    client.type_in("cart.py", &support::lsp::range(1, 21, 1, 25), "");
    client.command("applyFix", &json!({"id": id}));
    client.message("taken back");
    assert_eq!(client.text("page.py"), project.read("page.py"));
}
