//! Which console commands run. `echo` takes the interpreter's place, and shows what was started.

use serde_json::json;
use support::frameworks::{word, words};
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::*;

use super::outline;

const ECHO: &str = "[app]\ninterpreter = ['echo']\n";

/// Each list has commas between its calls.
#[track_caller]
fn check(project: &Project, settings: &str, [runs, asks, refused]: [&str; 3]) {
    project.user_settings(&format!("{ECHO}{settings}"));
    let mut mcp = Mcp::asking(project, &["--shell=yolo"]);
    for (lines, expected) in [(runs, "-"), (asks, "PERMISSION_REQUIRED"), (refused, "BLOCKED")] {
        for line in lines.split(", ").filter(|it| !it.is_empty()) {
            let result = mcp.call("run_console", words(line))["result"]["structuredContent"].take();
            assert_eq!(word(&result["error"]["code"]), expected, "{line}: {result}");
            assert_eq!(word(&result["stdout"]).contains(line), expected == "-", "{line}: {result}");
            assert_eq!(mcp.questions.pop().is_some(), lines == asks, "{line}");
        }
    }
}

#[test]
fn artisan_is_not_passed_by_abbreviation_case_or_environment() {
    let runs = "migrate, migrate:status, make:migration drop_users, db:seed, help migrate:fresh, \
        make:model A -mf, migrate --force";
    let asks = "migrate:fresh, migrate:fre, migrate:FRESH, migrate:r, migrate:, migrate:rollback, \
        db:wipe, migrate --database=live, make:model A --force, make:job A -f";
    let refused = "tinker, m:fresh, Migrate, db, down, migrate --env=production, \
        migrate --env production, migrate --envy=production, migrate -- --env=production";
    check(&outline("Laravel"), "", [runs, asks, refused]);
}

#[test]
fn manage_py_asks_before_any_target_and_takes_no_other_settings() {
    let runs =
        "migrate, migrate shop, migrate -v 2 shop, migrate --fake-initial, sqlmigrate shop 0001";
    let asks = "flush, migrate shop zero, migrate shop 0001, migrate -v 2 shop --plan zero, \
        migrate -- shop zero, migrate --fake, migrate --datab=live, makemigrations --update";
    let refused = "shell -c 1, dbshell, dumpdata, Flush, migrate --settings=live, check --sett live, \
        check --pythonpath=/x, startapp a --template=b";
    check(&outline("Django"), "", [runs, asks, refused]);
}

#[test]
fn each_rake_task_in_a_call_is_judged() {
    let runs = "db:migrate, db:migrate db:seed --trace, g model Drop name:string, routes -g orders";
    let asks = "db:rollback STEP=2, db:migrate db:drop, db:migrate VERSION=0, db:migrate:redo, \
        db:schema:load, db:seed db:setup, destroy model Order, g model A -f, generate model A --force";
    let refused = "runner 1, r 1, console, c, db, d model Order, db:migrate db:purge, \
        db:migrate rake:db:drop, db:migrate RAILS_ENV=production, db:migrate DATABASE_URL=x, \
        db:migrate -E exit, db:migrate --execute=exit, db:migrate -r./x, test -eproduction";
    check(&outline("Rails"), "", [runs, asks, refused]);
}

#[test]
fn a_cake_command_is_judged_by_all_of_its_words() {
    let runs = "bake migration Drop, migrations migrate, cache clear_all, routes check /orders";
    let asks = "migrations rollback, migrations ROLL, migrations -v rollback, migrations migrate -t 0, \
        migrations migrate --date=20200101, migrations mark_migrated, seeds reset, migrations migrate -c live, \
        bake model A -f, bake all A --force";
    let refused =
        "console, server, Migrations rollback, migrations.migrations rollback, plugin load X";
    check(&outline("CakePHP"), "", [runs, asks, refused]);
}

#[test]
fn the_strictest_environment_that_is_named_anywhere_decides() {
    let mut project = outline("Laravel");
    project.write(".env", "\u{feff}export APP_ENV=\"Staging\" # shared\r\n#APP_ENV=local\r\n");
    check(
        &project,
        "environment = 'local'",
        ["migrate", "migrate:rollback", "make:model A, db:wipe"],
    );
    check(&project, "environment = 'customer-eu'", ["route:list", "", "migrate"]);
    project.set_env("DJANGO_SETTINGS_MODULE", "shop.settings.prod");
    check(&project, "", ["migrate:status", "", "migrate, migrate:rollback"]);
}

