//! What the kernel stops. Each attempt is a script in a file, of which the server sees only the
//! name, and each is shown to succeed where the sandbox is off.

#![cfg(target_os = "linux")]

use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::Path;

use serde_json::{Value, json};

use super::client::Mcp;
use super::commands::{finish, run, text, with_sandbox};
use super::permissions::request;
use crate::support::project::{Project, Run};
use crate::support::scripts::*;

const SANDBOXES: [&str; 2] = ["auto", "landlock"];

fn attempt(project: &Project, mcp: &mut Mcp, script: &str) -> bool {
    project.write("attempt.sh", script);
    run(mcp, "sh attempt.sh")["exit_code"] == 0
}

/// `scripts` prepares a project, and gives the attempts to make in it.
#[track_caller]
fn assert_stopped_by(sandboxes: &[&str], mut scripts: impl FnMut(&mut Project) -> Vec<String>) {
    for sandbox in sandboxes.iter().chain(&["off"]) {
        let mut project = with_sandbox(sandbox, &[]);
        let scripts = scripts(&mut project);
        let mut mcp = Mcp::start(&project, &[]);
        assert!(attempt(&project, &mut mcp, "cat README.md && python3 -V"), "{sandbox}");
        for script in scripts {
            assert_eq!(
                attempt(&project, &mut mcp, &script),
                *sandbox == "off",
                "{sandbox}: {script}"
            );
        }
    }
}

#[track_caller]
fn assert_passes(project: &Project, line: &str, printed: &str) {
    let result = finish(&mut Mcp::start(project, &[]), json!({"cmd": line, "timeout_ms": 150_000}));
    assert_eq!(result["exit_code"], 0, "{result:#}");
    assert_has(text(&result["stdout"]), &[printed]);
}

