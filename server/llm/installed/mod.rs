//! The user's own coding agent as a model.
//!
//! Its program starts once for each conversation, in an empty folder and with its own tools off. It
//! gets ours from a `tool_server`. Each call that arrives there is handed to our caller as a reply
//! with that one call, and the next request brings its result. So the caller's loop, and all that
//! guards a tool call, is the same as for any model.
//!
//! A [`Program`] knows one agent's flags and events. A `run` is one process of it.

mod claude_code;
mod codex;
mod codex_settings;
mod run;
mod tool_server;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::process::Command;
use tokio::sync::OnceCell;

pub use self::run::Run;
use self::run::{Launch, RunEvent};
use crate::conversation::{Message, ModelRequest, OutputMode, Reply, ToolSpec};
use crate::meter::{EXPECTED_OUTPUT_TOKENS, Meter};
use crate::price::Price;
use crate::profile::ModelProfile;
use crate::tokens;
use base::budget::{Reservation, Usage};
use base::config::{Limits, ModelSettings, Provider, ReasoningEffort};
use base::job::{Event, Job};
use base::{process, secrets};

/// The name of our MCP server, which the model sees in front of each tool's.
const SERVER: &str = "sl";
/// The variable that hands the program the token for that server. Whatever the program starts
/// inherits it, and so can tell that it runs inside a review.
pub const TOKEN_VARIABLE: &str = "SECONDLOOK_TOOLS_TOKEN";
const STATUS_TIMEOUT: Duration = Duration::from_secs(20);
/// The requests that a program may make in a row with no call of our tools.
const MOST_IDLE_REQUESTS: usize = 8;

/// The flags and events of one coding agent.
trait Program: Sync {
    /// The name of its executable.
    fn executable(&self) -> &'static str;

    /// The version whose flags and tools we have checked, and its package at npm.
    fn checked_package(&self) -> &'static str;

    /// The model whose price counts until the program has named its own.
    fn usual_model(&self) -> &'static str;

    /// The arguments that make it say how it is logged in.
    fn status_arguments(&self) -> &'static [&'static str];

    /// The account that is billed, from what it printed for those.
    fn account(&self, printed: &str) -> String;

    /// Adds the arguments and variables for one run, and returns what goes on its stdin.
    fn prepare(&self, command: &mut Command, launch: &Launch<'_>) -> Result<String>;

    /// Reads one line of its output or one record of its telemetry. `tools` are ours, and `state`
    /// is for it to keep notes in.
    fn read(&self, event: &Value, tools: &[&str], state: &mut Value) -> Result<Option<RunEvent>>;
}

/// A client that runs the user's Claude Code or Codex.
pub struct InstalledAgent {
    provider: Provider,
    program: &'static dyn Program,
    executable: PathBuf,
    account: String,
    settings: ModelSettings,
    limits: Limits,
    /// The price of the model that the program turns out to use.
    price: OnceLock<Price>,
    /// Set once the user has been told who is billed, and Codex's tools have been checked.
    is_ready: OnceCell<()>,
}

/// Where this provider's program is installed, if it is a coding agent and is on `PATH`.
pub fn find_installed(provider: Provider) -> Option<PathBuf> {
    let found = which::which_all_global(program_of(provider)?.executable()).ok()?;
    // A relative entry of `PATH` would let a repository supply the program.
    found.into_iter().find(|path| path.is_absolute())
}

fn program_of(provider: Provider) -> Option<&'static dyn Program> {
    match provider {
        Provider::ClaudeCode => Some(&claude_code::ClaudeCode),
        Provider::Codex => Some(&codex::Codex),
        _ => None,
    }
}

impl InstalledAgent {
    /// Finds the program, and asks it which account it uses.
    pub async fn connect(
        provider: Provider,
        settings: &ModelSettings,
        limits: &Limits,
    ) -> Result<(Self, Meter)> {
        let program = program_of(provider).context("it is no coding agent")?;
        let executable = find_installed(provider).with_context(|| {
            let (name, package) = (program.executable(), program.checked_package());
            format!("`{name}` is not on PATH; install it, as with `npm install -g {package}`")
        })?;
        let usual = program.usual_model();
        let priced = |name| Price::of(provider, name, None, settings, limits);
        // The name may be an alias, such as `sonnet`, which has no price.
        let named = settings.name.as_deref().and_then(|name| priced(name).ok());
        let meter = Meter {
            profile: ModelProfile::of(provider, usual, settings, None)?,
            price: named.filter(|price| !price.is_assumed()).map_or_else(|| priced(usual), Ok)?,
        };
        let agent = Self {
            provider,
            program,
            account: program.account(&status(program, &executable).await?),
            executable,
            settings: settings.clone(),
            limits: limits.clone(),
            price: OnceLock::new(),
            is_ready: OnceCell::new(),
        };
        Ok((agent, meter))
    }

    /// Which program it is.
    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// The model that the settings name, or else the provider's name.
    pub fn model(&self) -> String {
        self.settings.name.clone().unwrap_or_else(|| self.provider.name().to_owned())
    }

    /// The effort that the user asks of the model.
    pub fn effort(&self) -> Option<ReasoningEffort> {
        self.settings.reasoning_effort
    }

