//! Every setting with its default. `docs/settings.md` is generated from these types.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::app::AppSettings;
use super::custom_analyzer::CustomAnalyzer;
use super::data::{DatabaseSettings, SentrySettings};
use super::exec::ExecSettings;
use super::extensions::{GuardSettings, ToolSettings};
use super::hosting::{ForgeSettings, RedmineSettings};
use super::model::ModelSettings;
use crate::budget::{BudgetLimit, DAILY};
use crate::finding::Severity;

/// Every setting, by its table in the settings file.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub struct Settings {
    pub model: ModelSettings,
    pub verifier: ModelSettings,
    pub network: NetworkSettings,
    pub review: ReviewSettings,
    pub fix: FixSettings,
    pub forge: ForgeSettings,
    pub redmine: RedmineSettings,
    pub app: AppSettings,
    pub database: DatabaseSettings,
    pub sentry: SentrySettings,
    pub checks: CheckSettings,
    pub analyzers: AnalyzerSettings,
    pub tests: TestSettings,
    pub tools: ToolSettings,
    pub guards: GuardSettings,
    pub paths: PathSettings,
    pub exec: ExecSettings,
    pub limits: Limits,
}

/// The `[network]` table.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub struct NetworkSettings {
    /// The full path of a PEM file with [certificates to trust](models.md#proxies-and-certificates) beside the system's.
    pub ca_file: Option<PathBuf>,
}

/// The `[review]` table.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub struct ReviewSettings {
    /// The branch that `--branch` and editors [start from](cli.md#the-base), in place of the nearest.
    pub base: Option<String>,
    /// What the model should look at most closely, as with `--focus`.
    pub focus: Option<String>,
    /// The [language](reviews.md#language-and-severity) of all that the model writes for people, such as `Japanese`.
    pub language: Option<String>,
    /// The mildest findings to [show](reviews.md#language-and-severity): `suggestion`, `warning` or `critical`. Milder ones are counted.
    pub min_severity: Severity,
    /// Globs of files to leave out of reviews. One that starts with `!` brings files back; the last that matches wins.
    pub exclude: Vec<String>,
    /// [Rules](reviews.md#rules) for the model, each with a `text` and optional `paths`.
    pub rules: Vec<RuleSetting>,
    /// Whether a second agent checks each of the model's findings.
    pub verify: bool,
    /// Whether a review tries to [prove](proofs.md) its findings with tests, as with `--prove`.
    pub prove: bool,
    /// Whether [saving a file](editors.md#review-on-save) has the model review it.
    pub on_save: bool,
    /// How long after the last save that review starts.
    pub on_save_delay_ms: u64,
}

/// An unknown field is an error, since a misspelt `paths` would widen the rule.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
pub struct RuleSetting {
    pub text: String,
    /// Globs; with none, the rule is for every file.
    #[serde(default)]
    pub paths: Vec<String>,
}

/// The `[fix]` table.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub struct FixSettings {
    /// How an edit is [tested](fixes.md) before it is offered: `checks`, or `tests` for the formatter and the tests too.
    pub verify: VerifyLevel,
    /// How long the formatter and the tests may take for one edit, and the runs of one proof. A failed test's further runs do not count.
    pub verify_seconds: u64,
}

/// How much is run on an edit before it is offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub enum VerifyLevel {
    Checks,
    Tests,
}

/// The `[checks]` table.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub struct CheckSettings {
    /// Checks to turn off: `NAME` everywhere, `NAME:GLOB` in some files, `*:GLOB` for all of them.
    pub off: Vec<String>,
}

/// The `[analyzers]` table.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub struct AnalyzerSettings {
    /// Further [analyzers](checks.md#other-tools), each with a `name`, `command`, `format` and `files`.
    pub custom: Vec<CustomAnalyzer>,
}

/// The `[tests]` table.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub struct TestSettings {
    /// The program and arguments for `run_tests`, in place of a known runner. `{junit}` stands for the report that it must write.
    pub command: Vec<String>,
}

/// The `[paths]` table.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub struct PathSettings {
    /// Globs of further files that no model may read, list, search or write.
    pub protected: Vec<String>,
    /// Globs of further files that an agent may edit only after a person agrees.
    pub confirm_edits: Vec<String>,
}

