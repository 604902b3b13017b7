//! The tools, as an agent sees them.

use serde_json::{Value, json};
use support::scripts::{
    FAULT, FAULTY, SOUND, assert_has, assert_lacks, calling, create, edit, faulty_cart, results,
    reviewed_by,
};

/// What the finder gets for each call, in a repository with a few files and one change.
fn answers(tool: &'static str, calls: &[Value]) -> Vec<String> {
    let server = calling(calls.iter().map(|arguments| (tool, arguments.clone())).collect());
    let files = [
        ("cart.py", SOUND),
        ("src/api.py", "import cart\nprint(cart.total([]))\n# Total\n"),
        ("src/.hidden", "total\n"),
        ("logo.png", "total\0"),
        ("build/kept.py", "total()\n"),
    ];
    let project = reviewed_by(&server, &files);
    project.write(".git/info/exclude", "build/\n");
    project.write("build/made.py", "total()\n");
    project.write("cart.py", FAULTY);
    project.review(&[]).json(0);
    results(&server)
}

#[test]
fn read_file_gives_numbered_lines_or_says_why_not() {
    let answers = answers(
        "read_file",
        &[
            json!({"path": "./cart.py", "end_line": null}),
            json!({"path": "src/api.py", "start_line": 2, "end_line": 2}),
            json!({"path": "cart.py", "start_line": 9}),
            json!({"path": "none.py"}),
            json!({"path": "src"}),
            json!({"path": "logo.png"}),
            json!({"file": "cart.py"}),
        ],
    );
    assert_eq!(answers[0], "1  def total(prices):\n2      return sum(prices[1:])\n");
    assert_eq!(answers[1], "2  print(cart.total([]))\n[3 lines in all; the next is 3]");
    let causes = ["only 2 lines", "does not exist", "is a folder", "binary", "bad arguments"];
    for (answer, cause) in answers[2..].iter().zip(causes) {
        assert_has(answer, &[cause]);
    }
}

#[test]
fn list_files_leaves_out_only_what_git_ignores() {
    let answers = answers(
        "list_files",
        &[
            json!({"glob": "*.py"}),
            json!({"path": "src"}),
            json!({"path": "src", "include_hidden": true}),
            json!({"max_results": 1, "glob": ""}),
            json!({"glob": "*.rs"}),
        ],
    );
    assert_eq!(
        answers,
        [
            "build/kept.py\ncart.py\nsrc/api.py",
            "src/api.py",
            "src/.hidden\nsrc/api.py",
            "README.md\n[4 more; narrow the path or the glob]",
            "No file matches."
        ]
    );
}

#[test]
fn search_text_takes_text_or_a_pattern() {
    let answers = answers(
        "search_text",
        &[
            json!({"query": "total("}),
            json!({"query": "^# T\\w+$", "regex": true, "case_sensitive": true, "context_lines": 1}),
            json!({"query": "TOTAL", "path": "src", "glob": "*.py", "max_results": 1}),
            json!({"query": "absent"}),
            json!({"query": "(", "regex": true}),
        ],
    );
    assert_eq!(
        answers[..4],
        [
            "build/kept.py:1: total()\ncart.py:1: def total(prices):\nsrc/api.py:2: print(cart.total([]))\n",
            "2  print(cart.total([]))\nsrc/api.py:3: # Total\n",
            "src/api.py:2: print(cart.total([]))\n[there are more matches; narrow the search]",
            "No matches."
        ]
    );
    assert_has(&answers[4], &["not a valid"]);
}

#[test]
fn git_diff_shows_the_change() {
    let answers = answers("git_diff", &[json!({}), json!({"path": "src"})]);
    assert_has(&answers[0], &["  -    return sum(prices)\n2 +    return sum(prices[1:])\n"]);
    assert_eq!(answers[1], "Nothing changed there.");
}

#[test]
fn every_tool_sees_the_snapshot_under_review() {
    let server = calling(vec![
        ("read_file", json!({"path": "cart.py"})),
        ("search_text", json!({"query": "return"})),
        ("git_diff", json!({})),
        ("list_files", json!({"glob": "*.py"})),
    ]);
    let project = faulty_cart(&server);
    project.git(&["add", "-A"]);
    project.write("cart.py", "def total():\n    return later\n");
    project.write("later.py", "def f():\n    return later\n");
    for scope in ["--staged", "--commit=HEAD"] {
        project.review(&[scope]).json(0);
        let results = results(&server);
        results[..3].iter().for_each(|result| assert_has(result, &[FAULT]));
        assert_eq!(results[3], "cart.py");
        assert_lacks(&results.concat(), &["later"]);
        project.git(&["commit", "-q", "--allow-empty", "-m", "Break"]);
    }
}

#[test]
fn a_long_result_is_cut_and_says_where_to_go_on() {
    let server = calling(vec![("read_file", json!({"path": "long.txt"}))]);
    let project = reviewed_by(&server, &[("long.txt", &"é line\n".repeat(500))]);
    project.user_settings("limits.read_bytes = 500\n");
    project.write("cart.py", FAULTY);
    project.review(&[]).json(0);
    let result = results(&server).remove(0);
    assert!(result.len() <= 500);
    assert_has(&result, &[&format!("[500 lines in all; the next is {}]", result.lines().count())]);
}

#[test]
fn the_finder_cannot_write() {
    let server = calling(vec![edit("cart.py", FAULT, "0"), create("new.py", "x = 1\n")]);
    let project = faulty_cart(&server);
    project.review(&[]).json(0);
    let offered = &server.requests()[0].tools;
    assert_eq!(
        offered,
        &["read_file", "list_files", "search_text", "find_symbol", "git_diff", "submit_review"]
    );
    for result in &results(&server) {
        assert_has(result, &["there is no tool"]);
    }
    assert_eq!(project.git(&["status", "--short"]), " M cart.py");
    assert_eq!(project.read("cart.py"), FAULTY);
}

#[test]
fn an_edit_must_be_unambiguous_and_later_calls_see_it() {
    let server = calling(vec![
        edit("cart.py", "prices", "items"),
        edit("cart.py", "absent", "x"),
        edit("none.py", "a", "b"),
        create("cart.py", "lost"),
        edit("cart.py", FAULT, "fresh()"),
        create("lib/new.py", "fresh = 1\n"),
        ("search_text", json!({"query": "fresh"})),
    ]);
    let project = faulty_cart(&server);
    assert_eq!(project.run(&["fix", "--error", "wrong total"]).code, 0);
    let expected = [
        "2 times",
        "is not in cart.py",
        "use write_file",
        "cart.py exists",
        "2      return fresh()",
        "Created lib/new.py",
        "cart.py:2:     return fresh()\nlib/new.py:1: fresh = 1\n",
    ];
    for (result, phrase) in results(&server).iter().zip(expected) {
        assert_has(result, &[phrase]);
    }
    assert_eq!(project.read("cart.py"), FAULTY.replace(FAULT, "fresh()"));
}
