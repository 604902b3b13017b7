//! `read_recorded_exception`.

use serde_json::{Value, json};
use support::database::{Database, Engine, on_each_engine};
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::*;

on_each_engine!(telescope_is_read, speculum_is_read);

fn uuid(number: usize) -> String {
    format!("9b1deb4d-3b7d-4bad-9bdd-{number:012}")
}

/// Each with its batch, type and whether it is on the index.
fn entries() -> [(usize, &'static str, bool, Value); 4] {
    let exception = json!({
        "class": "App\\Unpaid", "file": "/var/www/app/Cart.php", "line": 12, "occurrences": 2,
        "message": "Refused at https://pay.example/?token=leak1",
        "context": {"order": 7, "api_key": "leak2"},
        "line_preview": {"11": "{", "12": "    throw new Unpaid();"},
        "trace": [{"file": "/var/www/vendor/Router.php", "line": 80}, []],
    });
    let request = json!({
        "uri": "/pay", "method": "POST", "controller_action": "CartController@pay",
        "headers": {"accept": "text/html", "cookie": "shop_session=leak3", "x-xsrf-token": "leak4"},
        "payload": {"order": 7, "_token": "leak5", "password_confirmation": "leak6"},
        "session": {"cart": "leak7"},
    });
    let failure = json!({"message": "Out of paper", "line": 3, "trace": [{"file": "/var/www/app/Print.php", "line": 3}]});
    let job = json!({"status": "failed", "name": "PrintLabel", "data": {"a": "leak8"}, "exception": failure});
    [
        (10, "exception", false, exception.clone()),
        (11, "exception", true, exception),
        (11, "request", true, request),
        (12, "job", true, job),
    ]
}

fn telescope_is_read(engine: Engine) {
    is_read(engine, "telescope_entries", "created_at", "text");
}

fn speculum_is_read(engine: Engine) {
    is_read(engine, "speculum_entries", "created", ["text", "jsonb", "json"][engine as usize]);
}

fn is_read(engine: Engine, table: &str, created: &str, content: &str) {
    let mut project = Project::with(&[]);
    let database = Database::of(&mut project, engine, "CREATE TABLE orders (id int)");
    let mut mcp = Mcp::start(&project, &[]);
    mcp.fails("read_recorded_exception", json!({}), "NOT_FOUND");
    let id = if engine == Engine::Postgres { "uuid" } else { "char(36)" };
    let mut script = format!(
        "CREATE TABLE {table} (sequence bigint, uuid {id}, batch_id {id}, should_display_on_index boolean,
           type varchar(20), content {content}, {created} timestamp);"
    );
    for (number, (batch, kind, is_shown, content)) in entries().into_iter().enumerate() {
        let content =
            content.to_string().replace('\\', if engine == Engine::Mariadb { r"\\" } else { r"\" });
        let (own, batch) = (uuid(number), uuid(batch));
        script += &format!(
            "INSERT INTO {table} VALUES ({number}, '{own}', '{batch}', {is_shown}, '{kind}', '{content}', '2024-02-29 12:00:00');"
        );
    }
    database.run(&script);

    let listed = mcp.ok("read_recorded_exception", json!({}));
    assert_eq!(
        listed["exceptions"],
        json!([{"id": uuid(1), "recorded": "2024-02-29 12:00:00", "occurrences": 2, "class": "App\\Unpaid",
            "message": "Refused at https://pay.example/?token=[REDACTED-CREDENTIAL]",
            "file": "/var/www/app/Cart.php", "line": 12}])
    );
    let one = mcp.ok("read_recorded_exception", json!({"id": uuid(1).to_uppercase()}));
    let frames = one["exceptions"][0]["frames"].as_array().unwrap();
    assert_eq!((frames.len(), &frames[0]["code"]), (2, &json!("throw new Unpaid();")));
    assert_eq!([&frames[0]["in_app"], &frames[1]["in_app"]], [true, false]);
    assert_eq!(one["facts"]["action"], "CartController@pay");
    assert_eq!(one["request"]["body"]["order"], 7);
    assert_eq!(mcp.ok("read_recorded_exception", json!({"id": uuid(2)})), one);
    let job = mcp.ok("read_recorded_exception", json!({"id": uuid(3)}));
    assert_eq!(
        [&job["facts"]["job"], &job["exceptions"][0]["message"]],
        ["PrintLabel", "Out of paper"]
    );
    assert_lacks(&format!("{one}{job}"), &["leak"]);
    mcp.fails("read_recorded_exception", json!({"id": uuid(99)}), "NOT_FOUND");
    mcp.fails("read_recorded_exception", json!({"id": "x' OR '1' = '1"}), "INVALID_ARGUMENT");
}
