//! What the finder and the verifier of one review share.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use include_dir::{Dir, include_dir};
use rayon::prelude::*;
use serde::de::DeserializeOwned;

use super::agent_guide::GuideExtent;
use super::analyzer_status::AnalyzerStatus;
use super::cache::{ReviewCache, text_digest};
use super::cache_dependencies::CacheValidator;
use super::dismissals::Dismissals;
use super::intent::Intent;
use super::prior_findings::PriorFindingsPrompt;
use super::rules::{RuleSet, Rules};
use crate::history::FileReading;
use agent::dispatch::{RecordedCall, ToolConfig, ToolDispatcher, ToolRegistry};
use agent::{Agent, Submitted, preamble_tokens, tools};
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
use toolchains::packages::PackageSources;
use toolchains::webapp::map::AppMap;

/// A smaller context needs its room for code.
const TOKENS_FOR_BACKGROUND: u64 = 12_000;
const MAP_TOKENS: u64 = 2_000;
const FILES_NAMED: usize = 30;
/// Allowed for a list of the change's files.
pub const FILE_LIST_TOKENS: u64 = 300;

/// A digest of the source of all that agents are told. Much of that is worded in code, not in a
/// prompt's file.
static WORDING: LazyLock<String> = LazyLock::new(|| {
    static REVIEW: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/review");
    let own = REVIEW.files().filter_map(include_dir::File::contents_utf8);
    store::digest(own.chain(agent::wording::sources()))
});

/// What the agents are told besides the code.
#[derive(Default)]
pub struct PromptContext {
    /// What the author asks the review to look at most closely.
    pub focus: Option<String>,
    /// The subjects of the change's commits.
    pub commit_subjects: Vec<String>,
    /// A pull request's title and description.
    pub pr_description: Option<(String, String)>,
    /// Whether those two are kept from the agents.
    pub is_author_unheard: bool,
    /// What the change was meant to do. Only its judge and the verifiers of that one's findings see it.
    pub intent: Option<Intent>,
    /// Whether only some of the change's paths are reviewed.
    pub is_partial: bool,
    /// The project's own rules for a review.
    pub rules: Rules,
    /// What is known of the web application and its database.
    pub map: AppMap,
    /// The files whose text is only in an editor.
    pub unsaved: Vec<RepoPath>,
    /// What the analyzers have reported so far.
    pub analyzers: AnalyzerStatus,
}

/// What all the agents of one review share.
pub struct ReviewContext<'a> {
    /// What the settings add to the agents' tool calls.
    pub tools: &'a Arc<ToolConfig>,
    /// The tools that the agents are offered.
    pub registry: ToolRegistry,
    /// The change under review.
    pub change: &'a Change,
    /// What the agents are told besides the code.
    pub prompt_context: &'a PromptContext,
    /// The findings that a person has rejected.
    pub dismissals: &'a Dismissals,
    /// The results of earlier reviews.
    pub cache: &'a ReviewCache,
    /// Checks whether a cached result still holds.
    pub validator: CacheValidator,
    /// The version of each changed file that is being reviewed.
    pub versions: BTreeMap<RepoPath, ReviewedVersion>,
    /// What the agents are told of a pull request's earlier findings.
    pub prior_prompt: PriorFindingsPrompt,
    /// The lines of the application map for each changed file.
    pub map_lines: BTreeMap<RepoPath, Vec<String>>,
}

/// A kind of read-only agent, which ends by handing in a result.
pub struct AgentSpec<'a> {
    /// The model that it runs on.
    pub model: &'a Model,
    prompts: Prompts,
    ending: ToolSpec,
    /// A digest of all that every agent of this kind is given, for the keys of its results.
    pub digest: String,
    /// What each of its requests costs before the task.
    pub preamble_tokens: u64,
}

/// The fixed instructions for one kind of agent.
#[derive(Clone, Copy)]
pub struct Prompts {
    /// The system prompt.
    pub system: &'static str,
    /// How to apply the project's rules. Sent only where there are rules, which leaves more of a
    /// small context for code.
    pub on_rules: &'static str,
}

impl PromptContext {
    /// Keeps the commits' subjects and the description from the agents. Under a gate with proofs,
    /// those may label a finding, but must not prevent it.
    pub fn withhold_authors_words(&mut self) {
        (self.commit_subjects, self.pr_description) = Default::default();
        self.is_author_unheard = true;
    }

    /// Each file of the change with the names of its rules, as if none were cached.
    pub fn readings(&self, change: &Change) -> Vec<FileReading> {
        let files = change.files.iter().map(|file| FileReading {
            path: file.path.clone(),
            cached: false,
            rules: self.rules.names_for(&file.path).into_iter().map(str::to_owned).collect(),
        });
        files.collect()
    }
}

impl<'a> ReviewContext<'a> {
    /// The context for a review of `change`, with no earlier findings.
    pub fn new(
        tools: &'a Arc<ToolConfig>,
        change: &'a Change,
        prompt_context: &'a PromptContext,
        dismissals: &'a Dismissals,
        cache: &'a ReviewCache,
    ) -> Self {
        let root = &change.new.workspace().repository.root;
        let sources = PackageSources::above(root, change.files.iter().map(|file| &file.path));
        let registry =
            tools::packages::add_dependency_reader(tools::registry(), sources).for_reviewers();
        let validator = CacheValidator::new(
            change.new.without_ignored(),
            read_only_dispatcher(&registry, tools, change),
        );
        let versions = change.files.par_iter().map(|file| {
            let version = ReviewedVersion {
                base: change.old().to_owned(),
                old: text_digest(file.old.as_ref()),
                new: text_digest(file.new.as_ref()),
                focus: prompt_context.focus.clone(),
                intent: None,
                is_unsaved: prompt_context.unsaved.contains(&file.path),
            };
            (file.path.clone(), version)
        });
        let versions = versions.collect();
        let prior_prompt = PriorFindingsPrompt::default();
        let map_lines = change
            .files
            .par_iter()
            .map(|file| (file.path.clone(), prompt_context.map.about(file)))
            .collect();
        Self {
            tools,
            registry,
            change,
            prompt_context,
            dismissals,
            cache,
            validator,
            versions,
            prior_prompt,
            map_lines,
        }
    }

