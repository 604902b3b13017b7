//! A real analyzer's stored finding, once its code has changed.

use support::project::Project;
use support::scripts::*;

use crate::analyzers::{RUFF, UNUSED_IMPORT};

#[test]
fn an_analyzers_finding_is_skipped_once_its_file_no_longer_has_the_fault() {
    let project = Project::with(&[RUFF]);
    project.write("app.py", UNUSED_IMPORT);
    let id = ids(&project.review(&["--yes"]).json(0)).remove(0);
    project.write("app.py", format!("{UNUSED_IMPORT}print(os.name)\n"));
    assert_has(&project.run(&["fix", &id, "--yes"]).stderr, &["did not report it again"]);
    project.write("app.py", format!("{UNUSED_IMPORT}print(2)\n"));
    assert_eq!(project.run(&["fix", &id, "--yes"]).code, 0);
    assert_eq!(project.read("app.py"), "print(1)\nprint(2)\n");
}
