//! The application map, of a real Django application and its database.

use serde_json::json;
use support::mcp::Mcp;
use support::model::ModelServer;
use support::project::Project;
use support::scripts::*;

use crate::frameworks::samples::{django, migrate};

const REPORT: &str = "def products(orders):\n    return [line.product for order in orders for line in order.line_set.all()]\n";
const ORDER: &str = "model shop.Order in shop/models.py: ";

fn shop() -> Project {
    let mut project = django();
    migrate(&project);
    let row = "INSERT INTO shop_customer (name, email) VALUES ('Ada Lovelace', 'ada@example.com')";
    assert!(project.command("sqlite3").args(["db.sqlite3", row]).status().unwrap().success());
    project.set_env("SECONDLOOK_DATABASE_URL", "sqlite:db.sqlite3");
    project
}

fn last_prompt(model: &ModelServer) -> String {
    model.requests().last().unwrap().prompt.clone()
}

#[test]
fn django_is_mapped_once_it_may_start_and_again_when_it_changes() {
    let project = shop();
    let refused = project.run(&["map"]);
    assert_has(&refused.stdout, &["shop_line: id*, order_id*->shop_order, product, quantity\n"]);
    assert_has(&refused.stderr, &["no models: the Django application was not started", "--yes"]);
    assert_eq!((refused.code, project.run(&["map", "--route", "shop:order"]).code), (0, 5));
    assert_eq!(project.run(&["map", "--yes", "--shell", "off", "--route", "shop:order"]).code, 5);

    let index = project.run(&["map", "--yes"]);
    assert_has(&index.stderr, &["starting the Django application"]);
    assert_has(
        &index.stdout,
        &["Django 5.2", ORDER, "customer (belongs_to Customer, eager)", "placed_at?"],
    );
    assert_lacks(&index.stdout, &["Ada"]);
    let cached = project.run(&["map"]);
    assert_eq!((cached.stdout, cached.stderr.as_str()), (index.stdout, ""));

    assert_has(
        &project.run(&["map", "ORDER"]).stdout,
        &["table shop_order", "validation:", "line_set (has_many Line) by order_id"],
    );
    assert_has(
        &project.run(&["map", "Ordre", "--output", "json"]).error(),
        &["did you mean `Order`?"],
    );
    let route =
        project.run(&["map", "--route", "POST /shop/orders/7/refund/", "--output", "json"]).json(0);
    assert_has(&route["routes"][0]["authorization"].to_string(), &["shop.change_order"]);

    let models = project.read("shop/models.py");
    project.write("shop/models.py", models + "\nclass Gift(models.Model):\n    pass\n");
    assert_lacks(&project.run(&["map"]).stdout, &[ORDER]);
    assert_has(&project.run(&["trust"]).stdout, &["The Django application"]);
    assert_has(
        &project.run(&["map"]).stdout,
        &["shop_gift\n  model shop.Gift in shop/models.py\n"],
    );
}

#[test]
fn django_models_are_described_with_their_live_columns() {
    let mut project = shop();
    let call = json!({"table": "shop_order"});
    let table = &Mcp::start(&project, &[]).ok("describe_tables", call.clone())["tables"][0];
    assert_eq!(table["foreign_keys"][0]["table"], "shop_customer");
    assert_eq!(table["models"][0]["file"], "shop/models.py");

    project.set_env("SECONDLOOK_DATABASE_URL", "sqlite:gone.sqlite3");
    let without = Mcp::start(&project, &[]).ok("describe_tables", call);
    assert_eq!(without["tables"][0]["models"], table["models"]);
    assert_has(&without["warnings"].to_string(), &["There are no columns: cannot reach"]);
}

#[test]
fn the_reviewer_of_django_code_is_shown_the_part_that_bears_on_it() {
    let (mut project, model) =
        (shop(), claiming(vec![claim("shop/report.py", 2, "order.line_set.all()")]));
    model.configure(&mut project);
    project.write("shop/report.py", REPORT);
    let text = project.review(&[]).json(0).to_string();
    assert_has(&text, &["not shown associations: the Django application was not started"]);
    assert_lacks(&last_prompt(&model), &[ORDER]);

    // The result without associations is not the one that is wanted now.
    project.review(&["--yes"]).json(0);
    for prompt in [last_prompt(&model), model.verifications().last().unwrap().prompt.clone()] {
        assert_has(
            &prompt,
            &[
                "<application>",
                "N+1",
                "customer (belongs_to Customer, eager)",
                "line_set (has_many Line)",
                "order_id*->",
            ],
        );
        assert_lacks(&prompt, &["Ada", "auth_user: "]);
    }
    let requests = model.requests().len();
    assert_lacks(&project.review(&[]).json(0).to_string(), &["not shown"]);
    assert_eq!(model.requests().len(), requests);

    project.write("shop/report.py", "def buyer(line):\n    return line.order.customer\n");
    project.write(
        "shop/views.py",
        project.read("shop/views.py").replace(".count()", ".all().count()"),
    );
    project.review(&["--yes"]).json(0);
    assert_has(&last_prompt(&model), &["shop_customer: ", "shop.views.archive"]);

    // What is staged is mapped, and not what is on disk.
    project.git(&["add", "-A"]);
    project.write("shop/models.py", "raise SystemExit('half written')\n");
    project.review(&["--staged", "--yes", "--no-cache"]).json(0);
    assert_has(&last_prompt(&model), &[ORDER]);

    project.set_env("SECONDLOOK_DATABASE_URL", "sqlite:gone.sqlite3");
    let report = project.review(&["--yes"]).json(0);
    assert_eq!(report["verdict"], "needs_changes");
    assert_has(&report.to_string(), &["application did not start", "The schema was not used"]);
}

#[test]
fn with_neither_application_nor_database_it_says_what_to_set() {
    let error = Project::with(&[]).run(&["map", "--output", "json"]).error();
    assert_has(&error, &["`app.folder`", "SECONDLOOK_DATABASE_URL"]);
}
