//! A real Laravel.

use serde_json::json;
use support::frameworks::{word, words};
use support::mcp::Mcp;
use support::scripts::*;

use super::samples::{laravel, output_of};
use super::{associations, headings, model, written};

#[test]
fn a_route_has_its_expanded_middleware_bindings_rules_and_guards() {
    let project = laravel();
    let before = project.git(&["status", "--porcelain", "--ignored"]);
    let mut mcp = Mcp::start(&project, &[]);
    assert_eq!(
        headings(&mcp.ok("list_routes", json!({"filter": "ordercontroller", "method": "GET"}))),
        [r"GET|HEAD /orders/{order} orders.show App\Http\Controllers\OrderController@show"]
    );
    let mut describe =
        |route| mcp.ok("describe_route", json!({"route": route}))["routes"][0].take();
    let refund = describe("/orders/A-7/refund");
    assert_eq!(
        refund["middleware"],
        json!([
            r"Illuminate\Foundation\Http\Middleware\TrimStrings",
            r"Illuminate\Auth\Middleware\Authenticate",
            r"Illuminate\Routing\Middleware\SubstituteBindings",
            r"Illuminate\Auth\Middleware\Authorize:refund,order",
        ])
    );
    assert_eq!(refund["bindings"], json!({"order": r"App\Models\Order by code"}));
    assert_eq!(
        refund["validation"],
        json!({"reason": ["required", "max:200"], "way": [r#"in:"card","cash""#]})
    );
    assert_has(
        &refund["authorization"].to_string(),
        &["Authenticate", "Authorize:refund,order", "is_staff"],
    );

    let update = describe("put orders/{order}");
    assert_eq!(
        update["validation"],
        json!({"note": ["'nullable', 'in:a,b'"], "total": ["required", "numeric"]})
    );
    assert_eq!(update["authorization"][1], "Gate::authorize('update', $order)");
    assert_eq!(describe("orders.show")["authorization"], json!([]));
    mcp.fails("describe_route", json!({"route": "GET /orders/seven"}), "NOT_FOUND");
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), before);
}

#[test]
fn of_a_models_methods_only_relations_are_called() {
    let project = laravel();
    let customer = project.read("app/Models/Customer.php");
    project.write("app/Models/Customer.php", customer.replace('\n', "\r\n"));
    let survey = Mcp::start(&project, &[]).ok("describe_tables", json!({}));
    assert_eq!(
        associations(model(&survey, r"App\Models\Customer")),
        [
            r"orders has_many App\Models\Order customer_id",
            r"paidOrders has_many App\Models\Order customer_id"
        ]
    );
    assert!(!project.root.join("called").exists());
    let order = model(&survey, r"App\Models\Order");
    assert_eq!(associations(order), [r"customer belongs_to App\Models\Customer customer_id eager"]);
    assert_eq!(
        json!([order["table"], order["casts"]["is_paid"], order["scopes"], order["behaviors"][0]]),
        json!(["orders", "boolean", ["paid"], "SoftDeletes"])
    );
}

#[test]
fn what_is_broken_noisy_or_wants_a_database_does_not_cost_the_rest() {
    let project = laravel();
    let start = "<?php\nnamespace App\\Models;\nclass";
    project.write("app/Models/Torn.php", format!("{start} Torn extends Order {{"));
    project.write("app/Models/Fatal.php", format!("{start} Fatal extends Order {{ use Absent; }}"));
    let awkward = "echo 'booting'; logger('booting'); Illuminate\\Support\\Facades\\DB::table('absent')->get();\n\
        Route::get('lost', 'App\\Absent@show')->middleware('auth');\n";
    project.write("routes/web.php", project.read("routes/web.php") + awkward);
    project.write("bootstrap/cache/routes-v7.php", "<?php // An old cache, with no routes.\n");
    std::fs::remove_file(project.root.join("database/shop.sqlite")).unwrap();
    let before = project.git(&["status", "--porcelain", "--ignored"]);

    let mut mcp = Mcp::start(&project, &[]);
    let info = mcp.ok("app_info", json!({}));
    assert_eq!(info["models"], json!([r"App\Models\Customer", r"App\Models\Order"]));
    assert_eq!(json!([info["framework"], info["route_count"]]), json!(["Laravel", 5]));
    assert_has(
        &info["warnings"].to_string(),
        &["Torn: ParseError", "Fatal: Trait", "controller of /lost"],
    );
    let lost = mcp.ok("describe_route", json!({"route": "lost"}));
    assert_has(word(&lost["routes"][0]["authorization"][0]), &["Authenticate"]);
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), before);

    project.write("routes/web.php", "<?php Route::get(");
    let error = mcp.fails("list_routes", json!({}), "COMMAND_FAILED");
    assert_has(word(&error["message"]), &["did not start", "ParseError", "routes/web.php"]);
}

#[test]
fn artisan_generates_migrates_and_keeps_the_data_unless_a_person_agrees() {
    let project = laravel();
    let mut mcp = Mcp::asking(&project, &[]);
    let made = mcp.ok("run_console", words("make:model Invoice"));
    assert_eq!(written(&made), ["app/Models/Invoice.php"]);
    assert_has(word(&made["files"][0]["content"]), &["class Invoice extends Model"]);

    // With `.env` hidden, Laravel would take this for production and do nothing.
    assert_has(word(&mcp.ok("run_console", words("migrate"))["stdout"]), &["Migrated"]);
    let database = "$db = new PDO('sqlite:database/shop.sqlite');";
    let query =
        |code: &str| output_of(&project, "php", &["-r", &format!("{database} {code};")], "");
    query("$db->exec(\"insert into customers (name) values ('Ann')\")");
    let customers = || query("echo $db->query('select count(*) from customers')->fetchColumn()");
    mcp.fails("run_console", words("migrate:FRE"), "PERMISSION_REQUIRED");
    assert_eq!(customers(), "1");
    mcp.answer = true;
    assert_eq!(mcp.ok("run_console", words("migrate:FRE"))["exit_code"], 0);
    assert_eq!(customers(), "0");

    let failed = mcp.ok("run_console", words("db:seed --class=Absent"));
    assert_eq!(failed["exit_code"], 1);
    assert_has(&failed.to_string(), &["Absent] does not exist"]);
    let log = mcp.ok("read_log", json!({"filter": "local.error"}));
    assert_has(word(&log["path"]), &["storage/logs/laravel-20"]);
    assert_has(word(&log["lines"][0]), &["Absent] does not exist"]);
}
