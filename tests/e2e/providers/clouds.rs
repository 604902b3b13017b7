//! Clouds, gateways and proxies. Each cloud is set up by the lines that the manual gives for it.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::json;
use support::http::{Request, Response};
use support::model::{KEY, ModelServer, Wire};
use support::project::checkout;
use support::scripts::{assert_has, assert_lacks};

use super::{faulty_project, found_the_fault, project_for, submit};

/// The manual's settings under this heading, with `server` in place of the cloud's host.
fn documented(heading: &str, server: &ModelServer) -> String {
    let manual = std::fs::read_to_string(checkout().join("docs/clouds.md")).unwrap();
    let section = manual.split_once(&format!("# {heading}")).unwrap().1;
    let settings = section.split("```").nth(1).unwrap().strip_prefix("toml").unwrap();
    let host = settings.split_once("https://").unwrap().1.split('/').next().unwrap();
    settings.replace(&format!("https://{host}"), server.url().trim_end_matches("/v1"))
}

/// A gateway that takes only this path and this header for the key, as the cloud does.
fn cloud(wire: Wire, path: &'static str, key_header: &'static str) -> ModelServer {
    ModelServer::start(wire, |_| submit()).behind(move |mut request: Request| {
        let given = ["authorization", "x-api-key"].map(|name| request.headers.remove(name));
        let expected = match key_header {
            "authorization" => [Some(format!("Bearer {KEY}")), None],
            _ => [None, Some(KEY.to_owned())],
        };
        if request.path != path || given != expected {
            return Err(Response::new(403, format!("{} {given:?}", request.path)));
        }
        if path.ends_with("RawPredict") {
            let body = request.body.as_object_mut().unwrap();
            assert_eq!(body.remove("anthropic_version"), Some(json!("vertex-2023-10-16")));
            assert_eq!(body.remove("model"), None);
            request.headers.insert("anthropic-version".into(), "2023-06-01".into());
        }
        request.body["model"] = "scripted".into();
        request.headers.insert("authorization".into(), format!("Bearer {KEY}"));
        request.headers.insert("x-api-key".into(), KEY.into());
        request.path = match wire {
            Wire::Anthropic => "/v1/messages",
            Wire::Responses => "/v1/responses",
            _ => "/v1/chat/completions",
        }
        .into();
        Ok(request)
    })
}

#[test]
#[cfg(unix)]
fn each_cloud_works_from_its_lines_in_the_manual() {
    let vertex_claude = "/v1/projects/PROJECT/locations/global/publishers/anthropic/models/claude-sonnet-5-5:streamRawPredict";
    let vertex_gemini = "/v1/projects/PROJECT/locations/global/endpoints/openapi/chat/completions";
    let bearer = "authorization";
    for (heading, wire, path, key_header, variable) in [
        (
            "Claude on Bedrock",
            Wire::Anthropic,
            "/anthropic/v1/messages",
            bearer,
            "AWS_BEARER_TOKEN_BEDROCK",
        ),
        ("Claude on Vertex", Wire::Anthropic, vertex_claude, bearer, "UNUSED"),
        ("Gemini on Vertex", Wire::Chat, vertex_gemini, bearer, "UNUSED"),
        ("Azure OpenAI", Wire::Responses, "/openai/v1/responses", bearer, "AZURE_OPENAI_API_KEY"),
        (
            "Claude on Azure",
            Wire::Anthropic,
            "/anthropic/v1/messages",
            "x-api-key",
            "ANTHROPIC_FOUNDRY_API_KEY",
        ),
        ("The Gemini API", Wire::Chat, "/v1beta/openai/chat/completions", bearer, "GEMINI_API_KEY"),
        ("OpenRouter", Wire::Chat, "/api/v1/chat/completions", bearer, "OPENROUTER_API_KEY"),
    ] {
        let server = cloud(wire, path, key_header);
        let mut project = faulty_project();
        project.limit_path_to(&["git", "sh"]);
        project.install(
            "gcloud",
            &format!("#!/bin/sh\n[ \"$*\" = 'auth print-access-token' ] && echo {KEY}\n"),
        );
        project.user_settings(&documented(heading, &server));
        project.set_env(variable, KEY);
        project.set_env("ANTHROPIC_API_KEY", "a-key-for-another-company");
        let report = found_the_fault(&project.review(&[]));
        assert!(
            report["usage"]["estimated_cost_usd"].is_number() || heading.contains("Azure OpenAI"),
            "{heading}"
        );
    }
}

