//! The names of the tools that code outside this crate picks out.

use super::commands::{ExecCommand, KillSession, RequestPermissions, WriteStdin};
use super::project::{RunAnalysis, RunFormatter, RunTests};
use crate::dispatch::Tool;

/// The name of the tool that runs the project's tests.
pub const RUN_TESTS: &str = RunTests::NAME;
/// The name of the tool that runs its analyzers.
pub const RUN_ANALYSIS: &str = RunAnalysis::NAME;
/// The name of the tool that runs its formatter.
pub const RUN_FORMATTER: &str = RunFormatter::NAME;
/// The name of the tool that runs a shell command.
pub const EXEC_COMMAND: &str = ExecCommand::NAME;
/// The name of the tool with which a review reads installed packages.
pub const READ_DEPENDENCY: &str = "read_dependency";
/// The names of the tools that give an agent a shell, or serve only that.
pub const SHELL: [&str; 4] =
    [ExecCommand::NAME, WriteStdin::NAME, KillSession::NAME, RequestPermissions::NAME];
