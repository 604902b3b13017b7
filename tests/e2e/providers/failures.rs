//! Servers and replies that go wrong. None of them may end in a pass.

use std::net::TcpListener;

use serde_json::json;
use support::model::{Answer, Delivery, ModelServer, Wire};

use super::{
    assert_mentions, each_wire, first_then_submit, found_the_fault, project_for,
    review_of_the_fault, submit,
};

/// The error of a review whose every request gets this answer, and the number of requests.
fn failure(wire: Wire, settings: &str, answer: Answer) -> (String, usize) {
    let server = ModelServer::start(wire, move |_| answer.clone());
    let project = project_for(&server);
    project.user_settings(settings);
    (project.review(&[]).error(), server.requests().len())
}

#[test]
fn http_500_for_ever_ends_after_four_attempts() {
    each_wire(|wire| {
        let (error, requests) = failure(wire, "", Answer::error(500, "It broke."));
        assert_mentions(&error, &["HTTP 500: It broke", "4 attempts", "try again later"]);
        assert_eq!(requests, 4);
    });
}

#[test]
fn a_rate_limit_is_waited_out_for_as_long_as_the_server_asks() {
    each_wire(|wire| {
        let limited = Answer::error(429, "Slow down").with_header("retry-after", "1");
        let server = ModelServer::start(wire, first_then_submit(limited));
        let run = project_for(&server).review(&[]);
        assert_eq!(found_the_fault(&run)["usage"]["requests"], 3);
        assert_mentions(&run.stderr, &["retrying in 1.0 s", "HTTP 429"]);
    });
}

#[test]
fn a_rate_limit_inside_a_stream_is_waited_out_and_costs_nothing() {
    let error = json!({"code": "rate_limit_exceeded", "message": "Please try again in 1.2s."});
    let events = [json!({"type": "response.created"}), json!({"type": "error", "error": error})];
    let stream = events.map(|event| format!("data: {event}\n\n")).concat();
    let input_tokens = |server: ModelServer, waits: &[&str]| {
        let run = project_for(&server).review(&[]);
        assert_mentions(&run.stderr, waits);
        found_the_fault(&run)["usage"]["input_tokens"].clone()
    };
    let limited = first_then_submit(Answer::verbatim("text/event-stream", &stream));
    assert_eq!(
        input_tokens(ModelServer::start(Wire::Responses, limited), &["retrying in 1.2 s"]),
        input_tokens(ModelServer::start(Wire::Responses, |_| submit()), &[])
    );
}

