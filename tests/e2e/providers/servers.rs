//! What particular services send and refuse, by their SDKs and their users' reports.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use support::http::{Request, Response};
use support::latch::Latch;
use support::model::{Answer, KEY, ModelServer, Seen, Wire};
use support::scripts::{assert_has, is_finder};

use super::{
    faulty_project, first_then_submit, found_the_fault, project_for, review_of_the_fault, submit,
};

fn stream(events: &[Value]) -> Answer {
    let frames = events.iter().map(|event| format!("data: {event}\n\n"));
    Answer::verbatim("text/event-stream", &frames.collect::<String>())
}

/// A turn of Chat Completions with these deltas, after the reasoning that the server expects back.
fn deltas(deltas: &[Value]) -> Answer {
    let first = json!({"reasoning_content": "Let me look at it."});
    let chunks = [&first].into_iter().chain(deltas).map(|it| json!({"choices": [{"delta": it}]}));
    let last = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
    stream(&chunks.chain([last]).collect::<Vec<_>>())
}

fn reading(path: &str) -> Value {
    json!({"name": "read_file", "arguments": json!({"path": path}).to_string()})
}

fn read_tax() -> Answer {
    Answer::call("read_file", json!({"path": "tax.py"}))
}

/// A gateway that answers with this error where `is_refused` says so.
fn refusing(
    status: u16,
    error: Value,
    is_refused: impl Fn(&Request) -> bool,
) -> impl Fn(Request) -> Result<Request, Response> {
    move |request| {
        if is_refused(&request) { Err(Response::json(status, &error)) } else { Ok(request) }
    }
}

#[test]
fn anthropic_gets_the_workspace_of_a_key_that_has_none() {
    let message =
        "anthropic-workspace-id is required when authenticating with an identity-linked API key";
    let error =
        json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}});
    let lacks_it = |request: &Request| request.header("anthropic-workspace-id") != "wrkspc_1";
    let server =
        ModelServer::start(Wire::Anthropic, |_| submit()).behind(refusing(400, error, lacks_it));
    let mut project = project_for(&server);
    assert_has(&project.review(&[]).error(), &["set ANTHROPIC_WORKSPACE_ID"]);
    project.user_settings("[model.headers]\nAnthropic-Workspace-Id = 'wrkspc_1'\n");
    found_the_fault(&project.review(&["--no-cache"]));
    project.user_settings("");
    project.set_env("ANTHROPIC_WORKSPACE_ID", "wrkspc_1");
    found_the_fault(&project.review(&["--no-cache"]));
}

#[test]
fn anthropic_gets_thinking_back_in_its_place() {
    let blocks = [
        json!({"type": "thinking", "thinking": "a", "signature": "A"}),
        json!({"type": "text", "text": ""}),
        json!({"type": "thinking", "thinking": "b", "signature": "B"}),
        json!({"type": "text", "text": ""}),
        json!({"type": "tool_use", "id": "t", "name": "git_diff", "input": {}}),
    ];
    let starts = blocks.iter().enumerate();
    let starts = starts
        .map(|(at, it)| json!({"type": "content_block_start", "index": at, "content_block": it}));
    let events = [json!({"type": "message_start"})].into_iter().chain(starts);
    let turn = stream(&events.chain([json!({"type": "message_stop"})]).collect::<Vec<_>>());
    let server = ModelServer::start(Wire::Anthropic, first_then_submit(turn));
    // The server knows only its own signatures, and refuses the rest.
    drop(project_for(&server).review(&[]));
    let [first, _, second, _, call] = blocks;
    let expected = json!([first, {"type": "text", "text": " "}, second, call]);
    assert_eq!(server.requests()[1].body["messages"][1]["content"], expected);
}

