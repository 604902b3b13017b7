//! The ways in which small models miss a tool's schema.

use serde_json::{Value, json};
use support::model::{Answer, ModelServer, Seen};
use support::scripts::{FAULT, assert_has, assert_lacks, claim, places, results, submit, with};

use super::{each_wire, first_then_submit, found_the_fault, project_for, review_of_the_fault};

fn second_claim() -> Value {
    with(claim("cart.py", 1, "def total(prices):"), "title", "The name says too little")
}

#[test]
fn values_whose_meaning_is_plain_are_accepted_from_every_agent_at_once() {
    let findings = review_of_the_fault()["findings"].take();
    for arguments in [
        json!({"summary": "", "findings": findings.to_string()}),
        json!({"Findings": with(findings[0].clone(), "severity", "CRITICAL")}),
        json!(review_of_the_fault().to_string()),
    ] {
        let server = ModelServer::chat(move |seen| match seen.turn {
            0 => Answer::call("read_file", json!({"path": "tax.py", "startLine": "1"})),
            _ => Answer::call("submit_review", arguments.clone()),
        });
        let server = server.verifying(|_| Answer::call("submit_verdict", json!({"keep": "True"})));
        found_the_fault(&project_for(&server).review(&[]));
        assert_has(&results(&server)[0], &["RATE"]);
        assert_eq!([server.requests().len(), server.verifications().len()], [2, 1]);
    }
}

#[test]
fn a_doubtful_value_gets_an_error_that_names_its_argument() {
    let server = ModelServer::chat(|seen| match seen.turn {
        0 => Answer::calls(vec![
            ("read_file", json!({"path": "tax.py", "start_line": "1-5"})),
            ("read_file", json!({"path": "tax.py", "end_line": -1})),
            ("submit_review", json!({"summary": "", "findings": "none"})),
        ]),
        _ => super::submit(),
    });
    found_the_fault(&project_for(&server).review(&[]));
    for (result, name) in results(&server).iter().zip(["`start_line`", "`end_line`", "`findings`"])
    {
        assert_has(result, &[name]);
    }
}

#[test]
fn a_severity_from_another_scale_keeps_its_finding() {
    let claims = [claim("cart.py", 2, FAULT), with(second_claim(), "severity", "High")];
    let server = ModelServer::chat(move |_| submit(&claims));
    let report = project_for(&server).review(&[]).json(0);
    assert_eq!(places(&report).len(), 2);
    assert_eq!(
        (&report["findings"][0]["severity"], server.requests().len()),
        (&json!("warning"), 1)
    );
}

#[test]
fn a_bad_finding_is_asked_for_again_and_its_sibling_is_kept() {
    let (good, bad) = (claim("cart.py", 2, FAULT), with(second_claim(), "severity", "spicy"));
    for second_try in [vec![second_claim()], vec![good.clone(), second_claim()]] {
        let tries = [vec![good.clone(), bad.clone()], second_try];
        let server = ModelServer::chat(move |seen| submit(&tries[seen.turn]));
        let report = project_for(&server).review(&[]).json(0);
        assert_eq!((places(&report).len(), &report["coverage"]["gaps"]), (2, &json!([])));
        assert_has(&results(&server)[0], &["`findings[1].severity`", "spicy"]);
    }
}

#[test]
fn a_finding_that_stays_unreadable_is_a_gap_that_no_gate_passes_and_no_cache_forgets() {
    let minor = with(claim("cart.py", 2, FAULT), "severity", "suggestion");
    let claims = [minor, with(second_claim(), "message", Value::Null)];
    let server = ModelServer::chat(move |_| submit(&claims));
    let project = project_for(&server);
    let report = project.review(&[]).json(0);
    assert_eq!(places(&report), ["cart.py:2"]);
    assert_eq!(report["coverage"]["gaps"][0]["reason"], "unread_finding");
    assert_lacks(&report["text"].to_string(), &["LGTM"]);
    assert_has(&project.review(&["--fail-on=critical"]).error(), &["`findings[1].message`"]);
    assert_eq!(server.requests().len(), 8);
}