#[test]
fn a_reply_that_the_server_could_not_hold_to_its_schema_is_not_used() {
    let block = json!({"type": "text", "text": r#"{"summary": "", "findings": []}"#});
    let events = [
        json!({"type": "message_start"}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "message_delta", "delta": {"stop_reason": "schema_enforcement_failed"}}),
        json!({"type": "message_stop"}),
    ];
    let stream = events.map(|event| format!("data: {event}\n\n")).concat();
    let unheld = first_then_submit(Answer::verbatim("text/event-stream", &stream));
    found_the_fault(&project_for(&ModelServer::start(Wire::Anthropic, unheld)).review(&[]));
}

#[test]
fn what_waiting_cannot_cure_is_not_retried() {
    let no_quota = json!({"error": {"code": "insufficient_quota", "message": "No quota"}});
    let capped = json!({"error": {"details": {"error_code": "enforced_spend_limit_reached"}}});
    let later = Answer::error(429, "Slow down").with_header("retry-after", "3600");
    let hopeless = Answer::error(500, "It broke").with_header("x-should-retry", "false");
    for (wire, answer, remedy) in [
        (Wire::Responses, Answer::status(429, no_quota), "add credit"),
        (Wire::Anthropic, Answer::status(429, capped), "spending limit"),
        (Wire::Anthropic, hopeless, "try again later"),
        (Wire::Chat, later, "try again in 3600 s"),
        (Wire::Chat, Answer::error(400, "Unknown field"), "`[model]`"),
        (Wire::Chat, Answer::verbatim("text/html", "<html>Sign in</html>"), "SECONDLOOK_BASE_URL"),
    ] {
        let (error, requests) = failure(wire, "", answer);
        assert_mentions(&error, &[remedy]);
        assert_eq!(requests, 1, "{error}");
    }
}

#[test]
fn a_stream_that_breaks_is_asked_for_again() {
    each_wire(|wire| {
        for broken in [
            submit().delivered(Delivery::EndEarly),
            submit().delivered(Delivery::Disconnect),
            submit().delivered(Delivery::ErrorEvent),
            Answer::verbatim("text/event-stream", ": waiting\n\n"),
        ] {
            let server = ModelServer::start(wire, first_then_submit(broken));
            found_the_fault(&project_for(&server).review(&[]));
            let requests = server.requests();
            assert_eq!(requests.len(), 2);
            assert_eq!(requests[0].body, requests[1].body);
        }
    });
}

#[test]
fn a_stream_that_always_fails_reports_the_servers_reason() {
    each_wire(|wire| {
        let (error, _) = failure(wire, "", submit().delivered(Delivery::ErrorEvent));
        assert_mentions(&error, &["Overloaded", "4 attempts"]);
    });
}

#[test]
fn a_stream_that_stalls_times_out() {
    each_wire(|wire| {
        let settings = "[limits]\nmodel_idle_seconds = 1\nmodel_request_seconds = 4\n";
        let (error, requests) = failure(wire, settings, submit().delivered(Delivery::Stall));
        if wire == Wire::Ollama {
            // It is as silent while it writes a tool call.
            return assert_mentions(&error, &["over 4 s"]);
        }
        assert_mentions(&error, &["silent for 1 s", "limits.model_idle_seconds"]);
        assert_eq!(requests, 2);
    });
}

#[test]
fn keeping_a_stream_alive_does_not_lift_the_time_limit() {
    each_wire(|wire| {
        let settings = "[limits]\nmodel_request_seconds = 1\n";
        let (error, _) = failure(wire, settings, submit().delivered(Delivery::KeepAlive));
        assert_mentions(&error, &["over 1 s", "limits.model_request_seconds"]);
    });
}

#[test]
fn a_refusal_is_an_error() {
    for (wire, reason) in [
        (Wire::Anthropic, "cyber"),
        (Wire::Responses, "I cannot help with that"),
        (Wire::Chat, "I cannot help with that"),
    ] {
        assert_mentions(&failure(wire, "", Answer::refusal()).0, &["refused", reason]);
    }
}

#[test]
fn a_reply_that_was_cut_off_is_not_used_even_if_it_parses() {
    each_wire(|wire| {
        let (error, _) = failure(wire, "", Answer::cut_off(&review_of_the_fault().to_string()));
        assert_mentions(&error, &["cut off", "model.max_output_tokens"]);
    });
}

#[test]
fn a_context_that_nothing_fits_is_an_error() {
    each_wire(|wire| {
        let (error, _) = failure(wire, "", Answer::context_overflow());
        assert_mentions(&error, &["context", "model.context_tokens"]);
    });
}

#[test]
fn an_answer_to_a_silently_shortened_prompt_is_not_used() {
    let (error, _) = failure(Wire::Ollama, "", submit().with_usage(30, 20));
    assert_mentions(&error, &["dropped part of the prompt"]);

    let through_v1 = json!({
        "system_fingerprint": "fp_ollama",
        "choices": [{"message": {"content": review_of_the_fault().to_string()}}],
        "usage": {"prompt_tokens": 30, "completion_tokens": 20},
    });
    let (error, _) = failure(Wire::Chat, "", Answer::status(200, through_v1));
    assert_mentions(&error, &["dropped part of the prompt"]);
}

#[test]
fn a_dead_endpoint_is_named_without_its_credentials() {
    let server = ModelServer::chat(|_| submit());
    let mut project = project_for(&server);
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    project.set_env("SECONDLOOK_BASE_URL", &format!("http://me:open-sesame@{closed}/v1?k=sesame"));
    let run = project.review(&[]);
    let url = format!("cannot reach http://{closed}/v1/chat/completions");
    assert_mentions(&run.error(), &[&url, "server is running"]);
    assert!(!format!("{run:?}").contains("sesame"), "{run:?}");
}

#[test]
fn an_unknown_model_is_named() {
    each_wire(|wire| {
        let server = ModelServer::start(wire, |_| submit());
        let error = project_for(&server).review(&["--model", "other"]).error();
        let remedy = if wire == Wire::Ollama { "ollama pull other" } else { "model name `other`" };
        assert_mentions(&error, &["HTTP 404", remedy]);
    });
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = ModelServer::start(Wire::Anthropic, |_| submit());
    let location = format!("{}/v1/messages", elsewhere.url());
    let redirect = Answer::status(307, json!({})).with_header("location", &location);
    assert_mentions(&failure(Wire::Anthropic, "", redirect).0, &["HTTP 307", "redirects"]);
    assert!(elsewhere.requests().is_empty());
}
