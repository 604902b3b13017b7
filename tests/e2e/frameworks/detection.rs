//! Which application is found, and what is made of a survey, with no framework installed.

use serde_json::json;
use support::frameworks::{word, words};
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::*;

use super::outline;

const TOOLS: [&str; 5] = ["app_info", "list_routes", "describe_route", "run_console", "read_log"];

fn offered(project: &Project, flags: &[&str]) -> Vec<&'static str> {
    let tools = Mcp::start(project, flags).tools();
    TOOLS.into_iter().filter(|name| tools.iter().any(|tool| tool["name"] == *name)).collect()
}

#[test]
fn tools_are_offered_only_where_they_can_work() {
    for framework in ["CakePHP", "Django", "Laravel", "Rails"] {
        assert_eq!(offered(&outline(framework), &[]), TOOLS, "{framework}");
    }
    assert_eq!(offered(&outline("Rails"), &["--shell=off"]), ["read_log"]);
    let other =
        Project::with(&[("manage.py", "import flask"), ("examples/a/manage.py", "import django")]);
    assert_eq!(offered(&other, &[]), [""; 0]);
    other.user_settings("[app]\nlog = 'out.log'\n");
    assert_eq!(offered(&other, &[]), ["read_log"]);
}

#[test]
fn of_several_folders_a_usual_one_is_taken_unless_the_settings_name_another() {
    let manage = "\u{feff}import Django\r\n";
    let project = Project::with(&[
        ("admin/manage.py", manage),
        ("Backend/manage.py", manage),
        ("x/y/z/manage.py", manage),
    ]);
    for (setting, folder) in [("", "/Backend"), ("folder = './x/y/z/'", "/x/y/z")] {
        project.user_settings(&format!("[app]\ninterpreter = ['sh', '-c', 'pwd']\n{setting}\n"));
        let result = Mcp::start(&project, &[]).ok("run_console", words("check"));
        assert!(word(&result["stdout"]).ends_with(folder), "{result}");
    }
}

#[test]
fn paths_are_matched_by_the_patterns_that_ruby_and_php_give() {
    let route = |uri: &str, pattern: &str, file: &str| json!({"methods": ["GET"], "uri": uri, "action": "a", "pattern": pattern, "file": file, "line": 3});
    let mut routes = vec![
        route("/orders/:id", r"^\/orders\/((?-mix:\d+))(?:\.([^/.?]+))?$", "app/orders.rb"),
        route("/pages/*", "^/pages(?:/(?P<_args_>.*))?[/]*$", "vendor/pages.php"),
        route("/ahead", "^/(?!x).*", "/elsewhere.rb"),
    ];
    routes.extend((0..300).map(|number| route(&format!("/more/{number}"), "^$", "")));
    let project = outline("Rails");
    project.write(
        "survey.txt",
        format!("noise\r\nsecondlook-survey:{}\r\nnoise", json!({"routes": routes})),
    );
    project.user_settings("[app]\ninterpreter = ['sh', '-c', 'cat survey.txt']\n");
    let mut mcp = Mcp::start(&project, &[]);
    for (path, expected) in [
        ("/orders/7.json", json!(["/orders/:id", "app/orders.rb", 3])),
        ("pages/caf%C3%A9/menu#top", json!(["/pages/*", null, null])),
        ("ahead/", json!(["/ahead", null, null])),
    ] {
        let found = mcp.ok("describe_route", json!({"route": path}))["routes"][0].take();
        assert_eq!(json!([found["uri"], found["file"], found["line"]]), expected);
    }
    mcp.fails("describe_route", json!({"route": "/orders/new"}), "NOT_FOUND");
    let listing = mcp.ok("list_routes", json!({}));
    assert_eq!(json!([listing["total"], listing["truncated"]]), json!([303, true]));
    assert_eq!(listing["routes"].as_array().unwrap().len(), 200);

    project.write("survey.txt", "secondlook-survey:{\"routes\": 7}");
    let error = mcp.fails("list_routes", json!({}), "COMMAND_FAILED");
    assert_has(word(&error["message"]), &["cannot be read", "expected a sequence"]);
}
