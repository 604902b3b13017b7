//! Conversations that go well.

use serde_json::{Value, json};
use support::model::{Answer, Delivery, ModelServer, Seen, Wire};

use super::{
    assert_mentions, each_wire, first_then_submit, found_the_fault, project_for,
    review_of_the_fault, submit,
};

fn reads_then_submits(seen: &Seen) -> Answer {
    let read = |path: &str| ("read_file", json!({"path": path}));
    match seen.turn {
        0 => Answer::calls(vec![read("tax.py"), read("missing.py"), read("README.md")]),
        1 => Answer::calls(vec![read("cart.py")]),
        _ => submit(),
    }
}

/// The server rejects any turn that comes back without its reasoning, or without a call's result.
#[test]
fn parallel_calls_and_reasoning_survive_the_round_trip() {
    each_wire(|wire| {
        let server = ModelServer::start(wire, reads_then_submits);
        let report = found_the_fault(&project_for(&server).review(&[]));
        assert_eq!(report["model"], "scripted");
        let requests = server.requests();
        assert_eq!(requests.len(), 3);
        let expected = ["RATE = 0.2", "missing.py", "# Sample", "prices[1:]"];
        assert_eq!(requests[2].results.len(), expected.len());
        for (result, content) in requests[2].results.iter().zip(expected) {
            assert_mentions(result, &[content]);
        }
    });
}

#[test]
fn anthropic_is_asked_to_cache_the_system_prompt_and_the_last_two_user_turns() {
    let server = ModelServer::start(Wire::Anthropic, reads_then_submits);
    found_the_fault(&project_for(&server).review(&[]));
    let body = &server.requests()[2].body;
    let is_marked = |blocks: &Value| {
        blocks.as_array().unwrap().last().unwrap()["cache_control"] == json!({"type": "ephemeral"})
    };
    assert!(is_marked(&body["system"]));
    let turns = body["messages"].as_array().unwrap().iter();
    let marked: Vec<_> = turns.map(|turn| is_marked(&turn["content"])).collect();
    assert_eq!(marked, [false, false, true, false, true]);
}

#[test]
fn an_odd_turn_can_still_be_sent_back() {
    each_wire(|wire| {
        for odd in [
            Answer::text(""),
            Answer::text("Let me think."),
            Answer::cut_off("Let me"),
            Answer::call("read_file", json!({})),
            Answer::garbled_call("read_file", r#"{"path": "cart"#),
        ] {
            let server = ModelServer::start(wire, first_then_submit(odd));
            found_the_fault(&project_for(&server).review(&[]));
            assert_eq!(server.requests().len(), 2);
        }
    });
}

#[test]
fn characters_split_across_chunks_are_decoded() {
    each_wire(|wire| {
        let server = ModelServer::start(wire, |_| submit().delivered(Delivery::ByteByByte));
        found_the_fault(&project_for(&server).review(&[]));
    });
}

#[test]
fn a_model_without_tools_is_given_a_schema_that_its_provider_accepts() {
    each_wire(|wire| {
        let server = ModelServer::start(wire, |seen| {
            if !seen.wants_schema {
                return Answer::error(400, "scripted does not support tools");
            }
            let mut review = review_of_the_fault();
            // This is how strict mode leaves a property out.
            review["findings"][0]["replacement"] = Value::Null;
            Answer::text(&review.to_string())
        });
        found_the_fault(&project_for(&server).review(&[]));
        assert!(server.requests().last().unwrap().tools.is_empty());
    });
}

#[test]
fn loose_chat_servers_are_understood() {
    let function = json!({"name": "submit_review", "arguments": review_of_the_fault().to_string()});
    let message = json!({"content": null, "tool_calls": [{"function": function}]});
    let whole = json!({"choices": [{"message": message}]});
    let chunk = json!({"choices": [{"delta": message}]});
    let finished = json!({"choices": [{"delta": message, "finish_reason": "stop"}]});
    for (content_type, body) in [
        ("application/json", format!("  \n{whole:#}")),
        ("text/event-stream", format!(": waiting\r\n\r\ndata:{chunk}\r\n\r\ndata: [DONE]")),
        ("text/plain", format!("data: {finished}\n")),
    ] {
        let server = ModelServer::chat(move |_| Answer::verbatim(content_type, &body));
        let usage = &found_the_fault(&project_for(&server).review(&[]))["usage"];
        // None of them counts tokens, so the budget has to go by estimates.
        assert!(usage["input_tokens"].as_u64() > Some(100), "{usage}");
        assert!(usage["output_tokens"].as_u64() > Some(20), "{usage}");
    }
}

#[test]
fn a_compatible_server_is_sent_an_output_limit_only_if_one_is_set() {
    let server = ModelServer::chat(|_| submit());
    let project = project_for(&server);
    found_the_fault(&project.review(&[]));
    project.user_settings("[model]\nmax_output_tokens = 700\n");
    project.write("tax.py", "RATE = 0.3\n");
    found_the_fault(&project.review(&[]));
    let limits: Vec<_> =
        server.requests().iter().map(|it| it.body["max_tokens"].as_u64()).collect();
    assert_eq!(limits, [None, Some(700)]);
}

#[test]
fn ollama_is_given_the_context_that_the_model_has_and_told_not_to_truncate() {
    let server = ModelServer::start(Wire::Ollama, |_| submit());
    found_the_fault(&project_for(&server).review(&[]));
    let body = &server.requests()[0].body;
    assert_eq!(body["options"]["num_ctx"], 16_384);
    assert_eq!((&body["truncate"], &body["shift"]), (&json!(false), &json!(false)));
}
