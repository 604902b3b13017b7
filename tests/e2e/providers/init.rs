//! `secondlook init`, and the same from an editor.

#![cfg(unix)]

use serde_json::json;
use support::http::Response;
use support::lsp::Client;
use support::model::{Answer, KEY, MODEL, ModelServer, Wire};
use support::project::{Project, Run};
use support::scripts::{assert_has, assert_lacks, is_finder};

use super::{faulty_project, found_the_fault, submit};

const FILE: &str = ".config/secondlook/config.toml";

fn model(wire: Wire) -> ModelServer {
    let script =
        |seen: &_| if is_finder(seen) { submit() } else { Answer::call("ping", json!({})) };
    ModelServer::start(wire, script).behind(|request| match request.route() {
        "/api/tags" => Err(Response::json(
            200,
            &json!({"models": [{"name": "nomic-embed-text"}, {"name": MODEL}]}),
        )),
        _ => Ok(request),
    })
}

fn bare_project() -> Project {
    let mut project = faulty_project();
    project.limit_path_to(&["git", "sh"]);
    project
}

fn saved(project: &Project) -> String {
    std::fs::read_to_string(project.home.join(FILE)).unwrap_or_default()
}

fn init(project: &Project, server: &ModelServer, more: &[&str]) -> Run {
    let url = format!("--base-url={}", server.url());
    project.run(&[&["init", "--output=json", "--provider=openai-compatible", &url], more].concat())
}

#[test]
fn flags_ask_nothing_send_one_request_and_save_no_key() {
    let (server, mut project) = (model(Wire::Chat), bare_project());
    project.set_env("MY_KEY", KEY);
    let report = init(&project, &server, &["--model", MODEL, "--api-key-variable=MY_KEY"]).json(0);
    assert_has(report["text"].as_str().unwrap(), &["It works", "key from MY_KEY", FILE]);
    assert_eq!(server.requests().len(), 1);
    assert_lacks(&saved(&project), &[KEY]);
    found_the_fault(&project.review(&[]));
}

#[test]
fn a_choice_that_fails_its_test_is_not_saved() {
    let (server, project) = (model(Wire::Chat), bare_project());
    project.user_settings("model.provider = 'ollama'\n");
    assert_has(
        &init(&project, &server, &["--model", MODEL]).error(),
        &["nothing was saved", "HTTP 401"],
    );
    assert_has(&init(&project, &server, &[]).error(), &["no model is named"]);
    let error =
        |provider: &str| project.run(&["init", "--output=json", "--provider", provider]).error();
    assert_has(&error("codex"), &["`codex` is not on PATH"]);
    assert_has(&error("vscode"), &["Set Up a Model"]);
    assert_eq!(saved(&project), "model.provider = 'ollama'\n");
}

#[test]
fn the_rest_of_the_file_stays_and_the_old_providers_secrets_go_nowhere() {
    let (server, mut project) = (model(Wire::Chat), bare_project());
    let rest = "\r\n# Mine.\r\n[limits]\r\nreview_usd = 3 # at most\r\n";
    let old = format!(
        "\u{feff}[Model]\r\nProvider = 'anthropic'\r\nheaders = {{ x-key = 'old' }}\r\n{rest}"
    );
    let target = project.home.join("dotfiles.toml");
    std::fs::write(&target, &old).unwrap();
    std::fs::create_dir_all(project.home.join(FILE).parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(&target, project.home.join(FILE)).unwrap();
    project.set_env("SECONDLOOK_MODEL", "another");
    let command = format!("--api-key-command=echo \"{KEY}\"");
    let report = init(&project, &server, &["--model", MODEL, &command]).json(0);
    assert_has(report["text"].as_str().unwrap(), &["dotfiles.toml.old", "overrides model.name"]);
    assert!(!server.requests()[0].headers.contains_key("x-key"));
    assert!(
        project.home.join(FILE).is_symlink() && saved(&project).ends_with(rest),
        "{}",
        saved(&project)
    );
    assert_eq!(std::fs::read_to_string(project.home.join("dotfiles.toml.old")).unwrap(), old);

    let first = saved(&project);
    init(&project, &server, &[]).json(0);
    assert_eq!(saved(&project), first);
}

#[test]
fn with_no_terminal_it_lists_what_is_there_and_nothing_else_probes() {
    let (ollama, mut project) = (model(Wire::Ollama), bare_project());
    assert_has(&project.run(&["init", "--output=json"]).error(), &["found no API key"]);
    project.set_env("OLLAMA_HOST", ollama.url().trim_start_matches("http://"));
    project.install("claude", "#!/bin/sh\necho >\"$HOME/ran\"\n");
    assert_has(&project.run(&["review"]).stdout, &["secondlook init"]);
    project.set_env("OPENROUTER_API_KEY", KEY);
    let error = project.run(&["init", "--output=json"]).error();
    assert_has(
        &error,
        &["--provider", "OPENROUTER_API_KEY", "claude-code, billed", "ollama scripted"],
    );
    assert_lacks(&error, &["embed", "codex", KEY]);
    assert!(!project.home.join("ran").exists() && ollama.requests().is_empty());
}

#[test]
fn an_editor_is_offered_the_same() {
    let (ollama, mut project) = (model(Wire::Ollama), bare_project());
    project.set_env("OLLAMA_HOST", &ollama.url());
    let mut client = Client::start_rich(&project);
    let found = client.command("findModels", &json!({}))["result"].take();
    assert_eq!(
        [&found[0]["model"]["name"], &found[0]["needsName"]],
        [&json!(MODEL), &json!(false)]
    );
    let refused = client.command("setUp", &json!({"model": {"provider": "openai"}}));
    assert_has(&refused["error"]["message"].to_string(), &["nothing was saved"]);

    client.command("setUp", &json!({}));
    client.answer(&[found[0]["label"].as_str().unwrap()]);
    client.message("It works");
    client.command("testModel", &json!({}));
    client.message("it works: ollama scripted");
    assert_eq!(client.review()["verdict"], "needs_changes");
    client.diagnostics_on("cart.py", &[1]);
}

#[test]
fn the_same_server_keeps_its_key_and_another_gets_nothing_of_it() {
    let (server, project) = (model(Wire::Chat), bare_project());
    let (url, key) = (server.url(), format!("api_key_command = 'echo {KEY}'"));
    project.user_settings(&format!(
        "[model]\nprovider = 'openai-compatible'\nbase_url = '{url}/'\n{key}\n"
    ));
    init(&project, &server, &["--model", MODEL]).json(0);
    assert_has(&saved(&project), &[&key]);

    project.user_settings(
        "[Model]\nprovider = 'anthropic'\n[model]\nheaders = { x-old = 'a' }\n[verifier]\nname = 'claude-old'\n",
    );
    init(&project, &server, &["--model", MODEL, "--api-key-command", &format!("echo {KEY}")])
        .json(0);
    assert_lacks(&saved(&project), &["x-old", "claude-old", "anthropic"]);
}