#[test]
fn claude_behind_a_gateway_gets_whole_reasoning_no_empty_text_and_cache_markers() {
    let piece = |field: &str, value: &str| json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, field: value}]});
    let call = json!({"tool_calls": [{"index": 0, "id": "a", "function": reading("tax.py")}]});
    let turn = deltas(&[
        piece("text", "Let"),
        piece("text", " me look."),
        piece("signature", "SIG"),
        call,
    ]);
    let server = ModelServer::chat(first_then_submit(turn)).serving("anthropic/claude-sonnet-5.5");
    found_the_fault(&project_for(&server).review(&[]));
    let messages = server.requests()[1].body["messages"].take();
    let whole =
        json!({"type": "reasoning.text", "index": 0, "text": "Let me look.", "signature": "SIG"});
    assert_eq!(messages[2]["reasoning_details"], json!([whole]));
    assert_eq!(messages[2]["content"], Value::Null);
    let is_marked = |at: usize| messages[at]["content"][0]["cache_control"].is_object();
    assert_eq!([0, 1, 2, 3].map(is_marked), [true, true, false, true]);
}

#[test]
fn geminis_parallel_calls_with_no_index_or_id_stay_apart() {
    let call = |path| json!({"tool_calls": [{"id": "", "function": reading(path)}]});
    let server = ModelServer::chat(first_then_submit(deltas(&[call("tax.py"), call("README.md")])));
    found_the_fault(&project_for(&server).review(&[]));
    let results = &server.requests()[1].results;
    assert!(results[0].contains("RATE") && results[1].contains("Sample"), "{results:?}");
}

