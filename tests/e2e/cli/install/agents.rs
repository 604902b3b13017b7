//! `secondlook install claude` and its like.

use serde_json::{Value, json};
use support::project::{Project, checkout};
use support::scripts::*;

const CLAUDE: &str = ".claude/settings.json";
const SETTINGS: &str = r#"{
    "zebra": 1.50,
    "hooks": {
        "Stop": [
            {
                "hooks": [{ "type": "command", "command": "make lint && secondlook hook stop" }]
            }
        ],
        "PreToolUse": []
    },
    "apple": "caf\u00e9"
}
"#;

#[track_caller]
fn install(project: &Project, arguments: &[&str]) -> String {
    let run = project.run(&[&["install"], arguments].concat());
    assert_eq!(run.code, 0, "{run:?}");
    run.stdout
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap()
}

#[test]
fn each_agent_gets_its_own_form_and_loses_it_again() {
    let hook = |name: &str, key: &str, time: u64| json!([{"type": "command", "command": format!("secondlook hook {name}"), key: time}]);
    let grouped = |prompt: &str, stop: &str, time| {
        let group = |name| json!([{"hooks": hook(name, "timeout", time)}]);
        json!({"hooks": {prompt: group("prompt"), stop: group("stop")}})
    };
    let flat = |prompt: &str, stop: &str, key| json!({"version": 1, "hooks": {prompt: hook("prompt", key, 600), stop: hook("stop", key, 600)}});
    let copilots = flat("userPromptSubmitted", "agentStop", "timeoutSec");
    for (agent, file, expected, step) in [
        ("claude", CLAUDE, grouped("UserPromptSubmit", "Stop", 600), "/hooks"),
        (
            "codex",
            ".codex/hooks.json",
            grouped("UserPromptSubmit", "Stop", 600),
            "trust both hooks",
        ),
        ("gemini", ".gemini/settings.json", grouped("BeforeAgent", "AfterAgent", 600_000), "trust"),
        ("cursor", ".cursor/hooks.json", flat("beforeSubmitPrompt", "stop", "timeout"), "list"),
        ("copilot", ".github/hooks/secondlook.json", copilots, "copilot-setup-steps"),
    ] {
        let mut project = Project::with(&[]);
        project.limit_path_to(&["git"]);
        let printed = install(&project, &[agent, "--print"]);
        assert_has(&install(&project, &[agent]), &["Wrote", file, "on PATH", step]);
        assert_eq!((parsed(&printed), project.read(file)), (expected, printed.clone()));
        assert_has(&install(&project, &[agent]), &["already in place"]);
        assert_eq!(project.read(file), printed);
        assert_has(&install(&project, &[agent, "--remove"]), &["Removed"]);
        assert_has(&install(&project, &[agent, "--remove"]), &["has no hook"]);
        assert_eq!(project.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn all_else_is_kept_to_the_byte() {
    let windows = format!("\u{feff}{}", SETTINGS.replace('\n', "\r\n"));
    for text in [SETTINGS, &windows, &SETTINGS.replace("    ", "\t"), SETTINGS.trim_end()] {
        let project = Project::with(&[(CLAUDE, text)]);
        install(&project, &["claude"]);
        let written = project.read(CLAUDE);
        let hooks = &parsed(&written)["hooks"];
        assert_eq!(hooks["Stop"][1]["hooks"][0]["command"], "secondlook hook stop");
        let mut rest = written.chars();
        assert!(text.chars().all(|kept| rest.any(|it| it == kept)), "{written}");
        assert_eq!(written.replace("\r\n", "").contains('\n'), !text.contains('\r'));
        install(&project, &["claude", "--remove"]);
        assert_eq!(project.read(CLAUDE), text);
    }
}

#[test]
fn comments_are_kept_where_the_agent_allows_them() {
    let text = "// Mine\n{\n  /* Dark */\n  \"theme\": \"a//b\" // For now\n}\n";
    let project = Project::with(&[(".gemini/settings.json", text)]);
    install(&project, &["gemini"]);
    let written = project.read(".gemini/settings.json");
    assert_has(&written, &["// Mine", "/* Dark */", "// For now", "AfterAgent"]);
    install(&project, &["gemini", "--remove"]);
    assert_eq!(project.read(".gemini/settings.json"), text);
}

#[test]
fn a_file_that_cannot_be_understood_is_left_as_it_is() {
    for (bytes, cause) in [
        (&b"{\n  \"a\": 1,\n}"[..], "line 2"),
        (b"// Mine\n{}", "Comments are not allowed"),
        (b"[]", "no JSON object"),
        (br#"{"hooks": []}"#, "`hooks` is not an object"),
        (br#"{"hooks": {"Stop": {}}}"#, "`hooks.Stop` is not a list"),
        (br#"{"hooks": {}, "hooks": {}}"#, "`hooks` twice"),
        (b"\xff\xfe{\0}\0", "not UTF-8"),
    ] {
        let project = Project::with(&[]);
        project.write(CLAUDE, bytes);
        let run = project.run(&["install", "claude"]);
        assert_eq!(run.code, 2, "{run:?}");
        assert_has(&run.stderr, &[CLAUDE, "left as it is", cause]);
        assert_eq!(std::fs::read(project.root.join(CLAUDE)).unwrap(), bytes);
    }
}

#[test]
fn a_hook_that_the_user_has_adapted_is_still_ours() {
    let theirs = json!({"type": "command", "command": "notify"});
    let ours = json!({"command": "\"/opt/my tools/secondlook\" hook stop -v", "timeout": 5});
    let settings = json!({"disableAllHooks": true, "hooks": {"Stop": [{"hooks": [theirs, ours]}]}});
    let project = Project::with(&[(CLAUDE, &settings.to_string())]);
    let stop = || parsed(&project.read(CLAUDE))["hooks"]["Stop"].clone();
    assert_has(&install(&project, &["claude", "--no-model"]), &["disableAllHooks"]);
    assert_has(stop()[0]["hooks"][1]["command"].as_str().unwrap(), &["hook stop -v --no-model"]);
    install(&project, &["claude"]);
    assert_eq!(stop(), settings["hooks"]["Stop"]);
    install(&project, &["claude", "--remove"]);
    assert_eq!(stop(), json!([{"hooks": [theirs]}]));
}

#[test]
fn the_users_own_file_is_found_outside_any_repository() {
    let mut project = Project::without_git();
    let moved = project.home.join("moved");
    project.set_env("CODEX_HOME", moved.to_str().unwrap());
    for (agent, file) in
        [("codex", "moved/hooks.json"), ("copilot", ".copilot/hooks/secondlook.json")]
    {
        install(&project, &[agent, "--user"]);
        assert_has(&std::fs::read_to_string(project.home.join(file)).unwrap(), &["hook stop"]);
    }
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_a_repositorys_may_not_lead_outside() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let project = Project::with(&[]);
    let target = project.home.join("dotfiles.json");
    std::fs::write(&target, SETTINGS).unwrap();
    std::fs::set_permissions(&target, PermissionsExt::from_mode(0o640)).unwrap();
    for folder in [&project.root, &project.home] {
        std::fs::create_dir(folder.join(".claude")).unwrap();
        symlink(&target, folder.join(CLAUDE)).unwrap();
    }
    assert_has(&project.run(&["install", "claude"]).stderr, &["leads outside the repository"]);
    assert_eq!(std::fs::read_to_string(&target).unwrap(), SETTINGS);

    install(&project, &["claude", "--user"]);
    assert!(project.home.join(CLAUDE).is_symlink());
    assert_has(&std::fs::read_to_string(&target).unwrap(), &["hook prompt"]);
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);

    std::fs::remove_file(&target).unwrap();
    assert_has(&project.run(&["install", "claude"]).stderr, &["a link to nothing"]);
    assert!(!target.exists());
}

#[test]
fn the_plugin_has_the_same_hooks() {
    let plugin = std::fs::read_to_string(checkout().join("editors/claude-code/hooks/hooks.json"));
    let printed = install(&Project::without_git(), &["claude", "--print"]);
    assert_eq!(parsed(&plugin.unwrap()), parsed(&printed));
}
