//! `mutate_database`.

use serde_json::json;
use support::database::{Database, Engine, on_each_engine};
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::*;

use super::{contents, shop};

const CLOSE_TWO: &str = "UPDATE orders SET status = 'closed' WHERE customer_id = 1";
const CLOSED: &str = "SELECT count(*) FROM orders WHERE status = 'closed'";

on_each_engine!(
    a_change_is_committed_only_after_a_yes,
    what_breaks_a_rule_is_refused_unasked,
    rows_that_a_foreign_key_takes_along_count,
    a_run_commits_only_with_yes,
);

fn writable_shop(engine: Engine) -> (Project, Database) {
    let (project, database) = shop(engine);
    project.user_settings("[database]\nmutations = true\n");
    (project, database)
}

fn agreeing(project: &Project) -> Mcp {
    let mut mcp = Mcp::asking(project, &[]);
    mcp.answer = true;
    mcp
}

/// Gives the reason.
#[track_caller]
fn refuse(mcp: &mut Mcp, database: &Database, sql: &str) -> String {
    let before = contents(database);
    let error =
        &mcp.call("mutate_database", json!({"sql": sql}))["result"]["structuredContent"]["error"];
    assert!(error["code"] == "BLOCKED" || error["code"] == "INVALID_ARGUMENT", "{sql}: {error}");
    assert_eq!(contents(database), before, "{sql}");
    assert_eq!(mcp.questions, [""; 0], "{sql}");
    error["message"].as_str().unwrap().to_owned()
}

fn a_change_is_committed_only_after_a_yes(engine: Engine) {
    let (project, database) = writable_shop(engine);
    let (before, call) = (contents(&database), json!({"sql": CLOSE_TWO}));
    // Neither a client's own approval nor the widest modes stand for a person's.
    let mut alone = Mcp::start(&project, &["--shell", "yolo", "--permission-mode", "dangerous"]);
    alone.fails("mutate_database", call.clone(), "PERMISSION_REQUIRED");
    assert_eq!(contents(&database), before);

    let mut mcp = Mcp::asking(&project, &[]);
    mcp.fails("mutate_database", call.clone(), "PERMISSION_REQUIRED");
    assert_has(&mcp.questions[0], &["This changes 2 rows in the ", &database.name, CLOSE_TWO]);
    assert_eq!(contents(&database), before);

    mcp.answer = true;
    let done = mcp.ok("mutate_database", call);
    assert_eq!((&done["committed"], &done["rows_affected"]), (&json!(true), &json!(2)));
    assert_eq!(database.run(CLOSED), "2");
    mcp.ok(
        "mutate_database",
        json!({"sql": "insert into customers (id, name) values (4, 'Di; ''x''');"}),
    );
    assert_eq!(database.run("SELECT name FROM customers WHERE id = 4"), "Di; 'x'");
    mcp.ok("mutate_database", json!({"sql": "DELETE FROM orders WHERE id > 52"}));
    assert_has(&mcp.questions[3], &["100 rows"]);
    let none = mcp.ok("mutate_database", json!({"sql": "DELETE FROM orders WHERE id > 52"}));
    assert_eq!((&none["committed"], mcp.questions.len()), (&json!(false), 4));
}

fn what_breaks_a_rule_is_refused_unasked(engine: Engine) {
    let (project, database) = writable_shop(engine);
    let mut mcp = agreeing(&project);
    for (sql, reason) in [
        ("DELETE FROM orders WHERE id > 51", "would change 101 rows, and the most is 100"),
        ("UPDATE customers SET name = 'x'", "needs a WHERE"),
        ("DELETE FROM customers", "needs a WHERE"),
        ("DELETE FROM orders WHERE id = 1; DELETE FROM orders WHERE id = 2", "one statement"),
        ("DELETE FROM orders WHERE id = 1; COMMIT", "one statement"),
        ("DROP TABLE orders", "only one INSERT, UPDATE or DELETE"),
        ("TRUNCATE TABLE orders", "only one INSERT, UPDATE or DELETE"),
        ("SELECT 1", "only one INSERT, UPDATE or DELETE"),
        (
            "WITH a AS (DELETE FROM orders RETURNING id) DELETE FROM customers WHERE id = 3",
            "a write inside",
        ),
        ("REPLACE INTO customers (id, name) VALUES (2, 'x')", ""),
        ("UPDATE customers SET password = '[REDACTED-CREDENTIAL]' WHERE id = 1", "placeholder"),
    ] {
        assert_has(&refuse(&mut mcp, &database, sql), &[reason]);
    }
    let (before, clash) =
        (contents(&database), "INSERT INTO customers (id, name) VALUES (9, 'x'), (1, 'y')");
    mcp.fails("mutate_database", json!({"sql": clash}), "SERVICE_ERROR");
    assert_eq!(contents(&database), before);
}