#[test]
#[cfg(unix)]
fn the_key_command_is_run_again_when_its_token_is_refused_and_only_once() {
    let server = ModelServer::chat(|_| submit());
    let mut project = project_for(&server);
    project.set_env("SECONDLOOK_API_KEY", "");
    let runs = || std::fs::read_to_string(project.home.join("runs")).unwrap().lines().count();
    let first_expired = format!("test -e runs && echo {KEY} || echo an-expired-token; echo >>runs");
    project.user_settings(&format!("model.api_key_command = '{first_expired}'\n"));
    found_the_fault(&project.review(&[]));
    assert_eq!(runs(), 2);

    project.user_settings("model.api_key_command = 'echo >>runs; echo always-refused-$$'\n");
    let error = project.review(&["--no-cache"]).error();
    assert_has(&error, &["HTTP 401", "`model.api_key_command`"]);
    assert_lacks(&error, &["always-refused"]);
    assert_eq!(runs(), 4);
}

#[test]
fn anthropics_variables_for_a_gateway_are_obeyed_once_the_provider_is_named() {
    let server = cloud(Wire::Anthropic, "/v1/messages", "authorization");
    let mut project = faulty_project();
    project.set_env("ANTHROPIC_AUTH_TOKEN", KEY);
    project.set_env("ANTHROPIC_BASE_URL", &server.url());
    project.set_env("ANTHROPIC_CUSTOM_HEADERS", "X-Team: shop\r\nX-Trace: a:b");
    assert!(project.review(&[]).json(0)["model"].is_null());
    found_the_fault(&project.review(&["--provider=anthropic"]));
    let headers = &server.requests()[0].headers;
    assert_eq!([&headers["x-team"], &headers["x-trace"]], ["shop", "a:b"]);
}

#[test]
fn headers_are_kept_from_other_servers_and_from_the_screen() {
    const SECRET: &str = "a-secret-of-the-gateway";
    let (main, other) = (ModelServer::chat(|_| submit()), ModelServer::chat(|_| submit()));
    let mut project = faulty_project();
    project.set_env("SECONDLOOK_API_KEY", KEY);
    project.set_env("SECONDLOOK_VERIFIER_API_KEY", KEY);
    project.user_settings(&format!(
        "[model]\nprovider = 'openai-compatible'\nname = 'scripted'\nbase_url = '{}'\nheaders = {{ 'X.Gateway-Key' = '{SECRET}' }}\n\
         [verifier]\nbase_url = '{}'\n",
        main.url(),
        other.url()
    ));
    found_the_fault(&project.review(&[]));
    assert_eq!(main.requests()[0].headers["x.gateway-key"], SECRET);
    assert_lacks(&project.run(&["doctor", "--no-model"]).stdout, &[SECRET]);
    project.set_env("SECONDLOOK_BASE_URL", &other.url());
    found_the_fault(&project.review(&[]));
    for seen in [&other.verifications()[0], &other.requests()[0]] {
        assert!(!seen.headers.contains_key("x.gateway-key"));
    }
}

#[test]
fn a_bad_header_or_file_is_named_and_a_misplaced_key_is_not_repeated() {
    let project = project_for(&ModelServer::chat(|_| submit()));
    for (setting, words) in [
        ("model.headers = { 'X-Key: misplaced' = 'a' }", "`model.headers`"),
        ("model.headers = { a = \"misplaced\\nb: c\" }", "line break"),
        ("model.headers = { a = 1 }", "`model.headers`"),
        ("model.api_key_header = 'Bearer misplaced'", "`model.api_key_header`"),
        ("network.ca_file = 'ca.pem'", "full path"),
    ] {
        project.user_settings(setting);
        let error = project.review(&[]).error();
        assert_has(&error, &[words]);
        assert_lacks(&error, &["misplaced"]);
    }
}

