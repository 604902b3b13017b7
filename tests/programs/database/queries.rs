//! `query_database`.

use serde_json::{Value, json};
use support::database::{Engine, on_each_engine};
use support::mcp::Mcp;
use support::scripts::*;

use super::{contents, shop};

on_each_engine!(
    rows_are_given_up_to_a_hundred,
    values_are_faithful,
    whatever_writes_is_refused,
    a_slow_query_is_ended,
);

fn rows(mcp: &mut Mcp, sql: &str) -> Value {
    mcp.ok("query_database", json!({"sql": sql}))["rows"].take()
}

fn rows_are_given_up_to_a_hundred(engine: Engine) {
    let (project, _database) = shop(engine);
    let mut mcp = Mcp::start(&project, &["--tool-profile", "read-only"]);
    for (limit, count, is_cut) in [(100, 100, false), (101, 100, true), (0, 0, false)] {
        let sql = format!("SELECT id FROM orders ORDER BY id LIMIT {limit}");
        let result = mcp.ok("query_database", json!({"sql": sql}));
        assert_eq!((&result["row_count"], &result["truncated"]), (&json!(count), &json!(is_cut)));
        assert_eq!(result["columns"][0]["name"], "id");
    }
    let joined = "\u{feff}-- into; it\r\nselect c.id, o.id, 'a; DROP TABLE orders' AS note, password\r\n\
                  FROM customers c JOIN orders o ON o.customer_id = c.id WHERE o.id = 2;\r\n";
    assert_eq!(
        rows(&mut mcp, joined),
        json!([{"id": 1, "id_2": 2, "note": "a; DROP TABLE orders", "password": "[REDACTED-CREDENTIAL]"}])
    );
    let counted = "WITH few AS (SELECT id FROM orders WHERE id < 4) SELECT count(*) AS n FROM few";
    assert_eq!(rows(&mut mcp, counted), json!([{"n": 3}]));
    assert_ne!(rows(&mut mcp, "EXPLAIN SELECT * FROM orders WHERE customer_id = 1"), json!([]));
    let error = mcp.fails(
        "query_database",
        json!({"sql": "SELECT nickname FROM customers"}),
        "SERVICE_ERROR",
    );
    assert_has(error["message"].as_str().unwrap(), &["nickname"]);
}

