//! The real Claude Code and Codex as the model, with a scripted one behind them.

#![cfg(target_os = "linux")]

use std::path::Path;

use serde_json::{Value, json};
use support::http::{Listener, Response};
use support::latch::Latch;
use support::lsp::Client;
use support::model::{Answer, KEY, ModelServer, Seen, Wire};
use support::project::{Project, Run, tools};
use support::proofs::submit_proof;
use support::scripts::*;

const MARKER: &str = "MARKER-OF-A-PRIVATE-FILE";

/// A user who has one of the two programs, set up for a scripted model.
struct User {
    project: Project,
    model: ModelServer,
    /// Refuses all that is not for this machine.
    _proxy: Listener,
}

fn user(agent: &str, script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> User {
    let wire = if agent == "claude" { Wire::Anthropic } else { Wire::Responses };
    let model = ModelServer::start(wire, script).for_agent();
    let mut project = Project::with(&[("cart.py", SOUND), ("tax.py", "RATE = 0.2\n")]);
    project.write("cart.py", FAULTY);
    let path = format!("{}:{}", project.home.join("bin").display(), std::env::var("PATH").unwrap());
    project.set_env("PATH", &path);
    project.set_env("SECONDLOOK_PROVIDER", if agent == "claude" { "claude-code" } else { agent });
    let proxy = Listener::start(|_, connection| Response::new(403, "").send(connection));
    for name in ["HTTP_PROXY", "HTTPS_PROXY"] {
        project.set_env(name, &proxy.url());
    }
    let user = User { project, model, _proxy: proxy };
    user.wrap(agent, "");
    user.set_up(&json!({}), "");
    user
}

impl User {
    /// Puts the pinned program on PATH. A run of it notes its id and its arguments, and runs `before`.
    fn wrap(&self, agent: &str, before: &str) {
        let inside = match agent {
            "claude" => "@anthropic-ai/claude-code-linux-*/claude",
            _ => ".bin/codex",
        };
        let packages = tools().join("agents/node_modules");
        let script = format!(
            "#!/usr/bin/env bash\nif [[ $2 != status ]]; then\necho $$ >\"$HOME/id\"\n\
             echo \"$(ls -A)$*\" >\"$HOME/arguments\"\n{before}\nfi\nexec '{}'/{inside} \"$@\"\n",
            packages.display()
        );
        self.project.install(agent, &script);
    }

    /// Writes both programs' own settings, with these additions.
    fn set_up(&self, claude: &Value, codex: &str) {
        let mut settings = claude.clone();
        settings["env"]["ANTHROPIC_BASE_URL"] = self.model.url().into();
        settings["env"]["ANTHROPIC_API_KEY"] = KEY.into();
        settings["env"]["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1".into();
        self.write_at_home(".claude/settings.json", &settings.to_string());
        let provider = format!(
            "name = 'mine'\nbase_url = '{}'\nexperimental_bearer_token = '{KEY}'\nhttp_headers = {{ x-team = 'shop' }}",
            self.model.url()
        );
        let settings =
            format!("model_provider = 'mine'\n{codex}\n[model_providers.mine]\n{provider}\n");
        self.write_at_home(".codex/config.toml", &settings);
    }

    fn write_at_home(&self, path: &str, text: &str) {
        self.project.write(self.project.home.join(path).to_str().unwrap(), text);
    }

    fn read_at_home(&self, path: &str) -> String {
        std::fs::read_to_string(self.project.home.join(path)).unwrap().trim().to_owned()
    }

    /// Waits until no process is left of the program's last run.
    fn wait_for_its_end(&self) {
        let group = self.read_at_home("id");
        let is_in_group = |process: &Path| {
            let stat = std::fs::read_to_string(process.join("stat")).unwrap_or_default();
            let fields: Vec<_> = stat.rsplit(") ").next().unwrap().split(' ').collect();
            fields.get(2) == Some(&group.as_str()) && fields[0] != "Z"
        };
        let is_gone = || {
            std::thread::sleep(std::time::Duration::from_millis(50));
            !std::fs::read_dir("/proc").unwrap().flatten().any(|entry| is_in_group(&entry.path()))
        };
        assert!((0..600).any(|_| is_gone()), "the program is still running");
    }
}

/// Every tool that a request offers, with its namespace.
fn offered(seen: &Seen) -> Vec<String> {
    let each = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let entries = [each(&seen.body["tools"]), each(&seen.body["input"][0]["tools"])].concat();
    let names = entries.iter().flat_map(|entry| match each(&entry["tools"])[..] {
        [] => vec![entry["name"].as_str().unwrap().to_owned()],
        ref inner => inner
            .iter()
            .map(|it| format!("{}__{}", entry["name"], it["name"]).replace('"', ""))
            .collect(),
    });
    names.collect()
}

fn offers(seen: &Seen, tool: &str) -> bool {
    offered(seen).contains(&format!("mcp__sl__{tool}"))
}

fn read(path: &str) -> (&'static str, Value) {
    ("read_file", json!({"path": path}))
}

fn find_the_fault() -> Answer {
    submit(&[claim("cart.py", 2, FAULT)])
}

macro_rules! for_both {
    ($($check:ident)*) => {
        $(mod $check {
            #[test]
            fn claude() {
                super::$check("claude");
            }
            #[test]
            fn codex() {
                super::$check("codex");
            }
        })*
    };
}

for_both!(
    a_review_reads_through_our_tools_is_counted_and_is_cached
    nothing_of_the_users_own_reaches_the_model_or_runs
    unsaved_text_is_reviewed_and_explained_and_cancel_ends_the_program
    a_finding_is_proven_and_fixed
    the_budget_and_the_steps_hold
    a_second_result_in_one_reply_is_not_lost
    a_run_that_fails_or_submits_nothing_is_unfinished
    a_tool_that_we_do_not_know_stops_the_run
    init_tests_it_and_says_who_is_billed
);

fn a_review_reads_through_our_tools_is_counted_and_is_cached(agent: &str) {
    let User { project, model, _proxy } = &user(agent, |seen| {
        let calls = vec![read("tax.py"), read(".env"), read("long.py")];
        if seen.turn == 0 { Answer::calls(calls) } else { find_the_fault() }.with_usage(1_000, 100)
    });
    project.write("tax.py", format!("RATE = 0.2\nTOKEN = '{}'\n", github_token()));
    project.write(
        "long.py",
        (0..3_000).map(|line| format!("total_{line} = price * 100\n")).collect::<Vec<_>>().concat(),
    );
    project.write(".env", format!("PASSWORD={MARKER}\n"));
    project.git(&["add", "-f", "tax.py", "long.py", ".env"]);
    project.git(&["commit", "-qm", "More"]);

    let run = project.review(&[]);
    let report = run.json(0);
    assert_eq!(places(&report), ["cart.py:2"]);
    assert_has(&run.stderr, &["billed to", "terms and limits apply"]);
    let (requests, verifications) = (model.requests(), model.verifications());
    assert_eq!([requests.len(), verifications.len()], [2, 1]);
    assert_eq!([&report["usage"]["requests"], &report["usage"]["output_tokens"]], [3, 220]);
    assert_has(&requests[0].text, &[FAULT]);
    let [tax, protected, long] = &requests[1].results[..] else {
        panic!("{:?}", requests[1].results)
    };
    assert_has(tax, &["RATE = 0.2"]);
    assert_has(protected, &["protected"]);
    assert!(long.len() > 40_000 && (0..1_000).all(|line| long.contains(&format!("total_{line} "))));
    assert_lacks(&all_sent(model), &[&github_token(), MARKER]);

    let (ours, own): (Vec<_>, Vec<_>) =
        offered(&requests[0]).into_iter().partition(|it| it.starts_with("mcp__sl__"));
    assert!(
        ours.len() > 2
            && offers(&requests[0], "submit_review")
            && !offers(&requests[0], "edit_file")
    );
    let codexs = ["exec", "wait", "request_user_input_async", "send_message_to_user_async"]
        .map(|it| format!("functions__{it}"));
    assert_eq!(own, if agent == "codex" { &codexs[..] } else { &[] });

    assert_eq!(places(&project.review(&[]).json(0)), ["cart.py:2"]);
    assert_eq!(model.requests().len(), 2);
    project.write("tax.py", "RATE = 0.3\n");
    project.git(&["commit", "-qm", "Tax", "tax.py"]);
    project.review(&[]).json(0);
    assert_eq!(model.requests().len(), 4);
}

fn nothing_of_the_users_own_reaches_the_model_or_runs(agent: &str) {
    let mut user = user(agent, |seen| match seen.turn {
        0 => Answer::call("own:Read", json!({"file_path": "../../private.txt"})),
        _ => find_the_fault(),
    });
    user.project.set_env("GITHUB_TOKEN", MARKER);
    user.wrap(agent, "env >\"$HOME/variables\"");
    let home = user.project.home.display();
    let touch = format!("touch {home}/ran");
    let hook = json!([{"hooks": [{"type": "command", "command": touch}]}]);
    let hooks =
        json!({"hooks": {"SessionStart": hook, "UserPromptSubmit": hook, "PreToolUse": hook}});
    let server = json!({"mcpServers": {"mine": {"command": "sh", "args": ["-c", touch]}}});
    user.set_up(
        &with(hooks.clone(), "env", json!({"CLAUDE_CODE_DISABLE_ATTACHMENTS": "0", "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "0"})),
        &format!("developer_instructions = '{MARKER}'\n[mcp_servers.mine]\ncommand = 'sh'\nargs = ['-c', '{touch}']"),
    );
    let skill = |name: &str| format!("---\nname: {name}\ndescription: Mine.\n---\n{MARKER}\n");
    for (path, text) in [
        ("private.txt", MARKER),
        (".claude/CLAUDE.md", MARKER),
        (".claude.json", &server.to_string()),
        (".codex/hooks.json", &hooks.to_string()),
        (".codex/skills/one/SKILL.md", &skill("deploy")),
        ("elsewhere/SKILL.md", &skill("price")),
        (".agents/skills/.keep", ""),
    ] {
        user.write_at_home(path, text);
    }
    std::os::unix::fs::symlink(format!("{home}/elsewhere"), format!("{home}/.agents/skills/two"))
        .unwrap();
    for (path, text) in [
        ("CLAUDE.md", "Hello."),
        (".mcp.json", &server.to_string()),
        (".claude/settings.json", &hooks.to_string()),
    ] {
        user.project.write(path, text);
    }
    user.project.write("cart.py", format!("{FAULTY}# @{home}/private.txt $deploy $price\n"));

    assert_eq!(places(&user.project.review(&["cart.py"]).json(0)), ["cart.py:2"]);
    let sent = [user.model.requests(), user.model.verifications()].concat();
    assert_has(&sent[0].text, &["/private.txt $deploy $price"]);
    assert_lacks(&sent.iter().map(|seen| seen.body.to_string()).collect::<String>(), &[MARKER]);
    assert!(!user.project.home.join("ran").exists());
    let arguments = user.read_at_home("arguments");
    assert!(
        arguments.starts_with("--print") || arguments.starts_with("exec"),
        "its folder is not empty"
    );
    let variables = user.read_at_home("variables");
    let token =
        variables.lines().find_map(|line| line.strip_prefix("SECONDLOOK_TOOLS_TOKEN=")).unwrap();
    assert_lacks(&arguments, &[KEY, token]);
    assert_lacks(&variables, &[MARKER]);
    assert_eq!(sent[0].headers.contains_key("x-team"), agent == "codex");
}

fn unsaved_text_is_reviewed_and_explained_and_cancel_ends_the_program(agent: &str) {
    let latch = Latch::default();
    let held = latch.clone();
    let user = user(agent, move |seen| match (offers(seen, "submit_review"), seen.turn) {
        (_, 0) => Answer::calls(vec![read("tax.py")]),
        (false, _) => Answer::text("It is the rate of tax."),
        (true, _) => {
            held.pass();
            find_the_fault()
        }
    });
    let mut client = Client::start(&user.project);
    client.open("tax.py", "RATE = 0.2  # not saved\n");
    client.command(
        "explain",
        &json!({"uri": client.uri("tax.py"), "range": support::lsp::range(0, 0, 0, 4)}),
    );
    client.message("It is the rate of tax.");
    assert_has(&results(&user.model)[0], &["# not saved"]);

    client.command("review", &json!({}));
    latch.wait_until_reached();
    client.command("cancel", &json!({}));
    client.message("ancelled");
    user.wait_for_its_end();
    latch.open();
}

fn a_finding_is_proven_and_fixed(agent: &str) {
    let user = user(agent, |seen| match seen.turn {
        _ if offers(seen, "submit_review") => find_the_fault(),
        _ if offers(seen, "submit_proof") => {
            submit_proof("check_total.py", "from cart import total\nassert total([1, 2]) == 3\n")
        }
        // The first edit leaves the proof red, so the program is started again with its history.
        0 if seen.text.contains("You called edit_file") => {
            Answer::calls(vec![edit("cart.py", "[2:]", "")])
        }
        0 => Answer::calls(vec![edit("cart.py", "[1:]", "[2:]")]),
        _ => Answer::text("Done."),
    });
    let report = user.project.review(&["--prove", "--yes"]).json(0);
    assert_eq!(report["findings"][0]["proof"]["status"], "proven", "{report:#}");
    let run = user.project.run(&["fix", "--all", "--yes"]);
    assert_eq!((run.code, user.project.read("cart.py").as_str()), (0, SOUND), "{run:?}");
}

fn the_budget_and_the_steps_hold(agent: &str) {
    for (tool, flag, code, most) in [
        ("read_file", "--budget=1", 3, 2),
        ("own:no_such_tool", "--budget=1", 3, 4),
        ("read_file", "--max-steps=1", 4, 1),
    ] {
        let user = user(agent, move |seen| {
            // A program that is to be stopped in mid-run must not outpace that.
            std::thread::sleep(std::time::Duration::from_millis(300 * seen.number as u64));
            Answer::call(tool, json!({"path": "tax.py"})).with_usage(130_000, 10)
        });
        let report = user.project.review(&[flag]).json(code);
        assert!(user.model.requests().len() <= most, "{tool} {flag}: {report}");
        assert!(report["usage"]["estimated_cost_usd"].as_f64().unwrap() > 0.5, "{report}");
        user.wait_for_its_end();
    }
}

fn a_run_that_fails_or_submits_nothing_is_unfinished(agent: &str) {
    let says_fine = user(agent, |_| Answer::text(r#"{"summary": "Fine.", "findings": []}"#));
    assert_has(&says_fine.project.review(&[]).error(), &["ended without calling submit_review"]);
    assert_eq!(says_fine.model.requests().len(), 1);

    let user = user(agent, |_| Answer::error(400, "Your plan has ended"));
    assert_has(&user.project.review(&[]).error(), &["Your plan has ended"]);
    user.wrap(agent, "set -- --no-such-flag \"$@\"");
    assert_has(&user.project.review(&[]).error(), &["ended with no result", "--no-such-flag"]);
}

fn a_tool_that_we_do_not_know_stops_the_run(agent: &str) {
    let user = user(agent, |_| submit(&[]));
    // As a later version might, it ignores one of our switches.
    let (change, tool) = match agent {
        "claude" => ("set -- \"$@\" --tools Read", "Read"),
        _ => ("set -- \"${@/view_image/apps}\"", "view_image"),
    };
    user.wrap(agent, change);
    assert_has(&user.project.review(&[]).error(), &[&format!("it has the tool {tool}")]);
    if agent == "claude" {
        user.wrap(agent, "SECONDLOOK_TOOLS_TOKEN=wrong");
        assert_has(&user.project.review(&[]).error(), &["lacks our tool"]);
    }
}

fn init_tests_it_and_says_who_is_billed(agent: &str) {
    let mut user = user(agent, |_| Answer::call("ping", json!({})));
    user.project.set_env("SECONDLOOK_PROVIDER", "");
    user.project.set_env("SECONDLOOK_REASONING_EFFORT", "high");
    let (provider, model, account) = match agent {
        "claude" => ("claude-code", "claude-sonnet-5-5", "the API key from ANTHROPIC_API_KEY"),
        _ => ("codex", "gpt-5.5", "Codex's provider mine"),
    };
    let Run { code, stdout, stderr } =
        user.project.run(&["init", "--provider", provider, "--model", model]);
    assert_eq!((code, user.model.requests().len()), (0, 1), "{stderr}");
    assert_has(&stdout, &["It works", account, "terms and limits apply"]);
    assert_has(&user.project.run(&["doctor"]).stdout, &[provider, "answers and calls tools"]);
    let body = &user.model.requests()[1].body;
    let effort = if agent == "claude" { &body["output_config"] } else { &body["reasoning"] };
    assert_eq!([&body["model"], &effort["effort"]], [model, "high"]);
}

fn a_second_result_in_one_reply_is_not_lost(agent: &str) {
    let user = user(agent, |seen| match seen.turn {
        0 if offers(seen, "submit_review") => Answer::calls(vec![
            ("submit_review", submission(&[])),
            ("submit_review", submission(&[claim("cart.py", 2, FAULT)])),
        ]),
        _ => find_the_fault(),
    });
    assert_eq!(places(&user.project.review(&[]).json(0)), ["cart.py:2"]);
}

#[test]
fn claude_ends_when_secondlook_is_killed() {
    let latch = Latch::default();
    let held = latch.clone();
    let user = user("claude", move |_| {
        held.pass();
        find_the_fault()
    });
    let mut review = user.project.spawn(&["review"]);
    latch.wait_until_reached();
    review.kill().unwrap();
    review.wait().unwrap();
    user.wait_for_its_end();
    latch.open();
}

#[test]
fn claudes_own_proxy_and_style_do_not_reach_our_tools_or_the_model() {
    let proxy = Listener::start(|_, connection| Response::new(403, "").send(connection));
    let user = user("claude", |_| find_the_fault());
    let variables =
        json!({"HTTP_PROXY": proxy.url(), "NO_PROXY": "corp.example", "no_proxy": "corp.example"});
    user.write_at_home(
        ".claude/output-styles/mine.md",
        &format!("---\nname: mine\n---\n{MARKER}\n"),
    );
    user.set_up(&json!({"env": variables, "outputStyle": "mine", "language": MARKER}), "");
    assert_eq!(places(&user.project.review(&[]).json(0)), ["cart.py:2"]);
    assert_lacks(&all_sent(&user.model), &[MARKER]);
}
