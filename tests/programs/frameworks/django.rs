//! A real Django, with REST framework.

use serde_json::json;
use support::frameworks::{word, words};
use support::mcp::Mcp;
use support::model::{Answer, ModelServer};
use support::scripts::*;

use super::samples::{django, django_in, migrate};
use super::{associations, headings, model, written};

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
    let project = django();
    let survey = Mcp::start(&project, &[]).ok("describe_tables", json!({}));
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
    assert_eq!(survey["warnings"].as_array().unwrap().len(), 1, "only the database is missing");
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
#[cfg(target_os = "linux")]
fn only_the_survey_gets_stand_ins_for_a_hidden_dotenv() {
    let project = django();
    let needy = "import os\nSECRET_KEY = os.environ['SECRET_KEY']\nint(os.environ['PORT'])\n\
        assert (SECRET_KEY, os.environ['REGION']) == ('placeholder', 'north')\n";
    project.write("config/settings.py", project.read("config/settings.py") + needy);
    project.write(".env", "SECRET_KEY=sesame\nPORT=8000\nREGION=south\n");
    project.write(".env.example", "SECRET_KEY=\nREGION=north\n");
    let mut mcp = Mcp::start(&project, &[]);
    assert_has(&mcp.ok("app_info", json!({}))["warnings"].to_string(), &["placeholders"]);
    assert_has(&mcp.ok("run_console", words("check")).to_string(), &["KeyError", "exported"]);
}

#[test]
fn the_console_runs_with_the_settings_module_that_was_judged() {
    let mut project = django();
    let own = "from .settings import *\nDATABASES['default']['NAME'] = BASE_DIR / 'dev.sqlite3'\n";
    project.write("config/dev.py", own);
    project.set_env("DJANGO_SETTINGS_MODULE", "config.dev");
    Mcp::start(&project, &[]).ok("run_console", words("migrate"));
    assert_eq!(
        ["dev.sqlite3", "db.sqlite3"].map(|it| project.root.join(it).exists()),
        [true, false]
    );
}

