//! The project's own rules for a review, from its rule files and from the settings.
//!
//! `discovery` finds the files by their names. `loading` gives each the `scope` that its
//! `front_matter` asks for, and adds its `imports`. [`Rules`] then says which apply to a file, puts
//! them into a prompt, and finds the one that a model cites.

mod discovery;
mod front_matter;
mod imports;
mod loading;
mod scope;
mod status;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::Regex;

use self::loading::RuleFault;
use self::scope::RuleScope;
pub use self::status::RuleFileStatus;
use super::agent_guide::{self, GuideExtent};
use super::paths::folders_above;
use base::config::RuleSetting;
use base::finding::Citation;
use base::gap::{Gap, GapReason};
use base::job::Job;
use base::path::{Globs, RepoPath};
use base::secrets::{Redacted, redact};
use base::text::{Text, clip, one_line};
use llm::estimate_tokens;
use repo::{Snapshot, quote};

/// The name of the rules that are in no file of their own.
pub const SETTINGS: &str = "the settings";
/// The most rule files that an agent is told of without their text.
const MOST_NAMED: usize = 30;
/// About the most that the rules of one file may have, with a model whose context is large.
const ADVISED_TOKENS: u64 = 10_000;
const CITED_CHARACTERS: usize = 240;
/// In letters. Fewer would be found in some rule by chance.
const SHORTEST_CITED: usize = 12;

/// The rules for one review, with those that matter most first.
#[derive(Default)]
pub struct Rules {
    all: Vec<Rule>,
    /// The files under review.
    changed: Vec<RepoPath>,
    /// What kept rules from being used.
    faults: Vec<RuleFault>,
    /// The rule files and imports that were not read because they are protected.
    protected: Vec<RepoPath>,
}

/// The rules that apply to one file, by their indexes in [`Rules`].
pub type RuleSet = Vec<usize>;

/// One rule file, one file that it imports, or one rule in the settings.
#[derive(Clone)]
struct Rule {
    /// Its file. `None` for the settings.
    path: Option<RepoPath>,
    /// The rule file that imports it, directly or not.
    imported_by: Option<RepoPath>,
    scope: RuleScope,
    /// Whether it is written for reviews, and so is never shortened.
    is_for_reviews: bool,
    /// The line of its file at which `text` starts, from 0.
    first_line: usize,
    /// Its redacted text, without front matter.
    text: Arc<Text>,
}

impl Rules {
    /// Reads the rules of the settings, and the rule files at the root and above the `changed`
    /// files.
    pub async fn load(
        job: &Job,
        snapshot: &Snapshot,
        settings: &[RuleSetting],
        changed: &[RepoPath],
    ) -> Result<Self> {
        let mut rules = Self { changed: changed.to_vec(), ..Self::default() };
        for RuleSetting { text, paths } in settings {
            rules.all.push(Rule {
                path: None,
                imported_by: None,
                scope: RuleScope::new(RepoPath::default(), paths.clone())?,
                is_for_reviews: true,
                first_line: 0,
                text: Redacted::of(&Arc::new(Text::new(text.trim()))).text,
            });
        }
        let root = RepoPath::default();
        let files = Box::pin(discovery::find(snapshot, Some(&folders_above(changed)))).await?;
        let is_needed =
            |scope: &RuleScope| changed.iter().chain([&root]).any(|file| scope.covers(file));
        Box::pin(rules.add_files(snapshot, files, is_needed)).await?;
        for fault in &rules.faults {
            job.warn(redact(&format!("some rules are not used: {}", fault.cause)));
        }
        for rule in
            rules.all.iter().filter(|rule| changed.iter().any(|file| rule.scope.covers(file)))
        {
            let kept = rules.kept_lines(rule, GuideExtent::ForReview);
            let sections = agent_guide::shortened_sections(&rule.text, &kept).join("; ");
            if let Some(path) = rule.path.as_ref().filter(|_| !sections.is_empty()) {
                tracing::debug!(
                    "left out of {path}, as no rules for this review, parts of: {sections}"
                );
            }
        }
        Ok(rules)
    }

    /// The rules for an agent that edits, cut to `tokens`: those that hold everywhere, and those of
    /// the files that they were loaded for. It may edit others, so their rule files are named.
    pub fn for_editing(&self, tokens: u64) -> String {
        let root = RepoPath::default();
        let files = self.changed.iter().chain([&root]);
        let set: BTreeSet<_> = files.clone().flat_map(|file| self.for_file(file)).collect();
        let (mut text, _) = self.render(&Vec::from_iter(set), GuideExtent::Whole, tokens);
        let others = self.all.iter().filter(|rule| {
            matches!(rule.scope, RuleScope::Matching { .. })
                && rule.path.is_some()
                && !files.clone().any(|file| rule.scope.covers(file))
        });
        let others: Vec<_> = others
            .take(MOST_NAMED)
            .map(|rule| format!("- {}, for {}\n", rule.name(), rule.scope.description()))
            .collect();
        if !others.is_empty() {
            text += &redact(&format!(
                "Read these rules before you edit a file that they are for:\n{}\n",
                others.concat()
            ));
        }
        text
    }

    /// The names of the rule files and imports that apply to one of the files that the rules were
    /// loaded for, in the order in which they are sent. Rules in the settings are "the settings".
    pub fn names_for(&self, file: &RepoPath) -> Vec<&str> {
        let mut names: Vec<_> =
            self.for_file(file).into_iter().map(|index| self.all[index].name()).collect();
        names.dedup();
        names
    }

