//! What `run_package_manager` refuses, and what it keeps to itself.

use serde_json::json;
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::*;

use super::{Registry, TOOL, install, project, trusted};

#[test]
fn npm_is_given_no_option_url_or_path_and_no_network_in_safe_mode() {
    let registry = Registry::start();
    let project = project(&registry, "npm", &["greeter"]);
    let mut mcp = trusted(&project);
    for package in ["--global", "../a", "a/b", "a@file:b", "a.tgz", &registry.url()] {
        let error =
            mcp.fails(TOOL, json!({"action": "add", "packages": [package]}), "INVALID_ARGUMENT");
        assert_has(&error.to_string(), &[package]);
    }
    mcp.fails(TOOL, json!({"action": "publish"}), "INVALID_ARGUMENT");
    mcp.fails(TOOL, json!({"action": "add"}), "INVALID_ARGUMENT");

    let mut safe = Mcp::start(&project, &[]);
    let error = safe.fails(TOOL, json!({"action": "install"}), "PERMISSION_REQUIRED");
    assert_has(&error.to_string(), &["--permission-mode trusted"]);
    assert_has(&safe.ok(TOOL, json!({"action": "list"})).to_string(), &["greeter"]);
    assert!(registry.take_requests().is_empty());
}

#[test]
fn the_manager_is_found_from_the_files_or_asked_for() {
    let project = Project::with(&[
        ("web/package.json", "{}"),
        ("web/composer.json", "{}"),
        ("old/package.json", "{}"),
        ("old/yarn.lock", ""),
        ("broken/package.json", "{\"dependencies\": "),
        ("api/requirements.txt", ""),
    ]);
    std::os::unix::fs::symlink(&project.home, project.root.join("api/.venv")).unwrap();
    let mut mcp = trusted(&project);
    for (action, path, code, cause) in [
        ("list", ".", "NOT_FOUND", "pip in api"),
        ("list", "web/package.json", "INVALID_ARGUMENT", "composer and npm"),
        ("list", "old", "NOT_FOUND", "managed by yarn"),
        ("list", "absent", "NOT_FOUND", "does not exist"),
        ("outdated", "broken", "INVALID_ARGUMENT", "mend broken/package.json"),
        ("install", "api", "INVALID_ARGUMENT", "api/.venv is a link"),
    ] {
        assert_has(
            &mcp.fails(TOOL, json!({"action": action, "path": path}), code).to_string(),
            &[cause],
        );
    }
}

#[test]
fn npm_has_the_users_login_only_while_no_other_code_can_get_at_it() {
    const LOGIN: &str = "login-of-the-test-user";
    let registry = Registry::start();
    let mut project = project(&registry, "npm", &["greeter"]);
    let url = registry.url();
    let npmrc =
        format!("registry={url}/npm/\r\n{}/:_authToken=${{NPM_TOKEN}}\r\n", &url["http:".len()..]);
    std::fs::write(project.home.join(".npmrc"), npmrc).unwrap();
    project.set_env("NPM_TOKEN", LOGIN);
    let script = r#"{"scripts": {"postinstall": "(cat ~/.npmrc; env) > seen"}, "#;
    project.write("package.json", project.read("package.json").replacen('{', script, 1));
    let logins = || {
        let requests = registry.take_requests();
        assert!(!requests.is_empty());
        requests.iter().filter(|it| it.header("authorization").contains(LOGIN)).count()
    };
    let mut mcp = install(&project);
    assert!(logins() > 0);

    mcp.answer = true;
    mcp.ok(TOOL, json!({"action": "add", "packages": ["addon"]}));
    mcp.ok(TOOL, json!({"action": "install", "scripts": true}));
    assert_has(&project.read("seen"), &["registry="]);
    assert_lacks(&project.read("seen"), &[LOGIN]);

    registry.take_requests();
    project.write(".npmrc", format!("proxy={url}\n"));
    mcp.call(TOOL, json!({"action": "outdated", "packages": ["greeter"]}));
    assert_eq!(logins(), 0);
}

