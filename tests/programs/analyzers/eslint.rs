use support::project::Project;

use super::{analyze, apply_fixes, spots};

const RULES: &str = "export default [{ignores: ['made.js']}, {rules: {'prefer-const': 'error', 'no-unused-vars': 'warn'}}];\n";

#[test]
fn columns_and_fixes_count_utf16_and_an_ignored_file_is_no_finding() {
    let old = "let old = 1; f(old);\r\n";
    let project = Project::with(&[("eslint.config.mjs", RULES), ("[id] a.js", old)]);
    let file =
        |keyword: &str| format!("\u{feff}f('😀'); {keyword} b = '😀', c = 2; f(b);\r\n{old}");
    project.write("[id] a.js", file("let"));
    project.write("made.js", "let unused;\n");
    let report = analyze(&project, &[]);
    assert_eq!(
        spots(&report),
        [
            "[id] a.js:1:13-1:14 prefer-const",
            "[id] a.js:1:22-1:23 prefer-const",
            "[id] a.js:1:22-1:23 no-unused-vars"
        ]
    );
    let unused = &report["findings"][2];
    assert!(unused["severity"] == "suggestion" && unused["fix"].is_null(), "{unused}");
    apply_fixes(&project, &report);
    assert_eq!(project.read("[id] a.js"), file("const"));
}

#[test]
fn a_package_finds_its_installed_configuration_from_any_scope() {
    let project = Project::with(&[
        (".gitignore", "node_modules/\n"),
        ("web/eslint.config.mjs", "export {default} from '@team/rules/index.mjs';\n"),
        ("web/a.js", "let old = 1;\nf(old);\n"),
    ]);
    project.write("node_modules/@team/rules/index.mjs", RULES);
    project.write("web/a.js", "let old = 1;\n");
    project.commit("Stop using it");
    assert_eq!(spots(&analyze(&project, &["--commit=HEAD"])), ["web/a.js:1:5-1:8 no-unused-vars"]);
}
