//! The project's own rules for a review, from Markdown files in its folders and from the settings.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::Regex;

use super::agent_guide::{self, GuideExtent};
use base::config::RuleSetting;
use base::finding::Citation;
use base::gap::{Gap, GapReason};
use base::job::Job;
use base::outcome::describe;
use base::path::{Globs, RepoPath};
use base::secrets::Redacted;
use base::text::{Text, clip, one_line};
use llm::estimate_tokens;
use repo::{Content, RULE_FILES, Snapshot, quote};

/// The name of the rules that are in no file of their own.
pub const SETTINGS: &str = "the settings";
const CITED_CHARACTERS: usize = 240;
/// In letters. Fewer would be found in some rule by chance.
const SHORTEST_CITED: usize = 12;

/// The rules for one review, with those that matter most first.
#[derive(Default)]
pub struct Rules {
    all: Vec<Rule>,
    /// The files under review.
    changed: Vec<RepoPath>,
    /// A gap for each rule file that could not be read.
    pub(super) gaps: Vec<Gap>,
}

/// The rules that apply to one file, by their indexes in [`Rules`].
pub type RuleSet = Vec<usize>;

/// The redacted text of one rule file, or of one rule in the settings.
struct Rule {
    source: RuleSource,
    text: Arc<Text>,
}

/// Where a rule comes from, which decides the files that it applies to.
enum RuleSource {
    /// A rule file, which applies to everything below its folder.
    File { path: RepoPath, folder: RepoPath },
    /// The settings. It applies to the files that match, or to all if there are no globs.
    Settings(Globs),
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
        let mut rules = Vec::new();
        for RuleSetting { text, paths } in settings {
            let text = Redacted::of(&Arc::new(Text::new(text.trim()))).text;
            rules.push(Rule { source: RuleSource::Settings(Globs::new(paths)?), text });
        }
        let mut gaps = Vec::new();
        let paths = candidates(snapshot, changed).await?;
        // They are often links to each other, or to one guide for all agents.
        for (path, mut content) in paths.iter().cloned().zip(snapshot.read_all(&paths).await?) {
            if matches!(content, Content::Symlink)
                && let Some(target) = snapshot.link_target(&path).await?
            {
                // An ignored link is the user's own. Any other could lead to their local settings.
                let is_own = snapshot.workspace().repository.is_ignored(&path).await?;
                let view = if is_own { snapshot.clone() } else { snapshot.without_ignored() };
                content = view.read(&target).await?;
            }
            match content {
                Content::Missing | Content::Folder | Content::Protected => {}
                content => match content.into_text(&path) {
                    Ok(text) => rules.extend(text.map(|text| Rule::of_file(path, &text))),
                    Err(error) => {
                        let cause = describe(&error);
                        job.warn(format!("rules are not used: {cause}"));
                        let detail = format!("Its rules were not used: {cause}.");
                        gaps.push(Gap::in_file(path, GapReason::Rules, &detail));
                    }
                },
            }
        }
        let rules = Self { all: rules, changed: changed.to_vec(), gaps };
        for rule in rules.all.iter().filter(|_| !changed.is_empty()) {
            let kept = rules.kept_lines(rule, GuideExtent::ForReview);
            let sections = agent_guide::shortened_sections(&rule.text, &kept).join("; ");
            if let Some(path) = rule.path().filter(|_| !sections.is_empty()) {
                tracing::debug!(
                    "left out of {path}, as no rules for this review, parts of: {sections}"
                );
            }
        }
        Ok(rules)
    }

    /// The rules that hold everywhere, for a prompt, cut to `tokens`.
    pub fn for_repository(&self, tokens: u64) -> String {
        self.render(&self.for_file(&RepoPath::default()), GuideExtent::Whole, tokens).0
    }

    /// The rules that apply to a file, without copies and empty ones.
    pub(super) fn for_file(&self, file: &RepoPath) -> RuleSet {
        let mut set = RuleSet::new();
        for (index, rule) in self.all.iter().enumerate() {
            let applies = match &rule.source {
                RuleSource::File { folder, .. } => file.below(folder).is_some(),
                RuleSource::Settings(globs) => globs.is_empty() || globs.matches(file.as_str()),
            };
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
            let name = rule.path().map_or(SETTINGS, RepoPath::as_str);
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
        let is_guide =
            rule.path().is_some_and(|path| !path.file_name().eq_ignore_ascii_case(RULE_FILES[0]));
        let extent = if is_guide { extent } else { GuideExtent::Whole };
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
            path: rule.path().cloned(),
            line: rule.path().map(|_| line + 1),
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
    fn of_file(path: RepoPath, text: &Arc<Text>) -> Self {
        let source = RuleSource::File { folder: path.parent().unwrap_or_default(), path };
        let lines = Redacted::of(text).text.lines().collect::<Vec<_>>().join("\n");
        Self { source, text: Arc::new(Text::new(lines)) }
    }

    fn path(&self) -> Option<&RepoPath> {
        match &self.source {
            RuleSource::File { path, .. } => Some(path),
            RuleSource::Settings(_) => None,
        }
    }
}

/// The rule files that could lie above the changed files: by name, and then the nearest first.
async fn candidates(snapshot: &Snapshot, changed: &[RepoPath]) -> Result<Vec<RepoPath>> {
    let above = |file: &RepoPath| std::iter::successors(file.parent(), RepoPath::parent);
    let folders: BTreeSet<_> =
        changed.iter().flat_map(above).chain([RepoPath::default()]).collect();
    let listed = snapshot.files().await?;
    let mut paths = Vec::new();
    for name in RULE_FILES {
        let is_named = |file: &&RepoPath| {
            file.file_name().eq_ignore_ascii_case(name)
                && file.parent().is_some_and(|folder| folders.contains(&folder))
        };
        let found: Vec<_> = listed.iter().filter(is_named).collect();
        for folder in folders.iter().rev() {
            // A link or a file that git ignores is not listed, so the usual spelling is tried too.
            let spelled = found.iter().find(|file| file.parent().as_ref() == Some(folder));
            let usual = || RepoPath::new(std::path::Path::new(folder.as_str()).join(name));
            paths.push(spelled.map_or_else(usual, |&file| Ok(file.clone()))?);
        }
    }
    Ok(paths)
}

/// The whole sentences, or items of a list, that the range is in.
fn sentence(text: &Text, range: Range<usize>) -> Range<usize> {
    static BREAK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)(?<end>[.!?]|^#.*)\s+|\s*\n\s*(?:\n|[-*+] |\d+\. )\s*")
            .expect("it is valid")
    });
    let mut sentence = 0..text.as_str().len();
    for found in BREAK.captures_iter(text.as_str()) {
        let gap = found.get_match().range();
        let end = found.name("end").map_or(gap.start, |mark| mark.end());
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