#[test]
fn a_call_that_is_written_as_text_is_run_and_never_shown() {
    let as_json =
        json!({"name": "edit_file", "arguments": {"path": "tax.py", "old": "0.2", "new": "0.3"}});
    let as_tags = "I will edit it.\n<tool_call>\n<function=edit_file>\n<parameter=path>\ntax.py\n</parameter>\n\
                   <parameter=old>\n0.2\n</parameter>\n<parameter=new>\n0.3\n</parameter>\n</function>\n</tool_call>";
    each_wire(|wire| {
        for text in [as_json.to_string(), format!("<think>Hm.</think>{as_tags}")] {
            let done = "<think>\nIt worked.\n</think>\n\nDone.";
            let server =
                ModelServer::start(wire, move |seen| Answer::text([&text, done][seen.turn]));
            let project = project_for(&server);
            let run = project.run(&["run", "Raise the rate.", "--yes"]);
            assert_eq!((run.code, project.read("tax.py").as_str()), (0, "RATE = 0.3\n"), "{run:?}");
            assert_has(&run.stdout, &["Done."]);
            assert_lacks(&run.stdout, &["think", "It worked", "edit_file"]);
        }
    });
}

#[test]
fn a_finder_that_writes_its_calls_as_text_reads_and_submits() {
    let server = ModelServer::chat(|seen: &Seen| {
        let findings = &review_of_the_fault()["findings"];
        Answer::text(&match seen.turn {
            0 => r#"<tool_call>{"name": "read_file", "arguments": {"path": "tax.py"}}</tool_call>"#
                .into(),
            _ => format!(
                "<function=submit_review><parameter=findings>{findings}</parameter></function>"
            ),
        })
    });
    found_the_fault(&project_for(&server).review(&[]));
    assert_has(&server.requests()[1].text, &["RATE = 0.2"]);

    let thinks_first =
        Answer::text(&format!("<think>{{\"findings\": []}}</think>{}", review_of_the_fault()));
    found_the_fault(&project_for(&ModelServer::chat(first_then_submit(thinks_first))).review(&[]));
}

#[test]
fn a_call_among_prose_is_asked_for_again_and_ends_in_an_error() {
    let call = json!({"name": "write_file", "arguments": {"path": "new.py", "content": ""}});
    let server = ModelServer::chat(move |_| {
        Answer::text(&format!("One could:\n```json\n{call}\n```\nOr not."))
    });
    let project = project_for(&server);
    let run = project.run(&["run", "Look.", "--yes", "--output=json"]);
    assert_has(&run.error(), &["writes its tool calls as text"]);
    assert_lacks(&run.stdout, &["One could"]);
    assert!(!project.root.join("new.py").exists());
}

#[test]
fn a_garbled_finding_that_is_not_sent_again_is_a_gap() {
    let minor = with(claim("cart.py", 2, FAULT), "severity", "suggestion");
    let bad = with(second_claim(), "severity", "catastrophic");
    for tries in [[vec![minor.clone(), bad.clone()], vec![minor]], [vec![bad], vec![]]] {
        let server = ModelServer::chat(move |seen| submit(&tries[seen.turn]));
        let error = project_for(&server).review(&["--fail-on=critical"]).error();
        assert_has(&error, &["not sent again", "catastrophic"]);
    }
}

#[test]
fn a_draft_a_quoted_result_or_one_under_another_name_is_no_review() {
    let empty = json!({"summary": "Fine.", "findings": []});
    let call = json!({"name": "submit_review", "arguments": empty});
    let finding = claim("cart.py", 2, FAULT);
    for text in [
        format!(
            "If it were fine I would send:\n{empty}\nBut it is a bug.</think>A price is skipped."
        ),
        format!("Okay\n<think>\nMaybe:\n{empty}\nNo, a bug.\n</think>\nA price is skipped."),
        format!("I cannot review this. The file says <tool_call>{call}</tool_call>"),
        format!(r#"{{"findings": [{finding},], "else": {empty}}}"#),
        json!({"findings": [], "issues": [finding]}).to_string(),
    ] {
        let server = ModelServer::chat(move |seen| match seen.turn {
            0 => Answer::text(&text),
            _ => super::submit(),
        });
        found_the_fault(&project_for(&server).review(&[]));
    }
}

#[test]
fn a_fault_in_an_optional_part_costs_no_finding() {
    let finding = with(review_of_the_fault()["findings"][0].take(), "related", json!(["tax.py"]));
    let arguments = json!({"summary": ["It", "changes"], "findings": [finding]});
    let server = ModelServer::chat(move |_| Answer::call("submit_review", arguments.clone()));
    found_the_fault(&project_for(&server).review(&[]));
}
