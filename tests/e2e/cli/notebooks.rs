//! Jupyter notebooks, which are reviewed and edited as their cells.

use serde_json::{Value, json};
use support::mcp::Mcp;
use support::notebooks::{PLOT, line_with, notebook};
use support::project::Project;
use support::scripts::{
    FAULT, FAULTY, SOUND, all_sent, assert_has, assert_lacks, calling, create, edit, github_token,
    places, results, reviewed_by, skipped, spotter,
};

const NAME: &str = "cart.ipynb";
const GATE: [&str; 2] = ["--no-model", "--fail-on=critical"];

#[test]
fn a_finding_names_its_cell_and_its_fix_keeps_every_other_byte() {
    type Saving = fn(String) -> String;
    let forms: [(&str, usize, Saving); 3] = [
        (NAME, 1_100_000, |json| json),
        ("CART.IPYNB", 60_000, |json| format!("\u{feff}{}", json.replace('\n', "\r\n"))),
        (NAME, 12_000, |json| json.replace('\n', "").replace('é', "\\u00e9")),
    ];
    for (name, plot, saved) in forms {
        let server = spotter();
        let project = reviewed_by(&server, &[(name, &saved(notebook(&[SOUND, "a"], 600, "1")))]);
        let faulty = saved(notebook(&[FAULTY, "a"], plot, "2"));
        project.write(name, &faulty);

        let report = project.review(&[]).json(0);
        let finding = &report["findings"][0];
        let line = line_with(&faulty, FAULT);
        assert_eq!(places(&report), [format!("{name}:{line}")]);
        assert_eq!([&finding["cell"], &finding["cell_line"]], [2, 2]);
        let fix = &finding["fix"]["edits"][0];
        assert_eq!((&fix["line"], &fix["text"]), (&line.into(), &"".into()));
        assert_has(
            &all_sent(&server),
            &["1  # %% cell 1: markdown\n2  # Café\n3  # %% cell 2: python"],
        );
        assert_lacks(&all_sent(&server), &[PLOT]);

        project.run(&["fix", "--all", "--output=json"]).json(0);
        assert!(project.read(name) == faulty.replace(FAULT, "sum(prices)"));
        project.run(&["undo", "--output=json"]).json(0);
        assert!(project.read(name) == faulty);
    }
}

#[test]
fn each_format_has_the_lines_of_the_file_and_people_see_the_cell() {
    let server = spotter();
    let project = reviewed_by(&server, &[]);
    let json = notebook(&["a", FAULTY], 60, "");
    project.write(NAME, &json);
    project.commit("Add");
    let line = line_with(&json, FAULT);
    let output = |format| project.run(&["review", "--commit=HEAD", "--output", format]).stdout;
    assert_has(&output("text"), &["cart.ipynb:cell 3:2:12", "2 |     return sum(prices[1:])"]);
    assert_has(&output("github"), &[&format!("file={NAME},line={line},"), "In cell 3, line 2"]);
    let sarif = output("sarif");
    assert_has(&sarif, &["In cell 3, line 2"]);
    assert_eq!(sarif.matches(&format!("\"startLine\": {line},")).count(), 2, "{sarif}");
}

#[test]
fn a_new_cell_leaves_the_later_ones_unchanged() {
    let server = spotter();
    let project = reviewed_by(&server, &[(NAME, &notebook(&[FAULTY, "b"], 60, ""))]);
    project.write(NAME, notebook(&["a", FAULTY, "b"], 60, ""));
    assert!(places(&project.review(&[]).json(0)).is_empty());
    let sent = all_sent(&server);
    assert_eq!((sent.matches(" +# %% cell").count(), sent.matches(" -# %% cell").count()), (1, 0));
}

