//! Patches that the real `diff` makes.

use serde_json::json;
use support::mcp::Mcp;
use support::project::{Project, Run};

#[test]
fn a_plain_diff_of_two_folders_applies() {
    let project = Project::with(&[("f", "a\n"), ("gone", "x\n")]);
    for (path, content) in
        [("old/f", "a\n"), ("old/gone", "x\n"), ("new/f", "b\n"), ("new/made", "y\n")]
    {
        project.write(&format!("../home/{path}"), content);
    }
    let mut diff = project.command("diff");
    let patch = Run::of(diff.current_dir(&project.home).args(["-ruN", "old", "new"]), "").stdout;
    let result = Mcp::start(&project, &[]).ok("apply_patch", json!({"patch": patch}));
    assert_eq!(result["summary"], "M f\nD gone\nA made");
    assert_eq!([project.read("f"), project.read("made")], ["b\n", "y\n"]);
}
