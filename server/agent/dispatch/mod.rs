//! The one route for tool calls, from any agent or front end.
//!
//! A [`Tool`] is the type of its arguments, and a [`ToolRegistry`] lists the tools. A
//! [`ToolDispatcher`] takes each call through the same steps: hooks, arguments, guards, permission,
//! saving for undo, execution, redaction, size cap and the event log. A tool only declares what it
//! needs; the policy decides, and the dispatcher asks.
//!
//! Each call gets a [`ToolContext`], whose snapshot takes its edits. What lasts from call to call,
//! such as running commands, is in a [`ToolEnvironment`]. The dispatcher keeps each of an agent's calls
//! with its result, which is how a review's cache knows what the agent relied on.
//!
//! Nothing here knows any particular tool.

mod config;
mod context;
mod events;
mod guards;
mod held;
mod hooks;
mod hosting;
mod permission;
mod registry;
mod saving;
mod tool;
mod written;

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::config::ToolConfig;
pub use self::context::{Caller, EditTarget, ToolContext, ToolEnvironment};
pub use self::hosting::Hosting;
use self::permission::PermissionChecker;
pub use self::registry::{RegisteredTool, ToolRegistry};
pub use self::saving::end_commands;
pub use self::tool::{Audience, PreparedCall, Tool, ToolOutput, schema_for};
use base::config::HookEvent;
use base::job::{Event, Job};
use base::policy::{Access, AccessLevel, Effect};
use base::secrets;
use base::text::{clip, one_line};
use base::tool_error::{ErrorCode, ToolError};
use llm::ToolSpec;
use repo::{Buffers, Revision, Snapshot, Workspace};

/// Runs the tool calls of one agent or client.
pub struct ToolDispatcher {
    registry: ToolRegistry,
    config: Arc<ToolConfig>,
    mode: EditMode,
    /// The commit or tree that the change under discussion starts from.
    base_commit: String,
    permissions: PermissionChecker,
    history: Mutex<Vec<(RecordedCall, String)>>,
}

/// Where a call's edits go.
enum EditMode {
    /// They stay pending in the snapshot, and no command can run.
    Pending(Snapshot),
    /// They stay pending in the snapshot, and commands see them.
    Draft(Snapshot, Arc<ToolEnvironment>),
    /// Each call sees the disk anew, and its edits are written when it returns.
    Disk(Arc<ToolEnvironment>),
}

/// One call, with all that its result depends on besides the code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RecordedCall {
    /// The tool's name.
    pub name: String,
    /// Its arguments.
    pub arguments: Value,
    /// The size at which its result was cut.
    pub max_bytes: usize,
}

impl ToolDispatcher {
    /// A dispatcher for tools that work on `snapshot` alone.
    pub fn new(
        registry: &ToolRegistry,
        config: &Arc<ToolConfig>,
        snapshot: Snapshot,
        base_commit: String,
        access: AccessLevel,
    ) -> Self {
        let policy = snapshot.workspace().policy.with_access_level(access);
        Self {
            registry: registry.allowed_by(&policy, None),
            config: Arc::clone(config),
            mode: EditMode::Pending(snapshot),
            base_commit,
            permissions: PermissionChecker::new(policy),
            history: Mutex::default(),
        }
    }

    /// A dispatcher that edits the user's files, and can run commands. The environment must be one
    /// for the disk.
    pub fn on_disk(
        registry: &ToolRegistry,
        environment: &Arc<ToolEnvironment>,
        base_commit: String,
        access: AccessLevel,
    ) -> Self {
        assert!(!environment.is_draft(), "a draft's edits must not reach the disk");
        Self::with_commands(
            registry,
            environment,
            EditMode::Disk(Arc::clone(environment)),
            base_commit,
            access,
        )
    }

    /// A dispatcher whose edits stay pending in `draft`, where its commands see them. The
    /// environment must be one for drafts.
    pub fn on_draft(
        registry: &ToolRegistry,
        environment: &Arc<ToolEnvironment>,
        draft: &Snapshot,
        base_commit: String,
        access: AccessLevel,
    ) -> Self {
        assert!(environment.is_draft(), "a draft's commands must not run on the disk");
        let mode = EditMode::Draft(draft.clone(), Arc::clone(environment));
        Self::with_commands(registry, environment, mode, base_commit, access)
    }

    /// A dispatcher that works on the same code as the call `parent`, as a subagent does.
    pub fn inside(
        registry: &ToolRegistry,
        parent: &ToolContext,
        access: AccessLevel,
    ) -> Result<Self> {
        let environment = parent.environment()?;
        let base_commit = parent.base_commit.clone();
        Ok(match environment.target {
            EditTarget::Disk => Self::on_disk(registry, environment, base_commit, access),
            EditTarget::Draft(_) => {
                Self::on_draft(registry, environment, &parent.snapshot, base_commit, access)
            }
        })
    }

