use support::project::Project;

use super::{gate, graded};

const SETTINGS: &str = r#"{
  // The copy has no git repository and no ignore file.
  "vcs": {"enabled": true, "clientKind": "git", "useIgnoreFile": true},
  "linter": {"rules": {"correctness": {"noUndeclaredVariables": "error", "noUnusedVariables": "error"}}}
}"#;

#[test]
fn biome_is_judged_by_harm_and_is_not_reconfigured() {
    let project = Project::with(&[("biome.jsonc", SETTINGS), ("a, b.js", "old();\n")]);
    project.write("a, b.js", "\u{feff}const unused = ['😀', nope];\r\nold();\r\n");
    project.write("biome.jsonc", r#"{"linter": {"enabled": false}}"#);
    assert_eq!(
        graded(&gate(&project).json(1)),
        [
            "a, b.js:1:7 warning correctness/noUnusedVariables",
            "a, b.js:1:22 critical correctness/noUndeclaredVariables"
        ]
    );
}
