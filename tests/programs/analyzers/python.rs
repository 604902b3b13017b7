//! mypy and pyright.

use support::project::Project;
use support::scripts::assert_has;

use super::{analyze, gate, graded};

const LIBRARY: &str = "def f(x: str) -> None: ...\n";
const CHANGED_LIBRARY: &str = "def f(x: int) -> None: ...\n";
const CALLER: &str = "from lib import f\nold: int = ''\nf('a')\n";

#[test]
fn mypy_finds_importers_by_itself_and_is_not_reconfigured() {
    let project = Project::with(&[
        (
            "setup.cfg",
            "[mypy]\r\ndisallow_untyped_defs = True\r\npretty = True\r\nexclude = (?x)(\r\n  ^old/)\r\n",
        ),
        ("lib/__init__.py", LIBRARY),
        ("app.py", CALLER),
        ("old/app2.py", "import lib\nprint 'Python 2'\n"),
        ("one/conftest.py", "import lib\n"),
        ("two/conftest.py", "import lib\nlib.f('a')\n"),
    ]);
    project.write("lib/__init__.py", format!("{CHANGED_LIBRARY}def g(a): ...\n"));
    let expected = [
        "app.py:3:3 critical arg-type",
        "lib/__init__.py:2:1 warning no-untyped-def",
        "two/conftest.py:2:7 critical arg-type",
    ];
    assert_eq!(graded(&analyze(&project, &[])), expected);
    project.write("mypy.ini", "[mypy]\nignore_errors = True\nfiles = lib\n");
    assert_eq!(graded(&gate(&project).json(1)), expected);
}

#[test]
fn pyright_finds_an_untouched_caller_and_is_not_reconfigured() {
    let settings =
        "[tool.pyright]\nreportUnusedImport = 'error'\n[dependency-groups]\ndev = ['mypy']\n";
    let project =
        Project::with(&[("pyproject.toml", settings), ("lib.py", LIBRARY), ("app.py", CALLER)]);
    project.write("lib.py", format!("\u{feff}s = '😀'; import os\r\n{CHANGED_LIBRARY}"));
    project.write("pyrightconfig.json", "{\"include\": [");
    let run = gate(&project);
    assert_has(&run.error(), &["pyright", "could not be parsed"]);
    project.write("pyrightconfig.json", r#"{"ignore": ["**"]}"#);
    let report = gate(&project).json(1);
    assert_eq!(
        graded(&report),
        ["app.py:3:3 critical reportArgumentType", "lib.py:1:17 warning reportUnusedImport"]
    );
    assert_eq!(report["coverage"]["gaps"], serde_json::json!([]));
}

#[test]
fn both_check_another_project_that_imports_the_changed_package() {
    let settings = "[tool.mypy]\n[tool.pyright]\n";
    let of_sources = "[tool.mypy]\nfiles = 'src'\n[tool.pyright]\ninclude = ['./src']\n";
    let project = Project::with(&[
        ("lib/pyproject.toml", of_sources),
        ("lib/src/lib/__init__.py", LIBRARY),
        ("lib/src/lib/py.typed", ""),
        ("app/pyproject.toml", settings),
        ("app/app.py", "from lib import f\nf('a')\n"),
        ("apart/pyproject.toml", "[tool.mypy]\nplugins = ['missing']\n"),
        ("apart/apart.py", "import os\n"),
    ]);
    project.write("lib/src/lib/__init__.py", CHANGED_LIBRARY);
    project.write("lib/tool.py", "wrong: int = ''\n");
    let report = analyze(&project, &[]);
    let readers = |index: usize| report["coverage"]["files"][index]["analyzers"].to_string();
    assert_eq!([readers(0), readers(1)], [r#"["mypy","pyright"]"#, "[]"]);
    assert_eq!(graded(&report), ["app/app.py:2:3 critical arg-type"]);
    assert_has(&report["findings"][0]["related"].to_string(), &["reportArgumentType"]);
}
