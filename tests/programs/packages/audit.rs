//! `secondlook upgrade --audit`.

use serde_json::json;
use support::project::Project;
use support::scripts::*;

use super::{Registry, fields, for_managers, install, name, project, upgrade};

fn majors_and_blockers_are_listed_and_silence_is_an_error(manager: &str) {
    let registry = Registry::start();
    let project = project(&registry, manager, &["greeter", "addon"]);
    let mut mcp = install(&project);
    project.commit("Install");

    let report = upgrade(&project, &["--audit"]).json(0);
    let outdated = report["outdated"].as_array().unwrap();
    assert_eq!((outdated.len(), &report["checked"]), (1, &json!(2)), "{report}");
    assert_eq!(
        fields(&outdated[0], &["name", "manager", "current", "latest", "major"]),
        json!([name(manager, "greeter"), manager, "1.0.0", "2.0.0", true])
    );
    // Cargo can hold two versions of a crate.
    let blockers = outdated[0]["blockers"].as_array().unwrap();
    assert_eq!(blockers.len(), usize::from(manager != "cargo"), "{blockers:?}");
    for blocker in blockers {
        assert_has(blocker.as_str().unwrap(), &["addon 1.0.0 requires"]);
    }
    assert_eq!(project.git(&["status", "--porcelain"]), "");

    registry.go_down();
    if manager == "npm" {
        for action in ["outdated", "audit"] {
            mcp.fails(super::TOOL, json!({"action": action}), "COMMAND_FAILED");
        }
    }
    let run = project.run(&["upgrade", "--audit", &name(manager, "greeter")]);
    assert_eq!((run.code, run.stdout.as_str()), (2, "The audit is incomplete.\n"), "{run:?}");
    assert_has(&run.stderr, &["could not learn the latest versions"]);
}

for_managers!(majors_and_blockers_are_listed_and_silence_is_an_error:
    npm_audit pnpm_audit composer_audit cargo_audit uv_audit pip_audit);

#[test]
fn npm_is_audited_in_every_folder_with_nothing_installed() {
    let registry = Registry::start();
    let project = Project::with(&[
        (
            "web/package.json",
            "\u{feff}{\"devDependencies\": {\"greeter\": \"1.x\", \"own\": \"file:..\"}}\r\n",
        ),
        ("old/package.json", "{\"packageManager\": \"yarn@4.0.0\"}"),
        ("tests/fixtures/package.json", "broken"),
    ]);
    registry.configure(&project);
    let run = project.run(&["upgrade", "--audit"]);
    assert_eq!(
        run.stdout,
        "web/package.json (npm)\n  greeter 1.x -> 2.0.0 (major)\n\
         old/package.json is managed by yarn, which is not supported.\n\
         Checked 1 direct package: 1 outdated, 1 by a major version.\n"
    );
    assert_has(&upgrade(&project, &["--audit", "own"]).error(), &["no manifest takes own"]);
    assert_has(&upgrade(&project, &["--audit", "--shell=off"]).error(), &["turned off"]);
    assert_has(&upgrade(&Project::with(&[]), &["--audit"]).error(), &["has no manifest"]);
}

#[test]
fn cargo_leaves_no_lock_file_where_there_was_none() {
    let registry = Registry::start();
    let project = project(&registry, "cargo", &["greeter"]);
    let report = upgrade(&project, &["--audit"]).json(0);
    assert_eq!(fields(&report["outdated"][0], &["current", "latest"]), json!(["1.0.0", "2.0.0"]));
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn npm_is_not_asked_about_a_workspaces_own_packages() {
    let registry = Registry::start();
    let project = Project::with(&[
        ("package.json", r#"{"workspaces": ["own"], "dependencies": {"greeter": "^1.0.0"}}"#),
        ("own/package.json", r#"{"name": "greeter", "version": "1.0.0"}"#),
    ]);
    registry.configure(&project);
    assert_eq!(upgrade(&project, &["--audit"]).json(0)["checked"], 0);
    assert!(registry.take_requests().is_empty());
}

#[test]
fn pip_skips_another_platforms_package_and_is_not_blocked_by_the_project_itself() {
    let registry = Registry::start();
    let project = project(&registry, "pip", &["greeter"]);
    project.write("requirements.txt", "greeter==1.0.0\nwinonly==1; sys_platform == 'win32'\n");
    let own = ".venv/lib/python3/site-packages/app-1.dist-info";
    project.write(&format!("{own}/METADATA"), "Requires-Dist: greeter<2\n");
    let origin = json!({"url": format!("file://{}", project.root.display())});
    project.write(&format!("{own}/direct_url.json"), origin.to_string());
    let report = upgrade(&project, &["--audit"]).json(0);
    assert_eq!(fields(&report["outdated"][0], &["name", "blockers"]), json!(["greeter", []]));
    assert_has(&report["skipped"].to_string(), &["winonly", "this platform"]);
}
