//! Tokens, prices and budgets.

use serde_json::{Value, json};
use support::model::{Answer, ModelServer, Seen, Wire};
use support::scripts::verdict;

use super::{
    assert_mentions, each_wire, found_the_fault, project_for, review_of_the_fault, submit,
};

const PRICES: &str = "[model]\ninput_price = 4\noutput_price = 20\ncache_read_price = 1\n";

fn two_turns(seen: &Seen) -> Answer {
    let read = Answer::call("read_file", json!({"path": "tax.py"}));
    let answer = if seen.turn == 0 { read } else { submit() };
    answer.with_usage(5_000, 100).with_cache(3_000, 1_000)
}

fn one_turn(_: &Seen) -> Answer {
    verdict(true, "It holds.").with_usage(1_000, 50)
}

#[track_caller]
fn assert_cost(usage: &Value, usd: f64) {
    assert!((usage["estimated_cost_usd"].as_f64().unwrap() - usd).abs() < 1e-6, "{usage}");
}

#[test]
fn each_providers_counts_are_added_up_and_priced() {
    each_wire(|wire| {
        let server = ModelServer::start(wire, two_turns).verifying(one_turn);
        let project = project_for(&server);
        project.user_settings(PRICES);
        let usage = &found_the_fault(&project.review(&[]))["usage"];
        let (input, read, written, usd) = match wire {
            Wire::Anthropic => (11_000, 6_000, 2_000, 0.065),
            Wire::Responses | Wire::Chat => (13_000, 6_000, 0, 0.063),
            Wire::Ollama => (19_000, 0, 0, 0.081),
        };
        let expected = json!({
            "requests": 3,
            "input_tokens": input,
            "output_tokens": 250,
            "cache_read_tokens": read,
            "cache_write_tokens": written,
            "estimated_cost_usd": usage["estimated_cost_usd"],
        });
        assert_eq!(usage, &expected);
        assert_cost(usage, usd);
    });
}

#[test]
fn an_unknown_price_is_null_and_only_a_local_ollama_is_free() {
    each_wire(|wire| {
        let server = ModelServer::start(wire, two_turns);
        let report = found_the_fault(&project_for(&server).review(&[]));
        let expected = if wire == Wire::Ollama { json!(0.0) } else { Value::Null };
        assert_eq!(report["usage"]["estimated_cost_usd"], expected);
    });
}

#[test]
fn anthropics_default_model_has_a_price() {
    let server = ModelServer::start(Wire::Anthropic, two_turns)
        .verifying(one_turn)
        .serving("claude-sonnet-5-5");
    let mut project = project_for(&server);
    project.set_env("SECONDLOOK_MODEL", "");
    let report = found_the_fault(&project.review(&[]));
    assert_eq!(report["model"], "claude-sonnet-5-5");
    assert_cost(&report["usage"], 0.0301);
}

#[test]
fn a_refused_reply_is_paid_for() {
    let server = ModelServer::start(Wire::Anthropic, |_| Answer::refusal().with_usage(900, 7));
    let usage = &project_for(&server).review(&[]).json(2)["usage"];
    let requests = server.requests().len();
    assert_eq!(usage["input_tokens"], 900 * requests);
    assert_eq!(usage["output_tokens"], 7 * requests);
}

#[test]
fn the_budget_stops_a_request_before_it_is_sent() {
    let server = ModelServer::chat(|seen| two_turns(seen).with_usage(120_000, 100));
    let project = project_for(&server);
    project.user_settings(PRICES);
    for (budget, requests) in [("0.001", 0), ("0.5", 1)] {
        let report = project.review(&["--budget", budget]).json(3);
        assert_eq!(report["outcome"], "budget_exceeded");
        assert_eq!(report["verdict"], Value::Null);
        assert_mentions(report["error"].as_str().unwrap(), &["--budget"]);
        assert_eq!(server.requests().len(), requests);
    }
}

/// A reply of Chat Completions that finds the fault, with these further fields in its `usage`.
fn stating(mut usage: Value) -> Answer {
    usage["prompt_tokens"] = json!(1_000);
    usage["completion_tokens"] = json!(100);
    let function = json!({"name": "submit_review", "arguments": review_of_the_fault().to_string()});
    let call = json!({"index": 0, "id": "call_1", "type": "function", "function": function});
    let choice = json!({"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"});
    let event = json!({"choices": [choice], "usage": usage});
    Answer::verbatim("text/event-stream", &format!("data: {event}\n\ndata: [DONE]\n\n"))
}

