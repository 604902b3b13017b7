//! Sockets and real toolchains in the sandbox.

#![cfg(target_os = "linux")]

use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use support::mcp::Mcp;
use support::mcp::commands::{request, run, with_sandbox};
use support::project::Run;
use support::sandbox::attempts::{
    SANDBOXES, assert_passes, assert_stopped_by, attempt, put_on_path, write_program,
};

fn python(statement: &str) -> String {
    format!("python3 -c 'from socket import *; {statement}'")
}

fn connecting_to(listener: &TcpListener) -> String {
    python(&format!(
        "create_connection((\"127.0.0.1\", {}))",
        listener.local_addr().unwrap().port()
    ))
}

#[test]
fn python_runs_a_file_as_it_is_after_an_edit_that_keeps_its_size_and_time() {
    let project = with_sandbox("auto", &[("main.py", "import words\n")]);
    let mut mcp = Mcp::start(&project, &[]);
    for word in ["hello", "greet"] {
        project.write("words.py", format!("print('{word}')\n"));
        let file = std::fs::File::open(project.root.join("words.py")).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        assert_eq!(run(&mut mcp, "python3 main.py")["stdout"], format!("{word}\n"));
    }
}

#[test]
fn no_socket_reaches_out_in_safe_mode() {
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = udp.local_addr().unwrap().port();
    // An interpreter that could not start would look like a socket that was stopped.
    for sandbox in SANDBOXES {
        assert_passes(&with_sandbox(sandbox, &[]), "python3 -V", "Python");
    }
    let mut unix = Vec::new();
    assert_stopped_by(&SANDBOXES, |project| {
        unix.push(UnixListener::bind(project.root.join("daemon")).unwrap());
        // A datagram that finds no listener makes the next one fail.
        let send = format!("s = socket(type=SOCK_DGRAM); s.connect((\"127.0.0.1\", {port}))");
        vec![
            connecting_to(&tcp),
            python(&format!("{send}; s.send(b\"a\"); s.send(b\"b\")")),
            python("socket(AF_UNIX).connect(\"daemon\")"),
        ]
    });
}

#[test]
fn in_namespaces_a_command_can_talk_to_itself() {
    let project = with_sandbox("auto", &[]);
    let mut mcp = Mcp::start(&project, &[]);
    for (family, address) in [("AF_INET", "(\"127.0.0.1\", 0)"), ("AF_UNIX", "\"own\"")] {
        let listen = format!("s = socket({family}); s.bind({address}); s.listen()");
        let script = python(&format!("{listen}; socket({family}).connect(s.getsockname())"));
        assert!(attempt(&project, &mut mcp, &script), "{family}");
    }
}

#[test]
fn the_network_opens_in_trusted_mode_and_for_a_granted_command() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let script = connecting_to(&listener);
    for sandbox in SANDBOXES {
        let project = with_sandbox(sandbox, &[]);
        let mut trusted = Mcp::start(&project, &["--permission-mode=trusted"]);
        assert!(attempt(&project, &mut trusted, &script));
        assert!(!attempt(&project, &mut trusted, "cat ../home/.gitconfig"));
        let mut mcp = Mcp::asking(&project, &[]);
        mcp.answer = true;
        mcp.ok("request_permissions", request("network", "sh attempt.sh"));
        assert!(attempt(&project, &mut mcp, &script) && !attempt(&project, &mut mcp, &script));
    }
}

#[test]
fn cargo_test_works_through_rustup() {
    let manifest = "[package]\nname = 'cart'\nversion = '0.1.0'\nedition = '2021'\n";
    let library = "#[test]\nfn adds() { assert_eq!(1 + 1, 2) }\n";
    for sandbox in SANDBOXES {
        let project = with_sandbox(sandbox, &[("Cargo.toml", manifest), ("src/lib.rs", library)]);
        if let Some(rustup) = option_env!("RUSTUP_HOME") {
            symlink(rustup, project.home.join(".rustup")).unwrap();
        }
        assert_passes(&project, "cargo test", "1 passed");
    }
}

#[test]
fn pytest_works() {
    let test = "def test_writes(tmp_path):\n    assert (tmp_path / 'a').write_text('a') == 1\n";
    for sandbox in SANDBOXES {
        assert_passes(&with_sandbox(sandbox, &[("test_cart.py", test)]), "pytest", "1 passed");
    }
}

#[test]
fn a_virtual_environment_in_the_home_folder_works() {
    for sandbox in SANDBOXES {
        let mut project = with_sandbox(sandbox, &[("where.py", "import sys\nprint(sys.prefix)\n")]);
        let create = ["-m", "venv", "--without-pip", "../home/envs/cart"];
        assert_eq!(Run::of(project.command("python3").args(create), "").code, 0);
        put_on_path(&mut project, "envs/cart/bin");
        assert_passes(&project, "python where.py", "home/envs/cart");
    }
}

#[test]
fn npm_test_works_with_a_program_that_nvm_holds() {
    let manifest = r#"{"scripts": {"test": "node --test && greet"}}"#;
    let test = "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 2))\n";
    for sandbox in SANDBOXES {
        let mut project = with_sandbox(sandbox, &[("package.json", manifest), ("a.test.js", test)]);
        let node = project.home.join(".nvm/versions/node/v22");
        write_program(&node.join("lib/greet.js"), "console.log('hello from nvm')");
        write_program(&node.join("bin/greet"), "#!/usr/bin/env node\nrequire('../lib/greet')");
        put_on_path(&mut project, ".nvm/versions/node/v22/bin");
        assert_passes(&project, "npm test", "hello from nvm");
    }
}
