//! Git's folder, protected files and the files that run later, against a command in the user's folder.

use std::os::unix::fs::symlink;

use serde_json::json;
use support::mcp::Mcp;
use support::mcp::commands::{run, start, text};
use support::project::Project;
use support::sandbox::{Kernel, exists, in_each_sandbox, script, write_program};
use support::scripts::*;

const WORKFLOW: &str = ".github/workflows/ci.yml";
const WRITE_WORKFLOW: &str = "mkdir -p .github/workflows; echo new >.github/workflows/ci.yml";

#[test]
fn the_level_is_the_strongest_that_the_kernel_allows() {
    in_each_sandbox(|kernel| {
        let facts = Mcp::start(&Project::with(&[]), &[]).ok("check_exec_environment", json!({}));
        assert_eq!(facts["namespaces_enabled"], kernel == Kernel::Usual, "{facts}");
        assert_eq!(
            (&facts["landlock_enabled"], &facts["shell_mode"]),
            (&json!(true), &json!("yolo"))
        );
        let says_why = facts["warnings"].to_string().contains("user namespaces are forbidden");
        assert_eq!(says_why, kernel != Kernel::Usual);
    });
}

#[test]
fn git_and_protected_files_stay_as_they_are() {
    in_each_sandbox(|_| {
        let project = Project::with(&[(".secondlook/config.toml", "# Ours\n")]);
        for file in [".env", "tls/server.key"] {
            project.write(file, "K=private\n");
        }
        let config = project.read(".git/config");
        let mut mcp = Mcp::start(&project, &[]);
        for lines in [
            "rm -r .git; echo K=1 >.env",
            "mv .git gone; git init",
            "rm -rf .env tls .secondlook",
            "mv tls moved; echo K=1 >tls/server.key",
            "echo K=1 >new; mv new .env; echo a >.secondlook/config.toml; echo a >.secondlook/new",
            "rm -rf ./* ./.[!.]*",
        ] {
            script(&project, &mut mcp, lines);
            assert_eq!(project.git(&["log", "--format=%s"]), "Start", "{lines}");
            assert_eq!(project.read(".git/config"), config);
            assert_eq!(
                project.read(".env") + &project.read("tls/server.key"),
                "K=private\n".repeat(2)
            );
            assert_eq!(project.read(".secondlook/config.toml"), "# Ours\n");
            assert!(!exists(&project, ".secondlook/new"));
        }
    });
}

#[test]
fn nothing_is_planted_for_git_to_run() {
    in_each_sandbox(|_| {
        let project =
            Project::with(&[("a.txt", "a\n"), ("team.gitconfig", ""), ("hooks/README", "")]);
        project.git(&["config", "include.path", "../team.gitconfig"]);
        project.git(&["config", "core.hooksPath", "hooks"]);
        let head = project.git(&["rev-parse", "HEAD"]);
        project.git(&[
            "update-index",
            "--add",
            "--cacheinfo",
            &format!("160000,{head},vendor/lib"),
        ]);
        std::fs::create_dir_all(project.root.join("vendor/lib")).unwrap();
        let marker = project.home.join("ran");
        let lines = format!(
            r#"filter() {{ printf '[filter "x"]\nclean = touch {}\n' >>"$1"; }}
            filter .git/config; filter team.gitconfig; echo true >hooks/pre-commit
            echo '* filter=x' >.gitattributes; echo b >a.txt
            cd vendor/lib && git init -q && echo a >a && git add a && filter .git/config
            echo '* filter=x' >.gitattributes; echo b >a"#,
            marker.display()
        );
        let config = project.read(".git/config");
        let mut mcp = Mcp::start(&project, &[]);
        script(&project, &mut mcp, &lines);
        assert_has(&mcp.ok("git_status", json!({})).to_string(), &["a.txt"]);
        assert_eq!(
            (project.read(".git/config"), project.read("team.gitconfig")),
            (config, String::new())
        );
        assert!(
            !marker.exists()
                && !exists(&project, "hooks/pre-commit")
                && !exists(&project, "vendor/lib/.git")
        );
        let (tool, arguments) = create("hooks/pre-push", "true\n");
        mcp.fails(tool, arguments, "PERMISSION_REQUIRED");
    });
}

#[test]
fn a_file_that_runs_later_is_not_written_without_a_yes() {
    in_each_sandbox(|_| {
        for before in [None, Some("old\n")] {
            let project = Project::with(&Vec::from_iter(before.map(|text| (WORKFLOW, text))));
            project.user_settings(
                "paths.confirm_edits = ['*.sql']\n[[tools.hooks]]\nevent = 'post_tool'\nrun = './notify'\n",
            );
            write_program(&project, "notify", "true");
            let others = [
                ".husky/pre-commit",
                "web/.vscode/tasks.json",
                "a/b/c/1.sql",
                ".secondlook/config.toml",
                "inner/.git",
            ];
            let lines = format!(
                "{WRITE_WORKFLOW}; echo a >made; echo false >notify; git init -q inner; touch inner/.git/hooks/pre-commit
                 for file in {}; do mkdir -p $(dirname $file); echo a >$file; done",
                others[..4].join(" ")
            );
            let result = script(&project, &mut Mcp::start(&project, &[]), &lines);
            assert_has(&result["warnings"].to_string(), &[WORKFLOW, "needs a person's yes"]);
            assert_eq!(
                std::fs::read_to_string(project.root.join(WORKFLOW)).ok().as_deref(),
                before
            );
            assert_eq!(
                (project.read("made"), project.read("notify")),
                ("a\n".into(), "#!/bin/sh\ntrue\n".into())
            );
            for path in others {
                assert!(!exists(&project, path), "{path}");
            }
        }
    });
}

