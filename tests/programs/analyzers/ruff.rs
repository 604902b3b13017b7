//! ruff, and through it what "introduced by the change" means.

use support::model::{Answer, ModelServer};
use support::project::Project;
use support::scripts::{assert_has, assert_lacks};

use super::{CLEAN, RUFF, UNUSED_IMPORT, analyze, apply_fixes, spots};

#[test]
fn ranges_and_safe_fixes_survive_wide_characters_crlf_and_a_bom() {
    let project = Project::with(&[RUFF]);
    let code = "def f():\r\n    unused = print(\"😀\", s, nope)\r\n";
    project.write("-a b.py", format!("\u{feff}s = \"é😀\"; import os\r\n{code}"));
    let report = analyze(&project, &[]);
    assert_eq!(
        spots(&report),
        ["-a b.py:1:18-1:20 F401", "-a b.py:3:5-3:11 F841", "-a b.py:3:28-3:32 F821"]
    );
    assert_eq!(report["findings"][0]["source"], "analyzer/ruff");
    assert_has(report["text"].as_str().unwrap(), &["Only the built-in checks and ruff ran"]);
    // ruff has a fix for the unused variable too, but calls it unsafe.
    apply_fixes(&project, &report);
    assert_eq!(project.read("-a b.py"), format!("\u{feff}s = \"é😀\"; \r\n{code}"));
}

#[test]
fn a_fix_that_only_inserts_lands_in_its_place_after_the_code_has_moved() {
    let project = Project::with(&[("ruff.toml", "lint.select = ['COM812', 'W292']\n")]);
    project.write("app.py", "f(\n    é\n)");
    let report = analyze(&project, &[]);
    project.write("app.py", "# Moved down\nf(\n    é\n)");
    apply_fixes(&project, &report);
    assert_eq!(project.read("app.py"), "# Moved down\nf(\n    é,\n)\n");
}

#[test]
fn old_faults_stay_quiet_and_one_caused_on_an_untouched_line_does_not() {
    let before = "import os\nimport sys\n\ndef a():\n    return moved\n\ndef b():\n    print(sys.argv)\n    return edited\n";
    let after = "# New\nimport os\nimport sys\n\ndef b():\n    return edited + 1\n\ndef c():\n    return [edited]\n\ndef a():\n    return moved\n";
    let project = Project::with(&[RUFF, ("app.py", before), ("other.py", UNUSED_IMPORT)]);
    project.write("app.py", after);
    assert_eq!(spots(&analyze(&project, &[])), ["app.py:3:8-3:11 F401", "app.py:9:13-9:19 F821"]);
}

#[test]
fn a_number_in_a_message_may_change() {
    let rules = ("ruff.toml", "line-length = 20\nlint.select = ['E501', 'F811', 'D100']\n");
    let project =
        Project::with(&[rules, ("app.py", "import os\nimport os\nprint(1, 2, 3, 4, 5, 6, 7)\n")]);
    project.write(
        "app.py",
        "x = 1\nimport os\nimport os\nprint(1, 2, 3, 4, 5, 6, 7, 8)\nprint(9, 8, 7, 6, 5, 4, 3)\n",
    );
    assert_eq!(spots(&analyze(&project, &[])), ["app.py:5:21-5:27 E501"]);
}

#[test]
fn faults_move_with_their_file_whether_or_not_git_knows() {
    let project = Project::with(&[RUFF, ("a.py", UNUSED_IMPORT), ("b.py", "print(nope)\n")]);
    project.git(&["mv", "a.py", "c.py"]);
    std::fs::remove_file(project.root.join("b.py")).unwrap();
    project.write("d.py", "print(nope)\nprint(new)\n");
    assert_eq!(spots(&analyze(&project, &[])), ["d.py:2:7-2:10 F821"]);
}

