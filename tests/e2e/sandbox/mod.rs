//! What the repository's code can and cannot do, with default settings, on each kind of kernel.

#![cfg(target_os = "linux")]

mod copies;
mod guarded;
mod resources;
mod reviews;
mod suites;
mod unconfined;

use std::os::unix::fs::PermissionsExt;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::Value;

use crate::mcp::client::Mcp;
use crate::mcp::commands::run;
use crate::support::project::Project;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kernel {
    Usual,
    /// As in a container with the default seccomp profile.
    WithoutNamespaces,
    WithoutSandbox,
}

/// Runs `test` on a thread whose programs find these features forbidden.
fn on(kernel: Kernel, test: impl FnOnce() + Send) {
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

pub fn in_each_sandbox(test: impl Fn(Kernel) + Sync) {
    for kernel in [Kernel::Usual, Kernel::WithoutNamespaces] {
        on(kernel, || test(kernel));
    }
}

/// Runs the lines from a file, so that only the sandbox can stop them.
fn script(project: &Project, mcp: &mut Mcp, lines: &str) -> Value {
    project.write("script.sh", lines);
    run(mcp, "sh script.sh")
}

fn write_program(project: &Project, path: &str, body: &str) {
    project.write(path, format!("#!/bin/sh\n{body}\n"));
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(project.root.join(path), executable).unwrap();
}

fn exists(project: &Project, path: &str) -> bool {
    project.root.join(path).symlink_metadata().is_ok()
}