fn values_are_faithful(engine: Engine) {
    let (project, database) = shop(engine);
    let mut cases = vec![
        ("integer", "-7", json!(-7)),
        ("integer", "NULL", json!(null)),
        ("bigint", "9007199254740991", json!(9_007_199_254_740_991_u64)),
        ("bigint", "9007199254740993", json!("9007199254740993")),
        ("double precision", "0.1", json!(0.1)),
        ("text", "'Zoë 🛒 ''x'''", json!("Zoë 🛒 'x'")),
        ("text", "''", json!("")),
        ("text", "'007'", json!("007")),
        ("date", "'2024-02-29'", json!("2024-02-29")),
    ];
    let bytes = json!({"hex": "00ff"});
    cases.extend(match engine {
        Engine::Sqlite => vec![
            ("blob", "x'00ff'", bytes),
            ("boolean", "2", json!(2)),
            ("integer", "'soon'", json!("soon")),
            ("real", "9e999", json!("inf")),
        ],
        Engine::Postgres => vec![
            ("bytea", r"'\x00ff'", bytes),
            ("boolean", "true", json!(true)),
            ("numeric(30,2)", "12345678901234567890.10", json!("12345678901234567890.10")),
            ("real", "'NaN'", json!("NaN")),
            ("timestamptz", "'2024-02-29 13:00:00.5+01'", json!("2024-02-29 12:00:00.5+00")),
            ("interval", "'1 day'", json!("1 day")),
            (
                "uuid",
                "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'",
                json!("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
            ),
            ("jsonb", r#"'{"a": [1, null]}'"#, json!({"a": [1, null]})),
            ("json", "'[123456789012345678901]'", json!("[123456789012345678901]")),
            ("jsonb", "'[12345678901234.567891]'", json!("[12345678901234.567891]")),
            ("integer[]", "'{{1,NULL},{3,4}}'", json!([[1, null], [3, 4]])),
            ("text[]", r#"ARRAY['a, b', 'NULL', 'c"\', '']"#, json!(["a, b", "NULL", "c\"\\", ""])),
            ("mood[]", "'{glad}'", json!(["glad"])),
            ("age", "3", json!(3)),
        ],
        Engine::Mariadb => vec![
            ("varbinary(4)", "x'00ff'", bytes),
            ("boolean", "true", json!(1)),
            ("decimal(30,2)", "12345678901234567890.10", json!("12345678901234567890.10")),
            ("bigint unsigned", "18446744073709551615", json!("18446744073709551615")),
            ("datetime(1)", "'2024-02-29 12:00:00.5'", json!("2024-02-29 12:00:00.5")),
            ("time", "'-100:00:00'", json!("-100:00:00")),
            ("date", "'0000-00-00'", json!("0000-00-00")),
            ("enum('glad')", "'glad'", json!("glad")),
            ("varchar(4) COLLATE utf8mb4_bin", "'é'", json!("é")),
            ("json", "'[1]'", json!("[1]")),
        ],
    });
    if engine == Engine::Postgres {
        database.run("CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN age AS integer;");
    }
    let columns: Vec<_> =
        cases.iter().enumerate().map(|(at, it)| format!("c{at} {}", it.0)).collect();
    let values: Vec<_> = cases.iter().map(|it| it.1).collect();
    database.run(&format!(
        "CREATE TABLE kinds ({}); INSERT INTO kinds VALUES ({});",
        columns.join(", "),
        values.join(", ")
    ));
    let row = &rows(&mut Mcp::start(&project, &[]), "SELECT * FROM kinds")[0];
    for (at, (kind, _, expected)) in cases.iter().enumerate() {
        assert_eq!(&row[format!("c{at}")], expected, "{kind}");
    }
}

fn whatever_writes_is_refused(engine: Engine) {
    let (project, database) = shop(engine);
    let (before, mut mcp) = (contents(&database), Mcp::start(&project, &[]));
    let file = project.home.join("copy").display().to_string();
    let mut statements = vec![
        "DELETE FROM orders WHERE id = 1".to_owned(),
        "/* SELECT */ update customers set name = 'x'".to_owned(),
        "DROP TABLE orders".to_owned(),
        "SELECT 1; DELETE FROM orders".to_owned(),
        "SELECT 1; COMMIT; DELETE FROM orders".to_owned(),
        "SELECT 1; SELECT 2".to_owned(),
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone".to_owned(),
        "WITH few AS (SELECT 1) DELETE FROM orders".to_owned(),
        "WITH few AS (SELECT 1) UPDATE orders SET status = 'x'".to_owned(),
        "SELECT * INTO copied FROM orders".to_owned(),
        "EXPLAIN ANALYZE DELETE FROM orders".to_owned(),
        "SELECT * FROM orders FOR UPDATE".to_owned(),
    ];
    statements.extend(match engine {
        Engine::Sqlite => vec![
            format!("ATTACH '{file}' AS other"),
            format!("VACUUM INTO '{file}'"),
            "PRAGMA user_version = 1".to_owned(),
        ],
        Engine::Postgres => vec![
            format!("COPY orders TO '{file}'"),
            format!("SELECT lo_export(1, '{file}')"),
            "SELECT set_config('transaction_read_only', 'off', true)".to_owned(),
            "SELECT ('PG_VERSION'::text).PG_READ_FILE".to_owned(),
            r"SELECT 'a\'; COMMIT; DELETE FROM orders; --'".to_owned(),
        ],
        Engine::Mariadb => vec![
            format!("SELECT * FROM orders INTO OUTFILE '{file}'"),
            format!("SELECT * FROM orders /*M! INTO OUTFILE '{file}' */"),
            "SELECT 1 --1; COMMIT; DELETE FROM orders".to_owned(),
            format!("SELECT load_file('{file}')"),
        ],
    });
    for sql in statements {
        let error = &mcp.call("query_database", json!({"sql": sql}))["result"]["structuredContent"]
            ["error"];
        assert!(
            error["code"] == "BLOCKED" || error["code"] == "INVALID_ARGUMENT",
            "{sql}: {error}"
        );
        assert_eq!(contents(&database), before, "{sql}");
        assert!(!project.home.join("copy").exists(), "{sql}");
    }
}

/// No parser can tell what a function does, so this is the transaction's part.
fn a_function_that_writes_is_stopped(engine: Engine, definition: &str) {
    let (project, database) = shop(engine);
    database.run(definition);
    let (before, call) = (contents(&database), json!({"sql": "SELECT tidy()"}));
    let error = Mcp::start(&project, &[]).fails("query_database", call, "SERVICE_ERROR");
    assert_has(
        &error["message"].to_string().to_lowercase().replace('-', " "),
        &["read only transaction"],
    );
    assert_eq!(contents(&database), before);
}

#[test]
fn postgres_stops_a_function_that_writes() {
    let definition =
        "CREATE FUNCTION tidy() RETURNS int LANGUAGE sql AS 'DELETE FROM orders; SELECT 1'";
    a_function_that_writes_is_stopped(Engine::Postgres, definition);
}

#[test]
fn mariadb_stops_a_function_that_writes() {
    let definition = "DELIMITER //\nCREATE FUNCTION tidy() RETURNS int BEGIN DELETE FROM orders; RETURN 1; END //";
    a_function_that_writes_is_stopped(Engine::Mariadb, definition);
}

fn a_slow_query_is_ended(engine: Engine) {
    let (project, _database) = shop(engine);
    project.user_settings("[limits]\nquery_seconds = 1\n");
    let sql = match engine {
        Engine::Sqlite => {
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
        }
        Engine::Postgres => "SELECT pg_sleep(600)",
        Engine::Mariadb => "SELECT sleep(600)",
    };
    let error =
        Mcp::start(&project, &[]).fails("query_database", json!({"sql": sql}), "SERVICE_ERROR");
    assert_has(error["message"].as_str().unwrap(), &["took over 1 s", "`limits.query_seconds`"]);
}

#[test]
fn a_long_value_is_cut_and_a_long_statement_refused() {
    let (project, _database) = shop(Engine::Sqlite);
    let mut mcp = Mcp::start(&project, &[]);
    let result = mcp.ok("query_database", json!({"sql": "SELECT hex(zeroblob(50000)) AS long"}));
    assert_eq!(result["warnings"], json!(["Values are cut at 10000 characters."]));
    assert!(result["rows"][0]["long"].as_str().unwrap().len() < 10_010);
    let chain = |length| json!({"sql": format!("SELECT 1{}", "+1".repeat(length))});
    mcp.fails("query_database", chain(9_990), "SERVICE_ERROR");
    mcp.fails("query_database", chain(500_000), "INVALID_ARGUMENT");
}
