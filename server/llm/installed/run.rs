//! One process of an installed agent, with the server that gives it our tools.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Split};
use tokio::process::{Child, ChildStdout};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use super::tool_server::{Arrival, CallAnswer, ToolServer, is_ending};
use super::{InstalledAgent, Program, TOKEN_VARIABLE};
use crate::ModelError;
use crate::conversation::{Message, ToolCall, ToolSpec};
use crate::failure::excerpt;
use base::budget::{Budget, Usage};
use base::config::ModelSettings;
use base::process::{self, Group, PrivateFolder};

/// How long a call waits for the token counts of the reply that made it, which may come after it.
const COUNT_DELAY: Duration = Duration::from_millis(500);
/// The same for a call that hands in a result. The rest of its reply may hold another, or a refusal.
const ENDING_DELAY: Duration = Duration::from_secs(10);
/// How long after the end of a reply its last call may arrive.
const TWIN_DELAY: Duration = Duration::from_millis(250);

/// What a [`Program`] needs to start one run.
pub(super) struct Launch<'a> {
    pub settings: &'a ModelSettings,
    /// The address of the tool server, with no path.
    pub url: &'a str,
    /// The bearer token for that server. It must not be an argument, which other users can see.
    pub token: &'a str,
    /// The file that holds the system prompt.
    pub system_file: &'a Path,
    pub task: &'a str,
    /// How long one of our tools may take.
    pub tool_time: Duration,
    /// Whether its request is to go to the tool server, and to no model.
    pub is_dry: bool,
}

/// Something that a run has done.
pub(super) enum RunEvent {
    /// It has our tools and no others, and uses this model.
    Started { model: String },
    /// Something for a person who waits.
    Activity(String),
    /// One request to its model has ended.
    Counted(Usage),
    /// It waits for this call's result.
    Called(ToolCall),
    /// A dry run would have sent its model this.
    WouldSend(Value),
    /// It is done, with these last words.
    Ended(String),
}

/// A running program. Dropping it ends the program and all that it started.
pub struct Run {
    program: &'static dyn Program,
    _group: Group,
    _guard: Option<Child>,
    child: Child,
    lines: Split<BufReader<ChildStdout>>,
    errors: AbortOnDropHandle<Vec<u8>>,
    server: ToolServer,
    tools: Vec<&'static str>,
    state: Value,
    request_time: Duration,
    deadline: Instant,
    /// The call or the end that is to be reported once its reply is counted, or at this time.
    next: Option<(RunEvent, Instant)>,
    /// Take the result of the calls that were last reported.
    answers: Vec<oneshot::Sender<CallAnswer>>,
    /// What to charge if the latest request is never counted.
    uncounted: Option<(Budget, Usage)>,
    has_counted: bool,
    calls: usize,
    _folder: PrivateFolder,
}

impl Run {
    /// Starts the tool server and the program.
    pub(super) async fn start(
        agent: &InstalledAgent,
        system: &str,
        tools: &[ToolSpec],
        task: &str,
        is_dry: bool,
    ) -> Result<Self> {
        let InstalledAgent { program, settings, limits, .. } = agent;
        let folder = PrivateFolder::new()?;
        let (empty, system_file) = (folder.path().join("empty"), folder.path().join("system.md"));
        std::fs::create_dir(&empty)?;
        std::fs::write(&system_file, system)?;
        let server = ToolServer::start(tools, limits.message_bytes).await?;
        let mut command = process::coding_agent(&agent.executable, &empty);
        command.env(TOKEN_VARIABLE, &server.token).envs(bypassing_proxies(None));
        let launch = Launch {
            settings,
            url: &server.url,
            token: &server.token,
            system_file: &system_file,
            task,
            tool_time: Duration::from_secs(limits.job_seconds),
            is_dry,
        };
        let input = program.prepare(&mut command, &launch)?;
        let (mut child, group) = process::start_group(command, input.into_bytes())?;
        let (stdout, mut stderr) =
            child.stdout.take().zip(child.stderr.take()).context("no pipes")?;
        let errors = tokio::spawn(async move {
            let mut errors = Vec::new();
            drop(stderr.read_to_end(&mut errors).await);
            errors
        });
        let request_time = Duration::from_secs(limits.model_request_seconds);
        Ok(Self {
            program: *program,
            _guard: group.guard(),
            _group: group,
            child,
            lines: BufReader::new(stdout).split(b'\n'),
            errors: AbortOnDropHandle::new(errors),
            server,
            tools: tools.iter().map(|tool| tool.name).collect(),
            state: Value::Null,
            request_time,
            deadline: after(request_time),
            next: None,
            answers: Vec::new(),
            uncounted: None,
            has_counted: false,
            calls: 0,
            _folder: folder,
        })
    }

    /// Answers the waiting call with all that follows the last reply in `messages`. A program takes
    /// no message of ours in the middle of its work, so any is added to the result.
    pub(super) fn answered(mut self, messages: &[Message]) -> Self {
        let mut answer = CallAnswer::default();
        let last_reply = messages.iter().rposition(|it| matches!(it, Message::Assistant(_)));
        for message in &messages[last_reply.unwrap_or_default()..] {
            match message {
                Message::ToolResults(results) => {
                    answer.is_error = results.iter().any(|result| result.is_error);
                    answer.text.extend(results.iter().map(|result| result.content.as_str()));
                }
                Message::User(text) => answer.text += &format!("\n\n{text}"),
                Message::Assistant(_) => {}
            }
        }
        // If the program has gone, its output says why.
        for sender in self.answers.drain(..) {
            _ = sender.send(answer.clone());
        }
        self.deadline = after(self.request_time);
        self
    }

