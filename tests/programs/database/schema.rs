//! `describe_schema`.

use serde_json::json;
use support::database::{Engine, on_each_engine};
use support::mcp::Mcp;
use support::scripts::*;

use super::shop;

on_each_engine!(columns_indexes_and_keys_are_described, the_schema_is_the_live_one);

fn columns_indexes_and_keys_are_described(engine: Engine) {
    let (project, _database) = shop(engine);
    let all = Mcp::start(&project, &[]).ok("describe_schema", json!({}));
    let [customers, names, orders] = &all["tables"].as_array().unwrap()[..] else {
        panic!("{all}")
    };
    let kind = if engine == Engine::Postgres { "character varying(40)" } else { "varchar(40)" };
    assert_eq!(
        customers["columns"][1],
        json!({"name": "name", "type": kind, "nullable": false, "default": null})
    );
    assert_eq!(customers["columns"][2]["nullable"], true);
    assert_eq!(customers["columns"][2]["default"], json!(null));
    assert_has(customers["columns"][4]["default"].as_str().unwrap(), &["0"]);
    assert_eq!(customers["primary_key"], json!(["id"]));
    assert_eq!(
        customers["indexes"],
        json!([{"name": "customers_email", "columns": ["email"], "unique": true, "condition": null}])
    );
    assert_eq!([&names["is_view"], &orders["is_view"]], [true, false]);
    assert_eq!(orders["indexes"][0]["columns"], json!(["customer_id", "status"]));
    assert_eq!(orders["indexes"][0]["unique"], false);
    assert_eq!(
        orders["foreign_keys"],
        json!([{"columns": ["customer_id"], "table": "customers", "references": ["id"], "on_delete": "cascade"}])
    );
    assert_lacks(&all.to_string(), &["Ada"]);
}

fn the_schema_is_the_live_one(engine: Engine) {
    let (project, database) = shop(engine);
    let mut mcp = Mcp::start(&project, &[]);
    let missing = mcp.fails("describe_schema", json!({"table": "order"}), "NOT_FOUND");
    assert_has(missing["message"].as_str().unwrap(), &["no table `order`; did you mean `orders`?"]);
    let name = if engine == Engine::Mariadb { "`Bob's Lines`" } else { "\"Bob's Lines\"" };
    database.run(&format!(
        "CREATE TABLE pairs (a integer, b integer, PRIMARY KEY (b, a));
         CREATE TABLE {name} (x integer, y integer, FOREIGN KEY (y, x) REFERENCES pairs (b, a));"
    ));
    let pairs = mcp.ok("describe_schema", json!({"table": " PAIRS"}));
    assert_eq!(pairs["tables"][0]["primary_key"], json!(["b", "a"]));
    let key =
        &mcp.ok("describe_schema", json!({"table": "Bob's Lines"}))["tables"][0]["foreign_keys"][0];
    assert_eq!([&key["columns"], &key["references"]], [&json!(["y", "x"]), &json!(["b", "a"])]);
}

#[test]
fn postgres_shows_other_schemas_and_partial_indexes() {
    let (project, database) = shop(Engine::Postgres);
    database.run(
        "CREATE SCHEMA audit; CREATE TABLE audit.orders (who text);
         CREATE UNIQUE INDEX once ON audit.orders (lower(who)) WHERE who <> '';",
    );
    let table = &Mcp::start(&project, &[]).ok("describe_schema", json!({"table": "audit.orders"}))
        ["tables"][0];
    assert_eq!(
        table["indexes"],
        json!([{"name": "once", "columns": ["lower(who)"], "unique": true, "condition": "who <> ''::text"}])
    );
}

#[test]
fn a_broken_view_in_sqlite_hides_no_table() {
    let (project, database) = shop(Engine::Sqlite);
    database
        .run("CREATE TABLE gone (a); CREATE VIEW broken AS SELECT a FROM gone; DROP TABLE gone;");
    let all = Mcp::start(&project, &[]).ok("describe_schema", json!({}));
    assert_eq!(all["tables"].as_array().unwrap().len(), 3);
}