fn rows_that_a_foreign_key_takes_along_count(engine: Engine) {
    let (project, database) = writable_shop(engine);
    let mut mcp = agreeing(&project);
    let reason = refuse(&mut mcp, &database, "DELETE FROM customers WHERE id = 2");
    assert_has(&reason, &["151 rows (150 through foreign keys or triggers)"]);
    mcp.ok("mutate_database", json!({"sql": "DELETE FROM customers WHERE id = 1"}));
    assert_has(&mcp.questions[0], &["3 rows (2 through foreign keys or triggers)"]);
    assert_eq!(database.run("SELECT count(*) FROM orders"), "150");
}

fn a_run_commits_only_with_yes(engine: Engine) {
    let (mut project, database) = writable_shop(engine);
    let model = calling(vec![("mutate_database", json!({"sql": CLOSE_TWO}))]);
    model.configure(&mut project);
    let report =
        project.run(&["run", "Close them", "--fail-on-denied", "--output", "json"]).json(5);
    assert_eq!((&report["interactions_denied"], database.run(CLOSED)), (&json!(1), "0".into()));
    project.run(&["run", "Close them", "--yes", "--output", "json"]).json(0);
    assert_eq!(results(&model), ["Committed a change to 2 rows."]);
    assert_eq!(database.run(CLOSED), "2");
}

#[test]
fn mariadb_refuses_what_cannot_roll_back() {
    let (project, database) = writable_shop(Engine::Mariadb);
    database.run(
        "CREATE TABLE visits (id int) ENGINE = MyISAM; CREATE TABLE hits (id int) ENGINE = Aria;
         INSERT INTO visits VALUES (1); CREATE VIEW seen AS SELECT id FROM visits;
         CREATE TRIGGER noted AFTER DELETE ON orders FOR EACH ROW INSERT INTO visits VALUES (OLD.id);",
    );
    let mut mcp = agreeing(&project);
    for (sql, reason) in [
        ("DELETE FROM `visits` WHERE id = 1", "uses MyISAM, which cannot roll back"),
        ("UPDATE IGNORE visits SET id = 5 WHERE id = 1", "uses MyISAM"),
        ("UPDATE LOW_PRIORITY visits SET id = 5 WHERE id = 1", "uses MyISAM"),
        ("INSERT INTO hits VALUES (1)", "uses Aria"),
        ("UPDATE orders o JOIN visits v ON v.id = o.id SET v.id = 5 WHERE o.id = 1", "uses MyISAM"),
        ("UPDATE seen SET id = 5 WHERE id = 1", "is a view"),
        ("DELETE FROM orders WHERE id = 1", "runs a trigger"),
        (&format!("DELETE FROM {}.visits WHERE id = 1", database.name), "without their database"),
    ] {
        assert_has(&refuse(&mut mcp, &database, sql), &[reason]);
        assert_eq!(database.run("SELECT * FROM visits; SELECT * FROM hits"), "1", "{sql}");
    }
    mcp.ok("mutate_database", json!({"sql": CLOSE_TWO}));

    // A trigger may write to any database of the server.
    let (project, other) = writable_shop(Engine::Mariadb);
    other.run(&format!(
        "CREATE TRIGGER noted AFTER UPDATE ON orders FOR EACH ROW DELETE FROM {}.visits",
        database.name
    ));
    assert_has(&refuse(&mut agreeing(&project), &other, CLOSE_TWO), &["runs a trigger"]);
    assert_eq!(database.run("SELECT * FROM visits"), "1");
}

