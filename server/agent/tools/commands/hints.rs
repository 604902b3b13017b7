//! Likely reasons for a command's failure, and what to do about each.

use serde::Serialize;

use base::policy::Permission;
use exec::{CodeLocation, CommandRunner, CommandUpdate};

/// One likely reason for a failure, with a code for clients to match on.
#[derive(Serialize)]
pub struct Hint {
    code: &'static str,
    /// The reason in words, often with what to try.
    pub message: &'static str,
}

const UNRESOLVED: &[&str] = &[
    "could not resolve host",
    "couldn't resolve host",
    "failure in name resolution",
    "name or service not known",
    "eai_again",
];

/// The hints that fit a command's ending and output.
pub fn about(update: &CommandUpdate, runner: &CommandRunner) -> Vec<Hint> {
    let exit_code = update.ending.as_ref().and_then(|ending| ending.exit_code);
    // Output that only mentions an error is none.
    let complaint = match exit_code {
        Some(1..) => format!("{}{}", update.stdout.text, update.stderr.text).to_lowercase(),
        _ => String::new(),
    };
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| complaint.contains(phrase));
    let is_confined = runner.sandbox.level.is_enforced();
    let is_offline = is_confined && !runner.rules.allows(Permission::Network);
    let is_refused = is_confined && says(&["permission denied", "read-only file system"]);
    let root = runner.root_in(CodeLocation::Disk).to_string_lossy().to_lowercase();
    let hints = [
        (update.timed_out, "COMMAND_TIMED_OUT", "it ran out of time; see timeout_ms"),
        (
            update.ending.as_ref().is_some_and(|ending| ending.exceeded.is_some()),
            "RESOURCE_LIMIT_EXCEEDED",
            "it used too much of the machine; stderr names the limit",
        ),
        (update.is_truncated(), "OUTPUT_TRUNCATED", "only the end of its output is shown"),
        (
            exit_code == Some(127),
            "EXECUTABLE_NOT_FOUND",
            "a program is not installed, or is outside what commands may read",
        ),
        (says(UNRESOLVED), "DNS_RESOLUTION_FAILED", "a host's name could not be looked up"),
        (
            is_offline && (says(UNRESOLVED) || says(&["network is unreachable", "enetunreach"])),
            "NETWORK_PERMISSION_REQUIRED",
            "commands have no network; ask for it with request_permissions",
        ),
        (
            is_refused
                && !runner.sandbox.level.has_namespaces()
                && complaint.replace(&root, "").contains("/tmp/"),
            "TMPDIR_NOT_WRITABLE",
            "put temporary files in $TMPDIR, since /tmp is closed",
        ),
        (
            is_refused,
            "LANDLOCK_READ_ROOT_BLOCKED",
            "the sandbox may have refused a path; see check_exec_environment",
        ),
    ];
    let applying = hints.into_iter().filter(|(applies, ..)| *applies);
    applying.map(|(_, code, message)| Hint { code, message }).collect()
}