#[test]
fn rubys_form_of_dotenv_names_the_environment_too() {
    let project = outline("Rails");
    project.write(".env", "RAILS_ENV: production\n");
    check(&project, "", ["routes", "", "db:migrate"]);
}

#[test]
fn the_module_that_manage_py_chooses_counts_unless_a_variable_replaces_it() {
    let mut project = outline("Django");
    let choose = |project: &Project, how: &str| {
        project.write("manage.py", format!("import django\nos.environ{how}\n"));
    };
    choose(&project, ".setdefault(\n    'DJANGO_SETTINGS_MODULE', 'shop.settings.production'\n)");
    check(&project, "", ["check", "", "flush"]);
    project.set_env("DJANGO_SETTINGS_MODULE", "shop.settings.dev");
    check(&project, "", ["check", "flush", ""]);
    choose(&project, "['DJANGO_SETTINGS_MODULE'] = 'shop.settings.production'");
    check(&project, "", ["check", "", "flush"]);
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_writes_to_a_database_that_a_hidden_dotenv_would_have_chosen() {
    for (framework, file, runs, refused) in [
        ("Laravel", ".env", "make:model A, migrate:status", "migrate, migrate:fresh, db:seed"),
        ("Django", ".env", "makemigrations", "migrate, loaddata a, flush"),
        ("Rails", ".env.development", "g model A", "db:version db:migrate, db:drop"),
        ("CakePHP", "config/.env", "migrations status", "migrations migrate, seeds run"),
    ] {
        let mut project = outline(framework);
        project.write(file, "DATABASE_URL=sqlite:///own\nDB_PASSWORD=\nREDIS_DB=1\n");
        project.set_env("DATABASE_URL", "sqlite:///own");
        check(&project, "", [runs, "", refused]);
        let first = refused.split(", ").next().unwrap();
        let error = Mcp::start(&project, &[]).fails("run_console", words(first), "BLOCKED");
        assert_has(word(&error["message"]), &["sets DATABASE_URL, so", "export", "exec.pass_env"]);
        check(&project, "[exec]\npass_env = ['DATABASE_URL']", [first, "", ""]);
    }
}

#[test]
fn settings_replace_the_list_but_not_the_confirmation_and_need_trust() {
    let project = outline("Laravel");
    let settings =
        "console_local = ['orders:*', 'db:wipe']\nconsole_destructive = ['orders:archive']";
    check(&project, settings, ["orders:export", "orders:purge, orders:arch, db:wipe", "migrate"]);
    check(&project, "console_local = ['*']", ["tinker", "d:w, k:g, m:fresh", "tinker --env=x"]);
    project.write(".secondlook/config.toml", "[app]\nconsole_local = ['tinker']\n");
    check(&project, "", ["migrate", "", "tinker"]);
}

#[test]
fn a_call_starts_with_a_name_and_a_generator_keeps_what_exists() {
    let project = outline("Rails");
    project.user_settings(ECHO);
    let mut mcp = Mcp::start(&project, &[]);
    for given in [
        json!([]),
        json!(["-v", "db:drop"]),
        json!(["db:migrate db:drop"]),
        json!(["A=b", "about"]),
    ] {
        mcp.fails("run_console", json!({"words": given}), "INVALID_ARGUMENT");
    }
    assert_eq!(mcp.ok("run_console", words("g model A"))["stdout"], "bin/rails g model A --skip");
}

#[test]
fn with_nobody_to_ask_only_yes_confirms() {
    let server = calling(vec![("run_console", words("db:drop"))]);
    let mut project = outline("Rails");
    server.configure(&mut project);
    project.user_settings(ECHO);
    project.run(&["run", "Start anew.", "--shell=yolo"]);
    assert_has(&results(&server)[0], &["approval", "--yes"]);
    project.run(&["run", "Start anew.", "--yes"]);
    assert_eq!(results(&server), ["Exit code 0.\nstdout:\nbin/rails db:drop"]);
}
