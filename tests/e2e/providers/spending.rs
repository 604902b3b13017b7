//! Tokens, prices and budgets.

use serde_json::{Value, json};

use super::{assert_mentions, each_wire, found_the_fault, project_for, submit};
use crate::support::model::{Answer, ModelServer, Seen, Wire};
use crate::support::scripts::verdict;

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