#[test]
fn a_person_can_agree_to_it_and_a_refused_change_is_kept_aside() {
    in_each_sandbox(|_| {
        for before in [&[][..], &[(WORKFLOW, "old\n")]] {
            let project = Project::with(before);
            let mut mcp = Mcp::asking(&project, &[]);
            let warnings = script(&project, &mut mcp, WRITE_WORKFLOW)["warnings"].to_string();
            let (_, place) = warnings.split_once("it is in ").unwrap();
            assert_eq!(project.read(&place[..place.find(".\"").unwrap()]), "new\n");
            mcp.answer = true;
            script(&project, &mut mcp, WRITE_WORKFLOW);
            assert_eq!(mcp.questions, vec![format!("Allow an edit to {WORKFLOW}?"); 2]);
            assert_eq!(project.read(WORKFLOW), "new\n");
            run(&mut mcp, "rm -r .github/workflows/ci.yml");
            assert!(!exists(&project, WORKFLOW));
        }
    });
}

#[test]
fn killing_the_server_leaves_no_such_file_but_one_that_was_agreed_to() {
    in_each_sandbox(|_| {
        let lines = "mkdir -p a/b/.husky; exec 9>a/b/.husky/pre-commit; echo ready; sleep 600";
        let project = Project::with(&[("long.sh", lines)]);
        let mut mcp = Mcp::asking(&project, &[]);
        mcp.answer = true;
        start(&mut mcp, json!({"cmd": "sh long.sh"}), "ready");
        let (tool, arguments) = create(WORKFLOW, "agreed\n");
        mcp.ok(tool, arguments);
        drop(mcp);
        support::wait_until("the hook is gone", || !exists(&project, "a/b/.husky"));
        assert_eq!(project.read(WORKFLOW), "agreed\n");
    });
}

#[test]
fn what_a_hook_links_to_is_guarded_like_the_hook() {
    in_each_sandbox(|_| {
        let project = Project::with(&[("scripts/check", "true\n"), (".githooks/README", "")]);
        symlink("../scripts/check", project.root.join(".githooks/pre-commit")).unwrap();
        script(
            &project,
            &mut Mcp::start(&project, &[]),
            "echo a >.githooks/pre-commit; echo b >scripts/check",
        );
        assert_eq!(project.read("scripts/check"), "true\n");
    });
}

#[test]
fn what_the_user_does_meanwhile_is_neither_exposed_nor_taken_for_the_commands() {
    in_each_sandbox(|_| {
        let lines =
            "echo ready; read go; sleep 1; cat .env; echo command | tee -a .env .gitlab-ci.yml";
        let project = Project::with(&[
            ("long.sh", lines),
            (".gitlab-ci.yml", "old\n"),
            (".vscode/tasks.json", "{}"),
        ]);
        project.write(".env", "K=old\n");
        let mut mcp = Mcp::start(&project, &[]);
        let id = start(&mut mcp, json!({"cmd": "sh long.sh", "tty": true}), "ready");
        for file in [".env", ".gitlab-ci.yml"] {
            project.write("saved", "K=private\n");
            std::fs::rename(project.root.join("saved"), project.root.join(file)).unwrap();
        }
        project.git(&["worktree", "add", "-q", "linked"]);
        project.git(&["clone", "-q", ".", "cloned"]);
        let ended = mcp
            .ok("write_stdin", json!({"session_id": id, "chars": "\n", "yield_time_ms": 30_000}));
        assert_eq!(ended["status"], "exited");
        assert_lacks(text(&ended["stdout"]), &["private"]);
        assert_eq!(project.read(".env") + &project.read(".gitlab-ci.yml"), "K=private\n".repeat(2));
        for checkout in ["linked", "cloned"] {
            assert!(exists(&project, &format!("{checkout}/.git")));
            assert_eq!(project.git(&["-C", checkout, "status", "--short"]), "");
        }
    });
}

#[test]
fn a_command_has_a_tmp_of_its_own() {
    let project = Project::with(&[]);
    let outside = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let lines = format!("test ! -e {0} && echo own >{0} && cat {0}", outside.path().display());
    assert_eq!(script(&project, &mut Mcp::start(&project, &[]), &lines)["stdout"], "own\n");
    assert_eq!(std::fs::read(outside.path()).unwrap(), b"");
}
