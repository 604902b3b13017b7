//! [`CommandRunner`], the entry point for running the repository's code.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

use crate::approvals::ApprovalStore;
use crate::classify::Classifier;
use crate::environment::CommandEnvironment;
use crate::launch::{self, LaunchOptions};
use crate::overlay::Overlay;
use crate::running_command::{GRACE, RunningCommand};
use crate::running_commands::RunningCommands;
use crate::sandbox::{CodeLocation, Sandbox, SandboxLevel};
use crate::task::{ShellCommand, Task, TaskOutput};
use crate::write_back::WriteBack;
use base::config::{Settings, ShellMode};
use base::path::RepoPath;
use base::policy::{CommandRequest, CommandRules, Permission, refusal};
use base::tool_error::{ErrorCode, ToolError};
use repo::Workspace;
use repo::git::files_named_in;
use syntax::shell::Script;

/// How much of each of a task's streams is kept. A test runner's report must fit.
const TASK_OUTPUT_BYTES: usize = 32 << 20;
const UNREAD_OUTPUT_BYTES: usize = 1 << 20;

/// Starts the commands of one workspace. Dropping it ends them.
pub struct CommandRunner {
    /// The rules that decide whether a command may run.
    pub rules: CommandRules,
    /// The shell commands that a caller can come back to by session id.
    pub sessions: RunningCommands,
    /// What a person has allowed or refused.
    pub approvals: ApprovalStore,
    /// The sandbox that confines the commands.
    pub sandbox: Sandbox,
    /// The variables and private folders that they start with.
    pub environment: CommandEnvironment,
    /// The workspace that they run in.
    pub(crate) workspace: Arc<Workspace>,
    /// The write-backs of ended commands whose changes need a question or a note.
    pub(crate) unsettled: Arc<Mutex<Vec<WriteBack>>>,
}

/// Who agrees to each command, unless the settings name a shell mode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Approver {
    /// Another program, which has asked its own user.
    Client,
    /// A person, whom secondlook asks.
    Person,
    /// A person who asked for a review, and so stands behind the uncommitted manifests too.
    Author,
}

impl CommandRunner {
    /// Finds the sandbox, and works out the rules for commands from the settings.
    /// `trusts_repository` is whether `--trust-repo` was given.
    pub async fn new(
        workspace: &Arc<Workspace>,
        settings: &Settings,
        approver: Approver,
        trusts_repository: bool,
    ) -> Result<Self> {
        let started_files = started_files(workspace, settings).await;
        let sandbox =
            Sandbox::find(workspace, settings, &started_files, approver == Approver::Author)
                .await?;
        let settings = &settings.exec;
        let environment = CommandEnvironment::new(settings).map_err(|error| {
            let message = format!("cannot make a folder for commands: {error}; check TMPDIR");
            ToolError::new(ErrorCode::RuntimeDirUnwritable, message)
        })?;
        let lacks_sandbox =
            matches!(sandbox.level, SandboxLevel::Unconfined { is_chosen: false, .. })
                && !trusts_repository;
        let shell = settings.shell.unwrap_or(match approver {
            Approver::Client if sandbox.level.is_enforced() => ShellMode::Yolo,
            _ => ShellMode::Approve,
        });
        let allowlist = settings.allowlist.iter().map(|entry| {
            let words = shlex::split(entry).filter(|words| !words.is_empty());
            words.with_context(|| format!("mend `exec.allowlist`: `{entry}` is not a command"))
        });
        let allowlist = allowlist.collect::<Result<_>>()?;
        let client_approves = approver == Approver::Client;
        Ok(Self {
            rules: CommandRules {
                shell,
                mode: settings.permission_mode,
                allowlist,
                has_sandbox: sandbox.level.is_enforced(),
                always_asks: lacks_sandbox,
                started_files,
                client_approves,
                opens_registry: false,
            },
            sessions: RunningCommands::default(),
            approvals: ApprovalStore::new(&workspace.repository.root, trusts_repository),
            unsettled: Arc::default(),
            sandbox,
            environment,
            workspace: Arc::clone(workspace),
        })
    }

    /// Whether commands may run at all, which they do unless the shell mode is `off`.
    pub fn runs_commands(&self) -> bool {
        self.rules.shell != ShellMode::Off
    }

    /// The commands' temporary folder, which has the same path inside the sandbox and outside it.
    /// Commands can put anything there, links too.
    pub fn temp_folder(&self) -> &Path {
        &self.environment.temp
    }

