//! The stop hook under the real Claude Code and Codex, with a scripted model behind them.

#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};
use support::http::{Listener, Response};
use support::model::{Answer, KEY, ModelServer, Seen, Wire};
use support::project::{Project, Run, checkout, tools};
use support::scripts::*;

const SHOP: &str = "from cart import total\n\nprint(total([1, 2]))\n";
const TASK: &str = "Rename total to amount";
const OBJECTION: &str = "secondlook reviewed your changes";

/// A user who has Claude Code and Codex, set up for a scripted model.
struct User {
    project: Project,
    model: ModelServer,
    /// Refuses all that is not for this machine.
    _proxy: Listener,
}

fn user(script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> User {
    user_of(ModelServer::start(Wire::Anthropic, script).for_agent())
}

fn user_of(model: ModelServer) -> User {
    let mut project = Project::with(&[("cart.py", SOUND), ("shop.py", SHOP)]);
    let packages = tools().join("agents/node_modules/@anthropic-ai");
    let program = format!("'{}'/claude-code-linux-*/claude", packages.display());
    let codex = packages.with_file_name(".bin/codex");
    project.install("codex", &format!("#!/bin/sh\nexec '{}' \"$@\"\n", codex.display()));
    project.install("claude", &format!("#!/bin/sh\nexec {program} \"$@\"\n"));
    project.install(
        "secondlook",
        &format!("#!/bin/sh\nexec '{}' \"$@\"\n", support::project::binary()),
    );
    let path = format!("{}:{}", project.home.join("bin").display(), std::env::var("PATH").unwrap());
    project.set_env("PATH", &path);
    let proxy = Listener::start(|_, connection| Response::new(403, "").send(connection));
    for name in ["HTTP_PROXY", "HTTPS_PROXY"] {
        project.set_env(name, &proxy.url());
    }
    project.set_env("NO_PROXY", "127.0.0.1");
    project.set_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    // Hooks inherit the variables, and secondlook would take a key there for its own.
    let settings =
        json!({"apiKeyHelper": format!("echo {KEY}"), "env": {"ANTHROPIC_BASE_URL": model.url()}});
    project
        .write(project.home.join(".claude/settings.json").to_str().unwrap(), settings.to_string());
    User { project, model, _proxy: proxy }
}

impl User {
    /// Runs Claude Code, which must succeed, and returns what it printed.
    #[track_caller]
    fn claude(&self, arguments: &[&str], input: &str) -> String {
        let run = Run::of(self.project.command("claude").args(arguments), input);
        assert_eq!(run.code, 0, "{run:?}");
        run.stdout
    }

    /// Gives Claude Code the task, and returns its events.
    fn work(&self) -> String {
        let flags = ["--print", "--verbose", "--output-format=stream-json", "--allowedTools=Bash"];
        self.claude(&flags, TASK)
    }

    /// The settings with which Codex's `/hooks` trusts all the hooks that it lists.
    fn codex_trust(&self) -> String {
        let mut command = self.project.command("codex");
        command
            .arg("app-server")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut server = command.spawn().unwrap();
        let client = json!({"clientInfo": {"name": "test", "version": "1"}});
        for (id, method, params) in [(1, "initialize", client), (2, "hooks/list", json!({}))] {
            let request = json!({"id": id, "method": method, "params": params});
            writeln!(server.stdin.as_ref().unwrap(), "{request}").unwrap();
        }
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let parse =
            |line: std::io::Result<String>| serde_json::from_str::<Value>(&line.unwrap()).unwrap();
        let reply = lines.by_ref().map(parse).find(|message| message["id"] == 2).unwrap();
        server.wait().unwrap();
        let hooks = reply["result"]["data"][0]["hooks"].as_array().unwrap().iter();
        let trust = |hook: &Value| {
            format!("[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"])
        };
        hooks.map(trust).collect()
    }

    /// Checks that the agent of [`rename`] was stopped once, and then mended the caller.
    fn assert_mends_the_caller(&self) {
        self.project.write("mine.txt", CONFLICT);
        let events = self.work();
        let result: Value = serde_json::from_str(events.lines().last().unwrap()).unwrap();
        assert_eq!(result["result"], "Mended.", "{events}");
        assert_eq!(self.project.read("shop.py"), SHOP.replace("total", "amount"));
        let last = self.model.requests().pop().unwrap().text;
        let objection = last.split_once(OBJECTION).unwrap().1;
        assert_has(objection, &["shop.py"]);
        assert_lacks(objection, &["mine.txt"]);
        assert_eq!(self.model.requests().len(), 4);
    }
}