#[test]
fn a_tiny_budget_sends_nothing_to_a_known_or_an_unknown_model() {
    for (wire, model) in [
        (Wire::Responses, "gpt-5"),
        (Wire::Anthropic, "claude-opus-5-6"),
        (Wire::Chat, "made-up-model"),
    ] {
        let server = ModelServer::start(wire, |_| submit()).serving(model);
        let project = project_for(&server);
        for number in 0..30 {
            project.write(&format!("part{number}.py"), format!("RATE = {number}\n"));
        }
        let report = project.review(&["--model", model, "--budget", "0.000001"]).json(3);
        assert_eq!(report["outcome"], "budget_exceeded");
        assert!(server.requests().is_empty(), "{model}");
    }
}

#[test]
fn a_model_is_priced_by_its_name_through_any_provider() {
    for (wire, model, usd) in [
        (Wire::Responses, "gpt-5", 0.0135),
        (Wire::Responses, "gpt-5-2025-08-07", 0.0135),
        (Wire::Responses, "gpt-6.3-astra", 0.084),
        (Wire::Chat, "openai/gpt-5", 0.0135),
        (Wire::Chat, "anthropic/claude-opus-5.6", 0.042),
        (Wire::Anthropic, "claude-sonnet-4-5", 0.0315),
    ] {
        let server = ModelServer::start(wire, |_| submit().with_usage(10_000, 100)).serving(model);
        let project = project_for(&server);
        project.user_settings("review.verify = false\n");
        assert_cost(&found_the_fault(&project.review(&[]))["usage"], usd);
    }
}

#[test]
fn the_cost_that_a_reply_states_counts() {
    for (usage, usd) in [
        (json!({"cost": 0.25}), 0.25),
        (json!({"cost": {"total_cost": 0.25}}), 0.25),
        (json!({"cost_in_usd_ticks": 2_500_000_000_u64}), 0.25),
        (
            json!({"cost": 0.05, "is_byok": true, "cost_details": {"upstream_inference_cost": 0.2}}),
            0.25,
        ),
        (json!({"cost": -1}), 0.00225),
    ] {
        let server = ModelServer::chat(move |_| stating(usage.clone())).serving("gpt-5");
        let project = project_for(&server);
        project.user_settings("review.verify = false\n");
        assert_cost(&found_the_fault(&project.review(&[]))["usage"], usd);
    }
    // A proxy on this machine that says what it charges is held to the default limits too.
    let server = ModelServer::chat(|_| stating(json!({"cost": 4.9})));
    project_for(&server).review(&[]).json(3);
    assert!(server.verifications().is_empty());
}

#[test]
fn only_the_users_own_limits_charge_an_unknown_model_on_this_machine() {
    let server = ModelServer::chat(|seen| two_turns(seen).with_usage(500_000, 100));
    let project = project_for(&server);
    found_the_fault(&project.review(&["--no-cache"]));
    // At the assumed price the finder passes the default of `limits.agent_usd` many times over.
    project.user_settings("limits.review_usd = 100\n");
    let report = found_the_fault(&project.review(&["--no-cache"]));
    assert!(report["usage"]["estimated_cost_usd"].as_f64().unwrap() > 15.0);
    project.user_settings("limits.review_usd = 5\n");
    project.review(&["--no-cache"]).json(3);
}

#[test]
fn default_limits_charge_an_unknown_model_elsewhere() {
    let server = ModelServer::chat(|seen| two_turns(seen).with_usage(500_000, 100));
    let mut project = project_for(&server);
    // The scripted server stands in as the proxy, so that nothing leaves this machine.
    project.set_env("HTTP_PROXY", server.url().trim_end_matches("/v1"));
    project.set_env("SECONDLOOK_BASE_URL", "http://models.invalid/v1");
    let run = project.run(&["doctor"]);
    assert_mentions(&run.stdout, &["counted as $15 in and $75 out"]);
    let run = project.review(&[]);
    assert_cost(&run.json(3)["usage"], 7.5675);
    assert_mentions(&run.stderr, &["`model.input_price`"]);
}

#[test]
fn a_reply_may_be_no_longer_than_the_budget_pays_for() {
    for (wire, field) in [
        (Wire::Anthropic, "max_tokens"),
        (Wire::Responses, "max_output_tokens"),
        (Wire::Chat, "max_tokens"),
    ] {
        let server = ModelServer::start(wire, |_| submit());
        let project = project_for(&server);
        project.user_settings("[model]\ninput_price = 0\noutput_price = 100\n");
        found_the_fault(&project.review(&["--budget", "0.5"]));
        let longest = server.requests()[0].body[field].as_u64().unwrap();
        assert!((4_999..=5_000).contains(&longest), "{wire:?}: {longest}");
    }
}