#[test]
fn the_wait_in_geminis_body_is_waited_out() {
    let retry_info =
        json!({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1s"});
    for (error, wait) in [
        (json!({"message": "Quota exceeded. Please retry in 0.7s."}), "retrying in 0.7 s"),
        (json!({"message": "Quota exceeded.", "details": [retry_info]}), "retrying in 1.0 s"),
    ] {
        let server =
            ModelServer::chat(first_then_submit(Answer::status(429, json!([{"error": error}]))));
        let run = project_for(&server).review(&[]);
        found_the_fault(&run);
        assert_has(&run.stderr, &[wait]);
    }
}

#[test]
fn a_call_that_groq_refuses_is_asked_for_again() {
    let message = "tool call validation failed: expected string, but got null";
    let error = json!({"error": {"message": message, "type": "invalid_request_error", "code": "tool_use_failed"}});
    for refusal in [Answer::status(400, error.clone()), stream(&[error])] {
        let server = ModelServer::chat(first_then_submit(refusal.clone()));
        found_the_fault(&project_for(&server).review(&[]));
        assert_has(&server.requests()[1].text, &[message, "in place of passing null"]);

        let server = ModelServer::chat(move |seen| {
            if seen.number == 0 { refusal.clone() } else { Answer::text("Done.") }
        });
        assert_eq!(
            project_for(&server).run(&["run", "Look.", "--output=json"]).json(0)["text"],
            "Done."
        );
    }
}

#[test]
fn a_context_that_requests_share_is_used_by_one_at_a_time() {
    let error = json!({"error": {"code": 500, "message": "Context size has been exceeded.", "type": "server_error"}});
    let (running, overlaps) = <(Arc<AtomicUsize>, Arc<AtomicUsize>)>::default();
    let (second, counted) = (Latch::default(), Arc::clone(&overlaps));
    let full = Answer::status(500, error);
    let server = ModelServer::chat({
        let full = full.clone();
        move |seen| {
            match seen.number {
                0 => second.pass(),
                1 => second.open(),
                _ => {
                    counted.fetch_add(running.fetch_add(1, Ordering::SeqCst), Ordering::SeqCst);
                    std::thread::sleep(std::time::Duration::from_millis(100));
                    running.fetch_sub(1, Ordering::SeqCst);
                    return support::scripts::submit(&[]);
                }
            }
            full.clone()
        }
    });
    let project = project_for(&server);
    project.user_settings("limits.parallel_agents = 2\nmodel.context_tokens = 8000\n");
    for name in ["a", "b", "c", "d"] {
        project.write(&format!("{name}/x.py"), "total = compute(1, 2)\n".repeat(120));
    }
    assert_eq!(project.review(&[]).json(0)["verdict"], "lgtm");
    assert!(server.requests().len() > 4);
    assert_eq!(overlaps.load(Ordering::SeqCst), 0);

    let server = ModelServer::chat(move |_| full.clone());
    assert_has(&project_for(&server).review(&[]).error(), &["`model.context_tokens`"]);
}

#[test]
fn lm_studios_overflow_names_the_setting_at_once() {
    let error =
        "The number of tokens to keep from the initial prompt is greater than the context length.";
    let server = ModelServer::chat(move |_| stream(&[json!({"error": error})]));
    assert_has(&project_for(&server).review(&[]).error(), &["`model.context_tokens`"]);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_model_that_takes_tools_only_in_the_responses_api_names_that_provider() {
    let message = "Function tools with reasoning_effort are not supported for gpt-5.6-terra in /v1/chat/completions. \
                   To use function tools, use /v1/responses or set reasoning_effort to 'none'.";
    let server = ModelServer::chat(move |_| Answer::error(400, message));
    assert_has(
        &project_for(&server).review(&[]).error(),
        &["set `model.provider` to openai", "azure"],
    );
}

#[test]
fn openais_two_variables_reach_a_server_with_only_chat_completions() {
    let server = ModelServer::chat(first_then_submit(read_tax()));
    let mut project = faulty_project();
    for (name, value) in [("OPENAI_API_KEY", KEY), ("OPENAI_BASE_URL", &server.url())] {
        project.set_env(name, value);
    }
    found_the_fault(&project.review(&["--model", "scripted"]));
}

#[test]
fn deepseeks_plain_reasoning_goes_back_to_its_responses_api() {
    let reasoning = json!({"type": "reasoning", "id": "rs_0", "content": [{"type": "reasoning_text", "text": "Hm."}]});
    let call =
        json!({"type": "function_call", "call_id": "a", "name": "git_diff", "arguments": "{}"});
    let turn =
        stream(&[json!({"type": "response.completed", "response": {"output": [reasoning, call]}})]);
    let server = ModelServer::start(Wire::Responses, first_then_submit(turn));
    drop(project_for(&server).review(&[]));
    assert_eq!(server.requests()[1].body["input"][1], reasoning);
}

#[test]
fn a_field_that_a_server_refuses_is_left_out_from_then_on() {
    let listed = |field: &str| json!({"object": "error", "message": {"detail": [{"loc": ["body", field], "msg": "Extra inputs are not permitted"}]}});
    let worded = |message: &str| json!({"error": {"message": message}});
    for (wire, model, field, status, error) in [
        (Wire::Chat, "scripted", "stream_options", 422, listed("stream_options")),
        (Wire::Chat, "claude-x", "cache_control", 422, listed("cache_control")),
        (Wire::Chat, "scripted", "max_tokens", 400, worded("Use 'max_completion_tokens' instead.")),
        (
            Wire::Responses,
            "gpt-5.2",
            "reasoning",
            400,
            worded("Unsupported parameter: 'reasoning.effort'"),
        ),
    ] {
        let refused = Arc::new(AtomicUsize::default());
        let counted = Arc::clone(&refused);
        let has_field = move |request: &Request| {
            let has_it = request.body.to_string().contains(&format!("\"{field}\":"));
            counted.fetch_add(has_it.into(), Ordering::SeqCst);
            has_it
        };
        let server = ModelServer::start(wire, first_then_submit(read_tax()));
        let server = server.serving(model).behind(refusing(status, error, has_field));
        let project = project_for(&server);
        project.user_settings("model.max_output_tokens = 3000\n");
        found_the_fault(&project.review(&[]));
        assert_eq!(refused.load(Ordering::SeqCst), 1, "{field}");
    }
    let server = ModelServer::chat(move |_| Answer::status(422, listed("tools")));
    assert_has(&project_for(&server).review(&[]).error(), &["HTTP 422", "tools", "Extra inputs"]);
}

#[test]
fn mistral_gets_no_user_message_after_a_tools_result() {
    let error = json!({"object": "error", "message": "Unexpected role 'user' after role 'tool'"});
    let has_that_order = |request: &Request| {
        let mut pairs = request.body["messages"].as_array().unwrap().windows(2);
        pairs.any(|pair| pair[0]["role"] == "tool" && pair[1]["role"] == "user")
    };
    for model in ["devstral-2512", "my-deployment"] {
        let script =
            |seen: &Seen| [read_tax(), Answer::cut_off("So"), submit()][seen.number].clone();
        let server = ModelServer::chat(script).serving(model);
        let server = server.behind(refusing(400, error.clone(), has_that_order));
        found_the_fault(&project_for(&server).review(&[]));
        assert_has(&server.requests()[2].results[0], &["RATE", "Be briefer"]);
    }
}

#[test]
fn deepseek_is_asked_for_json_with_no_schema_and_gets_an_empty_turns_reasoning() {
    let error = json!({"error": {"message": "This response_format type is unavailable now"}});
    let script = |seen: &Seen| {
        Answer::text(&if is_finder(seen) {
            String::new()
        } else {
            review_of_the_fault().to_string()
        })
    };
    let has_schema = |request: &Request| request.body["response_format"].is_object();
    let server = ModelServer::chat(script).behind(refusing(400, error, has_schema));
    found_the_fault(&project_for(&server).review(&[]));
    let empty_turn = &server.requests()[1].body["messages"][2];
    assert_eq!(
        [&empty_turn["content"], &empty_turn["reasoning_content"]],
        ["(empty)", "Let me look at it."]
    );
}

#[test]
fn a_model_that_would_not_reason_is_asked_to_and_the_setting_reaches_every_api() {
    let adaptive =
        |level: &str| json!({"thinking": {"type": "adaptive"}, "output_config": {"effort": level}});
    let budget = json!({"thinking": {"type": "enabled", "budget_tokens": 8192}});
    for (wire, model, effort, expected) in [
        (Wire::Responses, "gpt-5.4-mini", "", json!({"reasoning": {"effort": "medium"}})),
        (Wire::Responses, "gpt-5.4", "None", json!({"reasoning": {"effort": "none"}})),
        (Wire::Responses, "gpt-4.1", "", json!({})),
        (Wire::Anthropic, "claude-sonnet-5-5", "", json!({})),
        (Wire::Anthropic, "claude-sonnet-5-5", "max", adaptive("max")),
        (Wire::Anthropic, "us.anthropic.claude-opus-4-7", "", adaptive("medium")),
        (Wire::Anthropic, "claude-opus-4-7", "none", json!({})),
        (Wire::Anthropic, "claude-haiku-4-5-20251001", "", budget.clone()),
        (Wire::Anthropic, "claude-sonnet-4-20250514", "", budget),
        (Wire::Chat, "scripted", "", json!({})),
        (Wire::Chat, "scripted", "high", json!({"reasoning_effort": "high"})),
        (Wire::Ollama, "qwen3", "none", json!({"think": false})),
        (Wire::Ollama, "gpt-oss:20b", "low", json!({"think": "low"})),
    ] {
        let server = ModelServer::start(wire, |_| submit()).serving(model);
        let project = project_for(&server);
        project.user_settings(&format!("model.reasoning_effort = '{effort}'\n"));
        found_the_fault(&project.review(&[]));
        let mut body = server.requests().remove(0).body;
        let is_about_reasoning = |key: &str| {
            ["think", "reasoning", "output_config"].iter().any(|it| key.starts_with(it))
        };
        body.as_object_mut().unwrap().retain(|key, _| is_about_reasoning(key));
        assert_eq!(body, expected, "{model}");
    }
}

#[test]
fn a_review_at_another_effort_is_not_taken_from_the_cache() {
    let server = ModelServer::chat(|_| submit());
    let mut project = project_for(&server);
    for (effort, requests) in [("low", 1), ("low", 1), ("high", 2)] {
        project.set_env("SECONDLOOK_REASONING_EFFORT", effort);
        found_the_fault(&project.review(&[]));
        assert_eq!(server.requests().len(), requests);
    }
    project.set_env("SECONDLOOK_REASONING_EFFORT", "hard");
    let error = project.review(&[]).error();
    assert_has(&error, &["SECONDLOOK_REASONING_EFFORT", "`hard` is not one of none"]);
}
