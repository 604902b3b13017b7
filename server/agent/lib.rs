//! Agents and their tools: the loop that asks a model, runs its tool calls and asks again.
//!
//! - An [`Agent`] is that loop. [`Agent::work`] runs until the model replies in words, and
//!   [`Agent::submit`] until it hands in a typed result. An [`AgentRun`] can go on after a reply.
//! - [`dispatch`] is the one route for a tool call, from an agent, a person or an MCP client. Its
//!   [`ToolDispatcher`] checks the arguments, runs hooks and guards, asks for permission, runs the
//!   tool, redacts the result and logs the call.
//! - [`tools`] has the tools, one to a file. Each implements [`dispatch::Tool`], and is offered
//!   through a [`dispatch::ToolRegistry`].
//!
//! Start at [`Agent`], go on to [`ToolDispatcher`], and then read one tool, such as
//! `tools/files/read_file.rs`.
//!
//! A model's reply is untrusted: one that cannot be read is an error, never an empty result. The
//! loop knows no particular tool. The crate does not know what an agent is for, or which front end
//! started it: callers bring the prompt and the task.

pub mod dispatch;
mod recovery;
pub mod tools;
mod transcript;
pub mod wording;

use std::ops::RangeInclusive;

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;

use self::transcript::Transcript;
pub use self::transcript::preamble_tokens;
use crate::dispatch::ToolDispatcher;
use base::config::Limits;
use base::job::{Event, Job, StopReason};
use llm::{Model, ModelError, OutputMode, Reply, ToolCall, ToolResult, ToolSpec};

/// The number of unusable replies after which a run fails.
const MOST_UNUSABLE_REPLIES: usize = 4;
/// Unusable replies after which a result is asked for as schema output, which servers enforce.
const MOST_UNUSABLE_WITH_TOOLS: usize = 2;
/// The largest tool result. A result is sent again with every later request, so a large one costs
/// many times its size.
const RESULT_BYTES: usize = 48_000;
const BE_BRIEF: &str = "Your reply was cut off at the output limit and was discarded. Be briefer.";

const HAND_OVER: &str = "Your context is nearly full and will be replaced by your notes. Call no tool. \
                         Write what you have learnt, what you have changed, and what is left to do.";

/// A model with a system prompt and tools, which can be given tasks.
pub struct Agent<'a> {
    /// The model that is asked.
    pub model: &'a Model,
    /// Offers the tools, and runs the model's calls.
    pub dispatcher: &'a ToolDispatcher,
    /// The limits on the steps and the spending of each task.
    pub limits: &'a Limits,
    /// The system prompt.
    pub system: &'static str,
}

/// A task in progress. Its steps and its budget are for all of its replies together.
pub struct AgentRun<'a> {
    agent: &'a Agent<'a>,
    job: Job,
    task: String,
    tools: Vec<ToolSpec>,
    transcript: Transcript,
    steps: RangeInclusive<u64>,
    token_limit: u64,
}

impl AgentRun<'_> {
    /// Works until the model replies without calling a tool, and returns that reply.
    pub async fn until_reply(&mut self) -> Result<String> {
        let Self { agent, job, task, tools, transcript, steps, token_limit: limit } = self;
        let mut cut_offs = 0;
        for step in steps {
            match agent.model.complete(job, &transcript.request(OutputMode::Tools(tools))).await {
                Ok(reply) if reply.calls.is_empty() => {
                    let text = reply.text.clone();
                    // Providers refuse a message with nothing in it.
                    if !text.trim().is_empty() {
                        transcript.push_assistant(reply);
                    }
                    return Ok(text);
                }
                Ok(reply) => agent.answer(job, transcript, reply, step, |_| None).await,
                Err(error) if is_cut_off(&error) && cut_offs + 1 < MOST_UNUSABLE_REPLIES => {
                    cut_offs += 1;
                    transcript.push_user(BE_BRIEF);
                }
                // A server's context may be smaller than the settings say; only a refusal shows it.
                Err(error) if overflows(&error) && transcript.has_turns() => {
                    *limit = (*limit).min(transcript.tokens() * 3 / 4);
                    *transcript = transcript.continued(tools, task, "", *limit);
                }
                Err(error) => return Err(error),
            }
            if transcript.is_nearly_full(*limit) {
                job.emit(Event::Activity("making notes, to free the context".to_owned()));
                transcript.push_user(HAND_OVER);
                let request = transcript.request(OutputMode::Tools(tools));
                let notes = match agent.model.complete(job, &request).await {
                    Ok(reply) => reply.text,
                    Err(error) if overflows(&error) || is_cut_off(&error) => String::new(),
                    Err(error) => return Err(error),
                };
                *transcript = transcript.continued(tools, task, &notes, *limit);
            }
        }
        Err(StopReason::MaxStepsReached(agent.limits.agent_steps).into())
    }

    /// Tells the model why its last reply does not end the task, before `until_reply` goes on.
    pub fn request_retry(&mut self, objection: &str) {
        self.transcript.push_user(objection);
    }
}

