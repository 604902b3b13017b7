//! What the finder and the verifier of one review share.

use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;
use serde::de::DeserializeOwned;

use super::cache::{ReviewCache, text_digest};
use super::cache_dependencies::CacheValidator;
use super::dismissals::Dismissals;
use super::prior_findings::PriorFindingsPrompt;
use super::rules::{RuleSet, Rules};
use agent::dispatch::{RecordedCall, ToolDispatcher};
use agent::{Agent, preamble_tokens, tools};
use base::config::Limits;
use base::finding::ReviewedVersion;
use base::job::Job;
use base::path::RepoPath;
use base::policy::AccessLevel;
use base::secrets::redact;
use base::store;
use base::text::clip;
use llm::{Model, ToolSpec};
use repo::Change;
use toolchains::webapp::map::AppMap;

/// A smaller context needs its room for code.
const TOKENS_FOR_BACKGROUND: u64 = 12_000;
const MAP_TOKENS: u64 = 2_000;

/// What the agents are told besides the code.
#[derive(Default)]
pub struct PromptContext {
    pub focus: Option<String>,
    pub commit_subjects: Vec<String>,
    /// A pull request's title and description.
    pub pitch: Option<(String, String)>,
    pub rules: Rules,
    pub map: AppMap,
    /// The files whose text is only in an editor.
    pub unsaved: Vec<RepoPath>,
}

pub struct ReviewContext<'a> {
    pub change: &'a Change,
    pub brief: &'a PromptContext,
    pub dismissals: &'a Dismissals,
    pub cache: &'a ReviewCache,
    pub witness: CacheValidator,
    /// For each changed file.
    pub occasions: BTreeMap<RepoPath, ReviewedVersion>,
    pub recap: PriorFindingsPrompt,
    /// The lines of the application map for each changed file.
    pub mapped: BTreeMap<RepoPath, Vec<String>>,
}

/// A kind of read-only agent, which ends by handing in a result.
pub struct AgentSpec<'a> {
    pub model: &'a Model,
    prompts: Prompts,
    ending: ToolSpec,
    /// Of all that every agent of this kind is given, for the keys of its results.
    pub digest: String,
    /// What each of its requests costs before the task.
    pub preamble_tokens: u64,
}

#[derive(Clone, Copy)]
pub struct Prompts {
    pub system: &'static str,
    /// Sent only where there are rules, which leaves more of a small context for code.
    pub on_rules: &'static str,
}

impl<'a> ReviewContext<'a> {
    pub fn new(
        change: &'a Change,
        brief: &'a PromptContext,
        dismissals: &'a Dismissals,
        cache: &'a ReviewCache,
    ) -> Self {
        let witness = CacheValidator::new(change.new.without_ignored(), gate(change));
        let occasions = change.files.par_iter().map(|file| {
            let occasion = ReviewedVersion {
                old: text_digest(file.old.as_ref()),
                new: text_digest(file.new.as_ref()),
                focus: brief.focus.clone(),
                is_unsaved: brief.unsaved.contains(&file.path),
            };
            (file.path.clone(), occasion)
        });
        let (occasions, recap) = (occasions.collect(), PriorFindingsPrompt::default());
        let mapped =
            change.files.par_iter().map(|it| (it.path.clone(), brief.map.about(it))).collect();
        Self { change, brief, dismissals, cache, witness, occasions, recap, mapped }
    }

    pub fn limits(&self) -> &Limits {
        &self.change.new.workspace().limits
    }

    pub fn role(&self, model: &'a Model, prompts: Prompts, ending: ToolSpec) -> AgentSpec<'a> {
        let tools = [gate(self.change).specs(), vec![ending.clone()]].concat();
        let specs: String = tools
            .iter()
            .map(|it| [it.name, it.description, &it.parameters.to_string()].concat())
            .collect();
        // The version stands for the wording that is in code and not in a prompt's file.
        let digest = store::digest([
            env!("CARGO_PKG_VERSION"),
            &model.identity(),
            prompts.system,
            prompts.on_rules,
            &specs,
            self.brief.focus.as_deref().unwrap_or_default(),
        ]);
        AgentSpec {
            model,
            prompts,
            ending,
            digest,
            preamble_tokens: preamble_tokens(prompts.system, &tools),
        }
    }

    /// A fresh agent's result, and the tool calls that it made.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        job: &Job,
        role: &AgentSpec<'_>,
        task: &str,
    ) -> Result<(T, Vec<(RecordedCall, String)>)> {
        let gate = gate(self.change);
        let agent = Agent {
            model: role.model,
            gate: &gate,
            limits: self.limits(),
            system: role.prompts.system,
        };
        Ok((agent.submit(job, task, &role.ending).await?, gate.history()))
    }

    /// As much of the application map as bears on these files and has room.
    pub fn map(&self, role: &AgentSpec<'_>, paths: &[&RepoPath]) -> String {
        let tokens = if role.has_room() { role.model.input_tokens_limit() / 20 } else { 0 };
        let characters = usize::try_from(tokens.min(MAP_TOKENS) * 3).unwrap_or_default();
        self.brief.map.excerpt(paths.iter().filter_map(|path| self.mapped.get(*path)), characters)
    }

    /// For the key of a result about this file.
    pub fn map_digest(&self, path: &RepoPath) -> String {
        self.mapped.get(path).map(|lines| lines.concat()).unwrap_or_default()
    }

    pub fn commits(&self) -> String {
        let subjects = self.brief.commit_subjects.iter();
        tagged("commits", subjects.map(|it| format!("- {}", clip(&redact(it), 120))))
    }

    /// The author's focus, and as much of the rules as fits in `tokens`.
    pub fn guidance(
        &self,
        job: &Job,
        role: &AgentSpec<'_>,
        rules: &RuleSet,
        tokens: u64,
    ) -> String {
        let (mut rules, cut) = self.brief.rules.render(rules, tokens);
        if !rules.is_empty() {
            rules.insert_str(0, &format!("{}\n", role.prompts.on_rules));
        }
        for name in cut {
            job.warn(format!("the rules in {name} are too long; the model sees only their start"));
        }
        let focus = self.brief.focus.iter();
        let focus =
            focus.map(|it| format!("The author asks you to look most closely at: {it}\n\n"));
        focus.chain([rules]).collect()
    }
}

impl AgentSpec<'_> {
    /// Whether it can be told more than the code.
    pub fn has_room(&self) -> bool {
        self.model.input_tokens_limit() >= TOKENS_FOR_BACKGROUND
    }
}

/// Nothing at all for no rows.
pub fn tagged(tag: &str, rows: impl Iterator<Item = String>) -> String {
    let rows = rows.collect::<Vec<_>>().join("\n");
    if rows.is_empty() { rows } else { format!("<{tag}>\n{rows}\n</{tag}>\n\n") }
}

fn gate(change: &Change) -> ToolDispatcher {
    let snapshot = change.new.without_ignored().fork();
    ToolDispatcher::new(
        &tools::registry(),
        snapshot,
        change.old().to_owned(),
        AccessLevel::ReadOnly,
    )
}
