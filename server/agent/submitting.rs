//! An agent that ends by handing in a typed result.

use std::marker::PhantomData;

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::transcript::Transcript;
use crate::written_calls::{self, WrittenCalls};
use crate::{Agent, MOST_UNUSABLE_REPLIES, arguments, recovery, request_to_repeat};
use base::job::{Job, StopReason};
use base::text::{clip, one_line};
use llm::{ModelError, OutputMode, Reply, ToolCall, ToolSpec};

/// Unusable replies after which a result is asked for as schema output, which servers enforce.
const MOST_UNUSABLE_WITH_TOOLS: usize = 2;

/// What an agent handed in.
pub struct Submitted<T> {
    /// All of it that could be read.
    pub result: T,
    /// What is wrong with the items of its list that were left out, if any were.
    pub left_out: Option<String>,
}

/// Reads an agent's submissions. It keeps the good items of a list while the bad are asked for again.
struct Collector<'a, T> {
    schema: &'a Value,
    /// The last submission that had good items, with all good items so far.
    kept: Option<Value>,
    /// How many refused items have not come back in a readable form, and what was wrong with them.
    owed: (usize, String),
    result: PhantomData<fn() -> T>,
}

impl Agent<'_> {
    /// Works until the model hands in a valid result through `ending`, which must hold no list.
    pub async fn submit<T: DeserializeOwned>(
        &self,
        job: &Job,
        task: &str,
        ending: &ToolSpec,
    ) -> Result<T> {
        Ok(self.submit_after(job, "", task, ending).await?.result)
    }

    /// Like [`Self::submit`], for any result, and for a task that starts with `common`, as those of
    /// other agents do. A provider can then cache that part for all of them.
    pub async fn submit_after<T: DeserializeOwned>(
        &self,
        job: &Job,
        common: &str,
        task: &str,
        ending: &ToolSpec,
    ) -> Result<Submitted<T>> {
        let job = &job.child(self.limits.agent_budget_limit());
        let tools = [self.dispatcher.specs(), vec![ending.clone()]].concat();
        let mut transcript =
            Transcript::new(self.system, &tools, &[common, task, &self.language_rule()].concat());
        transcript.mark_common(common);
        let mut collector = Collector {
            schema: &ending.parameters,
            kept: None,
            owed: Default::default(),
            result: PhantomData,
        };
        let outcome = self.collect(job, transcript, &tools, ending, &mut collector).await;
        match (outcome, collector.kept) {
            (Ok(result), _) => {
                let (owed, fault) = collector.owed;
                Ok(Submitted { result, left_out: (owed > 0).then_some(fault) })
            }
            (Err(error), Some(kept)) => {
                Ok(Submitted { result: T::deserialize(kept)?, left_out: Some(error.to_string()) })
            }
            (Err(error), None) => Err(error),
        }
    }

    async fn collect<T: DeserializeOwned>(
        &self,
        job: &Job,
        mut transcript: Transcript,
        tools: &[ToolSpec],
        ending: &ToolSpec,
        collector: &mut Collector<'_, T>,
    ) -> Result<T> {
        let (model, is_program) = (self.model.name(), self.model.is_installed_agent());
        let mut output_mode = OutputMode::Tools(tools);
        let mut unusable = 0;
        for step in 1..=self.limits.agent_steps {
            let with_tools = matches!(output_mode, OutputMode::Tools(_));
            let error = match self.model.complete(job, &transcript.request(output_mode)).await {
                Ok(reply) if is_program && reply.calls.is_empty() => {
                    let (words, tool) = (one_line(&reply.text), ending.name);
                    bail!("{model} ended without calling {tool}, saying: {}", clip(&words, 200));
                }
                Ok(reply) => {
                    let calls = meant_calls(&reply, tools);
                    let submitted = recovery::submission::<T>(&calls, &reply.text, ending);
                    let error = match submitted.map(|value| collector.read(value?)) {
                        Some(Ok(result)) => return Ok(result),
                        attempt => attempt.and_then(Result::err),
                    };
                    match error {
                        Some(error) if calls.is_empty() || !with_tools => {
                            ask_again(&mut transcript, reply, output_mode, ending, &error);
                            error
                        }
                        error => {
                            let objection = |call: &ToolCall| {
                                error.clone().filter(|_| call.name == ending.name)
                            };
                            self.answer(job, &mut transcript, reply, calls, step, objection).await;
                            let Some(error) = error else { continue };
                            error
                        }
                    }
                }
                Err(error) if with_tools && lacks_tools(&error) => {
                    (transcript, output_mode) =
                        (transcript.without_tools(ending), OutputMode::Schema(ending));
                    continue;
                }
                Err(error) => match request_to_repeat(&error) {
                    Some(request) if unusable + 1 < MOST_UNUSABLE_REPLIES => {
                        transcript.push_user(&request);
                        error.to_string()
                    }
                    _ => return Err(error),
                },
            };
            tracing::debug!("unusable reply: {error}");
            unusable += 1;
            if unusable == MOST_UNUSABLE_REPLIES {
                return Err(self.too_many_unusable(&error));
            }
            if with_tools && unusable == MOST_UNUSABLE_WITH_TOOLS && !is_program {
                (transcript, output_mode) =
                    (transcript.without_tools(ending), OutputMode::Schema(ending));
            }
        }
        Err(StopReason::MaxStepsReached(self.limits.agent_steps).into())
    }
}

