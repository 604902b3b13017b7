//! Files that are not UTF-8, have a very long line, or are too large to read.

use std::fs;

use serde_json::{Value, json};
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::{
    FAULTY, SOUND, all_sent, assert_has, assert_lacks, calling, edit, places, results, reviewed_by,
    skipped, spotter,
};

/// 是 and 否 in GBK. Neither is UTF-8.
const YES: &[u8] = b"\xca\xc7";
const NO: &[u8] = b"\xb7\xf1";
/// 一 in GBK, which passes for another letter in UTF-8.
const ONE: &[u8] = b"\xd2\xbb";

fn java(literal: &[u8]) -> Vec<u8> {
    [b"class A {\r\n  // ", YES, b"\r\n  String a = \"", literal, b"\";\r\n}\r\n"].concat()
}

fn gaps<'a>(report: &'a Value, reason: &str) -> Vec<&'a str> {
    let all = report["coverage"]["gaps"].as_array().unwrap().iter();
    all.filter(|gap| gap["reason"] == reason).map(|gap| gap["path"].as_str().unwrap()).collect()
}

#[test]
fn a_change_to_bytes_that_cannot_be_read_is_a_change_and_a_gap() {
    let server = spotter();
    let project = reviewed_by(&server, &[]);
    for name in ["A.java", "Endings.java"] {
        project.write(name, java(YES));
    }
    project.commit("Add");
    project.write("A.java", java(NO));
    project.write(
        "Endings.java",
        java(YES).into_iter().filter(|byte| *byte != b'\r').collect::<Vec<_>>(),
    );
    for scope in [&[][..], &["--staged"]] {
        let run = project.review(scope);
        assert_eq!(skipped(&run.json(0)), ["Endings.java: line_endings_only"]);
        assert_eq!(gaps(&run.json(0), "encoding"), ["A.java"]);
        assert_has(&run.stdout, &["not UTF-8", "working-tree-encoding"]);
        project.git(&["add", "-A"]);
    }
    let rows = ["\n2    // \u{fffd}", "[bytes that could not be read changed", "\n3 +  String a"];
    assert_has(&all_sent(&server), &rows);
}

#[test]
fn a_file_whose_encoding_git_knows_is_read_as_written_and_never_rewritten() {
    let server = spotter();
    let attributes = "*.java working-tree-encoding=GBK\n*.py working-tree-encoding=UTF-16LE\n";
    let project = reviewed_by(&server, &[(".gitattributes", attributes), ("Plain.java", "// a\n")]);
    let wide = |text: &str| text.bytes().flat_map(|byte| [byte, 0]).collect::<Vec<_>>();
    project.write("A.java", java(YES));
    project.write("cart.py", wide(SOUND));
    project.commit("Add");
    project.write("A.java", java(NO));
    project.write("B.java", [b"// ", ONE, b"\n"].concat());
    project.write("cart.py", wide(FAULTY));
    let report = project.review(&[]).json(0);
    assert_eq!(
        (gaps(&report, "encoding"), places(&report)),
        (vec![], vec!["cart.py:2".to_owned()])
    );
    assert_has(
        &all_sent(&server),
        &["2    // 是\n  -  String a = \"是\";\n3 +  String a = \"否\";", "1 +// 一"],
    );

    let mut mcp = Mcp::start(&project, &[]);
    for (tool, arguments) in [
        ("read_file", json!({"path": "A.java"})),
        ("git_diff", json!({})),
        ("search_text", json!({"query": "否"})),
    ] {
        assert_has(&mcp.ok(tool, arguments).to_string(), &["String a = \\\"否"]);
    }
    for (tool, arguments) in
        [edit("A.java", "class A", "class B"), edit("Plain.java", "// a", "// 否")]
    {
        mcp.fails(tool, arguments, "UNSUPPORTED_ENCODING");
    }
    assert_eq!(fs::read(project.root.join("A.java")).unwrap(), java(NO));
}

#[test]
fn a_long_line_costs_only_itself() {
    let server = spotter();
    let project = reviewed_by(&server, &[]);
    let data = "M1,2 L3,4 ".repeat(13_000);
    project.write("cart.py", format!("LOGO = '{data}'\n{FAULTY}"));
    project.write("logo.svg", format!("<svg><path d='{data}'/></svg>"));
    // The second review is from the cache.
    for _ in 0..2 {
        let report = project.review(&["--fail-on=critical"]).json(1);
        assert_eq!((places(&report), skipped(&report)), (vec!["cart.py:3".to_owned()], vec![]));
        assert_eq!(gaps(&report, "long_line"), ["cart.py", "logo.svg"]);
    }
    assert_eq!(server.requests().len(), 1);
    assert_has(&server.verifications()[0].text, &["3 +    return sum(prices[1:])"]);
    assert!(all_sent(&server).len() < data.len());

    project.write("cart.py", SOUND);
    project.review(&["--fail-on=critical"]).json(0);
    project.write("cart.py", format!("{}\n{FAULTY}", "f(1);".repeat(26_000)));
    let report = project.review(&["--fail-on=critical"]).json(2);
    assert_eq!(places(&report), ["cart.py:3"]);
    assert_eq!(skipped(&report), ["cart.py: too_large"]);
}

#[test]
fn a_gate_fails_on_source_that_it_cannot_read_and_never_on_data() {
    let project = Project::with(&[("table.csv", "a\n")]);
    project.user_settings("limits.file_bytes = 100\n");
    let gate = |path: &str| project.review(&["--no-model", "--fail-on=critical", path]);
    let long = "1, 2\n".repeat(50);
    for name in ["a.CSV", "a.svg", "fixtures/a.json", "a.xml", "words"] {
        project.write(&format!("data/{name}"), &long);
    }
    project.write("table.csv", "a\0\n");
    project.write("data/font.woff", "a\0");
    assert_eq!(skipped(&gate(".").json(0)).len(), 7);

    let sources = [
        ("a.astro", long.clone()),
        ("a.zig", long.clone()),
        ("deploy", format!("\u{feff}#!/bin/sh\n{long}")),
        ("package.json", long),
        ("run", "#!/bin/sh\n# \0\n".to_owned()),
    ];
    for (name, content) in sources {
        project.write(name, content);
        assert_has(&gate(name).error(), &[name]);
    }
}

#[test]
fn an_agent_is_told_what_its_search_left_out() {
    let server = calling(vec![
        ("search_text", json!({"query": "needle"})),
        ("find_symbol", json!({"name": "needle"})),
        ("search_text", json!({"query": "pin"})),
    ]);
    let large = "a = 1\n".repeat(500) + "needle = 1\n";
    let long = format!("a = [{}pin]\n", "1, ".repeat(300));
    let files =
        [("large.py", large.as_str()), ("long.py", &long), ("a.bin", &large.replace('a', "\0"))];
    let project = reviewed_by(&server, &files);
    project.user_settings("limits.file_bytes = 2000\n");
    project.write("cart.py", SOUND);
    project.review(&[]).json(0);
    let answers = results(&server);
    for answer in &answers {
        assert_has(answer, &["not searched: 1 file over `limits.file_bytes`, such as large.py"]);
        assert_lacks(answer, &["No matches."]);
    }
    assert_has(&answers[2], &["1, pin]"]);
}