    /// The program and its model, and who is billed.
    pub fn describe(&self) -> String {
        let model = self.settings.name.as_deref().unwrap_or("with its own choice of model");
        let (provider, path) = (self.provider.name(), self.executable.display());
        format!("{provider} {model} at {path}, {}", self.billing())
    }

    /// Gives the program what is new in the request, and waits for its next call or its last words.
    pub async fn complete(
        &self,
        job: &Job,
        meter: &Meter,
        request: &ModelRequest<'_>,
    ) -> Result<Reply> {
        // Held here, it is dropped and so ended by an error or a cancellation.
        let waiting = request.program.take();
        let tools = match request.offer {
            OutputMode::Tools(tools) => tools,
            OutputMode::Schema(_) => &[],
        };
        self.is_ready.get_or_try_init(|| self.get_ready(job, tools)).await?;
        let expected = Usage {
            requests: 1,
            input_tokens: tokens::estimate_request(request),
            output_tokens: EXPECTED_OUTPUT_TOKENS,
            ..Usage::default()
        };
        let price = || self.price.get().unwrap_or(&meter.price);
        let reserve = async || -> Result<Reservation> {
            let estimate = price().estimate(expected);
            Ok(job.budget().reserve(estimate, estimate).await?)
        };
        let mut held = Some(reserve().await?);
        let mut run = if let Some(run) = waiting {
            run.answered(request.messages)
        } else {
            Run::start(self, request.system, tools, &as_one_text(request.messages), false).await?
        };
        run.expect_count(job.budget(), price().estimate(expected));
        let mut idle_requests = 0;
        loop {
            match run.next_event().await? {
                RunEvent::Started { model } => self.learn_price(&model)?,
                RunEvent::Activity(words) => job.emit(Event::Activity(secrets::redact(&words))),
                RunEvent::Counted(usage) => {
                    job.budget().charge(price().estimate(Usage { requests: 1, ..usage }));
                    // The program makes further requests unasked, as after a call of a wrong name.
                    if held.take().is_none() && !run.has_call() {
                        drop(reserve().await?);
                    }
                    idle_requests += 1;
                    ensure!(
                        idle_requests <= MOST_IDLE_REQUESTS,
                        "{} keeps working without our tools; try again, or use another model",
                        self.provider.name()
                    );
                }
                RunEvent::Called(call) => {
                    let calls = run.with_twins(call).await;
                    request.program.put(run);
                    return Ok(Reply { text: String::new(), calls, raw: Value::Null });
                }
                RunEvent::Ended(text) => {
                    return Ok(Reply { text, calls: Vec::new(), raw: Value::Null });
                }
                RunEvent::WouldSend(_) => {}
            }
        }
    }

    fn billing(&self) -> String {
        format!("billed to {}, whose own terms and limits apply", self.account)
    }

    async fn get_ready(&self, job: &Job, tools: &[ToolSpec]) -> Result<()> {
        job.emit(Event::Activity(format!("{} is {}", self.provider.name(), self.billing())));
        if self.provider != Provider::Codex {
            return Ok(());
        }
        // Codex never lists its tools, so it first sends one request to us in place of its model.
        let mut run = Run::start(self, "Be brief.", tools, "Hello.", true).await?;
        loop {
            match run.next_event().await? {
                RunEvent::WouldSend(request) => {
                    codex::check_tools(&request, tools)?;
                    return self.learn_price(request["model"].as_str().unwrap_or_default());
                }
                RunEvent::Called(_) | RunEvent::Ended(_) => {
                    return Err(other_tools(self.program, "its tools could not be listed"));
                }
                _ => {}
            }
        }
    }

    fn learn_price(&self, model: &str) -> Result<()> {
        // Claude Code marks a long context as in `claude-opus-5-6[1m]`.
        let model = model.split('[').next().unwrap_or(model);
        if self.price.get().is_none() {
            _ = self.price.set(Price::of(
                self.provider,
                model,
                None,
                &self.settings,
                &self.limits,
            )?);
        }
        Ok(())
    }
}

/// The error for a program that does not offer its model the tools that we know of.
fn other_tools(program: &dyn Program, difference: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "`{}` was stopped, since {difference}; update secondlook, or install {}, which it was \
         checked with",
        program.executable(),
        program.checked_package()
    )
}

/// All that the program prints about its login. It exits with 1 if it has none.
async fn status(program: &dyn Program, executable: &Path) -> Result<String> {
    let folder = process::PrivateFolder::new()?;
    let mut command = process::coding_agent(executable, folder.path());
    command.args(program.status_arguments());
    let output = process::output(command, b"", STATUS_TIMEOUT).await?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

/// A conversation as the task of a new process. One ends with its first reply in words, and its
/// caller may want to go on.
fn as_one_text(messages: &[Message]) -> String {
    let parts = messages.iter().flat_map(|message| match message {
        Message::User(text) => vec![text.clone()],
        Message::Assistant(reply) => {
            let said = Some(format!("You answered:\n{}", reply.text));
            let calls = reply.calls.iter().map(|call| {
                let arguments = call.arguments.clone().unwrap_or_default();
                format!("You called {} {arguments}", call.name)
            });
            said.filter(|_| !reply.text.is_empty()).into_iter().chain(calls).collect()
        }
        Message::ToolResults(results) => {
            results.iter().map(|it| format!("<result>\n{}\n</result>", it.content)).collect()
        }
    });
    parts.collect::<Vec<_>>().join("\n\n")
}
