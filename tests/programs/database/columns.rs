//! `check/unknown-column`.

use std::net::TcpListener;

use serde_json::{Value, json};
use support::database::{Engine, on_each_engine};
use support::lsp::{Client, range};
use support::project::Project;
use support::scripts::*;

use super::shop;

const QUERY: &str = "rows = db.query(\"SELECT nickname FROM customers\")\n";

on_each_engine!(exactly_the_marked_names_are_flagged);

/// Each as `path:line:text`.
fn flagged(project: &Project) -> Vec<String> {
    let report = project.review(&[]).json(0);
    let shown = |it: &Value| {
        let number = |key: &str| usize::try_from(it[key].as_u64().unwrap()).unwrap() - 1;
        let (path, line) = (it["path"].as_str().unwrap(), number("line"));
        let text =
            project.read(path).trim_start_matches('\u{feff}').lines().nth(line).unwrap().to_owned();
        let name: String = text.chars().take(number("end_column")).skip(number("column")).collect();
        format!("{path}:{}:{name}", line + 1)
    };
    let findings = report["findings"].as_array().unwrap().iter();
    let mut found: Vec<_> =
        findings.filter(|it| it["source"] == "check/unknown-column").map(shown).collect();
    found.sort();
    found
}

fn exactly_the_marked_names_are_flagged(engine: Engine) {
    let (project, _database) = shop(engine);
    for (start, ending) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let mut expected = Vec::new();
        for case in include_str!("columns.txt").split("\n== ").skip(1) {
            let (path, marked) = case.split_once('\n').unwrap();
            let text = format!("{start}{}\n", marked.replace(['«', '»'], ""));
            project.write(path, text.replace('\n', ending));
            for (line, number) in marked.lines().zip(1..) {
                let names = line.split(['«', '»']).skip(1).step_by(2);
                expected.extend(names.map(|name| format!("{path}:{number}:{name}")));
            }
        }
        expected.sort();
        assert_eq!(flagged(&project), expected);
    }
}

#[test]
fn a_column_that_the_change_migrates_in_is_known() {
    let (project, _database) = shop(Engine::Sqlite);
    project.write("shop.py", QUERY);
    for (path, migration, adds_it) in [
        ("db/002.sql", "ALTER TABLE customers\n  ADD COLUMN nickname text;", true),
        ("db/002.sql", "ALTER TABLE customers RENAME COLUMN name TO nickname;", true),
        (
            "db/002.sql",
            "ALTER TABLE orders ADD nickname text; ALTER TABLE customers ADD age int;",
            false,
        ),
        ("db/002.sql", "ALTER TABLE customers DROP COLUMN nickname;", false),
        ("setup.go", "package a\nconst up = `ALTER TABLE customers ADD nickname text`", true),
        (
            "shop/migrations/0002.py",
            "ops = [AddField(\n  model_name='customer',\n  name='nickname')]",
            true,
        ),
        ("shop/migrations/0002.py", "ops = [AddField(model_name='order', name='nickname')]", false),
        (
            "shop/migrations/0002.py",
            "ops = [RemoveField(\n  model_name='customer',\n  name='nickname',\n)]",
            false,
        ),
        ("db/migrate/2_add.rb", "add_column :customers, :nickname, :string", true),
        (
            "config/Migrations/2_Add.php",
            "<?php $this->table('customers')->addColumn('nickname', 'string');",
            true,
        ),
        ("notes.py", "todo = 'add nickname to customers'", false),
    ] {
        project.write(path, migration);
        assert_eq!(flagged(&project).is_empty(), adds_it, "{migration}");
        std::fs::remove_file(project.root.join(path)).unwrap();
    }
    project.write("shop.py", "'SELECT deleted_at, remember_token, shop_id FROM customers'\n");
    let laravel = "<?php Schema::table('customers', function ($table) {\n$table->softDeletes();\n\
                   $table->rememberToken();\n$table->foreignIdFor(Shop::class);\n});";
    project.write("database/migrations/add.php", laravel);
    assert_eq!(flagged(&project), [""; 0]);
}

#[test]
fn only_what_the_change_brings_is_flagged_and_a_slip_has_a_fix() {
    let (project, _database) = shop(Engine::Sqlite);
    project.write("shop.py", format!("{QUERY}q = '''SELECT name, email\nFROM customers'''\n"));
    project.commit("Query");
    let edited = project
        .read("shop.py")
        .replace("rows", "found")
        .replace("\nFROM customers", "\nFROM names");
    project.write("shop.py", edited);
    assert_eq!(flagged(&project), ["shop.py:2:email"]);

    project.write("shop.py", "q = 'SELECT emial FROM customers'\n");
    let finding = &project.review(&["--no-model", "--fail-on", "warning"]).json(1)["findings"][0];
    assert_eq!(finding["title"], "There is no column `emial` in `customers`");
    assert_eq!(finding["fix"]["edits"][0]["text"], "email");
    project.user_settings("[checks]\noff = ['unknown-column']\n");
    assert_eq!(flagged(&project), [""; 0]);
}

#[test]
fn an_unreachable_database_is_a_note() {
    let mut project = Project::with(&[]);
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://app:hunter2@{}/shop", server.local_addr().unwrap());
    project.set_env("SECONDLOOK_DATABASE_URL", &url);
    project.write("shop.py", "print('no SQL')\n");
    assert_lacks(&project.review(&[]).json(0).to_string(), &["schema was"]);
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err(), "a change with no SQL asked the database");

    // It takes the connection, and never answers.
    project.write("shop.py", QUERY);
    let report = project.review(&["--no-model", "--fail-on", "suggestion"]).json(0);
    assert_eq!((&report["verdict"], &report["findings"]), (&json!("lgtm"), &json!([])));
    assert_has(
        &report.to_string(),
        &["The schema was not used: cannot reach the PostgreSQL database"],
    );
    assert_lacks(&report.to_string(), &["hunter2"]);
}

#[test]
fn it_shows_as_the_user_types() {
    let (project, _database) = shop(Engine::Sqlite);
    let text = "q = 'SELECT name FROM customers'\n";
    project.write("shop.py", text);
    let mut client = Client::start(&project);
    client.open("shop.py", text);
    client.type_in("shop.py", &range(0, 16, 0, 16), "s");
    assert_eq!(client.diagnostics_on("shop.py", &[0])[0]["code"], "check/unknown-column");
    client.pick("shop.py", 0, "Apply suggested fix");
    client.message("changed shop.py");
    assert_eq!(client.text("shop.py"), text);
    client.diagnostics_on("shop.py", &[]);
}
