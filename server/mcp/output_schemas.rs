//! The JSON Schema of each tool's result.
//!
//! Only `ok` is required, since a failure has nothing but that and `error`, and it must fit too.

use serde_json::{Value, json};

/// The fields of the results that several tools share.
const COMMAND: &str = "session_id:s status:s exit_code:i? signal:s? timed_out:b stdout:s stderr:s truncated:b warnings:a";
const FOLDER: &str = "workspace:s default_cwd:s";
const DISCUSSION: &str = "number:i title:s url:s comments:a issues:a truncated:b warnings:a";
const INCIDENT: &str = "exceptions:a request:o? breadcrumbs:a warnings:a";

/// Each tool's main fields, as `name:type`. A type is the first letter of its name, and a `?` after
/// it allows null.
const FIELDS: &[(&str, &str)] = &[
    (
        "read_file",
        "path:s content:s start_line:i end_line:i total_lines:i next_start_line:i? truncated:b warnings:a",
    ),
    ("list_dir", "path:s entries:a truncated:b warnings:a"),
    ("list_files", "path:s files:a truncated:b warnings:a"),
    ("search_text", "query:s matches:a total_matches:i truncated:b warnings:a"),
    ("find_symbol", "definitions:a unresolved:a truncated:b"),
    ("view_image", "path:s mime_type:s bytes:i width:i height:i resized:b original:o warnings:a"),
    (
        "git_status",
        "is_repo:b branch:s? head:s? upstream:s? ahead:i behind:i clean:b entries:a truncated:b warnings:a",
    ),
    ("git_diff", "is_repo:b diff:s files:a truncated:b warnings:a"),
    ("git_log", "is_repo:b ref:s commits:a truncated:b warnings:a"),
    ("git_show", "is_repo:b rev:s content:s files:a truncated:b warnings:a"),
    ("git_blame", "is_repo:b path:s lines:a truncated:b warnings:a"),
    ("edit_file", "path:s start_line:i end_line:i"),
    ("write_file", "path:s bytes:i"),
    ("apply_patch", "dry_run:b clean:b summary:s affected_files:a warnings:a"),
    ("exec_command", COMMAND),
    ("write_stdin", COMMAND),
    ("kill_session", COMMAND),
    ("request_permissions", "status:s grant_id:s? expires_at:s? constraints:o warnings:a"),
    ("server_info", "server:s version:s workspace:s default_cwd:s tool_profile:s tools:a"),
    (
        "check_exec_environment",
        "workspace:s shell_mode:s permission_mode:s network_allowed:b enforced:a warnings:a",
    ),
    ("get_default_cwd", FOLDER),
    ("set_default_cwd", FOLDER),
    (
        "run_tests",
        "runner:s status:s exit_code:i? passed:i failed:i skipped:i failures:a truncated:b warnings:a",
    ),
    ("run_analysis", "analyzers:a findings:a total:i truncated:b warnings:a"),
    ("run_formatter", "checked:i changed:a"),
    (
        "app_info",
        "framework:s version:s runtime:s packages:o models:a route_count:i console_commands:a warnings:a",
    ),
    ("list_routes", "routes:a total:i truncated:b warnings:a"),
    ("describe_route", "routes:a warnings:a"),
    ("run_console", "exit_code:i? timed_out:b stdout:s stderr:s files:a warnings:a"),
    ("read_log", "path:s lines:a truncated:b warnings:a"),
    ("describe_schema", "engine:s tables:a truncated:b warnings:a"),
    ("describe_tables", "framework:s? engine:s? tables:a name:s columns:a? models:a warnings:a"),
    ("query_database", "columns:a row_count:i rows:a truncated:b warnings:a"),
    ("mutate_database", "committed:b rows_affected:i rows_changed_in_all:i"),
    (
        "run_package_manager",
        "manager:s folder:s exit_code:i? output:s changed:a outdated:a warnings:a",
    ),
    ("read_package_docs", "version:s files:a file:s content:s next_skip:i? warnings:a"),
    ("read_issue", DISCUSSION),
    ("read_pull_request", DISCUSSION),
    ("create_issue", "number:i url:s"),
    ("add_issue_comment", "number:i"),
    ("read_sentry_issue", INCIDENT),
    ("read_recorded_exception", INCIDENT),
    ("commit_and_push", "branch:s commit_sha:s files:a"),
    ("create_pull_request", "number:i url:s branch:s commit_sha:s files:a"),
    ("delegate", "text:s"),
    ("review_changes", "verdict:s? text:s findings:a coverage:o skipped:a usage:o"),
    ("list_findings", "findings:a outdated:i reviewed:b"),
    ("prove_finding", "text:s finding:o?"),
    ("dismiss_finding", "id:s text:s"),
];
/// The fields of a tool from the settings.
const CUSTOM: &str = "exit_code:i? timed_out:b stdout:s stderr:s truncated:b";

/// The schema of this tool's `structuredContent`.
pub fn of(tool: &str) -> Value {
    let own = FIELDS.iter().find(|(name, _)| *name == tool).map_or(CUSTOM, |(_, fields)| fields);
    let fields = ["ok:b", "error:o?"].into_iter().chain(own.split(' '));
    let properties = fields.filter_map(|field| {
        let (name, letters) = field.split_once(':')?;
        let mut types = ["string", "integer", "boolean", "array", "object"].into_iter();
        let kind = types.find(|kind| kind[..1] == letters[..1])?;
        Some((
            name,
            if letters.ends_with('?') {
                json!({"type": [kind, "null"]})
            } else {
                json!({"type": kind})
            },
        ))
    });
    json!({"type": "object", "properties": properties.collect::<Value>(), "required": ["ok"]})
}