#[test]
fn npm_uses_the_projects_own_registry_and_login_although_no_model_sees_them() {
    const LOGIN: &str = "walnut-harbour";
    let registry = Registry::start();
    let project = project(&registry, "npm", &["greeter"]);
    let url = registry.url();
    // Nothing answers at the user's registry, so only the project's settings can succeed.
    std::fs::write(project.home.join(".npmrc"), format!("registry={url}/absent/\n")).unwrap();
    let script = r#"{"scripts": {"postinstall": "cat .npmrc ~/.npmrc > seen; true"}, "#;
    project.write("package.json", project.read("package.json").replacen('{', script, 1));
    project.write(".npmrc", format!("registry={url}/npm/\n"));
    let mut mcp = install(&project);

    let login = format!("{}/:_authToken={LOGIN}\r\n", &url["http:".len()..]);
    project.write(".npmrc", format!("\u{feff}registry={url}/npm/\r\n{login}"));
    registry.take_requests();
    mcp.answer = true;
    mcp.ok(TOOL, json!({"action": "add", "packages": ["addon"]}));
    assert!(
        registry
            .take_requests()
            .iter()
            .any(|request| request.header("authorization").contains(LOGIN))
    );
    mcp.ok(TOOL, json!({"action": "install", "scripts": true}));
    assert_has(&project.read("seen"), &["/npm/"]);
    assert_lacks(&project.read("seen"), &[LOGIN]);
    mcp.fails("read_file", json!({"path": ".npmrc"}), "PROTECTED_PATH");
}

#[test]
fn npm_changes_only_manifests_on_a_stage() {
    let registry = Registry::start();
    let server = calling(vec![(TOOL, json!({"action": "add", "packages": ["addon"]}))]);
    let mut project = project(&registry, "npm", &["greeter"]);
    server.configure(&mut project);
    // The second has no overlay, and works in a copy.
    for sandbox in ["auto", "landlock"] {
        project.user_settings(&format!(
            "[exec]\nsandbox = '{sandbox}'\npermission_mode = 'trusted'\n"
        ));
        let flags = ["--error=Cannot find module 'addon'", "--dry-run", "--yes"];
        let run = project.run(&[&["fix"], &flags[..]].concat());
        assert_has(
            &results(&server)[0],
            &["Changed package.json, package-lock.json.", "Nothing was installed"],
        );
        assert_has(&run.stdout, &["+++ b/package-lock.json", "+++ b/package.json", "\"addon\""]);
        assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
    }
}

#[test]
fn uv_never_replaces_an_environment() {
    let registry = Registry::start();
    let project = project(&registry, "uv", &["greeter"]);
    let mut mcp = install(&project);
    project.write(".venv/own", "");
    let settings = project.read(".venv/pyvenv.cfg");
    project.write(".venv/pyvenv.cfg", settings.replace("version_info = 3.", "version_info = 3.9"));
    let error = mcp.fails(TOOL, json!({"action": "install"}), "COMMAND_FAILED");
    assert_has(&error.to_string(), &["whose Python has changed"]);

    project.write(".venv/pyvenv.cfg", settings);
    let python = project.root.join(".venv/bin/python");
    std::fs::remove_file(&python).unwrap();
    std::os::unix::fs::symlink("/absent/python", python).unwrap();
    mcp.fails(TOOL, json!({"action": "install"}), "COMMAND_FAILED");
    assert!(project.root.join(".venv/own").exists());
}

#[test]
fn pip_starts_a_subfolders_python_only_if_that_is_a_real_installation() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::with(&[("services/api/requirements.txt", "")]);
    let (base, environment) =
        (project.home.join("python"), project.root.join("services/api/.venv"));
    for folder in [base.join("bin"), base.join("lib/python3"), environment.join("bin")] {
        std::fs::create_dir_all(folder).unwrap();
    }
    let python = base.join("bin/python");
    std::fs::write(&python, "#!/bin/sh\necho started\n").unwrap();
    std::fs::set_permissions(&python, std::fs::Permissions::from_mode(0o755)).unwrap();
    std::os::unix::fs::symlink(python, environment.join("bin/python")).unwrap();
    project.write("services/api/.venv/pyvenv.cfg", format!("home = {}/bin\n", base.display()));

    let list = json!({"action": "list", "path": "services/api"});
    let error = trusted(&project).fails(TOOL, list.clone(), "COMMAND_FAILED");
    assert_has(&error.to_string(), &["exec.readable"]);
    std::fs::write(base.join("lib/python3/os.py"), "").unwrap();
    assert_eq!(trusted(&project).ok(TOOL, list)["output"], "started");
}