/// The `[limits]` table: sizes, costs and times.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub struct Limits {
    /// Changed files in one review.
    pub changed_files: usize,
    /// Size of a reviewed or edited file.
    pub file_bytes: usize,
    /// Size of one tool result.
    pub read_bytes: usize,
    /// Size of all the new text in one fix, edit or patch.
    pub patch_bytes: usize,
    /// Size of one message from an editor, an MCP client, a model or a forge, or of the text on stdin. A server reads it once, when it starts.
    pub message_bytes: usize,
    /// Cost of one agent run.
    pub agent_usd: f64,
    /// Tokens of one agent run.
    pub agent_tokens: u64,
    /// Model requests in one agent run.
    pub agent_steps: u64,
    /// Cost of one review, or of one `fix` command.
    pub review_usd: f64,
    /// Tokens of one review, or of one `fix` command.
    pub review_tokens: u64,
    /// Cost of one day's reviews on save, in all repositories together.
    pub daily_usd: f64,
    /// Tokens of one day's reviews on save.
    pub daily_tokens: u64,
    /// Size of one repository's cache.
    pub cache_bytes: u64,
    /// Size of one repository's undo history. Uncommitted work can be saved up to half of this.
    pub undo_bytes: u64,
    /// Agents that one review runs at once.
    pub parallel_agents: usize,
    /// Time for one model request.
    pub model_request_seconds: u64,
    /// Time that a model's reply may stay silent.
    pub model_idle_seconds: u64,
    /// Time for one run of an analyzer, the tests, a formatter or a tool of your own.
    pub analyzer_seconds: u64,
    /// Memory of one command with all that it starts; by default, three quarters of the machine's.
    pub command_memory_bytes: Option<u64>,
    /// Processes and threads of one command.
    pub command_processes: u64,
    /// Size of the files that one command writes. It never gets over nine tenths of the free space.
    pub command_disk_bytes: u64,
    /// Time for one database statement.
    pub query_seconds: u64,
    /// Time for the model's part of a review, fix, explanation, `run` or `upgrade`, and for all of a review's analyzers.
    pub job_seconds: u64,
    /// Time that a question waits for its answer.
    pub approval_seconds: u64,
    /// The allowances whose dollar limit some layer has set, such as `review`.
    #[serde(skip)]
    pub chosen_usd: Vec<String>,
}

impl Settings {
    /// The settings of the verifier's model. `None` when the main model verifies too.
    pub fn verifier_model(&self) -> Option<ModelSettings> {
        self.model.for_verifier(self.verifier.clone())
    }
}

impl Default for ReviewSettings {
    fn default() -> Self {
        let (base, focus, language, exclude, rules) = Default::default();
        Self {
            base,
            focus,
            language,
            min_severity: Severity::Suggestion,
            exclude,
            rules,
            verify: true,
            prove: false,
            on_save: false,
            on_save_delay_ms: 2_000,
        }
    }
}

impl Default for FixSettings {
    fn default() -> Self {
        Self { verify: VerifyLevel::Tests, verify_seconds: 300 }
    }
}

impl Default for Limits {
    fn default() -> Self {
        const MIB: usize = 1 << 20;
        Self {
            changed_files: 5_000,
            file_bytes: 2 * MIB,
            read_bytes: MIB,
            patch_bytes: 8 * MIB,
            message_bytes: 64 * MIB,
            agent_usd: 1.0,
            agent_tokens: 2_000_000,
            agent_steps: 40,
            review_usd: 5.0,
            review_tokens: 10_000_000,
            daily_usd: 2.0,
            daily_tokens: 4_000_000,
            cache_bytes: 32 << 20,
            undo_bytes: 2 << 30,
            parallel_agents: 8,
            model_request_seconds: 600,
            model_idle_seconds: 180,
            analyzer_seconds: 600,
            command_memory_bytes: None,
            command_processes: 8_192,
            command_disk_bytes: 64 << 30,
            query_seconds: 10,
            job_seconds: 1_800,
            approval_seconds: 300,
            chosen_usd: Vec::new(),
        }
    }
}

impl Limits {
    /// What one agent run may spend.
    pub fn agent_budget_limit(&self) -> BudgetLimit {
        self.allowance("agent", self.agent_usd, self.agent_tokens)
    }

    /// What one day's reviews on save may spend.
    pub fn daily_budget_limit(&self) -> BudgetLimit {
        self.allowance(DAILY, self.daily_usd, self.daily_tokens)
    }

    /// What one review or one `fix` command may spend.
    pub fn review_budget_limit(&self) -> BudgetLimit {
        self.allowance("review", self.review_usd, self.review_tokens)
    }

    fn allowance(&self, name: &'static str, usd: f64, tokens: u64) -> BudgetLimit {
        let is_default = !self.chosen_usd.iter().any(|chosen| chosen == name);
        BudgetLimit { name, usd, is_default, tokens }
    }
}
