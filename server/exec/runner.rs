//! The runner of the repository's code.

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

/// Of each stream. A test runner's report must fit.
const TASK_OUTPUT_BYTES: usize = 32 << 20;
const UNREAD_OUTPUT_BYTES: usize = 1 << 20;

/// Starts the commands of one workspace. Dropping it ends them.
pub struct CommandRunner {
    pub rules: CommandRules,
    pub sessions: RunningCommands,
    pub approvals: ApprovalStore,
    pub sandbox: Sandbox,
    pub environment: CommandEnvironment,
    pub(crate) workspace: Arc<Workspace>,
    /// Of the commands that have ended with changes that need a question or a note.
    pub(crate) unsettled: Arc<Mutex<Vec<WriteBack>>>,
}

/// Who agrees to each command, unless the settings name a shell mode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Approver {
    /// Another program, which has asked its own user.
    Client,
    Person,
    /// A person who asked for a review, and so stands behind the uncommitted manifests too.
    Author,
}

impl CommandRunner {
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
        let (mode, allowlist) = (settings.permission_mode, allowlist.collect::<Result<_>>()?);
        let client_approves = approver == Approver::Client;
        Ok(Self {
            rules: CommandRules {
                shell,
                mode,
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

    pub fn runs_commands(&self) -> bool {
        self.rules.shell != ShellMode::Off
    }

    /// The same path inside the sandbox and outside it. Commands can put anything there, links too.
    pub fn temp_folder(&self) -> &Path {
        &self.environment.temp
    }

    /// The gate must have allowed `task.access()`. Dropping the future ends the program.
    pub async fn run(&self, task: &Task, place: CodeLocation<'_>) -> Result<TaskOutput> {
        let has_network = match &task.package_env {
            Some(package_env) => package_env.uses_network && self.rules.allows_registry(),
            None => self.rules.allows(Permission::Network),
        };
        let options =
            LaunchOptions { has_network, has_terminal: false, kept_bytes: TASK_OUTPUT_BYTES };
        Ok(self.launch(task, place, options).await?.finish().await)
    }

    /// The changes of ended commands that wait for a person's yes, or could not be made.
    pub fn take_unsettled(&self) -> Vec<WriteBack> {
        std::mem::take(&mut self.unsettled.lock())
    }

    /// Tells the running commands' watchers that a person has agreed to an edit of this file.
    pub fn allow_edit(&self, path: &RepoPath) {
        self.sessions.allow_edit(path);
    }

    /// Where the repository is for a command in this place.
    pub fn root_in<'a>(&'a self, place: CodeLocation<'a>) -> &'a Path {
        match place {
            CodeLocation::Copy { code, .. } => code,
            CodeLocation::Disk | CodeLocation::Overlay { .. } => &self.workspace.repository.root,
        }
    }

    pub(crate) async fn can_mount(&self, overlay: &Overlay) -> bool {
        self.sandbox.can_mount(overlay, &self.workspace.repository.root).await
    }

    /// What the gate decides on.
    pub fn assess(&self, command: &ShellCommand) -> CommandRequest {
        let (root, script) = (&self.workspace.repository.root, Script::parse(&command.line));
        let own = [root, self.environment.folder.path()];
        let mut classifier = Classifier::new(own, command.folder.under(root));
        classifier.script(&script, 0);
        command.env.iter().for_each(|(name, value)| classifier.variable(name, value));
        CommandRequest {
            line: command.line.clone(),
            folder: command.folder.clone(),
            circumstances: command.circumstances(),
            // A variable such as `PATH` or `GIT_PAGER` changes what a program's name runs.
            programs: (script.is_plain && command.env.is_empty()).then_some(script.commands),
            needed: classifier.needed,
            granted: self.approvals.grants.held_by(command),
            ..CommandRequest::default()
        }
    }

    /// Waits until the command ends or `wait_limit` does. Dropping the future ends the command, since
    /// nobody would know its session.
    pub async fn start(
        &self,
        command: &ShellCommand,
        place: CodeLocation<'_>,
        limit: Duration,
        wait_limit: Duration,
    ) -> Result<Arc<RunningCommand>> {
        self.sessions.check_room()?;
        let granted = self.spend_grants(command)?;
        let has_network =
            self.rules.allows(Permission::Network) || granted.contains(&Permission::Network);
        let has_terminal = command.has_terminal;
        let options = LaunchOptions { has_network, has_terminal, kept_bytes: UNREAD_OUTPUT_BYTES };
        let session = self.launch(&command.task(limit), place, options).await?;
        // A caller that waits out the limit wants to hear how the command ended.
        session.wait(if limit <= wait_limit { limit + 2 * GRACE } else { wait_limit }).await;
        Ok(self.sessions.keep(session))
    }

    /// Since the gate decided, a grant may have expired, or another call may have used it.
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
        place: CodeLocation<'_>,
        options: LaunchOptions,
    ) -> Result<RunningCommand> {
        ensure!(self.runs_commands(), refusal("shell", "commands are turned off"));
        Box::pin(launch::start(self, task, place, options)).await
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