    fn with_commands(
        registry: &ToolRegistry,
        environment: &ToolEnvironment,
        mode: EditMode,
        base_commit: String,
        access: AccessLevel,
    ) -> Self {
        let policy = environment.workspace.policy.with_access_level(access);
        let policy = policy.with_commands(environment.runner.rules.clone());
        Self {
            registry: registry.allowed_by(&policy, Some(environment)),
            config: Arc::clone(&environment.config),
            mode,
            base_commit,
            permissions: PermissionChecker::new(policy),
            history: Mutex::default(),
        }
    }

    /// The tools on offer.
    pub fn registry(&self) -> &ToolRegistry {
        &self.registry
    }

    /// An agent's calls so far, each with the text that answered it.
    pub fn history(&self) -> Vec<(RecordedCall, String)> {
        self.history.lock().clone()
    }

    /// The tools on offer, as a model is told of them.
    pub fn specs(&self) -> Vec<ToolSpec> {
        self.registry.tools().map(|tool| tool.spec.clone()).collect()
    }

    /// Makes an agent's call. Either text is for it to read; the result has at most about `max_bytes`.
    pub async fn call_for_agent(
        &self,
        job: &Job,
        name: &str,
        arguments: Value,
        max_bytes: usize,
    ) -> Result<String, String> {
        // First, so that hooks and guards judge what will run.
        let arguments = match self.registry.find(name) {
            Ok(tool) => crate::arguments::conformed(arguments, &tool.full_schema),
            Err(_) => arguments,
        };
        let activity = announce_call(job, name, &arguments);
        job.log().add_call(&clip(&secrets::redact(&activity), 200));
        let request = RecordedCall { name: name.to_owned(), arguments, max_bytes };
        let context = self.context(job, Caller::Agent, max_bytes);
        let result = as_text(
            &context,
            self.dispatch_and_log(&context, name, request.arguments.clone()).await,
        );
        if let Err(error) = &result {
            tracing::debug!("{activity}: {error}");
        }
        let (Ok(text) | Err(text)) = &result;
        self.history.lock().push((request, text.clone()));
        result
    }

    /// Makes a call that a person asked for, whose text is for them to read.
    pub async fn call_for_user(
        &self,
        job: &Job,
        name: &str,
        arguments: Value,
    ) -> Result<ToolOutput, ToolError> {
        announce_call(job, name, &arguments);
        let context = self.context(job, Caller::Agent, usize::MAX);
        let output = self.dispatch_and_log(&context, name, arguments).await?;
        let text = secrets::redact(output.summary.as_ref().unwrap_or(&output.text));
        Ok(ToolOutput { text: capped(&context, text, context.max_bytes), ..output })
    }

    /// Gets permission for something that is no tool call, such as a run of the tests.
    pub async fn permit(&self, job: &Job, access: Access) -> Result<()> {
        self.permissions.permit(&self.context(job, Caller::Agent, 0), vec![access]).await
    }

    /// Makes an earlier call again with no event and no record, to see whether it gives the same result.
    pub async fn replay(&self, job: &Job, request: &RecordedCall) -> Result<String, String> {
        let context = self.context(job, Caller::Agent, request.max_bytes);
        let mut arguments = request.arguments.clone();
        let result = Box::pin(self.dispatch(&context, &request.name, &mut arguments)).await;
        as_text(&context, result.map_err(|error| ToolError::of(&error)))
    }

    /// Makes another program's call. Each tool bounds its own data.
    pub async fn call_for_client(
        &self,
        job: &Job,
        name: &str,
        arguments: Value,
    ) -> Result<ToolOutput, ToolError> {
        let context = self.context(job, Caller::Client, usize::MAX);
        let mut result = self.dispatch_and_log(&context, name, arguments).await;
        let (Ok(ToolOutput { data, .. }) | Err(ToolError { details: data, .. })) = &mut result;
        secrets::redact_strings(data);
        result
    }

    fn context(&self, job: &Job, caller: Caller, max_bytes: usize) -> ToolContext {
        let (snapshot, environment) = match &self.mode {
            EditMode::Pending(snapshot) => (snapshot.clone(), None),
            EditMode::Draft(snapshot, environment) => {
                (snapshot.clone(), Some(Arc::clone(environment)))
            }
            EditMode::Disk(environment) => (
                Snapshot::new(&environment.workspace, Revision::WorkingTree, Buffers::new()),
                Some(Arc::clone(environment)),
            ),
        };
        let max_bytes = max_bytes.min(snapshot.workspace().limits.read_bytes);
        let job = job.clone();
        let base_commit = self.base_commit.clone();
        ToolContext {
            job,
            snapshot,
            config: Arc::clone(&self.config),
            base_commit,
            max_bytes,
            caller,
            environment,
            written: Mutex::default(),
        }
    }

