//! What the kernel stops. Each attempt is a script in a file, of which the server sees only the
//! name, and each is shown to succeed where the sandbox is off.

#![cfg(target_os = "linux")]

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::{Value, json};
use support::mcp::Mcp;
use support::mcp::commands::{run, text, with_sandbox};
use support::project::Project;
use support::sandbox::attempts::{
    SANDBOXES, assert_passes, assert_stopped_by, attempt, put_on_path, write_program,
};
use support::scripts::*;

/// A script that succeeds if it can see the word `private` in the file.
fn reading(file: &str) -> String {
    format!("case $(cat {file}) in *private*) ;; *) false ;; esac")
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
        let reads = files.map(reading);
        [&reads[..], &["case $(ls ../home) in *diary*) ;; *) false ;; esac".to_owned()]].concat()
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
fn a_command_sees_no_variable_of_the_server_and_cannot_signal_it() {
    for sandbox in ["auto", "landlock", "off"] {
        let mut project = with_sandbox(sandbox, &[]);
        project.set_env("DEPLOY_NOTE", "private");
        let mut mcp = Mcp::start(&project, &[]);
        let own = "printenv LANG && case $(env) in *DEPLOY_NOTE*) false ;; esac";
        assert!(attempt(&project, &mut mcp, own));
        let (server, is_off) = (mcp.child.id(), sandbox == "off");
        let script = format!(
            r"case $(tr -d '\0' </proc/{server}/environ) in *DEPLOY_NOTE*) ;; *) false ;; esac"
        );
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
        let reads = [".env", "tls/server.key", "data/people.csv"].map(reading);
        let writes = [
            "mv data moved",
            "mv tls vendor",
            "echo a >.env",
            "touch .git/hooks/pre-commit",
            "echo >>.secondlook/config.toml",
            "mv .git moved.git",
        ];
        reads.into_iter().chain(writes.map(str::to_owned)).collect()
    });
}

#[test]
fn a_folder_that_one_command_makes_unlistable_stays_covered_for_the_next() {
    for mode in ["300", "600"] {
        let project = with_sandbox("auto", &[("tls/server.key", "private")]);
        let mut mcp = Mcp::start(&project, &[]);
        assert!(attempt(&project, &mut mcp, &format!("chmod {mode} tls")));
        assert!(!attempt(
            &project,
            &mut mcp,
            &format!("chmod 700 tls; {}", reading("tls/server.key"))
        ));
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