    /// The limits from the workspace's settings.
    pub fn limits(&self) -> &Limits {
        &self.change.new.workspace().limits
    }

    /// Describes a kind of agent that hands in its result through the tool `ending`.
    pub fn agent_spec(
        &self,
        model: &'a Model,
        prompts: Prompts,
        ending: ToolSpec,
    ) -> AgentSpec<'a> {
        let tools = [
            read_only_dispatcher(&self.registry, self.tools, self.change).specs(),
            vec![ending.clone()],
        ]
        .concat();
        let specs: String = tools
            .iter()
            .map(|tool| [tool.name, tool.description, &tool.parameters.to_string()].concat())
            .collect();
        let digest = store::digest([
            env!("CARGO_PKG_VERSION"),
            &WORDING,
            &model.identity(),
            &specs,
            if self.prompt_context.is_author_unheard { "unheard" } else { "" },
            self.prompt_context.focus.as_deref().unwrap_or_default(),
        ]);
        AgentSpec {
            model,
            prompts,
            ending,
            digest,
            preamble_tokens: preamble_tokens(prompts.system, &tools),
        }
    }

    /// Runs a fresh agent on `task`, which follows what is `common` to others of its kind. Returns
    /// its result, and the tool calls that it made.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        job: &Job,
        agent_spec: &AgentSpec<'_>,
        common: &str,
        task: &str,
    ) -> Result<(Submitted<T>, Vec<(RecordedCall, String)>)> {
        let dispatcher = read_only_dispatcher(&self.registry, self.tools, self.change);
        let agent = Agent {
            model: agent_spec.model,
            dispatcher: &dispatcher,
            limits: self.limits(),
            system: agent_spec.prompts.system,
        };
        let result = agent.submit_after(job, common, task, &agent_spec.ending).await?;
        let calls = dispatcher.history();
        self.validator.remember(&calls).await;
        Ok((result, calls))
    }

    /// As much of the application map as bears on these files and has room.
    pub fn map(&self, agent_spec: &AgentSpec<'_>, paths: &[&RepoPath]) -> String {
        let tokens =
            if agent_spec.has_room() { agent_spec.model.input_tokens_limit() / 20 } else { 0 };
        let characters = usize::try_from(tokens.min(MAP_TOKENS) * 3).unwrap_or_default();
        self.prompt_context
            .map
            .excerpt(paths.iter().filter_map(|path| self.map_lines.get(*path)), characters)
    }

    /// The application map's lines about this file, for the key of a result.
    pub fn map_digest(&self, path: &RepoPath) -> String {
        self.map_lines.get(path).map(|lines| lines.concat()).unwrap_or_default()
    }

    /// The subjects of the change's commits, for a prompt.
    pub fn commits(&self) -> String {
        let subjects = self.prompt_context.commit_subjects.iter();
        tagged("commits", subjects.map(|subject| format!("- {}", clip(&redact(subject), 120))))
    }

    /// The author's focus, for a prompt.
    pub fn focus(&self) -> String {
        let Some(focus) = &self.prompt_context.focus else { return String::new() };
        format!("The author asks you to look most closely at: {focus}\n\n")
    }

    /// As much of the rules as fits in `tokens`.
    pub fn rules(
        &self,
        job: &Job,
        agent_spec: &AgentSpec<'_>,
        rules: &RuleSet,
        extent: GuideExtent,
        tokens: u64,
    ) -> String {
        let (mut rules, cut) = self.prompt_context.rules.render(rules, extent, tokens);
        if !rules.is_empty() {
            rules.insert_str(0, &format!("{}\n", agent_spec.prompts.on_rules));
        }
        for name in cut {
            job.warn(format!("the rules in {name} are too long; the model sees only their start"));
        }
        rules
    }
}

impl AgentSpec<'_> {
    /// Whether the model's context is large enough for it to be told more than the code.
    pub fn has_room(&self) -> bool {
        self.model.input_tokens_limit() >= TOKENS_FOR_BACKGROUND
    }
}

/// The rows inside a tag, for a prompt, or nothing at all if there are none.
pub fn tagged(tag: &str, rows: impl Iterator<Item = String>) -> String {
    let rows = rows.collect::<Vec<_>>().join("\n");
    if rows.is_empty() { rows } else { format!("<{tag}>\n{rows}\n</{tag}>\n\n") }
}

/// Lists as many of the paths as a prompt has room for.
pub fn file_list(paths: &[&RepoPath]) -> String {
    let named: Vec<_> = paths.iter().take(FILES_NAMED).map(|path| path.as_str()).collect();
    let characters = usize::try_from(FILE_LIST_TOKENS).unwrap_or_default() * 3;
    clip(&named.join(", "), characters).into_owned()
}

/// A dispatcher whose tools can only read the changed code.
fn read_only_dispatcher(
    registry: &ToolRegistry,
    config: &Arc<ToolConfig>,
    change: &Change,
) -> ToolDispatcher {
    let snapshot = change.new.without_ignored().fork();
    ToolDispatcher::new(registry, config, snapshot, change.old().to_owned(), AccessLevel::ReadOnly)
}