    async fn dispatch_and_log(
        &self,
        context: &ToolContext,
        name: &str,
        mut arguments: Value,
    ) -> Result<ToolOutput, ToolError> {
        let started = Instant::now();
        let result = Box::pin(self.dispatch(context, name, &mut arguments)).await;
        let result = result.map_err(|error| ToolError::of(&error));
        let mut event = json!({"event": "tool", "tool": name, "arguments": arguments});
        event["error"] = json!(result.as_ref().err().map(ToolError::to_json));
        event["duration_ms"] = json!(started.elapsed().as_millis());
        let workspace = context.snapshot.workspace();
        events::record(workspace, event.clone());
        if let (Ok(output), false) = (&result, self.config.hooks.is_empty()) {
            event["result"] = if context.caller == Caller::Agent {
                json!(output.text)
            } else {
                output.data.clone()
            };
        }
        hooks::announce(&context.job, workspace, &self.config.hooks, HookEvent::PostTool, &event)
            .await;
        result
    }

    /// Comes first, because the log, the hooks and the guards each copy and search the arguments.
    /// Those that are too large are dropped.
    fn check_edit_size(
        &self,
        context: &ToolContext,
        name: &str,
        arguments: &mut Value,
    ) -> Result<(), ToolError> {
        let limit = context.snapshot.workspace().limits.patch_bytes;
        let texts =
            arguments.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
        let size = texts.map(str::len).max().unwrap_or_default();
        if size > limit && self.registry.find(name).is_ok_and(|tool| tool.effect == Effect::Edits) {
            let message = format!("the edit has {size} bytes, and `limits.patch_bytes` is {limit}");
            *arguments = json!({});
            return Err(ToolError::new(ErrorCode::OutputTooLarge, message));
        }
        Ok(())
    }

    /// Leaves `arguments` as the hooks have rewritten them, which is what ran.
    async fn dispatch(
        &self,
        context: &ToolContext,
        name: &str,
        arguments: &mut Value,
    ) -> Result<ToolOutput> {
        self.check_edit_size(context, name, arguments)?;
        let tool = self.registry.find(name)?;
        hooks::before(context.snapshot.workspace(), &self.config.hooks, name, arguments).await?;
        let call = tool.prepare(arguments.clone(), context.caller)?;
        guards::inspect(context, name, &*call).await?;
        Box::pin(self.permissions.permit(context, call.needs(context).await?)).await?;
        let run = Box::pin(async {
            let mut output = call.run(context).await.with_context(|| format!("{name} failed"))?;
            output.text += &Box::pin(written::into_edits(context, &self.permissions)).await;
            if tool.effect == Effect::Runs {
                Box::pin(held::resolve_changes(context, &self.permissions, &mut output)).await;
            }
            Ok(output)
        });
        match &self.mode {
            EditMode::Pending(_) | EditMode::Draft(..) => run.await,
            EditMode::Disk(environment) => {
                let description = describe_call(name, arguments);
                Box::pin(self.run_on_disk(context, environment, tool.effect, &description, run))
                    .await
            }
        }
    }
}

/// Tells the log and the hooks that a run or a server has begun or ended. `facts` is an object.
pub async fn announce(
    job: &Job,
    workspace: &Workspace,
    config: &ToolConfig,
    event: HookEvent,
    mut facts: Value,
) {
    facts["event"] = json!(event);
    events::record(workspace, facts.clone());
    hooks::announce(job, workspace, &config.hooks, event, &facts).await;
}

/// The tool's name and its main argument, on one line and redacted.
fn describe_call(name: &str, arguments: &Value) -> String {
    let subject =
        ["cmd", "query", "name", "path", "glob"].iter().find_map(|key| arguments[key].as_str());
    secrets::redact(&one_line(&format!("{name} {}", subject.unwrap_or_default())))
}

fn announce_call(job: &Job, name: &str, arguments: &Value) -> String {
    let activity = describe_call(name, arguments);
    job.emit(Event::Activity(clip(&activity, 100).into_owned()));
    activity
}

fn as_text(context: &ToolContext, result: Result<ToolOutput, ToolError>) -> Result<String, String> {
    match result {
        Ok(output) => Ok(capped(context, secrets::redact(&output.text), context.max_bytes)),
        Err(error) => Err(capped(context, error.message, context.max_bytes.max(1_000))),
    }
}

fn capped(context: &ToolContext, mut output: String, max_bytes: usize) -> String {
    if output.len() > max_bytes {
        let cut = output.floor_char_boundary(max_bytes);
        output.truncate(output[..cut].rfind('\n').unwrap_or(cut));
        output += &format!("\n[{}]", context.cut_notice(max_bytes));
    }
    output
}
