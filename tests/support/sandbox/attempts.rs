//! Shell scripts that try something which the sandbox must stop, or must allow.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;

use crate::mcp::Mcp;
use crate::mcp::commands::{finish, run, text, with_sandbox};
use crate::project::Project;
use crate::scripts::assert_has;

/// The values of `exec.sandbox` that confine a command.
pub const SANDBOXES: [&str; 2] = ["auto", "landlock"];

/// Runs a script from a file, and says whether it succeeded.
pub fn attempt(project: &Project, mcp: &mut Mcp, script: &str) -> bool {
    project.write("attempt.sh", script);
    run(mcp, "sh attempt.sh")["exit_code"] == 0
}

/// Checks that attempts fail in these sandboxes, and succeed with none.
/// `scripts` prepares a project, and gives the attempts to make in it.
#[track_caller]
pub fn assert_stopped_by(sandboxes: &[&str], mut scripts: impl FnMut(&mut Project) -> Vec<String>) {
    for sandbox in sandboxes.iter().chain(&["off"]) {
        let mut project = with_sandbox(sandbox, &[]);
        let scripts = scripts(&mut project);
        let mut mcp = Mcp::start(&project, &[]);
        assert!(attempt(&project, &mut mcp, "cat README.md"), "{sandbox}");
        for script in scripts {
            assert_eq!(
                attempt(&project, &mut mcp, &script),
                *sandbox == "off",
                "{sandbox}: {script}"
            );
        }
    }
}

/// Checks that a shell line succeeds and prints these words.
#[track_caller]
pub fn assert_passes(project: &Project, line: &str, printed: &str) {
    let result = finish(&mut Mcp::start(project, &[]), json!({"cmd": line, "timeout_ms": 150_000}));
    assert_eq!(result["exit_code"], 0, "{result:#}");
    assert_has(text(&result["stdout"]), &[printed]);
}

/// Writes an executable file, in or outside the project.
pub fn write_program(path: &Path, content: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

/// Puts a folder of the project's home first on PATH.
pub fn put_on_path(project: &mut Project, folder_in_home: &str) {
    let folder = project.home.join(folder_in_home);
    project.set_env("PATH", &format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
}
