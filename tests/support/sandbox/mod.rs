//! Each kind of kernel that the sandbox meets, and programs to run on them.

pub mod attempts;

use std::os::unix::fs::PermissionsExt;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::Value;

use crate::mcp::Mcp;
use crate::mcp::commands::{run, text};
use crate::project::Project;
use crate::scripts::assert_has;

/// The sandboxing that a kernel allows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kernel {
    /// Namespaces and Landlock.
    Usual,
    /// Only Landlock. As in a container with the default seccomp profile.
    WithoutNamespaces,
    /// Neither.
    WithoutSandbox,
}

/// Runs `test` on a thread whose programs find these features forbidden.
pub fn on(kernel: Kernel, test: impl FnOnce() + Send) {
    let forbidden = match kernel {
        Kernel::Usual => &[][..],
        Kernel::WithoutNamespaces => &[libc::SYS_unshare],
        Kernel::WithoutSandbox => &[libc::SYS_unshare, libc::SYS_landlock_create_ruleset],
    };
    let calls = forbidden.iter().map(|call| (*call, Vec::new())).collect();
    let refusal = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, refusal, architecture).unwrap();
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name(format!("{kernel:?}"));
        let confined = || {
            seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
            test();
        };
        thread.spawn_scoped(scope, confined).unwrap();
    });
}

/// Runs `test` once with namespaces and once with only Landlock.
pub fn in_each_sandbox(test: impl Fn(Kernel) + Sync) {
    for kernel in [Kernel::Usual, Kernel::WithoutNamespaces] {
        on(kernel, || test(kernel));
    }
}

/// Runs the lines from a file, so that only the sandbox can stop them.
pub fn script(project: &Project, mcp: &mut Mcp, lines: &str) -> Value {
    project.write("script.sh", lines);
    run(mcp, "sh script.sh")
}

/// Writes a shell script into the project, and makes it executable.
pub fn write_program(project: &Project, path: &str, body: &str) {
    project.write(path, format!("#!/bin/sh\n{body}\n"));
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(project.root.join(path), executable).unwrap();
}

/// Whether the project has a file, folder or link at this path.
pub fn exists(project: &Project, path: &str) -> bool {
    project.root.join(path).symlink_metadata().is_ok()
}

const SETTINGS: &str = "[[analyzers.custom]]\nname = 'lint'\nformat = 'checkstyle'\nfiles = ['*.py']\ncommand = ['./lint']\n";

/// A project whose analyzer runs these lines, and reports what they print.
pub fn linted_by(lines: &str) -> Project {
    let project =
        Project::with(&[(".secondlook/config.toml", SETTINGS), (".gitignore", "data/\n.env\n")]);
    let report = r#"<checkstyle><file name="app.py"><error line="1" severity="warning" message="said %s"/></file></checkstyle>"#;
    write_program(
        &project,
        "lint",
        &format!(
            "test -e app.py || exec echo '<checkstyle/>'\nsaid=$({lines})\nprintf '{report}' \"$said\""
        ),
    );
    project.commit("Add a linter");
    project.write("app.py", "print(1)\n");
    project
}

/// Checks the limit named `setting` in each sandbox.
/// `within` stays under the limit, and each of `beyond` does not.
pub fn assert_limited(setting: &str, limit: u64, within: &str, beyond: &[&str]) {
    in_each_sandbox(|_| {
        let project = Project::with(&[]);
        project.user_settings(&format!("limits.{setting} = {limit}\n"));
        let mut mcp = Mcp::start(&project, &[]);
        let result = script(&project, &mut mcp, &format!("{within}\nsleep 0.3"));
        assert_eq!((&result["exit_code"], text(&result["stderr"])), (&0.into(), ""));
        for lines in beyond {
            let result = script(&project, &mut mcp, lines);
            assert_has(text(&result["stderr"]), &[&format!("raise `limits.{setting}`")]);
            assert_eq!(result["diagnostics"][0]["code"], "RESOURCE_LIMIT_EXCEEDED", "{result}");
        }
    });
}