#[test]
fn the_checks_find_and_mend_faults_in_cells() {
    let user = |name: &str| {
        notebook(&[&format!("from cart import {name}"), &format!("{name}([1])")], 60, "")
    };
    let project =
        Project::with(&[("cart.py", SOUND), ("user.ipynb", &user("total")), ("bad.ipynb", "{")]);
    project.write("cart.py", SOUND.replace("total", "subtotal"));
    project.write(NAME, notebook(&["%time a = 1\nbreakpoint()", "b = 2"], 60, ""));
    let report = project.review(&GATE).json(1);
    let cells = [0, 1].map(|index| &report["findings"][index]["cell"]);
    assert_eq!(cells, [2, 2], "{report}");
    project.run(&["fix", "--all", "--output=json"]).json(0);
    assert_eq!(project.read(NAME), notebook(&["%time a = 1", "b = 2"], 60, ""));
    assert_eq!(project.read("user.ipynb"), user("subtotal"));
}

#[test]
fn running_it_again_is_no_change_unless_it_prints_a_credential() {
    let server = spotter();
    let project = reviewed_by(&server, &[(NAME, &notebook(&[FAULTY], 60, "1"))]);
    project.write(NAME, notebook(&[FAULTY], 60_000, "2"));
    let report = project.review(&["--fail-on=critical"]).json(0);
    assert_eq!(skipped(&report), ["cart.ipynb: outputs_only"]);
    assert!(server.requests().is_empty());

    project.write(NAME, notebook(&[FAULTY], 60, &format!("a\n{}\n", github_token())));
    let run = project.review(&GATE);
    assert_eq!(run.json(1)["findings"][0]["title"], "The output of cell 2 holds a GitHub token");
    assert_lacks(&run.stdout, &[&github_token()]);
    let mut stored = project.cache_files().into_iter().map(std::fs::read_to_string);
    assert!(stored.all(|text| !text.unwrap().contains(&github_token())));

    let mut hidden: Value = serde_json::from_str(&notebook(&[FAULTY], 60, "1")).unwrap();
    hidden["metadata"]["papermill"] = json!({"parameters": {"a": github_token()}});
    let traceback = ["bad".to_owned(), format!("\u{1b}[0;31m{}", github_token())];
    hidden["cells"][1]["outputs"] = json!([{"traceback": traceback}]);
    project.write(NAME, hidden.to_string());
    let found = project.review(&GATE).json(1)["findings"].to_string();
    assert_has(&found, &["The notebook's metadata holds", "The output of cell 2 holds"]);
}

#[test]
fn a_damaged_one_fails_a_gate_and_its_repair_is_reviewed() {
    let sound = notebook(&[SOUND], 60, "");
    let project = Project::with(&[(NAME, &sound)]);
    project.write(NAME, sound.replacen(" \"metadata\"", "\n<<<<<<< ours\n\"metadata\"", 1));
    project.write("list.ipynb", "[]");
    project.write("new.ipynb", "");
    let run = project.review(&GATE);
    let report = run.json(2);
    assert_eq!(
        skipped(&report),
        ["cart.ipynb: unreadable", "list.ipynb: unreadable", "new.ipynb: empty"]
    );
    assert_has(
        &run.stdout,
        &["not a valid notebook: a conflict marker on line 6", "no list of cells"],
    );
    project.commit("Break");
    project.write(NAME, &sound);
    assert!(skipped(&project.review(&GATE).json(0)).is_empty());
}