#[test]
fn where_the_old_code_cannot_be_checked_only_added_lines_count() {
    for (rules, code) in [("lint.select = 7\n", UNUSED_IMPORT), (RUFF.1, "import os\nprint(1\n")] {
        let project = Project::with(&[("ruff.toml", rules), ("app.py", code)]);
        project.write(RUFF.0, RUFF.1);
        project.write("app.py", "import os\nprint(nope)\n");
        let report = analyze(&project, &[]);
        assert_eq!(spots(&report), ["app.py:2:7-2:11 F821"]);
        assert_has(report["text"].as_str().unwrap(), &["Only added lines count for ruff"]);
    }
}

#[test]
fn it_runs_only_in_the_packages_that_use_it() {
    let project = Project::with(&[
        ("pyproject.toml", "# We might adopt ruff.\n[project]\nname = 'scruffy'\n"),
        ("api/pyproject.toml", "[tool.ruff]\nlint.select = ['F']\nextend-exclude = ['made.py']\n"),
    ]);
    for path in ["app.py", "api/src/app.py", "api/made.py"] {
        project.write(path, UNUSED_IMPORT);
    }
    assert_eq!(spots(&analyze(&project, &[])), ["api/src/app.py:1:8-1:10 F401"]);
}

#[test]
fn it_can_be_turned_off_by_name_or_path() {
    let project = Project::with(&[RUFF]);
    project.write("app.py", UNUSED_IMPORT);
    project.write("old/app.py", UNUSED_IMPORT);
    project.user_settings("checks.off = ['analyzer/ruff:old/']");
    assert_eq!(spots(&analyze(&project, &[])), ["app.py:1:8-1:10 F401"]);
    project.user_settings("checks.off = ['analyzer/ruff']");
    assert_lacks(&project.review(&["--yes"]).stdout, &["ruff"]);
}

#[test]
fn a_credential_that_a_tool_quotes_is_hidden_and_its_fix_is_left_out() {
    let project = Project::with(&[("ruff.toml", "lint.select = ['Q000', 'F821']\n")]);
    let secret = "x9Kq2LmZ7vRt4Wb8";
    project.write("app.py", format!("password = '{secret}'\nprint({secret})\n"));
    let report = analyze(&project, &[]);
    assert_eq!(spots(&report), ["app.py:1:12-1:30 Q000", "app.py:2:7-2:23 F821"]);
    assert_lacks(&report.to_string(), &[secret]);
}

#[test]
fn its_findings_join_the_models_and_fail_a_gate() {
    let finding = serde_json::json!({
        "path": "app.py", "line": 2, "quote": "print(1)", "severity": "suggestion", "category": "bug",
        "title": "Prints", "message": "It prints.",
    });
    let review = serde_json::json!({"summary": "Imports.", "findings": [finding]});
    let model = ModelServer::chat(move |_| Answer::call("submit_review", review.clone()));
    let mut project = Project::with(&[RUFF, ("app.py", CLEAN)]);
    model.configure(&mut project);
    project.write("app.py", UNUSED_IMPORT);
    let report = project.review(&["--yes", "--fail-on=warning"]).json(1);
    let sources: Vec<_> =
        report["findings"].as_array().unwrap().iter().map(|it| &it["source"]).collect();
    assert_eq!(sources, ["analyzer/ruff", "model"]);
}

#[test]
fn a_problem_in_a_notebook_is_placed_in_its_cell() {
    let project = Project::with(&[RUFF]);
    let code = |source: &str| {
        serde_json::json!({
            "cell_type": "code", "execution_count": null, "metadata": {}, "outputs": [],
            "source": source.split_inclusive('\n').collect::<Vec<_>>(),
        })
    };
    let cells = [code("a = 1"), code("print(a)\nprint(nope)")];
    let json =
        serde_json::json!({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4});
    let notebook = format!("{json:#}");
    project.write("a.ipynb", &notebook);
    let line = support::notebooks::line_with(&notebook, "nope");
    assert_eq!(spots(&analyze(&project, &[])), [format!("a.ipynb:{line}:16-{line}:20 F821")]);
}
