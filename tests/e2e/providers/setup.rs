//! Choosing a provider, and what happens to its key.

use support::model::{Answer, KEY, ModelServer, Wire};

use super::{assert_mentions, faulty_project, found_the_fault, project_for, submit};

const VENDORS: [(Wire, &str); 2] =
    [(Wire::Anthropic, "ANTHROPIC_API_KEY"), (Wire::Responses, "OPENAI_API_KEY")];

#[test]
fn a_vendors_key_picks_its_provider() {
    for (wire, variable) in VENDORS {
        let server = ModelServer::start(wire, |_| submit());
        let mut project = faulty_project();
        project.set_env("SECONDLOOK_BASE_URL", &format!("{}/", server.url()));
        project.set_env("ANTHROPIC_API_KEY", " ");
        project.set_env(variable, KEY);
        found_the_fault(&project.review(&["--model", "scripted"]));
    }
}

#[test]
fn a_vendors_key_goes_where_its_own_variable_points() {
    for (wire, variable) in VENDORS {
        let server = ModelServer::start(wire, |_| submit());
        let mut project = faulty_project();
        project.set_env(&variable.replace("API_KEY", "BASE_URL"), &server.url());
        project.set_env(variable, KEY);
        // This sends nothing, so a fault here cannot reach the vendor.
        let shown = project.run(&["doctor", "--no-model", "--model", "scripted"]).stdout;
        assert_mentions(&shown, &[&server.url()]);
        let run = project.review(&["--model", "scripted", "--budget", "1"]);
        found_the_fault(&run);
        assert_mentions(
            &run.stderr,
            &["scripted: price unknown, so counted as $15 in and $75 out"],
        );
    }
}

#[test]
fn a_vendors_key_goes_to_no_other_provider() {
    for wire in Wire::ALL {
        let server = ModelServer::start(wire, |_| submit());
        let mut project = project_for(&server);
        project.set_env("SECONDLOOK_API_KEY", "");
        for (vendor, variable) in VENDORS {
            project.set_env(variable, if vendor == wire { KEY } else { "key-of-another-company" });
        }
        project.review(&[]);
        let requests = server.requests();
        assert_eq!(requests.len(), 1);
        assert!(!format!("{requests:?}").contains("another-company"), "{wire:?}");
    }
}

#[test]
fn a_rejected_key_is_traced_to_its_source_and_never_shown() {
    for wire in [Wire::Anthropic, Wire::Responses, Wire::Chat] {
        let server = ModelServer::start(wire, |_| submit());
        let mut project = project_for(&server);
        project.set_env("SECONDLOOK_API_KEY", "");
        project.user_settings("[model]\napi_key_command = 'printf %s-%s mistaken sesame'\n");
        let run = project.review(&["-v"]);
        assert_mentions(&run.error(), &["HTTP 401", "incorrect API key", "model.api_key_command"]);
        assert!(!format!("{run:?}").contains("mistaken-sesame"), "{run:?}");
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_key_command_gives_its_first_line_and_outranks_the_vendors_variable() {
    let server = ModelServer::start(Wire::Anthropic, |_| submit());
    let mut project = project_for(&server);
    project.set_env("SECONDLOOK_API_KEY", "");
    project.set_env("ANTHROPIC_API_KEY", "an-expired-key");
    project.user_settings(&format!("[model]\napi_key_command = 'echo {KEY}; echo a note'\n"));
    found_the_fault(&project.review(&[]));
    assert_eq!(server.requests()[0].headers["x-api-key"], KEY);
}

#[test]
fn an_incomplete_set_up_says_what_is_missing() {
    let server = ModelServer::start(Wire::Responses, |_| submit());
    let failing = "api_key_command = 'echo vault is locked >&2; exit 1'";
    for (variable, value, setting, expected) in [
        ("SECONDLOOK_PROVIDER", "", "", "no provider is named"),
        ("SECONDLOOK_MODEL", "", "", "set SECONDLOOK_MODEL"),
        ("SECONDLOOK_BASE_URL", "example.invalid/v1", "", "starts with http://"),
        ("SECONDLOOK_API_KEY", "", "", "set OPENAI_API_KEY"),
        ("SECONDLOOK_API_KEY", "two words", "", "give the key alone"),
        ("SECONDLOOK_API_KEY", "", failing, "vault is locked"),
        ("SECONDLOOK_API_KEY", "", "api_key_command = 'true'", "printed nothing"),
        ("SECONDLOOK_API_KEY", KEY, "input_price = 1", "model.output_price"),
    ] {
        let mut project = project_for(&server);
        project.set_env(variable, value);
        project.user_settings(&format!("[model]\n{setting}\n"));
        assert_mentions(&project.review(&[]).error(), &[expected]);
    }
    assert!(server.requests().is_empty());
}

#[test]
fn a_local_server_needs_no_certificates_and_bypasses_the_proxy() {
    let proxy = ModelServer::start(Wire::Ollama, |_| Answer::error(502, "No route"));
    let server = ModelServer::chat(|_| submit());
    let mut project = project_for(&server);
    project.set_env("ALL_PROXY", &proxy.url());
    let nowhere = project.home.join("no-certificates").display().to_string();
    project.set_env("SSL_CERT_FILE", &nowhere);
    project.set_env("SSL_CERT_DIR", &nowhere);
    found_the_fault(&project.review(&[]));
    assert!(proxy.requests().is_empty());
}
