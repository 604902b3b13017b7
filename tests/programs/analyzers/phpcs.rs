use support::project::Project;

use super::{analyze, spots};

const RULESET: &str = r#"<?xml version="1.0"?>
<ruleset name="Team">
  <file>src</file>
  <arg name="tab-width" value="4"/>
  <file>more</file>
  <rule ref="Generic.PHP.LowerCaseConstant"/>
</ruleset>
"#;

#[test]
fn new_faults_are_reported_in_the_files_that_the_ruleset_lists() {
    let project =
        Project::with(&[("phpcs.xml.dist", RULESET), ("src/a b.php", "<?php\r\n$old = TRUE;\r\n")]);
    project.use_php();
    project.write(
        "src/a b.php",
        "<?php\r\n$s = 'é😀'; $a = NULL;\r\n\t$b = FALSE;\r\n$old = TRUE;\r\n",
    );
    project.write("unlisted/c.php", "<?php\n$c = TRUE;\n");
    // After a tab the column depends on its width, so the whole line is marked.
    assert_eq!(
        spots(&analyze(&project, &[])),
        [
            "src/a b.php:2:17-2:21 Generic.PHP.LowerCaseConstant.Found",
            "src/a b.php:3:2-3:13 Generic.PHP.LowerCaseConstant.Found"
        ]
    );
}