impl<T: DeserializeOwned> Collector<'_, T> {
    /// The result, with the items that were kept from earlier tries, or what is wrong with it.
    fn read(&mut self, value: Value) -> Result<T, String> {
        let mut value = arguments::conformed(value, self.schema);
        let outcome = arguments::parse::<T>(&value, self.schema);
        let mut properties = self.schema["properties"].as_object().into_iter().flatten();
        let list = properties.find(|(_, schema)| schema["type"] == "array").map(|(name, _)| name);
        let Some((list, Value::Array(items))) =
            list.and_then(|name| Some((name, value.get_mut(name)?.take())))
        else {
            return outcome;
        };
        let kept = self.kept.as_ref().and_then(|kept| kept[list].as_array());
        let mut good = kept.cloned().unwrap_or_default();
        let is_list = |field: &Value| field[0].is_object();
        let stray = value.as_object().into_iter().flatten().find(|(_, field)| is_list(field));
        if let Some((name, _)) =
            stray.filter(|(name, _)| self.schema["properties"].get(name).is_none())
        {
            return Err(format!("there is no `{name}`; put its items in `{list}`"));
        }
        value[list] = Value::Array(Vec::new());
        let is_rest_readable = T::deserialize(&value).is_ok();
        let (known, mut refused) = (good.len(), 0);
        for item in items {
            value[list] = Value::Array(vec![item]);
            if T::deserialize(&value).is_err() {
                refused += usize::from(is_rest_readable);
            } else if !good.contains(&value[list][0]) {
                good.push(value[list][0].take());
            }
        }
        self.owed.0 = self.owed.0.saturating_sub(good.len() - known).max(refused);
        if let Some(fault) = outcome.as_ref().err().filter(|_| refused > 0) {
            self.owed.1 = format!("it was not sent again after this fault: {fault}");
        }
        if good.is_empty() {
            return outcome;
        }
        value[list] = good.into();
        match (outcome, T::deserialize(&value)) {
            (Ok(_), Ok(all)) => Ok(all),
            (Err(error), Ok(_)) => {
                self.kept = Some(value);
                Err(format!("{error}; the other {list} are kept"))
            }
            (outcome, Err(_)) => outcome,
        }
    }
}

/// The calls that a reply makes, or else plainly writes out.
fn meant_calls(reply: &Reply, tools: &[ToolSpec]) -> Vec<ToolCall> {
    match reply.calls.is_empty().then(|| written_calls::find(&reply.text, tools)) {
        Some(WrittenCalls::Plain(calls)) => calls,
        _ => reply.calls.clone(),
    }
}

fn ask_again(
    transcript: &mut Transcript,
    reply: Reply,
    output_mode: OutputMode<'_>,
    ending: &ToolSpec,
    error: &str,
) {
    // A call that no result follows makes servers reject the transcript.
    if reply.calls.is_empty() {
        transcript.push_assistant(reply);
    }
    let how = match output_mode {
        OutputMode::Tools(_) => format!("Call {}", ending.name),
        OutputMode::Schema(_) => "Reply".into(),
    };
    transcript.push_user(&format!("That cannot be used: {error}. {how} with the whole result."));
}

fn lacks_tools(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(ModelError::ToolsUnsupported(_)))
}