    /// The rule files and imports that these globs of `paths.protected` kept from being read.
    pub(super) fn hidden_by(&self, globs: &Globs) -> BTreeSet<&RepoPath> {
        self.protected.iter().filter(|path| globs.matches(path.as_str())).collect()
    }

    /// A gap for each rule file, glob or import that could not be used.
    pub(super) fn gaps(&self) -> impl Iterator<Item = Gap> {
        self.faults.iter().map(|RuleFault { path, cause }| {
            Gap::in_file(
                path.clone(),
                GapReason::Rules,
                &format!("Some rules were not used: {cause}."),
            )
        })
    }

    /// The rules that apply to a file, without copies and empty ones.
    pub(super) fn for_file(&self, file: &RepoPath) -> RuleSet {
        let mut set = RuleSet::new();
        for (index, rule) in self.all.iter().enumerate() {
            let applies = rule.scope.covers(file);
            let is_copy =
                || set.iter().any(|&earlier| self.all[earlier].text.lines().eq(rule.text.lines()));
            // A `CLAUDE.md` often does nothing but import `AGENTS.md`.
            let is_empty = rule.text.as_str().split_whitespace().all(|word| word.starts_with('@'));
            if applies && !is_empty && !is_copy() {
                set.push(index);
            }
        }
        set
    }

    /// The rules for a prompt, and the names of those that did not fit whole.
    pub(super) fn render(
        &self,
        set: &RuleSet,
        extent: GuideExtent,
        mut tokens: u64,
    ) -> (String, Vec<&str>) {
        let mut text = String::new();
        let mut cut = Vec::new();
        for rule in set.iter().map(|&index| &self.all[index]) {
            let name = rule.name();
            let fits = |line: &&str| {
                tokens.checked_sub(estimate_tokens(line) + 1).map(|left| tokens = left).is_some()
            };
            let kept = self.kept_lines(rule, extent);
            let rows = || rule.text.lines().zip(&kept);
            let is_whole = rows().all(|(line, is_kept)| *is_kept || line.trim().is_empty());
            let wanted = rows().filter(|(_, is_kept)| is_whole || **is_kept).map(|(line, _)| line);
            let wanted: Vec<_> = wanted.collect();
            let lines: Vec<_> = wanted.iter().copied().take_while(fits).collect();
            if lines.len() < wanted.len() {
                cut.push(name);
            }
            if !lines.is_empty() {
                let name = serde_json::json!(name);
                let lines = lines.join("\n");
                let note = if is_whole { "" } else { " note=\"the parts that bear on a review\"" };
                text += &format!("<rules from={name}{note}>\n{}\n</rules>\n\n", lines.trim());
            }
        }
        (text, cut)
    }

    /// Whether each line of a rule is sent. What is written for reviews is always sent whole.
    fn kept_lines(&self, rule: &Rule, extent: GuideExtent) -> Vec<bool> {
        let extent = if rule.is_for_reviews { GuideExtent::Whole } else { extent };
        agent_guide::kept_lines(&rule.text, extent, &self.changed)
    }

    /// All the text of the rules, for the key of a result.
    pub(super) fn digest(&self, set: &RuleSet) -> String {
        self.render(set, GuideExtent::Whole, u64::MAX).0
    }

    /// Finds the rule that a model cites. `None` unless the words are in a rule of the set, since a
    /// model can make one up.
    pub(super) fn cite(&self, set: &RuleSet, words: &str) -> Option<Citation> {
        let mut rules = set.iter().map(|&index| &self.all[index]);
        let citation = |rule: &Rule, line: usize, text: &str| Citation {
            path: rule.path.clone(),
            line: rule.path.as_ref().map(|_| rule.first_line + line + 1),
            text: clip(
                one_line(text).trim_start_matches("- ").trim_start_matches("* "),
                CITED_CHARACTERS,
            )
            .into_owned(),
        };
        let quoted = rules.clone().find_map(|rule| {
            let range = quote::occurrences(&rule.text, words).into_iter().next()?;
            // A fragment could say the opposite of its sentence.
            let sentence = sentence(&rule.text, range);
            let line = rule.text.line_of(sentence.start);
            let text = &rule.text.as_str()[sentence];
            (letters(words).len() >= letters(text).len().min(SHORTEST_CITED))
                .then(|| citation(rule, line, text))
        });
        // Models drop Markdown's marks, or put the file's name in front.
        let words = letters(words);
        quoted.or_else(|| {
            rules.find_map(|rule| {
                let is_meant = |line: String| {
                    (words.len() >= SHORTEST_CITED && line.contains(&words))
                        || (line.len() >= 20 && words.contains(&line))
                };
                let line = rule.text.lines().position(|line| is_meant(letters(line)))?;
                Some(citation(rule, line, rule.text.line(line)))
            })
        })
    }
}

impl Rule {
    fn name(&self) -> &str {
        self.path.as_ref().map_or(SETTINGS, RepoPath::as_str)
    }
}

/// The whole sentences, or items of a list, that the range is in.
fn sentence(text: &Text, range: Range<usize>) -> Range<usize> {
    static BREAK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?m)(?<end>[.!?]|^#.*)\s+|(?<wide_end>[。！？])\s*|\s*\n\s*(?:\n|[-*+] |\d+\. )\s*",
        )
        .expect("it is valid")
    });
    let mut sentence = 0..text.as_str().len();
    for found in BREAK.captures_iter(text.as_str()) {
        let gap = found.get_match().range();
        let end = found.name("end").or(found.name("wide_end")).map_or(gap.start, |mark| mark.end());
        if gap.end <= range.start {
            sentence.start = gap.end;
        } else if end >= range.end {
            return sentence.start..end;
        }
    }
    sentence
}

fn letters(text: &str) -> String {
    text.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect()
}