    /// Notes that a request of about this size is on its way.
    pub(super) fn expect_count(&mut self, budget: &Budget, estimate: Usage) {
        // Otherwise the earlier one was no request: its call came in one reply with others.
        if !self.has_counted {
            self.charge_uncounted();
        }
        self.uncounted = Some((budget.clone(), estimate));
    }

    /// Whether a call or the end has arrived, and is about to be reported.
    pub(super) fn has_call(&self) -> bool {
        self.next.is_some()
    }

    /// Waits for what the program does next. Its failure is an error.
    pub(super) async fn next_event(&mut self) -> Result<RunEvent> {
        loop {
            let is_due = |(_, time): &mut (RunEvent, Instant)| {
                self.uncounted.is_none() || *time <= Instant::now()
            };
            if let Some((event, _)) = self.next.take_if(is_due) {
                return Ok(event);
            }
            let has_ended = matches!(self.next, Some((RunEvent::Ended(_), _)));
            let wake = self.next.as_ref().map_or(self.deadline, |(_, time)| *time);
            let event = tokio::select! {
                // The list of its tools is printed before any call, and must be read first.
                biased;
                line = self.lines.next_segment(), if !has_ended => match line? {
                    Some(line) => serde_json::from_slice(&line).unwrap_or_default(),
                    None => return Err(self.early_exit().await),
                },
                Some(record) = self.server.telemetry.recv() => record,
                Some(arrival) = self.server.arrivals.recv(), if self.next.is_none() => {
                    match arrival {
                        Arrival::ModelRequest(body) => return Ok(RunEvent::WouldSend(body)),
                        Arrival::Call { name, arguments, answer } => {
                            let call = self.accept(name, arguments, answer);
                            self.defer(RunEvent::Called(call));
                        }
                    }
                    continue;
                }
                () = sleep_until(wake) => {
                    if self.next.is_some() {
                        continue;
                    }
                    let (name, seconds) = (self.program.executable(), self.request_time.as_secs());
                    bail!("`{name}` took over {seconds} s for one reply; raise `limits.model_request_seconds`");
                }
            };
            match self.program.read(&event, &self.tools, &mut self.state) {
                Ok(Some(ended @ RunEvent::Ended(_))) => self.defer(ended),
                Ok(Some(event)) => {
                    if matches!(event, RunEvent::Counted(_)) {
                        (self.uncounted, self.has_counted) = (None, true);
                        self.deadline = after(self.request_time);
                    }
                    return Ok(event);
                }
                Ok(None) => {}
                Err(error) => {
                    // A request that failed is not billed, but a reply of no use is.
                    if !error.is::<ModelError>() {
                        self.uncounted = None;
                    }
                    return Err(error);
                }
            }
        }
    }

    /// The call, and any others that the same reply makes beside one that hands in a result.
    pub(super) async fn with_twins(&mut self, call: ToolCall) -> Vec<ToolCall> {
        let mut calls = vec![call];
        while is_ending(&calls[0].name)
            && let Ok(Some(Arrival::Call { name, arguments, answer })) =
                tokio::time::timeout(TWIN_DELAY, self.server.arrivals.recv()).await
        {
            calls.push(self.accept(name, arguments, answer));
        }
        calls
    }

    fn accept(
        &mut self,
        name: String,
        arguments: Value,
        answer: oneshot::Sender<CallAnswer>,
    ) -> ToolCall {
        self.calls += 1;
        self.answers.push(answer);
        ToolCall { id: format!("call_{}", self.calls), name, arguments: Ok(arguments) }
    }

    fn defer(&mut self, event: RunEvent) {
        let hands_in = matches!(&event, RunEvent::Called(call) if is_ending(&call.name));
        self.next = Some((event, after(if hands_in { ENDING_DELAY } else { COUNT_DELAY })));
    }

    /// The error for a program that closed its output with no result.
    async fn early_exit(&mut self) -> anyhow::Error {
        self.uncounted = None;
        let ending = async { (self.child.wait().await, (&mut self.errors).await) };
        let (status, errors) = match tokio::time::timeout(Duration::from_secs(5), ending).await {
            Ok((Ok(status), Ok(errors))) => (status.to_string(), errors),
            _ => ("no exit".to_owned(), Vec::new()),
        };
        let errors = String::from_utf8_lossy(&errors);
        let mut lines = errors.lines().filter(|line| !line.trim().is_empty());
        let first_error = lines.clone().find(|line| line.to_lowercase().starts_with("error"));
        anyhow!(
            "`{}` ended with no result ({}); check that it works by itself, and that it is not \
             older than {}",
            self.program.executable(),
            excerpt(&format!("{status} {}", first_error.or(lines.next_back()).unwrap_or_default())),
            self.program.checked_package()
        )
    }

    fn charge_uncounted(&mut self) {
        if let Some((budget, estimate)) = self.uncounted.take() {
            budget.charge(estimate);
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.charge_uncounted();
    }
}

/// The moment when this much time has passed. The settings allow more than the clock can hold.
fn after(time: Duration) -> Instant {
    Instant::now() + time.min(Duration::from_hours(24 * 365))
}

/// The variables that keep the program's calls to our server from going through a proxy. `own` is
/// the program's own list of hosts that need none, if it has one.
pub(super) fn bypassing_proxies(own: Option<String>) -> [(&'static str, String); 2] {
    let names = ["NO_PROXY", "no_proxy"];
    let hosts = match own.or_else(|| names.into_iter().find_map(crate::key::variable)) {
        Some(all) if all == "*" => all,
        Some(some) => format!("{some},127.0.0.1"),
        None => "127.0.0.1".to_owned(),
    };
    names.map(|name| (name, hosts.clone()))
}
