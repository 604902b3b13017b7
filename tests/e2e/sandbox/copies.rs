//! A command's ordinary work reaches the user's folder, whether or not it ran in a copy.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use support::mcp::Mcp;
use support::mcp::commands::{run, start, text};
use support::project::Project;
use support::sandbox::{Kernel, exists, in_each_sandbox, on, script};
use support::scripts::*;

#[test]
fn every_kind_of_change_arrives() {
    in_each_sandbox(|_| {
        let files = ["edited", "deleted", "old/a, b:c é", "to_folder", "to_file/a", "tool"];
        let project = Project::with(&files.map(|path| (path, "before\n")));
        project.write(".gitignore", "build/\nnode_modules/\n");
        project.write("build/kept", "kept\n");
        let lines = r"echo after >edited; rm deleted; mv old new; chmod +x tool
            rm to_folder; mkdir -p to_folder/empty; rm -r to_file; printf '\0\377' >to_file
            ln -s edited link; echo built >build/out; mkdir -p node_modules/a/.vscode; echo a >node_modules/a/.vscode/x";
        let mut mcp = Mcp::start(&project, &[]);
        let result = script(&project, &mut mcp, lines);
        assert_eq!((&result["exit_code"], text(&result["stderr"])), (&json!(0), ""));
        assert_lacks(&result["warnings"].to_string(), &["not made"]);
        let read = ["link", "new/a, b:c é", "build/kept", "build/out", "node_modules/a/.vscode/x"];
        assert_eq!(read.map(|path| project.read(path)).concat(), "after\nbefore\nkept\nbuilt\na\n");
        assert_eq!(std::fs::read(project.root.join("to_file")).unwrap(), [0, 255]);
        assert_eq!(
            project.root.join("tool").metadata().unwrap().permissions().mode() & 0o700,
            0o700
        );
        assert!(
            exists(&project, "to_folder/empty")
                && !exists(&project, "deleted")
                && !exists(&project, "old")
        );

        project.write("edited", "by hand\n");
        let status = project.git(&["status", "--short"]);
        let root = project.root.display();
        let seen = run(
            &mut mcp,
            &format!("cat edited; pwd; git status --short; touch {root}/by_full_path"),
        );
        assert_eq!(seen["stdout"], format!("by hand\n{root}\n{status}\n"));
        assert!(exists(&project, "by_full_path"));
    });
}

#[test]
fn what_the_user_saves_while_a_command_runs_in_a_copy_is_not_overwritten() {
    on(Kernel::WithoutNamespaces, || {
        let lines = "echo command | tee both only_command; rm deleted; mkdir -p node_modules/.cache; echo ready; sleep 600";
        let files = [("both", ""), ("deleted", ""), ("only_user", ""), ("long.sh", lines)];
        let project = Project::with(&files);
        let mut mcp = Mcp::start(&project, &[]);
        let id = start(&mut mcp, json!({"cmd": "sh long.sh"}), "ready");
        for path in ["both", "deleted", "only_user", "node_modules/a"] {
            project.write(path, "user\n");
        }
        assert_eq!(run(&mut mcp, "cat both")["stdout"], "user\n");
        let ended = mcp.ok("kill_session", json!({"session_id": id}));
        assert_has(&ended["warnings"].to_string(), &["both was changed while the command ran"]);
        let read = ["both", "deleted", "only_user", "only_command"].map(|path| project.read(path));
        assert_eq!(read.concat(), "user\nuser\nuser\ncommand\n");
        assert!(exists(&project, "node_modules/a") && exists(&project, "node_modules/.cache"));
    });
}

#[test]
fn ignored_folders_large_files_and_odd_names_survive_being_moved() {
    in_each_sandbox(|_| {
        let project =
            Project::with(&[(".gitignore", "out/\nnode_modules/\n*.bin\n"), ("plain", "plain\n")]);
        project.write("out/a", "old\n");
        project.write("out/stale", "");
        project.write("node_modules/a/index.js", "installed\n");
        std::fs::File::create(project.root.join("model.bin")).unwrap().set_len(300 << 20).unwrap();
        let lines = r#"cp -r out backup; rm -r out; mkdir -m 700 out private; echo new >out/a
            mv node_modules old_modules; mkdir node_modules models; mv model.bin models
            mv plain "$(printf 'caf\351')"; git init -q inner"#;
        let mut mcp = Mcp::start(&project, &[]);
        assert_lacks(&script(&project, &mut mcp, lines)["warnings"].to_string(), &["not made"]);
        let read = ["backup/a", "out/a", "old_modules/a/index.js"].map(|path| project.read(path));
        assert_eq!(read.concat(), "old\nnew\ninstalled\n");
        assert!(
            !exists(&project, "out/stale")
                && !exists(&project, "node_modules/a")
                && exists(&project, "inner/.git")
        );
        let found = |path: &str| project.root.join(path).symlink_metadata().unwrap();
        assert_eq!(
            (found("models/model.bin").len(), found("private").permissions().mode() & 0o777),
            (300 << 20, 0o700)
        );
        assert_eq!(run(&mut mcp, "cat caf*")["stdout"], "plain\n");
    });
}

#[test]
fn a_workspaces_own_package_is_seen_with_the_commands_edit() {
    in_each_sandbox(|_| {
        let project =
            Project::with(&[(".gitignore", "node_modules/\n"), ("packages/a/index.js", "old\n")]);
        project.write("node_modules/@shop/other/index.js", "other\n");
        std::os::unix::fs::symlink("../../packages/a", project.root.join("node_modules/@shop/a"))
            .unwrap();
        let lines = "echo new >packages/a/index.js; cat node_modules/@shop/*/index.js";
        assert_eq!(
            script(&project, &mut Mcp::start(&project, &[]), lines)["stdout"],
            "new\nother\n"
        );
    });
}
