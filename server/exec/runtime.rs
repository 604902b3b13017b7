//! Where the commands of agents and clients run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::classify::Classifier;
use super::environment::Environment;
use super::grants::Grants;
use super::helper::wire::Plan;
use super::overlay::Overlay;
use super::sandbox::{Place, Sandbox};
use super::session::{GRACE, Session};
use super::sessions::Sessions;
use super::stage;
use super::task::{Finished, ShellCommand, Task};
use crate::base::config::{Settings, ShellMode};
use crate::base::fault::{Code, Fault};
use crate::base::policy::{CommandRules, Permission, Run};
use crate::services::shell::Script;
use crate::workspace::Workspace;

/// Of each stream. A test runner's report must fit.
const TASK_OUTPUT_BYTES: usize = 32 << 20;
const UNREAD_OUTPUT_BYTES: usize = 1 << 20;

/// Dropping it ends its commands.
pub struct Runtime {
    pub rules: CommandRules,
    pub sessions: Sessions,
    pub grants: Grants,
    pub sandbox: Sandbox,
    pub environment: Environment,
    workspace: Arc<Workspace>,
}

/// Who agrees to each command, unless the settings name a shell mode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Approver {
    /// Another program, which has asked its own user.
    Client,
    Person,
}

impl Runtime {
    pub async fn new(
        workspace: &Arc<Workspace>,
        settings: &Settings,
        approver: Approver,
    ) -> Result<Self> {
        let settings = &settings.exec;
        let environment = Environment::new(settings).map_err(|error| {
            let message = format!("cannot make a folder for commands: {error}; check TMPDIR");
            Fault::new(Code::RuntimeDirUnwritable, message)
        })?;
        let sandbox = Sandbox::find(workspace, settings, &environment).await?;
        let has_sandbox = sandbox.is_enforced();
        let shell = settings.shell.unwrap_or(match approver {
            Approver::Client if has_sandbox => ShellMode::Yolo,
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
                has_sandbox,
                client_approves,
                opens_registry: false,
            },
            sessions: Sessions::default(),
            grants: Grants::default(),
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
    pub async fn run(&self, task: &Task, place: Place<'_>) -> Result<Finished> {
        let Some(supplies) = &task.supplies else {
            let plan = self.plan(task, place, self.rules.allows(Permission::Network));
            return Ok(self
                .launch(task, place, plan, &[], TASK_OUTPUT_BYTES)
                .await?
                .finish()
                .await);
        };
        let has_network = supplies.uses_network && self.rules.allows_registry();
        let mut plan = self.plan(task, place, has_network);
        let depot =
            supplies.lay_out(&self.workspace.repository.root, &task.words, &mut plan).await?;
        let task = Task { words: depot.words.clone(), ..task.clone() };
        let session = self.launch(&task, place, plan, &depot.writable, TASK_OUTPUT_BYTES).await?;
        Ok(session.finish().await)
    }

    /// Where the repository is for a command in this place.
    pub fn root_in<'a>(&'a self, place: Place<'a>) -> &'a Path {
        match place {
            Place::Copy { code, .. } => code,
            Place::Disk | Place::Overlay { .. } => &self.workspace.repository.root,
        }
    }

    pub(super) async fn can_mount(&self, overlay: &Overlay) -> bool {
        self.sandbox.can_mount(overlay, &self.workspace.repository.root).await
    }

    /// What the gate decides on.
    pub fn assess(&self, command: &ShellCommand) -> Run {
        let (root, script) = (&self.workspace.repository.root, Script::parse(&command.line));
        let own = [root, self.environment.folder.path()];
        let mut classifier = Classifier::new(own, command.folder.under(root));
        classifier.script(&script, 0);
        command.env.iter().for_each(|(name, value)| classifier.variable(name, value));
        Run {
            line: command.line.clone(),
            folder: command.folder.clone(),
            circumstances: command.circumstances(),
            // A variable such as `PATH` or `GIT_PAGER` changes what a program's name runs.
            programs: (script.is_plain && command.env.is_empty()).then_some(script.commands),
            needed: classifier.needed,
            granted: self.grants.held_by(command),
            ..Run::default()
        }
    }

    /// Waits until the command ends or `patience` does. Dropping the future ends the command, since
    /// nobody would know its session.
    pub async fn start(
        &self,
        command: &ShellCommand,
        place: Place<'_>,
        limit: Duration,
        patience: Duration,
    ) -> Result<Arc<Session>> {
        self.sessions.check_room()?;
        let granted = self.spend_grants(command)?;
        let has_network =
            self.rules.allows(Permission::Network) || granted.contains(&Permission::Network);
        let task = command.task(limit);
        let plan =
            Plan { has_terminal: command.has_terminal, ..self.plan(&task, place, has_network) };
        let session = self.launch(&task, place, plan, &[], UNREAD_OUTPUT_BYTES).await?;
        // A caller that waits out the limit wants to hear how the command ended.
        session.wait(if limit <= patience { limit + 2 * GRACE } else { patience }).await;
        Ok(self.sessions.keep(session))
    }

    /// Since the gate decided, a grant may have expired, or another call may have used it.
    fn spend_grants(&self, command: &ShellCommand) -> Result<BTreeSet<Permission>, Fault> {
        let run = self.assess(command);
        self.grants.spend(command, |granted| {
            let run = Run { granted, ..run };
            self.rules.check_permissions(&run).map(|()| run.granted)
        })
    }

    fn plan(&self, task: &Task, place: Place<'_>, has_network: bool) -> Plan {
        let (mut env, folder) =
            (self.environment.variables.clone(), task.folder.under(self.root_in(place)));
        env.extend(task.env.clone());
        // From a cold cache, Go builds its standard library first.
        env.extend(
            place.output().map(|it| ("GOCACHE".into(), it.join("go").display().to_string())),
        );
        if let Place::Copy { output, .. } = place {
            env.extend(stage::variables_for_copy(&folder, output));
        }
        let limits = self.sandbox.limits(&self.workspace.repository.root, place, has_network);
        Plan { folder, env, has_terminal: false, limits }
    }

    async fn launch(
        &self,
        task: &Task,
        place: Place<'_>,
        plan: Plan,
        writable: &[PathBuf],
        capacity: usize,
    ) -> Result<Session> {
        let has_network = plan.limits.as_ref().is_none_or(|limits| limits.has_network);
        let watcher = self.sandbox.watcher(&self.workspace, place, has_network, writable).await?;
        Session::start(watcher, task, plan, capacity)
    }
}