impl Agent<'_> {
    /// Works on `task` until the model replies without calling a tool, and returns that reply.
    pub async fn work(&self, job: &Job, task: &str) -> Result<String> {
        self.begin(job, task).until_reply().await
    }

    /// Sets up a run of `task` with a budget of its own. Nothing is sent to the model yet.
    pub fn begin(&self, job: &Job, task: &str) -> AgentRun<'_> {
        let tools = self.dispatcher.specs();
        AgentRun {
            agent: self,
            job: job.child(self.limits.agent_budget_limit()),
            task: task.to_owned(),
            transcript: Transcript::new(self.system, &tools, task),
            tools,
            steps: 1..=self.limits.agent_steps,
            token_limit: self.model.input_tokens_limit(),
        }
    }

    /// Works until the model hands in a valid result through `ending`.
    pub async fn submit<T: DeserializeOwned>(
        &self,
        job: &Job,
        task: &str,
        ending: &ToolSpec,
    ) -> Result<T> {
        self.submit_after(job, "", task, ending).await
    }

    /// Like [`Self::submit`], for a task that starts with `common`, as those of other agents do.
    /// A provider can then cache that part for all of them.
    pub async fn submit_after<T: DeserializeOwned>(
        &self,
        job: &Job,
        common: &str,
        task: &str,
        ending: &ToolSpec,
    ) -> Result<T> {
        let job = &job.child(self.limits.agent_budget_limit());
        let tools = [self.dispatcher.specs(), vec![ending.clone()]].concat();
        let mut transcript = Transcript::new(self.system, &tools, &[common, task].concat());
        transcript.mark_common(common);
        let mut output_mode = OutputMode::Tools(&tools);
        let mut unusable = 0;
        for step in 1..=self.limits.agent_steps {
            let with_tools = matches!(output_mode, OutputMode::Tools(_));
            let error = match self.model.complete(job, &transcript.request(output_mode)).await {
                Ok(reply) => match recovery::submission(&reply, ending.name) {
                    Some(Ok(result)) => return Ok(result),
                    Some(Err(error)) if reply.calls.is_empty() || !with_tools => {
                        // A call that no result follows makes servers reject the transcript.
                        if reply.calls.is_empty() {
                            transcript.push_assistant(reply);
                        }
                        let how = if with_tools {
                            format!("Call {}", ending.name)
                        } else {
                            "Reply".into()
                        };
                        transcript.push_user(&format!(
                            "That cannot be used: {error}. {how} with the whole result."
                        ));
                        error
                    }
                    attempt => {
                        let error = attempt.and_then(Result::err);
                        let objection =
                            |call: &ToolCall| error.clone().filter(|_| call.name == ending.name);
                        self.answer(job, &mut transcript, reply, step, objection).await;
                        let Some(error) = error else { continue };
                        error
                    }
                },
                Err(error) if is_cut_off(&error) && unusable + 1 < MOST_UNUSABLE_REPLIES => {
                    transcript.push_user(BE_BRIEF);
                    error.to_string()
                }
                Err(error) if with_tools && lacks_tools(&error) => {
                    (transcript, output_mode) =
                        (transcript.without_tools(ending), OutputMode::Schema(ending));
                    continue;
                }
                Err(error) => return Err(error),
            };
            tracing::debug!("unusable reply: {error}");
            unusable += 1;
            if unusable == MOST_UNUSABLE_REPLIES {
                let model = self.model.name();
                bail!(
                    "{model} kept giving unusable replies ({error}); try again, or use a more capable model"
                );
            }
            if with_tools && unusable == MOST_UNUSABLE_WITH_TOOLS {
                (transcript, output_mode) =
                    (transcript.without_tools(ending), OutputMode::Schema(ending));
            }
        }
        Err(StopReason::MaxStepsReached(self.limits.agent_steps).into())
    }

    /// Runs a reply's tool calls, and adds it and their results to the transcript. Calls run in
    /// order, since a later one may depend on an edit made by an earlier one.
    async fn answer(
        &self,
        job: &Job,
        transcript: &mut Transcript,
        reply: Reply,
        step: u64,
        objection: impl Fn(&ToolCall) -> Option<String>,
    ) {
        let calls = reply.calls.clone();
        transcript.push_assistant(reply);
        let mut room = transcript.bytes_left(self.model.input_tokens_limit());
        let mut results = Vec::new();
        for call in calls {
            let result = match (objection(&call), call.arguments) {
                (Some(error), _) => Err(format!("Not accepted: {error}. Call it again.")),
                (_, Err(error)) => Err(format!("The arguments are not valid JSON: {error}")),
                _ if room < 1_000 => {
                    Err("Your context is full. Finish with what you know.".to_owned())
                }
                (_, Ok(arguments)) => {
                    self.dispatcher
                        .call_for_agent(job, &call.name, arguments, (room / 2).min(RESULT_BYTES))
                        .await
                }
            };
            let is_error = result.is_err();
            let (Ok(content) | Err(content)) = result;
            room = room.saturating_sub(content.len());
            results.push(ToolResult { call_id: call.id, tool: call.name, content, is_error });
        }
        transcript.push_results(results);
        if step + 1 == self.limits.agent_steps {
            transcript.push_user("Your next reply is your last. Finish now.");
        }
    }
}

fn is_cut_off(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(ModelError::CutOff(_)))
}

fn overflows(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(ModelError::ContextOverflow { .. }))
}

fn lacks_tools(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(ModelError::ToolsUnsupported(_)))
}