#[test]
fn a_repository_needs_trust_for_all_of_these_and_can_never_choose_a_program() {
    let server = ModelServer::chat(|_| submit());
    let mut project = project_for(&server);
    let keys = [
        "model.headers",
        "model.api_key_header",
        "model.api_key_variable",
        "model.reasoning_effort",
        "network.ca_file",
    ];
    let values = [
        "{ x-team = 'shop' }",
        "'x-key'",
        "'HOME'",
        "'max'",
        &format!("'{}'", project.home.display()),
    ];
    let lines = keys.iter().zip(values).map(|(key, value)| format!("{key} = {value}\n"));
    project.write(".secondlook/config.toml", lines.collect::<Vec<_>>().concat());
    let run = project.review(&["cart.py"]);
    found_the_fault(&run);
    assert_has(&run.stderr, &keys);
    let seen = &server.requests()[0];
    assert!(!seen.headers.contains_key("x-team") && seen.body.get("reasoning_effort").is_none());

    for name in ["PROVIDER", "MODEL", "BASE_URL", "API_KEY"] {
        project.set_env(&format!("SECONDLOOK_{name}"), "");
    }
    project.limit_path_to(&["git"]);
    for provider in ["claude-code", "Codex", "vscode"] {
        project.write(
            ".secondlook/config.toml",
            format!("[Model]\nprovider = '{provider}'\nname = 'x'\n"),
        );
        let run = project.review(&["--trust-repo", "--no-analyzers"]);
        assert!(run.json(0)["model"].is_null());
        assert_has(&run.stderr, &["only you can choose"]);
    }
}

#[test]
fn a_socks_proxy_is_used_and_resolves_the_name() {
    let server = ModelServer::chat(|_| submit());
    let target = server.url().split('/').nth(2).unwrap().to_owned();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut project = project_for(&server);
    project.set_env("ALL_PROXY", &format!("socks5h://{}", proxy.local_addr().unwrap()));
    project.set_env("SECONDLOOK_BASE_URL", "http://model.invalid/v1");
    std::thread::spawn(move || {
        for mut client in proxy.incoming().flatten() {
            let connect = [b"\x05\x01\x00\x03\x0dmodel.invalid", &b"\x00\x50"[..]].concat();
            for (expected, reply) in [
                (&b"\x05\x01\x00"[..], &b"\x05\x00"[..]),
                (&connect, b"\x05\x00\x00\x01\0\0\0\0\0\0"),
            ] {
                let mut sent = vec![0; expected.len()];
                client.read_exact(&mut sent).unwrap();
                assert_eq!(sent, expected);
                client.write_all(reply).unwrap();
            }
            let model = TcpStream::connect(&target).unwrap();
            for (from, to) in [(&client, &model), (&model, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    found_the_fault(&project.review(&[]));

    project.set_env("ALL_PROXY", "socks5h://127.0.0.1:0");
    assert_has(&project.review(&["--no-cache"]).error(), &["check the proxy in ALL_PROXY"]);
}

#[test]
fn a_key_never_follows_a_change_of_provider_or_server() {
    let [gateway, vendor] =
        [Wire::Chat, Wire::Anthropic].map(|it| ModelServer::start(it, |_| submit()));
    let mut project = faulty_project();
    project.set_env("ANTHROPIC_API_KEY", KEY);
    project.set_env("ANTHROPIC_BASE_URL", &vendor.url());
    project.set_env("OTHER_KEY", "the-key-of-another-company");
    let keys = ["api_key_variable = 'OTHER_KEY'", "api_key_command = 'echo another-key'"];
    for key in keys {
        let url = gateway.url();
        project.user_settings(&format!(
            "[model]\nprovider = 'openai-compatible'\nbase_url = '{url}'\n{key}\n"
        ));
        found_the_fault(&project.review(&["--provider=anthropic", "--model=scripted"]));
    }
    let requests = vendor.requests().len();
    project.set_env("SECONDLOOK_BASE_URL", &vendor.url());
    let (url, key) = (gateway.url(), keys[0]);
    project.user_settings(&format!("[model]\nprovider = 'anthropic'\nbase_url = '{url}'\n{key}\n"));
    assert_has(&project.review(&["--no-cache"]).error(), &["for this one, set SECONDLOOK_API_KEY"]);
    assert_eq!((gateway.requests().len(), vendor.requests().len()), (0, requests));
}

#[test]
fn a_workflow_for_a_cloud_has_its_header_and_does_not_ask_for_the_vendors_key() {
    let (server, project) = (ModelServer::chat(|_| submit()), faulty_project());
    project.user_settings(&documented("Claude on Bedrock", &server));
    let workflow = project.run(&["install", "review", "--forge=github", "--print"]).stdout;
    assert_has(
        &workflow,
        &["SECONDLOOK_API_KEY_HEADER: \"Authorization\"", "secrets.SECONDLOOK_API_KEY"],
    );
    assert_lacks(&workflow, &["ANTHROPIC_API_KEY"]);
}
