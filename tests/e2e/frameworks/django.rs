//! A real Django, with REST framework.

use serde_json::json;

use super::samples::{django, django_in, surveyed};
use super::{associations, headings, model};
use crate::mcp::client::Mcp;
use crate::support::scripts::*;

#[test]
fn routes_are_listed_as_the_code_is_now_and_nothing_is_written() {
    let project = django();
    let mut mcp = Mcp::start(&project, &[]);
    assert_eq!(
        headings(&mcp.ok("list_routes", json!({"filter": "ORDER"}))),
        [
            "GET /shop/orders/<int:pk>/ shop:order shop.views.OrderDetail",
            "POST /shop/orders/<int:pk>/refund/ shop:refund shop.views.refund",
        ]
    );
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");

    let urls = project.read("shop/urls.py");
    project.write("shop/urls.py", urls + "urlpatterns += [path('old/', views.archive)]\n");
    assert_eq!(
        headings(&mcp.ok("list_routes", json!({"filter": "views.archive", "method": "put"})))[1],
        "ANY /shop/old/ - shop.views.archive"
    );
    mcp.fails("list_routes", json!({"method": "FETCH"}), "INVALID_ARGUMENT");
}

#[test]
fn a_route_is_described_by_its_name_pattern_or_path() {
    let project = django_in("backend");
    let mut mcp = Mcp::start(&project, &[]);
    let mut describe =
        |route| mcp.ok("describe_route", json!({"route": route}))["routes"][0].take();
    let refund = describe("POST https://shop.test/shop/orders/7/refund?next=/");
    assert_eq!(
        refund["authorization"],
        json!(["login_required", "permission_required shop.change_order"])
    );
    assert_eq!(
        refund["validation"]["reason"],
        json!(["CharField", "required", "MaxLengthValidator(200)"])
    );
    assert_eq!(refund["middleware"][1], "django.middleware.csrf.CsrfViewMiddleware");
    assert_eq!((&refund["file"], &refund["line"]), (&json!("backend/shop/views.py"), &json!(16)));

    let order = describe("shop/orders/<int:pk>");
    assert_eq!(order["bindings"], json!({"pk": "IntConverter, looks up shop.Order"}));
    assert_eq!(order["authorization"], json!(["LoginRequiredMixin"]));

    let customers = describe("shop:customer-list");
    assert_eq!(customers["methods"], json!(["GET", "POST"]));
    assert_eq!(customers["authorization"], json!(["IsAdminUser"]));
    assert_has(&customers["validation"]["email"].to_string(), &["required", "UniqueValidator"]);
    mcp.fails("describe_route", json!({"route": "/shop/archive/99/"}), "NOT_FOUND");
}

#[test]
fn models_have_their_associations_casts_and_rules() {
    let script = include_str!("../../../server/project/frameworks/adapters/django.py");
    let survey = surveyed(&django(), "python3", script);
    let order = model(&survey, "shop.Order");
    assert_eq!(
        associations(order),
        [
            "line_set has_many shop.Line order_id",
            "customer belongs_to shop.Customer customer_id eager",
            "tags many_to_many shop.Tag order_id",
        ]
    );
    assert_eq!(
        json!([order["table"], order["casts"]["total"], order["scopes"]]),
        json!(["shop_order", "DecimalField", ["objects.paid"]])
    );
    let customer = model(&survey, "shop.Customer");
    assert_eq!(associations(customer), ["orders has_many shop.Order customer_id"]);
    assert_eq!(
        customer["validation"]["email"],
        json!(["required", "EmailValidator", "MaxLengthValidator(254)", "unique"])
    );
    assert_eq!(survey["warnings"], json!([]));
}

#[test]
fn noise_a_query_and_a_broken_include_cost_only_a_warning() {
    let project = django();
    let noise = "print('secondlook-survey:{', end='')\n\
        LOGGING = {'version': 1, 'handlers': {'f': {'class': 'logging.FileHandler', 'filename': 'a.log'}}}\n";
    project.write("config/settings.py", project.read("config/settings.py") + noise);
    project.write("shop/reports.py", "from .models import Tag\nlist(Tag.objects.all())\n");
    let urls = project.read("config/urls.py")
        + "urlpatterns.insert(0, path('r/', include('shop.reports')))\n";
    project.write("config/urls.py", urls);
    project.commit("Make it awkward");
    let info = Mcp::start(&project, &[]).ok("app_info", json!({}));
    assert_eq!(
        json!([info["framework"], info["environment"], info["route_count"]]),
        json!(["Django", "local", 5])
    );
    assert_has(
        &info.to_string(),
        &["\"version\":\"5.2.", "Python 3.", "djangorestframework", "shop.Line"],
    );
    assert_has(info["warnings"][0].as_str().unwrap(), &["shop.reports", "uses its database"]);
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn a_failed_start_shows_both_streams_and_what_the_sandbox_withholds() {
    let mut project = django();
    let needy = "import os\nprint('reading settings')\nos.environ['SHOP_REGION']\n";
    project.write("config/settings.py", project.read("config/settings.py") + needy);
    project.set_env("SHOP_REGION", "north");
    let error = Mcp::start(&project, &[]).fails("list_routes", json!({}), "COMMAND_FAILED");
    assert_has(
        error["message"].as_str().unwrap(),
        &[
            "did not start",
            "reading settings",
            "KeyError: 'SHOP_REGION'",
            "exec.pass_env",
            "trusted",
        ],
    );
    project.user_settings("[exec]\npass_env = ['SHOP_REGION']\n");
    assert_eq!(Mcp::start(&project, &[]).ok("list_routes", json!({}))["total"], 5);
}

#[test]
fn a_person_is_asked_briefly_before_the_application_starts() {
    let project = django();
    project.write("config/__init__.py", "open('started', 'w')\n");
    let mut mcp = Mcp::asking(&project, &["--shell=approve"]);
    mcp.fails("app_info", json!({}), "PERMISSION_REQUIRED");
    assert_has(&mcp.questions[0], &["python3 - survey", "starts the Django application"]);
    assert_lacks(&mcp.questions[0], &["import"]);
    assert!(!project.root.join("started").exists());
}