#[test]
fn sqlite_refuses_a_table_that_replaces_rows_uncounted() {
    let (project, database) = writable_shop(Engine::Sqlite);
    database.run(
        "CREATE TABLE codes (code UNIQUE ON CONFLICT REPLACE); INSERT INTO codes VALUES (1), (2);",
    );
    let reason =
        refuse(&mut agreeing(&project), &database, "UPDATE codes SET code = 2 WHERE code = 1");
    assert_has(&reason, &["cannot be counted"]);
    assert_eq!(database.run("SELECT count(*) FROM codes"), "2");
}

#[test]
fn postgres_refuses_a_trigger_that_truncates_and_takes_a_with() {
    let (project, database) = writable_shop(Engine::Postgres);
    database.run(
        "CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN TRUNCATE orders; RETURN NEW; END';
         CREATE TRIGGER tidy AFTER INSERT ON customers EXECUTE FUNCTION tidy();",
    );
    let mut mcp = agreeing(&project);
    assert_has(&refuse(&mut mcp, &database, "INSERT INTO customers VALUES (9, 'x')"), &["emptied"]);
    let sql = "WITH one AS (SELECT 1 AS id) UPDATE orders SET status = 'closed' WHERE id IN (SELECT id FROM one)";
    mcp.ok("mutate_database", json!({"sql": sql}));
    assert_eq!(database.run(CLOSED), "1");
}

#[test]
fn mariadb_refuses_a_cascade_that_the_account_cannot_count() {
    let (mut project, database) = writable_shop(Engine::Mariadb);
    let name = &database.name;
    database.run(&format!("CREATE USER {name}; GRANT ALL ON {name}.* TO {name};"));
    let (_, place) = database.url.split_once('@').unwrap();
    project.set_env("SECONDLOOK_DATABASE_URL", &format!("mariadb://{name}@{place}"));
    let mut mcp = agreeing(&project);
    assert_has(&refuse(&mut mcp, &database, "DELETE FROM customers WHERE id = 2"), &["PROCESS"]);
    mcp.ok("mutate_database", json!({"sql": "UPDATE customers SET name = 'B' WHERE id = 2"}));
}

#[test]
fn postgres_refuses_a_table_that_is_kept_elsewhere() {
    let (project, database) = writable_shop(Engine::Postgres);
    database.run(
        "CREATE FOREIGN DATA WRAPPER none; CREATE SERVER far FOREIGN DATA WRAPPER none;
         CREATE FOREIGN TABLE visits (id int) SERVER far;",
    );
    let reason = refuse(&mut agreeing(&project), &database, "DELETE FROM visits WHERE id = 1");
    assert_has(&reason, &["may not roll back"]);
}

#[test]
fn it_is_offered_only_when_switched_on_for_a_local_environment() {
    let is_offered = |project: &Project, flags: &[&str]| {
        Mcp::start(project, flags).tools().iter().any(|tool| tool["name"] == "mutate_database")
    };
    let (mut project, database) = shop(Engine::Sqlite);
    assert!(!is_offered(&project, &[]));
    project.write(".secondlook/config.toml", "[database]\nmutations = true\n");
    assert!(!is_offered(&project, &[]), "an untrusted repository switched it on");
    project.user_settings("[database]\nmutations = true\n");
    assert!(is_offered(&project, &[]));
    assert!(!is_offered(&project, &["--tool-profile", "read-only"]));

    let mut running = agreeing(&project);
    project.write(".env", "\u{feff}APP_ENV=\"Production\" # live\r\n");
    assert!(!is_offered(&project, &[]));
    assert_has(&refuse(&mut running, &database, CLOSE_TWO), &["no longer a local one"]);
    project.write(".env", "APP_ENV=local\n");
    project.set_env("SECONDLOOK_ENVIRONMENT", "staging");
    assert!(!is_offered(&project, &[]));

    // Listing the tools connects to nothing.
    project.set_env("SECONDLOOK_ENVIRONMENT", "");
    project.set_env("SECONDLOOK_DATABASE_URL", "postgres://app@db.invalid/shop");
    assert!(!is_offered(&project, &[]));
    project.set_env("SECONDLOOK_ENVIRONMENT", "local");
    assert!(is_offered(&project, &[]));
}
