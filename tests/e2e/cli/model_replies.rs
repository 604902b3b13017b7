//! Replies that are careless, oddly wrapped or useless.

use serde_json::{Value, json};
use support::model::{Answer, ModelServer};
use support::scripts::{
    FAULT, FAULTY, SOUND, assert_has, claim, claiming, edit, faulty_cart, is_finder, places,
    reviewed_by, submission, submit, with,
};

fn the_fault() -> Value {
    claim("cart.py", 2, FAULT)
}

fn placed(claim: Value) -> Value {
    let server = claiming(vec![claim]);
    faulty_cart(&server).review(&[]).json(0)["findings"][0].take()
}

#[test]
fn the_quote_decides_the_place() {
    for (field, value) in [
        ("line", json!(1)),
        ("line", json!(u64::MAX)),
        ("line", json!("2-3")),
        ("line", json!(-1)),
        ("path", json!("b/cart.py")),
        ("path", json!("/home/me/repo/Cart.py")),
        ("path", json!("unknown.py")),
        ("quote", json!("sum( prices[ 1: ] )")),
        ("severity", json!("Critical")),
        ("category", Value::Null),
        ("title", Value::Null),
    ] {
        let found = placed(with(the_fault(), field, value.clone()));
        let place = ["path", "line", "column", "end_column"].map(|key| &found[key]);
        assert_eq!(json!(place), json!(["cart.py", 2, 12, 27]), "{field} = {value}");
    }
}

#[test]
fn a_loose_quote_is_placed_but_not_edited() {
    for quote in ["2 +    return sum(prices[1:])", "-    return sum(prices)"] {
        let found = placed(with(claim("cart.py", 9, quote), "replacement", "return 0"));
        assert_eq!(json!([found["line"], found["fix"]]), json!([2, null]), "{quote}");
    }
}

#[test]
fn a_finding_that_cannot_be_placed_stays_at_file_level() {
    for (path, quote) in [("cart.py", "invented()"), ("cart.py", ""), ("../other.py", "invented()")]
    {
        let found = placed(with(claim(path, 2, quote), "replacement", "x"));
        assert_eq!(
            json!([found["path"], found["file_level"], found["fix"]]),
            json!(["cart.py", true, null])
        );
    }
}

#[test]
fn among_equal_lines_the_added_one_is_meant() {
    let server = claiming(vec![claim("cart.py", 1, FAULT)]);
    let project = reviewed_by(&server, &[("cart.py", FAULTY)]);
    project.write("cart.py", format!("{FAULTY}\n\n{}", FAULTY.replace("total", "again")));
    assert_eq!(places(&project.review(&[]).json(0)), ["cart.py:6"]);
}

#[test]
fn json_in_a_text_reply_is_recovered() {
    let result = submission(&[the_fault()]);
    for text in [
        format!("Given `{{}}`, I found:\n```json\n{result:#}\n```\nHope that helps."),
        format!("{result}<|im_end|>"),
        format!("<think>{{\"findings\": []}}?</think>{result}"),
    ] {
        let server = ModelServer::chat(move |_| Answer::text(&text));
        assert_eq!(places(&faulty_cart(&server).review(&[]).json(0)), ["cart.py:2"]);
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn an_unusable_reply_is_retried_a_few_times_and_is_never_a_pass() {
    let cut = r#"{"summary": "", "findings": [{"path": "cart.py", "message": "The fir"#;
    for answer in [
        Answer::text(cut),
        Answer::cut_off(cut),
        Answer::garbled_call("submit_review", cut),
        Answer::text("Looks good to me."),
        Answer::text(""),
        Answer::text("{}"),
        Answer::call("submit_review", json!({})),
        Answer::call("submit_review", json!({"summary": "Fine.", "findings": null})),
        submit(&[with(the_fault(), "severity", "dire")]),
        Answer::refusal(),
    ] {
        let server = ModelServer::chat(move |_| answer.clone());
        let error = faulty_cart(&server).review(&[]).error();
        assert_has(&error, &["; "]);
        assert!((1..=4).contains(&server.requests().len()), "{error}");
    }
}

#[test]
fn a_model_is_told_what_was_wrong_and_can_mend_it() {
    let server = ModelServer::chat(|seen| match seen.results.first() {
        Some(result) if result.contains("`dire` is not critical") => submit(&[the_fault()]),
        _ => submit(&[with(the_fault(), "severity", "dire")]),
    });
    assert_eq!(places(&faulty_cart(&server).review(&[]).json(0)), ["cart.py:2"]);
}

#[test]
fn a_model_without_tool_calling_reviews_through_a_schema() {
    for with_tools in [Answer::error(400, "scripted does not support tools"), Answer::text("Hmm.")]
    {
        let server = ModelServer::chat(move |seen| {
            if seen.wants_schema && seen.tools.is_empty() && seen.prompt.contains(FAULT) {
                Answer::text(&submission(&[the_fault()]).to_string())
            } else {
                with_tools.clone()
            }
        });
        assert_eq!(places(&faulty_cart(&server).review(&[]).json(0)), ["cart.py:2"]);
    }
}

#[test]
fn a_fix_in_spaces_gets_the_files_tabs() {
    const QUOTE: &str = "    if ok {\n        run()\n    }";
    const NEW: &str = "    if ok {\n        if ready {\n            run()\n        }\n    }";
    let server = ModelServer::chat(|seen| match seen.turn {
        _ if is_finder(seen) => submit(&[with(claim("main.go", 2, QUOTE), "replacement", NEW)]),
        0 => Answer::calls(vec![edit("main.go", QUOTE, NEW)]),
        _ => Answer::text("Done."),
    });
    let project = reviewed_by(&server, &[]);
    for what in ["--all", "--error=not ready"] {
        project.write("main.go", "func f() {\n\tif ok {\n\t\trun()\n\t}\n\tdone()\n}\n");
        assert_eq!(project.run(&["fix", what]).code, 0);
        assert_eq!(
            project.read("main.go"),
            "func f() {\n\tif ok {\n\t\tif ready {\n\t\t\trun()\n\t\t}\n\t}\n\tdone()\n}\n"
        );
    }
}

#[test]
fn the_finder_and_the_fixer_use_the_one_model_that_is_served() {
    let server = ModelServer::chat(|seen| match seen.turn {
        _ if is_finder(seen) => submit(&[the_fault()]),
        0 => Answer::calls(vec![edit("cart.py", FAULT, "sum(prices)")]),
        _ => Answer::text("Done."),
    });
    let server = server.serving("only/this:7b");
    let project = faulty_cart(&server);
    assert_eq!(project.run(&["fix", "--all"]).code, 0);
    assert_eq!(project.read("cart.py"), SOUND);
    let models: Vec<_> = server.requests().iter().map(|seen| seen.body["model"].clone()).collect();
    assert_eq!(models, ["only/this:7b"; 3]);
}
