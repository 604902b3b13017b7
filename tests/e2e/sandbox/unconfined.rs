//! Where no sandbox can be had, nothing runs until a person has accepted that.

use serde_json::json;
use support::analyzers::titles;
use support::lsp::Client;
use support::mcp::Mcp;
use support::mcp::commands::run;
use support::project::Project;
use support::sandbox::{Kernel, exists, linted_by, on};
use support::scripts::*;

#[test]
fn no_shell_mode_starts_a_command_without_a_question_that_says_so() {
    on(Kernel::WithoutSandbox, || {
        let project = Project::with(&[]);
        project.user_settings("exec.allowlist = ['touch']\n");
        for flags in [&[][..], &["--shell=yolo"], &["--shell=allowlist"]] {
            let mut mcp = Mcp::asking(&project, flags);
            mcp.fails("exec_command", json!({"cmd": "touch made"}), "PERMISSION_REQUIRED");
            assert_has(&mcp.questions[0], &["touch made", "There is no sandbox"]);
            assert!(!exists(&project, "made"));
            mcp.answer = true;
            assert_eq!(run(&mut mcp, "touch agreed")["exit_code"], 0);
        }
    });
}

#[test]
fn trust_yes_and_turning_the_sandbox_off_count_as_that_yes() {
    on(Kernel::WithoutSandbox, || {
        let model = calling(vec![("exec_command", json!({"cmd": "touch made"}))]);
        let project = reviewed_by(&model, &[]);
        project.run(&["run", "Make it.", "--shell=yolo"]);
        assert!(!exists(&project, "made"));
        project.run(&["run", "Make it.", "--yes"]);
        assert!(exists(&project, "made"));
        assert_eq!(
            run(&mut Mcp::start(&project, &["--trust-repo", "--shell=yolo"]), "true")["exit_code"],
            0
        );
        project.user_settings("tests.command = ['true']\n");
        Mcp::start(&project, &["--shell=yolo"]).fails(
            "run_tests",
            json!({}),
            "PERMISSION_REQUIRED",
        );
        project.run(&["trust"]);
        Mcp::start(&project, &["--shell=yolo"]).ok("run_tests", json!({}));
        project.user_settings("exec.sandbox = 'off'\n");
        assert_eq!(run(&mut Mcp::start(&project, &["--shell=yolo"]), "true")["exit_code"], 0);
    });
}

#[test]
fn the_questions_about_analyzers_say_so_too() {
    on(Kernel::WithoutSandbox, || {
        let project = linted_by("echo hello");
        project.user_settings(&project.read(".secondlook/config.toml"));
        assert_eq!(titles(&project.review(&["--no-model"]).json(0)), [""; 0]);
        let mut client = Client::start_rich(&project);
        client.send_request(
            "workspace/executeCommand",
            &json!({"command": "secondlook.review", "arguments": []}),
        );
        assert_has(&client.answer(&[]), &["lint", "There is no sandbox"]);
        client.message("Did not run lint");
        client.message("ignoring `analyzers.custom`");
        assert_has(&project.run(&["trust"]).stdout, &["There is no sandbox"]);
        assert_eq!(titles(&project.review(&["--no-model"]).json(0)), ["said hello"]);
        client.diagnostics_on("app.py", &[0]);
    });
}

#[test]
fn a_draft_reads_the_ignored_folders_and_never_writes_to_them() {
    on(Kernel::WithoutSandbox, || {
        let line = "cat build/a node_modules/.bin/b; echo x | tee build/a build/new node_modules/.bin/b >/dev/null";
        let model =
            calling(vec![("exec_command", json!({"cmd": line})), create("notes.txt", "n\n")]);
        let project = reviewed_by(
            &model,
            &[(".gitignore", "build/\nnode_modules/\n"), ("package.json", "{}")],
        );
        project.write("build/a", "built\n");
        project.write("node_modules/b/index.js", "installed\n");
        std::fs::create_dir(project.root.join("node_modules/.bin")).unwrap();
        std::os::unix::fs::symlink("../b/index.js", project.root.join("node_modules/.bin/b"))
            .unwrap();
        project.run(&["fix", "--error", "too low", "--yes"]);
        assert_has(&results(&model)[0], &["exit code 0", "built\ninstalled"]);
        assert_eq!(
            project.read("build/a") + &project.read("node_modules/b/index.js"),
            "built\ninstalled\n"
        );
        assert!(!exists(&project, "build/new"));
    });
}