    /// Runs a task to its end. The caller must have had `task.access()` allowed. Dropping the
    /// future ends the program.
    pub async fn run(&self, task: &Task, location: CodeLocation<'_>) -> Result<TaskOutput> {
        let has_network = match &task.package_env {
            Some(package_env) => package_env.uses_network && self.rules.allows_registry(),
            None => self.rules.allows(Permission::Network),
        };
        let options =
            LaunchOptions { has_network, has_terminal: false, kept_bytes: TASK_OUTPUT_BYTES };
        Ok(self.launch(task, location, options).await?.finish().await)
    }

    /// The changes of ended commands that wait for a person's yes, or could not be made.
    pub fn take_unsettled(&self) -> Vec<WriteBack> {
        std::mem::take(&mut self.unsettled.lock())
    }

    /// Tells the running commands' watchers that a person has agreed to an edit of this file.
    pub fn allow_edit(&self, path: &RepoPath) {
        self.sessions.allow_edit(path);
    }

    /// The repository's root as a command at this location sees it.
    pub fn root_in<'a>(&'a self, location: CodeLocation<'a>) -> &'a Path {
        match location {
            CodeLocation::Copy { code, .. } => code,
            CodeLocation::Disk | CodeLocation::Overlay { .. } => &self.workspace.repository.root,
        }
    }

    /// Whether this overlay can be mounted over the workspace.
    pub(crate) async fn can_mount(&self, overlay: &Overlay) -> bool {
        self.sandbox.can_mount(overlay, &self.workspace.repository.root).await
    }

    /// Describes what a shell command needs and has been granted, for the permission check.
    pub fn assess(&self, command: &ShellCommand) -> CommandRequest {
        let root = &self.workspace.repository.root;
        let script = Script::parse(&command.line);
        let own = [root, self.environment.folder.path()];
        let mut classifier = Classifier::new(own, command.folder.under(root));
        classifier.script(&script, 0);
        command.env.iter().for_each(|(name, value)| classifier.variable(name, value));
        CommandRequest {
            line: command.line.clone(),
            folder: command.folder.clone(),
            details: command.details(),
            // A variable such as `PATH` or `GIT_PAGER` changes what a program's name runs.
            programs: (script.is_plain && command.env.is_empty()).then_some(script.commands),
            needed: classifier.needed,
            granted: self.approvals.grants.held_by(command),
            ..CommandRequest::default()
        }
    }

    /// Starts a shell command that may run for `limit`, and waits at most `wait_limit` for it to
    /// end. Dropping the future ends the command, since nobody would know its session id.
    pub async fn start(
        &self,
        command: &ShellCommand,
        location: CodeLocation<'_>,
        limit: Duration,
        wait_limit: Duration,
    ) -> Result<Arc<RunningCommand>> {
        self.sessions.check_room()?;
        let granted = self.spend_grants(command)?;
        let has_network =
            self.rules.allows(Permission::Network) || granted.contains(&Permission::Network);
        let has_terminal = command.has_terminal;
        let options = LaunchOptions { has_network, has_terminal, kept_bytes: UNREAD_OUTPUT_BYTES };
        let running = self.launch(&command.task(limit), location, options).await?;
        // A caller that waits out the limit wants to hear how the command ended.
        let wait_limit = if limit <= wait_limit { limit + 2 * GRACE } else { wait_limit };
        if has_terminal {
            running.wait_until_quiet(wait_limit).await;
        } else {
            running.wait(wait_limit).await;
        }
        Ok(self.sessions.keep(running))
    }

    /// Checks the permissions again and uses up the grants. Since the first check, a grant may have
    /// expired, or another call may have used it.
    fn spend_grants(&self, command: &ShellCommand) -> Result<BTreeSet<Permission>, ToolError> {
        let run = self.assess(command);
        self.approvals.grants.spend(command, |granted| {
            let run = CommandRequest { granted, ..run };
            self.rules.check_permissions(&run).map(|()| run.granted)
        })
    }

    async fn launch(
        &self,
        task: &Task,
        location: CodeLocation<'_>,
        options: LaunchOptions,
    ) -> Result<RunningCommand> {
        ensure!(self.runs_commands(), refusal("shell", "commands are turned off"));
        Box::pin(launch::start(self, task, location, options)).await
    }
}

/// The files of the workspace that git, a hook or a key command runs with no sandbox.
async fn started_files(workspace: &Workspace, settings: &Settings) -> Vec<RepoPath> {
    let repository = &workspace.repository;
    let key_commands = [&settings.model.api_key_command, &settings.verifier.api_key_command];
    let lines =
        settings.tools.hooks.iter().map(|hook| &hook.run).chain(key_commands.into_iter().flatten());
    let mut files: Vec<_> = lines.flat_map(|line| files_named_in(line, &repository.root)).collect();
    files.extend(repository.started_files().await);
    files
}
