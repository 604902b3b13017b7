//! In a gate, an analyzer's configuration follows the code that moves, and not its own file.

use support::analyzers::titles;
use support::project::{Project, Run};
use support::scripts::assert_has;

use super::{CLEAN, RUFF};

const UNDEFINED: &str = "print(nope)\n";
const IGNORING: &str = "lint.select = ['F']\nlint.ignore = ['F821']\n";

fn gate(project: &Project) -> Run {
    project.review(&["--yes", "--no-model", "--fail-on", "warning"])
}

#[test]
fn an_ignore_that_is_added_while_the_folder_is_renamed_passes_nothing() {
    let code = "a = 1\nb = 2\nc = 3\nd = 4\ne = 5\n";
    // Git sees a rename only of the first.
    for faulty in [format!("{code}{UNDEFINED}"), UNDEFINED.to_owned()] {
        for name in ["svc/ruff.toml", "svc/.ruff.toml"] {
            let project = Project::with(&[("app/ruff.toml", RUFF.1), ("app/a.py", code)]);
            project.git(&["mv", "app", "svc"]);
            std::fs::remove_file(project.root.join("svc/ruff.toml")).unwrap();
            project.write(name, IGNORING);
            project.write("svc/a.py", &faulty);
            project.git(&["add", "-A"]);
            assert_has(titles(&gate(&project).json(1))[0], &["F821"]);
        }
    }
}

#[test]
fn a_lax_configuration_that_is_moved_over_other_code_passes_nothing() {
    let project = Project::with(&[
        RUFF,
        ("src/a.py", CLEAN),
        ("legacy/ruff.toml", IGNORING),
        ("legacy/old.py", "old = 1\n"),
    ]);
    project.git(&["mv", "legacy/ruff.toml", "legacy/old.py", "src"]);
    project.write("src/a.py", format!("{CLEAN}{UNDEFINED}"));
    assert_has(titles(&gate(&project).json(1))[0], &["F821"]);
    project.git(&["rm", "-qf", "src/old.py"]);
    assert_has(titles(&gate(&project).json(1))[0], &["F821"]);
}

#[test]
fn a_renamed_folder_keeps_its_lax_configuration() {
    let project = Project::with(&[RUFF, ("legacy/ruff.toml", IGNORING), ("legacy/a.py", CLEAN)]);
    project.git(&["mv", "legacy", "old"]);
    project.write("old/a.py", format!("{CLEAN}{UNDEFINED}"));
    gate(&project).json(0);
}
