//! The read-only agent that looks for faults in one bundle.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::anchor;
use super::bundle::{Bundle, SMALLEST_CAPACITY};
use super::callers::Callers;
use crate::agent::{Agent, preamble_tokens};
use crate::base::finding::{Finding, Severity};
use crate::base::policy::Profile;
use crate::base::secrets::redact;
use crate::base::task::Job;
use crate::base::text::clip;
use crate::gate::{Gate, Registry, ToolContext, schema_for};
use crate::services::model::{Model, ToolSpec, estimate_tokens};
use crate::tools;
use crate::workspace::Change;

const SYSTEM: &str = include_str!("finder.md");
const OTHER_FILES_NAMED: usize = 30;
/// Allowed for the list of the other files.
const OTHER_FILES_TOKENS: u64 = 300;
const CALLERS_TOKENS: u64 = 1_500;

/// What the finder is told besides the code.
pub struct Brief {
    /// The commit or tree that the change starts from.
    pub old: String,
    pub focus: Option<String>,
    pub commit_subjects: Vec<String>,
}

pub struct Finder<'a> {
    change: &'a Change,
    model: &'a Model,
    brief: &'a Brief,
    callers: Callers,
    registry: Registry,
    ending: ToolSpec,
}

#[derive(Deserialize, JsonSchema)]
struct Submission {
    /// One or two sentences on what the change does.
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(!default, with = "String")]
    summary: String,
    findings: Vec<Claim>,
}

// A finding as the model words it, before it is placed.
#[derive(Deserialize, JsonSchema)]
pub struct Claim {
    #[serde(flatten)]
    pub place: Place,
    #[serde(deserialize_with = "in_any_case")]
    #[schemars(with = "String", extend("enum" = ["critical", "warning", "suggestion"]))]
    pub severity: Severity,
    /// Such as bug, security, performance or compatibility.
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(!default, with = "String")]
    pub category: String,
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(!default, with = "String")]
    pub title: String,
    pub message: String,
    pub replacement: Option<String>,
    pub related: Option<Vec<Evidence>>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Evidence {
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Place {
    pub path: String,
    /// Where the quote starts.
    #[serde(default, deserialize_with = "as_hint")]
    #[schemars(!default, with = "usize")]
    pub line: usize,
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(!default, with = "String")]
    pub quote: String,
}

impl<'a> Finder<'a> {
    pub fn new(change: &'a Change, model: &'a Model, brief: &'a Brief, callers: Callers) -> Self {
        let ending = ToolSpec {
            name: "submit_review",
            description: "Ends the review. Pass an empty list if nothing is wrong.",
            parameters: schema_for::<Submission>(),
        };
        Self { change, model, brief, callers, registry: tools::registry(), ending }
    }

    /// The tokens of code that one bundle may hold.
    pub fn capacity(&self) -> Result<u64> {
        let capacity = self.capacity_within(self.model.input_tokens_limit());
        ensure!(
            capacity >= SMALLEST_CAPACITY,
            "the context of {} is too small for a review; raise `model.context_tokens`, or use \
             another model",
            self.model.name()
        );
        Ok(capacity)
    }

    /// The rest of the context is for what the finder reads.
    pub fn capacity_within(&self, input_tokens: u64) -> u64 {
        let tools = [self.gate().specs(), vec![self.ending.clone()]].concat();
        let fixed = preamble_tokens(SYSTEM, &tools) + estimate_tokens(&self.introduction());
        input_tokens.saturating_sub(fixed + OTHER_FILES_TOKENS) * 3 / 5
    }

    /// A summary, and the findings in their places.
    pub async fn review(&self, job: &Job, bundle: &Bundle) -> Result<(String, Vec<Finding>)> {
        let gate = self.gate();
        let limits = &self.change.new.workspace().limits;
        let agent = Agent { model: self.model, gate: &gate, limits, system: SYSTEM };
        let paths: Vec<_> = bundle.paths().collect();
        // The lists stand in for reads, and take a part of the room that is kept for those.
        let callers = self.callers.within(&paths, CALLERS_TOKENS.min(self.capacity()? / 6));
        let task =
            [self.introduction(), self.other_files(bundle), bundle.listing(), callers].concat();
        let submission: Submission = agent.submit(job, &task, &self.ending).await?;
        tracing::debug!("the finder read {:?}", gate.snapshot().reads());
        let mut findings = Vec::new();
        for claim in submission.findings {
            findings.push(anchor::place(self.change, &paths, claim).await?);
        }
        Ok((redact(submission.summary.trim()), findings))
    }

    fn gate(&self) -> Gate {
        let context = ToolContext { snapshot: self.change.new.fork(), old: self.brief.old.clone() };
        Gate::new(&self.registry, context, Profile::ReadOnly)
    }

    fn introduction(&self) -> String {
        let mut text = "Review the change to the files below.\n\n".to_owned();
        if let Some(focus) = &self.brief.focus {
            text += &format!("The author asks you to look most closely at: {focus}\n\n");
        }
        if !self.brief.commit_subjects.is_empty() {
            let subjects = self
                .brief
                .commit_subjects
                .iter()
                .map(|it| format!("- {}\n", clip(&redact(it), 120)));
            text += &format!("<commits>\n{}</commits>\n\n", subjects.collect::<Vec<_>>().concat());
        }
        text
    }

    fn other_files(&self, bundle: &Bundle) -> String {
        let all = self.change.files.iter().map(|file| &file.path);
        let others: Vec<_> = all.filter(|path| !bundle.paths().any(|own| own == *path)).collect();
        if others.is_empty() {
            return String::new();
        }
        let named: Vec<_> =
            others.iter().take(OTHER_FILES_NAMED).map(|path| path.as_str()).collect();
        let named = named.join(", ");
        let named = clip(&named, usize::try_from(OTHER_FILES_TOKENS).unwrap_or_default() * 3);
        format!(
            "Other reviewers have the change's other files ({}), which git_diff shows: {named}\n\n",
            others.len()
        )
    }
}

fn in_any_case<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Severity, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
}

/// A line is only a hint, so one that cannot be read is no reason to ask again.
fn as_hint<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    let written = serde_json::Value::deserialize(deserializer)?.to_string();
    Ok(written.trim_matches('"').parse().unwrap_or_default())
}

fn or_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