#[test]
fn no_tool_shows_an_output() {
    let server = calling(vec![
        ("read_file", json!({"path": NAME})),
        ("search_text", json!({"query": "prices|iVBOR|stdout", "regex": true})),
        ("git_diff", json!({})),
        ("search_text", json!({"query": "scores"})),
    ]);
    let files =
        [(NAME, notebook(&[SOUND], 600, "")), ("old.ipynb", notebook(&["scores"], 2_200_000, ""))];
    let project =
        reviewed_by(&server, &files.each_ref().map(|(name, json)| (*name, json.as_str())));
    project.write(NAME, notebook(&[FAULTY], 1_200, ""));
    project.review(&[]).json(0);
    let answers = results(&server);
    answers[..3].iter().for_each(|answer| assert_has(answer, &[FAULT]));
    assert_has(&answers[3], &["old.ipynb:4: scores"]);
    assert_lacks(&all_sent(&server), &[PLOT, "output_type"]);

    let mut mcp = Mcp::start(&project, &[]);
    for (tool, arguments) in [
        ("read_file", json!({"path": NAME})),
        ("search_text", json!({"query": "prices", "context_lines": 5})),
        ("git_diff", json!({})),
        ("git_show", json!({})),
        ("git_show", json!({"rev": "HEAD:cart.ipynb"})),
        ("git_blame", json!({"path": NAME})),
    ] {
        let answer = mcp.ok(tool, arguments).to_string();
        assert_has(&answer, &["# %% cell 2: python", "return sum(prices"]);
        assert_lacks(&answer, &[PLOT, "output_type"]);
    }
    let blame = mcp.ok("git_blame", json!({"path": NAME, "start_line": 4, "end_line": 5}));
    let authors = [0, 1].map(|index| &blame["lines"][index]["author"]);
    assert_eq!(authors, ["Test", "Not Committed Yet"]);
}

#[test]
fn an_agent_edits_the_code_in_cells_and_nothing_else() {
    let json = notebook(&[FAULTY, "a"], 60, "");
    let project = Project::with(&[(NAME, &json)]);
    let mut mcp = Mcp::start(&project, &[]);
    for (tool, arguments) in [
        edit(NAME, "# %% cell 3: python\na", "a"),
        edit(NAME, FAULT, "0\n# %% cell 3: python\nb"),
        create("new.ipynb", "# %% cell 1: python\na\n"),
    ] {
        mcp.fails(tool, arguments, "PATCH_FAILED");
    }
    assert_eq!(project.read(NAME), json);
    for (tool, arguments) in [edit(NAME, FAULT, "\"é\"\n    pass"), create("new.ipynb", &json)] {
        mcp.ok(tool, arguments);
    }
    assert_eq!(
        project.read(NAME),
        notebook(&[&FAULTY.replace(FAULT, "\"é\"\n    pass"), "a"], 60, "")
    );
    assert_eq!(project.read("new.ipynb"), json);
}

#[test]
fn a_picture_in_a_markdown_cell_is_not_sent() {
    let server = spotter();
    let project = reviewed_by(&server, &[]);
    let picture = format!("![Sales](data:image/png;base64,{})", PLOT.repeat(100));
    project.write(NAME, notebook(&["a"], 60, "").replace("# Café", &picture));
    project.review(&[]).json(0);
    assert_has(&all_sent(&server), &["+![Sales](data:image/png;base64,…[not shown])"]);
    assert_lacks(&all_sent(&server), &[PLOT]);

    project.commit("Add");
    let shown = "![Sales](data:image/png;base64,…[not shown])";
    let mut mcp = Mcp::start(&project, &[]);
    for (tool, arguments) in [
        ("read_file", json!({"path": NAME})),
        ("git_show", json!({})),
        ("git_show", json!({"rev": "HEAD:cart.ipynb"})),
        ("git_blame", json!({"path": NAME})),
        ("search_text", json!({"query": "Sales"})),
    ] {
        assert_has(&mcp.ok(tool, arguments).to_string(), &[shown]);
    }
    let json = project.read(NAME);
    let (tool, arguments) = edit(NAME, shown, "");
    mcp.fails(tool, arguments, "PATCH_FAILED");
    let (tool, arguments) = edit(NAME, "![Sales]", &format!("{shown} ![Sales]"));
    assert_has(&mcp.call(tool, arguments).to_string(), &["placeholder of a picture"]);
    let (tool, arguments) = edit(NAME, "![Sales]", "![Costs]");
    assert_lacks(&mcp.ok(tool, arguments).to_string(), &[PLOT]);
    assert_eq!(project.read(NAME), json.replace("![Sales]", "![Costs]"));
}
