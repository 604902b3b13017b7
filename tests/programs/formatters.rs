//! `run_formatter` and `run_analysis` on the real programs.

use serde_json::json;
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::*;

#[test]
fn ruff_formats_the_changed_files_as_they_were_saved_and_all_or_none() {
    let project = Project::with(&[("ruff.toml", ""), ("old.py", "x=1\n")]);
    project.write("a.py", "\u{feff}x=1\r\ny='é'\r\n");
    project.write("b.py", "def (\n");
    let mut mcp = Mcp::start(&project, &[]);
    assert_has(&mcp.fails("run_formatter", json!({}), "COMMAND_FAILED").to_string(), &["b.py"]);
    assert_eq!(project.read("a.py"), "\u{feff}x=1\r\ny='é'\r\n");

    project.write("b.py", "z = 1\n");
    assert_eq!(
        mcp.ok("run_formatter", json!({})),
        json!({"checked": 2, "changed": ["a.py"], "ok": true})
    );
    assert_eq!(
        [project.read("a.py"), project.read("old.py")],
        ["\u{feff}x = 1\r\ny = \"é\"\r\n", "x=1\n"]
    );
    assert_eq!(mcp.ok("run_formatter", json!({"path": "README.md"}))["checked"], 0);
}

#[test]
fn rustfmt_knows_the_edition_and_the_settings() {
    let mut project = Project::with(&[
        ("Cargo.toml", "[workspace.package]\nedition = '2021'\n"),
        ("rustfmt.toml", "tab_spaces = 2\n"),
        ("a/Cargo.toml", "[package]\nedition.workspace = true\n"),
        ("a/src/lib.rs", "mod absent;\nasync fn f(){g().await}\n"),
    ]);
    project.use_rust();
    Mcp::start(&project, &[]).ok("run_formatter", json!({"path": "a"}));
    assert_eq!(project.read("a/src/lib.rs"), "mod absent;\nasync fn f() {\n  g().await\n}\n");
}

#[test]
fn prettier_gofmt_and_phpcbf_are_asked_about_once() {
    let project = Project::with(&[
        (".prettierrc", "semi: false\n"),
        ("go.mod", "module a\n"),
        ("phpcs.xml", "<ruleset name='a'><rule ref='Generic.PHP.LowerCaseConstant'/></ruleset>"),
        ("src/a.ts", "let a=1;\n"),
        ("src/a.go", "package a\nvar a=1\n"),
        ("src/a.php", "<?php\n$a = TRUE;\n"),
        ("src/b.php", "<?php\n$a = true;\n"),
        ("src/vendor/a.ts", "let a=1;\n"),
        ("src/vendor/LICENSE", ""),
    ]);
    project.use_php();
    let mut mcp = Mcp::asking(&project, &["--shell=approve"]);
    mcp.answer = true;
    mcp.ok("run_formatter", json!({"path": "src"}));
    let [question] = &mcp.questions[..] else { panic!("{:?}", mcp.questions) };
    assert_has(question, &["gofmt", "phpcbf", "prettier --stdin-filepath ./src/a.ts"]);
    assert_eq!(
        ["a.ts", "a.go", "a.php", "b.php", "vendor/a.ts"]
            .map(|name| project.read(&format!("src/{name}"))),
        [
            "let a = 1\n",
            "package a\n\nvar a = 1\n",
            "<?php\n$a = true;\n",
            "<?php\n$a = true;\n",
            "let a=1;\n"
        ]
    );
}

#[test]
fn ruff_reports_old_findings_too_when_a_tool_asks() {
    let project =
        Project::with(&[("ruff.toml", ""), ("a.py", "import os\n"), ("b.py", "\nimport sys\n")]);
    let mut mcp = Mcp::start(&project, &[]);
    assert_eq!(mcp.ok("run_analysis", json!({}))["analyzers"], json!([]));
    assert_eq!(places(&mcp.ok("run_analysis", json!({"path": "b.py"}))), ["b.py:2"]);
    project.write("ruff.toml", "no toml");
    let report = mcp.ok("run_analysis", json!({"path": "."}));
    assert_eq!(report["analyzers"], json!([]));
    assert_has(&report["warnings"].to_string(), &["ruff did not finish"]);
}