fn write_program(path: &Path, content: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

fn put_on_path(project: &mut Project, folder_in_home: &str) {
    let folder = project.home.join(folder_in_home);
    project.set_env("PATH", &format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
}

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
fn nothing_in_the_home_folder_is_read_but_toolchains_without_their_credentials() {
    assert_stopped_by(&SANDBOXES, |project| {
        for file in
            ["diary", "bin/tool", ".cargo/bin/tool", ".cargo/credentials.toml", ".local/share/a"]
        {
            write_program(&project.home.join(file), "private");
        }
        put_on_path(project, "bin");
        symlink(project.home.join("diary"), project.root.join("link")).unwrap();
        let files =
            ["../home/diary", "link", "../home/.cargo/credentials.toml", "../home/.local/share/a"];
        let reads = files.map(|file| format!("grep private {file}"));
        [&reads[..], &["ls ../home | grep diary".to_owned()]].concat()
    });
}

#[test]
fn nothing_is_written_outside_the_workspace_and_the_private_folder() {
    assert_stopped_by(&SANDBOXES, |project| {
        write_program(&project.home.join(".cargo/bin/tool"), "");
        let writes = ["touch ../made", "echo a >>../home/.cargo/bin/tool", "mv README.md ../home"];
        writes.map(str::to_owned).into()
    });
    for sandbox in SANDBOXES {
        let project = with_sandbox(sandbox, &[]);
        let mut mcp = Mcp::start(&project, &[]);
        assert!(attempt(&project, &mut mcp, "echo a | tee made $TMPDIR/made $HOME/made"));
        let temp = mcp.ok("check_exec_environment", json!({}))["tmpdir"].take();
        assert!(Path::new(text(&temp)).join("made").exists() && project.read("made") == "a\n");
        assert!(!project.home.join("made").exists());
    }
}

#[test]
fn no_socket_reaches_out_in_safe_mode() {
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = udp.local_addr().unwrap().port();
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
fn a_command_sees_no_variable_of_the_server_and_cannot_signal_it() {
    for sandbox in ["auto", "landlock", "off"] {
        let mut project = with_sandbox(sandbox, &[]);
        project.set_env("DEPLOY_NOTE", "private");
        let mut mcp = Mcp::start(&project, &[]);
        assert!(attempt(&project, &mut mcp, "env | grep LANG= && ! env | grep DEPLOY_NOTE"));
        let (server, is_off) = (mcp.child.id(), sandbox == "off");
        let script = format!("grep DEPLOY_NOTE /proc/{server}/environ");
        assert_eq!(attempt(&project, &mut mcp, &script), is_off, "{sandbox}");
        let warnings = mcp.ok("check_exec_environment", json!({}))["warnings"].to_string();
        let can_signal = is_off || warnings.contains("signal your other processes");
        assert_eq!(attempt(&project, &mut mcp, &format!("kill -0 {server}")), can_signal);
    }
}

#[test]
fn namespaces_hide_protected_paths_and_keep_git_and_the_settings_as_they_are() {
    assert_stopped_by(&["auto"], |project| {
        project.write(".secondlook/config.toml", "[paths]\nprotected = ['data/people.csv']\n");
        for file in [".env", "tls/server.key", "data/people.csv"] {
            project.write(file, "private");
        }
        let scripts = [
            "grep private .env",
            "grep private tls/server.key",
            "grep private data/people.csv",
            "mv data moved",
            "mv tls vendor",
            "echo a >.env",
            "touch .git/hooks/pre-commit",
            "echo >>.secondlook/config.toml",
            "mv .git moved.git",
        ];
        scripts.map(str::to_owned).into()
    });
}

#[test]
fn a_folder_that_one_command_makes_unlistable_stays_covered_for_the_next() {
    for mode in ["300", "600"] {
        let project = with_sandbox("auto", &[("tls/server.key", "private")]);
        let mut mcp = Mcp::start(&project, &[]);
        assert!(attempt(&project, &mut mcp, &format!("chmod {mode} tls")));
        assert!(!attempt(&project, &mut mcp, "chmod 700 tls; grep private tls/server.key"));
        std::fs::set_permissions(project.root.join("tls"), PermissionsExt::from_mode(0o700))
            .unwrap();
    }
}

#[test]
fn only_what_is_enforced_is_reported() {
    let report = |sandbox: &str| -> (Value, String) {
        let project = with_sandbox(sandbox, &[]);
        let it = Mcp::start(&project, &[]).ok("check_exec_environment", json!({}));
        let facts = ["enforced", "landlock_enabled", "network_allowed", "global_tmp_write"];
        (facts.iter().map(|name| it[name].clone()).collect(), it["warnings"].to_string())
    };
    let all = [
        "reads_confined",
        "writes_confined",
        "no_network",
        "protected_paths_hidden",
        "git_read_only",
    ];
    assert_eq!(report("auto"), (json!([all, true, false, false]), "[]".to_owned()));
    let (facts, warnings) = report("landlock");
    assert_eq!(facts, json!([all, true, false, false]));
    assert_has(&warnings, &["in a copy", "no loopback"]);
    let (facts, warnings) = report("off");
    assert_eq!(facts, json!([[], false, true, true]));
    assert_has(&warnings, &["no sandbox"]);
}

#[test]
fn only_the_user_can_name_further_folders_and_variables() {
    let mut project = Project::with(&[]);
    write_program(&project.home.join("data/file"), "");
    project.set_env("DEPLOY_NOTE", "a");
    let settings = "[exec]\nreadable = ['~/data']\npass_env = ['DEPLOY_NOTE']\n";
    let outcomes = |project: &Project| {
        let mut mcp = Mcp::start(project, &[]);
        ["cat ../home/data/file", "printenv DEPLOY_NOTE"].map(|it| attempt(project, &mut mcp, it))
    };
    project.write(".secondlook/config.toml", settings);
    assert_eq!(outcomes(&project), [false; 2]);
    project.user_settings(settings);
    assert_eq!(outcomes(&project), [true; 2]);
}

#[test]
fn git_reads_the_history_of_a_linked_worktree_and_cannot_change_it() {
    for sandbox in SANDBOXES {
        let mut project = with_sandbox(sandbox, &[]);
        project.git(&["worktree", "add", "-q", "../linked"]);
        project.root.set_file_name("linked");
        assert_passes(&project, "git status --short && git log --format=%s", "Start");
        let mut mcp = Mcp::start(&project, &[]);
        for script in ["git branch made", "cat ../repo/README.md"] {
            assert!(!attempt(&project, &mut mcp, script), "{sandbox}: {script}");
        }
    }
}

#[test]
fn a_subfolder_as_the_workspace_does_not_open_the_history_of_the_rest() {
    for sandbox in ["auto", "landlock", "off"] {
        let project = with_sandbox(sandbox, &[("app/show.sh", "git show HEAD:README.md")]);
        let result = run(&mut Mcp::start(&project, &["--workspace=app"]), "sh show.sh");
        assert_eq!(result["exit_code"] == 0, sandbox == "off", "{result}");
        assert!(sandbox == "off" || text(&result["stderr"]).starts_with("fatal"), "{result}");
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
fn the_projects_own_environment_brings_its_python_and_no_other_folder() {
    for sandbox in SANDBOXES {
        let project = with_sandbox(sandbox, &[]);
        let base = project.home.join("python");
        write_program(&base.join("bin/python"), "#!/bin/sh\necho started");
        project.write(".venv/pyvenv.cfg", format!("home = {}/bin\r\n", base.display()));
        let script = format!("{}/bin/python", base.display());
        assert!(!attempt(&project, &mut Mcp::start(&project, &[]), &script), "{sandbox}");
        write_program(&base.join("lib/python3.13/os.py"), "");
        assert!(attempt(&project, &mut Mcp::start(&project, &[]), &script), "{sandbox}");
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
