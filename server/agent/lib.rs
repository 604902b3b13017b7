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
//! Models are sloppy in known ways. `arguments` and `written_calls` read what they plainly meant.
//!
//! A model's reply is untrusted: one that cannot be read is an error, never an empty result. The
//! loop knows no particular tool. The crate does not know what an agent is for, or which front end
//! started it: callers bring the prompt and the task.

mod arguments;
pub mod dispatch;
mod recovery;
mod submitting;
pub mod tools;
mod transcript;
pub mod wording;
mod written_calls;

use std::ops::RangeInclusive;

use anyhow::{Result, anyhow};

pub use self::submitting::Submitted;
use self::transcript::Transcript;
pub use self::transcript::preamble_tokens;
use self::written_calls::WrittenCalls;
use crate::dispatch::ToolDispatcher;
use base::config::Limits;
use base::job::{Event, Job, StopReason};
use llm::{Model, ModelError, OutputMode, Reply, ToolCall, ToolResult, ToolSpec};

/// The number of unusable replies after which a run fails.
const MOST_UNUSABLE_REPLIES: usize = 4;
/// The largest tool result. A result is sent again with every later request, so a large one costs
/// many times its size.
const RESULT_BYTES: usize = 48_000;
const BE_BRIEF: &str = "Your reply was cut off at the output limit and was discarded. Be briefer.";
const CALL_OR_ANSWER: &str = "Your reply holds a tool call as text, so nothing was run. Make the call, \
                              with no other words. If you only meant to mention it, do so in words.";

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
        let mut unusable = 0;
        for step in steps {
            match agent.model.complete(job, &transcript.request(OutputMode::Tools(tools))).await {
                Ok(reply) if reply.calls.is_empty() => {
                    match written_calls::find(&reply.text, tools) {
                        WrittenCalls::None => {
                            let text = reply.text.clone();
                            // Providers refuse a message with nothing in it.
                            if !text.trim().is_empty() {
                                transcript.push_assistant(reply);
                            }
                            return Ok(text);
                        }
                        WrittenCalls::Plain(calls) => {
                            agent.answer(job, transcript, reply, calls, step, |_| None).await;
                        }
                        WrittenCalls::Doubtful if unusable + 1 == MOST_UNUSABLE_REPLIES => {
                            return Err(agent.too_many_unusable("it writes its tool calls as text"));
                        }
                        WrittenCalls::Doubtful => {
                            unusable += 1;
                            transcript.push_assistant(reply);
                            transcript.push_user(CALL_OR_ANSWER);
                        }
                    }
                }
                Ok(reply) => {
                    let calls = reply.calls.clone();
                    agent.answer(job, transcript, reply, calls, step, |_| None).await;
                }
                // A server's context may be smaller than the settings say; only a refusal shows it.
                Err(error) if overflows(&error) && transcript.has_turns() => {
                    *limit = (*limit).min(transcript.tokens() * 3 / 4);
                    *transcript = transcript.continued(tools, task, "", *limit);
                }
                Err(error) => {
                    unusable += 1;
                    let request =
                        request_to_repeat(&error).filter(|_| unusable < MOST_UNUSABLE_REPLIES);
                    transcript.push_user(&request.ok_or(error)?);
                }
            }
            if transcript.is_nearly_full(*limit) {
                job.emit(Event::Activity("making notes, to free the context".to_owned()));
                transcript.push_user(HAND_OVER);
                let request = transcript.request(OutputMode::Tools(tools));
                let notes = match agent.model.complete(job, &request).await {
                    Ok(reply) => reply.text,
                    Err(error) if overflows(&error) || request_to_repeat(&error).is_some() => {
                        String::new()
                    }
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
        let task = task.to_owned() + &self.language_rule();
        AgentRun {
            agent: self,
            job: job.child(self.limits.agent_budget_limit()),
            transcript: Transcript::new(self.system, &tools, &task),
            task,
            tools,
            steps: 1..=self.limits.agent_steps,
            token_limit: self.model.input_tokens_limit(),
        }
    }

    /// Runs the calls that a reply made or wrote out, and adds it and their results to the transcript. Calls run in
    /// order, since a later one may depend on an edit made by an earlier one.
    async fn answer(
        &self,
        job: &Job,
        transcript: &mut Transcript,
        reply: Reply,
        calls: Vec<ToolCall>,
        step: u64,
        objection: impl Fn(&ToolCall) -> Option<String>,
    ) {
        let are_written = reply.calls.is_empty();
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
        if are_written {
            // The server knows of no call, and would refuse a result.
            let shown = results.iter().map(|ToolResult { tool, content, .. }| {
                format!("<tool_response name=\"{tool}\">\n{content}\n</tool_response>\n")
            });
            transcript.push_user(&shown.collect::<String>());
        } else {
            transcript.push_results(results);
        }
        if step + 1 == self.limits.agent_steps {
            transcript.push_user("Your next reply is your last. Finish now.");
        }
    }

    /// The paragraph that ends every task when the settings name a language.
    fn language_rule(&self) -> String {
        let Some(language) = self.model.language() else { return String::new() };
        format!(
            "\n\nWrite all prose for people in this language: {language}. That covers titles, messages, \
             summaries, reasons and answers. Leave quoted code, names, and the fixed words that you \
             are told to use as they are. Code that you write follows the project."
        )
    }

    fn too_many_unusable(&self, cause: &str) -> anyhow::Error {
        let model = self.model.name();
        anyhow!(
            "{model} kept giving unusable replies ({cause}); try again, or use a more capable model"
        )
    }
}

/// What to tell the model, if this error is a discarded reply that it can improve on.
fn request_to_repeat(error: &anyhow::Error) -> Option<String> {
    match error.downcast_ref()? {
        ModelError::CutOff(_) => Some(BE_BRIEF.to_owned()),
        ModelError::BadCall(cause) => Some(format!(
            "Your reply was discarded: {cause}. Try again, and leave out an argument in place of \
             passing null."
        )),
        _ => None,
    }
}

fn overflows(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(ModelError::ContextOverflow { .. }))
}
