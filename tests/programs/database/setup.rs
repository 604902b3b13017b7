//! Which database is used, and what is said when it cannot be.

use serde_json::json;
use support::database::{Engine, PASSWORD, on_each_engine};
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::*;

use super::shop;

on_each_engine!(doctor_names_the_database_and_not_its_password);

fn doctor_names_the_database_and_not_its_password(engine: Engine) {
    let (mut project, database) = shop(engine);
    let shown = project.run(&["doctor"]).stdout;
    assert_has(&shown, &[&database.name, "with 3 tables"]);
    assert_lacks(&shown, &["s3cr3t"]);
    project.set_env(
        "SECONDLOOK_DATABASE_URL",
        &database.url.replace("s3cr3t", "wr0ng").replace("shop ", "no "),
    );
    let run = project.run(&["doctor"]);
    let cause = ["there is no such file", "password authentication failed", "Access denied"];
    assert_has(&run.stdout, &["cannot reach the", cause[engine as usize]]);
    assert_lacks(&run.stdout, &["wr0ng", PASSWORD]);
    assert_eq!(run.code, 2);
    assert!(!project.home.join("no data.sqlite3").exists());
}

#[test]
fn only_the_users_own_setting_names_a_database() {
    let has_tools = |project: &Project, flags: &[&str]| {
        Mcp::start(project, flags).tools().iter().any(|tool| tool["name"] == "query_database")
    };
    let (_owner, database) = shop(Engine::Sqlite);
    let mut project = Project::with(&[]);
    project.set_env("DATABASE_URL", &database.url);
    assert!(!has_tools(&project, &[]));
    std::fs::copy(&database.name, project.root.join("shop.db")).unwrap();
    project.write(".secondlook/config.toml", "[database]\nurl = 'sqlite:shop.db'\n");
    assert!(!has_tools(&project, &[]));
    let mut mcp = Mcp::start(&project, &["--trust-repo"]);
    let found = mcp.ok("query_database", json!({"sql": "SELECT count(*) AS n FROM customers"}));
    assert_eq!(found["rows"], json!([{"n": 3}]));
}

#[test]
fn a_bad_address_is_named_without_being_repeated() {
    let mut project = Project::with(&[]);
    for (url, cause) in [
        ("oracle://app:hunter2@localhost/shop", "it must be postgres://"),
        ("postgres://app:hunter2@localhost:port/shop", "invalid port"),
        ("mysql://app:hunter2@localhost", "it names no database"),
        ("sqlite:README.md", "not a database"),
    ] {
        project.set_env("SECONDLOOK_DATABASE_URL", url);
        let error = Mcp::start(&project, &[]).fails("describe_schema", json!({}), "SERVICE_ERROR");
        assert_has(error["message"].as_str().unwrap(), &[cause]);
        assert_lacks(&error.to_string(), &["hunter2"]);
    }
    assert_eq!(project.read("README.md"), "# Sample\n");
}