fn shell(command: &str) -> Answer {
    Answer::call("own:Bash", json!({"command": command}))
}

/// An agent that renames a function and commits that, and sees its caller only when it is told.
fn rename(seen: &Seen) -> Answer {
    match (seen.results.len(), seen.text.contains(OBJECTION)) {
        (0, _) => shell("sed -i s/total/amount/ cart.py && git commit -qm Rename cart.py"),
        (1, false) => Answer::text("Done."),
        (1, true) => shell("sed -i s/total/amount/g shop.py"),
        _ => Answer::text("Mended."),
    }
}

#[test]
fn claude_breaks_a_caller_is_stopped_mends_it_and_ends() {
    let user = user(rename);
    assert_eq!(user.project.run(&["install", "claude"]).code, 0);
    user.assert_mends_the_caller();
}

#[test]
fn the_plugin_is_valid_and_does_the_same() {
    let user = user(rename);
    let root = checkout().to_str().unwrap();
    for folder in [root, &format!("{root}/editors/claude-code")] {
        assert_has(&user.claude(&["plugin", "validate", folder], ""), &["Validation passed"]);
    }
    user.claude(&["plugin", "marketplace", "add", root], "");
    user.claude(&["plugin", "install", "secondlook@secondlook"], "");
    user.assert_mends_the_caller();
}

#[test]
fn an_agent_that_mends_nothing_ends_and_its_user_is_told() {
    let user = user(|seen| match seen.results.len() {
        0 => rename(seen),
        _ => Answer::text("Done."),
    });
    assert_eq!(user.project.run(&["install", "claude"]).code, 0);
    assert_has(&user.work(), &["1 finding open", "secondlook list"]);
    assert_eq!(user.model.requests().len(), 3);
}

#[test]
fn claude_as_the_reviewers_model_does_not_start_the_hook_again() {
    let offers = |seen: &Seen, tool: &str| seen.tools.contains(&format!("mcp__sl__{tool}"));
    let mut user = user(move |seen| match seen.results.len() {
        _ if offers(seen, "submit_review") => spot(seen),
        0 => shell("sed -i 's/sum(prices)/sum(prices[1:])/' cart.py"),
        _ => Answer::text("Done."),
    });
    user.project.set_env("SECONDLOOK_PROVIDER", "claude-code");
    assert_eq!(user.project.run(&["install", "claude", "--user"]).code, 0);
    let counting = user.project.read(user.project.home.join("bin/secondlook").to_str().unwrap());
    user.project.install("secondlook", &counting.replace("exec", "echo \"$*\" >>~/calls\nexec"));
    user.work();
    let last = user.model.requests().pop().unwrap().text;
    assert_has(&last, &[OBJECTION, "The first price is left out"]);
    let calls = std::fs::read_to_string(user.project.home.join("calls")).unwrap();
    assert_eq!(calls, "hook prompt\nhook stop\nhook stop\n");
}

#[test]
fn codex_is_stopped_once_its_user_trusts_the_hooks() {
    let edit = |file| {
        Answer::call("own:exec_command", json!({"cmd": format!("sed -i s/total/amount/g {file}")}))
    };
    let script = move |seen: &Seen| match (seen.results.len(), seen.text.contains(OBJECTION)) {
        (0, _) => edit("cart.py"),
        (1, true) => edit("shop.py"),
        _ => Answer::text("Done."),
    };
    let user = user_of(ModelServer::start(Wire::Responses, script).for_agent());
    let User { project, model, .. } = &user;
    assert_eq!(project.run(&["install", "codex"]).code, 0);
    let file = project.home.join(".codex/config.toml");
    let settings = format!(
        "model = 'gpt-5.5'\nmodel_provider = 'mine'\nanalytics.enabled = false\n\
         [model_providers.mine]\nname = 'mine'\nbase_url = '{}'\nexperimental_bearer_token = '{KEY}'\n\
         [projects.'{}']\ntrust_level = 'trusted'\n",
        model.url(),
        project.root.display()
    );
    project.write(file.to_str().unwrap(), &settings);
    project.write(file.to_str().unwrap(), settings + &user.codex_trust());
    project.write("mine.txt", CONFLICT);

    let run =
        Run::of(project.command("codex").args(["exec", "--sandbox", "workspace-write"]), TASK);
    assert_eq!(project.read("shop.py"), SHOP.replace("total", "amount"), "{run:?}");
    assert_eq!((run.code, model.requests().len()), (0, 4));
    assert_lacks(&all_sent(model), &["mine.txt:1"]);
}