#[test]
fn a_path_finds_the_view_that_django_would_give_it_to() {
    let project = django();
    let admin = "INSTALLED_APPS += ['django.contrib.admin']\n";
    project.write("config/settings.py", project.read("config/settings.py") + admin);
    let more = "from django.contrib import admin\nfrom django.urls import re_path\n\
        urlpatterns += [path('admin/', admin.site.urls), re_path('feed/', print, name='feed'), \
        re_path('whole/$', print)]\n";
    project.write("config/urls.py", project.read("config/urls.py") + more);
    let mut mcp = Mcp::start(&project, &[]);
    for (path, name) in
        [("/admin/auth/user/3/change", "admin:auth_user_change"), ("/news/feed/7", "feed")]
    {
        assert_eq!(mcp.ok("describe_route", json!({"route": path}))["routes"][0]["name"], name);
    }
    mcp.fails("describe_route", json!({"route": "/news/whole/"}), "NOT_FOUND");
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

#[test]
fn the_console_returns_what_it_generates_and_never_waits_for_an_answer() {
    let project = django_in("backend");
    let models = project.read("backend/shop/models.py");
    project.write("backend/shop/models.py", models.clone() + "    price = models.IntegerField()\n");
    let mut mcp = Mcp::start(&project, &[]);
    // Django would ask what the rows that exist are to get.
    let stuck = mcp.ok("run_console", words("makemigrations"));
    assert_eq!(stuck["exit_code"], 3);
    assert_has(word(&stuck["stdout"]), &["Field 'price' on model 'line' not migrated"]);

    project
        .write("backend/shop/models.py", models + "    price = models.IntegerField(default=0)\n");
    let made = mcp.ok("run_console", words("makemigrations shop --name price"));
    assert_eq!(written(&made), ["backend/shop/migrations/0002_price.py"]);
    assert_eq!(made["files"][0]["content"], project.read(written(&made)[0]));

    let hostile =
        mcp.ok("run_console", json!({"words": ["showmigrations", "$(touch a); touch b"]}));
    assert_has(word(&hostile["stderr"]), &["No installed app with label '$(touch a); touch b'"]);
}

#[test]
fn migrating_back_needs_a_yes_even_where_commands_need_none() {
    let project = django();
    migrate(&project);
    let mut mcp = Mcp::asking(&project, &["--shell=yolo"]);
    let applied = |mcp: &mut Mcp| {
        word(&mcp.ok("run_console", words("showmigrations shop"))["stdout"]).contains("[X] 0001")
    };
    mcp.fails("run_console", words("migrate shop zero"), "PERMISSION_REQUIRED");
    assert_has(&mcp.questions[0], &["can destroy data", "local", "manage.py migrate shop zero"]);
    assert!(applied(&mut mcp));
    mcp.answer = true;
    assert_eq!(mcp.ok("run_console", words("migrate shop zero"))["exit_code"], 0);
    assert!(!applied(&mut mcp));
}

#[test]
fn on_a_stage_pending_edits_are_seen_and_generated_files_stay_off_the_disk() {
    for (sandbox, note) in [("auto", "now one of your edits"), ("landlock", "not kept")] {
        let calls = [
            edit("shop/urls.py", "*api.urls,", "path('pending/', views.archive),"),
            edit("shop/models.py", "max_length=30", "max_length=31"),
            ("list_routes", json!({"filter": "pending"})),
            ("run_console", words("makemigrations --name longer")),
        ];
        let server = ModelServer::chat(move |seen| {
            calls.get(seen.turn).map_or(Answer::text("Done."), |it| Answer::calls(vec![it.clone()]))
        });
        let mut project = django();
        server.configure(&mut project);
        project.user_settings(&format!("[exec]\nsandbox = '{sandbox}'\n"));
        let patch = project.run(&["fix", "--error", "a label is cut", "--yes", "--dry-run"]).stdout;
        let results = results(&server);
        assert_has(&results[2], &["ANY /shop/pending/ -> shop.views.archive"]);
        assert_has(
            &results[3],
            &["It wrote shop/migrations/0002_longer.py:", "max_length=31", note],
        );
        assert_eq!(patch.contains("0002_longer.py"), sandbox == "auto", "{patch}");
        assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
    }
}

const TESTS: &str = r#"from unittest import skip
from django.test import TestCase
from .models import Tag
from .totals import average

class Shop(TestCase):
    def test_tags(self):
        """A tag (of any kind) is kept."""
        print("noise (here)")
        self.assertEqual(Tag.objects.create(label="a").label, "a")

    def test_empty(self):
        self.assertEqual(average([]), 0)

    @skip("later")
    def test_later(self):
        pass
"#;
const TOTALS: &str = "def average(prices):\n    return sum(prices) / len(prices)\n";

#[test]
fn its_own_runner_runs_the_tests() {
    let project = django_in("backend");
    project.write("backend/shop/totals.py", TOTALS);
    project.write("backend/shop/tests.py", TESTS);
    let mut mcp = Mcp::start(&project, &[]);
    let report = mcp.ok("run_tests", json!({"path": "backend/shop/tests.py"}));
    assert_eq!(
        json!([report["runner"], report["passed"], report["skipped"]]),
        json!(["django", 1, 1])
    );
    assert_eq!(
        report["failures"],
        json!([{"name": "shop.tests.Shop.test_empty", "file": "backend/shop/tests.py", "line": 13,
            "assertion": "ZeroDivisionError: division by zero"}])
    );
    let one =
        mcp.ok("run_tests", json!({"path": "backend", "filter": "shop.tests.Shop.test_tags"}));
    assert_eq!(json!([one["status"], one["passed"]]), json!(["passed", 1]));

    project.write("backend/shop/test_torn.py", "import absent\n");
    let torn = mcp.ok("run_tests", json!({"path": "backend/shop/test_torn.py"}));
    assert_has(
        &torn["failures"].to_string(),
        &["No module named 'absent'", "backend/shop/test_torn.py"],
    );
}

#[test]
fn a_traceback_leads_to_a_fix_that_its_own_runner_tests() {
    let model = calling(vec![
        edit("shop/totals.py", "len(prices)", "len(prices) if prices else 0"),
        create("shop/tests.py", TESTS),
    ]);
    let mut project = django();
    project.write("shop/totals.py", TOTALS);
    model.configure(&mut project);
    let trace = "Traceback (most recent call last):\n  File \"/srv/shop/totals.py\", line 2, in average\nZeroDivisionError";
    let report = project.run(&["fix", "--error", trace, "--yes", "--output", "json"]).json(0);
    assert_has(
        &report["verification"].to_string(),
        &["2 tests passed", "Without the fix, shop.tests.Shop.test_empty failed"],
    );
}

#[test]
fn a_proof_runs_alone_under_djangos_runner_with_its_database() {
    let (right, wrong) = ("filter(is_paid=True)", "filter(is_paid=False)");
    let test = "from django.test import TestCase\nfrom shop.models import Customer, Order\n\n\
                class Paid(TestCase):\n    def test_unpaid(self):\n        \
                Order.objects.create(customer=Customer.objects.create(), total=1)\n        \
                self.assertEqual(Order.objects.paid().count(), 0)\n";
    let server = ModelServer::chat(move |seen| match seen {
        _ if is_finder(seen) => submit(&[claim("shop/models.py", 18, wrong)]),
        _ => support::proofs::submit_proof("shop/test_paid.py", test),
    });
    let mut project = django();
    project.write("shop/test_other.py", "import absent\n");
    project.commit("Add a test that cannot load");
    project.write("shop/models.py", project.read("shop/models.py").replace(right, wrong));
    server.configure(&mut project);
    let proof = &project.review(&["--prove", "--yes"]).json(0)["findings"][0]["proof"];
    assert_eq!(proof["status"], "proven", "{proof:#}");
    assert_has(&proof.to_string(), &["1 != 0", "manage.py test"]);
}
