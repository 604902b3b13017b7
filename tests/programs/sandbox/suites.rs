//! Real test suites in the sandbox, and what is said when they are blocked.

use std::net::TcpListener;

use serde_json::json;
use support::mcp::Mcp;
use support::project::Project;
use support::sandbox::{Kernel, in_each_sandbox};
use support::scripts::*;

#[test]
fn pytest_that_needs_a_local_service_is_not_run_until_the_named_setting_allows_it() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let test = format!(
        "import socket, cart\n\ndef test_rows():\n    socket.create_connection(('127.0.0.1', {port}))\n"
    );
    let setting = "exec.permission_mode = \"trusted\"";
    in_each_sandbox(|_| {
        let model = calling(vec![edit("cart.py", FAULT, "sum(prices)")]);
        let project = reviewed_by(&model, &[("cart.py", FAULTY), ("test_cart.py", &test)]);
        let report = Mcp::start(&project, &[]).ok("run_tests", json!({}));
        assert_eq!(report["status"], "not_run");
        assert_has(report["warnings"][0].as_str().unwrap(), &[setting]);
        let fix = project.run(&["fix", "--error", "too low", "--yes", "--output", "json"]).json(0);
        assert_has(
            fix["verification"][0].as_str().unwrap(),
            &["Not run: test_cart.test_rows", setting],
        );

        project.user_settings(setting);
        assert_eq!(Mcp::start(&project, &[]).ok("run_tests", json!({}))["status"], "passed");
    });
}

#[test]
fn pytest_that_needs_a_hidden_file_is_not_run_until_the_named_setting_allows_it() {
    let test = "import os\n\ndef test_login():\n    lines = open('.env') if os.path.exists('.env') else []\n    assert dict(line.split('=') for line in lines)['SHOP_LOGIN']\n";
    let setting = "exec.readable_protected = [\".env\"]";
    in_each_sandbox(|_| {
        let project = Project::with(&[("test_shop.py", test)]);
        project.write(".env", "SHOP_LOGIN=private\n");
        let report = Mcp::start(&project, &[]).ok("run_tests", json!({}));
        assert_eq!(report["status"], "not_run");
        assert_has(report["warnings"][0].as_str().unwrap(), &[setting]);
        project.write(".secondlook/config.toml", setting);
        assert_eq!(Mcp::start(&project, &[]).ok("run_tests", json!({}))["status"], "not_run");
        project.user_settings(setting);
        assert_eq!(Mcp::start(&project, &[]).ok("run_tests", json!({}))["status"], "passed");
    });
}

#[test]
fn pytest_whose_own_server_lacks_a_hidden_key_names_that_first() {
    let test =
        "KEY = 'server.key'\n\ndef test_serves():\n    raise OSError('connection refused')\n";
    let project = Project::with(&[("test_shop.py", test)]);
    project.write("server.key", "private\n");
    let report = Mcp::start(&project, &[]).ok("run_tests", json!({}));
    assert_has(report["warnings"][0].as_str().unwrap(), &["run: the sandbox hides server.key"]);
}

#[test]
fn pytest_that_needs_shared_memory_passes_or_is_not_run() {
    let test = "import multiprocessing\n\ndef test_lock():\n    multiprocessing.Lock()\n";
    in_each_sandbox(|kernel| {
        let report =
            Mcp::start(&Project::with(&[("test_lock.py", test)]), &[]).ok("run_tests", json!({}));
        assert_eq!(
            report["status"],
            if kernel == Kernel::Usual { "passed" } else { "not_run" },
            "{report}"
        );
    });
}

#[test]
fn pytest_that_an_edit_makes_need_the_network_counts_against_the_edit() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(
        "__import__('socket').create_connection(('127.0.0.1', {}))",
        listener.local_addr().unwrap().port()
    );
    let model = calling(vec![edit("cart.py", FAULT, &connect)]);
    let test = "import cart\n\ndef test_total():\n    cart.total([1])\n";
    let project = reviewed_by(&model, &[("cart.py", FAULTY), ("test_cart.py", test)]);
    let run = project.run(&["fix", "--error", "too low", "--yes"]);
    assert_has(&run.stderr, &["FAILED test_cart.test_total"]);
    assert_eq!(project.read("cart.py"), FAULTY);
}
